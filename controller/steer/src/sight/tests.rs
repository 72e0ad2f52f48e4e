use core::array::from_fn;
use core::f32::consts::{PI, TAU};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_types::{Footprint, Pose, Range};

use super::*;
use crate::BeamEnd;
use crate::bundles::tests::Bundle;
use crate::testing::{assert_close, sweep};

const CORNER: Point = Point::new(3.0, -2.0);
const SPACING_M: f32 = 0.025;
const MOUNT: Pose = Pose::new(0.1, -0.05, 0.0);
const WEDGES: usize = 12;
/// The centre of the cell at column and row 64.
const MIDDLE: Pose = Pose::new(4.6125, -0.3875, 0.0);
const REACH: Reach = Reach { cover_m: 9.0, dense_m: 1.0, is_cone: false };

fn place(column: f32, row: f32) -> Point {
    CORNER + Point::new(column, row) * SPACING_M
}

fn drawn(body: Pose, cover_m: f32, bundles: &[Bundle]) -> Sight {
    let (sweep, mut sight) = (Sweep { mount: MOUNT, ..sweep(body, &[]) }, Sight::BLANK);
    sight.draw(&sweep, bundles, (CORNER, SPACING_M), Reach { cover_m, ..REACH });
    sight
}

/// What `sweep` sees, if the robot is too small to hide anything.
fn seen_by(sweep: &Sweep, reach: Reach) -> Sight {
    let mut sight = Sight::BLANK;
    sight.draw(
        sweep,
        sweep.bundles(&Footprint::Disc { radius_m: 0.02 }),
        (CORNER, SPACING_M),
        reach,
    );
    sight
}

/// A scan from the middle of the grid, with smooth and rough walls, open space, and lost beams.
pub fn rough_sight() -> Sight {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    let ranges: [Range; 360] = from_fn(|beam| match beam / 20 % 5 {
        0 => Range::Distance(rng.random_range(0.5..1.5)),
        1 => Range::Distance(0.9),
        2 => Range::NoReturn,
        _ => Range::Clear,
    });
    seen_by(&Sweep { min_range_m: 0.3, ..sweep(Pose { yaw: 0.7, ..MIDDLE }, &ranges) }, REACH)
}

/// Asserts that the points seen are those in any wedge of a random sweep, out to the horizon.
fn assert_sees_its_wedges(seed: u64, Point { x, y }: Point, turn: f32, cover_m: f32) {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let body = Pose::new(x, y, rng.random_range(-PI..PI));
    let off_centre = (body.then(MOUNT).position() - place(64.0, 64.0)).norm() / SPACING_M;
    let reach = (64.0 + off_centre).min(cover_m / SPACING_M);
    let direction = |wedge| Point::toward(TAU * turn * wedge as f32 / WEDGES as f32);
    let bundles: [Bundle; WEDGES] = from_fn(|wedge| {
        let seen_m = if wedge == 5 { 0.0 } else { SPACING_M * reach * rng.random_range(0.2..1.6) };
        let (body, direction) = (body.frame(), direction(wedge));
        Bundle::new(body, direction, seen_m, None)
    });
    let sight = drawn(body, cover_m, &bundles);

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
    assert_sees_its_wedges(1, place(64.3, 63.6), 1.0, 9.0);
    assert_sees_its_wedges(2, place(20.5, 110.2), -1.0, 9.0);
}

#[test]
fn beams_see_only_as_far_as_they_cover() {
    assert_sees_its_wedges(3, place(64.3, 63.6), 1.0, 1.0);
    assert_sees_its_wedges(4, place(60.0, 70.0), -1.0, 1.25);
}

/// A beam from the middle of the grid that ends at this place on it.
fn ending_at(column: f32, row: f32, gap_m: Option<f32>) -> Bundle {
    let sensor = Pose::new(4.6, -0.4, 2.0);
    let body = sensor.then(Pose::new(-MOUNT.x, -MOUNT.y, 0.0)).frame();
    let ending = Some(BeamEnd { point: body.to_inner(place(column, row)), gap_m });
    Bundle::new(body, Point::new(1.0, 0.0), 0.0, ending)
}

/// Asserts which cell is marked, if any, by two beams that end at this place on the grid.
#[track_caller]
fn assert_marks(column: f32, row: f32, gap_m: Option<f32>, cell: Option<(usize, usize)>) {
    // The robot has moved far since the sweep began, so the horizon takes in the whole grid.
    let sight = drawn(Pose::new(3.5, -1.0, 1.9), 9.0, &[ending_at(column, row, gap_m); 2]);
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
        let sight = drawn(Pose::new(4.6, -0.425, 0.0), 9.0, &[bundle]);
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

/// 120 beams that are all clear, but for these by their index. Beam 60 points along the rows.
fn clear_but(others: &[(usize, Range)]) -> [Range; 120] {
    from_fn(|beam| others.iter().find(|it| it.0 == beam).map_or(Range::Clear, |it| it.1))
}

/// The strength of a hit straight ahead, whose neighbours are this much further off, and the column
/// of any end that it hides.
fn hit_ahead(range_m: f32, [before_m, after_m]: [f32; 2], reach: Reach) -> (u8, Option<u32>) {
    let at = |step_m| Range::Distance(range_m + step_m);
    let ranges = clear_but(&[(59, at(before_m)), (60, at(0.0)), (61, at(after_m))]);
    let sweep = sweep(MIDDLE, &ranges);
    let (only, mut sight) = ([Bundle::all_of(&sweep)[60]], Sight::BLANK);
    sight.draw(&sweep, &only[..], (CORNER, SPACING_M), reach);
    let ([low, high], ends) =
        (sight.strengths(64).map(|it| it.count_ones() as u8), sight.hidden_ends);
    assert_eq!(ends.iter().map(|it| it.count_ones()).sum::<u32>(), ends[32].count_ones());
    (low + 2 * high, (ends[32] != 0).then(|| ends[32].trailing_zeros()))
}

#[test]
fn a_hit_is_confirmed_by_a_neighbour_within_6_cm_and_a_lone_one_is_weaker_where_it_is_near() {
    let reach = Reach { cover_m: 1.2, ..REACH };
    for steps_m in [[0.059, 1.0], [1.0, -0.059], [0.0, 0.0]] {
        assert_eq!([0.5, 1.0].map(|range_m| hit_ahead(range_m, steps_m, reach).0), [3, 3]);
    }
    assert_eq!([0.59, 0.61].map(|range_m| hit_ahead(range_m, [0.061, -0.061], reach).0), [1, 2]);
    assert_eq!(hit_ahead(0.3, [0.0; 2], Reach { is_cone: true, ..reach }), (2, None));
}

#[test]
fn a_hit_that_is_nearer_than_both_neighbours_may_hide_the_end_of_a_panel() {
    let end = |range_m, steps_m| hit_ahead(range_m, steps_m, REACH).1;
    let cell_at = |range_m: f32| Some((64.5 + range_m / SPACING_M) as u32 / 2);
    // The inverse ranges are 1/2, 2/3 and so 5/6, whichever side the wall is on.
    assert_eq!([end(1.51, [0.5, 2.0]), end(1.51, [2.0, 0.5])], [cell_at(1.21); 2]);
    assert_eq!([end(0.51, [0.121; 2]), end(0.51, [0.119, 1.0])], [cell_at(0.43), None]);
    assert_eq!(end(0.51, [1.0, 0.119]), None);
    // A lone hit counts only if it is far, even off the grid, and then by a third.
    assert_eq!([end(0.51, [0.52; 2]), end(0.51, [0.5; 2])], [None, cell_at(0.34)]);
    assert_eq!(end(1.83, [5.0; 2]), cell_at(1.22));
}

#[test]
fn a_cell_is_empty_only_if_every_beam_across_it_came_back_and_they_were_dense() {
    let evidence = |lost, column| {
        let ranges = clear_but(&[(lost, Range::NoReturn)]);
        seen_by(&Sweep { min_range_m: 0.25, ..sweep(MIDDLE, &ranges) }, REACH).evidence(column, 64)
    };
    assert_eq!(
        [64 + 39, 64 + 41].map(|column| evidence(0, column)),
        [Evidence::Empty, Evidence::Sparse]
    );
    // At 15 spacings a cell spans 0.9 beams each way, and the wedges at its edges count whole.
    for (lost, expected) in
        [(58, Evidence::Empty), (59, Evidence::Dark), (61, Evidence::Dark), (62, Evidence::Empty)]
    {
        assert_eq!(evidence(lost, 64 + 15), expected, "beam {lost}");
    }
    // The minimum range is 10 spacings. There 0.6 rad count, which are 11.5 beams.
    assert_eq!([72, 73].map(|lost| evidence(lost, 64 + 10)), [Evidence::Blind, Evidence::Empty]);
    assert_eq!(evidence(60, 64 + 11), Evidence::Dark);
}

#[test]
fn a_beam_proves_nothing_past_its_end() {
    let ranges = clear_but(&[(61, Range::Distance(0.51))]);
    let sight = seen_by(&sweep(MIDDLE, &ranges), REACH);
    assert_eq!(
        [84, 85].map(|column| sight.evidence(column, 64)),
        [Evidence::Empty, Evidence::Dark]
    );
}

#[test]
fn evidence_wraps_round_a_whole_scan_and_stops_at_the_edges_of_a_part() {
    for (step_rad, lost) in [(TAU / 120.0, 119), (-TAU / 120.0, 119), (TAU / 120.0, 1)] {
        let ranges = clear_but(&[(lost, Range::NoReturn)]);
        let mut sweep = sweep(MIDDLE, &ranges);
        sweep.scan.step_rad = step_rad;
        assert_eq!(seen_by(&sweep, REACH).evidence(64 - 15, 64), Evidence::Dark);
    }
    // Half a scan, from the right to the left, with a lost beam at one end.
    for (lost, at_the_right) in [(0, Evidence::Dark), (119, Evidence::Empty)] {
        let ranges = clear_but(&[(lost, Range::NoReturn)]);
        let mut sweep = sweep(MIDDLE, &ranges);
        (sweep.scan.first_rad, sweep.scan.step_rad) = (-0.5 * PI - 0.01, PI / 118.0);
        let sight = seen_by(&sweep, REACH);
        assert_eq!(sight.evidence(64, 64 - 15), at_the_right);
        assert_eq!(sight.evidence(64 - 15, 64), Evidence::Dark);
    }
}

#[test]
fn a_cell_is_judged_by_the_beams_that_crossed_it_from_where_the_robot_then_was() {
    // With three beams to a bundle, it has moved 2 spacings to its left by the middle beam.
    let ranges: [Range; 360] =
        from_fn(|beam| if beam == 180 { Range::NoReturn } else { Range::Clear });
    let mut sweep = sweep(MIDDLE, &ranges);
    sweep.bodies[1].y += 0.1;
    let sight = seen_by(&sweep, REACH);
    assert_eq!(
        [63, 66, 69].map(|row| sight.evidence(64 + 35, row)),
        [Evidence::Empty, Evidence::Dark, Evidence::Empty]
    );
    let (centre, radius) = sight.blind_disc().unwrap();
    assert!((centre - Point::new(64.5, 68.5)).norm() < 1e-3);
    assert_close(radius, 4.0);
    assert_eq!(
        seen_by(
            &Sweep { scan: sidestep_types::Scan { ranges: &ranges[..99], ..sweep.scan }, ..sweep },
            REACH
        )
        .blind_disc(),
        None
    );
}

#[test]
fn a_shadow_is_eight_dots_straight_behind_a_cell() {
    let (sight, mut hidden) = (seen_by(&sweep(MIDDLE, &[Range::Clear; 9]), REACH), [0; _]);
    sight.cast_shadow(64 - 3, 64 + 4, &mut hidden);
    let mut expected = [0; _];
    for dot in (1..=8).map(|dot| Point::new(61.5, 68.5) + Point::new(-3.6, 4.8) * dot as f32) {
        expected[dot.y as usize / 2] |= 1 << (dot.x as usize / 2);
    }
    assert_eq!(hidden, expected);
}

/// A sight of nothing but hits of strength 1.
pub fn lone_hits(column: u8, rows: &[u8]) -> Sight {
    let mut sight = Sight::BLANK;
    for &row in rows {
        mark(&mut sight.hits, [column.into(), row.into()], 1);
    }
    sight
}

#[test]
fn evidence_past_the_last_edge_of_a_part_does_not_wrap_to_its_first_beam() {
    let ranges = clear_but(&[]);
    let mut sweep = sweep(MIDDLE, &ranges);
    (sweep.scan.first_rad, sweep.scan.step_rad) = (-0.5 * PI - 0.01, PI / 118.0);
    assert_eq!(seen_by(&sweep, REACH).evidence(64 - 3, 64 + 39), Evidence::Dark);
}

#[test]
fn evidence_where_a_scan_wraps_round_counts_the_beams_on_both_sides() {
    // The first beam points back along the rows, at this cell.
    let evidence = |others: &[(usize, Range)]| {
        seen_by(&sweep(MIDDLE, &clear_but(others)), REACH).evidence(54, 64)
    };
    assert_eq!(evidence(&[(5, Range::NoReturn), (115, Range::NoReturn)]), Evidence::Empty);
    for beam in [1, 2, 118, 119] {
        assert_eq!(evidence(&[(beam, Range::NoReturn)]), Evidence::Dark, "{beam}");
    }
}

#[test]
fn a_large_cell_is_hit_if_any_of_its_four_is_and_seen_if_its_centre_is() {
    let (rng, mut sight) = (&mut ChaCha8Rng::seed_from_u64(5), Sight::BLANK);
    (sight.seen, sight.hits) = (rng.random(), rng.random());
    sight
        .hits
        .as_flattened_mut()
        .as_flattened_mut()
        .iter_mut()
        .for_each(|it| *it &= rng.random::<u32>());
    let (mut struck, mut seen) = ([!0; 64], [!0; 64]);
    sight.halve([&mut struck, &mut seen]);
    for (x, y) in (0..64 * 64).map(|cell| (cell % 64, cell / 64)) {
        let is_hit = (sight.hits(2 * y) | sight.hits(2 * y + 1)) >> (2 * x) & 3 != 0;
        assert_eq!(struck[y] >> x & 1 == 1, is_hit);
        assert_eq!(seen[y] >> x & 1 == 1, sight.seen(2 * y + 1) >> (2 * x + 1) & 1 == 1);
    }
}

#[test]
fn a_cones_hit_has_strength_2_at_any_range() {
    let reach = Reach { cover_m: 1.2, is_cone: true, ..REACH };
    assert_eq!([0.5, 1.0].map(|range_m| hit_ahead(range_m, [0.0; 2], reach).0), [2, 2]);
}
