//! Finds how far a skidding base has slid without its odometry's knowing, by matching scans to the map.
//!
//! Left alone, the slide draws each obstacle again beside itself, until the map has no gaps. The
//! match is point-to-point ICP for a translation, since wheels and a gyro give the heading well.

use sidestep_types::{Point, Robot, wrap_angle};

use crate::map::Map;

/// A match uses about this many of a scan's hits, of which at least this many must be near a mark.
const PROBES: usize = 80;
const MIN_MATCHES: usize = 12;
/// Each iteration takes out about half of what is left.
const ITERATIONS: usize = 4;
/// A smaller shift than this many cells is no more than the rounding of the marks.
const MIN_SHIFT_CELLS: f32 = 0.08;
/// The share of the possible slide that is still allowed for, one scan later.
const CARRIED: f32 = 0.8;

pub(crate) struct Slide {
    /// What to add to a place by odometry, to have it on the map.
    pub offset: Point,
    pivot_m: f32,
    /// The heading at the last scan, and how far the turns up to then may have slid the robot.
    yaw: Option<f32>,
    allowed_m: f32,
}

impl Slide {
    pub fn new(robot: &Robot) -> Self {
        Self {
            offset: Point::default(),
            pivot_m: robot.motion.max_pivot_m(),
            yaw: None,
            allowed_m: 0.0,
        }
    }

    /// Takes the `hits` of a scan that the last offset has placed, and the robot's heading then.
    /// Returns what it has added to the offset.
    pub fn follow(&mut self, map: &Map, hits: &[Point], yaw: f32) -> Point {
        let turned_rad = wrap_angle(yaw - self.yaw.replace(yaw).unwrap_or(yaw));
        self.allowed_m = CARRIED * self.allowed_m + self.pivot_m * turned_rad.abs();
        let (min_m, mut shift) = (MIN_SHIFT_CELLS * map.cell_m, Point::default());
        if self.allowed_m < min_m {
            return shift;
        }
        for _ in 0..ITERATIONS {
            let probes = hits.iter().step_by(hits.len() / PROBES + 1).map(|&hit| hit + shift);
            let misses = probes.filter_map(|probe| Some(map.nearest_settled(probe)? - probe));
            let (sum, count) =
                misses.fold((Point::default(), 0), |(sum, count), it| (sum + it, count + 1));
            if count < MIN_MATCHES {
                return Point::default();
            }
            shift = shift + sum * (1.0 / count as f32);
        }
        let length_m = shift.norm();
        shift = shift * if length_m < min_m { 0.0 } else { (self.allowed_m / length_m).min(1.0) };
        self.offset = self.offset + shift;
        shift
    }
}

#[cfg(test)]
mod tests {
    use sidestep_types::{Base, Footprint, Lidar, Sensor, Twist};

    use super::*;

    #[test]
    fn a_slide_is_found_after_a_turn_and_never_without_one() {
        let base = Base::new(0.4, Twist::new(1.0, 2.0), Twist::new(2.0, 8.0));
        let lidar = Sensor::Lidar(Lidar::new(360, 6.0, 0.1, 9.0));
        let mut robot = Robot::new(Footprint::Disc { radius_m: 0.3 }, base, lidar);
        robot.motion.pivot_m = [-0.13, 0.13];
        let (mut map, mut slide) = (Map::new(0.05, Point::default()), Slide::new(&robot));
        let room =
            Vec::from_iter((0..720_u16).map(|it| Point::toward(f32::from(it) / 114.6) * 1.5));
        for time_ms in [0, 50, 100] {
            room.iter().for_each(|&hit| map.hit(hit, time_ms, false));
        }
        let slid = Point::new(0.02, -0.015);
        let seen = Vec::from_iter(room.iter().map(|&hit| hit - slid));
        assert_eq!(slide.follow(&map, &seen, 1.0), Point::default());
        assert!((slide.follow(&map, &seen, 1.3) - slid).norm() < 0.005, "{:?}", slide.offset);
    }
}
