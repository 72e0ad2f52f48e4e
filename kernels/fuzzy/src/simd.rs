//! The cpu back end: a row in each SIMD lane, with the instruction set chosen at run time.

mod cells;

use std::fmt;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use self::cells::{Cells, Order};
use crate::evaluation::Evaluation;
use crate::evaluation::lanes::Lanes;
use crate::evaluation::wide::Wide;
use crate::places::{Sides, places};
use crate::sink::{Layout, Sink, Spare};
use crate::{Estimate, Program, Rows};

/// How many vectors are evaluated together. Four beat three and six. Rows that are left over take
/// half as many, if that is enough.
const VECTORS: usize = 4;

/// The lanes that this makes with the widest instruction set.
const MAX_LANES: usize = 16 * VECTORS;

/// Up to this many rows are faster one at a time, which skips rules and terms that do not fire.
const SCALAR_ROWS: usize = 2;

/// The rows in one task of the thread pool. A smaller batch stays on the caller's thread. A larger task
/// gains more by sorting, until it leaves the cache.
const MIN_TASK_ROWS: usize = 1 << 11;
const MAX_TASK_ROWS: usize = 1 << 15;
/// With fewer tasks than this, threads would wait for the slowest.
const TASKS_PER_THREAD: usize = 4;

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

/// What the threads that run one program share.
struct Plan {
    simd: Simd,
    places: Vec<Sides>,
    cells: Cells,
}

/// One thread's memory.
#[derive(Default)]
struct Memory {
    scratch: Vec<f32>,
    order: Order,
}

/// Runs one program. Small batches allocate nothing after the first.
pub(crate) struct Cpu {
    plan: Plan,
    memory: Memory,
    spare: Spare,
}

impl Cpu {
    pub fn new(program: &Program, simd: Simd) -> Self {
        let plan = Plan { simd, places: places(program), cells: Cells::new(program) };
        Self { plan, memory: Memory::default(), spare: Spare::default() }
    }

    pub fn evaluate(&mut self, program: &Program, layout: Layout, rows: Rows, sink: Sink) {
        let plan = &self.plan;
        let run = |memory: &mut Memory, spare: &mut Spare, rows: Rows, sink: Sink| {
            sink.fill((rows, layout), spare, |rows, estimates, fired| {
                plan.evaluate(program, memory, rows, estimates, fired)
            })
        };
        let count = rows.len() / layout.inputs;
        if count <= MIN_TASK_ROWS {
            return run(&mut self.memory, &mut self.spare, rows, sink);
        }
        let threads = rayon::current_num_threads();
        let share = count.div_ceil(if threads == 1 { 1 } else { TASKS_PER_THREAD * threads });
        let tasks = sink.split(rows, layout, share.clamp(MIN_TASK_ROWS, MAX_TASK_ROWS));
        if threads == 1 {
            return tasks
                .into_iter()
                .for_each(|(rows, sink)| run(&mut self.memory, &mut self.spare, rows, sink));
        }
        tasks.into_par_iter().for_each_init(Default::default, |(memory, spare), (rows, sink)| {
            run(memory, spare, rows, sink)
        });
    }
}

impl Plan {
    fn evaluate(
        &self,
        program: &Program,
        Memory { scratch, order }: &mut Memory,
        rows: &[f32],
        estimates: &mut [Estimate],
        fired: &mut [u32],
    ) {
        // One spare group lets the slots start on a cache line.
        scratch.resize((program.input_count() + program.scratch_len() + 1) * MAX_LANES, 0.0);
        if fired.len() <= SCALAR_ROWS {
            let answers = estimates.chunks_mut(program.output_count()).zip(fired);
            for (row, (estimates, fired)) in rows.chunks(program.input_count()).zip(answers) {
                *fired = program.evaluate(row, scratch, estimates);
            }
            return;
        }
        let skip = scratch.as_ptr().align_offset(64).min(MAX_LANES);
        let (scratch, places) = (&mut scratch[skip..], &self.places[..]);
        // Writing them in order brings them into the cache sooner than the sorted rows would.
        estimates.fill(Estimate::default());
        fired.fill(0);
        dispatch!(self.simd.level, simd => {
            let (wide, narrow) = (Wide::<_, VECTORS> { simd, places }, Wide::<_, { VECTORS / 2 }> { simd, places });
            self.cells.sort(wide, rows, order);
            let (most, rest) = split(wide, &order.rows);
            evaluate(wide, program, scratch, (rows, most), estimates, fired);
            evaluate(narrow, program, scratch, (rows, rest), estimates, fired);
        });
    }
}

/// Splits off the rows after the last whole group, if they would fill at most half of one.
#[inline(always)]
fn split<L: Lanes>(_: L, order: &[u16]) -> (&[u16], &[u16]) {
    let rest = order.len() % L::LEN;
    order.split_at(order.len() - if rest <= L::LEN / 2 { rest } else { 0 })
}

/// Evaluates `rows` in this `order`.
#[inline(always)]
fn evaluate<L: Lanes>(
    lanes: L,
    program: &Program,
    scratch: &mut [f32],
    (rows, order): (&[f32], &[u16]),
    estimates: &mut [Estimate],
    fired: &mut [u32],
) {
    if order.is_empty() {
        return;
    }
    let (width, inputs, outputs) = (L::LEN, program.input_count(), program.output_count());
    let (columns, scratch) = scratch.split_at_mut(inputs * width);
    let mut evaluation = Evaluation::new(lanes, program, scratch);
    let mut results = [[0.0; MAX_LANES]; 3];
    for group in order.chunks(width) {
        for (input, column) in columns.chunks_exact_mut(width).enumerate() {
            for (value, &row) in column.iter_mut().zip(group) {
                *value = rows[usize::from(row) * inputs + input];
            }
            // Spare lanes repeat a row, so they never make a walk longer.
            let first = column[0];
            column[group.len()..].fill(first);
        }
        lanes.store(&mut results[0], 0, evaluation.fire(columns));
        for (&row, &count) in group.iter().zip(&results[0]) {
            fired[usize::from(row)] = small_integer(count);
        }
        for output in 0..outputs {
            let Estimate { value, left, right } = evaluation.reduce(output);
            for (column, result) in results.iter_mut().zip([value, left, right]) {
                lanes.store(column, 0, result);
            }
            for (lane, &row) in (0..width).zip(group) {
                let [value, left, right] = [0, 1, 2].map(|part| results[part][lane]);
                estimates[usize::from(row) * outputs + output] = Estimate { value, left, right };
            }
        }
    }
}

/// A whole number below 2²³. A cast, which saturates, is several times slower.
#[inline(always)]
fn small_integer(number: f32) -> u32 {
    const SHIFT: f32 = (1 << 23) as f32;
    (number + SHIFT).to_bits() - SHIFT.to_bits()
}
