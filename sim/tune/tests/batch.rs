//! The cuda back end against the cpu one, and what both must do.

mod environments;

use std::path::Path;

use sidestep_formats::{ROBOT_PRESETS, SteeringRules, default_rules, read_robot, read_rules};
use sidestep_fuzzy::{
    Backend, Conclusion, Condition, Defuzzifier, Hedge, Inference, Membership, Rule, RuleBase,
    SNorm, Shape, TNorm, Term, Variable,
};
use sidestep_steer::{Bindings, Effect, Quantity, Scale, Wedge};
use sidestep_tune::batch::{Batch, Candidate, Flaws, Report, Trial};
use sidestep_types::{Point, Pose, Robot};
use sidestep_world::{
    Company, Course, Grid, Mover, Outcome, Polygon, Scene, Surface, Track, World, default_scene,
    generate, generate_thicket,
};

const ROUGH: Flaws = Flaws { brakes: 0.8, ..Flaws::ROUGH };

/// The same course, with everything moved `by` so much.
fn translated(mut course: Course, by: Point) -> Course {
    let World { circles, polygons, movers, grid, .. } = &mut course.world;
    let points = (circles.iter_mut().map(|circle| &mut circle.centre))
        .chain(polygons.iter_mut().flat_map(|polygon| &mut polygon.corners))
        .chain(movers.iter_mut().flat_map(|mover| &mut mover.path))
        .chain(&mut course.goal);
    points.for_each(|point| *point = *point + by);
    for pose in grid.iter_mut().map(|grid| &mut grid.origin).chain([&mut course.start]) {
        (pose.x, pose.y) = (pose.x + by.x, pose.y + by.y);
    }
    course
}

fn robot(name: &str) -> Robot {
    read_robot(Path::new(name)).unwrap()
}

/// Rooms and thickets. The first is also on a turned map, and the second has a mover that is
/// bound to hit the robot. The third is far from the origin.
fn courses(robot: &Robot, count: u64) -> Vec<Course> {
    let radius_m = robot.footprint.turning_radius();
    let mut scenes: Vec<_> = (0..count)
        .map(|seed| [generate, generate_thicket][seed as usize % 2](seed, radius_m))
        .collect();
    let solid =
        (0..200 * 200).map(|cell| cell % 200 % 23 < 2 && cell / 200 % 29 < 3 && cell % 200 > 65);
    let origin = Pose::new(-10.0 * radius_m, -20.0 * radius_m, 0.1);
    scenes[0].world.grid =
        Some(Grid { origin, cell_m: 0.3 * radius_m, width: 200, solid: solid.collect() });
    let start = scenes[1].start.unwrap().position();
    let path = vec![start + Point::new(6.0 * radius_m, 0.0), start, start + Point::new(0.0, 1.0)];
    scenes[1].world.movers.push(Mover { radius_m: 2.0 * radius_m, speed: 1.0, path });
    let course = |scene: Scene| scene.into_course(robot.footprint, false, 0).unwrap();
    let mut courses: Vec<Course> = scenes.into_iter().map(course).collect();
    if let Some(third) = courses.get_mut(2) {
        *third = translated(third.clone(), Point::new(9000.0, -300.0));
    }
    courses
}

fn bindings() -> Bindings {
    Bindings::by_name(&["direction", "range"], &["deviation", "speed", "pull"]).unwrap()
}

fn drive(
    robot: &Robot,
    courses: &[Course],
    (rules, bindings): (&[RuleBase], &Bindings),
    limit_s: f32,
    backend: Backend,
) -> Vec<Report> {
    let trials = [Flaws::NONE, ROUGH, Flaws::REAL].into_iter().flat_map(|flaws| {
        (0..courses.len() as u32).map(move |course| Trial {
            course,
            seed: course,
            limit_s,
            arming_tick: course % 4,
            flaws,
        })
    });
    Batch::new(robot, courses, backend)
        .unwrap()
        .run(
            &rules.iter().map(Candidate::new).collect::<Vec<_>>(),
            bindings,
            &trials.collect::<Vec<_>>(),
        )
        .unwrap()
}

/// The default rules, with so many more terms that their scratch does not fit in shared memory.
fn large_rules() -> RuleBase {
    let rules = default_rules();
    let bell = Membership::gaussian(0.0, 1.0).unwrap();
    let spare = (0..40).map(|index| Term::type_1(format!("spare{index}"), bell.clone()));
    let terms = rules.inputs()[1].terms().iter().cloned().chain(spare).collect();
    let inputs = vec![rules.inputs()[0].clone(), Variable::new("range", 0.0..=1.2, terms).unwrap()];
    RuleBase::new(inputs, rules.outputs().into(), rules.rules().into())
        .unwrap()
        .with_samples(101)
        .unwrap()
}

/// Rules of no plain form, with Gaussians on a bearing and a gap, and two outputs of these `terms`.
fn hedged_rules(terms: Vec<Term>, inference: Inference) -> RuleBase {
    let input = |name, [low, high]: [f64; 2]| {
        let term = |(name, mean): (_, f64)| Term::uncertain_mean(name, mean..=mean + 0.1, 0.6);
        let terms = [("low", low), ("high", high)].map(|at| term(at).unwrap());
        Variable::new(name, low..=high, terms.into()).unwrap()
    };
    let output = |name| Variable::new(name, -1.0..=1.0, terms.clone()).unwrap();
    let outputs = ["turn", "speed"].map(|name| output(name).with_inference(inference).unwrap());
    let then = |turn, speed| vec![Conclusion::new(0, turn), Conclusion::new(1, speed)];
    let near = |side| vec![Condition::Input(0, side), Condition::Input(1, 0).hedged(Hedge::Very)];
    let open = vec![Condition::Input(1, 1), Condition::Input(1, 0).hedged(Hedge::Not)];
    let mut rules = vec![
        Rule::when(Condition::All(TNorm::Product, near(0)), then(2, 1)),
        Rule::when(Condition::All(TNorm::Product, near(1)), then(0, 1)),
        Rule::when(Condition::Any(SNorm::ProbabilisticSum, open), then(1, 2)),
    ];
    rules[2].weight = 0.8;
    let inputs = vec![input("bearing", [-1.5, 1.5]), input("gap", [0.0, 1.5])];
    RuleBase::new(inputs, outputs.into(), rules).unwrap()
}

/// Such rules as Sugeno's with intervals of planes, as Tsukamoto's, and as Mamdani's with bells.
fn rules_that_are_not_plain() -> Vec<RuleBase> {
    let terms = |shape, bounds: fn(f64) -> [Vec<f64>; 2]| {
        let term = |(name, x)| {
            let [upper, lower] = bounds(x).map(|numbers| Membership::new(shape, &numbers).unwrap());
            Term::new(name, upper, lower)
        };
        [("low", -0.7), ("middle", 0.05), ("high", 0.7)].map(term).to_vec()
    };
    let planes = terms(Shape::Linear, |x| [vec![0.02, 0.1, x], vec![0.0, 0.05, x - 0.1]]);
    let ramps = terms(Shape::Ramp, |x| [0; 2].map(|_| vec![x - 0.1, x + 0.1]));
    let bells = terms(Shape::Bell, |x| [vec![x, 0.2, 2.0], vec![x, 0.1, 2.0]]);
    let mut mamdani = Inference::default();
    (mamdani.aggregation, mamdani.defuzzifier) = (SNorm::ProbabilisticSum, Defuzzifier::Bisector);
    let kinds = [(planes, Inference::sugeno()), (ramps, Inference::sugeno()), (bells, mamdani)];
    kinds.map(|(terms, inference)| hedged_rules(terms, inference)).into()
}

/// Rules that are bound in every way, with enough terms in some to spill their scratch.
fn bound_rules() -> Vec<(Vec<RuleBase>, Bindings)> {
    use Effect::*;
    use Quantity::*;
    let bind = |inputs: &[(Quantity, f32, f32)], outputs: &[(Effect, f32, f32)]| {
        let mut bindings = Bindings::default();
        for &(quantity, factor, offset) in inputs {
            bindings.feed(quantity, Scale { factor, offset }).unwrap();
        }
        for &(effect, factor, offset) in outputs {
            bindings.drive(effect, Scale { factor, offset }).unwrap();
        }
        bindings
    };
    let wedge = |first, count| Wedge::new(first, count).unwrap();
    let [left, ahead, right] =
        [(13, 4), (11, 2), (7, 4)].map(|(a, b)| (Nearest(wedge(a, b)), 90.0, 0.0));
    let whiskers = read_rules(Path::new("../../examples/whiskers.toml")).unwrap();
    let rates = [(ForwardSpeed, 0.03, -0.1), (TurnRate, 0.02, 0.0)];
    let mut flagged = bind(
        &[
            (NearestBearing(wedge(20, 18)), 9.0, 40.0),
            ahead,
            (GoalDistance, 9.0, 0.0),
            (Constant, 1.0, 5.0),
        ],
        &[(Go, 1.0, -10.0), (Deviation, 0.01, 0.0)],
    );
    flagged.set_cruise(0.6).unwrap();
    flagged.never_back_off();
    let (advice, sector) = (
        [(Deviation, -0.9, 0.01), (Speed, 1.2, -0.3), (Pull, 1.0, -0.1)],
        [(Direction, -1.2, 0.1), (Range, 0.8, 0.05)],
    );
    let wheels = [(LeftWheel, -0.3, 0.4), (Nothing, 1.0, 0.0), (RightWheel, 0.2, 0.2)];
    let mixed = [(Range, -40.0, 60.0), ahead, (GoalDistance, 5.0, 0.0), (Direction, -50.0, 0.0)];
    let around = [(NearestBearing(wedge(6, 12)), 1.0, 0.0), (Nearest(wedge(6, 12)), 1.0, 0.0)];
    vec![
        (vec![whiskers.clone()], bind(&[left, ahead, right, (GoalBearing, 57.0, 0.0)], &rates)),
        (vec![whiskers.clone()], flagged),
        (vec![whiskers], bind(&mixed, &rates)),
        (vec![default_rules(), large_rules()], bind(&sector, &advice)),
        (vec![default_rules()], bind(&sector, &wheels)),
        (vec![default_rules(), large_rules()], bind(&around, &wheels)),
        (rules_that_are_not_plain(), bind(&around, &[(TurnRate, 2.0, 0.0), (Speed, 1.0, 0.0)])),
        (rules_that_are_not_plain(), bind(&sector, &[(Deviation, 0.3, 0.0), (Speed, 1.0, 0.0)])),
    ]
}

#[test]
fn rules_move_the_robot_however_they_are_bound() {
    let jackal = robot("jackal");
    let courses = courses(&jackal, 2);
    for (rules, bindings) in bound_rules() {
        assert_eq!(bindings.check(), Ok(()));
        let reports = drive(&jackal, &courses[..1], (&rules, &bindings), 2.0, Backend::Cpu);
        assert!(reports.iter().all(|report| report.pose != courses[0].start), "{bindings:?}");
    }
}

#[test]
fn a_drive_ends_at_its_goal_its_limit_or_a_collision() {
    let jackal = robot("jackal");
    let room = default_scene().into_course(jackal.footprint, false, 0).unwrap();
    let courses = [room, courses(&jackal, 2).remove(1)];
    let outcomes = |limit_s| -> Vec<Outcome> {
        let reports =
            drive(&jackal, &courses, (&[default_rules()], &bindings()), limit_s, Backend::Cpu);
        reports.iter().map(|report| report.outcome).collect()
    };
    assert_eq!(outcomes(30.0), [Outcome::Reached, Outcome::Collided].repeat(3));
    assert_eq!(outcomes(0.2), [Outcome::Timeout; 6]);
}

#[test]
fn reports_come_by_rule_base_and_repeat_exactly() {
    let jackal = robot("jackal");
    let run = |rules: &[RuleBase]| {
        drive(&jackal, &courses(&jackal, 2), (rules, &bindings()), 3.0, Backend::Cpu)
    };
    let (one, other) = (run(&[default_rules()]), run(&[default_rules().with_samples(20).unwrap()]));
    assert_ne!(one, other);
    assert_ne!(one[0], one[2], "flaws change a drive");
    assert_eq!(
        run(&[default_rules(), default_rules().with_samples(20).unwrap()]),
        [one, other].concat()
    );
}

/// A difference at any step would show in the last pose, and in the sum of the swerving.
fn compare(robot: &Robot, count: u64, rules: (&[RuleBase], &Bindings), limit_s: f32) {
    compare_on(robot, &courses(robot, count), rules, limit_s);
}

fn compare_on(robot: &Robot, courses: &[Course], rules: (&[RuleBase], &Bindings), limit_s: f32) {
    let [cpu, cuda] =
        [Backend::Cpu, Backend::Cuda].map(|backend| drive(robot, courses, rules, limit_s, backend));
    assert_eq!(cpu.len(), cuda.len());
    for (index, (cpu, cuda)) in cpu.iter().zip(&cuda).enumerate() {
        assert_eq!(cpu, cuda, "drive {index} of the {}", robot.name);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_drives_give_the_same_bits_for_every_preset() {
    for (name, _) in ROBOT_PRESETS {
        compare(
            &robot(name),
            40,
            (&[default_rules(), default_rules().with_samples(20).unwrap()], &bindings()),
            60.0,
        );
    }
}

/// A pocket that opens away from the goal, one that is longer than the escape's map, and a pen with no way out.
fn dead_ends(robot: &Robot) -> [Course; 3] {
    let radius_m = robot.footprint.turning_radius();
    [(12.0, 3), (70.0, 3), (8.0, 4)].map(|(depth, sides)| {
        let corners = [(-depth, 4.0), (6.0, 4.0), (6.0, -4.0), (-depth, -4.0), (-depth, 4.0)]
            .map(|(x, y)| Point::new(x, y) * radius_m);
        let polygons =
            corners.windows(2).take(sides).map(|ends| Polygon::new(ends.into())).collect();
        let (start, goal) = (Some(Pose::default()), Some(Point::new(15.0, 1.0) * radius_m));
        let mut scene = Scene { start, goal, ..Scene::default() };
        (scene.world.polygons, scene.judging.timeout_s) = (polygons, 300.0);
        scene.into_course(robot.footprint, false, 0).unwrap()
    })
}

#[test]
fn a_batchs_robot_leaves_a_dead_end_unless_its_rules_never_back_off() {
    let (jackal, mut stubborn) = (robot("jackal"), bindings());
    stubborn.never_back_off();
    for (bindings, outcome) in [(bindings(), Outcome::Reached), (stubborn, Outcome::Timeout)] {
        let reports = drive(
            &jackal,
            &dead_ends(&jackal)[..1],
            (&[default_rules()], &bindings),
            40.0,
            Backend::Cpu,
        );
        assert!(reports.iter().all(|report| report.outcome == outcome), "{reports:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_drives_out_of_dead_ends_give_the_same_bits() {
    let (dodging, [by_name, _]) = dodging();
    for robot in ["jackal", "burger", "sonar-ring"].map(robot).into_iter().chain(unusual_robots()) {
        compare_on(&robot, &dead_ends(&robot), (&[default_rules()], &bindings()), 200.0);
        compare_on(&robot, &dead_ends(&robot), (std::slice::from_ref(&dodging), &by_name), 30.0);
    }
}

/// The robots of the examples that have several sensors, or a narrow view.
fn unusual_robots() -> [Robot; 2] {
    ["vacuum", "depth-camera"].map(|name| robot(&format!("../../examples/{name}.toml")))
}

/// Rooms in which most shapes are dark, glass, low or drops.
fn hazardous_courses(robot: &Robot, count: u64) -> Vec<Course> {
    use Surface::*;
    let mut courses = courses(robot, count);
    for World { circles, polygons, .. } in courses.iter_mut().map(|course| &mut course.world) {
        let circles = circles.iter_mut().map(|it| &mut it.surface);
        let surfaces = circles.chain(polygons.iter_mut().map(|it| &mut it.surface));
        let kinds = [Plain, Dark(0), Glass, Drop, Dark(2), Low, Drop].into_iter().cycle();
        surfaces.zip(kinds).for_each(|(surface, kind)| *surface = kind);
    }
    courses
}

#[test]
fn other_sensors_save_a_batchs_robot_from_what_its_lidar_cannot_see() {
    let [mut vacuum, _] = unusual_robots();
    let (courses, rules) = (hazardous_courses(&vacuum, 8), [default_rules()]);
    let collisions = |robot: &Robot| {
        let reports = drive(robot, &courses[2..], (&rules, &bindings()), 30.0, Backend::Cpu);
        reports.iter().filter(|report| report.outcome == Outcome::Collided).count()
    };
    let with = collisions(&vacuum);
    vacuum.other_sensors.clear();
    let without = collisions(&vacuum);
    assert!(2 * with < without, "{with} with them, and {without} without");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_drives_give_the_same_bits_with_every_sensor_and_surface() {
    for robot in unusual_robots() {
        let (courses, rules) = (hazardous_courses(&robot, 16), [default_rules()]);
        compare_on(&robot, &courses, (&rules, &bindings()), 40.0);
    }
}

/// Rooms with people who make way, with more of them than a warp has threads, with tracks that cross
/// the robot's way, with all kinds, and with nobody.
fn peopled_courses(robot: &Robot) -> Vec<Course> {
    let room = |seed| generate(seed, 0.31).into_course(robot.footprint, false, 0).unwrap();
    let mut courses = Vec::from_iter((0..5).map(room));
    for (index, count, are_heedless) in [(0, 6, false), (1, 34, false), (3, 5, true)] {
        courses[index].add_people(robot.footprint, Company { count, are_heedless }, 1).unwrap();
    }
    for course in &mut courses[2..4] {
        let start = course.start.position();
        let track = |person: u8| {
            let (first_s, x) = (0.37 * f32::from(person), 0.9 + 0.21 * f32::from(person % 7));
            let point =
                |step: f32| (first_s + 0.43 * step, start + Point::new(x, 0.5 * step - 2.0));
            let points = (0..9).map(|step| point(step as f32)).collect();
            Track { radius_m: 0.15 + 0.03 * f32::from(person % 5), points }
        };
        course.world.people.tracks = (0..30).map(track).collect();
    }
    courses[3].world.people.from_s = Some(1.3);
    courses
}

/// The rules that dodge, with the range as an interval: by their names, and then with the other inputs of a sector and cautious outputs.
fn dodging() -> (RuleBase, [Bindings; 2]) {
    use Quantity::*;
    let rules = read_rules(Path::new("dodging")).unwrap();
    let mut inputs = rules.inputs().to_vec();
    inputs[1] = inputs[1].clone().with_spread(Some(4));
    inputs.push(Variable::new("doubt", 0.0..=0.3, Vec::new()).unwrap());
    let rules = RuleBase::new(inputs, rules.outputs().into(), rules.rules().into()).unwrap();
    let by_name = SteeringRules::new(rules.clone()).unwrap().parts().1.clone();
    let mut other = Bindings::default();
    for (quantity, factor, offset) in [
        (Direction, 1.0, 0.0),
        (Range, 1.0, 0.0),
        (Closing, -1.0, 4.0),
        (Miss, 1.0, 0.0),
        (OwnSpeed, 0.05, 0.0),
    ] {
        other.feed(quantity, Scale { factor, offset }).unwrap();
    }
    for effect in [Effect::Deviation, Effect::Speed, Effect::Pull] {
        other.drive(effect, Scale::SAME).and_then(|()| other.be_cautious()).unwrap();
    }
    (rules, [by_name, other])
}

#[test]
fn rules_that_dodge_have_far_fewer_collisions_with_people_who_cross() {
    let (jackal, (rules, [by_name, _])) = (robot("jackal"), dodging());
    let crossing = |case: u8| {
        let mut course = default_scene().into_course(jackal.footprint, false, 0).unwrap();
        (course.world, course.start, course.goal) =
            (World::default(), Pose::default(), Some(Point::new(10.0, 0.0)));
        let (velocity, meeting_s) =
            (Point::toward(1.6 + 0.4 * f32::from(case % 8)) * 1.2, 2.6 + 0.2 * f32::from(case / 8));
        let point = |time_s: f32| (time_s, Point::new(5.0, 0.0) + velocity * (time_s - meeting_s));
        course.world.people.tracks =
            [Track { radius_m: 0.25, points: vec![point(0.0), point(9.0)] }].into_iter().collect();
        course
    };
    let courses = Vec::from_iter((0..24).map(crossing));
    let collisions = |rules: RuleBase, bindings: &Bindings| {
        let reports = drive(&jackal, &courses, (&[rules], bindings), 15.0, Backend::Cpu);
        reports.iter().filter(|report| report.outcome != Outcome::Reached).count()
    };
    let [without, with] = [collisions(default_rules(), &bindings()), collisions(rules, &by_name)];
    assert!(without > 20 && 3 * with < without, "{with}, and {without} without");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_drives_give_the_same_bits_by_rules_that_dodge() {
    let (rules, all_bindings) = dodging();
    let rules = [rules.clone(), rules.with_samples(64).unwrap()];
    for robot in ["jackal", "rover", "sonar-ring"].map(robot).into_iter().chain(unusual_robots()) {
        let courses = [peopled_courses(&robot), hazardous_courses(&robot, 4)].concat();
        all_bindings
            .iter()
            .for_each(|bindings| compare_on(&robot, &courses, (&rules, bindings), 12.0));
    }
}

#[test]
fn a_batchs_robot_senses_people_and_is_hit_by_them() {
    let jackal = robot("jackal");
    let mut courses = peopled_courses(&jackal);
    let run = |courses: &[Course]| {
        drive(&jackal, &courses[..4], (&[default_rules()], &bindings()), 4.0, Backend::Cpu)
    };
    let among = run(&courses);
    courses.iter_mut().for_each(|course| course.world.people = Default::default());
    let alone = run(&courses);
    let is_hit = |report: &Report| report.outcome == Outcome::Collided;
    assert!(among.iter().any(is_hit) && !alone.iter().any(is_hit));
    assert!(among.iter().zip(alone).all(|(one, other)| one.pose != other.pose));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_drives_among_people_give_the_same_bits() {
    let [vacuum, _] = unusual_robots();
    for robot in [robot("jackal"), robot("sonar-ring"), vacuum] {
        compare_on(&robot, &peopled_courses(&robot), (&[default_rules()], &bindings()), 12.0);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_drives_give_the_same_bits_however_the_rules_are_bound() {
    for (rules, bindings) in bound_rules() {
        println!("{bindings:?}");
        for name in ["jackal", "rover", "three-sonar"] {
            compare(&robot(name), 6, (&rules, &bindings), 20.0);
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_short_drives_give_the_same_bits_with_large_rules_and_odd_robots() {
    for (name, _) in ROBOT_PRESETS {
        let mut robot = robot(name);
        robot.set_tick(85);
        robot.base.delay_ticks = 3;
        if let sidestep_types::Sensor::Lidar(lidar) = &mut robot.sensor {
            lidar.beams += 403;
        }
        compare(&robot, 3, (&[default_rules(), large_rules()], &bindings()), 4.0);
    }
    for robot in unusual_robots() {
        compare_on(&robot, &hazardous_courses(&robot, 3), (&[default_rules()], &bindings()), 6.0);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_drives_that_take_the_place_of_others_give_the_same_bits() {
    let (jackal, rules) = (robot("jackal"), [Candidate::new(&default_rules())]);
    let courses = courses(&jackal, 3);
    // They end at different times, and are more than any GPU holds at once.
    let trial = |index: u32| Trial {
        course: index % 3,
        seed: index % 7,
        limit_s: 0.05 + 0.4 * (index % 3) as f32,
        arming_tick: 0,
        flaws: ROUGH,
    };
    let trials: Vec<Trial> = (0..400_000).map(trial).collect();
    let run = |backend, trials| {
        Batch::new(&jackal, &courses, backend).unwrap().run(&rules, &bindings(), trials).unwrap()
    };
    let (cpu, cuda) = (run(Backend::Cpu, &trials[..21]), run(Backend::Cuda, &trials));
    assert!(cuda.len() == trials.len() && cuda.iter().zip(cpu.iter().cycle()).all(|(a, b)| a == b));
}

#[test]
fn a_course_far_from_the_origin_is_driven_as_it_is_near_it() {
    let (robot, by) = (robot("burger"), Point::new(9000.0, -9000.0));
    let near = default_scene().into_course(robot.footprint, false, 0).unwrap();
    let courses = [translated(near.clone(), by), near];
    let reports = drive(&robot, &courses, (&[default_rules()], &bindings()), 200.0, Backend::Cpu);
    let [far, near] = [reports[0], reports[1]];
    assert_eq!([far.outcome, near.outcome], [Outcome::Reached; 2]);
    assert!((far.pose.position() - by - near.pose.position()).norm() < 0.3, "{far:?} {near:?}");
}
