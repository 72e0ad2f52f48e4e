//! Makes the lidars, rangers and switches on a robot's topics the sensors of its controller.
//!
//! A controller's sensors are level, on fixed mounts. So each message is projected from its own
//! frame's pose at its own stamp, and a scan from any other position is binned about the mount.

mod fit;

use sidestep_types::{InvalidRobot, Point, Pose, Range, Robot, Scan, Sensor, SensorKind};

use crate::matching::{self, KINDS, Role, is_switch, mounts_of};
use crate::mount::mirror;
use crate::projection::{self, Bins};
use crate::ranges::RangeClassifier;
use crate::{LaserScan, Mount, RangeLimits, Shape, Source, SuspectNoReturn, placement};

/// A cliff sensor trips if it measures this much further than to the floor.
const MIN_DROP_M: f32 = 0.03;

/// Why a robot's sensors cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum RigError {
    /// The mount of the sensor with this frame is unknown.
    #[error("neither tf nor the robot file says where `{0}` is")]
    Unplaced(String),
    /// No sensor looks at the surroundings.
    #[error("each of its range sensors is a switch, or points at the floor or the ceiling")]
    Blind,
    /// There are more sensors than a controller supports.
    #[error("it has {0} range sensors, which is more than a robot may have: choose fewer topics")]
    TooMany(usize),
    /// The robot file has more sensors of a kind than were found.
    #[error("of the robot file's {kind}, the topics have only {found} of {described}")]
    Missing {
        /// The kind.
        kind: SensorKind,
        /// How many the topics have.
        found: usize,
        /// How many the file has.
        described: usize,
    },
    /// The robot is not valid with these sensors.
    #[error("the sensor does not fit the robot: {0}. Describe yours with --robot")]
    Unfit(#[from] InvalidRobot),
}

/// One lidar's scan, projected onto the floor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Beams<'a> {
    /// The lidar's number among those of [`Rig::robot`].
    pub lidar: usize,
    /// Its position on the robot.
    pub origin: Point,
    /// The beams, at bearings from the robot's heading.
    pub scan: Scan<'a>,
}

/// A processed scan.
#[derive(Clone, Copy, Debug)]
pub struct Sweep<'a> {
    /// The beams, from where the lidar was.
    pub beams: Beams<'a>,
    /// What it would have seen from its mount in [`Rig::robot`].
    pub scan: Scan<'a>,
    /// Whether `scan` is binned, so that its beams are not in time order.
    pub is_binned: bool,
}

/// A processed `Range`.
#[derive(Clone, Copy, Debug)]
pub struct Echo {
    /// Its sensor's number among the [rangers](Robot::rangers) of [`Rig::robot`].
    pub ranger: usize,
    /// Its current mount.
    pub mount: Pose,
    /// The range, projected onto the floor.
    pub range: Range,
}

/// The state of one source in use.
#[derive(Clone)]
struct Slot {
    /// Its index among the sources.
    index: usize,
    source: Source,
    role: Role,
    /// Its last known mount.
    mount: Mount,
    classifier: RangeClassifier,
}

/// A robot's range sensors. A `source` is an index into the slice given to [`Self::new`].
#[derive(Clone)]
pub struct Rig {
    robot: Robot,
    /// In the order of the robot's mounts, of which the lidars' come first.
    slots: Vec<Slot>,
    ranges: Vec<Range>,
    flattened: Bins,
    shifted: Bins,
}

impl Rig {
    /// Replaces the sensors of `robot` with `sources`. `no_return_m` is their driver's value for no
    /// return.
    pub fn new(
        robot: &Robot,
        sources: &[Source],
        no_return_m: Option<f32>,
    ) -> Result<Self, RigError> {
        let mut slots = Vec::new();
        let roles = matching::roles(robot, sources);
        for (index, (source, role)) in sources.iter().zip(roles).enumerate() {
            let Some(role) = role.filter(|it| !is_switch(it.kind) || it.own.is_some()) else {
                warn_unused(source.name(sources), role);
                continue;
            };
            let mount = placement::resolve_mount(robot, source, role)?;
            let classifier = RangeClassifier::new(no_return_m);
            slots.push(Slot { index, source: source.clone(), role, mount, classifier });
        }
        slots.sort_by_key(Slot::table);
        let robot = fit::robot(robot, &slots)?;
        let (ranges, flattened, shifted) = Default::default();
        Ok(Self { robot, slots, ranges, flattened, shifted })
    }

    /// The robot, with the sensors that its controller should use.
    pub fn robot(&self) -> &Robot {
        &self.robot
    }

    /// Checks that no sensor of `described` is missing. The topics may replace a file's only sensor.
    pub fn check_complete(&self, described: &Robot) -> Result<(), RigError> {
        let missing = |kind| {
            let [found, described] = [&self.robot, described].map(|it| mounts_of(it, kind).len());
            (found < described).then_some(RigError::Missing { kind, found, described })
        };
        let missing = KINDS.into_iter().find_map(missing);
        missing.filter(|_| !described.other_sensors.is_empty()).map_or(Ok(()), Err)
    }

    /// The topics of the robot's sensor with this index, with commas between them.
    pub fn topics(&self, sensor: usize) -> String {
        let slots = self.slots.chunk_by(Slot::shares_table).nth(sensor).unwrap_or_default();
        let mut topics = Vec::from_iter(slots.iter().map(|slot| slot.source.topic.as_str()));
        topics.dedup();
        topics.join(",")
    }

    /// The kind of `source`, if it is in use.
    pub fn kind(&self, source: usize) -> Option<SensorKind> {
        self.slots.iter().find(|slot| slot.index == source).map(|slot| slot.role.kind)
    }

    /// The slot of `source`, moved to `mount` if that is known.
    fn slot(&mut self, source: usize, mount: Option<Mount>) -> Option<usize> {
        let at = self.slots.iter().position(|slot| slot.index == source)?;
        self.slots[at].mount = mount.unwrap_or(self.slots[at].mount);
        Some(at)
    }

    /// Processes a `Range`. Returns `None` if its source is not in use.
    pub fn echo(
        &mut self,
        source: usize,
        mount: Option<Mount>,
        reach: RangeLimits,
        metres: f32,
    ) -> Option<Echo> {
        let at = self.slot(source, mount)?;
        let number = at.checked_sub(self.robot.lidars().count())?;
        let (ranger, slot) = (self.robot.rangers().nth(number)?, &mut self.slots[at]);
        let switch = |is_tripped: bool| match is_tripped {
            _ if metres.is_nan() => (ranger.mount(), Range::Unknown),
            true => (ranger.mount(), Range::TooClose),
            false => (ranger.mount(), Range::Clear),
        };
        let (mount, range) = match ranger.sensor {
            Sensor::Bumpers(_) => switch(metres < reach.max_m),
            Sensor::Cliffs(_) => switch(slot.finds_drop(metres, reach)),
            cones => {
                let (range, [_, reach_m]) = (slot.classifier.range(metres, reach), cones.range_m());
                (slot.mount.pose, projection::project_echo(&slot.mount, range, reach_m))
            }
        };
        Some(Echo { ranger: number, mount, range })
    }

    /// Processes a scan. Returns `None` if its source is not in use.
    pub fn scan(
        &mut self,
        source: usize,
        mount: Option<Mount>,
        LaserScan { first_rad, step_rad, reach, metres }: LaserScan,
    ) -> Option<Sweep<'_>> {
        let lidar = self.slot(source, mount)?;
        let (_, own) = self.robot.lidars().nth(lidar)?;
        let Slot { mount, classifier, .. } = &mut self.slots[lidar];
        self.ranges.clear();
        self.ranges.extend(metres.iter().map(|&metres| classifier.range(metres, reach)));
        let (mut scan, mut sign) =
            (Scan { first_rad, step_rad, ranges: &self.ranges }, mirror(mount.is_upside_down));
        let is_tilted = !projection::is_level(mount) && !metres.is_empty();
        if is_tilted {
            self.flattened.flatten(mount, scan, own.max_range_m);
            (scan, sign) = (self.flattened.scan(), 1.0);
        }
        let origin = mount.pose.position();
        let beams = Beams { lidar, origin, scan: turned(scan, sign, mount.pose.yaw) };
        let own_sign = mirror(own.upside_down);
        if metres.is_empty() || mount.is_at(own.mount.position()) {
            let scan = turned(scan, sign * own_sign, own_sign * (mount.pose.yaw - own.mount.yaw));
            return Some(Sweep { beams, scan, is_binned: is_tilted });
        }
        self.shifted.shift(origin, beams.scan, own);
        let scan = turned(self.shifted.scan(), own_sign, -own_sign * own.mount.yaw);
        Some(Sweep { beams, scan, is_binned: true })
    }

    /// The value that the drivers are likely to write for no return, if it has not been declared.
    pub fn suspect_no_return(&self) -> Option<SuspectNoReturn> {
        let ranging = self.slots.iter().filter(|slot| !is_switch(slot.role.kind));
        RangeClassifier::suspect(ranging.map(|slot| &slot.classifier))
    }
}

impl Slot {
    /// Its kind, and which of the robot file's tables it is in. Those in none come last.
    fn table(&self) -> (usize, usize) {
        (self.role.kind as usize, self.role.own.map_or(usize::MAX, |(index, _)| index))
    }

    /// Whether the two are members of one sensor.
    fn shares_table(&self, other: &Self) -> bool {
        self.table() == other.table() && !self.source.is_lidar()
    }

    /// Whether a cliff sensor has lost the floor. With no height from tf, that is at its first range.
    fn finds_drop(&mut self, metres: f32, reach: RangeLimits) -> bool {
        let first_m = match self.source.shape {
            Shape::Cone { first_m, .. } if first_m > 0.0 && first_m < reach.max_m => first_m,
            _ => f32::INFINITY,
        };
        let floor_m = projection::floor_range_m(&self.mount).unwrap_or(first_m);
        self.classifier.range(metres, reach) == Range::NoReturn || metres > floor_m + MIN_DROP_M
    }
}

fn warn_unused(name: &str, role: Option<Role>) {
    let why = match role.map(|role| role.kind) {
        Some(SensorKind::Cliffs) => "points at the floor, but is not in the robot file's [cliffs]",
        Some(_) => "is a switch, but is not in the robot file's [bumpers]",
        None => "points at the ceiling",
    };
    log::warn!("`{}` {why}, so it is not used", name.escape_debug());
}

/// `scan` with each bearing multiplied by `sign`, and then rotated.
fn turned(scan: Scan, sign: f32, turn_rad: f32) -> Scan {
    Scan { first_rad: turn_rad + sign * scan.first_rad, step_rad: sign * scan.step_rad, ..scan }
}

#[cfg(test)]
mod tests;
