//! The cuda back end. A few rows, such as one robot's sectors, are [spread](Spread) over the
//! device, and more go as a [`Batch`].
#![allow(unsafe_code)]

mod batch;
mod spread;

use std::sync::Arc;

use sidestep_device::driver::{CudaSlice, CudaStream, DeviceRepr, ValidAsZeroBits};
use sidestep_device::{DeviceError, Gpu, address};

pub(crate) use self::batch::Batch;
use self::spread::Spread;
use crate::twin::Sections;
use crate::{Estimate, Program};

/// The maximum rows on the device at once in [`Cuda::evaluate`], which bounds its memory.
const ROWS_PER_CHUNK: usize = 1 << 20;

#[doc(hidden)]
// SAFETY: it is `repr(C)` and holds three floats, which is how the kernels write it.
unsafe impl DeviceRepr for Estimate {}
#[doc(hidden)]
// SAFETY: all-zero floats are 0.0.
unsafe impl ValidAsZeroBits for Estimate {}

/// A program that is on the device, and the stream that runs it.
#[derive(Clone)]
struct Loaded {
    stream: Arc<CudaStream>,
    sections: Sections,
    inputs: usize,
    outputs: usize,
    /// What `sections` points into.
    words: Arc<CudaSlice<u32>>,
}

pub(crate) struct Cuda {
    /// There is none for a program whose scratch does not fit in shared memory.
    spread: Option<Spread>,
    pub batch: Batch,
    inputs: usize,
    outputs: usize,
}

impl Cuda {
    pub fn new(program: &Program) -> Result<Self, DeviceError> {
        let stream = Gpu::get()?.urgent_stream()?;
        let words = Arc::new(stream.clone_htod(program.words())?);
        let (inputs, outputs) = (program.input_count(), program.output_count());
        let sections = Sections::new(program, address(&words));
        let loaded = Loaded { stream, sections, inputs, outputs, words };
        let spread = Spread::new(program, loaded.clone())?;
        let mut cuda = Self { spread, batch: Batch::new(program, loaded)?, inputs, outputs };
        // Warm up: the driver finishes loading a kernel at its first launch, which would delay a
        // robot.
        cuda.evaluate(&vec![0.0; inputs], &mut vec![Estimate::default(); outputs], &mut [0])?;
        Ok(cuda)
    }

    pub fn evaluate(
        &mut self,
        rows: &[f32],
        estimates: &mut [Estimate],
        fired: &mut [u32],
    ) -> Result<(), DeviceError> {
        let chunks = rows.chunks(ROWS_PER_CHUNK * self.inputs);
        let chunks = chunks.zip(estimates.chunks_mut(ROWS_PER_CHUNK * self.outputs));
        for ((rows, estimates), fired) in chunks.zip(fired.chunks_mut(ROWS_PER_CHUNK)) {
            if let Some(spread) =
                self.spread.as_mut().filter(|spread| fired.len() <= spread.max_rows)
            {
                spread.evaluate(rows, estimates, fired)?;
            } else {
                self.batch.upload(rows)?;
                self.batch.run(fired.len())?;
                self.batch.download(estimates, fired)?;
            }
        }
        Ok(())
    }
}
