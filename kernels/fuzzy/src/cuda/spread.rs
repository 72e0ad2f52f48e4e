//! Launches `spread.cu`. Rows and answers go through mapped host memory, which saves three copies.

use sidestep_device::driver::{CudaFunction, CudaSlice, DeviceRepr, LaunchConfig, PushKernelArg};
use sidestep_device::{DeviceError, Mapped, Source, WARP_HEADERS, twin_source};

use super::{Loaded, TOGETHER};
use crate::program::codes::form;
use crate::program::{HEADER_WORDS, RUN_SAMPLES};
use crate::twin::{HEADERS, SHARED_BYTES, prelude};
use crate::{Estimate, Program};

const SOURCE: Source = Source {
    name: "spread.cu",
    text: twin_source! { "spread.cu": unsigned { INLINE_VALUES, WARPS } sizeof { InlineRows } },
    headers: &[HEADERS, WARP_HEADERS, TOGETHER],
};

/// The warps in a block.
const WARPS: usize = 8;
/// The maximum rows, and the maximum of rows times runs or outputs.
const MAX_ROWS: usize = 256;
const MAX_WORK: usize = 1 << 15;
/// CUDA's limit on a grid's y dimension.
const MAX_OUTPUTS: usize = 65_535;
/// The kernel's static shared memory.
const STATIC_SHARED_BYTES: usize = 16;

/// Rows with at most this many values are passed as a kernel argument.
const INLINE_VALUES: usize = 64;

#[derive(Clone, Copy)]
#[repr(C)]
struct InlineRows([f32; INLINE_VALUES]);

// SAFETY: it is `repr(C)`, holds only floats, and matches the kernel's struct.
unsafe impl DeviceRepr for InlineRows {}

pub(super) struct Spread {
    loaded: Loaded,
    kernel: CudaFunction,
    pub max_rows: usize,
    shared_bytes: usize,
    /// The blocks that give each bound of each run of an output a warp, and that fill the device.
    parts: usize,
    most_blocks: usize,
    sums: CudaSlice<f32>,
    grades: CudaSlice<f32>,
    arrived: CudaSlice<u32>,
    /// `max_rows` rows, then their estimates, then their counts.
    mapped: Mapped,
}

impl Spread {
    pub fn new(program: &Program, loaded: Loaded) -> Result<Option<Self>, DeviceError> {
        let Loaded { gpu, inputs, outputs, .. } = &loaded;
        let floats = inputs + 2 * program.piece_slots() - program.gain_slots();
        if floats * size_of::<f32>() + STATIC_SHARED_BYTES > SHARED_BYTES || *outputs > MAX_OUTPUTS
        {
            return Ok(None);
        }
        let max_rows = (MAX_WORK / program.runs.len()).clamp(1, MAX_ROWS);
        let tabulated = program.outputs().filter(|output| output.form == form::TABULATED);
        Ok(Some(Self {
            kernel: gpu.module(SOURCE, prelude(&[*program]))?.load_function("infer_spread")?,
            max_rows,
            shared_bytes: floats * size_of::<f32>(),
            parts: tabulated
                .map(|output| (2 * output.runs.len()).div_ceil(WARPS))
                .fold(1, usize::max),
            most_blocks: 2 * gpu.multiprocessors as usize,
            sums: loaded.stream.alloc_zeros(4 * max_rows * program.runs.len())?,
            grades: loaded.stream.alloc_zeros(2 * RUN_SAMPLES * max_rows * program.runs.len())?,
            arrived: loaded.stream.alloc_zeros(max_rows * outputs)?,
            mapped: gpu.mapped(max_rows * (inputs + 3 * outputs + 1))?,
            loaded,
        }))
    }

    /// Evaluates from one to `max_rows` rows.
    pub fn evaluate(
        &mut self,
        rows: &[f32],
        estimates: &mut [Estimate],
        fired: &mut [u32],
    ) -> Result<(), DeviceError> {
        let Loaded { inputs, outputs, .. } = self.loaded;
        let starts = [0, inputs, inputs + 3 * outputs].map(|words| words * self.max_rows);
        for (word, value) in self.mapped.words().iter_mut().zip(rows) {
            *word = value.to_bits();
        }
        let results =
            [starts[1]..starts[1] + 3 * estimates.len(), starts[2]..starts[2] + fired.len()];
        let (config, Loaded { stream, sections, words, .. }) =
            (self.shape(fired.len()), &self.loaded);
        let [first_row, first_estimate, first_count] =
            starts.map(|start| self.mapped.address() + (start * size_of::<u32>()) as u64);
        let mut given = InlineRows([0.0; INLINE_VALUES]);
        let fits = given.0.get_mut(..rows.len()).map(|values| values.copy_from_slice(rows));
        let first_row = fits.map_or(first_row, |()| 0);
        // The kernel counts from the end of the header.
        let word_count = (words.len() - HEADER_WORDS) as u32;
        let mut call = stream.launch_builder(&self.kernel);
        call.arg(sections).arg(&given).arg(&first_row).arg(&first_estimate).arg(&first_count);
        call.arg(&self.sums).arg(&self.grades).arg(&self.arrived).arg(&word_count);
        // SAFETY: the arguments match the kernel's, every index in a `Program` is in range, and
        // `shape` checked that each buffer has room for the rows. `collect` waits for the results.
        self.mapped.collect(stream, &results, || Ok(unsafe { call.launch(config) }.map(drop)?))?;

        let words = self.mapped.words();
        for (estimate, bits) in estimates.iter_mut().zip(words[starts[1]..].as_chunks::<3>().0) {
            let [value, left, right] = bits.map(f32::from_bits);
            *estimate = Estimate { value, left, right };
        }
        fired.copy_from_slice(&words[starts[2]..][..fired.len()]);
        Ok(())
    }

    fn shape(&self, rows: usize) -> LaunchConfig {
        assert!((1..=self.max_rows).contains(&rows));
        let parts = (self.most_blocks / (rows * self.loaded.outputs)).clamp(1, self.parts);
        LaunchConfig {
            grid_dim: (parts as u32, self.loaded.outputs as u32, rows as u32),
            block_dim: (32, WARPS as u32, 1),
            shared_mem_bytes: self.shared_bytes as u32,
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[ignore = "needs NVRTC"]
    fn the_kernel_compiles_for_jetsons_and_the_h100() {
        super::SOURCE.check(&crate::twin::PRELUDES).unwrap();
    }
}
