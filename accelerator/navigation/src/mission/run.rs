//! One mission, from waypoint to waypoint.
//!
//! ```text
//! line up ◄─ held ──┐
//!    ▼              │
//! approach ──────► face ─► settle ─► the next waypoint
//!    ▲                        │
//!    └────── too far out ─────┘
//! ```
//!
//! A waypoint with no heading has only the approach.

use sidestep_protocol::{Goal, Mission, MissionState, MissionStatus, Reading, State, Waypoint};
use sidestep_types::{Point, Pose, Robot, wrap_angle};

use super::watchdog::Watchdog;
use crate::guide::Guide;
use crate::pose::CARRIED_M;
use crate::scan_view::ScanView;
use crate::turn_room::TurnRoom;
use crate::{Localiser, Target, seconds_since};

/// No arrival is claimed if the pose may be further out than this.
const MAX_ERROR_M: f32 = 0.3;
/// The robot still drives to where its waypoint seems to be. It is given this radius, so that it does not
/// get to say that it has arrived.
const UNSURE_WITHIN_M: f32 = 1e-3;
/// The robot's goal is moved once it is out by this share of its radius, or of its distance.
const SLACK: [f32; 2] = [0.2, 0.02];
/// A waypoint with a heading is reached to within at most this, and this angle. Its approach aims for
/// this share of that, and after this many tries any pose within the mission's own radius will do.
const POSED_M: f32 = 0.1;
const POSED_RAD: f32 = 0.05;
const APPROACH_SHARE: f32 = 0.6;
const MAX_TRIES: u8 = 4;
/// The heading that the robot has been given is moved once it is this far out.
const FACE_SLACK_RAD: f32 = 0.01;
/// A turn is held if the guard keeps it under this share of the top rate for this long.
const HELD: f32 = 0.02;
const HELD_S: f32 = 1.5;
/// The robot then lines up this many turning radii back for each try, within this share of a stall.
const LINE_UP_RADII: f32 = 4.0;
const LINE_UP_STALLS: f32 = 0.3;
/// It lines up at once for a turn of more than this that has too little room.
const MIN_LINE_UP_RAD: f32 = 1.2;
/// It rests for this long, and for a scan's period, before its pose is judged.
const SETTLING_S: f32 = 0.3;
/// A robot with no pose waits this long for a first search, and then wanders for this many stalls.
const FIRST_SEARCH_S: f32 = 10.0;
const LOCATING_STALLS: f32 = 2.0;
/// A gap between readings counts for no longer than this.
const MAX_TICK_S: f32 = 1.0;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Approach,
    /// With the seconds for which the guard has held the turn.
    Face(f32),
    /// Making for a place behind the waypoint, to come in along its heading. With the seconds that are left.
    LineUp(f32),
    /// With the seconds that are left.
    Settle(f32),
}

pub(super) struct Run {
    /// Waypoints that were given by odometry are in the local frame, which a map does not move.
    mission: Mission,
    pub status: MissionStatus,
    pub target: Option<Target>,
    robot: Robot,
    /// The local frame's drift when the mission was given.
    drift_m: f32,
    /// The waypoint to make for. On the tick that reaches one, the status still has that.
    index: u8,
    phase: Phase,
    tries: u8,
    locating_s: f32,
    pub(super) watchdog: Watchdog,
    guide: Option<Guide>,
    time_ms: u32,
}

/// `waypoint`, which is in the frame of `frame`.
fn placed(frame: Pose, Waypoint { point, yaw }: Waypoint) -> Waypoint {
    Waypoint {
        point: frame.frame().to_outer(point),
        yaw: yaw.map(|yaw| wrap_angle(frame.yaw + yaw)),
    }
}

impl Run {
    pub fn new(
        (mission, number): (Mission, u32),
        robot: &Robot,
        reading: &Reading,
        localiser: &Localiser,
    ) -> Self {
        let mut run = Self {
            status: MissionStatus::new(number, mission.waypoints.len() as u8),
            mission: mission.clone(),
            target: None,
            robot: robot.clone(),
            drift_m: 0.0,
            index: 0,
            phase: Phase::Approach,
            tries: 0,
            locating_s: 0.0,
            watchdog: Watchdog::new(robot),
            guide: None,
            time_ms: reading.stamp.time_ms,
        };
        run.watchdog.reset();
        run.revise(mission, reading, localiser);
        run
    }

    /// Moves the waypoints to those of `mission`, if it has as many.
    pub fn revise(&mut self, mut mission: Mission, reading: &Reading, localiser: &Localiser) {
        if mission.waypoints.len() != self.mission.waypoints.len() || self.status.state.is_over() {
            return;
        }
        let odometry = localiser.local_pose().then(Pose::between(reading.pose, Pose::default()));
        for waypoint in mission.waypoints.iter_mut().filter(|_| mission.is_by_odometry) {
            *waypoint = placed(odometry, *waypoint);
        }
        (self.mission, self.drift_m) = (mission, localiser.drift_m());
    }

    /// The goal that the robot should have, unless its own will do. Another may be `pending`.
    pub fn tick(
        &mut self,
        reading: &Reading,
        localiser: &mut Localiser,
        needs_route: bool,
        is_pending: bool,
    ) -> Option<Goal> {
        let then_ms = std::mem::replace(&mut self.time_ms, reading.stamp.time_ms);
        let seconds = seconds_since(then_ms, self.time_ms).clamp(0.0, MAX_TICK_S);
        let seconds = if reading.state.is_armed() { seconds } else { 0.0 };
        self.target = None;
        match self.status.state {
            MissionState::Reached => return None,
            state if state.is_over() => return Some(Goal::None),
            _ => {}
        }
        let (location, mut waypoint) =
            (localiser.location(), self.mission.waypoints[usize::from(self.index)]);
        let mut error_m = location.error_m;
        if self.mission.is_by_odometry {
            (waypoint, error_m) =
                (placed(localiser.placement(), waypoint), Some(localiser.drift_m() - self.drift_m));
        }
        self.status.waypoint = waypoint;
        self.status.index = self.index;
        let Some(error_m) = error_m else { return self.locate(seconds, localiser) };
        (self.status.state, self.locating_s) = (MissionState::UnderWay, 0.0);

        let (pose, within_m) = (location.pose, self.mission.within_m);
        let away_m = (waypoint.point - pose.position()).norm();
        let is_unsure = error_m > MAX_ERROR_M;
        let is_there = away_m <= within_m;
        let is_carried = localiser.map().is_none() && error_m >= CARRIED_M;
        if reading.state.is_armed() && is_unsure && (is_there || is_carried) {
            if localiser.map().is_none() {
                localiser.locate(None);
            }
            return self.end(MissionState::Lost);
        }
        if self.watchdog.has_expired(seconds, localiser.local_pose().position(), away_m) {
            return self.end(MissionState::Unreachable);
        }
        let is_sure = !is_unsure && !localiser.is_in_doubt();
        let has_arrived = reading.state == State::Arrived && !is_pending && is_sure;
        let goal = match (waypoint.yaw, self.phase) {
            (None, _) if away_m <= within_m && reading.state.is_armed() && !self.is_last() => {
                return self.next();
            }
            (None, _) | (_, Phase::Approach) => {
                self.approach(reading, localiser, needs_route, is_unsure)
            }
            (_, Phase::LineUp(left_s)) => {
                self.phase =
                    if left_s > 0.0 { Phase::LineUp(left_s - seconds) } else { Phase::Approach };
                self.approach(reading, localiser, needs_route, is_unsure)
            }
            (_, Phase::Face(HELD_S..)) => {
                return self.line_up();
            }
            (Some(yaw), Phase::Face(held_s)) => {
                let is_held =
                    reading.guarded && reading.applied.w.abs() < HELD * self.robot.base.top.w;
                self.phase = Phase::Face(if is_held { held_s + seconds } else { 0.0 });
                let yaw = reading.pose.yaw + wrap_angle(yaw - pose.yaw) / localiser.turn_gain();
                let is_kept = |given: f32| wrap_angle(given - yaw).abs() <= FACE_SLACK_RAD;
                (!matches!(reading.goal, Goal::Face { yaw } if is_kept(yaw)))
                    .then_some(Goal::Face { yaw: wrap_angle(yaw) })
            }
            (Some(_), Phase::Settle(left_s)) if left_s > 0.0 => {
                self.phase = Phase::Settle(left_s - seconds);
                return None;
            }
            (Some(yaw), Phase::Settle(_)) => return self.judge(away_m, wrap_angle(yaw - pose.yaw)),
        };
        if goal.is_none() && has_arrived {
            match (waypoint.yaw, self.phase) {
                (None, _) => return self.next(),
                (_, Phase::LineUp(_)) => self.phase = Phase::Approach,
                (Some(yaw), Phase::Approach)
                    if self.tries == 0
                        && self.is_cramped(reading, wrap_angle(yaw - pose.yaw), localiser) =>
                {
                    return self.line_up();
                }
                (_, Phase::Approach) => self.phase = Phase::Face(0.0),
                _ => {
                    self.phase =
                        Phase::Settle(SETTLING_S + 1e-3 * f32::from(self.robot.sensor.period_ms()))
                }
            }
        }
        goal
    }

    fn locate(&mut self, seconds: f32, localiser: &Localiser) -> Option<Goal> {
        (self.status.state, self.phase) = (MissionState::Locating, Phase::Approach);
        self.locating_s += seconds;
        self.watchdog.reset();
        if self.locating_s > LOCATING_STALLS * self.watchdog.stall_s {
            return self.end(MissionState::Lost);
        }
        let waits = localiser.is_on_first_search() && self.locating_s < FIRST_SEARCH_S;
        Some(if waits { Goal::None } else { Goal::Wander })
    }

    /// The goal that leads to the waypoint, unless the robot's own does.
    fn approach(
        &mut self,
        reading: &Reading,
        localiser: &Localiser,
        needs_route: bool,
        is_unsure: bool,
    ) -> Option<Goal> {
        let (pose, Waypoint { point, yaw }) = (localiser.location().pose, self.status.waypoint);
        let mut target = Target { point, within_m: self.mission.within_m };
        if let (Some(yaw), Phase::LineUp(_)) = (yaw, self.phase) {
            let radius_m = self.robot.footprint.turning_radius();
            let back_m = LINE_UP_RADII * radius_m * f32::from(self.tries);
            target = Target { point: point - Point::toward(yaw) * back_m, within_m: radius_m };
        } else if is_unsure {
            target.within_m = UNSURE_WITHIN_M;
        } else if let Some(yaw) = yaw {
            // The last turn will swing the robot about its pivot, and so onto the waypoint.
            target.point =
                point + (Point::toward(yaw) - Point::toward(pose.yaw)) * localiser.pivot_m();
            target.within_m = APPROACH_SHARE * target.within_m.min(POSED_M);
        }
        self.target = Some(target);
        let mut aim = target.point;
        if let Some(map) = localiser.map().filter(|_| needs_route) {
            let guide =
                self.guide.get_or_insert_with(|| Guide::new(&self.robot, map, pose.position()));
            aim = guide.aim(pose.position(), target).unwrap_or(aim);
        }
        let ahead = pose.frame().to_inner(aim);
        let (point, within_m) = (reading.pose.frame().to_outer(ahead), target.within_m);
        let slack_m = (SLACK[0] * within_m).max(SLACK[1] * ahead.norm());
        let is_kept = matches!(reading.goal, Goal::Reach { point: given, within_m: given_m }
            if given_m == within_m && (given - point).norm() <= slack_m);
        // An arrival stands until the next goal, wherever the robot is put meanwhile.
        let is_stale = reading.state == State::Arrived
            && (aim != target.point || ahead.norm() > within_m + MAX_ERROR_M);
        (!is_kept || is_stale).then_some(Goal::Reach { point, within_m })
    }

    /// Ends a leg whose robot has come to rest this far from its place and its heading, or tries again.
    fn judge(&mut self, away_m: f32, off_rad: f32) -> Option<Goal> {
        let within_m = self.mission.within_m;
        let is_there =
            away_m <= if self.tries + 1 < MAX_TRIES { within_m.min(POSED_M) } else { within_m };
        if is_there && off_rad.abs() <= POSED_RAD {
            return self.next();
        }
        self.try_again(if is_there { Phase::Face(0.0) } else { Phase::Approach })
    }

    /// Whether a turn of `turn_rad` lacks room here, though the way to line up for it is open.
    fn is_cramped(&self, reading: &Reading, turn_rad: f32, localiser: &Localiser) -> bool {
        let footprint = self.robot.footprint;
        let back_m = LINE_UP_RADII * footprint.turning_radius();
        let hits =
            ScanView::of_sectors(&reading.sectors, Pose::default(), 0, footprint, back_m).hits;
        let back = Point::toward(turn_rad) * -1.0;
        let is_open = hits
            .iter()
            .all(|&hit| back.dot(hit) < 0.0 || back.cross(hit).abs() > footprint.half_width_m());
        if !is_open || turn_rad.abs() <= MIN_LINE_UP_RAD {
            return false;
        }
        let room = TurnRoom::new(&self.robot);
        let is_in_the_way =
            |&hit: &Point| room.spare_m([hit].into_iter(), turn_rad, localiser.pivot_m()) < 0.0;
        // One sector may have only a ghost.
        hits.into_iter().filter(is_in_the_way).count() > 1
    }

    fn line_up(&mut self) -> Option<Goal> {
        self.try_again(Phase::LineUp(LINE_UP_STALLS * self.watchdog.stall_s))
    }

    fn try_again(&mut self, phase: Phase) -> Option<Goal> {
        (self.phase, self.tries) = (phase, self.tries + 1);
        // An arrival stands until the goal changes, even if the robot has coasted past it.
        if self.tries < 2 * MAX_TRIES {
            Some(Goal::None)
        } else {
            self.end(MissionState::Unreachable)
        }
    }

    fn is_last(&self) -> bool {
        !self.mission.is_loop && self.index + 1 == self.status.count
    }

    fn next(&mut self) -> Option<Goal> {
        self.status.legs += 1;
        if self.is_last() {
            self.status.state = MissionState::Reached;
        } else {
            self.index = (self.index + 1) % self.status.count;
        }
        (self.phase, self.tries) = (Phase::Approach, 0);
        self.watchdog.reset();
        None
    }

    fn end(&mut self, state: MissionState) -> Option<Goal> {
        self.status.state = state;
        Some(Goal::None)
    }
}
