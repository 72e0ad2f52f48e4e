//! `sidestep control`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::json;
use sidestep_daemon::{Authority, Unauthorized};
use sidestep_formats::read_robot;
use sidestep_fuzzy::Backend;
use sidestep_linux::{Control, Host, Settings, check_robot, default_store, run_watchdog};
use sidestep_protocol::Robot;

use crate::Aim;
use crate::flags::{Common, RulesFlag, address, default_daemon};
use crate::output::files::Output;
use crate::process::Interrupts;

/// A connection has no owner until the daemon has accepted it.
const ACCEPT_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Args {
    /// rover, or a robot file with `lidar.model` and `[wheels]`; needed unless one was uploaded
    #[arg(long, value_name = "NAME|FILE")]
    robot: Option<PathBuf>,
    /// The lidar's serial port
    #[arg(long, value_name = "DEVICE")]
    lidar: String,
    /// The serial port of a motor board that runs ros_arduino_bridge
    #[arg(long, value_name = "DEVICE")]
    motors: String,
    /// Where the daemon listens [default: SIDESTEP_DAEMON, or else where `serve` does]
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    connect: Option<SocketAddr>,
    /// Reach the daemon over this serial port instead, at the robot's `link.baud`
    #[arg(long, value_name = "DEVICE", conflicts_with = "connect")]
    link: Option<String>,
    /// Obey a daemon on this machine that a member of this group runs, beside one of your own
    #[arg(long, value_name = "NAME", conflicts_with = "link")]
    group: Option<String>,
    /// Where uploads are kept [default: sidestep/controller.store in your data folder]
    #[arg(long, value_name = "FILE")]
    store: Option<Output>,
    #[command(flatten)]
    rules: RulesFlag,
}

impl Args {
    fn host(&self) -> Result<Host> {
        if let Some(device) = &self.link {
            return Ok(Host::Serial(device.clone()));
        }
        // Were clap to read SIDESTEP_DAEMON, it would be in conflict with --link.
        let address = self.connect.map_or_else(default_daemon, Ok)?;
        let authority = Authority::new(self.group.as_deref())?;
        Ok(Host::Socket(
            address,
            Arc::new(move |ours, theirs| check_host(&authority, ours, theirs)),
        ))
    }

    fn robot(&self) -> Result<Option<Robot>> {
        let Some(path) = &self.robot else { return Ok(None) };
        let robot = read_robot(path)?;
        check_robot(&robot).with_context(|| format!("cannot control {}", path.display()))?;
        Ok(Some(robot))
    }
}

/// Any user could listen at the daemon's address while it is free, and so get the robot.
fn check_host(authority: &Authority, ours: SocketAddr, theirs: SocketAddr) -> Result<(), String> {
    let start = Instant::now();
    loop {
        match authority.check(ours, theirs) {
            Ok(()) | Err(Unauthorized::Remote) => return Ok(()),
            Err(Unauthorized::Unknown) if start.elapsed() < ACCEPT_TIMEOUT => {
                std::thread::sleep(ACCEPT_TIMEOUT / 20);
            }
            Err(cause) => {
                let trusted = authority.describe();
                return Err(format!(
                    "{cause}; this robot obeys {trusted}, and --group adds a group"
                ));
            }
        }
    }
}

/// Runs the watchdog process, which outlives a controller.
pub fn watch() -> Result<Aim> {
    // It must end last, although a service manager signals all processes at once.
    Interrupts::All.catch().map(drop)?;
    Ok(run_watchdog().map(|()| Aim::Met)?)
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let robot = args.robot()?;
    let store = args.store.as_deref().map(PathBuf::from).or_else(default_store);
    let store = store.context("you have no data folder: give --store")?;
    let interrupted = Interrupts::All.catch()?;
    let name = robot.as_ref().map_or("", |robot| &robot.name);
    let control = Control::open(Settings {
        rules: args.rules.load_for_steering(name)?.onboard_image(),
        robot,
        store: store.clone(),
        lidar: args.lidar.clone(),
        motors: args.motors.clone(),
        host: args.host()?,
    })?;

    let (name, store) = (control.robot().name.as_str(), store.display().to_string());
    common.print(
        &json!({ "backend": Backend::Cpu.to_string(), "robot": name, "store": store }),
        &format!("Controlling `{name}`. It stays still until it is armed, and Ctrl-C stops it."),
    )?;
    control.run(interrupted)?;
    Ok(Aim::Met)
}
