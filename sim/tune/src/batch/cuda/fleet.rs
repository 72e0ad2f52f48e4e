//! The buffers of live drives, whoever steers them.

use std::sync::Arc;

use sidestep_device::driver::{CudaSlice, CudaStream};
use sidestep_device::{DeviceError, address};
use sidestep_steer::Bindings;
use sidestep_steer::twin::{Chassis, SectorInputs};
use sidestep_types::Robot;
use sidestep_world::twin::{Atlas, crowd_bytes};
use sidestep_world::{Course, physics_steps};

use super::arena::{Arena, DRIVE_BYTES, Entry, Exchange, FlatCourse, FlatReport, LAYER_BYTES};
use super::sensors::DeviceSensors;
use crate::batch::Trial;
use crate::batch::perception::Horizon;

/// Courses on the device. They never change, so any stream may read them.
pub(super) struct Worlds {
    atlas: CudaSlice<u32>,
    courses: CudaSlice<FlatCourse>,
    /// The room for the people of one drive.
    crowd_bytes: usize,
}

impl Worlds {
    pub fn have_people(&self) -> bool {
        self.crowd_bytes > 0
    }

    /// If it `believes_odometry`, a drive ends where that puts it at the goal.
    pub fn new(
        stream: &Arc<CudaStream>,
        courses: &[Course],
        believes_odometry: bool,
    ) -> Result<Self, DeviceError> {
        let (mut words, layouts) = Atlas::of(courses.iter().map(|course| &course.world));
        // A buffer cannot be empty, as it would be for empty worlds.
        words.push(0);
        let crowd_bytes = crowd_bytes(courses.iter().map(|course| &course.world));
        let flat = |(course, layout)| FlatCourse::new(course, layout, believes_odometry);
        let courses: Vec<FlatCourse> = courses.iter().zip(layouts).map(flat).collect();
        let worlds = Self {
            atlas: stream.clone_htod(&words)?,
            courses: stream.clone_htod(&courses)?,
            crowd_bytes,
        };
        stream.synchronize()?;
        Ok(worlds)
    }
}

/// Room for so many places on the list, and for the reports of all trials.
pub(super) struct Fleet {
    pub live: CudaSlice<Entry>,
    pub has_ended: CudaSlice<u32>,
    pub reports: CudaSlice<FlatReport>,
    trials: CudaSlice<Trial>,
    drives: CudaSlice<u8>,
    crowds: CudaSlice<u8>,
    ranges: CudaSlice<f32>,
    sensors: DeviceSensors,
}

impl Fleet {
    pub fn new(
        stream: &Arc<CudaStream>,
        (robot, horizon): (&Robot, Horizon),
        worlds: &Worlds,
        places: usize,
        trials: &[Trial],
    ) -> Result<Self, DeviceError> {
        let sensors = DeviceSensors::new(stream, robot, horizon)?;
        Ok(Self {
            live: stream.alloc_zeros(places)?,
            has_ended: stream.alloc_zeros(places)?,
            reports: stream.alloc_zeros(trials.len())?,
            trials: stream.clone_htod(trials)?,
            drives: stream
                .alloc_zeros(places * (DRIVE_BYTES + robot.sensors().count() * LAYER_BYTES))?,
            crowds: stream.alloc_zeros((places * worlds.crowd_bytes).max(1))?,
            ranges: stream.alloc_zeros(sensors.max_ranges * places)?,
            sensors,
        })
    }

    /// What points at all that. It has nothing yet for rules, or for a caller's actions.
    pub fn arena(&self, robot: &Robot, worlds: &Worlds, bindings: &Bindings) -> Arena {
        let (steps, step_s) = physics_steps(robot.tick_ms);
        let (programs, questions, open, open_count, answers, spill, sectors, feeds) =
            Default::default();
        let (first_sector, width, program_count, spill_floats) = Default::default();
        Arena {
            sensors: self.sensors.flat,
            atlas: address(&worlds.atlas),
            courses: address(&worlds.courses),
            trials: address(&self.trials),
            drives: address(&self.drives),
            layers: address(&self.drives) + (self.live.len() * DRIVE_BYTES) as u64,
            escape_stores: 0,
            crowds: address(&self.crowds),
            crowd_bytes: worlds.crowd_bytes as u32,
            reports: address(&self.reports),
            live: address(&self.live),
            has_ended: address(&self.has_ended),
            ranges: address(&self.ranges),
            exchange: Exchange::default(),
            chassis: Chassis::new(robot),
            sector_inputs: SectorInputs::new(bindings),
            controls: *bindings.controls(),
            sensor_count: robot.sensors().count() as u32,
            max_ranges: self.sensors.max_ranges as u32,
            trials_per_program: self.trials.len() as u32,
            tick_ms: robot.tick_ms.into(),
            steps: steps.into(),
            step_s,
            programs,
            questions,
            open,
            open_count,
            answers,
            spill,
            sectors,
            feeds,
            first_sector,
            width,
            program_count,
            spill_floats,
        }
    }
}
