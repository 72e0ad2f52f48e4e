//! `sidestep serve`.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use sidestep_daemon::{Daemon, Settings};
use sidestep_protocol::Order;
use sidestep_protocol::operator::DEFAULT_ADDRESS;

use crate::Aim;
use crate::flags::{Common, RulesFlag, address};
use crate::pilots::PilotFlags;
use crate::process::catch_interrupts;
use crate::recordings::{Archive, setup};
use crate::showing::{Gallery, ViewFlags};

#[derive(clap::Args)]
pub struct Args {
    /// A robot's serial port; give it once for each robot
    #[arg(long, value_name = "DEVICE")]
    port: Vec<String>,
    /// The serial ports' baud rate
    #[arg(long, default_value_t = 115_200)]
    baud: u32,
    /// Where robots, and commands such as `arm`, connect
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
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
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
    let archive =
        args.record.as_deref().map(|folder| Archive::create(folder, setup(&rulebook, common)));
    let archive = archive.transpose()?;
    if let Some(archive) = archive.clone() {
        daemon.keep_journals(move |robot| archive.start(robot));
    }
    let interrupted = catch_interrupts(false)?;

    let address = daemon.address().unwrap_or(args.listen);
    if !address.ip().is_loopback() {
        log::warn!("anyone who can reach {address} can connect as a robot");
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
        interrupted()
    };
    let served = daemon.run(rulebook, |_| {}, is_over);
    archive.iter().for_each(|archive| archive.finish());
    served?;
    Ok(Aim::Met)
}
