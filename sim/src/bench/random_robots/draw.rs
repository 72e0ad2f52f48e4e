//! Seeded robots of every size and sensor, and rooms full of what is hard for them to see.

use std::f32::consts::{PI, TAU};

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use sidestep_protocol::{
    Base, Footprint, Lidar, LidarModel, Outline, Point, Pose, Robot, Sensor, Twist,
};
use sidestep_steer::THIN_M;
use sidestep_world::{Circle, Course, Judging, Polygon, Surface, World};

const OBSTACLES: usize = 24;
const DRIVE_S: f32 = 20.0;
const CROSSING_S: f32 = 120.0;

fn footprint(rng: &mut ChaCha8Rng) -> Footprint {
    let length_m: f32 = rng.random_range(0.2..=1.2);
    let (half_m, width_m) = (0.5 * length_m, (length_m * rng.random_range(0.6..=1.0)).max(0.2));
    let axle_m = if rng.random() { 0.0 } else { length_m * rng.random_range(0.1..0.3) };
    let (front_m, rear_m, side_m) = (half_m - axle_m, half_m + axle_m, 0.5 * width_m);
    match rng.random_range(0..8) {
        0..2 => Footprint::Disc { radius_m: half_m },
        2 => {
            let left = [(front_m, 0.5 * side_m), (0.5 * front_m, side_m), (-rear_m, side_m)];
            let corners = left.map(|(x, y)| [Point::new(x, y), Point::new(x, -y)]);
            Footprint::Polygon(Outline::around(corners.as_flattened()).expect("it is a hexagon"))
        }
        _ => Footprint::Rectangle { front_m, rear_m, width_m },
    }
}

fn lidar(rng: &mut ChaCha8Rng, footprint: &Footprint) -> Lidar {
    let beams = *[36, 72, 180, 360, 450, 450, 640, 720, 1080].choose(rng).expect("there are some");
    let is_all_round = rng.random();
    let fov_rad = if is_all_round { TAU } else { rng.random_range(60.0..300.0_f32).to_radians() };
    let mut lidar =
        Lidar::new(beams, fov_rad, rng.random_range(0.02..0.3), rng.random_range(4.0..30.0));
    lidar.mount.x =
        footprint.edge_m(Point::new(1.0, 0.0)) * if rng.random() { 0.0 } else { rng.random() };
    lidar.period_ms = *[25, 50, 100, 100, 200, 400].choose(rng).expect("there are some");
    lidar.model = (is_all_round && rng.random_ratio(1, 3)).then_some(LidarModel::Ld06);
    lidar
}

/// A robot whose file would state no motion bounds.
pub(super) fn robot(rng: &mut ChaCha8Rng) -> Robot {
    let footprint = footprint(rng);
    let top = Twist::new(rng.random_range(0.3..=2.0), rng.random_range(1.0..3.0));
    let acceleration = Twist::new(rng.random_range(0.5..3.0), rng.random_range(2.0..12.0));
    let mut base = Base::new(1.8 * footprint.half_width_m(), top, acceleration);
    base.delay_ticks = rng.random_range(0..=2);
    let mut robot = Robot::new(footprint, base, Sensor::Lidar(lidar(rng, &footprint)));
    robot.set_tick(*[25, 50, 50, 100].choose(rng).expect("there are some"));
    (robot.has_gyro, robot.link.baud) = (rng.random(), 921_600);
    robot
}

fn rectangle(middle: Pose, length_m: f32, width_m: f32) -> Polygon {
    let corners = [(0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5), (0.5, -0.5)];
    Polygon::new(
        corners.map(|(x, y)| middle.frame().to_outer(Point::new(x * length_m, y * width_m))).into(),
    )
}

/// A square room round the origin, with a goal near one wall, and half of its side.
fn bare_room(rng: &mut ChaCha8Rng, robot: &Robot, timeout_s: f32) -> (Course, f32) {
    let radius_m = robot.footprint.turning_radius();
    let half_m = 2.0 + 8.0 * radius_m;
    let wall = |side: u8| {
        let outward = Point::toward(0.5 * PI * f32::from(side));
        Polygon::new(
            [-1.0, 1.0].map(|end| Point::new(half_m, end * half_m).rotated(outward)).into(),
        )
    };
    let course = Course {
        id: String::new(),
        world: World { polygons: (0..4).map(wall).collect(), ..World::default() },
        start: Pose::new(0.0, 0.0, rng.random_range(-PI..PI)),
        goal: Some(Point::new(half_m - 0.5 - 3.0 * radius_m, 0.0)),
        judging: Judging { goal_radius_m: 2.0 * radius_m, timeout_s, ..Judging::default() },
    };
    (course, half_m)
}

/// An empty room to cross, from near one wall to near the other, facing any way at first.
pub(super) fn empty_room(rng: &mut ChaCha8Rng, robot: &Robot) -> Course {
    let (mut course, _) = bare_room(rng, robot, CROSSING_S);
    course.start.x = -course.goal.unwrap_or_default().x;
    course
}

/// A room of legs, panels that are end-on to the start, and dark boxes. Legs and panels are from one
/// to one and a half times as wide as a chair's leg, or as `thinnest_m`.
pub(super) fn cluttered_room(rng: &mut ChaCha8Rng, robot: &Robot, thinnest_m: f32) -> Course {
    let (mut course, half_m) = bare_room(rng, robot, DRIVE_S);
    // The guard assumes room to turn at the start, and nothing within the lidar's minimum range.
    let [min_range_m, _] = robot.sensor.range_m();
    let blind_m = robot.sensor.mounts()[0].position().norm() + min_range_m;
    let room_m =
        blind_m.max(1.4 * robot.footprint.turning_radius()) + 2.0 * robot.motion.max_pivot_m();
    for _ in 0..OBSTACLES {
        let thin_m = rng.random_range(1.0..1.5) * if rng.random() { THIN_M } else { thinnest_m };
        let (bearing_rad, size_m) = (rng.random_range(-PI..PI), rng.random_range(0.3..1.0));
        let place = |rng: &mut ChaCha8Rng, reach_m: f32| {
            Point::toward(bearing_rad) * (reach_m + rng.random_range(room_m..half_m))
        };
        match rng.random_range(0..6) {
            0..4 => course.world.circles.push(Circle::new(place(rng, thin_m), 0.5 * thin_m)),
            4 => {
                let Point { x, y } = place(rng, 0.5 * (size_m + thin_m));
                let panel = rectangle(Pose::new(x, y, bearing_rad), size_m.max(thin_m), thin_m);
                course.world.polygons.push(panel);
            }
            _ => {
                let Point { x, y } = place(rng, 0.71 * size_m);
                let square = rectangle(Pose::new(x, y, rng.random_range(0.0..PI)), size_m, size_m);
                course
                    .world
                    .polygons
                    .push(Polygon { surface: Surface::Dark(rng.random_range(1..=5)), ..square });
            }
        }
    }
    course
}
