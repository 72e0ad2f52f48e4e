//! The rules of the tabu search, which every back end follows move for move.
//!
//! An iteration makes the best move of one mark to a free place, even if that raises the cost. Only
//! a mark that has a repeated difference may move, but not the one that moved last, and not to a
//! place that was recently vacated.

use super::Member;
use crate::rulers::Shape;

pub(crate) const PLACE_BITS: u32 = 11;
/// The bits of a move's mark and place together.
pub(crate) const NAME_BITS: u32 = 8 + PLACE_BITS;
pub const MAX_LIMIT: u32 = (1 << PLACE_BITS) - 1;
/// A warp has a thread for each mark of a ruler.
pub const MAX_ORDER: usize = 32;
/// No move lowers the cost by this much.
pub(crate) const BIAS: i32 = 1024;
/// No move is made that raises the cost by this much. Back ends bar a place by giving it more.
pub(crate) const MAX_RISE: i32 = 100;
/// The tabu list's size. Each move overwrites a random entry, since a fixed tenure can cycle.
pub(crate) const SLOTS: usize = 4;

/// A search's size. The kernel has the same struct.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Tabu {
    order: u32,
    rulers: u32,
    /// The maximum position of a mark.
    pub limit: u32,
    iterations: u32,
}

/// A move, ordered so that the better is less. It packs its change of the cost above its mark and
/// its place, which are scrambled to break ties at random.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Move(u32);

impl Move {
    /// The sentinel for no move: the smallest that is too bad to make.
    pub const NONE: Self = Self(((BIAS + MAX_RISE) as u32) << NAME_BITS);

    pub fn change(self) -> i32 {
        (self.0 >> NAME_BITS) as i32 - BIAS
    }
}

/// One iteration's tabu restrictions.
#[derive(Default)]
pub struct TabuList {
    /// The mark that moved last.
    pub last_moved: Option<usize>,
    /// The tabu list: each a ruler and a place that it vacated.
    left: [Option<(usize, u32)>; SLOTS],
    scramble: u32,
}

impl TabuList {
    pub fn tabu_places(&self, ruler: usize) -> impl Iterator<Item = u32> {
        self.left.iter().flatten().filter(move |left| left.0 == ruler).map(|left| left.1)
    }

    /// The move of the mark with index `mark` to `place`.
    pub fn rate(&self, mark: usize, place: u32, change: i32) -> Move {
        let name = (mark as u32) << PLACE_BITS | place;
        Move(((BIAS + change) as u32) << NAME_BITS | name ^ self.scramble)
    }

    fn mark_and_place(&self, chosen: Move) -> (usize, u32) {
        let name = (chosen.0 ^ self.scramble) % (1 << NAME_BITS);
        ((name >> PLACE_BITS) as usize, name & MAX_LIMIT)
    }
}

/// A back end's histogram of a member's differences.
pub trait MoveScorer {
    fn marks(&self) -> &[u32];
    /// How many pairs of differences are equal.
    fn cost(&self) -> u32;
    /// The best of [`Move::NONE`] and the moves that `tabu_list` allows.
    fn best_move(&mut self, tabu_list: &TabuList) -> Move;
    fn shift(&mut self, mark: usize, place: u32);
}

/// Steps the generator that the kernel has too: PCG's 32-bit one, with its RXS-M-XS output.
fn draw(state: &mut u32) -> u32 {
    *state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
    let word = (*state >> ((*state >> 28) + 4) ^ *state).wrapping_mul(277_803_737);
    word >> 22 ^ word
}

impl Tabu {
    pub fn new(shape: Shape, limit: u32, iterations: u32) -> Self {
        let fits = shape.order <= MAX_ORDER && shape.marks() <= 1 << (NAME_BITS - PLACE_BITS);
        assert!(fits && limit <= MAX_LIMIT, "the settings are limited so that a move fits");
        Self { order: shape.order as u32, rulers: shape.rulers as u32, limit, iterations }
    }

    pub fn shape(&self) -> Shape {
        Shape { order: self.order as usize, rulers: self.rulers as usize }
    }

    /// Searches from `scorer`, and leaves in `member` the last of the best states that it saw.
    ///
    /// It is inlined so that the board's SIMD is compiled for the caller's instruction set.
    #[inline(always)]
    pub fn run(&self, mut scorer: impl MoveScorer, member: &mut Member) {
        let (mut tabu_list, mut state, mut cost) =
            (TabuList::default(), member.seed, scorer.cost());
        member.cost = cost;
        for _ in 0..self.iterations {
            if cost == 0 {
                break;
            }
            let random = draw(&mut state);
            let slot = (random >> NAME_BITS) as usize % SLOTS;
            tabu_list.scramble = random % (1 << NAME_BITS);
            let chosen = scorer.best_move(&tabu_list);
            if chosen == Move::NONE {
                (tabu_list.last_moved, tabu_list.left[slot]) = (None, None);
                continue;
            }
            let (mark, place) = tabu_list.mark_and_place(chosen);
            tabu_list.last_moved = Some(mark);
            tabu_list.left[slot] = Some((mark / self.order as usize, scorer.marks()[mark]));
            scorer.shift(mark, place);
            cost = cost.saturating_add_signed(chosen.change());
            if cost <= member.cost {
                member.cost = cost;
                member.marks.copy_from_slice(scorer.marks());
            }
        }
    }
}
