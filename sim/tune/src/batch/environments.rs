//! Many drives that a caller steers a tick at a time, as reinforcement learning does.
//! `kernels/environments.cu` is its twin.

use rayon::prelude::*;
use sidestep_fuzzy::{Backend, DeviceError};
use sidestep_types::{Point, Range, Robot, SECTORS, Sensor, Twist};
use sidestep_world::{Course, Outcome, hash};

use crate::batch::drive::Drive;
use crate::batch::perception::Horizon;
use crate::batch::{Flaws, Trial};

/// What reaching the goal adds to the reward, and what a collision takes from it.
pub(crate) const END_REWARD: f32 = 10.0;
/// An observation begins with the goal's place and the robot's velocity.
pub(crate) const FIRST_RANGE: usize = 4;
/// Stands for a range that is not known.
pub(crate) const UNKNOWN_M: f32 = -1.0;
/// Fewer drives than this are not worth waking a thread for.
const DRIVES_PER_TASK: usize = 16;

/// What all the environments have in common.
pub struct Setting {
    /// A valid robot.
    pub robot: Robot,
    /// Each episode draws one of these, of which there is at least one.
    pub courses: Vec<Course>,
    /// And likewise one of these.
    pub flaws: Vec<Flaws>,
    /// Whether commands go through the guard.
    pub is_guarded: bool,
    /// Whether an observation has the gap in each sector, or else each sensor's own ranges.
    pub has_sectors: bool,
}

impl Setting {
    /// The most that each range of an observation can be. That also stands for nothing in range.
    pub(crate) fn max_ranges_m(&self) -> Vec<f32> {
        if self.has_sectors {
            let furthest_m = self.robot.sensors().map(max_range_m).fold(0.0, f32::max);
            return vec![furthest_m; SECTORS];
        }
        let ranges = |sensor| std::iter::repeat_n(max_range_m(sensor), range_count(sensor));
        self.robot.sensors().flat_map(ranges).collect()
    }

    /// The least and the most that each number of an observation can be.
    pub fn bounds(&self) -> [Vec<f32>; 2] {
        // Odometry can misjudge the motion, but by far less than this.
        let top = Twist::new(
            2.0 * self.robot.base.top.v,
            2.0 * self.robot.motion.turn_gain[1].max(1.0) * self.robot.base.top.w,
        );
        let furthest_m = |course: &Course| {
            let first_m = course.goal.map_or(0.0, |goal| (goal - course.start.position()).norm());
            // A course's clock may start again, once the robot has left its start.
            first_m + top.v * (2.0 * course.judging.timeout_s + self.robot.tick_s())
        };
        let goal_m = self.courses.iter().map(furthest_m).fold(0.0, f32::max);
        let (first, ranges_m) = ([goal_m, goal_m, top.v, top.w], self.max_ranges_m());
        let least = first.map(|it| -it).into_iter().chain(ranges_m.iter().map(|_| UNKNOWN_M));
        [least.collect(), first.into_iter().chain(ranges_m).collect()]
    }

    pub(crate) fn horizon(&self) -> Horizon {
        Horizon { rules_m: f32::INFINITY, noise_m: 0.0, has_dark: true }
    }

    /// Whether anything needs the sectors or the guard's grid.
    pub(crate) fn absorbs(&self) -> bool {
        self.is_guarded || self.has_sectors
    }

    fn trial(&self, seed: u32, episode: u32) -> Trial {
        let draw = |index: u32| hash(hash(seed, episode), index);
        let course = draw(0) % self.courses.len() as u32;
        Trial {
            course,
            seed: draw(1),
            limit_s: self.courses[course as usize].judging.timeout_s,
            arming_tick: 0,
            flaws: self.flaws[draw(2) as usize % self.flaws.len()],
        }
    }
}

/// A switch reads 1 until it trips.
pub(crate) fn max_range_m(sensor: &Sensor) -> f32 {
    if matches!(sensor, Sensor::Bumpers(_) | Sensor::Cliffs(_)) { 1.0 } else { sensor.range_m()[1] }
}

pub(crate) fn range_count(sensor: &Sensor) -> usize {
    if let Sensor::Lidar(lidar) = sensor { lidar.beams.into() } else { sensor.mounts().len() }
}

#[inline(always)]
fn metres(range: Range, max_m: f32) -> f32 {
    let other = if matches!(range, Range::Unknown) { UNKNOWN_M } else { max_m };
    let other = if matches!(range, Range::TooClose) { 0.0 } else { other };
    let metres = if let Range::Distance(metres) = range { metres } else { other };
    if metres < max_m { metres } else { max_m }
}

struct Episode {
    seed: u32,
    number: u32,
    course: usize,
    drive: Drive,
    /// The latest of each range.
    ranges_m: Vec<f32>,
}

impl Episode {
    fn new(setting: &Setting, seed: u32, number: u32, range_count: usize) -> Self {
        let trial = setting.trial(seed, number);
        let course = trial.course as usize;
        let drive = Drive::new(&setting.robot, &setting.courses[course], &trial, setting.horizon());
        Self { seed, number, course, drive, ranges_m: vec![UNKNOWN_M; range_count] }
    }

    /// Obeys `action` for a tick, and returns the reward.
    fn act(
        &mut self,
        Setting { robot, courses, is_guarded, .. }: &Setting,
        action: [f32; 2],
    ) -> f32 {
        let (drive, course) = (&mut self.drive, &courses[self.course]);
        let [v, w] = action.map(|share| if share.is_nan() { 0.0 } else { share.clamp(-1.0, 1.0) });
        let wanted = Twist::new(v * robot.base.top.v, w * robot.base.top.w);
        if !is_guarded {
            drive.command(robot, wanted);
        } else if let Some(age_ms) = drive.sensor_age_ms(robot) {
            drive.command_guarded(robot, wanted, (age_ms, false));
        }
        let distance_m =
            |drive: &Drive| course.goal.map_or(0.0, |it| (it - drive.plant.pose.position()).norm());
        let before_m = distance_m(drive);
        drive.advance(robot, course);
        before_m - distance_m(drive)
            + match drive.report().outcome {
                Outcome::Reached => END_REWARD,
                Outcome::Collided => -END_REWARD,
                _ => 0.0,
            }
    }

    fn observe(&mut self, setting: &Setting, max_ranges_m: &[f32], observation: &mut [f32]) {
        let (robot, course) = (&setting.robot, &setting.courses[self.course]);
        let sensed = self.drive.sense(robot, course, setting.absorbs());
        if setting.has_sectors {
            for (gap_m, sector) in self.ranges_m.iter_mut().zip(self.drive.sectors(robot).0) {
                *gap_m = metres(sector.range, max_ranges_m[0]);
            }
        } else {
            let first = |index: usize| robot.sensors().take(index).map(range_count).sum::<usize>();
            for ((index, lidar), scan) in robot.lidars().zip(sensed.scans) {
                let (beams, ranges_m) =
                    (scan.map_or(&[][..], |it| it.0.ranges), &mut self.ranges_m[first(index)..]);
                sidestep_steer::vectorised!(copy(beams, lidar.max_range_m, ranges_m));
            }
            for &(number, range) in sensed.echoes {
                let ranger = robot.rangers().nth(number).expect("it is the robot's own");
                self.ranges_m[first(ranger.index) + ranger.member] =
                    metres(range, max_range_m(ranger.sensor));
            }
        }
        let Drive { pose, twist, .. } = self.drive;
        let goal = course.goal.map_or(Point::default(), |goal| pose.frame().to_inner(goal));
        observation[..FIRST_RANGE].copy_from_slice(&[goal.x, goal.y, twist.v, twist.w]);
        observation[FIRST_RANGE..].copy_from_slice(&self.ranges_m);
    }

    fn result(&self, reward: f32) -> [f32; Environments::RESULTS.len()] {
        let (outcome, pose) = (self.drive.report().outcome, self.drive.plant.pose);
        let [reached, collided, truncated] =
            [Outcome::Reached, Outcome::Collided, Outcome::Timeout]
                .map(|it| f32::from(outcome == it));
        [
            reward,
            reached + collided,
            truncated,
            reached,
            collided,
            self.course as f32,
            pose.x,
            pose.y,
            pose.yaw,
        ]
    }
}

#[inline(always)]
fn copy(beams: &[Range], max_m: f32, ranges_m: &mut [f32]) {
    for (range_m, &beam) in ranges_m.iter_mut().zip(beams) {
        *range_m = metres(beam, max_m);
    }
}

/// Environments that step together. The cpu and cuda back ends give the same bits.
///
/// An action is a speed and a turn rate, as shares from -1 to 1 of the robot's top ones. An observation
/// is the goal in the robot's frame and its velocity, both by odometry, and then its ranges. The reward
/// is the metres gained on the goal, and 10 more or less for reaching it or colliding. On the step after
/// an episode has ended, the action is ignored and the next one begins.
pub struct Environments {
    setting: Setting,
    max_ranges_m: Vec<f32>,
    count: usize,
    backend: Backend,
    episodes: Vec<Episode>,
    #[cfg(feature = "cuda")]
    cuda: Option<crate::batch::cuda::Stepper>,
}

/// Where one step's rows are: in the host's memory, or else on the GPU.
pub enum Rows<'a> {
    /// Two numbers for each action, and room for the observations and the results.
    Host(&'a [f32], &'a mut [f32], &'a mut [f32]),
    /// The addresses of the same, and the CUDA stream on which they are used.
    #[cfg(feature = "cuda")]
    Device(crate::batch::cuda::DeviceRows),
}

impl Rows<'_> {
    /// How many numbers there are in each of the three.
    pub fn sizes(&self) -> [usize; 3] {
        match self {
            Self::Host(actions, observations, results) => {
                [actions.len(), observations.len(), results.len()]
            }
            #[cfg(feature = "cuda")]
            Self::Device(rows) => rows.sizes(),
        }
    }
}

impl Environments {
    /// The numbers of one result. Each flag is 0 or 1, and the pose is the true one.
    pub const RESULTS: [&str; 9] =
        ["reward", "terminated", "truncated", "reached", "collided", "world", "x", "y", "yaw"];
    /// Each takes some 25 KiB.
    pub const MAX_COUNT: usize = 1 << 18;

    /// `count` of them, from 1 to [`Self::MAX_COUNT`].
    pub fn new(setting: Setting, count: usize, backend: Backend) -> Result<Self, DeviceError> {
        #[cfg(not(feature = "cuda"))]
        if backend == Backend::Cuda {
            return Err(DeviceError::NotBuilt);
        }
        Ok(Self {
            #[cfg(feature = "cuda")]
            cuda: (backend == Backend::Cuda)
                .then(|| crate::batch::cuda::Stepper::new(&setting, count))
                .transpose()?,
            max_ranges_m: setting.max_ranges_m(),
            episodes: Vec::new(),
            setting,
            count,
            backend,
        })
    }

    /// What they have in common.
    pub fn setting(&self) -> &Setting {
        &self.setting
    }

    /// How many numbers there are in all the actions, all the observations and all the results.
    pub fn sizes(&self) -> [usize; 3] {
        [2, FIRST_RANGE + self.max_ranges_m.len(), Self::RESULTS.len()].map(|it| it * self.count)
    }

    /// Whether a step shares its work among the threads of a pool.
    pub fn is_parallel(&self) -> bool {
        self.backend != Backend::Cuda && self.count >= 2 * DRIVES_PER_TASK
    }

    /// Takes a step. With a seed for each, they all begin afresh instead, as they must at first. The
    /// cpu back end uses the current `rayon` pool.
    ///
    /// # Panics
    /// If a size is wrong, or if the first step has no seeds.
    pub fn step(&mut self, seeds: Option<&[u32]>, rows: Rows) -> Result<(), DeviceError> {
        assert!(seeds.is_none_or(|seeds| seeds.len() == self.count));
        assert_eq!(rows.sizes(), self.sizes());
        #[cfg(feature = "cuda")]
        if let Some(cuda) = &mut self.cuda {
            return cuda.step(seeds, rows);
        }
        #[allow(irrefutable_let_patterns, reason = "it is so only without CUDA")]
        let Rows::Host(actions, observations, results) = rows else {
            return Err(DeviceError::NotResident("the environments are on the processor"));
        };
        let Self { setting, max_ranges_m, episodes, .. } = self;
        let begin =
            |seed: u32, number: u32| Episode::new(setting, seed, number, max_ranges_m.len());
        if let Some(seeds) = seeds {
            *episodes = seeds
                .par_iter()
                .with_min_len(DRIVES_PER_TASK)
                .map(|&seed| begin(seed, 0))
                .collect();
        }
        assert!(!episodes.is_empty(), "the first step has no seeds");
        let rows = (
            episodes,
            actions.as_chunks().0,
            observations.par_chunks_mut(FIRST_RANGE + max_ranges_m.len()),
            results.as_chunks_mut().0,
        );
        rows.into_par_iter().with_min_len(DRIVES_PER_TASK).for_each(
            |(episode, &action, observation, result)| {
                let mut reward = 0.0;
                if episode.drive.report().outcome != Outcome::Stopped {
                    *episode = begin(episode.seed, episode.number.wrapping_add(1));
                } else if seeds.is_none() {
                    reward = episode.act(setting, action);
                }
                episode.observe(setting, max_ranges_m, observation);
                *result = episode.result(reward);
            },
        );
        Ok(())
    }
}
