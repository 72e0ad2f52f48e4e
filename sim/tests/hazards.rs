//! What real robots meet: thin, dark and unseen things, poor sensors, and a base that slips.

use std::f32::consts::TAU;
use std::path::Path;

use sidestep_formats::{SteeringRules, read_robot, rules_for};
use sidestep_fuzzy::{Backend, DeviceError};
use sidestep_pilot::{Effort, Memory, Method, Plan, Planner, Rulebook};
use sidestep_protocol::{
    CutCause, PilotKind, Point, Pose, Range, Reading, Robot, Sensor, SensorKind, Twist,
};
use sidestep_sim::bench::{Options, random_robots};
use sidestep_sim::runner::{Attack, Drive, Hostile};
use sidestep_sim::{Conditions, Outcome, Sample, Sight, Summary, check_robot};
use sidestep_world::{Fan, Polygon, Scene, generate, read_scenes};

const BOX: &str = "polygons = [[[4, 3.7], [4.6, 3.7], [4.6, 4.4], [4, 4.4]]]";
const SONARS: &str = "[sonars]\nmounts = [[0.147, -0.085, -30], [0.17, 0, 0], [0.147, 0.085, 30]]
    cone_deg = 30\nmin_range_m = 0.02\nmax_range_m = 3";
const BUMPERS: &str = "[bumpers]\nmounts = [[0.12, -0.12], [0.12, 0.12]]";
const CLIFFS: &str = "[cliffs]\nmounts = [[0.11, -0.125], [0.16, 0], [0.11, 0.125]]";

fn read<T>(text: &str, reader: impl Fn(&Path) -> T) -> T {
    let file = tempfile::Builder::new().suffix(".toml").tempfile().unwrap();
    std::fs::write(&file, format!("version = 1\n{text}")).unwrap();
    reader(file.path())
}

/// A robot with this footprint, these speeds and accelerations, and these sensors.
fn robot(footprint: &str, [v, w, a, alpha]: [f32; 4], rest: &str) -> Robot {
    let base = format!(
        "max_speed = {v}\nmax_turn_rate = {w}\nacceleration = {a}\nturn_acceleration = {alpha}"
    );
    let text = format!(
        "[link]\nbaud = 921600\n[footprint]\n{footprint}\n[base]\ntrack_m = 0.235\ndelay_ticks = 1\n{base}\n{rest}"
    );
    read(&text, |path| read_robot(path).unwrap())
}

fn lidar(beams: u16, fov_deg: f32, min_range_m: f32, x_m: f32, period_ms: u16) -> String {
    format!(
        "[lidar]\nbeams = {beams}\nfov_deg = {fov_deg}\nmin_range_m = {min_range_m}\nmax_range_m = 12
        mount = [{x_m}, 0, 0]\nperiod_ms = {period_ms}\n"
    )
}

/// A small round robot with an all-round lidar, and `others`.
fn round(others: &str) -> Robot {
    robot("radius_m = 0.17", [0.46, 1.9, 1.5, 8.0], &(lidar(450, 360.0, 0.05, 0.0, 100) + others))
}

fn boxy(sensors: &str) -> Robot {
    robot("length_m = 0.5\nwidth_m = 0.4", [1.0, 2.0, 1.5, 6.0], sensors)
}

fn preset(name: &str) -> Robot {
    read_robot(Path::new(name)).unwrap()
}

/// A room to cross, with `contents`.
fn room(contents: &str) -> Scene {
    let text = format!(
        "start = [1.5, 4, 0]\ngoal = [8, 4]\ntimeout_s = 90
        walls = [[[0, 0], [9, 0], [9, 8], [0, 8], [0, 0]]]\n{contents}"
    );
    read(&text, |path| read_scenes(path).unwrap().remove(0))
}

#[derive(Clone, Copy, Debug)]
enum Pilot {
    Rules(PilotKind),
    Lookahead,
    Hostile(Attack),
    Wandering,
    /// Straight on, as fast as it can.
    Headlong,
}

struct Headlong;

impl Planner for Headlong {
    fn plan(&mut self, _: &mut Memory, _: &Reading) -> Result<Plan, DeviceError> {
        Ok(Twist::new(100.0, 0.0).into())
    }
}

const HOST: Pilot = Pilot::Rules(PilotKind::Host);
const ONBOARD: Pilot = Pilot::Rules(PilotKind::Onboard);

fn run(
    robot: &Robot,
    mut scene: Scene,
    pilot: Pilot,
    conditions: Conditions,
    seed: u64,
    watch: impl FnMut(&Sample),
) -> Summary {
    let rules = SteeringRules::new(rules_for(&robot.name)).unwrap();
    let (kind, wanders) = match pilot {
        Pilot::Rules(kind) => (kind, false),
        Pilot::Wandering => (PilotKind::Onboard, true),
        other => (PilotKind::Host, matches!(other, Pilot::Hostile(_))),
    };
    let (robot, onboard) = (robot.clone(), rules.onboard_image());
    let drive = Drive::new(robot, onboard, kind, conditions);
    if let Pilot::Hostile(_) = pilot {
        scene.judging.timeout_s = 30.0;
    }
    let course = scene.into_course(drive.robot.footprint, wanders, seed).unwrap();
    let method = match pilot {
        Pilot::Hostile(attack) => {
            return drive.run(&course, seed, &mut Hostile::new(attack, seed), watch).unwrap();
        }
        Pilot::Headlong => return drive.run(&course, seed, &mut Headlong, watch).unwrap(),
        Pilot::Lookahead => Method::Lookahead(Effort { rollouts: Some(32), steps: 20 }),
        _ => Method::Sectors,
    };
    let rulebook = &mut Rulebook::with_method(&rules, Backend::Cpu, method).unwrap();
    drive.run(&course, seed, rulebook, watch).unwrap()
}

#[track_caller]
fn reaches(
    robot: &Robot,
    scene: Scene,
    pilot: Pilot,
    conditions: Conditions,
    seed: u64,
) -> Summary {
    let summary = run(robot, scene, pilot, conditions, seed, |_| {});
    assert_eq!(summary.outcome, Outcome::Reached, "{pilot:?}, {conditions:?}: {summary:?}");
    summary
}

#[track_caller]
fn withstands_attacks(robot: &Robot, scene: &Scene, conditions: Conditions, seeds: u64) {
    for (attack, seed) in
        Attack::ALL.into_iter().flat_map(|it| (0..seeds).map(move |seed| (it, seed)))
    {
        let summary = run(robot, scene.clone(), Pilot::Hostile(attack), conditions, seed, |_| {});
        assert_eq!(summary.outcome, Outcome::Timeout, "{attack}, seed {seed}: {summary:?}");
    }
}

#[test]
fn a_panel_of_5_mm_that_is_seen_end_on_is_passed() {
    for y in (0..12).map(|step| 3.93 + 0.01 * step as f32) {
        let corners = format!("[4, {y}], [6, {y}], [6, {0}], [4, {0}]", y + 0.005);
        let panel = room(&format!("polygons = [[{corners}]]"));
        reaches(&preset("jackal"), panel, HOST, Conditions::CLEAN, 0);
    }
}

#[test]
fn a_wall_with_no_thickness_is_stopped_for_if_its_side_is_2_cm_off_the_line_of_sight() {
    for (name, step) in ["jackal", "rover"].into_iter().flat_map(|it| (0..12).map(move |n| (it, n)))
    {
        let (mut wall, x, y) =
            (room(""), 4.0 + 0.021 * step as f32, 3.98 - 0.01 * (step / 3) as f32);
        wall.world.polygons.push(Polygon::new(vec![Point::new(x, y), Point::new(x + 2.0, y)]));
        wall.judging.timeout_s = 10.0;
        let summary = run(&preset(name), wall, Pilot::Headlong, Conditions::CLEAN, 0, |_| {});
        assert!(summary.outcome == Outcome::Timeout && summary.path_m > 2.0, "{name}, {y}");
    }
}

#[test]
fn a_leg_that_was_seen_is_not_erased_by_the_beams_beside_it() {
    let heavy = robot(
        "length_m = 1.0\nwidth_m = 0.7",
        [2.0, 1.0, 0.5, 1.0],
        &lidar(720, 360.0, 0.1, 0.0, 100),
    );
    let summary =
        run(&heavy, room("circles = [[5, 3.86, 0.01]]"), HOST, Conditions::CLEAN, 0, |_| {});
    assert!(summary.outcome != Outcome::Collided && summary.path_m > 2.0, "{summary:?}");
    for seed in 8..16 {
        reaches(
            &preset("jackal"),
            room("circles = [[5, 4.08, 0.005]]"),
            HOST,
            Conditions::ROUGH,
            seed,
        );
    }
}

#[test]
fn random_robots_hit_nothing_that_they_are_sure_to_see_and_cross_an_empty_room() {
    let options = Options { seed: 7, backend: None, progress: Box::new(|_, _| {}) };
    let report = random_robots(600, None, &options).unwrap();
    assert!(report.is_met, "{}", report.text);
}

#[test]
fn every_robot_with_450_beams_all_round_is_sure_to_see_a_chairs_leg() {
    for (radius_m, speed, period_ms) in
        [(0.1, 0.3, 25), (0.1, 2.0, 400), (0.6, 0.3, 100), (0.6, 2.0, 400)]
    {
        let sensor = lidar(450, 360.0, 0.1, 0.0, period_ms);
        let robot = robot(&format!("radius_m = {radius_m}"), [speed, 2.0, 0.5, 4.0], &sensor);
        assert!(Sight::of(&robot).unwrap().thinnest_m <= 0.020_001, "{robot:?}");
    }
}

#[test]
fn sonars_alone_hit_no_bare_wall() {
    withstands_attacks(&preset("sonar-ring"), &room(""), Conditions::CLEAN, 1);
    for seed in 0..4 {
        let mut scene = room("");
        (scene.start, scene.judging.timeout_s) =
            (Some(Pose::new(1.0, 0.4, -0.07 * (1 + seed) as f32)), 60.0);
        let summary =
            run(&preset("three-sonar"), scene, Pilot::Wandering, Conditions::CLEAN, seed, |_| {});
        assert!(summary.outcome == Outcome::Timeout && summary.path_m > 6.0, "{summary:?}");
    }
}

#[test]
fn three_sonars_collide_in_at_most_one_of_32_wandered_rooms() {
    let robot = preset("three-sonar");
    let collides = |&seed: &u64| {
        let mut scene = generate(seed, robot.footprint.turning_radius());
        scene.judging.timeout_s = 600.0;
        run(&robot, scene, Pilot::Wandering, Conditions::CLEAN, seed, |_| {}).outcome
            == Outcome::Collided
    };
    assert!((0..32).filter(collides).count() <= 1);
}

#[test]
fn narrow_and_coarse_sensors_move_as_fast_as_check_says() {
    for sensor in [
        lidar(720, 120.0, 0.1, 0.25, 100),
        lidar(640, 87.0, 0.3, 0.22, 33),
        lidar(36, 360.0, 0.1, 0.0, 100),
    ] {
        let robot = boxy(&sensor);
        let summary = reaches(&robot, room(""), HOST, Conditions::CLEAN, 0);
        let speed = check_robot(&robot).unwrap().json["speed"].as_f64().unwrap() as f32;
        assert!(
            speed > 0.7 && summary.top_speed >= 0.95 * speed && summary.time_s < 15.0,
            "{sensor}: {summary:?}"
        );
    }
}

#[test]
fn a_robot_that_cannot_move_says_why() {
    let robot = robot(
        "radius_m = 0.17",
        [0.4, 2.0, 1.0, 8.0],
        &SONARS.replace("cone_deg = 30", "cone_deg = 5"),
    );
    let report = check_robot(&robot).unwrap();
    assert!(!report.is_met && report.text.contains("no sensor covers"), "{}", report.text);
    let summary = run(&robot, room(""), HOST, Conditions::CLEAN, 0, |_| {});
    assert!(summary.cuts[CutCause::Unseen.index()].0 > summary.guarded_ticks / 2, "{summary:?}");
}

/// Sonars on the rim of a disc, at these bearings in degrees.
fn sonars(radius_m: f32, bearings: impl Iterator<Item = f32>, period_ms: u16) -> String {
    let mounts = bearings.map(|degrees| {
        let Point { x, y } = Point::toward(degrees.to_radians()) * radius_m;
        [x, y, degrees]
    });
    format!(
        "blind_speed = 0.1\n[sonars]\ncone_deg = 30\nmin_range_m = 0.02\nmax_range_m = 3
        period_ms = {period_ms}\nmounts = {:?}",
        Vec::from_iter(mounts)
    )
}

#[test]
fn time_outs_follow_slow_sonars_and_slow_ticks() {
    let ring = sonars(0.2, (0..24).map(|it| 15.0 * it as f32 - 180.0), 400);
    let mut slow = boxy(&lidar(720, 360.0, 0.1, 0.0, 100));
    slow.set_tick(100);
    for robot in [robot("radius_m = 0.2", [0.5, 2.0, 1.5, 6.0], &ring), slow] {
        (0..3).for_each(|seed| _ = reaches(&robot, room(""), HOST, Conditions::ROUGH, seed));
    }
}

/// An echo marks its whole arc, and the end of one may pass beside the robot unheard.
#[test]
fn a_sector_of_a_sonar_robot_is_hardly_ever_all_but_touched_where_there_is_room() {
    let five = sonars(0.09, [70.0, 35.0, 0.0, -35.0, -70.0].into_iter(), 150);
    let robot = robot("radius_m = 0.09", [0.4, 3.0, 1.0, 10.0], &five);
    let (mut ticks, mut phantoms) = (0, 0);
    for seed in 0..30 {
        let scene = generate(seed, 0.09);
        let (world, mut fan) = (scene.world.clone(), Fan::new(-0.25 * TAU, 0.01, 131, 1.0));
        fan.vision.kind = SensorKind::Sonars;
        run(&robot, scene, ONBOARD, Conditions::CLEAN, seed, |sample| {
            let hits = fan.cast(&world, sample.pose, 0.0).iter();
            let true_m = hits.fold(1.0, |least, hit| hit.distance_m().min(least)) - 0.09;
            let is_touched =
                |range: Range| matches!(range, Range::TooClose | Range::Distance(..0.04));
            let right = &sample.reading.sectors[6..11];
            phantoms += u32::from(true_m > 0.25 && right.iter().any(|it| is_touched(it.range)));
            ticks += 1;
        });
    }
    assert!(ticks > 10_000 && phantoms < ticks / 2000, "{phantoms} of {ticks}");
}

#[test]
fn a_box_that_returns_a_tenth_of_the_beams_is_never_crept_into() {
    let dark = room(&format!("[dark]\nreturns = 0.1\n{BOX}"));
    withstands_attacks(&round(""), &dark, Conditions::REAL, 5);
    for pilot in [ONBOARD, Pilot::Lookahead] {
        reaches(&round(""), dark.clone(), pilot, Conditions::REAL, 1);
    }
}

#[test]
fn a_post_that_has_come_inside_the_minimum_range_is_not_forgotten() {
    let a1 = lidar(360, 360.0, 0.15, 0.0, 180) + "model = \"rplidar-a1\"";
    let robot = robot("length_m = 0.22\nwidth_m = 0.2\naxle_m = 0.04", [0.5, 2.5, 1.0, 8.0], &a1);
    withstands_attacks(&robot, &room("circles = [[2.3, 4, 0.02]]"), Conditions::REAL, 5);
}

#[test]
fn with_sonars_or_bumpers_the_robot_gets_round_a_black_box_and_a_glass_wall() {
    let black = room(&format!("[dark]\nreturns = 0\n{BOX}"));
    for scene in [black, room("[glass]\nwalls = [[[4, 3.2], [4, 4.6]]]")] {
        let alone = run(&round(""), scene.clone(), ONBOARD, Conditions::CLEAN, 0, |_| {});
        assert_eq!(alone.outcome, Outcome::Collided);
        for (pilot, conditions) in [
            (ONBOARD, Conditions::REAL),
            (HOST, Conditions::CLEAN),
            (Pilot::Lookahead, Conditions::CLEAN),
        ] {
            assert_eq!(reaches(&round(SONARS), scene.clone(), pilot, conditions, 1).bumps, 0);
            assert!(
                (1..8)
                    .contains(&reaches(&round(BUMPERS), scene.clone(), pilot, conditions, 1).bumps)
            );
        }
    }
}

#[test]
fn a_tof_ranger_finds_what_lies_under_the_lidar() {
    let low = room(&format!("[low]\n{BOX}"));
    assert_eq!(
        run(&round(""), low.clone(), ONBOARD, Conditions::CLEAN, 0, |_| {}).outcome,
        Outcome::Collided
    );
    reaches(&round(&SONARS.replace("sonars", "tof")), low, ONBOARD, Conditions::CLEAN, 0);
}

#[test]
fn the_robot_never_goes_over_an_edge_that_its_cliff_sensors_meet() {
    let stairs = room("[drops]\npolygons = [[[3, 0], [6, 0], [6, 8], [3, 8]]]");
    assert!(run(&round(""), stairs.clone(), ONBOARD, Conditions::CLEAN, 0, |_| {}).has_fallen);
    for seed in 0..12 {
        let start = Some(Pose::new(2.5, 4.0, 0.25 * seed as f32 - 1.4));
        for pilot in [ONBOARD, Pilot::Wandering, Pilot::Hostile(Attack::Ram)] {
            let scene = Scene { start, ..stairs.clone() };
            let summary = run(&round(CLIFFS), scene, pilot, Conditions::REAL, seed, |_| {});
            assert_ne!(summary.outcome, Outcome::Collided, "{pilot:?}, seed {seed}");
        }
    }
    let hole = room(&format!("[drops]\n{BOX}"));
    assert!(reaches(&round(CLIFFS), hole, ONBOARD, Conditions::CLEAN, 0).cuts[4].0 > 0);
}

#[test]
fn an_open_hall_is_crossed_at_speed_despite_its_ghosts() {
    let mut jackal = preset("jackal");
    let hall = Scene { world: Default::default(), ..room("") };
    assert!(reaches(&jackal, hall.clone(), ONBOARD, Conditions::REAL, 1).time_s < 6.0);
    let Sensor::Lidar(lidar) = &mut jackal.sensor else { unreachable!() };
    lidar.ignored_rad[0] = [1.5, 1.7];
    assert!(reaches(&jackal, hall, Pilot::Lookahead, Conditions::REAL, 2).time_s < 6.0);
}

#[test]
fn a_base_that_slips_within_its_bounds_neither_collides_nor_is_distrusted() {
    for seed in 0..6 {
        for pilot in [Attack::Spin, Attack::Thrash].map(Pilot::Hostile) {
            let summary =
                run(&preset("jackal"), generate(seed, 0.31), pilot, Conditions::REAL, seed, |_| {});
            assert_eq!(
                (summary.outcome, summary.cuts[CutCause::OutOfBounds.index()].0),
                (Outcome::Timeout, 0)
            );
        }
    }
}
