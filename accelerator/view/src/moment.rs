//! One tick's data for the page.

use serde::Serialize;
use sidestep_pilot::Telemetry;
use sidestep_protocol::{MissionState, MissionStatus, Point, Pose, Range, Reading, Twist};
use sidestep_steer::Outlook;

use crate::{Disc, Passage};

/// The maximum points drawn of a scan, and of a rollout.
const MAX_RETURNS: usize = 240;
const MAX_PATH_POINTS: usize = 24;

/// The velocities that the page charts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Velocities {
    /// How the robot moved.
    pub measured: Twist,
    /// The host's command, or the log's.
    pub asked: Option<Twist>,
    /// What the controller let through.
    pub applied: Option<Twist>,
    /// In a replay, what the rules would have asked for, and those that they are compared with.
    pub advised: [Option<Twist>; 2],
}

/// The counts up to and including one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Totals {
    /// The moments, which also gives each its number.
    #[serde(skip)]
    pub moments: u64,
    /// The readings that the robot sent, and how many of those never arrived.
    pub readings: u64,
    pub lost: u64,
    /// The ticks that it steered on board because a command was missed.
    pub missed: u64,
}

/// One tick. Its points are all in the frame of the stage's ground.
#[derive(Clone, Debug, Default)]
pub struct Moment {
    /// Its time.
    pub time_s: f64,
    /// The best known pose of the robot.
    pub pose: Pose,
    /// What the controller sensed and did.
    pub reading: Reading,
    /// Where the robot took its goal to be.
    pub goal: Option<Point>,
    /// How its host's mission stood, and the heading that its waypoint has on the ground.
    pub(crate) mission: Option<MissionStatus>,
    pub(crate) goal_yaw: Option<f32>,
    /// The gap from its footprint to the nearest thing that it sensed.
    pub gap_m: Option<f32>,
    /// The measured, requested and applied velocities.
    pub velocities: Velocities,
    /// The skew and goal of the rules' query, if they are known.
    pub outlook: Option<Outlook>,
    /// How many rollouts chose the command.
    pub rollouts: usize,
    /// The link's statistics, if there is a link.
    pub passage: Option<Passage>,
    /// The obstacles that move.
    pub movers: Vec<Disc>,
    pub(crate) returns: Vec<Point>,
    pub(crate) paths: Vec<Vec<Point>>,
    /// Whether the host's answer left the robot to rules of its own, if the reading got an answer.
    pub(crate) host_defers: Option<bool>,
    /// Whether the robot steered on board because a command was missed.
    pub(crate) is_missed: bool,
    pub(crate) totals: Totals,
}

/// At most `max` of `points`, evenly spaced, and including the last.
fn decimated(
    points: impl DoubleEndedIterator<Item = Point> + ExactSizeIterator,
    max: usize,
) -> Vec<Point> {
    let step = points.len().div_ceil(max).max(1);
    points.rev().step_by(step).rev().collect()
}

impl Moment {
    /// What `reading` says, of a robot that was at `pose` and moved at `twist`.
    pub fn new(time_s: f64, pose: Pose, twist: Twist, reading: Reading) -> Self {
        let gaps_m = reading.sectors.iter().filter_map(|sector| match sector.range {
            Range::Distance(gap_m) => Some(gap_m),
            Range::TooClose => Some(0.0),
            Range::Clear | Range::NoReturn | Range::Unknown => None,
        });
        let applied = Some(reading.applied);
        let mut moment = Self {
            time_s,
            pose,
            reading,
            gap_m: gaps_m.reduce(f32::min),
            velocities: Velocities { measured: twist, applied, ..Velocities::default() },
            ..Self::default()
        };
        moment.goal = reading.goal.point().map(moment.placing());
        moment
    }

    /// Adds the host's processing of the reading.
    pub fn add_telemetry(&mut self, telemetry: &Telemetry) {
        let place = self.placing();
        let placed = |points: &[Point], max| decimated(points.iter().copied().map(&place), max);
        self.returns = placed(&telemetry.returns, MAX_RETURNS);
        self.paths = telemetry.paths.iter().map(|path| placed(path, MAX_PATH_POINTS)).collect();
        let (body, believed) = (self.pose.frame(), telemetry.tick.location.pose);
        self.mission = telemetry.tick.mission;
        if let Some(MissionStatus { waypoint, state, .. }) = self.mission {
            let point = body.to_outer(believed.frame().to_inner(waypoint.point));
            self.goal = (state != MissionState::Locating).then_some(point);
            self.goal_yaw = waypoint.yaw.map(|yaw| yaw + self.pose.yaw - believed.yaw);
        }
        self.velocities.asked = telemetry.tick.command;
        self.host_defers = Some(telemetry.tick.is_commanded && telemetry.tick.command.is_none());
        (self.outlook, self.rollouts) = (telemetry.outlook, telemetry.tick.rollouts);
    }

    /// Adds a scan's returns, which are in the robot's frame.
    pub fn add_returns(
        &mut self,
        returns: impl DoubleEndedIterator<Item = Point> + ExactSizeIterator,
    ) {
        let body = self.pose.frame();
        self.returns = decimated(returns.map(|point| body.to_outer(point)), MAX_RETURNS);
    }

    /// From the odometry frame, which drifts, to the ground's.
    fn placing(&self) -> impl Fn(Point) -> Point + use<> {
        let (body, believed) = (self.pose.frame(), self.reading.pose.frame());
        move |point| body.to_outer(believed.to_inner(point))
    }
}
