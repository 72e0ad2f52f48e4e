//! The courses of a benchmark or of tuning: worlds, the tasks in each, and their movers and people.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sidestep_types::Footprint;

use crate::{Company, Course, CourseError, Pairing, Scene, generate, generate_thicket};

/// Each run's seed has this many seeds for episodes to itself.
pub const SEEDS_PER_RUN: u64 = 1_000_000;

/// Each episode has its own seed, and different runs' episodes share none.
pub fn episode_seed(seed: u64, index: usize) -> u64 {
    seed.wrapping_mul(SEEDS_PER_RUN).wrapping_add(index as u64)
}

/// Why a set of courses cannot be made.
#[derive(Debug, thiserror::Error)]
pub enum CourseSetError {
    /// It would have this many pairs.
    #[error("that makes {0} pairs in all, and the limit is {limit}", limit = CourseSet::MAX)]
    TooMany(usize),
    /// The world with this ID has no such task.
    #[error("world {0}: {1}")]
    World(String, CourseError),
}

/// How to make courses. It names no file, so it can be sent to a daemon.
#[derive(Clone, Serialize, Deserialize)]
pub struct CourseSet {
    /// The worlds, unless they are generated.
    pub scenes: Option<Vec<Scene>>,
    /// Whether generated worlds are thickets.
    pub thickets: bool,
    /// How many worlds to take.
    pub count: Option<u32>,
    /// How many seeded pairs of a start and a goal replace each world's own.
    pub pairs: Option<u32>,
    /// The range of the length of a pair's route, if not the usual one.
    pub pair_length_m: Option<(f32, f32)>,
    /// That route's clearance, likewise.
    pub pair_clearance_m: Option<f32>,
    /// How many movers to add to each course, and their speed.
    pub movers: (Option<u8>, f32),
    /// The people to add to each.
    pub people: Company,
}

impl CourseSet {
    /// All courses are held in memory at once.
    pub const MAX: usize = 100_000;

    /// The courses for a robot with this footprint. 100 rooms are generated, unless it says otherwise.
    pub fn make(
        &self,
        footprint: Footprint,
        wander: bool,
        seed: u64,
    ) -> Result<Vec<Course>, CourseSetError> {
        let kind = if self.thickets { generate_thicket } else { generate };
        let room = |index| kind(episode_seed(seed, index), footprint.turning_radius());
        self.make_or((100, room), footprint, wander, seed)
    }

    /// Like [`Self::make`], with another default count of generated worlds, and another generator.
    pub fn make_or(
        &self,
        (usual, generate): (usize, impl Fn(usize) -> Scene + Sync + Send),
        footprint: Footprint,
        wander: bool,
        seed: u64,
    ) -> Result<Vec<Course>, CourseSetError> {
        let count = self.count.map(|count| count as usize);
        let scenes: Vec<Scene> = match &self.scenes {
            Some(scenes) => scenes.iter().take(count.unwrap_or(usize::MAX)).cloned().collect(),
            None => (0..count.unwrap_or(usual)).into_par_iter().map(generate).collect(),
        };
        let total = scenes.len() * self.pairs.unwrap_or(1) as usize;
        if self.pairs.is_some() && total > Self::MAX {
            return Err(CourseSetError::TooMany(total));
        }
        let (movers, speed) = self.movers;
        let courses = scenes.into_par_iter().enumerate().map(|(index, scene)| {
            let (id, world_seed) = (scene.id.clone(), episode_seed(seed, index));
            let tasks = match self.pairs {
                Some(count) => scene.pairs(
                    footprint,
                    self.pairing(&scene, footprint),
                    count as usize,
                    world_seed,
                ),
                None => Ok(vec![scene]),
            };
            let course = |task: Scene| {
                let id = task.id.clone();
                let course = task.into_course(footprint, wander, seed).and_then(|mut course| {
                    course.add_movers(footprint, movers.unwrap_or(0).into(), speed, world_seed)?;
                    course.add_people(footprint, self.people, world_seed)?;
                    Ok(course)
                });
                course.map_err(|cause| CourseSetError::World(id, cause))
            };
            tasks
                .map_err(|cause| CourseSetError::World(id, cause))?
                .into_par_iter()
                .map(course)
                .collect()
        });
        Ok(courses.collect::<Result<Vec<Vec<Course>>, _>>()?.into_iter().flatten().collect())
    }

    /// Whether nothing moves in any of its courses.
    pub fn is_still(&self) -> bool {
        let are_own_still = self.scenes.iter().flatten().all(|scene| scene.world.is_still());
        are_own_still && self.movers.0.unwrap_or(0) == 0 && self.people.count == 0
    }

    fn pairing(&self, scene: &Scene, footprint: Footprint) -> Pairing {
        let usual = scene.usual_pairing(footprint);
        let (shortest_m, longest_m) =
            self.pair_length_m.unwrap_or((usual.shortest_m, usual.longest_m));
        let clearance_m = self.pair_clearance_m.unwrap_or(usual.clearance_m);
        Pairing { clearance_m, shortest_m, longest_m }
    }
}
