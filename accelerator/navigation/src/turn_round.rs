//! Finds a place with room for a sharp turn, drives there and makes the turn.
//!
//! Rollouts do not know the [room](crate::turn_room) that it needs, and are too short to find
//! that the way back begins by driving on.

use std::f32::consts::TAU;

use sidestep_types::{Frame, Point, Robot, Twist};

use crate::model::Model;
use crate::rollout::ROUNDING_M;
use crate::scene::Scene;
use crate::turn_room::{TurnRoom, skidded};
use crate::{Report, seconds_since};

/// The route's direction is that of the point this many hops along it.
const HOPS: u32 = 6;
/// A turn of more than the first of these is sharp, and ends within the second.
const SHARP_RAD: [f32; 2] = [1.2, 0.5];
/// Places are tried along arcs of these curvatures, for each turning radius, as far as this heading.
const CURVATURES: [f32; 9] = [0.0, 0.08, -0.08, 0.2, -0.2, 0.4, -0.4, 0.7, -0.7];
const MAX_ARC_RAD: f32 = 1.2;
/// An arc is checked in steps of this many radii.
const STEP: f32 = 0.25;
/// Ahead and in reverse: the direction, the most steps, and the spare room that each radius costs.
const WAYS: [(f32, u16, f32); 2] = [(1.0, 32, 0.03), (-1.0, 12, 0.08)];
/// The spare room in radii that each radian of the turn costs, and that is enough.
const TURN_COST: f32 = 0.01;
const ENOUGH: f32 = 0.5;
/// Marks within this many radii can hold a turn up.
const REACH: f32 = 3.0;
/// It begins and drives at up to this share of top speed, and turns at this share of the top rate.
const SPEED: f32 = 0.3;
const TURN_RATE: f32 = 0.6;
/// It is held if it makes under this share of those for this long.
const HELD: f32 = 0.05;
const HELD_S: f32 = 0.6;

#[derive(Clone, Copy)]
struct Manoeuvre {
    /// Where it turns, in the world, until it is there.
    place: Option<Point>,
    /// 1 to drive forwards, and 1 to turn left.
    way: f32,
    side: f32,
    moved_ms: u32,
}

pub(crate) struct TurnRound {
    room: TurnRoom,
    manoeuvre: Option<Manoeuvre>,
    /// Where the last one ended, while the robot is still there.
    ended_at: Option<Point>,
}

/// The direction of the route, from a robot at `body`.
fn route_rad(scene: &Scene, body: Frame) -> f32 {
    body.to_inner(scene.route(body.origin, HOPS).1).bearing()
}

impl TurnRound {
    pub fn new(robot: &Robot) -> Self {
        Self { room: TurnRoom::new(robot), manoeuvre: None, ended_at: None }
    }

    /// Ends any manoeuvre.
    pub fn rest(&mut self) {
        (self.manoeuvre, self.ended_at) = (None, None);
    }

    /// The command for this tick, while a manoeuvre is under way. Only the guard limits it.
    pub fn steer(&mut self, scene: &Scene, report: &Report) -> Option<Twist> {
        let (Model { base, radius_m, .. }, body) = (scene.model, scene.start.body);
        let (here, route_rad) = (scene.corner + body.origin, route_rad(scene, body));
        let (speed, turn) =
            (report.applied.v.abs() / base.top.v, report.applied.w.abs() / base.top.w);
        self.ended_at.take_if(|&mut place| (place - here).norm() > radius_m);
        // Rollouts that find the turn blocked would rather turn the other way than back off.
        let is_turning_away =
            speed < HELD && turn > 2.0 * HELD && report.applied.w * route_rad < 0.0;
        let is_sharp = speed < SPEED && route_rad.abs() > SHARP_RAD[0];
        if self.manoeuvre.is_none() && self.ended_at.is_none() && (is_sharp || is_turning_away) {
            self.manoeuvre = self.choose(scene, report);
        }
        let it = self.manoeuvre.as_mut()?;
        if speed + turn > HELD {
            it.moved_ms = report.time_ms;
        }
        let is_held = seconds_since(it.moved_ms, report.time_ms) > HELD_S;
        if let Some(place) = it.place {
            let ahead = body.to_inner(place - scene.corner);
            let left_m = it.way * ahead.x;
            if left_m > 0.5 * STEP * radius_m && !is_held {
                // Pure pursuit.
                let v = it.way * (SPEED * base.top.v).min((base.acceleration.v * left_m).sqrt());
                return Some(Twist::new(
                    v,
                    2.0 * v * ahead.y / ahead.dot(ahead).max(radius_m * radius_m),
                ));
            }
            (it.place, it.moved_ms) = (None, report.time_ms);
        } else if is_held || route_rad.abs() < SHARP_RAD[1] {
            (self.manoeuvre, self.ended_at) = (None, Some(here));
            return None;
        }
        Some(Twist::new(0.0, it.side * TURN_RATE * base.top.w))
    }

    /// The best place and side for the turn, unless it can be made here, as the rollouts would.
    fn choose(
        &self,
        scene: &Scene,
        &Report { pivot_m, time_ms, .. }: &Report,
    ) -> Option<Manoeuvre> {
        let (Model { radius_m, margin_m, .. }, start) = (scene.model, scene.start.body);
        let reach_m = (f32::from(WAYS[0].1) * STEP + REACH) * radius_m;
        let is_near = |mark: &Point| (*mark - start.origin).norm() < reach_m;
        let marks = Vec::from_iter(scene.marks.iter().copied().filter(is_near));
        let spare = |body: Frame, turn_rad: f32| {
            let near = marks.iter().map(|&mark| body.to_inner(mark));
            let near = near.filter(|mark| mark.norm() < REACH * radius_m);
            (self.room.spare_m(near, turn_rad, pivot_m) / radius_m).min(ENOUGH)
        };
        if spare(start, route_rad(scene, start)) >= 0.0 {
            return None;
        }
        let min_m = margin_m.min(scene.gap_m(start, radius_m)) - ROUNDING_M;
        let mut best: Option<(f32, Manoeuvre)> = None;
        for ((way, steps, cost), curvature) in
            WAYS.into_iter().flat_map(|way| CURVATURES.map(|it| (way, it)))
        {
            for radii in (0..=steps).map(|step| STEP * f32::from(step)) {
                let arc = Twist::new(way * radii * radius_m, curvature * radii);
                let body = start.then(skidded(arc, pivot_m));
                if arc.w.abs() > MAX_ARC_RAD || scene.gap_m(body, radius_m) < min_m {
                    break;
                }
                let short_rad = route_rad(scene, body);
                for turn_rad in [short_rad, short_rad - TAU.copysign(short_rad)] {
                    let spare = spare(body, turn_rad);
                    let score = spare - cost * radii - TURN_COST * turn_rad.abs();
                    // A robot that is held on the long way round is worse off than it was.
                    if (turn_rad == short_rad || spare > 0.0) && best.is_none_or(|it| score > it.0)
                    {
                        let (place, side) = (Some(scene.corner + body.origin), turn_rad.signum());
                        best = Some((score, Manoeuvre { place, way, side, moved_ms: time_ms }));
                    }
                }
            }
        }
        best.map(|(_, manoeuvre)| manoeuvre)
    }
}
