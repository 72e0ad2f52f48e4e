//! `drive`, `bench nav`, `tune` and `replay`, for a program that calls them in its own process.
//!
//! They take the command's own arguments, so each option, default and check is written once. They print
//! nothing, and leave the process's signals, log and threads alone.

use anyhow::{Result, bail};
use clap::{ArgAction, Args, CommandFactory, FromArgMatches};
use sidestep_data::report::Report;
use sidestep_fuzzy::RuleBase;
use sidestep_sim::bench::nav::{Run, Shard};

use crate::commands::{bench_nav, drive, replay, tune};
use crate::flags::Common;
use crate::{Bench, Caller, Cli, Command, claims_of, environments};

/// The flags that need a process of their own, since they serve, catch signals or print. So do those of ROS 2.
const NOT_CALLED: [&str; 10] =
    ["help", "json", "view", "view-port", "port", "baud", "via", "key-file", "play", "verify"];

/// The command line, but that `tune` may return its rules and write none, and that it has environments.
pub(crate) fn parser() -> clap::Command {
    Cli::command()
        .mut_subcommand("tune", |tune| tune.mut_arg("out", |out| out.required(false)))
        .subcommand(environments::Args::augment_args(clap::Command::new(environments::COMMAND)))
}

/// The long name of each flag that a call of `command` may have, and whether it is a switch.
pub fn callable_flags(command: &[String]) -> Vec<(String, bool)> {
    let mut cli = parser();
    // This gives each command the common flags that it has not hidden.
    cli.build();
    let inner = command.iter().try_fold(&cli, |outer, name| outer.find_subcommand(name));
    let flags = inner.into_iter().flat_map(clap::Command::get_arguments);
    flags
        .filter(|flag| !flag.is_hide_set() && flag.get_help_heading() != Some("ROS 2"))
        .filter_map(|flag| {
            Some((flag.get_long()?, matches!(flag.get_action(), ArgAction::SetTrue)))
        })
        .filter(|(name, _)| !NOT_CALLED.contains(name))
        .map(|(name, is_switch)| (name.into(), is_switch))
        .collect()
}

/// A command whose arguments have been checked.
pub struct Call {
    command: Command,
    common: Common,
}

/// What a call gives.
pub enum Returned {
    /// The report of a drive, a benchmark or a replay.
    Report(Report),
    /// That of tuning, and the better rules.
    Tuned(Report, RuleBase),
    /// The runs of one shard of a benchmark, for [`Call::merge`].
    Shard(Vec<u8>),
}

impl Call {
    /// Parses the caller's arguments, and refuses an output that is one of the inputs that they name.
    pub fn new(caller: Caller) -> Result<Self> {
        let mut parser = parser().no_binary_name(true);
        let matches = parser.try_get_matches_from_mut(&caller.arguments)?;
        let Cli { command, common } = Cli::from_arg_matches(&matches)?;
        claims_of(&command, &parser, &matches)?;
        Ok(Self { command, common: common.called_by(caller) })
    }

    /// The threads that it asks for. The work runs on whichever pool is current.
    pub fn threads(&self) -> Option<u16> {
        self.common.threads
    }

    /// Does the work.
    pub fn run(&self) -> Result<Returned> {
        let common = &self.common;
        Ok(Returned::Report(match &self.command {
            Command::Drive(args) => drive::simulate(args, common)?,
            Command::Replay(args) => replay::explain(args, common)?,
            Command::Tune(args) => {
                return tune::search(args, common).map(|(it, rules)| Returned::Tuned(it, rules));
            }
            _ => bench_nav::compare(self.benchmark()?, common)?,
        }))
    }

    /// Makes only the runs of the shard with this `index`, of a benchmark that has `count`.
    pub fn run_shard(&self, index: usize, count: usize) -> Result<Returned> {
        let runs =
            bench_nav::run_shard(self.benchmark()?, &self.common, Shard::new(index, count)?)?;
        Ok(Returned::Shard(postcard::to_extend(&runs, Vec::new())?))
    }

    /// Reports on a benchmark from all of its `shards`, in order.
    pub fn merge(&self, shards: &[Vec<u8>]) -> Result<Returned> {
        let shards = shards.iter().map(|bytes| postcard::from_bytes::<Vec<Run>>(bytes));
        let runs = Shard::merge(&shards.collect::<Result<Vec<_>, _>>()?)?;
        bench_nav::report(self.benchmark()?, &self.common, runs).map(Returned::Report)
    }

    fn benchmark(&self) -> Result<&bench_nav::Args> {
        let Command::Bench(Bench::Nav(args)) = &self.command else {
            bail!("that command needs a process of its own");
        };
        Ok(args)
    }
}
