//! Gives a robot the sensor that a log was recorded with. What the log does not say is taken from
//! the robot's own, with a warning.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use sidestep_robot::{Footprint, Lidar, Point, Pose, Robot, Sensor, Sonars};

use super::message::Reach;
use super::survey::{Chosen, Sample, Shape, Survey};
use crate::error::shortened;

/// A scan that is tilted by more than this meets the floor or the ceiling within a room.
const LEVEL_RAD: f32 = 0.1;
/// The UCI table's sonars give this, or a little more, for no return.
const UCI_REACH: Reach = Reach { min_m: 0.0, max_m: 5.0 };
/// The longest period that a lidar may have.
const SLOWEST_LIDAR_MS: u16 = 1000;

/// What the columns of a table stand for.
#[derive(Clone, Copy)]
pub(super) enum Columns {
    Beams { first_rad: f32, step_rad: f32 },
    Sonars,
}

pub(super) struct Fitted {
    pub robot: Robot,
    /// For a table, its columns and their reach.
    pub table: Option<(Columns, Reach)>,
}

impl Fitted {
    pub fn new(robot: &Robot, chosen: &Chosen, survey: &Survey) -> Result<Self, String> {
        let first = survey.sample(&chosen.ranges[0]);
        let (sensor, table) = match first.shape {
            Shape::Fan(reach) => (lidar(robot, first, reach, survey), None),
            Shape::Cone(..) => (sonars(robot, &chosen.ranges, survey), None),
            Shape::Row { columns, is_uci } => {
                let (sensor, columns, reach) = table(robot, columns, is_uci);
                (sensor, Some((columns, reach)))
            }
        };
        let mut robot = robot.clone();
        robot.sensor = sensor;
        robot.validate().map_err(|cause| {
            format!("its sensor does not fit the robot: {cause}. Describe yours with --robot")
        })?;
        Ok(Self { robot, table })
    }
}

impl Reach {
    fn of(sensor: &Sensor) -> Self {
        match sensor {
            Sensor::Lidar(it) => Self { min_m: it.min_range_m, max_m: it.max_range_m },
            Sensor::Sonars(it) => Self { min_m: it.min_range_m, max_m: it.max_range_m },
            _ => Self { min_m: 0.0, max_m: f32::INFINITY },
        }
    }

    /// The nearest that a robot file could say, where `most_m` is the limit for the sensor's kind.
    fn allowed(self, most_m: f32) -> (f32, f32) {
        let min_m = if self.min_m > 0.0 { self.min_m.min(1.0) } else { 0.0 };
        (min_m, if self.max_m > min_m { self.max_m.clamp(min_m + 0.1, most_m) } else { most_m })
    }
}

/// The robot's own lidar, or else one at its origin, with this reach.
fn own_lidar(robot: &Robot, reach: Reach) -> Lidar {
    let mut lidar = match robot.sensor {
        Sensor::Lidar(lidar) => lidar,
        _ => Lidar::new(360, TAU, 0.0, 1.0),
    };
    (lidar.min_range_m, lidar.max_range_m) = reach.allowed(300.0);
    lidar.period_ms = robot.sensor.period_ms().min(SLOWEST_LIDAR_MS);
    lidar
}

fn lidar(robot: &Robot, sample: &Sample, reach: Reach, survey: &Survey) -> Sensor {
    let mut lidar = own_lidar(robot, reach);
    if let Some(mount) = survey.mount(sample) {
        (lidar.mount, lidar.upside_down) = (mount.pose, mount.is_upside_down);
        if mount.tilt_rad > LEVEL_RAD {
            let degrees = mount.tilt_rad.to_degrees();
            log::warn!("the lidar is tilted by {degrees:.0}°, but its scans are taken as level");
        }
    } else {
        let (frame, Pose { x, y, yaw }) = (sample.frame.as_deref().unwrap_or("laser"), lidar.mount);
        log::warn!(
            "the log does not say where `{}` is on the robot, so its mount is taken from the robot \
             file: ({x}, {y}), facing {:.0}°",
            shortened(frame),
            yaw.to_degrees()
        );
    }
    Sensor::Lidar(lidar)
}

/// Sonars that differ are all given the widest cone and the shortest reach.
fn sonars(robot: &Robot, topics: &[String], survey: &Survey) -> Sensor {
    let own = match &robot.sensor {
        Sensor::Sonars(own) if own.mounts.len() == topics.len() => Some(&own.mounts),
        _ => None,
    };
    let mut sonars = Sonars::new(1_f32.to_radians(), 0.0, f32::INFINITY);
    sonars.period_ms = robot.sensor.period_ms();
    let mut guesses = Vec::new();
    for (index, topic) in topics.iter().enumerate() {
        let sample = survey.sample(topic);
        if let Shape::Cone(cone_rad, reach) = sample.shape {
            let (min_m, max_m) = reach.allowed(20.0);
            sonars.cone_rad = sonars.cone_rad.max(cone_rad).min(FRAC_PI_2);
            sonars.min_range_m = sonars.min_range_m.max(min_m);
            sonars.max_range_m = sonars.max_range_m.min(max_m).max(sonars.min_range_m + 0.1);
        }
        let mount = survey.mount(sample).map(|mount| mount.pose).unwrap_or_else(|| {
            let leftward = 0.5 - (index + 1) as f32 / (topics.len() + 1) as f32;
            let mount =
                own.map_or_else(|| on_rim(robot.footprint, leftward * PI), |own| own[index]);
            guesses.push(format!("`{topic}` faces {:.0}°", mount.yaw.to_degrees()));
            mount
        });
        sonars.mounts.push(mount).expect("no more are chosen than fit");
    }
    if !guesses.is_empty() {
        let source = match own {
            Some(_) => "taken from the robot file, in order",
            None => "spread over the robot's front, as its file has no such number of sonars",
        };
        log::warn!(
            "the log does not say where its sensors are, so they are {source}: {}",
            guesses.join(", ")
        );
    }
    Sensor::Sonars(sonars)
}

/// The place on the outline at `bearing_rad`, facing outward.
fn on_rim(footprint: Footprint, bearing_rad: f32) -> Pose {
    let along = Point::toward(bearing_rad);
    // A step as long as the gap never crosses the outline.
    let metres = (0..32).fold(0.0, |metres, _| metres - footprint.gap(along * metres));
    Pose::new(along.x * metres, along.y * metres, bearing_rad)
}

fn table(robot: &Robot, columns: usize, is_uci: bool) -> (Sensor, Columns, Reach) {
    let reach = if is_uci { UCI_REACH } else { Reach::of(&robot.sensor) };
    match &robot.sensor {
        Sensor::Sonars(own) if !is_uci && own.mounts.len() == columns => {
            return (robot.sensor.clone(), Columns::Sonars, reach);
        }
        Sensor::Lidar(own) if !is_uci && usize::from(own.beams) == columns => {
            let (first_rad, step_rad) = own.fan_rad();
            return (robot.sensor.clone(), Columns::Beams { first_rad, step_rad }, reach);
        }
        _ if is_uci => {}
        _ => log::warn!(
            "the robot's sensor does not have {columns} beams or sonars, so the table's ranges are \
             taken as a full circle, counter-clockwise from straight behind"
        ),
    }
    // This is also how the UCI table's sonars point, whatever its description says.
    let mut ring = own_lidar(robot, reach);
    (ring.mount, ring.upside_down) = (Pose::default(), false);
    (Sensor::Lidar(ring), Columns::Beams { first_rad: -PI, step_rad: TAU / columns as f32 }, reach)
}
