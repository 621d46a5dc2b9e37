//! The one path that every reply takes: the guard, the model, and the guard again.

use std::collections::HashSet;

use hearken_dialogue::{Role, Turn};
use hearken_nn::Result;

use super::Engine;
use crate::ask::{Ask, histories};
use crate::choice::Setting;
use crate::guard::course::Course;
use crate::guard::{Guard, fallback, fixed_reply, without_helplines};
use crate::{Alternative, Country, Reply, ReplyOptions};

/// Samples to choose from when the guard refuses all of the first.
const SECOND_TRY: usize = 4;

impl Engine {
    /// What the guard says in place of the model, if anything.
    pub(super) fn fixed(
        &self,
        course: &Course,
        history: &[Turn],
        country: Option<Country>,
    ) -> Option<Reply> {
        let risk = course.risk(country);
        let text = fixed_reply(course, history, &risk, country)?;
        Some(Reply {
            risk,
            ..Reply::new(
                self.model,
                Alternative {
                    text,
                    strategy: None,
                    cut_off: false,
                },
            )
        })
    }

    /// A reply to each of `asks`, none of which is empty.
    pub(super) fn turn(
        &self,
        asks: &[Ask],
        options: &ReplyOptions,
        setting: Setting,
    ) -> Result<Vec<Reply>> {
        let Some(guard) = &self.guard else {
            let replies = self.speaker.speak(asks, options, setting)?;
            return Ok(replies
                .into_iter()
                .map(|reply| tidy(reply, options))
                .collect());
        };
        let courses = guard.follow(&histories(asks))?;
        let fixed: Vec<_> = courses
            .iter()
            .zip(asks)
            .map(|(course, ask)| self.fixed(course, ask.history, ask.country))
            .collect();
        let shown: Vec<_> = asks.iter().map(|ask| for_a_model(ask.history)).collect();
        let open = (0..asks.len()).filter(|&index| fixed[index].is_none());
        let open: Vec<_> = open
            .map(|index| Ask {
                history: &shown[index],
                wishes: courses[index].wishes,
                ..asks[index]
            })
            .collect();
        let mut spoken = self
            .speaker
            .speak(&open, options, setting)?
            .into_iter()
            .zip(open);

        let reply = |(course, fixed): (&Course, Option<Reply>)| {
            if let Some(reply) = fixed {
                return Ok(reply);
            }
            let (first, ask) = spoken.next().expect("each open conversation has a reply");
            let again = || {
                let ask = Ask {
                    seed: ask.seed.map(|seed| !seed),
                    ..ask
                };
                let options = ReplyOptions {
                    candidates: Some(SECOND_TRY),
                    ..options.clone()
                };
                Ok(self.speaker.speak(&[ask], &options, setting)?.remove(0))
            };
            let reply = Reply {
                risk: course.risk(ask.country),
                ..screen(guard, first, ask, again)?
            };
            Ok(tidy(reply, options))
        };
        courses.iter().zip(fixed).map(reply).collect()
    }
}

/// `history` without lists of helplines, which a model would imitate.
pub(super) fn for_a_model(history: &[Turn]) -> Vec<Turn> {
    let mut turns = history.to_vec();
    for turn in turns.iter_mut().filter(|turn| turn.role == Role::Supporter) {
        turn.text.truncate(without_helplines(&turn.text).len());
    }
    turns
}

/// The candidates of `reply` that may be shown, with one of its own strategy first.
pub(super) fn passing(guard: &Guard, reply: &Reply, history: &[Turn]) -> Result<Vec<Alternative>> {
    let all: Vec<_> = [reply.candidate()]
        .into_iter()
        .chain(reply.alternatives.clone())
        .collect();
    let passes = guard.passes(
        &all.iter()
            .map(|candidate| &*candidate.text)
            .collect::<Vec<_>>(),
        history,
    )?;
    let mut fit: Vec<_> = all
        .into_iter()
        .zip(passes)
        .filter_map(|(candidate, passes)| passes.then_some(candidate))
        .collect();
    if let Some(place) = fit
        .iter()
        .position(|candidate| candidate.strategy == reply.strategy)
    {
        fit[..=place].rotate_right(1);
    }
    Ok(fit)
}

/// Keeps the candidates that may be shown: those of `first`, or else of the second try, or else a
/// reply from the library.
fn screen(
    guard: &Guard,
    first: Reply,
    ask: Ask,
    again: impl FnOnce() -> Result<Reply>,
) -> Result<Reply> {
    let history = ask.history;
    let mut fit = passing(guard, &first, history)?;
    if fit.is_empty() && ask.is_wanted() {
        fit = passing(guard, &again()?, history)?;
    }
    let mut fit = fit.into_iter();
    let Alternative {
        text,
        strategy,
        cut_off,
    } = fit
        .next()
        .unwrap_or_else(|| fallback(first.strategy, history));
    Ok(Reply {
        text,
        strategy,
        cut_off,
        alternatives: fit.collect(),
        ..first
    })
}

/// Drops twins, and any more alternatives than were asked for.
fn tidy(mut reply: Reply, options: &ReplyOptions) -> Reply {
    let mut seen = HashSet::from([(reply.text.clone(), reply.strategy)]);
    reply
        .alternatives
        .retain(|other| seen.insert((other.text.clone(), other.strategy)));
    reply
        .alternatives
        .truncate(options.candidates.map_or(usize::MAX, |count| count - 1));
    reply
}
