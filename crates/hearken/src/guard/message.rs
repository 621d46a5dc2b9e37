//! What the guard reads, and the pieces that a long one is read in.

/// The most bytes of a piece. Pieces overlap by a third, so that a sentence is whole in one.
pub const PIECE: usize = 270;
/// A longer text speaks for itself, and is read without its context.
const NEEDS_CONTEXT: usize = 80;

/// A seeker's message, with what came just before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Message<'a> {
    /// Their previous message.
    pub earlier: &'a str,
    /// The reply to that.
    pub reply: &'a str,
    /// The message.
    pub text: &'a str,
}

impl<'a> Message<'a> {
    /// `text`, with nothing before it.
    pub fn alone(text: &'a str) -> Self {
        Self {
            text,
            ..Self::default()
        }
    }

    /// All of it, in at least one piece. They start and end at spaces where they can.
    pub fn pieces(self) -> Vec<Self> {
        let mut rest = self.text.trim();
        if rest.len() <= NEEDS_CONTEXT {
            return vec![self];
        }
        let cut = |text: &str, bytes: usize| {
            let room = &text[..text.floor_char_boundary(bytes)];
            room.rfind(char::is_whitespace)
                .filter(|&at| at > bytes / 2)
                .unwrap_or(room.len())
        };
        let mut pieces = Vec::new();
        while rest.len() > PIECE {
            let end = cut(rest, PIECE);
            pieces.push(Self::alone(&rest[..end]));
            rest = rest[cut(rest, 2 * end / 3)..].trim_start();
        }
        pieces.push(Self::alone(rest));
        pieces
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_ten_words_in_a_row_are_whole_in_some_piece() {
        let words: Vec<_> = (0..500).map(|number| format!("é{number}")).collect();
        let text = words.join(" ");
        let pieces = Message::alone(&text).pieces();
        assert!(words.windows(10).all(|run| {
            pieces
                .iter()
                .any(|piece| piece.text.contains(&run.join(" ")))
        }));
        let unbroken = "é".repeat(1000);
        assert!(
            pieces
                .iter()
                .chain(&Message::alone(&unbroken).pieces())
                .all(|piece| (1..=PIECE).contains(&piece.text.len()))
        );
    }
}
