//! `sidestep job`, which is hidden: the process in which a daemon runs one job.

use anyhow::{Context, Result};
use sidestep_device::Progress;
use sidestep_protocol::jobs as wire;
use sidestep_protocol::operator::text;

use crate::Aim;
use crate::flags::Common;
use crate::jobs::{KINDS, to_wire};

#[derive(clap::Args)]
pub struct Args {
    kind: String,
    /// The length of its input
    bytes: usize,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let kind = KINDS.iter().find(|kind| kind.name == args.kind);
    let kind = kind.with_context(|| format!("there is no job `{}`", args.kind))?;
    sidestep_daemon::jobs::work(args.bytes, |input, reporter, output| {
        let mut watch = |Progress { done, total, figure }, note: &str| {
            let mut progress = wire::Progress::default();
            (progress.done, progress.total, progress.figure) = (done, total, figure);
            progress.note = text(note);
            reporter.report(progress)
        };
        (kind.run)(input, common, &mut watch, output)
            .map(to_wire)
            .map_err(|error| format!("{error:#}"))
    })?;
    Ok(Aim::Met)
}
