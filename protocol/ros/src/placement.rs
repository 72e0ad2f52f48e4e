//! Fallback mounts for sensors that tf does not place.

use std::f32::consts::PI;

use sidestep_types::{Footprint, Point, Pose, Robot, Sensor, SensorKind};

use crate::matching::{self, Role, bearings, is_switch};
use crate::{Mount, RigError, Source};

/// A source's mount from tf, or else from the robot file, with a warning. A switch needs no tf.
pub(crate) fn resolve_mount(robot: &Robot, source: &Source, role: Role) -> Result<Mount, RigError> {
    if let Some(mount) = source.mount {
        return Ok(mount);
    }
    let frame = source.frame.escape_debug();
    let (index, pose @ Pose { x, y, yaw }) =
        role.own.ok_or_else(|| RigError::Unplaced(frame.to_string()))?;
    if !is_switch(role.kind) {
        log::warn!(
            "tf does not say where `{frame}` is, so its mount is taken from the robot file: \
             ({x}, {y}), facing {:.0}°",
            yaw.to_degrees()
        );
    }
    let hangs = matches!(robot.sensors().nth(index), Some(Sensor::Lidar(it)) if it.upside_down);
    Ok(Mount::level(pose, hangs))
}

/// Guesses a mount on the footprint's edge for each sonar or ToF ranger that neither tf nor the
/// robot file places, with a warning. That is good enough for a log, but never for a drive.
pub fn guess_mounts(robot: &Robot, sources: &mut [Source]) {
    let roles = matching::roles(robot, sources);
    let is_cone = |&at: &usize| {
        roles[at].is_some_and(|role| matches!(role.kind, SensorKind::Sonars | SensorKind::Tof))
    };
    let cones = Vec::from_iter((0..sources.len()).filter(is_cone));
    let used = Vec::from_iter(cones.iter().map(|&at| &sources[at]));
    let fanned = |rank: usize| PI * (0.5 - (rank + 1) as f32 / (used.len() + 1) as f32);
    let mut guesses = bearings(&used).unwrap_or_else(|| (0..used.len()).map(fanned).collect());
    // With symmetric pairs of sonars at the front, `left` seldom means 90°.
    if guesses.iter().all(|bearing| bearing.abs() < 2.0 && guesses.contains(&-bearing)) {
        let rank = |bearing: &f32| guesses.iter().filter(|&other| other > bearing).count();
        guesses = guesses.iter().map(rank).map(fanned).collect();
    }
    let is_unplaced = |&(at, _): &(usize, f32)| {
        sources[at].mount.is_none() && roles[at].is_some_and(|role| role.own.is_none())
    };
    let unplaced = Vec::from_iter(cones.into_iter().zip(guesses).filter(is_unplaced));
    let told = unplaced.iter().map(|&(at, bearing)| {
        let name = sources[at].name(sources).escape_debug();
        format!("`{name}` faces {:.0}°", bearing.to_degrees())
    });
    if !unplaced.is_empty() {
        log::warn!(
            "neither the log nor a robot file says where the sensors are, so they are put on the \
             outline: {}. Give their mounts with --robot",
            told.collect::<Vec<_>>().join(", ")
        );
    }
    for (at, bearing) in unplaced {
        sources[at].mount = Some(edge_mount(robot.footprint, bearing));
    }
}

/// The mount on the footprint's edge at `bearing_rad`, facing outward.
pub fn edge_mount(footprint: Footprint, bearing_rad: f32) -> Mount {
    let along = Point::toward(bearing_rad);
    // Sphere tracing: a step as long as the gap never crosses the edge.
    let metres = (0..32).fold(0.0, |metres, _| metres - footprint.gap(along * metres));
    Mount::level(Pose::new(along.x * metres, along.y * metres, bearing_rad), false)
}
