//! Projects ranges onto the floor, and bins them into a level scan about another point.

use std::f32::consts::{PI, TAU};

use nalgebra::Vector3;
use sidestep_types::{Lidar, Point, Range, Scan};

use crate::{Mount, metres};

/// The sines of the maximum elevation at which a sonar, and a lidar beam, can find an obstacle:
/// just under 30°, where cliff sensors begin, and 60°.
const MAX_SONAR_SINE: f32 = 0.49;
const MAX_BEAM_SINE: f32 = 0.87;
/// The sine of 15°. A sonar of unknown height that points further down may be sensing the floor.
const MAX_UNPLACED_SINE: f32 = 0.26;
/// The sine of the maximum tilt that counts as level. Calibration errors are smaller.
const MAX_LEVEL_SINE: f32 = 0.05;
/// A height in tf below this counts as unset, so the distance to the floor is unknown.
const MIN_HEIGHT_M: f32 = 0.02;
/// A hit is on the floor if its range is within this fraction of the floor's.
const FLOOR_TOLERANCE: f32 = 0.1;
/// The limits on the number of beams in a binned scan.
const MIN_BINS: usize = 8;
const MAX_BINS: usize = 1440;

pub(crate) fn is_steep(sonar: &Mount) -> bool {
    let rise = sonar.beam(0.0).z;
    rise.abs() > MAX_SONAR_SINE || -rise > MAX_UNPLACED_SINE && sonar.height_m <= MIN_HEIGHT_M
}

/// How far a sensor that looks down measures to level ground, if tf says.
pub(crate) fn floor_range_m(mount: &Mount) -> Option<f32> {
    let sine = -mount.beam(0.0).z;
    (sine > MAX_LEVEL_SINE && mount.height_m > MIN_HEIGHT_M).then(|| mount.height_m / sine)
}

pub(crate) fn is_level(lidar: &Mount) -> bool {
    lidar.tilt_sine() <= MAX_LEVEL_SINE
}

/// The minimum horizontal distance at which a sensor's beams hit the floor.
pub(crate) fn floor_m(mount: &Mount, is_sonar: bool) -> Option<f32> {
    let sine = if is_sonar { -mount.beam(0.0).z } else { mount.tilt_sine().min(MAX_BEAM_SINE) };
    (sine > MAX_LEVEL_SINE && mount.height_m > MIN_HEIGHT_M)
        .then(|| mount.height_m * (1.0 - sine * sine).sqrt() / sine)
}

/// Projects a range along `beam` onto the floor, for a controller whose maximum range is `reach_m`.
///
/// A hit on the floor shows free space only up to that point. A hit well below the floor is kept,
/// since the floor may be lower than tf says.
pub(crate) fn flatten(mount: &Mount, beam: Vector3<f32>, range: Range, reach_m: f32) -> Range {
    let Range::Distance(metres) = range else { return range };
    let is_floor = mount.height_m > MIN_HEIGHT_M
        && (mount.height_m + metres * beam.z).abs() <= FLOOR_TOLERANCE * mount.height_m;
    match metres * beam.xy().norm() {
        flat_m if !is_floor => distance(flat_m),
        flat_m if flat_m >= (1.0 - 2.0 * FLOOR_TOLERANCE) * reach_m => Range::Clear,
        _ => Range::Unknown,
    }
}

/// Projects a sonar's range. That of a level sonar is unchanged.
pub(crate) fn project_echo(mount: &Mount, range: Range, reach_m: f32) -> Range {
    match mount.beam(0.0) {
        axis if axis.z.abs() <= MAX_LEVEL_SINE => range,
        axis if !is_steep(mount) => flatten(mount, axis, range, reach_m),
        _ => Range::Unknown,
    }
}

fn distance(metres: f32) -> Range {
    if metres > 0.0 { Range::Distance(metres) } else { Range::TooClose }
}

/// A 360° scan in which each bin keeps the nearest range added to it.
#[derive(Clone, Default)]
pub(crate) struct Bins(Vec<Range>);

impl Bins {
    /// Clears the scan, with bins about `step_rad` apart. One bin is at bearing 0.
    fn reset(&mut self, step_rad: f32) {
        let count = 2 * ((PI / step_rad.abs()).round() as usize).clamp(MIN_BINS / 2, MAX_BINS / 2);
        self.0.clear();
        self.0.resize(count, Range::Unknown);
    }

    /// Adds a range at a bearing from -π to π.
    fn add(&mut self, bearing_rad: f32, range: Range) {
        let count = self.0.len();
        let bin = &mut self.0[((bearing_rad + PI) / TAU * count as f32).round() as usize % count];
        let is_weaker = (*bin, range) == (Range::Clear, Range::NoReturn);
        if *bin == Range::Unknown || metres(range) < metres(*bin) || is_weaker {
            *bin = range;
        }
    }

    /// Replaces the bins with `scan`, which was taken from `origin`, as `lidar` would have seen it.
    /// The bearings of both are from the robot's heading.
    pub fn shift(&mut self, origin: Point, scan: Scan, lidar: &Lidar) {
        self.reset(scan.step_rad);
        for (index, &range) in scan.ranges.iter().enumerate() {
            let (metres, is_hit) = match range {
                Range::Distance(metres) => (metres, true),
                Range::TooClose => (lidar.min_range_m, true),
                Range::Clear | Range::NoReturn => (lidar.max_range_m, false),
                Range::Unknown => continue,
            };
            let along = Point::toward(scan.first_rad + scan.step_rad * index as f32);
            let end = origin + along * metres - lidar.mount.position();
            self.add(end.bearing(), if is_hit { distance(end.norm()) } else { range });
        }
    }

    /// Replaces the bins with a tilted lidar's projected `scan`, at bearings from its heading.
    pub fn flatten(&mut self, mount: &Mount, scan: Scan, reach_m: f32) {
        self.reset(scan.step_rad);
        let facing = mount.pose.frame().heading;
        for (index, &range) in scan.ranges.iter().enumerate() {
            let beam = mount.beam(scan.first_rad + scan.step_rad * index as f32);
            let along = Point::new(beam.x, beam.y);
            if beam.z.abs() <= MAX_BEAM_SINE {
                let bearing_rad = Point::new(facing.dot(along), facing.cross(along)).bearing();
                self.add(bearing_rad, flatten(mount, beam, range, reach_m));
            }
        }
    }

    /// The beams, counter-clockwise from straight behind.
    pub fn scan(&self) -> Scan<'_> {
        Scan { first_rad: -PI, step_rad: TAU / self.0.len() as f32, ranges: &self.0 }
    }
}
