//! `sidestep upload`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use sidestep_client::{Client, RobotStatus};
use sidestep_formats::check_fit;
use sidestep_formats::{RobotOrRules, read_robot_or_rules};
use sidestep_protocol::{Order, Robot, Upload};

use super::operate::{Target, show};
use crate::Aim;
use crate::bind::BindFlag;
use crate::flags::Common;

/// Long enough for a robot to restart, and for its port to be opened again.
const RESTART_TIMEOUT: Duration = Duration::from_secs(8);

#[derive(clap::Args)]
pub struct Args {
    /// A rule base, a robot file, or a preset robot
    #[arg(value_name = "FILE")]
    file: PathBuf,
    #[command(flatten)]
    bind: BindFlag,
    #[command(flatten)]
    target: Target,
}

fn status(client: &mut Client, id: Option<u32>) -> Result<Option<RobotStatus>> {
    Ok(client.status()?.robots.into_iter().find(|robot| id.is_none_or(|id| id == robot.id)))
}

/// Has the robot keep `robot`, and waits until it has restarted with that.
fn describe(client: &mut Client, id: Option<u32>, robot: Robot) -> Result<()> {
    let boot = |status: &RobotStatus| status.reading.map(|reading| reading.stamp.boot);
    let (before, name, baud) =
        (status(client, id)?.and_then(|status| boot(&status)), robot.name.clone(), robot.link.baud);
    client.order(id, Order::Robot(robot))?;
    let start = Instant::now();
    let is_back = |now: RobotStatus| {
        boot(&now) != before && now.reading.is_some_and(|reading| reading.session != 0)
    };
    while !status(client, id)?.is_some_and(is_back) {
        if start.elapsed() > RESTART_TIMEOUT {
            log::warn!(
                "the robot has kept `{name}`, but is not back; its link now runs at {baud} baud"
            );
            break;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(())
}

pub fn run(Args { file, bind, target }: &Args, common: &Common) -> Result<Aim> {
    let failed = || format!("{} was not uploaded", file.display());
    let mut client;
    match read_robot_or_rules(file)? {
        RobotOrRules::Robot(robot) => {
            ensure!(!bind.is_given(), "{} is a robot, and --bind is for rules", file.display());
            client = target.daemon.connect()?;
            describe(&mut client, target.id, *robot).with_context(failed)?;
        }
        RobotOrRules::Rules(rules) => {
            let rules = bind.apply(rules.logged(), file)?;
            check_fit(rules.image()).map_err(anyhow::Error::msg).with_context(failed)?;
            client = target.daemon.connect()?;
            Upload::steps(rules.image(), true)
                .try_for_each(|step| client.order(target.id, Order::Upload(step)))
                .with_context(failed)?;
        }
    }
    log::info!("the robot has kept {}", file.display());
    show(client.status()?, target.id, common)
}
