//! One drive that many tests record in different ways: straight at a wall 2 m ahead, at 0.5 m/s.

use std::f32::consts::{PI, TAU};

use nalgebra::{UnitQuaternion, Vector3};

use crate::replay::bag::{Bag, LEVEL, Place};
use crate::replay::{Replayed, assert_near};

pub const SPEED: f64 = 0.5;
const WALL_M: f64 = 2.0;
pub const BEAMS: usize = 360;
/// Those of a scan, from straight behind.
pub const FAN: [f32; 2] = [-PI, TAU / BEAMS as f32];
pub const ORIGIN: Place = ([0.0; 3], LEVEL);

pub fn times_s() -> impl Iterator<Item = f64> {
    (0..30).map(|tenth| 0.1 * f64::from(tenth))
}

pub fn place(at: [f64; 3], [roll, pitch, yaw]: [f64; 3]) -> Place {
    (at, UnitQuaternion::from_euler_angles(roll, pitch, yaw).coords.into())
}

/// What a beam of the sensor at `mount` measures of the wall, and of the floor if it is above that.
pub fn measure((at, rotation): Place, time_s: f64, bearing_rad: f32) -> f32 {
    let (sin, cos) = f64::from(bearing_rad).sin_cos();
    let beam = UnitQuaternion::new_normalize(rotation.into()) * Vector3::new(cos, sin, 0.0);
    let hits = [(WALL_M - SPEED * time_s - at[0]) / beam.x, -at[2] / beam.z];
    hits.into_iter().filter(|metres| (0.01..10.0).contains(metres)).fold(f64::INFINITY, f64::min)
        as f32
}

pub fn scan(mount: Place, time_s: f64) -> Vec<f32> {
    (0..BEAMS).map(|beam| measure(mount, time_s, FAN[0] + FAN[1] * beam as f32)).collect()
}

impl Bag {
    /// The drive's odometry and commands, with whatever `sense` adds at each time.
    pub fn approach(&mut self, mut sense: impl FnMut(&mut Self, f64)) -> &mut Self {
        for time_s in times_s() {
            sense(self.odometry(time_s, SPEED * time_s, SPEED).command(time_s, SPEED), time_s);
        }
        self
    }

    /// The whole drive, with nothing amiss.
    pub fn control() -> Self {
        let mut bag = Self::mounted(0.0, LEVEL);
        bag.approach(|bag, time_s| _ = bag.fan("/scan", time_s, FAN, &scan(ORIGIN, time_s)));
        bag
    }

    pub fn in_each_container(&self) -> [Vec<u8>; 3] {
        [self.mcap("zstd"), self.sqlite(""), self.ros1("lz4")]
    }

    /// Checks the drive in each container. Its nearest sensor is `ahead_m` from the robot's origin.
    #[track_caller]
    pub fn assert_is_the_approach(&self, flags: &str, ahead_m: f32) {
        for contents in self.in_each_container() {
            Replayed::of(contents, flags).assert_is_the_approach(ahead_m);
        }
    }
}

impl Replayed {
    #[track_caller]
    pub fn assert_is_the_approach(&self, ahead_m: f32) {
        self.assert_sees_the_approach(ahead_m);
        assert_eq!(self.json["cut_scans"], 0);
    }

    /// All but that the guard cuts nothing: it holds a Jackal back from what sonars have not
    /// covered.
    #[track_caller]
    pub fn assert_sees_the_approach(&self, ahead_m: f32) {
        let (json, last) = (&self.json, self.rows.last().unwrap());
        assert!(json["scans"] == 30 && json["stops"][0].is_null(), "{json}");
        assert_near(json["duration_s"].as_f64().unwrap() as f32, 2.9, 0.005);
        let columns =
            ["nearest_m", "nearest_rad", "collision_s", "x", "y", "yaw", "odom_v", "log_v"];
        for (column, expected) in
            columns.into_iter().zip([0.55 - ahead_m, 0.0, 0.642, 1.45, 0.0, 0.0, 0.5, 0.5])
        {
            assert!((last[column] - expected).abs() <= 0.011, "{column} in {last:?}");
        }
    }
}
