//! Each fused op against its plain version, and its backward pass against finite differences.

use std::sync::Arc;

use candle_core::{Device, Result, Tensor, Var};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

fn random(shape: &[usize], seed: u64) -> Tensor {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let values = (0..shape.iter().product()).map(|_| rng.random_range(-1.0_f32..1.0));
    Tensor::from_vec(values.collect(), shape, &Device::Cpu).unwrap()
}

fn values(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

fn dot(a: &Tensor, b: &Tensor) -> f64 {
    values(a)
        .into_iter()
        .zip(values(b))
        .map(|(a, b)| f64::from(a) * f64::from(b))
        .sum()
}

fn relative_error(found: &Tensor, expected: &Tensor) -> f64 {
    let difference = (found - expected).unwrap();
    (dot(&difference, &difference) / dot(expected, expected)).sqrt()
}

/// Checks `fused` on random inputs of these shapes.
fn check(
    shapes: &[&[usize]],
    fused: impl Fn(&[Tensor]) -> Result<Tensor>,
    plain: impl Fn(&[Tensor]) -> Result<Tensor>,
) {
    let variable = |(shape, seed): (&&[usize], u64)| {
        Var::from_tensor(&random(shape, seed)).unwrap().into_inner()
    };
    let inputs: Vec<Tensor> = shapes.iter().zip(0..).map(variable).collect();
    let (found, expected) = (fused(&inputs).unwrap(), plain(&inputs).unwrap());
    assert!(relative_error(&found, &expected) < 1e-5, "outputs differ");

    let weights = random(found.dims(), 100);
    let grads = |out: &Tensor| {
        (out * &weights)
            .unwrap()
            .sum_all()
            .unwrap()
            .backward()
            .unwrap()
    };
    let (found, expected) = (grads(&found), grads(&expected));
    for (index, input) in inputs.iter().enumerate() {
        let grad = found.get(input).unwrap();
        assert!(
            relative_error(grad, expected.get(input).unwrap()) < 1e-4,
            "gradient {index} differs"
        );
        for seed in 200..203 {
            let direction = random(input.dims(), seed);
            let loss = |step: f64| {
                let mut moved = inputs.clone();
                moved[index] = (input + (&direction * step).unwrap()).unwrap();
                dot(&fused(&moved).unwrap(), &weights)
            };
            let slope = (loss(0.01) - loss(-0.01)) / 0.02;
            let error = (slope - dot(grad, &direction)).abs() / dot(grad, grad).sqrt();
            assert!(
                error < 2e-3,
                "gradient {index} misses the finite difference by {error}"
            );
        }
    }
}

fn frozen(weight: &Tensor, precision: Precision) -> Arc<Frozen> {
    let (shape, weight) = (weight.dims2().unwrap(), weight.clone());
    Arc::new(Frozen::new(shape.into(), precision, None, move || Ok(weight.clone())).unwrap())
}

#[test]
fn linear_with_and_without_lora() {
    let (weight, bias) = (random(&[21, 37], 50), random(&[21], 51));
    let packed = frozen(&weight, Precision::F32);
    let lora = |t: &[Tensor]| {
        (t.len() == 3).then(|| Lora {
            down: t[1].clone(),
            up: t[2].clone(),
            scale: 0.5,
        })
    };
    for rows in [1, 2, 9] {
        let shapes: [&[usize]; 3] = [&[rows, 37], &[4, 37], &[4, 21]];
        for shapes in [&shapes[..1], &shapes] {
            check(
                shapes,
                |t| frozen_linear(&t[0], &packed, Some(&values(&bias)), lora(t).as_ref()),
                |t| dense_linear(&t[0], &weight, Some(&bias), lora(t).as_ref()),
            );
        }
    }
}

#[test]
fn int8_follows_f32_in_both_directions_despite_outliers() {
    // Several slabs, panels and tiles, none of them whole.
    let weight = random(&[1100, 1210], 0);
    let outliers = (0..1210).map(|channel| if channel % 400 == 7 { 100.0_f32 } else { 1.0 });
    let outliers = Tensor::from_iter(outliers, &Device::Cpu).unwrap();
    // The loud channels carry little weight, so the answer lies in the quiet ones.
    let weight = weight.broadcast_div(&outliers.sqrt().unwrap()).unwrap();
    let x = Var::from_tensor(&random(&[70, 1210], 1).broadcast_mul(&outliers).unwrap()).unwrap();
    let grad = random(&[70, 1100], 2);
    let out = frozen_linear(&x, &frozen(&weight, Precision::Int8), None, None).unwrap();
    let error = relative_error(&out, &x.matmul(&weight.t().unwrap()).unwrap());
    assert!(error < 0.095, "it is off by {error}");
    let grads = (out * &grad)
        .unwrap()
        .sum_all()
        .unwrap()
        .backward()
        .unwrap();
    let error = relative_error(grads.get(&x).unwrap(), &grad.matmul(&weight).unwrap());
    assert!(error < 0.02, "the gradient of it is off by {error}");
}

#[test]
fn an_int8_row_does_not_depend_on_its_batch() {
    let (weight, x) = (
        frozen(&random(&[50, 90], 0), Precision::Int8),
        random(&[200, 90], 1),
    );
    let all = frozen_linear(&x, &weight, None, None).unwrap();
    for row in 0..200 {
        let alone = frozen_linear(&x.narrow(0, row, 1).unwrap(), &weight, None, None).unwrap();
        assert_eq!(values(&alone), values(&all.get(row).unwrap()));
    }
    let zero = frozen_linear(&x.zeros_like().unwrap(), &weight, None, None).unwrap();
    assert_eq!(values(&zero), [0.0; 200 * 50]);
}

#[test]
fn norms() {
    for kind in [NormKind::Layer, NormKind::Rms] {
        check(
            &[&[5, 37], &[37], &[37]],
            |t| norm(&t[0], &t[1], &t[2], kind, 1e-2),
            |t| norm::plain(&t[0], &t[1], &t[2], kind, 1e-2),
        );
    }
}

#[test]
fn activations() {
    check(
        &[&[5, 37]],
        |t| gelu(&(&t[0] * 3.0)?),
        |t| (&t[0] * 3.0)?.gelu_erf(),
    );
    check(
        &[&[5, 37], &[5, 37]],
        |t| swiglu(&(&t[0] * 3.0)?, &t[1]),
        |t| (&t[0] * 3.0)?.silu()? * &t[1],
    );
}

#[test]
fn rotation() {
    let rotation = Rotation::new(&[0, 1, 2, 0, 700], 8, 1e4);
    check(
        &[&[5, 24]],
        |t| rotation.apply(&t[0]),
        |t| rotation.plain(&t[0]),
    );
}

#[test]
fn residual_with_dropout() {
    check(
        &[&[5, 37], &[5, 37]],
        |t| residual(&t[0], &t[1], &Dropout::new(0.3, 1)),
        |t| residual::plain(&t[0], &t[1], &Dropout::new(0.3, 1)),
    );
}

#[test]
fn dropout_drops_its_share_afresh_at_each_use() {
    let zeros = random(&[100, 200], 0).zeros_like().unwrap();
    let dropout = Dropout::new(0.2, 7);
    let mask = || values(&residual(&zeros, &zeros.ones_like().unwrap(), &dropout).unwrap());
    let (first, second) = (mask(), mask());
    assert!(first.iter().all(|&value| value == 0.0 || value == 1.25));
    let dropped = first.iter().filter(|&&value| value == 0.0).count();
    let both = first
        .iter()
        .zip(second)
        .filter(|&(a, b)| a + b == 0.0)
        .count();
    assert!(
        (3800..4200).contains(&dropped) && (700..900).contains(&both),
        "{dropped}, {both}"
    );
}

#[test]
fn attention_over_packed_sequences() {
    let heads = Heads {
        query: 4,
        key: 2,
        size: 6,
    };
    // One query; a span that follows cached keys; and one long enough to be split, sharing keys.
    let spans = [(0..1, 0..1), (1..6, 1..10), (6..206, 4..206)]
        .map(|(queries, keys)| Span { queries, keys });
    for causal in [false, true] {
        check(
            &[&[206, 24], &[206, 12], &[206, 12]],
            |t| attention(&t[0], &t[1], &t[2], heads, &spans, causal),
            |t| attention::plain(&t[0], &t[1], &t[2], heads, &spans, causal),
        );
    }
}

#[test]
fn attention_to_shared_pages_equals_the_plain_one_and_is_the_same_alone() {
    let heads = Heads {
        query: 6,
        key: 2,
        size: 24,
    };
    let page = |rows: usize, seed| (random(&[rows, 48], seed), random(&[rows, 48], seed + 50));
    let [trunk, shared] = [page(70, 0), page(3, 1)];
    let caches = [
        vec![trunk.clone(), page(1, 2)],
        vec![trunk.clone(), shared.clone(), page(20, 3)],
        vec![trunk, shared, page(2, 4)],
        vec![page(5, 5)],
    ];
    let sequences: Vec<_> = [0..1, 1..23, 23..24, 24..29]
        .into_iter()
        .zip(caches.iter().map(Vec::as_slice))
        .collect();
    let q = (random(&[29, 144], 6) * 9.0).unwrap();
    for causal in [true, false] {
        let all = attention_to_pages(&q, &sequences, heads, causal).unwrap();
        assert!(relative_error(&all, &paged::plain(&q, &sequences, heads, causal).unwrap()) < 1e-5);
        let alone = attention_to_pages(
            &q.narrow(0, 23, 1).unwrap(),
            &[(0..1, &caches[2])],
            heads,
            causal,
        );
        assert_eq!(values(&alone.unwrap()), values(&all.get(23).unwrap()));
    }
}

#[test]
fn cross_entropy_through_the_output_layer() {
    let (weight, bias) = (random(&[45, 13], 50), random(&[45], 51));
    let packed = frozen(&weight, Precision::F32);
    let targets: Vec<u32> = (0..140).map(|row| row * 7 % 45).collect();
    check(
        &[&[140, 13]],
        |t| frozen_cross_entropy(&t[0], &packed, Some(&values(&bias)), &targets),
        |t| cross_entropy(&dense_linear(&t[0], &weight, Some(&bias), None)?, &targets),
    );
}

#[test]
fn a_hopeless_target_has_a_finite_loss() {
    let weight = frozen(
        &Tensor::new(&[[300.0_f32], [0.0]], &Device::Cpu).unwrap(),
        Precision::F32,
    );
    let hidden = Tensor::new(&[[1.0_f32]], &Device::Cpu).unwrap();
    assert_eq!(
        values(&frozen_cross_entropy(&hidden, &weight, None, &[1]).unwrap()),
        [300.0]
    );
}
