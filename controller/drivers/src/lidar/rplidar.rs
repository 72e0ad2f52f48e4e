//! The standard scan of Slamtec's RPLIDAR A1, as its interface protocol gives it.
//!
//! The lidar answers [`SCAN`] with [`DESCRIPTOR`], and once its motor runs steadily, with samples
//! until [`STOP`]. [`SerialLidar`](crate::SerialLidar) reads them, and a simulator writes them
//! with [`sample`]. They have no checksum, so a bit that flips in a distance goes unnoticed.

use super::sample::{MAX_DISORDER_CDEG, Sample, TURN_CDEG, clockwise_cdeg};

/// The rate of its serial port.
pub const BAUD: u32 = 115_200;
/// The request to start scanning.
pub const SCAN: &[u8] = &[0xA5, 0x20];
/// The request to stop, which has no answer.
pub const STOP: &[u8] = &[0xA5, 0x25];
/// The answer to [`SCAN`], which announces any number of five-byte samples.
pub const DESCRIPTOR: &[u8] = &[0xA5, 0x5A, 0x05, 0x00, 0x00, 0x40, 0x81];

const SAMPLE_BYTES: usize = 5;
/// The low bits of a sample's first byte say whether it starts a turn, and then the opposite.
const START_BITS: u8 = 0b11;
const STARTS: u8 = 0b01;
const CONTINUES: u8 = 0b10;
/// The bit below the angle is always set.
const CHECK_BIT: u16 = 1;
const ANGLE_UNITS_PER_DEGREE: i32 = 64;
const DISTANCE_UNITS_PER_MM: u16 = 4;

/// How many consecutive samples must be consistent to accept the middle one. Misaligned bytes are
/// far from random: in the tests' model, about one byte loss in 150,000 still gives a false sample.
const RUN: usize = 11;

/// The protocol asks for 1 ms after [`STOP`]. The rest is for sending it, and for a coarse clock.
const STOP_PAUSE_MS: u32 = 5;
/// How long to wait for a sample before asking again. The motor needs time to come up to speed.
const RETRY_MS: u32 = 2000;

/// The bytes of one sample, at `angle_cdeg` hundredths of a degree clockwise from straight ahead.
///
/// `starts_turn` marks the first past 0°, and `quality` is from 0 to 63. A distance of 0 means no
/// return, and one beyond the format's 16,383 mm is sent as that.
pub fn sample(
    starts_turn: bool,
    quality: u8,
    angle_cdeg: u16,
    distance_mm: u16,
) -> [u8; SAMPLE_BYTES] {
    let flags = quality << 2 | if starts_turn { STARTS } else { CONTINUES };
    let angle = (i32::from(angle_cdeg) % TURN_CDEG * ANGLE_UNITS_PER_DEGREE / 100) as u16;
    let angle = (angle << 1 | CHECK_BIT).to_le_bytes();
    let distance = distance_mm.checked_mul(DISTANCE_UNITS_PER_MM).unwrap_or(0).to_le_bytes();
    [flags, angle[0], angle[1], distance[0], distance[1]]
}

/// Finds samples in a byte stream.
///
/// A quarter of all bytes look like the start of a sample, so one is accepted only if its
/// neighbours are consistent with it. The descriptor is not needed, and is skipped like any other
/// noise.
#[derive(Default)]
pub(super) struct Decoder {
    /// The latest bytes, oldest first.
    window: [[u8; SAMPLE_BYTES]; RUN],
}

impl Decoder {
    pub fn handle_byte(&mut self, byte: u8) -> Option<Sample> {
        let bytes = self.window.as_flattened_mut();
        bytes.copy_within(1.., 0);
        bytes[bytes.len() - 1] = byte;

        let mut previous = decode(self.window[0])?;
        for &bytes in &self.window[1..] {
            let next = decode(bytes)?;
            if !may_follow(previous, next) {
                return None;
            }
            previous = next;
        }
        let starts = self.window.iter().filter(|bytes| bytes[0] & START_BITS == STARTS).count();
        // A sample that has lost bytes can look valid, so only its neighbours reveal it.
        decode(self.window[RUN / 2]).filter(|_| starts <= 1)
    }
}

fn decode(bytes: [u8; SAMPLE_BYTES]) -> Option<Sample> {
    let angle = u16::from_le_bytes([bytes[1], bytes[2]]);
    let distance = u16::from_le_bytes([bytes[3], bytes[4]]);
    let is_valid = matches!(bytes[0] & START_BITS, STARTS | CONTINUES) && angle & CHECK_BIT != 0;
    is_valid.then(|| {
        let angle_cdeg = i32::from(angle >> 1) * 100 / ANGLE_UNITS_PER_DEGREE;
        Sample::new(angle_cdeg, distance / DISTANCE_UNITS_PER_MM)
    })
}

/// The angle must change: the head never stands still, but a distance misread as an angle can.
fn may_follow(previous: Sample, next: Sample) -> bool {
    let step_cdeg = clockwise_cdeg(previous.angle_cdeg, next.angle_cdeg);
    (1..=MAX_DISORDER_CDEG).contains(&step_cdeg.min(TURN_CDEG - step_cdeg))
}

/// Keeps the lidar scanning, though it may power up late or be plugged in again.
#[derive(Default)]
pub(super) enum Requests {
    #[default]
    NoneSent,
    Stopped {
        at_ms: u32,
    },
    Scanning {
        quiet_since_ms: u32,
    },
}

impl Requests {
    pub fn handle_sample(&mut self, now_ms: u32) {
        if let Self::Scanning { quiet_since_ms } = self {
            *quiet_since_ms = now_ms;
        }
    }

    pub fn poll_transmit(&mut self, now_ms: u32) -> Option<&'static [u8]> {
        match *self {
            Self::Stopped { at_ms } if now_ms.wrapping_sub(at_ms) < STOP_PAUSE_MS => None,
            Self::Stopped { .. } => {
                *self = Self::Scanning { quiet_since_ms: now_ms };
                Some(SCAN)
            }
            // Signed, as a byte's timestamp may be later than the tick that handles it.
            Self::Scanning { quiet_since_ms }
                if (now_ms.wrapping_sub(quiet_since_ms) as i32) < RETRY_MS as i32 =>
            {
                None
            }
            Self::Scanning { .. } | Self::NoneSent => {
                *self = Self::Stopped { at_ms: now_ms };
                Some(STOP)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    extern crate std;
    use std::vec::Vec;

    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn read(bytes: impl IntoIterator<Item = u8>) -> Vec<Sample> {
        let mut decoder = Decoder::default();
        bytes.into_iter().filter_map(|byte| decoder.handle_byte(byte)).collect()
    }

    fn write(samples: &[Sample]) -> Vec<u8> {
        let bytes = |each: &Sample| sample(false, 15, each.angle_cdeg as u16, each.distance_mm);
        samples.iter().flat_map(bytes).collect()
    }

    /// The protocol has no worked example, so these are worked by hand from its figure 4-4.
    #[test]
    fn samples_are_laid_out_as_the_protocol_draws_them() {
        for (starts_turn, quality, angle_cdeg, distance_mm, bytes) in [
            (true, 15, 25, 1000, [0x3D, 0x21, 0x00, 0xA0, 0x0F]),
            (false, 47, 35_950, 16_383, [0xBE, 0xC1, 0xB3, 0xFC, 0xFF]),
            (false, 0, 9000, 0, [0x02, 0x01, 0x2D, 0x00, 0x00]),
        ] {
            assert_eq!(sample(starts_turn, quality, angle_cdeg, distance_mm), bytes);
            assert_eq!(decode(bytes), Some(Sample::new(angle_cdeg.into(), distance_mm)));
        }
        assert_eq!(sample(false, 0, 0, 16_385), sample(false, 0, 0, 0));
    }

    #[test]
    fn a_run_may_step_15_degrees_either_way_but_no_more_and_must_move() {
        for (step_cdeg, found) in [(1500, 1), (1525, 0), (-1500, 1), (-1525, 0), (25, 1), (0, 0)] {
            let run: Vec<_> = (0..RUN as i32).map(|n| Sample::new(n * step_cdeg, 500)).collect();
            assert_eq!(read(write(&run)).len(), found, "{step_cdeg}");
        }
    }

    #[test]
    fn a_run_may_start_one_turn_but_not_two() {
        for (starts, found) in [(1, 1), (2, 0)] {
            let run = (0..RUN as u16).flat_map(|n| sample(n < starts, 15, n * 100, 500));
            assert_eq!(read(run).len(), found);
        }
    }

    #[test]
    fn noise_gives_no_samples() {
        let mut rng = ChaCha8Rng::seed_from_u64(2);
        assert_eq!(read((0..2_000_000).map(|_| rng.random())), []);
    }

    #[test]
    fn lost_bytes_cost_a_few_samples_and_hardly_ever_invent_one() {
        let mut invented = 0;
        let mut rng = ChaCha8Rng::seed_from_u64(3);
        for _ in 0..20_000 {
            let (start_cdeg, step_cdeg) =
                (rng.random_range(0..1440) * 25, rng.random_range(2..8) * 25);
            let (wall_mm, roughness_mm) = (rng.random_range(0..8000), rng.random_range(1..50));
            let sent: Vec<_> = (0..40)
                .map(|n| (start_cdeg + n * step_cdeg, wall_mm + rng.random_range(0..roughness_mm)))
                .map(|(angle_cdeg, distance_mm)| Sample::new(angle_cdeg, distance_mm))
                .collect();
            let mut bytes = write(&sent);
            // A real lidar also fills in the quarters of a millimetre.
            bytes
                .iter_mut()
                .skip(3)
                .step_by(SAMPLE_BYTES)
                .for_each(|low| *low |= rng.random_range(0..4));
            let from = rng.random_range(0..bytes.len() - SAMPLE_BYTES);
            bytes.drain(from..from + rng.random_range(1..SAMPLE_BYTES));

            let found = read(bytes);
            invented += usize::from(found.iter().any(|sample| !sent.contains(sample)));
            assert!(found.len() >= sent.len() - 2 * RUN);
        }
        assert!(invented <= 1, "{invented}");
    }
}
