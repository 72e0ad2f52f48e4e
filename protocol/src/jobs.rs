//! The job channel, on which a client submits long-running work to the daemon.
//!
//! Frames are small, so a job's input and output travel raw, in chunks that each follow a frame.
//! The order of fields and variants is the wire format: append variants, and change nothing else.

use core::fmt;
use core::time::Duration;

use heapless::String;
use serde::{Deserialize, Serialize};

use crate::frame::{Channel, Message, sealed::Sealed};

/// The maximum number of raw bytes that may follow one frame.
pub const MAX_CHUNK: usize = 1 << 20;
/// The idle timeout, after which either end treats the other as disconnected.
pub const SILENCE: Duration = Duration::from_secs(30);

/// From a client to the daemon.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ToDaemon {
    /// Opens a connection, which serves one job.
    Hello,
    /// Answers the challenge, and asks for a place in the queue.
    Submit(Submission),
    /// This many bytes of the input follow the frame.
    Data(u32),
    /// Ends the job early, and asks for the result so far.
    Cancel,
    /// A keep-alive, in answer to a status.
    Waiting,
}

/// What a client asks for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Submission {
    /// The HMAC-SHA-256 of the challenge under the shared key, if the client has one.
    pub proof: Option<[u8; 32]>,
    /// The kind of work, which fixes the layout of its input and its output.
    pub kind: String<32>,
    /// Where to run it. With none, the daemon's side picks by the size of the work.
    pub backend: Option<Backend>,
    /// The maximum number of threads. With none, there is one for each core.
    pub threads: Option<u16>,
    /// The length of the input.
    pub bytes: u64,
}

/// From the daemon to a client.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ToClient {
    /// Random bytes, in answer to a hello.
    Challenge([u8; 32]),
    /// The job's status. It is sent several times a second.
    Status(JobStatus),
    /// The job's turn has come, so its input may be sent.
    Ready,
    /// A line that the job has logged.
    Log(String<400>),
    /// This many bytes of the output follow the frame.
    Data(u32),
    /// The output is complete, and was computed on this back end.
    Done(Backend),
    /// There will be no output.
    Failed {
        /// The machine-readable cause.
        cause: Failure,
        /// A human-readable message.
        reason: String<400>,
    },
}

/// Where a job runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Backend {
    /// Plain `f64` code.
    Reference,
    /// SIMD and threads.
    Cpu,
    /// The first NVIDIA GPU.
    Cuda,
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Reference => "reference",
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
        })
    }
}

/// Why a job has no output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Failure {
    /// The daemon requires a key, and the client has none or the wrong one.
    Key,
    /// The queue is full. A later try may succeed.
    Busy,
    /// The input is over the daemon's limit.
    TooLarge,
    /// The daemon does not run this kind of job.
    Unsupported,
    /// It was cancelled, and had no result to give.
    Cancelled,
    /// The work met an error, such as bad input or a missing GPU.
    Error,
    /// Its process could not start, or died.
    Crashed,
    /// The client broke the protocol, or timed out.
    Client,
}

/// The status of one job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct JobStatus {
    /// Its number in this daemon, from 1.
    pub id: u32,
    /// Its kind.
    pub kind: String<32>,
    /// How many jobs are ahead of it.
    pub ahead: u16,
    /// Its progress, once it has taken a step.
    pub progress: Option<Progress>,
}

/// A job's progress.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// How much is done, in the job's own unit.
    pub done: u64,
    /// An upper bound on the work, if that is known.
    pub total: Option<u64>,
    /// The objective that it minimises, once it has a value.
    pub figure: Option<f64>,
    /// Any further human-readable detail.
    pub note: String<96>,
}

impl JobStatus {
    pub(crate) fn is_valid(&self) -> bool {
        self.progress.as_ref().and_then(|progress| progress.figure).is_none_or(f64::is_finite)
    }
}

impl Sealed for ToDaemon {}
impl Message for ToDaemon {
    const CHANNEL: Channel = Channel::Job;

    fn is_valid(&self) -> bool {
        match self {
            Self::Submit(submission) => submission.threads != Some(0),
            Self::Data(bytes) => *bytes as usize <= MAX_CHUNK,
            _ => true,
        }
    }
}

impl Sealed for ToClient {}
impl Message for ToClient {
    const CHANNEL: Channel = Channel::Job;

    fn is_valid(&self) -> bool {
        match self {
            Self::Status(status) => status.is_valid(),
            Self::Data(bytes) => *bytes as usize <= MAX_CHUNK,
            _ => true,
        }
    }
}
