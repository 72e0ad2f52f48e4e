//! Dijkstra's search for a disc's shortest routes, on a 16-connected lattice that covers a world.
//!
//! Whether a node is free is worked out when a search first meets it, and cached for the next.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use sidestep_types::Point;

use crate::{CourseError, World};

/// The spacing of the nodes, as a share of the disc's radius.
const SPACING: f32 = 0.3;
/// A node needs this many radii of room, so that the way between two has one: √(1 + SPACING² / 2)
/// is 1.022.
const NODE_ROOM: f32 = 1.025;
/// The lattice reaches this many radii past what it covers, for routes round the outside.
const BORDER: f32 = 3.0;
/// No step is longer than this many nodes, so a closed rim as wide keeps each inside the lattice.
const RIM: usize = 2;
/// With more nodes, the searches would take too much time and memory.
const MAX_NODES: f32 = 16e6;

/// The costs of a step along the lattice, of a diagonal one, and of a knight's move. With all
/// three, a route is at most 3% longer than a straight line between the same nodes.
const STRAIGHT: u32 = 70;
const DIAGONAL: u32 = 99;
const KNIGHT: u32 = 157;

/// A place on the lattice.
pub(crate) type Node = usize;

#[derive(Clone, Copy)]
struct Step {
    offset: isize,
    cost: u32,
    /// The two nodes that a knight's move passes between. Any other step names its own end.
    past: [isize; 2],
}

/// The nodes over a world's fixed obstacles, and the outcome of the last search.
pub(crate) struct Lattice {
    world: World,
    radius_m: f32,
    corner: Point,
    columns: usize,
    steps: Vec<Step>,
    free: Vec<Option<bool>>,
    /// One more than the cost of the best route to each node, so that 0 is for none.
    costs: Vec<u32>,
    reached: Vec<Node>,
}

impl Lattice {
    /// A lattice for a disc of `radius_m`, which covers `world` and `places`.
    pub fn new(world: &World, places: &[Point], radius_m: f32) -> Result<Self, CourseError> {
        let corners = world.bounds().into_iter().flat_map(|(low, high)| [low, high]);
        let (low, high) = Point::bounds(corners.chain(places.iter().copied())).unwrap_or_default();
        let border = Point::new(1.0, 1.0) * (BORDER * radius_m);
        let size = (high - low + border * 2.0) * (1.0 / (SPACING * radius_m));
        if size.x * size.y > MAX_NODES {
            let max_m2 = MAX_NODES * (SPACING * radius_m).powi(2);
            return Err(CourseError::TooLarge { clearance_m: radius_m, max_m2 });
        }
        let (columns, rows) = (size.x as usize + 1, size.y as usize + 1);
        Ok(Self {
            world: world.without_movers(),
            radius_m,
            corner: low - border,
            columns,
            steps: steps(columns as isize),
            free: vec![None; columns * rows],
            costs: vec![0; columns * rows],
            reached: Vec::new(),
        })
    }

    /// The node nearest to a place that the lattice covers.
    pub fn node(&self, place: Point) -> Node {
        let at = (place - self.corner) * (1.0 / (SPACING * self.radius_m));
        at.y.round() as usize * self.columns + at.x.round() as usize
    }

    /// Where a node is.
    pub fn place(&self, node: Node) -> Point {
        let at = Point::new((node % self.columns) as f32, (node / self.columns) as f32);
        self.corner + at * (SPACING * self.radius_m)
    }

    /// Whether the disc fits at a node.
    pub fn has_room(&mut self, node: Node) -> bool {
        if let Some(known) = self.free[node] {
            return known;
        }
        let inside = |index: usize, count: usize| (RIM..count - RIM).contains(&index);
        let free = inside(node % self.columns, self.columns)
            && inside(node / self.columns, self.free.len() / self.columns)
            && self.world.has_room(self.place(node), NODE_ROOM * self.radius_m);
        *self.free[node].insert(free)
    }

    /// Finds the shortest routes from `start`, nearest first, up to the first place for which
    /// `is_last` holds, given the length of its route. Returns that node, if there is one.
    pub fn search(&mut self, start: Node, is_last: impl Fn(Point, f32) -> bool) -> Option<Node> {
        self.reached.drain(..).for_each(|node| self.costs[node] = 0);
        self.costs[start] = 1;
        let mut frontier = BinaryHeap::from([Reverse((1, start as u32))]);
        while let Some(Reverse((cost, node))) = frontier.pop() {
            let node = node as Node;
            if cost > self.costs[node] {
                continue;
            }
            self.reached.push(node);
            if is_last(self.place(node), self.length_m(node)) {
                for Reverse((cost, node)) in frontier {
                    if self.costs[node as Node] == cost {
                        self.costs[node as Node] = 0;
                    }
                }
                return Some(node);
            }
            for index in 0..self.steps.len() {
                let step = self.steps[index];
                let (next, cost) = (node.wrapping_add_signed(step.offset), cost + step.cost);
                if (self.costs[next] == 0 || cost < self.costs[next]) && self.is_open(node, step) {
                    self.costs[next] = cost;
                    frontier.push(Reverse((cost, next as u32)));
                }
            }
        }
        None
    }

    fn is_open(&mut self, from: Node, Step { offset, past, .. }: Step) -> bool {
        [offset, past[0], past[1]].iter().all(|&by| self.has_room(from.wrapping_add_signed(by)))
    }

    /// The nodes that the last search reached, nearest first.
    pub fn reached(&self) -> &[Node] {
        &self.reached
    }

    /// The length of the route to a node that the last search reached.
    pub fn length_m(&self, node: Node) -> f32 {
        (self.costs[node] - 1) as f32 * SPACING * self.radius_m / STRAIGHT as f32
    }

    /// The route to a node that the last search reached, from that node back to the start.
    pub fn route(&self, end: Node) -> Vec<Point> {
        let before = |&node: &Node| {
            self.steps.iter().find_map(|step| {
                let from = node.wrapping_add_signed(step.offset);
                let cost = self.costs[from];
                (cost > 0 && cost + step.cost == self.costs[node]).then_some(from)
            })
        };
        std::iter::successors(Some(end), before).map(|node| self.place(node)).collect()
    }
}

/// The sixteen steps from a node, on a lattice with this many columns.
fn steps(columns: isize) -> Vec<Step> {
    let mut steps = Vec::new();
    for (ahead, left) in [(1, columns), (columns, -1), (-1, -columns), (-columns, 1)] {
        let plain = |offset, cost| Step { offset, cost, past: [offset; 2] };
        steps.extend([plain(ahead, STRAIGHT), plain(ahead + left, DIAGONAL)]);
        steps.extend([left, -left].map(|aside| Step {
            offset: 2 * ahead + aside,
            cost: KNIGHT,
            past: [ahead, ahead + aside],
        }));
    }
    steps
}
