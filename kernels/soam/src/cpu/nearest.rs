//! Finds a signal's three nearest units. Every search is exact, and ties go to the lower index.

use fearless_simd::{Level, dispatch};

use crate::net::Unit;
use crate::space::{Place, distance_squared};

/// A copy of the units' positions, arranged for searching.
pub(crate) trait Finder: Sync {
    fn new(units: &[Unit]) -> Self;

    /// Notes where a unit is now. A new one has the next index.
    fn put(&mut self, index: u32, place: Place);

    fn nearest(&self, signal: Place) -> [u32; 3];
}

/// The nearest three so far. A key is a squared distance's bits, which sort alike, above an index.
pub(super) struct NearestThree([u64; 3]);

impl NearestThree {
    pub const EMPTY: Self = Self([(f32::INFINITY.to_bits() as u64) << 32; 3]);

    #[inline(always)]
    pub fn offer(&mut self, distance_squared: f32, index: u32) {
        let (key, [a, b, c]) =
            (u64::from(distance_squared.to_bits()) << 32 | u64::from(index), self.0);
        self.0 = [a.min(key), b.min(a.max(key)), c.min(b.max(key))];
    }

    /// The third's squared distance.
    #[inline(always)]
    pub fn third_distance(&self) -> f32 {
        f32::from_bits((self.0[2] >> 32) as u32)
    }

    pub fn indices(&self) -> [u32; 3] {
        self.0.map(|key| key as u32)
    }
}

/// The units whose distances are computed together.
const BLOCK: usize = 32;

/// Measures the distance to every unit, with SIMD.
pub(crate) struct Scan {
    level: Level,
    /// For each block, the x of its units, then y and z. Spare lanes are infinitely far off.
    blocks: Vec<[[f32; BLOCK]; 3]>,
}

impl Finder for Scan {
    fn new(units: &[Unit]) -> Self {
        let mut scan = Self { level: Level::new(), blocks: Vec::new() };
        (0..).zip(units).for_each(|(index, unit)| scan.put(index, unit.place));
        scan
    }

    #[inline]
    fn put(&mut self, index: u32, place: Place) {
        let (block, lane) = (index as usize / BLOCK, index as usize % BLOCK);
        if block == self.blocks.len() {
            self.blocks.push([[f32::INFINITY; _]; _]);
        }
        (0..3).for_each(|axis| self.blocks[block][axis][lane] = place[axis]);
    }

    fn nearest(&self, signal: Place) -> [u32; 3] {
        dispatch!(self.level, _ => self.search(signal))
    }
}

impl Scan {
    #[inline(always)]
    fn search(&self, signal: Place) -> [u32; 3] {
        let mut best = NearestThree::EMPTY;
        for (first, [x, y, z]) in (0..).step_by(BLOCK).zip(&self.blocks) {
            let distance = |lane: usize| distance_squared(signal, [x[lane], y[lane], z[lane]]);
            let third_distance = best.third_distance();
            if (0..BLOCK).fold(false, |any, lane| any | (distance(lane) < third_distance)) {
                (0..BLOCK).for_each(|lane| best.offer(distance(lane), first + lane as u32));
            }
        }
        best.indices()
    }
}
