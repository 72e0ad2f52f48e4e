//! An evolution strategy with mirrored samples, a step size for each gene, momentum and averaging.
//!
//! The mean and the step sizes follow the better half of each generation, as in separable CMA-ES. It
//! starts at the origin, and minimises. Several generations may be asked for before the first is told of.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

/// The mean moves by this share of each generation's step, and by this multiple of their moving average,
/// which forgets at this rate. So it gathers speed only where the steps agree.
const DIRECT_GAIN: f64 = 0.7;
const MOMENTUM_GAIN: f64 = 1.5;
const MOMENTUM_RATE: f64 = 0.12;
/// The learning rate of the logarithm of a step size, for each root of the population.
const STEP_RATE: f64 = 0.022;
/// After this many generations, all those rates fall as the inverse of the generations (Robbins and Monro).
/// Otherwise noise and late news would keep the mean from settling.
const FULL_RATE_GENERATIONS: f64 = 60.0;
/// A step size stays within these multiples of the first. Selection by noise alone would let it drift.
const STEP_LIMITS: [f64; 2] = [0.1, 2.0];
/// The result is the mean's average over about one part in this many of the generations, the last.
const AVERAGED_PARTS: f64 = 8.0;

/// The points of one generation, in pairs on opposite sides of the mean.
pub(crate) struct Samples {
    pub points: Vec<Vec<f64>>,
    /// For each pair, a standard normal vector. The first of the pair is that times the step sizes away.
    normals: Vec<Vec<f64>>,
    step_sizes: Vec<f64>,
}

pub(crate) struct Strategy {
    /// Noise keeps the mean wandering round the optimum, and averaging it (Polyak) takes most of that out.
    pub average: Vec<f64>,
    mean: Vec<f64>,
    velocity: Vec<f64>,
    step_sizes: Vec<f64>,
    first_step: f64,
    /// The weights of the better half of a generation, best first.
    weights: Vec<f64>,
    generations: u32,
}

impl Strategy {
    /// `population` is even, and at least 2.
    pub fn new(dimensions: usize, population: usize, first_step: f64) -> Self {
        let (half, zeros) = (population / 2, vec![0.0; dimensions]);
        let weights: Vec<f64> =
            (1..=half).map(|rank| ((half as f64 + 0.5) / rank as f64).ln()).collect();
        let total: f64 = weights.iter().sum();
        Self {
            average: zeros.clone(),
            mean: zeros.clone(),
            velocity: zeros,
            step_sizes: vec![first_step; dimensions],
            first_step,
            weights: weights.into_iter().map(|weight| weight / total).collect(),
            generations: 0,
        }
    }

    pub fn ask(&self, rng: &mut ChaCha8Rng) -> Samples {
        let normal = |_| self.mean.iter().map(|_| rng.sample(StandardNormal)).collect();
        let normals: Vec<Vec<f64>> = self.weights.iter().map(normal).collect();
        let point = |normal: &[f64], sign: f64| {
            let genes = self.mean.iter().zip(&self.step_sizes).zip(normal);
            genes.map(|((mean, size), normal)| mean + sign * size * normal).collect()
        };
        let points = normals.iter().flat_map(|normal| [point(normal, 1.0), point(normal, -1.0)]);
        Samples { points: points.collect(), normals, step_sizes: self.step_sizes.clone() }
    }

    /// Learns from the cost of each of those points.
    pub fn tell(&mut self, samples: &Samples, costs: &[f64]) {
        let mut ranked = Vec::from_iter(0..costs.len());
        ranked.sort_by(|&a, &b| costs[a].total_cmp(&costs[b]));
        self.generations += 1;
        let average_rate = AVERAGED_PARTS / (f64::from(self.generations) + AVERAGED_PARTS - 1.0);
        let decay = (FULL_RATE_GENERATIONS / f64::from(self.generations)).min(1.0);
        let step_rate = decay * STEP_RATE * (costs.len() as f64).sqrt();
        for gene in 0..self.mean.len() {
            // How far the better half lies from the mean, and how much more widely than all.
            let (mut shift, mut widening) = (0.0, 0.0);
            for (weight, &index) in self.weights.iter().zip(&ranked) {
                let normal = samples.normals[index / 2][gene];
                shift += weight * if index % 2 == 0 { normal } else { -normal };
                widening += weight * normal * normal;
            }
            let squares = samples.normals.iter().map(|normal| normal[gene].powi(2));
            widening -= squares.sum::<f64>() / samples.normals.len() as f64;

            let step = shift * samples.step_sizes[gene];
            self.velocity[gene] += MOMENTUM_RATE * (step - self.velocity[gene]);
            self.mean[gene] += decay * (DIRECT_GAIN * step + MOMENTUM_GAIN * self.velocity[gene]);
            self.average[gene] += average_rate * (self.mean[gene] - self.average[gene]);
            let [least, most] = STEP_LIMITS.map(|it| it * self.first_step);
            self.step_sizes[gene] =
                (self.step_sizes[gene] * (step_rate * widening).exp()).clamp(least, most);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use rand::SeedableRng;

    use super::*;

    /// The cost of the result after so many generations, with three under way at once. The optimum is at
    /// 1 in every gene, and the steepest is a hundred times as steep as the flattest.
    fn search(generations: usize, noise: f64) -> f64 {
        let cost = |point: &[f64]| {
            let terms =
                point.iter().zip(0..).map(|(x, at)| 0.6_f64.powi(at % 10) * (x - 1.0).powi(2));
            terms.sum::<f64>()
        };
        let (mut strategy, rng) = (Strategy::new(30, 64, 0.5), &mut ChaCha8Rng::seed_from_u64(1));
        let mut under_way = VecDeque::from([(); 3].map(|()| strategy.ask(rng)));
        for _ in 0..generations {
            let samples = under_way.pop_front().unwrap();
            let noisy =
                |point: &Vec<f64>| cost(point) + noise * rng.sample::<f64, _>(StandardNormal);
            strategy.tell(&samples, &Vec::from_iter(samples.points.iter().map(noisy)));
            under_way.push_back(strategy.ask(rng));
        }
        cost(&strategy.average)
    }

    #[test]
    fn it_finds_the_bottom_of_a_valley() {
        assert!(search(0, 0.0) > 7.0 && search(200, 0.0) < 0.01, "{}", search(200, 0.0));
    }

    #[test]
    fn under_noise_a_longer_search_still_does_better() {
        let costs = [50, 200, 1600].map(|generations| search(generations, 3.0));
        assert!(costs[1] < 0.7 * costs[0] && costs[2] < 0.5 * costs[1], "{costs:?}");
    }

    #[test]
    fn it_goes_downhill_in_very_many_dimensions() {
        let (mut strategy, rng) =
            (Strategy::new(100_000, 16, 0.5), &mut ChaCha8Rng::seed_from_u64(1));
        for _ in 0..5 {
            let samples = strategy.ask(rng);
            strategy
                .tell(&samples, &Vec::from_iter(samples.points.iter().map(|at| at.iter().sum())));
        }
        assert!(strategy.average.iter().sum::<f64>() < -300.0);
    }
}
