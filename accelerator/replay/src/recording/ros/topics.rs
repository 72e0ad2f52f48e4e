//! Derives the standard ROS topics from the robot's bytes in a journal.

use std::time::Duration;

use sidestep_pilot::{Entry, Scans, WholeScan};
use sidestep_protocol::{
    Cut, CutCause, Deframer, Lidar, Range, Ranger, Reading, Robot, Scan, Sensor, SensorKind,
    ToHost, scans,
};
use sidestep_ros_messages::write::{self, Names};
use sidestep_ros_messages::{Diagnostics, Header};

use super::schemas::{DIAGNOSTICS, IMU, LASER_SCAN, ODOMETRY, RANGE, TRANSFORMS, TWIST_STAMPED};
use super::{Message, STATIC_TRANSFORMS, sectors};

/// After this many periods and at least this long without a scan, scans are made from the sectors
/// instead. The first real scan takes a few round trips to arrive.
const SCAN_TIMEOUT_PERIODS: u32 = 4;
const SCAN_TIMEOUT_MS: u32 = 1000;
/// A stamp moves towards a later arrival time by the gap divided by this. That low-pass filter
/// tracks a slow clock and rejects the link's jitter.
const STAMP_SMOOTHING: u32 = 64;

/// The decoding state of one connection.
#[derive(Default)]
pub(crate) struct Topics {
    deframer: Deframer,
    peer: Option<Peer>,
}

/// A robot, from its welcome until it restarts.
struct Peer {
    boot: u32,
    robot: Robot,
    lidars: Vec<Names>,
    rangers: Vec<Names>,
    scans: Scans,
    diagnostics: Diagnostics,
    /// The newest reading, and its time on the host's clock.
    latest: Option<(Reading, Duration)>,
    /// On the robot's clock: when the last whole scan came, and when each sensor's ranges were last
    /// made from the sectors.
    scanned_ms: Option<u32>,
    fallback_ms: [Option<u32>; Robot::MAX_SENSORS],
}

impl Topics {
    /// The messages derived from one page.
    pub fn of_page(&mut self, time: Duration, entries: &[u8]) -> Vec<Message> {
        let mut messages = Vec::new();
        for entry in Entry::all_of(entries) {
            if let Ok(Entry::Received(bytes)) = entry {
                self.receive(time, bytes, &mut messages);
            }
        }
        messages
    }

    fn receive(&mut self, time: Duration, mut bytes: &[u8], messages: &mut Vec<Message>) {
        while let Some(frame) = self.deframer.next_frame(&mut bytes) {
            let Ok(frame) = frame else { continue };
            match (frame.decode(), &mut self.peer) {
                (Ok(ToHost::Welcome { boot, robot }), peer) => {
                    if peer.as_ref().is_none_or(|peer| peer.boot != boot) {
                        let mounts = write::mounts(time, &robot);
                        messages.push(Message::new(STATIC_TRANSFORMS, &TRANSFORMS, mounts));
                        *peer = Some(Peer::new(boot, robot));
                    }
                }
                (Ok(ToHost::Reading(reading)), Some(peer)) => {
                    peer.add_reading(time, reading, messages)
                }
                (_, Some(peer)) => {
                    if let Ok((head, beams)) = scans::unpack(frame) {
                        peer.scans.handle_chunk(head, beams);
                        while let Some(scan) = peer.scans.poll() {
                            messages.extend(peer.whole_scan(&scan));
                        }
                    }
                }
                (_, None) => {}
            }
        }
    }
}

impl Peer {
    fn new(boot: u32, robot: Robot) -> Self {
        let (lidars, rangers) = (Names::of_lidars(&robot), Names::of_rangers(&robot));
        let (scans, diagnostics, latest, scanned_ms, fallback_ms) = Default::default();
        Self { boot, robot, lidars, rangers, scans, diagnostics, latest, scanned_ms, fallback_ms }
    }

    /// Converts a time on the robot's clock to the host's clock.
    fn stamp(&self, time_ms: u32) -> Option<Duration> {
        let (reading, stamp) = self.latest?;
        let later_ms = time_ms.wrapping_sub(reading.stamp.time_ms).cast_signed();
        let apart = Duration::from_millis(later_ms.unsigned_abs().into());
        Some(if later_ms < 0 { stamp.saturating_sub(apart) } else { stamp + apart })
    }

    fn add_reading(&mut self, arrival: Duration, reading: Reading, messages: &mut Vec<Message>) {
        let is_new = self.latest.is_none_or(|(latest, _)| reading.stamp.is_after(latest.stamp));
        if reading.stamp.boot != self.boot || !is_new {
            return;
        }
        let due = self.stamp(reading.stamp.time_ms).map_or(arrival, |due| due.min(arrival));
        let stamp = due + (arrival - due) / STAMP_SMOOTHING;
        self.latest = Some((reading, stamp));
        let command = write::stamped_command(stamp, write::BODY_FRAME, reading.applied);
        messages.extend([
            Message::new("/tf", &TRANSFORMS, write::body_transform(stamp, reading.pose)),
            Message::new("/odom", &ODOMETRY, write::odometry(stamp, reading.pose, reading.twist)),
            Message::new("/cmd_vel", &TWIST_STAMPED, command),
        ]);
        if self.robot.has_gyro {
            let imu = write::imu(Header { stamp, frame: write::BODY_FRAME }, reading.twist.w);
            messages.push(Message::new("/imu", &IMU, imu));
        }
        if let Some(report) = self.diagnostics.handle_tick(&reading) {
            let cdr = write::diagnostics(stamp, &self.robot.name, &report);
            messages.push(Message::new("/diagnostics", &DIAGNOSTICS, cdr));
        }
        self.publish_sectors(stamp, &reading, messages);
    }

    /// Whether to publish the ranges of the sensor with this index on this tick, at its own rate.
    fn sectors_are_due(&mut self, index: usize, sensor: &Sensor, reading: &Reading) -> bool {
        let (now_ms, period_ms) = (reading.stamp.time_ms, u32::from(sensor.period_ms()));
        let scanless_ms = now_ms.wrapping_sub(*self.scanned_ms.get_or_insert(now_ms));
        let has_no_scans = (index, sensor.kind()) != (0, SensorKind::Lidar)
            || scanless_ms >= SCAN_TIMEOUT_MS.max(SCAN_TIMEOUT_PERIODS * period_ms);
        let last_ms = &mut self.fallback_ms[index];
        let is_due = has_no_scans
            && reading.sensor_age_ms.is_some()
            && last_ms.is_none_or(|then_ms| now_ms / period_ms != then_ms / period_ms);
        if is_due {
            *last_ms = Some(now_ms);
        }
        is_due
    }

    /// Publishes each sensor whose own data does not cross the link, as the reading shows it.
    fn publish_sectors(&mut self, stamp: Duration, reading: &Reading, messages: &mut Vec<Message>) {
        let robot = self.robot.clone();
        let due = robot.sensors().enumerate().map(|(at, it)| self.sectors_are_due(at, it, reading));
        let (due, sectors, footprint) = (Vec::from_iter(due), &reading.sectors, robot.footprint);
        for ((index, lidar), names) in robot.lidars().zip(&self.lidars) {
            if due[index] {
                let (first_rad, step_rad) = lidar.fan_rad();
                let ranges = &sectors::beams(sectors, footprint, lidar);
                let scan = Scan { first_rad, step_rad, ranges };
                let scan = write::laser_scan(names.header(stamp), 0.0, lidar, scan);
                messages.push(Message::new(format!("/{}", names.topic), &LASER_SCAN, scan));
            }
        }
        for (ranger, names) in robot.rangers().zip(&self.rangers) {
            let range = match ranger.sensor {
                Sensor::Sonars(cones) | Sensor::Tof(cones) => due[ranger.index]
                    .then(|| sectors::echo(sectors, footprint, cones, ranger.mount())),
                _ if has_tripped(reading, ranger) => Some(Range::TooClose),
                _ => due[ranger.index].then_some(Range::Clear),
            };
            if let Some(range) = range {
                let echo = write::echo(names.header(stamp), ranger.sensor, range);
                messages.push(Message::new(format!("/{}", names.topic), &RANGE, echo));
            }
        }
    }

    fn whole_scan(&mut self, scan: &WholeScan) -> Option<Message> {
        self.scanned_ms = Some(self.latest?.0.stamp.time_ms);
        let Sensor::Lidar(lidar) = &self.robot.sensor else { return None };
        Some(decimated(self.stamp(scan.head.taken_ms[0])?, (&self.lidars[0], lidar), scan))
    }
}

/// Whether this switch caused the reading's cut. That is all that a host hears of a switch.
fn has_tripped(reading: &Reading, switch: Ranger) -> bool {
    let cause = CutCause::Obstacle { sensor: switch.index as u8, kind: switch.sensor.kind() };
    reading.cut == Some(Cut { cause, place: switch.mount().position() })
}

/// A `LaserScan` of the beams that survived decimation. Beam 0 was taken at `stamp`.
fn decimated(
    stamp: Duration,
    (names, lidar): (&Names, &Lidar),
    WholeScan { head, ranges }: &WholeScan,
) -> Message {
    let (stride, [first_ms, last_ms]) = (usize::from(head.stride), head.taken_ms);
    let first = ranges.iter().position(|&range| range != Range::Unknown).unwrap_or(0) % stride;
    let sent: Vec<Range> = ranges.iter().copied().skip(first).step_by(stride).collect();
    let beam_time = Duration::from_millis(last_ms.wrapping_sub(first_ms).into())
        / u32::from(head.beams.saturating_sub(1).max(1));
    let scan = Scan {
        first_rad: head.first_rad + head.step_rad * first as f32,
        step_rad: head.step_rad * stride as f32,
        ranges: &sent,
    };
    let step_s = beam_time.as_secs_f32() * stride as f32;
    let scan =
        write::laser_scan(names.header(stamp + beam_time * first as u32), step_s, lidar, scan);
    Message::new("/scan", &LASER_SCAN, scan)
}
