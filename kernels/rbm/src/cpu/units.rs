//! Element-wise operations on units, in loops that the compiler vectorises.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use crate::engine::Output;
use crate::noise::Noise;
use crate::{Rates, Units};

/// The minimum values in a task. Fewer would not repay handing them to another thread.
const VALUES_PER_TASK: usize = 1 << 16;

/// Initialises `rows` of `columns`, for their weighted sums to be added.
pub(super) fn begin(rows: &mut [f32], columns: usize, biases: &[f32], output: Output) {
    if output == Output::Sum {
        return rows.fill(0.0);
    }
    let (first, rest) = rows.split_at_mut(columns);
    first.iter_mut().zip(biases.iter().cycle()).for_each(|(unit, &bias)| *unit = bias);
    rest.chunks_exact_mut(columns).for_each(|row| row.copy_from_slice(first));
}

/// Applies the activation function, if `output` needs it.
pub(super) fn finish(level: Level, values: &mut [f32], units: Units, output: Output) {
    if (output, units) == (Output::Mean, Units::Binary) {
        dispatch!(level, _ => {
            for value in values {
                *value = sigmoid(*value);
            }
        });
    }
}

/// Replaces means by samples. `which` has the first one's unit, and the stride between units.
pub(super) fn sample(
    level: Level,
    values: &mut [f32],
    which: [usize; 2],
    units: Units,
    noise: Noise,
) {
    dispatch!(level, _ => match units {
        // Each arm gets a loop of its own, so that the first has no call in it.
        Units::Binary => sample_each(values, which, Units::Binary, noise),
        Units::Gaussian => sample_each(values, which, Units::Gaussian, noise),
    });
}

#[inline(always)]
fn sample_each(values: &mut [f32], [first, apart]: [usize; 2], units: Units, noise: Noise) {
    let mut unit = first as u32;
    for value in values {
        *value = noise.sample(units, unit as usize, *value);
        unit = unit.wrapping_add(apart as u32);
    }
}

/// The column sums of some scaled tables together. The phases nearly cancel, so they are in `f64`.
pub(super) fn column_sums(level: Level, tables: &[(f32, &[f32])], columns: usize) -> Vec<f32> {
    // Narrow rows are added several at a time, to fill the vectors.
    let width = 64_usize.next_multiple_of(columns);
    let piece = VALUES_PER_TASK.next_multiple_of(width).max(32 * width);
    let pieces =
        tables.iter().flat_map(|&(scale, table)| table.chunks(piece).map(move |it| (scale, it)));
    let sum = |(scale, piece): (f32, &[f32])| {
        let mut sums = vec![0.0; width];
        dispatch!(level, _ => {
            for row in piece.chunks(width) {
                for (sum, &value) in sums.iter_mut().zip(row) {
                    *sum += f64::from(scale * value);
                }
            }
        });
        sums
    };
    let mut totals = vec![0.0; columns];
    for sums in pieces.collect::<Vec<_>>().into_par_iter().map(sum).collect::<Vec<_>>() {
        for row in sums.chunks(columns) {
            totals.iter_mut().zip(row).for_each(|(total, sum)| *total += sum);
        }
    }
    totals.into_iter().map(|total| total as f32).collect()
}

/// The mean of `left` less `right`.
pub(super) fn mean_gap(left: &[f32], right: &[f32]) -> f32 {
    let mut sums = [0.0; 16];
    for (left, right) in left.chunks(sums.len()).zip(right.chunks(sums.len())) {
        sums.iter_mut().zip(left).zip(right).for_each(|((sum, left), right)| *sum += left - right);
    }
    sums.iter().sum::<f32>() / left.len() as f32
}

/// Takes a step of gradient ascent with momentum, and zeroes `gradients` for the next.
pub(super) fn ascend(
    level: Level,
    values: &mut [f32],
    velocities: &mut [f32],
    gradients: &mut [f32],
    Rates { learning, momentum, decay }: Rates,
) {
    dispatch!(level, _ => {
        for ((value, velocity), gradient) in values.iter_mut().zip(velocities).zip(gradients) {
            let change = momentum * *velocity + learning * (*gradient - decay * *value);
            // A velocity with no gradient, as for a blank pixel, would decay into slow subnormals.
            *velocity = if change.abs() < 1e-30 { 0.0 } else { change };
            (*value, *gradient) = (*value + *velocity, 0.0);
        }
    });
}

#[inline(always)]
fn sigmoid(x: f32) -> f32 {
    // The limit keeps products of two means clear of subnormals.
    1.0 / (1.0 + exp((-x).clamp(-40.0, 40.0)))
}

/// 2ⁿ eʳ, where n is the nearest integer to x / ln 2, and eʳ is a Taylor series.
#[inline(always)]
fn exp(x: f32) -> f32 {
    // Adding this rounds to a whole number, and leaves the exponent of 2ⁿ in the lowest bits.
    const ROUNDER: f32 = (3 << 22 | 127) as f32;
    // The first part of ln 2 has so few bits that n times it is exact.
    const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    let rounded = x * std::f32::consts::LOG2_E + ROUNDER;
    let n = rounded - ROUNDER;
    let r = x - n * LN_2[0] - n * LN_2[1];
    let tail = 1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0)));
    (1.0 + r * (1.0 + r * (0.5 + r * tail))) * f32::from_bits(rounded.to_bits() << 23)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sigmoid_is_within_a_few_roundings() {
        for x in (-40_000..=40_000).map(|step| step as f32 / 1000.0) {
            let exact = 1.0 / (1.0 + f64::from(-x).exp());
            assert!((f64::from(sigmoid(x)) / exact - 1.0).abs() < 4e-7, "at {x}");
        }
        assert!(
            sigmoid(f32::MIN) < 1e-17 && sigmoid(f32::MAX) == 1.0 && sigmoid(f32::NAN).is_nan()
        );
    }
}
