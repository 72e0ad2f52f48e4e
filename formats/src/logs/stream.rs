//! Turns the chosen topics' messages into entries, and keeps count of what is amiss.

use std::ops::ControlFlow;

use sidestep_robot::{Range, Scan};
use sidestep_ros_messages::Interpreter;

use super::message::{Flow, Kind, Message, Reach, Sink, Stop, Topic};
use super::sensor::Columns;
use super::{Entry, Log, Tally};
use crate::FormatError;

pub(super) struct Stream<'a, V> {
    log: &'a Log,
    visit: V,
    interpreter: Interpreter,
    ranges: Vec<Range>,
    /// The time of the last range.
    last_s: f64,
    tally: Tally,
    first_fault: Option<String>,
}

impl<'a, V: FnMut(f64, Entry) -> ControlFlow<()>> Stream<'a, V> {
    pub fn new(log: &'a Log, visit: V) -> Self {
        Self {
            log,
            visit,
            interpreter: Interpreter::new(log.no_return_m),
            ranges: Vec::new(),
            last_s: 0.0,
            tally: Tally::default(),
            first_fault: None,
        }
    }

    fn sonar(&self, topic: &Topic) -> Option<usize> {
        self.log.chosen.ranges.iter().position(|name| *name == topic.name)
    }

    fn scan(&mut self, time_s: f64, fan: (f32, f32), reach: Reach, logged: &[f32]) -> Flow {
        self.interpreter.scan(time_s, logged, reach, &mut self.ranges);
        let scan = Scan { first_rad: fan.0, step_rad: fan.1, ranges: &self.ranges };
        flow((self.visit)(time_s, Entry::Scan { scan, logged }))
    }

    fn echo(&mut self, time_s: f64, sonar: usize, reach: Reach, logged: f32) -> Flow {
        let range = self.interpreter.range(logged, reach);
        flow((self.visit)(time_s, Entry::Echo { sonar, range, logged }))
    }

    /// Warns once of each thing that was amiss.
    pub fn finish(self, breaks: &[FormatError]) -> Tally {
        let path = self.log.path.display();
        let Tally { unreadable, backsteps, .. } = self.tally;
        let dropouts = self.interpreter.dropouts;
        if let Some(fault) = self.first_fault {
            log::warn!("{path}, {fault}. It is skipped; {unreadable} in all cannot be read");
        }
        if backsteps > 0 {
            log::warn!("{path}: time steps backwards {backsteps} times; every scan is kept");
        }
        if dropouts > 0 {
            log::warn!("{path}: {dropouts} scans are suddenly empty, and are taken as unknown");
        }
        if let Some(share) = self.interpreter.suspect_zeros() {
            log::warn!(
                "{path}: {:.0}% of the ranges are 0, and are taken as unknown. If that is how the \
                 driver says that nothing is in reach, pass --no-return 0",
                100.0 * share
            );
        }
        for broken in breaks {
            log::warn!(
                "{broken}. What comes before it is read; the last scan is at {:.2} s",
                self.last_s
            );
        }
        Tally { dropouts, is_truncated: !breaks.is_empty(), ..self.tally }
    }
}

fn flow(visited: ControlFlow<()>) -> Flow {
    visited.continue_value().ok_or(Stop::Enough)
}

impl<V: FnMut(f64, Entry) -> ControlFlow<()>> Sink for Stream<'_, V> {
    fn wants(&self, topic: &Topic) -> bool {
        let (chosen, name) = (&self.log.chosen, Some(&topic.name));
        match topic.kind {
            Kind::Scan | Kind::Echo => topic.kind == chosen.kind && self.sonar(topic).is_some(),
            Kind::Odometry | Kind::Transforms => name == chosen.odometry.as_ref(),
            Kind::Command { .. } => name == chosen.commands.as_ref(),
            Kind::Goal | Kind::Clock => false,
        }
    }

    fn take(&mut self, topic: &Topic, time_s: f64, message: Message) -> Flow {
        let time_s = time_s - self.log.chosen.start_s;
        if matches!(topic.kind, Kind::Scan | Kind::Echo) {
            self.tally.backsteps += u64::from(time_s < self.last_s);
            self.last_s = time_s;
        }
        match message {
            Message::Scan { first_rad, step_rad, reach, metres, .. } => {
                self.scan(time_s, (first_rad, step_rad), reach, metres)
            }
            Message::Echo { reach, metres, .. } => {
                self.sonar(topic).map_or(Ok(()), |sonar| self.echo(time_s, sonar, reach, metres))
            }
            Message::Row { metres, .. } => match self.log.fitted.table {
                Some((Columns::Beams { first_rad, step_rad }, reach)) => {
                    self.scan(time_s, (first_rad, step_rad), reach, metres)
                }
                Some((Columns::Sonars, reach)) => (0..)
                    .zip(metres)
                    .try_for_each(|(sonar, &metres)| self.echo(time_s, sonar, reach, metres)),
                None => Ok(()),
            },
            Message::Odometry { pose, twist, .. } => {
                flow((self.visit)(time_s, Entry::Odometry { pose, twist }))
            }
            Message::Command(twist) => flow((self.visit)(time_s, Entry::Command(twist))),
            Message::Transforms(transforms) => {
                let frame = self.log.chosen.moving_frame.as_deref();
                let moved =
                    transforms.iter().find(|it| it.is_odometry() && Some(it.child) == frame);
                moved.map_or(Ok(()), |moved| {
                    flow((self.visit)(time_s, Entry::Odometry { pose: moved.pose(), twist: None }))
                })
            }
        }
    }

    fn skip(&mut self, _: &Topic, fault: String) {
        self.tally.unreadable += 1;
        self.first_fault.get_or_insert(fault);
    }
}
