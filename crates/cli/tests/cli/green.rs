//! GREEN's three stages, `--model green` and `hearken index`, on tiny backbones.

use std::fs;
use std::sync::LazyLock;

use hearken_nn::{Storage, WeightFile};
use serde_json::{Value, json};

use crate::sandbox::{LESSONS, Sandbox, finish};

const REPLY: &str = "reply --model green --weights trained --temperature 0";
const BUILD: &str = "index build --weights trained --out index";
const SEARCH: &str = "index search kiln -n 9 --weights trained --index index --json";
const RES_ID: &str =
    "train res-id --from lessons.csv --backbone tests/tiny-bert --codebook-size 32 --epochs 1";
const LIST: &str = "Seeker,Reply,Strategy,Stressor,Feeling\nmy kiln cracked,was it 7,question,pots,sad\nwe won today,well 8,,sport,proud\n";

/// A sandbox whose `trained` has every stage, and whose `list.csv` has two replies.
pub fn trained() -> Sandbox {
    const STAGES: [&str; 3] = ["res-id", "commonsense", "green"];
    let path = |stage| format!("trained/{stage}.safetensors");
    static WEIGHTS: LazyLock<[Vec<u8>; 3]> = LazyLock::new(|| {
        let sandbox = Sandbox::trained();
        fs::create_dir(sandbox.path("atomic")).unwrap();
        let rows = ["xIntent\t1", "xNeed\t2 3", "xEffect\t4", "xWant\t5 6"]
            .map(|rest| format!("PersonX won\t{rest}\n"));
        for split in ["train", "dev"] {
            sandbox.write(&format!("atomic/{split}.tsv"), rows.concat());
        }
        sandbox.run(RES_ID).succeeds();
        sandbox
            .run("train commonsense --data . --backbone tests/tiny --epochs 0.1")
            .succeeds();
        sandbox
            .run("train green --from lessons.csv --epochs 0.05")
            .succeeds();
        STAGES.map(|stage| fs::read(sandbox.path(&format!("trained/{stage}.safetensors"))).unwrap())
    });
    let sandbox = Sandbox::trained();
    for (stage, bytes) in STAGES.into_iter().zip(&*WEIGHTS) {
        sandbox.write(&path(stage), bytes);
    }
    sandbox.write("list.csv", LIST);
    sandbox
}

/// Each reply of the index, with its identifier.
fn indexed(sandbox: &Sandbox) -> Vec<(String, Value)> {
    let found = sandbox.run(SEARCH).json().remove(0);
    let entry = |entry: &Value| {
        (
            entry["text"].as_str().unwrap().to_owned(),
            entry["res_id"].clone(),
        )
    };
    let mut entries: Vec<_> = found["exemplars"]
        .as_array()
        .unwrap()
        .iter()
        .map(entry)
        .collect();
    entries.sort_by_key(|(text, _)| text.clone());
    entries
}

#[test]
fn green_keeps_the_baselines_lessons_and_shows_its_knowledge() {
    let sandbox = trained();
    for [line, strategy, text] in LESSONS {
        let reply = sandbox
            .feed(&format!("{REPLY} - --json"), &format!("A: {line}"))
            .json()
            .remove(0);
        assert_eq!(
            [&reply["model"], &reply["strategy"], &reply["text"]],
            ["green", strategy, text]
        );
        assert_eq!(reply["res_id"].as_array().unwrap().len(), 4);
        assert_eq!(reply["res_id"], reply["exemplars"][0]["res_id"]);
        assert_eq!(reply["exemplars"][2]["source"], "library");
        assert_eq!(reply["commonsense"]["want"].as_array().unwrap().len(), 5);
        assert_eq!(
            reply["sources"],
            json!(["index:library", "commonsense", "graph:library"])
        );
    }
    let explained = sandbox
        .run(&format!("{REPLY} --text kiln --explain"))
        .succeeds()
        .out;
    for part in [
        "likeliest: ",
        "[ResID: ",
        "[exemplar: ",
        "[need: ",
        "[stressor: ",
        "[sources: ",
    ] {
        assert!(explained.contains(part), "{explained}");
    }
}

#[test]
fn a_users_replies_take_the_librarys_place() {
    let sandbox = trained();
    let built = sandbox.run(&format!("{BUILD} list.csv")).succeeds();
    assert!(
        built.out.ends_with(": 2 replies\n") && built.err.contains("1 replies have no strategy")
    );
    let reply = sandbox
        .feed(
            &format!("{REPLY} - --index index --json"),
            "A: my kiln cracked",
        )
        .json()
        .remove(0);
    assert_eq!(
        reply["sources"],
        json!(["index:list", "commonsense", "graph:index"])
    );
    assert_eq!(reply["stressor"], "pots");
    assert_eq!(reply["exemplars"].as_array().unwrap().len(), 2);

    let before = indexed(&sandbox);
    sandbox
        .run(&format!("{BUILD} lessons.csv --add"))
        .succeeds();
    let after = indexed(&sandbox);
    assert_eq!((after.len(), &after[..2]), (4, &before[..]));
    assert!(
        sandbox
            .run(&format!("{BUILD} list.csv --add"))
            .succeeds()
            .err
            .contains("0 replies were added, and 2 were")
    );

    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(
            fs::metadata(sandbox.path("index/index.safetensors"))
                .unwrap()
                .permissions()
                .mode()
                & 0o077,
            0
        );
    }

    // Other weights, whose identifiers are shorter, still open all of it.
    sandbox
        .run(&format!("{RES_ID} --code-length 2 --without sinkhorn"))
        .succeeds();
    let again = indexed(&sandbox);
    assert!(
        again
            .iter()
            .map(|(text, _)| text)
            .eq(after.iter().map(|(text, _)| text))
    );
    assert!(
        again
            .iter()
            .all(|(_, id)| id.as_array().unwrap().len() == 2)
    );

    sandbox
        .run(&RES_ID.replace("tests/tiny-bert", "other/tiny-bert"))
        .succeeds();
    sandbox
        .run(&format!("{REPLY} --text kiln"))
        .fails(1, &["other/tiny-bert", "train the stage green again"]);
}

#[test]
fn an_index_of_format_1_opens_whole_under_other_weights_and_backbones() {
    let sandbox = trained();
    fs::create_dir(sandbox.path("index")).unwrap();
    sandbox.write(
        "index/index.safetensors",
        include_bytes!("fixtures/index_v1.safetensors"),
    );
    let found = sandbox.run(SEARCH).json().remove(0);
    let entries = found["exemplars"].as_array().unwrap();
    let entry = entries
        .iter()
        .find(|entry| entry["text"] == "What was in it?")
        .unwrap();
    let fields = ["seeker", "strategy", "stressor", "feeling", "source"].map(|key| &entry[key]);
    assert_eq!(entries.len(), 2);
    assert_eq!(
        fields,
        [
            "My kiln cracked.",
            "question",
            "broken tools",
            "sad",
            "approved"
        ]
    );
}

#[test]
fn a_bad_list_or_index_is_named_and_nothing_is_lost() {
    let sandbox = trained();
    sandbox
        .run(SEARCH)
        .fails(1, &["index.safetensors: no such file", "index build"]);
    sandbox.run(&format!("{BUILD} list.csv")).succeeds();
    sandbox.write("bad.csv", "reply,strategy\nhello,hug");
    sandbox
        .run(&format!("{BUILD} bad.csv"))
        .fails(1, &["bad.csv: line 2"]);
    sandbox.write("alone.txt", "A: hello");
    sandbox
        .run(&format!("{BUILD} alone.txt"))
        .fails(1, &["alone.txt: no supporter"]);
    assert_eq!(indexed(&sandbox).len(), 2);

    let path = sandbox.path("index/index.safetensors");
    hearken_files::damage::is_survived(&path, &fs::read(&path).unwrap(), 16, || {
        let outcome = sandbox.run(SEARCH);
        assert!(matches!(outcome.code, Some(0 | 1)), "{}", outcome.err);
        (outcome.code == Some(0))
            .then_some(())
            .ok_or(outcome.err.trim().to_owned())
    });
    let mut file = WeightFile::<Value>::read(&path).unwrap();
    file.about["index_format"] = json!(2);
    file.write(&path, Storage::Int8).unwrap();
    sandbox
        .run(SEARCH)
        .fails(1, &["index format 2", "update Hearken"]);
    let bytes = fs::read(&path).unwrap();
    fs::write(&path, &bytes[..bytes.len() - 1]).unwrap();
    sandbox
        .run(SEARCH)
        .fails(1, &["index.safetensors: it is damaged"]);
    fs::copy(sandbox.path("trained/green.safetensors"), &path).unwrap();
    sandbox.run(SEARCH).fails(1, &["it is not an index"]);
}

#[test]
fn an_option_that_would_be_ignored_is_refused() {
    let sandbox = Sandbox::new();
    sandbox
        .run("reply --text hi --model baseline --index index")
        .fails(2, &["reads no index"]);
    sandbox
        .run("eval liu --model baseline --without heal")
        .fails(2, &["see --model"]);
    sandbox
        .run("eval retrieval --without heal")
        .fails(2, &["no effect"]);
    sandbox
        .run("eval commonsense --out rows")
        .fails(2, &["--out has no effect"]);
    // A paper's protocol has that paper's model, and only green retrieves.
    let mut command = sandbox.command("eval liu --split train");
    finish(command.env_remove("HEARKEN_MODEL"), "").fails(2, &["its own reply"]);
    let mut command = sandbox.command("eval annotator --data none");
    finish(command.env("HEARKEN_INDEX", "index"), "").fails(1, &[]);
    sandbox
        .run("eval annotator --index index")
        .fails(2, &["--index has no effect"]);
    sandbox
        .run("eval liu --model green --split train")
        .fails(2, &["its own reply"]);
    sandbox
        .run("train green --code-length 2")
        .fails(2, &["no effect"]);
}
