//! The static data of a drive or a log.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use sidestep_formats::SteeringRules;
use sidestep_pilot::Method;
use sidestep_protocol::{CutCause, Point, Pose, Robot, Sensor};
use sidestep_steer::reach_m;

use crate::{fine, rule_base};

/// Where the moments come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// The simulator, which knows the truth.
    Simulation,
    /// A robot at the other end of a link.
    Link,
    /// A log, whose robot does not obey the rules.
    Log,
}

/// A circular obstacle.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Disc {
    /// Its centre.
    pub centre: Point,
    /// Its radius.
    pub radius_m: f32,
    /// What it is like.
    pub surface: Surface,
}

/// A solid polygon, or with two corners, a wall.
#[derive(Clone, Debug, Serialize)]
pub struct Polygon {
    /// Its corners.
    pub corners: Vec<Point>,
    /// What it is like.
    pub surface: Surface,
}

/// What an obstacle is like. Each is named as its colour is in the style sheet.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Surface {
    /// Every sensor finds it.
    Solid,
    /// It returns few of a lidar's beams.
    Dark,
    /// Light passes through it.
    Glass,
    /// It lies under a lidar's beams.
    Low,
    /// It is a hole in the floor.
    Drop,
}

/// A map's cells.
#[derive(Clone, Debug, Serialize)]
pub struct Cells {
    /// The outer corner of the first. Rows run along this pose's x axis.
    pub origin: Pose,
    /// The side of one.
    pub cell_m: f32,
    /// How many are in a row.
    pub width: usize,
    /// How many rows there are.
    pub height: usize,
    /// Whether each is solid, from the bottom row up.
    #[serde(serialize_with = "as_bits")]
    pub solid: Arc<[bool]>,
}

impl Cells {
    /// The maximum side. A phone's browser draws no larger image.
    pub const MAX_SIDE: usize = 4096;
}

/// Base64 of a bit for each, from the lowest. Its size does not depend on what the map shows.
fn as_bits<S: Serializer>(cells: &[bool], serializer: S) -> Result<S::Ok, S::Error> {
    let pack = |cells: &[bool]| cells.iter().rfold(0, |byte, &solid| byte << 1 | u8::from(solid));
    serializer.serialize_str(&BASE64_STANDARD.encode(cells.chunks(8).map(pack).collect::<Vec<_>>()))
}

/// The known obstacles. With none, the page draws what has been sensed.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Ground {
    /// Round obstacles.
    pub discs: Vec<Disc>,
    /// Polygons and walls.
    pub polygons: Vec<Polygon>,
    /// A map.
    pub cells: Option<Cells>,
    /// Whether this is only part of a world that is too large to draw.
    pub is_partial: bool,
}

/// A robot, its rules and its ground.
#[derive(Clone)]
pub struct Stage {
    /// The name of the world, the port or the log.
    pub title: String,
    /// Where its moments come from.
    pub origin: Origin,
    /// The robot.
    pub robot: Robot,
    /// The rules whose firing is shown.
    pub rules: Arc<SteeringRules>,
    /// How the host steers.
    pub method: Method,
    /// The obstacles.
    pub ground: Ground,
}

impl Stage {
    /// A stage with no ground, whose host steers by the sectors.
    pub fn new(title: &str, origin: Origin, robot: &Robot, rules: Arc<SteeringRules>) -> Self {
        Self {
            title: title.into(),
            origin,
            robot: robot.clone(),
            rules,
            method: Method::Sectors,
            ground: Ground::default(),
        }
    }

    pub(crate) fn to_json(&self) -> Value {
        let ((_, bindings), footprint) = (self.rules.parts(), self.robot.footprint);
        let mut json = rule_base::to_json(&self.rules);
        json["title"] = json!(self.title);
        json["origin"] = json!(self.origin);
        json["ground"] = json!(self.ground);
        json["robot"] = json!({
            "name": self.robot.name.as_str(),
            "corners": footprint.corners(),
            "top": [self.robot.base.top.v, self.robot.base.top.w],
            "radius": footprint.turning_radius(),
            "sensors": self.robot.sensors().map(sensor_json).collect::<Value>(),
            "has_lidar": matches!(self.robot.sensor, Sensor::Lidar(_)),
        });
        json["reach"] = json!(reach_m(&self.rules.compiled().program(), bindings));
        json["advises"] = bindings.controls().are_advice().into();
        json
    }
}

/// Its `span` is the field of view of a lidar, the cone of a ranger, or the arc of a switch.
fn sensor_json(sensor: &Sensor) -> Value {
    let (span_rad, ignored) = match sensor {
        Sensor::Lidar(lidar) => (lidar.fov_rad, &lidar.ignored_rad[..]),
        Sensor::Sonars(cones) | Sensor::Tof(cones) => (cones.cone_rad, &[][..]),
        Sensor::Bumpers(switches) | Sensor::Cliffs(switches) => (switches.span_rad, &[][..]),
        _ => (0.0, &[][..]),
    };
    json!({
        "kind": CutCause::Obstacle { sensor: 0, kind: sensor.kind() }.name(),
        "name": sensor.kind().to_string(),
        "mounts": Vec::from_iter(sensor.mounts().iter().map(|it| [it.x, it.y, it.yaw].map(fine))),
        "span": fine(span_rad),
        "ignored": Vec::from_iter(ignored.iter().filter(|[from, to]| from < to).map(|it| it.map(fine))),
    })
}
