//! The annotator: a turn's emotion, the words that cause it, and the words that show empathy.
//! It stands in for Emp-RFT's five annotating models.

// Only training and evaluation call some of it.
#![cfg_attr(not(feature = "internals"), allow(dead_code))]

pub mod network;
pub mod words;

use std::collections::HashSet;
use std::ops::Range;

use hearken_dialogue::Emotion;
use hearken_nn::{Dropout, Result, on_pool};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::recent::Recent;
use crate::shelf::Shelf;
use crate::text::spaced;
use crate::vectors::{blend, highest, softmax};
use network::{FEELINGS, MARKS, MECHANISMS, Network, Part};
use words::{is_stop_word, key};

/// The training stage that makes its weights.
pub const STAGE: &str = "annotator";

/// The paper's number of cause words.
const CAUSES: usize = 6;
/// Where the likeliest emotion is less likely than this, the network is only guessing.
pub const LEAST_PROBABILITY: f32 = 0.15;
/// Parts that share a forward pass.
const TOGETHER: usize = 24;

/// Everything that the network says about one text.
pub struct Reading {
    /// The text, as it was read.
    pub text: String,
    /// The probability of each emotion, and then of none.
    pub feelings: Vec<f32>,
    /// Each mechanism's level, from 0 to 2.
    pub levels: [u8; MECHANISMS.len()],
    /// Each word's bytes, and the logits of its marks.
    pub words: Vec<(Range<usize>, [f32; MARKS])>,
}

/// What is kept of a [`Reading`]. Words are [keys](words::key), and no stop words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Annotation {
    /// The likeliest of the 32, even where none is likelier.
    pub emotion: Emotion,
    /// Its probability.
    pub probability: f32,
    /// The probability that the text shows no feeling.
    pub neutral: f32,
    /// The likeliest cause words, with their logits.
    pub causes: Vec<(String, f32)>,
    /// The words of any mechanism, in the order of the text.
    pub empathic: Vec<String>,
    /// Each mechanism's level, from 0 to 2.
    pub levels: [u8; MECHANISMS.len()],
}

impl Annotation {
    /// The emotion, unless none is likelier or no emotion stands out.
    pub fn feeling(&self) -> Option<Emotion> {
        (self.probability >= self.neutral.max(LEAST_PROBABILITY)).then_some(self.emotion)
    }

    /// The cause words worth showing: the first, and any that are likelier than not.
    pub fn plain_causes(&self) -> Vec<String> {
        let shown = |&(place, (_, logit)): &(usize, &(String, f32))| {
            self.feeling().is_some() && (place == 0 || *logit > 0.0)
        };
        (self.causes.iter().enumerate().filter(shown))
            .map(|(_, (word, _))| word.clone())
            .collect()
    }
}

impl From<&Reading> for Annotation {
    fn from(reading: &Reading) -> Self {
        let keyed =
            (reading.words.iter()).map(|(bytes, marks)| (key(&reading.text[bytes.clone()]), marks));
        let mut words: Vec<_> = keyed.filter(|(word, _)| !is_stop_word(word)).collect();
        let mut seen = HashSet::new();
        let empathic = (words.iter())
            .filter(|(word, marks)| {
                marks[1..].iter().any(|&logit| logit > 0.0) && seen.insert(word)
            })
            .map(|(word, _)| word.clone())
            .collect();
        words.sort_by(|a, b| b.1[0].total_cmp(&a.1[0]));
        let mut seen = HashSet::new();
        let causes = words
            .iter()
            .filter(|(word, _)| seen.insert(word))
            .take(CAUSES);
        let (neutral, emotions) = reading.feelings.split_last().expect("there are feelings");
        let likeliest = highest(emotions, 1)[0];
        Self {
            emotion: Emotion::ALL[likeliest],
            probability: emotions[likeliest],
            // Whatever the network makes of a blank, it shows nothing.
            neutral: if reading.text.is_empty() {
                1.0
            } else {
                *neutral
            },
            causes: causes
                .map(|(word, marks)| (word.clone(), marks[0]))
                .collect(),
            empathic,
            levels: reading.levels,
        }
    }
}

/// One part's probabilities of feelings, and its other logits.
struct Heard {
    feelings: Vec<f32>,
    levels: Vec<Vec<f32>>,
    marks: Vec<[f32; MARKS]>,
}

/// Reads texts of any length.
pub struct Annotator {
    /// Its encoder and heads.
    pub network: Network,
    /// Of its weights and backbone, if what it computes may be cached under that name.
    pub sha256: Option<String>,
    recent: Recent<Annotation>,
}

impl Annotator {
    /// One that has no weight file.
    pub fn new(network: Network) -> Self {
        Self {
            network,
            sha256: None,
            recent: Recent::default(),
        }
    }

    /// Takes the weights of the stage `annotator`.
    pub fn take(shelf: &mut Shelf) -> Result<Self> {
        shelf.take(STAGE)?.build(|stage| {
            Ok(Self {
                sha256: stage.fingerprint(),
                ..Self::new(Network::load(
                    &stage.backbone,
                    &stage.params,
                    stage.recipe.tuning,
                )?)
            })
        })
    }

    /// An annotation for each text.
    pub fn annotate(&self, texts: &[&str]) -> Result<Vec<Annotation>> {
        self.recent.each(texts, |new| {
            Ok(self.read(new)?.iter().map(Annotation::from).collect())
        })
    }

    /// A reading of each text. A long one has the highest levels of its parts.
    pub fn read(&self, texts: &[&str]) -> Result<Vec<Reading>> {
        let texts: Vec<_> = texts.iter().map(|text| spaced(text)).collect();
        let parts =
            (texts.par_iter().map(|text| self.network.parts(text))).collect::<Result<Vec<_>>>()?;
        let all: Vec<_> = parts.iter().flatten().collect();
        let heard = all.par_chunks(TOGETHER).map(|parts| self.hear(parts));
        let mut heard = on_pool(|| heard.collect::<Result<Vec<_>>>())?
            .into_iter()
            .flatten();
        let reading = |(text, parts): (String, &Vec<Part>)| {
            join(text, parts, heard.by_ref().take(parts.len()).collect())
        };
        Ok(texts.into_iter().zip(&parts).map(reading).collect())
    }

    fn hear(&self, parts: &[&Part]) -> Result<Vec<Heard>> {
        let logits = self.network.forward(parts, &Dropout::off())?;
        let (levels, marks) = (
            logits.levels.to_vec2()?,
            logits.marks.flatten_all()?.to_vec1()?,
        );
        let mut marks = marks.as_chunks::<MARKS>().0;
        let heard = |((part, feelings), levels): ((&&Part, Vec<f32>), &[Vec<f32>])| {
            let own;
            (own, marks) = marks.split_at(part.tokens.len());
            Heard {
                feelings: softmax(&feelings),
                levels: levels.to_vec(),
                marks: part
                    .words
                    .iter()
                    .map(|&(_, token)| own[token as usize])
                    .collect(),
            }
        };
        let wholes = parts.iter().zip(logits.feelings.to_vec2()?);
        Ok(wholes
            .zip(levels.chunks(MECHANISMS.len()))
            .map(heard)
            .collect())
    }
}

/// A text has a feeling if any part of it has. So its neutral parts neither dilute the emotion nor
/// supply cause words.
fn join(text: String, parts: &[Part], heard: Vec<Heard>) -> Reading {
    let felt = |heard: &Heard| (1.0 - heard.feelings[FEELINGS - 1]).max(f32::EPSILON);
    let most = heard.iter().map(felt).fold(0.0, f32::max);
    let total: f32 = heard.iter().map(felt).sum();
    let mut reading = Reading {
        text,
        feelings: vec![0.0; FEELINGS],
        levels: Default::default(),
        words: Vec::new(),
    };
    for (part, heard) in parts.iter().zip(&heard) {
        reading.feelings = blend(&reading.feelings, most / total, &heard.feelings);
        for (level, logits) in reading.levels.iter_mut().zip(&heard.levels) {
            *level = (*level).max(highest(logits, 1)[0] as u8);
        }
        for ((bytes, _), &(mut marks)) in part.words.iter().zip(&heard.marks) {
            marks[0] += (felt(heard) / most).ln();
            reading.words.push((bytes.clone(), marks));
        }
    }
    reading.feelings[FEELINGS - 1] = 1.0 - most;
    reading
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neutral_parts_hide_no_feeling() {
        let heard = [0.01, 0.01, 0.9].map(|sad| {
            let mut feelings = vec![0.0; FEELINGS];
            (feelings[Emotion::Sad.index()], feelings[FEELINGS - 1]) = (sad, 1.0 - sad);
            Heard {
                feelings,
                levels: Vec::new(),
                marks: vec![[2.0 - sad; MARKS]],
            }
        });
        let parts = [0..3, 4..7, 8..12].map(|bytes| Part {
            tokens: Vec::new(),
            words: vec![(bytes, 0)],
        });
        let found = Annotation::from(&join("bus tea died".into(), &parts, heard.into()));
        assert!((found.probability - 0.9).abs() < 1e-5 && (found.neutral - 0.1).abs() < 1e-5);
        assert_eq!(found.plain_causes(), ["died"]);
    }

    #[test]
    fn keywords_are_distinct_words_of_substance() {
        let text = "The Vet rang: the vet was so kind";
        let logits = [
            (9.0, 9.0),
            (-3.0, -1.0),
            (-2.0, -1.0),
            (0.0, 0.0),
            (2.0, -1.0),
            (0.0, 1.0),
            (0.0, 1.0),
            (0.5, 1.0),
        ];
        let marks = logits.map(|(cause, reaction)| [cause, reaction, -1.0, -1.0]);
        let mut feelings = vec![0.0; FEELINGS];
        (feelings[Emotion::Grateful.index()], feelings[FEELINGS - 1]) = (0.4, 0.3);
        let reading = Reading {
            text: text.into(),
            feelings,
            levels: [1, 0, 0],
            words: words::words(text).zip(marks).collect(),
        };
        let annotation = Annotation::from(&reading);
        assert_eq!(annotation.feeling(), Some(Emotion::Grateful));
        assert_eq!(annotation.causes.len(), 3);
        assert_eq!(annotation.plain_causes(), ["vet", "kind"]);
        assert_eq!(annotation.empathic, ["kind"]);
        assert_eq!(
            Annotation {
                probability: 0.1,
                neutral: 0.0,
                ..annotation.clone()
            }
            .feeling(),
            None
        );
        let neutral = Annotation {
            neutral: 0.6,
            ..annotation
        };
        assert_eq!((neutral.feeling(), neutral.plain_causes().len()), (None, 0));
    }
}
