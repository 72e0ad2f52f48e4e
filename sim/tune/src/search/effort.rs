//! How large a search is.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::Genome;
use crate::batch::{Batch, Candidate, Flaws, Meter, Trial};
use crate::cost::training_limit_s;

const DEFAULT_SECONDS: f32 = 60.0;
/// Measuring the pace takes this share of the time, within these limits.
const PROBE_SHARE: f64 = 0.01;
const PROBE_S: [f64; 2] = [0.01, 0.3];
/// It starts this many drives, which fill any GPU.
const PROBE_DRIVES: usize = 1 << 14;
/// The share of its time limit that a drive in training is expected to take, until some have been driven.
const USUAL_SHARE: f64 = 0.4;
/// A generation has this many times more rule bases than each has drives, and there are about as many
/// generations as the root of their product.
const SHAPE: f64 = 3.0;
const POPULATIONS: [f64; 2] = [8.0, 512.0];

/// The size of a search. What is left open follows from the time, and from how fast drives go.
#[derive(Clone, Serialize, Deserialize)]
pub struct Effort {
    /// The time to take, validation included.
    pub seconds: Option<f32>,
    /// How many generations to run instead.
    pub generations: Option<u32>,
    /// The rule bases in each generation.
    pub population: Option<u16>,
    /// The drives of each of those.
    pub drives: Option<u16>,
    /// The most worlds to validate in.
    pub held_out: Option<u32>,
}

/// How fast a back end drives a robot.
#[derive(Clone, Copy)]
pub struct Pace {
    /// The seconds of driving that it simulates in a second.
    pub speed_up: f64,
    /// How long a drive in training is expected to be.
    pub drive_s: f64,
}

impl Pace {
    /// Drives the courses of `batch` by the first rules, for a small part of `duration`.
    pub fn measure(
        batch: &Batch,
        genome: &Genome,
        flaws: &[Flaws],
        duration: Duration,
    ) -> Result<Self> {
        let (Batch { robot, courses, .. }, first) = (batch, [Candidate::new(&genome.start)]);
        let trial = |index: usize| {
            let (course, flaws) = (index % courses.len(), flaws[index % flaws.len()]);
            let limit_s = training_limit_s(robot, &courses[course]);
            Trial { course: course as u32, seed: index as u32, limit_s, arming_tick: 0, flaws }
        };
        let trials: Vec<Trial> = (0..PROBE_DRIVES).map(trial).collect();
        // A GPU compiles or loads its kernels when they are first run.
        batch.run(&first, &genome.bindings, &[Trial { limit_s: 0.0, ..trials[0] }])?;
        let (meter, began) = (Meter::default(), Instant::now());
        let probe_s = (PROBE_SHARE * duration.as_secs_f64()).clamp(PROBE_S[0], PROBE_S[1]);
        meter.end_at(began + Duration::from_secs_f64(probe_s));
        batch.share_out(&first, &genome.bindings, &trials, (None, &meter))?;
        let limits_s: f64 = trials.iter().map(|trial| f64::from(trial.limit_s)).sum();
        Ok(Self {
            speed_up: meter.ticks() as f64 * f64::from(robot.tick_s())
                / began.elapsed().as_secs_f64(),
            drive_s: USUAL_SHARE * limits_s / trials.len() as f64,
        })
    }
}

impl Effort {
    pub(super) fn duration(&self) -> Duration {
        Duration::from_secs_f32(self.seconds.unwrap_or(DEFAULT_SECONDS))
    }

    /// Whether anything is left to follow from the [`Pace`].
    pub(super) fn needs_pace(&self) -> bool {
        self.generations.is_none() || self.population.is_none() || self.drives.is_none()
    }

    /// The population and the drives of each, for a search of this `duration`.
    pub(super) fn size(&self, pace: Option<Pace>, duration: Duration) -> [usize; 2] {
        let drives = pace.map_or(0.0, |it| it.speed_up * duration.as_secs_f64() / it.drive_s);
        let generation = drives.cbrt().powi(2);
        let usual = (SHAPE * generation).sqrt().clamp(POPULATIONS[0], POPULATIONS[1]) as usize;
        let population = self.population.map_or(usual / 8 * 8, usize::from).next_multiple_of(2);
        let usual = (generation / population as f64).clamp(1.0, POPULATIONS[1]).round() as usize;
        [population, self.drives.map_or(usual, usize::from)]
    }
}
