//! Seeded rooms, thickets and halls, scaled to a robot. Lengths here are in turning radii.

use std::f32::consts::PI;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_types::{Point, Pose};

use crate::course::ROUTE_CLEARANCE;
use crate::{Circle, Judging, Polygon, Scene, World};

const LENGTH: f32 = 40.0;
const WIDTH: f32 = 18.0;
/// The start and the goal are this far from their ends of the room, and no clutter is nearer.
const END_ZONE: f32 = 4.0;

/// A room cluttered with posts and boxes, with a route through it for this turning radius.
pub fn generate(seed: u64, radius_m: f32) -> Scene {
    with_route(seed, radius_m, |rng| (clutter(rng, radius_m), WIDTH))
}

/// Likewise, but a corridor that is overgrown with clumps of thin posts.
pub fn generate_thicket(seed: u64, radius_m: f32) -> Scene {
    with_route(seed, radius_m, |rng| {
        let width = rng.random_range(12.0..WIDTH);
        (thicket(rng, width, radius_m), width)
    })
}

/// Likewise, but a hall that is empty save for a few things right in the way. Steering that treats
/// left and right alike has to break a tie at each.
pub fn generate_hall(seed: u64, radius_m: f32) -> Scene {
    let mut scene = with_route(seed, radius_m, |_| (walled(WIDTH, radius_m), WIDTH));
    let rng = &mut ChaCha8Rng::seed_from_u64(!seed);
    let from = scene.start.unwrap_or_default().position();
    let along = scene.goal.unwrap_or_default() - from;
    scene.start = Some(Pose::new(from.x, from.y, along.bearing()));
    for share in [0.3, 0.7].into_iter().take(rng.random_range(1..=2)) {
        let centre = from + along * share + Point::new(0.0, rng.random_range(-0.3..0.3) * radius_m);
        let size = rng.random_range(0.25..1.8);
        if rng.random_bool(0.65) {
            scene.world.circles.push(Circle::new(centre, size * radius_m));
        } else {
            let half = Point::new(0.5, size) * radius_m;
            let middle = Pose::new(centre.x, centre.y, along.bearing());
            scene.world.polygons.push(rectangle(middle, half));
        }
    }
    scene
}

/// A box that reaches `half` of its size each way from `middle`.
fn rectangle(middle: Pose, Point { x, y }: Point) -> Polygon {
    let corners = [(x, y), (-x, y), (-x, -y), (x, -y)];
    Polygon::new(corners.map(|(x, y)| middle.frame().to_outer(Point::new(x, y))).into())
}

/// The first of the worlds that `draw` gives, each with its width, that has a route.
fn with_route(seed: u64, radius_m: f32, draw: impl Fn(&mut ChaCha8Rng) -> (World, f32)) -> Scene {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    loop {
        let (world, width) = draw(rng);
        let mut end = |x: f32| Point::new(x, width * rng.random_range(0.25..0.75)) * radius_m;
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

fn walled(width: f32, radius_m: f32) -> World {
    let room = [(0.0, 0.0), (LENGTH, 0.0), (LENGTH, width), (0.0, width)]
        .map(|(x, y)| Point::new(x, y) * radius_m);
    let walls = crate::shapes::sides(&room).map(|(from, to)| Polygon::new(vec![from, to]));
    World { polygons: walls.collect(), ..World::default() }
}

/// Posts are sown at random on a lattice. A cellular automaton then thins out the lone ones and
/// fills in the hollows, which leaves clumps.
fn thicket(rng: &mut ChaCha8Rng, width: f32, radius_m: f32) -> World {
    let rows = (width / rng.random_range(0.45..0.65)) as usize;
    let pitch = width / rows as f32;
    let columns = (rng.random_range(12.0..20.0) / pitch) as usize;
    let sown = rng.random_range(0.13..0.3);
    let mut posts: Vec<bool> = (0..columns * rows).map(|_| rng.random_bool(sown)).collect();
    for _ in 0..rng.random_range(2..5) {
        let grows = |index: usize| {
            let around = [(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)];
            let is_post = |&(across, up): &(isize, isize)| {
                let column = (index / rows).wrapping_add_signed(across);
                let row = (index % rows).wrapping_add_signed(up);
                // The walls count as posts.
                row >= rows || column < columns && posts[column * rows + row]
            };
            around.into_iter().filter(is_post).count() >= if posts[index] { 2 } else { 5 }
        };
        posts = (0..posts.len()).map(grows).collect();
    }
    let corner = Point::new(0.5 * (LENGTH - columns as f32 * pitch), 0.0);
    let post = |index: usize| {
        let place = Point::new((index / rows) as f32 + 0.5, (index % rows) as f32 + 0.5) * pitch;
        Circle::new((corner + place) * radius_m, 0.5 * pitch * radius_m)
    };
    let circles = (0..posts.len()).filter(|&index| posts[index]).map(post).collect();
    World { circles, ..walled(width, radius_m) }
}

fn clutter(rng: &mut ChaCha8Rng, radius_m: f32) -> World {
    let mut world = walled(WIDTH, radius_m);
    for _ in 0..rng.random_range(14..32) {
        let x = rng.random_range(2.0 * END_ZONE..LENGTH - 2.0 * END_ZONE);
        let centre = Point::new(x, rng.random_range(0.0..WIDTH)) * radius_m;
        if rng.random_bool(0.65) {
            world.circles.push(Circle::new(centre, rng.random_range(0.25..1.0) * radius_m));
        } else {
            let middle = Pose::new(centre.x, centre.y, rng.random_range(0.0..PI));
            let half = Point::new(rng.random_range(0.5..1.8), rng.random_range(0.3..0.8));
            world.polygons.push(rectangle(middle, half * radius_m));
        }
    }
    world
}
