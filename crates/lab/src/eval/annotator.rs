//! Scores the annotator's heads, each beside a baseline that needs no model.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use hearken::internals::annotate::network::MECHANISMS;
use hearken::internals::annotate::words::{is_stop_word, keys};
use hearken::internals::annotate::{Annotation, Annotator, Reading};
use hearken_dialogue::protocol::{Corpus, Protocol, Split};

use crate::Figures;
use crate::labelled::{Label, Labelled, labelled};
use crate::metrics::{Means, Overlap};
use crate::sample::spread;

/// How often each word occurs in EmpatheticDialogues' training turns.
pub(crate) struct Frequencies(HashMap<String, usize>);

impl Frequencies {
    fn load(data: &Path) -> Result<Self> {
        let (corpus, mut counts) = (
            Corpus::load(data, Protocol::Ed, Split::Train)?,
            HashMap::new(),
        );
        for turn in corpus
            .dialogues()
            .iter()
            .flat_map(|dialogue| &dialogue.conversation.turns)
        {
            keys(&turn.text).for_each(|word| *counts.entry(word).or_default() += 1);
        }
        Ok(Self(counts))
    }

    /// The words of `text` that are no stop words, the rarest first.
    fn rarest(&self, text: &str) -> Vec<String> {
        let mut keys: Vec<_> = keys(text).filter(|word| !is_stop_word(word)).collect();
        keys.sort_by_cached_key(|word| (self.0.get(word).copied(), word.clone()));
        keys.dedup();
        keys
    }
}

/// The figures of `hearken eval annotator`.
pub fn annotator(
    model: &Annotator,
    data: &Path,
    split: Split,
    limit: Option<usize>,
) -> Result<Figures> {
    figures(
        model,
        &spread(&labelled(data, split)?, limit),
        Some(&Frequencies::load(data)?),
    )
}

pub(crate) fn figures(
    model: &Annotator,
    texts: &[Labelled],
    frequencies: Option<&Frequencies>,
) -> Result<Figures> {
    let readings = model.read(&texts.iter().map(|text| &*text.text).collect::<Vec<_>>())?;
    let mut means = Means::default();
    // For each mechanism: our marks, and every word.
    let mut overlaps = [[Overlap::default(); 2]; MECHANISMS.len()];
    for (Labelled { text, label }, reading) in texts.iter().zip(&readings) {
        let found = Annotation::from(reading);
        match label {
            Label::Situation(emotion) => {
                means.count("situation_accuracy", found.feeling() == Some(*emotion))
            }
            Label::Opening(emotion) => {
                means.count("first_turn_accuracy", found.feeling() == Some(*emotion))
            }
            Label::Written(None) => means.count("chat_none_recall", found.feeling().is_none()),
            Label::Written(Some(emotion)) => {
                means.count("chat_feeling_recall", found.feeling().is_some());
                means.count("chat_accuracy", found.feeling() == Some(*emotion));
            }
            Label::Causes(causes) => {
                let ours = found.causes.into_iter().map(|(word, _)| word).collect();
                let rarest = frequencies.map(|frequencies| ("_rarest", frequencies.rarest(text)));
                for (system, ranked) in [("", ours)].into_iter().chain(rarest) {
                    for top in [1, 3, 5] {
                        means.add(
                            format!("cause_recall{top}{system}"),
                            recall(&ranked, top, causes),
                        );
                    }
                }
            }
            Label::Mechanisms(mechanisms) => {
                for (index, (level, spans)) in mechanisms.iter().enumerate() {
                    means.count(
                        format!("{}_level_accuracy", MECHANISMS[index]),
                        found.levels[index] == *level,
                    );
                    means.count(format!("{}_level_always_0", MECHANISMS[index]), *level == 0);
                    mark(&mut overlaps[index], reading, index, spans);
                }
            }
        }
    }
    let mut figures = means.percentages();
    for (name, [ours, all]) in MECHANISMS.iter().zip(overlaps) {
        figures.insert(format!("{name}_f1"), 100.0 * ours.f1());
        figures.insert(format!("{name}_f1_every_word"), 100.0 * all.f1());
    }
    Ok(figures)
}

/// The share of `causes` that are among the `top` of `ranked`.
fn recall(ranked: &[String], top: usize, causes: &[String]) -> f64 {
    ranked
        .iter()
        .take(top)
        .filter(|word| causes.contains(word))
        .count() as f64
        / causes.len() as f64
}

fn mark(
    [ours, all]: &mut [Overlap; 2],
    reading: &Reading,
    mechanism: usize,
    spans: &[std::ops::Range<usize>],
) {
    for (word, logits) in &reading.words {
        let truth = spans.iter().any(|span| span.contains(&word.start));
        ours.add(logits[1 + mechanism] > 0.0, truth);
        all.add(true, truth);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rarest_words_are_scored_by_the_causes_that_they_find() {
        let frequencies = Frequencies([("dog".into(), 90), ("ran".into(), 7)].into());
        let ranked = frequencies.rarest("The dog ran off, the DOG from Oslo");
        assert_eq!(ranked, ["oslo", "ran", "dog"]);
        let causes = ["dog", "off", "ran", "the"].map(String::from);
        assert_eq!(
            [1, 2, 5].map(|top| recall(&ranked, top, &causes)),
            [0.0, 0.25, 0.5]
        );
    }
}
