//! `sidestep drive`.

mod real;

use std::path::Path;
use std::sync::mpsc::channel;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use sidestep_data::report::Report;
use sidestep_formats::{OutputFile, claims};
use sidestep_pilot::{CALIBRATION_S, Method};
use sidestep_protocol::{Mission, Pose, Waypoint};
use sidestep_replay::RecordingFile;
use sidestep_sim::Sample;
use sidestep_sim::runner::{DriveFiles, JournalSink, Observer, Observers, PageObserver};
use sidestep_view::{Origin, ReportFile, Stage};
use sidestep_world::GOAL_TOLERANCE_SHARE;

use crate::Aim;
use crate::flags::{Common, CourseFlags, RobotFlags, RulesFlag, mission, pose, seconds};
use crate::localising::{LocalisingFlags, MapOutFlag};
use crate::output::files::Output;
use crate::pilots::{PilotChoice, PilotFlags, Time};
use crate::process::Interrupts;
use crate::ros2::{DutyFlags, TopicFlags};
use crate::target::TargetFlag;
use crate::view::ViewFlags;

const PICTURE: &str = "sidestep-drive.svg";
const SIMULATED_ONLY: [&str; 12] = [
    "world",
    "generate",
    "start",
    "conditions",
    "noise",
    "movers",
    "people",
    "fault",
    "brakes",
    "firmware",
    "no_guard",
    "cut_link_at",
];

#[derive(clap::Args)]
#[command(mut_arg("guard_only", |flag| flag.conflicts_with_all(["goal", "wander"])))]
pub struct Args {
    #[command(flatten)]
    course: CourseFlags,
    /// Go round the goals again and again, until the time is up or Ctrl-C
    #[arg(long = "loop", requires = "goal")]
    is_loop: bool,
    #[command(flatten)]
    localising: LocalisingFlags,
    /// Where the robot is put, in the frame of the map and the goals [default: it looks for itself]
    #[arg(long, value_name = "X,Y,YAW", allow_hyphen_values = true, value_parser = pose)]
    at: Option<Pose>,
    #[command(flatten)]
    map_out: MapOutFlag,
    #[command(flatten)]
    robot: RobotFlags,
    #[command(flatten)]
    rules: RulesFlag,
    #[command(flatten)]
    target: TargetFlag,
    #[command(flatten)]
    steering: PilotFlags,
    /// Take the guard away, to see what the pilot does by itself. Only in simulation
    #[arg(long, conflicts_with = "firmware")]
    no_guard: bool,
    /// Silence the host from this simulated time on
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    cut_link_at: Option<f32>,
    /// Drive the robot on this serial port instead of a simulated one
    #[arg(long, value_name = "DEVICE", conflicts_with_all = SIMULATED_ONLY, conflicts_with = "robot")]
    port: Option<String>,
    /// The serial port's baud rate
    #[arg(long, default_value_t = 115_200, requires = "port")]
    baud: u32,
    /// Write a row for each tick
    #[arg(long, value_name = "FILE.csv")]
    trace: Option<Output>,
    /// Record the drive, as a ROS 2 bag that `replay --verify` can repeat
    #[arg(long, value_name = "FILE.mcap")]
    record: Option<Output>,
    /// Where to draw the drive [default: sidestep-drive.svg]
    #[arg(long, value_name = "FILE.svg")]
    picture: Option<Output>,
    /// Write a web page that plays the drive, and shows which rules fired
    #[arg(long, value_name = "FILE.html")]
    report: Option<Output>,
    #[command(flatten)]
    view: ViewFlags,
    /// Drive a ROS 2 robot, which --robot describes. With no goal, it waits for one from RViz
    #[arg(long, help_heading = "ROS 2", conflicts_with_all = SIMULATED_ONLY, conflicts_with = "port")]
    #[arg(requires = "robot")]
    ros2: bool,
    #[command(flatten)]
    duty: DutyFlags,
    #[command(flatten)]
    topics: TopicFlags,
}

impl Args {
    /// A picture that nobody asked for is no reason to refuse a drive in a read-only folder.
    fn picture(&self, common: &Common) -> Result<Option<&Path>> {
        if self.picture.is_some() || common.caller.is_some() {
            return Ok(self.picture.as_deref());
        }
        let path = Path::new(PICTURE);
        claims::output(path, "the default of --picture")?;
        let writable = OutputFile::check(path).inspect_err(|error| log::warn!("{error}"));
        Ok(writable.is_ok().then_some(path))
    }

    fn report(&self, common: &Common) -> Result<Option<ReportFile>> {
        Ok(ReportFile::if_wanted(self.report.as_deref(), common.keeps_page())?)
    }

    /// The time allowed. Where a person is at the controls there is no limit, unless one is given.
    fn timeout_s(&self, usual_s: f32) -> f32 {
        let is_open = self.view.view || self.duty.is_passive();
        self.course.timeout_s(match self.steering.pilot {
            PilotChoice::Calibration => CALIBRATION_S,
            _ if is_open || self.is_loop && self.is_real() => f32::INFINITY,
            _ => usual_s,
        })
    }

    fn is_real(&self) -> bool {
        self.ros2 || self.port.is_some()
    }

    /// Whether the robot is to keep moving with no goal.
    fn wanders(&self) -> bool {
        self.course.wander || self.steering.pilot == PilotChoice::Calibration
    }

    /// The mission of the goals, if any are given.
    fn mission(&self, within_m: f32) -> Result<Option<Mission>> {
        let goals = Some(&self.course.goal).filter(|goals| !goals.is_empty() && !self.wanders());
        goals.map(|goals| mission(goals, within_m, self.is_loop)).transpose()
    }
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    common.report(if args.is_real() { real::run(args, common)? } else { simulate(args, common)? })
}

pub fn simulate(args: &Args, common: &Common) -> Result<Report> {
    ensure!(
        args.record.is_none() || !common.has_planner(),
        "--record is for our own pilots, since a recording must be able to repeat its drive"
    );
    let (mut drive, rules) = args.robot.drive(&args.rules.or_lent(common), args.steering.pilot)?;
    drive.cancellation = common.cancellation();
    drive.conditions.is_guarded = !args.no_guard;
    drive.cut_link_at_s = args.cut_link_at.map(f64::from);
    let rulebook = args.steering.rulebook(&rules, common, Time::Virtual)?;
    let (trace, picture) = (args.trace.as_deref(), args.picture(common)?);
    let mut files = DriveFiles::kept_if(common.caller.is_some(), trace, picture)?;
    let mut course = args.course.load(&drive.robot, common.seed)?;
    course.judging.timeout_s = args.timeout_s(course.judging.timeout_s);
    course.goal = course.goal.filter(|_| !args.wanders());
    (drive.localising, drive.at) = (args.map_out.add_to(args.localising.load(common)?)?, args.at);
    // One plain goal is the robot's own, and needs no host.
    let is_plain = |it: &Mission| matches!(it.waypoints[..], [Waypoint { yaw: None, .. }]);
    drive.mission = args
        .mission(GOAL_TOLERANCE_SHARE * course.judging.goal_radius_m)?
        .filter(|it| !is_plain(it));
    (course.judging.is_mission, course.judging.is_loop) = (drive.mission.is_some(), args.is_loop);
    files.waypoints.clone_from(&args.course.goal);
    course.judging.is_open_ended = args.view.view;
    let mut target = args.target.start(drive.onboard.clone(), &drive.conditions)?;
    let stage = Stage {
        method: if common.has_planner() { Method::External } else { rulebook.method() },
        ..Stage::new(&args.course.title(&course), Origin::Simulation, &drive.robot, rules.into())
    };
    let mut page = PageObserver::new(stage, &course, args.report(common)?);
    let (sender, orders) = channel();
    let hint = "The drive begins when the page opens, and goes on until Ctrl-C.";
    let interrupted = args.view.view.then(|| Interrupts::AndHangUp.catch()).transpose()?;
    let live = args.view.start(move |order| sender.send(order).unwrap_or(()), hint)?;
    if let Some((live, interrupted)) = live.zip(interrupted) {
        page.show_on(live, orders, Box::new(interrupted));
    }
    let is_shown = args.view.view || args.report.is_some() || common.keeps_page();
    let create = |path| RecordingFile::create(path, &rulebook, common.seed, false);
    let recording = args.record.as_deref().map(create);
    let (journal, mut recording) = recording.transpose()?.unzip();
    let mut keep =
        journal.map(|mut journal| move |time: Duration, page: &[u8]| journal.add(time, page));
    let observers = Observers {
        journal_sink: keep.as_mut().map(|keep| keep as JournalSink),
        observer: is_shown.then_some(&mut page as &mut dyn Observer),
    };
    let watch = |sample: &Sample| {
        recording.iter_mut().for_each(RecordingFile::keep);
        files.add(sample);
    };
    let (backend, mut planner) =
        (rulebook.backend(), args.steering.planner(rulebook, common.planners().first())?);
    let summary = drive.run_on(&mut *target, &course, common.seed, &mut planner, observers, watch);
    drop(keep);
    let (recorded, summary) = (recording.map(RecordingFile::finish), summary?);
    let mut report = files.finish(&course, drive.robot.footprint, &summary)?;
    page.finish(&mut report)?;
    args.map_out.finish(&mut report)?;
    recorded.iter().for_each(|recorded| recorded.describe(&mut report));
    target.describe(&mut report);
    add_rollouts(&mut report, args.steering.fixed_rollouts().into_iter().collect());
    report.add("backend", backend);
    Ok(report)
}

/// Says how many rollouts the ticks had, if any had some.
fn add_rollouts(report: &mut Report, mut counts: Vec<usize>) {
    counts.retain(|&count| count > 0);
    counts.sort_unstable();
    if let (Some(least), Some(most)) = (counts.first(), counts.last()) {
        let median = counts[counts.len() / 2];
        let spread =
            if least == most { String::new() } else { format!(", from {least} to {most}") };
        report.text += &format!("  rollouts   {median} a tick{spread}\n");
        report.json["rollouts"] = json!({ "least": least, "median": median, "most": most });
    }
}
