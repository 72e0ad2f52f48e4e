//! The cuda back end of the search: launches `search.cu`.
#![allow(unsafe_code)]

use std::sync::Arc;

use sidestep_device::driver::{CudaFunction, CudaSlice, CudaStream, PushKernelArg};
use sidestep_device::{DeviceError, Gpu, Source, launch_config, twin_source};

use super::{CELL_BITS, Field, Key, MAX_POINTS, TILE};

const THREADS: usize = TILE * TILE / 4;
const SOURCE: Source = Source {
    name: "search.cu",
    text: twin_source! { "search.cu": unsigned { CELL_BITS, MAX_POINTS, THREADS, TILE } },
    headers: &[],
};

pub(super) struct Cuda {
    stream: Arc<CudaStream>,
    kernel: CudaFunction,
    width: u32,
    scores: CudaSlice<u8>,
    is_free: CudaSlice<u8>,
    tiles: CudaSlice<u32>,
}

impl Cuda {
    pub fn new(field: &Field) -> Result<Self, DeviceError> {
        let gpu = Gpu::get()?;
        let stream = gpu.urgent_stream()?;
        let cuda = Self {
            kernel: gpu.module(SOURCE, "")?.load_function("best_of_tiles")?,
            width: field.width as u32,
            scores: stream.clone_htod(&field.scores)?,
            is_free: stream.clone_htod(&field.is_free)?,
            tiles: stream.clone_htod(&field.tiles)?,
            stream,
        };
        // The driver finishes loading a kernel at its first launch, which would delay a robot.
        if !field.tiles.is_empty() {
            cuda.run(&[0], 1)?;
        }
        Ok(cuda)
    }

    /// The key of each tile, for each run of so many `points` in `offsets`.
    pub fn run(&self, offsets: &[i32], points: usize) -> Result<Vec<Key>, DeviceError> {
        let (headings, offsets) = (offsets.len() / points, self.stream.clone_htod(offsets)?);
        let mut keys = self.stream.alloc_zeros::<Key>(headings * self.tiles.len())?;
        let (mut config, points) = (launch_config(self.tiles.len(), THREADS, 0), points as u32);
        config.grid_dim.1 = headings as u32;
        let mut call = self.stream.launch_builder(&self.kernel);
        call.arg(&self.scores).arg(&self.is_free).arg(&self.tiles).arg(&offsets);
        // SAFETY: the arguments match the kernel's, and there is a key for each block. A query has at
        // most `MAX_POINTS`, and the field has a margin for its offsets and a row more.
        unsafe { call.arg(&self.width).arg(&points).arg(&mut keys).launch(config) }?;
        Ok(self.stream.clone_dtoh(&keys)?)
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
