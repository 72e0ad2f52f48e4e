//! Reads messages as ROS 1 and ROS 2 serialise them.
//!
//! Both put the same fields in the same order. ROS 2's CDR aligns numbers and may be big-endian,
//! and a ROS 1 header begins with a counter. Fields after the last that we need are not read, so
//! a `Range` may have a variance or not.

use std::time::Duration;

use nalgebra::{Isometry3, Quaternion, UnitQuaternion, Vector3};
use sidestep_types::{Point, Pose, Twist};

use crate::cdr::{CdrReader, Decoded, Encoding};
use crate::write::INFRARED;
use crate::{Header, Kind, LaserScan, Message, Odometry, RangeLimits, Transform, plausible};

/// The maximum length of a frame name.
const MAX_NAME_BYTES: usize = 256;
/// The numbers in the covariance of a pose.
const COVARIANCE: usize = 36;
/// The numbers in an `Imu` before its angular velocity: a quaternion and its covariance.
const ORIENTATION: usize = 13;
/// A sideways speed up to this, in m/s, is a joystick's noise.
const MAX_SIDEWAYS_NOISE: f64 = 0.01;

/// Decodes the message in `bytes`. A scan's ranges are stored in `buffer`.
pub fn decode<'a>(
    kind: Kind,
    encoding: Encoding,
    bytes: &'a [u8],
    buffer: &'a mut Vec<f32>,
) -> Decoded<Message<'a>> {
    decode_prefix(kind, encoding, bytes, buffer).map(|(message, _)| message)
}

/// Like [`decode`], but also returns the prefix of `bytes` that it read, which omits intensities.
pub fn decode_prefix<'a>(
    kind: Kind,
    encoding: Encoding,
    bytes: &'a [u8],
    buffer: &'a mut Vec<f32>,
) -> Decoded<(Message<'a>, &'a [u8])> {
    let mut fields = CdrReader::new(encoding, bytes)?;
    let message = fields.message(kind, buffer)?;
    Ok((message, &bytes[..bytes.len() - fields.remaining()]))
}

impl<'a> CdrReader<'a> {
    fn frame(&mut self) -> Decoded<&'a str> {
        let name = str::from_utf8(self.bytes()?).ok().filter(|name| name.len() <= MAX_NAME_BYTES);
        let name = name.ok_or("a frame's name is not text of up to 256 bytes")?;
        Ok(name.trim_end_matches('\0').trim_start_matches('/'))
    }

    fn time(&mut self) -> Decoded<Duration> {
        Ok(Duration::new(self.count()? as u64, self.count()? as u32))
    }

    fn header(&mut self) -> Decoded<Header<'a>> {
        if self.encoding == Encoding::Ros1 {
            self.count()?;
        }
        Ok(Header { stamp: self.time()?, frame: self.frame()? })
    }

    fn reach(&mut self) -> Decoded<RangeLimits> {
        Ok(RangeLimits { min_m: self.f32()?, max_m: self.f32()? })
    }

    fn command(&mut self) -> Decoded<Message<'a>> {
        let [forward, left, _, _, _, turn] = self.f64s()?;
        let twist = plausible([forward, turn]).map(|[v, w]| Twist::new(v as f32, w as f32))?;
        let is_sideways = left.abs() > MAX_SIDEWAYS_NOISE;
        Ok(if is_sideways { Message::SidewaysCommand(twist) } else { Message::Command(twist) })
    }

    /// A position and a quaternion. An all-zero quaternion, which some drivers send, is identity.
    fn isometry(&mut self) -> Decoded<Isometry3<f64>> {
        let (position, [x, y, z, w]) = (plausible::<3>(self.f64s()?)?, plausible(self.f64s()?)?);
        let rotation = UnitQuaternion::try_new(Quaternion::new(w, x, y, z), 1e-6);
        Ok(Isometry3::from_parts(position.into(), rotation.unwrap_or_default()))
    }

    fn planar_pose(&mut self) -> Decoded<Pose> {
        let pose = self.isometry()?;
        let (at, ahead) = (pose.translation, pose.rotation * Vector3::x());
        Ok(Pose::new(
            at.x as f32,
            at.y as f32,
            Point::new(ahead.x as f32, ahead.y as f32).bearing(),
        ))
    }

    /// Adds the nearest echo of each beam to `metres`. A beam with none had no return.
    fn nearest_echoes(&mut self, reach: RangeLimits, metres: &mut Vec<f32>) -> Decoded<()> {
        let mut echoes = Vec::new();
        for _ in 0..self.count()? {
            echoes.clear();
            self.f32_list(&mut echoes)?;
            let is_valid =
                |&echo: &f32| echo > 0.0 && echo >= reach.min_m || echo == f32::NEG_INFINITY;
            let nearest = echoes.iter().copied().filter(is_valid).reduce(f32::min);
            metres.push(nearest.or(echoes.first().copied()).unwrap_or(f32::INFINITY));
        }
        Ok(())
    }

    fn message(&mut self, kind: Kind, metres: &'a mut Vec<f32>) -> Decoded<Message<'a>> {
        Ok(match kind {
            Kind::Scan | Kind::MultiEchoScan => {
                let header = self.header()?;
                let (first_rad, _last, step_rad) = (self.f32()?, self.f32()?, self.f32()?);
                plausible([first_rad, step_rad].map(f64::from))?;
                let (step_s, _scan_s, reach) = (self.f32()?, self.f32()?, self.reach()?);
                metres.clear();
                match kind {
                    Kind::Scan => self.f32_list(metres)?,
                    _ => self.nearest_echoes(reach, metres)?,
                }
                Message::Scan {
                    header,
                    step_s,
                    scan: LaserScan { first_rad, step_rad, reach, metres },
                }
            }
            Kind::Echo => {
                let (header, is_infrared) = (self.header()?, self.take(1)? == [INFRARED]);
                let (cone_rad, reach) = (self.f32()?, self.reach()?);
                Message::Echo { header, is_infrared, cone_rad, reach, metres: self.f32()? }
            }
            Kind::Odometry => {
                let (header, tracked, pose) = (self.header()?, self.frame()?, self.isometry()?);
                self.take(COVARIANCE * size_of::<f64>())?;
                // An invalid twist is dropped, since the poses give a velocity too.
                let (linear, angular) = (plausible(self.f64s()?), plausible(self.f64s()?));
                let twist = linear.and_then(|linear| Ok([linear.into(), angular?.into()])).ok();
                Message::Odometry(Odometry { header, tracked, pose, twist })
            }
            Kind::Imu => {
                let (header, _) = (self.header()?, self.f64s::<ORIENTATION>()?);
                let [x, y, z, variance] = self.f64s()?;
                if variance == -1.0 {
                    return Err("its covariance says that it has no angular velocity");
                }
                Message::Imu { header, angular_velocity: plausible([x, y, z])? }
            }
            Kind::Command { is_stamped } => {
                if is_stamped {
                    self.header()?;
                }
                self.command()?
            }
            Kind::Transforms => {
                let mut transforms = Vec::new();
                for _ in 0..self.count()? {
                    let (header, child) = (self.header()?, self.frame()?);
                    transforms.push(Transform { header, child, isometry: self.isometry()? });
                }
                Message::Transforms(transforms)
            }
            Kind::Goal => {
                Message::Goals { frame: self.header()?.frame, poses: vec![self.planar_pose()?] }
            }
            Kind::Route => {
                let (frame, mut poses) = (self.header()?.frame, Vec::new());
                for _ in 0..self.count()? {
                    poses.push(self.header().and_then(|_| self.planar_pose())?);
                }
                Message::Goals { frame, poses }
            }
            Kind::InitialPose => {
                Message::InitialPose(self.header().and_then(|_| self.planar_pose())?)
            }
            Kind::Clock => Message::Clock(self.time()?),
            Kind::Diagnostics => return Err("diagnostics are not read"),
        })
    }
}

#[cfg(test)]
mod tests {
    use sidestep_types::{Lidar, Pose, Range, Scan, Sensor, Sonars};

    use super::*;
    use crate::{Cdr, Odometer, TfTree, write};

    #[test]
    fn what_is_written_is_read_and_no_cut_or_damaged_copy_panics() {
        let (stamp, twist) = (Duration::new(12, 345), Twist::new(0.5, -0.25));
        let (pose, ranges) = (Pose::new(1.0, -2.0, 0.0), &[Range::Distance(2.5), Range::Clear]);
        let (header, reach) =
            (|frame| Header { stamp, frame }, RangeLimits { min_m: 0.5, max_m: 4.0 });
        let (first_rad, step_rad, metres) = (-1.0, 0.5, &[2.5, f32::INFINITY]);
        let (lidar, scan) = (Lidar::new(2, 1.0, 0.5, 4.0), Scan { first_rad, step_rad, ranges });
        let cases = [
            (
                Kind::Scan,
                write::laser_scan(header("laser"), 0.01, &lidar, scan),
                Message::Scan {
                    header: header("laser"),
                    step_s: 0.01,
                    scan: LaserScan { first_rad, step_rad, reach, metres },
                },
            ),
            (
                Kind::Echo,
                write::echo(header("tof_3"), &Sensor::Tof(Sonars::new(0.5, 0.5, 4.0)), ranges[0]),
                Message::Echo {
                    header: header("tof_3"),
                    is_infrared: true,
                    cone_rad: 0.5,
                    reach,
                    metres: 2.5,
                },
            ),
            (
                Kind::Imu,
                write::imu(header("imu_link"), 0.25),
                Message::Imu { header: header("imu_link"), angular_velocity: [0.0, 0.0, 0.25] },
            ),
            (
                Kind::Command { is_stamped: false },
                Cdr::new().f64s([0.5, 0.011, 0.0, 0.0, 0.0, -0.25]),
                Message::SidewaysCommand(twist),
            ),
            (
                Kind::Odometry,
                write::odometry(stamp, pose, twist),
                Message::Odometry(Odometry {
                    header: header("odom"),
                    tracked: "base_link",
                    pose: Isometry3::translation(1.0, -2.0, 0.0),
                    twist: Some([[0.5, 0.0, 0.0].into(), [0.0, 0.0, -0.25].into()]),
                }),
            ),
            (Kind::Command { is_stamped: false }, write::command(twist), Message::Command(twist)),
            (
                Kind::Command { is_stamped: true },
                write::stamped_command(stamp, "base", twist),
                Message::Command(twist),
            ),
            (Kind::Clock, write::clock(stamp), Message::Clock(stamp)),
        ];
        for (kind, written, expected) in cases {
            let (bytes, mut buffer) = (written.into_bytes(), Vec::new());
            assert_eq!(decode(kind, Encoding::Cdr, &bytes, &mut buffer).as_ref(), Ok(&expected));
            let (_, prefix) = decode_prefix(kind, Encoding::Cdr, &bytes, &mut buffer).unwrap();
            let needed = prefix.len();
            for at in 0..bytes.len() {
                let cut = decode(kind, Encoding::Cdr, &bytes[..at], &mut buffer);
                assert_eq!(cut.ok().as_ref(), (at >= needed).then_some(&expected));
                let mut damaged = bytes.clone();
                damaged[at..].iter_mut().take(2).for_each(|byte| *byte = 0xff);
                match decode(kind, Encoding::Cdr, &damaged, &mut buffer) {
                    Ok(Message::Command(twist)) => assert!(twist.is_finite()),
                    Ok(Message::Odometry(odometry)) => {
                        let (pose, twist) = Odometer::default().follow(
                            0.0,
                            &odometry,
                            &TfTree::default(),
                            "base_link",
                        );
                        assert!(pose.is_finite() && twist.is_finite());
                    }
                    _ => {}
                }
            }
        }
    }

    #[test]
    fn a_beam_with_several_echoes_has_the_nearest_that_is_valid() {
        let beams: [&[f32]; 5] = [&[3.0, 1.0], &[0.0, f32::NAN, 2.0], &[0.01, 2.5], &[0.0], &[]];
        let head =
            Cdr::new().u32(1).u32(0).string("laser").f32s([0.0, 1.0, 0.25, 0.0, 0.1, 0.1, 9.0]);
        let add = |cdr: Cdr, echoes: &&[f32]| cdr.u32(echoes.len() as u32).f32s(echoes.to_vec());
        let (bytes, mut buffer) = (beams.iter().fold(head.u32(5), add).into_bytes(), Vec::new());
        decode(Kind::MultiEchoScan, Encoding::Cdr, &bytes, &mut buffer).unwrap();
        assert_eq!(buffer, [1.0, 2.0, 2.5, 0.0, f32::INFINITY]);
    }
}
