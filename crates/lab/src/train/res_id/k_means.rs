//! Starts a codebook at the centres of its residuals.

use anyhow::Result;
use hearken::internals::green::res_id::quantiser::nearest;
use hearken::internals::vectors::{blend, matrix};
use hearken_nn::Tensor;
use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};

const ROUNDS: usize = 6;

/// `[count, width]` from the rows of `points`, which go to centres by cosine distance. A centre
/// that gets none starts again from a random point.
pub(super) fn k_means(points: &Tensor, count: usize, rng: &mut impl Rng) -> Result<Tensor> {
    let rows: Vec<Vec<f32>> = points.to_vec2()?;
    let mut shuffled: Vec<_> = rows.iter().collect();
    shuffled.shuffle(rng);
    let mut centres = matrix(shuffled.into_iter().cycle().take(count), points.device())?;
    for _ in 0..ROUNDS {
        let mut members = vec![Vec::new(); count];
        for (row, centre) in rows.iter().zip(nearest(points, &centres)?) {
            members[centre as usize].push(row);
        }
        let mean = |members: &Vec<&Vec<f32>>| match members.first() {
            None => rows.choose(rng).expect("there is a point").clone(),
            Some(first) => {
                let share = (members.len() as f32).recip();
                members
                    .iter()
                    .fold(vec![0.0; first.len()], |sum, row| blend(&sum, share, row))
            }
        };
        centres = matrix(members.iter().map(mean), points.device())?;
    }
    Ok(centres)
}

#[cfg(test)]
mod tests {
    use hearken_nn::Device;
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn two_clusters_give_their_means() {
        let points = matrix(
            [[4.0, 0.5], [0.5, 2.0], [2.0, -0.5], [-0.5, 6.0]],
            &Device::Cpu,
        )
        .unwrap();
        let centres = k_means(&points, 2, &mut rand_chacha::ChaCha8Rng::seed_from_u64(0)).unwrap();
        let mut centres: Vec<Vec<f32>> = centres.to_vec2().unwrap();
        centres.sort_by(|a, b| a[0].total_cmp(&b[0]));
        assert_eq!(centres, [[0.0, 4.0], [3.0, 0.0]]);
    }
}
