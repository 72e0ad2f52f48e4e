//! Robots in TOML, and the presets. `docs/reference/robots.md` describes the format.

use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use sidestep_types::{
    Base, Drivetrain, Footprint, Lidar, LidarModel, Pose, Robot, Sensor, Sonars, Twist, Wiring,
    check_link,
};
use toml::Spanned;

use crate::error::{Result, listed};
use crate::text::{Text, same_name};
use crate::{FormatError, files};

const LIMIT_MIB: u64 = 1;

/// The name and the file of each built-in robot.
pub const ROBOT_PRESETS: [(&str, &str); 5] = [
    ("jackal", include_str!("../builtin/jackal.toml")),
    ("burger", include_str!("../builtin/burger.toml")),
    ("rover", include_str!("../builtin/rover.toml")),
    ("sonar-ring", include_str!("../builtin/sonar-ring.toml")),
    ("three-sonar", include_str!("../builtin/three-sonar.toml")),
];

const LIDAR_MODELS: [(&str, LidarModel); 3] =
    [("ld06", LidarModel::Ld06), ("ld19", LidarModel::Ld06), ("rplidar-a1", LidarModel::RplidarA1)];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<IgnoredAny>,
    name: Option<Spanned<String>>,
    tick_ms: Option<u16>,
    sensor_timeout_ms: Option<u16>,
    wheel_timeout_ms: Option<u16>,
    footprint: Spanned<FootprintSpec>,
    base: BaseSpec,
    lidar: Option<LidarSpec>,
    sonars: Option<SonarsSpec>,
    wheels: Option<WheelsSpec>,
    #[serde(default)]
    link: LinkSpec,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FootprintSpec {
    radius_m: Option<f32>,
    length_m: Option<f32>,
    width_m: Option<f32>,
    axle_m: Option<f32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BaseSpec {
    track_m: f32,
    max_speed: f32,
    max_turn_rate: f32,
    acceleration: f32,
    turn_acceleration: f32,
    delay_ticks: Option<u8>,
    blind_speed: Option<f32>,
    margin_m: Option<f32>,
}

/// x and y in metres, and yaw in degrees.
type Mount = Spanned<Vec<f32>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LidarSpec {
    model: Option<Spanned<String>>,
    mount: Option<Mount>,
    #[serde(default)]
    upside_down: bool,
    beams: u16,
    fov_deg: f32,
    min_range_m: f32,
    max_range_m: f32,
    period_ms: Option<u16>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SonarsSpec {
    mounts: Vec<Mount>,
    cone_deg: f32,
    min_range_m: f32,
    max_range_m: f32,
    period_ms: Option<u16>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WheelsSpec {
    counts_a_metre: f32,
    full_speed: f32,
    kp: Option<f32>,
    ki: Option<f32>,
    #[serde(default)]
    motors: WiringSpec,
    #[serde(default)]
    encoders: WiringSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WiringSpec {
    swapped: bool,
    left_reversed: bool,
    right_reversed: bool,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct LinkSpec {
    baud: Option<u32>,
    max_reading_age_ms: Option<u16>,
    timeout_ms: Option<u16>,
    #[serde(default)]
    carry_on: bool,
}

pub(crate) fn preset(name: &Path) -> Option<&'static str> {
    let is_named = |(known, _): &(&str, &str)| same_name(known, &name.to_string_lossy());
    ROBOT_PRESETS.into_iter().find(is_named).map(|(_, file)| file)
}

/// Whether `text` has a table that only a robot file has.
pub(crate) fn is_robot(text: &Text) -> bool {
    let has_part =
        |file: toml::Table| ["footprint", "base"].iter().any(|part| file.contains_key(*part));
    text.toml().is_ok_and(has_part)
}

/// The preset with this name, or else the robot in this file.
pub fn read_robot(name_or_path: &Path) -> Result<Robot> {
    match preset(name_or_path) {
        Some(file) => parse(&Text::built_in(file)),
        None if !name_or_path.exists() => {
            let presets = listed(ROBOT_PRESETS.map(|(name, _)| name));
            let cause = format!("there is no such file, and the preset robots are {presets}");
            Err(FormatError::new(name_or_path, cause))
        }
        None => parse(&Text::read(name_or_path, LIMIT_MIB)?),
    }
}

pub(crate) fn parse(text: &Text) -> Result<Robot> {
    let file: File = text.toml()?;
    let sensor = match (&file.lidar, &file.sonars) {
        (Some(lidar), None) => lidar.build(text)?,
        (None, Some(sonars)) => sonars.build(text)?,
        _ => return Err(text.error("a robot needs either a [lidar] or [sonars], and not both")),
    };
    let footprint = file.footprint.get_ref().build();
    let footprint = footprint.ok_or_else(|| {
        text.error_in(&file.footprint, "give either `radius_m`, or `length_m` and `width_m`")
    })?;

    let mut robot = Robot::new(footprint, file.base.build(), sensor);
    let stem = files::name_parts(&text.path).0;
    robot.name = match &file.name {
        Some(name) => name
            .get_ref()
            .as_str()
            .try_into()
            .map_err(|_| text.error_in(name, "a name has at most 32 bytes"))?,
        None => stem[..stem.floor_char_boundary(32)].try_into().unwrap_or_default(),
    };
    robot.tick_ms = file.tick_ms.unwrap_or(robot.tick_ms);
    robot.sensor_timeout_ms = file.sensor_timeout_ms.unwrap_or(robot.sensor_timeout_ms);
    robot.wheel_timeout_ms = file.wheel_timeout_ms.unwrap_or(robot.wheel_timeout_ms);
    robot.drivetrain = file.wheels.as_ref().map(WheelsSpec::build);
    robot.link.carry_on = file.link.carry_on;
    robot.link.baud = file.link.baud.unwrap_or(robot.link.baud);
    robot.link.max_reading_age_ms =
        file.link.max_reading_age_ms.unwrap_or(robot.link.max_reading_age_ms);
    robot.link.timeout_ms = file.link.timeout_ms.unwrap_or(robot.link.timeout_ms);
    robot.validate().map_err(|error| text.error(error))?;
    check_link(robot.link.baud, robot.tick_ms).map_err(|error| text.error(error))?;
    Ok(robot)
}

impl FootprintSpec {
    fn build(&self) -> Option<Footprint> {
        match (self.radius_m, self.length_m, self.width_m, self.axle_m) {
            (Some(radius_m), None, None, None) => Some(Footprint::Disc { radius_m }),
            (None, Some(length_m), Some(width_m), axle_m) => {
                let (half_m, axle_m) = (0.5 * length_m, axle_m.unwrap_or(0.0));
                Some(Footprint::Rectangle {
                    front_m: half_m - axle_m,
                    rear_m: half_m + axle_m,
                    width_m,
                })
            }
            _ => None,
        }
    }
}

impl BaseSpec {
    fn build(&self) -> Base {
        let (top, acceleration) = (
            Twist::new(self.max_speed, self.max_turn_rate),
            Twist::new(self.acceleration, self.turn_acceleration),
        );
        let mut base = Base::new(self.track_m, top, acceleration);
        base.delay_ticks = self.delay_ticks.unwrap_or(base.delay_ticks);
        base.blind_speed = self.blind_speed.unwrap_or(base.blind_speed);
        base.margin_m = self.margin_m.unwrap_or(base.margin_m);
        base
    }
}

impl WheelsSpec {
    fn build(&self) -> Drivetrain {
        let wiring = |spec: &WiringSpec| Wiring {
            swapped: spec.swapped,
            reversed: [spec.left_reversed, spec.right_reversed],
        };
        let mut drivetrain = Drivetrain::new(self.counts_a_metre, self.full_speed);
        drivetrain.kp = self.kp.unwrap_or(drivetrain.kp);
        drivetrain.ki = self.ki.unwrap_or(drivetrain.ki);
        (drivetrain.motors, drivetrain.encoders) = (wiring(&self.motors), wiring(&self.encoders));
        drivetrain
    }
}

fn lidar_model(text: &Text, name: &Spanned<String>) -> Result<LidarModel> {
    let known = LIDAR_MODELS.into_iter().find(|(known, _)| same_name(known, name.get_ref()));
    known.map(|(_, model)| model).ok_or_else(|| {
        let names = listed(LIDAR_MODELS.map(|(name, _)| name));
        text.error_in(name, format!("the lidars that have a driver are {names}"))
    })
}

fn pose(text: &Text, mount: &Mount) -> Result<Pose> {
    match *mount.get_ref().as_slice() {
        [x, y, degrees] => Ok(Pose::new(x, y, degrees.to_radians())),
        _ => Err(text.error_in(mount, "a mount is [x, y, yaw in degrees]")),
    }
}

impl LidarSpec {
    fn build(&self, text: &Text) -> Result<Sensor> {
        let mut lidar =
            Lidar::new(self.beams, self.fov_deg.to_radians(), self.min_range_m, self.max_range_m);
        lidar.mount = self.mount.as_ref().map_or(Ok(lidar.mount), |mount| pose(text, mount))?;
        lidar.model = self.model.as_ref().map(|name| lidar_model(text, name)).transpose()?;
        lidar.upside_down = self.upside_down;
        lidar.period_ms = self.period_ms.unwrap_or(lidar.period_ms);
        Ok(Sensor::Lidar(lidar))
    }
}

impl SonarsSpec {
    fn build(&self, text: &Text) -> Result<Sensor> {
        let mut sonars =
            Sonars::new(self.cone_deg.to_radians(), self.min_range_m, self.max_range_m);
        sonars.period_ms = self.period_ms.unwrap_or(sonars.period_ms);
        for mount in &self.mounts {
            let too_many =
                |_| text.error_in(mount, format!("a robot has at most {} sonars", Sonars::MAX));
            sonars.mounts.push(pose(text, mount)?).map_err(too_many)?;
        }
        Ok(Sensor::Sonars(sonars))
    }
}
