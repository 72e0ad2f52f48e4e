//! The cuda back end: launches `rollouts.cu`. Buffers are allocated once, at their maximum size.
#![allow(unsafe_code)]

use std::sync::Arc;

use sidestep_device::driver::{
    CudaFunction, CudaSlice, CudaStream, DeviceRepr, PushKernelArg, ValidAsZeroBits,
};
use sidestep_device::{DeviceError, Gpu, Source, address, launch_config, twin_source};
use sidestep_steer::BRAKING_SHARE;
use sidestep_steer::twin::Chassis;
use sidestep_types::Point;

use crate::cost_to_go::{AT_GOAL, SQUARE_COST};
use crate::forecast::{Disc, Forecast};
use crate::lanes::{MAX_HALF_TURN_RAD, TINY};
use crate::latency::Start;
use crate::rollout::*;
use crate::rule_table::*;
use crate::scene::*;
use crate::variant::{PHASES, Variant};

#[rustfmt::skip]
const SOURCE: Source = Source {
    name: "rollouts.cu",
    text: twin_source! { "rollouts.cu": unsigned { THREADS } sizeof { Job, Outcome } },
    headers: &[sidestep_types::CUDA_HEADERS, sidestep_steer::twin::HEADERS, &[
        ("lanes.cuh", twin_source! { "lanes.cuh": float { MAX_HALF_TURN_RAD, TINY } }),
        ("queries.cuh", twin_source! { "scene/queries.cuh":
            float { PROBE_SHARE, NO_ROUTE_M, OFFSET_CELLS, CELL_PARTS }
            unsigned {
                CELLS, WINDOW_SQUARES, REACH, OFFSET_BITS, MAX_OCCLUSIONS, AT_GOAL, SQUARE_COST, HOP_COLUMNS
            }
            sizeof { Disc, Scene = FlatScene }
        }),
        ("rule_table.cuh", twin_source! { "rule_table.cuh": float { TURN_PARTS } unsigned { BEARINGS, GAPS } }),
        ("rollout.cuh", twin_source! { "rollout.cuh": float { BRAKING_SHARE } }),
        ("rollout/guard.cuh", twin_source! { "rollout/guard.cuh":
            float {
                FIRST_STOP_CELLS, LATER_STOP_CELLS, MAX_POSES, GRIP, ROUNDING_M, OCCLUSION_S, CREEP_SPEED,
                NOTICE_S, HIDDEN_SPEED, HIDDEN_RADIUS_M
            }
        }),
        ("rollout/sensing.cuh", twin_source! { "rollout/sensing.cuh":
            float {
                SIDE_PROBE_AHEAD, SIDE_PROBE_ASIDE, FRONT_PROBE, LEAD, MAX_LEAD_S, MOVER_SECTORS, LEGS,
                REACTION_S, FAR_M
            }
        }),
        ("rollout/critics.cuh", twin_source! { "rollout/critics.cuh":
            float {
                END_SHARE, TURN_SHARE, RISK_COST, MAX_DEPTH, RUN_IN, RUN_IN_SPEED, REVERSE_COST, JERK_S,
                LANE_S, LANE_COST_S, HASTE_COST, WALKING_PACE, TOUCH_DEPTH, TOUCH_COST,
                BLIND_COST, BLIND_M, BLIND_COSINE, TURN_M
            }
        }),
        ("variant.cuh", twin_source! { "variant.cuh": unsigned { PHASES } sizeof { Variant } }),
    ]],
};

/// The most threads in a block, which is one warp. A warp takes every branch that any of its rollouts does,
/// so they are spread thinly until there are this many warps, which is about what a large GPU runs at once.
const THREADS: usize = 32;
const WARPS: usize = 1024;
/// The most groups in a forecast.
const MAX_GROUPS: usize = Work::MAX.steps as usize + 1;

/// The kernel's `Job`.
#[repr(C)]
struct Job {
    /// The variants, the outcomes, and the rules' table or 0.
    addresses: [u64; 3],
    reach_m: f32,
    count: u32,
    steps: Steps,
    horizon_s: f32,
}

/// The kernel's `Scene`.
#[repr(C)]
struct FlatScene {
    /// The distance field, the routes, and the forecast's discs and groups.
    addresses: [u64; 4],
    chassis: Chassis,
    /// Half of the width, a cell, the margin, and the core's rounding.
    sizes_m: [f32; 4],
    close_m: f32,
    close_cost: f32,
    cruise_speed: f32,
    view_cosine: f32,
    corners: [[f32; 2]; 4],
    /// The origin, the heading and the velocity.
    start: [[f32; 2]; 3],
    ahead_s: f32,
    sensor_age_s: f32,
    goal: [f32; 2],
    within_m: f32,
    people_share: f32,
    occlusion_count: u32,
    occlusions: [[f32; 2]; MAX_OCCLUSIONS],
}

// SAFETY: it is `repr(C)`, holds only numbers, and matches the kernel's struct field for field.
unsafe impl DeviceRepr for Job {}
// SAFETY: likewise.
unsafe impl DeviceRepr for FlatScene {}
// SAFETY: likewise.
unsafe impl DeviceRepr for Variant {}
// SAFETY: likewise.
unsafe impl DeviceRepr for Outcome {}
// SAFETY: likewise.
unsafe impl DeviceRepr for Disc {}
// SAFETY: it holds only floats, and all-zero floats are 0.0.
unsafe impl ValidAsZeroBits for Variant {}
// SAFETY: likewise.
unsafe impl ValidAsZeroBits for Outcome {}
// SAFETY: likewise.
unsafe impl ValidAsZeroBits for Disc {}

pub(crate) struct Cuda {
    stream: Arc<CudaStream>,
    kernel: CudaFunction,
    /// The rules' table and its reach.
    rules: Option<(CudaSlice<u32>, f32)>,
    nearest: CudaSlice<u32>,
    routes: CudaSlice<u32>,
    discs: CudaSlice<Disc>,
    groups: CudaSlice<u32>,
    variants: CudaSlice<Variant>,
    outcomes: CudaSlice<Outcome>,
}

fn pair(Point { x, y }: Point) -> [f32; 2] {
    [x, y]
}

impl Cuda {
    pub fn new(rules: Option<&RuleTable>) -> Result<Self, DeviceError> {
        let gpu = Gpu::get()?;
        let stream = gpu.urgent_stream()?;
        let copy = |it: &RuleTable| stream.clone_htod(&it.entries[..]).map(|all| (all, it.reach_m));
        let cuda = Self {
            kernel: gpu.module(SOURCE, "")?.load_function("roll_out")?,
            rules: rules.map(copy).transpose()?,
            nearest: stream.alloc_zeros(CELLS * CELLS)?,
            routes: stream.alloc_zeros(WINDOW_SQUARES * WINDOW_SQUARES)?,
            discs: stream.alloc_zeros(MAX_GROUPS * Forecast::MAX_GROUP)?,
            groups: stream.alloc_zeros(3 * MAX_GROUPS)?,
            variants: stream.alloc_zeros(Work::MAX.rollouts)?,
            outcomes: stream.alloc_zeros(Work::MAX.rollouts)?,
            stream,
        };
        // A warm-up launch: the driver finishes loading a kernel at its first, which would delay a
        // robot.
        // SAFETY: a scene holds only numbers, and with no rollouts the kernel reads none of them.
        unsafe { cuda.launch(&cuda.job(0, Steps::default()), &std::mem::zeroed()) }?;
        cuda.stream.synchronize()?;
        Ok(cuda)
    }

    pub fn run(
        &mut self,
        scene: &Scene,
        steps: Steps,
        variants: &[Variant],
        outcomes: &mut [Outcome],
    ) -> Result<(), DeviceError> {
        let Forecast { discs, groups } = &scene.forecast;
        assert_eq!(groups.len(), steps.count as usize + 1, "the forecast is for these steps");
        self.stream.memcpy_htod(&scene.nearest[..], &mut self.nearest)?;
        self.stream.memcpy_htod(&scene.routes[..], &mut self.routes)?;
        self.stream.memcpy_htod(discs, &mut self.discs)?;
        self.stream.memcpy_htod(groups.as_flattened(), &mut self.groups)?;
        self.stream.memcpy_htod(variants, &mut self.variants)?;
        // SAFETY: the copies would have refused more than there is room for, and a forecast's groups
        // lie within its discs.
        unsafe { self.launch(&self.job(variants.len(), steps), &self.flatten(scene)) }?;
        self.stream.memcpy_dtoh(&self.outcomes.slice(..outcomes.len()), outcomes)?;
        Ok(self.stream.synchronize()?)
    }

    /// # Safety
    /// The buffers must hold the variants of `job` and, if there are any, the arrays of `scene`.
    unsafe fn launch(&self, job: &Job, scene: &FlatScene) -> Result<(), DeviceError> {
        let threads = (job.count as usize).div_ceil(WARPS).clamp(1, THREADS);
        let config = launch_config((job.count as usize).div_ceil(threads).max(1), threads, 0);
        let mut call = self.stream.launch_builder(&self.kernel);
        // SAFETY: the arguments match the kernel's, it clamps its indices into the scene and the
        // table, and the caller vouches for the rest.
        unsafe { call.arg(job).arg(scene).launch(config) }?;
        Ok(())
    }

    fn job(&self, count: usize, steps: Steps) -> Job {
        let (rules, reach_m) = self.rules.as_ref().map_or((0, 0.0), |it| (address(&it.0), it.1));
        let addresses = [address(&self.variants), address(&self.outcomes), rules];
        Job { addresses, reach_m, count: count as u32, steps, horizon_s: steps.horizon_s() }
    }

    fn flatten(&self, scene: &Scene) -> FlatScene {
        let Scene { model, start: Start { body, twist, ahead_s }, goal, .. } = scene;
        let [nearest, routes, groups] = [&self.nearest, &self.routes, &self.groups].map(address);
        FlatScene {
            addresses: [nearest, routes, address(&self.discs), groups],
            chassis: model.chassis,
            sizes_m: [model.half_width_m, model.cell_m, model.margin_m, model.rounding_m],
            close_m: model.close_m,
            close_cost: model.close_cost,
            cruise_speed: model.cruise_speed,
            view_cosine: model.view_cosine,
            corners: model.corners.unwrap_or_default().map(pair),
            start: [pair(body.origin), pair(body.heading), [twist.v, twist.w]],
            ahead_s: *ahead_s,
            sensor_age_s: scene.sensor_age_s,
            goal: pair(goal.point),
            within_m: goal.within_m,
            people_share: scene.people_share,
            occlusion_count: scene.occlusions.len().min(MAX_OCCLUSIONS) as u32,
            occlusions: std::array::from_fn(|at| {
                pair(scene.occlusions.get(at).copied().unwrap_or_default())
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[ignore = "needs NVRTC"]
    fn the_kernel_compiles_for_jetsons_and_the_h100() {
        super::SOURCE.check(&[""]).unwrap();
    }
}
