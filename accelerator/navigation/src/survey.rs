//! Makes an occupancy map of scans whose poses are known, by counting hits and passes in each cell.

use std::collections::HashMap;

use sidestep_data::{Occupancy, RosMap};
use sidestep_steer::Sweep;
use sidestep_types::{Footprint, Point, Pose};

use crate::pose::rays;

const CELL_M: f32 = 0.05;
const TILE: i32 = 64;
/// A scan is taken only once the robot has moved this many metres or radians, so that a place where
/// it has stood does not outvote the rest.
const MIN_STEP: f32 = 0.1;
/// A cell is occupied if it has stopped this share of the beams that reached it.
const OCCUPIED: f32 = 0.25;
/// A beam frees no cell within this of its end, where noise or a grazed wall may be.
const SPARED_M: f32 = 0.08;
/// What is further than this from the first pose along either axis is left out.
const MAX_REACH_M: f32 = 150.0;

/// The hits and the passes of each cell.
type Tile = [[u16; 2]; (TILE * TILE) as usize];

/// A map in the making.
#[derive(Debug, Default)]
pub struct Survey {
    /// The place of each among the tiles, by its column and row.
    places: HashMap<[i32; 2], usize>,
    tiles: Vec<Box<Tile>>,
    last_tile: Option<([i32; 2], usize)>,
    /// The first pose, and the last.
    poses: Option<[Pose; 2]>,
    /// Whether anything has been left out for being too far off.
    pub is_cropped: bool,
}

fn cell_of(place: Point) -> [i32; 2] {
    [place.x, place.y].map(|metres| (metres * (1.0 / CELL_M)).floor() as i32)
}

impl Survey {
    /// Adds `sweep`, whose poses are in the map's frame, of a robot with this `footprint`.
    pub fn add(&mut self, sweep: &Sweep, footprint: &Footprint) {
        let [first, pose] = sweep.bodies;
        let step = self.poses.map(|[_, last]| Pose::between(last, pose));
        if step.is_some_and(|step| step.position().norm().max(step.yaw.abs()) < MIN_STEP) {
            return;
        }
        let start = self.poses.map_or(pose, |[start, _]| start);
        self.poses = Some([start, pose]);
        let body = pose.frame();
        for ray in rays(sweep, Pose::between(first, pose), footprint) {
            let [from, to] = ray.map(|point| body.to_outer(point));
            if (to.x - start.x).abs().max((to.y - start.y).abs()) > MAX_REACH_M {
                self.is_cropped = true;
                continue;
            }
            let length_m = (to - from).norm();
            let (step, mut last) = ((to - from) * (0.7 * CELL_M / length_m), None);
            for steps in 0..((length_m - SPARED_M) / (0.7 * CELL_M)) as u32 {
                let cell = cell_of(from + step * steps as f32);
                if last.replace(cell) != Some(cell) {
                    self.count(cell, 1);
                }
            }
            self.count(cell_of(to), 0);
        }
    }

    fn count(&mut self, cell: [i32; 2], which: usize) {
        let (key, [column, row]) =
            (cell.map(|it| it.div_euclid(TILE)), cell.map(|it| it.rem_euclid(TILE)));
        let known = self.last_tile.filter(|&(last, _)| last == key).map(|(_, place)| place);
        let place = known.unwrap_or_else(|| {
            *self.places.entry(key).or_insert_with(|| {
                self.tiles.push(Box::new([[0; 2]; _]));
                self.tiles.len() - 1
            })
        });
        self.last_tile = Some((key, place));
        let counts = &mut self.tiles[place][(row * TILE + column) as usize];
        if counts[which] == u16::MAX {
            *counts = counts.map(|count| count / 2);
        }
        counts[which] += 1;
    }

    /// Each cell that a beam has reached.
    fn cells(&self) -> impl Iterator<Item = ([i32; 2], Occupancy)> {
        self.places.iter().flat_map(|(&[x, y], &place)| {
            let reached =
                (0..).zip(self.tiles[place].iter()).filter(|(_, counts)| **counts != [0; 2]);
            reached.map(move |(cell, counts)| {
                let [hits, passes] = counts.map(f32::from);
                let is_occupied = hits >= OCCUPIED * (hits + passes);
                let class = if is_occupied { Occupancy::Occupied } else { Occupancy::Free };
                ([x * TILE + cell % TILE, y * TILE + cell / TILE], class)
            })
        })
    }

    /// The map, unless no beam has hit anything.
    pub fn to_map(&self) -> Option<RosMap> {
        let span = |axis: usize| {
            let lines = || self.cells().map(move |(cell, _)| cell[axis]);
            Some((lines().min()? - 2, lines().max()? + 3))
        };
        let ((left, right), (bottom, top)) = (span(0)?, span(1)?);
        let width = (right - left) as usize;
        let mut cells = vec![Occupancy::Unknown; width * (top - bottom) as usize];
        for ([column, row], class) in self.cells() {
            cells[(row - bottom) as usize * width + (column - left) as usize] = class;
        }
        fill_gaps(&mut cells, width);
        let origin = Pose::new(left as f32 * CELL_M, bottom as f32 * CELL_M, 0.0);
        Some(RosMap { origin, cell_m: CELL_M, width, cells })
    }
}

/// Frees each unknown cell that lies between two free ones, as those between far beams do.
fn fill_gaps(cells: &mut [Occupancy], width: usize) {
    let old = cells.to_vec();
    for cell in (width..cells.len() - width).filter(|&cell| old[cell] == Occupancy::Unknown) {
        if [1, width]
            .iter()
            .any(|step| [old[cell - step], old[cell + step]] == [Occupancy::Free; 2])
        {
            cells[cell] = Occupancy::Free;
        }
    }
}
