//! `sidestep control`.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;
use sidestep_formats::read_robot;
use sidestep_fuzzy::Backend;
use sidestep_linux::{Control, Host, Settings, check_robot, default_store};

use crate::Aim;
use crate::flags::{Common, RulesFlag, address, onboard_image, usual_daemon};
use crate::process::Interrupts;

#[derive(clap::Args)]
pub struct Args {
    /// rover, or a robot file with `lidar.model` and `[wheels]`
    #[arg(long, default_value = "rover", value_name = "NAME|FILE")]
    robot: PathBuf,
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
    /// Where uploads are kept [default: sidestep/controller.store in your data folder]
    #[arg(long, value_name = "FILE")]
    store: Option<PathBuf>,
    #[command(flatten)]
    rules: RulesFlag,
}

impl Args {
    fn host(&self) -> Result<Host> {
        Ok(match (&self.link, self.connect) {
            (Some(device), _) => Host::Serial(device.clone()),
            (None, Some(address)) => Host::Socket(address),
            // Were clap to read SIDESTEP_DAEMON, it would be in conflict with --link.
            (None, None) => Host::Socket(usual_daemon()?),
        })
    }
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let robot = read_robot(&args.robot)?;
    check_robot(&robot).with_context(|| format!("cannot control {}", args.robot.display()))?;
    let store = args.store.clone().or_else(default_store);
    let store = store.context("you have no data folder: give --store")?;
    let interrupted = Interrupts::All.catch()?;
    let control = Control::open(Settings {
        rules: onboard_image(&args.rules.load_for_steering(&robot.name)?)?,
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
