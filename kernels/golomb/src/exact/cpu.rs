//! A walk with its differences in bitmaps, so that a node costs a few shifts. `walk.cu` mirrors it.

use super::{MAX_ORDER, Tree, Walk};

/// A partial ruler, as sets of distances.
#[derive(Clone, Copy, Default)]
struct Node {
    /// From the last mark back to each of the others.
    behind: u128,
    /// Between any two marks.
    used: u128,
    /// From the last mark on to each position that would repeat a difference.
    barred: u128,
    /// From the last mark on to each position that is yet to be tried.
    open: u128,
}

/// The distances from 1 to `max`, as far as there are bits.
fn up_to(max: u32) -> u128 {
    (u128::MAX >> (u128::BITS - 1).saturating_sub(max)) & !1
}

impl Node {
    /// This ruler with a mark `gap` further on, which leaves `room` for the one after it.
    fn child(&self, gap: u32, room: u32) -> Self {
        let behind = (self.behind | 1) << gap;
        let used = self.used | behind;
        let barred = self.barred >> gap | used;
        Self { behind, used, barred, open: up_to(room) & !barred }
    }
}

/// The same as [`super::reference::advance`].
pub fn advance(tree: &Tree, walk: &mut Walk, mut budget: u32) {
    let room = |placed: usize, last: u8| match u32::from(last) {
        last if placed < tree.order() => tree.ceiling(placed, last).saturating_sub(last),
        _ => 0,
    };
    let (marks, mut placed) = (&mut walk.marks, usize::from(walk.placed));
    if placed == 0 {
        return;
    }
    let mut stack = [Node::default(); MAX_ORDER];
    let mut node = Node { open: up_to(room(1, 0)), ..Node::default() };
    for mark in 1..placed {
        let gap = u32::from(marks[mark] - marks[mark - 1]);
        stack[mark] = Node { open: node.open & !up_to(gap), ..node };
        node = node.child(gap, room(mark + 1, marks[mark]));
    }

    loop {
        while node.open == 0 {
            if placed == tree.root() {
                walk.placed = 0;
                return;
            }
            placed -= 1;
            node = stack[placed];
        }
        let gap = node.open.trailing_zeros();
        node.open &= node.open - 1;
        marks[placed] = marks[placed - 1] + gap as u8;
        budget -= 1;
        if budget == 0 || placed + 1 == tree.order() {
            walk.placed = placed as u8 + 1;
            return;
        }
        // Most nodes are leaves, and those need not touch the stack.
        let child = node.child(gap, room(placed + 1, marks[placed]));
        if child.open != 0 {
            stack[placed] = std::mem::replace(&mut node, child);
            placed += 1;
        }
    }
}
