//! One rollout through a scene: what it senses, what the guard would allow, and what it costs. The
//! caller supplies the wanted velocity on each step.
//!
//! `rollout.cuh` is its twin, operation for operation.

use sidestep_steer::{BRAKING_SHARE, Bindings, Gauge, body};
use sidestep_types::{Frame, Point, Twist};

use crate::model::Model;
use crate::scene::{Guidance, HIDDEN_RADIUS_M, Scene};

/// No part of the robot moves more than this many cells between the checked poses of a stop.
pub(crate) const STOP_CELLS: f32 = 1.5;
pub(crate) const MAX_POSES: u32 = 48;
/// Speeding up and the pull of a turn together take at most this many times the base's acceleration.
pub(crate) const GRIP: f32 = 1.1;
/// The tolerance for rounding when gaps are compared.
pub(crate) const ROUNDING_M: f32 = 1e-4;
/// A sector is a cone that widens by this on each side, for each metre: the tangent of 7.5°.
pub(crate) const CONE: f32 = 0.132;
pub(crate) const MAX_PROBES: u32 = 10;

/// The robot does not approach a mover that could be within this many turning radii, assuming that
/// the mover may have turned this long before the scene shows it.
pub(crate) const MOVER_MARGIN: f32 = 0.3;
pub(crate) const MOVER_NOTICE_S: f32 = 0.25;
/// For a mover straight ahead, with this share of its speed along the robot's heading, the robot
/// keeps the extra time that it needs to turn aside.
pub(crate) const IN_LINE: f32 = 0.6;
pub(crate) const STAND_OFF_S: f32 = 1.0;
/// A corner may swing towards it down to this share of that gap, so the robot can turn away.
pub(crate) const SWING_SHARE: f32 = 0.6;
/// With a time to collision below this, a stop ends its turn first.
pub(crate) const TOUCH_S: f32 = 0.5;
/// It must also be able to stop short of an occlusion. That applies only early in a rollout, since
/// it will see more later, and only above a speed in m/s that lets it approach and look.
pub(crate) const OCCLUSION_S: f32 = 0.6;
pub(crate) const CREEP_SPEED: f32 = 0.4;

// Costs are in metres of open ground. Those for each second are multiples of top speed.
/// The weight of the final cost to go. The rest goes to its mean, which rewards early progress.
pub(crate) const END_SHARE: f32 = 0.5;
/// The share of the time needed to turn onto the route, at the end, that counts as lost.
pub(crate) const TURN_SHARE: f32 = 0.5;
/// A gap of under this many turning radii to where a mover is expected costs up to this a second.
pub(crate) const CROWDED_RADII: f32 = 2.0;
pub(crate) const CROWDED_COST: f32 = 1.2;
/// What each second in contact with a mover costs.
pub(crate) const CONTACT_COST: f32 = 30.0;
/// A rollout should end clear of the line that a mover covers in this time, in either direction.
pub(crate) const LANE_S: f32 = 2.5;

/// The size of one tick's look-ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Work {
    /// How many variants of the policy are tried. It is clamped from 1 to [`Self::MAX`].
    pub rollouts: usize,
    /// The steps of each rollout, clamped likewise. No step is shorter than a tick.
    pub steps: u32,
}

impl Work {
    /// What one core does in a millisecond or two, and is enough to drive well.
    pub const USUAL: Self = Self { rollouts: 32, steps: 20 };
    /// The limits, which bound the memory.
    pub const MAX: Self = Self { rollouts: 1 << 16, steps: 200 };
}

/// The steps of a rollout. The first is one tick, since its command is the one that is sent.
#[derive(Clone, Copy, Default)]
pub(crate) struct Steps {
    pub count: u32,
    pub first_s: f32,
    pub later_s: f32,
}

impl Steps {
    pub fn new(scene: &Scene, count: u32) -> Self {
        let (count, first_s) = (count.clamp(1, Work::MAX.steps), scene.model.tick_s);
        Self { count, first_s, later_s: first_s.max(scene.model.horizon_s / count as f32) }
    }

    pub fn seconds(self) -> impl Iterator<Item = f32> {
        (0..self.count).map(move |step| if step == 0 { self.first_s } else { self.later_s })
    }

    pub fn horizon_s(self) -> f32 {
        self.first_s + self.later_s * self.count.saturating_sub(1) as f32
    }
}

/// One rollout's result. The layout matches the kernel's `Outcome`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub(crate) struct Outcome {
    pub cost_m: f32,
    /// The speed and turn rate of its first command.
    pub command: [f32; 2],
}

/// How the rules are queried on each step.
#[derive(Clone)]
pub(crate) struct SectorQuery {
    pub bindings: Bindings,
    /// The inputs for a bearing and a gap.
    pub gauges: [Gauge; 2],
    /// The central bearing of each sector that the rules cover, and its unit vector.
    pub sectors: Vec<(f32, Point)>,
    /// The largest gap that they distinguish from a clear sector.
    pub reach_m: f32,
}

impl SectorQuery {
    /// The inputs for something at this bearing and gap.
    #[inline]
    pub fn row(&self, bearing_rad: f32, gap_m: f32) -> [f32; 2] {
        let ([direction, range], mut row) = (&self.gauges, [0.0; 2]);
        direction.show(bearing_rad, &mut row);
        range.show(gap_m, &mut row);
        row
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Rollout {
    pub body: Frame,
    pub twist: Twist,
    pub time_s: f32,
    /// The field's cost and aim point at its position.
    pub guidance: Guidance,
    pub has_arrived: bool,
    gap_m: f32,
    /// The integral over time of the cost to go, and the sum of all other costs.
    to_go_ms: f32,
    extra_m: f32,
}

/// From 0 where `gap_m` is `wide_m` or more, to 1 where there is none.
#[inline]
fn closeness(gap_m: f32, wide_m: f32) -> f32 {
    let share = (1.0 - gap_m / wide_m).clamp(0.0, 1.0);
    share * share
}

impl Rollout {
    /// A rollout from the scene's start, which aims `hops` along the route.
    pub fn new(scene: &Scene, hops: u32) -> Self {
        let body = scene.start.body;
        Self {
            body,
            twist: scene.start.twist,
            time_s: 0.0,
            guidance: scene.guidance(body.origin, hops),
            has_arrived: false,
            gap_m: scene.gap_m(body, scene.model.close_m),
            to_go_ms: 0.0,
            extra_m: 0.0,
        }
    }

    /// The gap to what lies in the sector along the unit vector `middle`, if it is under `reach_m`.
    #[inline]
    pub fn sense(&self, scene: &Scene, middle: Point, reach_m: f32) -> Option<f32> {
        let Model { footprint, radius_m, half_width_m, cell_m, .. } = scene.model;
        let (along, mut out_m) = (middle.rotated(self.body.heading), half_width_m);
        for _ in 0..MAX_PROBES {
            let probe = self.body.origin + along * out_m;
            let mark = scene.nearest(probe);
            let free_m =
                mark.map_or(scene.reach_m(), |mark| (mark - probe).norm().min(scene.reach_m()));
            if let Some(mark) = mark.filter(|_| free_m <= CONE * out_m + cell_m) {
                let gap_m = footprint.gap(self.body.to_inner(mark)).max(0.0);
                return (gap_m < reach_m).then_some(gap_m);
            }
            out_m += free_m;
            if out_m > reach_m + radius_m {
                break;
            }
        }
        None
    }

    /// The bearing of its aim point.
    #[inline]
    pub fn aim_rad(&self) -> f32 {
        self.body.to_inner(self.guidance.aim).bearing()
    }

    /// The maximum speed from which it can stop at the goal, up to the cruise speed.
    #[inline]
    pub fn speed_limit(&self, scene: &Scene) -> f32 {
        let left_m = (scene.goal.point - self.body.origin).norm();
        (2.0 * BRAKING_SHARE * scene.model.base.acceleration.v * left_m)
            .sqrt()
            .min(scene.model.cruise_speed)
    }

    /// Whether it can obey `command` for `seconds` and then stop along the same arc, clear of the
    /// marks and without closing on anything that a mover could reach by then.
    pub fn can_stop(&self, scene: &Scene, command: Twist, seconds: f32) -> bool {
        let Model { base, radius_m, cell_m, margin_m, .. } = scene.model;
        let braking_s = body::stopping_time(&base, command) / BRAKING_SHARE;
        // Constant deceleration covers the same distance as half the time at full speed.
        let arc_s = seconds + scene.sensor_age_s + 0.5 * braking_s;
        let sweep_m = (command.v.abs() + command.w.abs() * radius_m) * arc_s;
        let poses = 1 + ((sweep_m / (STOP_CELLS * cell_m)) as u32).min(MAX_POSES);
        let (step, step_m) = (command.arc(arc_s / poses as f32).frame(), sweep_m / poses as f32);
        // From something that is too near already, it may move away but no closer.
        let min_m = margin_m.min(self.gap_m - ROUNDING_M);
        let (mut body, mut slack_m) = (self.body, self.gap_m - min_m);
        let minds_occlusions = self.time_s < OCCLUSION_S && command.v > CREEP_SPEED;
        for pose in 1..=poses {
            body = body.then(step);
            slack_m -= step_m;
            if slack_m < 0.0 {
                slack_m = scene.gap_m(body, margin_m + step_m) - min_m;
            }
            let after_s = (arc_s + 0.5 * braking_s) * (pose as f32 / poses as f32);
            if slack_m < 0.0 || self.closes_on_a_mover(scene, body, command, after_s) {
                return false;
            }
            if minds_occlusions && Self::closes_on_an_occlusion(scene, body, after_s) {
                return false;
            }
        }
        true
    }

    #[inline]
    fn closes_on_a_mover(&self, scene: &Scene, body: Frame, twist: Twist, after_s: f32) -> bool {
        let Model { footprint, radius_m, .. } = scene.model;
        scene.movers.iter().any(|mover| {
            let centre = body.to_inner(mover.centre_after(self.time_s));
            let strays_m = mover.speed * (MOVER_NOTICE_S + scene.start.ahead_s + after_s);
            let (gap_m, near_m) =
                (footprint.gap(centre) - mover.radius_m, MOVER_MARGIN * radius_m + strays_m);
            let towards = centre - scene.model.nearest_inside(centre);
            let (driving, swinging) = (twist.v * towards.x, twist.w * centre.cross(towards));
            let along = body.heading.dot(mover.velocity).abs();
            let is_in_line = along > IN_LINE * mover.speed && towards.y.abs() < mover.radius_m;
            let stand_off_m = if is_in_line { mover.speed * STAND_OFF_S } else { 0.0 };
            gap_m < near_m + stand_off_m && driving > 0.0
                || gap_m < SWING_SHARE * near_m && driving + swinging > 0.0
        })
    }

    #[inline]
    fn closes_on_an_occlusion(scene: &Scene, body: Frame, after_s: f32) -> bool {
        let reach_m =
            HIDDEN_RADIUS_M + scene.hidden_speed * (MOVER_NOTICE_S + scene.start.ahead_s + after_s);
        let mut centres = scene.occlusions.iter().map(|&occlusion| body.to_inner(occlusion));
        centres.any(|centre| centre.x > 0.0 && scene.model.footprint.gap(centre) < reach_m)
    }

    #[inline]
    fn is_about_to_be_touched(&self, scene: &Scene) -> bool {
        scene.movers.iter().any(|mover| {
            let gap_m =
                scene.model.footprint.gap(self.body.to_inner(mover.centre_after(self.time_s)));
            gap_m - mover.radius_m < mover.speed * TOUCH_S
        })
    }

    /// The command on the way to `wanted` that the guard would pass. Like the guard, it keeps the
    /// turn if it must brake, and failing that the speed.
    #[inline]
    pub fn guarded(&self, scene: &Scene, wanted: Twist, seconds: f32) -> Twist {
        let base = &scene.model.base;
        // What the turn takes of the tyres' grip is not there for speeding up.
        let (grip, v) = (GRIP * base.acceleration.v, self.twist.v);
        let turn_rate = wanted.w.abs().max(self.twist.w.abs());
        let spare = (grip - v.abs() * turn_rate) * seconds;
        let speed = body::clamp(wanted.v, (v.abs() + spare).max(0.0));
        let wanted = body::next_command(base, self.twist, Twist::new(speed, wanted.w), seconds);
        let mut braking = body::braked(base, self.twist, seconds);
        if self.is_about_to_be_touched(scene) {
            // A stop along the arc would swing a corner out for longer.
            braking.w = body::next_command(base, self.twist, Twist::ZERO, seconds).w;
        }
        let held = if wanted.v.abs() > self.twist.v.abs() { self.twist.v } else { wanted.v };
        let tries = [
            wanted,
            Twist::new(held, wanted.w),
            Twist::new(braking.v, wanted.w),
            Twist::new(wanted.v, braking.w),
        ];
        let is_safe = |&(index, &twist): &(usize, &Twist)| {
            (index == 0 || twist != tries[index - 1]) && self.can_stop(scene, twist, seconds)
        };
        tries.iter().enumerate().find(is_safe).map_or(braking, |(_, &twist)| twist)
    }

    /// Obeys `command` for `seconds`.
    pub fn advance(&mut self, scene: &Scene, command: Twist, seconds: f32, hops: u32) {
        let Model { base, footprint, radius_m, .. } = scene.model;
        self.body = self.body.then(body::between(self.twist, command, 0.5).arc(seconds).frame());
        (self.twist, self.time_s) = (command, self.time_s + seconds);
        self.gap_m = scene.gap_m(self.body, scene.model.close_m);
        self.guidance = scene.guidance(self.body.origin, hops);
        self.has_arrived = (scene.goal.point - self.body.origin).norm() <= scene.goal.within_m;

        let mut rate = scene.model.close_cost * closeness(self.gap_m, scene.model.close_m);
        for mover in &scene.movers {
            let centre = self.body.to_inner(mover.centre_after(self.time_s));
            let gap_m = footprint.gap(centre) - mover.radius_m;
            rate += CROWDED_COST * closeness(gap_m, CROWDED_RADII * radius_m);
            rate += if gap_m < 0.0 { CONTACT_COST } else { 0.0 };
        }
        self.extra_m += rate * base.top.v * seconds;
        self.to_go_ms += self.guidance.cost_m * seconds;
    }

    /// The rollout's total cost, for a duration of `horizon_s`.
    pub fn cost_m(&self, scene: &Scene, horizon_s: f32) -> f32 {
        let Model { base, radius_m, .. } = scene.model;
        let mut end_m = 0.0;
        if !self.has_arrived {
            end_m =
                self.guidance.cost_m + TURN_SHARE * base.top.v * self.aim_rad().abs() / base.top.w;
            for mover in &scene.movers {
                let offset = self.body.origin - mover.centre_after(self.time_s);
                let nearest_s =
                    offset.dot(mover.velocity) / mover.velocity.dot(mover.velocity).max(1e-6);
                let miss = offset - mover.velocity * nearest_s.clamp(-LANE_S, LANE_S);
                let gap_m = miss.norm() - mover.radius_m - radius_m;
                end_m += CROWDED_COST * base.top.v * closeness(gap_m, radius_m);
            }
        }
        END_SHARE * end_m + (1.0 - END_SHARE) * self.to_go_ms / horizon_s + self.extra_m
    }
}
