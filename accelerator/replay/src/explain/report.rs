//! What a replay found, for a person and as JSON.

use serde_json::{Value, json};
use sidestep_data::report::{rounded, share};
use sidestep_data::{Log, Tally};
use sidestep_protocol::{Cut, CutCause, Twist};

use crate::findings::{Findings, Moment, WorstEvents};

/// The width of a velocity's column.
const COLUMN_WIDTH: usize = 15;

fn duration_s(findings: &Findings) -> f64 {
    findings.span_s.map_or(0.0, |(first_s, last_s)| last_s - first_s)
}

/// The share of the lidars' beams that measured a range, if there were any.
fn valid_share(&Findings { beams: [all, valid], .. }: &Findings) -> Option<f64> {
    (all > 0).then(|| valid as f64 / all as f64)
}

/// Each cause of a cut, and at how many scans, the commonest first.
fn cut_causes(findings: &Findings) -> Vec<(&'static str, u64)> {
    let counts = CutCause::NAMES.into_iter().zip(findings.cut_causes);
    let mut causes = Vec::from_iter(counts.filter(|&(_, count)| count > 0));
    causes.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    causes
}

pub fn warn(findings: &Findings, log: &Log) {
    let Findings { scans, with_inside, unfired, .. } = *findings;
    let (inside, name) = (share(with_inside as usize, scans as usize), &log.robot().name);
    if with_inside > 0 && log.knows_robot() {
        log::warn!(
            "{inside} scans have returns inside the footprint of `{name}`, which are taken for the \
             robot itself"
        );
    } else if with_inside > 0 {
        log::warn!(
            "{inside} scans have returns that the rules of a `{name}` take for its own body: pass \
             --robot"
        );
    }
    if unfired > 0 {
        log::warn!(
            "the rules have no answer for {} scans",
            share(unfired as usize, scans as usize)
        );
    }
}

pub fn json(findings: &Findings, tally: &Tally, log: &Log, compares: bool) -> Value {
    let moments = |of: &WorstEvents| of.moments().map(|it| moment_json(it, log)).collect::<Value>();
    let stops = findings.stops.iter().map(|&(cause, first_s, scans)| {
        json!({ "cause": cause.to_string(), "t": rounded(first_s), "scans": scans })
    });
    let mut json = json!({
        "robot": log.knows_robot().then_some(log.robot().name.as_str()),
        "scans": findings.scans,
        "skipped": findings.empty + tally.unreadable,
        "duration_s": rounded(duration_s(findings)),
        "truncated": tally.is_truncated,
        "topics": log.topics().collect::<Value>(),
        "backsteps": tally.backsteps,
        "dropouts": tally.dropouts,
        "valid_beams": valid_share(findings).map(rounded),
        "nearest": findings.nearest.as_ref().map(|it| moment_json(it, log)),
        "approaches": moments(&findings.approaches),
        "collision_times": moments(&findings.collisions),
        "cut_scans": log.knows_robot().then_some(findings.cuts.count),
        "cut_causes": cut_causes(findings).into_iter().collect::<Value>(),
        "cuts": moments(&findings.cuts),
        "stops": stops.collect::<Value>(),
    });
    if compares {
        json["disagreeing_scans"] = findings.disagreements.count.into();
        json["disagreements"] = moments(&findings.disagreements);
    }
    json
}

/// The velocities of a moment: the robot's, the log's command, the guard's, ours and the other.
fn velocities(moment: &Moment, log: &Log) -> [Option<Twist>; 5] {
    let [ours, other] = moment.decisions.map(|decision| decision.map(|decision| decision.command));
    let allowed = moment.verdict.map(|it| it.allowed);
    [log.has_times().then_some(moment.twist), moment.command, allowed, ours, other]
}

/// Its fields are named as the columns of `--out` are.
fn moment_json(moment: &Moment, log: &Log) -> Value {
    let Moment { time_s, pose, proximity, .. } = *moment;
    let mut json = json!({
        "t": rounded(time_s),
        "nearest_m": proximity.nearest.map(|nearest| rounded(nearest.range_m)),
        "nearest_rad": proximity.nearest.map(|nearest| rounded(nearest.direction.bearing())),
        "gap_m": proximity.gap_m.map(rounded),
        "collision_s": proximity.collision_s.map(rounded),
        "x": rounded(pose.x),
        "y": rounded(pose.y),
    });
    if let Some(Cut { cause, place }) = moment.verdict.and_then(|verdict| verdict.cut) {
        json["cut_cause"] = cause.name().into();
        (json["cut_x"], json["cut_y"]) = (rounded(place.x).into(), rounded(place.y).into());
    }
    let prefixes = ["odom_", "log_", "allowed_", "", "other_"];
    for (prefix, velocity) in prefixes.into_iter().zip(velocities(moment, log)) {
        if let Some(Twist { v, w }) = velocity {
            json[format!("{prefix}v")] = rounded(v).into();
            json[format!("{prefix}w")] = rounded(w).into();
        }
    }
    json
}

pub fn text(findings: &Findings, tally: &Tally, log: &Log, compares: bool) -> String {
    let Findings { scans, commanded, .. } = *findings;
    let topics = log.topics().collect::<Vec<_>>().join(", ");
    let mut text = format!("Replayed {scans} scans over {:.1} s\n", duration_s(findings));
    text += &format!("  topics     {topics}\n");
    if let Some(share) = valid_share(findings) {
        text += &format!("  beams      {:.1}% measured a range\n", 100.0 * share);
    }
    if findings.empty + tally.unreadable > 0 {
        let (empty, unreadable) = (findings.empty, tally.unreadable);
        text += &format!("  skipped    {empty} with no beams, {unreadable} unreadable\n");
    }
    if let Some(Moment { time_s, proximity, .. }) = findings.nearest
        && let Some(nearest) = proximity.nearest
    {
        let (metres, degrees) = (nearest.range_m, nearest.direction.bearing().to_degrees());
        let side = if degrees < 0.0 { "right" } else { "left" };
        let degrees = degrees.abs();
        text +=
            &format!("  nearest    {metres:.3} m at {time_s:.1} s, {degrees:.0}° to the {side}\n");
    }
    if !log.knows_robot() {
        text += &format!(
            "  robot      unknown: pass --robot for gaps, collision times and the guard's cuts\n  \
             rules      as they would steer a {}\n",
            log.robot().name
        );
    } else if commanded > 0 {
        let cut = share(findings.cuts.count as usize, commanded as usize);
        text += &format!("  guard      would have cut the log's command at {cut} scans\n");
        let causes =
            cut_causes(findings).into_iter().map(|(name, count)| format!("{name} {count}"));
        if findings.cuts.count > 0 {
            text += &format!("  cut for    {}\n", Vec::from_iter(causes).join(", "));
        }
    }
    for (cause, first_s, count) in &findings.stops {
        text += &format!("  stopped    at {count} scans, first at {first_s:.1} s: {cause}\n");
    }
    if compares {
        let differing = share(findings.disagreements.count as usize, scans as usize);
        text += &format!("  compared   the rules disagree at {differing} scans\n");
    }
    let shown =
        [log.has_times(), commanded > 0, commanded > 0 && log.knows_robot(), true, compares];
    for (title, events) in findings.by_kind() {
        if events.count > 0 {
            text +=
                &format!("\n{title} (velocities in m/s and rad/s)\n{}", table(events, shown, log));
        }
    }
    text
}

/// `shown` says which of the [`velocities`] have a column.
fn table(events: &WorstEvents, shown: [bool; 5], log: &Log) -> String {
    let row = |[time, gap, collision]: [String; 3], velocities: [String; 5], why: String| {
        let cells = velocities.iter().zip(shown).filter(|&(_, is_shown)| is_shown);
        let cells: String = cells.map(|(cell, _)| format!("{cell:>COLUMN_WIDTH$}")).collect();
        let collision = if log.knows_robot() { format!("{collision:>13}") } else { String::new() };
        format!("{time:>10}{gap:>9}{collision}{cells}{why}\n")
    };
    let mut text = row(
        ["time s", if log.knows_robot() { "gap m" } else { "range m" }, "collision s"]
            .map(Into::into),
        ["odometry", "log's command", "guard allows", "our rules", "other rules"].map(Into::into),
        String::new(),
    );
    for moment in events.moments() {
        let Moment { time_s, proximity, .. } = *moment;
        let range_m = proximity.nearest.map(|nearest| nearest.range_m);
        let metres = if log.knows_robot() { proximity.gap_m } else { range_m };
        let numbers = [
            format!("{time_s:.2}"),
            metres.map_or("-".into(), |metres| format!("{metres:.3}")),
            proximity.collision_s.map_or("-".into(), |seconds| format!("{seconds:.2}")),
        ];
        let cell =
            |it: Option<Twist>| it.map_or("-".into(), |it| format!("{:.2} {:+.2}", it.v, it.w));
        let cut = moment.verdict.and_then(|verdict| verdict.cut);
        let why = cut.map_or(String::new(), |cut| format!("  {cut}"));
        text += &row(numbers, velocities(moment, log).map(cell), why);
    }
    text
}
