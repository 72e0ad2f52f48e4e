//! What the page shows of a replay.

use sidestep_protocol::{Point, State};
use sidestep_view::{Bookmark, Moment, ReportFrames, Velocities};

use crate::{Findings, Highlights, Step};

type Words = fn(&crate::Moment) -> Option<String>;

/// Adds a step that `findings` has just taken. `goal` is the one that was given, if any was.
pub fn add(frames: &mut ReportFrames, step: &Step, findings: &Findings, goal: Option<Point>) {
    frames.add(moment(step, goal));
    let latest = crate::Moment::from(step);
    for (kind, highlights, _) in kinds(findings) {
        if highlights.moments().any(|moment| *moment == latest) {
            frames.pin(kind, &bookmarks(findings));
        }
    }
}

fn moment(step: &Step, goal: Option<Point>) -> Moment {
    let Step { time_s, pose, twist, verdict, advice, .. } = *step;
    // A verdict covers all the ticks since the last step, and a reading only the latest.
    let mut reading = *step.reading;
    reading.guarded = verdict.is_some_and(|verdict| verdict.is_cut);
    reading.state = verdict.and_then(|it| it.stop).map_or(State::Driving, State::Stopped);
    let mut moment = Moment::new(time_s, pose, twist, reading);
    let (asked, applied) = (step.command, verdict.map(|it| it.allowed));
    let advised = [0, 1].map(|index| advice.get(index).map(|advice| advice.command));
    moment.velocities = Velocities { measured: twist, asked, applied, advised };
    (moment.goal, moment.gap_m) = (goal, step.proximity.gap_m);
    moment.outlook = Some(advice[0].outlook);
    moment.add_returns(step.returns.iter().map(|found| found.point));
    moment
}

/// Each kind of bookmark: its name, its moments, and what to say of one.
fn kinds(findings: &Findings) -> [(&'static str, &Highlights, Words); 4] {
    [
        ("Closest approaches", &findings.approaches, |it| {
            let by_range = || Some(format!("a range of {:.3} m", it.proximity.nearest?.range_m));
            it.proximity.gap_m.map(|gap_m| format!("a gap of {gap_m:.3} m")).or_else(by_range)
        }),
        ("Shortest times to collision", &findings.collisions, |it| {
            Some(format!("{:.2} s from a collision", it.proximity.collision_s?))
        }),
        ("Deepest cuts by the guard", &findings.cuts, |it| {
            it.verdict.map(|it| format!("{:.2} m/s cut to {:.2}", it.asked.v, it.allowed.v))
        }),
        ("Widest disagreements", &findings.disagreements, |it| {
            let (ours, other) = (it.advice[0]?.command, it.advice[1]?.command);
            Some(format!("{:+.2} rad/s against {:+.2}", ours.w, other.w))
        }),
    ]
}

pub fn bookmarks(findings: &Findings) -> Vec<Bookmark> {
    let of_kind = kinds(findings).into_iter().flat_map(|(kind, highlights, words)| {
        let bookmark = move |it| Some(Bookmark { kind, text: words(it)?, time_s: it.time_s });
        highlights.moments().filter_map(bookmark)
    });
    of_kind.collect()
}
