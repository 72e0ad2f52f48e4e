//! The kernels of `drive.cu`, and the shapes that they are launched in.

use std::sync::Arc;

use sidestep_device::driver::{CudaFunction, CudaModule, CudaStream, LaunchConfig, PushKernelArg};
use sidestep_device::{DeviceError, Source, WARP_HEADERS, twin_source};
use sidestep_fuzzy::twin::{Room, THREADS};
use sidestep_types::Robot;

use super::arena::{Arena, DRIVE_BYTES, LAYER_BYTES, Mount, SECTOR_BYTES};
use crate::batch::Trial;

pub(super) const SOURCE: Source = Source {
    name: "drive.cu",
    text: include_str!("../drive.cu"),
    headers: &[
        WARP_HEADERS,
        sidestep_types::CUDA_HEADERS,
        sidestep_fuzzy::twin::HEADERS,
        sidestep_steer::twin::HEADERS,
        sidestep_world::twin::HEADERS,
        &[
            ("arena.cuh", ARENA),
            ("flaws.cuh", include_str!("../flaws.cuh")),
            ("odometry.cuh", include_str!("../odometry.cuh")),
            ("sensors.cuh", include_str!("../sensors.cuh")),
        ],
    ],
};

const ARENA: &str = twin_source! { "../arena.cuh":
    unsigned { DRIVE_BYTES, LAYER_BYTES, SECTOR_BYTES } sizeof { Arena, Mount, Trial }
};

const WARP: usize = 32;

/// One kernel.
#[derive(Clone)]
pub(super) struct Stage {
    kernel: CudaFunction,
    threads: usize,
    shared_bytes: usize,
    /// The grid has `blocks` blocks for each `places` entries of the list, up to a limit.
    places: usize,
    blocks: usize,
    most_blocks: usize,
}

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
        let blocks = (places.len().div_ceil(self.places) * self.blocks).min(self.most_blocks);
        let config = LaunchConfig {
            grid_dim: (blocks as u32, 1, 1),
            block_dim: (self.threads as u32, 1, 1),
            shared_mem_bytes: self.shared_bytes as u32,
        };
        let [first, end] = [places.start, places.end].map(|place| place as u32);
        // SAFETY: every kernel takes these three arguments, and the caller vouches for `arena`.
        unsafe {
            stream.launch_builder(&self.kernel).arg(arena).arg(&first).arg(&end).launch(config)
        }?;
        Ok(())
    }
}

pub(super) struct Stages {
    /// Precomputes the answers for clear sectors.
    pub prepare: Vec<Stage>,
    pub start: Stage,
    pub tick: Vec<Stage>,
}

impl Stages {
    /// Those for `robot`, and for rules that cover `width` sectors and keep
    /// their scratch in `room`. It `sifts` out clear sectors if those always give the same row.
    pub fn new(
        module: &Arc<CudaModule>,
        robot: &Robot,
        sifts: bool,
        width: usize,
        room: Room,
    ) -> Result<Self, DeviceError> {
        let stage = |name: &str, threads: usize, places: usize, blocks: usize| {
            let kernel = module.load_function(name)?;
            Ok::<_, DeviceError>(Stage {
                kernel,
                threads,
                shared_bytes: 0,
                places,
                blocks,
                most_blocks: usize::MAX,
            })
        };
        let by_drives = |name: &str| stage(name, WARP, 1, 1);
        let by_sectors = |name: &str| stage(name, THREADS, THREADS, width);
        let with_rays = |name: &str, rays: usize| {
            by_drives(name).map(|stage| Stage { shared_bytes: rays * size_of::<f32>(), ..stage })
        };
        // Each kind has kernels of its own, since together they would overflow the instruction cache.
        let (mut prepare, mut tick) = (Vec::new(), vec![with_rays("judge", 2 * WARP)?]);
        if let Some(beams) = robot.lidars().map(|(_, lidar)| usize::from(lidar.beams)).max() {
            tick.extend([
                with_rays("scan", beams.next_multiple_of(4))?,
                by_drives("absorb_scans")?,
            ]);
        }
        if robot.rangers().next().is_some() {
            tick.extend([with_rays("ping", 2 * WARP)?, by_drives("absorb_echoes")?]);
        }
        tick.push(by_drives("ask")?);
        let [shared, spilled] = if sifts {
            ["infer_shared", "infer_spilled"]
        } else {
            ["consult_shared", "consult_spilled"]
        };
        let Room { shared_bytes, most_blocks, .. } = room;
        let name = if room.spills() { spilled } else { shared };
        let infer = Stage { shared_bytes, most_blocks, ..by_sectors(name)? };
        if sifts {
            prepare = vec![by_sectors("ask_clear")?, infer.clone()];
            tick.push(by_sectors("sift")?);
        }
        let by_threads = |name: &str| stage(name, THREADS, THREADS, 1);
        tick.extend([infer, by_threads("steer")?, by_drives("guard")?, by_threads("move")?]);
        Ok(Self { prepare, start: by_drives("start")?, tick })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[ignore = "needs NVRTC"]
    fn the_kernels_compile_for_jetsons_and_the_h100() {
        super::SOURCE.check(&sidestep_fuzzy::twin::PRELUDES).unwrap();
    }
}
