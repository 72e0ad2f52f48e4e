//! The sensor that a robot's messages describe.

use std::f32::consts::{FRAC_PI_2, TAU};

use sidestep_robot::{Lidar, Pose, Robot, Sensor, Sonars};

use crate::{Mount, Reach};

/// A scan that is tilted by more than this meets the floor or the ceiling within a room.
const LEVEL_RAD: f32 = 0.1;
/// The longest period that a lidar may have.
const SLOWEST_LIDAR_MS: u16 = 1000;

/// The nearest to `reach` that a robot file could say, where `most_m` is the limit for the sensor.
fn allowed(Reach { min_m, max_m }: Reach, most_m: f32) -> (f32, f32) {
    let min_m = if min_m > 0.0 { min_m.min(1.0) } else { 0.0 };
    (min_m, if max_m > min_m { max_m.clamp(min_m + 0.1, most_m) } else { most_m })
}

/// The robot's own lidar, or else one at its origin, with this reach and any mount that is known.
pub fn fit_lidar(robot: &Robot, reach: Reach, mount: Option<Mount>) -> Lidar {
    let mut lidar = match robot.sensor {
        Sensor::Lidar(lidar) => lidar,
        _ => Lidar::new(360, TAU, 0.0, 1.0),
    };
    (lidar.min_range_m, lidar.max_range_m) = allowed(reach, 300.0);
    lidar.period_ms = robot.sensor.period_ms().min(SLOWEST_LIDAR_MS);
    if let Some(mount) = mount {
        (lidar.mount, lidar.upside_down) = (mount.pose, mount.is_upside_down);
        if mount.tilt_rad > LEVEL_RAD {
            let degrees = mount.tilt_rad.to_degrees();
            log::warn!("the lidar is tilted by {degrees:.0}°, but its scans are taken as level");
        }
    }
    lidar
}

/// Sonars with these mounts, cones and reaches. All are given the widest cone and the shortest
/// reach. Any past [`Sonars::MAX`] are left out.
pub fn fit_sonars(robot: &Robot, each: impl IntoIterator<Item = (Pose, f32, Reach)>) -> Sonars {
    let mut sonars = Sonars::new(1_f32.to_radians(), 0.0, f32::INFINITY);
    sonars.period_ms = robot.sensor.period_ms();
    for (mount, cone_rad, reach) in each {
        let (min_m, max_m) = allowed(reach, 20.0);
        sonars.cone_rad = sonars.cone_rad.max(cone_rad).min(FRAC_PI_2);
        sonars.min_range_m = sonars.min_range_m.max(min_m);
        sonars.max_range_m = sonars.max_range_m.min(max_m).max(sonars.min_range_m + 0.1);
        sonars.mounts.push(mount).unwrap_or(());
    }
    sonars
}
