//! Rulers cut from the modular ones of Singer and Bose.
//!
//! A modular ruler stays one when its marks are multiplied by a number that is prime to its
//! modulus, and any run of its marks round the circle is an ordinary ruler. This tries every such
//! multiplier and run, for several prime powers.

mod field;
mod modular;

use std::ops::ControlFlow;

use self::field::prime_power;
pub(crate) use self::modular::{Modular, Window};
use crate::engine::Engine;
use crate::rulers::Shape;
use crate::stage::{Best, Origin, Stage, Stepped};

/// The work grows with the cube of the marks, and is a few seconds here.
pub(crate) const MAX_MARKS: usize = 256;
/// How many prime powers are tried. Larger ones give sparser marks, and seldom a shorter run.
const PRIME_POWERS: usize = 8;
/// The multipliers that a step tries.
const MULTIPLIERS: usize = 4096;

pub(crate) struct Construct {
    shape: Shape,
    /// The remaining constructions, each with its prime power, in reverse order.
    left: Vec<(Origin, u32)>,
    /// The ruler of the next of those once it is made, and its untried multipliers.
    current: Option<(Modular, Vec<u32>)>,
}

impl Construct {
    pub fn new(shape: Shape) -> Self {
        let marks = modular::span(shape) as u32 + 1;
        let sizes = (marks - 1..).filter(|&size| prime_power(size).is_some()).take(PRIME_POWERS);
        // Singer's ruler has a mark more than its field has elements, and Bose's has as many.
        let mut left: Vec<_> = sizes
            .flat_map(|size| [(Origin::Singer, size), (Origin::Bose, size)])
            .filter(|&(origin, size)| origin == Origin::Singer || size >= marks)
            .collect();
        left.reverse();
        Self { shape, left, current: None }
    }
}

impl Stage for Construct {
    fn step(&mut self, engine: &Engine, best: &mut Best) -> Stepped {
        if let Some(&(origin, size)) = self.left.last() {
            let (ruler, untried) = self.current.get_or_insert_with(|| {
                let make = if origin == Origin::Singer { Modular::singer } else { Modular::bose };
                let ruler = make(size);
                let multipliers = ruler.multipliers();
                (ruler, multipliers)
            });
            let multipliers = untried.split_off(untried.len().saturating_sub(MULTIPLIERS));
            if let Some(window) = engine.shortest_window(ruler, &multipliers, self.shape)? {
                best.offer(ruler.cut(window, self.shape), origin);
            }
            if untried.is_empty() {
                self.left.pop();
                self.current = None;
            }
        }
        Ok(match self.left.len() {
            0 => ControlFlow::Break(()),
            left => ControlFlow::Continue(1.0 - left as f64 / (2 * PRIME_POWERS) as f64),
        })
    }
}

#[cfg(test)]
mod tests {
    use sidestep_device::Backend;

    use crate::testing::{OPTIMAL, on_every_backend, search};
    use crate::{Method, Settings};

    fn constructing(order: u32, disjoint: u32) -> Settings {
        Settings { method: Method::Construct, disjoint, ..Settings::new(order) }
    }

    on_every_backend!(is_optimal_from_order_14_but_for_15_and_16);
    fn is_optimal_from_order_14_but_for_15_and_16(backend: Backend) {
        for (order, optimal) in (0..).zip(OPTIMAL).skip(14) {
            let outcome = search(constructing(order, 1), backend);
            let slack = if matches!(order, 15 | 16) { optimal / 20 } else { 0 };
            assert!((optimal..=optimal + slack).contains(&outcome.rulers.length()), "{outcome:?}");
            assert_eq!(outcome.rulers.longest().len(), order as usize);
            assert!(!outcome.proven_optimal);
        }
    }

    on_every_backend!(cuts_the_same_rulers_as_the_reference);
    fn cuts_the_same_rulers_as_the_reference(backend: Backend) {
        for (order, disjoint) in [(1, 3), (2, 5), (9, 2), (12, 3), (24, 1)] {
            let rulers = search(constructing(order, disjoint), backend).rulers;
            assert_eq!(rulers.all().len(), disjoint as usize);
            assert_eq!(rulers, search(constructing(order, disjoint), Backend::Reference).rulers);
        }
    }
}
