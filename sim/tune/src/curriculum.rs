//! Which trials a generation drives. It spends them where they tell candidates apart.

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand_chacha::ChaCha8Rng;
use sidestep_world::Outcome;

use crate::batch::{Batch, Flaws, Report, Trial};
use crate::cost::{Tally, training_limit_s};

/// A course is drawn in proportion to the root of this floor plus the standard deviation of its cost
/// among candidates. That starts from a guess, and learns at this rate.
const MIN_SPREAD: f64 = 0.02;
const FIRST_SPREAD: f64 = 0.25;
const SPREAD_RATE: f64 = 0.6;
/// A drive is cut short at this multiple of the median drive's time, each as a share of its own limit.
const MAX_MEDIANS: f32 = 2.5;

pub(crate) struct Curriculum<'a> {
    batch: &'a Batch<'a>,
    spreads: Vec<f64>,
    limit_share: f32,
}

impl<'a> Curriculum<'a> {
    pub fn new(batch: &'a Batch<'a>) -> Self {
        Self { batch, spreads: vec![FIRST_SPREAD; batch.courses.len()], limit_share: 1.0 }
    }

    /// `count` trials, which take the `flaws` in turn.
    pub fn draw(&self, count: usize, flaws: &[Flaws], rng: &mut ChaCha8Rng) -> Vec<Trial> {
        let odds = WeightedIndex::new(self.spreads.iter().map(|it| (it + MIN_SPREAD).sqrt()));
        let (odds, Batch { robot, courses, .. }) = (odds.expect("there is a course"), self.batch);
        let trial = |&flaws: &Flaws| {
            let index = rng.sample(&odds);
            // A wander has no end to be late for.
            let share = if courses[index].goal.is_some() { self.limit_share } else { 1.0 };
            let limit_s = share * training_limit_s(robot, &courses[index]);
            Trial { course: index as u32, seed: rng.random(), limit_s, arming_tick: 0, flaws }
        };
        flaws.iter().cycle().take(count).map(trial).collect()
    }

    /// Learns from each of a generation's trials, with the report of each candidate that drove it.
    pub fn learn(&mut self, driven: impl Iterator<Item = (Trial, Vec<Report>)>) {
        let (Batch { robot, courses, .. }, mut shares) = (self.batch, Vec::new());
        for (trial, reports) in driven.filter(|(_, reports)| !reports.is_empty()) {
            let (course, count) = (&courses[trial.course as usize], reports.len() as f64);
            let cost = |report| Tally::of(robot, [(course, report)].into_iter()).cost();
            let mean = reports.iter().map(cost).sum::<f64>() / count;
            let variance = reports.iter().map(|it| (cost(it) - mean).powi(2)).sum::<f64>() / count;
            let spread = &mut self.spreads[trial.course as usize];
            *spread += SPREAD_RATE * (variance.sqrt() - *spread);
            shares.extend(reports.iter().filter(|_| course.goal.is_some()).map(|report| {
                match report.outcome {
                    Outcome::Reached => report.time_s / training_limit_s(robot, course),
                    _ => 1.0,
                }
            }));
        }
        shares.sort_by(f32::total_cmp);
        self.limit_share =
            shares.get(shares.len() / 2).map_or(1.0, |it| (MAX_MEDIANS * it).min(1.0));
    }
}
