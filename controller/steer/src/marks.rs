//! Where one sensor has found something, and what it takes to forget that.
//!
//! A cell's *strength* is from 0, for no mark, to 3. A hit is *confirmed*, and has strength 3, if a
//! neighbouring beam bears it out. A lone one may be a ghost. It has strength 2, or only 1 if it is so
//! near that anything of note would have met two beams. A mark in or beside its cell adds 1. So it takes
//! three near ghosts to confirm a mark, which no return would then never erase.
//!
//! Seeing past a cell takes 1 away, but only as far as the sweep could have found the thing again.
//! Weak evidence counts only on a *beat*, which comes after enough beams to find something dark.
//!
//! | [`Evidence`] | Strength 3 | 2 | 1 |
//! |---|---|---|---|
//! | `Empty` | each sweep | each sweep | each sweep |
//! | `Sparse` | each beat | each beat | each beat |
//! | `Dark` | never | each beat | each beat |
//! | `Blind`, or none | never | never | each beat |

use crate::bitmap::{columns, halve, paired, scroll, words};
use crate::sight::{Evidence, POINTS, Sight};

/// The low and the high bit of each cell's strength.
#[derive(Clone, Debug)]
pub(crate) struct Marks {
    low: [u128; POINTS],
    high: [u128; POINTS],
}

impl Marks {
    pub const NONE: Self = Self { low: [0; _], high: [0; _] };

    /// The cells of `row` that are marked.
    #[inline]
    pub fn row(&self, row: usize) -> u128 {
        self.low[row] | self.high[row]
    }

    /// The cells twice as large that hold a confirmed mark.
    #[inline(always)]
    pub fn confirmed(&self) -> [u64; POINTS / 2] {
        let (mut rows, confirmed) = ([0; _], |row: usize| self.low[row] & self.high[row]);
        halve(
            &mut rows,
            #[inline(always)]
            |row| paired(words(confirmed(2 * row) | confirmed(2 * row + 1))),
        );
        rows
    }

    pub fn scroll(&mut self, shift: [i32; 2]) {
        scroll(&mut self.low, shift);
        scroll(&mut self.high, shift);
    }

    pub fn remove(&mut self, column: usize, row: usize) {
        self.low[row] &= !(1 << column);
        self.high[row] &= !(1 << column);
    }

    /// Weakens the marks that `sight` has seen past, and adds its hits. Each confirmed mark that it
    /// missed, and could not disprove, goes to `missed`.
    #[inline(never)]
    pub fn absorb(
        &mut self,
        sight: &Sight,
        is_beat: bool,
        mut missed: impl FnMut(usize, usize, Evidence),
    ) {
        // Hits are borne out by the marks as they were before this sweep.
        let mut marked_below = 0;
        for row in 0..POINTS {
            let (marked, hits) = (self.row(row), sight.hits(row));
            if marked | hits == 0 {
                marked_below = 0;
                continue;
            }
            if is_beat {
                self.low[row] &= self.high[row];
            }
            // The sight's points are the corners of the cells.
            if marked & !hits != 0 && row + 1 < POINTS {
                let sides = sight.seen(row) & sight.seen(row + 1);
                let passed = self.row(row) & !hits & sides & sides >> 1;
                if passed != 0 {
                    self.weaken(row, passed, is_beat, |column, is_confirmed| {
                        let evidence = sight.evidence(column, row);
                        if is_confirmed && evidence != Evidence::Empty {
                            missed(column, row, evidence);
                        }
                        evidence
                    });
                }
            }
            if hits != 0 {
                let above = if row + 1 < POINTS { self.row(row + 1) } else { 0 };
                let (near, [low, high]) = (marked_below | marked | above, sight.strengths(row));
                let repeated = hits & (near | near << 1 | near >> 1);
                let (low, high) = (self.low[row] | low, self.high[row] | high);
                self.low[row] = low & !repeated | high & repeated;
                self.high[row] = high | repeated;
            }
            marked_below = marked;
        }
    }

    #[inline(never)]
    fn weaken(
        &mut self,
        row: usize,
        passed: u128,
        is_beat: bool,
        mut evidence: impl FnMut(usize, bool) -> Evidence,
    ) {
        let (confirmed, mut weakened) = (self.low[row] & self.high[row], 0);
        for column in columns(passed) {
            let bit = 1 << column;
            let is_weakened = match evidence(column, confirmed & bit != 0) {
                Evidence::Empty => true,
                Evidence::Sparse => is_beat,
                Evidence::Dark => is_beat && confirmed & bit == 0,
                Evidence::Blind => false,
            };
            weakened |= if is_weakened { bit } else { 0 };
        }
        self.high[row] &= self.low[row] | !weakened;
        self.low[row] ^= weakened;
    }
}

#[cfg(test)]
mod tests {
    use core::array::from_fn;

    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::sight::tests::rough_sight;

    impl Marks {
        /// Each cell has any strength.
        pub fn random(rng: &mut ChaCha8Rng) -> Self {
            Self { low: rng.random(), high: rng.random() }
        }

        /// Confirmed marks in just these cells.
        pub fn of(rows: [u128; POINTS]) -> Self {
            Self { low: rows, high: rows }
        }

        fn strength(&self, column: usize, row: usize) -> u8 {
            let bit =
                |rows: &[u128]| rows.get(row).map_or(0, |it| it.unbounded_shr(column as u32) & 1);
            (bit(&self.low) + 2 * bit(&self.high)) as u8
        }
    }

    #[test]
    fn each_cell_changes_as_the_table_says() {
        let (rng, sight) = (&mut ChaCha8Rng::seed_from_u64(1), rough_sight());
        let hits = Marks {
            low: from_fn(|it| sight.strengths(it)[0]),
            high: from_fn(|it| sight.strengths(it)[1]),
        };
        let seen = Marks::of(from_fn(|row| sight.seen(row)));
        for is_beat in [false, true] {
            // Marks are sparse, so that some hits have none beside them.
            let (mut old, kept) = (Marks::random(rng), [(); 2].map(|()| Marks::random(rng)));
            for row in 0..POINTS {
                let kept = kept[0].low[row] & kept[0].high[row] & kept[1].low[row];
                (old.low[row], old.high[row]) = (old.low[row] & kept, old.high[row] & kept);
            }
            let (mut new, mut missed) = (old.clone(), Marks::NONE);
            new.absorb(&sight, is_beat, |column, row, _| missed.low[row] |= 1 << column);
            for (x, y) in (0..POINTS * POINTS).map(|cell| (cell % POINTS, cell / POINTS)) {
                let (was, hit) = (old.strength(x, y), hits.strength(x, y));
                let is_passed =
                    hit == 0 && (0..4).all(|it| seen.strength(x + it % 2, y + it / 2) > 0);
                let evidence = (is_passed && was > 0).then(|| sight.evidence(x, y));
                let is_weakened = match (evidence, was) {
                    (Some(Evidence::Empty), _) => true,
                    (Some(Evidence::Sparse), _) | (Some(Evidence::Dark), 2) | (_, 1) => is_beat,
                    _ => false,
                };
                let is_near = |it: usize| {
                    old.strength((x + it % 3).wrapping_sub(1), (y + it / 3).wrapping_sub(1)) > 0
                };
                let expected = match hit {
                    0 => was - u8::from(is_weakened),
                    _ if (0..9).any(is_near) => 3.min(1 + hit.max(was)),
                    _ => hit,
                };
                assert_eq!(new.strength(x, y), expected, "{x}, {y}: {was}, {evidence:?}");
                let is_missed = was == 3 && evidence.is_some_and(|it| it != Evidence::Empty);
                assert_eq!(missed.strength(x, y) > 0, is_missed);
            }
        }
    }

    #[test]
    fn a_lone_hit_in_any_row_is_borne_out_by_marks_above_and_below_it() {
        let hit = |row| crate::sight::tests::lone_hits(7, &[row as u8]);
        for (row, marked) in [(0, [1, 1]), (9, [8, 9]), (9, [9, 10]), (9, [8, 10]), (127, [126; 2])]
        {
            let mut marks = Marks::of(from_fn(|it| u128::from(marked.contains(&it)) << 8));
            marks.absorb(&hit(row), false, |_, _, _| {});
            assert_eq!(marks.strength(7, row), 2, "{row}, {marked:?}");
        }
    }

    #[test]
    fn a_large_cell_is_confirmed_if_any_of_its_four_is_and_one_can_be_removed() {
        let mut marks = Marks::random(&mut ChaCha8Rng::seed_from_u64(2));
        for (x, y) in (0..64 * 64).map(|cell| (cell % 64, cell / 64)) {
            let expected = (0..4).any(|it| marks.strength(2 * x + it % 2, 2 * y + it / 2) == 3);
            assert_eq!(marks.confirmed()[y] >> x & 1 == 1, expected);
        }
        let old = marks.clone();
        (0..POINTS).for_each(|row| marks.remove(row, row));
        for (x, y) in (0..POINTS * POINTS).map(|cell| (cell % POINTS, cell / POINTS)) {
            assert_eq!(marks.strength(x, y), if x == y { 0 } else { old.strength(x, y) });
        }
    }
}
