//! `hearken eval commonsense`: inferences against people's on ATOMIC, and against model-written
//! ones on chat messages. "None" is dropped from references and from every system's inferences.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use hearken::Inferences;
use hearken::internals::green::commonsense::Commonsense;
use hearken::internals::green::res_id;
use hearken::internals::vectors::dot;
use hearken::internals::{Sentences, Shelf};
use hearken_dialogue::protocol::Split;
use hearken_dialogue::read_text;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::Deserialize;

use crate::Figures;
use crate::atomic::{self, Event, RELATIONS, tidy};
use crate::inferences::infer_all;
use crate::metrics::{f_measure, tokenise};
use crate::sample::spread;
use crate::train::commonsense::first_person::retell;

/// An event and a relation, with the right answers and a peer's.
#[derive(Clone)]
struct Case {
    head: String,
    relation: usize,
    references: Vec<String>,
    peer: Vec<String>,
}

fn cases_of(events: Vec<Event>) -> Vec<Case> {
    let cases = events.into_iter().flat_map(|Event { head, tails }| {
        (tails.into_iter().enumerate()).map(move |(relation, references)| Case {
            head: head.clone(),
            relation,
            references,
            peer: Vec::new(),
        })
    });
    cases.filter(|case| !case.references.is_empty()).collect()
}

fn read_peer(path: &Path) -> Result<Vec<Case>> {
    #[derive(Deserialize)]
    struct Line {
        head: String,
        relation: String,
        tails: Vec<String>,
        generations: Vec<String>,
    }
    let mut cases = Vec::new();
    for (text, number) in crate::json_lines::numbered(&read_text(path)?) {
        let line: Line = serde_json::from_str(text)
            .with_context(|| format!("{}: line {number}", path.display()))?;
        let [references, peer] = [line.tails, line.generations].map(|texts| {
            texts
                .iter()
                .filter_map(|text| tidy(text))
                .collect::<Vec<_>>()
        });
        let relation = RELATIONS.iter().position(|name| *name == line.relation);
        if let Some(relation) = relation.filter(|_| !references.is_empty() && !peer.is_empty()) {
            cases.push(Case {
                head: line.head,
                relation,
                references,
                peer,
            });
        }
    }
    ensure!(
        !cases.is_empty(),
        "{}: no line has one of the relations {}",
        path.display(),
        RELATIONS.join(", ")
    );
    Ok(cases)
}

/// The figures on at most `limit` cases of ATOMIC's test set, or of those that a `peer` answered.
pub fn commonsense(
    shelf: &mut Shelf,
    data: &Path,
    split: Split,
    peer: Option<&Path>,
    limit: Option<usize>,
) -> Result<Figures> {
    ensure!(
        split == Split::Test,
        "commonsense is scored on the test split alone; training reports its validation"
    );
    let (model, stage) = (Commonsense::take(shelf)?, shelf.take(res_id::STAGE)?);
    let sentences = Sentences::load(&stage.backbone, &stage.recipe.backbone)?;
    let cases = spread(
        &peer.map_or_else(|| atomic::read(data, "test").map(cases_of), read_peer)?,
        limit,
    );
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let retold: Vec<_> = cases
        .iter()
        .map(|case| Case {
            head: retell(&case.head, &mut rng),
            ..case.clone()
        })
        .collect();
    let chat = cases_of(atomic::chat_test());
    let other = |(place, case): (usize, &Case)| Case {
        head: chat[(place + chat.len() / 2) % chat.len()].head.clone(),
        ..case.clone()
    };
    let mismatched: Vec<_> = chat.iter().enumerate().map(other).collect();

    let sets = [
        ("atomic", &cases),
        ("atomic_first_person", &retold),
        ("chat", &chat),
        ("chat_other_message", &mismatched),
    ];
    let known = infer_all(
        &model,
        sets.iter()
            .flat_map(|(_, cases)| *cases)
            .map(|case| case.head.clone()),
        peer.is_none(),
    )?;
    let ours = |case: &Case| {
        let inferences: &Inferences = &known[&case.head];
        inferences
            .by_relation()
            .nth(case.relation)
            .map_or_else(Vec::new, |(_, texts)| texts.to_vec())
    };
    let mut figures = Figures::from([
        ("n".into(), cases.len() as f64),
        ("chat_n".into(), chat.len() as f64),
    ]);
    for (name, cases) in sets {
        figures.extend(scores(name, cases, &ours, &sentences)?);
    }
    if peer.is_some() {
        figures.extend(scores(
            "peer",
            &cases,
            &|case| case.peer.clone(),
            &sentences,
        )?);
    }
    Ok(figures)
}

/// The first inference's ROUGE-L and sentence cosine with its nearest reference, and how often one
/// of the first five is a reference word for word.
fn scores(
    name: &str,
    cases: &[Case],
    system: &dyn Fn(&Case) -> Vec<String>,
    sentences: &Sentences,
) -> Result<Figures> {
    let answers: Vec<_> = cases.iter().map(system).collect();
    let texts = (cases.iter().zip(&answers))
        .flat_map(|(case, answers)| answers[..1].iter().chain(&case.references));
    let mut vectors = sentences
        .encode(&texts.map(String::as_str).collect::<Vec<_>>())?
        .into_iter();
    let mut totals = [0.0; 3];
    for (case, answers) in cases.iter().zip(&answers) {
        let own: Vec<_> = vectors.by_ref().take(1 + case.references.len()).collect();
        let cosine = |other: &Vec<f32>| f64::from(dot(&own[0], other));
        let rouge = |reference: &String| f_measure(&tokenise(&answers[0]), &tokenise(reference));
        totals[0] += case.references.iter().map(rouge).fold(0.0, f64::max);
        totals[1] += own[1..].iter().map(cosine).fold(0.0, f64::max);
        totals[2] += f64::from(
            answers
                .iter()
                .take(5)
                .any(|answer| case.references.contains(answer)),
        );
    }
    let named = ["rouge_l", "cosine", "exact_in_five"]
        .into_iter()
        .zip(totals);
    Ok(named
        .map(|(metric, total)| {
            (
                format!("{name}_{metric}"),
                100.0 * total / cases.len() as f64,
            )
        })
        .collect())
}
