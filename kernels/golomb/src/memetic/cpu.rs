//! Scores a mark's moves to 64 places at once, from histograms of bytes. `tabu.cu` mirrors it.
//!
//! A new mark at a free place p would add this many pairs of equal differences, where m runs over
//! its ruler's marks:
//!
//! ```text
//! added(p) = Σ all(p − m) + middles(p)
//! ```
//!
//! If the mark at x is taken away first, every pair that has x in it goes too, which leaves:
//!
//! ```text
//! added(p) − all(p − x) − own(p − x) − sums(p + x) + [2x − p is a mark] − [2p − x is a mark]
//! ```
//!
//! So one sum serves every mark, and each then needs five loads, whatever the order. Each table is
//! laid out so that the entries for consecutive p are consecutive.
//!
//! Bytes are wide enough, since the limit is never less than the number of differences. A count is
//! then about 1, and a sum about the order.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

use super::tabu::{MAX_ORDER, Move, MoveScorer, TabuList};
use super::{Member, Tabu};
use crate::rulers::differences;

const LANES: usize = 64;
/// What `added` holds at a place that is barred. It leaves room for the one term that is positive.
pub(crate) const BARRED: u8 = u8::MAX - 1;

pub fn improve(tabu: &Tabu, member: &mut Member) {
    dispatch!(Level::new(), simd => tabu.run(Tables::new(simd, tabu, &member.marks), member));
}

/// Histograms of all the rulers' differences, and of the marks of the one ruler that is in focus.
struct Tables<S> {
    simd: S,
    order: usize,
    places: usize,
    /// The places, rounded up to whole vectors.
    width: usize,
    marks: Vec<u32>,
    focus: usize,
    /// How often any ruler has the difference ±d, at `width` ± d.
    all: Vec<u8>,
    /// Likewise for the one in focus.
    own: Vec<u8>,
    /// How many ordered pairs of its marks have each sum. A mark pairs with itself too.
    sums: Vec<u8>,
    /// How many pairs of its marks each place is midway between.
    middles: Vec<u8>,
    /// 1 at 2 `width` − m for each of its marks m.
    mirrored: Vec<u8>,
    /// 1 at `width` / 2 + m / 2, for its even marks and for its odd ones.
    halved: [Vec<u8>; 2],
    added: Vec<u8>,
}

fn bump(count: &mut u8, by: i8) {
    *count = count.wrapping_add_signed(by);
}

impl<S: Simd> Tables<S> {
    fn new(simd: S, tabu: &Tabu, marks: &[u32]) -> Self {
        let (order, places) = (tabu.shape().order, tabu.limit as usize + 1);
        let width = places.next_multiple_of(LANES);
        let table = |widths: usize| vec![0; widths * width];
        let mut tables = Self {
            simd,
            order,
            places,
            width,
            marks: marks.into(),
            focus: 0,
            all: table(2),
            own: table(2),
            sums: table(2),
            middles: table(1),
            mirrored: table(3),
            halved: [table(2), table(2)],
            added: table(1),
        };
        for difference in marks.chunks(order).flat_map(differences) {
            bump(&mut tables.all[width + difference as usize], 1);
            bump(&mut tables.all[width - difference as usize], 1);
        }
        tables.count_focus(1);
        tables
    }

    fn ruler(&self, ruler: usize) -> &[u32] {
        &self.marks[ruler * self.order..][..self.order]
    }

    /// Counts the focused ruler's mark `index` in or out, with its pairs with the first `others`.
    /// `all` changes by `in_all`, and the other tables by `sign`.
    #[inline(always)]
    fn count(&mut self, index: usize, others: usize, sign: i8, in_all: i8) {
        let (marks, width) = (&self.marks[self.focus * self.order..], self.width);
        let (all, own, sums) = (&mut self.all[..], &mut self.own[..], &mut self.sums[..]);
        let (middles, mark) = (&mut self.middles[..], marks[index] as usize);
        for other in marks[..others].iter().map(|&other| other as usize) {
            if other != mark {
                for at in [width + mark - other, width + other - mark] {
                    bump(&mut all[at], in_all);
                    bump(&mut own[at], sign);
                }
                let sum = mark + other;
                bump(&mut sums[sum], 2 * sign);
                bump(&mut middles[sum / 2], sign * i8::from(sum.is_multiple_of(2)));
            }
        }
        bump(&mut sums[2 * mark], sign);
        bump(&mut self.mirrored[2 * width - mark], sign);
        bump(&mut self.halved[mark % 2][width / 2 + mark / 2], sign);
    }

    fn count_focus(&mut self, sign: i8) {
        (0..self.order).for_each(|index| self.count(index, index, sign, 0));
    }

    fn focus_on(&mut self, ruler: usize) {
        if ruler != self.focus {
            self.count_focus(-1);
            self.focus = ruler;
            self.count_focus(1);
        }
    }

    fn has_repeat(&self, ruler: usize) -> bool {
        differences(self.ruler(ruler)).any(|apart| self.all[self.width + apart as usize] > 1)
    }

    #[inline(always)]
    fn load(&self, table: &[u8], at: usize) -> u8x64<S> {
        u8x64::from_slice(self.simd, &table[at..at + LANES])
    }

    /// The best of `best` and the moves of the ruler in focus.
    #[inline(always)]
    fn best_in_focus(&mut self, tabu_list: &TabuList, mut best: Move) -> Move {
        let (width, first) = (self.width, self.focus * self.order);
        for start in (0..width).step_by(LANES) {
            let mut added = self.load(&self.middles, start);
            for &mark in self.ruler(self.focus) {
                added += self.load(&self.all, width + start - mark as usize);
            }
            added.store_slice(&mut self.added[start..start + LANES]);
        }
        // At a mark, the sum has counted each of the mark's own differences. It has also counted a
        // pair that the mark is midway between twice, and then once more in `middles`.
        let mut reliefs = [0; MAX_ORDER];
        for (relief, &mark) in reliefs.iter_mut().zip(&self.marks[first..first + self.order]) {
            let added = std::mem::replace(&mut self.added[mark as usize], BARRED);
            let middles = self.middles[mark as usize];
            *relief = i32::from(added) - (self.order as i32 - 1) - 2 * i32::from(middles);
        }
        tabu_list.tabu_places(self.focus).for_each(|place| self.added[place as usize] = BARRED);
        self.added[self.places..].fill(BARRED);

        for (mark, relief) in (first..first + self.order).zip(reliefs) {
            if relief == 0 || tabu_list.last_moved == Some(mark) {
                continue;
            }
            let x = self.marks[mark] as usize;
            for start in (0..width).step_by(LANES) {
                let scores = self.load(&self.added, start)
                    + self.load(&self.mirrored, 2 * width + start - 2 * x)
                    - self.load(&self.all, width + start - x)
                    - self.load(&self.own, width + start - x)
                    - self.load(&self.sums, start + x)
                    - self.load(&self.halved[x % 2], width / 2 + start - x.div_ceil(2));
                let most = (best.change() + relief).clamp(0, BARRED.into()) as u8;
                if scores.simd_le(most).any_true() {
                    let least = scores.reduce_min();
                    let mut lanes = scores.simd_eq(least).to_bitmask();
                    while lanes != 0 {
                        let place = start as u32 + lanes.trailing_zeros();
                        best = best.min(tabu_list.rate(mark, place, i32::from(least) - relief));
                        lanes &= lanes - 1;
                    }
                }
            }
        }
        best
    }
}

impl<S: Simd> MoveScorer for Tables<S> {
    fn marks(&self) -> &[u32] {
        &self.marks
    }

    fn cost(&self) -> u32 {
        let counts = self.all[self.width..].iter().map(|&count| u32::from(count));
        counts.map(|count| count * count.saturating_sub(1) / 2).sum()
    }

    #[inline(always)]
    fn best_move(&mut self, tabu_list: &TabuList) -> Move {
        let (rulers, mut best) = (self.marks.len() / self.order, Move::NONE);
        for ruler in 0..rulers {
            if ruler == self.focus || self.has_repeat(ruler) {
                self.focus_on(ruler);
                best = self.best_in_focus(tabu_list, best);
            }
        }
        best
    }

    fn shift(&mut self, mark: usize, place: u32) {
        self.focus_on(mark / self.order);
        let index = mark % self.order;
        self.count(index, self.order, -1, -1);
        self.marks[mark] = place;
        self.count(index, self.order, 1, 1);
    }
}
