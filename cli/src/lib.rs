//! The `sidestep` command, as a library for its binary and for the Python package. It is internal.
#![forbid(unsafe_code)]

mod bind;
mod call;
mod caller;
mod command_line;
mod commands;
mod entrants;
mod environments;
mod flags;
mod jobs;
mod localising;
mod movers;
mod output;
mod pilots;
mod process;
mod ros2;
mod rule_base;
mod target;
mod view;
mod worlds;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use sidestep_formats::claims::{self, Claims};
use sidestep_formats::invocation;
#[cfg(feature = "papers")]
use sidestep_sim::bench::papers;

pub use crate::call::{Call, Returned, callable_flags};
pub use crate::caller::Caller;
pub use crate::commands::operate::{GOAL_RADIUS_M, describe_all as describe_status};
use crate::commands::{
    bench_batch, bench_faults, bench_fleet, bench_fuzzy, bench_guard, bench_locate,
    bench_lookahead, bench_nav, calibrate, check, completions, control, convert, doctor, drive,
    eval, explain, job, operate, plot, preset, replay, serve, sim, tune, upload,
};
#[cfg(feature = "papers")]
use crate::commands::{bench_rbm, bench_soam};
#[cfg(feature = "workloads")]
use crate::commands::{bench_sensors, golomb, kmeans, rbm, soam};
pub use crate::environments::environment_setting;
use crate::flags::Common;
pub use crate::flags::{address, default_daemon, mission, waypoint};
use crate::output::files::claim_arguments;

/// Obstacle avoidance for wheeled robots by interval type-2 fuzzy rules.
///
/// Start with `sidestep drive`. The exit status is 0 when done, 1 when a run missed its aim, and 2
/// for bad input or a missing device.
#[derive(Parser)]
#[command(name = "sidestep", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Everywhere")]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Drive a simulated robot, or a real one by a serial port or ROS 2, to its goal
    Drive(Box<drive::Args>),
    /// Play a sensor log through the controller and the rules, and explain its near misses
    Replay(replay::Args),
    /// Run the daemon, which steers robots on serial ports, sockets and ROS 2, and runs jobs
    Serve(serve::Args),
    /// Let a running daemon's robot move
    Arm(operate::Target),
    /// Stop a running daemon's robots until they are armed again
    Stop(operate::Target),
    /// Send a running daemon's robot to a goal, or through several
    Goal(operate::GoalArgs),
    /// Tell a running daemon where its robot is, or have it look
    Locate(operate::LocateArgs),
    /// Have a running daemon's robot keep a rule base or a robot file
    Upload(upload::Args),
    /// Show a running daemon's robots and jobs
    Status(operate::Daemon),
    /// Be the controller of a robot with a USB lidar and motor board
    Control(control::Args),
    /// Run a simulated robot in real time, behind a serial device, a socket or ROS 2
    Sim(sim::Args),
    /// Print a preset robot's file, to start your own from
    Preset(preset::Args),
    /// Measure how a robot really moves from a log, and write its file
    Calibrate(calibrate::Args),
    /// Evaluate a rule base for each row of a table
    Eval(eval::Args),
    /// Show which rules fire for some inputs, and how strongly
    Explain(explain::Args),
    /// Say what a robot can see and how fast it may go, or look for gaps and conflicts in a rule base
    Check(check::Args),
    /// Write a rule base in another format, unless that would change its answers
    Convert(convert::Args),
    /// Draw a rule base's terms and its control surface
    Plot(plot::Args),
    /// Fit a rule base to a robot, by driving it through many worlds
    Tune(tune::Args),
    /// Cluster points, or the obstacles of a log, by k-means
    #[cfg(feature = "workloads")]
    Kmeans(kmeans::Args),
    /// Find a short Golomb ruler, or several with no difference in common
    #[cfg(feature = "workloads")]
    Golomb(golomb::Args),
    /// Train and use restricted Boltzmann machines, or have one watch a robot's sensors
    #[command(subcommand)]
    #[cfg(feature = "workloads")]
    Rbm(rbm::Command),
    /// Grow a mesh over points, or outline the walls of a log
    #[cfg(feature = "workloads")]
    Soam(soam::Args),
    /// Measure navigation, the guard, the failsafe, inference or another workload
    #[command(subcommand)]
    Bench(Bench),
    /// Check the GPU, NVRTC, SIMD and serial ports, and a robot and its wiring
    Doctor(doctor::Args),
    /// Print a script that completes this command in a shell
    Completions(completions::Args),
    /// Run one job for the daemon that has started this process
    #[command(hide = true)]
    Job(job::Args),
    /// Stop the motors when the controller that has started this process falls silent
    #[command(hide = true, name = sidestep_linux::WATCHDOG_COMMAND)]
    Watchdog,
    /// Stop a ROS 2 robot likewise
    #[cfg(feature = "ros2")]
    #[command(hide = true, name = sidestep_ros2::WATCHDOG_COMMAND)]
    Ros2Watchdog(ros2::WatchdogArgs),
}

#[derive(Subcommand)]
enum Bench {
    /// Drive many worlds, and count how many goals are reached
    Nav(bench_nav::Args),
    /// Try to crash in many worlds, and count how often the guard fails
    Guard(bench_guard::Args),
    /// Drive with a failing link, restarts and bad commands, and check the failsafe
    Faults(bench_faults::Args),
    /// Serve many simulated robots from one daemon, and count the late commands
    Fleet(bench_fleet::Args),
    /// Time the batches of drives that tuning runs, and check them against the simulator
    Batch(bench_batch::Args),
    /// Time a rule base, in batches and one row at a time
    Fuzzy(bench_fuzzy::Args),
    /// Time the search for a robot over a whole map, and count how often a robot finds itself
    Locate(bench_locate::Args),
    /// Time whole ticks of the look-ahead pilot
    Lookahead(bench_lookahead::Args),
    /// Put faults in a log's sensors, and compare `rbm repair` with median filters
    #[cfg(feature = "workloads")]
    Sensors(bench_sensors::Args),
    /// Time the memetic search for Golomb rulers, at the sizes of Pietroń et al.
    #[cfg(feature = "papers")]
    Golomb,
    /// Time the training of RBMs, on the networks of Wicht et al.
    #[cfg(feature = "papers")]
    Rbm(bench_rbm::Args),
    /// Time each phase of surface reconstruction, in the forms of Parigi et al.
    #[cfg(feature = "papers")]
    Soam(bench_soam::Args),
}

/// Whether a command that ran achieved its aim.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Aim {
    Met,
    Missed,
}

impl Aim {
    fn met_if(met: bool) -> Self {
        if met { Self::Met } else { Self::Missed }
    }
}

/// The files that the arguments of `command` name, unless an output is one of the others.
fn claims_of(
    command: &Command,
    parser: &clap::Command,
    matches: &ArgMatches,
) -> anyhow::Result<Claims> {
    let mut claims = Claims::new(match command {
        Command::Tune(args) => args.rewritten(),
        #[cfg(feature = "workloads")]
        Command::Rbm(rbm::Command::Train(args)) => args.rewritten(),
        _ => None,
    });
    claim_arguments(&mut claims, parser, matches)?;
    Ok(claims)
}

fn run(
    Cli { command, common }: Cli,
    parser: &clap::Command,
    matches: &ArgMatches,
) -> anyhow::Result<Aim> {
    claims::begin(claims_of(&command, parser, matches)?);
    process::survive_file_size_limit()?;
    if let Some(threads) = common.threads {
        rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global()?;
    }
    match command {
        Command::Drive(args) => drive::run(&args, &common),
        Command::Replay(args) => replay::run(&args, &common),
        Command::Serve(args) => serve::run(&args, &common),
        Command::Arm(target) => operate::arm(&target, &common),
        Command::Stop(target) => operate::stop(&target, &common),
        Command::Goal(args) => operate::goal(&args, &common),
        Command::Locate(args) => operate::locate(&args, &common),
        Command::Calibrate(args) => calibrate::run(&args, &common),
        Command::Upload(args) => upload::run(&args, &common),
        Command::Status(daemon) => operate::status(&daemon, &common),
        Command::Control(args) => control::run(&args, &common),
        Command::Sim(args) => sim::run(&args, &common),
        Command::Preset(args) => preset::run(&args, &common),
        Command::Eval(args) => eval::run(&args, &common),
        Command::Explain(args) => explain::run(&args, &common),
        Command::Check(args) => check::run(&args, &common),
        Command::Convert(args) => convert::run(&args, &common),
        Command::Plot(args) => plot::run(&args, &common),
        Command::Tune(args) => tune::run(&args, &common),
        #[cfg(feature = "workloads")]
        Command::Kmeans(args) => kmeans::run(&args, &common),
        #[cfg(feature = "workloads")]
        Command::Golomb(args) => golomb::run(&args, &common),
        #[cfg(feature = "workloads")]
        Command::Rbm(command) => rbm::run(&command, &common),
        #[cfg(feature = "workloads")]
        Command::Soam(args) => soam::run(&args, &common),
        Command::Bench(Bench::Batch(args)) => bench_batch::run(&args, &common),
        Command::Bench(Bench::Nav(args)) => bench_nav::run(&args, &common),
        Command::Bench(Bench::Guard(args)) => bench_guard::run(&args, &common),
        Command::Bench(Bench::Faults(args)) => bench_faults::run(&args, &common),
        Command::Bench(Bench::Fleet(args)) => bench_fleet::run(&args, &common),
        Command::Bench(Bench::Fuzzy(args)) => bench_fuzzy::run(&args, &common),
        Command::Bench(Bench::Locate(args)) => bench_locate::run(&args, &common),
        Command::Bench(Bench::Lookahead(args)) => bench_lookahead::run(&args, &common),
        #[cfg(feature = "workloads")]
        Command::Bench(Bench::Sensors(args)) => bench_sensors::run(&args, &common),
        #[cfg(feature = "papers")]
        Command::Bench(Bench::Golomb) => common.report(papers::golomb(&common.bench())?),
        #[cfg(feature = "papers")]
        Command::Bench(Bench::Rbm(args)) => bench_rbm::run(&args, &common),
        #[cfg(feature = "papers")]
        Command::Bench(Bench::Soam(args)) => bench_soam::run(&args, &common),
        Command::Doctor(args) => doctor::run(&args, &common),
        Command::Completions(args) => completions::run(&args, &common),
        Command::Job(args) => job::run(&args, &common),
        Command::Watchdog => control::watch(),
        #[cfg(feature = "ros2")]
        Command::Ros2Watchdog(args) => ros2::watch(&args),
    }
}

/// Runs the command with these `arguments`, and returns its exit status. It takes over the process's
/// signals and log, so call it once. If the process is an interpreter, `script` starts the command anew.
pub fn main(arguments: Vec<OsString>, script: Option<PathBuf>) -> u8 {
    if let Some(script) = &script {
        sidestep_linux::Watchdog::run_by_script(script);
    }
    invocation::set(arguments, script);
    let mut parser = Cli::command();
    let words = operate::shield_places(command_line::words());
    let matches = parser.try_get_matches_from_mut(words).unwrap_or_else(|error| error.exit());
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let log = process::start_logging(matches!(
        cli.command,
        Command::Serve(_) | Command::Control(_) | Command::Sim(_)
    ));
    let result = run(cli, &parser, &matches);
    log.finish();
    match result {
        Ok(Aim::Met) => 0,
        Ok(Aim::Missed) => 1,
        // Whoever reads our output, such as `head`, has had enough.
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|io| io.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            0
        }
        Err(error) => {
            writeln!(std::io::stderr(), "error: {error:#}").unwrap_or(());
            2
        }
    }
}
