//! `sidestep replay`.

mod log_flags;
mod page;
mod play;
mod report;
mod rows;
mod verify;
mod window;

use std::net::SocketAddr;
use std::ops::ControlFlow;
#[cfg(feature = "workloads")]
use std::path::Path;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;
use sidestep_data::{Entry, Log, Tally};
use sidestep_formats::{SteeringRules, default_rules};
use sidestep_protocol::Point;
use sidestep_replay::{Adviser, Findings, Replay, Step};
use sidestep_view::Origin;

pub use self::log_flags::LogFlags;
use self::rows::Rows;
pub use self::window::Window;
use crate::Aim;
use crate::flags::{Common, RulesFlag, address, point};
use crate::output::files::Output;
use crate::record::Report;
use crate::showing::{ReportFile, stage, title};

/// Reading goes on this long after `--to`, since a log's times may be a little out of order.
const OVERRUN_S: f64 = 2.0;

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
    #[arg(conflicts_with_all = ["out", "report", "verify", "compare"])]
    play: Option<Option<SocketAddr>>,
}

impl Args {
    /// Our rules, and any that they are compared with.
    fn advisers(&self, log: &Log, common: &Common) -> Result<Vec<Adviser>> {
        let other = self.compare.clone().map(|rules| RulesFlag::new(Some(rules)));
        let other = other.map(|flag| flag.bound_by(self.compare_bind.clone()));
        let ready = |flag: &RulesFlag| {
            let rules = flag.load_for_steering(&log.robot().name)?;
            Ok(Adviser::new(&rules, log.robot(), common.steering_backend())?)
        };
        [&self.rules].into_iter().chain(&other).map(ready).collect()
    }
}

/// Every place outside the robot that a log's scans hit, in its odometry frame.
#[cfg(feature = "workloads")]
pub fn returns(path: &Path, flags: &LogFlags, window: &Window) -> Result<Vec<Point>> {
    let window_s = window.times_s()?;
    let (log, mut places) = (flags.open(path)?, Vec::new());
    play(&log, Vec::new(), None, *window_s.end(), |step| {
        if !window_s.contains(&step.time_s) {
            return;
        }
        let (body, points) = (step.pose.frame(), step.returns.iter().map(|found| found.point));
        let outside =
            points.filter(|&point| !log.knows_robot() || log.robot().footprint.gap(point) >= 0.0);
        places.extend(outside.map(|point| body.to_outer(point)));
    })?;
    Ok(places)
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    args.window.times_s()?;
    if let Some(daemon) = args.play {
        return play::run(&args.reading.open(&args.log)?, daemon, args, common);
    }
    if !args.verify {
        let Report { json, text, .. } = explain(args, common)?;
        common.print(&json, &text)?;
        return Ok(Aim::Met);
    }
    let verified = verify::run(&args.log, &args.rules, common)?;
    let (mut json, text) = match explain(args, common) {
        // A recording that ends before its first scan still has a verdict.
        Err(error) if args.out.is_none() && args.report.is_none() && args.compare.is_none() => {
            log::warn!("{error:#}");
            (json!({ "scans": 0, "skipped": 0, "duration_s": 0.0 }), String::new())
        }
        explained => explained.map(|told| (told.json, told.text))?,
    };
    for (name, value) in verified.json.as_object().into_iter().flatten() {
        json[name] = value.clone();
    }
    common.print(&json, format!("{}\n\n{}", text.trim_end(), verified.text).trim_start())?;
    Ok(verified.aim)
}

/// What the log's scans show.
fn explain(args: &Args, common: &Common) -> Result<Report> {
    let window_s = args.window.times_s()?;
    let log = args.reading.open(&args.log)?;
    let mut page = args.report.as_deref().map(ReportFile::new).transpose()?;
    let rows = args.out.as_deref().map(|out| Rows::create(out, &log, args.compare.is_some()));
    let mut rows = rows.transpose()?;
    let mut findings = Findings::new(log.robot().base.top, log.knows_robot());
    let tally = play(&log, args.advisers(&log, common)?, args.goal, *window_s.end(), |step| {
        if window_s.contains(&step.time_s) {
            findings.add(step);
            rows.iter_mut().for_each(|rows| rows.add(step));
            page.iter_mut()
                .for_each(|file| page::add(&mut file.report_frames, step, &findings, args.goal));
        }
    })?;
    ensure!(findings.scans > 0, "{} has no scan between --from and --to", args.log.display());
    rows.map(Rows::finish).transpose()?;

    report::warn(&findings, &log);
    let compares = args.compare.is_some();
    let mut json = report::json(&findings, &tally, &log, compares);
    json["backend"] = common.steering_backend().to_string().into();
    let text = report::text(&findings, &tally, &log, compares);
    let mut told = Report { json, text, aim: Aim::Met, failure: None };
    if let Some(file) = page {
        let rules = args.rules.load_for_steering(&log.robot().name)?;
        let stage = stage(&title(&args.log), Origin::Log, log.robot(), rules.into());
        told.text.push('\n');
        file.write(&stage, &page::bookmarks(&findings), &mut told)?;
    }
    Ok(told)
}

/// Plays the log from its start, so that the controller remembers what came before `--from`.
fn play(
    log: &Log,
    advisers: Vec<Adviser>,
    goal: Option<Point>,
    to_s: f64,
    watch: impl FnMut(&Step),
) -> Result<Tally> {
    let onboard = SteeringRules::new(default_rules())?;
    let mut replay =
        Replay::new(log.robot(), log.knows_robot(), onboard.image(), advisers, goal, watch)?;
    let (end_s, mut played) = (to_s + OVERRUN_S, Ok(()));
    let tally = log.read(|time_s, entry| {
        match entry {
            Entry::Scan { scan, beams, .. } => played = replay.handle_scan(time_s, scan, beams),
            Entry::Echo { sonar, mount, range, .. } => {
                played = replay.handle_echo(time_s, sonar, mount, range)
            }
            Entry::Odometry { pose, twist } => replay.handle_odometry(time_s, pose, twist),
            Entry::Command(command) => replay.handle_command(time_s, command),
        }
        if played.is_ok() && time_s <= end_s {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    })?;
    played.and_then(|()| replay.finish())?;
    Ok(tally)
}
