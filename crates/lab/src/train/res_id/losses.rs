//! GREEN eq. 4 and 6–7, and Sinkhorn-Knopp assignment (Cuturi 2013).

use anyhow::Result;
use hearken::internals::vectors::products;
use hearken_nn::Tensor;
use hearken_nn::ops::{cross_entropy, log_softmax};

/// The scale of eq. 4's similarities, which lie between −1 and 1.
const TEMPERATURE: f64 = 0.1;
/// The margin of a negative that has nothing in common with the positive.
const MARGIN: f64 = 0.1;
/// β of eq. 7.
pub(super) const BETA: f64 = 30.0;
const SINKHORN_ROUNDS: usize = 12;

/// Eq. 4–5, summed over the rows: each query against every reply, of which its own is the positive.
/// A negative's margin shrinks as its sentence vector nears the positive's.
pub(super) fn contrastive(queries: &Tensor, replies: &Tensor, vectors: &Tensor) -> Result<Tensor> {
    let margins = products(vectors, vectors)?.affine(-MARGIN, MARGIN)?;
    let logits = ((products(queries, replies)? + margins)? / TEMPERATURE)?;
    let own: Vec<u32> = (0..logits.dim(0)? as u32).collect();
    Ok(cross_entropy(&logits, &own)?.sum_all()?)
}

/// Eq. 7: ω, from cosine distances `[rows, codes]`. It is a weight, and has no gradient.
pub(super) fn semantic_weights(distances: &Tensor, beta: f64) -> Result<Tensor> {
    Ok(log_softmax(&(distances.detach() * -beta)?)?.exp()?)
}

/// Eq. 6.
pub(super) fn spread_penalty(distances: &Tensor, weights: &Tensor) -> Result<Tensor> {
    let deviations = distances.broadcast_sub(&distances.mean_keepdim(1)?)?;
    Ok((deviations.sqr()? * weights)?.sum_all()?)
}

/// Each row's code, once the rows and columns of `weights` are scaled in turn so that every code
/// has an equal share of the whole.
pub(super) fn sinkhorn(weights: &[Vec<f32>]) -> Vec<u32> {
    let mut columns = vec![1.0_f64; weights[0].len()];
    for _ in 0..SINKHORN_ROUNDS {
        let mut sums = vec![f64::MIN_POSITIVE; columns.len()];
        for row in weights {
            let scale = row
                .iter()
                .zip(&columns)
                .map(|(&weight, column)| f64::from(weight) * column)
                .sum::<f64>()
                .recip();
            sums.iter_mut()
                .zip(row)
                .for_each(|(sum, &weight)| *sum += scale * f64::from(weight));
        }
        columns = sums.into_iter().map(f64::recip).collect();
    }
    let best = |row: &Vec<f32>| {
        let scaled = row
            .iter()
            .zip(&columns)
            .map(|(&weight, column)| f64::from(weight) * column);
        scaled
            .zip(0..)
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(0, |(_, code)| code)
    };
    weights.iter().map(best).collect()
}

#[cfg(test)]
mod tests {
    use hearken::internals::vectors::matrix;
    use hearken_nn::Device;

    use super::*;

    fn rows<const N: usize>(rows: [[f32; 2]; N]) -> Tensor {
        matrix(rows, &Device::Cpu).unwrap()
    }

    #[track_caller]
    fn assert_near(found: &Tensor, expected: f64) {
        let found = f64::from(found.to_scalar::<f32>().unwrap());
        assert!((found - expected).abs() < 1e-5, "{found} for {expected}");
    }

    #[test]
    fn equations_4_and_5_give_a_like_negative_less_margin() {
        let (queries, replies) = (
            rows([[0.8, 0.6], [0.6, 0.8]]),
            rows([[1.0, 0.0], [0.0, 1.0]]),
        );
        // Each positive leads by 0.2, less a margin of 0.1 times the distance between the texts.
        for (second, lead) in [([0.0, 1.0], 1.0_f64), ([0.6, 0.8], 1.6), ([1.0, 0.0], 2.0)] {
            let loss = contrastive(&queries, &replies, &rows([[1.0, 0.0], second])).unwrap();
            assert_near(&loss, 2.0 * (-lead).exp().ln_1p());
        }
    }

    #[test]
    fn equations_6_and_7_weigh_squared_deviations() {
        let distances = matrix([[0.0, 1.0, 1.0]], &Device::Cpu).unwrap();
        let weights = semantic_weights(&distances, 2.0_f64.ln()).unwrap();
        assert_near(&weights.get(0).unwrap().get(0).unwrap(), 0.5);
        assert_near(
            &spread_penalty(&distances, &weights).unwrap(),
            0.5 * 4.0 / 9.0 + 0.5 / 9.0,
        );
    }

    #[test]
    fn sinkhorn_gives_a_shunned_code_the_rows_that_mind_least() {
        let weights = [0.99, 0.6, 0.9, 0.7].map(|first| vec![first, 1.0 - first]);
        assert_eq!(sinkhorn(&weights), [0, 1, 0, 1]);
    }
}
