//! All that a plan needs on one tick, in flat arrays that can be copied to a GPU.
//!
//! A scene is a window of the map round the robot, with its minimum corner as its origin. Its
//! distance field holds the way from each cell to its nearest mark. Distances are measured to the
//! mark itself, so they are finer than a cell.

mod queries;

use fearless_simd::prelude::*;
use sidestep_steer::vectorised;
use sidestep_types::{Frame, Point};

pub(crate) use self::queries::*;
use crate::Target;
use crate::cost_to_go::Route;
use crate::costmap::{Costmap, SQUARES};
use crate::forecast::Forecast;
use crate::lanes::{Floats, Frames, Points, widest};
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
/// From its lowest bits, a cell holds the columns and the rows to its mark, in this many bits each, and
/// then the square of the distance, so that the nearest mark has the least word.
pub(crate) const OFFSET_BITS: u32 = 10;
/// An offset is stored plus this many cells, in this many parts of a cell.
pub(crate) const OFFSET_CELLS: f32 = REACH as f32 + 1.0;
pub(crate) const CELL_PARTS: f32 = 30.0;
/// The square is stored in this many parts of a cell's area.
const AREA_PARTS: f32 = 7.0;
/// A cell with no mark in reach. It reads as a mark that is out of reach.
const EMPTY: u32 = u32::MAX;
/// The maximum number of marks.
const MAX_MARKS: usize = 1 << 14;
/// The radius of a person that an occlusion may hide, and how many of the nearest occlusions count.
pub(crate) const HIDDEN_RADIUS_M: f32 = 0.25;
pub(crate) const MAX_OCCLUSIONS: usize = 16;
/// An occlusion with a mark within this share of that radius is too small to hide one.
const HIDDEN_FIT: f32 = 0.7;
/// Nor can one step out into an opening whose middle has less clearance than this.
const OPENING_M: f32 = 0.08;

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
    /// Where they may be on each step of a rollout.
    pub forecast: Forecast,
    /// Where a mover could emerge from an occlusion.
    pub occlusions: Vec<Point>,
    /// The share of what has lately been seen to move that was people.
    pub people_share: f32,
    pub marks: Vec<Point>,
    pub nearest: Box<[u32; CELLS * CELLS]>,
    pub routes: Box<[Route; WINDOW_SQUARES * WINDOW_SQUARES]>,
}

fn filled<const N: usize>(word: u32) -> Box<[u32; N]> {
    vec![word; N].try_into().expect("it has that length")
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
            forecast: Forecast::default(),
            occlusions: Vec::new(),
            people_share: 0.0,
            marks: Vec::new(),
            nearest: filled(EMPTY),
            routes: filled(0),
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
        let (half_m, side_m) = (0.5 * CELLS as f32 * map.cell_m, CELLS as f32 * map.cell_m);
        let marks = map.marks_near(corner + Point::new(half_m, half_m), half_m);
        let is_inside = |mark: &Point| [mark.x, mark.y].iter().all(|it| (0.0..side_m).contains(it));
        self.marks.extend(marks.map(|mark| mark - corner).filter(is_inside).take(MAX_MARKS));
        vectorised!(for &mark in &self.marks {
            enter(&mut self.nearest, mark * (1.0 / map.cell_m));
        });
        self.movers.clear();
        self.movers.extend(movers.map(|mover| Mover { centre: mover.centre - corner, ..mover }));
    }

    /// Finds the occlusions in `view`, ahead of the start, that could hide a mover.
    pub fn set_occlusions(&mut self, view: Option<&ScanView>) {
        let (body, mut occlusions) = (self.start.body, std::mem::take(&mut self.occlusions));
        let has_room = |place: Point| self.clearance_m(place) > HIDDEN_FIT * HIDDEN_RADIUS_M;
        // An occlusion behind a mover is gone by the time that the robot gets there.
        let is_fixed = |edge: Point| {
            self.movers.iter().all(|mover| {
                (edge - self.corner - mover.centre).norm() > mover.radius_m + HIDDEN_RADIUS_M
            })
        };
        let places = view.into_iter().flat_map(|view| view.hiding_places(HIDDEN_RADIUS_M));
        // The gaps in a dark wall's returns are no openings.
        let is_open = |opening: Point| self.clearance_m(opening - self.corner) > OPENING_M;
        let places = places.filter(|&[edge, opening, _]| is_fixed(edge) && is_open(opening));
        let places = places.map(|[_, _, place]| place - self.corner);
        occlusions.clear();
        occlusions.extend(places.filter(|&place| body.to_inner(place).x > 0.0 && has_room(place)));
        let away_m = |&place: &Point| (place - body.origin).norm();
        occlusions.sort_by(|one, other| away_m(one).total_cmp(&away_m(other)));
        occlusions.truncate(MAX_OCCLUSIONS);
        self.occlusions = occlusions;
    }

    /// The distance from `place` to the marks, up to [`Self::reach_m`].
    fn clearance_m(&self, place: Point) -> f32 {
        widest!(simd => {
            let places = Points::splat(simd, place);
            (self.nearest(places) - places).norm()[0].min(self.reach_m())
        })
    }

    /// The gap between a robot at `body` and the marks. One above `enough_m` may be understated.
    pub fn gap_m(&self, body: Frame, enough_m: f32) -> f32 {
        widest!(simd => self.gaps_m(Frames::splat(simd, body), Floats::splat(simd, enough_m))[0])
    }

    /// The cost to go from `place`, and the point `hops` along the route.
    pub fn route(&self, place: Point, hops: u32) -> (f32, Point) {
        widest!(simd => {
            let it = self.guidance(Points::splat(simd, place), Floats::splat(simd, hops as f32));
            (it.cost_m[0], it.aim.get(0))
        })
    }
}

/// Enters the mark that is `at` so many cells in the cells within its reach.
#[inline(always)]
fn enter(nearest: &mut [u32; CELLS * CELLS], at: Point) {
    let first = |at: f32| ((at + 0.5) as usize).saturating_sub(REACH).min(CELLS - 2 * REACH);
    let (left, bottom) = (first(at.x), first(at.y));
    let (across, up) = (axis_words(left, at.x, 0), axis_words(bottom, at.y, OFFSET_BITS));
    for (row, up) in (bottom..).zip(up) {
        for (cell, across) in nearest[row * CELLS + left..][..2 * REACH].iter_mut().zip(across) {
            *cell = (*cell).min(across.saturating_add(up));
        }
    }
}

/// One axis's part of the word of each line of cells from `first`, for a mark `at` so many cells.
#[inline(always)]
fn axis_words(first: usize, at: f32, shift: u32) -> [u32; 2 * REACH] {
    /// Adding this rounds a number to an integer, in the low bits, and unlike a cast is vectorised.
    const ROUNDER: f32 = 8_388_608.0;
    let rounded = |x: f32| (x + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits());
    let mut words = [EMPTY; _];
    for (line, word) in (first as i32..).zip(&mut words) {
        let offset = at - (line as f32 + 0.5);
        let square = rounded(AREA_PARTS * offset * offset) << (2 * OFFSET_BITS);
        let place = rounded(CELL_PARTS * (offset + OFFSET_CELLS)) << shift;
        *word = if offset.abs() < OFFSET_CELLS { square | place } else { EMPTY };
    }
    words
}
