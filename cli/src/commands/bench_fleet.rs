//! `sidestep bench fleet`: one daemon, and many simulated robots in real time.
//!
//! The robots all run on this thread, so that a second core is left to the daemon. When the thread
//! is slow to read a command, that counts against the daemon, never for it.

mod daemon;
mod figures;
mod fleet;
mod load;
mod member;
mod tally;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use rayon::prelude::*;
use sidestep_formats::{SteeringRules, read_robot, rules_for};
use sidestep_protocol::{PilotKind, Robot};
use sidestep_sim::{Conditions, LocalBoard, Simulation};
use sidestep_world::{Course, generate};

use self::daemon::ChildDaemon;
use self::figures::Figures;
use self::fleet::Fleet;
use self::load::Load;
use self::member::Member;
use super::episodes::episode_seed;
use crate::Aim;
use crate::flags::{Common, PilotChoice};

#[derive(clap::Args)]
pub struct Args {
    /// How many robots
    #[arg(long, value_name = "N", default_value_t = 200)]
    #[arg(value_parser = value_parser!(u32).range(1..=900))]
    robots: u32,
    /// For how long they are measured
    #[arg(long, value_name = "S", default_value_t = 60)]
    #[arg(value_parser = value_parser!(u32).range(1..=86_400))]
    seconds: u32,
    /// A preset or a robot file, of which that many must fit in one core
    #[arg(long, default_value = "burger", value_name = "NAME|FILE")]
    robot: PathBuf,
    /// Who steers; the onboard pilot gets no commands to time
    #[arg(long, default_value = "host", ignore_case = true)]
    pilot: PilotChoice,
    /// A command for the daemon to run meanwhile, on the same back end, again whenever it ends
    #[arg(last = true, value_name = "JOB")]
    job: Vec<String>,
}

fn rooms(robot: &Robot, count: u32, seed: u64) -> Result<Vec<Course>> {
    let room = |index: usize| {
        let scene = generate(episode_seed(seed, index), robot.footprint.turning_radius());
        scene.into_course(robot.footprint, true, seed).with_context(|| format!("room {index}"))
    };
    (0..count as usize).into_par_iter().map(room).collect()
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let robot = read_robot(&args.robot)?;
    let rules = SteeringRules::new(rules_for(&robot.name))?;
    ensure!(
        args.pilot.checked(&rules)? != PilotKind::Onboard,
        "the daemon sends the onboard pilot no commands, so there is nothing to time"
    );
    let courses = rooms(&robot, args.robots, common.seed)?;
    let mut boards: Vec<_> =
        courses.iter().map(|_| LocalBoard::new(rules.image().clone())).collect();
    let daemon = ChildDaemon::start(common.steering_backend(), args.pilot)?;
    let load = (!args.job.is_empty())
        .then(|| Load::start(&args.job, daemon.address(), common.steering_backend()))
        .transpose()?;
    let mut members = Vec::new();
    for ((course, board), boot) in courses.iter().zip(&mut boards).zip(1..) {
        let simulation =
            Simulation::new(course, &robot, board, Conditions::CLEAN, common.seed, boot)?;
        members.push(Member::connect(simulation, daemon.address())?);
    }
    let tick = Duration::from_millis(robot.tick_ms.into());
    let mut fleet = Fleet::new(members, tick);

    let warm_up_ticks = fleet.warm_up()?;
    log::info!("measuring {} robots for {} s", args.robots, args.seconds);
    let before = daemon.usage();
    let span = fleet.measure(Duration::from_secs(args.seconds.into()))?;
    let usage = before.zip(daemon.usage());
    let job_share = load.map(Load::finish).transpose()?;
    // It goes before the robots do, or it would warn of each link that it loses.
    drop(daemon);

    let figures =
        Figures { args, tick, warm_up_ticks, span, tally: &fleet.tally, usage, job_share };
    let backend = common.steering_backend().to_string();
    common.print(&figures.json(&backend), &figures.text(&backend))?;
    Ok(figures.aim())
}
