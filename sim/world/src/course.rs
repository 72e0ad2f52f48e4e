//! A world with a task in it.

use std::f32::consts::PI;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use sidestep_types::{Footprint, Point, Pose};

use crate::people::recording::LENGTHS_M;
use crate::{Pairing, World};

/// A chosen route has this many turning radii of clearance, and about this many of length.
pub(crate) const ROUTE_CLEARANCE: f32 = 1.3;
pub(crate) const ROUTE_LENGTH: f32 = 25.0;
/// A chosen start has this many turning radii of room.
pub(crate) const START_ROOM: f32 = 2.0;
const MAX_START_TRIES: usize = 20_000;

/// How a drive is judged.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judging {
    /// How near the goal counts as reaching it.
    pub goal_radius_m: f32,
    /// The time allowed.
    pub timeout_s: f32,
    /// The clock starts when the robot is armed, and has come this far.
    pub clock_after_m: f32,
    /// The length of a good route, which a score needs.
    pub path_length_m: Option<f32>,
    /// Whether the drive goes on past its goal, as when a person gives it more. It is then judged
    /// as a whole, and by the goal that it has when it ends.
    #[serde(skip)]
    pub is_open_ended: bool,
    /// Whether the host is given a mission. The robot then starts with no goal, and has reached the
    /// course's only when the host says so.
    #[serde(skip)]
    pub is_mission: bool,
    /// Whether that mission has no end, so that lasting until the time is up is its aim.
    #[serde(skip)]
    pub is_loop: bool,
}

impl Default for Judging {
    fn default() -> Self {
        Self {
            goal_radius_m: 0.5,
            timeout_s: 100.0,
            clock_after_m: 0.0,
            path_length_m: None,
            is_open_ended: false,
            is_mission: false,
            is_loop: false,
        }
    }
}

/// What a world file holds. It may leave the start and the goal open.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scene {
    /// Its number in a collection, or else its file's stem.
    pub id: String,
    /// The obstacles.
    pub world: World,
    /// Where the robot starts.
    pub start: Option<Pose>,
    /// Where it should go.
    pub goal: Option<Point>,
    /// How it is judged.
    pub judging: Judging,
}

/// A scene that one robot is ready to drive.
#[derive(Clone, Debug, PartialEq)]
pub struct Course {
    /// The scene's ID.
    pub id: String,
    /// The obstacles.
    pub world: World,
    /// Where the robot starts.
    pub start: Pose,
    /// Where it should go. With no goal it wanders.
    pub goal: Option<Point>,
    /// How it is judged.
    pub judging: Judging,
}

/// Why a robot cannot drive a scene.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum CourseError {
    /// The robot would start in contact.
    #[error("the start ({}, {}) puts the robot inside an obstacle", .0.x, .0.y)]
    StartBlocked(Pose),
    /// The goal cannot be reached.
    #[error("the goal ({}, {}) lies deep inside an obstacle", .0.x, .0.y)]
    GoalBlocked(Point),
    /// No start or goal was given, and none could be found.
    #[error("no route with room for this robot was found: give a start and a goal")]
    NoRoute,
    /// No start and goal meet these constraints.
    #[error(
        "found no start with room to turn and goal that a shortest route of {} to {} m joins, \
         with {} m of clearance",
        .0.shortest_m, .0.longest_m, .0.clearance_m
    )]
    NoPair(Pairing),
    /// Movers were asked for, and there is no place for them.
    #[error("found no way from the start to the goal with room for a mover to cross it")]
    NoCrossing,
    /// Likewise for people.
    #[error("found no way from the start to the goal with room for people to walk")]
    NoWalk,
    /// A recorded crowd has no fair crossing with a length between these.
    #[error("found no crossing of {0} to {1} m that begins clear of people and then meets some")]
    NoMeeting(f32, f32),
    /// The world is too large to search for routes.
    #[error("routes with {clearance_m:.2} m of clearance are found in at most {max_m2:.0} m²")]
    TooLarge {
        /// The clearance that was asked for.
        clearance_m: f32,
        /// The largest area that can be searched with it.
        max_m2: f32,
    },
}

impl Scene {
    /// Checks the start and the goal, and picks by `seed` any that is missing.
    pub fn into_course(
        self,
        footprint: Footprint,
        wander: bool,
        seed: u64,
    ) -> Result<Course, CourseError> {
        let (radius_m, rng) = (footprint.turning_radius(), &mut ChaCha8Rng::seed_from_u64(seed));
        let Self { id, world, start, goal, mut judging } = match &self.world.people.recording {
            Some(recording) => self.crossing(recording, radius_m, LENGTHS_M, rng)?,
            None => self,
        };
        if let Some(start) =
            start.filter(|&start| world.clearance(footprint, start, 0.0, 1e-3) == 0.0)
        {
            return Err(CourseError::StartBlocked(start));
        }
        let goal = goal.filter(|_| !wander);
        if let Some(goal) = goal.filter(|&goal| is_buried(&world, goal, judging.goal_radius_m)) {
            return Err(CourseError::GoalBlocked(goal));
        }
        for _ in 0..if start.is_some() { 1 } else { MAX_START_TRIES } {
            let Some(start) = start.or_else(|| random_start(&world, radius_m, rng)) else {
                continue;
            };
            if wander || goal.is_some() {
                return Ok(Course { id, world, start, goal, judging });
            }
            if let Some((goal, length_m)) = random_goal(&world, start.position(), radius_m, rng) {
                judging.path_length_m = Some(length_m);
                return Ok(Course { id, world, start, goal: Some(goal), judging });
            }
        }
        Err(CourseError::NoRoute)
    }
}

/// Whether the goal and the whole rim of its circle are inside obstacles.
fn is_buried(world: &World, goal: Point, radius_m: f32) -> bool {
    let rim = (0..32).map(|step| goal + Point::toward(step as f32 * PI / 16.0) * radius_m);
    !rim.chain([goal]).any(|point| world.has_room(point, 1e-3))
}

fn random_start(world: &World, radius_m: f32, rng: &mut ChaCha8Rng) -> Option<Pose> {
    let (low, high) = world.bounds().unwrap_or_default();
    let start = Pose::new(
        rng.random_range(low.x..=high.x),
        rng.random_range(low.y..=high.y),
        rng.random_range(-PI..PI),
    );
    world.has_room(start.position(), START_ROOM * radius_m).then_some(start)
}

/// One of the farthest quarter of the places within a route's length, if they are not too near.
fn random_goal(
    world: &World,
    start: Point,
    radius_m: f32,
    rng: &mut ChaCha8Rng,
) -> Option<(Point, f32)> {
    let world = world.around(start, (ROUTE_LENGTH + 2.0 * ROUTE_CLEARANCE) * radius_m);
    let places = world.reachable(start, ROUTE_CLEARANCE * radius_m);
    let places: Vec<_> =
        places.take_while(|&(_, length_m)| length_m <= ROUTE_LENGTH * radius_m).collect();
    let (goal, length_m) = places[rng.random_range(places.len() * 3 / 4..places.len())];
    (length_m > 0.25 * ROUTE_LENGTH * radius_m).then_some((goal, length_m))
}
