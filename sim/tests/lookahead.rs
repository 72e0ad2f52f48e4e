//! The look-ahead pilot and its baselines, through the real controller and real frames.

use std::path::Path;

use sidestep_formats::{SteeringRules, default_rules, read_robot};
use sidestep_fuzzy::Backend;
use sidestep_pilot::{Effort, Method, Rulebook};
use sidestep_protocol::{PilotKind, Point, Pose};
use sidestep_sim::runner::Drive;
use sidestep_sim::{Conditions, Outcome, Sample, Summary};
use sidestep_world::{Circle, Judging, Mover, Polygon, Scene, Track, World, generate, read_scenes};

const EFFORT: Effort = Effort { rollouts: Some(64), steps: 20 };
const LOOKAHEAD: Method = Method::Lookahead(EFFORT);

fn rules() -> SteeringRules {
    SteeringRules::new(default_rules()).unwrap()
}

fn preset(name: &str, conditions: Conditions) -> Drive {
    let (robot, onboard) = (read_robot(Path::new(name)).unwrap(), rules().image().clone());
    Drive::new(robot, onboard, PilotKind::Host, conditions)
}

fn run_on(backend: Backend, drive: &Drive, scene: Scene, method: Method) -> (Summary, Vec<Sample>) {
    let wanders = scene.goal.is_none();
    let course = scene.into_course(drive.robot.footprint, wanders, 0).unwrap();
    let (mut rulebook, mut samples) =
        (Rulebook::with_method(&rules(), backend, method).unwrap(), Vec::new());
    (drive.run(&course, 1, &mut rulebook, |sample| samples.push(sample.clone())).unwrap(), samples)
}

fn run(drive: &Drive, scene: Scene, method: Method) -> Summary {
    run_on(Backend::Cpu, drive, scene, method).0
}

/// Thin walls through `corners`, a start at the origin, and a goal at `goal_x` straight ahead.
pub fn scene(walls: &[&[(f32, f32)]], goal_x: f32, timeout_s: f32) -> Scene {
    let sides = walls.iter().flat_map(|corners| corners.windows(2));
    let polygons =
        sides.map(|ends| Polygon::new(ends.iter().map(|&(x, y)| Point::new(x, y)).collect()));
    Scene {
        world: World { polygons: polygons.collect(), ..World::default() },
        start: Some(Pose::default()),
        goal: Some(Point::new(goal_x, 0.0)),
        judging: Judging { timeout_s, ..Judging::default() },
        ..Scene::default()
    }
}

/// The robot starts deep in a pocket that opens away from the goal.
pub fn dead_end(scale: f32, timeout_s: f32) -> Scene {
    let pocket = [(-3.0, 1.2), (1.5, 1.2), (1.5, -1.2), (-3.0, -1.2)];
    scene(&[&pocket.map(|(x, y)| (scale * x, scale * y))], 4.0 * scale, timeout_s)
}

fn crossing() -> Scene {
    let mut scene = scene(&[], 9.0, 30.0);
    // At top speed, a robot that took them to stand still would be in the way of each.
    for (x, y) in [(3.0, 0.9), (6.0, -1.7)] {
        let path = vec![Point::new(x, y), Point::new(x, -2.0 * y)];
        scene.world.movers.push(Mover { radius_m: 0.25, speed: 0.5, path });
    }
    scene
}

/// People who walk across the way from both sides.
fn crowd() -> Scene {
    let mut scene = scene(&[], 9.0, 6.0);
    let track = |index: u8| {
        let (x, y) =
            (1.0 + 0.6 * f32::from(index), if index.is_multiple_of(2) { 3.0 } else { -4.0 });
        Track {
            radius_m: 0.25,
            points: vec![(0.0, Point::new(x, y)), (6.0, Point::new(x - 1.0, -y))],
        }
    };
    scene.world.people.tracks = (0..10).map(track).collect();
    scene
}

#[test]
fn a_map_leads_out_of_a_dead_end_that_the_nearest_sector_alone_cannot_leave() {
    let drive = preset("jackal", Conditions::CLEAN);
    for (method, outcome) in [
        (LOOKAHEAD, Outcome::Reached),
        (Method::LookaheadWithoutRules(EFFORT), Outcome::Reached),
        (Method::DynamicWindow, Outcome::Reached),
        (Method::Nearest, Outcome::Timeout),
    ] {
        assert_eq!(run(&drive, dead_end(1.0, 15.0), method).outcome, outcome, "{method:?}");
    }
}

#[test]
fn a_small_robot_leaves_a_dead_end_whether_it_sends_scans_or_only_sectors() {
    for name in ["burger", "rover", "sonar-ring"] {
        let drive = preset(name, Conditions::CLEAN);
        let radius_m = drive.robot.footprint.turning_radius();
        let mut scene = dead_end(2.5 * radius_m, 90.0);
        // Sonars hear posts from every side, and smooth walls only from straight ahead.
        for Polygon { corners: ends, .. } in std::mem::take(&mut scene.world.polygons) {
            let centres = (0..=12).map(|post| ends[0] + (ends[1] - ends[0]) * (post as f32 / 12.0));
            scene.world.circles.extend(centres.map(|centre| Circle::new(centre, 0.5 * radius_m)));
        }
        scene.judging.goal_radius_m = 0.2;
        let summary = run(&drive, scene, LOOKAHEAD);
        assert_eq!(summary.outcome, Outcome::Reached, "{name}: {summary:?}");
    }
}

#[test]
fn a_link_with_no_room_for_scans_still_gives_a_map() {
    let mut drive = preset("jackal", Conditions::CLEAN);
    drive.robot.link.baud = 69_120;
    assert_eq!(run(&drive, dead_end(1.0, 30.0), LOOKAHEAD).outcome, Outcome::Reached);
}

#[test]
fn delay_on_the_link_costs_little_time() {
    let time_s = |link_delay_ms| {
        let drive = preset("jackal", Conditions { link_delay_ms, ..Conditions::CLEAN });
        let summary = run(&drive, dead_end(1.0, 15.0), LOOKAHEAD);
        assert_eq!(summary.outcome, Outcome::Reached);
        summary.time_s
    };
    assert!(time_s(70) < time_s(0) + 1.0);
}

#[test]
fn it_gets_through_clutter_in_rough_conditions_and_repeats_exactly() {
    let drive = preset("jackal", Conditions::ROUGH);
    let room = generate(4, drive.robot.footprint.turning_radius());
    let (summary, samples) = run_on(Backend::Cpu, &drive, room.clone(), LOOKAHEAD);
    assert_eq!(summary.outcome, Outcome::Reached);
    assert!(run_on(Backend::Cpu, &drive, room, LOOKAHEAD).1 == samples);
}

#[test]
fn it_keeps_clear_of_things_that_cross_its_way() {
    let summary = run(&preset("jackal", Conditions::CLEAN), crossing(), LOOKAHEAD);
    assert!(summary.outcome == Outcome::Reached && summary.min_clearance_m > 0.2, "{summary:?}");
}

#[test]
fn it_goes_through_a_door_once_what_blocked_it_has_left() {
    let room = [(2.0, 0.5), (2.0, 2.0), (-2.0, 2.0), (-2.0, -2.0), (2.0, -2.0), (2.0, -0.5)];
    let mut scene = scene(&[&room], 4.0, 40.0);
    // It is too slow to be followed, so it is mapped.
    let path = vec![Point::new(2.4, 0.0), Point::new(2.4, 9.0)];
    scene.world.movers.push(Mover { radius_m: 0.35, speed: 0.08, path });
    let summary = run(&preset("jackal", Conditions::CLEAN), scene, LOOKAHEAD);
    assert!(summary.outcome == Outcome::Reached && summary.time_s > 5.0, "{summary:?}");
}

#[test]
fn a_goal_that_is_walled_in_or_far_off_the_map_does_no_harm() {
    let drive = preset("jackal", Conditions::CLEAN);
    let cell = [(3.0, 1.0), (5.0, 1.0), (5.0, -1.0), (3.0, -1.0), (3.0, 1.0)];
    assert_eq!(run(&drive, scene(&[&cell], 4.0, 12.0), LOOKAHEAD).outcome, Outcome::Timeout);
    // The map reaches 52 m each way, so it has to move.
    let summary = run(&drive, scene(&[], 70.0, 40.0), LOOKAHEAD);
    assert_eq!(summary.outcome, Outcome::Reached, "{summary:?}");
}

#[test]
fn with_no_goal_it_wanders_all_over_a_room() {
    let drive = preset("jackal", Conditions::CLEAN);
    let paths_m = [1, 2, 3].map(|seed| {
        let mut room = generate(seed, drive.robot.footprint.turning_radius());
        (room.goal, room.judging.timeout_s) = (None, 30.0);
        let (summary, samples) = run_on(Backend::Cpu, &drive, room, LOOKAHEAD);
        let (low, high) =
            Point::bounds(samples.iter().map(|sample| sample.pose.position())).unwrap();
        assert_eq!(summary.outcome, Outcome::Timeout, "{summary:?}");
        assert!(high.x - low.x > 6.0 && high.y - low.y > 2.0, "{low:?} {high:?}");
        summary.path_m
    });
    assert!(paths_m.iter().sum::<f32>() > 3.0 * 20.0, "{paths_m:?}");
}

#[test]
fn threads_change_nothing() {
    let (drive, method) = (
        preset("jackal", Conditions::CLEAN),
        Method::Lookahead(Effort { rollouts: Some(700), steps: 8 }),
    );
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| run_on(Backend::Cpu, &drive, dead_end(1.0, 3.0), method))
    });
    assert!(one == three && one.0.path_m > 0.1);
}

#[test]
#[ignore = "needs public data"]
fn it_reaches_the_goal_of_every_tenth_barn_world_clean_and_of_all_but_one_rough() {
    let data =
        std::env::var("SIDESTEP_DATA").expect("SIDESTEP_DATA names the folder of public data");
    let scenes = read_scenes(&Path::new(&data).join("barn/worlds.jsonl")).unwrap();
    for (conditions, most_s) in [(Conditions::CLEAN, 6.5), (Conditions::ROUGH, 8.0)] {
        let (drive, mut times_s) = (preset("jackal", conditions), Vec::new());
        for scene in scenes.iter().step_by(10) {
            let summary = run(&drive, scene.clone(), LOOKAHEAD);
            assert_eq!(summary.outcome, Outcome::Reached, "world {}", scene.id);
            times_s.push(summary.time_s);
        }
        assert!(times_s.iter().sum::<f32>() <= most_s * times_s.len() as f32, "{times_s:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_rollouts_make_the_same_choices_as_the_processors() {
    // The last block of threads is only partly filled.
    let effort = Effort { rollouts: Some(37), steps: 12 };
    let room = |name| {
        let mut room =
            generate(1, preset(name, Conditions::CLEAN).robot.footprint.turning_radius());
        room.judging.timeout_s = 4.0;
        room
    };
    for (name, scene, method) in [
        ("jackal", room("jackal"), Method::Lookahead(effort)),
        ("jackal", crossing(), Method::Lookahead(effort)),
        ("jackal", crowd(), Method::Lookahead(effort)),
        ("burger", crowd(), Method::Lookahead(effort)),
        ("sonar-ring", room("sonar-ring"), Method::Lookahead(effort)),
        ("burger", room("burger"), Method::LookaheadWithoutRules(effort)),
    ] {
        let drive = preset(name, Conditions::ROUGH);
        let [cpu, cuda] = [Backend::Cpu, Backend::Cuda]
            .map(|backend| run_on(backend, &drive, scene.clone(), method));
        assert!(cpu == cuda && cpu.0.path_m > 0.2, "{name}: {:?} {:?}", cpu.0, cuda.0);
    }
}
