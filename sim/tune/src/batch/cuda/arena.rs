//! The structs of `arena.cuh`, field for field.

use sidestep_device::driver::{DeviceRepr, ValidAsZeroBits};
use sidestep_steer::twin::{Beams, Chassis, Feed, SectorInputs};
use sidestep_steer::{Controls, Sweep};
use sidestep_types::{Pose, Robot};
use sidestep_world::twin::Layout;
use sidestep_world::{Course, GOAL_TOLERANCE_SHARE, Outcome};

use crate::batch::{Flaws, Report, Trial};

/// The room for a drive's state, for its part for each sensor, for its escape, and for a sector.
pub(super) const DRIVE_BYTES: usize = 3584;
pub(super) const LAYER_BYTES: usize = 5232;
pub(super) const ESCAPE_BYTES: usize = 8496;
pub(super) const SECTOR_BYTES: usize = 8;
pub(super) const EPISODE_WORDS: usize = 4;

/// Fields of 64 bits are addresses on the device.
#[repr(C)]
pub(super) struct Arena {
    pub sensors: [FlatSensor; Robot::MAX_SENSORS],
    pub atlas: u64,
    pub courses: u64,
    pub trials: u64,
    pub programs: u64,
    pub drives: u64,
    pub layers: u64,
    pub escape_stores: u64,
    pub crowds: u64,
    pub reports: u64,
    pub live: u64,
    pub has_ended: u64,
    pub ranges: u64,
    pub questions: u64,
    pub open: u64,
    pub open_count: u64,
    pub answers: u64,
    pub spill: u64,
    pub sectors: u64,
    pub feeds: u64,
    pub exchange: Exchange,
    pub chassis: Chassis,
    pub sector_inputs: SectorInputs,
    pub controls: Controls,
    pub sensor_count: u32,
    pub max_ranges: u32,
    pub crowd_bytes: u32,
    pub first_sector: u32,
    pub width: u32,
    pub program_count: u32,
    pub trials_per_program: u32,
    pub spill_floats: u32,
    pub tick_ms: u32,
    pub steps: u32,
    pub step_s: f32,
}

#[repr(C)]
#[derive(Default)]
pub(super) struct Exchange {
    pub seeds: u64,
    pub actions: u64,
    pub observations: u64,
    pub results: u64,
    pub episodes: u64,
    pub latest: u64,
    pub flaws: u64,
    pub max_ranges_m: u64,
    pub course_count: u32,
    pub flaw_count: u32,
    pub width: u32,
    pub is_guarded: u32,
    pub has_sectors: u32,
}

#[repr(C)]
pub(super) struct Entry {
    pub number: u32,
    pub state: u32,
}

#[repr(C)]
pub(super) struct FlatFeed(pub Feed);

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(super) struct FlatSensor {
    pub directions: u64,
    pub rays: u32,
    pub layout: [f32; 3],
    pub mounts: u64,
    pub kind: u32,
    pub count: u32,
    pub period_ms: u32,
    pub lag_ms: u32,
    pub first_mount: u32,
    pub first_range: u32,
    pub real_reach_m: f32,
}

#[repr(C)]
pub(super) struct Mount {
    pub pose: [f32; 3],
    pub beams: Beams,
    pub arc_m: [f32; Sweep::BEAMS_A_CONE],
}

#[repr(C)]
pub(super) struct FlatCourse {
    layout: Layout,
    start: [f32; 3],
    goal: [f32; 2],
    has_goal: u32,
    goal_radius_m: f32,
    within_m: f32,
    clock_after_m: f32,
    movers_speed: f32,
    timeout_s: f32,
}

impl FlatCourse {
    pub fn new(course: &Course, layout: Layout, believes_odometry: bool) -> Self {
        let (Course { start, judging, .. }, goal) = (course, course.goal.unwrap_or_default());
        Self {
            layout,
            start: [start.x, start.y, start.yaw],
            goal: [goal.x, goal.y],
            has_goal: course.goal.is_some().into(),
            goal_radius_m: judging.goal_radius_m,
            within_m: if believes_odometry {
                GOAL_TOLERANCE_SHARE * judging.goal_radius_m
            } else {
                -1.0
            },
            clock_after_m: judging.clock_after_m,
            movers_speed: course.world.movers_speed(),
            timeout_s: judging.timeout_s,
        }
    }
}

#[repr(C)]
pub(super) struct FlatReport {
    outcome: u32,
    ticks: u32,
    time_s: f32,
    nearest_m: f32,
    headway_m: f32,
    swerving: f32,
    pose: [f32; 3],
}

impl From<&FlatReport> for Report {
    fn from(
        &FlatReport { outcome, ticks, time_s, nearest_m, headway_m, swerving, pose }: &FlatReport,
    ) -> Self {
        let outcomes = [Outcome::Reached, Outcome::Collided, Outcome::Timeout, Outcome::Stopped];
        let (outcome, pose) = (outcomes[outcome as usize], Pose::new(pose[0], pose[1], pose[2]));
        Self { outcome, ticks, time_s, nearest_m, headway_m, swerving, pose }
    }
}

// SAFETY: it is `repr(C)`, holds only numbers, and matches the kernel's struct.
unsafe impl DeviceRepr for Arena {}
// SAFETY: likewise.
unsafe impl DeviceRepr for Entry {}
// SAFETY: likewise.
unsafe impl DeviceRepr for FlatFeed {}
// SAFETY: likewise.
unsafe impl DeviceRepr for Mount {}
// SAFETY: likewise.
unsafe impl DeviceRepr for FlatCourse {}
// SAFETY: likewise.
unsafe impl DeviceRepr for Trial {}
// SAFETY: likewise.
unsafe impl DeviceRepr for Flaws {}
// SAFETY: likewise.
unsafe impl DeviceRepr for FlatReport {}
// SAFETY: zero is a valid value of each of its numbers.
unsafe impl ValidAsZeroBits for FlatReport {}
// SAFETY: likewise.
unsafe impl ValidAsZeroBits for Entry {}
