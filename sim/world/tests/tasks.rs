//! Pairs of starts and goals, movers that cross the way, and who ran into whom.

use std::sync::Arc;

use sidestep_types::{Footprint, Point, Pose, Twist};
use sidestep_world::*;

pub const JACKAL: Footprint =
    Footprint::Rectangle { front_m: 0.229, rear_m: 0.229, width_m: 0.416 };
const SHORT: Pairing = Pairing { clearance_m: 0.41, shortest_m: 4.0, longest_m: 9.0 };

/// A map of 12 by 6 m. A wall at x = 6 m parts it, but for a door of this many 5 cm cells.
pub fn two_rooms(door: usize) -> Scene {
    let solid = (0..240 * 120).map(|cell| cell % 240 == 120 && cell / 240 >= door).collect();
    let grid = Grid { origin: Pose::default(), cell_m: 0.05, width: 240, solid };
    let world = World { grid: Some(grid), ..World::default() };
    Scene { id: "map".into(), world, ..Scene::default() }
}

fn ends(scene: &Scene) -> (Point, Point) {
    (scene.start.unwrap().position(), scene.goal.unwrap())
}

#[test]
fn a_jackals_pairs_are_10_to_40_m_apart_with_41_cm_of_clearance() {
    let expected = Pairing { clearance_m: 0.41, shortest_m: 10.0, longest_m: 40.0 };
    assert_eq!(Pairing::for_robot(JACKAL), expected);
}

#[test]
fn a_pairs_length_is_that_of_its_shortest_route() {
    let pairs = two_rooms(20).pairs(JACKAL, SHORT, 40, 1).unwrap();
    let mut through_the_door = 0;
    for pair in &pairs {
        let ((start, goal), length_m) = (ends(pair), pair.judging.path_length_m.unwrap());
        assert!((4.0..=9.0).contains(&length_m));
        assert!(pair.world.has_room(start, 0.6) && pair.world.has_room(goal, 0.41));
        let door = Point::new(6.025, 0.55);
        if (start.x < door.x) == (goal.x < door.x) {
            assert!((0.999..1.05).contains(&(length_m / (goal - start).norm())));
        } else {
            let by_door_m = (door - start).norm() + (goal - door).norm();
            assert!((0.98..1.15).contains(&(length_m / by_door_m)), "{length_m} {by_door_m}");
            through_the_door += 1;
        }
    }
    assert!(through_the_door > 5);
}

#[test]
fn no_route_squeezes_through_a_door_that_is_too_narrow() {
    for (start, goal) in two_rooms(16).pairs(JACKAL, SHORT, 20, 1).unwrap().iter().map(ends) {
        assert_eq!(start.x < 6.0, goal.x < 6.0);
    }
}

#[test]
fn pairs_repeat_for_a_seed_and_share_their_map() {
    let scene = two_rooms(20);
    let pairs = |count, seed| scene.pairs(JACKAL, SHORT, count, seed).unwrap();
    assert_eq!(pairs(2, 1), pairs(3, 1)[..2]);
    assert_ne!(pairs(1, 1), pairs(1, 2));
    let last = &pairs(3, 1)[2];
    let [own, shared] = [&scene, last].map(|scene| &scene.world.grid.as_ref().unwrap().solid);
    assert!(last.id == "map-2" && Arc::ptr_eq(own, shared));
}

#[test]
fn a_world_with_no_pair_or_too_much_ground_is_refused() {
    let far = Pairing { shortest_m: 30.0, longest_m: 40.0, ..SHORT };
    assert_eq!(two_rooms(20).pairs(JACKAL, far, 1, 0), Err(CourseError::NoPair(far)));
    let mut open = Scene::default();
    assert_eq!(open.pairs(JACKAL, SHORT, 1, 0), Err(CourseError::NoPair(SHORT)));
    open.world.circles.push(Circle::new(Point::default(), 1e3));
    assert!(matches!(open.pairs(JACKAL, SHORT, 1, 0), Err(CourseError::TooLarge { .. })));
}

#[test]
fn movers_cross_the_way_through_free_space_and_begin_far_from_the_start() {
    let (start, goal) = (Some(Pose::new(3.0, 0.7, 0.0)), Some(Point::new(3.0, 5.5)));
    let plain = Scene { start, goal, ..two_rooms(20) }.into_course(JACKAL, false, 0).unwrap();
    let mut course = plain.clone();
    course.add_movers(JACKAL, 20, 0.5, 3).unwrap();
    assert_eq!(course.world.movers.len(), 20);
    assert!(course.world.without_movers() == plain.world);
    for mover in &course.world.movers {
        assert!((mover.at(0.0).centre - course.start.position()).norm() > 1.8);
        let walk: Vec<Circle> = (0..300).map(|step| mover.at(0.1 * f64::from(step))).collect();
        assert!(walk.iter().all(|disc| plain.world.has_room(disc.centre, disc.radius_m)));
        assert!(walk.iter().any(|disc| disc.centre.x < 3.05));
        assert!(walk.iter().any(|disc| disc.centre.x > 2.95));
    }
}

#[test]
fn movers_are_refused_where_there_is_no_way_to_cross() {
    let (start, goal) = (Some(Pose::new(3.0, 3.0, 0.0)), Some(Point::new(9.0, 3.0)));
    let mut course = Scene { start, goal, ..two_rooms(0) }.into_course(JACKAL, false, 0).unwrap();
    assert_eq!(course.add_movers(JACKAL, 1, 0.5, 0), Err(CourseError::NoCrossing));
}

#[test]
fn a_robot_runs_into_a_mover_only_if_its_point_of_contact_closes_on_it() {
    let runs_into = |footprint, (x, y), v, w| {
        let pose = Pose::new(5.0, 2.0, 1.0);
        let path = vec![pose.frame().to_outer(Point::new(x, y))];
        let movers = vec![Mover { radius_m: 0.25, speed: 0.5, path }];
        World { movers, ..World::default() }.is_run_into(
            &Crowd::default(),
            footprint,
            (pose, Twist::new(v, w)),
            0.0,
        )
    };
    let (ahead, front_left) = ((0.47, 0.0), (0.2, 0.45));
    assert!(runs_into(JACKAL, ahead, 0.002, 0.0) && !runs_into(JACKAL, ahead, 0.0005, 0.0));
    assert!(!runs_into(JACKAL, ahead, -1.0, 0.0));
    // Sliding past is not closing, but swinging a corner out is.
    assert!(!runs_into(JACKAL, front_left, 1.0, 0.0));
    assert!(runs_into(JACKAL, front_left, 0.0, 0.1) && !runs_into(JACKAL, front_left, 0.0, -0.1));
    let disc = Footprint::Disc { radius_m: 0.25 };
    assert!(runs_into(disc, front_left, 1.0, 0.0) && !runs_into(disc, front_left, 0.0, 2.0));
    assert!(two_rooms(0).world.is_run_into(
        &Crowd::default(),
        JACKAL,
        (Pose::new(5.8, 3.0, 0.0), Twist::ZERO),
        0.0
    ));
}
