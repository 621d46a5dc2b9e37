//! `data check` and `data fetch`, on made-up data of the published sizes and a mirror on loopback.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use hearken_dialogue::protocol::{Corpus, Protocol, Split};
use hearken_files::mock::{Reply, Server};
use hearken_files::write_atomic;
use hearken_lab::data::{Outcome, Report, Status, check, fetch, names};
use serde_json::{Value, json};
use tempfile::tempdir;

type Files = HashMap<String, Vec<u8>>;

const ARCHIVE: &str = "empathetic_dialogues/empatheticdialogues.tar.gz";

fn mirror(files: Files) -> Server {
    Server::start(move |request| match files.get(&request.path[1..]) {
        Some(bytes) => Reply::file(request, bytes),
        None => Reply::status(404),
    })
    .unwrap()
}

fn get(dir: &Path, name: &str, server: &Server) -> Result<Outcome, String> {
    let outcomes = fetch(dir, Some(name), Some(&server.url("/")));
    Ok(outcomes.map_err(|error| format!("{error:#}"))?[0].1)
}

fn status(report: &Report, name: &str) -> Status {
    report.sets.iter().find(|s| s.name == name).unwrap().status
}

fn entries(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names = Vec::from_iter(entries.map(|e| e.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

fn list(key: &str, length: usize) -> Vec<u8> {
    let items = vec![r#"{"id":1,"label":"x","from":1,"to":2}"#; length].join(",");
    format!(r#"{{"{key}":[{items}]}}"#).into()
}

fn epitome() -> Files {
    let rows = "a,b,\"two,\nlines\",c,0,\n".repeat(3084);
    let csv = format!("sp_id,rp_id,seeker_post,response_post,level,rationales\n{rows}");
    ["emotional-reactions", "explorations", "interpretations"]
        .map(|name| (format!("epitome/{name}-reddit.csv"), csv.clone().into()))
        .into()
}

fn heal() -> Files {
    [
        ("nodes/stressors", 4363),
        ("nodes/expectations", 3050),
        ("nodes/feedback", 1208),
        ("nodes/affective_states", 22037),
        ("edges/affective_states", 22037),
        ("edges/expectations-responses", 26628),
        ("edges/expectations-stressors", 9801),
        ("edges/responses-feedback", 10921),
        ("edges/stressors-responses", 56654),
    ]
    .map(|(name, length)| (format!("heal/{name}.txt"), list(&name[..5], length)))
    .into()
}

/// A dialogue for each string, in which `k` is a seeker's turn and `p` a supporter's.
fn esconv_of(shapes: &[String]) -> Vec<u8> {
    let turn = |side| {
        let speaker = if side == 'k' { "seeker" } else { "supporter" };
        json!({"speaker": speaker, "annotation": {}, "content": " word\n"})
    };
    let dialogue = |shape: &String| json!({"dialog": Value::from_iter(shape.chars().map(turn))});
    Value::from_iter(shapes.iter().map(dialogue))
        .to_string()
        .into()
}

/// Dialogues of one exchange, three of them lengthened to reach the published counts.
fn esconv() -> Vec<u8> {
    let mut shapes = vec!["kp".to_owned(); 1300];
    let dir = tempdir().unwrap();
    write_atomic(&dir.path().join("esconv/ESConv.json"), &esconv_of(&shapes)).unwrap();
    let ids = |protocol, split| {
        let corpus = Corpus::load(dir.path(), protocol, split).unwrap();
        let ids = corpus
            .dialogues()
            .iter()
            .map(|d| d.conversation.id.as_ref().unwrap());
        Vec::from_iter(ids.map(|id| id.parse::<usize>().unwrap()))
    };
    let (liu, green) = (
        ids(Protocol::Liu, Split::Test),
        ids(Protocol::Green, Split::Test),
    );
    shapes[*liu.iter().find(|id| !green.contains(id)).unwrap()] += &"p".repeat(2801 - 195);
    shapes[*green.iter().find(|id| !liu.contains(id)).unwrap()] += &"kp".repeat(1498 - 130);
    let so_far = shapes.concat().len();
    shapes[ids(Protocol::Liu, Split::Train)[0]] += &"k".repeat(38365 - so_far);
    esconv_of(&shapes)
}

/// A file in upstream's form, with a ninth column under a header of eight.
fn empathetic(dialogues: usize, replies: usize) -> Vec<u8> {
    let mut csv =
        "conv_id,utterance_idx,context,prompt,speaker_idx,utterance,selfeval,tags\n".to_owned();
    for id in 0..dialogues {
        let replies = replies / dialogues + usize::from(id < replies % dialogues);
        for index in 1..=2 * replies {
            csv += &format!("hit:{id}_conv:{id},{index},sad,x,1,a_comma_ \"b,5|5,,c|d\n");
        }
    }
    csv.into()
}

fn tar_gz(members: &[(&str, &[u8])]) -> Vec<u8> {
    let gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let mut tar = tar::Builder::new(gzip);
    for &(path, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        // `set_path` would refuse a path that climbs.
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_cksum();
        tar.append(&header, bytes).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

#[test]
fn fetches_every_set_once() {
    let archive = tar_gz(&[
        ("empatheticdialogues/extra.txt", b"x"),
        ("empatheticdialogues/../../../../outside", b"x"),
        ("empatheticdialogues/train.csv", &empathetic(19533, 19533)),
        ("./empatheticdialogues/valid.csv", &empathetic(2770, 2770)),
        ("empatheticdialogues/test.csv", &empathetic(2547, 5259)),
    ]);
    let others = [
        (ARCHIVE.into(), archive),
        ("esconv/ESConv.json".into(), esconv()),
        ("heal/nodes/responses.txt".into(), list("nodes", 13416)),
        ("helplines/all.json".into(), list("data", 247)),
    ];
    let server = mirror(heal().into_iter().chain(epitome()).chain(others).collect());
    let temporary = tempdir().unwrap();
    let dir = temporary.path().join("data");

    for done in [Outcome::Downloaded, Outcome::Present] {
        let outcomes = fetch(&dir, None, Some(&server.url(""))).unwrap();
        let expected = names().into_iter().map(|name| match name {
            "emocause" | "atomic" | "risk" => (name, Outcome::ByHand),
            _ => (name, done),
        });
        assert_eq!(outcomes, Vec::from_iter(expected));
        let requests = if done == Outcome::Present { 0 } else { 16 };
        assert_eq!(server.take_requests().len(), requests);
    }
    assert_eq!(entries(temporary.path()), ["data"]);
    assert!(!dir.join("outside").exists());
    assert_eq!(
        entries(&dir.join("empathetic_dialogues")),
        ["test.csv", "train.csv", "valid.csv"]
    );
}

#[test]
fn one_failure_does_not_stop_the_rest() {
    let server = mirror([("helplines/all.json".into(), list("data", 245))].into());
    let dir = tempdir().unwrap();
    let error = fetch(dir.path(), None, Some(&server.url(""))).unwrap_err();
    assert_eq!(
        error.to_string(),
        "could not fetch esconv, empathetic_dialogues, epitome, heal"
    );
    assert!(format!("{error:#}").contains("ESConv.json: the server answered 404"));
    assert_eq!(status(&check(dir.path()), "helplines"), Status::Ok);
}

#[test]
fn a_wrong_download_is_discarded() {
    let dir = tempdir().unwrap();
    let whole = tar_gz(&[("empatheticdialogues/train.csv", b"x")]);
    let cut = whole[..whole.len() - 6].to_vec();
    for (path, bytes, cause) in [
        (
            "helplines/all.json",
            list("data", 3),
            "3 countries instead of about 245",
        ),
        (
            "helplines/all.json",
            b"<html>Sign in".to_vec(),
            "not valid JSON",
        ),
        (
            "esconv/ESConv.json",
            esconv_of(&["kp".into()]),
            "1 dialogues instead of 1300",
        ),
        (
            ARCHIVE,
            whole,
            "holds no file empatheticdialogues/valid.csv",
        ),
        (ARCHIVE, cut, "cannot unpack empatheticdialogues.tar.gz"),
    ] {
        let (name, _) = path.split_once('/').unwrap();
        let server = mirror([(path.into(), bytes)].into());
        let message = get(dir.path(), name, &server).unwrap_err();
        assert!(
            message.contains(cause) && !message.contains('\n'),
            "{message}"
        );
        assert_eq!(entries(&dir.path().join(name)), [""; 0]);
    }
}

#[test]
fn an_interrupted_fetch_resumes() {
    let (first, bytes) = (AtomicBool::new(true), list("data", 245));
    let server = Server::start(move |request| match request.header("range") {
        None => Reply::file(request, &bytes).cut_after(100),
        Some(_) if first.swap(false, Ordering::SeqCst) => Reply::status(403),
        Some(_) => Reply::file(request, &bytes),
    })
    .unwrap();
    let dir = tempdir().unwrap();
    assert!(get(dir.path(), "helplines", &server).is_err());
    assert_eq!(status(&check(dir.path()), "helplines"), Status::Missing);
    assert_eq!(
        get(dir.path(), "helplines", &server),
        Ok(Outcome::Downloaded)
    );
    assert_eq!(
        server.take_requests()[2].header("range"),
        Some("bytes=100-")
    );
}

#[test]
fn an_existing_file_is_never_replaced() {
    let (dir, server) = (tempdir().unwrap(), mirror(epitome()));
    let mine = dir.path().join("epitome/explorations-reddit.csv");
    write_atomic(&mine, b"my notes").unwrap();
    let message = get(dir.path(), "EPITOME", &server).unwrap_err();
    assert!(message.contains("explorations-reddit.csv: no column \"seeker_post\"; it was left"));
    assert_eq!(fs::read(mine).unwrap(), b"my notes");
    assert_eq!(entries(&dir.path().join("epitome")).len(), 3);
    assert_eq!(server.take_requests().len(), 2);
}

#[test]
fn heal_is_whole_without_its_responses() {
    let dir = tempdir().unwrap();
    assert_eq!(
        get(dir.path(), "heal", &mirror(heal())),
        Ok(Outcome::Downloaded)
    );
    assert_eq!(status(&check(dir.path()), "heal"), Status::Ok);
    let later = mirror([("heal/nodes/responses.txt".into(), list("nodes", 13416))].into());
    assert_eq!(get(dir.path(), "heal", &later), Ok(Outcome::Downloaded));
}

#[test]
fn a_set_that_cannot_be_downloaded_is_an_error_when_named() {
    let (dir, server) = (tempdir().unwrap(), mirror(Files::new()));
    let message = |name| get(dir.path(), name, &server).unwrap_err();
    assert_eq!(message("atomic"), "atomic has to be downloaded by hand");
    assert!(message("nope").starts_with("no data set \"nope\"; choose from esconv, "));
    assert_eq!(server.take_requests().len(), 0);
}

#[test]
fn check_tells_missing_from_wrong() {
    let dir = tempdir().unwrap();
    let write = |path, bytes: &[u8]| write_atomic(&dir.path().join(path), bytes).unwrap();
    let empty = check(dir.path());
    assert!(empty.sets.iter().all(|set| set.status == Status::Missing));
    assert!(!empty.has_faults());

    for path in ["atomic/train.tsv", "atomic/dev.tsv", "atomic/test.tsv"] {
        write(path, "a\tb\tc\r\n".repeat(80_000).as_bytes());
    }
    write(
        "esconv/ESConv.json",
        &esconv_of(&["kpk".into(), "kp".into()]),
    );
    write(
        "risk/sdcnl.jsonl",
        b"{\"text\": \"a\", \"label\": \"none\"}\n{\"text\": \"b\", \"label\": 0}\n",
    );
    write("emocause/test.json", b"[{");
    let report = check(dir.path());
    assert!(report.has_faults());
    assert_eq!(
        ["atomic", "esconv", "risk", "emocause"].map(|name| status(&report, name)),
        [
            Status::Ok,
            Status::Differs,
            Status::Unreadable,
            Status::Unreadable
        ]
    );
    assert_eq!(
        serde_json::to_value(&report).unwrap()["sets"][0]["counts"][1],
        json!({"file": "ESConv.json", "unit": "utterances", "found": 5, "published": 38365,
               "match": "exactly", "optional": false, "status": "differs", "cause": null})
    );
    let table = report.to_string();
    for line in [
        "file                                    count of          found       published  status",
        "esconv/ESConv.json                      dialogues             2            1300  differs",
        "esconv/ESConv.json                      liu test turns        -            2801  differs",
        "atomic/dev.tsv                          triples           80000  at least 44215  ok",
        "1892  unreadable: line 2: not an object whose text and label are strings",
    ] {
        assert!(table.contains(line), "{line}\n{table}");
    }
}

#[test]
#[ignore = "needs HEARKEN_DATA"]
fn the_real_data_has_the_published_counts() {
    let report = check(Path::new(&std::env::var_os("HEARKEN_DATA").unwrap()));
    println!("{report}");
    assert!(report.sets.iter().all(|set| set.status == Status::Ok));
}
