//! Describes a robot's sensors as their messages show them, so that the guard's sizes follow.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use sidestep_types::{Lidar, Robot, Sensor, SensorKind, Sonars, wrap_angle};

use super::{RigError, Slot};
use crate::matching::is_switch;
use crate::mount::mirror;
use crate::{Shape, projection};

/// The limits that a robot file allows.
const MIN_PERIOD_MS: u16 = 10;
const MAX_PERIOD_MS: u16 = 1000;
const MAX_CONE_PERIOD_MS: u16 = 2000;
const MAX_LIDAR_RANGE_M: f32 = 300.0;
const MAX_CONE_RANGE_M: f32 = 20.0;
const MIN_BEAMS: usize = 8;
const MAX_BEAMS: usize = 8192;
const MIN_FOV_RAD: f32 = 1.001 * PI / 6.0;

/// `described`, with the sensors of `slots` in place of its own.
pub(super) fn robot(described: &Robot, slots: &[Slot]) -> Result<Robot, RigError> {
    if slots.iter().all(|slot| is_switch(slot.role.kind)) {
        return Err(RigError::Blind);
    }
    let tables = Vec::from_iter(slots.chunk_by(Slot::shares_table));
    if tables.len() > Robot::MAX_SENSORS
        || slots.len() > Robot::MAX_MOUNTS
        || tables.iter().any(|members| members.len() > Sonars::MAX)
    {
        return Err(RigError::TooMany(slots.len()));
    }
    // A time-out that the file states is kept. The usual one follows the real period.
    let usual_timeout_ms = |sensor: &Sensor| {
        let mut plain = Robot::new(described.footprint, described.base, sensor.clone());
        plain.set_tick(described.tick_ms);
        plain.sensor_timeout_ms
    };
    let mut robot = described.clone();
    if described.sensor_timeout_ms == usual_timeout_ms(&described.sensor) {
        robot.sensor = sensor(described, tables[0], u16::MAX);
        robot.sensor_timeout_ms = usual_timeout_ms(&robot.sensor);
    } else {
        robot.sensor = sensor(described, tables[0], robot.sensor_timeout_ms - robot.tick_ms);
    }
    robot.other_sensors = tables[1..].iter().map(|it| sensor(described, it, u16::MAX)).collect();
    robot.validate()?;
    Ok(robot)
}

/// The sensor of these `members`, with a period of at most `max_ms`.
fn sensor(described: &Robot, members: &[Slot], max_ms: u16) -> Sensor {
    let role = members[0].role;
    let own = role.own.and_then(|(index, _)| described.sensors().nth(index));
    let period_ms = |limit_ms: u16| {
        let measured_ms = members.iter().filter_map(|slot| slot.source.period_ms()).max();
        let period_ms = measured_ms.unwrap_or(own.unwrap_or(&described.sensor).period_ms());
        period_ms.min(limit_ms).min(max_ms).max(MIN_PERIOD_MS)
    };
    match (members[0].source.shape, own) {
        (Shape::Fan { first_rad, step_rad, beams }, _) => {
            let mut lidar = lidar(&members[0], [first_rad, step_rad], beams);
            if let Some(Sensor::Lidar(own)) = own {
                lidar.ignored_rad = own.ignored_rad;
            }
            lidar.period_ms = period_ms(MAX_PERIOD_MS);
            Sensor::Lidar(lidar)
        }
        (_, Some(own @ (Sensor::Bumpers(switches) | Sensor::Cliffs(switches)))) => {
            let mut switches = switches.clone();
            switches.mounts = members.iter().filter_map(|slot| Some(slot.role.own?.1)).collect();
            switches.period_ms = period_ms(MAX_PERIOD_MS);
            match own {
                Sensor::Bumpers(_) => Sensor::Bumpers(switches),
                _ => Sensor::Cliffs(switches),
            }
        }
        _ => {
            let mut cones = cones(members);
            cones.period_ms = period_ms(MAX_CONE_PERIOD_MS);
            if role.kind == SensorKind::Tof { Sensor::Tof(cones) } else { Sensor::Sonars(cones) }
        }
    }
}

/// The range limits common to all `members`, clamped to what a robot file allows. The maximum ends
/// where a sensor meets the floor, since the guard takes a clear range as free up to the maximum.
fn common_limits(members: &[Slot], limit_m: f32) -> (f32, f32) {
    let all = || members.iter().map(|slot| slot.source.reach);
    let min_m = all().map(|reach| reach.min_m).fold(0.0, f32::max).min(1.0);
    let stated = all().filter(|reach| reach.are_stated()).map(|reach| reach.max_m);
    let floors =
        members.iter().filter_map(|it| projection::floor_m(&it.mount, !it.source.is_lidar()));
    (min_m, stated.chain(floors).fold(limit_m, f32::min).max(min_m + 0.1))
}

/// A controller's lidar faces the middle of its view, which a frame need not.
fn lidar(slot: &Slot, [first_rad, step_rad]: [f32; 2], beams: usize) -> Lidar {
    let (min_m, max_m) = common_limits(std::slice::from_ref(slot), MAX_LIDAR_RANGE_M);
    let swept_rad = step_rad * (beams - 1) as f32;
    let is_all_round = swept_rad.abs() + 1.5 * step_rad.abs() >= TAU;
    let fov_rad = if is_all_round { TAU } else { swept_rad.abs().max(MIN_FOV_RAD) };
    let mut lidar = Lidar::new(beams.clamp(MIN_BEAMS, MAX_BEAMS) as u16, fov_rad, min_m, max_m);
    (lidar.mount, lidar.upside_down) = (slot.mount.pose, slot.mount.is_upside_down);
    let middle_rad = mirror(lidar.upside_down) * (first_rad + 0.5 * swept_rad);
    if !is_all_round && middle_rad.abs() > step_rad.abs() {
        lidar.mount.yaw = wrap_angle(lidar.mount.yaw + middle_rad % TAU);
    }
    lidar
}

/// Every member gets the widest of the cones.
fn cones(members: &[Slot]) -> Sonars {
    let widths_rad = members.iter().filter_map(|slot| match slot.source.shape {
        Shape::Cone { width_rad, .. } => Some(width_rad),
        Shape::Fan { .. } => None,
    });
    let cone_rad = widths_rad.fold(1_f32.to_radians(), f32::max).min(FRAC_PI_2);
    let (min_m, max_m) = common_limits(members, MAX_CONE_RANGE_M);
    let mut cones = Sonars::new(cone_rad, min_m, max_m);
    cones.mounts.extend(members.iter().map(|slot| slot.mount.pose));
    cones
}
