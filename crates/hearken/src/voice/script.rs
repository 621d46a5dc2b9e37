//! The part of a conversation that a voice is shown.

use hearken_dialogue::{Role, Turn, normalize};

/// The most bytes in view, which is about 1,700 tokens, or 30 exchanges.
pub const VIEW: usize = 7000;
/// What is in view just after older turns have been dropped. Dropping many at once lets the turns
/// that follow keep their cache.
const AFTER_DROP: usize = 4000;
/// The most bytes of one turn, and of the opening.
const TURN: usize = 2400;
const OPENING_TURNS: usize = 3;
/// What a turn's frame counts for. No tokenizer makes more tokens than bytes.
const FRAME: usize = 8;
const GAP: &str = " (...) ";

/// A conversation's opening and its recent turns. It ends with a turn of the seeker, empty if need be.
#[derive(Debug, PartialEq)]
pub struct Script {
    /// In plain characters.
    pub turns: Vec<Turn>,
    /// How many turns are missing or shortened.
    pub turns_left_out: usize,
    /// Whether the last is shortened.
    pub last_turn_cut: bool,
}

impl Script {
    /// The script of a longer history goes on from that of a shorter one, unless turns were dropped between.
    pub fn new(history: &[Turn]) -> Self {
        let said = history.iter().filter(|turn| !turn.text.trim().is_empty());
        let (mut turns, mut cut): (Vec<_>, Vec<_>) = said.map(shortened).unzip();
        let sizes: Vec<_> = turns.iter().map(|turn| turn.text.len() + FRAME).collect();
        let dropped = dropped(&sizes);
        cut.drain(dropped.clone());
        turns.drain(dropped.clone());
        if turns.last().is_none_or(|turn| turn.role == Role::Supporter) {
            turns.push(Turn::seeker(""));
        }
        Self {
            turns,
            turns_left_out: dropped.len() + cut.iter().filter(|&&cut| cut).count(),
            last_turn_cut: cut.last() == Some(&true),
        }
    }
}

/// A long turn keeps its beginning and its end. The flag tells whether it was long.
fn shortened(turn: &Turn) -> (Turn, bool) {
    let mut text = normalize(&turn.text);
    let long = text.len() > TURN;
    if long {
        let middle = text.floor_char_boundary(TURN / 3)
            ..text.ceil_char_boundary(text.len() - 2 * TURN / 3 + GAP.len());
        text.replace_range(middle, GAP);
    }
    (Turn::new(turn.role, text), long)
}

/// The turns of these sizes that are out of view.
fn dropped(sizes: &[usize]) -> std::ops::Range<usize> {
    let fits = |&count: &usize| sizes[..count].iter().sum::<usize>() <= TURN + FRAME;
    let opening = (0..=OPENING_TURNS.min(sizes.len()))
        .rfind(fits)
        .unwrap_or(0);
    let (mut start, mut total) = (opening, 0);
    for (index, size) in sizes.iter().enumerate() {
        total += size;
        if total > VIEW {
            while total > AFTER_DROP && start < index {
                total -= sizes[start];
                start += 1;
            }
        }
    }
    opening..start
}

#[cfg(test)]
mod tests {
    use super::*;

    fn talk(count: usize) -> Vec<Turn> {
        (0..count)
            .map(|number| Turn::new(Role::ALL[number % 2], format!("{number:0>192}")))
            .collect()
    }

    #[test]
    fn a_long_talk_keeps_its_opening_and_drops_turns_seldom() {
        let scripts: Vec<_> = (0..100)
            .map(|exchanges| Script::new(&talk(2 * exchanges + 1)))
            .collect();
        let breaks = scripts
            .windows(2)
            .filter(|pair| !pair[1].turns.starts_with(&pair[0].turns));
        assert_eq!(breaks.count(), 11);
        let (last, all) = (&scripts[99], talk(199));
        assert_eq!(
            (&last.turns[..3], last.turns.last()),
            (&all[..3], all.last())
        );
        assert_eq!(
            (
                last.turns.len() + last.turns_left_out,
                scripts[17].turns_left_out
            ),
            (199, 0)
        );
        assert!(
            scripts
                .iter()
                .all(|script| script.turns.len() * 200 <= VIEW && !script.last_turn_cut)
        );
    }

    #[test]
    fn a_long_message_keeps_both_ends_and_says_so() {
        let script = Script::new(&[Turn::seeker(format!("first {} last", "é".repeat(9000)))]);
        let text = &script.turns[0].text;
        assert!(text.starts_with("first") && text.ends_with("last") && text.len() <= TURN);
        assert_eq!((script.turns_left_out, script.last_turn_cut), (1, true));
    }

    #[test]
    fn it_ends_with_the_seeker() {
        assert_eq!(Script::new(&talk(2)).turns[2], Turn::seeker(""));
    }
}
