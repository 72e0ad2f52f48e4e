//! Finds the bearings at which a robot's main lidar sees the robot itself.

use std::num::NonZeroU32;

use sidestep_protocol::{Deframer, Encoded, Robot, Sensor, ToHost, ToRobot, encode, scans};
use sidestep_steer::Mask;

use crate::Scans;

/// Noise may hide a post in any one scan, and a slow link sends only some of each one's beams.
const SCANS: u8 = 8;

/// A host that only asks for scans. Unlike a [`Pilot`](crate::Pilot), it leaves the rules alone.
pub struct OwnPosts {
    session: u32,
    baud: u32,
    deframer: Deframer,
    robot: Option<Robot>,
    scans: Scans,
    mask: Mask,
    scanned: u8,
}

impl OwnPosts {
    /// `session` must differ from that of the robot's last host.
    pub fn new(session: NonZeroU32, baud: u32) -> Self {
        let (deframer, robot, scans, mask, scanned) = Default::default();
        Self { session: session.get(), baud, deframer, robot, scans, mask, scanned }
    }

    /// Takes bytes from the robot, and returns any frame for it.
    pub fn handle_bytes(&mut self, mut bytes: &[u8]) -> Option<Encoded> {
        let (session, baud, mut answer) = (self.session, self.baud, None);
        while let Some(frame) = self.deframer.next_frame(&mut bytes) {
            if let Ok((head, beams)) = frame.and_then(scans::unpack) {
                self.scans.handle_chunk(head, beams);
            }
            match frame.and_then(|frame| frame.decode()) {
                Ok(ToHost::Welcome { robot, .. }) => self.robot = Some(robot),
                Ok(ToHost::Reading(_)) if self.robot.is_none() => {
                    answer = Some(ToRobot::Hello { session })
                }
                Ok(ToHost::Reading(_)) if self.scans.is_request_due() => {
                    answer = Some(ToRobot::Scans { session, baud })
                }
                _ => {}
            }
        }
        while let Some(Robot { sensor: Sensor::Lidar(lidar), footprint, .. }) = &self.robot
            && let Some(scan) = self.scans.poll()
        {
            self.mask.learn(&scan.sweep(lidar), footprint);
            self.scanned = self.scanned.saturating_add(1);
        }
        answer.as_ref().map(encode)
    }

    /// Whether it has had enough scans, or knows that none will come.
    pub fn is_done(&self) -> bool {
        let has_no_lidar = |robot: &Robot| !matches!(robot.sensor, Sensor::Lidar(_));
        self.scanned >= SCANS || self.robot.as_ref().is_some_and(has_no_lidar)
    }

    /// Each span of bearings with a post, in degrees as `ignore_deg` has them, if any scan has come.
    pub fn spans_deg(&self) -> Option<Vec<[i32; 2]>> {
        (self.scanned > 0).then(|| self.mask.own_spans_deg().collect())
    }
}

#[cfg(test)]
mod tests {
    use sidestep_controller::{Controller, RuleMemory, Setup};
    use sidestep_formats::{SteeringRules, default_rules, read_robot};
    use sidestep_protocol::{Range, Refusal, Scan, Wheels};

    use super::*;

    #[test]
    fn the_posts_inside_the_outline_are_found_and_the_wall_outside_it_is_not() {
        let rules = SteeringRules::new(default_rules()).unwrap();
        let setup = Setup::new(read_robot("jackal".as_ref()).unwrap(), rules.image(), 1);
        let mut controller = Box::new(Controller::new(&setup, RuleMemory::new()).unwrap());
        let ranges = Vec::from_iter((-135..=135).map(|degrees| match degrees {
            -47..=-45 | 101 => Range::Distance(0.15),
            _ => Range::Distance(0.5),
        }));
        let (first_rad, step_rad) = ((-135_f32).to_radians(), 1_f32.to_radians());
        let mut posts = OwnPosts::new(NonZeroU32::MIN, 921_600);
        for now_ms in (0..2000).step_by(50) {
            controller.handle_wheels(Wheels::ZERO, Wheels::ZERO, now_ms);
            controller.handle_scan(Scan { first_rad, step_rad, ranges: &ranges }, [now_ms; 2]);
            controller.tick(now_ms);
            while let Some(frame) = controller.poll_transmit() {
                if let Some(answer) = posts.handle_bytes(&frame) {
                    controller.handle_bytes(&answer, now_ms, |_| Err(Refusal::Storage));
                }
            }
        }
        assert!(posts.is_done());
        assert_eq!(posts.spans_deg().unwrap(), [[-50, -42], [98, 104]]);
    }
}
