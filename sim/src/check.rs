//! What a robot can see, where it is blind, and how fast the guard lets it go.

use std::f32::consts::TAU;

use anyhow::Result;
use serde_json::json;
use sidestep_data::report::{Report, rounded};
use sidestep_formats::{SteeringRules, default_rules};
use sidestep_fuzzy::Backend;
use sidestep_pilot::Rulebook;
use sidestep_protocol::{CutCause, Lidar, PilotKind, Point, Pose, Robot, Sensor, SensorKind};
use sidestep_steer::Sizes;
use sidestep_types::wrap_angle;
use sidestep_world::{Course, Judging};

use crate::Conditions;
use crate::runner::Drive;

/// A dark thing returns this share of the beams. It is sure to be seen once this many returns are
/// to be expected of it, when the chance of none is one in a million.
const DARK_SHARE: f32 = 0.1;
const SURE_RETURNS: f32 = 14.0;
/// The speed is the mean over this long, once the robot has had time to reach it.
const CRUISE_S: f32 = 2.0;
/// A robot that is slower than this, in m/s, does not move.
const MIN_SPEED: f32 = 0.01;
/// A robot with a narrow view may take this long to look around and set off.
const START_S: f32 = 30.0;

/// The thinnest things that a robot's lidars are sure to find in time, within their view.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sight {
    /// Of a thing that returns every beam.
    pub thinnest_m: f32,
    /// Of one that returns a tenth of them, if the robot can be sure of any.
    pub thinnest_dark_m: Option<f32>,
}

impl Sight {
    /// That of `robot`, unless it has no lidar. Any of its lidars may be the only one to see a thing.
    pub fn of(robot: &Robot) -> Option<Self> {
        let sizes = Sizes::of(robot);
        let sights = robot.lidars().map(|(index, lidar)| {
            let (step_rad, offset_m) = (lidar.fan_rad().1, lidar.mount.position().norm());
            let reach_m = (sizes.lidar_cover_m(index, step_rad))
                .min(sizes.horizon_m() + offset_m)
                .min(lidar.max_range_m);
            // The scans between its coming within reach and the last moment to brake.
            let spare_m = reach_m.min(sizes.horizon_m())
                - Sizes::stop_m(robot, robot.base.top.v)
                - robot.footprint.turning_radius();
            let period_ms = f32::from(lidar.period_ms.max(robot.tick_ms));
            let scans = (1e3 * spare_m / robot.base.top.v / period_ms).floor();
            let dark_m = step_rad * reach_m * (SURE_RETURNS / DARK_SHARE / scans.max(1.0)).max(1.0);
            // The returns must also fall within the robot's path.
            let is_sure = dark_m <= 2.0 * robot.footprint.half_width_m();
            Self { thinnest_m: step_rad * reach_m, thinnest_dark_m: is_sure.then_some(dark_m) }
        });
        sights.reduce(|one, other| Self {
            thinnest_m: one.thinnest_m.max(other.thinnest_m),
            thinnest_dark_m: one.thinnest_dark_m.zip(other.thinnest_dark_m).map(|(a, b)| a.max(b)),
        })
    }
}

/// The speed that the guard allows in an empty hall, and what limits it, unless that is the base.
fn cruise(robot: &Robot) -> Result<(f32, Option<CutCause>)> {
    let rules = SteeringRules::new(default_rules())?;
    let (onboard, conditions) = (rules.onboard_image(), Conditions::CLEAN);
    let drive = Drive::new(robot.clone(), onboard, PilotKind::Host, conditions);
    let settled_s = START_S + robot.base.top.v / robot.base.acceleration.v;
    let judging = Judging { timeout_s: settled_s + CRUISE_S, ..Judging::default() };
    let (id, world, start, goal) = Default::default();
    let (mut speeds, mut causes) = (Vec::new(), [None; 2]);
    drive.run(
        &Course { id, world, start, goal, judging },
        0,
        &mut Rulebook::new(&rules, Backend::Cpu)?,
        |sample| {
            let is_settled = sample.time_s > settled_s.into();
            speeds.extend(is_settled.then_some(sample.twist.v));
            let cause = &mut causes[usize::from(is_settled)];
            *cause = sample.reading.cut.map(|cut| cut.cause).or(*cause);
        },
    )?;
    let (speed, [earlier, settled]) =
        (speeds.iter().sum::<f32>() / speeds.len().max(1) as f32, causes);
    // A robot that is held up may just now be backing off or turning, and not be cut.
    Ok(if speed < MIN_SPEED { (0.0, settled.or(earlier)) } else { (speed, settled) })
}

fn explain_speed(robot: &Robot, speed: f32, cause: Option<CutCause>) -> String {
    let has_lidar = robot.lidars().next().is_some();
    match cause {
        None => "its `max_speed`".into(),
        Some(CutCause::Unseen) if speed < MIN_SPEED => {
            "no sensor covers the ground that it would drive onto. Widen its view, or give it a \
             `blind_speed`"
                .into()
        }
        Some(CutCause::Unseen) if !has_lidar && speed <= robot.base.blind_speed + 0.01 => {
            "its `blind_speed`, since its cones leave gaps".into()
        }
        Some(CutCause::Unseen | CutCause::LongStop) => {
            "it must be able to stop within the ground that it has covered. More beams, quicker scans \
             or better brakes would help"
                .into()
        }
        Some(cause) => cause.to_string(),
    }
}

fn sees(sensor: &Sensor, place: Point) -> bool {
    let is_within = |mount: &Pose, width_rad: f32| {
        mount.frame().to_inner(place).bearing().abs() <= 0.5 * width_rad + 1e-3
    };
    match sensor {
        Sensor::Lidar(lidar @ Lidar { mount, fov_rad, .. }) => {
            let bearing_rad = (place - mount.position()).bearing();
            let is_ignored =
                |&[from, to]: &[f32; 2]| wrap_angle(bearing_rad - from).rem_euclid(TAU) < to - from;
            is_within(mount, *fov_rad) && !lidar.ignored_rad.iter().any(is_ignored)
        }
        Sensor::Sonars(it) | Sensor::Tof(it) => {
            it.mounts.iter().any(|mount| is_within(mount, it.cone_rad))
        }
        _ => false,
    }
}

/// The spans of bearing, in degrees, in which no sensor sees what is a turning radius from the outline.
fn blind_spans(robot: &Robot) -> Vec<[i32; 2]> {
    let is_blind = |degrees: &i32| {
        let along = Point::toward((*degrees as f32 + 0.5).to_radians());
        let place = along * (robot.footprint.edge_m(along) + robot.footprint.turning_radius());
        !robot.sensors().any(|sensor| sees(sensor, place))
    };
    let starts = (-180..180).filter(|degrees| is_blind(degrees) && !is_blind(&(degrees - 1)));
    starts.map(|from| [from, from + (from..).take_while(is_blind).count() as i32]).collect()
}

/// What no sensor of `robot` can find, in words.
fn blind_zones(robot: &Robot) -> Vec<String> {
    let has = |kind: SensorKind| robot.sensors().any(|sensor| sensor.kind() == kind);
    let spans = blind_spans(robot).into_iter().map(|[from, to]| format!("{from}° to {to}°"));
    let mut zones =
        Vec::from_iter(Some(Vec::from_iter(spans).join(", ")).filter(|it| !it.is_empty()));
    for sensor in robot.sensors() {
        let [min_m, _] = sensor.range_m();
        let is_outside = |mount: &Pose| robot.footprint.gap(mount.position()) + min_m > 0.025;
        if min_m > 0.0 && sensor.mounts().iter().any(is_outside) {
            zones.push(format!(
                "within {min_m} m of the {}, unless it was seen on the way in",
                sensor.kind()
            ));
        }
    }
    let (has_sonars, has_bumpers) = (has(SensorKind::Sonars), has(SensorKind::Bumpers));
    let felt =
        |what: &str| if has_bumpers { format!("{what}, until it bumps") } else { what.into() };
    let unless = if has_sonars { ", where no sonar faces it" } else { "" };
    if has(SensorKind::Lidar) || has(SensorKind::Tof) {
        zones.push(felt(&format!("glass, and what returns no light{unless}")));
    }
    zones.extend((!has_sonars && !has(SensorKind::Tof)).then(|| felt("what lies under the beams")));
    let cliffs = robot.rangers().filter(|it| it.sensor.kind() == SensorKind::Cliffs);
    zones.push(match cliffs.map(|it| it.mount().x).reduce(f32::min) {
        None => "drops".into(),
        Some(0.0..) => "drops behind it, and the corner of one that it turns round".into(),
        Some(_) => "the corner of a drop that it turns round".into(),
    });
    zones
}

fn explain_sight(robot: &Robot, sight: Option<Sight>) -> String {
    let Some(Sight { thinnest_m, thinnest_dark_m }) = sight else {
        return match robot.sensor {
            Sensor::Sonars(_) => "posts in its cones, and flat faces within 22° of square to one",
            _ => "what is in its cones and returns light",
        }
        .into();
    };
    let bright = format!("things from {:.0} mm wide", (1e3 * thinnest_m - 0.01).ceil());
    match thinnest_dark_m {
        Some(dark_m) => {
            format!("{bright}, or {:.0} cm if only 1 beam in 10 returns", (1e2 * dark_m).ceil())
        }
        None => format!("{bright}, but at top speed none of which only 1 beam in 10 returns"),
    }
}

/// The report on `robot`. Its aim is that the robot can move.
pub fn check_robot(robot: &Robot) -> Result<Report> {
    let (sight, zones, sizes) = (Sight::of(robot), blind_zones(robot), Sizes::of(robot));
    let (speed, cause) = cruise(robot)?;
    let limit = explain_speed(robot, speed, cause);
    let (motion, [gap_m, _]) = (robot.motion, sizes.mark_gap_m);
    let ([rear_m, front_m], [min_gain, max_gain]) = (motion.pivot_m, motion.turn_gain);
    let text = format!(
        "sure to see  {}\nblind to     {}\nspeed        {speed:.2} m/s in the open: {limit}\n\
         gap          {:.1} cm from what it has seen, and more while it turns\n\
         allows for   a pivot from {rear_m:.3} to {front_m:.3} m ahead, a turn gain from {min_gain} to \
         {max_gain}, and a lag of {:.0} ms\n",
        explain_sight(robot, sight),
        zones.join("\n             "),
        1e2 * gap_m,
        1e3 * motion.lag_s,
    );
    let json = json!({
        "name": robot.name.as_str(),
        "thinnest_m": sight.map(|it| sidestep_data::report::significant(it.thinnest_m.into())),
        "thinnest_dark_m": sight.and_then(|it| it.thinnest_dark_m).map(rounded),
        "blind_deg": blind_spans(robot),
        "blind_to": zones,
        "speed": rounded(speed),
        "speed_limit": cause.map_or("max_speed", CutCause::name),
        "gap_m": rounded(gap_m),
        "pivot_m": motion.pivot_m.map(rounded),
        "turn_gain": motion.turn_gain.map(rounded),
        "lag_s": rounded(motion.lag_s),
    });
    Ok(Report::new(json, text).met_if(speed >= MIN_SPEED))
}
