//! How large a search is, and when it ends.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sidestep_fuzzy::Backend;

const DEFAULT_SECONDS: f32 = 60.0;
/// Roughly how many drives a second a GPU does, and one thread. They set only the search's shape.
const GPU_RATE: f64 = 100_000.0;
const THREAD_RATE: f64 = 100.0;
/// A generation is meant to take no longer than this, since Ctrl-C waits for it.
const MAX_GENERATION_S: f64 = 5.0;
const SIDES: [f64; 2] = [8.0, 512.0];

/// The size of a search. What is left open follows from the time and the back end.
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
}

impl Effort {
    pub(super) fn duration(&self) -> Duration {
        Duration::from_secs_f32(self.seconds.unwrap_or(DEFAULT_SECONDS))
    }

    /// The population and the drives of each. Left open, they and the generations are about equal.
    pub(super) fn size(&self, backend: Backend) -> (usize, usize) {
        let rate = match backend {
            Backend::Cuda => GPU_RATE,
            Backend::Reference => 0.0,
            _ => THREAD_RATE * rayon::current_num_threads() as f64,
        };
        let side =
            (rate * self.duration().as_secs_f64()).cbrt().min((rate * MAX_GENERATION_S).sqrt());
        let side = (side.clamp(SIDES[0], SIDES[1]) as usize).next_multiple_of(2);
        let population = self.population.map_or(side, usize::from).next_multiple_of(2);
        (population, self.drives.map_or(side, usize::from))
    }
}

/// The time or the generations that are left.
pub struct Budget {
    generations: Option<u32>,
    began: Instant,
    /// How long after that the search must have ended.
    allowed: Duration,
    /// When the last generation began, and the longest that any has taken.
    last: Option<Instant>,
    longest: Duration,
}

impl Budget {
    /// For a run that `began` then, and needs `reserve` once its search has ended.
    pub fn new(effort: &Effort, began: Instant, reserve: Duration) -> Self {
        let allowed = effort.duration().saturating_sub(reserve);
        Self {
            generations: effort.generations,
            began,
            allowed,
            last: None,
            longest: Duration::ZERO,
        }
    }

    /// Call it before each generation. The first is always allowed its time.
    pub fn allows_another(&mut self, done: usize) -> bool {
        if let Some(last) = self.last.replace(Instant::now()) {
            self.longest = self.longest.max(last.elapsed());
        }
        match self.generations {
            Some(generations) => done < generations as usize,
            None => done == 0 || self.began.elapsed() + self.longest <= self.allowed,
        }
    }

    /// The share that has been spent.
    pub fn spent(&self, done: usize) -> f64 {
        let by_time = || self.began.elapsed().div_duration_f64(self.allowed);
        self.generations.map_or_else(by_time, |generations| done as f64 / f64::from(generations))
    }
}
