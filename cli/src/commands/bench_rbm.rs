//! `sidestep bench rbm`.

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use sidestep_sim::bench::papers::{RbmTable, rbm, rbm_networks};

use crate::Aim;
use crate::flags::Common;

#[derive(clap::Args)]
pub struct Args {
    /// Time only this network; may be repeated
    #[arg(long, value_name = "NAME")]
    #[arg(value_parser = PossibleValuesParser::new(rbm_networks()))]
    network: Vec<String>,
    /// Time each rung from plain loops to the tuned path, on the processor
    #[arg(long, conflicts_with = "fft")]
    ladder: bool,
    /// Time full convolutions, direct and by FFT, on one thread
    #[arg(long, conflicts_with = "network")]
    fft: bool,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let table = match (args.ladder, args.fft) {
        (true, _) => RbmTable::Ladder,
        (_, true) => RbmTable::Convolutions,
        _ => RbmTable::Epochs,
    };
    common.report(rbm(table, &args.network, &common.bench())?)
}
