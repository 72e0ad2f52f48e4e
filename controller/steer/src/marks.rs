//! Where one sensor has found something, and what it takes to forget that.
//!
//! A cell's *strength* is from 0, for no mark, to 3. A hit is *confirmed*, and has strength 3, if a
//! neighbouring beam or an earlier mark bears it out. A lone one may be a ghost. It has strength 2, or
//! only 1 if it is so near that anything of note would have met two beams.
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

use crate::bitmap::{columns, odd_bits, scroll};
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
    pub fn confirmed(&self, row: usize) -> u64 {
        let confirmed = |row: usize| self.low[row] & self.high[row];
        match confirmed(2 * row) | confirmed(2 * row + 1) {
            0 => 0,
            marked => odd_bits(marked | marked << 1),
        }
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
    pub fn absorb(&mut self, sight: &Sight, is_beat: bool, mut missed: impl FnMut(usize, usize, Evidence)) {
        // The sight's points are the corners of the cells.
        let (mut seen_below, mut marked_below) = (sight.seen(0), 0);
        for row in 0..POINTS {
            let is_last = row + 1 == POINTS;
            let seen_above = if is_last { 0 } else { sight.seen(row + 1) };
            let (marked, hits, sides) = (self.row(row), sight.hits(row), seen_below & seen_above);
            if is_beat {
                self.low[row] &= self.high[row];
            }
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
            if hits != 0 {
                let near = marked_below | marked | if is_last { 0 } else { self.row(row + 1) };
                let (repeated, [low, high]) =
                    (hits & (near | near << 1 | near >> 1), sight.strengths(row));
                self.low[row] |= low | repeated;
                self.high[row] |= high | repeated;
            }
            (seen_below, marked_below) = (seen_above, marked);
        }
    }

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
