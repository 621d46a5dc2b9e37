//! Lists of replies.

use hearken_dialogue::{ListedReply, Replies, Strategy, parse_replies};

#[track_caller]
fn list(text: &str) -> Vec<ListedReply> {
    match parse_replies(text, "in").unwrap() {
        Replies::List(list) => list,
        other => panic!("{other:?}"),
    }
}

#[test]
fn every_form_gives_the_same_list() {
    let bare = |reply: &str| ListedReply {
        reply: reply.into(),
        seeker: None,
        strategy: None,
        stressor: None,
        feeling: None,
    };
    let expected = [
        ListedReply {
            seeker: Some("My kiln cracked".into()),
            strategy: Some(Strategy::Question),
            stressor: Some("broken tools".into()),
            feeling: Some("sad".into()),
            ..bare("Oh no, when?")
        },
        bare("Go on."),
    ];
    let first = r#"{"seeker": "My kiln cracked", "Reply": "Oh no, when?", "strategy": "Question", "stressor": "broken tools", "feeling": "sad"}"#;
    for text in [
        "seeker,reply,strategy,stressor,feeling\nMy kiln cracked,\"Oh no, when?\",question,broken tools,sad\n,Go on.,,,",
        "Our replies\n\nResponse;Message;Strategy;Topic;Emotion;Author\nOh no, when?;My kiln cracked;QUESTION;broken tools;sad;A\n;;;;;\nGo on.;;;;;B",
        &format!("{first}\n\n{{\"reply\": \"Go on.\", \"seeker\": null}}"),
        &format!("[{first}, {{\"reply\": \" Go on. \"}}]"),
    ] {
        assert_eq!(list(text), expected, "{text}");
    }
    assert_eq!(list("text\nGo on."), [bare("Go on.")]);
    assert_eq!(
        list("text,response\nHi,Go on.")[0].seeker.as_deref(),
        Some("Hi")
    );
}

#[test]
fn conversations_stay_conversations() {
    for text in [
        "role,text,answer\nuser,Hi,\nassistant,reply,yes",
        r#"[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]"#,
        r#"{"answer": 1, "messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]}"#,
        "Noor: Hi\nKit: Hello",
        "Noor: Did you write, text, or call?\nKit: Hello",
    ] {
        let Replies::Conversations(found) = parse_replies(text, "in").unwrap() else {
            panic!("{text}");
        };
        assert_eq!(found[0].turns.len(), 2, "{text}");
    }
}

#[test]
fn a_bad_row_is_named() {
    for (text, expected) in [
        (
            "seeker,reply\nHi,Hello\nBye,",
            "in: line 3: the reply is missing or empty",
        ),
        (
            "reply\nOh no, when?",
            "line 2: more cells than the header's 1",
        ),
        ("reply,strategy\nHello,hug", "line 2: unknown strategy"),
        (
            "{\"reply\": \"Hello\"}\n{\"reply\": [1]}",
            "line 2, reply 2: the reply should be a string",
        ),
        (
            "{\"text\": \"Hi\", \"response\": \"Hello\"}\n{\"text\": \"Bye\"}",
            "reply 2: the reply is missing",
        ),
        ("seeker,reply\n", "holds no replies"),
        ("seeker,saying\nHi,Hello", "a column or key \"reply\""),
    ] {
        let message = parse_replies(text, "in").unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
