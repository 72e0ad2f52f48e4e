//! Derives the standard ROS topics from the robot's bytes in a journal.

use std::time::Duration;

use sidestep_pilot::{Entry, Scans, WholeScan};
use sidestep_protocol::{Deframer, Lidar, Range, Reading, Robot, Scan, Sensor, ToHost, scans};
use sidestep_ros_messages::write;

use super::schemas::{LASER_SCAN, ODOMETRY, RANGE, TRANSFORMS, TWIST_STAMPED};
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
    scans: Scans,
    /// The newest reading, and its time on the host's clock.
    latest: Option<(Reading, Duration)>,
    /// On the robot's clock: when the last whole scan came, and when sectors last replaced one.
    scanned_ms: Option<u32>,
    fallback_ms: Option<u32>,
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
                        let mounts = write::mounts(time, &robot.sensor);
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
        let scans = Scans::default();
        Self { boot, robot, scans, latest: None, scanned_ms: None, fallback_ms: None }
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
        if self.sectors_are_due(&reading) {
            self.publish_sectors(stamp, &reading, messages);
        }
    }

    /// Whether to publish ranges made from the sectors on this tick, at the sensor's own rate.
    fn sectors_are_due(&mut self, reading: &Reading) -> bool {
        let (now_ms, period_ms) = (reading.stamp.time_ms, u32::from(self.robot.sensor.period_ms()));
        let scanless_ms = now_ms.wrapping_sub(*self.scanned_ms.get_or_insert(now_ms));
        let has_no_scans = !matches!(self.robot.sensor, Sensor::Lidar(_))
            || scanless_ms >= SCAN_TIMEOUT_MS.max(SCAN_TIMEOUT_PERIODS * period_ms);
        let is_due = has_no_scans
            && reading.sensor_age_ms.is_some()
            && self.fallback_ms.is_none_or(|then_ms| now_ms / period_ms != then_ms / period_ms);
        if is_due {
            self.fallback_ms = Some(now_ms);
        }
        is_due
    }

    fn publish_sectors(&self, stamp: Duration, reading: &Reading, messages: &mut Vec<Message>) {
        let (sectors, footprint) = (&reading.sectors, self.robot.footprint);
        match &self.robot.sensor {
            Sensor::Lidar(lidar) => {
                let (first_rad, step_rad) = lidar.fan_rad();
                let ranges = &sectors::beams(sectors, footprint, lidar);
                let scan =
                    write::laser_scan(stamp, 0.0, lidar, Scan { first_rad, step_rad, ranges });
                messages.push(Message::new("/scan", &LASER_SCAN, scan));
            }
            Sensor::Sonars(sonars) => {
                for (index, &mount) in sonars.mounts.iter().enumerate() {
                    let range = sectors::echo(sectors, footprint, sonars, mount);
                    let echo = write::echo(stamp, sonars, index, range);
                    messages.push(Message::new(
                        format!("/{}", write::sonar_name(index)),
                        &RANGE,
                        echo,
                    ));
                }
            }
            _ => {}
        }
    }

    fn whole_scan(&mut self, scan: &WholeScan) -> Option<Message> {
        self.scanned_ms = Some(self.latest?.0.stamp.time_ms);
        let Sensor::Lidar(lidar) = &self.robot.sensor else { return None };
        Some(decimated(self.stamp(scan.head.taken_ms[0])?, lidar, scan))
    }
}

/// A `LaserScan` of the beams that survived decimation. Beam 0 was taken at `stamp`.
fn decimated(stamp: Duration, lidar: &Lidar, WholeScan { head, ranges }: &WholeScan) -> Message {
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
    let scan = write::laser_scan(stamp + beam_time * first as u32, step_s, lidar, scan);
    Message::new("/scan", &LASER_SCAN, scan)
}
