//! A drive's summary, for people and for scripts.

use serde_json::json;
use sidestep_data::report::{Report, rounded};
use sidestep_protocol::{CutCause, State};
use sidestep_world::Course;

use crate::{Outcome, Summary};

/// The end of a line about ticks, if the rules had no answer for some.
pub(crate) fn unfired_note(ticks: usize) -> String {
    if ticks == 0 { String::new() } else { format!("; no rule fired on {ticks}") }
}

pub(super) fn describe(course: &Course, summary: &Summary, has_lost_robot: bool) -> Report {
    let Summary {
        moving_towards,
        bumps,
        state,
        time_s,
        path_m,
        min_clearance_m,
        top_speed,
        host_ticks,
        onboard_ticks,
        guarded_ticks,
        unfired_ticks,
        ..
    } = *summary;
    let (outcome, words, is_met) = ending(course, summary, has_lost_robot);
    let mut text = format!(
        "{words} {time_s:.1} s and {path_m:.1} m.\n  \
             closest    {min_clearance_m:.2} m from an obstacle\n  \
             top speed  {top_speed:.2} m/s\n  \
             ticks      {host_ticks} steered by the host, {onboard_ticks} on board; \
             the guard cut {guarded_ticks}{}\n",
        unfired_note(unfired_ticks as usize)
    );
    text += &cut_lines(summary);
    text += &mission_lines(course, summary);
    if bumps > 0 {
        text += &format!("  bumps      {bumps}\n");
    }
    let cuts = CutCause::NAMES.into_iter().zip(summary.cuts).filter(|(_, (ticks, _))| *ticks > 0);
    let cuts: serde_json::Map<_, _> =
        cuts.map(|(name, (ticks, _))| (name.into(), ticks.into())).collect();
    let json = json!({
        "outcome": outcome,
        "moving_towards": moving_towards,
        "time_s": rounded(time_s),
        "path_m": rounded(path_m),
        "min_clearance_m": rounded(min_clearance_m),
        "top_speed": rounded(top_speed),
        "host_ticks": host_ticks,
        "onboard_ticks": onboard_ticks,
        "guarded_ticks": guarded_ticks,
        "cuts": cuts,
        "last_cut": summary.last_cut.map(|cut| cut.to_string()),
        "bumps": bumps,
        "unfired_ticks": unfired_ticks,
        "state": state.to_string(),
        "legs": summary.mission.map(|mission| mission.legs),
        "worst_leg_m": has_judged_legs(summary).then(|| rounded(summary.worst_leg[0])),
        "worst_leg_rad": has_judged_legs(summary).then(|| rounded(summary.worst_leg[1])),
        "pose_error_m": summary.pose_error_m.map(rounded),
    });
    Report::new(json, text).met_if(is_met)
}

/// Whether a simulator has held any waypoint that was claimed against the truth.
fn has_judged_legs(summary: &Summary) -> bool {
    summary.worst_leg[0] > 0.0
}

fn mission_lines(course: &Course, summary: &Summary) -> String {
    let mut text = String::new();
    if let Some(mission) = summary.mission.filter(|_| course.judging.is_mission) {
        let [metres, radians] = summary.worst_leg;
        text += &format!("  mission    {mission}\n  waypoints  {} reached", mission.legs);
        if has_judged_legs(summary) {
            text += &format!(", the worst {metres:.2} m and {:.1}° out", radians.to_degrees());
        }
        text += "\n";
    }
    let error = summary.pose_error_m.filter(|&metres| metres >= 0.005);
    text + &error
        .map_or(String::new(), |metres| format!("  pose       {metres:.2} m out at the end\n"))
}

/// A line for each cause of a cut, the commonest first, and one for what held the robot at the end.
pub(crate) fn cut_lines(summary: &Summary) -> String {
    let mut cuts =
        Vec::from_iter(summary.cuts.iter().filter_map(|&(ticks, cut)| Some((ticks, cut?))));
    cuts.sort_by_key(|&(ticks, _)| std::cmp::Reverse(ticks));
    let line = |(index, (ticks, cut)): (usize, (u32, sidestep_protocol::Cut))| {
        format!("  {:<9}  {ticks} for {}\n", if index == 0 { "cuts" } else { "" }, cut.cause)
    };
    let held = summary.last_cut.filter(|_| summary.outcome != Outcome::Reached);
    cuts.into_iter()
        .enumerate()
        .map(line)
        .chain(held.map(|cut| format!("  held by    {cut}\n")))
        .collect()
}

/// The outcome in JSON, the words before the drive's time and distance, and whether it met its aim.
fn ending(course: &Course, summary: &Summary, has_lost_robot: bool) -> (String, String, bool) {
    let (wanders, is_open_ended) = (course.goal.is_none(), course.judging.is_open_ended);
    let (words, is_met) = match (summary.outcome, summary.state) {
        _ if has_lost_robot => {
            return ("lost".into(), "Lost the link to the robot after".into(), false);
        }
        (Outcome::Reached, _) if is_open_ended => ("Reached the goal, and ended there after", true),
        (Outcome::Reached, _) => ("Reached the goal in", true),
        (Outcome::Collided, _) if summary.has_fallen => ("Went over a drop after", false),
        (Outcome::Collided, _) if summary.moving_towards => ("Collided after", false),
        (Outcome::Collided, _) => ("Was run into after", false),
        (Outcome::Timeout, _) if wanders => ("Wandered for", true),
        (Outcome::Timeout, _) if course.judging.is_loop => ("Patrolled for", true),
        (Outcome::Unreachable, _) => ("Gave up on a goal that it cannot reach, after", false),
        (Outcome::Lost, _) => ("Got lost, and cannot claim its goal, after", false),
        (Outcome::Timeout, _) => ("Ran out of time after", false),
        // Nothing else ends a drive that is still under way.
        (Outcome::Stopped, State::Driving | State::Spinning) => {
            let words = "Interrupted while driving, after".into();
            return (
                "interrupted".into(),
                words,
                wanders && is_open_ended || course.judging.is_loop,
            );
        }
        (Outcome::Stopped, State::Arrived) => {
            ("Came to rest (arrived by its own pose, but not at the goal) after", false)
        }
        (Outcome::Stopped, state) => {
            let cause = state.to_string();
            let words = format!("Came to rest ({}) after", cause.trim_start_matches("stopped: "));
            return (summary.outcome.to_string(), words, false);
        }
    };
    (summary.outcome.to_string(), words.into(), is_met)
}
