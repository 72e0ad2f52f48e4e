//! What a batch's robot makes of its ranges: sectors, and marks on the guard's grid.
//!
//! A lidar here takes all its beams at once, as seen from above. `sensors.cuh` is its twin.

use sidestep_steer::twin::guard_reach_m;
use sidestep_steer::{Guard, Sectoring, Sweep};
use sidestep_types::{Lidar, Pose, Range, Robot, Scan, Sectors, Sensor};
use sidestep_world::{Noise, RangeData, Sensors};

/// Noise never shortens a range by more than this many standard deviations.
const MAX_SIGMAS: f32 = 4.9;
/// More than ranges are rounded by.
const ROUNDING_M: f32 = 0.005;

/// Limits ray casting to the distance at which a hit could affect the rules or the guard.
#[derive(Clone, Copy)]
pub(crate) struct Horizon {
    /// The largest gap that the rules tell from a clear sector.
    pub rules_m: f32,
    /// The largest standard deviation of range noise.
    pub noise_m: f32,
}

impl Horizon {
    /// The sensor of `robot`, as a batch simulates it.
    pub fn sensors<N: Noise>(self, robot: &Robot, noise: N) -> Sensors<N> {
        let Sensor::Lidar(lidar) = robot.sensor else {
            return Sensors::new(robot.sensor.clone(), f32::INFINITY, noise);
        };
        let (mount, stale_ms) =
            (lidar.mount.position(), lidar.period_ms.saturating_sub(robot.tick_ms));
        let nearing_m = robot.base.top.v * 1e-3 * f32::from(stale_ms);
        let for_rules_m =
            self.rules_m + robot.footprint.turning_radius() + mount.norm() + nearing_m;
        let reach_m =
            for_rules_m.max(guard_reach_m(robot, mount)) + MAX_SIGMAS * self.noise_m + ROUNDING_M;
        let mut instant: Lidar = lidar;
        (instant.model, instant.upside_down) = (None, false);
        Sensors::new(Sensor::Lidar(instant), reach_m, noise)
    }
}

/// The age that a scan has when it ends. The guard allows for it as it would on a robot.
pub(crate) fn scan_lag_ms(sensor: &Sensor) -> u32 {
    match sensor {
        Sensor::Lidar(lidar) if lidar.model.is_some() => lidar.period_ms.into(),
        _ => 0,
    }
}

/// The sweep of the sensor at `mount`. A sonar's `ranges` are all the same.
pub(crate) fn sweep<'a>(
    sensor: &Sensor,
    mount: Pose,
    body: Pose,
    ranges: &'a [Range],
) -> Sweep<'a> {
    match sensor {
        Sensor::Sonars(sonars) => {
            Sweep::echo(sonars, mount, body, ranges.first_chunk().expect("there are enough"))
        }
        Sensor::Lidar(lidar @ Lidar { min_range_m, max_range_m, .. }) => {
            let (first_rad, step_rad) = lidar.fan_rad();
            let (scan, bodies) = (Scan { first_rad, step_rad, ranges }, [body; 2]);
            Sweep { bodies, mount, scan, min_range_m: *min_range_m, max_range_m: *max_range_m }
        }
        _ => unreachable!("every kind of sensor is simulated"),
    }
}

pub(crate) struct Perception<'a> {
    sensor: &'a Sensor,
    sectoring: Sectoring,
    /// When the lidar, or each sonar, last gave data.
    heard_ms: Vec<Option<u32>>,
}

impl<'a> Perception<'a> {
    pub fn new(Robot { sensor, footprint, .. }: &'a Robot) -> Self {
        let heard_ms = vec![None; sensor.mounts().len()];
        Self { sensor, sectoring: Sectoring::new(*footprint), heard_ms }
    }

    /// Takes what was sensed at `now_ms`, when odometry put the robot at `body`.
    pub fn absorb(&mut self, range_data: RangeData, body: Pose, now_ms: u32, guard: &mut Guard) {
        let mounts = self.sensor.mounts();
        if let Some((scan, _)) = range_data.scan {
            let sweep = sweep(self.sensor, mounts[0], body, scan.ranges);
            self.sectoring.absorb_scan(&sweep, guard, body.position());
            self.heard_ms[0] = Some(now_ms);
        }
        for &(sonar, range) in range_data.echoes.iter().filter(|echo| echo.1 != Range::Unknown) {
            let ranges = [range; Sweep::BEAMS_A_CONE];
            let sweep = sweep(self.sensor, mounts[sonar], body, &ranges);
            self.sectoring.absorb_echo(sonar, &sweep, guard, body.position());
            self.heard_ms[sonar] = Some(now_ms);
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
