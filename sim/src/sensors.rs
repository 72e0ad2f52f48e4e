//! A simulated lidar, or sonars.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use sidestep_controller::Controller;
use sidestep_protocol::{Lidar, Pose, Range, Scan, Sensor, Sonars};
use sidestep_world::{Fan, Hit, World};

use crate::Conditions;

/// The rays that stand for a sonar's cone.
const RAYS_A_CONE: usize = 31;

/// The cosine of 22.5°. Past that incidence, a smooth surface sends the echo elsewhere.
const LEAST_SQUARENESS: f32 = 0.923_88;

pub(crate) struct Sensors {
    sensor: Sensor,
    fan: Fan,
    noise: Noise,
    /// How many scans, or single pings, there have been.
    shots: u64,
    ranges: Vec<Range>,
}

struct Noise {
    conditions: Conditions,
    rng: ChaCha8Rng,
}

impl Noise {
    fn measure(&mut self, distance_m: Option<f32>, min_m: f32, max_m: f32) -> Range {
        let Conditions { range_noise_m, dropped_ranges, .. } = self.conditions;
        if dropped_ranges > 0.0 && self.rng.random::<f32>() < dropped_ranges {
            return Range::Unknown;
        }
        let error_m = if range_noise_m > 0.0 {
            range_noise_m * self.rng.sample::<f32, _>(StandardNormal)
        } else {
            0.0
        };
        match distance_m.map(|distance_m| distance_m + error_m) {
            Some(distance_m) if distance_m < min_m => Range::TooClose,
            Some(distance_m) if distance_m < max_m => Range::Distance(distance_m),
            _ => Range::Clear,
        }
    }
}

impl Sensors {
    pub fn new(sensor: Sensor, conditions: Conditions, rng: ChaCha8Rng) -> Self {
        let fan = match &sensor {
            Sensor::Lidar(lidar) => {
                let (first_rad, step_rad) = lidar.fan_rad();
                Fan::new(first_rad, step_rad, lidar.beams.into(), lidar.max_range_m)
            }
            Sensor::Sonars(Sonars { cone_rad, max_range_m, .. }) => Fan::new(
                -0.5 * cone_rad,
                cone_rad / (RAYS_A_CONE - 1) as f32,
                RAYS_A_CONE,
                *max_range_m,
            ),
            _ => unreachable!("every kind of sensor is simulated"),
        };
        Self { sensor, fan, noise: Noise { conditions, rng }, shots: 0, ranges: Vec::new() }
    }

    /// Hands `controller` whatever has fallen due by `now_ms`.
    pub fn sense(&mut self, world: &World, body: Pose, now_ms: u64, controller: &mut Controller) {
        let clock_ms = self.noise.conditions.clock_ms(now_ms);
        let (time_s, period_ms) = (1e-3 * now_ms as f64, u64::from(self.sensor.period_ms()));
        match self.sensor {
            Sensor::Lidar(lidar @ Lidar { min_range_m, max_range_m, .. })
                if now_ms / period_ms >= self.shots =>
            {
                self.shots = now_ms / period_ms + 1;
                let hits = self.fan.cast(world, body.then(lidar.mount), time_s).iter();
                self.ranges.clear();
                self.ranges.extend(hits.map(|hit| {
                    self.noise.measure(hit.map(|hit| hit.distance_m), min_range_m, max_range_m)
                }));
                // The fan was cast as seen from above. A lidar that hangs sees its mirror image.
                let mirror = if lidar.upside_down { -1.0 } else { 1.0 };
                let (first_rad, step_rad) = lidar.fan_rad();
                let scan = Scan {
                    first_rad: mirror * first_rad,
                    step_rad: mirror * step_rad,
                    ranges: &self.ranges,
                };
                controller.handle_scan(scan, clock_ms);
            }
            Sensor::Sonars(Sonars { ref mounts, min_range_m, max_range_m, .. }) => {
                let count = mounts.len() as u64;
                while self.shots * period_ms <= now_ms * count {
                    let sonar = (self.shots % count) as usize;
                    let echo_m = first_echo(self.fan.cast(world, body.then(mounts[sonar]), time_s));
                    controller.handle_echo(
                        sonar,
                        self.noise.measure(echo_m, min_range_m, max_range_m),
                        clock_ms,
                    );
                    self.shots += 1;
                }
            }
            _ => {}
        }
    }
}

/// The nearest surface that faces the sonar, or corner that points at it. A corner is the limit of
/// a thin post, and shows as a ray that is shorter than both of its neighbours.
fn first_echo(hits: &[Option<Hit>]) -> Option<f32> {
    let faces = hits.iter().flatten().filter(|hit| hit.squareness >= LEAST_SQUARENESS);
    let corners = hits.array_windows().filter_map(|&[left, middle, right]| {
        middle.filter(|middle| {
            [left, right].iter().flatten().all(|side| side.distance_m > middle.distance_m)
        })
    });
    faces.copied().chain(corners).map(|hit| hit.distance_m).min_by(f32::total_cmp)
}

#[cfg(test)]
mod tests {
    use sidestep_protocol::Point;
    use sidestep_world::Polygon;

    use super::*;

    #[test]
    fn a_sonar_hears_a_wall_only_while_part_of_its_cone_is_near_square() {
        let wall = Polygon(vec![Point::new(1.0, -9.0), Point::new(1.0, 9.0)]);
        let world = World { polygons: vec![wall], ..World::default() };
        let mut cone = Fan::new((-15_f32).to_radians(), 1_f32.to_radians(), RAYS_A_CONE, 4.0);
        let mut echo = |degrees: f32| {
            first_echo(cone.cast(&world, Pose::new(0.0, 0.0, degrees.to_radians()), 0.0))
        };
        assert!((echo(10.0).unwrap() - 1.0).abs() < 1e-4);
        assert!((echo(37.0).unwrap() - 1.0 / 22_f32.to_radians().cos()).abs() < 1e-4);
        assert_eq!(echo(38.0), None);
    }

    #[test]
    fn a_sonar_hears_a_corner_whose_faces_it_cannot() {
        let corners = [(1.0, 0.0), (2.0, 1.0), (2.0, -1.0)].map(|(x, y)| Point::new(x, y));
        let world = World { polygons: vec![Polygon(corners.into())], ..World::default() };
        let mut cone = Fan::new((-15_f32).to_radians(), 1_f32.to_radians(), RAYS_A_CONE, 4.0);
        assert!(
            (first_echo(cone.cast(&world, Pose::new(0.0, 0.0, 0.1), 0.0)).unwrap() - 1.0).abs()
                < 0.01
        );
    }
}
