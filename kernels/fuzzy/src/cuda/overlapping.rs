//! When `overlapping.cu` suits a program, and how it is launched.

use sidestep_device::{DeviceError, Gpu, Source, WARP_HEADERS, twin_source};

use super::batch::Kernel;
use super::{JOB, TOGETHER};
use crate::Program;
use crate::program::codes::{form, method};
use crate::program::{Output, RUN_SAMPLES, Run};
use crate::twin::HEADERS;
use crate::{SNorm, TNorm};

pub(super) const SOURCE: Source = Source {
    name: "overlapping.cu",
    text: twin_source! { "overlapping.cu": unsigned { ROWS, TILE_PITCH } },
    headers: &[HEADERS, WARP_HEADERS, TOGETHER, JOB],
};

/// The rows in a block, which has two warps for each.
const ROWS: usize = 8;
/// An odd distance between a tile's lines keeps them in different banks of shared memory.
const TILE_PITCH: usize = RUN_SAMPLES + 1;
/// The kernel's static shared memory.
const STATIC_SHARED_BYTES: usize = 8 * ROWS;
/// With fewer layers in the average run, a thread for each row is quicker.
const MIN_LAYERS: usize = 64;

/// The kernel, unless it would be slower or the rows' scratch does not fit in shared memory.
pub(super) fn kernel(gpu: &Gpu, program: &Program) -> Result<Option<Kernel>, DeviceError> {
    let suits = |output: Output| {
        let layers: usize = output.runs.iter().map(|run| Run::unpack(run).layers).sum();
        output.form == form::TABULATED
            && output.method <= method::BMM
            && (output.implication, output.aggregation)
                == (TNorm::Minimum as u32, SNorm::Maximum as u32)
            && layers >= MIN_LAYERS * output.runs.len()
    };
    // This is the kernel's `pitch`.
    let pitch = (2 * program.piece_slots() - program.gain_slots()) | 1;
    let shared_bytes = (ROWS * pitch + 4 * ROWS * ROWS * TILE_PITCH) * size_of::<f32>();
    if !program.outputs().all(suits) || shared_bytes + STATIC_SHARED_BYTES > gpu.max_shared_bytes {
        return Ok(None);
    }
    let function = gpu.module(SOURCE, "")?.load_function("infer_overlapping")?;
    let (block, most_blocks) = ((32, 2 * ROWS as u32, 1), usize::MAX);
    Kernel { function, rows: ROWS, block, most_blocks, shared_bytes, spill_bytes: 0 }
        .allowed_its_memory()
        .map(Some)
}
