//! `sidestep serve`.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::value_parser;
use serde_json::json;
use sidestep_daemon::jobs::{Service, Terms};
use sidestep_daemon::{Authority, Daemon, Settings};
use sidestep_protocol::Order;
use sidestep_protocol::operator::DEFAULT_ADDRESS;
use sidestep_replay::RecordingFolder;
use sidestep_view::DaemonView;

use crate::Aim;
use crate::flags::{Common, RulesFlag, address};
use crate::jobs::{KINDS, KeyFlag};
use crate::localising::LocalisingFlags;
use crate::pilots::PilotFlags;
use crate::process::Interrupts;
use crate::ros2::{DutyFlags, Node, TopicFlags};
use crate::view::{REAL_HINT, ViewFlags};

#[derive(clap::Args)]
pub struct Args {
    /// A robot's serial port; give it once for each robot
    #[arg(long, value_name = "DEVICE")]
    port: Vec<String>,
    /// The serial ports' baud rate
    #[arg(long, default_value_t = 115_200)]
    baud: u32,
    /// Where robots, jobs and commands such as `arm` connect; beyond loopback, it needs --key-file
    #[arg(long, value_name = "ADDRESS", env = "SIDESTEP_DAEMON")]
    #[arg(default_value = DEFAULT_ADDRESS, value_parser = address)]
    listen: SocketAddr,
    /// Let this group's members arm, steer and upload, beside the daemon's own user
    #[arg(long, value_name = "NAME")]
    group: Option<String>,
    /// Arm each robot when it first connects, unless a stop holds for it
    #[arg(long)]
    arm: bool,
    /// Record each robot's connection, to a file of its own in this folder
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    #[command(flatten)]
    view: ViewFlags,
    #[command(flatten)]
    steering: PilotFlags,
    #[command(flatten)]
    rules: RulesFlag,
    #[command(flatten)]
    localising: LocalisingFlags,
    #[command(flatten)]
    key: KeyFlag,
    /// The most jobs to hold, with the one that runs; 0 refuses them all
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = value_parser!(u16).range(..=32))]
    job_queue: u16,
    /// The largest input of a job, in MiB
    #[arg(long, value_name = "N", default_value_t = 4096)]
    job_mib: u32,
    /// Serve a ROS 2 robot too, whenever it turns up
    #[arg(long, help_heading = "ROS 2", requires = "robot")]
    ros2: bool,
    /// That robot: a preset, or a robot file
    #[arg(long, help_heading = "ROS 2", value_name = "NAME|FILE", requires = "ros2")]
    robot: Option<PathBuf>,
    #[command(flatten)]
    duty: DutyFlags,
    #[command(flatten)]
    topics: TopicFlags,
}

fn job_settings(args: &Args) -> Result<Terms> {
    let key = args.key.load()?;
    ensure!(
        key.is_some() || args.listen.ip().to_canonical().is_loopback(),
        "listening on {} needs a shared key: make one with `openssl rand -hex 32 > sidestep.key`, \
         and name it with --key-file",
        args.listen
    );
    let program = sidestep_formats::invocation::program()
        .context("cannot find this program, which runs jobs")?;
    let kinds = KINDS.iter().map(|kind| kind.name).collect();
    Ok(Terms { program, kinds, key, most_jobs: args.job_queue, most_mib: args.job_mib })
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let job_settings = job_settings(args)?;
    let rulebook = args.rules.load_for_any_robot(&args.steering, common)?;
    let backend = rulebook.backend();
    let pilot = Order::Pilot(args.steering.pilot.checked(rulebook.rules())?);
    // A robot that steers itself may be moving already.
    let opening_orders = if args.arm { vec![pilot, Order::Arm] } else { vec![Order::Stop, pilot] };
    let mut daemon = Daemon::open(Settings {
        ports: args.port.clone(),
        baud: args.baud,
        listen: Some(args.listen),
        authority: Authority::new(args.group.as_deref())?,
        stops_folder: Some(dirs::state_dir().unwrap_or_default().join("sidestep/stops")),
        opening_orders,
        overrides_kept_rules: args.rules.is_given(),
        localising: args.localising.load(common)?,
    })?;
    daemon.take_jobs(Service::start(job_settings).context("cannot start the queue of jobs")?);
    let recordings = args
        .record
        .as_deref()
        .map(|folder| RecordingFolder::create(folder, &rulebook, common.seed));
    let recordings = recordings.transpose()?;
    if let Some(recordings) = &recordings {
        let (for_journals, for_warnings) = (recordings.clone(), recordings.clone());
        daemon.keep_journals(move |robot| for_journals.start(robot));
        daemon.add_warnings(move || for_warnings.faults());
    }
    let interrupted = Interrupts::All.catch()?;
    let start =
        |robot| Node::start((&args.topics, &args.duty), robot, &args.rules, None, &mut daemon);
    let node = args.robot.as_deref().map(start).transpose()?;

    let address = daemon.address().unwrap_or(args.listen);
    if !address.ip().is_loopback() {
        log::warn!(
            "anyone who can reach {address} can connect as a robot, and nothing is encrypted"
        );
    }
    let title = format!("Daemon on {address}");
    let live = args.view.start(daemon.take_pending_orders(), REAL_HINT)?;
    let view = DaemonView::open(&title, &mut daemon, &rulebook, None, live);
    let hint = if args.arm { "" } else { " Robots stay still until `sidestep arm`." };
    common.print(
        &json!({
            "backend": backend.to_string(),
            "listen": address.to_string(),
            "ports": args.port,
            "view": view.as_deref().and_then(DaemonView::address),
        }),
        &format!("Serving on {address}, with the {backend} back end.{hint}"),
    )?;
    let is_over = || {
        recordings.iter().for_each(|recordings| recordings.report());
        interrupted() || node.as_ref().is_some_and(Node::has_failed)
    };
    let served = daemon.run(rulebook, |_| {}, is_over);
    let left = node.map(Node::finish);
    view.iter().for_each(|view| view.end(&served));
    let recorded = recordings.map(|recordings| recordings.finish());
    served?;
    if let Some(missed_stop) = left.transpose()?.flatten() {
        bail!(missed_stop);
    }
    recorded.transpose()?;
    Ok(Aim::Met)
}
