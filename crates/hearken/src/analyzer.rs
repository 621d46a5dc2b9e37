//! Makes an [`Analysis`] from the annotator, ResID's classifier of strategies and the guard.

use std::sync::Arc;

use hearken_dialogue::{Conversation, Role, Strategy, Turn};
use hearken_nn::Result;

use crate::annotate::{Annotation, Annotator};
use crate::green::Retriever;
use crate::guard::Guard;
use crate::shelf::Shelf;
use crate::{Analysis, Country, Empathy, Shift, TurnAnalysis};

/// Turns that are read together.
const TOGETHER: usize = 512;

/// Analyses conversations. It needs no generator.
pub struct Analyzer {
    annotator: Arc<Annotator>,
    retriever: Arc<Retriever>,
    pub(crate) guard: Arc<Guard>,
}

impl Analyzer {
    /// The stages whose weights it loads.
    #[cfg(feature = "internals")]
    pub const STAGES: &[&str] = &[
        crate::annotate::STAGE,
        crate::green::res_id::STAGE,
        crate::guard::detector::STAGES[0],
        crate::guard::detector::STAGES[1],
    ];

    /// Takes their weights.
    pub fn load(shelf: &mut Shelf) -> Result<Self> {
        Ok(Self {
            annotator: shelf.shared(Annotator::take)?,
            retriever: shelf.shared(Retriever::load)?,
            guard: shelf.shared(Guard::load)?,
        })
    }

    /// The likeliest strategy of each reply.
    pub(crate) fn strategies(&self, texts: &[&str]) -> Result<Vec<Strategy>> {
        let vectors = self.retriever.sentences.encode(texts)?;
        let replies: Vec<_> = texts
            .iter()
            .copied()
            .zip(vectors.iter().map(Vec::as_slice))
            .collect();
        self.retriever.res_id.classify(&replies)
    }

    /// An analysis of each conversation, with the helplines of `country`.
    pub fn analyze(
        &self,
        conversations: &[Conversation],
        country: Option<Country>,
    ) -> Result<Vec<Analysis>> {
        let (mut annotations, mut inferred) = (Vec::new(), Vec::new());
        let turns: Vec<_> = conversations
            .iter()
            .flat_map(|conversation| &conversation.turns)
            .collect();
        for turns in turns.chunks(TOGETHER) {
            annotations.extend(
                self.annotator
                    .annotate(&turns.iter().map(|turn| &*turn.text).collect::<Vec<_>>())?,
            );
            let lacking: Vec<_> = turns
                .iter()
                .filter(|turn| lacks_strategy(turn))
                .map(|turn| &*turn.text)
                .collect();
            inferred.extend(self.strategies(&lacking)?);
        }
        let (mut annotations, mut inferred) = (annotations.into_iter(), inferred.into_iter());
        let histories: Vec<_> = conversations
            .iter()
            .map(|conversation| &conversation.turns[..])
            .collect();
        let risks = self
            .guard
            .follow(&histories)?
            .into_iter()
            .map(|course| course.risk(country));
        let analysis = |(conversation, risk): (&Conversation, _)| Analysis {
            risk,
            id: conversation.id.clone(),
            turns: follow(&conversation.turns, &mut annotations, &mut inferred),
        };
        Ok(conversations.iter().zip(risks).map(analysis).collect())
    }
}

fn lacks_strategy(turn: &Turn) -> bool {
    turn.role == Role::Supporter && turn.strategy.is_none() && !turn.text.trim().is_empty()
}

/// Takes an annotation for each turn, and a strategy for each that lacks one.
fn follow(
    turns: &[Turn],
    annotations: impl Iterator<Item = Annotation>,
    mut inferred: impl Iterator<Item = Strategy>,
) -> Vec<TurnAnalysis> {
    let mut felt = [None; Role::ALL.len()];
    let analysis = |(turn, found): (&Turn, Annotation)| {
        let emotion = found.feeling();
        let shift =
            emotion.and_then(|to| Some(Shift::between(felt[turn.role.index()].replace(to)?, to)));
        let [reaction, interpretation, exploration] = found.levels;
        TurnAnalysis {
            role: turn.role,
            text: turn.text.clone(),
            emotion,
            probability: emotion.map_or(found.neutral, |_| found.probability),
            valence: emotion.map(|emotion| emotion.valence()),
            causes: found.plain_causes(),
            strategy: if lacks_strategy(turn) {
                inferred.next()
            } else {
                turn.strategy
            },
            empathy: (turn.role == Role::Supporter).then_some(Empathy {
                reaction,
                interpretation,
                exploration,
            }),
            shift,
        }
    };
    turns.iter().zip(annotations).map(analysis).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Emotion::{Caring, Devastated, Hopeful, Joyful};

    #[test]
    fn a_shift_skips_the_other_person_and_turns_without_feeling() {
        let turns = [
            Turn::seeker("a"),
            Turn::supporter("b").with_strategy(Strategy::Affirmation),
            Turn::seeker("c"),
            Turn::supporter("d"),
            Turn::seeker("e"),
        ];
        let annotation = |(emotion, neutral)| Annotation {
            emotion,
            probability: 0.2,
            neutral,
            causes: Vec::new(),
            empathic: Vec::new(),
            levels: [0; 3],
        };
        let found = [
            (Devastated, 0.0),
            (Caring, 0.0),
            (Joyful, 0.9),
            (Caring, 0.9),
            (Hopeful, 0.0),
        ]
        .map(annotation);
        let found = follow(&turns, found.into_iter(), [Strategy::Question].into_iter());
        let shifts: Vec<_> = found.iter().map(|turn| turn.shift).collect();
        assert_eq!(
            shifts,
            [
                None,
                None,
                None,
                None,
                Some(Shift {
                    from: Devastated,
                    to: Hopeful,
                    valence_change: 1.5
                })
            ]
        );
        assert_eq!((found[2].emotion, found[2].probability), (None, 0.9));
        assert_eq!(
            [found[1].strategy, found[3].strategy],
            [Strategy::Affirmation, Strategy::Question].map(Some)
        );
    }
}
