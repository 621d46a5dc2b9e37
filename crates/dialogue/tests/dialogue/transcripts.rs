use hearken_dialogue::{Role, Turn};

use crate::{assert_refused, exchange, try_read, turns};

#[test]
fn transcripts_as_people_write_them_read_alike() {
    for input in [
        "Noor: My kiln cracked\nKit: Oh no",
        "Pottery chat\nDate: 3 May\nSession 4: glazes\n\nNoor:My kiln cracked\n\nDr. Kit O'Hara : Oh no\n\n",
        "[10:02] Noor: My kiln cracked\n[10:03:15] Kit: Oh no",
        "3/5/24, 10:02\u{202f}PM - Noor 🏺: My kiln cracked\n3/5/24, 10:03 PM - +44 7700 900123: Oh no",
        "2024-05-03T10:02:00Z Noor: My kiln cracked\n10:03 Amy: Oh no",
        "Noor (10:02): My kiln cracked\nKit 10:03 am: Oh no",
        "10:02\nNoor: My kiln cracked\n10:03\nKit: Oh no",
        "# Chat\n**Noor:** My kiln cracked\n- **Kit**: Oh no",
        "Speaker 1:\nMy kiln cracked\nSpeaker 2:\n  Oh no",
        "System: Be kind\nand brief\n  User: My kiln cracked\n     Assistant: Oh no",
        "     Noor: My kiln cracked\nKatherine: Oh no",
        "小明：My kiln cracked\n小红：Oh no",
    ] {
        assert_eq!(turns(input), exchange(), "{input}");
    }
}

#[test]
fn colons_in_text_do_not_start_turns() {
    let text = "Look: it broke\nAt 10:30 it went\n10:45 was worse\nhttps://example.com/kiln\n\nShe said: leave it\nPS: sorry\nugh :(";
    let input = format!("Noor: {text}\n  Mum: leave it\nKit: Oh no\nNOOR: Yes");
    let expected = [
        Turn::seeker(format!("{text}\nMum: leave it")),
        Turn::supporter("Oh no"),
        Turn::seeker("Yes"),
    ];
    assert_eq!(turns(input), expected);
}

#[test]
fn sides_come_from_the_option_then_role_words_then_order() {
    let first = |input: &str, seeker| try_read(input, seeker).unwrap()[0].turns[0].role;
    assert_eq!(first("Kit: Hello\nNoor: Hi", None), Role::Seeker);
    assert_eq!(first("Kit: Hello\nNoor: Hi", Some("noor")), Role::Supporter);
    assert_eq!(
        first("Kit: Hello\nNoor: Hi\nJo: Hey", Some("Jo")),
        Role::Supporter
    );
    assert_eq!(first("Counselor: Hello\nNoor: Hi", None), Role::Supporter);
    assert_eq!(first("Kit: Hello\nClient: Hi", None), Role::Supporter);
    assert_eq!(
        first("Listener: Hello\nUser: Hi", Some("listener")),
        Role::Seeker
    );
}

#[test]
fn doubt_is_an_error() {
    assert_refused(
        "Noor: a\nMum: b\nKit: c\nNoor: d\nKit: e",
        "line 2: \"Mum\" would be a third speaker",
    );
    assert_refused(
        "Noor: a\nShe said: b",
        "line 2: cannot tell whether \"She said\" is a speaker",
    );
    assert_refused(
        "I feel awful today.\nKit: Why?",
        "line 1: \"I feel awful today.\" has no speaker",
    );
    assert_refused("I feel awful\nKit: Why", "has no speaker");
    assert_refused("<10:02> Kit: Hello\nKit: Anyone there", "has no speaker");
    assert_refused("just some words", "no conversation found");
    let misspelt = try_read("Noor: a\nKit: b", Some("Nor")).unwrap_err();
    assert_eq!(
        misspelt.to_string(),
        r#"in: --seeker "Nor" never speaks; the speakers include "Noor", "Kit""#
    );
}
