//! What `bench nav` and `bench guard` share: a set of courses, driven on all threads.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use clap::value_parser;
use indicatif::ProgressBar;
use rayon::prelude::*;
use sidestep_formats::read_scenes;
use sidestep_protocol::Robot;
use sidestep_world::{Course, generate};

#[derive(clap::Args)]
pub struct Worlds {
    /// A file of worlds, or a folder of such files [default: generated rooms]
    #[arg(long, value_name = "FILE|DIR")]
    worlds: Option<PathBuf>,
    /// How many of them [default: all, or 100 generated ones]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    count: Option<u32>,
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
