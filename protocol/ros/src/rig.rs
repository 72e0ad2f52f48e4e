//! Merges a robot's lidars or sonars into the one sensor that a controller has.
//!
//! A controller supports one level lidar, or level sonars, on fixed mounts. So each message is
//! projected from its own frame's pose at its own stamp. Scans from any other position are binned
//! into one scan about the controller's lidar, merged with the latest scan of every other lidar.

use std::f32::consts::{FRAC_PI_2, TAU};

use sidestep_types::{Lidar, Point, Pose, Range, Robot, Scan, Sensor, Sonars};

use crate::mount::mirror;
use crate::projection::{self, Bins};
use crate::ranges::RangeClassifier;
use crate::{LaserScan, Mount, RangeLimits, RigError, Source, placement};

/// The maximums that a robot file allows.
const MAX_LIDAR_PERIOD_MS: u16 = 1000;
const MAX_LIDAR_RANGE_M: f32 = 300.0;
const MAX_SONAR_RANGE_M: f32 = 20.0;

/// One lidar's scan, projected onto the floor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Beams<'a> {
    /// The lidar's index.
    pub lidar: usize,
    /// The number of lidars.
    pub lidars: usize,
    /// The lidar's position on the robot.
    pub origin: Point,
    /// The beams, at bearings from the robot's heading.
    pub scan: Scan<'a>,
}

/// A processed scan.
#[derive(Clone, Copy, Debug)]
pub struct Sweep<'a> {
    /// The beams of the lidar that made it.
    pub beams: Beams<'a>,
    /// What the lidar of [`Rig::robot`] would have seen.
    pub scan: Scan<'a>,
    /// Whether `scan` is binned, so that its beams are not in time order.
    pub is_binned: bool,
}

/// A processed sonar range.
#[derive(Clone, Copy, Debug)]
pub struct Echo {
    /// The sonar's index in [`Rig::robot`].
    pub sonar: usize,
    /// Its current mount.
    pub mount: Pose,
    /// The range, projected onto the floor.
    pub range: Range,
}

/// The state of one sensor in use.
#[derive(Clone)]
struct Slot {
    /// Its index among the sources.
    source: usize,
    /// Its last known mount.
    mount: Mount,
    classifier: RangeClassifier,
    /// For a binned lidar: the time of its last valid scan, and the robot's pose then.
    seen: Option<(f64, Pose)>,
    /// That scan's end points in the robot's frame, and whether each is a hit.
    ends: Vec<(Point, bool)>,
}

/// A robot's range sensors. A `source` is an index into the slice given to [`Self::new`].
#[derive(Clone)]
pub struct Rig {
    robot: Robot,
    slots: Vec<Slot>,
    ranges: Vec<Range>,
    flattened: Bins,
    merged: Bins,
}

impl Rig {
    /// Replaces the sensor of `robot` with `sources`. `no_return_m` is their driver's value for no
    /// return.
    pub fn new(
        robot: &Robot,
        sources: &[Source],
        no_return_m: Option<f32>,
    ) -> Result<Self, RigError> {
        let (steep, used): (Vec<_>, Vec<_>) =
            sources.iter().enumerate().partition(|(_, it)| it.is_steep());
        let (indices, used): (Vec<_>, Vec<_>) = used.into_iter().unzip();
        let lidar = used.iter().find(|source| source.cone_rad.is_none());
        if used.is_empty() {
            return Err(RigError::Steep);
        } else if used.len() > Sonars::MAX {
            return Err(RigError::TooMany(used.len()));
        } else if let Some(lidar) = lidar.filter(|_| used.iter().any(|it| it.cone_rad.is_some())) {
            return Err(RigError::Mixed(lidar.topic.clone()));
        }
        for (_, source) in steep {
            let name = source.name(sources).escape_debug();
            log::warn!("`{name}` points at the floor or the ceiling, so it is not used");
        }
        let (mounts, mut robot) = (placement::resolve_mounts(robot, &used)?, robot.clone());
        robot.sensor = match lidar {
            Some(_) => Sensor::Lidar(fit_lidar(&robot, &used, &mounts)),
            None => Sensor::Sonars(fit_sonars(&robot, &used, &mounts)),
        };
        robot.validate()?;
        let slots = indices.into_iter().zip(mounts).map(|(source, mount)| {
            let classifier = RangeClassifier::new(no_return_m);
            Slot { source, mount, classifier, seen: None, ends: Vec::new() }
        });
        let (ranges, flattened, merged) = Default::default();
        Ok(Self { robot, slots: slots.collect(), ranges, flattened, merged })
    }

    /// The robot, with the merged sensor that its controller should use.
    pub fn robot(&self) -> &Robot {
        &self.robot
    }

    /// The last known mount of each sensor in use.
    pub fn mounts(&self) -> impl Iterator<Item = &Mount> {
        self.slots.iter().map(|slot| &slot.mount)
    }

    /// The slot of `source`, moved to `mount` if that is known.
    fn slot(&mut self, source: usize, mount: Option<Mount>) -> Option<usize> {
        let index = self.slots.iter().position(|slot| slot.source == source)?;
        self.slots[index].mount = mount.unwrap_or(self.slots[index].mount);
        Some(index)
    }

    /// Processes a sonar's range. Returns `None` if that sonar is not in use.
    pub fn echo(
        &mut self,
        source: usize,
        mount: Option<Mount>,
        reach: RangeLimits,
        metres: f32,
    ) -> Option<Echo> {
        let sonar = self.slot(source, mount)?;
        let Slot { mount, classifier, .. } = &mut self.slots[sonar];
        let reach_m = RangeLimits::of(&self.robot.sensor).max_m;
        let range = projection::project_echo(mount, classifier.range(metres, reach), reach_m);
        Some(Echo { sonar, mount: mount.pose, range })
    }

    /// Processes a scan taken at `time_s`, when the robot's odometry pose was `body`.
    pub fn scan(
        &mut self,
        source: usize,
        mount: Option<Mount>,
        (time_s, body): (f64, Pose),
        LaserScan { first_rad, step_rad, reach, metres }: LaserScan,
    ) -> Option<Sweep<'_>> {
        let (lidar, lidars) = (self.slot(source, mount)?, self.slots.len());
        let Sensor::Lidar(own) = &self.robot.sensor else { return None };
        let Slot { mount, classifier, .. } = &mut self.slots[lidar];
        classifier.scan(time_s, metres, reach, &mut self.ranges);
        let (mut scan, mut sign) =
            (Scan { first_rad, step_rad, ranges: &self.ranges }, mirror(mount.is_upside_down));
        let is_tilted = !projection::is_level(mount) && !metres.is_empty();
        if is_tilted {
            self.flattened.flatten(mount, scan, own.max_range_m);
            (scan, sign) = (self.flattened.scan(), 1.0);
        }
        let origin = mount.pose.position();
        let beams = Beams { lidar, lidars, origin, scan: turned(scan, sign, mount.pose.yaw) };
        let own_sign = mirror(own.upside_down);
        if metres.is_empty() || lidars == 1 && mount.is_at(own.mount.position()) {
            let scan = turned(scan, sign * own_sign, own_sign * (mount.pose.yaw - own.mount.yaw));
            return Some(Sweep { beams, scan, is_binned: is_tilted });
        }
        self.slots[lidar].remember(beams, own, (time_s, body));
        self.merged.reset(scan.step_rad);
        for slot in &self.slots {
            let Some(then) = slot.fresh_pose(time_s, &self.robot) else { continue };
            let (then, now) = (then.frame(), body.frame());
            // One lidar's hits on the robot itself would hide what another sees beyond them.
            for &(end, is_hit) in
                slot.ends.iter().filter(|it| self.robot.footprint.gap(it.0) >= 0.0)
            {
                self.merged
                    .add_end(now.to_inner(then.to_outer(end)) - own.mount.position(), is_hit);
            }
        }
        let scan = turned(self.merged.scan(), own_sign, -own_sign * own.mount.yaw);
        Some(Sweep { beams, scan, is_binned: true })
    }

    /// Whether every lidar has given a valid scan since `time_s`. It is true of a single lidar.
    pub fn all_scanned_since(&self, time_s: f64) -> bool {
        self.slots.len() == 1
            || self.slots.iter().all(|slot| slot.seen.is_some_and(|it| it.0 > time_s))
    }

    /// How many scans were suddenly empty.
    pub fn dropouts(&self) -> u64 {
        self.slots.iter().map(|slot| slot.classifier.dropouts).sum()
    }

    /// The fraction of the ranges that are 0, if 0 is likely to mean no return.
    pub fn suspect_zeros(&self) -> Option<f64> {
        RangeClassifier::suspect_zeros(self.slots.iter().map(|slot| &slot.classifier))
    }
}

impl Slot {
    fn remember(&mut self, Beams { origin, scan, .. }: Beams, own: &Lidar, seen: (f64, Pose)) {
        self.ends.clear();
        self.ends.extend(scan.ranges.iter().enumerate().filter_map(|(index, &range)| {
            let (metres, is_hit) = match range {
                Range::Distance(metres) => (metres, true),
                Range::TooClose => (own.min_range_m, true),
                Range::Clear | Range::NoReturn => (own.max_range_m, false),
                Range::Unknown => return None,
            };
            let along = Point::toward(scan.first_rad + scan.step_rad * index as f32);
            Some((origin + along * metres, is_hit))
        }));
        if !self.ends.is_empty() {
            self.seen = Some(seen);
        }
    }

    /// The robot's pose at this lidar's last scan, unless that scan is stale.
    fn fresh_pose(&self, time_s: f64, robot: &Robot) -> Option<Pose> {
        let (then_s, pose) = self.seen?;
        ((time_s - then_s).abs() <= 1e-3 * f64::from(robot.sensor_timeout_ms)).then_some(pose)
    }
}

/// `scan` with each bearing multiplied by `sign`, and then rotated.
fn turned(scan: Scan, sign: f32, turn_rad: f32) -> Scan {
    Scan { first_rad: turn_rad + sign * scan.first_rad, step_rad: sign * scan.step_rad, ..scan }
}

/// The range limits common to all `sources`, clamped to what a robot file allows. The maximum ends
/// where a sensor meets the floor, since the guard takes a clear range as free up to the maximum.
fn common_limits(sources: &[&Source], mounts: &[Mount], limit_m: f32) -> (f32, f32) {
    let min_m = sources.iter().map(|it| it.reach.min_m).fold(0.0, f32::max).min(1.0);
    // Some drivers leave the limits at 0, or NaN.
    let stated = sources.iter().map(|it| it.reach).filter(|it| it.max_m > it.min_m.max(0.0));
    let floors = sources
        .iter()
        .zip(mounts)
        .filter_map(|(it, mount)| projection::floor_m(mount, it.cone_rad.is_some()));
    (min_m, stated.map(|it| it.max_m).chain(floors).fold(limit_m, f32::min).max(min_m + 0.1))
}

/// Several lidars become one virtual lidar at the robot's origin.
fn fit_lidar(robot: &Robot, sources: &[&Source], mounts: &[Mount]) -> Lidar {
    let mut lidar = match robot.sensor {
        Sensor::Lidar(lidar) => lidar,
        _ => Lidar::new(360, TAU, 0.0, 1.0),
    };
    (lidar.min_range_m, lidar.max_range_m) = common_limits(sources, mounts, MAX_LIDAR_RANGE_M);
    lidar.period_ms = robot.sensor.period_ms().min(MAX_LIDAR_PERIOD_MS);
    (lidar.mount, lidar.upside_down) = match mounts {
        [only] => (only.pose, only.is_upside_down),
        _ => (Pose::default(), false),
    };
    lidar
}

/// Every sonar gets the widest of the cones.
fn fit_sonars(robot: &Robot, sources: &[&Source], mounts: &[Mount]) -> Sonars {
    let cone_rad = sources.iter().filter_map(|it| it.cone_rad).fold(1_f32.to_radians(), f32::max);
    let (min_m, max_m) = common_limits(sources, mounts, MAX_SONAR_RANGE_M);
    let mut sonars = Sonars::new(cone_rad.min(FRAC_PI_2), min_m, max_m);
    sonars.period_ms = robot.sensor.period_ms();
    sonars.mounts.extend(mounts.iter().map(|mount| mount.pose));
    sonars
}

#[cfg(test)]
mod tests;
