//! `hearken chat`

use std::io::{Read, Write};

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const CHAT: &str = "chat --weights trained --temperature 0";

#[test]
fn it_gives_notice_replies_and_keeps_nothing() {
    let sandbox = Sandbox::trained();
    let files = |folder| {
        std::fs::read_dir(sandbox.path(folder))
            .unwrap()
            .map(|file| file.unwrap().file_name())
            .collect::<Vec<_>>()
    };
    let before = files("").len();
    let outcome = sandbox
        .feed(
            &format!("{CHAT} --explain"),
            "\n  my kiln cracked\n/quit\nwe won today\n",
        )
        .succeeds();
    assert!(outcome.err.contains("is an AI") && outcome.err.contains("no substitute for help"));
    let lines: Vec<_> = outcome.out.lines().collect();
    assert_eq!((lines.len(), lines[0]), (2, "Hearken: what was inside"));
    assert!(lines[1].starts_with("  [strategy: question; likeliest: question "));
    // The cache has only the backbones' matrices.
    assert_eq!(
        (files("").len(), files("cache")),
        (before + 1, vec!["packed".into()])
    );
}

#[test]
fn a_saved_chat_resumes() {
    let sandbox = Sandbox::trained();
    let chat = |input| {
        sandbox
            .feed(&format!("{CHAT} --save talk.json"), input)
            .succeeds()
    };
    chat("my kiln cracked\n");
    assert!(
        chat("“we” won 🎉\n")
            .out
            .starts_with("You: my kiln cracked\nHearken: what was inside\nHearken: ")
    );
    let saved: Value =
        serde_json::from_slice(&std::fs::read(sandbox.path("talk.json")).unwrap()).unwrap();
    let messages = saved["messages"].as_array().unwrap();
    assert_eq!(messages.len(), 4);
    assert_eq!(
        messages[1],
        json!({"role": "assistant", "content": "what was inside", "strategy": "question"})
    );
    assert_eq!(messages[2]["content"], "“we” won 🎉");
}

#[test]
fn save_never_replaces_another_file_and_fails_before_the_talk() {
    let sandbox = Sandbox::trained();
    sandbox.write("diary.txt", "Noor: keep this");
    sandbox
        .feed(&format!("{CHAT} --save diary.txt"), "hello\n")
        .fails(1, &["diary.txt"]);
    assert_eq!(
        std::fs::read_to_string(sandbox.path("diary.txt")).unwrap(),
        "Noor: keep this"
    );
    let outcome = sandbox.feed(&format!("{CHAT} --save diary.txt/talk.json"), "hello\n");
    outcome.fails(1, &["talk.json"]);
    assert_eq!(outcome.out, "");
}

#[test]
fn two_chats_on_one_file_do_not_erase_each_other() {
    let (sandbox, chat) = (Sandbox::trained(), format!("{CHAT} --save talk.json"));
    let mut first = sandbox.command(&chat).spawn().unwrap();
    // The notice shows that it has read the file.
    first.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    sandbox.feed(&chat, "we won today\n").succeeds();
    first
        .stdin
        .take()
        .unwrap()
        .write_all(b"my kiln cracked\n")
        .unwrap();
    let output = first.wait_with_output().unwrap();
    assert!(!output.stdout.is_empty(), "the message is still answered");
    let error = String::from_utf8(output.stderr).unwrap();
    assert!(
        error.contains("talk.json: another program has changed it"),
        "{error}"
    );
    assert!(
        std::fs::read_to_string(sandbox.path("talk.json"))
            .unwrap()
            .contains("we won today")
    );
}

#[test]
fn it_says_when_it_cannot_read_everything() {
    let sandbox = Sandbox::trained();
    let notes = |input: String, note: &str| {
        sandbox
            .feed(CHAT, &input)
            .succeeds()
            .err
            .matches(note)
            .count()
    };
    assert_eq!(
        notes(format!("{}\n", "kiln ".repeat(200)), "saw only part"),
        1
    );
    assert_eq!(
        notes(
            format!("{}\n", "kiln ".repeat(60)).repeat(5),
            "no longer sees all"
        ),
        1
    );
}
