use hearken_dialogue::{Conversation, Role, Turn, printable, to_saved_json};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::{read, try_read, turns};

/// Openings that lead into each reader, and the pieces that its syntax is made of.
const OPENINGS: &[&str] = &[
    "",
    "[",
    "{\"messages\":[",
    "role,text\n",
    "id;role;text\n",
    "conv_id,utterance_idx,utterance\n",
    "Noor: ",
];
const PIECES: &[&str] = &[
    "{",
    "}",
    "[",
    "]",
    "\"",
    ",",
    ";",
    ":",
    "：",
    "\n",
    "\r",
    "\t",
    " ",
    "\\",
    "**",
    "(",
    ")",
    "é",
    "😢",
    "\u{feff}",
    "\x1b",
    "1",
    "10:02",
    "user",
    "Kit",
    "null",
    "\"role\":\"user\"",
    "\"content\":",
    "a,1,",
];

fn any_turns(text: &'static str) -> impl Strategy<Value = Vec<Turn>> {
    let strategy = option::of(select(&hearken_dialogue::Strategy::ALL[..]));
    let turn = (select(&Role::ALL[..]), text, strategy).prop_map(|(role, text, strategy)| {
        let mut turn = Turn::new(role, text);
        turn.strategy = strategy;
        turn
    });
    vec(turn, 1..5)
}

fn assert_result_or_one_line(input: &[u8]) {
    if let Err(error) = try_read(input, None) {
        let message = error.to_string();
        assert!(
            !message.contains(char::is_control) && message.len() < 600,
            "{message:?}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(13),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn bytes_never_panic(bytes in vec(any::<u8>(), 0..64)) {
        assert_result_or_one_line(&bytes);
    }

    #[test]
    fn near_misses_never_panic(pieces in vec(select(PIECES), 0..24)) {
        for opening in OPENINGS {
            assert_result_or_one_line(format!("{opening}{}", pieces.concat()).as_bytes());
        }
    }

    #[test]
    fn saved_chats_round_trip(id in option::of("(?s).{0,8}"), turns in any_turns("(?s).{0,20}")) {
        let mut conversation = Conversation::from_iter(turns);
        conversation.id = id;
        prop_assert_eq!(read(to_saved_json(&conversation)), [conversation]);
    }

    #[test]
    fn tables_round_trip(expected in any_turns("[a\"][a-z\",;\t\n é😢]{0,12}[z\"]"), delimiter in select(&b",;\t"[..])) {
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        writer.write_record(["role", "text", "strategy"]).unwrap();
        for turn in &expected {
            writer.serialize((turn.role, &turn.text, turn.strategy)).unwrap();
        }
        prop_assert_eq!(turns(writer.into_inner().unwrap()), expected);
    }

    #[test]
    fn transcripts_round_trip(texts in vec("[a-z0-9:/(\\[*][a-z0-9:,\"()/ é😢]{0,20}[a-z)]", 1..5)) {
        let sides = [("Noor", Role::Seeker), ("Kit", Role::Supporter)].into_iter().cycle();
        let (lines, expected): (String, Vec<_>) =
            sides.zip(texts).map(|((name, role), text)| (format!("{name}: {text}\n"), Turn::new(role, text))).unzip();
        prop_assert_eq!(turns(lines), expected);
    }

    #[test]
    fn printable_text_has_no_controls(text in "(?s).{0,40}") {
        let safe = printable(&text);
        prop_assert!(!safe.contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
        prop_assert_eq!(printable(&safe), safe);
    }
}

#[test]
fn damaged_lists_of_replies_and_saved_chats_are_survived() {
    use hearken_files::damage::is_survived;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    for list in [
        "seeker,reply,strategy\nIt rained,\"Oh, no\",reflection\n",
        r#"[{"seeker": "It rained", "reply": "Oh no"}]"#,
    ] {
        is_survived(&path, list.as_bytes(), 200, || {
            hearken_dialogue::read_replies(&path, &Default::default())
        });
    }
    let chat = to_saved_json(&Conversation::from_iter([
        Turn::seeker("It rained"),
        Turn::supporter("Oh no"),
    ]));
    is_survived(&path, chat.as_bytes(), 200, || {
        hearken_dialogue::read_saved(&path)
    });
}
