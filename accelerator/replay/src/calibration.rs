//! Measures how a robot really moves, from a log of its commands, its odometry and its scans.
//!
//! Commands against odometry give the base's [response](response). Odometry and commands against the
//! matched scans give its [geometry](geometry). Whatever the log does not show is left as it was.

mod geometry;
mod response;

use std::ops::ControlFlow;

use anyhow::{Result, ensure};
use serde_json::json;
use sidestep_data::report::{Report, rounded};
use sidestep_data::{Entry, Log};
use sidestep_formats::Amendments;
use sidestep_protocol::{Pose, Robot};

use self::geometry::{Geometry, Spread};
use self::response::{Response, Signals};
use crate::LogPoses;

/// Only this much of a log is read, which bounds the time and the memory.
const MAX_S: f64 = 1200.0;
const MAX_ENTRIES: usize = 1 << 20;
/// What is added to the lag that was found, and to each side of the other figures' spread.
const LAG_MARGIN_S: f32 = 0.02;
const GAIN_MARGIN: f32 = 0.05;
const PIVOT_MARGIN_M: f32 = 0.015;
/// At speed, or on another floor, the gain may depart from 1 by up to this many times as much.
const GAIN_REACH: f32 = 1.4;
/// A mount or a scale that is out by less than this is as good as it can be measured.
const MOUNT_TOLERANCE: [f32; 2] = [0.015, 0.01];
const SCALE_TOLERANCE: f32 = 0.003;

/// What a log shows of its robot.
pub struct Calibration {
    robot: Robot,
    response: Option<Response>,
    geometry: Geometry,
}

impl Calibration {
    /// That of `log`, unless it shows nothing.
    pub fn of(log: &Log) -> Result<Self> {
        let robot = log.robot().clone();
        let (mut poses, mut signals, mut fixes) =
            (LogPoses::new(&robot, None), Signals::default(), Vec::new());
        let mut entries = 0;
        log.read(|time_s, entry| {
            match entry {
                Entry::Odometry { pose, .. } => signals.odometry.push((time_s, pose)),
                Entry::Command(twist) => signals.commands.push((time_s, twist)),
                _ => {}
            }
            // With no map there is no device to fail.
            fixes.extend(
                poses.handle_entry(time_s, entry).ok().flatten().filter(|fix| fix.is_matched),
            );
            entries += 1;
            if time_s < MAX_S && entries < MAX_ENTRIES {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })?;
        ensure!(log.has_times() && !signals.odometry.is_empty(), "it has no odometry with times");
        let response = Response::of(&signals, &robot);
        let turn = response.map(|response| response.commanded_turn(&signals, &robot));
        let geometry = Geometry::of(&fixes, turn.as_ref(), &robot);
        ensure!(
            response.is_some() || geometry != Geometry::default(),
            "the robot hardly moves in it, or its scans fix no pose. Record half a minute of \
             `sidestep drive --pilot calibration` in a furnished room"
        );
        Ok(Self { robot, response, geometry })
    }

    /// What its file should say.
    pub fn amendments(&self) -> Amendments {
        let (Geometry { scale, gain, pivot_m, mount }, response) = (self.geometry, self.response);
        let old = self.robot.sensor.mounts()[0];
        let has_moved = |new: &Pose| {
            (new.position() - old.position()).norm() > MOUNT_TOLERANCE[0]
                || (new.yaw - old.yaw).abs() > MOUNT_TOLERANCE[1]
        };
        let radius_m = self.robot.footprint.turning_radius();
        let scale = scale.filter(|scale| (scale - 1.0).abs() > SCALE_TOLERANCE);
        Amendments {
            delay_ticks: response.map(|it| it.delay_ticks),
            lag_ms: response.map(|it| (1e3 * (it.lag_s + LAG_MARGIN_S)).round() as u16),
            acceleration: response.and_then(|it| it.braking),
            turn_gain: gain.map(|Spread { typical, ends: [min, max] }| {
                let far = 1.0 + GAIN_REACH * (typical - 1.0);
                [min.min(far).min(1.0) - GAIN_MARGIN, max.max(far).max(1.0) + GAIN_MARGIN]
            }),
            // A base that skids pivots at its other end when it reverses or brakes.
            pivot_m: pivot_m.map(|Spread { ends: [min, max], .. }| {
                let far_m = (max.max(-min) + PIVOT_MARGIN_M).min(radius_m);
                [-far_m, far_m]
            }),
            // The log may have another mount than the file.
            mount: mount.map(|new| if has_moved(&new) { new } else { old }),
            counts_a_metre: self
                .robot
                .drivetrain
                .zip(scale)
                .map(|(wheels, scale)| wheels.counts_a_metre / scale),
        }
    }

    /// The figures, for a person and as JSON.
    pub fn report(&self) -> Report {
        let (Geometry { scale, gain, pivot_m, mount }, response) = (self.geometry, self.response);
        let (tick_ms, bounds) = (u32::from(self.robot.tick_ms), self.amendments());
        let delay_ms = response.map(|it| u32::from(it.delay_ticks) * tick_ms);
        let braking = response.map(|it| match it.braking {
            Some(braking) => format!("{braking:.2} m/s², which is less than it was asked for"),
            None => {
                format!("at least {:.2} m/s², which is all that it was asked for", it.asked_braking)
            }
        });
        let spread = |bounds: Option<[f32; 2]>| {
            bounds.map_or(String::new(), |[min, max]| format!(", within {min:.3} to {max:.3}"))
        };
        let lines = [
            ("delay", delay_ms.map(|ms| format!("{ms} ms"))),
            ("lag", response.map(|it| format!("{:.0} ms", 1e3 * it.lag_s))),
            ("braking", braking),
            ("turn gain", gain.map(|it| format!("{:.3}{}", it.typical, spread(bounds.turn_gain)))),
            (
                "pivot",
                pivot_m.map(|it| format!("{:.3} m ahead{}", it.typical, spread(bounds.pivot_m))),
            ),
            ("odometry", scale.map(|scale| format!("{scale:.3} m for each metre that it counts"))),
            (
                "lidar",
                mount.map(|it| {
                    format!("at {:.3}, {:.3} m, turned {:.1}°", it.x, it.y, it.yaw.to_degrees())
                }),
            ),
        ];
        let line = |(name, words): (&str, Option<String>)| {
            format!("  {name:<9}  {}\n", words.as_deref().unwrap_or("not shown by this log"))
        };
        let text = format!(
            "Calibrated `{}`.\n{}",
            self.robot.name.escape_debug(),
            String::from_iter(lines.map(line))
        );
        let json = json!({
            "delay_ms": delay_ms,
            "lag_ms": response.map(|it| (1e3 * it.lag_s).round()),
            "braking": response.and_then(|it| it.braking).map(rounded),
            "asked_braking": response.map(|it| rounded(it.asked_braking)),
            "turn_gain": gain.map(|it| rounded(it.typical)),
            "turn_gain_bounds": bounds.turn_gain.map(|it| it.map(rounded)),
            "pivot_m": pivot_m.map(|it| rounded(it.typical)),
            "pivot_bounds_m": bounds.pivot_m.map(|it| it.map(rounded)),
            "odometry_scale": scale.map(rounded),
            "mount": mount.map(|it| [it.x, it.y, it.yaw.to_degrees()].map(rounded)),
        });
        Report::new(json, text)
    }
}
