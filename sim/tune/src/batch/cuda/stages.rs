//! Which kernels make a tick, and the shapes that they are launched in.

use sidestep_device::DeviceError;
use sidestep_device::driver::{CudaFunction, CudaStream, LaunchConfig, PushKernelArg};
use sidestep_fuzzy::twin::{Room, THREADS};
use sidestep_types::Robot;

use super::arena::Arena;
use super::kernels::{
    self, ABSORB_SCANS, BODY, ECHOES, ENVIRONMENTS, ESCAPE, File, GUARD, PEOPLE, PILOT, SCAN,
};
use crate::batch::Setting;

const WARP: usize = 32;

/// One kernel, and how it is launched.
#[derive(Clone, Copy)]
struct Shape {
    file: File,
    name: &'static str,
    threads: usize,
    shared_bytes: usize,
    /// The grid has `blocks` blocks for each `places` entries of the list, up to a limit.
    places: usize,
    blocks: usize,
    max_blocks: usize,
}

/// Likewise, once it is loaded.
pub(super) struct Stage(CudaFunction, Shape);

impl Stage {
    /// Starts the kernel for `places` of the list, which are not none.
    ///
    /// # Safety
    /// Every buffer of `arena` must be sized for those places, and live until the kernel has ended.
    pub unsafe fn launch(
        &self,
        stream: &CudaStream,
        arena: &Arena,
        places: std::ops::Range<usize>,
    ) -> Result<(), DeviceError> {
        let Self(kernel, shape) = self;
        let blocks = (places.len().div_ceil(shape.places) * shape.blocks).min(shape.max_blocks);
        let config = LaunchConfig {
            grid_dim: (blocks as u32, 1, 1),
            block_dim: (shape.threads as u32, 1, 1),
            shared_mem_bytes: shape.shared_bytes as u32,
        };
        let [first, end] = [places.start, places.end].map(|place| place as u32);
        // SAFETY: every kernel takes these three arguments, and the caller vouches for `arena`.
        unsafe { stream.launch_builder(kernel).arg(arena).arg(&first).arg(&end).launch(config) }?;
        Ok(())
    }
}

fn load(shapes: Vec<Shape>) -> Result<Vec<Stage>, DeviceError> {
    let modules = kernels::load(&Vec::from_iter(shapes.iter().map(|shape| shape.file)))?;
    let stages = shapes.into_iter().zip(modules);
    stages.map(|(shape, module)| Ok(Stage(module.load_function(shape.name)?, shape))).collect()
}

/// A warp for each drive, with shared memory for so many rays.
fn by_drives(file: File, name: &'static str, rays: usize) -> Shape {
    let shared_bytes = rays * size_of::<f32>();
    Shape { file, name, threads: WARP, shared_bytes, places: 1, blocks: 1, max_blocks: usize::MAX }
}

/// So many threads for each drive.
fn by_threads(file: File, name: &'static str, count: usize) -> Shape {
    Shape { threads: THREADS, places: THREADS, blocks: count, ..by_drives(file, name, 0) }
}

/// Each kind of sensor has kernels of its own, since together they would overflow the instruction cache.
fn sensing(robot: &Robot, absorbs: bool, has_people: bool) -> Vec<Shape> {
    let [scan, echoes] = [SCAN, ECHOES].map(|files| files[usize::from(has_people)]);
    let mut shapes = Vec::from_iter(has_people.then(|| by_drives(PEOPLE, "gather", 0)));
    if let Some(beams) = robot.lidars().map(|(_, lidar)| usize::from(lidar.beams)).max() {
        shapes.push(by_drives(scan, "scan", beams.next_multiple_of(4)));
        shapes.extend(absorbs.then(|| by_drives(ABSORB_SCANS, "absorb_scans", 0)));
    }
    if robot.rangers().next().is_some() {
        shapes.push(by_drives(echoes, "ping", 2 * WARP));
        shapes.extend(absorbs.then(|| by_drives(echoes, "absorb_echoes", 0)));
    }
    shapes
}

fn moving(has_people: bool) -> impl Iterator<Item = Shape> {
    let walk = has_people.then(|| by_drives(PEOPLE, "walk", 0));
    walk.into_iter().chain([by_threads(BODY[usize::from(has_people)], "move", 1)])
}

/// The stages of one step of environments.
pub(super) fn of_step(setting: &Setting, has_people: bool) -> Result<Vec<Stage>, DeviceError> {
    let mut shapes = vec![by_drives(ENVIRONMENTS, "act", 0)];
    shapes.extend(setting.is_guarded.then(|| by_drives(GUARD, "guard", 0)));
    shapes.extend(moving(has_people));
    shapes.extend([
        by_drives(BODY[usize::from(has_people)], "judge", 2 * WARP),
        by_threads(ENVIRONMENTS, "settle", 1),
    ]);
    shapes.extend(sensing(&setting.robot, setting.absorbs(), has_people));
    shapes.push(by_drives(ENVIRONMENTS, "observe", 0));
    load(shapes)
}

/// The stages of a batch.
pub(super) struct Stages {
    /// Precomputes the answers for clear sectors.
    pub prepare: Vec<Stage>,
    pub start: Stage,
    pub tick: Vec<Stage>,
}

impl Stages {
    /// Those for `robot` in worlds that may have people, and for rules that need this `prelude`, cover `width` sectors and keep their
    /// scratch in `room`. It `sifts` out clear sectors if those always give the same row.
    pub fn new(
        (robot, has_people): (&Robot, bool),
        prelude: &'static str,
        (sifts, takes_detours): (bool, bool),
        width: usize,
        room: Room,
    ) -> Result<Self, DeviceError> {
        let pilot = (PILOT.0, prelude);
        let name = if room.spills() { "infer_spilled" } else { "infer_shared" };
        let Room { shared_bytes, most_blocks: max_blocks, .. } = room;
        let infer = Shape { shared_bytes, max_blocks, ..by_threads(pilot, name, width) };
        let prepare =
            if sifts { vec![by_threads(pilot, "ask_clear", width), infer] } else { Vec::new() };

        let body = BODY[usize::from(has_people)];
        let mut shapes = vec![by_drives(body, "start", 0), by_drives(body, "judge", 2 * WARP)];
        shapes.extend(sensing(robot, true, has_people));
        shapes.push(by_drives(pilot, "ask", 0));
        shapes.push(by_threads(pilot, "sift", width));
        shapes.extend([infer, by_threads(pilot, "steer", 1), by_drives(GUARD, "guard", 0)]);
        shapes.extend(takes_detours.then(|| by_drives(ESCAPE, "update_escape", 0)));
        shapes.extend(moving(has_people));
        let mut tick = load(shapes)?;
        Ok(Self { prepare: load(prepare)?, start: tick.remove(0), tick })
    }
}
