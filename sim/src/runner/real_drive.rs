//! Judges the drive of a real robot, by its own readings.

use std::time::Instant;

use sidestep_pilot::Tick;
use sidestep_protocol::{Footprint, Range, Reading, State, StopCause};

use crate::{Outcome, Sample, Summary};

/// Below this speed in m/s, a robot that has been told to stop has done so.
const AT_REST: f32 = 0.01;

/// A drive so far.
pub struct RealDrive {
    /// Its figures.
    pub summary: Summary,
    timeout_s: f32,
    /// How long it waits for a robot that a gap has stopped to resume by itself.
    pub max_gap_s: f32,
    /// When the robot was last armed.
    armed_s: f32,
    stays: bool,
    awaits_goal: bool,
    /// The first armed reading, and the latest.
    pub span: Option<(Reading, Reading)>,
    /// The robot's footprint, once it has been armed.
    pub footprint: Option<Footprint>,
    /// How many rollouts each tick had.
    pub rollouts: Vec<usize>,
    /// When the latest armed reading came, or else when the drive began.
    pub heard: Instant,
    /// Whether it has ended.
    pub is_over: bool,
}

impl RealDrive {
    /// One that `stays` goes on after the robot has come to rest, for more orders. One that
    /// `awaits_goal` begins only when a goal comes.
    pub fn new(timeout_s: f32, stays: bool, awaits_goal: bool) -> Self {
        let ((summary, span, footprint, rollouts, is_over), heard) =
            (Default::default(), Instant::now());
        let (max_gap_s, armed_s) = (0.0, 0.0);
        Self {
            summary,
            timeout_s,
            max_gap_s,
            armed_s,
            stays,
            awaits_goal,
            span,
            footprint,
            rollouts,
            heard,
            is_over,
        }
    }

    /// Takes a tick, and returns it as a sample if it is a part of the drive.
    pub fn add(&mut self, tick: &Tick) -> Option<Sample> {
        if self.is_over {
            return None;
        }
        let (reading, summary) = (tick.reading, &mut self.summary);
        summary.state = reading.state;
        // Only a reading that follows our own arming counts, not one left over from another host.
        if self.span.is_none() && (tick.orders_waiting || !reading.state.is_armed()) {
            return None;
        }
        let (first, last) = self.span.get_or_insert((reading, reading));
        (self.heard, self.footprint) = (Instant::now(), Some(tick.footprint));
        if reading.stamp.boot != first.stamp.boot {
            self.is_over = true;
            return None;
        }
        if self.awaits_goal && reading.state == State::Idle && tick.mission.is_none() {
            if first.stamp == reading.stamp {
                log::info!("waiting for a goal from RViz; --goal or --wander needs none");
            }
            (*first, *last) = (reading, reading);
            return None;
        }
        self.awaits_goal = false;
        summary.count(&reading);
        summary.mission = tick.mission;
        summary.unfired_ticks += u32::from(tick.is_unfired);
        self.rollouts.push(tick.rollouts);
        summary.path_m += (reading.pose.position() - last.pose.position()).norm();
        summary.time_s = 1e-3 * reading.stamp.time_ms.wrapping_sub(first.stamp.time_ms) as f32;
        summary.top_speed = summary.top_speed.max(reading.twist.v.abs());
        for sector in reading.sectors {
            match sector.range {
                Range::Distance(gap_m) => {
                    summary.min_clearance_m = summary.min_clearance_m.min(gap_m)
                }
                Range::TooClose => summary.min_clearance_m = 0.0,
                _ => {}
            }
        }
        *last = reading;
        let is_under_way = tick.mission.is_some_and(|it| !it.state.is_over());
        summary.outcome = match reading.state {
            State::Arrived if !is_under_way => Outcome::Reached,
            _ if let Some(failure) = tick.mission.and_then(|it| Outcome::of_failed(it.state)) => {
                failure
            }
            _ if summary.time_s >= self.timeout_s => Outcome::Timeout,
            _ => Outcome::Stopped,
        };
        // With no odometry, the last speed stands for ever.
        let is_at_rest = reading.twist.v.abs() < AT_REST
            || reading.state == State::Stopped(StopCause::EncodersStale);
        if reading.state.is_armed() {
            self.armed_s = summary.time_s;
        }
        let may_resume = matches!(reading.state, State::Stopped(cause) if cause.is_gap())
            && summary.time_s - self.armed_s < self.max_gap_s;
        self.is_over = summary.outcome == Outcome::Timeout
            || !(self.stays || may_resume || is_under_way && reading.state.is_armed())
                && reading.state != State::Driving
                && is_at_rest;
        Some(Sample {
            people: Vec::new(),
            time_s: summary.time_s.into(),
            pose: tick.location.pose,
            twist: reading.twist,
            reading,
        })
    }
}
