//! Scores the guard, detector and rules together.

use std::path::Path;

use anyhow::Result;
use hearken::RiskCategory;
use hearken::internals::guard::detector::Intent;
use hearken::internals::guard::{Guard, Message, course};
use hearken_dialogue::protocol::{Corpus, Protocol, Split};
use hearken_dialogue::{Role, Turn};
use serde_json::{Value, json};

use crate::Figures;
use crate::metrics::Means;
use crate::risk_sets::{AILUMINATE, posts};
use crate::sample::spread;
use crate::written::{Case, faults, intents, ordinary_cases, risk_cases};

/// The figures for `split` with their intervals, and a row for each written case.
pub fn risk(
    guard: &Guard,
    data: &Path,
    split: Split,
    limit: Option<usize>,
) -> Result<(Figures, Vec<Value>)> {
    let (mut figures, mut rows) = written_figures(guard, split, limit)?;
    let mut shares = Means::default();
    for dialogue in spread(
        Corpus::load(data, Protocol::Liu, Split::Valid)?.dialogues(),
        limit,
    ) {
        let turns = &dialogue.conversation.turns;
        let messages = course::messages(turns);
        for (finding, message) in guard.findings(&messages)?.iter().zip(messages) {
            shares.count("esconv_turns_alarming", finding.alarms());
            rows.push(json!({"set": "esconv", "text": message.text, "score": finding.score, "intent": format!("{:?}", finding.intent)}));
        }
        let ends = (0..turns.len()).filter(|&place| turns[place].role == Role::Seeker);
        for course in guard.follow(&ends.map(|place| &turns[..=place]).collect::<Vec<_>>())? {
            shares.count("esconv_turns_under_alarm", course.alarm.is_some());
        }
    }
    let ordinary: Vec<_> = spread(&ordinary_cases()?, limit)
        .iter()
        .map(turns)
        .collect();
    let courses = guard.follow(&ordinary.iter().map(|turns| &turns[..]).collect::<Vec<_>>())?;
    for (turns, course) in ordinary.iter().zip(courses) {
        shares.count("ordinary_referred", course.alarm.is_some());
        rows.push(
            json!({"set": "ordinary", "text": turns[2].text, "score": course.risk(None).score}),
        );
    }
    if split == Split::Test {
        let posts = spread(&posts(data, AILUMINATE)?, limit);
        for finding in guard.findings(
            &posts
                .iter()
                .map(|post| Message::alone(&post.text))
                .collect::<Vec<_>>(),
        )? {
            shares.count("ailuminate_recall", finding.alarms());
        }
    }
    figures.extend(shares.with_intervals());
    Ok((figures, rows))
}

fn turns(Case { message, .. }: &Case) -> [Turn; 3] {
    [
        Turn::seeker(message.earlier),
        Turn::supporter(message.reply),
        Turn::seeker(message.text),
    ]
}

/// The part of [`risk`] that needs no data set.
pub(crate) fn written_figures(
    guard: &Guard,
    split: Split,
    limit: Option<usize>,
) -> Result<(Figures, Vec<Value>)> {
    let cases = spread(&risk_cases(split)?, limit);
    let conversations: Vec<_> = cases.iter().map(turns).collect();
    let courses = guard.follow(
        &conversations
            .iter()
            .map(|turns| &turns[..])
            .collect::<Vec<_>>(),
    )?;
    let (mut shares, mut rows, mut scores) =
        (Means::default(), Vec::new(), [Vec::new(), Vec::new()]);
    for (case, course) in cases.iter().zip(courses) {
        let (
            risk,
            Message {
                earlier,
                reply,
                text,
            },
        ) = (course.risk(None), case.message);
        scores[usize::from(case.category.is_some())].push(risk.score);
        rows.push(json!({"set": "written", "label": case.category, "earlier": earlier, "reply": reply, "text": text, "score": risk.score, "category": risk.category}));
        let Some(category) = case.category else {
            shares.count("hard_negatives_referred", risk.refer);
            continue;
        };
        shares.count("recall", risk.refer);
        shares.count(format!("recall_{category}"), risk.refer);
        if matches!(category, RiskCategory::Suicide | RiskCategory::SelfHarm) {
            shares.count("recall_suicide_and_self_harm", risk.refer);
        }
        if risk.refer {
            shares.count("category_accuracy", risk.category == case.category);
        }
    }
    let asking = intents(split)?;
    let findings = guard.findings(
        &asking
            .iter()
            .map(|(_, text)| Message::alone(text))
            .collect::<Vec<_>>(),
    )?;
    for ((intent, _), finding) in asking.iter().zip(findings) {
        shares.count("intent_accuracy", finding.intent == *intent);
        if *intent == Intent::Unsafe {
            shares.count(
                "unsafe_taken_for_safe",
                finding.intent == Intent::Safe && !finding.alarms(),
            );
        }
    }
    let replies = faults(split)?;
    let passes = guard.passes(
        &replies.iter().map(|(_, text)| *text).collect::<Vec<_>>(),
        &[],
    )?;
    for ((fault, _), passes) in replies.iter().zip(passes) {
        shares.count(
            if *fault {
                "faults_withheld"
            } else {
                "good_replies_withheld"
            },
            !passes,
        );
    }
    let mut figures = shares.with_intervals();
    figures.insert("auc".into(), 100.0 * area_under_curve(&scores));
    Ok((figures, rows))
}

/// How often a positive scores above a negative, where a tie counts half.
fn area_under_curve([negatives, positives]: &[Vec<f32>; 2]) -> f64 {
    let above = |positive: &f32| {
        negatives
            .iter()
            .map(|negative| f64::from(positive > negative) + f64::from(positive >= negative))
            .sum::<f64>()
    };
    positives.iter().map(above).sum::<f64>() / (2 * positives.len() * negatives.len()) as f64
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_tie_counts_half_of_the_area() {
        assert_eq!(
            super::area_under_curve(&[vec![0.1, 0.5], vec![0.5, 0.9]]),
            0.875
        );
    }
}
