//! The matrix adaptation evolution strategy of Beyer and Sendhoff (2017), with mirrored samples.
//!
//! It learns what CMA-ES does, but adapts a square root of the covariance, so it never has to
//! decompose a matrix. It starts at the origin, and minimises.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

/// With more dimensions, the matrix is left out. Its size and the generations that it takes to
/// learn both grow as their square.
const MAX_MATRIX_SIZE: usize = 1024;

/// A standard normal vector, and the step from the mean that the matrix transforms it to.
struct Sample {
    normal: Vec<f64>,
    shaped: Vec<f64>,
}

pub(crate) struct Strategy {
    pub mean: Vec<f64>,
    step_size: f64,
    /// By rows. With none, it is the identity.
    matrix: Vec<Vec<f64>>,
    /// The evolution path: an exponentially weighted sum of the mean's untransformed steps.
    path: Vec<f64>,
    /// The weights of the better half of a generation, best first.
    weights: Vec<f64>,
    samples: Vec<Sample>,
}

fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(a, b)| a * b).sum()
}

fn add_scaled(sum: &mut [f64], scale: f64, vector: &[f64]) {
    sum.iter_mut().zip(vector).for_each(|(sum, x)| *sum += scale * x);
}

impl Strategy {
    /// `population` is at least 2.
    pub fn new(dimensions: usize, population: usize, step_size: f64) -> Self {
        let half = population / 2;
        let weights: Vec<f64> =
            (1..=half).map(|rank| ((half as f64 + 0.5) / rank as f64).ln()).collect();
        let total: f64 = weights.iter().sum();
        let unit = |row: usize| (0..dimensions).map(|column| f64::from(row == column)).collect();
        Self {
            mean: vec![0.0; dimensions],
            step_size,
            matrix: (0..dimensions).filter(|_| dimensions <= MAX_MATRIX_SIZE).map(unit).collect(),
            path: vec![0.0; dimensions],
            weights: weights.into_iter().map(|weight| weight / total).collect(),
            samples: Vec::new(),
        }
    }

    fn shape(&self, normal: &[f64]) -> Vec<f64> {
        if self.matrix.is_empty() {
            return normal.into();
        }
        self.matrix.iter().map(|row| dot(row, normal)).collect()
    }

    /// The points of the next generation, in pairs on opposite sides of the mean.
    pub fn ask(&mut self, rng: &mut ChaCha8Rng) -> Vec<Vec<f64>> {
        let pair = |_| {
            let normal: Vec<f64> = self.mean.iter().map(|_| rng.sample(StandardNormal)).collect();
            let opposite = normal.iter().map(|x| -x).collect();
            [normal, opposite].map(|normal| Sample { shaped: self.shape(&normal), normal })
        };
        self.samples = self.weights.iter().flat_map(pair).collect();
        let point = |sample: &Sample| {
            let mut point = self.mean.clone();
            add_scaled(&mut point, self.step_size, &sample.shaped);
            point
        };
        self.samples.iter().map(point).collect()
    }

    /// Learns from the cost of each of those points.
    pub fn tell(&mut self, costs: &[f64]) {
        let mut ranked: Vec<(&f64, &Sample)> = costs.iter().zip(&self.samples).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(b.0));
        let best = || self.weights.iter().zip(ranked.iter().map(|&(_, sample)| sample));

        // The paper's learning rates, from the dimensions and the effective number of parents.
        let (size, parents) = (self.mean.len() as f64, dot(&self.weights, &self.weights).recip());
        let path_rate = (parents + 2.0) / (size + parents + 5.0);
        let rank_one = 2.0 / ((size + 1.3).powi(2) + parents);
        let rank_many = 2.0 * (parents - 2.0 + parents.recip()) / ((size + 2.0).powi(2) + parents);
        let rank_many = rank_many.min(1.0 - rank_one);

        self.path.iter_mut().for_each(|x| *x *= 1.0 - path_rate);
        let path_scale = (parents * path_rate * (2.0 - path_rate)).sqrt();
        for (weight, sample) in best() {
            add_scaled(&mut self.mean, self.step_size * weight, &sample.shaped);
            add_scaled(&mut self.path, path_scale * weight, &sample.normal);
        }
        for (index, row) in self.matrix.iter_mut().enumerate() {
            let shaped_path = dot(row, &self.path);
            row.iter_mut().for_each(|x| *x *= 1.0 - 0.5 * (rank_one + rank_many));
            add_scaled(row, 0.5 * rank_one * shaped_path, &self.path);
            for (weight, sample) in best() {
                add_scaled(row, 0.5 * rank_many * weight * sample.shaped[index], &sample.normal);
            }
        }
        self.step_size *= (0.5 * path_rate * (dot(&self.path, &self.path) / size - 1.0)).exp();
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn it_finds_the_bottom_of_a_narrow_slanted_valley() {
        // The valley is a thousand times longer than it is wide, and along no axis.
        let cost = |point: &[f64]| {
            let along = point.iter().map(|x| x - 1.0).sum::<f64>() / point.len() as f64;
            along.powi(2) + 1e6 * point.iter().map(|x| (x - 1.0 - along).powi(2)).sum::<f64>()
        };
        let (mut strategy, rng) = (Strategy::new(8, 24, 0.5), &mut ChaCha8Rng::seed_from_u64(1));
        for _ in 0..400 {
            let costs: Vec<f64> = strategy.ask(rng).iter().map(|point| cost(point)).collect();
            strategy.tell(&costs);
        }
        assert!(strategy.mean.iter().all(|x| (x - 1.0).abs() < 1e-3), "{:?}", strategy.mean);
    }

    #[test]
    fn it_goes_downhill_in_more_dimensions_than_a_matrix_could_hold() {
        let (mut strategy, rng) =
            (Strategy::new(100_000, 16, 0.5), &mut ChaCha8Rng::seed_from_u64(1));
        for _ in 0..5 {
            let costs: Vec<f64> = strategy.ask(rng).iter().map(|at| at.iter().sum()).collect();
            strategy.tell(&costs);
        }
        assert!(strategy.mean.iter().sum::<f64>() < -300.0);
    }
}
