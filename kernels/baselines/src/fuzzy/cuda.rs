//! The paper's pipeline on a GPU. The tables stay on the device, and each centroid is copied to
//! the host, which finds the next switch point.
#![allow(unsafe_code)]

use std::sync::Arc;

use sidestep_device::driver::{CudaFunction, CudaSlice, CudaStream, LaunchConfig, PushKernelArg};
use sidestep_device::{DeviceError, Gpu, Mapped, Source, twin_source};

use super::tables::Tables;
use super::{Stages, Weights};

const SOURCE: Source = Source {
    name: "pipeline.cu",
    text: twin_source! { "pipeline.cu": unsigned { TILE, CENTROID_THREADS } },
    headers: &[],
};

/// The paper's own choice.
const FIRE_THREADS: u32 = 128;
/// The side of `aggregate`'s blocks, and the threads of `centroid`'s.
const TILE: u32 = 32;
const CENTROID_THREADS: u32 = 1024;

fn shape((x, y): (u32, u32), (wide, tall): (u32, u32)) -> LaunchConfig {
    LaunchConfig { grid_dim: (x, y, 1), block_dim: (wide, tall, 1), shared_mem_bytes: 0 }
}

pub(crate) struct Cuda {
    stream: Arc<CudaStream>,
    fire: CudaFunction,
    aggregate: CudaFunction,
    centroid: CudaFunction,
    rules: u32,
    samples: u32,
    row: CudaSlice<f32>,
    antecedents: CudaSlice<f32>,
    consequents: CudaSlice<f32>,
    strengths: CudaSlice<f32>,
    bounds: CudaSlice<f32>,
    result: CudaSlice<f32>,
}

impl Cuda {
    pub fn new(tables: &Tables) -> Result<Self, DeviceError> {
        let gpu = Gpu::get()?;
        let (module, stream) = (gpu.module(SOURCE, "")?, gpu.urgent_stream()?);
        let Tables { antecedents, consequents, samples } = tables;
        Ok(Self {
            fire: module.load_function("fire")?,
            aggregate: module.load_function("aggregate")?,
            centroid: module.load_function("centroid")?,
            rules: antecedents.len() as u32,
            samples: *samples as u32,
            row: stream.alloc_zeros(2)?,
            antecedents: stream
                .clone_htod(antecedents.as_flattened().as_flattened().as_flattened())?,
            consequents: stream.clone_htod(consequents)?,
            strengths: stream.alloc_zeros(2 * antecedents.len())?,
            bounds: stream.alloc_zeros(2 * samples)?,
            result: stream.alloc_zeros(1)?,
            stream,
        })
    }
}

impl Stages for Cuda {
    fn aggregate(&mut self, row: [f32; 2]) -> Result<(), DeviceError> {
        self.stream.memcpy_htod(&row, &mut self.row)?;
        let mut call = self.stream.launch_builder(&self.fire);
        call.arg(&self.row).arg(&self.antecedents).arg(&self.rules).arg(&mut self.strengths);
        let blocks = (2 * self.rules).div_ceil(FIRE_THREADS);
        // SAFETY: the arguments match the kernel's, and `new` sized the buffers by these counts.
        unsafe { call.launch(shape((blocks, 1), (FIRE_THREADS, 1))) }?;

        let mut call = self.stream.launch_builder(&self.aggregate);
        call.arg(&self.strengths).arg(&self.consequents).arg(&self.rules).arg(&self.samples);
        call.arg(&mut self.bounds);
        // SAFETY: likewise, and the blocks have the shape that the kernel expects.
        unsafe { call.launch(shape((self.samples.div_ceil(TILE), 2), (TILE, TILE))) }?;
        Ok(())
    }

    fn centroid(&mut self, weights: Weights) -> Result<f32, DeviceError> {
        let (switch, before): (u32, f32) = match weights {
            Weights::Mean => (0, 0.5),
            Weights::UpperBefore(switch) => (switch, 1.0),
            Weights::LowerBefore(switch) => (switch, 0.0),
        };
        let mut call = self.stream.launch_builder(&self.centroid);
        call.arg(&self.bounds).arg(&self.samples).arg(&switch).arg(&before).arg(&mut self.result);
        // SAFETY: as in `aggregate`.
        unsafe { call.launch(shape((1, 1), (CENTROID_THREADS, 1))) }?;
        let mut result = [0.0];
        self.stream.memcpy_dtoh(&self.result, &mut result)?;
        self.stream.synchronize()?;
        Ok(result[0])
    }
}

/// The minimum latency of a GPU call: a kernel that only writes a word to the host.
pub struct EmptyCall {
    stream: Arc<CudaStream>,
    kernel: CudaFunction,
    word: Mapped,
}

impl EmptyCall {
    /// Loads the kernel.
    pub fn new() -> Result<Self, DeviceError> {
        let gpu = Gpu::get()?;
        let kernel = gpu.module(SOURCE, "")?.load_function("answer")?;
        Ok(Self { stream: gpu.urgent_stream()?, kernel, word: gpu.mapped(1)? })
    }

    /// Launches it, and waits for its word.
    pub fn run(&mut self) -> Result<(), DeviceError> {
        let (address, mut call) = (self.word.address(), self.stream.launch_builder(&self.kernel));
        // SAFETY: the kernel takes the address of one word, which lives until it has been written.
        let launch = || Ok(unsafe { call.arg(&address).launch(shape((1, 1), (1, 1))) }.map(drop)?);
        self.word.collect(&self.stream, std::slice::from_ref(&(0..1)), launch)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[ignore = "needs NVRTC"]
    fn the_kernels_compile_for_jetsons_and_the_h100() {
        super::SOURCE.check(&[""]).unwrap();
    }
}
