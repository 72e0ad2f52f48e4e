use core::array::from_fn;
use core::cell::RefCell;
use core::f32::consts::{FRAC_PI_2, PI, TAU};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_types::{Range, Scan};

use super::*;

const CELL_M: f32 = 0.05;
const FINE_M: f32 = 0.025;
/// Where the robot is, and the minimum corner of the grid when that is centred there.
const MIDDLE: Point = Point::new(4.0, -3.0);
const CORNER: Point = Point::new(4.0 - 1.6, -3.0 - 1.6);

/// A grid that is centred on [`MIDDLE`], with a random half of its bits set.
fn random_grid(seed: u64) -> LocalGrid {
    let (mut rng, mut grid) = (ChaCha8Rng::seed_from_u64(seed), LocalGrid::new(CELL_M));
    grid.centre_on(MIDDLE);
    (grid.covered, grid.covered_before) = (rng.random(), rng.random());
    grid.hits = rng.random();
    grid
}

/// The column and row of each cell of a bitmap with `size` rows.
fn cells(size: usize) -> impl Iterator<Item = (i32, i32)> {
    (0..size as i32).flat_map(move |row| (0..size as i32).map(move |column| (column, row)))
}

/// Whether a cell is in a bitmap, and set.
fn is_set<T: Copy + Into<u128>>(rows: &[T], (column, row): (i32, i32)) -> bool {
    let size = rows.len() as i32;
    column.min(row) >= 0 && column.max(row) < size && rows[row as usize].into() >> column & 1 == 1
}

fn centre((column, row): (i32, i32), size_m: f32) -> Point {
    CORNER + Point::new(column as f32 + 0.5, row as f32 + 0.5) * size_m
}

/// The cell that `point` must be the centre of.
fn cell_at(point: Point, size_m: f32) -> (i32, i32) {
    let Point { x, y } = (point - CORNER) * (1.0 / size_m);
    let cell = (x as i32, y as i32);
    assert!((centre(cell, size_m) - point).norm() < 1e-4, "{point:?} is not a centre");
    cell
}

fn square(frame: Frame, half_m: f32) -> Region {
    Region { frame, low: Point::new(-half_m, -half_m), high: Point::new(half_m, half_m) }
}

/// The cells that `search` hands to its test, which must come once each.
fn visited(
    frame: Frame,
    size_m: f32,
    search: impl Fn(&dyn Fn(Point) -> bool) -> bool,
) -> [u128; POINTS] {
    let rows = RefCell::new([0; POINTS]);
    assert!(search(&|point| {
        let cell = cell_at(frame.to_outer(point), size_m);
        let is_new = !is_set(&*rows.borrow(), cell);
        rows.borrow_mut()[cell.1 as usize] |= 1 << cell.0;
        is_new
    }));
    rows.into_inner()
}

#[test]
fn the_robot_is_within_half_a_cell_of_the_middle() {
    let mut grid = LocalGrid::new(CELL_M);
    assert!((grid.origin() - Point::new(-1.6, -1.6)).norm() < 1e-5);
    grid.centre_on(MIDDLE + Point::new(0.024, -0.026));
    assert!((grid.origin() - CORNER - Point::new(0.0, -CELL_M)).norm() < 1e-5);
}

#[test]
fn scrolling_keeps_things_in_their_places_and_brings_in_nothing() {
    let old = random_grid(1);
    for (right, up) in [(1, 0), (0, -1), (-7, 20), (63, -63), (64, 0), (0, -64), (-99, 1), (1, 99)]
    {
        let mut new = old.clone();
        new.centre_on(MIDDLE + Point::new(right as f32, up as f32) * CELL_M);
        for cell in cells(CELLS) {
            let was = (cell.0 + right, cell.1 + up);
            assert_eq!(is_set(&new.covered, cell), is_set(&old.covered, was));
            assert_eq!(is_set(&new.covered_before, cell), is_set(&old.covered_before, was));
        }
        for cell in cells(POINTS) {
            let was = (cell.0 + 2 * right, cell.1 + 2 * up);
            assert_eq!(is_set(&new.hits, cell), is_set(&old.hits, was));
        }
    }
}

#[test]
fn an_outline_adds_the_cells_whose_centres_are_within_its_margin() {
    let (old, body) = (random_grid(2), Pose::new(4.213, -3.127, 0.7));
    let rectangle = Footprint::Rectangle { front_m: 0.5, rear_m: 0.2, width_m: 0.4 };
    let disc = |radius_m| Footprint::Disc { radius_m };
    for (outline, margin_m) in
        [(rectangle, 0.0), (rectangle, 0.2), (disc(0.3), 0.1), (disc(1.9), 0.0)]
    {
        let mut new = old.clone();
        new.cover_under(outline, body, margin_m);
        for cell in cells(CELLS) {
            let is_under = outline.gap(body.frame().to_inner(centre(cell, CELL_M))) <= margin_m;
            assert_eq!(is_set(&new.covered, cell), is_set(&old.covered, cell) || is_under);
        }
    }
}

#[test]
fn cover_lasts_into_the_next_stage_and_no_longer_unless_it_is_near() {
    let (old, near) = (random_grid(3), MIDDLE + Point::new(0.113, -0.207));
    let mut new = old.clone();
    new.begin_stage(near, 0.8);
    assert_eq!((new.covered_before, new.hits), (old.covered, old.hits));
    for cell in cells(CELLS) {
        let was_covered = is_set(&old.covered, cell) || is_set(&old.covered_before, cell);
        let is_near = (centre(cell, CELL_M) - near).norm() <= 0.8;
        assert_eq!(is_set(&new.covered, cell), was_covered && is_near, "{cell:?}");
    }
}

#[test]
fn a_sweep_covers_what_it_saw_or_hit_and_forgets_only_hits_that_it_saw_all_round() {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    // Some arcs of the scan reach past the grid's edges, and some end in rough walls.
    let ranges: [Range; 360] = from_fn(|beam| match beam / 20 % 3 {
        0 => Range::Distance(rng.random_range(0.5..1.5)),
        1 => Range::Distance(0.9),
        _ => Range::Clear,
    });
    let sweep = Sweep {
        bodies: [Pose::new(4.01, -3.02, 0.7); 2],
        mount: Pose::default(),
        scan: Scan { first_rad: 0.0, step_rad: TAU / 360.0, ranges: &ranges },
        min_range_m: 0.1,
        max_range_m: 9.0,
    };
    let bundles = || sweep.bundles(Footprint::Disc { radius_m: 0.2 });
    let (old, mut new, mut sight) = (random_grid(4), random_grid(4), Sight::BLANK);
    new.absorb(&sweep, bundles());
    sight.draw(&sweep, bundles(), old.origin(), FINE_M);
    let seen: [u128; POINTS] = from_fn(|row| sight.seen(row));
    let struck: [u128; POINTS] = from_fn(|row| sight.hits(row));

    let four = |(x, y)| [(x, y), (x + 1, y), (x, y + 1), (x + 1, y + 1)].into_iter();
    for cell in cells(POINTS) {
        let stays = is_set(&old.hits, cell) && !four(cell).all(|corner| is_set(&seen, corner));
        assert_eq!(is_set(&new.hits, cell), stays || is_set(&struck, cell), "{cell:?}");
    }
    for cell @ (column, row) in cells(CELLS) {
        let is_known = is_set(&seen, (2 * column + 1, 2 * row + 1))
            || four((2 * column, 2 * row)).any(|quarter| is_set(&struck, quarter));
        assert_eq!(is_set(&new.covered, cell), is_set(&old.covered, cell) || is_known, "{cell:?}");
    }
}

#[test]
fn each_hit_is_listed_at_the_centre_of_its_cell() {
    let grid = random_grid(5);
    assert_eq!(visited(Frame::IDENTITY, FINE_M, |test| grid.hits().all(test)), grid.hits);
}

#[test]
fn a_search_tests_just_the_hits_in_its_region_at_any_heading() {
    let (mut rng, mut grid) = (ChaCha8Rng::seed_from_u64(6), random_grid(6));
    // Some words are left empty, or with one bit at either end, since those are skipped over.
    for row in &mut grid.hits {
        let masks = [0, 1, 1 << 31, u32::MAX];
        *row &= (0..4).fold(0, |mask, _| mask << 32 | u128::from(masks[rng.random_range(0..4)]));
    }
    for yaw in [0.0, FRAC_PI_2, PI, 5e-4, 0.01, 0.7, 1.56, 2.0, -0.4, -2.5] {
        let mut point =
            |from, to| Point::new(rng.random_range(from..to), rng.random_range(from..to));
        let frame = Frame { origin: MIDDLE + point(-0.5, 0.5), heading: Point::toward(yaw) };
        let (low, high) = (point(-1.8, -0.2), point(0.2, 1.8));
        let found = visited(frame, FINE_M, |test| grid.all_hits(Region { frame, low, high }, test));
        for cell in cells(POINTS) {
            let Point { x, y } = frame.to_inner(centre(cell, FINE_M));
            let depth_m = (x - low.x).min(high.x - x).min(y - low.y).min(high.y - y);
            // A side that is all but along the rows may let in a little more, but never less.
            if !(-2e-3..1e-5).contains(&depth_m) {
                let expected = is_set(&grid.hits, cell) && depth_m > 0.0;
                assert_eq!(is_set(&found, cell), expected, "{cell:?} at {yaw} rad");
            }
        }
    }
}

#[test]
fn one_failed_test_fails_the_search() {
    let (grid, region) = (random_grid(7), square(Frame::IDENTITY, 9.0));
    let last = grid.hits().last().unwrap();
    assert!(!grid.all_hits(region, |hit| (hit - last).norm() > 1e-3));
    assert!(!grid.all_of_frontier(region, |_| false));
}

#[test]
fn the_frontier_is_each_uncovered_cell_beside_a_covered_one_and_the_rim_is_uncovered() {
    let (mut grid, frame) = (random_grid(8), Pose::new(4.0, -3.0, 0.7).frame());
    // Thinner cover leaves cells that have only one covered neighbour, or none.
    let thinning = random_grid(9);
    grid.covered = from_fn(|row| grid.covered[row] & thinning.covered[row]);
    grid.covered_before = from_fn(|row| grid.covered_before[row] & thinning.covered[row]);
    let is_covered = |cell @ (column, row): (i32, i32)| {
        (column.min(row) > 0 && column.max(row) < 63)
            && (is_set(&grid.covered, cell) || is_set(&grid.covered_before, cell))
    };
    let found = visited(frame, CELL_M, |test| grid.all_of_frontier(square(frame, 9.0), test));
    for cell @ (x, y) in cells(CELLS) {
        let borders = [(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)].into_iter().any(is_covered);
        assert_eq!(is_set(&found, cell), borders && !is_covered(cell), "{cell:?}");
    }
}
