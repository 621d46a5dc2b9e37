use hearken_dialogue::{Emotion, Role, Strategy, printable};

#[test]
fn names_parse_back_and_indices_follow_all() {
    for (index, strategy) in Strategy::ALL.into_iter().enumerate() {
        assert_eq!(
            (strategy.index(), strategy.name().parse()),
            (index, Ok(strategy))
        );
    }
    for (index, emotion) in Emotion::ALL.into_iter().enumerate() {
        assert_eq!(
            (emotion.index(), emotion.name().to_uppercase().parse()),
            (index, Ok(emotion))
        );
    }
    assert!(Emotion::ALL.map(Emotion::name).is_sorted());
}

#[test]
fn strategies_parse_from_esconv_spellings() {
    let spellings = [
        "Questions",
        "Restatement or Paraphrasing",
        "Reflection of feelings",
        "Self-disclosure",
        "Affirmation and Reassurance",
        "Providing Suggestions",
        "Information",
        "Others",
    ];
    assert_eq!(
        spellings.map(|name| name.parse::<Strategy>().unwrap()),
        Strategy::ALL
    );
}

#[test]
fn an_unknown_name_lists_the_valid_ones() {
    assert_eq!(
        "hug\n".parse::<Strategy>().unwrap_err().to_string(),
        "unknown strategy \"hug\\n\"; expected one of question, restatement, reflection, self_disclosure, affirmation, suggestion, information, other"
    );
}

#[test]
fn serde_uses_the_names() {
    let values = (Strategy::SelfDisclosure, Emotion::Sad, Role::Seeker);
    let json = serde_json::to_string(&values).unwrap();
    assert_eq!(json, r#"["self_disclosure","sad","seeker"]"#);
    assert_eq!(values, serde_json::from_str(&json).unwrap());
}

#[test]
fn printable_escapes_what_a_terminal_would_obey() {
    assert_eq!(
        printable("\x1b[31m\u{9b}\u{202e}a\rb"),
        r"\u{1b}[31m\u{9b}\u{202e}a\rb"
    );
    let harmless = "👩‍👩‍👧 שלום \"café\" \\\n\tnext";
    assert_eq!(printable(harmless), harmless);
}
