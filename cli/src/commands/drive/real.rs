//! `drive --port` and `--ros2`: a daemon for one robot and one drive, judged by its own readings.

use std::sync::mpsc::channel;
use std::time::Duration;

use anyhow::{Result, bail};
use sidestep_daemon::{Daemon, DaemonError, Settings};
use sidestep_data::report::Report;
use sidestep_protocol::{Goal, Order, State};
use sidestep_replay::{RecordingFile, in_real_time};
use sidestep_sim::runner::{DriveFiles, RealDrive};
use sidestep_view::DaemonView;
use sidestep_world::{Course, Judging, World};

use super::{Args, add_rollouts};
use crate::commands::operate::GOAL_RADIUS_M;
use crate::flags::Common;
use crate::process::Interrupts;
use crate::ros2::{self, Node};
use crate::view::REAL_HINT;

/// Long enough for a target to reboot, and to be sent the rules.
const ARMING_TIMEOUT: Duration = Duration::from_secs(10);
const LINK_TIMEOUT: Duration = Duration::from_secs(2);
/// Long enough for a missed announcement to come again, after 8 or 10 s, and for transforms that
/// never come.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(20);

/// Whether it is no use waiting. A `node` says so itself, since its simulator may be paused.
fn is_lost(drive: &RealDrive, node: Option<&Node>) -> bool {
    match (node, drive.span) {
        (Some(node), None) => {
            node.has_failed() || drive.heard.elapsed() > DISCOVERY_TIMEOUT + ARMING_TIMEOUT
        }
        (Some(node), Some(_)) => node.has_failed(),
        (None, None) => drive.heard.elapsed() > ARMING_TIMEOUT,
        (None, Some(_)) => drive.heard.elapsed() > LINK_TIMEOUT,
    }
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let rulebook = args.rules.load_for_any_robot(&args.steering, common)?;
    let mut files = DriveFiles::new(args.trace.as_deref(), args.picture(common)?)?;
    let port = args.port.as_deref().unwrap_or(ros2::LINK);
    let mission = args.mission(GOAL_RADIUS_M)?;
    let task = mission.map(Order::Mission).or(args.wanders().then_some(Order::Goal(Goal::Wander)));
    files.waypoints.clone_from(&args.course.goal);
    let opening_orders = (args.at.map(|pose| Order::Locate(Some(pose))).into_iter())
        .chain(task)
        .chain([Order::Pilot(args.steering.pilot.checked(rulebook.rules())?), Order::Arm])
        .collect();
    let mut daemon = Daemon::open(Settings {
        ports: args.port.iter().cloned().collect(),
        baud: args.baud,
        opening_orders,
        overrides_kept_rules: args.rules.is_given(),
        localising: args.map_out.add_to(args.localising.load(common)?)?,
        ..Settings::default()
    })?;
    let interrupted = Interrupts::All.catch()?;
    let (flags, robot) = ((&args.topics, &args.duty), &args.robot.robot);
    let start = || Node::start(flags, robot, &args.rules, Some(DISCOVERY_TIMEOUT), &mut daemon);
    let node = args.ros2.then(start).transpose()?;
    let report = args.report(common)?;
    let live = args.view.start(daemon.take_pending_orders(), REAL_HINT)?;
    let view = DaemonView::open(port, &mut daemon, &rulebook, report, live);
    let recording = args
        .record
        .as_deref()
        .map(|path| RecordingFile::create(path, &rulebook, common.seed, true));
    let (mut journal, mut recording) = recording.transpose()?.unzip();
    daemon.keep_journals(move |_| journal.take().map(in_real_time));

    let judging = Judging {
        goal_radius_m: GOAL_RADIUS_M,
        is_open_ended: args.view.view,
        is_mission: args.course.goal.len() > 1,
        is_loop: args.is_loop,
        ..Judging::default()
    };
    let mut progress = RealDrive::new(args.timeout_s(judging.timeout_s), args.view.view, args.ros2);
    progress.max_gap_s = args.duty.max_gap().as_secs_f32();
    let ((sender, ticks), mut samples) = (channel(), Vec::new());
    let backend = rulebook.backend();
    let served = daemon.run(
        rulebook,
        move |tick| sender.send(*tick).unwrap_or(()),
        || {
            samples.extend(ticks.try_iter().filter_map(|tick| progress.add(&tick)));
            if samples.last().is_some_and(|it| it.reading.state != State::Idle || args.view.view) {
                recording.iter_mut().for_each(RecordingFile::keep);
            }
            let is_lost = !progress.is_over && is_lost(&progress, node.as_ref());
            files.has_lost_robot |= is_lost;
            progress.is_over || is_lost || interrupted()
        },
    );
    let (left, recorded) = (node.map(Node::finish), recording.map(RecordingFile::finish));
    // The drive's files are still written.
    let missed_stop = match served {
        Err(error @ DaemonError::MissedStop(_)) => Some(error.to_string()),
        served => served.map(|()| None)?,
    };
    missed_stop.iter().for_each(|error| log::error!("{error}"));
    let missed_by_ros = left.transpose()?.flatten().inspect(|error| log::error!("{error}"));

    let (Some((first, last)), Some(footprint)) = (progress.span, progress.footprint) else {
        let hint = args.port.as_ref().map(|port| format!("; try `sidestep doctor --port {port}`"));
        bail!("no robot on {port} could be armed{}", hint.unwrap_or_default());
    };
    if last.state == State::Idle && progress.summary.mission.is_none() && !args.view.view {
        bail!("the robot on {port} has no goal: give --goal or --wander");
    }
    // Files are written only now, so that a slow disk cannot delay a command.
    samples.iter().for_each(|sample| files.add(sample));
    let course = Course {
        id: port.into(),
        world: World::default(),
        start: samples.first().map_or(first.pose, |sample| sample.pose),
        goal: progress.summary.mission.map(|mission| mission.waypoint.point).or(last.goal.point()),
        judging,
    };
    let mut report = files.finish(&course, footprint, &progress.summary)?;
    // With somebody else at the controls, only a fault is a miss.
    if args.duty.is_passive() && progress.summary.state.is_armed() {
        report.is_met = true;
    }
    if missed_stop.or(missed_by_ros).is_some() {
        report.is_met = false;
        report.text.insert_str(0, "The last stop was not confirmed, so the robot may be moving. ");
    }
    view.map(|view| view.finish(&mut report)).transpose()?;
    args.map_out.finish(&mut report)?;
    recorded.iter().for_each(|recorded| recorded.describe(&mut report));
    add_rollouts(&mut report, progress.rollouts);
    report.add("backend", backend);
    Ok(report)
}
