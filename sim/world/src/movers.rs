//! Seeded moving obstacles that cross a robot's route. Lengths here are in turning radii.

use std::f32::consts::PI;
use std::iter::repeat_n;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_types::{Footprint, Point};

use crate::course::{ROUTE_CLEARANCE, ROUTE_LENGTH};
use crate::lattice::Lattice;
use crate::{Course, CourseError, Mover, World};

/// A mover's radius. Beside a Jackal it is a person's, 0.25 m.
const RADIUS: f32 = 0.8;
/// A mover's path reaches at most this far to each side of the route, and is at least this long.
const REACH: f32 = 10.0;
const MIN_PATH_LENGTH: f32 = 6.0;
/// A path is checked for clearance at points this far apart, which need this much for the segment
/// between them to be free: √(RADIUS² + STRIDE² / 4) is 0.81.
const STRIDE: f32 = 0.25;
const STRIDE_ROOM: f32 = 0.85;
/// A path crosses the route at no sharper an angle.
const MIN_CROSSING_RAD: f32 = PI / 6.0;
/// One end of a path is this far from all of the route, so that the robot gets a turn to pass.
const MIN_END_GAP: f32 = 3.0;
/// No path comes nearer to the start, and no mover begins nearer to it.
const MIN_PATH_FROM_START: f32 = 3.0;
const MIN_MOVER_FROM_START: f32 = 6.0;
/// The route is the shortest with the first of these clearances that has one. The last is about
/// half the width of a square robot.
const ROUTE_CLEARANCES: [f32; 3] = [ROUTE_CLEARANCE, 1.0, 0.7];
/// Rejection sampling gives up after this many paths.
const MAX_DRAWS: usize = 2000;

impl Course {
    /// Adds `count` movers that cross the shortest way to the goal at `speed` in m/s, and touch no
    /// fixed obstacle. With no goal, they cross a way that leads off from the start.
    pub fn add_movers(
        &mut self,
        footprint: Footprint,
        count: usize,
        speed: f32,
        seed: u64,
    ) -> Result<(), CourseError> {
        if count == 0 {
            return Ok(());
        }
        let (radius_m, start) = (footprint.turning_radius(), self.start.position());
        let sampler = PathSampler {
            world: self.world.without_movers(),
            way: self.way(radius_m)?,
            start,
            radius_m,
        };
        // Each start in a world has a stream of its own, so that their movers are unrelated.
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(!(u64::from(start.x.to_bits()) << 32 | u64::from(start.y.to_bits())));
        for index in 0..count {
            // Each tries its own part of the route first, or all would gather where it is widest.
            let own = index as f32 / count as f32..(index + 1) as f32 / count as f32;
            let mut draws = repeat_n(own, MAX_DRAWS / 10).chain(repeat_n(0.0..1.0, MAX_DRAWS));
            let path = draws.find_map(|part| sampler.draw_path(rng.random_range(part), &mut rng));
            let path = path.ok_or(CourseError::NoCrossing)?;
            self.world.movers.push(Mover { radius_m: RADIUS * radius_m, speed, path });
        }
        Ok(())
    }

    /// The route that the robot is likely to take, which has two places at least.
    pub(crate) fn way(&self, radius_m: f32) -> Result<Vec<Point>, CourseError> {
        let start = self.start.position();
        let ends = [start, self.goal.unwrap_or(start)];
        for clearance_m in ROUTE_CLEARANCES.map(|clearance| clearance * radius_m) {
            let mut lattice = Lattice::new(&self.world, &ends, clearance_m)?;
            let near_m = self.judging.goal_radius_m.max(clearance_m);
            let end = lattice.search(lattice.node(start), |place, length_m| match self.goal {
                Some(goal) => (place - goal).norm() <= near_m,
                None => length_m >= ROUTE_LENGTH * radius_m,
            });
            let farthest = lattice.reached().last().copied().filter(|_| self.goal.is_none());
            if let Some(way) = end.or(farthest).map(|end| lattice.route(end))
                && way.len() > 1
            {
                return Ok(way);
            }
        }
        Err(CourseError::NoCrossing)
    }
}

/// Draws paths across one route.
struct PathSampler {
    world: World,
    way: Vec<Point>,
    start: Point,
    radius_m: f32,
}

impl PathSampler {
    /// A mover's path through the place that is this `share` along the way, if it has room for one.
    fn draw_path(&self, share: f32, rng: &mut ChaCha8Rng) -> Option<Vec<Point>> {
        let index = ((share * self.way.len() as f32) as usize).clamp(1, self.way.len() - 1);
        let (crossing, along) = (self.way[index], self.way[index] - self.way[index - 1]);
        let turn_rad = rng.random_range(MIN_CROSSING_RAD..PI - MIN_CROSSING_RAD);
        let across = Point::toward(along.bearing() + turn_rad);
        let mut ends = [self.walk_out(crossing, across)?, self.walk_out(crossing, across * -1.0)?];
        if rng.random() {
            ends.reverse();
        }
        let first = ends[0] + (ends[1] - ends[0]) * rng.random();
        let is_aside =
            |&end: &Point| self.way.iter().all(|&place| self.apart(end, place) >= MIN_END_GAP);
        let is_fit = self.apart(ends[0], ends[1]) >= MIN_PATH_LENGTH
            && self.apart(first, self.start) >= MIN_MOVER_FROM_START
            && ends.iter().any(is_aside);
        is_fit.then(|| vec![first, ends[0], ends[1]])
    }

    /// How far a mover can go from `crossing` along `direction`, if it can take a stride at all.
    fn walk_out(&self, crossing: Point, direction: Point) -> Option<Point> {
        let stride = direction * (STRIDE * self.radius_m);
        let places = (0..=(REACH / STRIDE) as u32).map(|count| crossing + stride * count as f32);
        let is_free = |&place: &Point| {
            self.apart(place, self.start) >= MIN_PATH_FROM_START
                && self.world.has_room(place, STRIDE_ROOM * self.radius_m)
        };
        places.take_while(is_free).skip(1).last()
    }

    fn apart(&self, one: Point, other: Point) -> f32 {
        (one - other).norm() / self.radius_m
    }
}
