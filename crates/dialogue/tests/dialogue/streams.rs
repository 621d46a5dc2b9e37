//! A stream gives what reading the whole input gives, errors included.

use std::io::Read;

use hearken_dialogue::{Conversation, ReadError, ReadOptions, Stream, read_from};

const COUNT: usize = 3000;

fn message(number: usize) -> String {
    format!(r#"{{"role": "user", "content": "kiln {number} }}] \"é\\"}}"#)
}

fn conversation(number: usize) -> String {
    format!(
        r#"{{"id": "c{number}", "messages": [{}]}}"#,
        message(number)
    )
}

fn layouts() -> Vec<String> {
    let list = |item: fn(usize) -> String| (0..COUNT).map(item).collect::<Vec<_>>();
    let (conversations, messages) = (list(conversation), list(message));
    let arrays = list(|number| format!("[{0}, {0}]", message(number)));
    vec![
        conversations.join("\n"),
        format!("\u{feff}{}\r\n", conversations.join("\r\n")),
        format!("[{}]", conversations.join(",")),
        format!("[\n{}\n]\n", conversations.join(",\n")),
        arrays.join("\n"),
        format!("[{}]", arrays.join(",\n")),
        messages.join("\n"),
        format!("[{}]", messages.join(",")),
        format!("role,text\n{}", "user,a [b] {c}\n".repeat(3 * COUNT)),
    ]
}

fn both(input: &[u8]) -> [Result<Vec<Conversation>, String>; 2] {
    let options = ReadOptions::default();
    let streamed = Stream::new(input, "in", &options).collect();
    [streamed, read_from(input, "in", &options)]
        .map(|read| read.map_err(|error: ReadError| error.to_string()))
}

#[test]
fn every_layout_reads_the_same() {
    for text in layouts() {
        let [streamed, whole] = both(text.as_bytes());
        assert!(whole.is_ok() && streamed == whole, "{text:.80}");
        let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert!(both(&wide)[0] == whole, "{text:.80}");
    }
}

#[test]
fn a_late_error_names_the_same_place() {
    for text in &layouts()[..8] {
        let cut_off = text[..text.floor_char_boundary(text.len() - 9)].to_owned();
        let role = text.replacen(
            r#""user", "content": "kiln 2900"#,
            r#""cat", "content": "kiln 2900"#,
            1,
        );
        for damaged in [
            cut_off,
            role,
            text.replace(r#""kiln 2900"#, r#"?"kiln 2900"#),
        ] {
            let [streamed, whole] = both(damaged.as_bytes()).map(Result::unwrap_err);
            assert_eq!(streamed, whole);
        }
    }
}

#[test]
fn conversations_come_before_the_input_is_read() {
    let options = ReadOptions::default();
    for text in &layouts()[..6] {
        let mut input = text.as_bytes().take(u64::MAX);
        assert!(
            Stream::new(&mut input, "in", &options)
                .next()
                .unwrap()
                .is_ok()
        );
        assert!(
            u64::MAX - input.limit() < 100_000 && text.len() > 200_000,
            "{text:.80}"
        );
    }
}

#[test]
fn a_misspelt_seeker_comes_before_any_conversation() {
    let (text, options) = (
        layouts().remove(0),
        ReadOptions {
            seeker: Some("usre".into()),
        },
    );
    let found: Vec<_> = Stream::new(text.as_bytes(), "in", &options).collect();
    assert!(matches!(&found[..], [Err(error)] if error.to_string().contains("never speaks")));
}

#[test]
fn a_named_seeker_has_to_speak_in_each_conversation() {
    let line = |name| format!(r#"{{"messages": [{{"role": "{name}", "content": "a"}}]}}"#);
    let text = ["Sam", "user", "Sam"].map(line).join("\n");
    let options = ReadOptions {
        seeker: Some("Sam".into()),
    };
    let streamed: Result<Vec<_>, _> = Stream::new(text.as_bytes(), "in", &options).collect();
    for found in [
        streamed,
        hearken_dialogue::read_from(text.as_bytes(), "in", &options),
    ] {
        assert_eq!(
            found.unwrap_err().to_string(),
            r#"in: conversation 2: --seeker "Sam" does not speak in it"#
        );
    }
}
