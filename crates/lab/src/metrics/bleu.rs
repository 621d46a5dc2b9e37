//! Corpus BLEU (Papineni et al. 2002), as NLTK computes it with smoothing method 3.

use std::collections::HashMap;

/// Cumulative BLEU up to n-grams of `order`, from 0 to 1.
pub(super) fn bleu(replies: &[Vec<String>], references: &[Vec<String>], order: usize) -> f64 {
    let mut log_precisions = 0.0;
    let mut smoothed = 1.0;
    for n in 1..=order {
        let pairs = replies.iter().zip(references);
        let matched: usize = pairs.map(|(a, b)| clipped_matches(a, b, n)).sum();
        // NLTK counts one n-gram for a reply that is too short to have any.
        let total: usize = replies.iter().map(|r| r.windows(n).len().max(1)).sum();
        let matched = match (matched, n) {
            (0, 1) => return 0.0,
            (0, _) => {
                smoothed /= 2.0;
                smoothed
            }
            _ => matched as f64,
        };
        log_precisions += (matched / total as f64).ln();
    }
    let length = |texts: &[Vec<String>]| texts.iter().map(Vec::len).sum::<usize>() as f64;
    let log_brevity = (1.0 - length(references) / length(replies)).min(0.0);
    (log_brevity + log_precisions / order as f64).exp()
}

/// How many of the reply's n-grams are in the reference, using each of the reference's once.
fn clipped_matches(reply: &[String], reference: &[String], n: usize) -> usize {
    let mut unused: HashMap<&[String], usize> = HashMap::new();
    for gram in reference.windows(n) {
        *unused.entry(gram).or_default() += 1;
    }
    let mut matches = 0;
    for gram in reply.windows(n) {
        if let Some(count @ 1..) = unused.get_mut(gram) {
            *count -= 1;
            matches += 1;
        }
    }
    matches
}
