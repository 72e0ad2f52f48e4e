//! The runs that Pietroń, Byrski and Kisiel-Dorohinicki time in their tables 1 to 3.
//!
//! Each is 80 iterations of every member, with crossover after each 20. Their iteration scores 512
//! random moves, and ours scores every move that the tabu search allows.

use sidestep_device::{Backend, DeviceError};

use super::Tabu;
use super::population::Population;
use crate::engine::Engine;
use crate::rulers::Shape;

const GENERATIONS: usize = 4;
const ITERATIONS: u32 = 20;

/// A row of the tables.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Row {
    /// The marks of a ruler.
    pub order: usize,
    /// The members.
    pub population: usize,
    /// The paper's time on a Tesla M2090.
    pub gpu_ms: u32,
    /// Its time on one core, with optimised code.
    pub one_core_ms: u32,
    /// Its time on four.
    pub four_cores_ms: u32,
}

const fn row(order: usize, population: usize, [gpu, one, four]: [u32; 3]) -> Row {
    Row { order, population, gpu_ms: gpu, one_core_ms: one, four_cores_ms: four }
}

/// Every row.
pub const ROWS: [Row; 8] = [
    row(6, 64, [18, 260, 83]),
    row(6, 128, [38, 556, 170]),
    row(6, 256, [94, 1103, 380]),
    row(6, 512, [255, 2202, 730]),
    row(7, 64, [30, 380, 140]),
    row(7, 128, [51, 870, 280]),
    row(13, 64, [160, 1315, 350]),
    row(13, 128, [270, 2604, 877]),
];

/// A back end that is ready to be timed.
pub struct Runner(Engine);

impl Runner {
    /// Starts `backend`.
    pub fn new(backend: Backend) -> Result<Self, DeviceError> {
        Engine::new(backend).map(Self)
    }

    /// Does the work of `row`, and returns each member's marks, which all back ends agree on.
    pub fn run(&self, row: Row, seed: u64) -> Result<Vec<Vec<u32>>, DeviceError> {
        // No ruler of over four marks is this short, so no member is done early.
        let shape = Shape::single(row.order);
        let tabu = Tabu::new(shape, shape.differences() as u32, ITERATIONS);
        let mut population = Population::new(shape, row.population, seed);
        for _ in 0..GENERATIONS {
            population.breed(tabu.limit);
            self.0.improve(&tabu, &mut population.members)?;
        }
        Ok(population.members.into_iter().map(|member| member.marks).collect())
    }
}
