//! Takes rows from the host's memory through the GPU and back.
//!
//! The driver copies ordinary memory at a fraction of the bus's speed, and one thread cannot fill the
//! bus either. So each thread of the pool takes a chunk at a time through pinned memory and a stream of
//! its own, and the copies and the kernels of different chunks overlap.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use sidestep_device::driver::{CudaSlice, CudaStream, DeviceRepr, result};
use sidestep_device::{DeviceError, Gpu, Mapped, address};

use super::{Batch, Resident};
use crate::sink::{Layout, Sink};
use crate::{Estimate, Rows};

/// A chunk's rows and whole answers take about this many words.
const CHUNK_WORDS: usize = 1 << 20;

/// The device's memory for a number of rows and their answers.
pub(super) struct Buffers {
    pub rows: CudaSlice<f32>,
    pub estimates: CudaSlice<Estimate>,
    pub fired: CudaSlice<u32>,
}

impl Buffers {
    pub fn new(
        stream: &Arc<CudaStream>,
        layout: Layout,
        count: usize,
    ) -> Result<Self, DeviceError> {
        Ok(Self {
            rows: stream.alloc_zeros(count.max(1) * layout.inputs)?,
            estimates: stream.alloc_zeros(count.max(1) * layout.outputs)?,
            fired: stream.alloc_zeros(count.max(1))?,
        })
    }

    /// Its first `count` rows, on its own stream. Unless their answers are `whole`, they are only values.
    pub fn resident(&self, count: usize, whole: bool) -> Resident {
        assert!(count <= self.fired.len(), "the rows fit");
        Resident {
            has_intervals: whole,
            fired: whole.then(|| address(&self.fired)),
            stream: self.rows.stream().cu_stream() as usize,
            ..Resident::new(address(&self.rows), count, address(&self.estimates))
        }
    }
}

/// What one chunk needs. It runs nothing between calls.
struct Slot {
    stream: Arc<CudaStream>,
    buffers: Buffers,
    pinned: Mapped,
}

/// The slots that are free. There are as many as have ever been in use at once.
#[derive(Default)]
pub(super) struct Pipeline(Mutex<Vec<Slot>>);

fn words_per_row(layout: Layout) -> usize {
    layout.inputs + 3 * layout.outputs + 1
}

impl Pipeline {
    pub fn evaluate(
        &self,
        (gpu, batch): (&Gpu, &Batch),
        layout: Layout,
        rows: Rows,
        sink: Sink,
    ) -> Result<(), DeviceError> {
        let count = CHUNK_WORDS.div_ceil(words_per_row(layout));
        let free = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        sink.split(rows, layout, count).into_par_iter().with_max_len(1).try_for_each(
            |(rows, sink)| {
                let slot = free().pop();
                let mut slot = slot.map_or_else(|| Slot::new(gpu, layout, count), Ok)?;
                slot.evaluate(batch, layout, rows, sink)?;
                free().push(slot);
                Ok(())
            },
        )
    }
}

impl Slot {
    fn new(gpu: &Gpu, layout: Layout, count: usize) -> Result<Self, DeviceError> {
        let stream = gpu.urgent_stream()?;
        let (buffers, pinned) =
            (Buffers::new(&stream, layout, count)?, gpu.mapped(count * words_per_row(layout))?);
        Ok(Self { stream, buffers, pinned })
    }

    fn evaluate(
        &mut self,
        batch: &Batch,
        layout: Layout,
        rows: Rows,
        sink: Sink,
    ) -> Result<(), DeviceError> {
        let (count, whole) = (rows.len() / layout.inputs, !matches!(sink, Sink::Values(_)));
        let (resident, stream) = (self.buffers.resident(count, whole), self.stream.cu_stream());
        let (given, rest) = self.pinned.words().split_at_mut(rows.len());
        let (answers, rest) = rest.split_at_mut(count * layout.outputs * if whole { 3 } else { 1 });
        let counts = &mut rest[..count];
        match rows {
            Rows::Single(numbers) => copy(numbers, given),
            Rows::Double(numbers) => given
                .iter_mut()
                .zip(numbers)
                .for_each(|(word, &number)| *word = (number as f32).to_bits()),
        }
        self.stream.context().bind_to_thread()?;
        // SAFETY: `resident` checked that the buffers hold this many rows. They and the pinned memory are
        // this slot's alone, and are not touched again until the stream has been waited for.
        let queued = (|| unsafe {
            result::memcpy_htod_async(resident.rows, given, stream)?;
            batch.launch(layout, resident)?;
            result::memcpy_dtoh_async(answers, resident.answers, stream)?;
            resident
                .fired
                .map(|fired| result::memcpy_dtoh_async(counts, fired, stream))
                .transpose()?;
            Ok::<(), DeviceError>(())
        })();
        self.stream.synchronize()?;
        queued?;
        match sink {
            Sink::Whole(estimates, fired) => {
                copy(answers, estimates);
                fired.copy_from_slice(counts);
            }
            Sink::Values(values) => copy(answers, values),
            Sink::Intervals(ends) => {
                for (ends, &[_, left, right]) in ends.iter_mut().zip(answers.as_chunks().0) {
                    *ends = [left, right].map(f32::from_bits);
                }
            }
        }
        Ok(())
    }
}

/// Copies the bytes of plain numbers.
fn copy<A: DeviceRepr, B: DeviceRepr>(from: &[A], to: &mut [B]) {
    assert_eq!(size_of_val(from), size_of_val(to));
    // SAFETY: the slices are as long as each other and cannot overlap, and any bytes that a device may
    // write are a valid `B`.
    unsafe {
        to.as_mut_ptr()
            .cast::<u8>()
            .copy_from_nonoverlapping(from.as_ptr().cast(), size_of_val(from))
    }
}
