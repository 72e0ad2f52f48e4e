//! Seeded rooms full of posts and boxes, scaled to a robot. Lengths here are in turning radii.

use std::f32::consts::PI;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_robot::{Point, Pose};

use crate::course::ROUTE_CLEARANCE;
use crate::{Circle, Judging, Polygon, Scene, World};

const LENGTH: f32 = 40.0;
const WIDTH: f32 = 18.0;
/// The start and the goal are this far from their ends of the room, and no clutter is nearer.
const END_ZONE: f32 = 4.0;

/// A cluttered room with a route through it for a robot of this turning radius.
pub fn generate(seed: u64, radius_m: f32) -> Scene {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    loop {
        let world = clutter(rng, radius_m);
        let mut end = |x: f32| Point::new(x, WIDTH * rng.random_range(0.25..0.75)) * radius_m;
        let (start, goal) = (end(END_ZONE), end(LENGTH - END_ZONE));
        let at_goal = |&(place, _): &(Point, f32)| (place - goal).norm() < 0.5 * radius_m;
        let route = world.reachable(start, ROUTE_CLEARANCE * radius_m).find(at_goal);
        if let Some((_, length_m)) = route {
            let judging = Judging {
                goal_radius_m: 2.0 * radius_m,
                path_length_m: Some(length_m),
                ..Judging::default()
            };
            let start = Some(Pose::new(start.x, start.y, 0.0));
            return Scene { id: seed.to_string(), world, start, goal: Some(goal), judging };
        }
    }
}

fn clutter(rng: &mut ChaCha8Rng, radius_m: f32) -> World {
    let mut world = World::default();
    let room = [(0.0, 0.0), (LENGTH, 0.0), (LENGTH, WIDTH), (0.0, WIDTH)]
        .map(|(x, y)| Point::new(x, y) * radius_m);
    world.polygons.extend(crate::shapes::sides(&room).map(|(from, to)| Polygon(vec![from, to])));
    for _ in 0..rng.random_range(14..32) {
        let x = rng.random_range(2.0 * END_ZONE..LENGTH - 2.0 * END_ZONE);
        let centre = Point::new(x, rng.random_range(0.0..WIDTH)) * radius_m;
        if rng.random_bool(0.65) {
            world.circles.push(Circle { centre, radius_m: rng.random_range(0.25..1.0) * radius_m });
        } else {
            let frame = Pose::new(centre.x, centre.y, rng.random_range(0.0..PI)).frame();
            let (x, y) = (rng.random_range(0.5..1.8), rng.random_range(0.3..0.8));
            let corners = [(x, y), (-x, y), (-x, -y), (x, -y)];
            world.polygons.push(Polygon(
                corners.map(|(x, y)| frame.to_outer(Point::new(x, y) * radius_m)).into(),
            ));
        }
    }
    world
}
