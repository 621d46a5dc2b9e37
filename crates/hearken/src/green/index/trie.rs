//! The identifiers of an index in order, so that those with one prefix lie together.

use hearken_nn::generate::{Filter, History};

/// Each identifier with the number of its entry.
pub(super) struct Trie(Vec<(Vec<u32>, usize)>);

impl Trie {
    pub(super) fn new(ids: impl Iterator<Item = Vec<u32>>) -> Self {
        let mut sorted: Vec<_> = ids.zip(0..).collect();
        sorted.sort_unstable();
        Self(sorted)
    }

    fn below(&self, prefix: &[u32]) -> &[(Vec<u32>, usize)] {
        let rest = &self.0[self
            .0
            .partition_point(|(id, _)| id[..prefix.len()] < *prefix)..];
        &rest[..rest.partition_point(|(id, _)| id.starts_with(prefix))]
    }

    /// The entries whose identifiers start with `prefix`.
    pub(super) fn entries(&self, prefix: &[u32]) -> impl Iterator<Item = usize> + use<'_> {
        self.below(prefix).iter().map(|&(_, entry)| entry)
    }
}

/// Rules out each code that leads to no entry which may be retrieved.
pub(super) struct InIndex<'a, F> {
    pub trie: &'a Trie,
    pub retrievable: F,
}

impl<F: Fn(usize) -> bool> Filter for InIndex<'_, F> {
    fn apply(&self, history: &History, logits: &mut [f32]) {
        let level = history.generated().len();
        let mut kept = vec![f32::NEG_INFINITY; logits.len()];
        let mut rest = self.trie.below(history.generated());
        while let Some((id, _)) = rest.first() {
            let (same, later) =
                rest.split_at(rest.partition_point(|(other, _)| other[level] == id[level]));
            if same.iter().any(|&(_, entry)| (self.retrievable)(entry)) {
                kept[id[level] as usize] = logits[id[level] as usize];
            }
            rest = later;
        }
        logits.copy_from_slice(&kept);
    }
}
