//! Reassembles a robot's scans from their chunks, and requests scans while none come.

use std::collections::VecDeque;

use sidestep_protocol::scans::Head;
use sidestep_protocol::{Lidar, Point, Pose, Range, Scan};
use sidestep_steer::Sweep;

/// The length of the queue of scans. When it is full, the oldest is dropped.
const MAX_WAITING: usize = 2;
/// No robot's lidar may have more beams, so a scan that claims to is dropped.
const MAX_BEAMS: u16 = 8192;
/// A request is repeated after this many readings with no chunk.
const REQUEST_EVERY_READINGS: u8 = 4;

/// One scan. Beams that were lost, or were never sent, are unknown.
#[derive(Clone)]
pub struct WholeScan {
    /// Its number, angles, poses and times.
    pub head: Head,
    /// A range for each of the lidar's beams.
    pub ranges: Vec<Range>,
}

impl WholeScan {
    /// The scan as seen from above, if `lidar` took it.
    pub fn sweep(&self, lidar: &Lidar) -> Sweep<'_> {
        let Head { first_rad, step_rad, bodies, .. } = self.head;
        Sweep::of_own_scan(lidar, bodies, Scan { first_rad, step_rad, ranges: &self.ranges })
    }

    /// The bearing from the robot's heading, and the range, of each beam that was to be sent.
    pub(crate) fn beams(&self, lidar: &Lidar) -> Vec<(f32, Range)> {
        let Sweep { scan, mount, .. } = self.sweep(lidar);
        let own = |beam| Pose::new(0.0, 0.0, scan.first_rad + scan.step_rad * beam as f32);
        // Successive scans begin at different beams, so that together they cover all.
        let stride = usize::from(self.head.stride.max(1));
        let first = scan.ranges.iter().position(|&it| it != Range::Unknown).unwrap_or(0) % stride;
        let sent = scan.ranges.iter().enumerate().skip(first).step_by(stride);
        sent.map(|(beam, &range)| (mount.then(own(beam)).yaw, range)).collect()
    }

    /// The end points of its beams, in the odometry frame.
    pub(crate) fn returns(&self, lidar: &Lidar) -> Vec<Point> {
        let Sweep { scan, bodies, mount, .. } = self.sweep(lidar);
        let [first, last] = bodies.map(|body| body.then(mount).frame());
        let place = |(beam, range): (usize, &Range)| {
            let &Range::Distance(metres) = range else { return None };
            let end = Point::toward(scan.first_rad + scan.step_rad * beam as f32) * metres;
            let share = beam as f32 / scan.ranges.len() as f32;
            Some(first.to_outer(end) * (1.0 - share) + last.to_outer(end) * share)
        };
        scan.ranges.iter().enumerate().filter_map(place).collect()
    }
}

/// One robot's scans, from their first chunk until they are used.
#[derive(Default)]
pub struct Scans {
    partial: Option<WholeScan>,
    /// The number of the last scan that was finished.
    finished: Option<u16>,
    waiting: VecDeque<WholeScan>,
    readings_to_request: u8,
    /// Whether a copy of the newest is kept for a person to see, and that copy.
    pub(crate) are_watched: bool,
    pub(crate) newest: Option<WholeScan>,
}

impl Scans {
    /// Takes a chunk. A scan is finished by its last chunk, or by one of a later scan.
    pub fn handle_chunk(&mut self, head: Head, beams: impl Iterator<Item = (usize, Range)>) {
        self.readings_to_request = REQUEST_EVERY_READINGS;
        // A chunk that was overtaken is at most this many scans behind. Further back is a wrap.
        let is_behind = |newer: u16| newer.wrapping_sub(head.number) < u16::from(u8::MAX);
        let newest = self.partial.as_ref().map(|scan| scan.head.number.wrapping_sub(1));
        if head.beams > MAX_BEAMS || newest.or(self.finished).is_some_and(is_behind) {
            return;
        }
        if self.partial.as_ref().is_some_and(|scan| scan.head != head) {
            self.finish();
        }
        let blank = || WholeScan { head, ranges: vec![Range::Unknown; head.beams.into()] };
        let ranges = &mut self.partial.get_or_insert_with(blank).ranges;
        let mut next = 0;
        for (beam, range) in beams {
            (ranges[beam], next) = (range, beam + usize::from(head.stride));
        }
        if next >= ranges.len() {
            self.finish();
        }
    }

    fn finish(&mut self) {
        let Some(scan) = self.partial.take() else { return };
        if self.waiting.len() == MAX_WAITING {
            self.waiting.pop_front();
        }
        self.finished = Some(scan.head.number);
        self.newest = self.are_watched.then(|| scan.clone());
        self.waiting.push_back(scan);
    }

    /// The oldest scan that has not been used.
    pub fn poll(&mut self) -> Option<WholeScan> {
        self.waiting.pop_front()
    }

    /// Counts a reading, and says whether a request should answer it.
    pub(crate) fn is_request_due(&mut self) -> bool {
        let left = self.readings_to_request.checked_sub(1);
        self.readings_to_request = left.unwrap_or(REQUEST_EVERY_READINGS);
        left.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives the chunk of scan `number` that holds `beams`, of six.
    fn give(scans: &mut Scans, number: u16, beams: std::ops::Range<usize>) {
        let head = Head { number, beams: 6, stride: 1, ..Head::default() };
        scans.handle_chunk(head, beams.map(|beam| (beam, Range::Clear)));
    }

    fn next(scans: &mut Scans) -> Option<(u16, usize)> {
        let WholeScan { head, ranges } = scans.poll()?;
        Some((head.number, ranges.iter().filter(|&&range| range == Range::Clear).count()))
    }

    #[test]
    fn a_lost_chunk_loses_only_its_beams_and_a_late_one_is_dropped() {
        let mut scans = Scans::default();
        give(&mut scans, u16::MAX, 0..2);
        assert_eq!(next(&mut scans), None);
        give(&mut scans, 0, 0..2);
        assert_eq!(next(&mut scans), Some((u16::MAX, 2)));
        give(&mut scans, u16::MAX, 2..6);
        give(&mut scans, 0, 4..6);
        give(&mut scans, 0, 4..6);
        assert_eq!([next(&mut scans), next(&mut scans)], [Some((0, 4)), None]);
    }

    #[test]
    fn scans_that_nobody_uses_do_not_pile_up() {
        let mut scans = Scans::default();
        (1..100).for_each(|number| give(&mut scans, number, 0..6));
        let kept: Vec<_> = std::iter::from_fn(|| next(&mut scans)).collect();
        assert_eq!(kept, [(98, 6), (99, 6)]);
    }
}
