//! Where the movers may be on each step of a rollout.
//!
//! Each has several *futures*: it goes straight on, veers to either side, hurries, stops or turns
//! back. On a step, a future is a disc with a soft edge, which widens with time and with the
//! uncertainty of the track. Discs that the robot cannot reach by then are left out.

use std::ops::Range;

use fearless_simd::prelude::*;
use sidestep_types::Point;

use crate::lanes::{Floats, LANES, Points, widest};
use crate::movers::Mover;
use crate::rollout::Steps;
use crate::scene::Scene;

/// The most futures that a mover has.
pub(crate) const FUTURES: usize = 6;
/// The weights of the futures, where going straight on has 1.
const VEER_WEIGHT: f32 = 0.3;
const HURRY_WEIGHT: f32 = 0.15;
const STOP_WEIGHT: f32 = 0.15;
const BACK_WEIGHT: f32 = 0.03;
/// To veer or hurry changes a velocity by this many m/s, and this many of its standard deviations.
const VEER_SPEED: f32 = 0.15;
const VEER_ERRORS: f32 = 0.7;
/// One that stops, or turns back, first goes on for this long.
const STOP_S: f32 = 0.3;
const BACK_S: f32 = 0.3;
/// A disc's edge is this wide, plus the standard deviation of its place, up to this.
const EDGE_M: f32 = 0.12;
const MAX_ERROR_M: f32 = 0.5;
/// With full caution it is this much wider, and grows at this many m/s.
const DOUBT_M: f32 = 0.1;
const EDGE_SPEED: f32 = 0.12;
/// A disc's weight has fallen to a half after this long, since there is time to plan again.
const DISCOUNT_S: f32 = 1.05;
/// A robot that is slower than this many m/s cannot get away late. Its weights and that time grow in proportion.
const NIMBLE_SPEED: f32 = 0.8;
/// What is no person keeps its course more closely, but is likelier to turn back. These multiply its
/// weights, its edge, and how far it veers.
const RIGID_WEIGHT: f32 = 2.0;
const RIGID_EDGE: f32 = 0.7;
const RIGID_VEER: f32 = 0.5;
const RIGID_GLANCE: f32 = 0.2;
/// It may turn back at once, or after one or two of this time.
const SHUTTLE_S: f32 = 0.4;
const SHUTTLE_WEIGHT: f32 = 0.1;
/// That is this much less likely if it heads for a place where it has turned before.
const KNOWN_TURN: f32 = 0.1;
/// In the open, the robot steps out of a person's way: moving adds only this much to the risk. Between walls
/// there is no room for that, and people make way for a robot that stands. Then standing has this share of
/// the risk, and moving adds this much.
const OPEN_MOVING: f32 = 0.3;
const ENCLOSED_STILL: f32 = 0.15;
const ENCLOSED_MOVING: f32 = 3.0;
/// A person's edge is wider by the way that the robot makes in this time. Between walls, it is wider by
/// this much more ahead of the person, so that the robot can stop before they meet.
const BERTH_S: f32 = 0.1;
const ENCLOSED_AHEAD_S: f32 = 0.5;
/// The weight of what may be a person who stands, and the width of its edge.
const STANDING_WEIGHT: f32 = 0.5;
const STANDING_EDGE_M: f32 = 0.15;

/// One future of a mover, on one step. The layout matches the kernel's `Disc`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(crate) struct Disc {
    centre: [f32; 2],
    velocity: [f32; 2],
    pub radius_m: f32,
    /// A gap of under this has a risk.
    pub edge_m: f32,
    pub per_edge_m: f32,
    pub weight: f32,
    /// The share of the risk that a robot which stands has, and what one that moves adds.
    pub still: f32,
    pub moving: f32,
    /// The edge is wider by the way that the robot makes in this time.
    pub berth_s: f32,
    /// What is added to that for a robot that is well ahead of it.
    pub ahead_s: f32,
}

/// How the robot treats movers.
#[derive(Clone, Copy)]
pub(crate) struct Manner {
    /// From 1 down to 0: the weight that is left to all but a mover's likeliest future.
    pub caution: f32,
    /// From 0 in the open to 1 between walls.
    pub enclosure: f32,
}

/// A motion at a constant velocity, which may end or turn back.
#[derive(Clone, Copy)]
struct Future<'a> {
    mover: &'a Mover,
    velocity: Point,
    /// After this long, it goes on at `then` times its velocity.
    until_s: f32,
    then: f32,
    weight: f32,
}

impl<'a> Future<'a> {
    /// Those of `mover`, the likeliest first.
    fn all(mover: &'a Mover, scene: &Scene, horizon_s: f32) -> impl Iterator<Item = Self> {
        let (velocity, speed) = (mover.velocity, mover.velocity.norm());
        let future = |velocity, until_s: f32, then, weight: f32| {
            let it = Self { mover, velocity, until_s, then, weight: weight * mover.presence };
            it.among_walls(scene, horizon_s)
        };
        let along = if speed > 0.0 { velocity * (1.0 / speed) } else { Point::new(1.0, 0.0) };
        let along = along * (VEER_SPEED + VEER_ERRORS * mover.velocity_error);
        let aside = Point::new(-along.y, along.x);
        let all: [Self; FUTURES] = if mover.is_a_person {
            [
                future(velocity, horizon_s, -1.0, 1.0),
                future(velocity + aside, horizon_s, 0.0, VEER_WEIGHT),
                future(velocity - aside, horizon_s, 0.0, VEER_WEIGHT),
                future(velocity + along, horizon_s, 0.0, HURRY_WEIGHT),
                future(velocity, STOP_S, 0.0, STOP_WEIGHT),
                future(velocity, BACK_S, -1.0, BACK_WEIGHT),
            ]
        } else {
            let until_s = mover.turns_in_s.unwrap_or(horizon_s);
            let future = |velocity, turn_s: f32, weight: f32| {
                future(velocity, turn_s.min(until_s), -1.0, RIGID_WEIGHT * weight)
            };
            let veer = |side: f32| future(velocity + aside * side, until_s, VEER_WEIGHT);
            let doubt = if mover.turns_in_s.is_some() { KNOWN_TURN } else { 1.0 };
            let back = |count: f32| future(velocity, count * SHUTTLE_S, doubt * SHUTTLE_WEIGHT);
            let on = future(velocity, until_s, 1.0);
            [on, veer(RIGID_VEER), veer(-RIGID_VEER), back(0.0), back(1.0), back(2.0)]
        };
        all.into_iter()
    }

    /// The same, but that it stops or turns back sooner if it meets a mark.
    fn among_walls(self, scene: &Scene, horizon_s: f32) -> Self {
        let Mover { centre, radius_m, .. } = *self.mover;
        // A person walks along a wall that is met at a glancing angle.
        let (step_s, glance) =
            (horizon_s / LANES as f32, if self.mover.is_a_person { 1.0 } else { RIGID_GLANCE });
        let blocked = widest!(simd => {
            let velocity = Points::splat(simd, self.velocity);
            let times_s = Floats::from_fn(simd, |lane| lane as f32) * step_s;
            let centres = Points::splat(simd, centre) + velocity * times_s;
            let away = scene.nearest(centres) - centres;
            let is_ahead = away.dot(velocity).simd_gt(away.cross(velocity).abs() * glance);
            (away.norm().simd_lt(radius_m + scene.model.cell_m) & is_ahead).to_bitmask()
        });
        Self { until_s: self.until_s.min(blocked.trailing_zeros() as f32 * step_s), ..self }
    }

    fn disc(&self, time_s: f32, discount: f32, manner: Manner) -> Disc {
        let (after_s, mover) = ((time_s - self.until_s).max(0.0), self.mover);
        let centre = mover.centre + self.velocity * (time_s - after_s + self.then * after_s);
        let velocity = self.velocity * if after_s > 0.0 { self.then } else { 1.0 };
        let doubt_m = DOUBT_M + EDGE_SPEED * time_s;
        let edge_m = EDGE_M + MAX_ERROR_M.min(mover.position_error_m) + manner.caution * doubt_m;
        let edge_m = if mover.is_a_person { edge_m } else { RIGID_EDGE * edge_m };
        Disc::new(&Mover { centre, velocity, ..*mover }, edge_m, self.weight * discount, manner)
    }
}

impl Disc {
    #[inline(always)]
    pub fn centre(&self) -> Point {
        Point::new(self.centre[0], self.centre[1])
    }

    #[inline(always)]
    pub fn velocity(&self) -> Point {
        Point::new(self.velocity[0], self.velocity[1])
    }

    fn new(mover: &Mover, edge_m: f32, weight: f32, manner: Manner) -> Self {
        let Mover { centre, velocity, radius_m, .. } = *mover;
        let mix = |open: f32, enclosed: f32| open + (enclosed - open) * manner.enclosure;
        let [still, moving, berth_s, ahead_s] = match mover.is_a_person {
            true => [
                mix(1.0, ENCLOSED_STILL),
                mix(OPEN_MOVING, ENCLOSED_MOVING),
                BERTH_S,
                mix(0.0, ENCLOSED_AHEAD_S),
            ],
            false => [1.0, 0.0, 0.0, 0.0],
        };
        let (centre, velocity) = ([centre.x, centre.y], [velocity.x, velocity.y]);
        Self {
            centre,
            velocity,
            radius_m,
            edge_m,
            per_edge_m: 1.0 / edge_m,
            weight,
            still,
            moving,
            berth_s,
            ahead_s,
        }
    }
}

/// The discs of each step, and then those of every mover's likeliest future at the end.
#[derive(Default)]
pub(crate) struct Forecast {
    pub discs: Vec<Disc>,
    /// For each of those groups: where it begins, where the likeliest futures end, and where it ends.
    pub groups: Vec<[u32; 3]>,
}

impl Forecast {
    /// The most discs in a group.
    #[cfg(feature = "cuda")]
    pub const MAX_GROUP: usize = crate::movers::MAX_MOVERS * (FUTURES + 1);

    /// For the movers of `scene`, and for people who may be `standing` in the world.
    pub fn of(scene: &Scene, steps: Steps, standing: &[Mover], manner: Manner) -> Self {
        let horizon_s = steps.horizon_s();
        let (mut likeliest, mut others) = (Vec::new(), Vec::new());
        for mover in &scene.movers {
            let mut futures = Future::all(mover, scene, horizon_s);
            likeliest.extend(futures.next());
            others.extend(futures.map(|it| Future { weight: manner.caution * it.weight, ..it }));
        }
        let (base, here) = (scene.model.base, scene.start.body.origin);
        let slowness = (NIMBLE_SPEED / base.top.v).max(1.0);
        let (mut forecast, mut time_s) = (Self::default(), 0.0);
        let (mut speed, mut reach_m) = (scene.start.twist.v.abs(), scene.model.radius_m);
        for seconds in steps.seconds() {
            speed = base.top.v.min(speed + base.acceleration.v * seconds);
            (time_s, reach_m) = (time_s + seconds, reach_m + speed * seconds);
            let discount = slowness / (1.0 + (time_s / (DISCOUNT_S * slowness)).powi(2));
            let is_within = |disc: &Disc, more_m: f32| {
                let away_m = (disc.centre() - here).norm();
                away_m < reach_m + disc.radius_m + disc.edge_m + more_m
            };
            let disc = |future: &Future| future.disc(time_s, discount, manner);
            let stands = |it: &Mover| {
                let weight = STANDING_WEIGHT * discount * it.presence;
                Disc::new(
                    &Mover { centre: it.centre - scene.corner, ..*it },
                    STANDING_EDGE_M,
                    weight,
                    manner,
                )
            };
            // The likeliest ones also slow the robot, from as far as it needs to stop.
            let stop_m = speed * speed / base.acceleration.v;
            forecast.push(
                likeliest.iter().map(disc).filter(|it| is_within(it, stop_m)),
                (others.iter().map(disc).chain(standing.iter().map(stands)))
                    .filter(|it| is_within(it, speed * (it.berth_s + it.ahead_s))),
            );
        }
        forecast
            .push(likeliest.iter().map(|it| it.disc(time_s, slowness, manner)), std::iter::empty());
        forecast
    }

    fn push(&mut self, likeliest: impl Iterator<Item = Disc>, others: impl Iterator<Item = Disc>) {
        let first = self.discs.len();
        self.discs.extend(likeliest);
        let middle = self.discs.len();
        self.discs.extend(others);
        self.groups.push([first, middle, self.discs.len()].map(|at| at as u32));
    }

    /// The discs of a group's likeliest futures, and all of its discs.
    #[inline(always)]
    pub fn group(&self, group: u32) -> [&[Disc]; 2] {
        let [first, middle, end] = self.groups[group as usize].map(|at| at as usize);
        let of = |range: Range<usize>| &self.discs[range];
        [of(first..middle), of(first..end)]
    }
}
