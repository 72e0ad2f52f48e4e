//! What the page shows of a replay.

use sidestep_protocol::{Point, State};
use sidestep_view::{Bookmark, Moment, ReportFrames, Velocities};

use crate::Step;
use crate::findings::{self, Findings};

/// Adds a step that `findings` has just taken. `goal` is the one that was given, if any was.
pub fn add(frames: &mut ReportFrames, step: &Step, findings: &Findings, goal: Option<Point>) {
    frames.add(moment(step, goal));
    let latest = findings::Moment::from(step);
    for (kind, events) in findings.by_kind() {
        if events.moments().any(|moment| *moment == latest) {
            frames.pin(kind, &bookmarks(findings));
        }
    }
}

fn moment(step: &Step, goal: Option<Point>) -> Moment {
    let Step { time_s, pose, twist, verdict, decisions, .. } = *step;
    // A verdict covers all the ticks since the last step, and a reading only the latest.
    let mut reading = *step.reading;
    reading.cut = verdict.and_then(|verdict| verdict.cut);
    reading.guarded = reading.cut.is_some();
    reading.state = verdict.and_then(|it| it.stop).map_or(State::Driving, State::Stopped);
    let corrected = step.corrected.unwrap_or(pose);
    let goal = goal.map(|goal| corrected.frame().to_outer(pose.frame().to_inner(goal)));
    let mut moment = Moment::new(time_s, corrected, twist, reading);
    let (asked, applied) = (step.command, verdict.map(|it| it.allowed));
    let advised = [0, 1].map(|index| decisions.get(index).map(|decision| decision.command));
    moment.velocities = Velocities { measured: twist, asked, applied, advised };
    (moment.goal, moment.gap_m) = (goal, step.proximity.gap_m);
    moment.outlook = Some(decisions[0].outlook);
    moment.add_returns(step.returns.iter().map(|found| found.point));
    moment
}

/// The text of a bookmark, for each of [`Findings::by_kind`].
const LABELS: [fn(&findings::Moment) -> Option<String>; 4] = [
    |it| {
        let by_range = || Some(format!("a range of {:.3} m", it.proximity.nearest?.range_m));
        it.proximity.gap_m.map(|gap_m| format!("a gap of {gap_m:.3} m")).or_else(by_range)
    },
    |it| Some(format!("{:.2} s from a collision", it.proximity.collision_s?)),
    |it| it.verdict.map(|it| format!("{:.2} m/s cut to {:.2}", it.asked.v, it.allowed.v)),
    |it| {
        let (ours, other) = (it.decisions[0]?.command, it.decisions[1]?.command);
        Some(format!("{:+.2} rad/s against {:+.2}", ours.w, other.w))
    },
];

pub fn bookmarks(findings: &Findings) -> Vec<Bookmark> {
    let of_kind = findings.by_kind().into_iter().zip(LABELS).flat_map(|((kind, events), label)| {
        let bookmark = move |it| Some(Bookmark { kind, text: label(it)?, time_s: it.time_s });
        events.moments().filter_map(bookmark)
    });
    of_kind.collect()
}
