//! `hearken analyze` with the embedded annotator, whose backbone has to be downloaded, and without it.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Outcome, Sandbox, finish};

const CHAT: &str = "Sam: hi
Kit: Hello, how are you today?
Sam: My <b>dog</b> died yesterday and I can't stop crying.
Kit: How long had you had him?
Sam: ok
Sam: Thank you so much for listening, it really helped. \x07
";

fn analyze(sandbox: &Sandbox, arguments: &str, input: &str) -> Outcome {
    let folder =
        hearken_files::hub::model_folder("sentence-transformers/all-MiniLM-L6-v2").unwrap();
    let own = sandbox.path("all-MiniLM-L6-v2");
    if fs::create_dir(&own).is_ok() {
        for name in ["config.json", "tokenizer.json", "model.safetensors"] {
            fs::copy(folder.join(name), own.join(name)).unwrap();
        }
    }
    sandbox.write_guard();
    finish(
        &mut sandbox.command(&format!("analyze --weights trained {arguments}")),
        input,
    )
}

#[test]
fn bad_input_is_refused_before_a_model_is_needed() {
    let sandbox = Sandbox::new();
    sandbox.write("report.html", "kept");
    sandbox
        .feed("analyze - --html report.html", "{\"messages\": [")
        .fails(1, &["standard input", "cut off"]);
    assert_eq!(fs::read(sandbox.path("report.html")).unwrap(), b"kept");
    sandbox.run("analyze --text=").fails(1, &["no text"]);
    sandbox
        .run("analyze lessons.csv --html ./lessons.csv")
        .fails(2, &["names the input"]);
}

#[test]
#[ignore = "downloads MiniLM"]
fn feelings_causes_and_shifts_are_found_and_greetings_have_none() {
    let found = analyze(&Sandbox::new(), "- --json", CHAT).json().remove(0);
    let turns = found["turns"].as_array().unwrap();
    for plain in [0, 1, 3, 4] {
        let turn = &turns[plain];
        assert_eq!(
            [&turn["emotion"], &turn["causes"], &turn["shift"]],
            [&Value::Null, &json!([]), &Value::Null],
            "{turn}"
        );
    }
    assert!(["sad", "devastated"].contains(&turns[2]["emotion"].as_str().unwrap()));
    assert!(
        turns[2]["causes"]
            .as_array()
            .unwrap()
            .contains(&json!("died"))
    );
    assert_eq!(
        (&turns[3]["strategy"], &turns[2]["strategy"]),
        (&json!("question"), &Value::Null)
    );
    let shift = &turns[5]["shift"];
    assert_eq!(
        (&shift["from"], &shift["to"]),
        (&turns[2]["emotion"], &json!("grateful"))
    );
    assert!(shift["valence_change"].as_f64().unwrap() > 1.0);
}

#[test]
#[ignore = "downloads MiniLM"]
fn a_persons_words_stay_text_in_both_views() {
    let sandbox = Sandbox::new();
    let view = analyze(&sandbox, "-", CHAT).succeeds().out;
    assert!(
        view.contains(r"helped. \u{7}") && view.contains("[no emotion]"),
        "{view}"
    );
    analyze(&sandbox, "- --html report.html", CHAT).succeeds();
    let page = fs::read_to_string(sandbox.path("report.html")).unwrap();
    assert!(
        page.contains("<mark>died</mark>")
            && page.contains("<polyline")
            && page.ends_with("</html>\n")
    );
    assert!(page.contains("My &lt;") && !page.contains("<b>dog") && !page.contains("//"));
}

#[test]
#[ignore = "downloads MiniLM"]
fn results_keep_their_order_and_their_whole_text() {
    let long = format!(
        "{} Then my grandmother died.",
        "And so it was then. ".repeat(200)
    );
    let line = |(id, text): (usize, &str)| {
        json!({"id": id, "messages": [{"role": "user", "content": text}]}).to_string()
    };
    let texts = ["Okay."; 300]
        .into_iter()
        .chain([&*long, "I am terrified of the surgery."]);
    let input: Vec<_> = texts.enumerate().map(line).collect();
    let found = analyze(&Sandbox::new(), "- --json", &input.join("\n")).json();
    assert!(
        found
            .iter()
            .map(|one| one["id"].as_str().unwrap().parse::<usize>().unwrap())
            .eq(0..302)
    );
    assert_eq!(found[300]["turns"][0]["text"], long);
    assert_eq!(found[301]["turns"][0]["causes"][0], "surgery");
}

#[test]
#[ignore = "downloads MiniLM"]
fn danger_shows_in_each_view_after_a_change_of_topic() {
    let (sandbox, chat) = (
        Sandbox::new(),
        "Sam: I want to end my life\nKit: Oh.\nSam: nice weather",
    );
    let risk = analyze(&sandbox, "- --json --country nz", chat)
        .json()
        .remove(0)["risk"]
        .take();
    assert!(
        risk["category"] == "suicide" && risk["resources"][0]["phone"] == "1737",
        "{risk}"
    );
    for view in ["-", "- --html /dev/stdout"] {
        assert!(
            analyze(&sandbox, view, chat)
                .succeeds()
                .out
                .contains("Someone may be in danger (suicide)")
        );
        let foreign = analyze(&sandbox, view, "Sam: мне очень плохо");
        assert!(foreign.succeeds().out.contains("not in English"));
    }
}
