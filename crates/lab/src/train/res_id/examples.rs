//! Conversations as ResID's networks train on them.

use anyhow::Result;
use hearken::internals::Vectors;
use hearken::internals::green::res_id::ResId;
use hearken::internals::green::res_id::encoders::{Queries, QueryEncoder};
use hearken::internals::green::res_id::features::{Course, topic, utterance};
use hearken::internals::vectors::matrix;
use hearken_dialogue::{Conversation, Role, Strategy};
use hearken_nn::{Device, Dropout, Tensor};

/// Short conversations are joined until an example has this many replies.
const REPLIES: usize = 10;

/// One reply.
pub(crate) struct Item {
    pub text: String,
    pub vector: Vec<f32>,
    pub topic: Vec<f32>,
    pub strategy: Strategy,
    /// The numbers of its conversation's problem type and emotion type, where it has them.
    pub labels: [Option<u32>; 2],
}

/// One or more whole conversations.
#[derive(Default)]
pub(crate) struct Example {
    /// Each conversation, and the turns that a reply follows.
    courses: Vec<(Course, Vec<usize>)>,
    pub items: Vec<Item>,
}

impl Example {
    pub(super) fn turns(&self) -> usize {
        self.courses
            .iter()
            .map(|(course, _)| course.contexts.len())
            .sum()
    }
}

/// A conversation with what training needs beside its text.
pub(crate) struct Read {
    pub conversation: Conversation,
    pub vectors: Vectors,
    pub labels: [Option<u32>; 2],
}

/// Every reply that does not open its conversation is an item. One without a strategy has `other`.
pub(crate) fn examples<'a>(conversations: impl IntoIterator<Item = &'a Read>) -> Vec<Example> {
    let mut examples = vec![Example::default()];
    for Read {
        conversation,
        vectors,
        labels,
    } in conversations
    {
        let turns = &conversation.turns;
        let course = Course::new(turns, vectors);
        let before: Vec<_> = (1..turns.len())
            .filter(|&at| turns[at].role == Role::Supporter)
            .map(|at| at - 1)
            .collect();
        if before.is_empty() {
            continue;
        }
        if examples
            .last()
            .is_some_and(|example| example.items.len() >= REPLIES)
        {
            examples.push(Example::default());
        }
        let example = examples.last_mut().expect("there is an example");
        example.items.extend(before.iter().map(|&at| Item {
            text: turns[at + 1].text.clone(),
            vector: vectors[at + 1].clone(),
            topic: topic(&course.contexts[at], &vectors[at + 1]),
            strategy: turns[at + 1].strategy.unwrap_or(Strategy::Other),
            labels: *labels,
        }));
        example.courses.push((course, before));
    }
    examples.retain(|example| !example.items.is_empty());
    examples
}

/// Some examples' items, in order.
pub(crate) struct Items<'a>(pub Vec<&'a Item>);

impl<'a> Items<'a> {
    pub(crate) fn of(examples: impl IntoIterator<Item = &'a Example>) -> Self {
        Self(
            examples
                .into_iter()
                .flat_map(|example| &example.items)
                .collect(),
        )
    }

    pub(crate) fn strategies(&self) -> Vec<Strategy> {
        self.0.iter().map(|item| item.strategy).collect()
    }

    pub(crate) fn strategy_indices(&self) -> Vec<u32> {
        self.0
            .iter()
            .map(|item| item.strategy.index() as u32)
            .collect()
    }

    /// Each one's problem type, emotion type and strategy.
    pub(crate) fn labels(&self) -> Vec<[Option<u32>; 3]> {
        let labels = |item: &&Item| {
            [
                item.labels[0],
                item.labels[1],
                Some(item.strategy.index() as u32),
            ]
        };
        self.0.iter().map(labels).collect()
    }

    /// Each one's text and sentence vector.
    pub(crate) fn replies(&self) -> Vec<(&'a str, &'a [f32])> {
        self.0
            .iter()
            .map(|item| (&*item.text, &*item.vector))
            .collect()
    }

    /// Their ψ(h_r), and their identifiers.
    pub(crate) fn identify(&self, res_id: &ResId) -> Result<(Tensor, Vec<Vec<u32>>)> {
        let matching = res_id.matching(&self.replies(), &self.strategies())?;
        let ids = res_id.identify(&self.topics(res_id.device())?, &matching)?;
        Ok((matching, ids))
    }

    pub(crate) fn vectors(&self, device: &Device) -> Result<Tensor> {
        Ok(matrix(self.0.iter().map(|item| &item.vector), device)?)
    }

    pub(crate) fn topics(&self, device: &Device) -> Result<Tensor> {
        Ok(matrix(self.0.iter().map(|item| &item.topic), device)?)
    }

    pub(crate) fn utterances(&self, device: &Device) -> Result<Tensor> {
        Ok(matrix(
            self.0
                .iter()
                .map(|item| utterance(&item.text, &item.vector)),
            device,
        )?)
    }
}

/// A query for each of the examples' items.
pub(crate) fn queries(
    encoder: &QueryEncoder,
    examples: &[&Example],
    dropout: &Dropout,
) -> Result<Queries> {
    let courses = examples.iter().flat_map(|example| &example.courses);
    let moments: Vec<_> = courses
        .map(|(course, before)| (course, &before[..]))
        .collect();
    Ok(encoder.forward(&moments, dropout)?)
}
