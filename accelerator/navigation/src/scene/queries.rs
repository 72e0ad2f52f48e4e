//! What rollouts ask of a scene. `queries.cuh` is the twin, operation for operation.

use fearless_simd::prelude::*;

use super::{CELL_PARTS, CELLS, OFFSET_BITS, OFFSET_CELLS, REACH, Scene, WINDOW_SQUARES};
use crate::cost_to_go::{AT_GOAL, HOPS, SQUARE_COST};
use crate::lanes::{Floats, Frames, Ints, Points, bin, gather};

/// The outline is probed from this share of the way to each corner.
pub(crate) const PROBE_SHARE: f32 = 0.75;
/// The cost of a point with no known route, on top of its distance from the goal.
pub(crate) const NO_ROUTE_M: f32 = 1000.0;
/// The columns of the first eight hops, plus 2, one in each hex digit from the lowest.
pub(crate) const HOP_COLUMNS: i32 = {
    let (mut digits, mut hop) = (0, 0);
    while hop < HOPS.len() / 2 {
        digits |= (HOPS[hop][0] + 2) << (4 * hop);
        hop += 1;
    }
    digits
};

/// The cost-to-go field's values at some points.
#[derive(Clone, Copy)]
pub(crate) struct Guidance<S: Simd> {
    /// The cost to go, in metres of open ground.
    pub cost_m: Floats<S>,
    /// A point further along the route.
    pub aim: Points<S>,
}

/// The columns of the hop in the low bits of each route. Its rows are the columns of the hop that
/// is a quarter of a turn before it.
#[inline(always)]
fn hop_columns<S: Simd>(routes: Ints<S>) -> Ints<S> {
    let columns = (Ints::splat(routes.simd, HOP_COLUMNS) >> ((routes & 7) << 2) & 7) - 2;
    (routes & 8).simd_eq(0).select(columns, -columns)
}

/// The middles of the squares at these columns and rows.
#[inline(always)]
fn middles<S: Simd>(column: Ints<S>, row: Ints<S>, side_m: f32) -> Points<S> {
    Points { x: column.to_float::<Floats<S>>() + 0.5, y: row.to_float::<Floats<S>>() + 0.5 }
        * side_m
}

impl Scene {
    /// A point whose [nearest](Self::nearest) mark is further off than this has at least this clearance.
    #[inline(always)]
    pub fn reach_m(&self) -> f32 {
        (REACH - 1) as f32 * self.model.cell_m
    }

    /// The mark that is nearest to each of `places`. If none is in reach, it is a point out of reach.
    #[inline(always)]
    pub fn nearest<S: Simd>(&self, places: Points<S>) -> Points<S> {
        const DIGITS: i32 = (1 << OFFSET_BITS) - 1;
        let at = places * (1.0 / self.model.cell_m);
        let (column, row) = (bin(at.x, CELLS), bin(at.y, CELLS));
        let words = gather(&self.nearest, row * CELLS as i32 + column);
        let parts = Points {
            x: (words & DIGITS).to_float(),
            y: (words >> OFFSET_BITS & DIGITS).to_float(),
        };
        let cells = Points { x: column.to_float(), y: row.to_float() } + parts * (1.0 / CELL_PARTS);
        Points { x: cells.x + (0.5 - OFFSET_CELLS), y: cells.y + (0.5 - OFFSET_CELLS) }
            * self.model.cell_m
    }

    /// The gap between a robot at each of `bodies` and the marks. One above `enough_m` may be understated.
    #[inline(always)]
    pub fn gaps_m<S: Simd>(&self, bodies: Frames<S>, enough_m: Floats<S>) -> Floats<S> {
        let mark = self.nearest(bodies.origin);
        let away_m = (mark - bodies.origin).norm();
        let min_m = away_m.min(self.reach_m()) - self.model.radius_m;
        let is_near = min_m.simd_le(enough_m) & away_m.simd_lt(self.reach_m());
        let (Some(corners), true) = (&self.model.corners, is_near.any_true()) else { return min_m };
        let mut gaps_m = bodies.to_inner(mark).gap_m(&self.model.footprint);
        for &corner in corners {
            let mark = self.nearest(bodies.to_outer(corner * PROBE_SHARE));
            gaps_m = gaps_m.min(bodies.to_inner(mark).gap_m(&self.model.footprint));
        }
        is_near.select(gaps_m, min_m)
    }

    /// The cost to go from each of `places`, and the point `hops` along the route.
    #[inline(always)]
    pub fn guidance<S: Simd>(&self, places: Points<S>, hops: Floats<S>) -> Guidance<S> {
        const SIDE: i32 = WINDOW_SQUARES as i32;
        let square_m = 2.0 * self.model.cell_m;
        let at = places * (1.0 / square_m);
        let (mut column, mut row) = (bin(at.x, WINDOW_SQUARES), bin(at.y, WINDOW_SQUARES));
        let (start, first) =
            (middles(column, row, square_m), gather(&self.routes, row * SIDE + column));
        let (mut routes, mut goes_on, mut taken) = (first, first.simd_ne(0), 1.0);
        loop {
            let next = (column + hop_columns(routes), row + hop_columns(routes + 12));
            let is_inside = ((next.0 | next.1) & -SIDE).simd_eq(0);
            goes_on = goes_on & hops.simd_ge(taken) & routes.simd_ne(AT_GOAL as i32) & is_inside;
            if !goes_on.any_true() {
                break;
            }
            (column, row) = (goes_on.select(next.0, column), goes_on.select(next.1, row));
            (routes, taken) = (gather(&self.routes, row * SIDE + column), taken + 1.0);
        }
        let (goal, is_lost) = (Points::splat(hops.simd, self.goal.point), first.simd_eq(0));
        let aim = goal.or(is_lost | routes.simd_eq(AT_GOAL as i32), middles(column, row, square_m));
        let route_m = (first >> 4).to_float::<Floats<S>>() * (square_m / SQUARE_COST as f32);
        let beyond_m =
            is_lost.select(Floats::splat(hops.simd, NO_ROUTE_M), route_m - (aim - start).norm());
        Guidance { cost_m: beyond_m + (aim - places).norm(), aim }
    }
}
