//! `sidestep serve`.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use serde_json::json;
use sidestep_daemon::{Daemon, Settings};
use sidestep_jobs::{Service, Terms};
use sidestep_protocol::Order;
use sidestep_protocol::operator::DEFAULT_ADDRESS;

use crate::Aim;
use crate::flags::{Common, RulesFlag, address};
use crate::jobs::{KINDS, KeyFlag};
use crate::pilots::PilotFlags;
use crate::process::Interrupts;
use crate::recordings::{Archive, setup};
use crate::ros2::{DutyFlags, Node, TopicFlags};
use crate::showing::{Gallery, ViewFlags};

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
    /// Arm each robot when it first connects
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
    key: KeyFlag,
    /// The most jobs to hold, with the one that runs; 0 refuses them all
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = value_parser!(u16).range(..=32))]
    job_queue: u16,
    /// The largest input of a job, in MiB
    #[arg(long, value_name = "N", default_value_t = 4096)]
    job_mib: u32,
    /// Serve a ROS 2 robot too, whenever it turns up
    #[arg(long, help_heading = "ROS 2")]
    ros2: bool,
    /// That robot: a preset, or a robot file
    #[arg(long, help_heading = "ROS 2", default_value = "jackal", value_name = "NAME|FILE")]
    #[arg(requires = "ros2")]
    robot: PathBuf,
    #[command(flatten)]
    duty: DutyFlags,
    #[command(flatten)]
    topics: TopicFlags,
}

fn job_terms(args: &Args) -> Result<Terms> {
    let key = args.key.load()?;
    ensure!(
        key.is_some() || args.listen.ip().to_canonical().is_loopback(),
        "listening on {} needs a shared key: make one with `openssl rand -hex 32 > sidestep.key`, \
         and name it with --key-file",
        args.listen
    );
    let program = std::env::current_exe().context("cannot find this program, which runs jobs")?;
    let kinds = KINDS.iter().map(|kind| kind.name).collect();
    Ok(Terms { program, kinds, key, most_jobs: args.job_queue, most_mib: args.job_mib })
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let job_terms = job_terms(args)?;
    let rulebook = args.rules.load_for_any_robot(&args.steering, common)?;
    let backend = rulebook.backend();
    let pilot = Order::Pilot(args.steering.pilot.checked(rulebook.rules())?);
    // A robot that steers itself may be moving already.
    let opening_orders = if args.arm { vec![pilot, Order::Arm] } else { vec![Order::Stop, pilot] };
    let mut daemon = Daemon::open(Settings {
        ports: args.port.clone(),
        baud: args.baud,
        listen: Some(args.listen),
        opening_orders,
        overrides_kept_rules: args.rules.is_given(),
    })?;
    daemon.take_jobs(Service::start(job_terms).context("cannot start the queue of jobs")?);
    let archive =
        args.record.as_deref().map(|folder| Archive::create(folder, setup(&rulebook, common)));
    let archive = archive.transpose()?;
    if let Some(archive) = archive.clone() {
        daemon.keep_journals(move |robot| archive.start(robot));
    }
    // A ROS 2 robot has no failsafe of ours outside this process, so a hang-up must stop it too.
    let interrupted = if args.ros2 { Interrupts::All } else { Interrupts::Usual }.catch()?;
    let start =
        || Node::start((&args.topics, &args.duty), &args.robot, &args.rules, None, &mut daemon);
    let node = args.ros2.then(start).transpose()?;

    let address = daemon.address().unwrap_or(args.listen);
    if !address.ip().is_loopback() {
        log::warn!(
            "anyone who can reach {address} can connect as a robot, and nothing is encrypted"
        );
    }
    let title = format!("Daemon on {address}");
    let gallery = Gallery::open(&title, &mut daemon, &rulebook, None, &args.view)?;
    let hint = if args.arm { "" } else { " Robots stay still until `sidestep arm`." };
    common.print(
        &json!({
            "backend": backend.to_string(),
            "listen": address.to_string(),
            "ports": args.port,
            "view": gallery.as_deref().and_then(Gallery::address),
        }),
        &format!("Serving on {address}, with the {backend} back end.{hint}"),
    )?;
    let is_over = || {
        archive.iter().for_each(|archive| archive.report());
        interrupted() || node.as_ref().is_some_and(Node::has_failed)
    };
    let served = daemon.run(rulebook, |_| {}, is_over);
    let left = node.map(Node::finish);
    gallery.iter().for_each(|gallery| gallery.end(&served));
    archive.iter().for_each(|archive| archive.finish());
    served?;
    left.transpose()?;
    Ok(Aim::Met)
}
