//! The courses to train on, and those that are held out.

use anyhow::{Result, ensure};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use sidestep_steer::{Bindings, Effect, Quantity};
use sidestep_types::Robot;
use sidestep_world::{Course, CourseSet, episode_seed, generate, generate_hall, generate_thicket};

use crate::batch::Flaws;

/// One world in this many is held out.
const HELD_OUT_ONE_IN: usize = 5;
/// How many worlds are generated for each drive of a whole generation, and the limits of that.
const WORLDS_PER_DRIVE: usize = 2;
const GENERATED: [usize; 2] = [100, 5000];
/// Enough generated worlds to have each kind.
pub const FEW: usize = 10;
/// Set in the seed of each generated world, so that no benchmark drives the same one.
const FOR_TUNING: u64 = 1 << 63;

/// What the robot is asked to do in each world.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Tasks {
    /// Reach its goal
    Goals,
    /// Keep moving, with no goal
    Wander,
    /// Half of the drives each way
    Both,
}

impl Tasks {
    /// How many courses each world makes.
    pub(super) fn count(self) -> usize {
        if matches!(self, Self::Both) { 2 } else { 1 }
    }

    /// Warns if they have goals, and rules with these `bindings` cannot head for one.
    pub(super) fn warn_if_beyond(self, bindings: &Bindings) {
        let sets_the_turn =
            bindings.output(Effect::TurnRate).or(bindings.output(Effect::LeftWheel));
        let is_aimless = sets_the_turn.is_some() && bindings.input(Quantity::GoalBearing).is_none();
        if is_aimless && !matches!(self, Self::Wander) {
            log::warn!("no input tells these rules where the goal is, so try --tasks wander");
        }
    }

    fn set_in(self, courses: Vec<Course>) -> Vec<Course> {
        let wander = |course: &Course| Course { goal: None, ..course.clone() };
        match self {
            Self::Goals => courses,
            Self::Wander => courses.iter().map(wander).collect(),
            Self::Both => {
                courses.into_iter().flat_map(|course| [wander(&course), course]).collect()
            }
        }
    }
}

/// How many worlds to generate for a search whose generations have this many `drives`.
pub fn enough_for(drives: usize) -> usize {
    (WORLDS_PER_DRIVE * drives).clamp(GENERATED[0], GENERATED[1])
}

/// The courses of `worlds`. Unless it says otherwise, they are so many rooms, thickets and halls, which no
/// benchmark drives.
pub fn training_courses(
    worlds: &CourseSet,
    robot: &Robot,
    usual: usize,
    seed: u64,
) -> Result<Vec<Course>> {
    let scene = |index: usize| {
        let kinds = [generate, generate_thicket, generate_hall, generate, generate_thicket];
        let kind = if worlds.thickets { generate_thicket } else { kinds[index % kinds.len()] };
        kind(episode_seed(seed, index) ^ FOR_TUNING, robot.footprint.turning_radius())
    };
    Ok(worlds.make_or((usual, scene), robot.footprint, false, seed)?)
}

/// Those, split into the two sets.
pub fn load(
    worlds: &CourseSet,
    tasks: Tasks,
    robot: &Robot,
    usual: usize,
    seed: u64,
) -> Result<[Vec<Course>; 2]> {
    let mut courses = training_courses(worlds, robot, usual, seed)?;
    ensure!(
        courses.len() >= HELD_OUT_ONE_IN,
        "tuning holds out one task in {HELD_OUT_ONE_IN}, and there are only {}: give more worlds, \
         or draw many starts and goals in each with, say, --pairs 200",
        courses.len()
    );
    courses.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    let held_out = courses.split_off(courses.len() - courses.len() / HELD_OUT_ONE_IN);
    Ok([tasks.set_in(courses), tasks.set_in(held_out)])
}

/// How well the robot's sensors and odometry work.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Mix {
    /// Exact
    Clean,
    /// Noisy and dropped ranges, and drifting odometry
    Rough,
    /// Half of the drives clean, and half rough
    Both,
    /// Slip within the robot's bounds, dark things, and ghost returns
    Real,
    /// A third of the drives each way
    All,
}

impl Mix {
    /// The flaws of each of its conditions.
    pub fn flaws(self) -> Vec<Flaws> {
        self.conditions().iter().map(|&(_, flaws)| flaws).collect()
    }

    pub(super) fn conditions(self) -> &'static [(&'static str, Flaws)] {
        const ALL: &[(&str, Flaws)] =
            &[("clean", Flaws::NONE), ("rough", Flaws::ROUGH), ("real", Flaws::REAL)];
        match self {
            Self::Clean => &ALL[..1],
            Self::Rough => &ALL[1..2],
            Self::Both => &ALL[..2],
            Self::Real => &ALL[2..],
            Self::All => ALL,
        }
    }
}
