//! The members, and their selection and crossover.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::rulers::Shape;

/// A candidate solution.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Member {
    /// The marks of one ruler after another. Those of a ruler are distinct, but in any order.
    pub marks: Vec<u32>,
    /// How many pairs of its differences are equal, once it has been improved.
    pub cost: u32,
    /// The seed of its next tabu search.
    pub seed: u32,
}

impl Member {
    /// The length of its longest ruler.
    pub fn length(&self, shape: Shape) -> u32 {
        let length = |marks: &[u32]| Some(marks.iter().max()? - marks.iter().min()?);
        self.marks.chunks(shape.order).filter_map(length).fold(0, u32::max)
    }
}

pub struct Population {
    shape: Shape,
    pub members: Vec<Member>,
    rng: ChaCha8Rng,
}

impl Population {
    /// Members whose marks are beyond any limit, so that the first breeding draws them at random.
    pub fn new(shape: Shape, size: usize, seed: u64) -> Self {
        let blank = Member { marks: vec![u32::MAX; shape.marks()], ..Member::default() };
        Self { shape, members: vec![blank; size], rng: ChaCha8Rng::seed_from_u64(seed) }
    }

    /// Replaces the worse half by one-point crossover of the better, and brings all within `limit`.
    pub fn breed(&mut self, limit: u32) {
        let Self { shape, members, rng } = self;
        members.sort_by_key(|member| member.cost);
        let half = members.len().div_ceil(2);
        let (parents, children) = members.split_at_mut(half);
        for parent in parents.iter_mut() {
            parent.marks.chunks_mut(shape.order).for_each(<[u32]>::sort_unstable);
        }
        for child in children {
            let [left, right] = [(); 2].map(|()| &parents[rng.random_range(0..half)].marks);
            let cut = rng.random_range(1..shape.marks());
            child.marks[..cut].copy_from_slice(&left[..cut]);
            child.marks[cut..].copy_from_slice(&right[cut..]);
        }
        for member in members {
            member.seed = rng.random();
            member.marks.chunks_mut(shape.order).for_each(|marks| repair(marks, limit, rng));
        }
    }
}

/// Moves each mark that is beyond `limit`, or repeats an earlier one, to a random free position.
fn repair(marks: &mut [u32], limit: u32, rng: &mut ChaCha8Rng) {
    for index in 0..marks.len() {
        while marks[index] > limit || marks[..index].contains(&marks[index]) {
            marks[index] = rng.random_range(0..=limit);
        }
    }
}
