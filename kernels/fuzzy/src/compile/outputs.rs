//! Compiles an output: its sets as pieces or as a table, or else its values.

use std::collections::HashMap;
use std::ops::Range;

use super::pieces::{Cut, Layer, Piece, Sampled};
use super::{MAX_SLOPE, Sections, Set, bits};
use crate::program::codes::{form, method};
use crate::program::{PIECE_WORDS, RUN_SAMPLES, Run};
use crate::{Defuzzifier, Inference, Reducer, SNorm, TNorm, Variable};

impl Sections {
    /// Adds an output that aggregates `sets`. For a weighted one, `values` has the slots of each
    /// consequent's level and of its ends.
    pub(super) fn add_output(
        &mut self,
        output: &Variable,
        sets: &[Set],
        values: Option<&[u32]>,
        is_type_1: bool,
    ) {
        let inference @ Inference { implication, aggregation, defuzzifier, .. } = output.inference;
        let (first_run, first_blend) = (self.runs.len(), self.blends.len());
        let (method, parameters) = method_of(output, is_type_1);
        let (form, samples, depth) = if let Some(slots) = values {
            self.add_run(1, slots.iter().map(|&slot| (0, slot)));
            (form::WEIGHTED, 1, 0)
        } else {
            let grades = sets.iter().map(|set| output.sample(set.term, set.is_complement));
            let sampled = Sampled::new(grades.collect(), inference.samples, is_type_1);
            let slots: Vec<u32> = sets.iter().map(|set| set.slot).collect();
            let mut terms = output.terms().iter();
            let is_straight = terms.all(|it| it.upper.is_straight() && it.lower.is_straight());
            let is_classic = (implication, aggregation, defuzzifier)
                == (TNorm::Minimum, SNorm::Maximum, Defuzzifier::Centroid);
            match (is_straight && is_classic).then(|| sampled.cut()).flatten() {
                Some(cuts) => {
                    (form::LINEAR, inference.samples, self.add_pieces(&sampled, &slots, &cuts))
                }
                None => {
                    self.add_table(&sampled, &slots, &inference);
                    (form::TABULATED, inference.samples, 0)
                }
            }
        };
        let (runs, blends) = (self.runs.len() - first_run, self.blends.len() - first_blend);
        self.outputs
            .extend([samples, depth, first_run, runs, first_blend, blends].map(|n| n as u32));
        self.outputs.extend([form | method << 16, implication as u32 | (aggregation as u32) << 16]);

        let is_clamped = inference.clamps || defuzzifier == Defuzzifier::InterpolatedBisector;
        let limits =
            if is_clamped { [output.min, output.max] } else { [f32::MIN.into(), f32::MAX.into()] };
        let scale = [&output.grid()[..], &limits, &parameters, &[output.default_value()]];
        self.scales.extend(scale.concat().into_iter().map(bits));
    }

    /// Returns the maximum number of pieces in a run.
    fn add_pieces(&mut self, sampled: &Sampled, sets: &[u32], cuts: &[Cut<Piece>]) -> usize {
        let first_slot = self.slots as usize;
        let mut levels = Levels { sets, first_slot, blends: Vec::new(), known: HashMap::new() };
        for Cut { samples, parts } in cuts {
            let layers = parts.iter().map(|piece| (piece.layer.bound, levels.of(piece)));
            self.add_run(samples.len(), layers);
            self.table
                .extend(parts.iter().flat_map(|piece| numbers(sampled, piece, samples)).map(bits));
        }
        self.blends.extend(levels.blends);
        cuts.iter().map(|cut| cut.parts.len()).max().unwrap_or(0)
    }

    fn add_table(&mut self, sampled: &Sampled, sets: &[u32], inference: &Inference) {
        for start in (0..inference.samples).step_by(RUN_SAMPLES) {
            let samples = RUN_SAMPLES.min(inference.samples - start);
            let row = |layer: Layer| {
                let mut row = [0; RUN_SAMPLES];
                for (word, sample) in row.iter_mut().zip(start..start + samples) {
                    *word = bits(sampled.grade(layer, sample));
                }
                // Grades are not negative, so their bits are in the same order as they are.
                let grades = row[..samples].iter();
                let extremes =
                    grades.fold([u32::MAX, 0], |[a, b], &bits| [a.min(bits), b.max(bits)]);
                (extremes[1] > 0).then_some((layer, extremes, row))
            };
            let mut rows: Vec<_> = sampled.layers().filter_map(row).collect();
            if inference.aggregation == SNorm::Maximum {
                rows.sort_by_cached_key(|&(layer, [_, top], _)| {
                    std::cmp::Reverse((layer.bound, top))
                });
            }
            self.add_run(
                samples,
                rows.iter().map(|(layer, ..)| (layer.bound, sets[layer.term] + layer.bound as u32)),
            );
            self.table.extend(rows.iter().flat_map(|&(_, extremes, _)| extremes));
            self.align_table();
            self.table.extend(rows.iter().flat_map(|(.., row)| row));
        }
    }

    /// Adds a run whose numbers come next in the table. Each layer has its bound and its slot.
    fn add_run(&mut self, samples: usize, layers: impl Iterator<Item = (usize, u32)>) {
        self.align_table();
        let mut run = Run {
            samples,
            lowers: 0,
            first_layer: self.layers.len(),
            layers: 0,
            numbers: self.table.len(),
        };
        for (bound, slot) in layers {
            self.layers.push(slot);
            (run.layers, run.lowers) = (run.layers + 1, run.lowers + bound);
        }
        self.runs.push(run.pack());
    }
}

/// The code and the parameters of an output's method.
fn method_of(output: &Variable, is_type_1: bool) -> (u32, [f64; 2]) {
    let [first, _, step] = output.grid();
    let zero = (-first / step).clamp(0.0, output.inference.samples as f64);
    let code = match (output.inference.defuzzifier, output.inference.reducer) {
        (Defuzzifier::FirstMaximum, _) => return (method::EXTREME_MAXIMUM, [0.0, 1.0]),
        (Defuzzifier::LastMaximum, _) => return (method::EXTREME_MAXIMUM, [0.0, -1.0]),
        (Defuzzifier::InnermostMaximum, _) => return (method::EXTREME_MAXIMUM, [zero, 1.0]),
        (Defuzzifier::OutermostMaximum, _) => return (method::EXTREME_MAXIMUM, [zero, -1.0]),
        (Defuzzifier::MeanOfMaxima, _) => method::MEAN_OF_MAXIMA,
        (Defuzzifier::MiddleOfFirstMaximum, _) => method::MIDDLE_OF_FIRST_MAXIMUM,
        (Defuzzifier::Bisector, _) => method::BISECTOR,
        (Defuzzifier::InterpolatedBisector, _) => method::INTERPOLATED_BISECTOR,
        (Defuzzifier::WeightedSum, _) => method::WEIGHTED_SUM,
        (_, Reducer::Bmm { lower, upper }) => return (method::BMM, [lower, upper]),
        // With no uncertainty the interval is a point, which needs no walk.
        (_, Reducer::Exact) if !is_type_1 => method::EXACT,
        (_, Reducer::Exact | Reducer::NieTan) => method::NIE_TAN,
    };
    (code, [0.0; 2])
}

/// The numbers of a piece of the run over `run`.
fn numbers(sampled: &Sampled, piece: &Piece, run: &Range<usize>) -> [f64; PIECE_WORDS] {
    let Piece { layer, samples, hidden_by } = piece;
    let (left, right) =
        (sampled.grade(*layer, samples.start), sampled.grade(*layer, samples.end - 1));
    let rise = (right - left).abs() / (samples.len() - 1).max(1) as f64;
    let sign = if hidden_by.is_empty() == (layer.bound == 0) { 1.0 } else { -1.0 };
    let [count, before, after] =
        [samples.len(), samples.start - run.start, run.end - samples.end].map(|n| n as f64);
    let [low, rise, per_rise] =
        [left.min(right), rise, rise.recip().min(MAX_SLOPE)].map(|number| sign * number);
    [low, rise, per_rise, count, sign, (right < left).into(), before, after]
}

/// The slots of one output's levels, and the blends of them that its negative pieces need.
struct Levels<'a> {
    /// The slot of each set.
    sets: &'a [u32],
    first_slot: usize,
    blends: Vec<[u32; 3]>,
    known: HashMap<[u32; 3], u32>,
}

impl Levels<'_> {
    fn slot(&self, layer: Layer) -> u32 {
        self.sets[layer.term] + layer.bound as u32
    }

    /// The slot of the level that clips `piece`.
    fn of(&mut self, piece: &Piece) -> u32 {
        let own = self.slot(piece.layer);
        let higher: Vec<u32> =
            piece.hidden_by.iter().map(|&term| self.slot(Layer { term, ..piece.layer })).collect();
        let cover = higher.into_iter().reduce(|a, b| self.blend(a, b, false));
        cover.map_or(own, |cover| self.blend(own, cover, true))
    }

    fn blend(&mut self, a: u32, b: u32, is_min: bool) -> u32 {
        *self.known.entry([a.min(b), a.max(b), is_min.into()]).or_insert_with_key(|&blend| {
            self.blends.push(blend);
            (self.first_slot + self.blends.len() - 1) as u32
        })
    }
}
