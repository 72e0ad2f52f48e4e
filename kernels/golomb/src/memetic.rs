//! The memetic search of Pietroń, Byrski and Kisiel-Dorohinicki (2015), with tabu search in place
//! of their random hill climbing.
//!
//! Every member lies within a limit that is one less than the best length so far, and may repeat
//! differences. In a generation each member is improved by [`Tabu`] search, and then the worse half
//! are replaced by children of the better. A member with no repeat is an answer, and lowers the
//! limit.

pub(crate) mod cpu;
pub mod paper;
mod population;
pub(crate) mod reference;
pub(crate) mod tabu;

use std::ops::ControlFlow;

pub(crate) use self::population::Member;
use self::population::Population;
pub(crate) use self::tabu::Tabu;
use crate::engine::Engine;
use crate::rulers::Shape;
use crate::stage::{Best, Origin, Stage, Stepped};

/// Up to this many pairs of marks, answers are easily found within the positions of [`Tabu`].
pub(crate) const MAX_DIFFERENCES: usize = 512;
/// A generation scores about this many moves for each member, which keeps a step short.
const MOVES: usize = 1 << 23;
const MAX_ITERATIONS: usize = 2048;
const MIN_DEFAULT_POPULATION: usize = 64;

/// Whether searching is worth its time after the constructions. From 17 marks on, those give the
/// best known single rulers.
pub(crate) fn can_beat_constructions(shape: Shape) -> bool {
    shape.differences() <= MAX_DIFFERENCES && (shape.rulers > 1 || shape.order < 17)
}

pub(crate) fn default_population(engine: &Engine) -> usize {
    engine.width().max(MIN_DEFAULT_POPULATION)
}

pub(crate) struct Memetic {
    shape: Shape,
    population: Population,
    /// This generation's search, and how many members it has improved.
    generation: Option<(Tabu, usize)>,
}

impl Memetic {
    pub fn new(shape: Shape, size: usize, seed: u64) -> Self {
        Self { shape, population: Population::new(shape, size, seed), generation: None }
    }
}

impl Stage for Memetic {
    fn step(&mut self, engine: &Engine, best: &mut Best) -> Stepped {
        let shape = self.shape;
        if best.length() as usize == shape.differences() {
            return Ok(ControlFlow::Break(()));
        }
        let (tabu, improved) = self.generation.get_or_insert_with(|| {
            let limit = (best.length() - 1).min(tabu::MAX_LIMIT);
            let iterations = (MOVES / (shape.marks() * limit as usize)).min(MAX_ITERATIONS);
            self.population.breed(limit);
            (Tabu::new(shape, limit, iterations as u32), 0)
        });

        let waiting = &mut self.population.members[*improved..];
        let (count, is_last) = (waiting.len().min(engine.width()), waiting.len() <= engine.width());
        let members = &mut waiting[..count];
        engine.improve(tabu, members)?;
        for member in members.iter().filter(|member| member.cost == 0) {
            if member.length(shape) <= best.length() {
                let rulers = member.marks.chunks(shape.order).map(Vec::from);
                best.offer(rulers.collect(), Origin::Memetic);
            }
        }
        *improved += count;
        if is_last {
            self.generation = None;
        }
        Ok(ControlFlow::Continue(0.0))
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;
    use sidestep_device::Backend;

    use super::*;
    use crate::rulers::differences;
    use crate::testing::{OPTIMAL, on_every_backend, search};
    use crate::{Ending, Method, Rulers, Settings};

    fn aiming(order: u32, disjoint: u32, target: u32) -> Settings {
        Settings {
            method: Method::Memetic,
            disjoint,
            steps: Some(2000),
            target: Some(target),
            population: Some(4),
            ..Settings::new(order)
        }
    }

    on_every_backend!(counts_its_cost_and_moves_as_the_reference_does);
    fn counts_its_cost_and_moves_as_the_reference_does(backend: Backend) {
        let (engine, mut rng) = (Engine::new(backend).unwrap(), ChaCha8Rng::seed_from_u64(2));
        // These have no free place, end at each side of a vector, and are the longest and the most.
        let edges = [(3, 1, 2), (2, 9, 9), (11, 1, 63), (11, 1, 64), (14, 1, 127), (14, 1, 128)];
        let largest = [(32, 1, 1100), (32, 1, 2047), (6, 32, 500)];
        let random = [(); 20].map(|()| {
            let shape = Shape { order: rng.random_range(3..10), rulers: rng.random_range(1..4) };
            (shape.order, shape.rulers, (shape.differences() + rng.random_range(0..9)) as u32)
        });
        for (order, rulers, limit) in [&edges[..], &largest, &random].concat() {
            let shape = Shape { order, rulers };
            let tabu = Tabu::new(shape, limit, if limit < 500 { 40 } else { 3 });
            let mut population = Population::new(shape, 2, rng.random());
            population.breed(limit);
            let mut expected = population.members.clone();
            engine.improve(&tabu, &mut population.members).unwrap();
            for member in &population.members {
                let all: Vec<u32> = member.marks.chunks(order).flat_map(differences).collect();
                let equal = differences(&all).filter(|&apart| apart == 0).count();
                assert_eq!(member.cost as usize, equal, "{tabu:?}");
            }
            if backend != Backend::Reference {
                Engine::Reference.improve(&tabu, &mut expected).unwrap();
                assert_eq!(population.members, expected, "{tabu:?}");
            }
        }
    }

    on_every_backend!(reaches_optimal_lengths_and_does_not_call_them_proven);
    fn reaches_optimal_lengths_and_does_not_call_them_proven(backend: Backend) {
        // The last two are difference triangle sets, whose least scopes are known.
        for (order, disjoint, optimal) in [(8, 1, OPTIMAL[8]), (4, 2, 13), (5, 2, 22)] {
            let outcome = search(aiming(order, disjoint, optimal), backend);
            assert_eq!((outcome.rulers.length(), outcome.ending), (optimal, Ending::Target));
            assert_eq!((outcome.origin, outcome.proven_optimal), (Origin::Memetic, false));
            assert_eq!(outcome.rulers.all().len(), disjoint as usize);
        }
    }

    #[test]
    fn comes_within_8_percent_at_order_13() {
        let outcome = search(aiming(13, 1, OPTIMAL[13] * 108 / 100), Backend::Cpu);
        assert_eq!(outcome.ending, Ending::Target);
    }

    #[test]
    fn starts_from_a_greedy_answer_that_is_too_long_for_its_tables() {
        assert!(Rulers::greedy(Shape { order: 23, rulers: 2 }).length() > tabu::MAX_LIMIT);
        assert_eq!(search(aiming(23, 2, tabu::MAX_LIMIT), Backend::Cpu).ending, Ending::Target);
    }
}
