//! Weighted A* on the [escape's map](EscapeMap), a few cells on each tick.
//!
//! A cell keeps the first step that reaches it, so it needs only half a byte and is queued once. That and the
//! weight make a route a little longer than the best.

use sidestep_types::Point;

use crate::escape_map::{BLOCKED, BORDER, EscapeMap, SIDE, TOUCHING, is_inner};

/// How many cells one tick may look at. It bounds the tick's time.
pub(crate) const CELLS_PER_TICK: u32 = 120;
/// The length of the queue. When it is full, a new cell may take the place of a worse one.
pub(crate) const QUEUE: usize = 512;
/// The costs of a step along the grid, and across it.
pub(crate) const STRAIGHT: u32 = 5;
pub(crate) const DIAGONAL: u32 = 7;
/// The toll along the edge of the map, which stands for any way round outside it.
pub(crate) const EDGE_TOLL: u32 = 5;
/// An entry of the queue has its cell in this many bits, and above them its estimated cost.
pub(crate) const CELL_BITS: u32 = 14;
const MAX_COST: u32 = u32::MAX >> CELL_BITS;
/// A goal that is more cells away than this is moved nearer, so that costs stay small.
pub(crate) const MAX_GOAL_CELLS: f32 = 1000.0;

/// The straight steps, and then the diagonal ones.
const STEPS: [[isize; 2]; 8] =
    [[1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]];

/// How far a search has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Progress {
    Searching,
    /// The route ends at this cell: near the goal, or on the edge of the map that faces it.
    Found(usize),
    /// The robot is walled in, or the goal is.
    Failed,
}

#[derive(Clone, Debug)]
pub(crate) struct Search {
    /// For each cell, 0 or else 1 more than the index of the step that reached it.
    steps: [u8; SIDE * SIDE / 2],
    /// A binary min-heap.
    queue: [u32; QUEUE],
    queued: usize,
    start: usize,
    /// The goal's column and row, and the distance from it at which a route ends.
    goal: [i32; 2],
    within: u32,
}

impl Search {
    pub const BLANK: Self =
        Self { steps: [0; _], queue: [0; _], queued: 0, start: 0, goal: [0; 2], within: 0 };

    /// Begins at the cell `start`, which holds the spot `here`, for any cell `within` so many of the spot `goal`.
    pub fn begin(&mut self, (start, here): (usize, Point), goal: Point, within: f32) {
        let share = (MAX_GOAL_CELLS / (goal - here).norm()).min(1.0);
        let goal = here + (goal - here) * share;
        self.goal = [goal.x, goal.y].map(|at| at as i32);
        self.within = ((STRAIGHT as f32 * within) as u32).max(DIAGONAL);
        (self.start, self.queued) = (start, 0);
        self.steps.fill(0);
        self.reach(start, 0);
        self.push(weighted(self.distance(start % SIDE, start / SIDE)), start);
    }

    /// The cost of the steps from a column and row to the goal, on open ground.
    #[inline]
    fn distance(&self, x: usize, y: usize) -> u32 {
        let [x, y] = [self.goal[0].abs_diff(x as i32), self.goal[1].abs_diff(y as i32)];
        STRAIGHT * x.max(y) + (DIAGONAL - STRAIGHT) * x.min(y)
    }

    #[inline]
    fn step_to(&self, cell: usize) -> usize {
        usize::from(self.steps[cell / 2] >> (cell % 2 * 4) & 15)
    }

    #[inline]
    fn reach(&mut self, cell: usize, step: usize) {
        self.steps[cell / 2] |= (step as u8 + 1) << (cell % 2 * 4);
    }

    /// The cell before `cell` on its route, unless it is the first.
    #[inline]
    pub fn before(&self, cell: usize) -> Option<usize> {
        let [right, up] = STEPS[self.step_to(cell) - 1];
        (cell != self.start).then(|| cell.wrapping_add_signed(-right - up * SIDE as isize))
    }

    /// Does one tick's work.
    pub fn advance(&mut self, map: &EscapeMap) -> Progress {
        let mut looked = 0;
        while looked < CELLS_PER_TICK {
            let Some((estimate, cell)) = self.pop() else { return Progress::Failed };
            let (x, y) = (cell % SIDE, cell / SIDE);
            let leaves = |at: usize, goal: i32| {
                goal < at as i32 && !is_inner(at - 1) || goal > at as i32 && !is_inner(at + 1)
            };
            let distance = self.distance(x, y);
            if distance <= self.within || leaves(x, self.goal[0]) || leaves(y, self.goal[1]) {
                return Progress::Found(cell);
            }
            let cost = estimate - weighted(distance);
            looked += 1;
            for (step, [right, up]) in STEPS.into_iter().enumerate() {
                let next = cell.wrapping_add_signed(right + up * SIDE as isize);
                if self.step_to(next) == 0 {
                    let line = [x.wrapping_add_signed(right), y.wrapping_add_signed(up)];
                    looked += u32::from(self.visit(map, line, step, cost));
                }
            }
        }
        Progress::Searching
    }

    /// Takes `step` to a new column and row, after a route of this `cost`. Returns whether that is on the map.
    #[inline(never)]
    fn visit(&mut self, map: &EscapeMap, [x, y]: [usize; 2], step: usize, cost: u32) -> bool {
        if !is_inner(x) || !is_inner(y) {
            return false;
        }
        let (cell, is_straight) = (y * SIDE + x, step < 4);
        let is_on_edge = [x, y].into_iter().any(|line| line == BORDER || line == SIDE - BORDER - 1);
        let toll = if is_on_edge { EDGE_TOLL } else { map.toll(cell) };
        // A diagonal step could pass between two marks.
        if is_straight || toll != TOUCHING {
            self.reach(cell, step);
            if toll != BLOCKED {
                let cost = cost + toll + if is_straight { STRAIGHT } else { DIAGONAL };
                self.push(cost + weighted(self.distance(x, y)), cell);
            }
        }
        true
    }

    #[inline]
    fn push(&mut self, estimate: u32, cell: usize) {
        let (entry, mut at) = (estimate.min(MAX_COST) << CELL_BITS | cell as u32, self.queued);
        if at < QUEUE {
            self.queued += 1;
        } else {
            // The second half are leaves.
            at = QUEUE / 2 + cell % (QUEUE / 2);
            if self.queue[at] < entry {
                return;
            }
        }
        while at > 0 && self.queue[(at - 1) / 2] > entry {
            self.queue[at] = self.queue[(at - 1) / 2];
            at = (at - 1) / 2;
        }
        self.queue[at] = entry;
    }

    #[inline]
    fn pop(&mut self) -> Option<(u32, usize)> {
        self.queued = self.queued.checked_sub(1)?;
        let (best, last) = (self.queue[0], self.queue[self.queued]);
        // The old last entry stays where it was, so every child has a sibling to be compared with.
        let (queue, mut at) = (&mut self.queue[..=self.queued], 0);
        while let Some(&[left, right]) = queue.get(2 * at + 1..2 * at + 3)
            && left.min(right) < last
        {
            queue[at] = left.min(right);
            at = 2 * at + 1 + usize::from(right < left);
        }
        queue[at] = last;
        Some((best >> CELL_BITS, best as usize % (1 << CELL_BITS)))
    }
}

#[inline]
fn weighted(distance: u32) -> u32 {
    distance + distance / 4
}
