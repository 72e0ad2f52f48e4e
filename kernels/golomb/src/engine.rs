//! The inner loop of each method, on the chosen back end. All give the same answers.

use rayon::prelude::*;
use sidestep_device::{Backend, DeviceError};

use crate::construct::{Modular, Window};
#[cfg(feature = "cuda")]
use crate::cuda::Cuda;
use crate::exact::{self, Tree, Walk};
use crate::memetic::{self, Member, Tabu};
use crate::rulers::Shape;

pub(crate) enum Engine {
    Reference,
    Cpu,
    #[cfg(feature = "cuda")]
    Cuda(Cuda),
}

impl Engine {
    pub fn new(backend: Backend) -> Result<Self, DeviceError> {
        match backend {
            Backend::Reference => Ok(Self::Reference),
            Backend::Cpu => Ok(Self::Cpu),
            #[cfg(feature = "cuda")]
            Backend::Cuda => Ok(Self::Cuda(Cuda::new()?)),
            _ => Err(DeviceError::NotBuilt),
        }
    }

    /// How much work a step is given, as a multiple of the reference's. It does not depend on the
    /// threads, so that a count of steps means the same with any number of them.
    pub fn width(&self) -> usize {
        match self {
            Self::Reference => 1,
            Self::Cpu => 64,
            // A multiprocessor holds this many warps, at a block each.
            #[cfg(feature = "cuda")]
            Self::Cuda(cuda) => 32 * cuda.multiprocessors,
        }
    }

    /// The highest order that exact search proves in a few seconds.
    pub fn provable_order(&self) -> usize {
        match self {
            Self::Reference => exact::BRIEF_ORDER - 1,
            Self::Cpu => exact::BRIEF_ORDER + 1,
            #[cfg(feature = "cuda")]
            Self::Cuda(_) => exact::BRIEF_ORDER + 3,
        }
    }

    /// The shortest window of `ruler` under any of `multipliers`.
    pub fn shortest_window(
        &self,
        ruler: &Modular,
        multipliers: &[u32],
        shape: Shape,
    ) -> Result<Option<Window>, DeviceError> {
        let window = |&multiplier: &u32| ruler.shortest_window(multiplier, shape);
        match self {
            Self::Reference => Ok(multipliers.iter().map(window).min()),
            Self::Cpu => Ok(multipliers.par_iter().map(window).min()),
            #[cfg(feature = "cuda")]
            Self::Cuda(cuda) => cuda.shortest_window(ruler, multipliers, shape),
        }
    }

    /// Advances each of `walks` by at most `budget` nodes.
    pub fn advance(&self, tree: &Tree, walks: &mut [Walk], budget: u32) -> Result<(), DeviceError> {
        match self {
            Self::Reference => {
                walks.iter_mut().for_each(|walk| exact::reference::advance(tree, walk, budget));
            }
            Self::Cpu => {
                walks.par_iter_mut().for_each(|walk| exact::cpu::advance(tree, walk, budget));
            }
            #[cfg(feature = "cuda")]
            Self::Cuda(cuda) => cuda.advance(tree, walks, budget)?,
        }
        Ok(())
    }

    /// Replaces each of `members` with the best that `tabu` finds from it.
    pub fn improve(&self, tabu: &Tabu, members: &mut [Member]) -> Result<(), DeviceError> {
        match self {
            Self::Reference => {
                members.iter_mut().for_each(|member| memetic::reference::improve(tabu, member));
            }
            Self::Cpu => {
                members.par_iter_mut().for_each(|member| memetic::cpu::improve(tabu, member));
            }
            #[cfg(feature = "cuda")]
            Self::Cuda(cuda) => cuda.improve(tabu, members)?,
        }
        Ok(())
    }
}
