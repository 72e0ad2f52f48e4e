//! People: those who keep to tracks, and those who walk routes and steer round each other.
//!
//! A world's [`People`] never change. Each drive has a [`Crowd`], which says where they are. Their
//! clock reads 0 until the robot is first armed. `people.cuh` is the twin of that.

pub(crate) mod crowd;
pub(crate) mod recording;
mod routes;
mod stride;
mod tracks;
mod trails;
pub(crate) mod walker;

use serde::{Deserialize, Serialize};

pub use self::crowd::Crowd;
pub use self::recording::Recording;
pub use self::routes::{Company, Stop, Walk};
pub use self::stride::Person;
pub(crate) use self::stride::*;
pub use self::tracks::{Track, Tracks};
pub use self::trails::Trails;

/// The people of a world.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct People {
    /// Those who heed nothing.
    pub tracks: Tracks,
    /// What the tracks were taken from, if that is a recording.
    pub recording: Option<Recording>,
    /// The time on the tracks at which a drive begins. If there is none, that is 0, or for a recording
    /// it is still to be chosen.
    pub from_s: Option<f32>,
    /// Those who are simulated.
    pub walks: Vec<Walk>,
    /// Whether those ignore the robot.
    pub are_heedless: bool,
}

impl People {
    /// Whether there is nobody.
    pub fn is_empty(&self) -> bool {
        self.tracks.strides.is_empty() && self.walks.is_empty()
    }
}
