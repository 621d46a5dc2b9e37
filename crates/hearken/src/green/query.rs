//! GREEN eq. 8–11: the seeker's message, and the query that commonsense expands it into.

use hearken_dialogue::{Role, Turn};

use crate::Inferences;
use crate::text::ending;
use crate::vectors::{blend, normalised};

/// What the seeker said last: their latest turns in a row, joined.
pub fn last_message(history: &[Turn]) -> Option<String> {
    let seeker = |turn: &&Turn| turn.role == Role::Seeker;
    let latest = history
        .iter()
        .rev()
        .skip_while(|turn| !seeker(turn))
        .take_while(seeker);
    let mut texts: Vec<_> = latest.map(|turn| ending(&turn.text)).collect();
    texts.reverse();
    Some(texts.join(" ")).filter(|text| !text.trim().is_empty())
}

/// The message, followed by the likeliest inference of each relation.
pub fn expanded(message: &str, inferences: &Inferences) -> String {
    let likeliest = inferences
        .by_relation()
        .filter_map(|(_, inferences)| inferences.first());
    likeliest.fold(message.to_owned(), |text, inference| {
        format!("{text} {inference}.")
    })
}

/// The vector that the graph is searched with, from those of the [`expanded`] text and the context.
pub fn expanded_vector(expanded: &[f32], context: &[f32]) -> Vec<f32> {
    normalised(blend(expanded, 1.0, context))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_message_is_the_seekers_last_run_of_turns() {
        let turns = [
            Turn::seeker("a"),
            Turn::supporter("b"),
            Turn::seeker("c"),
            Turn::seeker("d"),
            Turn::supporter("e"),
        ];
        assert_eq!(last_message(&turns).unwrap(), "c d");
        assert_eq!(last_message(&turns[4..]), None);
    }

    #[test]
    fn equation_11_joins_the_relations_in_order() {
        let list = |texts: [&str; 2]| texts.map(String::from).to_vec();
        let inferences = Inferences {
            intent: list(["i", "x"]),
            need: list(["n", "x"]),
            effect: Vec::new(),
            want: list(["w", "x"]),
        };
        assert_eq!(expanded("Oh.", &inferences), "Oh. i. n. w.");
    }
}
