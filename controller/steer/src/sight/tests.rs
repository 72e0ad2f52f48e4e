use core::array::from_fn;
use core::f32::consts::{PI, TAU};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_types::{Pose, Scan};

use super::*;

const CORNER: Point = Point::new(3.0, -2.0);
const SPACING_M: f32 = 0.025;
const MOUNT: Pose = Pose::new(0.1, -0.05, 0.0);
const WEDGES: usize = 12;

fn place(column: f32, row: f32) -> Point {
    CORNER + Point::new(column, row) * SPACING_M
}

fn drawn(body: Pose, step_rad: f32, bundles: &[Bundle]) -> Sight {
    let scan = Scan { first_rad: 0.0, step_rad, ranges: &[] };
    let sweep = Sweep { bodies: [body; 2], mount: MOUNT, scan, min_range_m: 0.1, max_range_m: 9.0 };
    let mut sight = Sight::BLANK;
    sight.draw(&sweep, bundles.iter().copied(), CORNER, SPACING_M);
    sight
}

/// Asserts that the points seen are those in any wedge of a random sweep, out to the horizon.
fn assert_sees_its_wedges(seed: u64, Point { x, y }: Point, step_rad: f32) {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let body = Pose::new(x, y, rng.random_range(-PI..PI));
    let off_centre = (body.then(MOUNT).position() - place(64.0, 64.0)).norm() / SPACING_M;
    let reach = (64.0 + off_centre).min(2.0 / step_rad.abs());
    let direction = |wedge| Point::toward(TAU.copysign(step_rad) * wedge as f32 / WEDGES as f32);
    let bundles: [Bundle; WEDGES] = from_fn(|wedge| {
        let seen_m = if wedge == 5 { 0.0 } else { SPACING_M * reach * rng.random_range(0.2..1.6) };
        Bundle { body: body.frame(), direction: direction(wedge), seen_m, ending: None }
    });
    let sight = drawn(body, step_rad, &bundles);

    // A wedge is a triangle, symmetric about its middle line.
    let (sensor, half) = (body.then(MOUNT).frame(), Point::toward(PI / WEDGES as f32));
    let wedges: [(Point, f32); WEDGES] = from_fn(|wedge| {
        let middle = (direction(wedge) + direction(wedge + 1)) * (0.5 / half.x);
        (middle, bundles[wedge].seen_m.min(reach * SPACING_M) * half.x)
    });
    for row in 0..POINTS {
        let seen = sight.seen(row);
        for column in 0..POINTS {
            let point = sensor.to_inner(place(column as f32, row as f32));
            let depth_m = wedges.iter().fold(f32::MIN, |deepest, &(middle, height_m)| {
                let (along, across) = (middle.dot(point), middle.cross(point).abs());
                deepest.max((height_m - along).min(along * half.y - across * half.x))
            });
            let is_right = (seen >> column & 1 == 1) == (depth_m > 0.0);
            assert!(is_right || depth_m.abs() < 1e-4, "{column}, {row} is {depth_m} m inside");
        }
    }
}

#[test]
fn the_points_seen_are_those_in_a_wedge_also_where_it_runs_off_the_grid() {
    assert_sees_its_wedges(1, place(64.3, 63.6), 0.001);
    assert_sees_its_wedges(2, place(20.5, 110.2), -0.001);
}

#[test]
fn beams_see_only_as_far_as_they_are_within_two_spacings_of_each_other() {
    assert_sees_its_wedges(3, place(64.3, 63.6), 0.05);
    assert_sees_its_wedges(4, place(60.0, 70.0), -0.04);
}

/// A beam from the middle of the grid that ends at this place on it.
fn ending_at(column: f32, row: f32, gap_m: Option<f32>) -> Bundle {
    let sensor = Pose::new(4.6, -0.4, 2.0);
    let body = sensor.then(Pose::new(-MOUNT.x, -MOUNT.y, 0.0)).frame();
    let ending = Some(BeamEnd { point: body.to_inner(place(column, row)), gap_m });
    Bundle { body, direction: Point::new(1.0, 0.0), seen_m: 0.0, ending }
}

/// Asserts which cell is marked, if any, by two beams that end at this place on the grid.
#[track_caller]
fn assert_marks(column: f32, row: f32, gap_m: Option<f32>, cell: Option<(usize, usize)>) {
    // The robot has moved far since the sweep began, so the horizon takes in the whole grid.
    let sight = drawn(Pose::new(3.5, -1.0, 1.9), 0.01, &[ending_at(column, row, gap_m); 2]);
    for row in 0..POINTS {
        let expected = cell.filter(|cell| cell.1 == row).map_or(0, |cell| 1 << cell.0);
        assert_eq!(sight.hits(row), expected, "row {row}");
    }
}

#[test]
fn a_hit_marks_the_cell_that_it_is_in() {
    for (column, row) in [(0, 127), (127, 0), (31, 5), (32, 70), (77, 64)] {
        for within in [0.01, 0.99] {
            assert_marks(
                column as f32 + within,
                row as f32 + within,
                Some(1.0),
                Some((column, row)),
            );
        }
    }
}

#[test]
fn a_hit_is_marked_only_within_the_horizon_of_its_sensor() {
    // The sweep began 4 spacings right of the middle and 3 below, so the horizon is 69.
    for (distance, marks) in [(68.9, 1), (69.1, 0)] {
        let bundle = ending_at(64.0 + 0.6 * distance, 64.0 - 0.8 * distance, Some(1.0));
        let sight = drawn(Pose::new(4.6, -0.425, 0.0), 0.01, &[bundle]);
        assert_eq!((0..POINTS).map(|row| sight.hits(row).count_ones()).sum::<u32>(), marks);
    }
}

#[test]
fn a_beam_that_ends_off_the_grid_or_hits_nothing_marks_nothing() {
    for off in [-0.01, -50.0, 128.01, 500.0] {
        assert_marks(off, 64.5, Some(1.0), None);
        assert_marks(64.5, off, Some(1.0), None);
    }
    assert_marks(64.5, 64.5, None, None);
}
