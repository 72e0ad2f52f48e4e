//! The options of Python's environments. They are flags, so that those of worlds are written once.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::FromArgMatches;
use sidestep_device::Backend;
use sidestep_formats::read_robot;
use sidestep_tune::batch::Setting;
use sidestep_tune::{Mix, training_courses};

use crate::flags::{Common, seconds};
use crate::worlds::Worlds;

/// The name that they go by among the commands that can be called.
pub const COMMAND: &str = "environment";
const USUAL_WORLDS: usize = 200;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Observation {
    Sectors,
    Ranges,
}

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value = "jackal")]
    robot: PathBuf,
    #[command(flatten)]
    worlds: Worlds,
    #[arg(long, default_value = "clean", ignore_case = true)]
    conditions: Mix,
    #[arg(long, value_parser = seconds)]
    timeout: Option<f32>,
    #[arg(long, default_value = "sectors")]
    observation: Observation,
    /// They step on the pool of whoever steps them.
    #[arg(long, hide = true)]
    threads: Option<u16>,
}

/// The environments that `arguments` describe, and the back end that they ask for.
pub fn environment_setting(
    arguments: &[OsString],
    is_guarded: bool,
) -> Result<(Setting, Option<Backend>)> {
    let matches = crate::call::parser().no_binary_name(true).try_get_matches_from(arguments)?;
    let own = matches.subcommand_matches(COMMAND).unwrap_or(&matches);
    let (args, common) = (Args::from_arg_matches(own)?, Common::from_arg_matches(own)?);
    let robot = read_robot(&args.robot)?;
    let mut courses = training_courses(&args.worlds.read()?, &robot, USUAL_WORLDS, common.seed)?;
    for course in &mut courses {
        course.judging.timeout_s = args.timeout.unwrap_or(course.judging.timeout_s);
    }
    let (flaws, has_sectors) = (args.conditions.flaws(), args.observation == Observation::Sectors);
    Ok((Setting { robot, courses, flaws, is_guarded, has_sectors }, common.chosen_backend()))
}
