//! Compiles `unrolled.cu` for one program, with the constants and tables that it needs.

use std::fmt::Write;

use sidestep_device::{DeviceError, Gpu, Source};

use super::JOB;
use super::batch::Kernel;
use crate::Program;
use crate::evaluation::lanes::Scalar;
use crate::evaluation::linear::{Traits, sloped};
use crate::places::places;
use crate::program::codes::piece::{BEFORE, FALLS, LOW, PER_RISE, RISE, SAMPLES, SIGN};
use crate::program::{Input, Run};
use crate::twin::{HEADERS, PRELUDES, Room, Sections, prelude};

pub(super) const SOURCE: Source =
    Source { name: "unrolled.cu", text: include_str!("unrolled.cu"), headers: &[HEADERS, JOB] };

/// With more links and pieces, the kernel would overflow the instruction cache.
const MAX_UNROLLED: usize = 512;
/// With more pieces in a run, it would spill registers.
const MAX_DEPTH: usize = 16;
/// The pieces' tables of sums have at most this many entries in all, of 16 bytes each.
const MAX_ENTRIES: usize = 2048;
/// The threads in a block. Several outputs need more registers for each than one does.
const THREADS_FOR_ONE: usize = 384;
const THREADS_FOR_SEVERAL: usize = 256;
/// Each block copies the tables, so it should take many rows. But fewer blocks would end less evenly.
const BLOCKS_PER_MULTIPROCESSOR: usize = 8;

/// Whether `program` is small and plain enough, and has only crisp inputs.
pub(super) fn suits(program: &Program, room: Room) -> bool {
    prelude(&[*program]) == PRELUDES[0]
        && program.inputs.iter().all(|input| Input::unpack(input).spread.is_none())
        && !room.spills()
        && program.links.len() + program.layers.len() <= MAX_UNROLLED
        && program.runs.iter().all(|run| Run::unpack(run).layers <= MAX_DEPTH)
}

/// The kernel for a program that it [`suits`], unless the device has too little shared memory.
pub(super) fn kernel(gpu: &Gpu, program: &Program) -> Result<Option<Kernel>, DeviceError> {
    let most = if program.output_count() == 1 { THREADS_FOR_ONE } else { THREADS_FOR_SEVERAL };
    let mut sizes =
        [most, most / 2].into_iter().map(|threads| (threads, constants(program, threads)));
    let Some((threads, (prelude, shared_bytes))) = sizes.find(|it| it.1.1 <= gpu.max_shared_bytes)
    else {
        return Ok(None);
    };
    let function = gpu.module(SOURCE, &prelude)?.load_function("infer_unrolled")?;
    let most_blocks = BLOCKS_PER_MULTIPROCESSOR * gpu.multiprocessors as usize;
    let block = (threads as u32, 1, 1);
    Kernel { function, rows: threads, block, most_blocks, shared_bytes, spill_bytes: 0 }
        .allowed_its_memory()
        .map(Some)
}

/// The kernel's prelude for blocks of `threads`, and their shared bytes. The head of `unrolled.cu` says
/// what the arrays hold.
pub(super) fn constants(program: &Program, threads: usize) -> (String, usize) {
    // The first entry is unused, so that an index of 0 can mean none.
    let (mut entries, slot_bytes) = (vec![[0; 4]], threads * size_of::<f32>());
    let sums = add_sums(program, &mut entries);
    let [walks, traits] = add_walks(program, slot_bytes as u32, &mut entries);
    let mut text =
        format!("{}\n#define BLOCK {threads}\n{}\n", PRELUDES[0], Sections::constants(program));
    let arrays =
        [("WORDS", program.words()), ("SUMS", &sums), ("WALKS", &walks), ("TRAITS", &traits)];
    for (name, words) in arrays {
        writeln!(text, "constexpr unsigned {name}[] = {{{}0}};", listed(words)).unwrap();
    }
    let table: String = entries.iter().map(|entry| format!("{{{}}},", listed(entry))).collect();
    write!(text, "__device__ const uint4 ENTRIES[] = {{{table}}};").unwrap();
    let levels = program.gain_slots() - 2 * program.kinds.len();
    (text, size_of_val(&entries[..]) + levels * slot_bytes)
}

fn listed(words: &[u32]) -> String {
    words.iter().map(|word| format!("{word}u,")).collect()
}

/// Tabulates the pieces that there is room for. Returns each piece's first entry.
fn add_sums(program: &Program, entries: &mut Vec<[u32; 4]>) -> Vec<u32> {
    let mut firsts = vec![0; program.layers.len()];
    for run in program.runs.iter().map(Run::unpack) {
        for (first, words) in firsts[run.first_layer..].iter_mut().zip(program.pieces_of(run).1) {
            let [low, rise, samples] = [LOW, RISE, SAMPLES].map(|at| f32::from_bits(words[at]));
            if entries.len() + samples as usize >= MAX_ENTRIES {
                continue;
            }
            *first = entries.len() as u32;
            entries.extend((0..=samples as u32).map(|under| {
                let (slope, flat) = sloped(Scalar, [low, rise], samples, under as f32);
                [slope.mass, slope.moment, flat.samples, flat.middle].map(f32::to_bits)
            }));
        }
    }
    firsts
}

/// Tabulates each step of each walk. Returns the kernel's `WALKS` and `TRAITS`.
fn add_walks(program: &Program, slot_bytes: u32, entries: &mut Vec<[u32; 4]>) -> [Vec<u32>; 2] {
    let (mut walks, mut traits) = (Vec::new(), Vec::new());
    let first_level = 2 * program.kinds.len() as u32;
    for (output, sides) in program.outputs().zip(places(program)) {
        for (places, backward) in sides.iter().zip([false, true]) {
            walks.extend([entries.len() as u32, traits.len() as u32]);
            let (steps, mut start) = (0..output.runs.len(), 0.0);
            for step in steps.clone() {
                let samples = output.nth_run(step, backward).1.samples as f32;
                entries.push([start, samples, 0.0, 0.0].map(f32::to_bits));
                start += samples;
            }
            for place in places {
                let line = |step| {
                    [LOW, RISE, PER_RISE, SAMPLES].map(|at| place.piece(step)[at].abs().to_bits())
                };
                let rest = |step| {
                    let [sign, before, falls] =
                        [SIGN, BEFORE, FALLS].map(|at| place.piece(step)[at].to_bits());
                    [(place.slots[step] - first_level) * slot_bytes, sign, before, falls]
                };
                entries.extend(steps.clone().map(line).chain(steps.clone().map(rest)));
                let Traits { rises, falls, is_late, is_short } = place.traits;
                traits.extend([rises, falls, is_late, is_short].map(u32::from));
            }
        }
    }
    [walks, traits]
}
