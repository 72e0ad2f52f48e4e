//! Rays, clearances and courses.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_types::{Footprint, Point, Pose};
use sidestep_world::*;

const BOX: Footprint = Footprint::Rectangle { front_m: 0.3, rear_m: 0.3, width_m: 0.4 };
const DISC: Footprint = Footprint::Disc { radius_m: 0.3 };

fn polygon(corners: &[(f32, f32)]) -> World {
    World {
        polygons: vec![Polygon::new(corners.iter().map(|&(x, y)| Point::new(x, y)).collect())],
        ..World::default()
    }
}

/// A turned grid of 8 m square, with a solid cell here and there.
fn speckled(rng: &mut ChaCha8Rng) -> World {
    let solid = (0..40 * 40).map(|_| rng.random_bool(0.02)).collect();
    World {
        grid: Some(Grid { origin: Pose::new(2.0, -1.0, 0.4), cell_m: 0.2, width: 40, solid }),
        ..World::default()
    }
}

#[test]
fn a_ray_ends_on_a_surface_and_crosses_none() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let dot = Footprint::Disc { radius_m: 0.0 };
    for seed in 0..12 {
        let mut world = if seed % 2 == 0 { generate(seed, 0.2).world } else { speckled(rng) };
        world.movers.push(Mover {
            radius_m: 0.2,
            speed: 0.5,
            path: vec![Point::new(1.0, 1.0), Point::new(5.0, 2.0)],
        });
        let sensor = Pose::new(
            rng.random_range(3.0..4.0),
            rng.random_range(2.0..3.0),
            rng.random_range(-PI..PI),
        );
        let mut fan = Fan::new(-PI, TAU / 90.0, 90, 30.0);
        for (ray, hit) in fan.cast(&world, sensor, 3.0).iter().enumerate() {
            let distance_m = hit.distance_m();
            assert!(distance_m < 30.0, "the world is closed");
            let clearance = |along_m: f32| {
                let at = sensor.position()
                    + Point::toward(sensor.yaw - PI + TAU / 90.0 * ray as f32) * along_m;
                world.clearance(dot, Pose::new(at.x, at.y, 0.0), 3.0, 0.3)
            };
            assert!(clearance(distance_m) < 1e-4, "seed {seed}, ray {ray}");
            // Each step is the clearance, so this cannot pass a surface without meeting it.
            let mut along_m = 0.0;
            while along_m < distance_m - 0.01 && clearance(0.0) > 0.0 {
                assert!(clearance(along_m) > 0.0, "seed {seed}, ray {ray}");
                along_m += clearance(along_m).max(1e-3);
            }
        }
    }
}

#[test]
fn a_ray_sees_nothing_past_its_reach() {
    let world = World { circles: vec![Circle::new(Point::new(3.0, 0.0), 1.0)], ..World::default() };
    let cast = |reach_m| Fan::new(0.0, 0.1, 1, reach_m).cast(&world, Pose::default(), 0.0)[0];
    assert_eq!(cast(2.1).distance_m(), 2.0);
    assert_eq!(cast(1.9), Hit::NONE);
}

#[test]
fn clearance_finds_the_nearest_corner_edge_or_overlap() {
    let at_origin = |world: World, footprint, yaw| {
        world.clearance(footprint, Pose::new(0.0, 0.0, yaw), 0.0, 9.0)
    };
    let wall = || polygon(&[(1.0, -5.0), (1.0, 5.0)]);
    assert!((at_origin(wall(), BOX, 0.0) - 0.7).abs() < 1e-6);
    assert!((at_origin(wall(), BOX, FRAC_PI_2) - 0.8).abs() < 1e-6);
    assert!((at_origin(wall(), DISC, 1.0) - 0.7).abs() < 1e-6);
    assert!(
        (at_origin(polygon(&[(0.0, 0.5), (1.0, 2.0), (-1.0, 2.0)]), BOX, 0.0) - 0.3).abs() < 1e-6
    );
    // A wall through the robot, a polygon round it, and one inside it.
    assert_eq!(at_origin(polygon(&[(0.1, -5.0), (0.1, 5.0)]), BOX, 0.0), 0.0);
    assert_eq!(at_origin(polygon(&[(-9.0, -9.0), (9.0, -9.0), (0.0, 9.0)]), BOX, 0.0), 0.0);
    assert_eq!(at_origin(polygon(&[(0.1, 0.1), (0.12, 0.1), (0.1, 0.12)]), BOX, 0.0), 0.0);
}

#[test]
fn a_mover_goes_there_and_back() {
    let mover =
        Mover { radius_m: 0.1, speed: 0.5, path: vec![Point::new(0.0, 0.0), Point::new(2.0, 0.0)] };
    assert_eq!(
        [0.0, 1.0, 4.0, 5.0, 8.0].map(|time_s| mover.at(time_s).centre.x),
        [0.0, 0.5, 2.0, 1.5, 0.0]
    );
}

#[test]
fn generated_rooms_repeat_for_a_seed_and_can_be_driven() {
    assert_eq!(generate(4, 0.3), generate(4, 0.3));
    assert_ne!(generate(4, 0.3).world, generate(5, 0.3).world);
    let course = generate(4, 0.3).into_course(DISC, false, 0).unwrap();
    assert!(
        course.judging.path_length_m.unwrap()
            > (course.goal.unwrap() - course.start.position()).norm() - 0.2
    );
}

#[test]
fn a_bad_start_or_goal_is_refused() {
    let course = |start: (f32, f32), goal: (f32, f32)| {
        let world = polygon(&[(0.0, 0.0), (4.0, 0.0), (4.0, 4.0), (0.0, 4.0)]);
        let (start, goal) =
            (Some(Pose::new(start.0, start.1, 0.0)), Some(Point::new(goal.0, goal.1)));
        Scene { world, start, goal, ..Scene::default() }.into_course(BOX, false, 0)
    };
    assert!(matches!(course((2.0, 2.0), (9.0, 9.0)), Err(CourseError::StartBlocked(_))));
    assert!(matches!(course((2.0, -0.19), (9.0, 9.0)), Err(CourseError::StartBlocked(_))));
    assert!(matches!(course((2.0, -0.4), (2.0, 2.0)), Err(CourseError::GoalBlocked(_))));
    assert!(course((2.0, -0.21), (2.0, 3.9)).is_ok());
}

#[test]
fn a_scene_with_no_start_or_goal_gets_a_pair_with_a_route_between() {
    let scene = Scene { world: speckled(&mut ChaCha8Rng::seed_from_u64(1)), ..Scene::default() };
    let course = scene.clone().into_course(Footprint::Disc { radius_m: 0.1 }, false, 7).unwrap();
    assert!(
        course.world.clearance(Footprint::Disc { radius_m: 0.1 }, course.start, 0.0, 1.0) >= 0.1
    );
    assert!((1.0..=2.5).contains(&course.judging.path_length_m.unwrap()));
    assert_eq!(
        scene.into_course(Footprint::Disc { radius_m: 2.0 }, false, 7),
        Err(CourseError::NoRoute)
    );
}

/// Posts a metre apart over 200 m square, inside a ring with 4,000 corners.
fn orchard() -> World {
    let place = |at: u16| Point::new(f32::from(at % 200), f32::from(at / 200));
    let circles = (0..40_000).map(|at| Circle::new(place(at), 0.05)).collect();
    let corner =
        |at: u16| Point::new(-300.0, 0.0) + Point::toward(f32::from(at) * TAU / 4e3) * 299.0;
    World {
        circles,
        polygons: vec![Polygon::new((0..4000).map(corner).collect())],
        ..World::default()
    }
}

#[test]
fn rays_and_gaps_are_the_same_in_the_part_of_a_world_that_is_around_them() {
    let (world, mut fan) = (orchard(), Fan::new(-PI, TAU / 720.0, 720, 8.0));
    for pose in [Pose::new(0.5, 0.4, 1.0), Pose::new(90.5, 70.5, 0.0), Pose::new(-300.0, 0.0, 0.0)]
    {
        let part = world.around(pose.position(), 8.0);
        assert!(part.circles.len() < 400);
        assert_eq!(fan.cast(&part, pose, 0.0).to_vec(), fan.cast(&world, pose, 0.0));
        assert_eq!(part.clearance(BOX, pose, 0.0, 7.0), world.clearance(BOX, pose, 0.0, 7.0));
    }
}

#[test]
fn an_excerpt_has_the_shapes_that_are_nearest_to_the_drive() {
    let (world, ends) = (orchard(), [Point::new(0.5, 0.5), Point::new(199.0, 199.0)]);
    let Excerpt { world: part, is_partial } = world.excerpt(&ends, 1);
    assert!(is_partial && part.circles.len() + part.polygons.len() == 20_000);
    assert!(part.polygons.len() > 100 && part.polygons.iter().all(|wall| wall.corners.len() == 2));
    assert!(
        ends.iter().all(|&end| part.around(end, 50.0).circles == world.around(end, 50.0).circles)
    );
    let small = polygon(&[(0.0, 0.0), (1.0, 0.0), (1.0, 1.0)]);
    assert_eq!(small.excerpt(&ends, 1), Excerpt { world: small, is_partial: false });
}

#[test]
fn an_excerpt_of_a_map_is_a_window_on_it_whose_cells_are_merged_only_to_cover_the_drive() {
    let world = speckled(&mut ChaCha8Rng::seed_from_u64(3));
    let frame = world.grid.as_ref().unwrap().origin.frame();
    let cell =
        |x: u8, y: u8| frame.to_outer(Point::new(f32::from(x) + 0.5, f32::from(y) + 0.5) * 0.2);
    let window = world.excerpt(&[cell(30, 20)], 16).world;
    let merged = world.excerpt(&[cell(0, 0), cell(39, 39)], 16).world;
    assert_eq!([&window, &merged].map(|it| it.grid.as_ref().unwrap().width), [16, 14]);
    for place in (23..37).flat_map(|x| (13..27).map(move |y| cell(x, y))) {
        assert_eq!(window.has_room(place, 0.01), world.has_room(place, 0.01));
        assert!(world.has_room(place, 0.01) || !merged.has_room(place, 0.01));
    }
}
