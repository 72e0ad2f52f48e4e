//! From the fused answers and the goal to the velocity that a pilot asks for.
//!
//! The heading error is the sum of the deviations plus the goal's bearing times its pull. The robot
//! turns to cancel that error, and slows as it grows. Rules that give a turn rate or wheel speeds
//! are obeyed as they are, within the base's limits.
//!
//! Where the way is blocked, the goal pulls towards a [`Detour`] instead. When the robot is stuck, it
//! backs off and tries again. Each time that it is stuck in the same place, it also turns further away,
//! and ignores the goal for longer. If what holds it is out of its view, it first [looks](LookAround).

use sidestep_types::{Base, Detour, Point, Pose, Robot, Twist};

use crate::bindings::Turning;
use crate::body::clamp;
use crate::turn_round::TurnRound;
use crate::weave::Weave;
use crate::{Controls, Fusion, LookAround, Outlook};

/// The turn rate for each radian of heading error.
pub(crate) const TURN_GAIN: f32 = 2.5;
/// The heading error at which the robot only turns.
pub(crate) const TURN_ONLY_RAD: f32 = 1.2;
/// Symmetric rules cancel for an obstacle dead ahead. To break the tie, obstacle bearings are
/// shifted this far towards the side on which the robot is already passing them.
pub(crate) const SKEW_RAD: f32 = 0.06;
/// The deviation in radians, or the turn rate in rad/s, that changes that side.
pub(crate) const CHANGE_SIDE: f32 = 0.15;
/// The speed is limited to the distance to the goal divided by this time.
pub(crate) const APPROACH_S: f32 = 0.6;
/// Within the first of these turning radii it heads straight for a goal whose tolerance is under the
/// second. Otherwise it would swerve from what is beyond, and circle.
pub(crate) const CLOSE_IN: f32 = 2.0;
pub(crate) const SMALL_GOAL: f32 = 0.75;
/// A detour leads clear of obstacles, so it has at least this pull. The robot slows for this share of its bearing
/// as for a heading error, even where the rules cancel it.
pub(crate) const DETOUR_PULL: f32 = 0.5;
pub(crate) const DETOUR_SLOWING: f32 = 0.7;
/// A robot that gets stuck with its detour within this angle takes that way to be blocked.
pub(crate) const FACING_RAD: f32 = 0.8;
/// The robot is stuck if it takes this many times longer than at top speed to move one turning
/// radius, and longer than [`MIN_STUCK_TIMEOUT_S`].
const STUCK_TIMEOUT: f32 = 8.0;
const MIN_STUCK_TIMEOUT_S: f32 = 2.0;
/// Backing off lasts this share of that time, at this share of top speed and turn rate.
pub(crate) const BACK_OFF_TIME: f32 = 0.5;
pub(crate) const BACK_OFF_SPEED: f32 = 0.25;
/// Within this many turning radii, the robot is stuck in the same place as before.
pub(crate) const SAME_PLACE: f32 = 3.0;
/// For each retry, it then turns on the spot by this angle, at this share of its top turn rate.
pub(crate) const TURN_AWAY_RAD: f32 = 0.9;
pub(crate) const TURN_AWAY_RATE: f32 = 0.5;
/// After this many retries it has turned right round, and the count restarts.
pub(crate) const MAX_RETRIES: u8 = 4;

/// What a pilot knows at a tick, besides its sectors.
#[derive(Clone, Copy, Debug)]
pub struct Situation {
    /// Where the robot is, by odometry.
    pub pose: Pose,
    /// Where it should go, by odometry. With no goal it wanders.
    pub goal: Option<Point>,
    /// How near to that counts as there.
    pub within_m: f32,
    /// The controller's clock.
    pub time_ms: u32,
    /// What [`stalled_by`](crate::stalled_by) says of the last tick.
    pub stalled_by: Option<Point>,
}

/// The policy's state between ticks. On each, call [`Self::heed`], [`Self::outlook`] and [`Self::steer`].
#[derive(Clone, Debug)]
pub struct Policy {
    base: Base,
    radius_m: f32,
    pub(crate) timeout_ms: u32,
    /// 1 while the robot is turning left to pass obstacles, and -1 while it is turning right.
    side: f32,
    /// Where and when the robot last made progress.
    progress: Option<(Point, u32)>,
    /// Where it was last stuck, and the number of retries there.
    stuck_at: Option<(Point, u8)>,
    /// When it got stuck, while recovery is in progress.
    stuck_ms: Option<u32>,
    look_around: LookAround,
    looks: u8,
    weave: Weave,
    detour: Option<Detour>,
    snag: Option<Point>,
    turn_round: TurnRound,
}

/// The stages of recovery.
enum Recovery {
    BackOff,
    TurnAway,
    IgnoreGoal,
}

impl Policy {
    /// A policy that has not steered yet.
    pub fn new(robot: &Robot) -> Self {
        let radius_m = robot.footprint.turning_radius();
        let timeout_ms =
            (1e3 * (STUCK_TIMEOUT * radius_m / robot.base.top.v).max(MIN_STUCK_TIMEOUT_S)) as u32;
        Self {
            base: robot.base,
            radius_m,
            timeout_ms,
            side: 1.0,
            progress: None,
            stuck_at: None,
            stuck_ms: None,
            look_around: LookAround::new(robot),
            looks: 0,
            weave: Weave::of(robot),
            detour: None,
            snag: None,
            turn_round: TurnRound::default(),
        }
    }

    /// Call this on ticks when the robot is not meant to move, so that it does not seem stuck.
    pub fn rest(&mut self) {
        (self.progress, self.stuck_at, self.stuck_ms, self.looks) = (None, None, None, 0);
        self.look_around.rest();
        self.snag = None;
        self.heed(None);
    }

    /// The place that it has got stuck on while it faced its detour, if that is news.
    pub(crate) fn take_snag(&mut self) -> Option<Point> {
        self.snag.take()
    }

    /// Steers by `detour` from now on.
    pub fn heed(&mut self, detour: Option<Detour>) {
        self.detour = detour;
        if detour.is_none() {
            self.turn_round = TurnRound::default();
        }
    }

    /// The goal in the robot's frame, as the detour has it.
    fn goal(&self, situation: &Situation) -> Option<Point> {
        let goal = situation.pose.frame().to_inner(situation.goal?);
        Some(self.detour.map_or(goal, |detour| detour.divert(goal)))
    }

    /// Every command with which it could now turn round to its detour, whatever went before.
    pub fn turns_round(&self, situation: &Situation) -> impl Iterator<Item = Twist> {
        let goal = self.detour.and(self.goal(situation));
        TurnRound::commands(self.base.top, goal.map_or(0.0, Point::bearing))
    }

    /// The skew and goal for this tick's query. During recovery the rules get no goal.
    pub fn outlook(&self, situation: &Situation) -> Outlook {
        let goal = self.goal(situation).filter(|_| self.stuck_ms.is_none());
        Outlook { skew_rad: -self.side * SKEW_RAD, goal }
    }

    /// The velocity to ask for. If the rules gave no answer at all, that is to stop.
    pub fn steer(&mut self, controls: &Controls, fusion: &Fusion, situation: &Situation) -> Twist {
        if fusion.answered == 0 {
            return Twist::ZERO;
        }
        if let Some(look) = self.look(situation) {
            return look;
        }
        if self.detour == Some(Detour::Wait) {
            self.progress = None;
            return Twist::ZERO;
        }
        let top = self.base.top;
        let recovery = controls.backs_off.then(|| self.recovery(situation)).flatten();
        // Rules that set the turn themselves never change sides while stuck, so every second retry does.
        let is_odd = self.stuck_at.is_some_and(|(_, retries)| retries % 2 == 1);
        let side =
            if is_odd && controls.turning != Turning::Deviation { -self.side } else { self.side };
        let goal = match recovery {
            Some(Recovery::BackOff) => {
                return Twist::new(-BACK_OFF_SPEED * top.v, side * BACK_OFF_SPEED * top.w);
            }
            Some(Recovery::TurnAway) => return Twist::new(0.0, side * TURN_AWAY_RATE * top.w),
            Some(Recovery::IgnoreGoal) => None,
            None => self.goal(situation),
        };
        let bearing = goal.map_or(0.0, Point::bearing);
        if let Some(turn) = self.turn_round(situation, bearing) {
            return turn;
        }
        let turn = match controls.turning {
            Turning::Deviation | Turning::Rate => fusion.turn,
            Turning::Wheels => fusion.turn / self.base.track_m,
        };
        if turn.abs() > CHANGE_SIDE {
            self.side = turn.signum();
        }
        let speed =
            if controls.speed_is_share { top.v * fusion.speed } else { clamp(fusion.speed, top.v) };
        if controls.turning != Turning::Deviation {
            return Twist::new(speed, clamp(turn, top.w));
        }
        let is_close = goal.is_some_and(|goal| goal.norm() < CLOSE_IN * self.radius_m)
            && situation.within_m < SMALL_GOAL * self.radius_m;
        let (pull, slowing) = match self.detour {
            Some(_) => (fusion.pull.max(DETOUR_PULL), DETOUR_SLOWING * bearing.abs()),
            None => (fusion.pull, 0.0),
        };
        let error = if is_close { bearing } else { turn + pull * bearing };
        let cruise = speed.min(goal.map_or(top.v, |goal| goal.norm() / APPROACH_S));
        Twist::new(
            cruise * (1.0 - error.abs().max(slowing) / TURN_ONLY_RAD).max(0.0),
            clamp(TURN_GAIN * error + self.weave.rate(situation.time_ms), top.w),
        )
    }

    fn turn_round(&mut self, situation: &Situation, bearing: f32) -> Option<Twist> {
        let (now, is_cramped) = (
            (situation.pose.frame(), situation.time_ms),
            matches!(self.detour?, Detour::Cramped(_)),
        );
        let (turn, is_moving) =
            self.turn_round.steer((self.base.top, self.radius_m), now, bearing, is_cramped)?;
        self.progress.take_if(|_| is_moving);
        Some(turn)
    }

    fn look(&mut self, &Situation { pose, time_ms, stalled_by, .. }: &Situation) -> Option<Twist> {
        let body = pose.frame();
        if let Some(place) = stalled_by.filter(|_| self.looks < LookAround::MAX_LOOKS) {
            self.looks += u8::from(self.look_around.begin(body, place, time_ms));
        }
        let look = self.look_around.steer(body, time_ms)?;
        self.progress = None;
        Some(look)
    }

    fn recovery(&mut self, &Situation { pose, time_ms, .. }: &Situation) -> Option<Recovery> {
        let here = pose.position();
        let (place, since_ms) = *self.progress.get_or_insert((here, time_ms));
        if (here - place).norm() > self.radius_m {
            (self.progress, self.looks) = (Some((here, time_ms)), 0);
        } else if time_ms.wrapping_sub(since_ms) > self.timeout_ms {
            let again = self
                .stuck_at
                .filter(|&(then, _)| (here - then).norm() < SAME_PLACE * self.radius_m);
            self.stuck_at =
                Some((here, again.map_or(0, |(_, retries)| (retries + 1) % (MAX_RETRIES + 1))));
            (self.stuck_ms, self.looks) = (Some(time_ms), 0);
            let ahead =
                self.detour.and_then(Detour::bearing_rad).filter(|it| it.abs() < FACING_RAD);
            self.snag = ahead.map(|it| pose.frame().to_outer(Point::toward(it) * self.radius_m));
            self.turn_round = TurnRound::default();
        }

        let (spent_ms, retries) =
            (time_ms.wrapping_sub(self.stuck_ms?) as f32, f32::from(self.stuck_at?.1));
        let backed_ms = BACK_OFF_TIME * self.timeout_ms as f32;
        let turned_ms =
            backed_ms + retries * (1e3 * TURN_AWAY_RAD / TURN_AWAY_RATE) / self.base.top.w;
        if spent_ms < turned_ms {
            self.progress = None;
            return Some(if spent_ms < backed_ms { Recovery::BackOff } else { Recovery::TurnAway });
        }
        self.stuck_ms.take_if(|_| spent_ms >= turned_ms + retries * backed_ms);
        self.stuck_ms.and(Some(Recovery::IgnoreGoal))
    }
}

#[cfg(test)]
mod tests {
    use core::f32::consts::TAU;

    use sidestep_types::{Footprint, Lidar, Sensor};

    use super::*;

    #[test]
    fn a_robot_that_stays_stuck_turns_further_away_each_time_and_then_starts_afresh() {
        let base = Base::new(0.3, Twist::new(1.0, 2.0), Twist::new(2.0, 8.0));
        let lidar = Sensor::Lidar(Lidar::new(360, TAU, 0.1, 9.0));
        let mut policy = Policy::new(&Robot::new(Footprint::Disc { radius_m: 0.2 }, base, lidar));
        let (controls, goal) = (Controls::default(), Some(Point::new(5.0, 1.0)));
        let fusion = Fusion { answered: 1, ..Fusion::empty(&controls) };
        // For each back-off: how far it then turns, and for how long it ignores the goal.
        let (mut escapes, mut was_backing) = (heapless::Vec::<[f32; 2], 8>::new(), false);
        for time_ms in (0..26_500).step_by(10) {
            let situation =
                Situation { pose: Pose::default(), goal, within_m: 1.0, time_ms, stalled_by: None };
            let Twist { v, w } = policy.steer(&controls, &fusion, &situation);
            if v < 0.0 && !was_backing {
                escapes.push([0.0; 2]).unwrap();
            } else if let Some([turned_rad, ignored_s]) = escapes.last_mut() {
                *turned_rad += if v == 0.0 { 0.01 * w } else { 0.0 };
                *ignored_s += if w == 0.0 { 0.01 } else { 0.0 };
            }
            was_backing = v < 0.0;
        }
        // Being stuck again after 2 s cuts the ignoring short.
        let expected = [[0.0, 0.0], [0.9, 1.0], [1.8, 2.0], [2.7, 2.0], [3.6, 2.0], [0.0, 0.0]];
        let near = |(a, b): (&f32, &f32)| (a - b).abs() < 0.02;
        assert!(
            escapes.as_flattened().iter().zip(expected.as_flattened()).all(near),
            "{escapes:?}"
        );
        assert_eq!(escapes.len(), expected.len());
    }
}
