use std::f32::consts::{PI, TAU};

use nalgebra::{Isometry3, UnitQuaternion, Vector3};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_types::{Base, Footprint, Lidar, Switches, Twist};

use super::*;

const REACH: RangeLimits = RangeLimits { min_m: 0.05, max_m: 4.0 };
const STEP_RAD: f32 = TAU / 720.0;
/// A wall stands across the way, at this x.
const WALL_M: f32 = 2.0;

const FAN: Shape = Shape::Fan { first_rad: -PI, step_rad: STEP_RAD, beams: 720 };

fn cone(is_infrared: bool) -> Shape {
    Shape::Cone { width_rad: 0.3, is_infrared, first_m: 0.05 }
}

fn robot() -> Robot {
    let base = Base::new(0.3, Twist::new(1.0, 1.0), Twist::new(1.0, 1.0));
    let lidar = Sensor::Lidar(Lidar::new(360, TAU, 0.1, 9.0));
    Robot::new(Footprint::Disc { radius_m: 0.3 }, base, lidar)
}

fn source(topic: &str, shape: Shape, mount: Option<Mount>) -> Source {
    let mut source = Source::new(topic, "", (shape, REACH)).unwrap();
    source.mount = mount;
    source
}

fn rig(mounts: &[Mount], shape: Shape) -> Result<Rig, RigError> {
    let sources = Vec::from_iter(mounts.iter().map(|&mount| source("", shape, Some(mount))));
    Rig::new(&robot(), &sources, None)
}

fn switches(places: &[[f32; 2]]) -> Switches {
    let mut switches = Switches::new(1.0);
    switches.mounts.extend(places.iter().map(|&[x, y]| Pose::new(x, y, y.atan2(x))));
    switches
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
fn hits(rig: &mut Rig, source: usize, mount: Mount, x: f32, beams: u16) -> Vec<Point> {
    let own = *rig.robot().lidars().nth(source).unwrap().1;
    let first_rad = -0.5 * STEP_RAD * f32::from(beams);
    let bearings = (0..beams).map(|beam| first_rad + STEP_RAD * f32::from(beam));
    let metres = &Vec::from_iter(bearings.map(|bearing| measure(&mount, x, bearing)));
    let scan = LaserScan { first_rad, step_rad: STEP_RAD, reach: REACH, metres };
    let scan = rig.scan(source, Some(mount), scan).unwrap().scan;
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
        let mut rig = rig(&[first], FAN).unwrap();
        assert_on_wall(&hits(&mut rig, 0, first, 0.0, 720), WALL_M);
        assert_on_wall(&hits(&mut rig, 0, later, 0.0, 720), WALL_M);
    }
}

#[test]
fn each_lidar_is_a_sensor_and_the_one_in_the_robot_file_is_the_main_one() {
    let (mut described, rear) = (robot(), mount([-0.25, 0.0, 0.2], [0.0, 0.0, PI.into()]));
    let Sensor::Lidar(own) = &mut described.sensor else { unreachable!() };
    own.ignored_rad[0] = [1.0, 1.5];
    let sources = [rear, mount([0.02, 0.0, 0.2], [0.0; 3])].map(|it| source("", FAN, Some(it)));
    let rig = Rig::new(&described, &sources, None).unwrap();
    let lidars = rig.robot().lidars().map(|(_, it)| (it.mount.x, it.ignored_rad[0]));
    assert_eq!(Vec::from_iter(lidars), [(0.02, [1.0, 1.5]), (-0.25, [0.0; 2])]);
}

#[test]
fn a_lidars_beams_view_period_and_ranges_are_those_of_its_scans() {
    let fan = |beams| Shape::Fan { first_rad: 0.5, step_rad: 0.01, beams };
    let mut lidar = source("scan", fan(7), Some(mount([0.0; 3], [0.0; 3])));
    // One scan is lost, and one is late.
    [0.0, 0.8, 0.4, 1.6, 2.0].into_iter().for_each(|time_s| lidar.note(time_s, fan(101)));
    let (mut described, sources) = (robot(), [lidar]);
    let rig = Rig::new(&described, &sources, None).unwrap();
    let Sensor::Lidar(it) = rig.robot().sensor else { panic!("no lidar") };
    assert_eq!((it.beams, it.fov_rad, it.period_ms), (101, 1.0, 400));
    assert_eq!([it.min_range_m, it.max_range_m], [0.05, 4.0]);
    assert!((it.mount.yaw - 1.0).abs() < 1e-5);
    assert_eq!(rig.robot().sensor_timeout_ms, 2450);

    described.sensor_timeout_ms = 300;
    assert_eq!(Rig::new(&described, &sources, None).unwrap().robot().sensor_timeout_ms, 300);
}

#[test]
fn every_kind_is_matched_to_the_robot_file_and_none_of_its_sensors_may_be_missing() {
    use SensorKind::{Bumpers, Cliffs, Lidar, Sonars, Tof};
    let mut described = robot();
    described.other_sensors.extend([
        Sensor::Bumpers(switches(&[[0.2, -0.2], [0.2, 0.2]])),
        Sensor::Cliffs(switches(&[[0.25, 0.0]])),
    ]);
    let ahead = Some(mount([0.2, 0.0, 0.1], [0.0; 3]));
    let bumper = |name| {
        let reach = RangeLimits { min_m: 0.01, max_m: 0.01 };
        Source::new(name, "", (cone(true), reach)).unwrap()
    };
    let sources = [
        source("down", cone(true), Some(mount([0.25, 0.0, 0.1], [0.0, 1.57, 0.0]))),
        bumper("left"),
        bumper("right"),
        source("light", cone(true), ahead),
        source("on_the_bumper", cone(false), ahead),
        source("scan", FAN, None),
    ];
    let mut rig = Rig::new(&described, &sources, None).unwrap();
    let kinds = Vec::from_iter(rig.robot().sensors().map(Sensor::kind));
    assert_eq!(kinds, [Lidar, Sonars, Tof, Bumpers, Cliffs]);
    assert!(rig.check_complete(&described).is_ok());

    let mut read = |source: usize, metres| {
        let echo = rig.echo(source, None, sources[source].reach, metres).unwrap();
        (echo.ranger, echo.mount.y, echo.range)
    };
    assert_eq!(read(1, f32::NEG_INFINITY), (2, 0.2, Range::TooClose));
    assert_eq!(read(2, f32::INFINITY), (3, -0.2, Range::Clear));
    assert_eq!(read(3, f32::INFINITY), (1, 0.0, Range::NoReturn));
    let floor = [0.125, 0.135, f32::INFINITY, f32::NAN].map(|metres| read(0, metres).2);
    assert_eq!(floor, [Range::Clear, Range::TooClose, Range::TooClose, Range::Unknown]);

    let lacking = Rig::new(&described, &sources[1..], None).unwrap().check_complete(&described);
    let words = "of the robot file's cliff sensors, the topics have only 0 of 1";
    assert_eq!(lacking.unwrap_err().to_string(), words);
}

#[test]
fn a_cliff_sensor_with_no_height_takes_its_first_range_for_the_floor() {
    let mut described = robot();
    described.other_sensors.push(Sensor::Cliffs(switches(&[[0.25, 0.0]]))).unwrap();
    let sources = [source("scan", FAN, None), source("cliff_0", cone(true), None)];
    let mut rig = Rig::new(&described, &sources, None).unwrap();
    let ranges = [0.075, 0.085].map(|metres| rig.echo(1, None, REACH, metres).unwrap().range);
    assert_eq!(ranges, [Range::Clear, Range::TooClose]);
}

#[test]
fn a_sonar_is_projected_or_left_out_by_its_pitch() {
    let mounts = [0.0, 0.3, 0.53, -1.57].map(|pitch| mount([0.0, 0.0, 0.3], [0.0, pitch, 0.0]));
    let mut both = rig(&mounts, cone(false)).unwrap();
    assert_eq!(both.robot().sensor.mounts().len(), 2);
    assert!((RangeLimits::of(&both.robot().sensor).max_m - 0.3 / 0.3_f32.tan()).abs() < 1e-5);
    let mut range = |source: usize, x| {
        both.echo(source, None, REACH, measure(&mounts[source], x, 0.0)).map(|echo| echo.range)
    };
    assert_eq!(range(0, 0.0), Some(Range::Distance(WALL_M)));
    assert_eq!([range(1, 0.0), range(2, 0.0), range(3, 0.0)], [Some(Range::Clear), None, None]);
    assert!(matches!(range(1, 1.5), Some(Range::Distance(metres)) if (metres - 0.5).abs() < 1e-5));
    assert!(matches!(rig(&mounts[2..], cone(false)), Err(RigError::Blind)));
}

#[test]
fn a_lidar_that_dips_further_than_at_first_does_not_call_the_way_beyond_the_floor_clear() {
    let [first, later] = [0.2, 0.6].map(|pitch| mount([0.0, 0.0, 0.3], [0.0, pitch, 0.0]));
    let mut rig = rig(&[first], FAN).unwrap();
    let ranges = [first, later].map(|mount| {
        let metres = &[measure(&mount, 0.0, 0.0)];
        let scan = LaserScan { first_rad: 0.0, step_rad: 1.0, reach: REACH, metres };
        let ranges = rig.scan(0, Some(mount), scan).unwrap().scan.ranges;
        ranges[ranges.len() / 2]
    });
    assert_eq!(ranges, [Range::Clear, Range::Unknown]);
}
