//! The cuda back end: launches `rollouts.cu`. Buffers are allocated once, at their maximum size.
#![allow(unsafe_code)]

use std::sync::Arc;

use sidestep_device::driver::{
    CudaFunction, CudaSlice, CudaStream, DeviceRepr, PushKernelArg, ValidAsZeroBits,
};
use sidestep_device::{
    DeviceError, Gpu, Source, WARP_HEADERS, address, launch_config, twin_source,
};
use sidestep_fuzzy::Program;
use sidestep_fuzzy::twin::{Room, Sections, THREADS, prelude};
use sidestep_steer::twin::{Chassis, SectorInputs};
use sidestep_steer::{BRAKING_SHARE, Controls};
use sidestep_types::{Point, Sector};

use crate::cost_to_go::{AT_GOAL, SQUARE_COST};
use crate::latency::Start;
use crate::movers::{MAX_MOVERS, Mover};
use crate::rollout::*;
use crate::scene::*;
use crate::variant::Variant;

const SOURCE: Source = Source {
    name: "rollouts.cu",
    text: twin_source! { "rollouts.cu": unsigned { TEAM } sizeof { Job, Variant, Outcome } },
    headers: &[
        WARP_HEADERS,
        sidestep_types::CUDA_HEADERS,
        sidestep_fuzzy::twin::HEADERS,
        sidestep_steer::twin::HEADERS,
        &[("scene.cuh", SCENE), ("rollout.cuh", ROLLOUT)],
    ],
};
const SCENE: &str = twin_source! { "scene.cuh":
    float { PROBE_SHARE, HIDDEN_RADIUS_M, NO_ROUTE_M }
    unsigned {
        CELLS, WINDOW_SQUARES, REACH, NUMBER_BITS, MAX_MOVERS, MAX_OCCLUSIONS, AT_GOAL, SQUARE_COST
    }
    sizeof { Scene = FlatScene }
};
const ROLLOUT: &str = twin_source! { "rollout.cuh":
    float {
        BRAKING_SHARE, STOP_CELLS, ROUNDING_M, CONE, MOVER_MARGIN, MOVER_NOTICE_S, IN_LINE,
        STAND_OFF_S, GRIP, SWING_SHARE, TOUCH_S, OCCLUSION_S, CREEP_SPEED, END_SHARE, TURN_SHARE,
        CROWDED_RADII, CROWDED_COST, CONTACT_COST, LANE_S
    }
    unsigned { MAX_POSES, MAX_PROBES }
};

/// The threads that run one rollout.
const TEAM: usize = 8;
/// The maximum device memory for scratch that does not fit in shared memory.
const SPILL_BYTES: usize = 64 << 20;

/// The kernel's `Job`.
#[repr(C)]
struct Job {
    /// The variants, the outcomes and the spill.
    addresses: [u64; 3],
    sector_inputs: SectorInputs,
    controls: Controls,
    first_sector: u32,
    sector_count: u32,
    reach_m: f32,
    count: u32,
    steps: u32,
    /// The first step, each later one, and all of them.
    seconds: [f32; 3],
}

/// The kernel's `Scene`.
#[repr(C)]
struct FlatScene {
    /// The marks, the nearest mark to each cell, and the routes.
    addresses: [u64; 3],
    chassis: Chassis,
    /// Half of the width, a cell, and the margin.
    sizes_m: [f32; 3],
    close_m: f32,
    close_cost: f32,
    cruise_speed: f32,
    corners: [[f32; 2]; 4],
    /// The origin, the heading and the velocity.
    start: [[f32; 2]; 3],
    ahead_s: f32,
    sensor_age_s: f32,
    goal: [f32; 2],
    within_m: f32,
    mover_count: u32,
    movers: [[f32; 7]; MAX_MOVERS],
    hidden_speed: f32,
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
// SAFETY: it holds only floats, and all-zero floats are 0.0.
unsafe impl ValidAsZeroBits for Variant {}
// SAFETY: likewise.
unsafe impl ValidAsZeroBits for Outcome {}

pub(crate) struct Cuda {
    stream: Arc<CudaStream>,
    kernel: CudaFunction,
    query: SectorQuery,
    sections: Sections,
    room: Room,
    spill: Option<CudaSlice<f32>>,
    marks: CudaSlice<f32>,
    nearest: CudaSlice<u32>,
    routes: CudaSlice<u32>,
    variants: CudaSlice<Variant>,
    outcomes: CudaSlice<Outcome>,
    /// What `sections` points into.
    _words: CudaSlice<u32>,
}

fn pair(Point { x, y }: Point) -> [f32; 2] {
    [x, y]
}

impl Cuda {
    pub fn new(program: &Program, query: SectorQuery) -> Result<Self, DeviceError> {
        let gpu = Gpu::get()?;
        let stream = gpu.urgent_stream()?;
        let (words, room) =
            (stream.clone_htod(program.words())?, Room::new(&[*program], SPILL_BYTES));
        let spill = room.spills().then(|| stream.alloc_zeros(room.spill_floats)).transpose()?;
        let cuda = Self {
            kernel: gpu.module(SOURCE, prelude(&[*program]))?.load_function("roll_out")?,
            query,
            sections: Sections::new(program, address(&words)),
            room,
            spill,
            marks: stream.alloc_zeros(2 * MAX_MARKS)?,
            nearest: stream.alloc_zeros(CELLS * CELLS)?,
            routes: stream.alloc_zeros(WINDOW_SQUARES * WINDOW_SQUARES)?,
            variants: stream.alloc_zeros(Work::MAX.rollouts)?,
            outcomes: stream.alloc_zeros(Work::MAX.rollouts)?,
            _words: words,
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
        let marks: Vec<f32> = scene.marks.iter().copied().flat_map(pair).collect();
        self.stream.memcpy_htod(&marks, &mut self.marks)?;
        self.stream.memcpy_htod(&scene.nearest, &mut self.nearest)?;
        self.stream.memcpy_htod(&scene.routes, &mut self.routes)?;
        self.stream.memcpy_htod(variants, &mut self.variants)?;
        // SAFETY: the copies would have refused more marks or variants than there is room for, and
        // each of a scene's cells names one of its marks.
        unsafe { self.launch(&self.job(variants.len(), steps), &self.flatten(scene)) }?;
        self.stream.memcpy_dtoh(&self.outcomes.slice(..outcomes.len()), outcomes)?;
        Ok(self.stream.synchronize()?)
    }

    /// # Safety
    /// The buffers must hold the variants of `job` and, if there are any, the arrays of `scene`.
    unsafe fn launch(&self, job: &Job, scene: &FlatScene) -> Result<(), DeviceError> {
        let blocks = (job.count as usize * TEAM).div_ceil(THREADS).clamp(1, self.room.most_blocks);
        let config = launch_config(blocks, THREADS, self.room.shared_bytes);
        let mut call = self.stream.launch_builder(&self.kernel);
        // SAFETY: the arguments match the kernel's, it clamps its indices into the scene, the
        // scratch is sized for `most_blocks` blocks, and the caller vouches for the rest.
        unsafe { call.arg(&self.sections).arg(job).arg(scene).launch(config) }?;
        Ok(())
    }

    fn job(&self, count: usize, steps: Steps) -> Job {
        let SectorQuery { ref bindings, ref sectors, reach_m, .. } = self.query;
        let spill = self.spill.as_ref().map_or(0, address);
        Job {
            addresses: [address(&self.variants), address(&self.outcomes), spill],
            sector_inputs: SectorInputs::new(bindings),
            controls: *bindings.controls(),
            first_sector: sectors.first().map_or(0, |&(at_rad, _)| Sector::index_of(at_rad) as u32),
            sector_count: sectors.len() as u32,
            reach_m,
            count: count as u32,
            steps: steps.count,
            seconds: [steps.first_s, steps.later_s, steps.horizon_s()],
        }
    }

    fn flatten(&self, scene: &Scene) -> FlatScene {
        let Scene { model, start: Start { body, twist, ahead_s }, goal, .. } = scene;
        let mut movers = [[0.0; 7]; MAX_MOVERS];
        for (flat, &Mover { centre, velocity, radius_m, speed, free_s }) in
            movers.iter_mut().zip(&scene.movers)
        {
            *flat = [centre.x, centre.y, velocity.x, velocity.y, radius_m, speed, free_s];
        }
        FlatScene {
            addresses: [address(&self.marks), address(&self.nearest), address(&self.routes)],
            chassis: model.chassis,
            sizes_m: [model.half_width_m, model.cell_m, model.margin_m],
            close_m: model.close_m,
            close_cost: model.close_cost,
            cruise_speed: model.cruise_speed,
            corners: model.corners.unwrap_or_default().map(pair),
            start: [pair(body.origin), pair(body.heading), [twist.v, twist.w]],
            ahead_s: *ahead_s,
            sensor_age_s: scene.sensor_age_s,
            goal: pair(goal.point),
            within_m: goal.within_m,
            mover_count: scene.movers.len().min(MAX_MOVERS) as u32,
            movers,
            hidden_speed: scene.hidden_speed,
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
        super::SOURCE.check(&sidestep_fuzzy::twin::PRELUDES).unwrap();
    }
}
