//! The packets of LDRobot's LD06 and LD19, as their development manuals give them.
//!
//! The lidar streams continuously and takes no requests. [`SerialLidar`](crate::SerialLidar) reads
//! its packets, and a simulator writes them with [`packet`]. Numbers are little-endian.

use crc::{Algorithm, Crc, NoTable};

use super::sample::{Sample, clockwise_cdeg};

/// The rate of its serial port.
pub const BAUD: u32 = 230_400;
/// The measurements in a packet.
pub const POINTS: usize = 12;

const HEADER: [u8; 2] = [0x54, 0x2C];
const SPEED_AT: usize = 2;
const START_AT: usize = 4;
const POINTS_AT: usize = 6;
const POINT_BYTES: usize = 3;
const END_AT: usize = 42;
const TIME_AT: usize = 44;
const CRC_AT: usize = 46;
const PACKET_BYTES: usize = 47;

/// At its fastest, 13 Hz, the head turns 11.5° in a packet. A far larger span is corruption.
const MAX_SPAN_CDEG: i32 = 3000;

/// The manuals give a table, which these parameters generate. Doing without it saves flash.
const CRC: Crc<u8, NoTable> = Crc::<u8, NoTable>::new(&Algorithm {
    width: 8,
    poly: 0x4D,
    init: 0,
    refin: false,
    refout: false,
    xorout: 0,
    check: 0xC3,
    residue: 0,
});

/// The packet for `points`, each a distance in millimetres (0 for no return) and an intensity.
///
/// They are evenly spaced from `start_cdeg` to `end_cdeg`, in hundredths of a degree clockwise
/// from straight ahead. A real lidar's `time_ms` wraps at 30,000.
pub fn packet(
    degrees_per_second: u16,
    start_cdeg: u16,
    end_cdeg: u16,
    points: [(u16, u8); POINTS],
    time_ms: u16,
) -> [u8; PACKET_BYTES] {
    let mut bytes = [0; PACKET_BYTES];
    let mut put = |at: usize, field: &[u8]| bytes[at..][..field.len()].copy_from_slice(field);
    put(0, &HEADER);
    put(SPEED_AT, &degrees_per_second.to_le_bytes());
    put(START_AT, &start_cdeg.to_le_bytes());
    for (index, (distance_mm, intensity)) in points.into_iter().enumerate() {
        let [low, high] = distance_mm.to_le_bytes();
        put(POINTS_AT + index * POINT_BYTES, &[low, high, intensity]);
    }
    put(END_AT, &end_cdeg.to_le_bytes());
    put(TIME_AT, &time_ms.to_le_bytes());
    bytes[CRC_AT] = CRC.checksum(&bytes[..CRC_AT]);
    bytes
}

/// Finds packets in a byte stream.
///
/// A CRC-8 passes one in 256 of the packets that have lost bytes, so a packet is accepted only once
/// the next header arrives at the expected offset.
#[derive(Default)]
pub(super) struct Decoder {
    bytes: heapless::Vec<u8, { PACKET_BYTES + HEADER.len() }>,
}

impl Decoder {
    pub fn handle_byte(&mut self, byte: u8) -> Option<[Sample; POINTS]> {
        self.bytes.push(byte).expect("a full buffer is drained at once");
        if !self.bytes.is_full() {
            return None;
        }
        let samples = decode(&self.bytes);
        // A bad packet may hold the start of a good one.
        let next = match samples {
            Some(_) => PACKET_BYTES,
            None => {
                (1..PACKET_BYTES).find(|&at| self.bytes[at] == HEADER[0]).unwrap_or(PACKET_BYTES)
            }
        };
        self.bytes.drain(..next);
        samples
    }
}

/// Reads a packet that is followed by a header.
fn decode(bytes: &[u8]) -> Option<[Sample; POINTS]> {
    let word = |at: usize| u16::from_le_bytes([bytes[at], bytes[at + 1]]);
    let start_cdeg = i32::from(word(START_AT));
    let span_cdeg = clockwise_cdeg(start_cdeg, word(END_AT).into());
    let is_valid = bytes.starts_with(&HEADER)
        && bytes.ends_with(&HEADER)
        && span_cdeg <= MAX_SPAN_CDEG
        && CRC.checksum(&bytes[..CRC_AT]) == bytes[CRC_AT];
    is_valid.then(|| {
        core::array::from_fn(|index| {
            let angle_cdeg = start_cdeg + span_cdeg * index as i32 / (POINTS as i32 - 1);
            Sample::new(angle_cdeg, word(POINTS_AT + index * POINT_BYTES))
        })
    })
}

#[cfg(test)]
mod tests {
    extern crate std;
    use std::vec::Vec;

    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    /// The worked example in the LD06 and LD19 development manuals.
    const EXAMPLE: [u8; PACKET_BYTES] = [
        0x54, 0x2C, 0x68, 0x08, 0xAB, 0x7E, 0xE0, 0x00, 0xE4, 0xDC, 0x00, 0xE2, 0xD9, 0x00, 0xE5,
        0xD5, 0x00, 0xE3, 0xD3, 0x00, 0xE4, 0xD0, 0x00, 0xE9, 0xCD, 0x00, 0xE4, 0xCA, 0x00, 0xE2,
        0xC7, 0x00, 0xE9, 0xC5, 0x00, 0xE5, 0xC2, 0x00, 0xE5, 0xC0, 0x00, 0xE5, 0xBE, 0x82, 0x3A,
        0x1A, 0x50,
    ];
    const EXAMPLE_MM: [u16; POINTS] = [224, 220, 217, 213, 211, 208, 205, 202, 199, 197, 194, 192];

    fn read(parts: &[&[u8]]) -> Vec<[Sample; POINTS]> {
        let mut decoder = Decoder::default();
        let bytes = parts.concat().into_iter().chain(HEADER);
        bytes.filter_map(|byte| decoder.handle_byte(byte)).collect()
    }

    #[test]
    fn the_manuals_example_is_read() {
        let samples = read(&[&EXAMPLE])[0];
        assert_eq!(samples.map(|sample| sample.distance_mm), EXAMPLE_MM);
        assert_eq!([0, 1, 11].map(|index| samples[index].angle_cdeg), [32_427, 32_521, 33_470]);
    }

    #[test]
    fn the_manuals_example_is_written() {
        let intensities = [228, 226, 229, 227, 228, 233, 228, 226, 233, 229, 229, 229];
        let points = core::array::from_fn(|index| (EXAMPLE_MM[index], intensities[index]));
        assert_eq!(packet(2152, 32_427, 33_470, points, 6714), EXAMPLE);
        assert_eq!(CRC.checksum(b"123456789"), CRC.algorithm.check);
    }

    #[test]
    fn a_packet_may_pass_straight_ahead_and_span_30_degrees_but_no_more() {
        let spanning = |end_cdeg| read(&[&packet(3600, 35_000, end_cdeg, [(1, 0); POINTS], 0)]);
        assert_eq!(spanning(2000)[0][11].angle_cdeg, 2000);
        assert!(spanning(2001).is_empty());
    }

    #[test]
    fn any_wrong_byte_costs_its_packet_and_not_the_next() {
        let expected = read(&[&EXAMPLE]);
        for at in 0..PACKET_BYTES {
            for flips in 1..=u8::MAX {
                let mut damaged = EXAMPLE;
                damaged[at] ^= flips;
                assert_eq!(read(&[&damaged, &EXAMPLE]), expected);
            }
        }
    }

    #[test]
    fn garbage_or_lost_bytes_cost_their_packet_and_not_the_next() {
        let expected = read(&[&EXAMPLE]);
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..20_000 {
            let garbage: Vec<u8> = (0..rng.random_range(0..100)).map(|_| rng.random()).collect();
            let points = core::array::from_fn(|_| (rng.random(), rng.random()));
            let mut short = packet(3600, 1000, 1880, points, rng.random()).to_vec();
            let from = rng.random_range(0..PACKET_BYTES);
            short.drain(from..=rng.random_range(from..PACKET_BYTES));
            assert_eq!(read(&[&garbage, &short, &EXAMPLE]), expected);
        }
    }
}
