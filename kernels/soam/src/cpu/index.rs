//! A spatial hash of the units.
//!
//! The paper's searches only the cubes next to the signal. This one widens its search until it is
//! exact.

use super::nearest::{Finder, NearestThree};
use crate::net::{Unit, mean_edge};
use crate::signals::SIZE;
use crate::space::{Place, distance_squared};

/// The side of a cube, and the first search radius, in mean edges.
const SIDE: f32 = 2.0;
const FIRST_REACH: f32 = 1.0;
/// Rounding moves a coordinate or a distance by less than this.
const SLACK: f32 = 1e-3;

pub(crate) struct Index {
    cubes_per_length: f32,
    first_reach: f32,
    /// The units in each bucket. A cube's bucket is the low `bits` of each of its coordinates.
    buckets: Vec<Vec<(Place, u32)>>,
    bits: u32,
    /// For each unit, its bucket and its index in that.
    homes: Vec<(u32, u32)>,
}

impl Index {
    #[inline]
    fn cube(&self, coordinate: f32) -> u32 {
        (coordinate.min(SIZE) * self.cubes_per_length) as u32
    }

    #[inline]
    fn bucket(&self, cube: [u32; 3]) -> u32 {
        cube.iter().fold(0, |bucket, along| bucket << self.bits | along & ((1 << self.bits) - 1))
    }

    /// The nearest three among the buckets that cover `reach`.
    #[inline]
    fn look(&self, signal: Place, reach: f32) -> NearestThree {
        let [xs, ys, zs] = signal.map(|along| {
            let [low, high] = [along - reach, along + reach].map(|end| self.cube(end));
            // Beyond this the buckets would wrap round.
            low..(high + 1).min(low + (1 << self.bits))
        });
        let mut best = NearestThree::EMPTY;
        for x in xs {
            for y in ys.clone() {
                for z in zs.clone() {
                    for &(place, index) in &self.buckets[self.bucket([x, y, z]) as usize] {
                        best.offer(distance_squared(signal, place), index);
                    }
                }
            }
        }
        best
    }
}

impl Finder for Index {
    fn new(units: &[Unit]) -> Self {
        let edge = mean_edge(units).unwrap_or(SIZE).max(SIZE * 1e-5);
        let bits = (2 * units.len()).ilog2().div_ceil(3);
        let mut index = Self {
            cubes_per_length: 1.0 / (SIDE * edge),
            first_reach: FIRST_REACH * edge,
            buckets: vec![Vec::new(); 1 << (3 * bits)],
            bits,
            homes: Vec::new(),
        };
        (0..).zip(units).for_each(|(at, unit)| index.put(at, unit.place));
        index
    }

    #[inline]
    fn put(&mut self, index: u32, place: Place) {
        let bucket = self.bucket(place.map(|along| self.cube(along)));
        match self.homes.get(index as usize) {
            Some(&(old, slot)) if old == bucket => {
                return self.buckets[old as usize][slot as usize].0 = place;
            }
            Some(&(old, slot)) => {
                let old = &mut self.buckets[old as usize];
                self.homes[old[old.len() - 1].1 as usize].1 = slot;
                old.swap_remove(slot as usize);
            }
            None => self.homes.push((0, 0)),
        }
        let members = &mut self.buckets[bucket as usize];
        self.homes[index as usize] = (bucket, members.len() as u32);
        members.push((place, index));
    }

    fn nearest(&self, signal: Place) -> [u32; 3] {
        let mut reach = self.first_reach;
        loop {
            let best = self.look(signal, reach);
            let needed = best.third_distance().sqrt() + SLACK;
            if needed <= reach {
                return best.indices();
            }
            reach = needed.min(2.0 * reach);
        }
    }
}
