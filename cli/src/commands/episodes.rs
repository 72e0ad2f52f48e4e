//! What the driving benchmarks share: a set of courses, driven on all threads.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use indicatif::ProgressBar;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sidestep_pilot::Planner;
use sidestep_protocol::{Footprint, Point, Pose, Robot};
use sidestep_sim::Summary;
use sidestep_sim::runner::Drive;
use sidestep_world::{Course, Pairing, Scene, generate, generate_thicket, read_scenes};

use crate::movers::MoverFlags;
use crate::output::files::make_folder;
use crate::record::Recorder;

/// All courses are held in memory at once.
const MAX_COURSES: i64 = 100_000;
/// Each `--seed` has this many seeds for episodes to itself.
pub const SEEDS_A_RUN: u64 = 1_000_000;

#[derive(clap::Args, Clone, Serialize, Deserialize)]
pub struct Worlds {
    /// A file of worlds, or a folder of such files [default: generated rooms]
    #[arg(long, value_name = "FILE|DIR")]
    #[serde(skip)]
    worlds: Option<PathBuf>,
    /// What that held, if it has been read ahead. These travel to a daemon, and the path does not.
    #[arg(skip)]
    scenes: Option<Vec<Scene>>,
    /// Generate thickets of thin posts in place of rooms
    #[arg(long, conflicts_with = "worlds")]
    pub thickets: bool,
    /// How many of them [default: all, or 100 generated ones]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MAX_COURSES))]
    count: Option<u32>,
    /// Drive this many seeded pairs of a start and a goal in each world, in place of its own
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MAX_COURSES))]
    pairs: Option<u32>,
    /// The length in metres of a pair's shortest route [default: 10,40 for a Jackal, and to scale]
    #[arg(long, value_name = "LEAST,MAX", requires = "pairs", value_parser = lengths)]
    pair_length: Option<(f32, f32)>,
    /// That route's distance from obstacles [default: 0.41 for a Jackal, and to scale]
    #[arg(long, value_name = "METRES", requires = "pairs", value_parser = clearance)]
    pair_clearance: Option<f32>,
    #[command(flatten)]
    movers: MoverFlags,
}

#[derive(clap::Args)]
pub struct Traces {
    /// Write each drive's trace to this folder, named by its world's ID
    #[arg(long, value_name = "DIR")]
    trace_dir: Option<PathBuf>,
}

impl Worlds {
    /// The same worlds, which then need no file.
    pub fn read_ahead(&self) -> Result<Self> {
        Ok(Self { scenes: self.worlds.as_deref().map(read_scenes).transpose()?, ..self.clone() })
    }

    pub fn load(&self, robot: &Robot, wander: bool, seed: u64) -> Result<Vec<Course>> {
        let kind = if self.thickets { generate_thicket } else { generate };
        let room = |index| kind(episode_seed(seed, index), robot.footprint.turning_radius());
        self.load_or((100, room), robot, wander, seed)
    }

    /// Like [`Self::load`], with another usual count of generated worlds, and another generator.
    pub fn load_or(
        &self,
        (usual, generate): (usize, impl Fn(usize) -> Scene + Sync + Send),
        robot: &Robot,
        wander: bool,
        seed: u64,
    ) -> Result<Vec<Course>> {
        let count = self.count.map_or(usual, |count| count as usize);
        let mut scenes = match (&self.scenes, &self.worlds) {
            (Some(scenes), _) => scenes.clone(),
            (None, Some(path)) => read_scenes(path)?,
            (None, None) => (0..count).into_par_iter().map(generate).collect(),
        };
        scenes.truncate(self.count.map_or(usize::MAX, |count| count as usize));
        let total = scenes.len() * self.pairs.unwrap_or(1) as usize;
        ensure!(
            self.pairs.is_none() || total <= MAX_COURSES as usize,
            "that makes {total} pairs in all, and the limit is {MAX_COURSES}"
        );
        let footprint = robot.footprint;
        let courses = scenes.into_par_iter().enumerate().map(|(index, scene)| {
            let (name, world_seed) = (format!("world {}", scene.id), episode_seed(seed, index));
            let tasks = match self.pairs {
                Some(count) => scene
                    .pairs(footprint, self.pairing(footprint), count as usize, world_seed)
                    .context(name)?,
                None => vec![scene],
            };
            let courses = tasks.into_par_iter().map(|task| {
                let name = format!("world {}", task.id);
                task.into_course(footprint, wander, seed)
                    .and_then(|course| self.movers.add_to(course, footprint, world_seed))
                    .context(name)
            });
            courses.collect::<Result<Vec<_>>>()
        });
        Ok(courses.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn pairing(&self, footprint: Footprint) -> Pairing {
        let usual = Pairing::for_robot(footprint);
        let (shortest_m, longest_m) =
            self.pair_length.unwrap_or((usual.shortest_m, usual.longest_m));
        let clearance_m = self.pair_clearance.unwrap_or(usual.clearance_m);
        Pairing { clearance_m, shortest_m, longest_m }
    }

    /// The flags with which `sidestep drive` finds `course`, which `load` gave at `index`.
    pub fn drive_flags(&self, course: &Course, index: usize, seed: u64) -> Vec<String> {
        let pair = course.id.rsplit_once('-').filter(|_| self.pairs.is_some());
        let id = pair.map_or(course.id.as_str(), |(world, _)| world);
        let mut flags = match &self.worlds {
            Some(path) => vec![format!("--world={}", path.display()), format!("--id={id}")],
            None => vec!["--generate".into()],
        };
        let Pose { x, y, yaw } = course.start;
        flags.push(format!("--start={x},{y},{yaw}"));
        flags.extend(course.goal.map(|Point { x, y }| format!("--goal={x},{y}")));
        if self.worlds.is_none() || !course.world.movers.is_empty() {
            let world = index / self.pairs.unwrap_or(1) as usize;
            flags.push(format!("--world-seed={}", episode_seed(seed, world)));
        }
        flags
    }
}

fn metres(text: &str) -> Option<f32> {
    text.trim().parse().ok().filter(|metres| (0.01..=1e4).contains(metres))
}

fn clearance(text: &str) -> Result<f32, String> {
    metres(text).ok_or("expected from 0.01 to 10000 m".into())
}

fn lengths(text: &str) -> Result<(f32, f32), String> {
    text.split_once(',')
        .and_then(|(least, most)| metres(least).zip(metres(most)))
        .filter(|(least, most)| least < most)
        .ok_or("expected LEAST,MAX in rising order, each from 0.01 to 10000 m".into())
}

impl Traces {
    /// Makes the folder, if traces are wanted.
    pub fn prepare(&self) -> Result<()> {
        self.trace_dir.as_deref().map_or(Ok(()), make_folder)
    }

    /// Where the trace of the drive `name` goes, if traces are wanted.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.trace_dir.as_ref().map(|folder| folder.join(format!("{name}.csv")))
    }

    /// Drives one course, and writes its trace as `name` if traces are wanted.
    pub fn drive(
        &self,
        drive: &Drive,
        course: &Course,
        name: &str,
        seed: u64,
        planner: &mut impl Planner,
    ) -> Result<Summary> {
        let mut recorder = Recorder::new(self.path(name).as_deref(), None)?;
        let summary = drive.run(course, seed, planner, |sample| recorder.add(sample))?;
        recorder.finish(course, drive.robot.footprint, &summary).map(|_| summary)
    }
}

/// Each episode has its own seed, and different runs' episodes share none.
pub fn episode_seed(seed: u64, index: usize) -> u64 {
    seed.wrapping_mul(SEEDS_A_RUN).wrapping_add(index as u64)
}

/// Runs `count` episodes, and returns their results in order. Each thread has one `worker`.
pub fn run_all<W, T: Send>(
    count: usize,
    worker: impl Fn() -> Result<W> + Sync,
    episode: impl Fn(&mut W, usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (next, progress) = (AtomicUsize::new(0), ProgressBar::new(count as u64));
    let shares = rayon::broadcast(|_| -> Result<Vec<(usize, T)>> {
        let mut worker = worker()?;
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
            .take_while(|&index| index < count);
        indices
            .map(|index| {
                episode(&mut worker, index)
                    .map(|result| (index, result))
                    .inspect(|_| progress.inc(1))
                    // The other threads then stop too.
                    .inspect_err(|_| next.store(count, Ordering::Relaxed))
            })
            .collect()
    });
    progress.finish_and_clear();
    let mut results: Vec<(usize, T)> =
        shares.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    results.sort_by_key(|&(index, _)| index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
