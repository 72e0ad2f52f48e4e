use core::array::from_fn;

use sidestep_types::{Point, Scan};

use super::*;

/// Where the robot is for the first scan.
const START: Pose = Pose::new(3.0, -2.0, 3.1);
const FINE_RAD: f32 = 0.01;
const ROUND_ROOM: [Range; 32] = [Range::Distance(2.0); 32];

const fn ahead(metres: f32) -> Pose {
    Pose::new(metres, 0.0, 0.0)
}

const fn turned(yaw: f32) -> Pose {
    Pose::new(0.0, 0.0, yaw)
}

/// The verdict on the last of some scans, each with how far the robot has come from [`START`].
fn verdict(step_rad: f32, scans: &[(&[Range], Pose)]) -> ScanChange {
    let mut watch = FreezeWatch::default();
    let verdicts = scans.iter().map(|&(ranges, moved)| {
        let sweep = Sweep {
            bodies: [START.then(moved); 2],
            mount: Pose::default(),
            scan: Scan { first_rad: 0.5, step_rad, ranges },
            min_range_m: 0.3,
            max_range_m: 10.0,
            mask: Default::default(),
        };
        watch.judge(&sweep, &Footprint::Disc { radius_m: 0.2 })
    });
    verdicts.reduce(|_, last| last).unwrap()
}

/// The verdict on a scan that comes again after the robot has `moved`.
fn repeated(step_rad: f32, ranges: &[Range], moved: Pose) -> ScanChange {
    verdict(step_rad, &[(ranges, ahead(0.0)), (ranges, moved)])
}

/// A scan of a wall to the left, which is `aside_m` from the robot's way where each beam meets it.
fn wall(aside_m: impl Fn(usize) -> f32) -> [Range; 32] {
    from_fn(|beam| Range::Distance(aside_m(beam) / Point::toward(0.5 + FINE_RAD * beam as f32).y))
}

#[test]
fn a_scan_may_repeat_within_three_centimetres() {
    assert!(repeated(FINE_RAD, &ROUND_ROOM, ahead(0.029)) == ScanChange::Unchanged);
    assert!(repeated(FINE_RAD, &ROUND_ROOM, ahead(0.031)) == ScanChange::Frozen);
}

#[test]
fn a_scan_may_repeat_within_a_slight_turn_or_two_beams() {
    for (step_rad, limit_rad) in [(FINE_RAD, 0.05), (0.1, 0.2), (-0.1, -0.2)] {
        assert!(repeated(step_rad, &ROUND_ROOM, turned(0.98 * limit_rad)) == ScanChange::Unchanged);
        assert!(repeated(step_rad, &ROUND_ROOM, turned(1.02 * limit_rad)) == ScanChange::Frozen);
    }
}

#[test]
fn small_moves_add_up_and_a_frozen_scan_stays_so_until_it_changes() {
    let scans = [0.0, 0.02, 0.04, 0.04].map(|metres| (&ROUND_ROOM[..], ahead(metres)));
    assert!(verdict(FINE_RAD, &scans[..1]) == ScanChange::New);
    assert!(verdict(FINE_RAD, &scans[..3]) == ScanChange::Frozen);
    assert!(verdict(FINE_RAD, &scans) == ScanChange::Frozen);
    let changed = (&ROUND_ROOM[1..], ahead(0.04));
    assert!(verdict(FINE_RAD, &[scans[0], scans[2], changed]) == ScanChange::New);
}

#[test]
fn any_change_to_any_beam_makes_a_scan_new() {
    let distances = [2.0, 2.0_f32.next_up()].map(Range::Distance);
    let kinds = [Range::Unknown, Range::Clear, Range::TooClose, distances[0], distances[1]];
    for beam in 0..ROUND_ROOM.len() {
        let with = |range| from_fn::<_, 32, _>(|at| if at == beam { range } else { distances[0] });
        for (old, new) in kinds.into_iter().flat_map(|old| kinds.map(|new| (old, new))) {
            let verdict = verdict(FINE_RAD, &[(&with(old), ahead(0.0)), (&with(new), ahead(0.0))]);
            assert_eq!(verdict == ScanChange::New, old != new, "beam {beam}: {old:?} to {new:?}");
        }
    }
}

#[test]
fn empty_space_may_look_the_same_from_anywhere() {
    assert!(repeated(FINE_RAD, &[Range::Clear; 32], Pose::new(1.0, 0.0, 1.0)) == ScanChange::New);
}

#[test]
fn a_corridor_may_look_the_same_from_further_on_but_not_after_a_turn() {
    assert!(repeated(FINE_RAD, &wall(|_| 1.0), ahead(1.0)) == ScanChange::New);
    assert!(repeated(FINE_RAD, &wall(|_| 1.0), turned(0.1)) == ScanChange::Frozen);
}

#[test]
fn a_corridor_has_walls_of_eight_hits_each_that_are_straight_to_two_millimetres() {
    let is_corridor =
        |ranges: [Range; 32]| repeated(FINE_RAD, &ranges, ahead(1.0)) == ScanChange::New;
    assert!(is_corridor(wall(|beam| 1.0 + 0.1 * (beam / 8) as f32)));
    assert!(!is_corridor(wall(|beam| 1.0 + 0.1 * (beam / 7) as f32)));
    assert!(is_corridor(wall(|beam| 1.0 + 0.0019 * (beam % 2) as f32)));
    assert!(!is_corridor(wall(|beam| 1.0 + 0.0021 * (beam % 2) as f32)));
}
