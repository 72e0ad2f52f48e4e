//! Seeded routes for simulated people, along and across the way that a robot is likely to take.

use std::iter::repeat_n;
use std::ops::Range;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use sidestep_types::{Footprint, Point, Pose};

use super::BODY_RADIUS_M;
use super::walker::unit;
use crate::course::ROUTE_CLEARANCE;
use crate::lattice::{Lattice, Node};
use crate::{Course, CourseError, World};

/// What differs from one person to the next. [`Walk`] says what each is.
const SPEEDS: Range<f32> = 0.8..1.6;
const LANES: Range<f32> = -0.2..0.7;
const NOTICES_M: Range<f32> = 1.5..4.0;
const PAUSES_S: Range<f32> = 0.5..2.5;
const PATIENCES_S: Range<f32> = 1.5..3.5;
/// A route keeps this far from fixed obstacles, or as far as a small robot's would.
const CLEARANCE_M: f32 = 0.3;
/// It leads at most this far to either side of where it meets the robot's way, and is at least so long.
const REACH_M: f32 = 8.0;
const MIN_LENGTH_M: f32 = 2.0;
/// Each end is the best of so many places: the nearest to the robot's way, or the furthest from it.
const END_DRAWS: usize = 8;
/// No route comes nearer to the start, and nobody begins nearer to it: in metres, or in a small robot's
/// turning radii.
const MIN_ROUTE_FROM_START: (f32, f32) = (1.5, 8.0);
const MIN_PERSON_FROM_START: (f32, f32) = (3.0, 14.0);
/// People begin this far apart while there is room for that.
const MIN_APART_M: f32 = 1.5;
/// A route's stops are about this far apart. They are nudged away from walls, as in an elastic band,
/// until they have this clearance.
const STOP_SPACING_M: f32 = 0.4;
const NUDGE_M: f32 = 0.08;
const NUDGES: usize = 10;
const AMPLE_CLEARANCE_M: f32 = 1.2;
/// Rejection sampling gives up after this many routes.
const MAX_DRAWS: usize = 100;

/// How many people to simulate, and whether they ignore the robot.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Company {
    /// How many.
    pub count: u8,
    /// Whether they do not make way.
    pub are_heedless: bool,
}

/// A place on a route.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    /// Where it is.
    pub place: Point,
    /// How far from it a person may stray.
    pub room_m: f32,
}

/// A simulated person, who walks back and forth along a route.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Walk {
    /// The route, which has two stops at least.
    pub stops: Vec<Stop>,
    /// Where on it the person begins.
    pub first_stop: u32,
    /// The speed in m/s when nothing is in the way.
    pub speed: f32,
    /// How far to the right the person keeps, as a share of the room.
    pub lane: f32,
    /// The pause at each end.
    pub pause_s: f32,
    /// After being held up for this long, the person turns back.
    pub patience_s: f32,
    /// The distance at which the person takes notice of the robot.
    pub notice_m: f32,
}

impl Course {
    /// Adds people. Every other one walks along the shortest way to the goal, and the rest across it.
    pub fn add_people(
        &mut self,
        footprint: Footprint,
        Company { count, are_heedless }: Company,
        seed: u64,
    ) -> Result<(), CourseError> {
        if count == 0 {
            return Ok(());
        }
        let (radius_m, start) = (footprint.turning_radius(), self.start.position());
        let way = self.way(radius_m).map_err(|error| match error {
            CourseError::NoCrossing => CourseError::NoWalk,
            other => other,
        })?;
        let clearance_m = CLEARANCE_M.min(ROUTE_CLEARANCE * radius_m);
        let world = self.world.without_movers();
        let lattice = Lattice::new(&world, &self.walking_ground(&way), clearance_m)?;
        let mut rng = ChaCha8Rng::seed_from_u64(!seed);
        rng.set_stream(u64::from(start.x.to_bits()) << 32 | u64::from(start.y.to_bits()));
        let mut sampler = RouteSampler { world, lattice, way, start, radius_m, rng };
        let mut walks = Vec::new();
        for index in 0..count {
            // Each tries its own part of the way first, so that they are spread along it.
            let own = f32::from(index) / f32::from(count)..f32::from(index + 1) / f32::from(count);
            let draws = repeat_n(own, MAX_DRAWS / 10).chain(repeat_n(0.0..1.0, MAX_DRAWS));
            let walk = draws.enumerate().find_map(|(draw, part)| {
                let others = if draw < MAX_DRAWS / 2 { &walks[..] } else { &[] };
                sampler.draw_walk(part, index % 2 == 1, others)
            });
            walks.push(walk.ok_or(CourseError::NoWalk)?);
        }
        (self.world.people.walks, self.world.people.are_heedless) = (walks, are_heedless);
        Ok(())
    }

    /// Places that routes must be able to reach, even where no obstacle marks out that ground.
    fn walking_ground(&self, way: &[Point]) -> Vec<Point> {
        let (low, high) = Point::bounds(way.iter().copied()).unwrap_or_default();
        let reach = Point::new(REACH_M, REACH_M);
        vec![low - reach, high + reach]
    }
}

/// Draws routes that meet one way.
struct RouteSampler {
    world: World,
    lattice: Lattice,
    way: Vec<Point>,
    start: Point,
    radius_m: f32,
    rng: ChaCha8Rng,
}

impl RouteSampler {
    /// A walk through this `part` of the way, which begins apart from the `others`, if there is room.
    fn draw_walk(&mut self, part: Range<f32>, is_along: bool, others: &[Walk]) -> Option<Walk> {
        let index = (self.rng.random_range(part) * self.way.len() as f32) as usize;
        let meeting = self.way[index.min(self.way.len() - 1)];
        let node = self.lattice.node(meeting);
        if !self.is_off_the_start(meeting, MIN_ROUTE_FROM_START) || !self.lattice.has_room(node) {
            return None;
        }
        self.lattice.search(node, |_, length_m| length_m > REACH_M);
        let mut route = self.draw_half(is_along, Point::default())?;
        let back = self.draw_half(is_along, leaving(&route))?;
        route.extend(back.into_iter().rev().skip(1));
        let stops = self.stops(&route);
        let is_fit = |&index: &usize| {
            let place = stops[index].place;
            let first = |other: &Walk| other.stops[other.first_stop as usize].place;
            self.is_off_the_start(place, MIN_PERSON_FROM_START)
                && others.iter().all(|other| (first(other) - place).norm() >= MIN_APART_M)
        };
        let firsts: Vec<usize> = (0..stops.len() - 1).filter(is_fit).collect();
        let rng = &mut self.rng;
        let first_stop = *firsts.choose(rng)? as u32;
        let [speed, lane, pause_s, patience_s, notice_m] =
            [SPEEDS, LANES, PAUSES_S, PATIENCES_S, NOTICES_M].map(|range| rng.random_range(range));
        (stops.len() as f32 > MIN_LENGTH_M / STOP_SPACING_M).then_some(Walk {
            stops,
            first_stop,
            speed,
            lane,
            pause_s,
            patience_s,
            notice_m,
        })
    }

    /// A route from somewhere to the source of the last search. It lies on the other side of that from
    /// `away`, and is cut short where it nears the start.
    fn draw_half(&mut self, is_along: bool, away: Point) -> Option<Vec<Point>> {
        let reached = self.lattice.reached();
        let ends: Vec<Node> = (0..2 * END_DRAWS)
            .filter_map(|_| reached[reached.len() / 8..].choose(&mut self.rng).copied())
            .collect();
        let routes = ends.into_iter().map(|end| {
            let mut route = self.lattice.route(end);
            let near =
                route.iter().rposition(|&at| !self.is_off_the_start(at, MIN_ROUTE_FROM_START));
            route.split_off(near.map_or(0, |index| index + 1))
        });
        let fitness = |route: &Vec<Point>| {
            let apart = self.way.iter().map(|&place| (place - route[0]).norm());
            let apart_m = apart.fold(f32::MAX, f32::min);
            if is_along { -apart_m } else { apart_m }
        };
        let routes = routes.filter(|route| route.len() > 1 && leaving(route).dot(away) <= 0.0);
        routes.take(END_DRAWS).max_by(|one, other| fitness(one).total_cmp(&fitness(other)))
    }

    fn is_off_the_start(&self, place: Point, (metres, radii): (f32, f32)) -> bool {
        (place - self.start).norm() >= metres.min(radii * self.radius_m)
    }

    /// Stops along `route`, moved towards the middle of the free space.
    fn stops(&self, route: &[Point]) -> Vec<Stop> {
        let mut places = route.to_vec();
        places.dedup_by(|next, kept| (*next - *kept).norm() < 0.8 * STOP_SPACING_M);
        let clearance_m = |Point { x, y }| {
            let speck = (Footprint::Disc { radius_m: 0.0 }, Pose::new(x, y, 0.0));
            self.world.gap_m(speck, 0.0, AMPLE_CLEARANCE_M, |_| true)
        };
        for index in repeat_n(1..places.len().saturating_sub(1), NUDGES).flatten() {
            let [before, own, after] = [index - 1, index, index + 1].map(|at| places[at]);
            let (along, middle) = (unit(after - before), (before + after) * 0.5);
            let nudged =
                [0.0, NUDGE_M, -NUDGE_M].map(|by| own + Point::new(along.y, -along.x) * by);
            let merits =
                nudged.map(|at| (clearance_m(at) - 2.0 * (at - middle).norm().powi(2), at));
            let best =
                merits.into_iter().reduce(|one, other| if other.0 > one.0 { other } else { one });
            places[index] = best.map_or(own, |(_, place)| place);
        }
        let stop = |place| Stop { place, room_m: (clearance_m(place) - BODY_RADIUS_M).max(0.02) };
        places.into_iter().map(stop).collect()
    }
}

/// The direction in which a route that ends at the meeting place leaves it.
fn leaving(route: &[Point]) -> Point {
    route[route.len().saturating_sub(12)] - route[route.len() - 1]
}
