//! The flags of commands that drive many worlds.

use std::path::PathBuf;

use anyhow::Result;
use clap::value_parser;
use sidestep_protocol::{Point, Pose, Robot};
use sidestep_world::{Course, CourseSet, World, episode_seed, read_scenes};

use crate::flags::number_in;
use crate::movers::MoverFlags;

const MAX_COURSES: i64 = CourseSet::MAX as i64;

#[derive(clap::Args)]
pub struct Worlds {
    /// A file of worlds, or a folder of such files [default: generated rooms]
    #[arg(long, value_name = "FILE|DIR")]
    worlds: Option<PathBuf>,
    /// Generate thickets of thin posts in place of rooms
    #[arg(long, conflicts_with = "worlds")]
    thickets: bool,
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
    #[arg(long, value_name = "METRES", requires = "pairs", value_parser = metres)]
    pair_clearance: Option<f32>,
    #[command(flatten)]
    movers: MoverFlags,
}

#[derive(clap::Args)]
pub struct Traces {
    /// Write each drive's trace to this folder, named by its world's ID
    #[arg(long, value_name = "DIR")]
    pub trace_dir: Option<PathBuf>,
}

impl Worlds {
    /// The set that they describe, with its files read.
    pub fn read(&self) -> Result<CourseSet> {
        Ok(CourseSet {
            scenes: self.worlds.as_deref().map(read_scenes).transpose()?,
            thickets: self.thickets,
            count: self.count,
            pairs: self.pairs,
            pair_length_m: self.pair_length,
            pair_clearance_m: self.pair_clearance,
            movers: (self.movers.movers, self.movers.mover_speed),
            people: self.movers.people(),
        })
    }

    /// Its courses, each with the time limit `timeout_s` if there is one.
    pub fn load(
        &self,
        robot: &Robot,
        wander: bool,
        timeout_s: Option<f32>,
        seed: u64,
    ) -> Result<Vec<Course>> {
        let mut courses = self.read()?.make(robot.footprint, wander, seed)?;
        for Course { judging, .. } in &mut courses {
            judging.timeout_s = timeout_s.unwrap_or(judging.timeout_s);
        }
        Ok(courses)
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
        let World { movers, people, .. } = &course.world;
        flags.extend(people.from_s.map(|from_s| format!("--crowd-time={from_s}")));
        if self.worlds.is_none() || !movers.is_empty() || !people.walks.is_empty() {
            let world = index / self.pairs.unwrap_or(1) as usize;
            flags.push(format!("--world-seed={}", episode_seed(seed, world)));
        }
        flags
    }
}

fn metres(text: &str) -> Result<f32, String> {
    number_in(text.trim(), 0.01..=1e4, "from 0.01 to 10000 m")
}

fn lengths(text: &str) -> Result<(f32, f32), String> {
    text.split_once(',')
        .and_then(|(least, most)| metres(least).ok().zip(metres(most).ok()))
        .filter(|(least, most)| least < most)
        .ok_or("expected LEAST,MAX in rising order, each from 0.01 to 10000 m".into())
}
