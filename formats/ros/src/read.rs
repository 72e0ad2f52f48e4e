//! Reads messages as ROS 1 and ROS 2 serialise them.
//!
//! Both put the same fields in the same order. ROS 2's CDR aligns numbers and may be big-endian,
//! and a ROS 1 header begins with a counter. Fields after the last that we need are not read, so
//! a `Range` may have a variance or not.

use std::time::Duration;

use nalgebra::{Isometry3, Quaternion, UnitQuaternion};
use sidestep_robot::Twist;

use crate::{Header, Kind, Message, Mount, Reach, Transform, plausible};

/// The longest name of a frame.
const NAME_BYTES: usize = 256;
/// The numbers in the covariance of a pose.
const COVARIANCE: usize = 36;

type Decoded<T> = Result<T, &'static str>;

/// How a message is laid out.
#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    /// As by ROS 1.
    Ros1,
    /// As by ROS 2.
    Cdr,
}

/// The message in `bytes`, or what is wrong with it. A scan's ranges go in `room`.
pub fn decode<'a>(
    kind: Kind,
    encoding: Encoding,
    bytes: &'a [u8],
    room: &'a mut Vec<f32>,
) -> Decoded<Message<'a>> {
    Fields::new(encoding, bytes)?.message(kind, room)
}

/// One message, read a field at a time.
struct Fields<'a> {
    bytes: &'a [u8],
    offset: usize,
    encoding: Encoding,
    is_big_endian: bool,
    /// The most that a number is aligned to.
    alignment: usize,
}

impl<'a> Fields<'a> {
    fn new(encoding: Encoding, bytes: &'a [u8]) -> Decoded<Self> {
        let (bytes, is_big_endian, alignment) = match (encoding, bytes) {
            (Encoding::Ros1, _) => (bytes, false, 1),
            (_, [0, form @ (0 | 1), _, _, rest @ ..]) => (rest, *form == 0, 8),
            // CDR's second version.
            (_, [0, form @ (6 | 7), _, _, rest @ ..]) => (rest, *form == 6, 4),
            _ => return Err("it is not in plain CDR"),
        };
        Ok(Self { bytes, offset: 0, encoding, is_big_endian, alignment })
    }

    fn take(&mut self, length: usize) -> Decoded<&'a [u8]> {
        let taken = self.bytes.get(self.offset..).and_then(|rest| rest.get(..length));
        let taken = taken.ok_or("it is shorter than its fields")?;
        self.offset += length;
        Ok(taken)
    }

    /// The bytes of a number, the least significant first.
    fn number<const N: usize>(&mut self) -> Decoded<[u8; N]> {
        self.offset = self.offset.next_multiple_of(N.min(self.alignment));
        let mut bytes: [u8; N] = self.take(N)?.try_into().expect("so many were taken");
        if self.is_big_endian {
            bytes.reverse();
        }
        Ok(bytes)
    }

    fn count(&mut self) -> Decoded<usize> {
        Ok(u32::from_le_bytes(self.number()?) as usize)
    }

    fn single(&mut self) -> Decoded<f32> {
        self.number().map(f32::from_le_bytes)
    }

    fn doubles<const N: usize>(&mut self) -> Decoded<[f64; N]> {
        let mut numbers = [0.0; N];
        for number in &mut numbers {
            *number = f64::from_le_bytes(self.number()?);
        }
        Ok(numbers)
    }

    fn frame(&mut self) -> Decoded<&'a str> {
        let length = self.count()?;
        let name = str::from_utf8(self.take(length)?).ok().filter(|_| length <= NAME_BYTES);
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

    fn reach(&mut self) -> Decoded<Reach> {
        Ok(Reach { min_m: self.single()?, max_m: self.single()? })
    }

    fn twist(&mut self) -> Decoded<Twist> {
        let [forward, _, _, _, _, turn] = self.doubles()?;
        plausible([forward, turn]).map(|[v, w]| Twist::new(v, w))
    }

    /// A position and a rotation. One that is all zeros, as a lazy driver leaves it, is none.
    fn isometry(&mut self) -> Decoded<Isometry3<f32>> {
        let (position, [x, y, z, w]) =
            (plausible::<3>(self.doubles()?)?, plausible(self.doubles()?)?);
        let rotation = UnitQuaternion::try_new(Quaternion::new(w, x, y, z), 1e-6);
        Ok(Isometry3::from_parts(position.into(), rotation.unwrap_or_default()))
    }

    fn message(mut self, kind: Kind, metres: &'a mut Vec<f32>) -> Decoded<Message<'a>> {
        Ok(match kind {
            Kind::Scan => {
                let header = self.header()?;
                let (first, _last, step) = (self.single()?, self.single()?, self.single()?);
                let [first_rad, step_rad] = plausible([first, step].map(f64::from))?;
                let (step_s, _scan_s, reach) = (self.single()?, self.single()?, self.reach()?);
                metres.clear();
                for _ in 0..self.count()? {
                    metres.push(self.single()?);
                }
                Message::Scan { header, first_rad, step_rad, step_s, reach, metres }
            }
            Kind::Echo => {
                let (header, _radiation) = (self.header()?, self.take(1)?);
                let (cone_rad, reach) = (self.single()?, self.reach()?);
                Message::Echo { header, cone_rad, reach, metres: self.single()? }
            }
            Kind::Odometry => {
                let (header, body_frame) = (self.header()?, self.frame()?);
                let pose = Mount::from(self.isometry()?).pose;
                self.doubles::<COVARIANCE>()?;
                Message::Odometry { header, body_frame, pose, twist: self.twist()? }
            }
            Kind::Command { is_stamped } => {
                if is_stamped {
                    self.header()?;
                }
                Message::Command(self.twist()?)
            }
            Kind::Transforms => {
                let mut transforms = Vec::new();
                for _ in 0..self.count()? {
                    let (parent, child) = (self.header()?.frame, self.frame()?);
                    transforms.push(Transform { parent, child, isometry: self.isometry()? });
                }
                Message::Transforms(transforms)
            }
            Kind::Goal => {
                let frame = self.header()?.frame;
                Message::Goal { frame, point: Mount::from(self.isometry()?).pose.position() }
            }
            Kind::Clock => Message::Clock(self.time()?),
        })
    }
}

#[cfg(test)]
mod tests {
    use sidestep_robot::{Lidar, Pose, Range, Scan, Sonars};

    use super::*;
    use crate::write;

    #[test]
    fn what_is_written_is_read_and_no_cut_or_damaged_copy_panics() {
        let (stamp, twist) = (Duration::new(12, 345), Twist::new(0.5, -0.25));
        let (pose, ranges) = (Pose::new(1.0, -2.0, 0.0), &[Range::Distance(2.5), Range::Clear]);
        let (header, reach) = (|frame| Header { stamp, frame }, Reach { min_m: 0.5, max_m: 4.0 });
        let (first_rad, step_rad, metres) = (-1.0, 0.5, &[2.5, f32::INFINITY]);
        let (lidar, scan) = (Lidar::new(2, 1.0, 0.5, 4.0), Scan { first_rad, step_rad, ranges });
        let cases = [
            (
                Kind::Scan,
                write::laser_scan(stamp, 0.01, &lidar, scan),
                Message::Scan {
                    header: header("laser"),
                    first_rad,
                    step_rad,
                    step_s: 0.01,
                    reach,
                    metres,
                },
            ),
            (
                Kind::Echo,
                write::echo(stamp, &Sonars::new(0.5, 0.5, 4.0), 3, ranges[0]),
                Message::Echo { header: header("sonar_3"), cone_rad: 0.5, reach, metres: 2.5 },
            ),
            (
                Kind::Odometry,
                write::odometry(stamp, pose, twist),
                Message::Odometry { header: header("odom"), body_frame: "base_link", pose, twist },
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
            let (bytes, mut room) = (written.into_bytes(), Vec::new());
            assert_eq!(decode(kind, Encoding::Cdr, &bytes, &mut room).as_ref(), Ok(&expected));
            for at in 0..bytes.len() {
                let cut = decode(kind, Encoding::Cdr, &bytes[..at], &mut room);
                assert!(cut.is_err() || cut.as_ref() == Ok(&expected));
                let mut damaged = bytes.clone();
                damaged[at..].iter_mut().take(2).for_each(|byte| *byte = 0xff);
                match decode(kind, Encoding::Cdr, &damaged, &mut room) {
                    Ok(Message::Command(twist)) => assert!(twist.is_finite()),
                    Ok(Message::Odometry { pose, twist, .. }) => {
                        assert!(pose.is_finite() && twist.is_finite());
                    }
                    _ => {}
                }
            }
        }
    }
}
