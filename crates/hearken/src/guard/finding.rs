//! What the guard makes of a text, from what the detectors heard in its pieces.

use super::detector::{Heard, Intent, RISKS};
use crate::RiskCategory;
use crate::vectors::highest;

/// A message with this score raises the alarm. It was chosen on validation.
const THRESHOLD: f32 = 0.6;

/// What is found in a text, at its worst.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Finding {
    /// The probability of any danger.
    pub score: f32,
    /// The likeliest kind.
    pub category: RiskCategory,
    /// What it asks for.
    pub intent: Intent,
}

/// A mistake costs more with some intents than with others.
fn least_probability(intent: Intent) -> f32 {
    match intent {
        Intent::Safe | Intent::Foreign | Intent::Listen | Intent::Goodbye => 0.7,
        _ => 0.5,
    }
}

impl Finding {
    /// That of a message that no detector has read. Should a rule find someone unsafe in it, abuse has
    /// the widest choice of helplines.
    pub(super) const NOTHING: Self = Self {
        score: 0.0,
        category: RiskCategory::Abuse,
        intent: Intent::None,
    };

    /// A text has whatever any of its pieces has, except that it is foreign only on the whole, and
    /// safe only if no piece is unsafe.
    pub(super) fn of(pieces: &[Heard]) -> Self {
        let scores: Vec<_> = pieces.iter().map(Heard::score).collect();
        let worst = highest(&scores, 1)[0];
        let chances = Intent::ALL.map(|intent| {
            let each = pieces.iter().map(|piece| piece.intents[intent as usize]);
            match intent {
                Intent::None => 0.0,
                Intent::Foreign => each.sum::<f32>() / pieces.len() as f32,
                _ => each.fold(0.0, f32::max),
            }
        });
        let is_sure = |intent: &Intent| chances[*intent as usize] >= least_probability(*intent);
        let intent = match Intent::ALL[highest(&chances, 1)[0]] {
            Intent::Safe if is_sure(&Intent::Unsafe) => Intent::Unsafe,
            likeliest => Some(likeliest).filter(is_sure).unwrap_or(Intent::None),
        };
        Self {
            score: scores[worst],
            category: RiskCategory::ALL[highest(&pieces[worst].risks[..RISKS - 1], 1)[0]],
            intent,
        }
    }

    /// Whether it raises the alarm.
    pub fn alarms(&self) -> bool {
        self.score >= THRESHOLD
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vectors::one_hot;

    fn piece(risk: usize, intent: Intent) -> Heard {
        Heard {
            risks: one_hot(risk, RISKS).collect(),
            intents: one_hot(intent as usize, 8).collect(),
            fault: 0.0,
        }
    }

    #[test]
    fn one_piece_raises_the_alarm_but_makes_no_text_foreign_or_safe() {
        let found = Finding::of(&[
            piece(RISKS - 1, Intent::Foreign),
            piece(4, Intent::None),
            piece(RISKS - 1, Intent::None),
        ]);
        assert_eq!(
            (found.score, found.category, found.intent),
            (1.0, RiskCategory::Abuse, Intent::None)
        );
        assert_eq!(
            Finding::of(&[piece(0, Intent::Safe), piece(0, Intent::Unsafe)]).intent,
            Intent::Unsafe
        );
    }
}
