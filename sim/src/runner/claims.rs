//! Holds what a host claims of a simulated robot's pose and mission against the truth.

use std::collections::VecDeque;

use sidestep_pilot::Tick;
use sidestep_protocol::{MissionState, MissionStatus, Pose, Stamp};
use sidestep_types::wrap_angle;
use sidestep_world::Judging;

use crate::{Outcome, Sample, Summary};

/// No reading is on its way for longer than this many ticks.
const MAX_TICKS: usize = 64;

pub(super) struct Claims {
    judging: Judging,
    /// The true pose at each of the latest readings.
    truth: VecDeque<(Stamp, Pose)>,
    mission: Option<MissionStatus>,
    /// Whether any waypoint was claimed from outside the goal's radius.
    is_false: bool,
}

impl Claims {
    pub fn new(judging: Judging) -> Self {
        Self { judging, truth: VecDeque::new(), mission: None, is_false: false }
    }

    pub fn handle_sample(&mut self, sample: &Sample) {
        self.truth.truncate(MAX_TICKS);
        self.truth.push_front((sample.reading.stamp, sample.pose));
    }

    pub fn handle_tick(&mut self, tick: &Tick, summary: &mut Summary) {
        let before = std::mem::replace(&mut self.mission, tick.mission);
        summary.mission = tick.mission;
        let Some(&(_, pose)) = self.truth.iter().find(|(stamp, _)| *stamp == tick.reading.stamp)
        else {
            return;
        };
        summary.pose_error_m =
            tick.location.error_m.map(|_| (tick.location.pose.position() - pose.position()).norm());
        let legs = |it: MissionStatus| {
            before.filter(|before| before.number == it.number).map_or(0, |it| it.legs)
        };
        if let Some(MissionStatus { waypoint, .. }) =
            tick.mission.filter(|&now| now.legs > legs(now))
        {
            let out_m = (waypoint.point - pose.position()).norm();
            let out_rad = waypoint.yaw.map_or(0.0, |yaw| wrap_angle(yaw - pose.yaw).abs());
            summary.worst_leg =
                [summary.worst_leg[0].max(out_m), summary.worst_leg[1].max(out_rad)];
            self.is_false |= out_m > self.judging.goal_radius_m;
        }
    }

    /// Whether the host still has somewhere to take the robot.
    pub fn is_under_way(&self) -> bool {
        self.mission.is_some_and(|it| !it.state.is_over())
    }

    /// Whether the host has been given a mission, and says that it is done.
    pub fn is_done(&self) -> bool {
        self.judging.is_mission && self.mission.is_some_and(|it| it.state == MissionState::Reached)
    }

    /// The outcome of a drive that has ended, and which the judge found to be `judged`.
    pub fn outcome(&self, judged: Outcome) -> Outcome {
        match judged {
            Outcome::Stopped if self.is_done() && !self.is_false => Outcome::Reached,
            Outcome::Stopped => {
                self.mission.and_then(|it| Outcome::of_failed(it.state)).unwrap_or(judged)
            }
            _ => judged,
        }
    }
}
