//! The cost-to-go field: for each square, the cost of the best route to the goal and its first hop.
//!
//! It is an A* search outwards from the goal, which continues past the robot until near-optimal
//! routes are known too. A search does a bounded slice of work on each tick, and meanwhile the
//! previous field is used. Hops go in 16 directions, so a length is within 3%.

use sidestep_types::Point;

use crate::costmap::{Costmap, OPEN, SQUARES, TIGHT};

/// The columns and rows of each hop. A hop and its opposite are 8 apart.
pub(crate) const HOPS: [[i32; 2]; 16] = [
    [1, 0],
    [2, 1],
    [1, 1],
    [1, 2],
    [0, 1],
    [-1, 2],
    [-1, 1],
    [-2, 1],
    [-1, 0],
    [-2, -1],
    [-1, -1],
    [-1, -2],
    [0, -1],
    [1, -2],
    [1, -1],
    [2, -1],
];
/// The cost of crossing one open square, and of each hop (modulo 4), rounded up.
pub(crate) const SQUARE_COST: u32 = 32;
const HOP_COSTS: [u32; 4] = [SQUARE_COST, 72, 46, 72];
/// The size of the bucket queue. It exceeds what one hop can add to a cost plus heuristic.
const BUCKETS: usize = (HOP_COSTS[1] * (TIGHT + 2)).next_power_of_two() as usize;
/// The squares expanded on one tick, which takes about half a millisecond.
const SQUARES_PER_TICK: usize = 12_000;
/// Routes that are longer than the best by up to this many open squares are found too.
const DETOUR_SQUARES: u32 = 40;
/// The search keeps within this many squares of the box round all marks, the robot and the goal.
const BORDER_SQUARES: usize = 48;

/// A square's cost, times 16, plus its hop. It is 0 where the search has not reached.
pub(crate) type Route = u32;
/// That of the goal's own square.
pub(crate) const AT_GOAL: Route = 1 << 4;

/// One search's routes, row by row, and its bounding box.
struct Routes {
    squares: Vec<Route>,
    bounds: [[usize; 2]; 2],
}

impl Routes {
    fn new() -> Self {
        Self { squares: vec![0; SQUARES * SQUARES], bounds: [[0; 2]; 2] }
    }

    fn clear(&mut self) {
        let [[left, bottom], [right, top]] = self.bounds;
        (bottom..=top).for_each(|row| self.squares[row * SQUARES..][left..=right].fill(0));
    }
}

#[derive(Clone, Copy)]
struct Search {
    goal: [usize; 2],
    /// Within this many squares of the goal, a route may cross lethal squares.
    goal_squares: f32,
    robot: [usize; 2],
    /// The cost plus heuristic being expanded, and the one at which the search ends.
    level: u32,
    last_level: u32,
    waiting: usize,
}

pub(crate) struct CostToGo {
    ready: Routes,
    next: Routes,
    search: Option<Search>,
    /// The open list: a circular bucket queue, keyed by cost plus heuristic.
    buckets: Vec<Vec<u32>>,
}

fn apart([x, y]: [usize; 2], [other_x, other_y]: [usize; 2]) -> f32 {
    Point::new(x as f32 - other_x as f32, y as f32 - other_y as f32).norm()
}

impl Search {
    fn estimate(&self, square: [usize; 2]) -> u32 {
        (SQUARE_COST as f32 * apart(square, self.robot)) as u32
    }
}

impl CostToGo {
    pub fn new() -> Self {
        let buckets = vec![Vec::new(); BUCKETS];
        Self { ready: Routes::new(), next: Routes::new(), search: None, buckets }
    }

    /// The routes of the last complete search, row by row.
    pub fn routes(&self) -> &[Route] {
        &self.ready.squares
    }

    pub fn is_searching(&self) -> bool {
        self.search.is_some()
    }

    /// Begins a search for a route from `position` to within `within_m` of `goal`. A goal that is
    /// off the costmap is clamped to its edge.
    pub fn begin(&mut self, costmap: &Costmap, position: Point, goal: Point, within_m: f32) {
        // Hops from within these stay on the costmap.
        let inside = |at: usize| at.clamp(2, SQUARES - 3);
        let [robot, goal] = [position, goal].map(|place| costmap.square_at(place).map(inside));
        let [low, high] = costmap.extent.unwrap_or([robot; 2]);
        self.next.clear();
        let low = [0, 1].map(|axis| low[axis].min(robot[axis]).min(goal[axis]));
        let high = [0, 1].map(|axis| high[axis].max(robot[axis]).max(goal[axis]));
        self.next.bounds[0] = low.map(|at| at.saturating_sub(BORDER_SQUARES));
        self.next.bounds[1] = high.map(|at| (at + BORDER_SQUARES).min(SQUARES - 1));
        let goal_squares = within_m / costmap.square_m;
        let mut search =
            Search { goal, goal_squares, robot, level: 0, last_level: u32::MAX, waiting: 1 };
        search.level = (AT_GOAL >> 4) + search.estimate(goal);
        let square = goal[1] * SQUARES + goal[0];
        self.next.squares[square] = AT_GOAL;
        self.buckets.iter_mut().for_each(Vec::clear);
        self.buckets[search.level as usize % BUCKETS].push(square as u32);
        self.search = Some(search);
    }

    /// Runs one tick's slice of the search. If that ends it, returns whether it found a route.
    pub fn advance(&mut self, costmap: &Costmap) -> Option<bool> {
        let mut search = self.search?;
        let mut settled = 0;
        while search.waiting > 0 && search.level <= search.last_level {
            if settled == SQUARES_PER_TICK {
                self.search = Some(search);
                return None;
            }
            let Some(square) = self.buckets[search.level as usize % BUCKETS].pop() else {
                search.level += 1;
                continue;
            };
            search.waiting -= 1;
            settled += usize::from(self.settle(&mut search, costmap, square as usize));
        }
        self.search = None;
        std::mem::swap(&mut self.ready, &mut self.next);
        Some(search.last_level < u32::MAX)
    }

    /// Relaxes the neighbours of `square`, unless it was already expanded at a lower level.
    fn settle(&mut self, search: &mut Search, costmap: &Costmap, square: usize) -> bool {
        let (at, cost) = ([square % SQUARES, square / SQUARES], self.next.squares[square] >> 4);
        if cost + search.estimate(at) < search.level {
            return false;
        }
        if at == search.robot {
            search.last_level = search.level + DETOUR_SQUARES * SQUARE_COST;
        }
        let [low, high] = self.next.bounds;
        if (0..2).any(|axis| at[axis] < low[axis] + 2 || at[axis] + 2 > high[axis]) {
            return true;
        }
        // A square where the robot does not fit is used only to leave one that is tighter still.
        let here = costmap.proximity(square);
        let is_blocked = here >= costmap.blocked && apart(at, search.goal) > search.goal_squares;
        let weight = costmap.weight(here);
        for (hop, [right, up]) in HOPS.into_iter().enumerate() {
            let from = square.wrapping_add_signed((up * SQUARES as i32 + right) as isize);
            let known = self.next.squares[from] >> 4;
            if known != 0 && known <= cost + HOP_COSTS[hop % 4] {
                continue;
            }
            let there = costmap.proximity(from);
            let offer = cost + HOP_COSTS[hop % 4] * (weight + costmap.weight(there)) / (2 * OPEN);
            if (known == 0 || offer < known) && (!is_blocked || there > here) {
                self.next.squares[from] = offer << 4 | (hop as u32 ^ 8);
                let level = offer + search.estimate([from % SQUARES, from / SQUARES]);
                self.buckets[level.max(search.level) as usize % BUCKETS].push(from as u32);
                search.waiting += 1;
            }
        }
        true
    }
}
