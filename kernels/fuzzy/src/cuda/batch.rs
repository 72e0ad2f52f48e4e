//! Launches `batch.cu`, on device buffers that grow as needed.
//!
//! One kernel interprets any program. `unrolled.cu` is faster for a small, plain one, but takes
//! seconds to compile. Copies to and from the device would hide that gain, so only staged batches
//! use it.

use sidestep_device::driver::{CudaFunction, CudaSlice, PushKernelArg};
use sidestep_device::{DeviceError, Gpu, Source, launch_config};

use super::Loaded;
use crate::program::Run;
use crate::twin::{HEADERS, PRELUDES, Room, Sections, THREADS, prelude};
use crate::{Estimate, Program};

const SOURCE: Source =
    Source { name: "batch.cu", text: include_str!("batch.cu"), headers: &[HEADERS] };
const UNROLLED_SOURCE: Source =
    Source { name: "unrolled.cu", text: include_str!("unrolled.cu"), headers: &[HEADERS] };

/// The maximum device memory for scratch that does not fit in shared memory.
const SPILL_BYTES: usize = 1 << 30;
/// More blocks than this for each multiprocessor would only wait for each other.
const BLOCKS_PER_MULTIPROCESSOR: usize = 8;
/// With more links and pieces, `unrolled.cu` would overflow the instruction cache.
const MAX_UNROLLED: usize = 512;
/// With more pieces in a run, it would spill registers.
const MAX_DEPTH: usize = 16;

struct Buffers {
    rows: CudaSlice<f32>,
    estimates: CudaSlice<Estimate>,
    fired: CudaSlice<u32>,
    spill: CudaSlice<f32>,
}

pub(crate) struct Batch {
    loaded: Loaded,
    kernel: CudaFunction,
    room: Room,
    /// Whether `unrolled.cu` suits the program, and has yet to replace the interpreter.
    may_specialise: bool,
    buffers: Option<Buffers>,
}

impl Batch {
    pub(super) fn new(program: &Program, loaded: Loaded) -> Result<Self, DeviceError> {
        let (gpu, mut room) = (Gpu::get()?, Room::new(&[*program], SPILL_BYTES));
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
        let kernel = gpu.module(SOURCE, prelude(&[*program]))?.load_function(name)?;
        Ok(Self { loaded, kernel, room, may_specialise, buffers: None })
    }

    /// Switches to a kernel unrolled for the program, if it is small enough.
    pub fn specialise(&mut self, program: &Program) -> Result<(), DeviceError> {
        if std::mem::take(&mut self.may_specialise) {
            let module =
                Gpu::get()?.module(UNROLLED_SOURCE, &Sections::unrolled_prelude(program))?;
            self.kernel = module.load_function("infer_shared")?;
        }
        Ok(())
    }

    fn blocks(&self, count: usize) -> usize {
        count.div_ceil(THREADS).clamp(1, self.room.most_blocks)
    }

    pub fn upload(&mut self, rows: &[f32]) -> Result<(), DeviceError> {
        let count = (rows.len() / self.loaded.inputs).max(1);
        let spill_floats =
            if self.room.spills() { self.blocks(count) * self.room.block_floats } else { 1 };
        let Loaded { stream, inputs, outputs, .. } = &self.loaded;
        let buffers = match self.buffers.take().filter(|buffers| buffers.fired.len() >= count) {
            Some(buffers) => buffers,
            None => Buffers {
                rows: stream.alloc_zeros(count * inputs)?,
                estimates: stream.alloc_zeros(count * outputs)?,
                fired: stream.alloc_zeros(count)?,
                spill: stream.alloc_zeros(spill_floats)?,
            },
        };
        Ok(stream.memcpy_htod(rows, &mut self.buffers.insert(buffers).rows)?)
    }

    fn uploaded(&self, count: usize) -> &Buffers {
        let buffers = self.buffers.as_ref().filter(|buffers| buffers.fired.len() >= count);
        buffers.expect("the rows were uploaded")
    }

    /// Evaluates the first `count` rows that were uploaded, and waits until that is done.
    pub fn run(&self, count: usize) -> Result<(), DeviceError> {
        let config = launch_config(self.blocks(count), THREADS, self.room.shared_bytes);
        let (Buffers { rows, estimates, fired, spill }, count) =
            (self.uploaded(count), count as u64);
        let mut call = self.loaded.stream.launch_builder(&self.kernel);
        call.arg(&self.loaded.sections).arg(rows).arg(&count).arg(estimates).arg(fired).arg(spill);
        // SAFETY: the arguments match the kernel's, every index in a `Program` is in range, and
        // `uploaded` checked that the buffers were sized for this many rows.
        unsafe { call.launch(config) }?;
        Ok(self.loaded.stream.synchronize()?)
    }

    pub fn download(
        &self,
        estimates: &mut [Estimate],
        fired: &mut [u32],
    ) -> Result<(), DeviceError> {
        let (buffers, stream) = (self.uploaded(fired.len()), &self.loaded.stream);
        stream.memcpy_dtoh(&buffers.estimates.slice(..estimates.len()), estimates)?;
        stream.memcpy_dtoh(&buffers.fired.slice(..fired.len()), fired)?;
        Ok(stream.synchronize()?)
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
