//! Scaled dot-product attention for one head of one sequence.

use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use super::gemm::{View, product};
use super::vector::dot;

fn scale(q: View) -> f32 {
    (q.shape[1] as f32).sqrt().recip()
}

/// How much each query attends to each key, `[queries, keys]`. Causal queries are the last
/// positions of the keys, and see none after their own.
fn weights(q: View, k: View, causal: bool) -> Vec<f32> {
    let (queries, keys) = (q.shape[0], k.shape[0]);
    let mut scores = product(scale(q), q, k.t());
    for (index, row) in scores.chunks_mut(keys).enumerate() {
        let (seen, hidden) = row.split_at_mut(if causal {
            keys + index + 1 - queries
        } else {
            keys
        });
        Softmax::new_mut(seen).dispatch();
        hidden.fill(0.0);
    }
    scores
}

/// `[queries, size]` from `q: [queries, size]` and `k`, `v`: `[keys, size]`.
pub(crate) fn forward(q: View, k: View, v: View, causal: bool) -> Vec<f32> {
    product(1.0, View::new(&weights(q, k, causal), k.shape[0]), v)
}

/// The gradients of `q`, `k` and `v`. The weights are computed again rather than kept, so that
/// memory does not grow with the square of the length.
pub(crate) fn backward(q: View, k: View, v: View, causal: bool, grad: View) -> [Vec<f32>; 3] {
    let keys = k.shape[0];
    let weights = weights(q, k, causal);
    let mut score_grad = product(1.0, grad, v.t());
    for (grads, weights) in score_grad.chunks_mut(keys).zip(weights.chunks(keys)) {
        let mean = dot(grads, weights);
        grads
            .iter_mut()
            .zip(weights)
            .for_each(|(grad, weight)| *grad = weight * (*grad - mean));
    }
    let score_grad = View::new(&score_grad, keys);
    [
        product(scale(q), score_grad, k),
        product(scale(q), score_grad.t(), q),
        product(1.0, View::new(&weights, keys).t(), grad),
    ]
}
