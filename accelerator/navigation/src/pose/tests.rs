//! A robot with a turning, noisy lidar and poor wheels, among walls that are cast here.

use std::f32::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_fuzzy::Backend;
use sidestep_types::{Point, Range, Scan, Twist};

use super::*;
use crate::Survey;
use crate::tests::jackal;

const BEAMS: usize = 360;
const SCAN_S: f32 = 0.1;

fn walls(corners: &[(f32, f32)]) -> Vec<[Point; 2]> {
    let sides = corners.array_windows();
    sides.map(|ends: &[_; 2]| ends.map(|(x, y)| Point::new(x, y))).collect()
}

/// An L-shaped room with a pillar, which looks different from everywhere.
fn room() -> Vec<[Point; 2]> {
    let outside = [(-3., -2.), (7., -2.), (7., 1.5), (3., 2.5), (3., 6.), (-3., 6.), (-3., -2.)];
    [walls(&outside), walls(&[(-2., 4.), (-1., 4.), (-1., 4.6), (-2., 4.6), (-2., 4.)])].concat()
}

fn person(centre: Point) -> Vec<[Point; 2]> {
    let corner = |at: u8| centre + Point::toward(TAU * f32::from(at) / 12.0) * 0.25;
    (0..12).map(|at| [corner(at), corner(at + 1)]).collect()
}

struct Bench {
    localiser: Localiser,
    survey: Survey,
    truth: Pose,
    odometry: Pose,
    /// The true distance and turn, over the wheels'.
    gains: [f32; 2],
    time_ms: u32,
    rng: ChaCha8Rng,
}

impl Bench {
    fn new(gains: [f32; 2], map: Option<Arc<KnownMap>>) -> Self {
        let (survey, truth, odometry) = Default::default();
        let (localiser, rng) = (Localiser::new(&jackal(), map), ChaCha8Rng::seed_from_u64(1));
        // The clock wraps after three seconds.
        Self { localiser, survey, truth, odometry, gains, time_ms: u32::MAX - 3000, rng }
    }

    /// Turns the wheels at `v` and `w` for so many `scans`.
    fn drive(&mut self, walls: &[[Point; 2]], [v, w]: [f32; 2], scans: u32) {
        let (true_twist, step_rad) =
            (Twist::new(v * self.gains[0], w * self.gains[1]), TAU / 360.0);
        for _ in 0..scans {
            let range = |beam: usize| {
                let body = self.truth.then(true_twist.arc(SCAN_S * beam as f32 / 359.0));
                let along = Point::toward(body.yaw + step_rad * beam as f32);
                let hits = walls.iter().filter_map(|&[from, to]| {
                    let (offset, side) = (from - body.position(), to - from);
                    let [metres, share] =
                        [side, along].map(|it| offset.cross(it) / along.cross(side));
                    (metres > 0.0 && metres < 12.0 && (0.0..=1.0).contains(&share))
                        .then_some(metres)
                });
                let noise_m = self.rng.random_range(-0.02..0.02);
                hits.reduce(f32::min).map_or(Range::NoReturn, |it| Range::Distance(it + noise_m))
            };
            let ranges = Vec::from_iter((0..BEAMS).map(range));
            let truths = [self.truth, self.truth.then(true_twist.arc(SCAN_S))];
            let bodies = [self.odometry, self.odometry.then(Twist::new(v, w).arc(SCAN_S))];
            (self.truth, self.odometry) = (truths[1], bodies[1]);
            self.time_ms = self.time_ms.wrapping_add(100);
            let (scan, (mount, mask)) =
                (Scan { first_rad: 0.0, step_rad, ranges: &ranges }, Default::default());
            let sweep = Sweep { bodies, mount, scan, min_range_m: 0.1, max_range_m: 12.0, mask };
            self.localiser.handle_sweep(&sweep, self.time_ms, true);
            self.localiser.handle_odometry(self.odometry, self.time_ms);
            self.localiser.search(usize::MAX).unwrap();
            self.survey.add(&Sweep { bodies: truths, ..sweep }, &jackal().footprint);
        }
    }

    fn miss_m(&self) -> f32 {
        (self.localiser.location().pose.position() - self.truth.position()).norm()
    }

    fn error_m(&self) -> f32 {
        self.localiser.location().error_m.unwrap()
    }
}

fn map_of_room(backend: Backend) -> Arc<KnownMap> {
    let mut bench = Bench::new([1.0; 2], None);
    bench.drive(&room(), [1.0, 0.6], 100);
    Arc::new(KnownMap::new(bench.survey.to_map().unwrap(), backend).unwrap())
}

#[test]
fn it_follows_a_base_that_skids_with_a_lidar_that_turns_and_learns_the_gain() {
    let mut bench = Bench::new([0.95, 1.35], None);
    bench.drive(&room(), [1.0, 0.5], 200);
    bench.drive(&room(), [0.0, -1.5], 40);
    assert!(bench.miss_m() < 0.06 && bench.error_m() < 0.15, "{}", bench.miss_m());
    assert!((bench.localiser.turn_gain() - 1.35).abs() < 0.02);
    assert!(bench.localiser.is_fixed() && bench.localiser.epoch() == 0);
}

#[test]
fn along_a_bare_corridor_it_keeps_to_its_wheels_and_knows_that_it_drifts() {
    let corridor = [-1.0, 1.0].map(|y| walls(&[(-50.0, y), (50.0, y)])).concat();
    let mut bench = Bench::new([1.015, 1.0], None);
    bench.drive(&corridor, [1.0, 0.0], 200);
    let pose = bench.localiser.location().pose;
    assert!((pose.x - 20.0).abs() < 0.1 && pose.y.abs() < 0.1, "{pose:?}");
    assert!(!bench.localiser.is_fixed() && !bench.localiser.poll_slip());
    assert!(bench.error_m() > bench.miss_m());
}

#[test]
fn people_who_walk_by_do_not_move_it_in_a_room_or_an_empty_hall() {
    for (walls, speed) in [(room(), 0.0), (room(), 0.4), (vec![], 0.0), (vec![], 0.4)] {
        let mut bench = Bench::new([1.0; 2], None);
        for scan in 0..80 {
            let walked_m = 0.06 * scan as f32;
            let people = [Point::new(walked_m, 1.0), Point::new(walked_m + 1.0, -1.0)].map(person);
            bench.drive(&[walls.clone(), people.concat()].concat(), [speed, 0.0], 1);
            assert!(!bench.localiser.poll_slip());
        }
        assert!(bench.miss_m() < 0.1, "{} walls at {speed}: {}", walls.len(), bench.miss_m());
    }
}

#[test]
fn wheels_that_turn_in_vain_are_noticed_within_a_second_and_move_no_pose() {
    for twist in [[0.5, 0.0], [0.0, 1.5]] {
        let mut bench = Bench::new([1.0; 2], None);
        bench.drive(&room(), twist, 20);
        assert!(!bench.localiser.poll_slip());
        bench.gains = [0.0; 2];
        bench.drive(&room(), twist, 10);
        assert!(bench.localiser.poll_slip(), "{twist:?}");
        assert!(bench.miss_m() < 0.08, "{twist:?}: {}", bench.miss_m());
    }
}

#[test]
fn it_finds_itself_on_a_map_and_again_after_it_is_carried() {
    let mut bench = Bench::new([1.03, 1.1], Some(map_of_room(Backend::Cpu)));
    assert_eq!(bench.localiser.location().error_m, None);
    for place in [Pose::new(4.0, 0.0, 2.0), Pose::new(0.5, 4.0, -1.0), Pose::new(-1.5, 0.0, 0.3)] {
        bench.truth = place;
        bench.drive(&room(), [0.3, 0.5], 50);
        assert!(bench.miss_m() < 0.08 && bench.error_m() < 0.1, "{place:?}: {}", bench.miss_m());
    }
}

#[test]
fn a_rough_pose_that_is_given_is_made_exact_and_a_wrong_one_is_not_believed() {
    let map = map_of_room(Backend::Cpu);
    for given in [Pose::new(0.4, -0.3, 0.2), Pose::new(4.0, 0.0, 2.0)] {
        let mut bench = Bench::new([1.0; 2], Some(map.clone()));
        bench.localiser.locate(Some(given));
        bench.drive(&room(), [0.3, 0.0], 10);
        assert!(bench.miss_m() < 0.08, "{given:?}: {}", bench.miss_m());
    }
}

#[test]
fn with_no_map_a_robot_that_is_carried_knows_that_it_could_be_anywhere() {
    let mut bench = Bench::new([1.0; 2], None);
    bench.drive(&room(), [0.3, 0.0], 20);
    bench.truth = Pose::new(0.5, 4.0, -1.0);
    bench.drive(&room(), [0.0, 0.0], 25);
    assert!(bench.error_m() > CARRIED_M && bench.localiser.epoch() == 1);
}

fn searches_as_the_reference_does(backend: Backend) {
    let ([reference, fast], rng) =
        ([Backend::Reference, backend].map(map_of_room), &mut ChaCha8Rng::seed_from_u64(2));
    for count in [0, 1, 40, 300] {
        let point = |_| Point::new(rng.random_range(-9.0..9.0), rng.random_range(-6.0..6.0));
        let hits = Vec::from_iter((0..count).map(point));
        assert_eq!(fast.search(&hits).unwrap(), reference.search(&hits).unwrap());
    }
}

#[test]
fn the_search_on_simd_gives_the_references_poses() {
    searches_as_the_reference_does(Backend::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_search_gives_the_references_poses() {
    searches_as_the_reference_does(Backend::Cuda);
}
