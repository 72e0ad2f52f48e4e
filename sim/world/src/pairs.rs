//! Many tasks in one world: seeded starts and goals that a route of a given length joins.

use std::f32::consts::PI;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_types::{Footprint, Point, Pose};

use crate::course::START_ROOM;
use crate::lattice::Lattice;
use crate::people::recording::LENGTHS_M;
use crate::shapes::thousandths;
use crate::{CourseError, Judging, Scene};

/// The usual route, in turning radii. For a Jackal it has 0.41 m of clearance, and is 10 to 40 m.
const CLEARANCE: f32 = 1.325;
const MIN_LENGTH: f32 = 32.3;
const MAX_LENGTH: f32 = 129.3;

/// The search for one pair ends after this many draws of a start, or once it has reached this many
/// nodes: under a second's work either way.
const MAX_DRAWS: usize = 50_000;
const MAX_WORK: usize = 3_000_000;
/// Apart from the streams that a generated room and a simulated robot draw from the same seed.
const STREAM: u64 = u64::MAX;

/// The constraints on the route from a start to its goal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pairing {
    /// How far a route keeps from every fixed obstacle. It is positive.
    pub clearance_m: f32,
    /// The least length of the shortest such route.
    pub shortest_m: f32,
    /// Its greatest length.
    pub longest_m: f32,
}

impl Pairing {
    /// The default constraints, scaled to a robot.
    pub fn for_robot(footprint: Footprint) -> Self {
        let radius_m = footprint.turning_radius();
        Self {
            clearance_m: (CLEARANCE * radius_m * 100.0).ceil() / 100.0,
            shortest_m: (MIN_LENGTH * radius_m * 10.0).round() / 10.0,
            longest_m: (MAX_LENGTH * radius_m * 10.0).round() / 10.0,
        }
    }
}

impl Scene {
    /// The default constraints on its pairs. A recorded crowd is as wide for any robot.
    pub(crate) fn usual_pairing(&self, footprint: Footprint) -> Pairing {
        let (usual, (shortest_m, longest_m)) = (Pairing::for_robot(footprint), LENGTHS_M);
        match self.world.people.recording {
            Some(_) => Pairing { shortest_m, longest_m, ..usual },
            None => usual,
        }
    }

    /// This world `count` times, each with its own start, goal and path length, and with `-0`, `-1`
    /// and so on after its ID. Asking for more leaves the first ones as they were.
    pub fn pairs(
        &self,
        footprint: Footprint,
        pairing: Pairing,
        count: usize,
        seed: u64,
    ) -> Result<Vec<Self>, CourseError> {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(STREAM);
        let (radius_m, id) = (footprint.turning_radius(), |index| format!("{}-{index}", self.id));
        if let Some(recording) = &self.world.people.recording {
            let lengths_m = (pairing.shortest_m, pairing.longest_m);
            let crossing = |index: usize| {
                Ok(Self {
                    id: id(index),
                    ..self.crossing(recording, radius_m, lengths_m, &mut rng)?
                })
            };
            return (0..count).map(crossing).collect();
        }
        let mut lattice = Lattice::new(&self.world, &[], pairing.clearance_m)?;
        let scene = |index: usize| {
            let pair = self.draw_pair(&mut lattice, pairing, START_ROOM * radius_m, &mut rng);
            let (start, goal, length_m) = pair.ok_or(CourseError::NoPair(pairing))?;
            Ok(Self {
                id: id(index),
                world: self.world.clone(),
                start: Some(start),
                goal: Some(goal),
                judging: Judging { path_length_m: Some(length_m), ..self.judging },
            })
        };
        (0..count).map(scene).collect()
    }

    /// Any start with `room_m` round it, any goal at a fit distance from that, and that distance.
    fn draw_pair(
        &self,
        lattice: &mut Lattice,
        Pairing { shortest_m, longest_m, .. }: Pairing,
        room_m: f32,
        rng: &mut ChaCha8Rng,
    ) -> Option<(Pose, Point, f32)> {
        let (low, high) = self.world.bounds()?;
        let mut work = 0;
        for _ in 0..MAX_DRAWS {
            let (x, y) = (rng.random_range(low.x..=high.x), rng.random_range(low.y..=high.y));
            let node = lattice.node(Point::new(x, y));
            let start = round_point(lattice.place(node));
            if !lattice.has_room(node) || !self.world.has_room(start, room_m) {
                continue;
            }
            lattice.search(node, |_, length_m| length_m > longest_m);
            let reached = lattice.reached();
            let first = reached.partition_point(|&node| lattice.length_m(node) < shortest_m);
            let end = reached.partition_point(|&node| lattice.length_m(node) <= longest_m);
            if let Some(&goal) = reached.get(first..end)?.choose(rng) {
                let start = Pose::new(start.x, start.y, thousandths(rng.random_range(-PI..PI)));
                return Some((start, round_point(lattice.place(goal)), lattice.length_m(goal)));
            }
            work += reached.len();
            if work > MAX_WORK {
                break;
            }
        }
        None
    }
}

fn round_point(point: Point) -> Point {
    Point::new(thousandths(point.x), thousandths(point.y))
}
