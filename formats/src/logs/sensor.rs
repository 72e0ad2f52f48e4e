//! Gives a robot the sensor that a log was recorded with. What the log does not say is taken from
//! the robot's own, with a warning.

use std::f32::consts::{PI, TAU};

use sidestep_robot::{Footprint, Point, Pose, Robot, Sensor};
use sidestep_ros_messages::{fit_lidar, fit_sonars};

use super::message::Reach;
use super::survey::{Chosen, Sample, Shape, Survey};
use crate::error::shortened;

/// The UCI table's sonars give this, or a little more, for no return.
const UCI_REACH: Reach = Reach { min_m: 0.0, max_m: 5.0 };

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

fn lidar(robot: &Robot, sample: &Sample, reach: Reach, survey: &Survey) -> Sensor {
    let mount = survey.mount(sample);
    let lidar = fit_lidar(robot, reach, mount);
    if mount.is_none() {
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

fn sonars(robot: &Robot, topics: &[String], survey: &Survey) -> Sensor {
    let own = match &robot.sensor {
        Sensor::Sonars(own) if own.mounts.len() == topics.len() => Some(&own.mounts),
        _ => None,
    };
    let mut guesses = Vec::new();
    let each = topics.iter().enumerate().filter_map(|(index, topic)| {
        let sample = survey.sample(topic);
        let Shape::Cone(cone_rad, reach) = sample.shape else { return None };
        let mount = survey.mount(sample).map(|mount| mount.pose).unwrap_or_else(|| {
            let leftward = 0.5 - (index + 1) as f32 / (topics.len() + 1) as f32;
            let mount =
                own.map_or_else(|| on_rim(robot.footprint, leftward * PI), |own| own[index]);
            guesses.push(format!("`{topic}` faces {:.0}°", mount.yaw.to_degrees()));
            mount
        });
        Some((mount, cone_rad, reach))
    });
    let sonars = fit_sonars(robot, each);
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
    let mut ring = fit_lidar(robot, reach, None);
    (ring.mount, ring.upside_down) = (Pose::default(), false);
    (Sensor::Lidar(ring), Columns::Beams { first_rad: -PI, step_rad: TAU / columns as f32 }, reach)
}
