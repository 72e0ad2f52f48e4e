//! `sidestep drive --port`: a daemon for one robot and one drive, judged by its own readings.

use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use sidestep_daemon::{Daemon, Settings};
use sidestep_pilot::{Rulebook, Tick};
use sidestep_protocol::{Footprint, Goal, Order, Range, Reading, State};
use sidestep_sim::{Outcome, Sample, Summary};
use sidestep_world::{Course, Judging, World};

use super::drive::{Args, add_rollouts};
use crate::flags::Common;
use crate::process::catch_interrupts;
use crate::record::{Recorder, Report};
use crate::recordings::{Tape, keeper, setup};
use crate::showing::Gallery;

/// Long enough for a board to reboot, and to be sent the rules.
const ARMED_WITHIN: Duration = Duration::from_secs(10);
const LOST_AFTER: Duration = Duration::from_secs(2);
const GOAL_RADIUS_M: f32 = 0.2;
/// Below this speed in m/s, a robot that has been told to stop has done so.
const AT_REST: f32 = 0.01;

/// The drive so far.
struct Progress {
    summary: Summary,
    timeout_s: f32,
    /// Whether a live page may give it more orders, once it has come to rest.
    stays: bool,
    /// The first armed reading, and the latest.
    span: Option<(Reading, Reading)>,
    footprint: Option<Footprint>,
    /// How many rollouts each tick had.
    rollouts: Vec<usize>,
    heard: Instant,
    is_over: bool,
}

impl Progress {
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
        self.is_over = summary.outcome == Outcome::Timeout
            || !self.stays && reading.state != State::Driving && reading.twist.v.abs() < AT_REST;
        Some(Sample {
            time_s: summary.time_s.into(),
            pose: reading.pose,
            twist: reading.twist,
            reading,
        })
    }
}

pub fn run(
    args: &Args,
    port: &str,
    rulebook: Rulebook,
    mut recorder: Recorder,
    common: &Common,
) -> Result<Report> {
    let goal = args.course.goal.map(|point| Goal::Reach { point, within_m: GOAL_RADIUS_M });
    let goal = goal.or(args.course.wander.then_some(Goal::Wander));
    let opening_orders = goal
        .map(Order::Goal)
        .into_iter()
        .chain([Order::Pilot(args.steering.pilot.checked(rulebook.rules())?), Order::Arm])
        .collect();
    let mut daemon = Daemon::open(Settings {
        ports: vec![port.into()],
        baud: args.baud,
        listen: None,
        opening_orders,
        overrides_kept_rules: args.rules.is_given(),
    })?;
    let gallery = Gallery::open(port, &mut daemon, &rulebook, args.report()?, &args.view)?;
    let tape = args.record.as_deref().map(|path| Tape::create(path, setup(&rulebook, common)));
    let (mut journal, tape) = tape.transpose()?.unzip();
    daemon.keep_journals(move |_| journal.take().map(keeper));

    let judging = Judging { goal_radius_m: GOAL_RADIUS_M, ..Judging::default() };
    let mut progress = Progress {
        summary: Summary::default(),
        timeout_s: args.timeout_s(judging.timeout_s),
        stays: args.view.view,
        span: None,
        footprint: None,
        rollouts: Vec::new(),
        heard: Instant::now(),
        is_over: false,
    };
    let (interrupted, (sender, ticks), mut samples) =
        (catch_interrupts(true)?, channel(), Vec::new());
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
            let patience = if progress.span.is_some() { LOST_AFTER } else { ARMED_WITHIN };
            progress.is_over || progress.heard.elapsed() > patience || interrupted()
        },
    );
    let recorded = tape.map(Tape::finish);
    served?;

    let (Some((first, last)), Some(footprint)) = (progress.span, progress.footprint) else {
        bail!("no robot on {port} could be armed; try `sidestep doctor --port {port}`");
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
    gallery.map(|gallery| gallery.finish(&mut report)).transpose()?;
    recorded.iter().for_each(|recorded| recorded.describe(&mut report));
    add_rollouts(&mut report, progress.rollouts);
    report.add("backend", backend);
    Ok(report)
}
