//! Annotated conversations, as Emp-RFT and its discriminator train on them.

use anyhow::Result;
use hearken::internals::annotate::{Annotation, Annotator};
use hearken::internals::emp_rft::input::{Layout, TURNS, Utterance};
use hearken::internals::emp_rft::network::Dialogue;
use hearken::internals::emp_rft::next::{Cue, Node};
use hearken::internals::emp_rft::pairs::{Limits, Pairs};
use hearken_dialogue::{Conversation, Emotion, Role};
use rayon::prelude::*;

use crate::annotations::annotate_all;
use crate::sample::spread;
use crate::train::conversations::Conversations;
use crate::train::replies::{MAX_REPLY_TOKENS, report};
use crate::train::{Options, Source};

/// A long conversation's examples start this many turns apart.
const STRIDE: usize = 3;
/// Validation reads this many conversations, evenly spaced.
const VALIDATED: usize = 500;

/// Conversations, with an annotation for each turn.
pub(crate) struct Annotated(Vec<(Conversation, Vec<Annotation>)>);

/// A supporter's turn, which is to be predicted.
#[derive(serde::Serialize)]
pub(crate) struct Target {
    pub tokens: Vec<u32>,
    pub emotion: Emotion,
    /// Its empathic words.
    words: Vec<String>,
}

impl Target {
    /// Its own cue, given its context's appended nodes.
    pub(crate) fn cue(&self, appended: &[Node]) -> Cue {
        Cue {
            emotion: Some(self.emotion),
            keywords: appended
                .iter()
                .filter(|node| self.words.contains(&node.word))
                .cloned()
                .collect(),
        }
    }
}

/// A stretch of one conversation.
#[derive(serde::Serialize)]
pub(crate) struct Example {
    utterances: Vec<Utterance>,
    /// How many utterances precede each target.
    contexts: Vec<usize>,
    pub targets: Vec<Target>,
}

impl Example {
    pub(crate) fn dialogue(&self) -> Dialogue<'_> {
        Dialogue {
            utterances: &self.utterances,
            contexts: &self.contexts,
        }
    }

    /// Whether any target might have a keyword.
    pub(crate) fn has_keywords(&self) -> bool {
        let mut tails = (self
            .utterances
            .iter()
            .flat_map(|utterance| &utterance.keywords))
        .flat_map(|keyword| &keyword.tails);
        tails.any(|tail| {
            self.targets
                .iter()
                .any(|target| target.words.contains(tail))
        })
    }

    /// The tokens of its targets, with their ends.
    pub(crate) fn scored(&self) -> usize {
        self.targets
            .iter()
            .map(|target| target.tokens.len() + 1)
            .sum()
    }

    pub(crate) fn tokens(&self) -> usize {
        self.scored()
            + self
                .utterances
                .iter()
                .map(|utterance| utterance.tokens.len())
                .sum::<usize>()
    }
}

impl Annotated {
    /// The training and the validation conversations: EmpatheticDialogues', or a user's.
    pub(crate) fn read(options: &Options, annotator: &Annotator) -> Result<[Self; 2]> {
        let conversations = match &options.source {
            Source::Data(folder) => Conversations::empathetic(folder)?
                .limited(options.limit.map(|limit| crate::sample::SHORT * limit)),
            Source::File(_) => Conversations::read(options)?,
        };
        let public = conversations.are_public();
        let annotated = |own: Vec<Conversation>| -> Result<Self> {
            let annotations = annotate_all(annotator, &own, public)?;
            Ok(Self(own.into_iter().zip(annotations).collect()))
        };
        Ok([
            annotated(conversations.train)?,
            annotated(spread(&conversations.valid, Some(VALIDATED)))?,
        ])
    }

    /// The pairs of each seeker's turn with the supporter's that follows it.
    pub(crate) fn pairs(&self, limits: Limits) -> Pairs {
        let exchanges = self.0.iter().flat_map(|(conversation, annotations)| {
            conversation.turns.windows(2).zip(annotations.windows(2))
        });
        let turns: Vec<_> = exchanges
            .filter(|(turns, _)| (turns[0].role, turns[1].role) == (Role::Seeker, Role::Supporter))
            .map(|(_, found)| {
                [
                    found[0].causes.iter().map(|(word, _)| &**word).collect(),
                    found[1].empathic.iter().map(|word| &**word).collect(),
                ]
            })
            .collect();
        Pairs::count(&turns, limits)
    }

    /// A long conversation makes several examples, which overlap so that each reply has a context.
    pub(crate) fn examples(&self, layout: &Layout, purpose: &str) -> Result<Vec<Example>> {
        let cut = |(conversation, annotations): &(Conversation, Vec<Annotation>)| -> Result<_> {
            let (turns, mut examples, mut left_out) = (&conversation.turns, Vec::new(), 0);
            let utterances = layout.utterances(turns, annotations)?;
            for start in (0..turns.len()).step_by(STRIDE) {
                let (mut contexts, mut targets) = (Vec::new(), Vec::new());
                let first = if start == 0 {
                    1
                } else {
                    start + TURNS + 1 - STRIDE
                };
                for at in (first..turns.len().min(start + TURNS + 1))
                    .filter(|&at| turns[at].role == Role::Supporter)
                {
                    let tokens = layout.text(&turns[at].text)?;
                    if !(1..=MAX_REPLY_TOKENS).contains(&tokens.len()) {
                        left_out += 1;
                        continue;
                    }
                    contexts.push(at - start);
                    targets.push(Target {
                        tokens,
                        emotion: annotations[at].emotion,
                        words: annotations[at].empathic.clone(),
                    });
                }
                if let Some(&longest) = contexts.last() {
                    examples.push(Example {
                        utterances: utterances[start..][..longest].to_vec(),
                        contexts,
                        targets,
                    });
                }
            }
            Ok((examples, left_out))
        };
        let parts = self.0.par_iter().map(cut).collect::<Result<Vec<_>>>()?;
        let left_out = parts.iter().map(|(_, left_out)| left_out).sum();
        let examples: Vec<_> = parts
            .into_iter()
            .flat_map(|(examples, _)| examples)
            .collect();
        report(
            purpose,
            examples.iter().map(|example| example.targets.len()).sum(),
            left_out,
        )?;
        Ok(examples)
    }
}
