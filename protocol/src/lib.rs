#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]

#[doc(hidden)]
pub mod beams;
#[cfg(feature = "std")]
#[doc(hidden)]
pub mod blocking;
mod control;
mod frame;
pub mod jobs;
pub mod log;
mod mission;
pub mod operator;
mod order;
#[doc(hidden)]
pub mod plant;
mod reading;
pub mod scans;
#[doc(hidden)]
pub mod version_1;

pub use control::{ToHost, ToRobot};
pub use frame::{
    Channel, Deframer, Encoded, Frame, FrameError, MAX_FRAME, Message, VERSION, encode,
};
pub use mission::{Location, Mission, MissionState, MissionStatus, Waypoint};
pub use order::{Ack, CHUNK_WORDS, Order, Refusal, Upload, rules_digest};
pub use reading::{Goal, PilotKind, Reading, Source, Stamp, State, StopCause};
#[doc(hidden)]
pub use sidestep_types::Senses;
pub use sidestep_types::{
    Base, Cut, CutCause, Detail, Details, Detour, Drivetrain, Footprint, InvalidRobot, Lidar,
    LidarModel, Link, MotionBounds, Outline, Point, Pose, Range, Ranger, Robot, SECTORS, Scan,
    Sector, Sectors, Sensor, SensorKind, Side, SlowLink, Sonars, Switches, Twist, Wheels, Wiring,
    check_link,
};
