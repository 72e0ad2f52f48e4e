//! A robot's sensors, laid out for `sensors.cuh`.

use std::sync::Arc;

use sidestep_device::driver::{CudaSlice, CudaStream};
use sidestep_device::{DeviceError, address};
use sidestep_steer::twin::Beams;
use sidestep_steer::{Sweep, SwitchArc};
use sidestep_types::{Pose, Range, Robot, Scan, Sensor};
use sidestep_world::Realism;

use super::arena::{FlatSensor, Mount};
use crate::batch::Flaws;
use crate::batch::flaws::HashedNoise;
use crate::batch::perception::{Horizon, scan_lag_ms};

pub(super) struct DeviceSensors {
    pub flat: [FlatSensor; Robot::MAX_SENSORS],
    /// The room for one tick's ranges of them all.
    pub max_ranges: usize,
    /// What `flat` points at.
    _buffers: Vec<(CudaSlice<f32>, CudaSlice<Mount>)>,
}

fn mount(robot: &Robot, (index, sensor): (usize, &Sensor), pose: Pose) -> Mount {
    let (body, mut arc_m) = (Pose::default(), [0.0; _]);
    let beams = |sweep: Sweep| Beams::new(robot, index, &sweep);
    let beams = match sensor {
        Sensor::Lidar(lidar) => {
            let ((first_rad, step_rad), ranges) =
                (lidar.fan_rad(), &vec![Range::Clear; lidar.beams.into()]);
            beams(Sweep::of_lidar(lidar, [body; 2], Scan { first_rad, step_rad, ranges }))
        }
        Sensor::Sonars(it) | Sensor::Tof(it) => {
            beams(Sweep::echo(it, pose, body, &[Range::Clear; _]))
        }
        Sensor::Bumpers(it) | Sensor::Cliffs(it) => {
            let arc = SwitchArc::new(&robot.footprint, pose.position(), it.span_rad);
            for (metres, range) in arc_m.iter_mut().zip(arc.sweep(body).scan.ranges) {
                *metres = if let Range::Distance(metres) = *range { metres } else { 0.0 };
            }
            beams(arc.sweep(body))
        }
        _ => unreachable!("every kind of sensor is simulated"),
    };
    Mount { pose: [pose.x, pose.y, pose.yaw], beams, arc_m }
}

impl DeviceSensors {
    pub fn new(
        stream: &Arc<CudaStream>,
        robot: &Robot,
        horizon: Horizon,
    ) -> Result<Self, DeviceError> {
        let [simulated, real] = [false, true].map(|is_real| {
            horizon.sensors(robot, HashedNoise(Flaws::NONE, 0), Realism { seed: 0, is_real })
        });
        let (mut flat, mut buffers) = ([FlatSensor::default(); _], Vec::new());
        let (mut first_mount, mut max_ranges) = (0, 0);
        for (index, sensor) in robot.sensors().enumerate() {
            let (fan, count) = (simulated.fan(index), sensor.mounts().len());
            let directions = Vec::from_iter(fan.directions().flat_map(|at| [at.x, at.y]));
            let mounts =
                Vec::from_iter(sensor.mounts().iter().map(|&it| mount(robot, (index, sensor), it)));
            let (directions, mounts) =
                (stream.clone_htod(&directions)?, stream.clone_htod(&mounts)?);
            flat[index] = FlatSensor {
                directions: address(&directions),
                rays: fan.directions().len() as u32,
                layout: fan.layout(),
                mounts: address(&mounts),
                kind: sensor.kind() as u32,
                count: count as u32,
                period_ms: sensor.period_ms().into(),
                lag_ms: scan_lag_ms(sensor),
                first_mount: first_mount as u32,
                first_range: max_ranges as u32,
                real_reach_m: real.fan(index).layout()[2],
            };
            let ranges = match sensor {
                Sensor::Lidar(lidar) => lidar.beams.into(),
                _ => count * usize::from(robot.tick_ms) / usize::from(sensor.period_ms()) + 1,
            };
            (first_mount, max_ranges) =
                (first_mount + count, max_ranges + ranges.next_multiple_of(4));
            buffers.push((directions, mounts));
        }
        Ok(Self { flat, max_ranges, _buffers: buffers })
    }
}
