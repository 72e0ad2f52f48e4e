//! Branch and bound over every ruler that is no longer than the best one known.
//!
//! Any k marks in a row span at least the optimal length of order k, which is the bound. So the
//! search proves each smaller order first. Each tree is cut into many subtrees, and a step advances
//! a fixed number of depth-first walks by a fixed number of nodes.

pub(crate) mod cpu;
pub(crate) mod reference;
mod sweep;
mod tree;

use std::ops::ControlFlow;

use self::sweep::Sweep;
pub(crate) use self::tree::{MAX_ORDER, Tree, Walk};
use crate::construct::Construct;
use crate::engine::Engine;
use crate::rulers::Shape;
use crate::stage::{Best, Origin, Stage, Stepped};

/// A core proves this order in under a second. Each further one takes five to twelve times as long.
pub(crate) const BRIEF_ORDER: usize = 12;

pub(crate) struct Exact {
    order: usize,
    /// The optimal length of each order that is proven, from 0.
    lengths: Vec<u32>,
    /// The search of the next order, and its best length so far.
    sweep: Option<(Sweep, u32)>,
}

impl Exact {
    pub fn new(order: usize) -> Self {
        Self { order, lengths: vec![0, 0], sweep: None }
    }
}

/// The length of the best constructed ruler, which is the first limit for a search of `order`.
fn constructed_length(order: usize) -> u32 {
    let shape = Shape::single(order);
    let (mut stage, mut best) = (Construct::new(shape), Best::greedy(shape));
    while let Ok(ControlFlow::Continue(_)) = stage.step(&Engine::Reference, &mut best) {}
    best.length()
}

impl Stage for Exact {
    fn step(&mut self, engine: &Engine, best: &mut Best) -> Stepped {
        let (order, mut share) = (self.lengths.len(), 0.0);
        if order <= self.order {
            let (sweep, limit) = self.sweep.get_or_insert_with(|| {
                let limit = constructed_length(order);
                (Sweep::new(&Tree::new(&self.lengths, limit)), limit)
            });
            for marks in sweep.step(engine, &Tree::new(&self.lengths, *limit))? {
                *limit = marks[order - 1].min(*limit);
                if order == self.order {
                    best.offer(vec![marks], Origin::Exact);
                }
            }
            if sweep.is_finished() {
                self.lengths.push(*limit);
                self.sweep = None;
            } else if order == self.order {
                share = sweep.share();
            }
        }
        best.is_proven = self.lengths.get(self.order) == Some(&best.length());
        let is_finished = self.lengths.len() > self.order;
        Ok(if is_finished { ControlFlow::Break(()) } else { ControlFlow::Continue(share) })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use sidestep_device::Backend;

    use super::*;
    use crate::testing::{OPTIMAL, on_every_backend, search};
    use crate::{Method, Rulers, Settings};

    /// Every ruler that a sweep finds within `limit`, less mirror images.
    fn swept(order: usize, limit: u32, engine: &Engine) -> BTreeSet<Vec<u32>> {
        let tree = Tree::new(&OPTIMAL[..order], limit);
        let (mut sweep, mut rulers) = (Sweep::new(&tree), BTreeSet::new());
        while !sweep.is_finished() {
            let found = sweep.step(engine, &tree).unwrap().into_iter();
            rulers.extend(found.map(|marks| Rulers::found(vec![marks]).longest().to_vec()));
        }
        rulers
    }

    on_every_backend!(proves_the_small_orders);
    fn proves_the_small_orders(backend: Backend) {
        for (order, optimal) in (0..).zip(OPTIMAL).take(11).skip(1) {
            let outcome =
                search(Settings { method: Method::Exact, ..Settings::new(order) }, backend);
            assert_eq!((outcome.rulers.length(), outcome.proven_optimal), (optimal, true));
        }
    }

    on_every_backend!(finds_every_optimal_ruler_and_none_shorter);
    fn finds_every_optimal_ruler_and_none_shorter(backend: Backend) {
        let engine = Engine::new(backend).unwrap();
        for (order, count) in (2..).zip([1, 1, 1, 2, 4, 5, 1, 1, 1]) {
            assert_eq!(swept(order, OPTIMAL[order], &engine).len(), count, "{order}");
            assert_eq!(swept(order, OPTIMAL[order] - 1, &engine).len(), 0, "{order}");
        }
    }

    on_every_backend!(the_bounds_lose_no_ruler_that_brute_force_finds);
    fn the_bounds_lose_no_ruler_that_brute_force_finds(backend: Backend) {
        let engine = Engine::new(backend).unwrap();
        for (order, limit) in [(4, 9), (5, 14), (5, 15), (6, 18), (6, 19)] {
            let sets = (0..1u32 << limit).filter(|set| set.count_ones() as usize == order - 1);
            let marks =
                |set: u32| (0..=limit).filter(|mark| (2 * set + 1) >> mark & 1 == 1).collect();
            let rulers = sets.filter_map(|set| Rulers::try_from(vec![marks(set)]).ok());
            let rulers: BTreeSet<_> = rulers.map(|ruler| ruler.longest().to_vec()).collect();
            assert_eq!(swept(order, limit, &engine), rulers);
        }
    }

    // The longest rulers have differences in both halves of a bitmap, and beyond its end.
    on_every_backend!(walks_pause_where_those_of_the_reference_do);
    fn walks_pause_where_those_of_the_reference_do(backend: Backend) {
        let engine = Engine::new(backend).unwrap();
        for (order, limit) in [(7, 30), (9, 120), (13, 111), (16, 179), (17, 199)] {
            let tree = Tree::new(&OPTIMAL[..order], limit);
            let mut walks: Vec<Walk> = tree.roots().step_by(499).take(70).collect();
            let mut expected = walks.clone();
            for budget in [1, 7, 300, 1000] {
                engine.advance(&tree, &mut walks, budget).unwrap();
                Engine::Reference.advance(&tree, &mut expected, budget).unwrap();
                let marks = |walks: &[Walk]| walks.iter().map(Walk::marks).collect::<Vec<_>>();
                assert_eq!(marks(&walks), marks(&expected), "{order}");
            }
        }
    }

    #[test]
    fn the_constructed_limits_fit_the_bitmaps() {
        for order in 2..=MAX_ORDER {
            assert!(tree::fits_bitmaps(&OPTIMAL[..order], constructed_length(order)));
        }
    }
}
