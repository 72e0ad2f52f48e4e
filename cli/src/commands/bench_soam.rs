//! `sidestep bench soam`.

use std::path::PathBuf;

use anyhow::Result;
use clap::value_parser;
use serde_json::json;
use sidestep_data::{read_mesh, write_mesh};
use sidestep_sim::bench::papers::soam;
use sidestep_soam::lattice;

use crate::Aim;
use crate::flags::Common;
use crate::output::files::Output;

#[derive(clap::Args)]
pub struct Args {
    /// A closed surface [default: a lattice of genus 22]
    points: Option<PathBuf>,
    /// How many times longer than thick the lattice's bars are
    #[arg(long, value_name = "N", default_value_t = 60, conflicts_with = "points")]
    #[arg(value_parser = value_parser!(u8).range(2..=64))]
    slenderness: u8,
    /// Write the lattice, as .ply, .obj or .off, and time nothing
    #[arg(long, value_name = "MESH", conflicts_with = "points")]
    save: Option<Output>,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    if let Some(path) = &args.save {
        write_mesh(path, &lattice(args.slenderness))?;
        common.print(&json!({ "backend": "cpu" }), &format!("Wrote {}.", path.display()))?;
        return Ok(Aim::Met);
    }
    let input = args.points.as_deref().map_or_else(|| Ok(lattice(args.slenderness)), read_mesh)?;
    common.report(soam(input, &common.bench())?)
}
