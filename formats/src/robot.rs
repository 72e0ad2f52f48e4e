//! Robots in TOML, and the presets. `docs/reference/robots.md` describes the format.

mod amend;
mod sensors;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use sidestep_types::{
    Base, Drivetrain, Footprint, Outline, Point, Robot, Sensor, Twist, Wiring, check_link,
};
use toml::Spanned;

pub use self::amend::{Amendments, amend_robot};
use self::sensors::{LidarSpec, Numbers, SonarsSpec, SwitchesSpec, Tables, exactly};
use crate::error::{Result, listed};
use crate::text::{Text, same_name};
use crate::{FormatError, files};

const LIMIT_MIB: u64 = 1;
/// The kinds of base that turn on the spot and do not move sideways.
const DIFFERENTIAL: [&str; 3] = ["differential", "skid-steer", "tracked"];
/// Each motion that the guard does not model, and the words that give it away: in `base.kind`, or
/// in the name of a setting.
const UNSUPPORTED: [(&str, &[&str]); 2] = [
    ("car-like steering", &["ackermann", "car", "bicycle", "tricycle", "steering", "wheelbase"]),
    (
        "sideways motion",
        &["mecanum", "omni", "holonomic", "swerve", "sideways", "lateral", "strafe"],
    ),
];

/// The name and the file of each built-in robot.
pub const ROBOT_PRESETS: [(&str, &str); 5] = [
    ("jackal", include_str!("../builtin/jackal.toml")),
    ("burger", include_str!("../builtin/burger.toml")),
    ("rover", include_str!("../builtin/rover.toml")),
    ("sonar-ring", include_str!("../builtin/sonar-ring.toml")),
    ("three-sonar", include_str!("../builtin/three-sonar.toml")),
];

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
    #[serde(default)]
    lidar: Tables<LidarSpec>,
    #[serde(default)]
    sonars: Tables<SonarsSpec>,
    #[serde(default)]
    tof: Tables<SonarsSpec>,
    #[serde(default)]
    bumpers: Tables<SwitchesSpec>,
    #[serde(default)]
    cliffs: Tables<SwitchesSpec>,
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
    polygon: Option<Spanned<Vec<Numbers>>>,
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
    pivot_m: Option<Numbers>,
    turn_gain: Option<Numbers>,
    lag_ms: Option<u16>,
    #[serde(default)]
    gyro: bool,
    #[serde(rename = "kind")]
    _kind: Option<IgnoredAny>,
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

/// Whether `name` is that of a preset robot.
pub fn is_preset(name: &Path) -> bool {
    preset(name).is_some()
}

/// Whether `text` has a table that only a robot file has.
pub(crate) fn is_robot(text: &Text) -> bool {
    let has_part =
        |file: toml::Table| ["footprint", "base"].iter().any(|part| file.contains_key(*part));
    text.toml().is_ok_and(has_part)
}

/// The preset with this name, or else the robot in this file.
pub fn read_robot(name_or_path: &Path) -> Result<Robot> {
    parse(&text_of(name_or_path)?)
}

fn text_of(name_or_path: &Path) -> Result<Text> {
    match preset(name_or_path) {
        Some(file) => Ok(Text::built_in(file)),
        None if !name_or_path.exists() => {
            let presets = listed(ROBOT_PRESETS.map(|(name, _)| name));
            let cause = format!("there is no such file, and the preset robots are {presets}");
            Err(FormatError::new(name_or_path, cause))
        }
        None => Text::read(name_or_path, LIMIT_MIB),
    }
}

pub(crate) fn parse(text: &Text) -> Result<Robot> {
    refuse_other_bases(text)?;
    let file: File = text.toml()?;
    let mut sensors = file.sensors(text)?.into_iter();
    let sensor =
        sensors.next().ok_or_else(|| text.error("a robot needs a [lidar], [sonars] or [tof]"))?;
    let footprint = file.footprint.get_ref().build(text)?.ok_or_else(|| {
        let cause = "give either `radius_m`, or `length_m` and `width_m`, or `polygon`";
        text.error_in(&file.footprint, cause)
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
    for sensor in sensors {
        robot.other_sensors.push(sensor).map_err(|_| {
            text.error(format!("a robot has at most {} tables of sensors", Robot::MAX_SENSORS))
        })?;
    }
    file.base.set_motion(text, &mut robot)?;
    robot.set_tick(file.tick_ms.unwrap_or(robot.tick_ms));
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

/// Refuses a base that is not a differential drive by name, before its settings are found unknown.
fn refuse_other_bases(text: &Text) -> Result<()> {
    #[derive(Deserialize)]
    struct Outer {
        #[serde(default)]
        base: BTreeMap<Spanned<String>, toml::Value>,
    }
    for (key, value) in text.toml::<Outer>().map(|it| it.base).unwrap_or_default() {
        let kind = value.as_str().filter(|_| key.get_ref() == "kind");
        if kind.is_some_and(|kind| DIFFERENTIAL.iter().any(|known| same_name(known, kind))) {
            continue;
        }
        let name = kind.unwrap_or(key.get_ref()).to_lowercase();
        let is_named = |words: &[&str]| words.iter().any(|word| name.contains(word));
        if let Some((motion, _)) = UNSUPPORTED.iter().find(|(_, words)| is_named(words)) {
            let cause = format!("{motion} is not supported: the guard models a differential drive");
            return Err(text.error_in(&key, cause));
        } else if key.get_ref() == "kind" {
            return Err(text.error_in(&key, format!("the kinds are {}", listed(DIFFERENTIAL))));
        }
    }
    Ok(())
}

impl File {
    /// Its sensors, if any of them has a range, kind by kind.
    fn sensors(&self, text: &Text) -> Result<Vec<Sensor>> {
        let lidars = self.lidar.0.iter().map(|it| it.build(text));
        let sonars = self.sonars.0.iter().map(|it| it.build(text, "sonars").map(Sensor::Sonars));
        let tof = self.tof.0.iter().map(|it| it.build(text, "rangers").map(Sensor::Tof));
        let mut sensors = lidars.chain(sonars).chain(tof).peekable();
        if sensors.peek().is_none() {
            return Ok(Vec::new());
        }
        let bumpers = self.bumpers.0.iter().map(|it| it.bumpers(text));
        sensors.chain(bumpers).chain(self.cliffs.0.iter().map(|it| it.cliffs(text))).collect()
    }
}

fn outline(text: &Text, polygon: &Spanned<Vec<Numbers>>) -> Result<Footprint> {
    let corner = |it| exactly(text, it, "a corner is [x, y]").map(|[x, y]| Point::new(x, y));
    let corners: Vec<Point> = polygon.get_ref().iter().map(corner).collect::<Result<_>>()?;
    let hull = Outline::around(&corners).filter(|_| corners.iter().all(|it| it.is_finite()));
    hull.map(Footprint::Polygon).ok_or_else(|| {
        let max = Outline::MAX_CORNERS;
        text.error_in(polygon, format!("its convex hull must have from 3 to {max} finite corners"))
    })
}

impl FootprintSpec {
    fn build(&self, text: &Text) -> Result<Option<Footprint>> {
        match (&self.polygon, self.radius_m.or(self.length_m).or(self.width_m).or(self.axle_m)) {
            (Some(polygon), None) => outline(text, polygon).map(Some),
            (Some(_), Some(_)) => Ok(None),
            (None, _) => Ok(self.disc_or_rectangle()),
        }
    }

    fn disc_or_rectangle(&self) -> Option<Footprint> {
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

    fn set_motion(&self, text: &Text, robot: &mut Robot) -> Result<()> {
        let motion = &mut robot.motion;
        for (given, bounds) in
            [(&self.pivot_m, &mut motion.pivot_m), (&self.turn_gain, &mut motion.turn_gain)]
        {
            if let Some(given) = given {
                *bounds = exactly(text, given, "bounds are [minimum, maximum]")?;
            }
        }
        motion.lag_s = self.lag_ms.map_or(motion.lag_s, |lag_ms| 1e-3 * f32::from(lag_ms));
        robot.has_gyro = self.gyro;
        Ok(())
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
