//! All that a plan needs on one tick, in flat arrays that can be copied to a GPU.
//!
//! A scene is a window of the map round the robot, with its minimum corner as its origin. Its
//! distance field holds each cell's nearest mark. Distances are measured to the mark itself, so
//! they are finer than a cell. `scene.cuh` is the twin of its queries.

use sidestep_types::{Frame, Point};

use crate::Target;
use crate::cost_to_go::{AT_GOAL, HOPS, Route, SQUARE_COST};
use crate::costmap::{Costmap, SQUARES};
use crate::latency::Start;
use crate::map::Map;
use crate::model::Model;
use crate::movers::Mover;
use crate::scan_view::ScanView;

/// The cells along the window's side, and the squares.
pub(crate) const CELLS: usize = 256;
pub(crate) const WINDOW_SQUARES: usize = CELLS / 2;
/// A mark is entered in the cells within this many of it.
pub(crate) const REACH: usize = 16;
/// A cell's low bits hold the index of its mark, and the rest its squared distance.
pub(crate) const MAX_MARKS: usize = 1 << 14;
pub(crate) const NUMBER_BITS: u32 = MAX_MARKS as u32 - 1;
/// A cell with no mark in reach. Its number is 0, which no mark has.
const EMPTY: u32 = f32::MAX.to_bits() & !NUMBER_BITS;
/// The outline is probed from this share of the way to each corner.
pub(crate) const PROBE_SHARE: f32 = 0.75;
/// The radius of a person that an occlusion may hide, and how many of the nearest occlusions count.
pub(crate) const HIDDEN_RADIUS_M: f32 = 0.25;
pub(crate) const MAX_OCCLUSIONS: usize = 16;
/// An occlusion with a mark within this share of that radius is too small to hide one.
const HIDDEN_FIT: f32 = 0.7;
/// The number of times at which a mover's path is checked for obstacles.
const FREE_STEPS: u32 = 20;
/// The cost of a point with no known route, on top of its distance from the goal.
pub(crate) const NO_ROUTE_M: f32 = 1000.0;

pub(crate) struct Scene {
    pub model: Model,
    /// Where its origin is, in the world's frame.
    pub corner: Point,
    pub start: Start,
    pub goal: Target,
    /// The age of the sensor's data, which the guard adds to each stop.
    pub sensor_age_s: f32,
    /// As they will be at the start.
    pub movers: Vec<Mover>,
    /// Where a mover could emerge from an occlusion, and at what speed.
    pub occlusions: Vec<Point>,
    pub hidden_speed: f32,
    pub marks: Vec<Point>,
    pub nearest: Vec<u32>,
    pub routes: Vec<Route>,
}

/// The cost-to-go field's values at a point.
#[derive(Clone, Copy)]
pub(crate) struct Guidance {
    /// The cost to go, in metres of open ground.
    pub cost_m: f32,
    /// A point further along the route.
    pub aim: Point,
}

/// The index of the grid cell that holds `x`, clamped to `lines` cells.
#[inline]
fn line(x: f32, lines: usize) -> usize {
    (x as u32 as usize).min(lines - 1)
}

impl Scene {
    pub fn new(model: Model) -> Self {
        Self {
            model,
            corner: Point::default(),
            start: Start { body: Frame::IDENTITY, twist: Default::default(), ahead_s: 0.0 },
            goal: Target { point: Point::default(), within_m: 0.0 },
            sensor_age_s: 0.0,
            movers: Vec::new(),
            occlusions: Vec::new(),
            hidden_speed: 0.0,
            marks: Vec::new(),
            nearest: vec![EMPTY; CELLS * CELLS],
            routes: vec![0; WINDOW_SQUARES * WINDOW_SQUARES],
        }
    }

    /// Centres the window on `start`, and fills it in. All is given in the world's frame.
    pub fn set(
        &mut self,
        (map, costmap, routes): (&Map, &Costmap, &[Route]),
        start: Start,
        goal: Target,
        movers: impl Iterator<Item = Mover>,
    ) {
        let [left, bottom] = (costmap.square_at(start.body.origin))
            .map(|middle| middle.saturating_sub(WINDOW_SQUARES / 2).min(SQUARES - WINDOW_SQUARES));
        let corner = costmap.corner + Point::new(left as f32, bottom as f32) * costmap.square_m;
        for (row, line) in self.routes.chunks_exact_mut(WINDOW_SQUARES).enumerate() {
            line.copy_from_slice(&routes[(bottom + row) * SQUARES + left..][..WINDOW_SQUARES]);
        }
        let body = Frame { origin: start.body.origin - corner, ..start.body };
        (self.corner, self.start) = (corner, Start { body, ..start });
        self.goal = Target { point: goal.point - corner, ..goal };

        self.nearest.fill(EMPTY);
        self.marks.clear();
        self.marks.push(Point::default());
        let half_m = 0.5 * CELLS as f32 * map.cell_m;
        for mark in map.marks_near(corner + Point::new(half_m, half_m), half_m) {
            self.enter(mark - corner);
        }
        self.movers.clear();
        for mover in movers {
            let mover = Mover { centre: mover.centre - corner, ..mover };
            self.movers.push(Mover { free_s: self.free_s(&mover), ..mover });
        }
    }

    /// The time until `mover` meets a mark, or infinity if that is beyond the horizon.
    fn free_s(&self, mover: &Mover) -> f32 {
        let is_blocked = |&seconds: &f32| {
            let centre = mover.centre_after(seconds);
            self.nearest(centre).is_some_and(|mark| {
                (mark - centre).norm() < mover.radius_m + self.model.cell_m
                    && (mark - centre).dot(mover.velocity) > 0.0
            })
        };
        let mut times_s =
            (0..=FREE_STEPS).map(|step| self.model.horizon_s * step as f32 / FREE_STEPS as f32);
        times_s.find(is_blocked).unwrap_or(f32::INFINITY)
    }

    /// Finds the occlusions in `view`, ahead of the start, that could hide a mover of this `speed`.
    pub fn set_occlusions(&mut self, view: Option<&ScanView>, speed: f32) {
        let (body, mut occlusions) = (self.start.body, std::mem::take(&mut self.occlusions));
        let has_room = |place: Point| {
            self.nearest(place)
                .is_none_or(|mark| (mark - place).norm() > HIDDEN_FIT * HIDDEN_RADIUS_M)
        };
        // An occlusion behind a mover is gone by the time that the robot gets there.
        let is_fixed = |edge: Point| {
            self.movers.iter().all(|mover| {
                (edge - self.corner - mover.centre).norm() > mover.radius_m + HIDDEN_RADIUS_M
            })
        };
        let places = view.into_iter().flat_map(|view| view.hiding_places(HIDDEN_RADIUS_M));
        let places =
            places.filter(|&(edge, _)| is_fixed(edge)).map(|(_, place)| place - self.corner);
        occlusions.clear();
        occlusions.extend(places.filter(|&place| body.to_inner(place).x > 0.0 && has_room(place)));
        let away_m = |&place: &Point| (place - body.origin).norm();
        occlusions.sort_by(|one, other| away_m(one).total_cmp(&away_m(other)));
        occlusions.truncate(MAX_OCCLUSIONS);
        (self.occlusions, self.hidden_speed) = (occlusions, speed);
    }

    fn enter(&mut self, mark: Point) {
        let (at, span) = (mark * (1.0 / self.model.cell_m), 0.0..CELLS as f32);
        if !(span.contains(&at.x) && span.contains(&at.y)) || self.marks.len() == MAX_MARKS {
            return;
        }
        let number = self.marks.len() as u32;
        self.marks.push(mark);
        let [left, bottom] = [at.x, at.y]
            .map(|at| ((at + 0.5) as usize).saturating_sub(REACH).min(CELLS - 2 * REACH));
        // The 1 keeps every key a normal float, and floats compare more quickly than integers.
        let square = |line: usize, at: f32| (line as f32 + 0.5 - at).powi(2) + 1.0;
        let across: [f32; 2 * REACH] = std::array::from_fn(|column| square(left + column, at.x));
        for row in bottom..bottom + 2 * REACH {
            let (cells, up) =
                (&mut self.nearest[row * CELLS + left..][..2 * REACH], square(row, at.y));
            for (cell, across) in cells.iter_mut().zip(&across) {
                let key = f32::from_bits((across + up).to_bits() & !NUMBER_BITS | number);
                let old = f32::from_bits(*cell);
                *cell = if key < old { key } else { old }.to_bits();
            }
        }
    }

    /// A lower bound on the clearance of a point with no [nearest](Self::nearest) mark.
    #[inline]
    pub fn reach_m(&self) -> f32 {
        (REACH - 1) as f32 * self.model.cell_m
    }

    /// The mark that is nearest to `place`, if one is in reach.
    #[inline]
    pub fn nearest(&self, place: Point) -> Option<Point> {
        let at = place * (1.0 / self.model.cell_m);
        let number = self.nearest[line(at.y, CELLS) * CELLS + line(at.x, CELLS)] & NUMBER_BITS;
        (number != 0).then(|| self.marks[number as usize])
    }

    /// The gap between a robot at `body` and the marks. One above `enough_m` may be understated.
    #[inline]
    pub fn gap_m(&self, body: Frame, enough_m: f32) -> f32 {
        let Model { footprint, radius_m, .. } = self.model;
        let Some(mark) = self.nearest(body.origin) else { return self.reach_m() - radius_m };
        let min_m = (mark - body.origin).norm().min(self.reach_m()) - radius_m;
        let Some(corners) = self.model.corners.filter(|_| min_m <= enough_m) else {
            return min_m;
        };
        let probed = corners.map(|corner| self.nearest(body.to_outer(corner * PROBE_SHARE)));
        probed.into_iter().fold(footprint.gap(body.to_inner(mark)), |gap_m, other| {
            gap_m.min(footprint.gap(body.to_inner(other.unwrap_or(mark))))
        })
    }

    /// The cost to go from `place`, and the point `hops` along the route.
    #[inline]
    pub fn guidance(&self, place: Point, hops: u32) -> Guidance {
        let square_m = 2.0 * self.model.cell_m;
        let middle = |[x, y]: [usize; 2]| Point::new(x as f32 + 0.5, y as f32 + 0.5) * square_m;
        let first = [place.x, place.y].map(|at| line(at * (1.0 / square_m), WINDOW_SQUARES));
        let route = |[column, row]: [usize; 2]| self.routes[row * WINDOW_SQUARES + column];
        if route(first) == 0 {
            let cost_m = NO_ROUTE_M + (self.goal.point - place).norm();
            return Guidance { cost_m, aim: self.goal.point };
        }
        let mut at = first;
        for _ in 0..hops {
            let hop = HOPS[route(at) as usize % HOPS.len()];
            let next = [0, 1].map(|axis| at[axis].wrapping_add_signed(hop[axis] as isize));
            if route(at) == AT_GOAL || next[0] >= WINDOW_SQUARES || next[1] >= WINDOW_SQUARES {
                break;
            }
            at = next;
        }
        let aim = if route(at) == AT_GOAL { self.goal.point } else { middle(at) };
        let cost_m = (route(first) >> 4) as f32 * (square_m / SQUARE_COST as f32);
        Guidance { cost_m: cost_m + (aim - place).norm() - (aim - middle(first)).norm(), aim }
    }
}
