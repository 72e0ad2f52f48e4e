use std::f32::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_types::Point;

use super::{Mover, Movers, circle};
use crate::map::Map;
use crate::tests::{DISC_M, REACH_M, marks_on, view_of};

const LEG_M: f32 = 0.06;

/// The movers and the map of a robot that has crept along for `end_s`, among discs that are `at` each time.
fn watch(
    end_s: f32,
    [radius_m, noise_m]: [f32; 2],
    at: impl Fn(f32) -> Vec<Point>,
) -> (Vec<Mover>, Map) {
    let (mut map, mut movers) = (Map::new(0.05, Point::default()), Movers::default());
    let end_ms = (1e3 * end_s).round() as u32;
    for time_ms in (0..=end_ms).step_by(50) {
        let time_s = 1e-3 * time_ms as f32;
        let sensor = Point::new(0.6 * time_s.min(1.5), 0.0);
        let view = view_of(sensor, &at(time_s), radius_m, noise_m, time_ms);
        let hits = movers.absorb(&view, &mut map);
        map.absorb(&view, hits.into_iter(), REACH_M);
    }
    (movers.at(end_ms).collect(), map)
}

fn is_at(mover: &Mover, centre: Point, velocity: Point) -> bool {
    (mover.centre - centre).norm() < 0.1 && (mover.velocity - velocity).norm() < 0.25
}

/// The legs of a person who has walked this far from (3, -1.5) along y.
fn legs(walked_m: f32) -> Vec<Point> {
    let swing_m = 0.15 * (TAU * walked_m / 1.3).sin();
    [1.0, -1.0].map(|side| Point::new(3.0 + 0.09 * side, walked_m - 1.5 + side * swing_m)).into()
}

#[test]
fn a_mover_is_followed_whichever_way_it_goes_and_a_post_is_only_mapped() {
    for noise_m in [0.0, 0.05] {
        for quarter in 0..4 {
            let velocity = Point::toward(quarter as f32 * 0.25 * TAU) * 0.5;
            let (post, at) =
                (Point::new(2.0, -1.5), |time_s| Point::new(3.0, 1.0) + velocity * time_s);
            let (found, map) = watch(1.5, [DISC_M, noise_m], |time_s| vec![post, at(time_s)]);
            let [mover] = found[..] else { panic!("{noise_m} {quarter}: {found:?}") };
            assert!(is_at(&mover, at(1.5), velocity) && !mover.is_a_person, "{noise_m} {mover:?}");
            let marks = [post, at(1.5)].map(|place| marks_on(&map, place));
            assert!(marks[0] > 5 && marks[1] == 0, "{noise_m} {quarter}: {marks:?}");
        }
    }
}

#[test]
fn two_legs_are_one_person_with_room_for_a_body() {
    let (found, map) = watch(2.0, [LEG_M, 0.01], |time_s| legs(1.2 * time_s));
    let [person] = found[..] else { panic!("{found:?}") };
    assert!(is_at(&person, Point::new(3.0, 0.9), Point::new(0.0, 1.2)), "{person:?}");
    assert!(person.is_a_person && person.radius_m >= 0.25 && marks_on(&map, person.centre) == 0);
}

#[test]
fn a_person_who_pauses_is_mapped_only_after_some_seconds() {
    let after = |end_s| watch(end_s, [LEG_M, 0.0], |time_s| legs(1.3 * time_s.min(1.0)));
    let ([(paused, clear), (stayed, marked)], place) =
        ([4.0, 12.0].map(after), Point::new(3.0, -0.2));
    assert!(paused.len() == 1 && marks_on(&clear, place) == 0, "{paused:?}");
    assert!(stayed.is_empty() && marks_on(&marked, place) > 0, "{stayed:?}");
}

#[test]
fn a_disc_that_turns_back_is_followed_within_a_quarter_of_a_second() {
    let at = |time_s: f32| Point::new(3.0, 1.0 - (time_s - 1.5).abs());
    let (found, _) = watch(1.75, [DISC_M, 0.0], |time_s| vec![at(time_s)]);
    assert!(matches!(found[..], [it] if is_at(&it, at(1.75), Point::new(0.0, -1.0))), "{found:?}");
}

#[test]
fn discs_that_touch_keep_their_own_tracks() {
    let at = |time_s: f32, side: f32| Point::new(3.0, side * (1.7 - time_s));
    let (found, _) = watch(1.5, [DISC_M, 0.0], |time_s| vec![at(time_s, 1.0), at(time_s, -1.0)]);
    let has = |side: f32| found.iter().any(|it| is_at(it, at(1.5, side), Point::new(0.0, -side)));
    assert!(found.len() == 2 && has(1.0) && has(-1.0), "{found:?}");
}

#[test]
fn a_circle_is_fitted_to_any_part_of_its_near_side_and_never_to_a_wall_or_a_hollow() {
    let (rng, sensor) = (&mut ChaCha8Rng::seed_from_u64(0), Point::new(900.0, -400.0));
    for _ in 0..200 {
        let (bearing, radius_m) = (rng.random_range(0.0..TAU), rng.random_range(0.15..0.5));
        let centre = sensor + Point::toward(bearing) * rng.random_range(1.0..8.0);
        let first_rad = bearing + rng.random_range(-1.4..0.0);
        let arc = |side: f32| -> [Point; 15] {
            std::array::from_fn(|at| {
                centre + Point::toward(first_rad + 0.1 * at as f32) * (side * radius_m)
            })
        };
        let (found, found_m) = circle::fit(&arc(-1.0), sensor, 0.0).unwrap();
        assert!((found - centre).norm() < 0.005 && (found_m - radius_m).abs() < 0.005);
        let wall: [Point; 15] =
            std::array::from_fn(|at| centre + Point::toward(first_rad) * (0.03 * at as f32));
        assert_eq!([arc(1.0), wall].map(|hits| circle::fit(&hits, sensor, 0.0)), [None; 2]);
    }
}
