use hearken_dialogue::{Strategy, Turn};

use crate::{assert_refused, exchange, outline, try_read, turns};

const SEEKER: &str = r#"{"role": "user", "content": "My kiln cracked"}"#;
const SUPPORTER: &str = r#"{"role": "assistant", "content": "Oh no"}"#;

#[test]
fn every_shape_of_one_conversation_reads_alike() {
    let list = format!("[{SEEKER}, {SUPPORTER}]");
    for input in [
        format!(r#"{{"model": "x", "messages": {list}}}"#),
        format!(r#"[{{"Messages": {list}}}]"#),
        format!("[{list}]"),
        format!("{SEEKER}\n\n{SUPPORTER}\n"),
        list.replace("role", "ROLE").replace("user", " Client "),
        list,
    ] {
        assert_eq!(turns(&input), exchange(), "{input}");
    }
}

#[test]
fn conversations_keep_their_ids_and_order() {
    let lines = format!(
        "{{\"id\": \"a\", \"messages\": [{SEEKER}]}}\n[{SEEKER}, {SUPPORTER}]\n{{\"_id\": {{}}, \"id\": 123456789012345678901, \"messages\": []}}"
    );
    assert_eq!(outline(&lines), "a:1 -:2 123456789012345678901:0");
    assert_eq!(outline(&format!("[[], [{SEEKER}]]")), "-:0 -:1");
    let row = |id| format!(r#"{{"conversation_id": {id}, "role": "user", "text": "hm"}}"#);
    assert_eq!(
        outline(&format!("[{}, {}, {}]", row(2), row(1), row(2))),
        "2:2 1:1"
    );
}

#[test]
fn esconv_schemas_carry_strategies() {
    let expected = [
        Turn::seeker("Rain"),
        Turn::supporter("Again?").with_strategy(Strategy::Question),
    ];
    for input in [
        r#"[{"dialog": [{"speaker": "seeker", "annotation": {}, "content": "Rain\n"},
            {"speaker": "supporter", "annotation": {"strategy": "Question"}, "content": "Again?"}]}]"#,
        r#"[{"dialog": [{"speaker": "speaker", "annotation": {"feedback": "4"}, "content": "Rain"},
            {"speaker": "listener", "annotation": {"strategy": "Questions"}, "content": "Again?"}]}]"#,
        r#"{"dialog": [{"text": "Rain", "speaker": "usr"}, {"text": "Again?", "speaker": "sys", "strategy": "Question"}]}"#,
    ] {
        assert_eq!(turns(input), expected);
    }
}

#[test]
fn openai_requests_lose_only_their_machinery() {
    let input = r#"{"messages": [
        {"role": "system", "content": "Be kind"}, {"role": "developer", "content": "Be brief"},
        {"role": "user", "name": "Noor", "content": [{"type": "text", "text": "One"}, {"type": "text", "text": "Two"}]},
        {"role": "assistant", "content": null, "tool_calls": [{}]}, {"role": "tool", "content": "{}"}]}"#;
    assert_eq!(turns(input), [Turn::seeker("One\nTwo")]);
    assert_refused(
        r#"[{"role": "user", "content": [{"type": "image_url"}]}]"#,
        "\"image_url\" has no text",
    );
}

#[test]
fn names_as_roles_need_a_seeker() {
    let input = format!("[{SEEKER}, {SUPPORTER}]")
        .replace("user", "Noor")
        .replace("assistant", "Kit");
    assert_refused(&input, "--seeker");
    assert_eq!(try_read(&input, Some("noor")).unwrap()[0].turns, exchange());
}

#[test]
fn faults_name_their_place() {
    let second =
        |message: &str| format!("{{\"messages\": []}}\n{{\"messages\": [{SEEKER},\n{message}]}}");
    for (message, cause) in [
        (r#"{"role": "owl", "content": ""}"#, "unknown role \"owl\""),
        (r#"{"role": "user"}"#, "the message has no \"content\""),
        (r#"{"content": "a"}"#, "the message has no \"role\""),
        (
            r#"{"role": "user", "content": {}}"#,
            "the content should be a string, not an object",
        ),
        (
            r#"{"role": "user", "content": "a", "content": "b"}"#,
            "\"content\" appears twice",
        ),
        (
            r#"{"role": "user", "content": "\ud83d"}"#,
            r"a \u escape is half a character",
        ),
        (
            r#"{"role": "sys", "content": "a", "strategy": "hug"}"#,
            "unknown strategy",
        ),
        ("null", "a message should be an object, not null"),
    ] {
        assert_refused(
            second(message),
            &format!("in: line 3, conversation 2, message 2: {cause}"),
        );
    }
    assert_refused("{\n\"messages\" []}", "line 2, column 12: invalid JSON");
    assert_refused(format!("[{SEEKER},"), "cut off");
    assert_refused(format!("[{SEEKER}, {{\"messages\": []}}]"), "mixed");
    assert_refused(r#"{"chats": []}"#, "no \"messages\" array");
    assert_refused(
        format!("[{SEEKER},\n]"),
        "line 2, column 1: invalid JSON: a comma before",
    );
    assert_refused(format!("// Chats\n[{SEEKER}]"), "line 2: JSON starts here");
    assert_refused("[]", "holds no messages");
    assert_refused("[".repeat(100_000), "limit of 128 levels");
}

#[test]
fn a_message_quotes_little_and_safely() {
    let input = format!(
        r#"[{{"role": "\u001b[2J\n{}", "content": ""}}]"#,
        "x".repeat(5000)
    );
    let message = try_read(input, None).unwrap_err().to_string();
    assert!(
        message.len() < 200 && message.contains(r"\u{1b}[2J\nxx"),
        "{message}"
    );
}
