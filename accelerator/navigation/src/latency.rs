//! Estimates the link's latency, and predicts the robot's state when a command takes effect.
//!
//! The *lag* is the number of ticks from a reading to the tick that applies its answer. Each
//! reading reports what was applied, and the estimate is the lag that best explains that.

use std::collections::VecDeque;

use sidestep_steer::body;
use sidestep_types::{Base, Frame, Twist};

use crate::Report;
use crate::model::Model;

/// The maximum lag considered.
const MAX_LAG: usize = 12;
/// The smoothing factor of the errors' exponential moving average.
const NEWEST_SHARE: f32 = 0.1;

/// A robot's state when the next command takes effect.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Start {
    pub body: Frame,
    /// The command before that one.
    pub twist: Twist,
    /// How long after the reading that is.
    pub ahead_s: f32,
}

#[derive(Default)]
pub(crate) struct LatencyEstimator {
    /// Recent commands sent, and those reported as applied, by sequence number, newest first.
    sent: VecDeque<(u32, Twist)>,
    applied: VecDeque<(u32, Twist)>,
    /// The mean prediction error of each lag from 1 up.
    errors: [f32; MAX_LAG],
}

fn find(history: &VecDeque<(u32, Twist)>, sequence: u32, ticks_before: usize) -> Option<Twist> {
    let sequence = sequence.wrapping_sub(ticks_before as u32);
    history.iter().find(|&&(other, _)| other == sequence).map(|&(_, twist)| twist)
}

fn remember(history: &mut VecDeque<(u32, Twist)>, sequence: u32, twist: Twist) {
    history.truncate(MAX_LAG);
    history.push_front((sequence, twist));
}

impl LatencyEstimator {
    pub fn lag(&self) -> usize {
        let errors = self.errors.iter().enumerate();
        errors.min_by(|one, other| one.1.total_cmp(other.1)).map_or(1, |(index, _)| index + 1)
    }

    /// Updates the errors from the command that `report` says was applied.
    pub fn observe(&mut self, model: &Model, report: &Report) {
        let Report { sequence, applied, .. } = *report;
        if let Some(before) = find(&self.applied, sequence, 1).filter(|_| report.is_obeying) {
            let Base { top, .. } = model.base;
            for (error, lag) in self.errors.iter_mut().zip(1..) {
                // With nothing sent then, this lag would have left the robot as it was.
                let sent = find(&self.sent, sequence, lag).unwrap_or(before);
                let expected = body::next_command(&model.base, before, sent, model.tick_s);
                let off =
                    (expected.v - applied.v).abs() / top.v + (expected.w - applied.w).abs() / top.w;
                *error += NEWEST_SHARE * (off.min(1.0) - *error);
            }
        }
        remember(&mut self.applied, sequence, applied);
    }

    /// Notes the answer to the reading `sequence`.
    pub fn note_sent(&mut self, sequence: u32, command: Twist) {
        remember(&mut self.sent, sequence, command);
    }

    /// Predicts the robot of `report` through the commands in its motors and then those in flight.
    pub fn start(&self, model: &Model, report: &Report) -> Start {
        let Model { base, tick_s, .. } = *model;
        let (mut frame, mut moving, mut ahead_s) = (report.pose.frame(), report.twist, 0.0);
        let mut follow = |command: Twist| {
            let mean;
            (moving, mean) = body::follow(&base, moving, command, tick_s);
            (frame, ahead_s) = (frame.then(mean.arc(tick_s).frame()), ahead_s + tick_s);
        };
        for ticks in (0..=base.delay_ticks.into()).rev() {
            follow(find(&self.applied, report.sequence, ticks).unwrap_or(report.applied));
        }
        let mut twist = report.applied;
        for ticks in (1..self.lag()).rev() {
            let wanted = find(&self.sent, report.sequence, ticks).unwrap_or(twist);
            twist = body::next_command(&base, twist, wanted, tick_s);
            follow(twist);
        }
        Start { body: frame, twist, ahead_s }
    }
}
