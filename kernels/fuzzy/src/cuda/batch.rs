//! Launches `batch.cu`, on device buffers that grow as they are needed.
//!
//! One kernel interprets any program. Compiling another for one small program takes about a second
//! and runs several times as fast, so that is done once enough rows have gone by to pay for it.

use sidestep_device::driver::{CudaFunction, CudaSlice, LaunchConfig, PushKernelArg};
use sidestep_device::{DeviceError, Gpu, Source};

use super::Loaded;
use crate::program::codes::form;
use crate::twin::{HEADERS, Room, Sections, THREADS, prelude};
use crate::{Estimate, Program};

const SOURCE: Source =
    Source { name: "batch.cu", text: include_str!("batch.cu"), headers: &[HEADERS] };

/// The most device memory to take for scratch that does not fit in shared memory.
const SPILL_BYTES: usize = 1 << 30;
/// More blocks than this for each multiprocessor would only wait for each other.
const BLOCKS_A_PROCESSOR: usize = 8;
/// The interpreter takes about a second for this many rows of a small program.
const ROWS_THAT_PAY: u64 = 1 << 30;
/// A program with more steps, links and pieces would unroll past the cache of instructions.
const MOST_UNROLLED: usize = 1024;
/// Its words go into the kernel's text.
const MOST_FIXED_WORDS: usize = 1 << 16;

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
    /// How many rows the interpreter has run, while a kernel of the program's own may yet replace it.
    interpreted: Option<u64>,
    buffers: Option<Buffers>,
}

impl Batch {
    pub(super) fn new(program: &Program, loaded: Loaded) -> Result<Self, DeviceError> {
        let (gpu, mut room) = (Gpu::get()?, Room::new(&[*program], SPILL_BYTES));
        if room.spills() {
            room.most_blocks =
                room.most_blocks.min(BLOCKS_A_PROCESSOR * gpu.multiprocessors as usize);
        }
        let name = if room.spills() { "infer_spilled" } else { "infer_shared" };
        let unrolled = program.outputs().filter(|output| output.form != form::TABULATED);
        let pieces: usize =
            unrolled.flat_map(|output| output.runs).map(|run| run[2] as usize).sum();
        let is_small = !room.spills()
            && program.steps.len() + program.links.len() + pieces <= MOST_UNROLLED
            && program.words().len() <= MOST_FIXED_WORDS;
        Ok(Self {
            kernel: gpu.module(SOURCE, prelude(&[*program]))?.load_function(name)?,
            loaded,
            room,
            interpreted: is_small.then_some(0),
            buffers: None,
        })
    }

    /// Changes to a kernel of the program's own, if it is small enough to have one.
    pub fn specialise(&mut self, program: &Program) -> Result<(), DeviceError> {
        if self.interpreted.take().is_some() {
            let module = Gpu::get()?.module(SOURCE, &Sections::fixed_prelude(program))?;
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
    pub fn run(&mut self, program: &Program, count: usize) -> Result<(), DeviceError> {
        self.interpreted = self.interpreted.map(|rows| rows + count as u64);
        if self.interpreted > Some(ROWS_THAT_PAY) {
            self.specialise(program)?;
        }
        let config = LaunchConfig {
            grid_dim: (self.blocks(count) as u32, 1, 1),
            block_dim: (THREADS as u32, 1, 1),
            shared_mem_bytes: self.room.shared_bytes as u32,
        };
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
    use crate::twin::PRELUDES;
    use crate::{Membership, Rule, RuleBase, Term, Variable};

    #[test]
    #[ignore = "needs NVRTC"]
    fn the_kernels_compile_for_jetsons_and_the_h100() {
        let hill = || vec![Term::type_1("hill", Membership::triangle(0.0, 0.5, 1.0).unwrap())];
        let [inputs, outputs] =
            ["x", "y"].map(|name| vec![Variable::new(name, 0.0..=1.0, hill()).unwrap()]);
        let rules = RuleBase::new(inputs, outputs, vec![Rule::new([(0, 0)], [(0, 0)])]).unwrap();
        let fixed = Sections::fixed_prelude(&rules.compile().program());
        SOURCE.check(&[PRELUDES[0], PRELUDES[1], &fixed]).unwrap();
    }
}
