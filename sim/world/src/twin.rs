//! This crate for CUDA: headers that give the same bits, and worlds laid out for them.

use std::collections::HashMap;

use sidestep_device::twin_source;
use sidestep_types::Point;

use crate::people::crowd::SPARE_S;
use crate::people::walker::*;
use crate::people::*;
use crate::plant::CAUGHT_UP;
use crate::ranging::MIN_COS_INCIDENCE;
use crate::realism::*;
use crate::sensors::{BEAMS_PER_SENSOR, BUMP_M};
use crate::surface::{BRIGHT, DROP, GLASS, LOW, Tag};
use crate::{Grid, Polygon, Surface, World};

/// The room for a drive's crowd, and for each of its walkers.
const CROWD_BYTES: usize = 64;
const WALKER_BYTES: usize = 72;

/// The room on a GPU for the crowd of a drive in any of `worlds`. It is 0 if none has people.
pub fn crowd_bytes<'a>(worlds: impl Iterator<Item = &'a World>) -> usize {
    let peopled = worlds.map(|world| &world.people).filter(|people| !people.is_empty());
    peopled.map(|people| CROWD_BYTES + WALKER_BYTES * people.walks.len()).max().unwrap_or(0)
}

/// The name and text of each header. They include those of `sidestep_steer`.
#[rustfmt::skip]
pub const HEADERS: &[(&str, &str)] = &[
    ("cast.cuh", twin_source! { "cast.cuh":
        float { MIN_COS_INCIDENCE, BUMP_M } unsigned { BEAMS_PER_SENSOR }
    }),
    ("people.cuh", twin_source! { "people.cuh" in people:
        float {
            BODY_RADIUS_M, LEG_RADIUS_M, LEG_ASIDE_M, LEG_SWING_M, GAIT_CYCLE_M, FULL_SWING_SPEED,
            TURNING_SPEED, SPARE_S, MAX_ACCELERATION, HORIZON_S, PERSON_MARGIN_M, ROBOT_MARGIN_M,
            PARTING_GAIN, SENSED_BEHIND_M, STILL_SPEED, MIN_ROBOT_GAP_M, HELD_UP_SPEED, CHANGE_COST,
            COLLISION_COST, WALL_COST, WALL_HORIZON_S, TURN_RAD, SPREAD_RAD
        }
        unsigned { GLANCE_MS, CANDIDATES, STOPS_AHEAD, STOPS_AROUND, CROWD_BYTES, WALKER_BYTES }
    }),
    ("plant.cuh", twin_source! { "plant.cuh": float { CAUGHT_UP } }),
    ("realism.cuh", twin_source! { "realism.cuh":
        float { MAX_GHOST_M, MIN_MIXED_M, MAX_MIXED_M, GYRO_BIAS, GYRO_NOISE }
        unsigned { GHOSTS, MIXED, BRIGHT, GLASS, LOW, DROP }
    }),
    ("shapes.cuh", twin_source! { "shapes.cuh": sizeof { Layout } }),
];

/// The `Layout` of `shapes.cuh`: where one world lies among the words of an [`Atlas`].
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Layout {
    /// The first word of each list, and how many items it has.
    circles: [u32; 2],
    sides: [u32; 2],
    movers: [u32; 2],
    /// A round drop is as a circle. Any other has its first side, and last of all their number.
    drops: [u32; 2],
    /// The first word of the sides' tags.
    side_tags: u32,
    /// The first word of the grid's cells, its width and its height. With no grid, all are 0.
    cells: [u32; 3],
    cell_m: f32,
    /// The grid's origin, and the unit vector along its rows.
    grid_frame: [f32; 4],
    people: PeopleLayout,
}

/// The `Layout` of `people.cuh`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
struct PeopleLayout {
    strides: [u32; 2],
    walks: [u32; 2],
    are_heedless: u32,
    longest_s: f32,
    from_s: f32,
}

/// Many worlds in one list of words. Worlds that share a map or tracks share their words.
#[derive(Default)]
pub struct Atlas {
    words: Vec<u32>,
    maps: HashMap<*const bool, u32>,
    tracks: HashMap<*const Stride, u32>,
}

impl Atlas {
    /// The words, and where each of `worlds` lies among them.
    pub fn of<'a>(worlds: impl Iterator<Item = &'a World>) -> (Vec<u32>, Vec<Layout>) {
        let mut atlas = Self::default();
        let layouts = worlds.map(|world| atlas.add(world)).collect();
        (atlas.words, layouts)
    }

    fn add(&mut self, world: &World) -> Layout {
        let word = |Tag(tag): Tag| f32::from_bits(tag);
        let circles =
            world.circles.iter().map(|at| [at.centre.x, at.centre.y, at.radius_m, word(at.tag())]);
        let sides = world.polygons.iter().flat_map(Polygon::sides);
        let mut layout = Layout {
            circles: self.add_list(circles),
            sides: self.add_list(sides.map(|(from, to)| [from.x, from.y, to.x, to.y])),
            drops: self.add_list(drops(world)),
            side_tags: self.words.len() as u32,
            ..Layout::default()
        };
        self.words.extend(world.polygons.iter().flat_map(|it| it.sides().map(|_| it.tag().0)));
        self.words.resize(self.words.len().next_multiple_of(4), 0);
        let movers = world.movers.iter().map(|mover| {
            let corners = mover.path.iter().map(|&Point { x, y }| [x, y, word(mover.tag()), 0.0]);
            let path = self.add_list(corners);
            [mover.radius_m, mover.speed, f32::from_bits(path[0]), f32::from_bits(path[1])]
        });
        let movers: Vec<[f32; 4]> = movers.collect();
        layout.movers = self.add_list(movers.into_iter());
        layout.people = self.add_people(&world.people);
        if let Some(grid) = &world.grid {
            let frame = grid.origin.frame();
            layout.cells = [self.add_cells(grid), grid.width as u32, grid.height() as u32];
            layout.cell_m = grid.cell_m;
            layout.grid_frame = [frame.origin.x, frame.origin.y, frame.heading.x, frame.heading.y];
        }
        layout
    }

    fn add_people(&mut self, people: &People) -> PeopleLayout {
        let (strides, from_s) = (&people.tracks.strides, people.from_s.unwrap_or(0.0));
        let first_stride = match self.tracks.get(&strides.as_ptr()) {
            Some(&known) => known,
            None => self.add_list(strides.iter().flat_map(Stride::words))[0],
        };
        self.tracks.insert(strides.as_ptr(), first_stride);
        let mut walks = Vec::new();
        for (walk, index) in people.walks.iter().zip(0..) {
            let stops = walk.stops.iter().map(|it| [it.place.x, it.place.y, it.room_m, 0.0]);
            let [first, count] = self.add_list(stops).map(f32::from_bits);
            walks.push([first, count, f32::from_bits(walk.first_stop), walk.speed]);
            walks.push([walk.lane, walk.pause_s, walk.patience_s, walk.notice_m]);
            walks.extend(Walker::new(walk, index, from_s).1.words());
        }
        PeopleLayout {
            strides: [first_stride, strides.len() as u32],
            walks: [self.add_list(walks.into_iter())[0], people.walks.len() as u32],
            are_heedless: people.are_heedless.into(),
            longest_s: people.tracks.longest_s,
            from_s,
        }
    }

    /// Every item is four words, which a GPU loads at once.
    fn add_list(&mut self, items: impl Iterator<Item = [f32; 4]>) -> [u32; 2] {
        let first = self.words.len();
        self.words.extend(items.flatten().map(f32::to_bits));
        [first, (self.words.len() - first) / 4].map(|count| count as u32)
    }

    fn add_cells(&mut self, grid: &Grid) -> u32 {
        *self.maps.entry(grid.solid.as_ptr()).or_insert_with(|| {
            let first = self.words.len();
            let pack =
                |cells: &[bool]| cells.iter().rfold(0, |word, &solid| word << 1 | u32::from(solid));
            self.words.extend(grid.solid.chunks(32).map(pack));
            self.words.resize(self.words.len().next_multiple_of(4), 0);
            first as u32
        })
    }
}

fn drops(world: &World) -> impl Iterator<Item = [f32; 4]> {
    let circles = world.circles.iter().filter(|it| it.surface == Surface::Drop);
    let mut end = 0;
    let polygons = world.polygons.iter().filter_map(move |polygon| {
        let count = polygon.sides().count() as u32;
        end += count;
        let is_drop = polygon.surface == Surface::Drop && count > 1;
        is_drop.then_some([end - count, 0, 0, count].map(f32::from_bits))
    });
    circles.map(|it| [it.centre.x, it.centre.y, it.radius_m, 0.0]).chain(polygons)
}
