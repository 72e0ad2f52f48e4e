//! Launches `batch.cu` on any stream.
//!
//! One kernel interprets any program. `unrolled.cu` is faster for a small, plain one, but takes
//! seconds to compile.

use std::ptr::from_ref;

use sidestep_device::driver::{CudaFunction, result, sys};
use sidestep_device::{DeviceError, Source};

use super::{Loaded, Resident};
use crate::Program;
use crate::program::Run;
use crate::sink::Layout;
use crate::twin::{HEADERS, PRELUDES, Room, Sections, THREADS, prelude};

const JOB: &[(&str, &str)] =
    &[("job.cuh", sidestep_device::twin_source! { "job.cuh": sizeof { Job } })];
const SOURCE: Source =
    Source { name: "batch.cu", text: include_str!("batch.cu"), headers: &[HEADERS, JOB] };
const UNROLLED_SOURCE: Source =
    Source { name: "unrolled.cu", text: include_str!("unrolled.cu"), headers: &[HEADERS, JOB] };

/// The maximum device memory for scratch that does not fit in shared memory.
const SPILL_BYTES: usize = 1 << 30;
/// More blocks than this for each multiprocessor would only wait for each other.
const BLOCKS_PER_MULTIPROCESSOR: usize = 8;
/// With more links and pieces, `unrolled.cu` would overflow the instruction cache.
const MAX_UNROLLED: usize = 512;
/// With more pieces in a run, it would spill registers.
const MAX_DEPTH: usize = 16;

/// The kernels' `Job`.
#[repr(C)]
struct Job {
    rows: u64,
    count: u64,
    answers: u64,
    fired: u64,
    spill: u64,
    has_intervals: u32,
    propagates_nan: u32,
}

pub(super) struct Batch {
    loaded: Loaded,
    interpreter: CudaFunction,
    unrolled: Option<CudaFunction>,
    room: Room,
    /// Whether `unrolled.cu` suits the program, and has yet to be compiled.
    may_specialise: bool,
}

impl Batch {
    pub fn new(program: &Program, loaded: Loaded) -> Result<Self, DeviceError> {
        let (gpu, mut room) = (loaded.gpu, Room::new(&[*program], SPILL_BYTES));
        if room.spills() {
            room.most_blocks =
                room.most_blocks.min(BLOCKS_PER_MULTIPROCESSOR * gpu.multiprocessors as usize);
        }
        let name = if room.spills() { "infer_spilled" } else { "infer_shared" };
        let mut runs = program.runs.iter().map(Run::unpack);
        let may_specialise = prelude(&[*program]) == PRELUDES[0]
            && !room.spills()
            && program.links.len() + program.layers.len() <= MAX_UNROLLED
            && runs.all(|run| run.layers <= MAX_DEPTH);
        let interpreter = gpu.module(SOURCE, prelude(&[*program]))?.load_function(name)?;
        Ok(Self { loaded, interpreter, unrolled: None, room, may_specialise })
    }

    /// Switches to a kernel unrolled for the program, if it is small enough.
    pub fn specialise(&mut self, program: &Program) -> Result<(), DeviceError> {
        if std::mem::take(&mut self.may_specialise) {
            let module =
                self.loaded.gpu.module(UNROLLED_SOURCE, &Sections::unrolled_prelude(program))?;
            self.unrolled = Some(module.load_function("infer_shared")?);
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
        let (room, stream) = (self.room, batch.stream as sys::CUstream);
        let blocks = batch.count.div_ceil(THREADS).min(room.most_blocks);
        let kernel = self.unrolled.as_ref().unwrap_or(&self.interpreter).cu_function();
        // SAFETY: the arguments match the kernel's, every index in a `Program` is in range, and the caller
        // answers for the batch. Each launch has scratch of its own, which is freed in the stream's order.
        unsafe {
            let spill_bytes = blocks * room.block_floats * size_of::<f32>();
            let spill =
                room.spills().then(|| result::malloc_async(stream, spill_bytes)).transpose()?;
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
            let (grid, block) = ((blocks as u32, 1, 1), (THREADS as u32, 1, 1));
            let launched = result::launch_kernel(
                kernel,
                grid,
                block,
                room.shared_bytes as u32,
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
        SOURCE.check(&PRELUDES).unwrap();
        UNROLLED_SOURCE.check(&[&Sections::unrolled_prelude(&rules.compile().program())]).unwrap();
    }
}
