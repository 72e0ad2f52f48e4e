//! One daemon, and many simulated robots in real time.
//!
//! The robots all run on this thread, so that a second core is left to the daemon. When the thread
//! is slow to read a command, that counts against the daemon, never for it.

mod daemon;
mod figures;
mod load;
mod member;
mod pacing;
mod tally;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use rayon::prelude::*;
use sidestep_data::report::Report;
use sidestep_formats::{SteeringRules, rules_for};
use sidestep_fuzzy::Backend;
use sidestep_protocol::Robot;
use sidestep_world::{Course, episode_seed, generate};

use self::daemon::ChildDaemon;
use self::figures::Figures;
use self::load::Load;
use self::member::Member;
use self::pacing::Fleet;
use crate::{Conditions, InProcess, Simulation};

/// The load to put on a daemon.
pub struct Settings<'a> {
    /// The `sidestep` program, which is run as the daemon.
    pub program: &'a Path,
    /// What each robot is.
    pub robot: Robot,
    /// How many there are.
    pub robots: u32,
    /// For how long they are measured.
    pub seconds: u32,
    /// The daemon's `--pilot`, which steers from the host.
    pub pilot: &'a str,
    /// The words of a command for it to run meanwhile, if there are any.
    pub job: &'a [String],
}

fn rooms(robot: &Robot, count: u32, seed: u64) -> Result<Vec<Course>> {
    let room = |index: usize| {
        let scene = generate(episode_seed(seed, index), robot.footprint.turning_radius());
        scene.into_course(robot.footprint, true, seed).with_context(|| format!("room {index}"))
    };
    (0..count as usize).into_par_iter().map(room).collect()
}

/// The aim is that fewer than 0.1% of commands are late.
pub fn run(settings: &Settings, backend: Backend, seed: u64) -> Result<Report> {
    let (robot, rules) = (&settings.robot, SteeringRules::new(rules_for(&settings.robot.name))?);
    let courses = rooms(robot, settings.robots, seed)?;
    let mut boards: Vec<_> =
        courses.iter().map(|_| InProcess::new(rules.image().clone())).collect();
    let daemon = ChildDaemon::start(settings.program, backend, settings.pilot)?;
    let load = (!settings.job.is_empty())
        .then(|| Load::start(settings.program, settings.job, daemon.address, backend))
        .transpose()?;
    let mut members = Vec::new();
    for ((course, board), boot) in courses.iter().zip(&mut boards).zip(1..) {
        let simulation = Simulation::new(course, robot, board, Conditions::CLEAN, seed, boot)?;
        members.push(Member::connect(simulation, daemon.address)?);
    }
    let tick = Duration::from_millis(robot.tick_ms.into());
    let mut fleet = Fleet::new(members, tick);

    let warm_up_ticks = fleet.warm_up()?;
    log::info!("measuring {} robots for {} s", settings.robots, settings.seconds);
    let before = daemon.usage();
    let span = fleet.measure(Duration::from_secs(settings.seconds.into()))?;
    let usage = before.zip(daemon.usage());
    let job_share = load.map(Load::finish).transpose()?;
    // It goes before the robots do, or it would warn of each link that it loses.
    drop(daemon);

    let figures =
        Figures { settings, tick, warm_up_ticks, span, tally: &fleet.tally, usage, job_share };
    let backend = backend.to_string();
    Ok(Report::new(figures.json(&backend), figures.text(&backend)).met_if(figures.is_met()))
}
