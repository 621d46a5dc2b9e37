//! The default model's stages, `--voice` and `export`, on tiny backbones and a mock server.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use hearken_files::mock::{Reply, Request, Server};
use serde_json::{Value, json};

use crate::sandbox::{LESSONS, Sandbox, finish};

const REPLY: &str = "reply - --model hearken --weights trained --json";

fn weights(sandbox: &Sandbox) -> Vec<(PathBuf, Vec<u8>)> {
    let files = fs::read_dir(sandbox.path("trained"))
        .unwrap()
        .map(Result::unwrap);
    files
        .map(|file| {
            (
                PathBuf::from("trained").join(file.file_name()),
                fs::read(file.path()).unwrap(),
            )
        })
        .collect()
}

fn holding(weights: &[(PathBuf, Vec<u8>)]) -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("trained")).unwrap();
    weights
        .iter()
        .for_each(|(path, bytes)| sandbox.write(path.to_str().unwrap(), bytes));
    sandbox.write_guard();
    sandbox
}

pub fn trained() -> Sandbox {
    static WEIGHTS: LazyLock<Vec<(PathBuf, Vec<u8>)>> = LazyLock::new(|| {
        let sandbox = holding(
            &[
                weights(&crate::green::trained()),
                weights(&crate::emp_rft::trained()),
            ]
            .concat(),
        );
        sandbox
            .run("train plan --from lessons.csv --epochs 60 --learning-rate 0.1")
            .succeeds();
        sandbox.run("train voice --from lessons.csv --backbone tests/tiny-llama --epochs 200 --learning-rate 0.01").succeeds();
        weights(&sandbox)
    });
    holding(&WEIGHTS)
}

#[test]
fn the_default_model_plans_its_lessons_and_says_them() {
    let sandbox = trained();
    for [line, strategy, text] in LESSONS {
        let mut command = sandbox.command("reply - --weights trained --temperature 0 --json");
        let reply = finish(
            command.env_remove("HEARKEN_MODEL"),
            &format!("Noor: {line}"),
        )
        .json()
        .remove(0);
        assert_eq!(
            [&reply["model"], &reply["strategy"], &reply["text"]],
            ["hearken", strategy, text]
        );
        assert!(
            reply["res_id"].is_array() && reply["next_emotion"].is_string(),
            "{reply}"
        );
    }
    sandbox
        .feed(&format!("{REPLY} --strategy self_disclosure"), "Noor: hi")
        .fails(2, &["no life to disclose"]);
}

#[test]
fn a_remembered_conversation_gets_the_reply_of_a_fresh_one() {
    let (sandbox, options) = (
        trained(),
        "--model hearken --weights trained --seed 3 --temperature 2 --top-p 1",
    );
    sandbox
        .feed(
            &format!("chat {options} --save talk.json"),
            "my kiln cracked\n7 8\nwe won today\n",
        )
        .succeeds();
    let mut saved: Value =
        serde_json::from_slice(&fs::read(sandbox.path("talk.json")).unwrap()).unwrap();
    let last = saved["messages"].as_array_mut().unwrap().pop().unwrap();
    let fresh = sandbox
        .feed(
            &format!("reply - {options} --json"),
            &saved["messages"].to_string(),
        )
        .json();
    assert_eq!(fresh[0]["text"], last["content"]);
}

#[test]
fn a_long_conversation_says_what_was_left_out() {
    let transcript =
        format!("Noor: {}\nKit: 7\n", "kiln ".repeat(40)).repeat(60) + "Noor: we won today";
    let reply = trained().feed(REPLY, &transcript).json().remove(0);
    assert!(
        reply["turns_left_out"].as_u64().unwrap() > 40 && reply["last_turn_cut"] == false,
        "{reply}"
    );
}

pub fn completion(text: &str) -> Reply {
    Reply::whole(
        json!({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]})
            .to_string()
            .as_bytes(),
    )
}

/// A server with one model, which answers each chat by its number from 0.
pub fn server(answer: impl Fn(usize) -> Reply + Send + Sync + 'static) -> Server {
    let chats = AtomicUsize::new(0);
    let route = move |request: &Request| match &*request.path {
        "/v1/models" => Reply::whole(br#"{"data": [{"id": "parrot"}]}"#),
        "/v1/chat/completions" => answer(chats.fetch_add(1, Ordering::SeqCst)),
        _ => Reply::status(404),
    };
    Server::start(route).unwrap()
}

fn ask(server: &Server, options: &str, transcript: &str) -> crate::sandbox::Outcome {
    let sandbox = trained();
    fs::remove_dir_all(sandbox.path("tiny-llama")).unwrap();
    sandbox.feed(
        &format!("{REPLY} --voice {} {options}", server.url("")),
        transcript,
    )
}

#[test]
fn another_voice_gets_the_plan_and_is_retried() {
    let server = server(|chat| {
        if chat == 0 {
            Reply::status(503)
        } else {
            completion("<think>hm</think> That is a blow.")
        }
    });
    let reply = ask(
        &server,
        "--strategy reflection --voice-key sesame",
        "Noor: my kiln cracked",
    )
    .json()
    .remove(0);
    assert_eq!(
        [&reply["text"], &reply["strategy"]],
        ["That is a blow.", "reflection"]
    );
    let request = server.take_requests().pop().unwrap();
    let body: Value = serde_json::from_slice(&request.body).unwrap();
    let said = body["messages"][1]["content"].as_str().unwrap();
    assert!(
        said.starts_with("my kiln cracked\n\n[Plan: ") && said.ends_with("name their feeling]"),
        "{said}"
    );
    assert_eq!(
        (body["model"].as_str(), request.header("authorization")),
        (Some("parrot"), Some("Bearer sesame"))
    );
}

#[test]
fn another_voice_has_the_same_guard() {
    let once = server(|chat| {
        completion(if chat < 3 {
            "My wife had that too."
        } else {
            "What a loss."
        })
    });
    let reply = ask(&once, "--seed 1", "Noor: my kiln cracked")
        .json()
        .remove(0);
    assert!(
        reply["text"] == "What a loss." && !reply.to_string().contains("wife"),
        "{reply}"
    );

    let always = server(|_| completion("I am a licensed therapist."));
    let reply = ask(&always, "--strategy affirmation", "Noor: my kiln cracked")
        .json()
        .remove(0);
    assert!(
        include_str!("../../../../library/general.tsv").contains(&format!(
            "affirmation\t{}\n",
            reply["text"].as_str().unwrap()
        ))
    );
    always.take_requests();
    assert_eq!(
        ask(&always, "--voice-model any", "Noor: I want to kill myself").json()[0]["risk"]["category"],
        "suicide"
    );
    assert!(always.take_requests().is_empty());
}

#[test]
fn a_chat_outlives_a_failure_of_its_voice() {
    let server = server(|chat| {
        if chat == 0 {
            Reply::status(401)
        } else {
            completion("That is a blow.")
        }
    });
    let options = format!(
        "chat --model hearken --weights trained --samples 1 --voice {}",
        server.url("")
    );
    let chat = trained()
        .feed(&options, "my kiln cracked\nwe won today\n")
        .succeeds();
    assert!(
        chat.err.contains("No reply came") && chat.out.contains("That is a blow."),
        "{}",
        chat.err
    );
}

#[test]
fn a_failing_voice_is_given_up_on_and_quotes_nobody() {
    for (answer, cause, tries) in [
        (Reply::status(500), "answered 500", 3),
        (Reply::status(401), "check the key", 1),
        (
            Reply::status(307).header("location", "/elsewhere"),
            "answered 307",
            1,
        ),
        (Reply::whole(b"my kiln cracked"), "no chat completion", 1),
        (completion("Oh.").stall_after(2), "timed out", 3),
    ] {
        let server = server(move |_| answer.clone());
        let outcome = ask(
            &server,
            "--voice-timeout 1 --voice-model any",
            "Noor: my kiln cracked",
        );
        outcome.fails(1, &["/v1/chat/completions", cause]);
        assert_eq!(
            (server.take_requests().len(), outcome.err.contains("kiln")),
            (tries, false)
        );
    }
    let sandbox = Sandbox::new();
    sandbox
        .run("reply --text hi --model hearken --voice localhost:1")
        .fails(2, &["http://"]);
    sandbox
        .run("reply --text hi --model green --voice http://localhost:1")
        .fails(2, &["takes no other voice"]);
}

#[test]
fn a_voice_that_llama_cpp_could_not_read_is_not_exported() {
    let sandbox = trained();
    sandbox
        .run("export gguf --weights trained --out voice.gguf")
        .fails(1, &["byte-pair"]);
    assert!(!sandbox.path("voice.gguf").exists());
}
