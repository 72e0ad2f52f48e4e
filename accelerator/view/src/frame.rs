//! A moment as the JSON that the page draws.

use serde::Serialize;
use sidestep_pilot::Method;
use sidestep_protocol::{
    Cut, CutCause, Footprint, Goal, MissionState, PilotKind, Point, Pose, Range, Sector, Source,
    Twist,
};

use crate::moment::Totals;
use crate::rule_trace::{NoRuleTrace, RuleTrace, RuleTracer};
use crate::{Disc, Moment, Stage, Velocities, fine};

/// Lengths are in metres, but lists of places are flat, and in centimetres from the robot.
#[derive(Serialize)]
pub(crate) struct Frame {
    t: f64,
    pose: [f32; 3],
    odometry: [f32; 3],
    goal: Option<[f32; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    goal_yaw: Option<f32>,
    /// How a mission stands, unless its state says all of that, and whether it has failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    mission: Option<(String, bool)>,
    gap: Option<f32>,
    state: String,
    armed: bool,
    /// The pilot that is meant to steer, by its name for `--pilot`.
    pilot: &'static str,
    /// Who actually steered.
    steering: Option<&'static str>,
    guarded: bool,
    cut: Option<CutLabel>,
    /// Measured, asked, applied, and advised twice.
    velocities: [Option<[f32; 2]>; 5],
    /// The bearing and the distance of what is in each. A clear one is empty.
    sectors: Vec<Option<Vec<f32>>>,
    returns: Vec<i32>,
    paths: Vec<Vec<i32>>,
    rollouts: usize,
    movers: Vec<[f32; 3]>,
    /// The latency in ms, the readings missed, and the time to answer in µs.
    link: Option<(Option<f32>, u32, Option<f32>)>,
    totals: Totals,
    rule_trace: Option<RuleTrace>,
    no_rule_trace: Option<NoRuleTrace>,
}

/// Why the guard cut a command.
#[derive(Serialize)]
struct CutLabel {
    text: String,
    /// The index of the sensor that found the cause, if one did.
    sensor: Option<u8>,
    /// In the robot's frame, if the cause has a place.
    place: Option<[f32; 2]>,
}

impl From<Cut> for CutLabel {
    fn from(cut @ Cut { cause, place }: Cut) -> Self {
        Self {
            text: cut.to_string(),
            sensor: if let CutCause::Obstacle { sensor, .. } = cause { Some(sensor) } else { None },
            place: (place != Point::default()).then(|| [place.x, place.y].map(fine)),
        }
    }
}

/// Makes the frames of one stage.
pub(crate) struct FrameBuilder {
    footprint: Footprint,
    method: Method,
    rule_tracer: RuleTracer,
}

impl FrameBuilder {
    pub fn new(stage: &Stage) -> Self {
        Self {
            footprint: stage.robot.footprint,
            method: stage.method,
            rule_tracer: RuleTracer::new(stage),
        }
    }

    pub fn frame(&mut self, moment: &Moment) -> Frame {
        let Moment { pose, ref reading, .. } = *moment;
        let Velocities { measured, asked, applied, advised: [ours, other] } = moment.velocities;
        let [place, odometry] =
            [pose, reading.pose].map(|Pose { x, y, yaw }| [x, y, yaw].map(fine));
        let flat = |points: &Vec<Point>| {
            let offsets = points.iter().map(|&point| (point - pose.position()) * 100.0);
            offsets.flat_map(|Point { x, y }| [x.round() as i32, y.round() as i32]).collect()
        };
        let mover = |it: &Disc| [it.centre.x, it.centre.y, it.radius_m].map(fine);
        let rule_trace = self.rule_tracer.trace(moment);
        Frame {
            t: (moment.time_s * 1e3).round() / 1e3,
            pose: place,
            odometry,
            goal: moment.goal.map(|Point { x, y }| [x, y].map(fine)),
            goal_yaw: moment.goal_yaw.map(fine),
            mission: moment.mission.and_then(|it| {
                let has_failed = it.state.is_over() && it.state != MissionState::Reached;
                let is_news = has_failed || it.count > 1 || it.state == MissionState::Locating;
                is_news.then(|| (it.to_string(), has_failed))
            }),
            gap: moment.gap_m.map(fine),
            state: reading.state.to_string(),
            armed: reading.state.is_armed(),
            pilot: self.pilot(moment),
            steering: match reading.source {
                Source::Host => Some("host"),
                Source::Onboard if moment.is_missed => Some("bridged"),
                Source::Onboard => Some("onboard"),
                _ => None,
            },
            guarded: reading.guarded,
            cut: reading.cut.map(CutLabel::from),
            velocities: [Some(measured), asked, applied, ours, other]
                .map(|twist| twist.map(|Twist { v, w }| [v, w].map(fine))),
            sectors: reading.sectors.iter().map(|sector| self.sector(sector)).collect(),
            returns: flat(&moment.returns),
            paths: moment.paths.iter().map(flat).collect(),
            rollouts: moment.rollouts,
            movers: moment.movers.iter().map(mover).collect(),
            link: (moment.passage)
                .map(|it| (it.delay_ms.map(fine), it.missed, it.answer_us.map(f32::round))),
            totals: moment.totals,
            no_rule_trace: rule_trace.as_ref().err().copied(),
            rule_trace: rule_trace.ok(),
        }
    }

    fn pilot(&self, moment: &Moment) -> &'static str {
        match self.method {
            _ if moment.reading.goal == Goal::Manual => "by hand",
            _ if moment.reading.pilot == PilotKind::Onboard => "onboard",
            Method::Nearest => "nearest",
            Method::Sectors => "host",
            Method::Calibration => "calibration",
            Method::External => "external",
            // If the host has no memory for a robot's map, it steers that robot by its sectors.
            _ if moment.outlook.is_some() => "host",
            Method::Lookahead(_) => "lookahead",
            Method::LookaheadWithoutRules(_) => "lookahead-no-rules",
            Method::DynamicWindow => "dynamic-window",
        }
    }

    fn sector(&self, sector: &Sector) -> Option<Vec<f32>> {
        let gap_m = match sector.range {
            Range::Unknown => return None,
            Range::Clear | Range::NoReturn => return Some(Vec::new()),
            Range::TooClose => 0.0,
            Range::Distance(gap_m) => gap_m,
        };
        // Along a bearing, the gap grows no faster than the distance, so this iteration converges.
        let along = Point::toward(sector.bearing_rad);
        let step = |metres: f32, _| metres + gap_m - self.footprint.gap(along * metres);
        Some(vec![fine(sector.bearing_rad), fine((0..8).fold(gap_m, step))])
    }
}
