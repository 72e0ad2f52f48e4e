//! This crate for CUDA: headers that give the same bits, and worlds laid out for them.

use std::collections::HashMap;

use sidestep_types::Point;

use crate::{Grid, Polygon, World};

/// The name and text of each header. They include those of `sidestep_steer`.
pub const HEADERS: &[(&str, &str)] = &[
    ("cast.cuh", include_str!("cast.cuh")),
    ("plant.cuh", include_str!("plant.cuh")),
    ("shapes.cuh", include_str!("shapes.cuh")),
];

/// The `Layout` of `shapes.cuh`: where one world lies among the words of an [`Atlas`].
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Layout {
    /// The first word of each list, and how many items it has.
    circles: [u32; 2],
    sides: [u32; 2],
    movers: [u32; 2],
    /// The first word of the grid's cells, its width and its height. With no grid, all are 0.
    cells: [u32; 3],
    cell_m: f32,
    /// The grid's origin, and the unit vector along its rows.
    grid_frame: [f32; 4],
}

/// Many worlds in one list of words. Worlds that share a map share its words.
#[derive(Default)]
pub struct Atlas {
    words: Vec<u32>,
    maps: HashMap<*const bool, u32>,
}

impl Atlas {
    /// The words, and where each of `worlds` lies among them.
    pub fn of<'a>(worlds: impl Iterator<Item = &'a World>) -> (Vec<u32>, Vec<Layout>) {
        let mut atlas = Self::default();
        let layouts = worlds.map(|world| atlas.add(world)).collect();
        (atlas.words, layouts)
    }

    fn add(&mut self, world: &World) -> Layout {
        let circles = world.circles.iter().map(|at| [at.centre.x, at.centre.y, at.radius_m, 0.0]);
        let sides = world.polygons.iter().flat_map(Polygon::sides);
        let mut layout = Layout {
            circles: self.add_list(circles),
            sides: self.add_list(sides.map(|(from, to)| [from.x, from.y, to.x, to.y])),
            ..Layout::default()
        };
        let movers = world.movers.iter().map(|mover| {
            let path = self.add_list(mover.path.iter().map(|&Point { x, y }| [x, y, 0.0, 0.0]));
            [mover.radius_m, mover.speed, f32::from_bits(path[0]), f32::from_bits(path[1])]
        });
        let movers: Vec<[f32; 4]> = movers.collect();
        layout.movers = self.add_list(movers.into_iter());
        if let Some(grid) = &world.grid {
            let frame = grid.origin.frame();
            layout.cells = [self.add_cells(grid), grid.width as u32, grid.height() as u32];
            layout.cell_m = grid.cell_m;
            layout.grid_frame = [frame.origin.x, frame.origin.y, frame.heading.x, frame.heading.y];
        }
        layout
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
