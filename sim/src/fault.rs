//! Parts of a robot that can break.

use sidestep_protocol::Side::{self, Left, Right};

/// Something that breaks, and stays broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The lidar repeats its last scan, with fresh time stamps.
    FrozenLidar,
    /// A wheel cannot turn.
    StalledWheel(Side),
    /// An encoder shows no movement.
    UnpluggedEncoder(Side),
    /// An encoder counts backwards.
    ReversedEncoder(Side),
    /// A motor turns backwards.
    ReversedMotor(Side),
    /// Each encoder is on the other's connector.
    SwappedEncoders,
    /// Each motor is on the other's connector.
    SwappedMotors,
    /// The wheels turn, and the body stays where it is.
    SpinningWheels,
    /// The robot is lifted, once, and put down at its start.
    Carried,
    /// The emergency stop is pressed.
    EmergencyStop,
    /// The firmware's control task hangs, once.
    Hang,
    /// It panics, once.
    Panic,
}

impl Fault {
    /// Every fault, by name.
    pub const NAMED: [(&str, Self); 16] = [
        ("frozen-lidar", Self::FrozenLidar),
        ("stalled-left-wheel", Self::StalledWheel(Left)),
        ("stalled-right-wheel", Self::StalledWheel(Right)),
        ("unplugged-left-encoder", Self::UnpluggedEncoder(Left)),
        ("unplugged-right-encoder", Self::UnpluggedEncoder(Right)),
        ("reversed-left-encoder", Self::ReversedEncoder(Left)),
        ("reversed-right-encoder", Self::ReversedEncoder(Right)),
        ("reversed-left-motor", Self::ReversedMotor(Left)),
        ("reversed-right-motor", Self::ReversedMotor(Right)),
        ("swapped-encoders", Self::SwappedEncoders),
        ("swapped-motors", Self::SwappedMotors),
        ("spinning-wheels", Self::SpinningWheels),
        ("carried", Self::Carried),
        ("emergency-stop", Self::EmergencyStop),
        ("hang", Self::Hang),
        ("panic", Self::Panic),
    ];
}
