//! The returns of a log's scans, downsampled by a voxel grid filter.

use std::collections::BTreeMap;

use sidestep_protocol::Point;
use sidestep_soam::Mesh;

pub const DEFAULT_SPACING_M: f32 = 0.25;
/// Fewer hits in a square than this are taken for a passer-by or a false echo.
const MIN_HITS: f32 = 3.0;

pub fn cloud(hits: &[Point], spacing_m: f32) -> Mesh {
    let (side_m, mut squares) = (spacing_m / 4.0, BTreeMap::<_, (f32, [f32; 2])>::new());
    for hit in hits {
        let square = [hit.x, hit.y].map(|along| (along / side_m).floor() as i32);
        let (hits, [x, y]) = squares.entry(square).or_default();
        *hits += 1.0;
        (*x, *y) = (*x + (hit.x - *x) / *hits, *y + (hit.y - *y) / *hits);
    }
    let walls = squares.into_values().filter(|&(hits, _)| hits >= MIN_HITS);
    Mesh::cloud(walls.map(|(_, [x, y])| [x, y, 0.0]).collect())
}
