//! Runs a replay's controller on a worker thread, a chunk of the log at a time.
//!
//! It costs about as much as reading the log and evaluating the rules together, and needs the
//! results of neither, so the two are pipelined.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use sidestep_protocol::{Location, Pose, Range, Reading, Twist};

use super::shadow_controller::ShadowController;
use super::{Return, Verdict};

/// A chunk ends at this many events or beams, which bounds its memory.
const MAX_EVENTS: usize = 512;
const MAX_BEAMS: usize = 1 << 14;

/// What happens to the controller.
pub(super) enum Event {
    Odometry(Pose, Twist),
    Command(Twist),
    /// Its ranges are the next `beams` of the chunk's.
    Scan {
        lidar: usize,
        first_rad: f32,
        step_rad: f32,
        beams: usize,
    },
    Echo {
        ranger: usize,
        mount: Pose,
        range: Range,
    },
    /// The end of a scan or a round. It has the next `returns` of the chunk's.
    Step {
        is_empty: bool,
        returns: usize,
        beams: [u32; 2],
        /// Where the scans put the robot, if it has a lidar.
        location: Option<Location>,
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
pub(super) struct Chunk {
    /// With the log's times.
    pub events: Vec<(f64, Event)>,
    pub ranges: Vec<Range>,
    pub returns: Vec<Return>,
    /// One for each step, once the controller has run.
    pub sensed: Vec<Sensed>,
}

impl Chunk {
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

/// The thread, which hands chunks back in the order that it got them. It ends when this is dropped.
pub(super) struct Worker {
    ahead: Sender<Chunk>,
    finished: Receiver<Chunk>,
    in_flight: usize,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    pub fn start(mut shadow: ShadowController) -> Self {
        let ((ahead, waiting), (done, finished)) = (channel::<Chunk>(), channel());

        let thread = std::thread::spawn(move || {
            for mut chunk in waiting {
                shadow.run(&mut chunk);
                if done.send(chunk).is_err() {
                    break;
                }
            }
        });
        Self { ahead, finished, in_flight: 0, thread: Some(thread) }
    }

    pub fn send(&mut self, chunk: Chunk) {
        // Only a panic ends the thread early, and receiving passes that on.
        self.ahead.send(chunk).unwrap_or(());
        self.in_flight += 1;
    }

    /// Waits for the oldest chunk, if more than `spare` are in flight.
    pub fn receive(&mut self, spare: usize) -> Option<Chunk> {
        if self.in_flight <= spare {
            return None;
        }
        self.in_flight -= 1;
        let chunk = self.finished.recv().ok();
        if let Some(Err(panic)) = self.thread.take_if(|_| chunk.is_none()).map(JoinHandle::join) {
            std::panic::resume_unwind(panic);
        }
        chunk
    }
}
