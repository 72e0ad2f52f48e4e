use std::f32::consts::PI;

use nalgebra::{Isometry3, UnitQuaternion, Vector3};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_types::{Base, Footprint, Twist};

use super::*;

const REACH: RangeLimits = RangeLimits { min_m: 0.05, max_m: 4.0 };
const STEP_RAD: f32 = TAU / 720.0;
/// A wall stands across the way, at this x.
const WALL_M: f32 = 2.0;

fn rig(mounts: &[Mount], cone_rad: Option<f32>) -> Result<Rig, RigError> {
    let base = Base::new(0.3, Twist::new(1.0, 1.0), Twist::new(1.0, 1.0));
    let lidar = Sensor::Lidar(Lidar::new(360, TAU, 0.1, 9.0));
    let source = |&mount| {
        let (topic, frame) = Default::default();
        Source { topic, frame, reach: REACH, cone_rad, mount: Some(mount) }
    };
    let robot = Robot::new(Footprint::Disc { radius_m: 0.3 }, base, lidar);
    Rig::new(&robot, &Vec::from_iter(mounts.iter().map(source)), None)
}

fn mount(at: [f64; 3], [roll, pitch, yaw]: [f64; 3]) -> Mount {
    let rotation = UnitQuaternion::from_euler_angles(roll, pitch, yaw);
    Mount::new(Isometry3::from_parts(Vector3::from(at).into(), rotation), 0.0, true)
}

/// What a beam measures of the wall and the floor, on a robot at `x`.
fn measure(mount: &Mount, x: f32, bearing_rad: f32) -> f32 {
    let beam = mount.beam(bearing_rad);
    let hits = [(WALL_M - x - mount.pose.x) / beam.x, -mount.height_m / beam.z];
    hits.into_iter().filter(|&metres| metres > 0.0).fold(f32::INFINITY, f32::min)
}

/// Where the controller would put the hits of a scan of `beams` from `mount`, on a robot at `x`.
fn hits(
    rig: &mut Rig,
    source: usize,
    mount: Mount,
    (time_s, x): (f64, f32),
    beams: u16,
) -> Vec<Point> {
    let Sensor::Lidar(own) = rig.robot().sensor else { panic!("no lidar") };
    let first_rad = -0.5 * STEP_RAD * f32::from(beams);
    let bearings = (0..beams).map(|beam| first_rad + STEP_RAD * f32::from(beam));
    let metres = &Vec::from_iter(bearings.map(|bearing| measure(&mount, x, bearing)));
    let scan = LaserScan { first_rad, step_rad: STEP_RAD, reach: REACH, metres };
    let scan = rig.scan(source, Some(mount), (time_s, Pose::new(x, 0.0, 0.0)), scan).unwrap().scan;
    let scan = turned(scan, mirror(own.upside_down), own.mount.yaw);
    let hit = |(index, range): (usize, &Range)| {
        let Range::Distance(metres) = *range else { return None };
        let along = Point::toward(scan.first_rad + scan.step_rad * index as f32);
        Some(own.mount.position() + along * metres)
    };
    scan.ranges.iter().enumerate().filter_map(hit).collect()
}

#[track_caller]
fn assert_on_wall(hits: &[Point], ahead_m: f32) {
    assert!(hits.iter().any(|hit| hit.y.abs() < 0.05), "nothing is ahead");
    assert!(hits.iter().all(|hit| (hit.x - ahead_m).abs() < 0.04), "{hits:?}");
}

#[test]
fn a_wall_stays_where_it_is_and_the_floor_is_no_obstacle_however_a_lidar_is_moved() {
    let mut random = ChaCha8Rng::seed_from_u64(5);
    for _ in 0..200 {
        let [first, later] = [(); 2].map(|()| {
            let [x, y, roll, pitch] = [(); 4].map(|()| random.random_range(-0.2..0.2));
            let [tilt, flip] = [(); 2].map(|()| f64::from(random.random_range(0..2)));
            let yaw = random.random_range(-3.1..3.1);
            mount([x, y, 0.8], [tilt * roll + flip * f64::from(PI), tilt * pitch, yaw])
        });
        let mut rig = rig(&[first], None).unwrap();
        assert_on_wall(&hits(&mut rig, 0, first, (0.0, 0.0), 720), WALL_M);
        assert_on_wall(&hits(&mut rig, 0, later, (0.1, 0.0), 720), WALL_M);
    }
}

#[test]
fn two_lidars_make_one_scan_until_one_of_them_falls_silent() {
    let [front, rear] =
        [mount([0.25, 0.0, 0.2], [0.0; 3]), mount([-0.25, 0.0, 0.2], [0.0, 0.0, PI.into()])];
    let mut rig = rig(&[front, rear], None).unwrap();
    assert_on_wall(&hits(&mut rig, 0, front, (0.0, 0.0), 300), WALL_M);
    assert!(!rig.all_scanned_since(-1.0));
    assert_on_wall(&hits(&mut rig, 1, rear, (0.5, 0.25), 300), WALL_M - 0.25);
    assert!(rig.all_scanned_since(-1.0) && rig.dropouts() == 0);
    assert_eq!(hits(&mut rig, 1, rear, (1.1, 0.5), 300), []);
    assert!(!rig.all_scanned_since(0.0));
}

#[test]
fn a_sonar_is_projected_or_left_out_by_its_pitch() {
    let mounts = [0.0, 0.3, 0.53, -1.57].map(|pitch| mount([0.0, 0.0, 0.3], [0.0, pitch, 0.0]));
    let mut both = rig(&mounts, Some(0.3)).unwrap();
    assert_eq!(both.robot().sensor.mounts().len(), 2);
    assert!((RangeLimits::of(&both.robot().sensor).max_m - 0.3 / 0.3_f32.tan()).abs() < 1e-5);
    let mut range = |source: usize, x| {
        both.echo(source, None, REACH, measure(&mounts[source], x, 0.0)).map(|echo| echo.range)
    };
    assert_eq!(range(0, 0.0), Some(Range::Distance(WALL_M)));
    assert_eq!([range(1, 0.0), range(2, 0.0), range(3, 0.0)], [Some(Range::Clear), None, None]);
    assert!(matches!(range(1, 1.5), Some(Range::Distance(metres)) if (metres - 0.5).abs() < 1e-5));
    assert!(matches!(rig(&mounts[2..], Some(0.3)), Err(RigError::Steep)));
}

#[test]
fn a_lidar_that_dips_further_than_at_first_does_not_call_the_way_beyond_the_floor_clear() {
    let [first, later] = [0.2, 0.6].map(|pitch| mount([0.0, 0.0, 0.3], [0.0, pitch, 0.0]));
    let mut rig = rig(&[first], None).unwrap();
    let ranges = [first, later].map(|mount| {
        let metres = &[measure(&mount, 0.0, 0.0)];
        let scan = LaserScan { first_rad: 0.0, step_rad: 1.0, reach: REACH, metres };
        let ranges = rig.scan(0, Some(mount), (0.0, Pose::default()), scan).unwrap().scan.ranges;
        ranges[ranges.len() / 2]
    });
    assert_eq!(ranges, [Range::Clear, Range::Unknown]);
}
