//! The plant channel, on which a simulator stands in for a board's sensors and motors.
//!
//! The two run in lockstep. The simulator sends the sensor data and then [`ToBoard::Tick`], and
//! advances its world when [`ToPlant::Motors`] comes back. So a slow emulator changes no result.
//!
//! The order of fields and variants is the wire format: append variants, and change nothing else.

use serde::{Deserialize, Serialize};
use sidestep_types::{Pose, Robot, Wheels};

use crate::beams::Millimetres;
use crate::frame::sealed::Sealed;
use crate::frame::{Channel, Message};
use crate::{Goal, Reading};

/// From the simulator to the board. Times are those of the controller's clock.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "there is no allocator to box it with")]
pub enum ToBoard {
    /// The answer to [`ToPlant::Booted`].
    Start {
        /// The robot, unless the board has stored a description of its own.
        robot: Robot,
        /// Where its odometry begins.
        pose: Pose,
        /// Its first goal.
        goal: Goal,
        /// Its boot ID.
        boot: u32,
    },
    /// What the encoders and the emergency stop show. This comes first on each tick.
    Base {
        /// The time of the sample.
        time_ms: u32,
        /// How far each wheel has rolled since the previous sample.
        travelled_m: Wheels,
        /// How fast each rolls.
        speeds: Wheels,
        /// Whether the emergency stop is pressed.
        emergency_stop: bool,
        /// The gyro's mean turn rate since the previous sample, if there is a gyro.
        gyro_rate: Option<f32>,
    },
    /// Ends a scan, whose ranges were sent before it as [`beams`](crate::beams).
    Scan {
        /// Which of the robot's lidars took it.
        lidar: u8,
        /// Its number of beams. If a different number was received, the scan is dropped.
        beams: u16,
        /// The bearing of the first beam.
        first_rad: f32,
        /// The angle between beams.
        step_rad: f32,
        /// When the first and the last were taken.
        taken_ms: [u32; 2],
    },
    /// The reading of one sonar, ToF ranger, bumper or cliff sensor.
    Echo {
        /// Its place among the robot's [rangers](Robot::rangers).
        ranger: u8,
        /// The measured range.
        range: Millimetres,
    },
    /// All has been sent, so the controller may run. This comes last.
    Tick,
    /// Makes the control task hang, to test what stops the motors then.
    Hang,
    /// Makes the control task panic, for the same test.
    Panic,
}

/// From the board to the simulator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(clippy::large_enum_variant, reason = "a board has no allocator")]
pub enum ToPlant {
    /// The board waits for a start. It repeats this until one comes.
    Booted,
    /// The answer to a start: the description that the board runs with, or why it cannot run.
    Started(Result<Robot, heapless::String<96>>),
    /// What the motors do until the next tick. `None` means that they have been cut, because the
    /// control task is not running.
    Motors(Option<Wheels>),
    /// A tick has ended.
    Done {
        /// Its reading.
        reading: Reading,
        /// The processor's cycles that it took, with decoding and encoding.
        cycles: u32,
        /// The peak stack use since boot.
        stack_bytes: u32,
        /// How many bytes it gave the host's link.
        link_bytes: u16,
        /// Whether the board now restarts.
        restarts: bool,
    },
}

impl Sealed for ToBoard {}
impl Message for ToBoard {
    const CHANNEL: Channel = Channel::Plant;

    fn is_valid(&self) -> bool {
        match self {
            Self::Start { robot, pose, goal, .. } => {
                robot.validate().is_ok() && pose.is_finite() && goal.is_valid()
            }
            Self::Base { travelled_m, speeds, gyro_rate, .. } => {
                travelled_m.is_finite()
                    && speeds.is_finite()
                    && gyro_rate.is_none_or(f32::is_finite)
            }
            Self::Scan { first_rad, step_rad, .. } => (first_rad + step_rad).is_finite(),
            _ => true,
        }
    }
}

impl Sealed for ToPlant {}
impl Message for ToPlant {
    const CHANNEL: Channel = Channel::Plant;

    fn is_valid(&self) -> bool {
        match self {
            Self::Motors(wheels) => wheels.is_none_or(Wheels::is_finite),
            Self::Done { reading, .. } => reading.is_valid(),
            Self::Started(Ok(robot)) => robot.validate().is_ok(),
            Self::Booted | Self::Started(Err(_)) => true,
        }
    }
}
