//! What the codes are used for, and how well they withstand rewording.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use hearken::internals::green::Retriever;
use hearken::internals::green::index::{Index, Passage};
use hearken::internals::green::res_id::ResId;
use hearken_dialogue::ListedReply;

use super::share;
use crate::Figures;
use crate::train::res_id::examples::Items;

const PARAPHRASES: &str = include_str!("../../../data/paraphrases.tsv");
const LABELS: [&str; 3] = ["problem", "emotion", "strategy"];

/// A reply's identifier, and its [`LABELS`].
type Identified = (Vec<u32>, [Option<u32>; 3]);

fn identified(res_id: &ResId, items: &Items) -> Result<Vec<Identified>> {
    let (_, ids) = items.identify(res_id)?;
    Ok(ids.into_iter().zip(items.labels()).collect())
}

/// The percentage of `scored` pairs of a code and a label whose label is the commonest for that
/// code among `seen`.
fn purity(seen: &[(u32, Option<u32>)], scored: &[(u32, Option<u32>)]) -> f64 {
    let mut counts = BTreeMap::<u32, BTreeMap<Option<u32>, usize>>::new();
    for &(code, label) in seen {
        *counts.entry(code).or_default().entry(label).or_default() += 1;
    }
    let commonest = |code| Some(*counts.get(code)?.iter().max_by_key(|(_, count)| **count)?.0);
    share(
        scored
            .iter()
            .map(|(code, label)| commonest(code) == Some(*label)),
    )
}

/// Each codebook's use by the indexed replies, and its purity on those and on the held-out ones.
pub(super) fn use_and_purity(res_id: &ResId, indexed: &Items, held_out: &Items) -> Result<Figures> {
    let sets = [identified(res_id, indexed)?, identified(res_id, held_out)?];
    let pairs = |level: Option<usize>, label: usize| {
        sets.each_ref().map(|set| {
            set.iter()
                .map(|(id, labels)| (level.map_or(0, |level| id[level]), labels[label]))
                .collect::<Vec<_>>()
        })
    };
    let mut figures = Figures::new();
    for level in 0..res_id.codes().length {
        let used: HashSet<_> = sets[0].iter().map(|(id, _)| id[level]).collect();
        let name = format!("level{}", level + 1);
        figures.insert(
            format!("{name}_use"),
            100.0 * used.len() as f64 / res_id.codes().size as f64,
        );
        for (label, kind) in LABELS.iter().enumerate() {
            let [indexed, held_out] = pairs(Some(level), label);
            figures.insert(
                format!("{name}_{kind}_purity_indexed"),
                purity(&indexed, &indexed),
            );
            figures.insert(format!("{name}_{kind}_purity"), purity(&indexed, &held_out));
        }
    }
    for (label, kind) in LABELS.iter().enumerate() {
        let [indexed, held_out] = pairs(None, label);
        figures.insert(format!("commonest_{kind}"), purity(&indexed, &held_out));
    }
    Ok(figures)
}

/// How often a prefix of each length survives when a reply is reworded: with the same seeker's line
/// and strategy, and alone. `unrelated` puts another pair's paraphrase in its place.
pub(super) fn stability(retriever: &Retriever) -> Result<Figures> {
    let rows: Vec<Vec<_>> = PARAPHRASES
        .lines()
        .skip(1)
        .map(|line| line.split('\t').collect())
        .collect();
    let ids = |reply: &dyn Fn(usize) -> String, labelled: bool| -> Result<Vec<Vec<u32>>> {
        let listed = |(place, row): (usize, &Vec<&str>)| ListedReply {
            reply: reply(place),
            seeker: labelled.then(|| row[0].into()),
            strategy: row[3].parse().ok().filter(|_| labelled),
            stressor: None,
            feeling: None,
        };
        let list = rows.iter().enumerate().map(listed).collect();
        let passages = Passage::of_list(list, "", &|texts| retriever.sentences.encode(texts))?;
        Ok(Index::new(passages, &retriever.res_id)?
            .entries()
            .iter()
            .map(|entry| entry.res_id.clone())
            .collect())
    };
    let mut figures = Figures::new();
    for (name, shift, labelled) in [
        ("paraphrase", 0, true),
        ("paraphrase_alone", 0, false),
        ("unrelated", 1, true),
    ] {
        let before = ids(&|place| rows[place][1].into(), labelled)?;
        let after = ids(
            &|place| rows[(place + shift) % rows.len()][2].into(),
            labelled,
        )?;
        for length in 1..=retriever.res_id.codes().length {
            let kept = before
                .iter()
                .zip(&after)
                .map(|(before, after)| before[..length] == after[..length]);
            figures.insert(format!("{name}_keeps{length}"), share(kept));
        }
    }
    Ok(figures)
}

#[cfg(test)]
mod tests {
    use super::purity;

    #[test]
    fn purity_takes_each_codes_commonest_label_from_the_seen_pairs() {
        let seen = [(0, Some(1)), (0, Some(1)), (0, Some(2)), (5, Some(2))];
        assert_eq!(purity(&seen, &seen), 75.0);
        assert_eq!(
            purity(
                &seen,
                &[(0, Some(2)), (5, Some(2)), (9, Some(1)), (0, Some(2))]
            ),
            25.0
        );
    }
}
