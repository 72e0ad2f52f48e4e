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
