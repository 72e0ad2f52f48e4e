//! A walk that tests each position against a list of differences. It defines the right answer.

use super::{Tree, Walk};
use crate::rulers::differences;

/// Advances `walk` until it has visited `budget` nodes, has a whole ruler, or has ended.
pub fn advance(tree: &Tree, walk: &mut Walk, budget: u32) {
    let mut marks = walk.marks();
    let mut is_used = [false; 1 << u8::BITS];
    differences(&marks).for_each(|difference| is_used[difference as usize] = true);

    let (mut visited, mut after) = (0, 0);
    while marks.len() >= tree.root() {
        let last = marks[marks.len() - 1];
        let ceiling = if marks.len() < tree.order() { tree.ceiling(marks.len(), last) } else { 0 };
        let is_free = |place: &u32| marks.iter().all(|mark| !is_used[(place - mark) as usize]);
        if let Some(place) = (after.max(last) + 1..=ceiling).find(is_free) {
            marks.iter().for_each(|mark| is_used[(place - mark) as usize] = true);
            marks.push(place);
            (visited, after) = (visited + 1, 0);
            if visited == budget || marks.len() == tree.order() {
                walk.marks.iter_mut().zip(&marks).for_each(|(kept, &mark)| *kept = mark as u8);
                walk.placed = marks.len() as u8;
                return;
            }
        } else {
            marks.pop();
            marks.iter().for_each(|mark| is_used[(last - mark) as usize] = false);
            after = last;
        }
    }
    walk.placed = 0;
}
