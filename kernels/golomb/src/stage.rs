//! What the methods have in common: each takes steps, and improves one answer.

use std::fmt;
use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use sidestep_device::DeviceError;

use crate::engine::Engine;
use crate::rulers::{Rulers, Shape};

/// What first gave an answer's length. The order of the variants is part of the jobs' format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// Putting each mark at the first free place, which every search starts from.
    Greedy,
    /// Singer's construction.
    Singer,
    /// Bose's construction.
    Bose,
    /// Exact search.
    Exact,
    /// Memetic search.
    Memetic,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Greedy => "greedy",
            Self::Singer => "singer",
            Self::Bose => "bose",
            Self::Exact => "exact",
            Self::Memetic => "memetic",
        })
    }
}

/// The best answer so far.
pub(crate) struct Best {
    pub rulers: Rulers,
    pub origin: Origin,
    /// Whether an exact search has ended with nothing shorter.
    pub is_proven: bool,
}

impl Best {
    pub fn greedy(shape: Shape) -> Self {
        Self { rulers: Rulers::greedy(shape), origin: Origin::Greedy, is_proven: false }
    }

    pub fn length(&self) -> u32 {
        self.rulers.length()
    }

    /// Takes `rulers` if they are shorter. Of equally long ones it keeps the first in dictionary
    /// order, so that the answer does not depend on the order in which they were found.
    pub fn offer(&mut self, rulers: Vec<Vec<u32>>, origin: Origin) {
        let rulers = Rulers::found(rulers);
        if rulers.length() < self.length() {
            (self.rulers, self.origin) = (rulers, origin);
        } else if rulers.length() == self.length() && rulers.all() < self.rulers.all() {
            self.rulers = rulers;
        }
    }
}

/// A step's result: roughly what share of the stage is done, or a break once it all is.
pub(crate) type Stepped = Result<ControlFlow<(), f64>, DeviceError>;

/// One method's part in a search.
pub(crate) trait Stage: Send {
    /// Does a short and repeatable amount of work, and offers what it finds to `best`.
    fn step(&mut self, engine: &Engine, best: &mut Best) -> Stepped;
}
