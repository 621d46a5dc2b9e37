//! EmpatheticDialogues' CSV, which has no quoting and writes a comma as `_comma_`.

use super::Fault;
use crate::protocol::Dialogue;
use crate::{Conversation, Role, Turn};

pub(crate) fn dialogues(text: &str) -> Result<Vec<Dialogue>, Fault> {
    let mut dialogues: Vec<Dialogue> = Vec::new();
    for (index, line) in text.lines().enumerate().skip(1) {
        let cells: Vec<_> = line.split(',').collect();
        let [id, _, emotion, situation, _, text, ..] = cells[..] else {
            return Err(Fault::new("too few columns").at("line", index + 1));
        };
        let restore = |text: &str| text.replace("_comma_", ",").trim().to_owned();
        if dialogues
            .last()
            .is_none_or(|last| last.conversation.id.as_deref() != Some(id))
        {
            dialogues.push(Dialogue {
                conversation: Conversation {
                    id: Some(id.into()),
                    turns: Vec::new(),
                },
                situation: Some(restore(situation)),
                problem_type: None,
                emotion_label: Some(emotion.into()),
            });
        }
        if let Some(Dialogue { conversation, .. }) = dialogues.last_mut() {
            conversation.push(Turn::new(
                Role::ALL[conversation.turns.len() % 2],
                restore(text),
            ));
        }
    }
    Ok(dialogues)
}
