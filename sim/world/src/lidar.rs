//! A simulated lidar, which takes its scan in an instant, or beam by beam as it turns.

use std::f32::consts::TAU;

use sidestep_protocol::{Lidar, Pose, Range, Scan, SensorKind, Twist};
use sidestep_steer::vectorised;

use crate::sensors::{Errors, Noise};
use crate::{Crowd, Fan, Hit, Realism, World};

/// A turning lidar's beams are cast in groups of this many, from the pose at the middle one.
const RAYS_PER_CAST: usize = 7;

pub(crate) struct Scanner {
    /// Its sensor's index.
    index: usize,
    lidar: Lidar,
    /// The rays of one cast.
    pub fan: Fan,
    /// From this time on, it repeats its last scan.
    pub frozen_from_ms: Option<u64>,
    /// How many scans there have been, or beams if it turns.
    shots: u64,
    /// The beams of the turn that is under way, and how far the last one went.
    turning: Vec<Range>,
    previous_m: f32,
    /// What its next few beams will meet, the next one last.
    ahead: Vec<Hit>,
    /// The last whole scan, and when its first and last beam were taken, until it is handed out.
    ranges: Vec<Range>,
    taken_ms: Option<[u64; 2]>,
}

impl Scanner {
    /// Its rays are followed no further than `reach_m`.
    pub fn new(index: usize, lidar: Lidar, reach_m: f32, realism: Realism) -> Self {
        let ((first_rad, step_rad), reach_m) = (lidar.fan_rad(), reach_m.min(lidar.max_range_m));
        let mut fan = match lidar.model {
            Some(_) => {
                Fan::new(-step_rad * (RAYS_PER_CAST / 2) as f32, step_rad, RAYS_PER_CAST, reach_m)
            }
            None => Fan::new(first_rad, step_rad, lidar.beams.into(), reach_m),
        };
        fan.vision = realism.vision(SensorKind::Lidar);
        let (frozen_from_ms, shots, turning, ahead, ranges, taken_ms) = Default::default();
        let previous_m = f32::INFINITY;
        Self {
            index,
            lidar,
            fan,
            frozen_from_ms,
            shots,
            turning,
            previous_m,
            ahead,
            ranges,
            taken_ms,
        }
    }

    /// If it turns, takes the beams that fall due while the robot moves from `body` at `twist`, over
    /// `span_ms`. Shows each to `watch`, with its bearing as the lidar knows it.
    pub fn sweep(
        &mut self,
        (scene, errors): ((&World, &Crowd), &mut Errors<impl Noise>),
        (body, twist): (Pose, Twist),
        span_ms: std::ops::Range<f64>,
        mut watch: impl FnMut(f32, Range),
    ) {
        let lidar @ Lidar { model: Some(_), .. } = self.lidar else { return };
        let ((first_rad, step_rad), beams) = (clockwise(&lidar), u64::from(lidar.beams));
        let bearing = |shot: u64| first_rad + step_rad * (shot % beams) as f32;
        let due_ms = |shot: u64| {
            let turns = (shot / beams) as f64 + f64::from(0.5 - bearing(shot) / TAU);
            turns * f64::from(lidar.period_ms)
        };
        while due_ms(self.shots) < span_ms.end {
            let (shot, time_ms) = (self.shots, due_ms(self.shots));
            if self.ahead.is_empty() {
                let middle = (RAYS_PER_CAST / 2) as f32;
                let after_ms = (time_ms - span_ms.start) as f32
                    - middle * step_rad / TAU * f32::from(lidar.period_ms);
                let along =
                    Pose::new(0.0, 0.0, mirror(&lidar) * (bearing(shot) + middle * step_rad));
                let sensor = body.then(twist.arc(1e-3 * after_ms)).then(lidar.mount).then(along);
                self.ahead.extend(self.fan.cast_among(scene, sensor, 1e-3 * time_ms));
                if lidar.upside_down {
                    self.ahead.reverse();
                }
            }
            let hit = self.ahead.pop().expect("a cast has rays");
            let met = (hit, std::mem::replace(&mut self.previous_m, hit.distance_m()));
            let range = errors.range(
                (self.index, shot + 1, 0),
                met,
                [lidar.min_range_m, lidar.max_range_m],
            );
            watch(bearing(shot), range);
            self.turning.push(range);
            self.shots += 1;
            if self.shots.is_multiple_of(beams) {
                self.finish_scan([due_ms(self.shots - beams), time_ms].map(|ms| ms.round() as u64));
            }
        }
    }

    fn finish_scan(&mut self, taken_ms: [u64; 2]) {
        let is_frozen = self.frozen_from_ms.is_some_and(|from_ms| taken_ms[1] >= from_ms);
        if !is_frozen || self.ranges.is_empty() {
            std::mem::swap(&mut self.ranges, &mut self.turning);
        }
        if self.lidar.model.is_some() {
            self.turning.clear();
        }
        self.ahead.clear();
        self.taken_ms = Some(taken_ms);
    }

    /// The scan that has fallen due by `now_ms`, if any, and when its first and last beam were taken.
    pub fn sense(
        &mut self,
        (scene, errors): ((&World, &Crowd), &mut Errors<impl Noise>),
        body: Pose,
        now_ms: u64,
    ) -> Option<(Scan<'_>, [u32; 2])> {
        let Lidar { model, mount, min_range_m, max_range_m, period_ms, .. } = self.lidar;
        if model.is_none() && now_ms / u64::from(period_ms) >= self.shots {
            self.shots = now_ms / u64::from(period_ms) + 1;
            let hits = self.fan.cast_among(scene, body.then(mount), 1e-3 * now_ms as f64);
            self.turning.resize(hits.len(), Range::Unknown);
            let (shot, range_m) = ((self.index, self.shots), [min_range_m, max_range_m]);
            vectorised!(errors.ranges(shot, hits, range_m, &mut self.turning));
            self.finish_scan([now_ms; 2]);
        }
        let ((first_rad, step_rad), taken_ms) = (own_fan(&self.lidar), self.taken_ms.take()?);
        Some((
            Scan { first_rad, step_rad, ranges: &self.ranges },
            taken_ms.map(|true_ms| true_ms as u32),
        ))
    }
}

/// A lidar that hangs sees the mirror image of what is seen from above.
fn mirror(lidar: &Lidar) -> f32 {
    if lidar.upside_down { -1.0 } else { 1.0 }
}

fn clockwise(lidar: &Lidar) -> (f32, f32) {
    let (first_rad, step_rad) = lidar.fan_rad();
    (-first_rad, -step_rad)
}

/// The first bearing and the step of a scan, as the lidar knows them. An instant one is cast
/// counter-clockwise as seen from above.
fn own_fan(lidar: &Lidar) -> (f32, f32) {
    if lidar.model.is_some() || lidar.upside_down { clockwise(lidar) } else { lidar.fan_rad() }
}
