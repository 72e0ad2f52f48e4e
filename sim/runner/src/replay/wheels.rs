//! Wheels that roll a controller along the log's track.

use std::f32::consts::{FRAC_PI_2, PI};

use sidestep_controller::{Controller, Setup};
use sidestep_protocol::{Pose, Robot, Twist, Wheels};
use sidestep_robot::wrap_angle;

/// The most that a robot may set.
const LONGEST_STALL_MS: u16 = 2000;

/// What a controller that rides on a log starts from.
pub(super) fn setup<'a>(robot: &Robot, onboard: &'a [u32], boot: u32) -> Setup<'a> {
    let mut setup = Setup::new(robot.clone(), onboard, boot);
    // The wheels never heard our commands, so only a long stall says anything about them.
    setup.robot.wheel_timeout_ms = LONGEST_STALL_MS;
    setup
}

/// Rolls wheels that are `track_m` apart to `pose`, where the robot moves at `twist`. No one arc
/// leads to any pose, so they turn towards it, go straight, and turn again.
pub(super) fn roll(
    controller: &mut Controller,
    track_m: f32,
    from: Pose,
    (pose, twist): (Pose, Twist),
    now_ms: u64,
) {
    let chord = from.frame().to_inner(pose.position());
    let (aim_rad, metres) = match chord.bearing() {
        ahead if ahead.abs() <= FRAC_PI_2 => (ahead, chord.norm()),
        behind => (wrap_angle(behind + PI), -chord.norm()),
    };
    let rest_rad = wrap_angle(pose.yaw - from.yaw - aim_rad);
    let wheels = |twist| Wheels::from_twist(twist, track_m);
    for leg in [Twist::new(0.0, aim_rad), Twist::new(metres, 0.0), Twist::new(0.0, rest_rad)] {
        controller.handle_wheels(wheels(leg), wheels(twist), now_ms as u32);
    }
}
