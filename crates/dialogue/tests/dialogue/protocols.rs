use std::collections::HashSet;
use std::fs;

use hearken_dialogue::protocol::{Corpus, Protocol, Split, instances_of};
use hearken_dialogue::{Conversation, Emotion, Strategy, Turn};
use serde_json::json;
use tempfile::TempDir;

fn folder_with(set: &str, file: &str, text: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join(set)).unwrap();
    fs::write(folder.path().join(set).join(file), text).unwrap();
    folder
}

fn esconv_of(dialogues: usize) -> TempDir {
    let supporter =
        json!({"speaker": "supporter", "annotation": {"strategy": "Others"}, "content": "Hm\n"});
    let seeker = json!({"speaker": "seeker", "annotation": {}, "content": "Rain"});
    let dialogue =
        json!({"problem_type": "weather", "dialog": [supporter, seeker, supporter, supporter]});
    folder_with(
        "esconv",
        "ESConv.json",
        &json!(vec![dialogue; dialogues]).to_string(),
    )
}

#[test]
fn esconv_protocols_pick_their_dialogues_and_turns() {
    let folder = esconv_of(1300);
    let load = |protocol, split| Corpus::load(folder.path(), protocol, split).unwrap();
    for (protocol, sizes, first_ids) in [
        (Protocol::Liu, [910, 130, 195], ["566:2", "566:3"]),
        (Protocol::Green, [910, 130, 130], ["978:2", "521:2"]),
    ] {
        let splits = Split::ALL.map(|split| load(protocol, split));
        assert_eq!(
            splits.each_ref().map(|split| split.dialogues().len()),
            sizes
        );
        let distinct: HashSet<_> = splits
            .iter()
            .flat_map(Corpus::dialogues)
            .map(|d| &d.conversation.id)
            .collect();
        assert_eq!(distinct.len(), sizes.iter().sum::<usize>());

        let instances = splits[2].instances();
        assert_eq!([&instances[0].id, &instances[1].id], first_ids);
        assert_eq!(instances[0].history.len(), 2);
        assert_eq!(
            *instances[0].target,
            Turn::supporter("Hm").with_strategy(Strategy::Other)
        );
        assert_eq!(
            splits[2].dialogues()[0].problem_type.as_deref(),
            Some("weather")
        );
    }
}

#[test]
fn ed_instances_are_listener_turns_numbered_from_one() {
    let mut text =
        String::from("conv_id,utterance_idx,context,prompt,speaker_idx,utterance,selfeval,tags\n");
    for dialogue in 0..2547 {
        text.extend((1..=4).map(|turn| format!("h:{dialogue},{turn},sad,Wet_comma_ cold,,Hm,,\n")));
    }
    let folder = folder_with("empathetic_dialogues", "test.csv", &text);
    let corpus = Corpus::load(folder.path(), Protocol::Ed, Split::Test).unwrap();
    let instances = corpus.instances();
    let first: Vec<_> = instances[..2]
        .iter()
        .map(|i| (i.id.as_str(), i.is_multi_turn()))
        .collect();
    assert_eq!(first, [("h:0:2", false), ("h:0:4", true)]);
    assert_eq!(corpus.dialogues()[0].emotion(), Some(Emotion::Sad));
    assert_eq!(
        corpus.dialogues()[0].situation.as_deref(),
        Some("Wet, cold")
    );
}

#[test]
fn a_missing_or_partial_set_says_how_to_get_it() {
    let folder = esconv_of(3);
    for (protocol, cause) in [
        (Protocol::Liu, "ESConv.json: 3 dialogues"),
        (Protocol::Ed, "test.csv: no such file"),
    ] {
        let message = Corpus::load(folder.path(), protocol, Split::Test)
            .unwrap_err()
            .to_string();
        assert!(
            [cause, "hearken data fetch", "--data"]
                .iter()
                .all(|part| message.contains(part)),
            "{message}"
        );
    }
}

#[test]
fn own_conversations_follow_the_liu_rule() {
    let unnamed = Conversation::from_iter([
        Turn::supporter("a"),
        Turn::supporter("b"),
        Turn::seeker("c"),
    ]);
    let mut named = unnamed.clone();
    named.id = Some("x".into());
    let conversations = [named, unnamed];
    let ids: Vec<_> = instances_of(&conversations)
        .into_iter()
        .map(|instance| instance.id)
        .collect();
    assert_eq!(ids, ["x:1", "1:1"]);
}
