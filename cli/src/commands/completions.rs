//! `sidestep completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::{Shell, generate};
use serde_json::json;

use crate::flags::Common;
use crate::{Aim, Cli};

#[derive(clap::Args)]
pub struct Args {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    // Writing straight to a pipe that has been closed would panic.
    let mut script = Vec::new();
    generate(args.shell, &mut Cli::command(), "sidestep", &mut script);
    let script = String::from_utf8(script)?;
    common.print(&json!({ "script": script }), &script)
}
