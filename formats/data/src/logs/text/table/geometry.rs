//! The bearings and the mounts of a table's ranges.

use std::f32::consts::{PI, TAU};

use sidestep_ros_messages::{Mount, RangeLimits, edge_mount, named_bearings, place_by_bearing};
use sidestep_types::{Pose, Robot, Sensor, Sonars};

use super::Parsed;
use super::columns::{Columns, count_of};
use super::header::RangeCells;
use super::sample::TableSample;
use crate::logs::flow::Flow;
use crate::logs::text::{Ranges, Reading, Sink};

/// The default cone of a sonar that no robot file describes.
const DEFAULT_CONE_RAD: f32 = PI / 6.0;
/// Fewer ranges than this are sonars, and not the beams of a lidar.
const MIN_BEAMS: usize = 8;

pub(super) enum Geometry {
    /// Each row has its own angles.
    Stated,
    /// A fixed number of beams, with the first bearing and the angle between beams.
    Fan { count: usize, fan_rad: (f32, f32), mount: Mount, reach: RangeLimits },
    /// Any number of beams round a full circle, counter-clockwise from straight behind.
    Circle(RangeLimits),
    /// One sonar for each range, with a unique name.
    Sonars { each: Vec<(String, Option<Mount>)>, cone_rad: f32, reach: RangeLimits },
}

fn level(pose: Pose) -> Mount {
    Mount::level(pose, false)
}

impl Geometry {
    /// The real geometry of the UCI table's sonars, whatever its description says. They give 5 m,
    /// or a little more, for no return.
    pub const UCI: Self = Self::Circle(RangeLimits { min_m: 0.0, max_m: 5.0 });

    /// The geometry of `count` ranges on `robot`. `own` is the table's sensor, if that is known.
    pub fn find(
        sample: &TableSample,
        columns: &Columns,
        count: usize,
        robot: &Robot,
        own: Option<&Sensor>,
    ) -> Parsed<Self> {
        let reach = own.map_or(RangeLimits::UNLIMITED, RangeLimits::of);
        let (cone_rad, own_lidar) = match own {
            Some(Sensor::Sonars(cones) | Sensor::Tof(cones)) => (cones.cone_rad, None),
            Some(Sensor::Lidar(lidar)) => (DEFAULT_CONE_RAD, Some(lidar)),
            _ => (DEFAULT_CONE_RAD, None),
        };
        let sonars = |mounts: Vec<Mount>| {
            let each = mounts
                .into_iter()
                .enumerate()
                .map(|(index, mount)| (index.to_string(), Some(mount)));
            Self::Sonars { each: each.collect(), cone_rad, reach }
        };
        let fan = |fan_rad| {
            let mount = own_lidar
                .map_or(level(Pose::default()), |it| Mount::level(it.mount, it.upside_down));
            Self::Fan { count, fan_rad, mount, reach }
        };
        let names = match &columns.ranges {
            RangeCells::Each(each) => each.iter().map(|&column| sample.name(column)).collect(),
            _ => Vec::new(),
        };
        let matching = own.filter(|sensor| count_of(sensor) == count);
        Ok(match (&columns.bearings_rad, matching) {
            _ if columns.fields.angle_min.or(columns.fields.field_of_view).is_some() => {
                Self::Stated
            }
            (Some(bearings), Some(Sensor::Sonars(cones) | Sensor::Tof(cones))) => {
                let mounts = place_by_bearing(&cones.mounts, bearings).ok_or(
                    "its columns name other sides than those of the robot's sonars: list them with \
                     --range-columns, in the order of the robot file",
                )?;
                sonars(mounts.into_iter().map(level).collect())
            }
            // A side is not an exact bearing, so the mounts are guessed as for any log.
            (Some(_), _) if named_bearings(names.iter().copied()).is_some() => Self::Sonars {
                each: names.iter().map(|&name| (name.into(), None)).collect(),
                cone_rad,
                reach,
            },
            (Some(bearings), _) => match even_step(bearings) {
                Some(step_rad) if count >= MIN_BEAMS => fan((bearings[0], step_rad)),
                _ if count > Sonars::MAX => {
                    return Err("the bearings of its columns are not evenly spaced".into());
                }
                _ => sonars(
                    bearings.iter().map(|&bearing| edge_mount(robot.footprint, bearing)).collect(),
                ),
            },
            (None, Some(Sensor::Lidar(lidar))) => fan(lidar.fan_rad()),
            (None, Some(sensor)) => sonars(sensor.mounts().iter().copied().map(level).collect()),
            (None, None) => {
                log::warn!(
                    "nothing says which way the table's {count} ranges point, so they are taken as \
                     a full circle, counter-clockwise from straight behind. Name a --robot with as \
                     many beams or sonars"
                );
                Self::Circle(reach)
            }
        })
    }

    pub fn reach(&self) -> RangeLimits {
        match *self {
            Self::Stated => RangeLimits::UNLIMITED,
            Self::Fan { reach, .. } | Self::Circle(reach) | Self::Sonars { reach, .. } => reach,
        }
    }

    /// The lidar's mount, unless that must come from the robot file.
    pub fn mount(&self) -> Option<Mount> {
        match *self {
            Self::Fan { mount, .. } => Some(mount),
            Self::Circle(_) => Some(level(Pose::default())),
            Self::Stated | Self::Sonars { .. } => None,
        }
    }

    /// The bearing of the first of a row's ranges, and the step to the next.
    pub fn fan(&self, found: usize) -> Parsed<(f32, f32)> {
        let (count, fan_rad) = match self {
            Self::Fan { count, fan_rad, .. } => (*count, *fan_rad),
            Self::Sonars { each, .. } => (each.len(), (0.0, 0.0)),
            Self::Stated | Self::Circle(_) => (found, (-PI, TAU / found.max(1) as f32)),
        };
        if found == count {
            Ok(fan_rad)
        } else {
            Err(format!("it has {found} ranges, but the first row has {count}"))
        }
    }

    /// Passes a row to `sink`, as one reading or as one for each sonar.
    pub fn deliver(&self, row: Reading, sink: &mut dyn Sink) -> Flow {
        let (Self::Sonars { each, cone_rad, .. }, Ranges::Scan(scan)) = (self, row.ranges) else {
            return sink.take(row);
        };
        each.iter().zip(scan.metres).try_for_each(|((frame, mount), &metres)| {
            let ranges = Ranges::Echo { cone_rad: *cone_rad, reach: scan.reach, metres };
            sink.take(Reading { frame, mount: *mount, ranges, ..row })
        })
    }
}

/// The step between bearings, if it is constant up to rounding.
fn even_step(bearings: &[f32]) -> Option<f32> {
    let step = (bearings.last()? - bearings[0]) / (bearings.len() - 1) as f32;
    bearings
        .array_windows()
        .all(|[one, next]| (next - one - step).abs() <= 0.5 * step.abs())
        .then_some(step)
}
