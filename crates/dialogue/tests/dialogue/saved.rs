use hearken_dialogue::{Conversation, ReadError, Strategy, Turn, read_saved, to_saved_json};

use crate::{assert_refused, read};

/// Users keep these files for good, so this fixture never changes.
const VERSION_1: &str = include_str!("fixtures/saved_v1.json");

fn load(text: &str) -> Result<Conversation, ReadError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    read_saved(file.path())
}

#[test]
fn version_1_is_read_and_written() {
    let mut expected = Conversation::from_iter([
        Turn::seeker(" My kiln cracked.\r\nAgain 😢"),
        Turn::supporter("What was in it?").with_strategy(Strategy::Question),
    ]);
    expected.id = Some("tuesday".into());
    assert_eq!(load(VERSION_1).unwrap(), expected);
    assert!(to_saved_json(&expected).lines().eq(VERSION_1.lines()));
    assert_eq!(read(VERSION_1), [expected]);
}

#[test]
fn an_empty_chat_reads_back() {
    assert_eq!(
        load(&to_saved_json(&Conversation::new())).unwrap(),
        Conversation::new()
    );
}

#[test]
fn a_newer_format_is_refused_whatever_its_shape() {
    let newer = r#"{"hearken_format": 2, "text": "?"}"#;
    assert_refused(newer, "saved by a newer Hearken");
    assert!(
        load(newer)
            .unwrap_err()
            .to_string()
            .contains("saved by a newer Hearken")
    );
    assert_refused(
        r#"{"hearken_format": 0, "messages": []}"#,
        "whole number from 1",
    );
}

#[test]
fn other_files_are_not_saved_chats() {
    for other in [
        "",
        "Noor: hi",
        "[]",
        r#"{"messages": []}"#,
        &VERSION_1.repeat(2),
    ] {
        assert!(
            load(other)
                .unwrap_err()
                .to_string()
                .contains("not a chat saved by Hearken"),
            "{other}"
        );
    }
}
