//! Launches the kernel that suits a program's batches, on any stream.
//!
//! `batch.cu` interprets any program. `overlapping.cu` is faster for one whose terms overlap a great
//! deal. `unrolled.cu` is faster for a small, plain one, but takes seconds to compile.

use std::ptr::from_ref;

use sidestep_device::driver::{CudaFunction, result, sys};
use sidestep_device::{DeviceError, Gpu, Source};

use super::{JOB, Loaded, Resident, overlapping, unrolled};
use crate::Program;
use crate::sink::Layout;
use crate::twin::{HEADERS, Room, THREADS, prelude};

const SOURCE: Source =
    Source { name: "batch.cu", text: include_str!("batch.cu"), headers: &[HEADERS, JOB] };

/// The maximum device memory for scratch that does not fit in shared memory.
const SPILL_BYTES: usize = 1 << 30;
/// More blocks than this for each multiprocessor would only wait for each other.
const BLOCKS_PER_MULTIPROCESSOR: usize = 8;

/// The kernels' `Job`.
#[repr(C)]
pub(super) struct Job {
    rows: u64,
    count: u64,
    answers: u64,
    fired: u64,
    spill: u64,
    has_intervals: u32,
    propagates_nan: u32,
}

/// A kernel that takes a program's sections and a [`Job`], and what each of its blocks is and needs.
pub(super) struct Kernel {
    pub function: CudaFunction,
    pub rows: usize,
    pub block: (u32, u32, u32),
    /// A kernel with a limit loops over any further rows.
    pub most_blocks: usize,
    pub shared_bytes: usize,
    pub spill_bytes: usize,
}

impl Kernel {
    /// Raises its limit on shared memory. Every program loads a module of its own, so that is no other's.
    pub fn allowed_its_memory(self) -> Result<Self, DeviceError> {
        let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        self.function.set_attribute(limit, self.shared_bytes as i32)?;
        Ok(self)
    }
}

pub(super) struct Batch {
    loaded: Loaded,
    kernel: Kernel,
    /// Whether `unrolled.cu` suits the program, and has yet to be compiled.
    may_specialise: bool,
    /// The kernel that it replaced, which a stream may still be running.
    retired: Option<Kernel>,
}

fn interpreter(gpu: &Gpu, program: &Program, room: Room) -> Result<Kernel, DeviceError> {
    let (name, most_blocks, spilled_floats) = if room.spills() {
        let busy = BLOCKS_PER_MULTIPROCESSOR * gpu.multiprocessors as usize;
        ("infer_spilled", room.most_blocks.min(busy), room.block_floats)
    } else {
        ("infer_shared", usize::MAX, 0)
    };
    Ok(Kernel {
        function: gpu.module(SOURCE, prelude(&[*program]))?.load_function(name)?,
        rows: THREADS,
        block: (THREADS as u32, 1, 1),
        most_blocks,
        shared_bytes: room.shared_bytes,
        spill_bytes: spilled_floats * size_of::<f32>(),
    })
}

impl Batch {
    pub fn new(program: &Program, loaded: Loaded) -> Result<Self, DeviceError> {
        let (gpu, room) = (loaded.gpu, Room::new(&[*program], SPILL_BYTES));
        let kernel = overlapping::kernel(gpu, program)?
            .map_or_else(|| interpreter(gpu, program, room), Ok)?;
        Ok(Self { loaded, kernel, may_specialise: unrolled::suits(program, room), retired: None })
    }

    /// Switches to a kernel unrolled for the program, if it is small enough.
    pub fn specialise(&mut self, program: &Program) -> Result<(), DeviceError> {
        if std::mem::take(&mut self.may_specialise)
            && let Some(kernel) = unrolled::kernel(self.loaded.gpu, program)?
        {
            self.retired = Some(std::mem::replace(&mut self.kernel, kernel));
        }
        Ok(())
    }

    /// Queues the evaluation of `batch`.
    ///
    /// # Safety
    /// As for [`Engine::evaluate_resident`](crate::Engine::evaluate_resident), and `self` must outlive the work.
    pub unsafe fn launch(&self, layout: Layout, batch: Resident) -> Result<(), DeviceError> {
        if batch.count == 0 {
            return Ok(());
        }
        self.loaded.stream.context().bind_to_thread()?;
        let (kernel, stream) = (&self.kernel, batch.stream as sys::CUstream);
        let blocks = batch.count.div_ceil(kernel.rows).min(kernel.most_blocks);
        // SAFETY: the arguments match the kernel's, every index in a `Program` is in range, and the caller
        // answers for the batch. Each launch has scratch of its own, which is freed in the stream's order.
        unsafe {
            let bytes = blocks * kernel.spill_bytes;
            let spill = (bytes > 0).then(|| result::malloc_async(stream, bytes)).transpose()?;
            let job = Job {
                rows: batch.rows,
                count: batch.count as u64,
                answers: batch.answers,
                fired: batch.fired.unwrap_or(0),
                spill: spill.unwrap_or(0),
                has_intervals: batch.has_intervals.into(),
                propagates_nan: layout.propagates_nan.into(),
            };
            let arguments = &mut [
                from_ref(&self.loaded.sections).cast_mut().cast(),
                from_ref(&job).cast_mut().cast(),
            ];
            let launched = result::launch_kernel(
                kernel.function.cu_function(),
                (blocks.try_into().unwrap_or(u32::MAX), 1, 1),
                kernel.block,
                kernel.shared_bytes as u32,
                stream,
                arguments,
            );
            spill.map(|spill| result::free_async(spill, stream)).transpose()?;
            Ok(launched?)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Membership, Rule, RuleBase, Term, Variable};

    #[test]
    #[ignore = "needs NVRTC"]
    fn the_kernels_compile_for_jetsons_and_the_h100() {
        let upper = Membership::triangle(0.0, 0.5, 1.0).unwrap();
        let hill = || vec![Term::new("hill", upper.clone(), upper.with_height(0.5).unwrap())];
        let [inputs, outputs] =
            ["x", "y"].map(|name| vec![Variable::new(name, 0.0..=1.0, hill()).unwrap()]);
        let rules = RuleBase::new(inputs, outputs, vec![Rule::new([(0, 0)], [(0, 0)])]).unwrap();
        SOURCE.check(&crate::twin::PRELUDES).unwrap();
        overlapping::SOURCE.check(&[""]).unwrap();
        unrolled::SOURCE.check(&[&unrolled::constants(&rules.compile().program(), 384).0]).unwrap();
    }
}
