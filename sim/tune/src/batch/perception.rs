//! What a batch's robot makes of its ranges: sectors, and marks on the guard's grid.
//!
//! A lidar here takes all its beams at once, as seen from above. `sensors.cuh` is its twin.

use sidestep_steer::twin::guard_reach_m;
use sidestep_steer::{Memory, Sectoring, Sweep};
use sidestep_types::{Details, Pose, Range, Robot, Sectors, Sensor};
use sidestep_world::{Course, Noise, RangeData, Realism, Sensors, Surface};

/// Noise never shortens a range by more than this many standard deviations.
const MAX_SIGMAS: f32 = 4.9;
/// More than ranges are rounded by, and than the step across which a neighbour bears a hit out.
const ROUNDING_M: f32 = 0.07;

/// Limits ray casting to the distance at which a hit could affect the rules or the guard.
#[derive(Clone, Copy)]
pub(crate) struct Horizon {
    /// The largest gap that the rules or their escape tell from a clear sector.
    pub rules_m: f32,
    /// The largest standard deviation of range noise.
    pub noise_m: f32,
    /// Whether a world has something dark. Beams are then lost, so that a far hit differs from none.
    pub has_dark: bool,
}

impl Horizon {
    pub fn has_dark(courses: &[Course]) -> bool {
        courses.iter().any(|it| it.world.has_surface(|it| matches!(it, Surface::Dark(_))))
    }

    /// The sensors of `robot`, as a batch simulates them.
    pub fn sensors<N: Noise>(self, robot: &Robot, noise: N, realism: Realism) -> Sensors<N> {
        let (mut instant, mut reach_m) = (robot.clone(), 0.0_f32);
        for sensor in [&mut instant.sensor].into_iter().chain(&mut instant.other_sensors) {
            let Sensor::Lidar(lidar) = sensor else { continue };
            (lidar.model, lidar.upside_down) = (None, false);
            let (mount, stale_ms) =
                (lidar.mount.position(), lidar.period_ms.saturating_sub(robot.tick_ms));
            let nearing_m = robot.base.top.v * 1e-3 * f32::from(stale_ms);
            let for_rules_m =
                self.rules_m + robot.footprint.turning_radius() + mount.norm() + nearing_m;
            reach_m = reach_m.max(for_rules_m).max(guard_reach_m(robot, mount));
        }
        reach_m += if self.has_dark || realism.is_real {
            f32::INFINITY
        } else {
            MAX_SIGMAS * self.noise_m + ROUNDING_M
        };
        Sensors::new(&instant, reach_m, noise, realism)
    }
}

/// The age that a scan has when it ends. The guard allows for it as it would on a robot.
pub(crate) fn scan_lag_ms(sensor: &Sensor) -> u32 {
    match sensor {
        Sensor::Lidar(lidar) if lidar.model.is_some() => lidar.period_ms.into(),
        _ => 0,
    }
}

pub(crate) struct Perception {
    sectoring: Sectoring,
    /// When each mount of each sensor last gave data.
    heard_ms: Vec<Vec<Option<u32>>>,
}

impl Perception {
    pub fn new(robot: &Robot) -> Self {
        let heard_ms = robot.sensors().map(|sensor| vec![None; sensor.mounts().len()]).collect();
        Self { sectoring: Sectoring::default(), heard_ms }
    }

    /// Takes what was sensed at `now_ms`, when odometry put the robot at `body`.
    pub fn absorb(
        &mut self,
        robot: &Robot,
        range_data: RangeData,
        (body, now_ms): (Pose, u32),
        memory: &mut Memory,
    ) {
        let (footprint, place) = (&robot.footprint, body.position());
        for ((index, lidar), scan) in robot.lidars().zip(range_data.scans) {
            let Some((scan, _)) = scan else { continue };
            let sweep = Sweep::of_lidar(lidar, [body; 2], scan);
            self.sectoring.absorb_scan(footprint, (index, &sweep, now_ms), memory, place);
            self.heard_ms[index][0] = Some(now_ms);
        }
        for &(number, range) in range_data.echoes.iter().filter(|echo| echo.1 != Range::Unknown) {
            let ranger = robot.rangers().nth(number).expect("it is the robot's own");
            self.sectoring.absorb_echo(footprint, (number, ranger), (range, body), memory, place);
            self.heard_ms[ranger.index][ranger.member] = Some(now_ms);
        }
    }

    /// The age of the oldest data, once every sensor has given some.
    pub fn age_ms(&self, robot: &Robot, now_ms: u32) -> Option<u32> {
        robot.sensors().zip(&self.heard_ms).try_fold(0, |oldest, (sensor, heard_ms)| {
            let heard_ms = heard_ms.iter().copied().min().flatten()?;
            Some(oldest.max(now_ms - heard_ms + scan_lag_ms(sensor)))
        })
    }

    pub fn sectors(
        &self,
        robot: &Robot,
        (body, now_ms): (Pose, u32),
        memory: &Memory,
    ) -> (Sectors, Details) {
        let age_s = self.age_ms(robot, now_ms).map_or(f32::INFINITY, |it| 1e-3 * it as f32);
        self.sectoring.sectors(robot, (body, age_s), memory)
    }
}
