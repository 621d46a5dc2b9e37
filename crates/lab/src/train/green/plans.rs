//! The knowledge that the fusion decoder gets with each reply, in training and in validation.

use std::collections::HashMap;

use anyhow::Result;
use hearken::internals::green::heal::{Graph, Subgraph};
use hearken::internals::green::index::{Index, Record};
use hearken::internals::green::planner::{EXEMPLARS, knowledge};
use hearken::internals::green::query::{expanded, expanded_vector, last_message};
use hearken::internals::green::res_id::ResId;
use hearken::internals::green::res_id::features::Course;
use hearken::internals::vectors::matrix;
use hearken::{Inferences, Knowledge};
use hearken_dialogue::protocol::instances_of;
use hearken_nn::Dropout;
use rand::Rng;

use crate::train::res_id::examples::Read;

/// How often each source is there in training, so that the decoder can do without any.
const PRESENT: f64 = 0.75;
/// How often the library stands in for the index and the graph, as it does for a new user.
const LIBRARY: f64 = 0.3;

/// The sources that one reply gets.
#[derive(Clone, Copy)]
pub(super) struct Draw {
    pub library: bool,
    pub res_id: bool,
    pub commonsense: bool,
    pub graph: bool,
}

impl Draw {
    pub(super) const ALL: Self = Self {
        library: false,
        res_id: true,
        commonsense: true,
        graph: true,
    };

    pub(super) fn random(rng: &mut impl Rng) -> Self {
        let [res_id, commonsense, graph] = [(); 3].map(|()| rng.random_bool(PRESENT));
        Self {
            library: rng.random_bool(LIBRARY),
            res_id,
            commonsense,
            graph,
        }
    }
}

/// A reply that is to be planned.
pub(super) struct Request {
    pub draw: Draw,
    /// The seeker's last message, if it is to have inferences.
    pub message: Option<String>,
    /// The graph's query.
    pub expanded: String,
    pub inferences: Inferences,
}

/// A request for each of `read`'s replies, which lacks its inferences.
pub(super) fn requests(read: &Read, mut draw: impl FnMut() -> Draw) -> Vec<Request> {
    let instances = instances_of(std::slice::from_ref(&read.conversation));
    let request = |history| {
        let (draw, message) = (draw(), last_message(history));
        Request {
            draw,
            expanded: message.clone().filter(|_| draw.graph).unwrap_or_default(),
            message: message.filter(|_| draw.commonsense),
            inferences: Inferences::default(),
        }
    };
    instances
        .iter()
        .map(|instance| instance.history)
        .map(request)
        .collect()
}

impl Request {
    pub(super) fn add_inferences(&mut self, known: &HashMap<String, Inferences>) {
        if let Some(message) = &self.message {
            self.inferences = known[message].clone();
            if self.draw.graph {
                self.expanded = expanded(message, &self.inferences);
            }
        }
    }
}

pub(super) struct Plan {
    pub knowledge: Knowledge,
    pub strategies: Option<Vec<f32>>,
}

/// The training conversations' index with the main graph, and then the library's.
pub(super) struct Shelves(pub [(Index, Graph); 2]);

impl Shelves {
    /// A plan for each of `read`'s replies, none of which draws on that conversation. `vectors` are
    /// those of the requests' expanded queries.
    pub(super) fn plan(
        &self,
        res_id: &ResId,
        read: &Read,
        requests: &[Request],
        vectors: &[Vec<f32>],
    ) -> Result<Vec<Plan>> {
        let conversation = &read.conversation;
        let instances = instances_of(std::slice::from_ref(conversation));
        let before: Vec<_> = instances
            .iter()
            .map(|instance| instance.history.len() - 1)
            .collect();
        let course = Course::new(&conversation.turns, &read.vectors);
        let queries = res_id
            .query
            .forward(&[(&course, &before)], &Dropout::off())?;
        let strategies: Vec<Vec<f32>> = res_id.strategies(&queries, &Dropout::off())?.to_vec2()?;

        // A row of the library has no conversation, and is known by its text.
        let said = |text: &str| conversation.turns.iter().any(|turn| turn.text == text);
        let own = |record: &Record| match &record.conversation {
            Some(_) => record.conversation == conversation.id,
            None => said(&record.text),
        };
        let expanded = vectors
            .iter()
            .zip(&before)
            .map(|(text, &turn)| expanded_vector(text, &course.contexts[turn]));
        let expanded = matrix(expanded, res_id.device())?;
        let nodes = self
            .0
            .iter()
            .map(|(_, graph)| graph.retrieve(&expanded, &queries.contexts, |_, text| said(text)));
        let nodes = nodes.collect::<Result<Vec<_>, _>>()?;
        let plan = |(
            row,
            (
                Request {
                    draw, inferences, ..
                },
                strategies,
            ),
        ): (usize, (&Request, Vec<f32>))| {
            let shelf = usize::from(draw.library);
            let exemplars = if draw.res_id {
                self.0[shelf]
                    .0
                    .retrieve(res_id, &queries.row(row)?, EXEMPLARS, own)?
            } else {
                Vec::new()
            };
            let nodes = if draw.graph {
                &nodes[shelf][row]
            } else {
                &Subgraph::default()
            };
            Ok(Plan {
                knowledge: knowledge(&exemplars, inferences.clone(), nodes),
                strategies: draw.res_id.then_some(strategies),
            })
        };
        requests
            .iter()
            .zip(strategies)
            .enumerate()
            .map(plan)
            .collect()
    }
}
