//! Retrieval in training, on untrained networks and made-up vectors.

use hearken::internals::Codes;
use hearken::internals::green::heal::Graph;
use hearken::internals::green::index::{Index, Passage, library};
use hearken::internals::green::res_id::features::Course;
use hearken::internals::green::res_id::quantiser::{LATENT, codebook_name};
use hearken::internals::green::res_id::{CODE_STRATEGIES, ResId};
use hearken::internals::vectors::normalised;
use hearken_dialogue::{Conversation, Turn};
use hearken_nn::{Device, Dropout, Init, Params, Tensors};

use super::plans::{Draw, Shelves, requests};
use crate::train::res_id::examples::Read;

const WIDTH: usize = 16;
const CODES: Codes = Codes {
    length: 4,
    size: 8,
    sinkhorn: true,
};

/// Texts with the same letters are near each other.
fn encode(texts: &[&str]) -> hearken_nn::Result<Vec<Vec<f32>>> {
    let vector = |text: &&str| {
        let mut counts = vec![0.0; WIDTH];
        text.bytes()
            .for_each(|byte| counts[usize::from(byte) % WIDTH] += 1.0);
        normalised(counts)
    };
    Ok(texts.iter().map(vector).collect())
}

fn res_id() -> ResId {
    let params = Params::trainable(Tensors::new(), 0, &Device::Cpu).unwrap();
    for level in 0..CODES.length {
        params
            .get(
                &codebook_name(level),
                &[CODES.size, LATENT],
                Init::Uniform(0.1),
            )
            .unwrap();
    }
    params
        .get(CODE_STRATEGIES, &[CODES.size, 8], Init::Constant(0.125))
        .unwrap();
    ResId::load(&params, &params, WIDTH, CODES).unwrap()
}

fn read(id: Option<&str>, texts: &[&str]) -> Read {
    let turn = |(index, &text): (usize, &&str)| {
        if index % 2 == 0 {
            Turn::seeker(text)
        } else {
            Turn::supporter(text)
        }
    };
    let mut conversation: Conversation = texts.iter().enumerate().map(turn).collect();
    conversation.id = id.map(Into::into);
    Read {
        conversation,
        vectors: encode(texts).unwrap(),
        labels: [None; 2],
    }
}

fn library_passages(count: usize) -> Vec<Passage> {
    Passage::of_list(library().unwrap()[..count].to_vec(), "library", &encode).unwrap()
}

#[test]
fn no_reply_retrieves_from_its_own_conversation() {
    let (res_id, rows) = (res_id(), library().unwrap());
    let dialogues = [
        read(Some("0"), &["kiln", "a1", "glaze", "a2"]),
        read(Some("1"), &["ferry", "b1"]),
    ];
    let conversations = dialogues.each_ref().map(|read| read.conversation.clone());
    let shelves = Shelves(
        [
            Passage::of_conversations(&conversations, "own", &encode).unwrap(),
            library_passages(2),
        ]
        .map(|passages| {
            let graph = Graph::of_passages("library", &library_passages(2), &Device::Cpu).unwrap();
            (Index::new(passages, &res_id).unwrap(), graph)
        }),
    );
    let found = |read: &Read, library| {
        let requests = requests(read, || Draw {
            library,
            ..Draw::ALL
        });
        let vectors = encode(
            &requests
                .iter()
                .map(|request| &*request.expanded)
                .collect::<Vec<_>>(),
        )
        .unwrap();
        let plans = shelves.plan(&res_id, read, &requests, &vectors).unwrap();
        let knowledge = plans.into_iter().map(|plan| plan.knowledge);
        let texts = knowledge.flat_map(|found| {
            (found.exemplars.into_iter().map(|exemplar| exemplar.text))
                .chain(found.graph_response.filter(|_| library))
        });
        let mut texts: Vec<_> = texts.collect();
        texts.sort();
        texts
    };
    assert_eq!(found(&dialogues[0], false), ["b1", "b1"]);
    assert_eq!(found(&dialogues[1], false), ["a1", "a2"]);
    let row = read(None, &[rows[0].seeker.as_ref().unwrap(), &rows[0].reply]);
    assert_eq!(found(&row, true), [&*rows[1].reply; 2]);
}

#[test]
fn adding_replies_changes_no_identifier() {
    let res_id = res_id();
    let ids = |index: &Index| {
        index
            .entries()
            .iter()
            .map(|entry| entry.res_id.clone())
            .collect::<Vec<_>>()
    };
    let (few, all) = (
        Index::new(library_passages(40), &res_id).unwrap(),
        Index::new(library_passages(90), &res_id).unwrap(),
    );
    assert!(ids(&few).iter().any(|id| *id != ids(&few)[0]));
    assert_eq!(ids(&few), ids(&all)[..40]);
    assert_eq!(
        ids(&few.with(library_passages(90), &res_id).unwrap()),
        ids(&all)
    );
}

#[test]
fn a_query_reads_no_later_turn_and_generates_only_indexed_identifiers() {
    let (
        res_id,
        Read {
            conversation,
            vectors,
            ..
        },
    ) = (res_id(), read(None, &["kiln", "oh", "ferry", "ah"]));
    let query = |turns: usize| {
        let course = Course::new(&conversation.turns[..turns], &vectors[..turns]);
        res_id
            .query
            .forward(&[(&course, &[1])], &Dropout::off())
            .unwrap()
    };
    let gap = (query(2).states - query(4).states)
        .unwrap()
        .abs()
        .unwrap()
        .max_all()
        .unwrap();
    assert!(gap.to_scalar::<f32>().unwrap() < 1e-5);

    // Of 4,096 identifiers, a free search would not come upon all of these.
    let index = Index::new(library_passages(20), &res_id).unwrap();
    assert_eq!(
        index
            .retrieve(&res_id, &query(2), 24, |_| false)
            .unwrap()
            .len(),
        20
    );
    assert!(
        index
            .retrieve(&res_id, &query(2), 3, |_| true)
            .unwrap()
            .is_empty()
    );
}
