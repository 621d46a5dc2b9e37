//! How well strategies were predicted.

use hearken_dialogue::Strategy;

const STRATEGIES: usize = Strategy::ALL.len();
const BIAS_ROUNDS: usize = 20;

/// Counts of rows by `[reference][predicted]`, over the strategies that occur on either side.
pub(super) struct Confusion(Vec<Vec<f64>>);

impl Confusion {
    /// Counts `(reference, predicted)` pairs. There is no matrix without any.
    pub(super) fn new(pairs: impl Iterator<Item = (Strategy, Strategy)>) -> Option<Self> {
        let mut counts = [[0.0; STRATEGIES]; STRATEGIES];
        for (reference, predicted) in pairs {
            counts[reference.index()][predicted.index()] += 1.0;
        }
        let occurs = |&i: &usize| (0..STRATEGIES).any(|j| counts[i][j] + counts[j][i] > 0.0);
        let seen: Vec<usize> = (0..STRATEGIES).filter(occurs).collect();
        let row = |&i: &usize| seen.iter().map(|&j| counts[i][j]).collect();
        (!seen.is_empty()).then(|| Self(seen.iter().map(row).collect()))
    }

    /// The share of rows predicted rightly, from 0 to 1.
    pub(super) fn accuracy(&self) -> f64 {
        let right: f64 = self.0.iter().enumerate().map(|(i, row)| row[i]).sum();
        right / self.0.iter().flatten().sum::<f64>()
    }

    /// The mean of each strategy's F1, from 0 to 1.
    pub(super) fn macro_f1(&self) -> f64 {
        let f1 = |(i, row): (usize, &Vec<f64>)| {
            let predicted: f64 = self.0.iter().map(|other| other[i]).sum();
            2.0 * row[i] / (predicted + row.iter().sum::<f64>())
        };
        mean(&self.0.iter().enumerate().map(f1).collect::<Vec<_>>())
    }

    /// Preference bias (Kang et al. 2024): the spread of the strategies' Bradley-Terry strengths.
    pub(super) fn bias(&self) -> f64 {
        let mut strengths = vec![1.0; self.0.len()];
        for _ in 0..BIAS_ROUNDS {
            for i in 0..strengths.len() {
                strengths[i] = self.updated_strength(i, &strengths);
            }
            let scale = mean(&strengths);
            strengths.iter_mut().for_each(|p| *p /= scale);
        }
        let squares: Vec<f64> = strengths.iter().map(|p| (p - 1.0).powi(2)).collect();
        mean(&squares).sqrt()
    }

    /// A strategy wins where it is predicted and loses where it is the reference.
    /// One that never wins falls to 0, and one that never loses keeps its strength.
    fn updated_strength(&self, i: usize, strengths: &[f64]) -> f64 {
        let (mut wins, mut losses) = (0.0, 0.0);
        for (j, other) in strengths.iter().enumerate() {
            let both = strengths[i] + other;
            if both > 0.0 {
                wins += self.0[j][i] * other / both;
                losses += self.0[i][j] / both;
            }
        }
        if losses > 0.0 {
            wins / losses
        } else {
            strengths[i]
        }
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
