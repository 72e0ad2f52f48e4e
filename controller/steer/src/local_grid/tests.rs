use core::array::from_fn;
use core::cell::RefCell;
use core::f32::consts::{FRAC_PI_2, PI};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::sight::tests::rough_sight;

const CELL_M: f32 = 0.05;
const FINE_M: f32 = 0.025;
/// Where the robot is, and the minimum corner of the grid when that is centred there.
const MIDDLE: Point = Point::new(4.0, -3.0);
const CORNER: Point = Point::new(4.0 - 1.6, -3.0 - 1.6);

/// A grid that is centred on [`MIDDLE`], with a random half of its bits set.
fn random_grid(seed: u64) -> LocalGrid {
    let (mut rng, mut grid) = (ChaCha8Rng::seed_from_u64(seed), LocalGrid::BLANK);
    grid.reset(CELL_M, 2, MIDDLE);
    (grid.covered, grid.covered_before) = (rng.random(), rng.random());
    (grid.known, grid.smear) = (rng.random(), rng.random());
    grid.marks[1] = Marks::of(rng.random());
    grid
}

/// The marks of its second sensor.
fn hits(grid: &LocalGrid) -> [u128; POINTS] {
    from_fn(|row| grid.marks[1].row(row))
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
    search: impl Fn(&dyn Fn(Point) -> bool) -> Option<Point>,
) -> [u128; POINTS] {
    let rows = RefCell::new([0; POINTS]);
    let twice = search(&|point| {
        let cell = cell_at(frame.to_outer(point), size_m);
        let is_new = !is_set(&*rows.borrow(), cell);
        rows.borrow_mut()[cell.1 as usize] |= 1 << cell.0;
        !is_new
    });
    assert_eq!(twice, None);
    rows.into_inner()
}

#[test]
fn the_robot_is_within_half_a_cell_of_the_middle() {
    let mut grid = random_grid(0);
    grid.reset(CELL_M, 2, Point::default());
    assert!(grid.covered == [0; _] && grid.smear == [0; _] && hits(&grid) == [0; _]);
    assert!((grid.origin() - Point::new(-1.6, -1.6)).norm() < 1e-5);
    grid.centre_on(MIDDLE + Point::new(0.024, -0.026));
    assert!((grid.origin() - CORNER - Point::new(0.0, -CELL_M)).norm() < 1e-5);
}

#[test]
fn a_cell_is_covered_by_hits_in_both_of_its_halves() {
    let mut grid = LocalGrid::BLANK;
    grid.reset(CELL_M, 1, MIDDLE);
    let how = Absorbing { is_beat: false, has_shadows: false, slip: None, is_at_start: false };
    grid.absorb(0, &crate::sight::tests::lone_hits(6, &[8, 9]), how, |_| {});
    assert_eq!(grid.covered[4], 1 << 3);
}

#[test]
fn nothing_just_off_the_grid_is_smeared() {
    let grid = random_grid(3);
    let edge = |at| [(at, CELLS as i32), (CELLS as i32, at)];
    assert!((0..CELLS as i32).flat_map(edge).all(|it| !grid.is_smeared(centre(it, CELL_M))));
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
            assert_eq!(is_set(&new.smear, cell), is_set(&old.smear, was));
            assert_eq!(is_set(&new.known, cell), is_set(&old.known, was));
        }
        let (new, old) = (hits(&new), hits(&old));
        for cell in cells(POINTS) {
            let was = (cell.0 + 2 * right, cell.1 + 2 * up);
            assert_eq!(is_set(&new, cell), is_set(&old, was));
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
        new.cover_under(&outline, body, margin_m);
        for cell in cells(CELLS) {
            let is_under = outline.gap(body.frame().to_inner(centre(cell, CELL_M))) <= margin_m;
            assert_eq!(is_set(&new.covered, cell), is_set(&old.covered, cell) || is_under);
            assert_eq!(is_set(&new.smear, cell), is_set(&old.smear, cell) && !is_under);
        }
    }
}

#[test]
fn cover_lasts_into_the_next_stage_and_no_longer_unless_it_is_near() {
    let (old, near) = (random_grid(3), MIDDLE + Point::new(0.113, -0.207));
    let mut new = old.clone();
    new.begin_stage(near, 0.8);
    assert_eq!((new.covered_before, hits(&new)), (old.covered, hits(&old)));
    for cell in cells(CELLS) {
        let was_covered = is_set(&old.covered, cell) || is_set(&old.covered_before, cell);
        let is_near = (centre(cell, CELL_M) - near).norm() <= 0.8;
        assert_eq!(is_set(&new.covered, cell), was_covered && is_near, "{cell:?}");
    }
}

#[test]
fn a_sweep_covers_what_it_saw_or_hit_outside_its_blind_disc_and_smears_what_it_cannot_see() {
    let (sight, mut old) = (rough_sight(), random_grid(4));
    let (seen, struck): ([u128; POINTS], [u128; POINTS]) =
        (from_fn(|row| sight.seen(row)), from_fn(|row| sight.hits(row)));
    // Marks on a lattice are far enough apart to tell their smears.
    old.marks[1] = Marks::of(from_fn(|row| if row % 8 == 3 { u128::MAX / 0x3ff } else { 0 }));
    for slip in [None, Some(Growth::default())] {
        let mut new = old.clone();
        new.absorb(
            1,
            &sight,
            Absorbing { is_beat: false, has_shadows: false, slip, is_at_start: false },
            |_| {},
        );
        let is_blind = |cell| (centre(cell, CELL_M) - centre((64, 64), FINE_M)).norm() < 0.3;
        let is_hit = |(x, y)| (0..4).any(|it| is_set(&struck, (2 * x + it % 2, 2 * y + it / 2)));
        let is_in_view = |cell @ (x, y): (i32, i32)| {
            !is_blind(cell) && (is_hit(cell) || is_set(&seen, (2 * x + 1, 2 * y + 1)))
        };
        let marked = new.marks[1].confirmed();
        for cell @ (x, y) in cells(CELLS) {
            let around = || (0..9).map(|it| (x + it % 3 - 1, y + it / 3 - 1));
            assert_eq!(is_set(&new.covered, cell), is_set(&old.covered, cell) || is_in_view(cell));
            let slips = is_set(&marked, cell) && !around().any(is_hit)
                || is_blind(cell) && around().any(|it| is_set(&marked, it));
            assert_eq!(
                is_set(&new.seeds, cell),
                is_set(&old.seeds, cell) || slip.is_some() && slips
            );
            let is_smeared =
                (is_set(&old.smear, cell) || slip.is_some() && slips) && !is_in_view(cell);
            let expected = is_smeared || is_set(&sight.hidden_ends, cell);
            let is_known = is_set(&old.known, cell) || is_in_view(cell);
            assert_eq!([&new.smear, &new.known].map(|it| is_set(it, cell)), [expected, is_known]);
            assert_eq!(new.is_smeared(centre(cell, CELL_M)), expected && is_known, "{cell:?}");
        }
    }
}

#[test]
fn a_mark_that_a_sweep_missed_is_reported_at_its_centre() {
    let (mut grid, mut count) = (random_grid(4), 0);
    let (marked, sight) = (hits(&grid), rough_sight());
    let how = Absorbing { is_beat: false, has_shadows: false, slip: None, is_at_start: false };
    grid.absorb(1, &sight, how, |place| {
        assert!(is_set(&marked, cell_at(place, FINE_M)));
        count += 1;
    });
    assert!(count > 100);
}

#[test]
fn each_hit_is_listed_at_the_centre_of_its_cell() {
    let mut grid = random_grid(5);
    let listed = visited(Frame::IDENTITY, FINE_M, |test| grid.marks(1).find(|&it| test(it)));
    assert_eq!(listed, hits(&grid));
    grid.forget(1, |mark| mark.x < MIDDLE.x);
    assert_eq!(hits(&grid), listed.map(|row| row >> 64 << 64));
}

#[test]
fn a_search_tests_just_the_hits_in_its_region_at_any_heading() {
    let (mut rng, mut grid) = (ChaCha8Rng::seed_from_u64(6), random_grid(6));
    // Some words are left empty, or with one bit at either end, since those are skipped over.
    let mut marked = hits(&grid);
    for row in &mut marked {
        let masks = [0, 1, 1 << 31, u32::MAX];
        *row &= (0..4).fold(0, |mask, _| mask << 32 | u128::from(masks[rng.random_range(0..4)]));
    }
    grid.marks[1] = Marks::of(marked);
    for yaw in [0.0, FRAC_PI_2, PI, 5e-4, 0.01, 0.7, 1.56, 2.0, -0.4, -2.5] {
        let mut point =
            |from, to| Point::new(rng.random_range(from..to), rng.random_range(from..to));
        let frame = Frame { origin: MIDDLE + point(-0.5, 0.5), heading: Point::toward(yaw) };
        let (low, high) = (point(-1.8, -0.2), point(0.2, 1.8));
        let found = visited(frame, FINE_M, |test| {
            Some(grid.find_mark(Region { frame, low, high }, test)?.1)
        });
        for cell in cells(POINTS) {
            let Point { x, y } = frame.to_inner(centre(cell, FINE_M));
            let depth_m = (x - low.x).min(high.x - x).min(y - low.y).min(high.y - y);
            // A side that is all but along the rows may let in a little more, but never less.
            if !(-2e-3..1e-5).contains(&depth_m) {
                let expected = is_set(&marked, cell) && depth_m > 0.0;
                assert_eq!(is_set(&found, cell), expected, "{cell:?} at {yaw} rad");
            }
        }
    }
}

#[test]
fn a_search_gives_the_first_mark_that_passes_its_test_and_the_sensor_that_made_it() {
    let (grid, region) = (random_grid(7), square(Frame::IDENTITY, 9.0));
    let last = grid.marks(1).last().unwrap();
    let (sensor, found) = grid.find_mark(region, |hit| (hit - last).norm() < 1e-3).unwrap();
    assert!(sensor == 1 && (found - last).norm() < 1e-3);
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
            && !is_set(&grid.smear, cell)
            && (is_set(&grid.covered, cell) || is_set(&grid.covered_before, cell))
    };
    let found = visited(frame, CELL_M, |test| grid.find_on_frontier(square(frame, 9.0), test));
    for cell @ (x, y) in cells(CELLS) {
        let borders = [(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)].into_iter().any(is_covered);
        assert_eq!(is_set(&found, cell), borders && !is_covered(cell), "{cell:?}");
    }
}
