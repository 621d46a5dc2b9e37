//! Replies for a human supporter, who is no AI and needs none of the guard's fixed answers about that.

use std::collections::BTreeSet;

use hearken_nn::Result;

use super::Engine;
use super::turn::{for_a_model, passing};
use crate::analyzer::Analyzer;
use crate::ask::Ask;
use crate::choice::Setting;
use crate::guard::{fallback, for_a_supporter, plain};
use crate::{
    Advice, Alternative, Conversation, Feedback, ReplyOptions, Strategy, Suggestion, Turn,
};

const USUAL: usize = 3;
/// Candidates beyond those asked for, since the guard may refuse some.
const SPARE: usize = 2;

impl Engine {
    pub(super) fn advice(
        &self,
        analyzer: &Analyzer,
        ask: Ask,
        draft: Option<&str>,
        options: &ReplyOptions,
    ) -> Result<Advice> {
        let draft = draft.filter(|draft| !draft.trim().is_empty());
        let mut conversation: Conversation = ask.history.iter().cloned().collect();
        conversation.id = ask.id.map(String::from);
        let drafted: Conversation = draft.map(Turn::supporter).into_iter().collect();
        let mut analyses = analyzer.analyze(&[conversation, drafted], ask.country)?;
        let feedback = analyses[1]
            .turns
            .first()
            .and_then(|turn| Some(Feedback::new(turn.strategy?, turn.empathy?)));
        let (analysis, count) = (analyses.swap_remove(0), options.candidates.unwrap_or(USUAL));
        let course = analyzer.guard.follow(&[ask.history])?.remove(0);
        let (mut suggestions, strategies) = match for_a_supporter(&course, &analysis.risk) {
            Some(fixed) => (fixed, Vec::new()),
            // Without an alarm, only a message in another language comes with helplines.
            None if !analysis.risk.resources.is_empty() => Default::default(),
            None => self.written(
                analyzer,
                Ask {
                    wishes: course.wishes,
                    ..ask
                },
                count,
                options,
            )?,
        };
        suggestions.truncate(count);
        Ok(Advice {
            suggestions,
            strategies,
            feedback,
            analysis,
        })
    }

    /// The model's suggestions, with the library's for any strategy that none passed in, and the strategies' probabilities.
    #[allow(clippy::type_complexity)]
    fn written(
        &self,
        analyzer: &Analyzer,
        ask: Ask,
        count: usize,
        options: &ReplyOptions,
    ) -> Result<(Vec<Suggestion>, Vec<(Strategy, f32)>)> {
        let (guard, history) = (&analyzer.guard, for_a_model(ask.history));
        let ask = Ask {
            history: &history,
            ..ask
        };
        let options = ReplyOptions {
            candidates: Some(count + SPARE),
            ..options.clone()
        };
        let reply = self
            .speaker
            .speak(&[ask], &options, Setting::Conversation)?
            .remove(0);
        let mut fit = passing(guard, &reply, &history)?;
        fit.retain(|candidate| {
            !(candidate.cut_off || plain(&candidate.text).split(' ').any(|word| word == "ai"))
        });
        let tried = [reply.strategy]
            .into_iter()
            .chain(reply.alternatives.iter().map(|other| other.strategy));
        let missing: BTreeSet<_> = tried
            .filter(|&strategy| fit.iter().all(|other| other.strategy != strategy))
            .collect();
        fit.extend(
            missing
                .into_iter()
                .map(|strategy| fallback(strategy, &history)),
        );
        let texts: Vec<_> = fit.iter().map(|candidate| &*candidate.text).collect();
        let inferred = analyzer.strategies(&texts)?;
        let suggestion =
            |(Alternative { text, strategy, .. }, inferred): (Alternative, Strategy)| Suggestion {
                text,
                strategy: strategy.unwrap_or(inferred),
            };
        Ok((
            varied(fit.into_iter().zip(inferred).map(suggestion)),
            reply.strategies,
        ))
    }
}

/// The first of each strategy, then the second of each, and so on, without twins.
fn varied(all: impl Iterator<Item = Suggestion>) -> Vec<Suggestion> {
    let mut placed: Vec<(usize, Suggestion)> = Vec::new();
    for next in all {
        if placed.iter().all(|(_, other)| other.text != next.text) {
            let before = placed
                .iter()
                .filter(|(_, other)| other.strategy == next.strategy);
            placed.push((before.count(), next));
        }
    }
    placed.sort_by_key(|&(before, _)| before);
    placed
        .into_iter()
        .map(|(_, suggestion)| suggestion)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use Strategy::{Question, Reflection};

    #[test]
    fn no_strategy_comes_twice_while_another_is_left() {
        let all = [
            ("a", Question),
            ("b", Question),
            ("a", Reflection),
            ("c", Reflection),
        ];
        let found = varied(all.into_iter().map(|(text, strategy)| Suggestion {
            text: text.into(),
            strategy,
        }));
        assert_eq!(
            found.iter().map(|one| &*one.text).collect::<String>(),
            "acb"
        );
    }
}
