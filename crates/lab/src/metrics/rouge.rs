//! ROUGE-L (Lin 2004).

/// How much more recall weighs than precision.
const BETA: f64 = 1.2;

/// The mean F-measure of the rows, from 0 to 1.
pub(super) fn rouge_l(replies: &[Vec<String>], references: &[Vec<String>]) -> f64 {
    let pairs = replies.iter().zip(references);
    pairs.map(|(a, b)| f_measure(a, b)).sum::<f64>() / replies.len() as f64
}

/// One row's.
pub(crate) fn f_measure(reply: &[String], reference: &[String]) -> f64 {
    let common = longest_common_subsequence(reply, reference);
    if common == 0 {
        return 0.0;
    }
    let precision = common as f64 / reply.len() as f64;
    let recall = common as f64 / reference.len() as f64;
    (1.0 + BETA * BETA) * precision * recall / (recall + BETA * BETA * precision)
}

fn longest_common_subsequence(a: &[String], b: &[String]) -> usize {
    let mut lengths = vec![0; b.len() + 1];
    for x in a {
        let mut diagonal = 0;
        for (j, y) in b.iter().enumerate() {
            let above = lengths[j + 1];
            lengths[j + 1] = if x == y {
                diagonal + 1
            } else {
                above.max(lengths[j])
            };
            diagonal = above;
        }
    }
    lengths[b.len()]
}
