//! `sidestep replay`.

mod log_flags;
mod window;

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use sidestep_data::report::Report;
use sidestep_protocol::{Goal, Point};
use sidestep_replay::{Explanation, Player, play, verify_file};
use sidestep_view::ReportFile;

pub use self::log_flags::LogFlags;
pub use self::window::Window;
use super::operate::GOAL_RADIUS_M;
use crate::Aim;
use crate::flags::{Common, RulesFlag, address, default_daemon, point};
use crate::localising::read_map;
use crate::output::files::Output;
use crate::process::Interrupts;
use crate::view::title;

#[derive(clap::Args)]
pub struct Args {
    /// A ROS 1 or ROS 2 bag (.bag, .mcap, .db3 or a folder of parts), a CARMEN log, or a table of
    /// ranges
    log: PathBuf,
    #[command(flatten)]
    reading: LogFlags,
    #[command(flatten)]
    rules: RulesFlag,
    /// Write a row for each scan
    #[arg(long, value_name = "FILE.csv")]
    out: Option<Output>,
    /// Write a web page that plays the log, and shows what the rules made of it
    #[arg(long, value_name = "FILE.html")]
    report: Option<Output>,
    /// Find the robot on this ROS map, and give the corrected poses in its frame
    #[arg(long, value_name = "MAP.yaml")]
    map: Option<PathBuf>,
    /// Write a ROS map of the scans, with its image beside it
    #[arg(long, value_name = "MAP.yaml")]
    map_out: Option<Output>,
    #[command(flatten)]
    window: Window,
    /// The goal, in the log's odometry frame [default: straight ahead]
    #[arg(long, value_name = "X,Y", allow_hyphen_values = true, value_parser = point)]
    goal: Option<Point>,
    /// Repeat all of a recording of ours, and exit with 1 if any command differs or it has a gap
    #[arg(long)]
    verify: bool,
    /// Run these rules too, and show where the two disagree most
    #[arg(long, value_name = "RULES")]
    compare: Option<PathBuf>,
    /// The bind file of those [default: by-name]
    #[arg(long, value_name = "FILE", requires = "compare")]
    compare_bind: Option<PathBuf>,
    /// Play it to a running daemon instead, as a robot, at the log's own pace [default: where
    /// `serve` listens]
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    #[arg(conflicts_with_all = ["out", "report", "verify", "compare", "map", "map_out"])]
    play: Option<Option<SocketAddr>>,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let window_s = args.window.times_s()?;
    if let Some(daemon) = args.play {
        let (log, daemon) =
            (args.reading.open(&args.log)?, daemon.map_or_else(default_daemon, Ok)?);
        let onboard = args.rules.load_for_steering(&log.robot().name)?.onboard_image();
        let goal =
            args.goal.map_or(Goal::Wander, |point| Goal::Reach { point, within_m: GOAL_RADIUS_M });
        let player = Player::new(log.robot(), &onboard, goal, rand::random())?;
        return common.report(play(
            (&log, &args.log),
            window_s,
            player,
            daemon,
            Interrupts::Usual.catch()?,
        )?);
    }
    if !args.verify {
        return common.report(explain(args, common)?);
    }
    let rules = args.rules.is_given().then(|| args.rules.load_for_steering("")).transpose()?;
    let verified = verify_file(&args.log, rules, common.chosen_backend())?;
    let Report { mut json, text, .. } = match explain(args, common) {
        // A recording that ends before its first scan still has a verdict.
        Err(error)
            if args.out.is_none()
                && args.report.is_none()
                && args.compare.is_none()
                && args.map_out.is_none() =>
        {
            log::warn!("{error:#}");
            Report::new(json!({ "scans": 0, "skipped": 0, "duration_s": 0.0 }), String::new())
        }
        explained => explained?,
    };
    for (name, value) in verified.json.as_object().into_iter().flatten() {
        json[name] = value.clone();
    }
    let text = format!("{}\n\n{}", text.trim_end(), verified.text).trim_start().into();
    common.report(Report { json, text, ..verified })
}

pub fn explain(args: &Args, common: &Common) -> Result<Report> {
    let log = args.reading.open(&args.log)?;
    let other =
        args.compare.clone().map(|rules| RulesFlag::new(Some(rules), args.compare_bind.clone()));
    let flags = [&args.rules].into_iter().chain(&other);
    let explanation = Explanation {
        rules: flags
            .map(|flag| flag.or_lent(common).load_for_steering(&log.robot().name))
            .collect::<Result<_>>()?,
        backend: common.steering_backend(),
        goal: args.goal,
        window_s: args.window.times_s()?,
        table: args.out.as_deref(),
        keeps_table: common.caller.is_some(),
        page: ReportFile::if_wanted(args.report.as_deref(), common.keeps_page())?
            .map(|page| (page, title(&args.log))),
        map: args
            .map
            .as_deref()
            .map(|path| read_map(path, common))
            .transpose()?
            .map(|(map, _)| map),
        map_out: args.map_out.as_deref(),
        cancellation: common.cancellation(),
    };
    explanation.run(&log, &args.log)
}
