//! The experiment of Ngo et al. (2012), "Speedup of interval type 2 fuzzy logic systems based on
//! GPU for robot navigation": its grid of sizes, and its two pipelines as baselines.
//!
//! Both clip every rule's sampled consequent, whether or not the rule fired, and iterate Karnik and
//! Mendel's algorithm on the host. Make a [`System`], then a [`Pipeline`] for it.

mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod system;
mod tables;

use sidestep_device::{Backend, DeviceError};

#[cfg(feature = "cuda")]
pub use self::cuda::EmptyCall;
pub use self::system::{Firing, RULES, SAMPLES, System};
use self::tables::Tables;

/// A limit is needed because rounding can make the switch point oscillate between two samples.
const MAX_ITERATIONS: usize = 32;

/// Which grade each sample has in a centroid.
#[derive(Clone, Copy)]
enum Weights {
    /// The mean of its two bounds.
    Mean,
    /// The upper bound before this sample, and the lower from there on.
    UpperBefore(u32),
    /// The other way round.
    LowerBefore(u32),
}

/// What differs between the two pipelines.
trait Stages {
    /// Fires the rules, and aggregates their clipped consequents.
    fn aggregate(&mut self, row: [f32; 2]) -> Result<(), DeviceError>;
    /// A centroid of the aggregate, counted in samples.
    fn centroid(&mut self, weights: Weights) -> Result<f32, DeviceError>;
}

/// One of the paper's implementations, which takes a row at a time.
pub struct Pipeline {
    stages: Box<dyn Stages>,
    last_sample: f32,
}

impl Pipeline {
    /// The paper's pipeline for `backend`, which is cpu or cuda.
    pub fn new(system: System, backend: Backend) -> Result<Self, DeviceError> {
        let tables = Tables::new(&system.rule_base());
        let stages: Box<dyn Stages> = match backend {
            Backend::Cpu => Box::new(cpu::Cpu::new(tables)),
            #[cfg(feature = "cuda")]
            Backend::Cuda => Box::new(cuda::Cuda::new(&tables)?),
            _ => return Err(DeviceError::NotBuilt),
        };
        Ok(Self { stages, last_sample: (system.samples - 1) as f32 })
    }

    /// The ends of the type-reduced interval.
    pub fn evaluate(&mut self, row: [f32; 2]) -> Result<[f32; 2], DeviceError> {
        self.stages.aggregate(row)?;
        let mut ends = [self.stages.centroid(Weights::Mean)?; 2];
        for (end, weights) in ends.iter_mut().zip([Weights::UpperBefore, Weights::LowerBefore]) {
            for _ in 0..MAX_ITERATIONS {
                let next = self.stages.centroid(weights(*end as u32 + 1))?;
                if std::mem::replace(end, next) == next {
                    break;
                }
            }
        }
        Ok(ends.map(|end| end / self.last_sample))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches_the_reference(backend: Backend) {
        for firing in [Firing::Sparse, Firing::Full] {
            for (rules, samples) in [(32, 101), (128, 2048)] {
                let system = System { rules, samples, firing };
                let (base, mut pipeline) =
                    (system.rule_base(), Pipeline::new(system, backend).unwrap());
                for row in [[0.0, 1.0], [0.37, 0.52], [0.93, 0.11], [0.5, 0.76]] {
                    let (exact, fired) = base.evaluate(&row.map(f64::from));
                    let [left, right] = pipeline.evaluate(row).unwrap().map(f64::from);
                    assert!(
                        (left - exact[0].left).abs() + (right - exact[0].right).abs() < 1e-5,
                        "{system:?}"
                    );
                    assert!(if firing == Firing::Full {
                        fired as usize == rules
                    } else {
                        fired <= 4
                    });
                }
            }
        }
    }

    #[test]
    fn the_pipeline_matches_the_reference() {
        matches_the_reference(Backend::Cpu);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn gpu_pipeline_matches_the_reference() {
        matches_the_reference(Backend::Cuda);
    }
}
