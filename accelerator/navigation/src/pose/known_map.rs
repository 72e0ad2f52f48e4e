//! A map that was made earlier, ready for matching and for searching. Any number of robots share one.

use sidestep_data::{Occupancy, RosMap};
use sidestep_fuzzy::{Backend, DeviceError};
use sidestep_types::{Point, Pose};

use super::cloud::Surfel;
use super::search::Search;
use super::surfaces::Surfaces;

/// The longest side of a map's free ground.
const MAX_SIDE_M: f32 = 300.0;
/// A surface has a point at least this often.
const STEP_M: f32 = 0.1;

/// Why a map cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum MapError {
    /// It has no ground for a robot.
    #[error("the map has no free cell")]
    Empty,
    /// Its free ground spans this many metres.
    #[error("the map's free ground spans {0:.0} m, and the limit is {MAX_SIDE_M} m")]
    TooLarge(f32),
    /// The back end cannot run.
    #[error(transparent)]
    Device(#[from] DeviceError),
}

/// A map to localise and to plan on.
pub struct KnownMap {
    map: RosMap,
    /// Points on the edge of its free ground.
    pub(crate) edges: Vec<Point>,
    pub(super) surfaces: Surfaces,
    pub(super) search: Search,
}

impl std::fmt::Debug for KnownMap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("KnownMap").finish_non_exhaustive()
    }
}

/// Points along each side between a free cell and another, with the normal into the free one.
fn edges(map: &RosMap) -> Vec<[Point; 2]> {
    let (frame, width) = (map.origin.frame(), map.width as isize);
    let is_free = |x: isize, y: isize| {
        (0..width).contains(&x)
            && y >= 0
            && map.cells.get((y * width + x) as usize) == Some(&Occupancy::Free)
    };
    let (steps, mut edges) = ((map.cell_m / STEP_M - 0.01) as usize + 1, Vec::new());
    let cells = (0..map.cells.len() as isize).map(|cell| (cell % width, cell / width));
    for (x, y) in cells.filter(|&(x, y)| is_free(x, y)) {
        for (right, up) in [(1, 0), (0, 1), (-1, 0), (0, -1)] {
            if is_free(x + right, y + up) {
                continue;
            }
            let out = Point::new(right as f32, up as f32);
            let middle = Point::new(x as f32 + 0.5, y as f32 + 0.5) + out * 0.5;
            edges.extend((0..steps).map(|step| {
                let along = Point::new(out.y, out.x) * ((step as f32 + 0.5) / steps as f32 - 0.5);
                [frame.to_outer((middle + along) * map.cell_m), (out * -1.0).rotated(frame.heading)]
            }));
        }
    }
    edges
}

impl KnownMap {
    /// Makes `map` ready, to be searched on `backend`.
    pub fn new(map: RosMap, backend: Backend) -> Result<Self, MapError> {
        let is_sound =
            map.width > 0 && map.origin.is_finite() && (1e-3..=10.0).contains(&map.cell_m);
        let edges = if is_sound { edges(&map) } else { Vec::new() };
        let (low, high) =
            Point::bounds(edges.iter().map(|&[point, _]| point)).ok_or(MapError::Empty)?;
        let side_m = (high.x - low.x).max(high.y - low.y);
        if side_m > MAX_SIDE_M {
            return Err(MapError::TooLarge(side_m));
        }
        let mut surfaces = Surfaces::new(side_m);
        for &[point, normal] in &edges {
            surfaces.hit(
                Surfel { point, normal, wobble: Some(0.0), seems_still: true, is_wall: true },
                true,
            );
        }
        let edges = Vec::from_iter(edges.into_iter().map(|[point, _]| point));
        let search = Search::new(&edges, (low, high), |place| is_free(&map, place), backend)?;
        Ok(Self { map, edges, surfaces, search })
    }

    /// The map that it was made of.
    pub fn cells(&self) -> &RosMap {
        &self.map
    }

    /// Whether the map has `place` as free.
    pub fn is_free(&self, place: Point) -> bool {
        is_free(&self.map, place)
    }

    /// The poses at which `hits`, in a robot's frame, fit best, from the best. It searches the whole map.
    pub fn search(&self, hits: &[Point]) -> Result<Vec<Pose>, DeviceError> {
        let mut query = self.search.begin(hits.iter().copied());
        self.search.advance(&mut query, usize::MAX).map(Option::unwrap_or_default)
    }
}

fn is_free(map: &RosMap, place: Point) -> bool {
    let Point { x, y } = map.origin.frame().to_inner(place) * (1.0 / map.cell_m);
    let cell = (y as usize).saturating_mul(map.width).saturating_add(x as usize);
    (0.0..map.width as f32).contains(&x)
        && y >= 0.0
        && map.cells.get(cell) == Some(&Occupancy::Free)
}
