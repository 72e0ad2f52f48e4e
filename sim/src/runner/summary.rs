//! A drive's summary, for people and for scripts.

use serde_json::json;
use sidestep_data::report::{Report, rounded};
use sidestep_protocol::State;
use sidestep_world::Course;

use crate::{Outcome, Summary};

/// The end of a line about ticks, if the rules had no answer for some.
pub(crate) fn unfired_note(ticks: usize) -> String {
    if ticks == 0 { String::new() } else { format!("; no rule fired on {ticks}") }
}

pub(super) fn describe(course: &Course, summary: &Summary, has_lost_robot: bool) -> Report {
    let Summary {
        moving_towards,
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
    let Ending { outcome, words, is_met } = Ending::new(course, summary, has_lost_robot);
    let text = format!(
        "{words} {time_s:.1} s and {path_m:.1} m.\n  \
             closest    {min_clearance_m:.2} m from an obstacle\n  \
             top speed  {top_speed:.2} m/s\n  \
             ticks      {host_ticks} steered by the host, {onboard_ticks} on board; \
             the guard cut {guarded_ticks}{}\n",
        unfired_note(unfired_ticks as usize)
    );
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
        "unfired_ticks": unfired_ticks,
        "state": state.to_string(),
    });
    Report::new(json, text).met_if(is_met)
}

/// How a drive ended.
struct Ending {
    outcome: String,
    /// What comes before the drive's time and distance.
    words: String,
    is_met: bool,
}

impl Ending {
    fn new(course: &Course, summary: &Summary, has_lost_robot: bool) -> Self {
        let (wanders, judged) = (course.goal.is_none(), summary.outcome.to_string());
        let ending = |outcome: &str, words: &str, is_met| Self {
            outcome: outcome.into(),
            words: words.into(),
            is_met,
        };
        match (summary.outcome, summary.state) {
            _ if has_lost_robot => ending("lost", "Lost the link to the robot after", false),
            (Outcome::Reached, _) if course.judging.is_open_ended => {
                ending(&judged, "Reached the goal, and ended there after", true)
            }
            (Outcome::Reached, _) => ending(&judged, "Reached the goal in", true),
            (Outcome::Collided, _) if summary.moving_towards => {
                ending(&judged, "Collided after", false)
            }
            (Outcome::Collided, _) => ending(&judged, "Was run into after", false),
            (Outcome::Timeout, _) if wanders => ending(&judged, "Wandered for", true),
            (Outcome::Timeout, _) => ending(&judged, "Ran out of time after", false),
            // Nothing else ends a drive that is still under way.
            (Outcome::Stopped, State::Driving | State::Spinning) => ending(
                "interrupted",
                "Interrupted while driving, after",
                wanders && course.judging.is_open_ended,
            ),
            (Outcome::Stopped, State::Arrived) => ending(
                &judged,
                "Came to rest (arrived by odometry, but not at the goal) after",
                false,
            ),
            (Outcome::Stopped, state) => {
                let state = state.to_string();
                let words =
                    format!("Came to rest ({}) after", state.trim_start_matches("stopped: "));
                ending(&judged, &words, false)
            }
        }
    }
}
