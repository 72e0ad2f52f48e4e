//! Reads messages as ROS 1 and ROS 2 serialise them.
//!
//! Both put the same fields in the same order. ROS 2's CDR aligns numbers and may be big-endian,
//! and a ROS 1 header begins with a counter. Fields after the last that we need are not read, so
//! a `Range` may have a variance or not.

use std::time::Duration;

use nalgebra::{Isometry3, Quaternion, UnitQuaternion};
use sidestep_types::{Point, Twist};

use crate::{Header, Kind, LaserScan, Message, Odometry, Reach, Transform, plausible};

/// The maximum length of a frame name.
const MAX_NAME_BYTES: usize = 256;
/// The numbers in the covariance of a pose.
const COVARIANCE: usize = 36;

type Decoded<T> = Result<T, &'static str>;

/// A message's serialisation format.
#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    /// ROS 1's packed format.
    Ros1,
    /// ROS 2's CDR.
    Cdr,
}

/// Decodes the message in `bytes`. A scan's ranges are stored in `buffer`.
pub fn decode<'a>(
    kind: Kind,
    encoding: Encoding,
    bytes: &'a [u8],
    room: &'a mut Vec<f32>,
) -> Decoded<Message<'a>> {
    decode_prefix(kind, encoding, bytes, room).map(|(message, _)| message)
}

/// Like [`decode`], but also returns the prefix of `bytes` that it read, which omits intensities.
pub fn decode_prefix<'a>(
    kind: Kind,
    encoding: Encoding,
    bytes: &'a [u8],
    room: &'a mut Vec<f32>,
) -> Decoded<(Message<'a>, &'a [u8])> {
    let mut fields = Fields::new(encoding, bytes)?;
    let message = fields.message(kind, room)?;
    Ok((message, &bytes[..bytes.len() - fields.bytes.len() + fields.offset]))
}

/// Reads a message one field at a time.
struct Fields<'a> {
    bytes: &'a [u8],
    offset: usize,
    encoding: Encoding,
    is_big_endian: bool,
    /// The maximum alignment of a number.
    alignment: usize,
}

impl<'a> Fields<'a> {
    fn new(encoding: Encoding, bytes: &'a [u8]) -> Decoded<Self> {
        let (bytes, is_big_endian, alignment) = match (encoding, bytes) {
            (Encoding::Ros1, _) => (bytes, false, 1),
            (_, [0, form @ (0 | 1), _, _, rest @ ..]) => (rest, *form == 0, 8),
            // XCDR version 2.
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

    /// The bytes of the next number, in little-endian order.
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
        self.offset = self.offset.next_multiple_of(self.alignment);
        let (all, _) = self.take(N * size_of::<f64>())?.as_chunks();
        let read = if self.is_big_endian { f64::from_be_bytes } else { f64::from_le_bytes };
        Ok(std::array::from_fn(|index| read(all[index])))
    }

    fn frame(&mut self) -> Decoded<&'a str> {
        let length = self.count()?;
        let name = str::from_utf8(self.take(length)?).ok().filter(|_| length <= MAX_NAME_BYTES);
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
        plausible([forward, turn]).map(|[v, w]| Twist::new(v as f32, w as f32))
    }

    /// A position and a quaternion. An all-zero quaternion, which some drivers send, is identity.
    fn isometry(&mut self) -> Decoded<Isometry3<f64>> {
        let (position, [x, y, z, w]) =
            (plausible::<3>(self.doubles()?)?, plausible(self.doubles()?)?);
        let rotation = UnitQuaternion::try_new(Quaternion::new(w, x, y, z), 1e-6);
        Ok(Isometry3::from_parts(position.into(), rotation.unwrap_or_default()))
    }

    /// Adds a `float32[]` to `numbers`.
    fn singles(&mut self, numbers: &mut Vec<f32>) -> Decoded<()> {
        let length = self.count()?.saturating_mul(size_of::<f32>());
        let (all, _) = self.take(length)?.as_chunks();
        match self.is_big_endian {
            true => numbers.extend(all.iter().copied().map(f32::from_be_bytes)),
            false => numbers.extend(all.iter().copied().map(f32::from_le_bytes)),
        }
        Ok(())
    }

    /// Adds the nearest echo of each beam to `metres`. A beam with none had no return.
    fn nearest_echoes(&mut self, reach: Reach, metres: &mut Vec<f32>) -> Decoded<()> {
        let mut echoes = Vec::new();
        for _ in 0..self.count()? {
            echoes.clear();
            self.singles(&mut echoes)?;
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
                let (first_rad, _last, step_rad) = (self.single()?, self.single()?, self.single()?);
                plausible([first_rad, step_rad].map(f64::from))?;
                let (step_s, _scan_s, reach) = (self.single()?, self.single()?, self.reach()?);
                metres.clear();
                match kind {
                    Kind::Scan => self.singles(metres)?,
                    _ => self.nearest_echoes(reach, metres)?,
                }
                Message::Scan {
                    header,
                    step_s,
                    scan: LaserScan { first_rad, step_rad, reach, metres },
                }
            }
            Kind::Echo => {
                let (header, _radiation) = (self.header()?, self.take(1)?);
                let (cone_rad, reach) = (self.single()?, self.reach()?);
                Message::Echo { header, cone_rad, reach, metres: self.single()? }
            }
            Kind::Odometry => {
                let (header, tracked, pose) = (self.header()?, self.frame()?, self.isometry()?);
                self.take(COVARIANCE * size_of::<f64>())?;
                // An invalid twist is dropped, since the poses give a velocity too.
                let (linear, angular) = (plausible(self.doubles()?), plausible(self.doubles()?));
                let twist = linear.and_then(|linear| Ok([linear.into(), angular?.into()])).ok();
                Message::Odometry(Odometry { header, tracked, pose, twist })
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
                    let (header, child) = (self.header()?, self.frame()?);
                    transforms.push(Transform { header, child, isometry: self.isometry()? });
                }
                Message::Transforms(transforms)
            }
            Kind::Goal => {
                let (frame, at) = (self.header()?.frame, self.isometry()?.translation);
                Message::Goal { frame, point: Point::new(at.x as f32, at.y as f32) }
            }
            Kind::Clock => Message::Clock(self.time()?),
        })
    }
}

#[cfg(test)]
mod tests {
    use sidestep_types::{Lidar, Pose, Range, Scan, Sonars};

    use super::*;
    use crate::{Cdr, Frames, Odometer, write};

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
                    step_s: 0.01,
                    scan: LaserScan { first_rad, step_rad, reach, metres },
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
            let (bytes, mut room) = (written.into_bytes(), Vec::new());
            assert_eq!(decode(kind, Encoding::Cdr, &bytes, &mut room).as_ref(), Ok(&expected));
            let (_, prefix) = decode_prefix(kind, Encoding::Cdr, &bytes, &mut room).unwrap();
            let needed = prefix.len();
            for at in 0..bytes.len() {
                let cut = decode(kind, Encoding::Cdr, &bytes[..at], &mut room);
                assert_eq!(cut.ok().as_ref(), (at >= needed).then_some(&expected));
                let mut damaged = bytes.clone();
                damaged[at..].iter_mut().take(2).for_each(|byte| *byte = 0xff);
                match decode(kind, Encoding::Cdr, &damaged, &mut room) {
                    Ok(Message::Command(twist)) => assert!(twist.is_finite()),
                    Ok(Message::Odometry(odometry)) => {
                        let (pose, twist) = Odometer::default().follow(
                            0.0,
                            &odometry,
                            &Frames::default(),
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
        let (bytes, mut room) = (beams.iter().fold(head.u32(5), add).into_bytes(), Vec::new());
        decode(Kind::MultiEchoScan, Encoding::Cdr, &bytes, &mut room).unwrap();
        assert_eq!(room, [1.0, 2.0, 2.5, 0.0, f32::INFINITY]);
    }
}
