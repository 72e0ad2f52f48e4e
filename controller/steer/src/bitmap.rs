//! Operations on bitmaps that have a word for each row.

use core::ops::{Shl, Shr};

use crate::lanes::LANES;
use crate::vectorised;

/// The indices of the set bits, from the lowest.
#[inline(always)]
pub(crate) fn ones(mut bits: u32) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let index = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        index
    })
}

/// A row, in the words that a 32-bit processor works on.
#[inline(always)]
pub(crate) fn words(row: u128) -> [u32; 4] {
    [row as u32, (row >> 32) as u32, (row >> 64) as u32, (row >> 96) as u32]
}

/// The indices of a row's set bits.
pub(crate) fn columns(row: u128) -> impl Iterator<Item = usize> {
    (0..)
        .step_by(32)
        .zip(words(row))
        .flat_map(|(first, word)| ones(word).map(move |bit| first + bit))
}

/// Fills `rows` with every second bit, from bit 1, of the four words that `words` gives for each.
#[inline(always)]
pub(crate) fn halve<const ROWS: usize>(rows: &mut [u64; ROWS], words: impl Fn(usize) -> [u32; 4]) {
    vectorised!({
        for (row, packed) in rows.iter_mut().enumerate() {
            let words = words(row);
            *packed = 0;
            // Most rows are empty, but a branch would keep a host from vectorising this.
            if LANES == 1 && words[0] | words[1] | words[2] | words[3] == 0 {
                continue;
            }
            for (index, word) in words.into_iter().enumerate() {
                let mut bits = word >> 1 & 0x5555_5555;
                for (shift, mask) in
                    [(1, 0x3333_3333), (2, 0x0f0f_0f0f), (4, 0x00ff_00ff), (8, 0xffff)]
                {
                    bits = (bits | bits >> shift) & mask;
                }
                *packed |= u64::from(bits) << (16 * index);
            }
        }
    });
}

/// Sets the second bit of each pair that has either.
#[inline(always)]
pub(crate) fn paired([a, b, c, d]: [u32; 4]) -> [u32; 4] {
    [a | a << 1, b | b << 1, c | c << 1, d | d << 1]
}

/// Moves the window that `rows` show by so many cells. What comes into it is 0.
pub(crate) fn scroll<T, const SIZE: usize>(rows: &mut [T; SIZE], [right, up]: [i32; 2])
where
    T: Copy + Default + Shl<u32, Output = T> + Shr<u32, Output = T>,
{
    let gone = up.unsigned_abs() as usize;
    if gone >= SIZE || right.unsigned_abs() as usize >= SIZE {
        return rows.fill(T::default());
    }
    // A 32-bit processor shifts a long word far faster by a constant, and the usual step is short.
    match right {
        0 => slide(rows, up, |row| row),
        1 => slide(rows, up, |row| row >> 1),
        2 => slide(rows, up, |row| row >> 2),
        -1 => slide(rows, up, |row| row << 1),
        -2 => slide(rows, up, |row| row << 2),
        3.. => slide(rows, up, |row| row >> right as u32),
        _ => slide(rows, up, |row| row << right.unsigned_abs()),
    }
}

/// Gives each row the value of the one that is `up` rows above it, shifted, or else 0.
#[inline(always)]
fn slide<T: Copy + Default>(rows: &mut [T], up: i32, shifted: impl Fn(T) -> T) {
    let gone = up.unsigned_abs() as usize;
    let kept = rows.len() - gone;
    if up >= 0 {
        (0..kept).for_each(|row| rows[row] = shifted(rows[row + gone]));
        rows[kept..].fill(T::default());
    } else {
        (0..kept).rev().for_each(|row| rows[row + gone] = shifted(rows[row]));
        rows[..gone].fill(T::default());
    }
}

/// Sets every cell within so many `cells` of a set one, also by corners.
pub(crate) fn dilate<const ROWS: usize>(rows: &mut [u64; ROWS], cells: u32) {
    // Each pass doubles the width that has been reached, so far as no gap is left at a border.
    let mut reached = 0;
    while reached < cells.min(ROWS as u32) as usize {
        let step = (reached + 1).min(cells as usize - reached).min(MAX_STEP);
        match step {
            1 => spread::<ROWS, 1>(rows),
            2 => spread::<ROWS, 2>(rows),
            _ => spread::<ROWS, MAX_STEP>(rows),
        }
        reached += step;
    }
}

const MAX_STEP: usize = 3;

/// Sets the eight cells that are `STEP` from each set one. A 32-bit processor shifts far faster by a constant.
fn spread<const ROWS: usize, const STEP: usize>(rows: &mut [u64; ROWS]) {
    for first in 0..STEP {
        let mut below = 0;
        for row in (first..ROWS).step_by(STEP) {
            let column = below | rows[row] | rows.get(row + STEP).unwrap_or(&0);
            below = core::mem::replace(&mut rows[row], column | column << STEP | column >> STEP);
        }
    }
}

/// Sets every cell on the way from a set one to `step` columns and rows from it, and as far back.
pub(crate) fn stretch(rows: &mut [u64], step: [i32; 2]) {
    for done in 0..step[0].abs().max(step[1].abs()) {
        let [right, up] = step.map(|cells| if done < cells.abs() { cells.signum() } else { 0 });
        let mut below = 0;
        for row in 0..rows.len() {
            let (here, above) = (rows[row], *rows.get(row + 1).unwrap_or(&0));
            rows[row] |= match (up, right * up) {
                (0, _) => here << 1 | here >> 1,
                (_, 0) => below | above,
                (_, 1) => below << 1 | above >> 1,
                _ => below >> 1 | above << 1,
            };
            below = here;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_is_dilated_to_a_square_also_at_a_border() {
        for (x, y, cells) in
            (0..4 * 4 * 12).map(|it| ([0, 1, 30, 63][it % 4], [0, 2, 31, 63][it / 4 % 4], it / 16))
        {
            let mut rows = [0; 64];
            rows[y] = 1 << x;
            dilate(&mut rows, cells as u32);
            for (column, row) in (0..64 * 64).map(|it: usize| (it % 64, it / 64)) {
                let is_near = column.abs_diff(x).max(row.abs_diff(y)) <= cells;
                assert_eq!(rows[row] >> column & 1 == 1, is_near, "{x}, {y}, {cells}");
            }
        }
    }

    #[test]
    fn a_cell_is_stretched_to_both_ends_of_a_step_and_stays_near_the_line_between() {
        for step @ [right, up] in (0..49).map(|it| [it % 7 - 3, it / 7 - 3]) {
            let mut rows = [0; 9];
            rows[4] = 1 << 4;
            stretch(&mut rows, step);
            let is_set = |x: i32, y: i32| rows[(4 + y) as usize] >> (4 + x) & 1 == 1;
            assert!(is_set(right, up) && is_set(-right, -up) && is_set(0, 0), "{step:?}");
            for (x, y) in (0..81).map(|it| (it % 9 - 4, it / 9 - 4)).filter(|&(x, y)| is_set(x, y))
            {
                assert!(x.abs() <= right.abs() && y.abs() <= up.abs(), "{step:?}");
                assert!((x * up - y * right).abs() <= 4, "{step:?}: {x}, {y}");
            }
        }
    }
}
