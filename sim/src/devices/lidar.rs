//! A lidar as its serial port shows it: beams in, the maker's bytes out.

use std::f32::consts::TAU;

use sidestep_drivers::{ld06, rplidar};
use sidestep_protocol::{Lidar, LidarModel, Range, Sensor};

const TURN_CDEG: i32 = 36_000;
/// The beams that each takes in a second, by its data sheet. The A1's are those of a standard scan.
const LD06_BEAMS_PER_SECOND: u32 = 4500;
const RPLIDAR_BEAMS_PER_SECOND: u32 = 2000;
/// What each reports of a good return.
const LD06_INTENSITY: u8 = 200;
const RPLIDAR_QUALITY: u8 = 15;
const LD06_CLOCK_WRAPS_MS: u64 = 30_000;

/// An angle in hundredths of a degree clockwise, and a distance in millimetres.
type Beam = (u16, u16);

enum Protocol {
    Ld06 { packet: Vec<Beam> },
    Rplidar { is_scanning: bool, last_heard: u8, last_cdeg: u16 },
}

pub(super) struct LidarHead {
    /// Its true geometry: a full circle, at its own sample rate. A robot file's beams and field of
    /// view are only what the driver resamples that to.
    pub optics: Lidar,
    protocol: Protocol,
    /// The latest distance at each angle, which a frozen lidar repeats.
    turn_mm: Vec<u16>,
    beams_taken: usize,
    outgoing: Vec<u8>,
}

impl LidarHead {
    /// The lidar that `sensor` describes, if it names a model.
    pub fn new(sensor: &Sensor) -> Option<Self> {
        let &Sensor::Lidar(mut optics) = sensor else { return None };
        let (protocol, beams_per_second) = match optics.model? {
            LidarModel::Ld06 => (Protocol::Ld06 { packet: Vec::new() }, LD06_BEAMS_PER_SECOND),
            LidarModel::RplidarA1 => (
                Protocol::Rplidar { is_scanning: false, last_heard: 0, last_cdeg: 0 },
                RPLIDAR_BEAMS_PER_SECOND,
            ),
            _ => unreachable!("every model of lidar is simulated"),
        };
        optics.beams = (beams_per_second * u32::from(optics.period_ms) / 1000) as u16;
        optics.fov_rad = TAU;
        Some(Self { optics, protocol, turn_mm: Vec::new(), beams_taken: 0, outgoing: Vec::new() })
    }

    /// Takes requests. An LD06 never listens.
    pub fn handle_bytes(&mut self, bytes: &[u8]) {
        let Protocol::Rplidar { is_scanning, last_heard, .. } = &mut self.protocol else { return };
        for &byte in bytes {
            match &[std::mem::replace(last_heard, byte), byte][..] {
                rplidar::STOP => *is_scanning = false,
                rplidar::SCAN => {
                    *is_scanning = true;
                    self.outgoing.extend(rplidar::DESCRIPTOR);
                }
                _ => {}
            }
        }
    }

    /// Takes the next beam of its [`Self::optics`].
    pub fn handle_beam(&mut self, bearing_rad: f32, range: Range, is_frozen: bool, now_ms: u64) {
        let index = self.beams_taken % usize::from(self.optics.beams);
        self.beams_taken += 1;
        match self.turn_mm.get_mut(index) {
            Some(_) if is_frozen => {}
            Some(held_mm) => *held_mm = millimetres(range),
            None => self.turn_mm.push(millimetres(range)),
        }
        let angle_cdeg = ((-100.0 * bearing_rad.to_degrees()).round() as i32).rem_euclid(TURN_CDEG);
        self.send((angle_cdeg as u16, self.turn_mm[index]), now_ms);
    }

    fn send(&mut self, beam @ (angle_cdeg, distance_mm): Beam, now_ms: u64) {
        match &mut self.protocol {
            Protocol::Ld06 { packet } => {
                packet.push(beam);
                if let Some(beams) = packet.as_array::<{ ld06::POINTS }>() {
                    let degrees_per_second = (360_000 / u32::from(self.optics.period_ms)) as u16;
                    let points = beams.map(|(_, distance_mm)| (distance_mm, LD06_INTENSITY));
                    let time_ms = (now_ms % LD06_CLOCK_WRAPS_MS) as u16;
                    let bytes =
                        ld06::packet(degrees_per_second, beams[0].0, angle_cdeg, points, time_ms);
                    self.outgoing.extend(bytes);
                    packet.clear();
                }
            }
            Protocol::Rplidar { is_scanning, last_cdeg, .. } => {
                let starts_turn = angle_cdeg < std::mem::replace(last_cdeg, angle_cdeg);
                if *is_scanning {
                    let bytes =
                        rplidar::sample(starts_turn, RPLIDAR_QUALITY, angle_cdeg, distance_mm);
                    self.outgoing.extend(bytes);
                }
            }
        }
    }

    /// The bytes that it has to send.
    pub fn poll_transmit(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.outgoing)
    }
}

/// Neither protocol tells a beam that was dropped from one that found nothing.
fn millimetres(range: Range) -> u16 {
    match range {
        Range::Distance(metres) => (1000.0 * metres).round() as u16,
        Range::TooClose => 1,
        Range::Clear | Range::NoReturn | Range::Unknown => 0,
    }
}

#[cfg(test)]
mod tests {
    use std::f32::consts::{FRAC_PI_2, PI};

    use sidestep_drivers::SerialLidar;

    use super::*;

    /// A lidar whose robot file asks for half a turn, in steps of 2°.
    fn described(model: LidarModel) -> Lidar {
        let mut lidar = Lidar::new(91, PI, 0.02, 8.0);
        lidar.model = Some(model);
        lidar
    }

    /// The bytes of three turns, with something `left_m` away on the left and nothing elsewhere.
    fn turns(head: &mut LidarHead, left_m: f32, is_frozen: bool) -> Vec<u8> {
        let beams = head.optics.beams;
        for beam in 0..3 * beams {
            let bearing_rad = PI - TAU * f32::from(beam % beams) / f32::from(beams);
            let is_left = (bearing_rad - FRAC_PI_2).abs() < 0.2;
            let range = if is_left { Range::Distance(left_m) } else { Range::Clear };
            head.handle_beam(bearing_rad, range, is_frozen, 0);
        }
        head.poll_transmit()
    }

    /// The leftmost and the rightmost range of the last scan that the real driver finds.
    fn sides(lidar: &Lidar, bytes: &[u8]) -> Option<[Range; 2]> {
        let mut driver = SerialLidar::<91>::new();
        driver.configure(lidar).unwrap();
        let read =
            |&byte| driver.handle_byte(byte, 0).map(|turn| [0, 90].map(|at| turn.scan.ranges[at]));
        bytes.iter().filter_map(read).last()
    }

    #[test]
    fn the_driver_reads_each_model_the_right_way_round_and_a_frozen_one_repeats_itself() {
        for lidar in [LidarModel::Ld06, LidarModel::RplidarA1].map(described) {
            let mut head = LidarHead::new(&Sensor::Lidar(lidar)).unwrap();
            head.handle_bytes(rplidar::SCAN);
            for (left_m, is_frozen, seen_m) in
                [(1.5, true, 1.5), (2.0, false, 2.0), (3.0, true, 2.0)]
            {
                let bytes = turns(&mut head, left_m, is_frozen);
                assert_eq!(sides(&lidar, &bytes), Some([Range::Distance(seen_m), Range::NoReturn]));
            }
        }
    }

    #[test]
    fn an_rplidar_speaks_only_between_scan_and_stop() {
        let mut head = LidarHead::new(&Sensor::Lidar(described(LidarModel::RplidarA1))).unwrap();
        assert!(turns(&mut head, 1.0, false).is_empty());
        rplidar::SCAN.chunks(1).for_each(|byte| head.handle_bytes(byte));
        assert!(turns(&mut head, 1.0, false).starts_with(rplidar::DESCRIPTOR));
        head.handle_bytes(rplidar::STOP);
        assert!(turns(&mut head, 1.0, false).is_empty());
    }
}
