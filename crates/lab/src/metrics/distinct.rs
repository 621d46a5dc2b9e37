//! Dist-n (Li et al. 2016): how varied the replies are.

use std::collections::HashSet;

/// Distinct over total n-grams of all replies, from 0 to 1.
pub(super) fn distinct(replies: &[Vec<String>], n: usize) -> f64 {
    distinct_share(replies.iter().flat_map(|reply| reply.windows(n)))
}

/// Like [`distinct`], but without each reply's last n-gram, as in the ESConv papers' code.
pub(super) fn distinct_legacy(replies: &[Vec<String>], n: usize) -> f64 {
    distinct_share(
        replies
            .iter()
            .flat_map(|reply| reply.windows(n).rev().skip(1)),
    )
}

fn distinct_share<'a>(grams: impl Iterator<Item = &'a [String]> + Clone) -> f64 {
    let total = grams.clone().count();
    grams.collect::<HashSet<_>>().len() as f64 / total.max(1) as f64
}
