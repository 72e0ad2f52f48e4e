//! A search's settings, and their limits.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::rulers::Shape;
use crate::{construct, exact, memetic};

/// How rulers are looked for. Jobs carry it, so the order of the variants is part of their format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    /// The constructions, and then whichever search can do better than those.
    #[default]
    Auto,
    /// Tabu search and crossover in a population, with no help from the constructions.
    Memetic,
    /// Branch and bound, which proves that no ruler is shorter.
    Exact,
    /// The constructions of Singer and Bose.
    Construct,
}

/// A request for rulers. Jobs carry it, so the order of the fields is part of their format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// How many marks a ruler has.
    pub order: u32,
    /// How many rulers to find. No two have a difference in common.
    pub disjoint: u32,
    /// How to look for them.
    pub method: Method,
    /// The seed of the memetic search.
    pub seed: u64,
    /// Ends the search after this long. [`Self::time_limit`] gives the default.
    pub seconds: Option<f64>,
    /// Ends it after this many steps, which repeats a search that the clock ended.
    pub steps: Option<u64>,
    /// Ends it once no ruler is longer than this.
    pub target: Option<u32>,
    /// The members of the memetic search. By default, as many as keep the back end busy.
    pub population: Option<u32>,
}

/// Why settings are refused.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum SettingsError {
    /// A count is out of range.
    #[error("{name} must be from {least} to {most}, but is {given}")]
    Count {
        /// What is counted.
        name: &'static str,
        /// The minimum.
        least: u64,
        /// The maximum.
        most: u64,
        /// What was asked for.
        given: u64,
    },
    /// The time is not positive, or is too long.
    #[error(
        "the seconds must be above 0 and at most {most}, but are {0}",
        most = Settings::MAX_SECONDS
    )]
    Seconds(f64),
    /// Exact search was asked for several rulers.
    #[error("exact search finds one ruler, not {0} disjoint ones: use another method")]
    ExactDisjoint(u32),
}

impl Settings {
    /// The default time limit of a search that never ends by itself.
    pub const DEFAULT_TIME: Duration = Duration::from_secs(10);
    const MAX_SECONDS: f64 = 1e6;
    const MAX_RULERS: usize = 32;
    const MAX_MEMBERS: usize = 1 << 16;

    /// The defaults, for one ruler of `order` marks.
    pub fn new(order: u32) -> Self {
        Self {
            order,
            disjoint: 1,
            method: Method::Auto,
            seed: 0,
            seconds: None,
            steps: None,
            target: None,
            population: None,
        }
    }

    /// Checks every limit.
    pub fn validate(&self) -> Result<(), SettingsError> {
        let within = |name, given: u64, least: u64, most: usize| match most as u64 {
            most if (least..=most).contains(&given) => Ok(()),
            most => Err(SettingsError::Count { name, least, most, given }),
        };
        let (order, shape) = (self.order.into(), self.shape());
        within("the order", order, 1, construct::MAX_MARKS)?;
        within("the number of disjoint rulers", self.disjoint.into(), 1, Self::MAX_RULERS)?;
        within("the marks of all the rulers", shape.marks() as u64, 1, construct::MAX_MARKS)?;
        match self.method {
            Method::Exact if self.disjoint > 1 => {
                return Err(SettingsError::ExactDisjoint(self.disjoint));
            }
            Method::Exact => within("the order of an exact search", order, 1, exact::MAX_ORDER)?,
            Method::Memetic => {
                let name = "the pairs of marks in a memetic search";
                within(name, shape.differences() as u64, 0, memetic::MAX_DIFFERENCES)?;
            }
            Method::Auto | Method::Construct => {}
        }
        if let Some(population) = self.population {
            within("the population", population.into(), 2, Self::MAX_MEMBERS)?;
        }
        if let Some(steps) = self.steps {
            within("the steps", steps, 1, u32::MAX as usize)?;
        }
        match self.seconds {
            Some(seconds) if !(seconds > 0.0 && seconds <= Self::MAX_SECONDS) => {
                Err(SettingsError::Seconds(seconds))
            }
            _ => Ok(()),
        }
    }

    /// The time limit. Auto and memetic searches that are given neither seconds nor steps take
    /// [`Self::DEFAULT_TIME`].
    pub fn time_limit(&self) -> Option<Duration> {
        match (self.seconds, self.steps, self.method) {
            (Some(seconds), ..) => Duration::try_from_secs_f64(seconds).ok(),
            (None, None, Method::Auto | Method::Memetic) => Some(Self::DEFAULT_TIME),
            _ => None,
        }
    }

    /// Roughly how long the search would take on the processor, for choosing a back end.
    pub fn time_on_cpu(&self) -> Duration {
        let shape = self.shape();
        let is_brief = match self.method {
            Method::Construct => true,
            Method::Memetic => false,
            Method::Exact => shape.order <= exact::BRIEF_ORDER,
            Method::Auto if shape.rulers == 1 && shape.order <= exact::BRIEF_ORDER => true,
            Method::Auto => !memetic::can_beat_constructions(shape),
        };
        if is_brief { Duration::ZERO } else { self.time_limit().unwrap_or(Duration::MAX) }
    }

    pub(crate) fn shape(&self) -> Shape {
        Shape { order: self.order as usize, rulers: self.disjoint as usize }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_limit_holds_from_both_sides() {
        let shaped =
            |method, order, disjoint| Settings { method, disjoint, ..Settings::new(order) };
        let usual = Settings::new(5);
        let seconds = |seconds| Settings { seconds: Some(seconds), ..usual };
        let steps = |steps| Settings { steps: Some(steps), ..usual };
        let population = |population| Settings { population: Some(population), ..usual };
        for (allowed, refused) in [
            (Settings::new(1), Settings::new(0)),
            (Settings::new(256), Settings::new(257)),
            (shaped(Method::Auto, 3, 1), shaped(Method::Auto, 3, 0)),
            (shaped(Method::Auto, 3, 32), shaped(Method::Auto, 3, 33)),
            (shaped(Method::Auto, 128, 2), shaped(Method::Auto, 129, 2)),
            (usual, shaped(Method::Memetic, u32::MAX, u32::MAX)),
            (shaped(Method::Exact, 17, 1), shaped(Method::Exact, 18, 1)),
            (shaped(Method::Exact, 4, 1), shaped(Method::Exact, 4, 2)),
            (shaped(Method::Memetic, 32, 1), shaped(Method::Memetic, 33, 1)),
            (shaped(Method::Memetic, 10, 11), shaped(Method::Memetic, 10, 12)),
            (seconds(1e-3), seconds(0.0)),
            (seconds(1e6), seconds(1.1e6)),
            (usual, seconds(f64::NAN)),
            (steps(1), steps(0)),
            (population(2), population(1)),
            (population(65_536), population(65_537)),
        ] {
            assert_eq!(allowed.validate(), Ok(()), "{allowed:?}");
            assert!(refused.validate().is_err(), "{refused:?}");
        }
    }

    #[test]
    fn only_searches_with_no_end_of_their_own_get_a_time() {
        let usual = Settings::new(15);
        assert_eq!(usual.time_limit(), Some(Settings::DEFAULT_TIME));
        assert_eq!(Settings { steps: Some(9), ..usual }.time_limit(), None);
        assert_eq!(Settings { method: Method::Exact, ..usual }.time_limit(), None);
    }

    #[test]
    fn brief_work_does_not_wait_for_a_gpu() {
        let times = [9, 15, 25].map(|order| Settings::new(order).time_on_cpu());
        assert_eq!(times, [Duration::ZERO, Settings::DEFAULT_TIME, Duration::ZERO]);
    }
}
