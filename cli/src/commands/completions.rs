//! `sidestep completions`.

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::{Shell, generate};

use crate::{Aim, Cli};

#[derive(clap::Args)]
pub struct Args {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: &Args) -> Result<Aim> {
    // Writing straight to a pipe that has been closed would panic.
    let mut script = Vec::new();
    generate(args.shell, &mut Cli::command(), "sidestep", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(Aim::Met)
}
