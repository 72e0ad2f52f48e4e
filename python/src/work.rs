//! A command that runs on threads of its own, while Python takes its events.
//!
//! Those threads never touch the interpreter. A planner, a warning and Ctrl-C are all handled by the loop in
//! `_work.py`, on the thread that made the call. The pool is the command's own, so a planner that waits for
//! another pool cannot deadlock with the drives that wait for the planner.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use rayon::ThreadPoolBuilder;
use sidestep::{Call, Caller, Returned};
use sidestep_client::protocol::Twist;
use sidestep_data::Cancellation;
use sidestep_pilot::{Observation, Steer};

use crate::rules::Rules;
use crate::{errors, observation, pool, results};

/// How often signals are looked for while there is no event.
const POLL: Duration = Duration::from_millis(50);
/// Cancelled work is given this long to remove its unfinished files. After that it ends unattended.
const CLOSING_TIMEOUT: Duration = Duration::from_millis(500);
/// As much as the command's main thread has.
const STACK_BYTES: usize = 8 << 20;
/// A planner's numbers are cut to this, which is beyond any robot and within an `f32`.
const MAX_COMMAND: f64 = 1e6;

enum Event {
    Warning(String),
    Progress(f64, String),
    /// The drive with this number waits for a command from the planner with that index.
    Observed((u64, usize), Box<Observation>, Sender<Twist>),
    DriveEnded((u64, usize)),
    Done(anyhow::Result<Box<Returned>>),
}

thread_local! {
    /// Where the events of the command that this thread works for go.
    static EVENTS: OnceCell<Sender<Event>> = const { OnceCell::new() };
}

/// Makes events of a command's warnings. The `log` crate is this library's own copy, and not the host's.
struct Warnings;

impl log::Log for Warnings {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.level() <= log::Level::Warn
    }

    fn log(&self, record: &log::Record) {
        let warning = Event::Warning(record.args().to_string());
        _ = EVENTS.try_with(|events| events.get().map(|events| events.send(warning).is_ok()));
    }

    fn flush(&self) {}
}

/// One drive's end of the link to its planner.
struct PlannerLink {
    drive: (u64, usize),
    events: Sender<Event>,
}

impl PlannerLink {
    /// Waits for the planner. If that has gone, the drive has been cancelled.
    fn ask(&self, observation: Observation) -> Twist {
        let (sender, answer) = channel();
        _ = self.events.send(Event::Observed(self.drive, observation.into(), sender));
        answer.recv().unwrap_or(Twist::ZERO)
    }
}

impl Drop for PlannerLink {
    fn drop(&mut self) {
        _ = self.events.send(Event::DriveEnded(self.drive));
    }
}

fn planner(index: usize, events: Sender<Event>) -> Arc<dyn Fn() -> Steer + Send + Sync> {
    let drives = AtomicU64::new(0);
    Arc::new(move || {
        let link =
            PlannerLink { drive: (drives.fetch_add(1, Relaxed), index), events: events.clone() };
        Box::new(move |observation| link.ask(observation))
    })
}

/// The long name of each flag that a call of `command` may have, and whether it is a switch.
#[pyfunction]
pub fn flags(command: Vec<String>) -> Vec<(String, bool)> {
    sidestep::callable_flags(&command)
}

/// A command that is under way. Take its events with `next` until it is done, and always `close` it.
#[pyclass(module = "sidestep._native")]
pub struct Work {
    events: Mutex<Receiver<Event>>,
    /// The last observation, until it has been answered.
    asked: Option<(Box<Observation>, Sender<Twist>)>,
    is_done: bool,
    cancellation: Cancellation,
}

impl Work {
    fn receive(&self, py: Python) -> Result<Event, RecvTimeoutError> {
        py.detach(|| self.events.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(POLL))
    }
}

#[pymethods]
impl Work {
    /// Starts the command. A benchmark may make only one `shard` of its runs, or report on `shards`.
    #[new]
    fn new(
        py: Python,
        arguments: Vec<OsString>,
        rules: Vec<(String, Bound<Rules>)>,
        planners: Vec<String>,
        keeps_page: bool,
        shard: Option<(usize, usize)>,
        shards: Option<Vec<Bound<PyBytes>>>,
    ) -> PyResult<Self> {
        if log::set_logger(&Warnings).is_ok() {
            log::set_max_level(log::LevelFilter::Warn);
        }
        let ((sender, events), cancellation) = (channel(), Cancellation::default());
        let (progress, logged) = (sender.clone(), sender.clone());
        let call = Call::new(Caller {
            arguments,
            rules: rules.into_iter().map(|(label, it)| (label, it.get().rules.clone())).collect(),
            planners: planners
                .into_iter()
                .zip(0..)
                .map(|(label, at)| (label, planner(at, sender.clone())))
                .collect(),
            keeps_page,
            progress: Arc::new(move |done, note| {
                _ = progress.send(Event::Progress(done, note.into()))
            }),
            cancellation: cancellation.clone(),
        });
        let call = call.map_err(errors::command)?;
        let threads = call.threads().map_or(pool::get(py)?.current_num_threads(), usize::from);
        let pool = ThreadPoolBuilder::new()
            .num_threads(threads)
            .stack_size(STACK_BYTES)
            .start_handler(move |_| _ = EVENTS.with(|events| events.set(logged.clone()).is_ok()))
            .build()
            .map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
        let shards = shards.map(|all| Vec::from_iter(all.iter().map(|it| it.as_bytes().to_vec())));
        std::thread::Builder::new().spawn(move || {
            let returned = pool.install(|| match (shard, shards) {
                (Some((index, count)), _) => call.run_shard(index, count),
                (None, Some(shards)) => call.merge(&shards),
                (None, None) => call.run(),
            });
            _ = sender.send(Event::Done(returned.map(Box::new)));
        })?;
        Ok(Self { events: events.into(), asked: None, is_done: false, cancellation })
    }

    /// Waits for the next event, which is its kind and its value. Signals are handled meanwhile.
    fn next<'py>(&mut self, py: Python<'py>) -> PyResult<(&'static str, Bound<'py, PyAny>)> {
        let event = loop {
            match self.receive(py) {
                Ok(event) => break event,
                Err(RecvTimeoutError::Timeout) => py.check_signals()?,
                Err(_) => return Err(PyRuntimeError::new_err("the work has panicked")),
            }
        };
        Ok(match event {
            Event::Warning(text) => ("warning", text.into_bound_py_any(py)?),
            Event::Progress(done, note) => ("progress", (done, note).into_bound_py_any(py)?),
            Event::Observed(drive, seen, sender) => {
                let fields = observation::observation(py, &self.asked.insert((seen, sender)).0)?;
                ("observed", (drive, fields).into_bound_py_any(py)?)
            }
            Event::DriveEnded(drive) => ("ended", drive.into_bound_py_any(py)?),
            Event::Done(returned) => {
                self.is_done = true;
                ("done", results::to_python(py, *returned.map_err(errors::command)?)?)
            }
        })
    }

    /// The robot of the observation that waits for its answer.
    fn robot<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let fields = self.asked.as_ref().map(|(seen, _)| observation::robot(py, &seen.robot));
        fields.transpose()?.into_bound_py_any(py)
    }

    /// Answers it.
    fn answer(&mut self, v: f64, w: f64) {
        let [v, w] = [v, w].map(|it| it.clamp(-MAX_COMMAND, MAX_COMMAND) as f32);
        self.asked.take().map(|(_, sender)| sender.send(Twist::new(v, w)));
    }

    /// Cancels what is left of it.
    fn close(&mut self, py: Python) {
        self.cancellation.cancel();
        self.asked = None;
        let began = Instant::now();
        while !self.is_done && began.elapsed() < CLOSING_TIMEOUT {
            self.is_done = matches!(
                self.receive(py),
                Ok(Event::Done(_)) | Err(RecvTimeoutError::Disconnected)
            );
        }
        // A traceback may keep this object, and no drive must wait for that to go.
        self.events = channel().1.into();
    }
}
