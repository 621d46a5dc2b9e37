//! Corpus BLEU (Papineni et al. 2002), as NLTK computes it with smoothing method 3.

use std::collections::HashMap;

const ORDERS: usize = 4;

/// Cumulative BLEU up to n-grams of `order`, from 0 to 1.
pub(super) fn bleu(replies: &[Vec<String>], references: &[Vec<String>], order: usize) -> f64 {
    let pairs = replies.iter().zip(references);
    pairs
        .map(|(a, b)| Counts::of(a, b))
        .sum::<Counts>()
        .bleu(order)
}

/// All that BLEU needs to know of some rows.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    matched: [usize; ORDERS],
    total: [usize; ORDERS],
    reply_length: usize,
    reference_length: usize,
}

impl Counts {
    pub(super) fn of(reply: &[String], reference: &[String]) -> Self {
        Self {
            matched: std::array::from_fn(|n| clipped_matches(reply, reference, n + 1)),
            // NLTK counts one n-gram for a reply that is too short to have any.
            total: std::array::from_fn(|n| reply.windows(n + 1).len().max(1)),
            reply_length: reply.len(),
            reference_length: reference.len(),
        }
    }

    pub(super) fn bleu(&self, order: usize) -> f64 {
        let (mut log_precisions, mut smoothed) = (0.0, 1.0);
        for n in 0..order {
            let matched = match (self.matched[n], n) {
                (0, 0) => return 0.0,
                (0, _) => {
                    smoothed /= 2.0;
                    smoothed
                }
                (matched, _) => matched as f64,
            };
            log_precisions += (matched / self.total[n] as f64).ln();
        }
        let log_brevity = (1.0 - self.reference_length as f64 / self.reply_length as f64).min(0.0);
        (log_brevity + log_precisions / order as f64).exp()
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            matched: std::array::from_fn(|n| a.matched[n] + b.matched[n]),
            total: std::array::from_fn(|n| a.total[n] + b.total[n]),
            reply_length: a.reply_length + b.reply_length,
            reference_length: a.reference_length + b.reference_length,
        })
    }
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
