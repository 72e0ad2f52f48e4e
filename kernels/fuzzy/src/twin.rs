//! What another of Sidestep's kernels needs to run a [`Program`]. This module is internal.
#![allow(unsafe_code)]

use sidestep_device::driver::DeviceRepr;

use crate::evaluation::linear::TIE;
use crate::logic::JUMP;
use crate::program::RUN_SAMPLES;
use crate::program::codes::{form::*, method::*, shape::*, step::*};
use crate::{Estimate, Hedge, MIN_GRADE, NEAR, Program, SNorm, TNorm};

/// The name and text of `infer.cuh`, which has `fuzzy::fire` and `fuzzy::reduce`, and of its parts.
pub const HEADERS: &[(&str, &str)] = &[
    ("infer.cuh", include_str!("evaluation.cuh")),
    ("fuzzy_program.cuh", PROGRAM),
    ("fuzzy_math.cuh", include_str!("evaluation/math.cuh")),
    ("fuzzy_norms.cuh", include_str!("evaluation/norms.cuh")),
    ("fuzzy_grades.cuh", include_str!("evaluation/grades.cuh")),
    ("fuzzy_steps.cuh", include_str!("evaluation/steps.cuh")),
    ("fuzzy_sums.cuh", include_str!("evaluation/sums.cuh")),
    ("fuzzy_linear.cuh", include_str!("evaluation/linear.cuh")),
    ("fuzzy_tabulated.cuh", include_str!("evaluation/tabulated.cuh")),
    ("fuzzy_picks.cuh", include_str!("evaluation/picks.cuh")),
    ("fuzzy_weighted.cuh", include_str!("evaluation/weighted.cuh")),
    ("fuzzy_reduce.cuh", include_str!("evaluation/reduce.cuh")),
];
const PROGRAM: &str = sidestep_device::twin_source! { "program.cuh" in fuzzy:
    float { MIN_GRADE, NEAR, JUMP, TIE, MAX_FLOAT = f32::MAX }
    unsigned { THREADS, RUN_SAMPLES }
    enum Shape: unsigned {
        TRAPEZOID, FLANKS, SAME, FLANK_PRODUCT, SPLINE, BELL, SIGMOID, SIGMOID_DIFFERENCE,
        SIGMOID_PRODUCT, CONCAVE, COSINE, SPIKE, POINTS
    }
    enum Step: unsigned { LOAD, STORE, JOIN, HEDGE, SET, WEIGH, FIRE, FOLD, SUM, INVERT }
    enum Form: unsigned { LINEAR, TABULATED, WEIGHTED }
    enum Method: unsigned {
        EXACT, NIE_TAN, BMM, WEIGHTED_SUM, BISECTOR, INTERPOLATED_BISECTOR, MEAN_OF_MAXIMA,
        MIDDLE_OF_FIRST_MAXIMUM, EXTREME_MAXIMUM
    }
    enum Norm: unsigned {
        MINIMUM = TNorm::Minimum, PRODUCT = TNorm::Product, MAXIMUM = SNorm::Maximum,
        BOUNDED_DIFFERENCE = TNorm::BoundedDifference, DRASTIC_PRODUCT = TNorm::DrasticProduct,
        EINSTEIN_PRODUCT = TNorm::EinsteinProduct, HAMACHER_PRODUCT = TNorm::HamacherProduct,
        NILPOTENT_MINIMUM = TNorm::NilpotentMinimum, NILPOTENT_MAXIMUM = SNorm::NilpotentMaximum,
        PROBABILISTIC_SUM = SNorm::ProbabilisticSum, BOUNDED_SUM = SNorm::BoundedSum,
        DRASTIC_SUM = SNorm::DrasticSum, EINSTEIN_SUM = SNorm::EinsteinSum,
        HAMACHER_SUM = SNorm::HamacherSum, SUM = SNorm::Sum
    }
    enum Hedge: unsigned {
        NOT = Hedge::Not, VERY = Hedge::Very, SOMEWHAT = Hedge::Somewhat,
        EXTREMELY = Hedge::Extremely, SELDOM = Hedge::Seldom
    }
    sizeof { fuzzy::Program = Sections, float3 = Estimate }
};

/// The threads in a block.
pub const THREADS: usize = 128;
/// The shared memory that every device allows a block by default.
pub(crate) const SHARED_BYTES: usize = 48 << 10;

/// The preludes for plain programs only, which need fewer registers, and for any program.
pub const PRELUDES: [&str; 2] = ["#define FUZZY_PLAIN", ""];

/// The first of [`PRELUDES`] under which all of `programs` run.
pub fn prelude(programs: &[Program]) -> &'static str {
    PRELUDES[usize::from(!programs.iter().all(Program::is_plain))]
}

/// The layout of blocks' scratch: in shared memory if it fits, or else *spilled* to device memory.
#[derive(Clone, Copy)]
pub struct Room {
    /// The values that one block needs.
    pub block_floats: usize,
    /// The shared memory to give each block.
    pub shared_bytes: usize,
    /// The values to allocate for all blocks, which is 0 unless they spill.
    pub spill_floats: usize,
    /// The maximum blocks to launch.
    pub most_blocks: usize,
}

impl Room {
    /// For blocks that may run any of `programs`, and spill to about `spill_bytes` at most.
    pub fn new(programs: &[Program], spill_bytes: usize) -> Self {
        // A thread reads pieces directly from the program, so needs no slots for them.
        let block_floats = THREADS * programs.iter().map(Program::piece_slots).fold(1, usize::max);
        let block_bytes = block_floats * size_of::<f32>();
        let spilled_blocks = (spill_bytes / block_bytes).max(1);
        let (shared_bytes, spill_floats, most_blocks) = match block_bytes {
            ..=SHARED_BYTES => (block_bytes, 0, i32::MAX as usize),
            _ => (0, spilled_blocks * block_floats, spilled_blocks),
        };
        Self { block_floats, shared_bytes, spill_floats, most_blocks }
    }

    /// Whether the scratch is in the device's memory.
    pub fn spills(&self) -> bool {
        self.spill_floats > 0
    }
}

/// The header's `Program`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Sections {
    addresses: [u64; 14],
    counts: [u32; 8],
}

// SAFETY: it is `repr(C)`, holds only integers, and matches the header's struct field for field.
unsafe impl DeviceRepr for Sections {}

impl Sections {
    /// The sections of `program`, once its words are at `base`, which is a multiple of 16.
    pub fn new(program: &Program, base: u64) -> Self {
        let starts = [
            program.runs.as_flattened(),
            program.outputs.as_flattened(),
            program.steps.as_flattened(),
            program.rules.as_flattened(),
            program.inputs,
            program.kinds,
            program.links,
            program.layers,
            program.blends.as_flattened(),
            program.scales.as_flattened(),
            program.shapes.as_flattened(),
            program.ranges.as_flattened(),
            program.limits.as_flattened(),
            program.table,
        ];
        let offset = |section: &[u32]| section.as_ptr().addr() - program.words().as_ptr().addr();
        let counts = [
            program.inputs.len(),
            program.kinds.len(),
            program.steps.len(),
            program.rules.len(),
            program.outputs.len(),
            program.grade_slots(),
            program.gain_slots(),
            program.piece_slots(),
        ];
        Self {
            addresses: starts.map(|section| base + offset(section) as u64),
            counts: counts.map(|count| count as u32),
        }
    }

    /// A declaration of `program`'s section offsets and counts.
    pub(crate) fn constants(program: &Program) -> String {
        const NAMES: &str = "RUNS OUTPUTS STEPS RULES INPUTS KINDS LINKS LAYERS BLENDS SCALES \
            SHAPES RANGES LIMITS TABLE INPUT_COUNT TERM_COUNT STEP_COUNT RULE_COUNT OUTPUT_COUNT \
            GRADE_SLOTS GAIN_SLOTS";
        let Self { addresses, counts } = Self::new(program, 0);
        let values = addresses.map(|address| address as u32 / 4).into_iter().chain(counts);
        let named = NAMES.split(' ').zip(values).map(|(name, value)| format!("{name} = {value}"));
        format!("constexpr unsigned {};", Vec::from_iter(named).join(", "))
    }
}
