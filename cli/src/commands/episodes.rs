//! What the driving benchmarks share: a set of courses, driven on all threads.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use clap::value_parser;
use indicatif::ProgressBar;
use rayon::prelude::*;
use sidestep_formats::read_scenes;
use sidestep_pilot::Steering;
use sidestep_protocol::Robot;
use sidestep_runner::Drive;
use sidestep_sim::Summary;
use sidestep_world::{Course, generate};

use crate::record::Recorder;

#[derive(clap::Args)]
pub struct Worlds {
    /// A file of worlds, or a folder of such files [default: generated rooms]
    #[arg(long, value_name = "FILE|DIR")]
    worlds: Option<PathBuf>,
    /// How many of them [default: all, or 100 generated ones]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    count: Option<u32>,
}

#[derive(clap::Args)]
pub struct Traces {
    /// Write each drive's trace to this folder, named by its world's ID
    #[arg(long, value_name = "DIR")]
    trace_dir: Option<PathBuf>,
}

impl Worlds {
    pub fn load(&self, robot: &Robot, wander: bool, seed: u64) -> Result<Vec<Course>> {
        let mut scenes = match &self.worlds {
            Some(path) => read_scenes(path)?,
            None => {
                let room = |index: u32| {
                    generate(episode_seed(seed, index as usize), robot.footprint.turning_radius())
                };
                (0..self.count.unwrap_or(100)).into_par_iter().map(room).collect()
            }
        };
        scenes.truncate(self.count.map_or(usize::MAX, |count| count as usize));
        let courses = scenes.into_iter().map(|scene| {
            let name = format!("world {}", scene.id);
            scene.into_course(robot.footprint, wander, seed).context(name)
        });
        courses.collect()
    }
}

impl Traces {
    /// Makes the folder, if traces are wanted.
    pub fn prepare(&self) -> Result<()> {
        let Some(folder) = &self.trace_dir else { return Ok(()) };
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot make the folder {}", folder.display()))
    }

    /// Drives one course, and writes its trace as `name` if traces are wanted.
    pub fn drive(
        &self,
        drive: &Drive,
        course: &Course,
        name: &str,
        seed: u64,
        steering: &mut impl Steering,
    ) -> Result<Summary> {
        let trace = self.trace_dir.as_ref().map(|folder| folder.join(format!("{name}.csv")));
        let mut recorder = Recorder::new(trace.as_deref(), None)?;
        let summary = drive.run(course, seed, steering, |sample| recorder.add(sample))?;
        recorder.finish(course, drive.robot.footprint, &summary).map(|_| summary)
    }
}

/// Each episode has its own seed, and different runs' episodes share none.
pub fn episode_seed(seed: u64, index: usize) -> u64 {
    seed.wrapping_mul(1_000_000).wrapping_add(index as u64)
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
            })
            .collect()
    });
    progress.finish_and_clear();
    let mut results: Vec<(usize, T)> =
        shares.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    results.sort_by_key(|&(index, _)| index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
