//! The pieces of a linear output's runs, lined up so that rows whose walks end in different runs
//! can be refined together.
//!
//! A *place* holds at most one piece of each run, and a run's pieces keep their order, so sums over
//! the places have the bits of sums over the run. Neighbouring runs tend to have the same pattern of
//! pieces. What is true of every piece in a place then needs no arithmetic.

use crate::evaluation::linear::{Traits, oriented};
use crate::program::codes::piece::{AFTER, BEFORE, FALLS, SAMPLES};
use crate::program::codes::{form, method};
use crate::program::{Output, PIECE_WORDS, Program, Run};

/// The length of the widest vector.
pub(crate) const STEPS_PER_BLOCK: usize = 16;

/// The places of an output's walk from the left, and from the right.
pub(crate) type Sides = [Vec<Place>; 2];

/// One piece of each run, or zeros where a run has none, by the step at which a walk reaches it.
pub(crate) struct Place {
    /// The slot of each one's level. Where there is no piece, it is that of some other level.
    pub slots: Vec<u32>,
    /// The numbers before [`AFTER`], as the walk sees them, for a block of steps at a time.
    pub numbers: Vec<[[f32; STEPS_PER_BLOCK]; AFTER]>,
    pub traits: Traits,
}

/// Those of each output. One that does not walk over pieces has none.
pub(crate) fn places(program: &Program) -> Vec<Sides> {
    let sides = |output: Output| {
        let walks = (output.form, output.method) == (form::LINEAR, method::EXACT);
        [false, true].map(|backward| if walks { side(program, &output, backward) } else { vec![] })
    };
    program.outputs().map(sides).collect()
}

impl Place {
    /// The numbers of the piece at `step`.
    #[cfg(feature = "cuda")]
    pub fn piece(&self, step: usize) -> [f32; AFTER] {
        self.numbers[step / STEPS_PER_BLOCK].map(|numbers| numbers[step % STEPS_PER_BLOCK])
    }
}

fn side(program: &Program, output: &Output, backward: bool) -> Vec<Place> {
    let runs = (0..output.runs.len()).map(|step| output.nth_run(step, backward).1);
    let deepest = runs.clone().max_by_key(|run| run.layers).expect("an output has a run");
    let pattern: Vec<f32> = pieces(program, deepest, backward).map(|it| it.1[FALLS]).collect();
    let empty = |_| Place {
        slots: vec![program.slots_of(deepest)[0]; runs.len()],
        numbers: vec![Default::default(); runs.len().div_ceil(STEPS_PER_BLOCK)],
        traits: Traits::default(),
    };
    let mut places: Vec<Place> = pattern.iter().map(empty).collect();
    for (step, run) in runs.enumerate() {
        let mut free = 0;
        for (layer, (slot, piece)) in pieces(program, run, backward).enumerate() {
            let last = deepest.layers - (run.layers - layer);
            let at = (free..=last).find(|&at| pattern[at] == piece[FALLS]).unwrap_or(free);
            let Place { slots, numbers, traits } = &mut places[at];
            (slots[step], free) = (slot, at + 1);
            for (numbers, number) in numbers[step / STEPS_PER_BLOCK].iter_mut().zip(piece) {
                numbers[step % STEPS_PER_BLOCK] = number;
            }
            traits.rises |= piece[FALLS] == 0.0;
            traits.falls |= piece[FALLS] != 0.0;
            traits.is_late |= piece[BEFORE] > 0.0;
            traits.is_short |= piece[BEFORE] + piece[SAMPLES] < run.samples as f32;
        }
    }
    places
}

/// The slot and the numbers of each piece of `run`, as a walk sees them.
fn pieces(
    program: &Program,
    run: Run,
    backward: bool,
) -> impl Iterator<Item = (u32, [f32; PIECE_WORDS])> {
    let (slots, numbers) = program.pieces_of(run);
    slots.iter().zip(numbers).map(move |(&slot, words)| (slot, oriented(words, backward)))
}
