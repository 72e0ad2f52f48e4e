//! `drive --port` and `--ros2`: a daemon for one robot and one drive, judged by its own readings.

use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use sidestep_daemon::{Daemon, DaemonError, Settings};
use sidestep_pilot::Tick;
use sidestep_protocol::{Footprint, Goal, Order, Range, Reading, State, StopCause};
use sidestep_sim::{Outcome, Sample, Summary};
use sidestep_world::{Course, Judging, World};

use super::{Args, add_rollouts};
use crate::Aim;
use crate::commands::operate::WITHIN_M;
use crate::flags::Common;
use crate::process::Interrupts;
use crate::record::{Recorder, Report};
use crate::recordings::{Tape, keeper, setup};
use crate::ros2::{self, Node};
use crate::showing::Gallery;

/// Long enough for a board to reboot, and to be sent the rules.
const ARMED_WITHIN: Duration = Duration::from_secs(10);
const LOST_AFTER: Duration = Duration::from_secs(2);
/// Long enough for a missed announcement to come again, after 8 or 10 s, and for transforms that
/// never come.
const FOUND_WITHIN: Duration = Duration::from_secs(20);
/// Below this speed in m/s, a robot that has been told to stop has done so.
const AT_REST: f32 = 0.01;

/// The drive so far.
struct Progress {
    summary: Summary,
    timeout_s: f32,
    /// Whether a live page may give it more orders, once it has come to rest.
    stays: bool,
    /// Whether the drive begins only when a goal comes.
    awaits_goal: bool,
    /// The first armed reading, and the latest.
    span: Option<(Reading, Reading)>,
    footprint: Option<Footprint>,
    /// How many rollouts each tick had.
    rollouts: Vec<usize>,
    heard: Instant,
    is_over: bool,
}

impl Progress {
    /// Whether it is no use waiting. A `node` says so itself, since its simulator may be paused.
    fn is_lost(&self, node: Option<&Node>) -> bool {
        match (node, self.span) {
            (Some(node), None) => {
                node.has_failed() || self.heard.elapsed() > FOUND_WITHIN + ARMED_WITHIN
            }
            (Some(node), Some(_)) => node.has_failed(),
            (None, None) => self.heard.elapsed() > ARMED_WITHIN,
            (None, Some(_)) => self.heard.elapsed() > LOST_AFTER,
        }
    }

    fn add(&mut self, tick: &Tick) -> Option<Sample> {
        let (reading, summary) = (tick.reading, &mut self.summary);
        summary.state = reading.state;
        // Only a reading that follows our own arming counts, not one left over from another host.
        if self.span.is_none() && (tick.orders_waiting || !reading.state.is_armed()) {
            return None;
        }
        let (first, last) = self.span.get_or_insert((reading, reading));
        (self.heard, self.footprint) = (Instant::now(), Some(tick.footprint));
        if reading.stamp.boot != first.stamp.boot {
            self.is_over = true;
            return None;
        }
        if self.awaits_goal && reading.state == State::Idle {
            if first.stamp == reading.stamp {
                log::info!("waiting for a goal from RViz; --goal or --wander needs none");
            }
            (*first, *last) = (reading, reading);
            return None;
        }
        self.awaits_goal = false;
        summary.count(&reading);
        summary.unfired_ticks += u32::from(tick.is_unfired);
        self.rollouts.push(tick.rollouts);
        summary.path_m += (reading.pose.position() - last.pose.position()).norm();
        summary.time_s = 1e-3 * reading.stamp.time_ms.wrapping_sub(first.stamp.time_ms) as f32;
        summary.top_speed = summary.top_speed.max(reading.twist.v.abs());
        for sector in reading.sectors {
            match sector.range {
                Range::Distance(gap_m) => {
                    summary.min_clearance_m = summary.min_clearance_m.min(gap_m)
                }
                Range::TooClose => summary.min_clearance_m = 0.0,
                Range::Clear | Range::Unknown => {}
            }
        }
        *last = reading;
        summary.outcome = match reading.state {
            State::Arrived => Outcome::Reached,
            _ if summary.time_s >= self.timeout_s => Outcome::Timeout,
            _ => Outcome::Stopped,
        };
        // With no odometry, the last speed stands for ever.
        let is_at_rest = reading.twist.v.abs() < AT_REST
            || reading.state == State::Stopped(StopCause::EncodersStale);
        self.is_over = summary.outcome == Outcome::Timeout
            || !self.stays && reading.state != State::Driving && is_at_rest;
        Some(Sample {
            time_s: summary.time_s.into(),
            pose: reading.pose,
            twist: reading.twist,
            reading,
        })
    }
}

pub fn run(args: &Args, common: &Common) -> Result<Report> {
    let rulebook = args.rules.load_for_any_robot(&args.steering, common)?;
    let mut recorder = Recorder::new(args.trace.as_deref(), args.picture()?)?;
    let port = args.port.as_deref().unwrap_or(ros2::LINK);
    let goal = args.course.goal.map(|point| Goal::Reach { point, within_m: WITHIN_M });
    let goal = goal.or(args.course.wander.then_some(Goal::Wander));
    let opening_orders = goal
        .map(Order::Goal)
        .into_iter()
        .chain([Order::Pilot(args.steering.pilot.checked(rulebook.rules())?), Order::Arm])
        .collect();
    let mut daemon = Daemon::open(Settings {
        ports: args.port.iter().cloned().collect(),
        baud: args.baud,
        opening_orders,
        overrides_kept_rules: args.rules.is_given(),
        ..Settings::default()
    })?;
    let interrupted = Interrupts::All.catch()?;
    let (flags, robot) = ((&args.topics, &args.duty), &args.robot.robot);
    let start = || Node::start(flags, robot, &args.rules, Some(FOUND_WITHIN), &mut daemon);
    let node = args.ros2.then(start).transpose()?;
    let gallery = Gallery::open(port, &mut daemon, &rulebook, args.report()?, &args.view)?;
    let tape = args.record.as_deref().map(|path| Tape::real(path, setup(&rulebook, common)));
    let (mut journal, mut tape) = tape.transpose()?.unzip();
    daemon.keep_journals(move |_| journal.take().map(keeper));

    let judging =
        Judging { goal_radius_m: WITHIN_M, is_open_ended: args.view.view, ..Judging::default() };
    let mut progress = Progress {
        summary: Summary::default(),
        timeout_s: args.timeout_s(judging.timeout_s),
        stays: args.view.view,
        awaits_goal: args.ros2,
        span: None,
        footprint: None,
        rollouts: Vec::new(),
        heard: Instant::now(),
        is_over: false,
    };
    let ((sender, ticks), mut samples) = (channel(), Vec::new());
    let backend = rulebook.backend();
    let served = daemon.run(
        rulebook,
        move |tick| sender.send(*tick).unwrap_or(()),
        || {
            samples.extend(
                ticks
                    .try_iter()
                    .filter_map(|tick| if progress.is_over { None } else { progress.add(&tick) }),
            );
            if samples.last().is_some_and(|it| it.reading.state != State::Idle || progress.stays) {
                tape.iter_mut().for_each(Tape::keep);
            }
            let is_lost = !progress.is_over && progress.is_lost(node.as_ref());
            if is_lost {
                recorder.note_lost_robot();
            }
            progress.is_over || is_lost || interrupted()
        },
    );
    let (left, recorded) = (node.map(Node::finish), tape.map(Tape::finish));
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
    if last.state == State::Idle && !progress.stays {
        bail!("the robot on {port} has no goal: give --goal or --wander");
    }
    // Files are written only now, so that a slow disk cannot delay a command.
    samples.iter().for_each(|sample| recorder.add(sample));
    let course = Course {
        id: port.into(),
        world: World::default(),
        start: first.pose,
        goal: last.goal.point(),
        judging,
    };
    let mut report = recorder.finish(&course, footprint, &progress.summary)?;
    // With somebody else at the controls, only a fault is a miss.
    if args.duty.is_passive() && progress.summary.state.is_armed() {
        report.aim = Aim::Met;
    }
    if missed_stop.or(missed_by_ros).is_some() {
        report.aim = Aim::Missed;
        report.text.insert_str(0, "The last stop was not confirmed, so the robot may be moving. ");
    }
    gallery.map(|gallery| gallery.finish(&mut report)).transpose()?;
    recorded.iter().for_each(|recorded| recorded.describe(&mut report));
    add_rollouts(&mut report, progress.rollouts);
    report.add("backend", backend);
    Ok(report)
}
