//! Which of a voice's samples to say.

use hearken_dialogue::{Role, Strategy, Turn};
use hearken_nn::Result;

use super::Written;
use super::grounds::Grounds;
use super::plan::{Plan, Planner};
use crate::Alternative;
use crate::emp_rft::network::Understanding;
use crate::guard::plain;
use crate::vectors::{dot, highest};

/// What each sign counts for, beside the mean log-probability of a sample's tokens: the
/// log-probability of its strategy, the keyword discriminator's logit, the matcher's cosine, and its
/// highest cosine with an earlier reply.
const STRATEGY: f32 = 0.15;
const KEYWORDS: f32 = 0.03;
const MATCHER: f32 = 0.5;
const LIKENESS: f32 = -1.0;
/// And a guilt or a relative that the person has not spoken of.
const PRESUMING: f32 = -0.7;
/// The earlier replies that a sample is compared with.
const RECENT: usize = 6;

/// `drawn`, which are of one strategy, the best first.
pub(super) fn ranked(
    drawn: Vec<Written>,
    history: &[Turn],
    grounds: &Grounds,
    plan: &Plan,
    planner: &Planner,
    understanding: &Understanding,
) -> Result<Vec<Alternative>> {
    let (samples, mut scores): (Vec<_>, Vec<_>) = drawn.into_iter().unzip();
    let (Some(strategy), 2..) = (samples[0].strategy, samples.len()) else {
        return Ok(samples);
    };
    let texts: Vec<_> = samples.iter().map(|sample| &*sample.text).collect();
    let earlier = history
        .iter()
        .rev()
        .filter(|turn| turn.role == Role::Supporter)
        .take(RECENT);
    let earlier: Vec<_> = earlier.map(|turn| &*turn.text).collect();
    let vectors = planner
        .sentences()
        .encode(&[&texts[..], &earlier].concat())?;
    let (own, others) = vectors.split_at(texts.len());
    let replies: Vec<_> = texts
        .iter()
        .copied()
        .zip(own.iter().map(Vec::as_slice))
        .collect();
    let mut add = |weight: f32, signs: Vec<f32>| {
        scores
            .iter_mut()
            .zip(signs)
            .for_each(|(score, sign)| *score += weight * sign)
    };

    let res_id = &planner.green.retriever.res_id;
    add(
        STRATEGY,
        res_id
            .strategy_fit(&replies)?
            .iter()
            .map(|fit| fit[strategy.index()])
            .collect(),
    );
    add(
        KEYWORDS,
        planner
            .emp_rft
            .keyword_fit(understanding, plan.cue.0, &plan.cue.1, &texts)?,
    );
    if let Some((_, query)) = &plan.res_id {
        add(
            MATCHER,
            res_id.similarities(&replies, strategy, query)?.to_vec1()?,
        );
    }
    add(
        LIKENESS,
        own.iter()
            .map(|own| {
                others
                    .iter()
                    .map(|other| dot(own, other))
                    .fold(0.0, f32::max)
            })
            .collect(),
    );
    add(
        -1.0,
        samples
            .iter()
            .map(|sample| {
                blemishes(
                    sample,
                    &earlier,
                    plan.knowledge
                        .emotion
                        .is_some_and(|emotion| emotion.valence() < 0.0),
                )
            })
            .collect(),
    );
    add(
        PRESUMING,
        texts
            .iter()
            .map(|text| grounds.presumes(text).into())
            .collect(),
    );
    Ok(highest(&scores, scores.len())
        .into_iter()
        .map(|place| samples[place].clone())
        .collect())
}

/// What a sample loses by its form, where the person's feeling `hurts` or not.
fn blemishes(sample: &Alternative, earlier: &[&str], hurts: bool) -> f32 {
    let questions = sample.text.matches('?').count();
    let wrong_form = match sample.strategy {
        Some(Strategy::Question) => questions != 1,
        Some(Strategy::Other) => questions > 1,
        _ => questions > 0,
    };
    let opening = |text: &str| plain(text).split(' ').take(2).collect::<String>();
    let same_openings = earlier
        .iter()
        .filter(|other| opening(other) == opening(&sample.text));
    // A bare question after bad news reads as an interview.
    let is_bare =
        sample.strategy == Some(Strategy::Question) && hurts && !sample.text.contains(['.', '!']);
    0.25 * f32::from(is_bare)
        + 10.0 * f32::from(sample.cut_off)
        + f32::from(wrong_form)
        + 0.3 * same_openings.count() as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stray_question_a_worn_opening_and_a_cut_each_cost() {
        let cost = |text: &str, cut_off| {
            let sample = Alternative {
                text: text.into(),
                strategy: Some(Strategy::Reflection),
                cut_off,
            };
            blemishes(&sample, &["That sounds hard."], true)
        };
        assert_eq!(
            [
                cost("You miss her.", false),
                cost("That sounds sad.", false),
                cost("Sad?", false),
                cost("You", true)
            ],
            [0.0, 0.3, 1.0, 10.0]
        );
        let question = |text: &str| Alternative {
            text: text.into(),
            strategy: Some(Strategy::Question),
            cut_off: false,
        };
        assert_eq!(
            ["Why?", "Oh no. Why?"].map(|text| blemishes(&question(text), &[], true)),
            [0.25, 0.0]
        );
    }
}
