//! What a lidar's scans say of how obstacles move, and of how sure their ranges are.

use std::f32::consts::{PI, TAU};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_steer::{Guard, Sectoring, Sweep};
use sidestep_types::*;

const BEAMS: u16 = 720;
const POST_M: f32 = 0.1;

/// A drive in a corridor along x, 3 m wide, with posts that begin at a place and have a velocity.
#[derive(Clone, Default)]
struct Drive {
    posts: Vec<[Point; 2]>,
    twist: Twist,
    period_ms: u32,
    noise_m: f32,
    lost: f64,
    age_s: f32,
}

impl Drive {
    fn range_m(&self, from: Point, along: Point, time_s: f32) -> f32 {
        let to_wall_m = (1.5_f32.copysign(along.y) - from.y) / along.y;
        let to_post_m = |&[place, velocity]: &[Point; 2]| {
            let offset = place + velocity * time_s - from;
            along.dot(offset) - (POST_M.powi(2) - along.cross(offset).powi(2)).sqrt()
        };
        self.posts.iter().map(to_post_m).filter(|&it| it > 0.0).fold(to_wall_m.abs(), f32::min)
    }

    /// The heading and the details of the obstacles after each scan of 1.2 s, as the clock wraps.
    fn scans(&self) -> Vec<(Point, Vec<Detail>)> {
        let lidar = Lidar::new(BEAMS, TAU, 0.05, 10.0);
        let base = Base::new(0.3, Twist::new(2.0, 2.0), Twist::new(2.0, 8.0));
        let robot = Robot::new(Footprint::Disc { radius_m: 0.2 }, base, Sensor::Lidar(lidar));
        let (mut guard, mut sectoring) = (Box::new(Guard::BLANK), Sectoring::default());
        guard.reset(&robot, Pose::default(), true);
        let (rng, step_rad) = (&mut ChaCha8Rng::seed_from_u64(1), TAU / f32::from(BEAMS));
        let scan = |time_ms: u32| {
            let time_s = 1e-3 * time_ms as f32;
            let body = self.twist.arc(time_s);
            let ranges = Vec::from_iter((0..BEAMS).map(|beam| {
                let along = Point::toward(body.yaw - PI + step_rad * f32::from(beam));
                let range_m = self.range_m(body.position(), along, time_s);
                match range_m + self.noise_m * rng.random_range(-1.7..1.7) {
                    _ if rng.random_bool(self.lost) => Range::Unknown,
                    range_m @ ..10.0 => Range::Distance(range_m),
                    _ => Range::Clear,
                }
            }));
            let sweep = Sweep::of_lidar(
                &lidar,
                [body; 2],
                Scan { first_rad: -PI, step_rad, ranges: &ranges },
            );
            let taken = (0, &sweep, time_ms.wrapping_sub(500));
            sectoring.absorb_scan(&robot.footprint, taken, &mut guard.memory, body.position());
            let (sectors, details) = sectoring.sectors(&robot, (body, self.age_s), &guard.memory);
            let hits =
                sectors.iter().zip(details).filter(|it| matches!(it.0.range, Range::Distance(_)));
            (body.frame().heading, hits.map(|it| it.1).collect())
        };
        (0..=1200).step_by(self.period_ms as usize).map(scan).collect()
    }
}

#[test]
fn a_mover_gets_its_velocity_over_the_ground_however_the_robot_moves_and_scans() {
    for (twist, period_ms) in
        [(Twist::ZERO, 50), (Twist::new(1.0, 0.3), 100), (Twist::new(0.2, -1.5), 200)]
    {
        for velocity in [Point::new(-1.4, 0.0), Point::new(-0.6, -0.7)] {
            let posts = vec![[Point::new(2.2, -0.1) - velocity * 1.2, velocity]];
            let (heading, details) =
                Drive { posts, twist, period_ms, ..Drive::default() }.scans().pop().unwrap();
            let found = Vec::from_iter(
                details.iter().filter(|it| it.is_moving()).map(|it| it.velocity().rotated(heading)),
            );
            assert!(matches!(found.len(), 1 | 2), "{twist:?}, {velocity:?}: {found:?}");
            assert!(found.iter().all(|&it| (it - velocity).norm() < 0.25), "{twist:?}: {found:?}");
        }
    }
}

#[test]
fn walls_and_posts_never_move_as_the_robot_races_past_them() {
    let rng = &mut ChaCha8Rng::seed_from_u64(2);
    for (case, period_ms) in [50, 100, 200].repeat(6).into_iter().enumerate() {
        let post = |side: f32| {
            [
                Point::new(rng.random_range(-2.0..6.0), side * rng.random_range(0.8..1.4)),
                Point::default(),
            ]
        };
        let posts = [1.0, -1.0].repeat(6).into_iter().map(post).collect();
        let twist = if case % 2 == 0 { Twist::new(2.0, 0.2) } else { Twist::new(0.3, -2.0) };
        let (noise_m, lost) = if case < 9 { (0.0, 0.0) } else { (0.03, 0.02) };
        let scans = Drive { posts, twist, period_ms, noise_m, lost, age_s: 0.0 }.scans();
        assert!(scans.iter().flat_map(|it| &it.1).all(|it| !it.is_moving()), "case {case}");
    }
}

#[test]
fn doubt_follows_the_noise_the_lost_beams_and_the_age() {
    let doubt_m = |noise_m, lost, age_s| {
        let drive = Drive { period_ms: 50, noise_m, lost, age_s, ..Drive::default() };
        drive.scans().pop().unwrap().1.iter().map(|it| it.doubt_m()).fold(f32::MAX, f32::min)
    };
    assert_eq!(doubt_m(0.0, 0.0, 0.0), 0.0);
    for noise_m in [0.02, 0.06] {
        let found_m = doubt_m(noise_m, 0.0, 0.0);
        assert!((0.4 * noise_m..2.0 * noise_m).contains(&found_m), "{found_m} for {noise_m}");
    }
    assert!(doubt_m(0.0, 0.2, 0.0) > 0.015);
    assert!((doubt_m(0.0, 0.0, 0.5) - 0.05).abs() < 1e-6);
}
