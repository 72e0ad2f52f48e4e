//! `sidestep preset`.

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use serde_json::json;
use sidestep_formats::ROBOT_PRESETS;

use crate::Aim;
use crate::flags::Common;

#[derive(clap::Args)]
pub struct Args {
    /// The robot
    #[arg(ignore_case = true, value_parser = PossibleValuesParser::new(ROBOT_PRESETS.map(|it| it.0)))]
    name: String,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let found = ROBOT_PRESETS.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(&args.name));
    let (name, file) = found.expect("only the presets' names are parsed");
    common.print(&json!({ "name": name, "file": file }), file)
}
