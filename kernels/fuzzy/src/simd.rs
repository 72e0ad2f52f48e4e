//! The cpu back end: a row in each SIMD lane, with the instruction set chosen at run time.

use std::fmt;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use crate::evaluation::Evaluation;
use crate::evaluation::lanes::{Lanes, Scalar};
use crate::evaluation::wide::Wide;
use crate::sink::{Layout, Sink};
use crate::{Answers, Estimate, Program};

/// How many vectors are evaluated together. With AVX2, three beat two and four.
const VECTORS: usize = 3;

/// The lanes that this makes with the widest instruction set.
const MAX_LANES: usize = 16 * VECTORS;

/// Up to this many rows are faster one at a time, which skips rules and terms that do not fire.
const SCALAR_ROWS: usize = 2;

/// The rows in one task of the thread pool. A smaller batch stays on the caller's thread.
const ROWS_PER_TASK: usize = 2048;

/// A SIMD instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Simd {
    name: &'static str,
    level: Level,
}

impl Simd {
    /// Those that this processor has, widest first. There is always one.
    pub fn available() -> Vec<Self> {
        let level = Level::new();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let named = [
            ("AVX-512", level.as_avx512().map(Level::Avx512)),
            ("AVX2", level.as_avx2().map(Level::Avx2)),
            ("SSE4.2", level.as_sse4_2().map(Level::Sse4_2)),
        ];
        #[cfg(target_arch = "aarch64")]
        let named = [("NEON", level.as_neon().map(Level::Neon))];
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
        let named = [("portable", Some(level))];
        let found =
            named.into_iter().filter_map(|(name, level)| Some(Self { name, level: level? }));
        found.chain([Self { name: "baseline", level: Level::baseline() }]).collect()
    }

    /// The widest that this processor has.
    pub fn best() -> Self {
        Self::available()[0]
    }
}

impl fmt::Display for Simd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

/// Runs one program. Small batches allocate nothing.
pub(crate) struct Cpu {
    simd: Simd,
    scratch: Vec<f32>,
    spare: Answers,
}

impl Cpu {
    pub fn new(program: &Program, simd: Simd) -> Self {
        // One spare group lets the slots start on a cache line.
        let groups = program.input_count() + program.scratch_len() + 1;
        Self { simd, scratch: vec![0.0; groups * MAX_LANES], spare: Answers::default() }
    }

    pub fn evaluate(&mut self, program: &Program, layout: Layout, rows: &[f32], sink: Sink) {
        if rows.len() > ROWS_PER_TASK * layout.inputs {
            return sink.split(rows, layout, ROWS_PER_TASK).into_par_iter().for_each_init(
                || Self::new(program, self.simd),
                |cpu, (rows, sink)| cpu.evaluate(program, layout, rows, sink),
            );
        }
        let mut spare = std::mem::take(&mut self.spare);
        sink.fill((rows, layout), &mut spare, |estimates, fired| {
            self.evaluate_here(program, rows, estimates, fired)
        });
        self.spare = spare;
    }

    fn evaluate_here(
        &mut self,
        program: &Program,
        rows: &[f32],
        estimates: &mut [Estimate],
        fired: &mut [u32],
    ) {
        let skip = self.scratch.as_ptr().align_offset(64).min(MAX_LANES);
        let scratch = &mut self.scratch[skip..];
        if fired.len() <= SCALAR_ROWS {
            return evaluate(Scalar, program, scratch, rows, estimates, fired);
        }
        dispatch!(self.simd.level, simd => {
            evaluate(Wide::<_, VECTORS>(simd), program, scratch, rows, estimates, fired)
        });
    }
}

#[inline(always)]
fn evaluate<L: Lanes>(
    lanes: L,
    program: &Program,
    scratch: &mut [f32],
    rows: &[f32],
    estimates: &mut [Estimate],
    fired: &mut [u32],
) {
    let (width, inputs, outputs) = (L::LEN, program.input_count(), program.output_count());
    let (columns, scratch) = scratch.split_at_mut(inputs * width);
    let mut evaluation = Evaluation::new(lanes, program, scratch);
    let mut results = [0.0; 3 * MAX_LANES];
    let groups = rows.chunks(inputs * width).zip(estimates.chunks_mut(outputs * width));
    for ((rows, estimates), fired) in groups.zip(fired.chunks_mut(width)) {
        for (input, column) in columns.chunks_exact_mut(width).enumerate() {
            // Spare lanes repeat the last row, so they never make a walk longer.
            for (lane, value) in column.iter_mut().enumerate() {
                *value = rows[lane.min(fired.len() - 1) * inputs + input];
            }
        }
        lanes.store(&mut results, 0, evaluation.fire(columns));
        for (fired, &count) in fired.iter_mut().zip(&results) {
            *fired = count as u32;
        }
        for output in 0..outputs {
            let Estimate { value, left, right } = evaluation.reduce(output);
            for (slot, result) in [value, left, right].into_iter().enumerate() {
                lanes.store(&mut results, slot, result);
            }
            for (lane, row) in (0..width).zip(estimates.chunks_exact_mut(outputs)) {
                row[output] = Estimate {
                    value: results[lane],
                    left: results[width + lane],
                    right: results[2 * width + lane],
                };
            }
        }
    }
}
