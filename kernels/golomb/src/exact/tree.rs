//! The search tree of partial rulers, its bounds, and a position in it.

use super::cpu;

/// Beyond this a gap may not fit a bitmap.
pub const MAX_ORDER: usize = 17;
/// The maximum marks of a subtree's root. More would give too many subtrees.
const MAX_ROOT: usize = 6;

/// The rulers of one order that are no longer than a limit. The kernel has the same struct.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Tree {
    order: u32,
    /// How many marks a walk's root fixes.
    root: u32,
    limit: u32,
    /// The maximum position of each mark.
    ceilings: [u32; MAX_ORDER],
}

/// A depth-first walk, paused at the last node that it visited. The kernel has the same struct.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Walk {
    pub marks: [u8; MAX_ORDER],
    /// How many of those are placed. None are once the walk has ended.
    pub placed: u8,
}

impl Walk {
    /// The marks that are placed.
    pub fn marks(&self) -> Vec<u32> {
        self.marks[..self.placed.into()].iter().map(|&mark| mark.into()).collect()
    }
}

/// Whether every gap, and every difference that must be tracked, has a bit in a `u128`.
///
/// If two pairs that overlap are equally far apart, then so are two that do not. So only the
/// differences up to half of the length need tracking.
pub fn fits_bitmaps(lengths: &[u32], limit: u32) -> bool {
    let order = lengths.len();
    let widest_gap = |mark: usize| limit.saturating_sub(lengths[mark] + lengths[order - mark]);
    limit / 2 < u128::BITS && (1..order).map(widest_gap).all(|gap| gap < u128::BITS)
}

impl Tree {
    /// The tree of the order that follows those whose optimal `lengths` are given, from order 0.
    ///
    /// Of a ruler and its mirror image, one has its middle in the first half of `limit`. The tree
    /// need hold only that one.
    pub fn new(lengths: &[u32], limit: u32) -> Self {
        assert!(fits_bitmaps(lengths, limit), "the order is limited so that its tree fits");
        let order = lengths.len();
        let middle = (order - 1) / 2;
        // An even order has two middle marks, and this is the bound for the first.
        let half = if order % 2 == 1 { limit / 2 } else { limit.saturating_sub(1) / 2 };
        let mut ceilings = [0; MAX_ORDER];
        for mark in 1..order {
            ceilings[mark] = limit.saturating_sub(lengths[order - mark]);
            if mark <= middle {
                ceilings[mark] =
                    ceilings[mark].min(half.saturating_sub(lengths[middle - mark + 1]));
            }
        }
        Self { order: order as u32, root: (order / 2).min(MAX_ROOT) as u32, limit, ceilings }
    }

    pub fn order(&self) -> usize {
        self.order as usize
    }

    pub fn root(&self) -> usize {
        self.root as usize
    }

    /// The maximum position of the mark with index `mark`, if the one before it is at `previous`.
    pub fn ceiling(&self, mark: usize, previous: u32) -> u32 {
        if 2 * mark == self.order() {
            self.ceilings[mark].min(self.limit.saturating_sub(previous))
        } else {
            self.ceilings[mark]
        }
    }

    /// A walk for each subtree, in dictionary order, which puts the largest first.
    pub fn roots(&self) -> impl Iterator<Item = Walk> + Send + use<> {
        let top = Self { order: self.root, root: 1, limit: u32::MAX, ceilings: self.ceilings };
        let next = move |walk: &Walk| {
            let mut walk = *walk;
            cpu::advance(&top, &mut walk, u32::MAX);
            (walk.placed > 0).then_some(walk)
        };
        let start = Walk { marks: [0; MAX_ORDER], placed: 1 };
        std::iter::successors(Some(start), next).filter(move |walk| walk.placed == top.order as u8)
    }

    /// Roughly what share of the roots come before `root`: those with a smaller first gap.
    pub fn share_before(&self, root: &Walk) -> f64 {
        let room = f64::from(self.ceilings[self.root() - 1].max(1));
        let taken = f64::from(root.marks[1].saturating_sub(1)) / room;
        1.0 - (1.0 - taken).powi(self.root as i32 - 1)
    }
}
