//! What a host tells a robot to do once, and what the robot answers.
//!
//! The order of fields and variants is the wire format: append variants, and change nothing else.

use serde::{Deserialize, Serialize};
use sidestep_types::{Pose, Robot, Side, Twist, check_link};

use crate::frame::CRC;
use crate::{Goal, Mission, PilotKind, StopCause};

/// The maximum number of words in one chunk of an upload.
pub const CHUNK_WORDS: usize = 64;

/// The CRC-32 of a rules image, by which both ends know whether they hold the same rules.
pub fn rules_digest(image: &[u32]) -> u32 {
    let mut digest = CRC.digest();
    image.iter().for_each(|word| digest.update(&word.to_le_bytes()));
    digest.finalize()
}

/// Something for a robot to do once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "a controller has no heap for a box")]
pub enum Order {
    /// Allow it to move.
    Arm,
    /// Brake and disarm. This is obeyed whoever sends it, and however late.
    Stop,
    /// Change the goal.
    Goal(Goal),
    /// Change who steers.
    Pilot(PilotKind),
    /// One step in replacing the onboard rules.
    Upload(Upload),
    /// Store this description, and restart with it. The robot must be disarmed and at rest.
    Robot(Robot),
    /// Turn this wheel slowly forward for half a second, **unguarded**, to test its wiring. The
    /// robot must be disarmed, and should be off the ground.
    Spin(Side),
    /// Brake and disarm, because the wheels turn and the robot does not move.
    StopSlipping,
    /// Go through these waypoints. The host carries this out, and a controller refuses it.
    Mission(Mission),
    /// The robot is at this pose in the world, or with none, is to be looked for on the host's map.
    /// This too is for the host.
    Locate(Option<Pose>),
    /// Drive at this velocity for a moment, through the guard, in place of any goal. This too is for
    /// the host. Repeat it ten times a second.
    Steer(Twist),
}

impl Order {
    pub(crate) fn is_valid(&self) -> bool {
        match self {
            Self::Goal(goal) => goal.is_valid(),
            Self::Mission(mission) => mission.is_valid(),
            Self::Locate(pose) => pose.is_none_or(Pose::is_finite),
            Self::Steer(twist) => twist.is_finite(),
            Self::Robot(robot) => {
                robot.validate().is_ok() && check_link(robot.link.baud, robot.tick_ms).is_ok()
            }
            _ => true,
        }
    }
}

/// The steps of an upload. The rules in use change only at a commit that succeeds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "there is no allocator to box it with")]
pub enum Upload {
    /// Starts a new upload.
    Begin {
        /// The length of the image.
        words: u32,
    },
    /// A piece of the image.
    Chunk {
        /// Its offset in the image, in words.
        offset: u32,
        /// The piece.
        words: heapless::Vec<u32, CHUNK_WORDS>,
    },
    /// Checks the image, and puts it to use.
    Commit {
        /// The [`rules_digest`] that it must have.
        digest: u32,
        /// Whether to store it across restarts. If so, the robot must be disarmed and at rest.
        keep: bool,
    },
}

impl Upload {
    /// Every step of uploading `image`, in order.
    pub fn steps(image: &[u32], keep: bool) -> impl Iterator<Item = Self> {
        let chunks = image.chunks(CHUNK_WORDS).zip((0..).step_by(CHUNK_WORDS));
        let chunks = chunks
            .map(|(words, offset)| Self::Chunk { offset, words: words.iter().copied().collect() });
        let begin = Self::Begin { words: image.len() as u32 };
        [begin]
            .into_iter()
            .chain(chunks)
            .chain([Self::Commit { digest: rules_digest(image), keep }])
    }
}

/// The answer to an order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ack {
    /// The order's ID.
    pub id: u32,
    /// Whether it was carried out.
    pub result: Result<(), Refusal>,
}

/// Why an order was not carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// It may not move while this cause of a stop lasts.
    #[error("it may not move: {0}")]
    Unsafe(StopCause),
    /// The rules need more memory than it has.
    #[error("the rules are too large for the controller")]
    TooLarge,
    /// The rules failed their checks.
    #[error("the rules arrived incomplete, or are not valid")]
    BadRules,
    /// It does not know the order.
    #[error("the controller does not support that")]
    Unsupported,
    /// It is armed, or still moving.
    #[error("the robot must be stopped and at rest for that")]
    NotStopped,
    /// Its board cannot drive the robot that was described. It logs why.
    #[error("the board cannot drive that robot; the daemon's log says why")]
    Unfit,
    /// Its storage failed, and holds what it held before.
    #[error("the controller could not store that")]
    Storage,
}
