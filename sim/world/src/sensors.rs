//! A simulated lidar, or sonars, with any source of noise. The batch's `sensors.cuh` is its twin.

use std::f32::consts::TAU;

use sidestep_protocol::{Lidar, Pose, Range, Scan, Sensor, Sonars, Twist};

use crate::ranging::{cone, first_echo, measure};
use crate::{Fan, Hit, World};

/// A turning lidar's beams are cast in groups of this many, from the pose at the middle one.
const RAYS_PER_CAST: usize = 7;

/// A robot's range sensor. On each tick call [`Self::sense`], and between ticks [`Self::sweep`].
pub struct Sensors<N> {
    sensor: Sensor,
    /// The rays of one cast.
    pub fan: Fan,
    noise: N,
    /// From this time on, a lidar repeats its last scan.
    pub frozen_from_ms: Option<u64>,
    /// How many scans, single pings, or beams of a turning lidar there have been.
    shots: u64,
    /// The beams of the turn that is under way.
    turning: Vec<Range>,
    /// What its next few beams will meet, the next one last.
    ahead: Vec<Option<Hit>>,
    /// The last whole scan, and when its first and last beam were taken, until it is handed out.
    ranges: Vec<Range>,
    taken_ms: Option<[u64; 2]>,
    echoes: Vec<(usize, Range)>,
}

/// What the range sensor has found since the last tick.
#[derive(Clone, Copy, Debug)]
pub struct RangeData<'a> {
    /// A lidar's scan, and when its first and last beam were taken.
    pub scan: Option<(Scan<'a>, [u32; 2])>,
    /// The echoes of sonars, by their index.
    pub echoes: &'a [(usize, Range)],
}

/// The errors of a range sensor.
pub trait Noise {
    /// The error in metres of one beam of a shot, or none if the beam is dropped. Shots count from 1.
    fn error_m(&mut self, shot: u64, beam: u32) -> Option<f32>;
}

fn range(error_m: Option<f32>, distance_m: Option<f32>, min_m: f32, max_m: f32) -> Range {
    error_m.map_or(Range::Unknown, |error_m| {
        measure(distance_m.map(|distance_m| distance_m + error_m), min_m, max_m)
    })
}

impl<N: Noise> Sensors<N> {
    /// A lidar's rays are followed no further than `reach_m`, and are clear beyond it.
    pub fn new(sensor: Sensor, reach_m: f32, noise: N) -> Self {
        let fan = match &sensor {
            Sensor::Lidar(lidar) if lidar.model.is_some() => {
                let step_rad = lidar.fan_rad().1;
                let first_rad = -step_rad * (RAYS_PER_CAST / 2) as f32;
                Fan::new(first_rad, step_rad, RAYS_PER_CAST, reach_m.min(lidar.max_range_m))
            }
            Sensor::Lidar(lidar) => {
                let (first_rad, step_rad) = lidar.fan_rad();
                Fan::new(first_rad, step_rad, lidar.beams.into(), reach_m.min(lidar.max_range_m))
            }
            Sensor::Sonars(sonars) => cone(sonars.cone_rad, sonars.max_range_m),
            _ => unreachable!("every kind of sensor is simulated"),
        };
        let (frozen_from_ms, shots, turning, ahead, ranges, taken_ms, echoes) = Default::default();
        Self { sensor, fan, noise, frozen_from_ms, shots, turning, ahead, ranges, taken_ms, echoes }
    }

    /// Lets a turning lidar take the beams that fall due while the robot moves from `body` at
    /// `twist`, over `span_ms`. Shows each to `watch`, with its bearing as the lidar knows it.
    pub fn sweep(
        &mut self,
        world: &World,
        (body, twist): (Pose, Twist),
        span_ms: std::ops::Range<f64>,
        mut watch: impl FnMut(f32, Range),
    ) {
        let Sensor::Lidar(lidar @ Lidar { model: Some(_), .. }) = self.sensor else { return };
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
                self.ahead.extend(self.fan.cast(world, sensor, 1e-3 * time_ms));
                if lidar.upside_down {
                    self.ahead.reverse();
                }
            }
            let distance_m = self.ahead.pop().flatten().map(|hit| hit.distance_m);
            let error_m = self.noise.error_m(shot + 1, 0);
            let range = range(error_m, distance_m, lidar.min_range_m, lidar.max_range_m);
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
        self.turning.clear();
        self.ahead.clear();
        self.taken_ms = Some(taken_ms);
    }

    /// Whatever has fallen due by `now_ms`, when the robot is at `body`.
    pub fn sense(&mut self, world: &World, body: Pose, now_ms: u64) -> RangeData<'_> {
        let (time_s, period_ms) = (1e-3 * now_ms as f64, u64::from(self.sensor.period_ms()));
        self.echoes.clear();
        match self.sensor {
            Sensor::Lidar(Lidar { model: None, mount, min_range_m, max_range_m, .. })
                if now_ms / period_ms >= self.shots =>
            {
                self.shots = now_ms / period_ms + 1;
                let hits = self.fan.cast(world, body.then(mount), time_s).iter();
                self.turning.extend(hits.zip(0..).map(|(hit, beam)| {
                    let error_m = self.noise.error_m(self.shots, beam);
                    range(error_m, hit.map(|hit| hit.distance_m), min_range_m, max_range_m)
                }));
                self.finish_scan([now_ms; 2]);
            }
            Sensor::Sonars(Sonars { ref mounts, min_range_m, max_range_m, .. }) => {
                let count = mounts.len() as u64;
                while self.shots * period_ms <= now_ms * count {
                    let sonar = (self.shots % count) as usize;
                    let echo_m = first_echo(self.fan.cast(world, body.then(mounts[sonar]), time_s));
                    self.shots += 1;
                    let error_m = self.noise.error_m(self.shots, 0);
                    self.echoes.push((sonar, range(error_m, echo_m, min_range_m, max_range_m)));
                }
            }
            _ => {}
        }
        let scan = match (&self.sensor, self.taken_ms.take()) {
            (Sensor::Lidar(lidar), Some(taken_ms)) => {
                let (first_rad, step_rad) = own_fan(lidar);
                let scan = Scan { first_rad, step_rad, ranges: &self.ranges };
                Some((scan, taken_ms.map(|true_ms| true_ms as u32)))
            }
            _ => None,
        };
        RangeData { scan, echoes: &self.echoes }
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
