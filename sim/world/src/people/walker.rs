//! How a simulated person steers. At each glance it takes, of a fan of velocities, the one that best
//! trades progress along its route against the time to a collision, as in sampled velocity obstacles.

use sidestep_types::{Footprint, Frame, Point};

use super::{BODY_RADIUS_M, Stride, Walk};
use crate::shapes::along_side;

/// The time between choices.
pub const GLANCE_MS: u32 = 200;
/// In m/s², in any direction.
pub const MAX_ACCELERATION: f32 = 2.0;
/// Collisions further off than this are ignored.
pub const HORIZON_S: f32 = 3.0;
/// The gap that a person likes to leave to another, and to the robot's turning circle.
pub const PERSON_MARGIN_M: f32 = 0.05;
pub const ROBOT_MARGIN_M: f32 = 0.1;
/// One who is nearer than that is at ease once the distance times its growth is 1 over this, in m²/s.
pub const PARTING_GAIN: f32 = 10.0;
/// Nobody notices what is behind and further off than this.
pub const SENSED_BEHIND_M: f32 = 1.0;
/// A robot that is no quicker, in m/s, stands still. A person stops dead rather than step nearer to it.
pub const STILL_SPEED: f32 = 0.05;
pub const MIN_ROBOT_GAP_M: f32 = 0.05;
/// One who gains less than this along the route, in m/s, is held up.
pub const HELD_UP_SPEED: f32 = 0.25;
/// A velocity costs its difference from the wanted one in m/s, and so much for its difference from the
/// present one, for each 1/s of nearness to a collision, and for each metre that it would leave the
/// route's free space within `WALL_HORIZON_S`.
pub const CHANGE_COST: f32 = 0.3;
pub const COLLISION_COST: f32 = 1.5;
pub const WALL_COST: f32 = 4.0;
pub const WALL_HORIZON_S: f32 = 0.5;
/// The fan has this many turns to each side, of which the nth is n (`TURN_RAD` + n `SPREAD_RAD`).
const TURNS: u32 = 6;
pub const CANDIDATES: u32 = 2 * (2 * TURNS + 1) + 1;
pub const TURN_RAD: f32 = 0.1;
pub const SPREAD_RAD: f32 = 0.06;
/// A person heads for the stop that is this far on, and may use the room of so many either way.
pub const STOPS_AHEAD: u32 = 2;
pub const STOPS_AROUND: u32 = 3;
/// Set in the ID of a walker, so that it is not that of a track.
const WALKER: u32 = 1 << 31;

/// Somebody or something to avoid. Its radius includes a margin.
#[derive(Clone, Copy)]
pub struct Neighbour {
    pub place: Point,
    pub velocity: Point,
    pub radius_m: f32,
}

impl Neighbour {
    pub fn of(stride: &Stride, time_s: f32) -> Self {
        let radius_m = stride.radius_m + PERSON_MARGIN_M;
        Self { place: stride.centre(time_s), velocity: stride.velocity, radius_m }
    }

    /// How near a collision is, in 1/s, for one at `place` who faces this way and takes `velocity`.
    fn urgency(&self, place: Point, facing: Point, velocity: Point) -> f32 {
        let (offset, closing) = (self.place - place, velocity - self.velocity);
        let (squared, reach_m) = (offset.dot(offset), self.radius_m + BODY_RADIUS_M);
        if offset.dot(facing) < 0.0 && squared > SENSED_BEHIND_M * SENSED_BEHIND_M {
            return 0.0;
        }
        let (outside, towards) = (squared - reach_m * reach_m, offset.dot(closing));
        if outside <= 0.0 {
            // Too near already, so anything but drawing apart is urgent.
            return (1.0 + PARTING_GAIN * towards).max(0.0);
        }
        let discriminant = towards * towards - closing.dot(closing) * outside;
        if towards <= 0.0 || discriminant <= 0.0 {
            return 0.0;
        }
        ((towards + discriminant.sqrt()) / outside - 1.0 / HORIZON_S).max(0.0)
    }
}

/// What a simulated person has in mind.
#[derive(Clone, Copy, Debug)]
pub struct Walker {
    chosen: Point,
    /// The nearest stop of the route, and whether it is walked from its end to its beginning.
    stop: u32,
    is_returning: bool,
    /// How much longer it pauses, and for how long it has been held up.
    pause_s: f32,
    held_up_s: f32,
}

impl Walker {
    /// The walker with this `index`, and its first stride.
    pub(crate) fn new(walk: &Walk, index: u32, from_s: f32) -> (Self, Stride) {
        let (stop, chosen, is_returning) = (walk.first_stop, Point::default(), false);
        let mut walker = Self { chosen, stop, is_returning, pause_s: 0.0, held_up_s: 0.0 };
        let place = walk.stops[stop as usize].place;
        walker.chosen = walker.heading(walk, place) * walk.speed;
        let standing = Stride::standing(WALKER | index, BODY_RADIUS_M, place, from_s);
        (walker, standing.then(from_s, walker.chosen))
    }

    /// The stop that is `count` further on, or else the last.
    fn onward(&self, walk: &Walk, count: u32) -> u32 {
        let last = walk.stops.len() as u32 - 1;
        if self.is_returning {
            self.stop.saturating_sub(count)
        } else {
            last.min(self.stop + count)
        }
    }

    /// The stops whose room it may use.
    fn around(&self, walk: &Walk) -> std::ops::Range<usize> {
        let end = (self.stop + STOPS_AROUND + 1) as usize;
        self.stop.saturating_sub(STOPS_AROUND) as usize..end.min(walk.stops.len())
    }

    /// The unit vector from `place` to its lane, a little further on.
    fn heading(&self, walk: &Walk, place: Point) -> Point {
        let next = walk.stops[self.onward(walk, STOPS_AHEAD) as usize];
        let along = unit(next.place - walk.stops[self.stop as usize].place);
        unit(next.place + Point::new(along.y, -along.x) * (walk.lane * next.room_m) - place)
    }

    /// The nearest point to `place` that is in the route's free space.
    fn confined(&self, walk: &Walk, place: Point) -> Point {
        let (mut nearest, mut excess_m) = (place, f32::MAX);
        for &[from, to] in walk.stops[self.around(walk)].array_windows() {
            let foot = from.place + along_side(place, (from.place, to.place));
            let (distance_m, room_m) = ((place - foot).norm(), from.room_m.min(to.room_m));
            if distance_m <= room_m {
                return place;
            }
            if distance_m - room_m < excess_m {
                nearest = foot + (place - foot) * (room_m / distance_m);
                excess_m = distance_m - room_m;
            }
        }
        nearest
    }

    /// Notes its progress, and turns back at the route's end or when it loses patience. Returns the
    /// direction that it wants.
    fn follow_route(&mut self, walk: &Walk, place: Point, velocity: Point, since_s: f32) -> Point {
        let distance_m = |stop: usize| (walk.stops[stop].place - place).norm();
        for stop in self.around(walk) {
            if distance_m(stop) < distance_m(self.stop as usize) {
                self.stop = stop as u32;
            }
        }
        self.pause_s = (self.pause_s - since_s).max(0.0);
        let is_held_up =
            self.pause_s == 0.0 && velocity.dot(self.heading(walk, place)) < HELD_UP_SPEED;
        self.held_up_s = (self.held_up_s + if is_held_up { since_s } else { -since_s }).max(0.0);
        let has_arrived = self.onward(walk, 1) == self.stop;
        if has_arrived || self.held_up_s > walk.patience_s {
            self.pause_s = if has_arrived { walk.pause_s } else { 0.0 };
            (self.is_returning, self.held_up_s) = (!self.is_returning, 0.0);
        }
        self.heading(walk, place)
    }

    /// Chooses a velocity at `time_s`, which is `since_s` after the last glance.
    pub(crate) fn glance(
        &mut self,
        walk: &Walk,
        own: &Stride,
        neighbours: impl Iterator<Item = Neighbour> + Clone,
        (time_s, since_s): (f32, f32),
    ) {
        let place = own.centre(time_s);
        let ahead = self.follow_route(walk, place, own.velocity, since_s) * walk.speed;
        let wanted = if self.pause_s > 0.0 { Point::default() } else { ahead };
        let danger = |velocity: Point| {
            let urgencies = neighbours.clone().map(|it| it.urgency(place, own.facing, velocity));
            let end = place + velocity * WALL_HORIZON_S;
            COLLISION_COST * urgencies.fold(0.0, f32::max)
                + WALL_COST * (end - self.confined(walk, end)).norm()
        };
        let (mut best, mut least) = (wanted, danger(wanted));
        if least > 0.0 {
            least += CHANGE_COST * (wanted - own.velocity).norm();
            for velocity in (0..CANDIDATES).map(|index| candidate(ahead, index)) {
                let effort =
                    (velocity - wanted).norm() + CHANGE_COST * (velocity - own.velocity).norm();
                let cost = if effort < least { effort + danger(velocity) } else { effort };
                if cost < least {
                    (best, least) = (velocity, cost);
                }
            }
        }
        self.chosen = best;
    }

    /// Its velocity for the `span_s` from `time_s`. It keeps off the walls, and off a `robot` that
    /// stands in the way.
    pub(crate) fn velocity(
        &self,
        walk: &Walk,
        own: &Stride,
        robot: Option<(&Footprint, Frame)>,
        (time_s, span_s): (f32, f32),
    ) -> Point {
        let place = own.centre(time_s);
        let mut velocity =
            own.velocity + at_most(self.chosen - own.velocity, MAX_ACCELERATION * span_s);
        let end = place + velocity * span_s;
        velocity =
            at_most(velocity + (self.confined(walk, end) - end) * (1.0 / span_s), walk.speed);
        let is_blocked = robot.is_some_and(|(footprint, body)| {
            let gap_m = footprint.gap(body.to_inner(place + velocity * span_s));
            gap_m < BODY_RADIUS_M + MIN_ROBOT_GAP_M && gap_m < footprint.gap(body.to_inner(place))
        });
        if is_blocked { Point::default() } else { velocity }
    }
}

/// The fan: standing still, and then each turn from `ahead`, the right one first, at two speeds.
fn candidate(ahead: Point, index: u32) -> Point {
    let (turn, share) = (index.saturating_sub(1) / 2, if index % 2 == 1 { 1.0 } else { 0.5 });
    let (size, side) = (turn.div_ceil(2) as f32, if turn % 2 == 1 { -1.0 } else { 1.0 });
    let turn = Point::toward(side * size * (TURN_RAD + size * SPREAD_RAD));
    if index == 0 { Point::default() } else { ahead.rotated(turn) * share }
}

pub(super) fn unit(vector: Point) -> Point {
    vector * (1.0 / vector.norm().max(1e-6))
}

fn at_most(vector: Point, length: f32) -> Point {
    if vector.norm() > length { vector * (length / vector.norm()) } else { vector }
}
