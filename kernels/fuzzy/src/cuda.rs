//! The cuda back end. A few rows, such as one robot's sectors, are [spread](Spread) over the
//! device. More go as a [`Batch`], through the [`Pipeline`] unless they are on the device already.
#![allow(unsafe_code)]

mod batch;
mod overlapping;
mod pipeline;
mod spread;
mod unrolled;

use std::sync::Arc;

use sidestep_device::driver::{CudaSlice, CudaStream, DeviceRepr, ValidAsZeroBits, result, sys};
use sidestep_device::{DeviceError, Gpu, address};

use self::batch::{Batch, Job};
use self::pipeline::{Buffers, Pipeline};
use self::spread::Spread;
use crate::sink::{Layout, Sink, Spare};
use crate::twin::Sections;
use crate::{Answers, Estimate, Program, Rows};

/// The headers that only these kernels include.
const JOB: &[(&str, &str)] =
    &[("job.cuh", sidestep_device::twin_source! { "cuda/job.cuh": sizeof { Job } })];
const TOGETHER: &[(&str, &str)] = &[("together.cuh", include_str!("cuda/together.cuh"))];

/// A batch of this many rows repays a kernel of its own: on the device, and from the host.
const MIN_RESIDENT_ROWS: usize = 1 << 18;
const MIN_PIPELINED_ROWS: usize = 1 << 25;

#[doc(hidden)]
// SAFETY: it is `repr(C)` and holds three floats, which is how the kernels write it.
unsafe impl DeviceRepr for Estimate {}
#[doc(hidden)]
// SAFETY: all-zero floats are 0.0.
unsafe impl ValidAsZeroBits for Estimate {}

/// Rows in a GPU's memory, and where their answers go. Addresses are `CUdeviceptr`s, and multiples of 4.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Resident {
    /// An `f32` for each input of each row.
    pub rows: u64,
    /// How many rows there are.
    pub count: usize,
    /// Room for an `f32` for each output of each row, or with [`Self::has_intervals`], for an [`Estimate`].
    pub answers: u64,
    /// Whether the ends of each interval are wanted too.
    pub has_intervals: bool,
    /// Room for a `u32` for each row, if it is wanted how many rules fired.
    pub fired: Option<u64>,
    /// The `CUstream` that does the work. 0 is the default stream.
    pub stream: usize,
    /// Whether to wait for that stream before returning.
    pub waits: bool,
}

impl Resident {
    /// A batch that gives only values, on the default stream.
    pub fn new(rows: u64, count: usize, answers: u64) -> Self {
        Self { rows, count, answers, has_intervals: false, fired: None, stream: 0, waits: false }
    }
}

/// A program that is on the device, and the stream that runs it.
#[derive(Clone)]
struct Loaded {
    gpu: &'static Gpu,
    stream: Arc<CudaStream>,
    sections: Sections,
    inputs: usize,
    outputs: usize,
    /// What `sections` points into.
    words: Arc<CudaSlice<u32>>,
}

pub(crate) struct Cuda {
    loaded: Loaded,
    /// There is none for a program whose scratch does not fit in shared memory.
    spread: Option<Spread>,
    spare: Spare,
    batch: Batch,
    pipeline: Pipeline,
    staged: Option<Buffers>,
    /// Whether work may still be queued on a stream that is not ours.
    has_lent: bool,
}

impl Cuda {
    pub fn new(program: &Program, ordinal: usize) -> Result<Self, DeviceError> {
        let gpu = Gpu::nth(ordinal)?;
        let stream = gpu.urgent_stream()?;
        let words = Arc::new(stream.clone_htod(program.words())?);
        // Other streams will read them.
        stream.synchronize()?;
        let (inputs, outputs) = (program.input_count(), program.output_count());
        let sections = Sections::new(program, address(&words));
        let loaded = Loaded { gpu, stream, sections, inputs, outputs, words };
        let (spread, batch) =
            (Spread::new(program, loaded.clone())?, Batch::new(program, loaded.clone())?);
        let (spare, pipeline, staged, has_lent) = Default::default();
        let mut cuda = Self { loaded, spread, spare, batch, pipeline, staged, has_lent };
        // Warm up: the driver finishes loading a kernel at its first launch, which would delay a
        // robot.
        let layout = Layout { inputs, outputs, propagates_nan: false };
        let row = vec![0.0; inputs];
        cuda.evaluate(program, layout, Rows::Single(&row), Sink::Values(&mut vec![0.0; outputs]))?;
        Ok(cuda)
    }

    pub fn evaluate(
        &mut self,
        program: &Program,
        layout: Layout,
        rows: Rows,
        sink: Sink,
    ) -> Result<(), DeviceError> {
        let count = rows.len() / layout.inputs;
        if let Some(spread) = self.spread.as_mut().filter(|it| (1..=it.max_rows).contains(&count)) {
            return sink.fill((rows, layout), &mut self.spare, |rows, estimates, fired| {
                spread.evaluate(rows, estimates, fired)
            });
        }
        if count >= MIN_PIPELINED_ROWS {
            self.batch.specialise(program)?;
        }
        self.pipeline.evaluate((self.loaded.gpu, &self.batch), layout, rows, sink)
    }

    /// # Safety
    /// See [`Engine::evaluate_resident`](crate::Engine::evaluate_resident).
    pub unsafe fn evaluate_resident(
        &mut self,
        program: &Program,
        layout: Layout,
        batch: Resident,
    ) -> Result<(), DeviceError> {
        if batch.count >= MIN_RESIDENT_ROWS {
            self.batch.specialise(program)?;
        }
        self.has_lent = true;
        // SAFETY: the caller has the same duties, and the program outlives the work, by `drop`.
        unsafe {
            self.batch.launch(layout, batch)?;
            if batch.waits && batch.count > 0 {
                result::stream::synchronize(batch.stream as sys::CUstream)?;
            }
        }
        Ok(())
    }

    /// Puts `rows` on the device, for [`Self::run_staged`].
    pub fn stage(
        &mut self,
        program: &Program,
        layout: Layout,
        rows: &[f32],
    ) -> Result<(), DeviceError> {
        self.batch.specialise(program)?;
        let (stream, count) = (&self.loaded.stream, rows.len() / layout.inputs);
        let buffers = self.staged.insert(Buffers::new(stream, layout, count)?);
        Ok(stream.memcpy_htod(rows, &mut buffers.rows)?)
    }

    /// Evaluates the `count` rows that were staged, and waits until that is done.
    pub fn run_staged(&self, layout: Layout, count: usize) -> Result<(), DeviceError> {
        let batch = self.staged.as_ref().expect("rows were staged").resident(count, true);
        // SAFETY: `resident` describes buffers that outlive the wait.
        unsafe { self.batch.launch(layout, batch) }?;
        Ok(self.loaded.stream.synchronize()?)
    }

    pub fn fetch_staged(
        &self,
        Answers { estimates, fired }: &mut Answers,
    ) -> Result<(), DeviceError> {
        let (buffers, stream) =
            (self.staged.as_ref().expect("rows were staged"), &self.loaded.stream);
        stream.memcpy_dtoh(&buffers.estimates.slice(..estimates.len()), estimates)?;
        stream.memcpy_dtoh(&buffers.fired.slice(..fired.len()), fired)?;
        Ok(stream.synchronize()?)
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        if self.has_lent {
            // A failed device runs nothing more.
            self.loaded.stream.context().synchronize().unwrap_or(());
        }
    }
}
