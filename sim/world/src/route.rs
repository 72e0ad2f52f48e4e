//! Where a disc can get to, by Dijkstra's search over an unbounded 8-connected lattice.

use pathfinding::directed::dijkstra::dijkstra_reach;
use sidestep_types::{Footprint, Point, Pose};

use crate::World;

/// The lattice's spacing, as a share of the disc's radius.
const SPACING: f32 = 0.3;
/// The cost of a step along the lattice. A diagonal one costs √2 times as much.
const STRAIGHT: u32 = 70;
const DIAGONAL: u32 = 99;

impl World {
    /// Whether a disc at `centre` touches nothing at the start.
    pub fn has_room(&self, centre: Point, radius_m: f32) -> bool {
        self.gap_m(
            (Footprint::Disc { radius_m }, Pose::new(centre.x, centre.y, 0.0)),
            0.0,
            1e-3,
            |_| true,
        ) > 0.0
    }

    /// The places that a disc can reach from `start`, nearest first, with the length of each route.
    /// In an open world it never ends.
    pub(crate) fn reachable(
        &self,
        start: Point,
        radius_m: f32,
    ) -> impl Iterator<Item = (Point, f32)> {
        let spacing_m = SPACING * radius_m;
        let place = move |(x, y): (i32, i32)| start + Point::new(x as f32, y as f32) * spacing_m;
        let mut free = std::collections::HashMap::new();
        let onward = move |&(x, y): &(i32, i32)| {
            let steps = [(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)];
            let steps = steps
                .map(|(dx, dy)| ((x + dx, y + dy), if dx * dy == 0 { STRAIGHT } else { DIAGONAL }));
            let open = |&(node, _): &((i32, i32), u32)| {
                *free.entry(node).or_insert_with(|| self.has_room(place(node), radius_m))
            };
            steps.into_iter().filter(open).collect::<Vec<_>>()
        };
        dijkstra_reach(&(0, 0), onward).map(move |item| {
            (place(item.node), item.total_cost as f32 * spacing_m / STRAIGHT as f32)
        })
    }
}
