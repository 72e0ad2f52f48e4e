//! The two nearest centres by `f32` distances, with a point in each SIMD lane.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

/// The vectors of points, and the centres, whose sums are in registers together.
const VECTORS: usize = 2;
const CENTRES: usize = 4;
/// The points that this makes with the widest instruction set.
const MAX_LANES: usize = 16 * VECTORS;

/// A point's label, with Hamerly's bounds.
#[derive(Clone, Copy)]
pub(super) struct Assignment {
    pub label: u32,
    /// That centre is no further than this, and no other is nearer than `far`.
    pub near: f32,
    pub far: f32,
}

impl Assignment {
    #[inline]
    pub fn is_sure(&self) -> bool {
        self.near < self.far
    }
}

pub(super) struct Screen {
    level: Level,
    columns: usize,
    /// The centres, rounded: as rows, and with each column of a few of them together.
    rows: Vec<f32>,
    groups: Vec<[f32; CENTRES]>,
    /// How far each is from the origin.
    norms: Vec<f32>,
}

/// For each lane: the smallest squared distance, the second smallest, and the nearest centre.
type Found = [[f32; MAX_LANES]; 3];

impl Screen {
    pub fn new(centres: &[f64], columns: usize) -> Self {
        let rows: Vec<f32> = centres.iter().map(|&value| value as f32).collect();
        let groups = rows.chunks(CENTRES * columns).flat_map(|group| {
            let value = |at: usize| group.get(at).copied().unwrap_or(f32::INFINITY);
            (0..columns).map(move |column| std::array::from_fn(|at| value(at * columns + column)))
        });
        let norm =
            |centre: &[f64]| centre.iter().map(|value| value * value).sum::<f64>().sqrt() as f32;
        let (groups, norms) = (groups.collect(), centres.chunks(columns).map(norm).collect());
        Self { level: Level::new(), columns, rows, groups, norms }
    }

    /// Calls `take` with the index and the result of each of `count` points.
    pub fn search<'a>(
        &self,
        count: usize,
        row: &impl Fn(usize) -> &'a [f32],
        scratch: &mut Vec<f32>,
        take: &mut impl FnMut(usize, Assignment),
    ) {
        let lanes = dispatch!(self.level, simd => lanes(simd));
        scratch.resize(lanes * self.columns, 0.0);
        for first in (0..count).step_by(lanes) {
            let points = first..count.min(first + lanes);
            for (lane, point) in points.clone().enumerate() {
                let columns = scratch.chunks_exact_mut(lanes).zip(row(point));
                columns.for_each(|(column, &value)| column[lane] = value);
            }
            let [least, next, labels] = self.scan(scratch);
            for (lane, point) in points.enumerate() {
                take(point, self.bound(least[lane], next[lane], labels[lane] as u32));
            }
        }
    }

    #[inline(never)]
    fn scan(&self, tile: &[f32]) -> Found {
        dispatch!(self.level, simd => scan(simd, tile, &self.groups, self.columns))
    }

    /// Turns two squared distances into bounds that allow for rounding. `direct.cuh` does likewise.
    #[inline]
    fn bound(&self, least: f32, next: f32, label: u32) -> Assignment {
        let (near, far) = (least.sqrt(), next.sqrt());
        let share = (self.columns + 8) as f32 * f32::EPSILON;
        // Rounding has moved a centre by a share of its norm. The last term is for underflow.
        let moved = 2.0 * f32::EPSILON * self.norms[label as usize] + 1e-19;
        Assignment { label, near: near * (1.0 + share) + moved, far: far * (1.0 - share) - moved }
    }

    /// For each centre, a lower bound on half the distance to the nearest other.
    pub fn safe_radii(&self) -> Vec<f32> {
        let mut safe_radii = vec![0.0; self.norms.len()];
        let tasks = safe_radii.par_chunks_mut(256).zip(self.rows.par_chunks(256 * self.columns));
        tasks.for_each(|(safe_radii, rows)| {
            let row = |index: usize| &rows[index * self.columns..][..self.columns];
            self.search(safe_radii.len(), &row, &mut Vec::new(), &mut |index, found| {
                safe_radii[index] = 0.5 * (found.far - found.near);
            });
        });
        safe_radii
    }
}

#[inline(always)]
fn lanes<S: Simd>(_: S) -> usize {
    VECTORS * S::f32s::LEN
}

/// `tile` holds each column of the points in turn.
#[inline(always)]
fn scan<S: Simd>(simd: S, tile: &[f32], groups: &[[f32; CENTRES]], columns: usize) -> Found {
    let (width, zero) = (S::f32s::LEN, S::f32s::splat(simd, 0.0));
    let mut least = [S::f32s::splat(simd, f32::MAX); VECTORS];
    let (mut next, mut labels, mut label) = (least, [zero; VECTORS], zero);
    for group in groups.chunks_exact(columns) {
        let mut sums = [[zero; VECTORS]; CENTRES];
        for (points, centres) in tile.chunks_exact(VECTORS * width).zip(group) {
            for vector in 0..VECTORS {
                let points = S::f32s::from_slice(simd, &points[vector * width..][..width]);
                for (sums, &centre) in sums.iter_mut().zip(centres) {
                    let apart = points - centre;
                    sums[vector] = apart.mul_add(apart, sums[vector]);
                }
            }
        }
        for sums in sums {
            for (vector, sum) in sums.into_iter().enumerate() {
                labels[vector] = sum.simd_lt(least[vector]).select(label, labels[vector]);
                next[vector] = next[vector].min(sum.max(least[vector]));
                least[vector] = least[vector].min(sum);
            }
            label += 1.0;
        }
    }
    let mut found = [[0.0; MAX_LANES]; 3];
    for (found, vectors) in found.iter_mut().zip([least, next, labels]) {
        for (lanes, vector) in found.chunks_exact_mut(width).zip(vectors) {
            vector.store_slice(lanes);
        }
    }
    found
}
