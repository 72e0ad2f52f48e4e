//! Reports a robot's state, and the reason for each cut, as ROS diagnostics.

use sidestep_protocol::{Cut, CutCause, Reading, State, StopCause};

use crate::write::{Level, Status};

const STATE: &str = "sidestep: state";
const GUARD: &str = "sidestep: guard";
/// The usual period of ROS diagnostics.
const PERIOD_MS: u32 = 1000;

/// One message's statuses.
pub type Report = Vec<Status>;

/// Decides what to report of one controller's ticks.
#[derive(Default)]
pub struct Diagnostics {
    /// Whether the command in force was refused, since it asks for sideways motion.
    pub is_refusing: bool,
    /// The topics of each sensor, where they are known.
    pub topics: Vec<String>,
    /// The last report, and its time.
    last: Option<(Report, u32)>,
}

impl Diagnostics {
    /// The report of a robot that cannot be armed yet.
    pub fn waiting(reason: &str) -> Report {
        vec![Status {
            level: Level::Stale,
            name: STATE,
            message: reason.into(),
            values: Vec::new(),
        }]
    }

    /// Reports a tick if it was cut, if anything has changed, or if a period has passed.
    pub fn handle_tick(&mut self, reading: &Reading) -> Option<Report> {
        let (report, now_ms) =
            (vec![state(reading.state), self.guard(reading)], reading.stamp.time_ms);
        let is_said = |(last, then_ms): &(Report, u32)| {
            *last == report && now_ms.wrapping_sub(*then_ms) < PERIOD_MS
        };
        let is_due = reading.cut.is_some() || !self.last.as_ref().is_some_and(is_said);
        is_due.then(|| self.last.insert((report, now_ms)).0.clone())
    }

    fn guard(&self, reading: &Reading) -> Status {
        let status = |level, message, values| Status { level, name: GUARD, message, values };
        if self.is_refusing {
            let message = "refused: sideways motion is not supported".into();
            return status(Level::Error, message, vec![("cause", "sideways".into())]);
        }
        let Some(cut @ Cut { cause, place }) = reading.cut else {
            return status(Level::Ok, "no command is cut".into(), Vec::new());
        };
        let mut values = vec![("cause", cause.name().to_owned())];
        if let CutCause::Obstacle { sensor, .. } = cause {
            values.push(("sensor", sensor.to_string()));
            values.extend(self.topics.get(usize::from(sensor)).map(|it| ("topics", it.clone())));
        }
        let (keys, allowed) = (["x_m", "y_m", "allowed_v", "allowed_w"], reading.applied);
        let numbers = [place.x, place.y, allowed.v, allowed.w].map(|number| format!("{number:.3}"));
        values.extend(keys.into_iter().zip(numbers));
        status(Level::Warn, format!("cut for {cut}"), values)
    }
}

fn state(state: State) -> Status {
    let level = match state {
        State::Stopped(StopCause::Boot | StopCause::Ordered) => Level::Warn,
        State::Stopped(_) => Level::Error,
        _ => Level::Ok,
    };
    let values = vec![("armed", state.is_armed().to_string())];
    Status { level, name: STATE, message: state.to_string(), values }
}
