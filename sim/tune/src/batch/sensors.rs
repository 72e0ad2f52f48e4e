//! A robot's lidar or sonars, feeding its sectors and its guard. `sensors.cuh` is its twin.

use sidestep_steer::twin::guard_reach_m;
use sidestep_steer::{Guard, Sectoring, Sweep};
use sidestep_types::{Pose, Range, Robot, Scan, Sectors, Sensor, Sonars};
use sidestep_world::{Fan, World, cone, first_echo};

use crate::batch::flaws::{Flaws, chance};

/// Noise never makes a thing seem nearer by more than this many of its standard deviations.
const MAX_SIGMAS: f32 = 4.9;
/// More than ranges are rounded by.
const ROUNDING_M: f32 = 0.005;

/// What decides how far lidar beams are followed: no further than anything could heed them.
#[derive(Clone, Copy)]
pub(crate) struct Heed {
    /// The greatest gap that the rules tell from a clear sector.
    pub rules_m: f32,
    /// The greatest standard deviation of range noise.
    pub noise_m: f32,
}

/// The true pose, and the pose by odometry.
#[derive(Clone, Copy)]
pub(crate) struct Poses {
    pub real: Pose,
    pub reckoned: Pose,
}

pub(crate) struct Sensors<'a> {
    sensor: &'a Sensor,
    pub fan: Fan,
    ranges: Vec<Range>,
    sectoring: Sectoring,
    /// How many scans or single pings there have been.
    shots: u32,
    /// When the lidar, or each sonar, last gave data.
    heard_ms: Vec<Option<u32>>,
}

/// How much older than its end a scan is. A turning lidar's beams are cast all at once here, but
/// the guard allows for their age as it would on a robot.
pub(crate) fn scan_lag_ms(sensor: &Sensor) -> u32 {
    match sensor {
        Sensor::Lidar(lidar) if lidar.model.is_some() => lidar.period_ms.into(),
        _ => 0,
    }
}

/// The sweep of the sensor at `mount`. A sonar's `ranges` are all the same.
fn sweep<'a>(sensor: &Sensor, mount: Pose, body: Pose, ranges: &'a [Range]) -> Sweep<'a> {
    match sensor {
        Sensor::Sonars(sonars) => {
            Sweep::echo(sonars, mount, body, ranges.try_into().expect("they are sized for it"))
        }
        Sensor::Lidar(lidar) => {
            let (first_rad, step_rad) = lidar.fan_rad();
            Sweep {
                bodies: [body; 2],
                mount,
                scan: Scan { first_rad, step_rad, ranges },
                min_range_m: lidar.min_range_m,
                max_range_m: lidar.max_range_m,
            }
        }
        _ => unreachable!("every kind of sensor is simulated"),
    }
}

impl<'a> Sensors<'a> {
    pub fn new(robot: &'a Robot, heed: Heed) -> Self {
        let (fan, beams) = match &robot.sensor {
            Sensor::Lidar(lidar) => {
                let (mount, stale_ms) =
                    (lidar.mount.position(), lidar.period_ms.saturating_sub(robot.tick_ms));
                let nearing_m = robot.base.top.v * 1e-3 * f32::from(stale_ms);
                let for_rules_m =
                    heed.rules_m + robot.footprint.turning_radius() + mount.norm() + nearing_m;
                let reach_m = for_rules_m.max(guard_reach_m(robot, mount))
                    + MAX_SIGMAS * heed.noise_m
                    + ROUNDING_M;
                let ((first_rad, step_rad), beams) = (lidar.fan_rad(), lidar.beams.into());
                (Fan::new(first_rad, step_rad, beams, reach_m.min(lidar.max_range_m)), beams)
            }
            Sensor::Sonars(sonars) => {
                (cone(sonars.cone_rad, sonars.max_range_m), Sweep::BEAMS_A_CONE)
            }
            _ => unreachable!("every kind of sensor is simulated"),
        };
        Self {
            sensor: &robot.sensor,
            fan,
            ranges: vec![Range::Clear; beams],
            sectoring: Sectoring::new(robot.footprint),
            shots: 0,
            heard_ms: vec![None; robot.sensor.mounts().len()],
        }
    }

    /// Each sensor's pose, and the beams of its sweeps.
    #[cfg(feature = "cuda")]
    pub fn beams(
        &self,
        footprint: sidestep_types::Footprint,
    ) -> impl Iterator<Item = (Pose, sidestep_steer::twin::Beams)> {
        self.sensor.mounts().iter().map(move |&mount| {
            let sweep = sweep(self.sensor, mount, Pose::default(), &self.ranges);
            (mount, sidestep_steer::twin::Beams::new(&sweep, footprint))
        })
    }

    /// Takes whatever shots have fallen due.
    pub fn sense(
        &mut self,
        world: &World,
        Poses { real, reckoned }: Poses,
        (flaws, seed): (&Flaws, u32),
        now_ms: u32,
        guard: &mut Guard,
    ) {
        let (time_s, period_ms) = (1e-3 * f64::from(now_ms), u32::from(self.sensor.period_ms()));
        match *self.sensor {
            Sensor::Lidar(lidar) if now_ms / period_ms >= self.shots => {
                self.shots = now_ms / period_ms + 1;
                let (key, limits) =
                    (chance(seed, self.shots), [lidar.min_range_m, lidar.max_range_m]);
                let hits = self.fan.cast(world, real.then(lidar.mount), time_s);
                for ((range, hit), beam) in self.ranges.iter_mut().zip(hits).zip(0..) {
                    *range = flaws.measure((key, beam), hit.map(|hit| hit.distance_m), limits);
                }
                let sweep = sweep(self.sensor, lidar.mount, reckoned, &self.ranges);
                self.sectoring.absorb_scan(&sweep, guard, reckoned.position());
                self.heard_ms[0] = Some(now_ms);
            }
            Sensor::Sonars(Sonars { ref mounts, min_range_m, max_range_m, .. }) => {
                let count = mounts.len() as u32;
                while u64::from(self.shots) * u64::from(period_ms)
                    <= u64::from(now_ms) * u64::from(count)
                {
                    let sonar = (self.shots % count) as usize;
                    self.shots += 1;
                    let echo_m = first_echo(self.fan.cast(world, real.then(mounts[sonar]), time_s));
                    let place = (chance(seed, self.shots), 0);
                    self.ranges.fill(flaws.measure(place, echo_m, [min_range_m, max_range_m]));
                    if self.ranges[0] != Range::Unknown {
                        let sweep = sweep(self.sensor, mounts[sonar], reckoned, &self.ranges);
                        self.sectoring.absorb_echo(sonar, &sweep, guard, reckoned.position());
                        self.heard_ms[sonar] = Some(now_ms);
                    }
                }
            }
            _ => {}
        }
    }

    /// The age of the oldest data, once every sensor has given some.
    pub fn age_ms(&self, now_ms: u32) -> Option<u32> {
        let oldest_ms = self.heard_ms.iter().copied().min().flatten()?;
        Some(now_ms - oldest_ms + scan_lag_ms(self.sensor))
    }

    pub fn sectors(&self, body: Pose, guard: &Guard) -> Sectors {
        let remembered = matches!(self.sensor, Sensor::Sonars(_)).then(|| guard.remembered());
        self.sectoring.sectors(body, remembered.into_iter().flatten())
    }
}
