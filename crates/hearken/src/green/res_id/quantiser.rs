//! GREEN eq. 1–3: the RQ-VAE's encoder and its residual quantisation by cosine distance.
//!
//! The latent vector is a part for the topic followed by a part for the reply. The levels before
//! [`strategy_level`] are trained while the second part is zero, so they code the topic alone.

use hearken_nn::{Init, Linear, Params, Result, Tensor, select_rows};

use super::encoders::WIDTH;
use super::features::GAIN;
use crate::recipe::Codes;
use crate::vectors::{products, unit_rows};

const TOPIC: usize = 64;
const REPLY: usize = 32;
/// The size of a latent vector and of a code's.
pub const LATENT: usize = TOPIC + REPLY;

/// The level, from 0, that first sees the reply and is trained to code its strategy.
pub fn strategy_level(codes: Codes) -> usize {
    (codes.length - 1).min(2)
}

/// The name of a level's codebook among the weights.
pub fn codebook_name(level: usize) -> String {
    format!("quantiser.codebook.{level}")
}

/// Eq. 3: the cosine distance from each row of `x` to each code, `[rows, codes]`.
pub fn distances(x: &Tensor, codebook: &Tensor) -> Result<Tensor> {
    Ok(products(&unit_rows(x)?, &unit_rows(codebook)?)?.affine(-1.0, 1.0)?)
}

/// Eq. 2: each row's nearest code.
pub fn nearest(x: &Tensor, codebook: &Tensor) -> Result<Vec<u32>> {
    Ok(distances(&x.detach(), &codebook.detach())?
        .argmin(1)?
        .to_vec1()?)
}

/// Eq. 1: each row's codes, one from each codebook for what those before it left over.
pub fn quantise(latent: &Tensor, codebooks: &[Tensor]) -> Result<Vec<Vec<u32>>> {
    let mut ids = vec![Vec::new(); latent.dim(0)?];
    let mut residual = latent.detach();
    for codebook in codebooks {
        let codes = nearest(&residual, codebook)?;
        residual = (residual - select_rows(codebook, &codes)?)?;
        ids.iter_mut()
            .zip(codes)
            .for_each(|(id, code)| id.push(code));
    }
    Ok(ids)
}

/// The trained codebooks, each `[codes, LATENT]`.
pub fn codebooks(params: &Params, codes: Codes) -> Result<Vec<Tensor>> {
    let codebook = |level| params.get(&codebook_name(level), &[codes.size, LATENT], Init::Zeros);
    (0..codes.length).map(codebook).collect()
}

/// The RQ-VAE's encoder.
pub struct Latent {
    topic: Linear,
    reply: Option<Linear>,
}

impl Latent {
    /// For sentence vectors of `width`. The part for the reply is zero unless `with_reply`.
    pub fn new(params: &Params, width: usize, with_reply: bool) -> Result<Self> {
        let reply = || Linear::new(params, "quantiser.reply", WIDTH, REPLY);
        Ok(Self {
            topic: Linear::new(params, "quantiser.topic", width, TOPIC)?,
            reply: with_reply.then(reply).transpose()?,
        })
    }

    /// `[rows, LATENT]`, from topic vectors and vectors of the shared space.
    pub fn forward(&self, topics: &Tensor, matching: &Tensor) -> Result<Tensor> {
        let part = |layer: &Linear, x: &Tensor| unit_rows(&layer.forward(&(x * f64::from(GAIN))?)?);
        let topic = part(&self.topic, topics)?;
        Ok(match &self.reply {
            Some(layer) => Tensor::cat(&[topic, part(layer, matching)?], 1)?,
            None => topic.pad_with_zeros(1, 0, REPLY)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use hearken_nn::Device;

    use super::*;
    use crate::vectors::matrix;

    fn rows<const N: usize>(rows: [[f32; 2]; N]) -> Tensor {
        matrix(rows, &Device::Cpu).unwrap()
    }

    #[test]
    fn equation_3_ignores_length() {
        let found = distances(
            &rows([[3.0, 4.0]]),
            &rows([[2.0, 0.0], [-6.0, -8.0], [0.3, 0.4]]),
        );
        let found = found.unwrap().to_vec2::<f32>().unwrap().remove(0);
        for (found, expected) in found.into_iter().zip([0.4, 2.0, 0.0]) {
            assert!((found - expected).abs() < 1e-6, "{found}");
        }
    }

    #[test]
    fn equation_2_takes_the_nearest_by_angle() {
        let codebook = rows([[1.0, 0.5], [9.0, 9.0]]);
        assert_eq!(
            nearest(&rows([[1.0, 1.0], [9.0, 5.0]]), &codebook).unwrap(),
            [1, 0]
        );
    }

    #[test]
    fn equation_1_codes_what_the_level_before_left() {
        let codebooks = [
            rows([[0.0, 4.0], [4.0, 0.0]]),
            rows([[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0]]),
        ];
        let ids = quantise(&rows([[4.0, 1.0], [3.0, 0.1], [1.0, 4.0]]), &codebooks).unwrap();
        assert_eq!(ids, [[1, 1], [1, 2], [0, 0]]);
    }
}
