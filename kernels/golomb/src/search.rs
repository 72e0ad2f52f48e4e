//! A whole search: which methods run, and when it ends.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use sidestep_device::{Backend, DeviceError, Progress, Workload};

use crate::construct::Construct;
use crate::engine::Engine;
use crate::exact::Exact;
use crate::memetic::{self, Memetic};
use crate::stage::{Best, Origin, Stage};
use crate::{Method, Rulers, Settings, SettingsError};

/// Progress is counted in this many parts.
const PARTS: u64 = 1000;

/// Why a search cannot start.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum StartError {
    /// It was asked for something beyond its limits.
    #[error(transparent)]
    Settings(#[from] SettingsError),
    /// Its back end cannot run.
    #[error(transparent)]
    Device(#[from] DeviceError),
}

/// Why a search ended. Jobs carry it, so the order of the variants is part of their format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// Its methods had nothing more to try.
    Finished,
    /// It reached its target.
    Target,
    /// It used up its seconds or its steps.
    Limit,
    /// Its caller stopped stepping it.
    Interrupted,
}

/// What a search found. Jobs carry it, so the order of the fields is part of their format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The shortest rulers that it saw.
    pub rulers: Rulers,
    /// What found them.
    pub origin: Origin,
    /// Whether an exact search ran to its end, and so showed that no ruler is shorter.
    pub proven_optimal: bool,
    /// Why it ended.
    pub ending: Ending,
    /// The steps that it took. As [`Settings::steps`], they repeat it on the same back end.
    pub steps: u64,
    /// The members of its memetic search, if it had one.
    pub population: Option<u32>,
    /// The time that it took, with that of starting its back end.
    pub seconds: f64,
}

/// A search under way. Its progress is in thousandths, and its figure is the best length so far.
pub struct Search {
    settings: Settings,
    began: Instant,
    engine: Engine,
    stages: VecDeque<Box<dyn Stage>>,
    population: Option<u32>,
    best: Best,
    steps: u64,
    ending: Option<Ending>,
}

impl Search {
    /// Checks the settings, and starts the back end and the clock.
    pub fn new(settings: Settings, backend: Backend) -> Result<Self, StartError> {
        settings.validate()?;
        let (began, shape, engine) = (Instant::now(), settings.shape(), Engine::new(backend)?);
        let (is_exact, is_memetic) = match settings.method {
            Method::Auto if shape.rulers == 1 && shape.order <= engine.provable_order() => {
                (true, false)
            }
            Method::Auto => (false, memetic::can_beat_constructions(shape)),
            method => (method == Method::Exact, method == Method::Memetic),
        };
        let population = is_memetic
            .then(|| settings.population.unwrap_or(memetic::default_population(&engine) as u32));

        let mut stages = VecDeque::<Box<dyn Stage>>::new();
        if settings.method != Method::Memetic {
            stages.push_back(Box::new(Construct::new(shape)));
        }
        if is_exact {
            stages.push_back(Box::new(Exact::new(shape.order)));
        }
        if let Some(population) = population {
            stages.push_back(Box::new(Memetic::new(shape, population as usize, settings.seed)));
        }
        let best = Best::greedy(shape);
        Ok(Self { settings, began, engine, stages, population, best, steps: 0, ending: None })
    }

    /// The share that is used of the seconds or of the steps, whichever is greater.
    fn spent(&self) -> f64 {
        let of_time =
            self.settings.time_limit().map(|limit| self.began.elapsed().div_duration_f64(limit));
        let of_steps = self.settings.steps.map(|limit| self.steps as f64 / limit as f64);
        of_time.into_iter().chain(of_steps).fold(0.0, f64::max)
    }
}

impl Workload for Search {
    type Output = Outcome;

    fn step(&mut self) -> Result<ControlFlow<(), Progress>, DeviceError> {
        let (Some(stage), None) = (self.stages.front_mut(), self.ending) else {
            return Ok(ControlFlow::Break(()));
        };
        // Any stage before the last is brief, so only the last one's share counts.
        let share = match stage.step(&self.engine, &mut self.best)? {
            ControlFlow::Continue(share) if self.stages.len() == 1 => share,
            ControlFlow::Continue(_) => 0.0,
            ControlFlow::Break(()) => {
                self.stages.pop_front();
                0.0
            }
        };
        self.steps += 1;

        let (spent, length) = (self.spent(), self.best.length());
        self.ending = if self.stages.is_empty() {
            Some(Ending::Finished)
        } else if self.settings.target.is_some_and(|target| length <= target) {
            Some(Ending::Target)
        } else {
            (spent >= 1.0).then_some(Ending::Limit)
        };
        Ok(match self.ending {
            Some(_) => ControlFlow::Break(()),
            None => ControlFlow::Continue(Progress {
                done: (share.max(spent) * PARTS as f64) as u64,
                total: Some(PARTS),
                figure: Some(length.into()),
            }),
        })
    }

    fn finish(self) -> Result<Outcome, DeviceError> {
        Ok(Outcome {
            rulers: self.best.rulers,
            origin: self.best.origin,
            proven_optimal: self.best.is_proven,
            ending: self.ending.unwrap_or(Ending::Interrupted),
            steps: self.steps,
            population: self.population,
            seconds: self.began.elapsed().as_secs_f64(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{OPTIMAL, search};

    #[test]
    fn auto_proves_small_orders_and_constructs_large_ones() {
        let [small, large] = [9, 20].map(|order| search(Settings::new(order), Backend::Cpu));
        assert_eq!((small.rulers.length(), small.proven_optimal), (OPTIMAL[9], true));
        assert_eq!((large.rulers.length(), large.proven_optimal), (OPTIMAL[20], false));
        assert_eq!((large.ending, large.population), (Ending::Finished, None));
    }

    #[test]
    fn auto_improves_on_constructed_disjoint_rulers() {
        let settings = Settings { disjoint: 3, steps: Some(30), ..Settings::new(5) };
        let outcome = search(Settings { population: Some(4), ..settings }, Backend::Cpu);
        assert_eq!((outcome.origin, outcome.ending), (Origin::Memetic, Ending::Limit));
        assert_eq!((outcome.rulers.all().len(), outcome.proven_optimal), (3, false));
    }

    #[test]
    fn an_exact_search_that_is_one_step_short_proves_nothing() {
        let settings = Settings { method: Method::Exact, ..Settings::new(8) };
        let whole = search(settings, Backend::Cpu);
        let short = search(Settings { steps: Some(whole.steps - 1), ..settings }, Backend::Cpu);
        assert_eq!((whole.proven_optimal, whole.ending), (true, Ending::Finished));
        assert_eq!((short.proven_optimal, short.ending), (false, Ending::Limit));
    }

    #[test]
    fn the_steps_of_an_interrupted_search_repeat_it() {
        let settings = Settings {
            method: Method::Memetic,
            steps: Some(1000),
            population: Some(2),
            ..Settings::new(14)
        };
        let watch = |progress: Progress| match progress.done {
            ..10 => ControlFlow::Continue(()),
            _ => ControlFlow::Break(()),
        };
        let first = Search::new(settings, Backend::Cpu).unwrap().run(watch).unwrap();
        assert_eq!(first.ending, Ending::Interrupted);
        let settings = Settings { steps: Some(first.steps), ..settings };
        assert_eq!(search(settings, Backend::Cpu).rulers, first.rulers);
        assert_ne!(search(Settings { seed: 1, ..settings }, Backend::Cpu).rulers, first.rulers);
    }

    #[test]
    fn a_search_with_no_time_still_answers() {
        let settings = Settings { seconds: Some(1e-12), ..Settings::new(15) };
        let outcome = search(settings, Backend::Cpu);
        assert_eq!((outcome.ending, outcome.steps), (Ending::Limit, 1));
        assert_eq!(outcome.rulers.longest().len(), 15);
    }

    #[test]
    fn every_method_takes_the_smallest_orders() {
        for method in [Method::Auto, Method::Memetic, Method::Exact, Method::Construct] {
            for order in 1..=4 {
                let outcome = search(Settings { method, ..Settings::new(order) }, Backend::Cpu);
                assert_eq!(outcome.rulers.length(), OPTIMAL[order as usize], "{method:?}");
                assert_eq!(outcome.ending, Ending::Finished);
            }
        }
    }
}
