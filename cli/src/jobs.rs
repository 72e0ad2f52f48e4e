//! Work that runs in this process, or on a daemon with `--via`.
//! `docs/reference/jobs.md` describes it.
//!
//! A command reads its files, makes a [`Job`] of their contents, hands that to [`Via::run`], and
//! writes the output. So the daemon's side sees no path. Each kind has a line in [`KINDS`].

mod interrupt;
mod key;
mod via;

use std::io::Write;
use std::ops::ControlFlow;

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sidestep_daemon::jobs::Output;
use sidestep_device::{Backend, Progress};
use sidestep_protocol::jobs as wire;

pub use self::interrupt::Interrupt;
pub use self::key::KeyFlag;
pub use self::via::Via;
use crate::commands::eval;
#[cfg(feature = "workloads")]
use crate::commands::{kmeans, rbm, soam};
use crate::flags::Common;

/// The jobs that a daemon runs.
pub const KINDS: &[Kind] = &[
    Kind::of::<sidestep_data::analysis::Evaluation>(),
    eval::COLUMNS,
    #[cfg(feature = "workloads")]
    Kind::of::<sidestep_golomb::Settings>(),
    #[cfg(feature = "workloads")]
    Kind::of::<kmeans::Clustering>(),
    #[cfg(feature = "workloads")]
    Kind::of::<rbm::TrainJob>(),
    #[cfg(feature = "workloads")]
    Kind::of::<rbm::SampleJob>(),
    #[cfg(feature = "workloads")]
    Kind::of::<rbm::ScoreJob>(),
    #[cfg(feature = "workloads")]
    Kind::of::<rbm::ClassifyJob>(),
    #[cfg(feature = "workloads")]
    Kind::of::<soam::Reconstruction>(),
    Kind::of::<sidestep_tune::Search>(),
];

/// A progress callback, with a note for a person. When it breaks, the work ends early.
pub type Watch<'a> = &'a mut dyn FnMut(Progress, &str) -> ControlFlow<()>;

/// A bar for a job's progress and its note.
pub fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {percent:>3}% {wide_msg}");
    ProgressBar::no_length().with_style(style.expect("it is valid"))
}

/// All that some work needs. It travels as postcard, which keeps every bit of a number.
pub trait Job: Serialize + DeserializeOwned {
    /// Its name and the version of its layout, which rises with any change to the order or the
    /// types of the fields, here or in the output.
    const KIND: &str;
    type Output: Serialize + DeserializeOwned;

    /// Does the work, on the back end that `common` picks. Its seed is not the client's.
    fn run(self, common: &Common, watch: Watch) -> Result<(Self::Output, Backend)>;
}

/// A kind of job, with its types erased.
pub struct Kind {
    pub name: &'static str,
    /// Writes the output for an input, and returns where that was worked out.
    pub run: fn(Vec<u8>, &Common, Watch, Output) -> Result<Backend>,
}

impl Kind {
    const fn of<J: Job>() -> Self {
        let run = |input, common: &Common, watch: Watch, mut out: Output| {
            let (output, backend) = decode::<J>(input, J::KIND)?.run(common, watch)?;
            out.write_all(&encode(&output)?)?;
            Ok(backend)
        };
        Self { name: J::KIND, run }
    }
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_extend(value, Vec::new()).context("the job cannot be encoded")
}

/// It takes the bytes, so that they are freed before the work begins.
fn decode<T: DeserializeOwned>(bytes: Vec<u8>, kind: &str) -> Result<T> {
    match postcard::take_from_bytes(&bytes) {
        Ok((value, [])) => Ok(value),
        Ok(_) => bail!("the bytes are not in the layout of {kind}: some are left over"),
        Err(error) => bail!("the bytes are not in the layout of {kind}: {error}"),
    }
}

pub fn to_wire(backend: Backend) -> wire::Backend {
    match backend {
        Backend::Reference => wire::Backend::Reference,
        Backend::Cuda => wire::Backend::Cuda,
        _ => wire::Backend::Cpu,
    }
}

fn from_wire(backend: wire::Backend) -> Backend {
    match backend {
        wire::Backend::Reference => Backend::Reference,
        wire::Backend::Cuda => Backend::Cuda,
        _ => Backend::Cpu,
    }
}
