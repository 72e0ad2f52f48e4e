//! The controller's part of a replay, on a thread of its own, a stretch of the log at a time.
//!
//! It costs about as much as reading the log and asking the rules do together, and needs neither's
//! answers, so the two sides overlap.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use sidestep_protocol::{Pose, Range, Reading, Twist};

use super::shadow_controller::ShadowController;
use super::{Return, Verdict};

/// A stretch ends at this many events or beams, which bounds its memory.
const MAX_EVENTS: usize = 512;
const MAX_BEAMS: usize = 1 << 14;

/// What happens to the controller.
pub(super) enum Event {
    Odometry(Pose, Twist),
    Command(Twist),
    /// Its ranges are the next so many of the stretch's.
    Scan {
        first_rad: f32,
        step_rad: f32,
        beams: usize,
    },
    Echo {
        sonar: usize,
        mount: Pose,
        range: Range,
    },
    /// The end of a scan or a round. Its returns are the next so many of the stretch's.
    Step {
        is_empty: bool,
        returns: usize,
    },
}

/// Where the robot was at a step, and what the controller made of it.
pub(super) struct Sensed {
    pub pose: Pose,
    pub twist: Twist,
    pub reading: Reading,
    pub command: Option<Twist>,
    pub verdict: Option<Verdict>,
}

/// A run of a log's entries.
#[derive(Default)]
pub(super) struct Stretch {
    /// With the log's times.
    pub events: Vec<(f64, Event)>,
    pub ranges: Vec<Range>,
    pub returns: Vec<Return>,
    /// One for each step, once the controller has ridden it.
    pub sensed: Vec<Sensed>,
}

impl Stretch {
    pub fn is_full(&self) -> bool {
        self.events.len() >= MAX_EVENTS || self.ranges.len() >= MAX_BEAMS
    }

    /// Empties it, and keeps its memory.
    pub fn clear(&mut self) {
        self.events.clear();
        self.ranges.clear();
        self.returns.clear();
        self.sensed.clear();
    }
}

/// The thread, which hands stretches back in the order that it got them. It ends when this is
/// dropped.
pub(super) struct Session {
    ahead: Sender<Stretch>,
    ridden: Receiver<Stretch>,
    under_way: usize,
    thread: Option<JoinHandle<()>>,
}

impl Session {
    pub fn start(mut shadow: ShadowController) -> Self {
        let ((ahead, waiting), (done, ridden)) = (channel::<Stretch>(), channel());

        let thread = std::thread::spawn(move || {
            for mut stretch in waiting {
                shadow.run(&mut stretch);
                if done.send(stretch).is_err() {
                    break;
                }
            }
        });
        Self { ahead, ridden, under_way: 0, thread: Some(thread) }
    }

    pub fn send(&mut self, stretch: Stretch) {
        // Only a panic ends the thread early, and receiving passes that on.
        self.ahead.send(stretch).unwrap_or(());
        self.under_way += 1;
    }

    /// Waits for the oldest stretch, if more than `spare` are under way.
    pub fn receive(&mut self, spare: usize) -> Option<Stretch> {
        if self.under_way <= spare {
            return None;
        }
        self.under_way -= 1;
        let stretch = self.ridden.recv().ok();
        if let Some(Err(panic)) = self.thread.take_if(|_| stretch.is_none()).map(JoinHandle::join) {
            std::panic::resume_unwind(panic);
        }
        stretch
    }
}
