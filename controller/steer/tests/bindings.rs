//! The inputs that bound rules get, the commands that their outputs give, and their image.

use std::f32::consts::{PI, TAU};

use sidestep_fuzzy::{Compiled, Estimate, Membership, Rule, RuleBase, Term, Variable};
use sidestep_steer::*;
use sidestep_types::*;

const LEFT: (u8, u8) = (13, 3);
const BEHIND: (u8, u8) = (22, 4);

fn wedge((first, count): (u8, u8)) -> Wedge {
    Wedge::new(first, count).unwrap()
}

fn bind(inputs: &[(Quantity, f32, f32)], outputs: &[(Effect, f32, f32)]) -> Bindings {
    let mut bindings = Bindings::default();
    for &(quantity, factor, offset) in inputs {
        bindings.feed(quantity, Scale { factor, offset }).unwrap();
    }
    for &(effect, factor, offset) in outputs {
        bindings.drive(effect, Scale { factor, offset }).unwrap();
    }
    bindings
}

/// A program with the variables that `bindings` name, each from -100 to 100.
fn compile(bindings: &Bindings) -> Compiled {
    let variable = |name: String| {
        let any = Term::type_1("any", Membership::triangle(-100.0, 0.0, 100.0).unwrap());
        Variable::new(name, -100.0..=100.0, vec![any]).unwrap()
    };
    let inputs = (0..bindings.inputs().len()).map(|at| variable(format!("in{at}"))).collect();
    let outputs = (0..bindings.outputs().len()).map(|at| variable(format!("out{at}"))).collect();
    RuleBase::new(inputs, outputs, vec![Rule::new([(0, 0)], [(0, 0)])]).unwrap().compile()
}

/// The rows for a robot whose sectors are clear but for `seen`, which lie slightly off centre.
fn rows(
    inputs: &[(Quantity, f32, f32)],
    seen: &[(usize, Range)],
    goal: Option<Point>,
) -> Vec<Vec<f32>> {
    let mut sectors: Sectors = std::array::from_fn(|at| Sector {
        range: Range::Clear,
        bearing_rad: Sector::middle_rad(at),
    });
    for &(at, range) in seen {
        sectors[at] = Sector { range, bearing_rad: Sector::middle_rad(at) + 0.1 };
    }
    rows_of(inputs, Senses { sectors: &sectors, details: &Details::default(), speed: 0.0 }, goal)
}

fn rows_of(inputs: &[(Quantity, f32, f32)], senses: Senses, goal: Option<Point>) -> Vec<Vec<f32>> {
    let (bindings, mut rows) = (bind(inputs, &[(Effect::Deviation, 1.0, 0.0)]), Vec::new());
    Query::new(&compile(&bindings).program(), &bindings, senses, Outlook { skew_rad: 0.0, goal })
        .each_row(|row| rows.push(row.to_vec()));
    rows
}

#[test]
fn rules_are_told_how_an_obstacle_approaches_and_of_a_mover_beyond_their_range() {
    use Quantity::{Closing, Direction, Doubt, Miss, MoverTime, OwnSpeed};
    // The rules' range ends at 2 m. The robot does 1 m/s, and the obstacle is at 45° to its left.
    let inputs = [Direction, Quantity::Range, Closing, Miss, MoverTime, Doubt, OwnSpeed]
        .map(|it| (it, if it == Quantity::Range { 50.0 } else { 1.0 }, 0.0));
    let check = |gap_m: f32, [x, y]: [f32; 2], expected: [f32; 5]| {
        let (mut sectors, mut details) = (Sectors::default(), Details::default());
        sectors[15] = Sector { range: Range::Distance(gap_m), bearing_rad: PI / 4.0 };
        details[15] = Detail::new(Point::new(x, y), 0.07);
        let rows =
            rows_of(&inputs, Senses { sectors: &sectors, details: &details, speed: 1.0 }, None);
        assert!(rows[0][2..].iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3), "{rows:?}");
    };
    let half = 0.5_f32.sqrt();
    check(0.7, [0.0, 0.0], [half, half, 100.0, 0.07, 1.0]);
    check(3.0, [0.0, 0.0], [0.0, 0.0, 100.0, 0.0, 1.0]);
    // On a collision course, passing ahead, and drawing away.
    check(3.0, [0.0, -1.0], [2.0 * half, 0.0, 1.5 / half, 0.07, 1.0]);
    check(0.7, [1.0, -1.0], [half, -half, 0.7 / half, 0.07, 1.0]);
    check(0.7, [1.0, 1.0], [-half, half, 100.0, 0.07, 1.0]);
    let lone = bind(&[(Closing, 1.0, 0.0)], &[(Effect::Deviation, 1.0, 0.0)]);
    assert_eq!(lone.check(), Err(InvalidBinding::NoSector));
}

#[test]
fn a_cautious_output_turns_the_most_and_goes_the_slowest_that_its_interval_allows() {
    let mut bindings = Bindings::default();
    for effect in [Effect::TurnRate, Effect::ForwardSpeed] {
        bindings.drive(effect, Scale { factor: -2.0, offset: 0.0 }).unwrap();
        bindings.be_cautious().unwrap();
    }
    for ([left, right], expected) in [
        ([1.0, 2.0], [-4.0, -2.0]),
        ([-3.0, -1.0], [6.0, 2.0]),
        ([-1.0, 0.5], [2.0, 0.0]),
        ([-1.0, 1.0], [0.0, 0.0]),
    ] {
        let mut estimate = Estimate::default();
        (estimate.left, estimate.right) = (left, right);
        let fusion = Fusion::of_batch(bindings.controls(), &[estimate; 2], &[1]);
        assert_eq!([fusion.turn, fusion.speed], expected);
    }
    assert_eq!(
        bind(&[], &[(Effect::LeftWheel, 1.0, 0.0)]).be_cautious(),
        Err(InvalidBinding::Caution)
    );
}

#[test]
fn an_input_is_told_the_nearest_gap_in_its_wedge_and_clear_is_the_far_end_of_its_range() {
    let nearest = Quantity::Nearest(wedge(LEFT));
    let commanded =
        |seen: &[_]| rows(&[(nearest, 100.0, 0.0), (nearest, -100.0, 50.0)], seen, None);
    let [near, far, beyond] = [0.25, 0.5, 3.0].map(Range::Distance);
    assert_eq!(commanded(&[(12, near), (13, far), (16, near)]), [[50.0, 0.0]]);
    assert_eq!(commanded(&[(13, far), (14, Range::Unknown), (15, near)]), [[25.0, 25.0]]);
    assert_eq!(commanded(&[(14, Range::TooClose)]), [[0.0, 50.0]]);
    assert_eq!(commanded(&[(14, beyond)]), [[100.0, -100.0]]);
    assert_eq!(commanded(&[]), [[100.0, -100.0]]);
}

#[test]
fn rules_are_not_asked_while_all_of_a_wedge_is_unknown() {
    let unknown = [13, 14, 15].map(|at| (at, Range::Unknown));
    let inputs = [(Quantity::Nearest(wedge(LEFT)), 1.0, 0.0)];
    assert_eq!(rows(&inputs, &unknown[1..], None), [[100.0]]);
    assert!(rows(&inputs, &unknown, None).is_empty());
}

#[test]
fn a_wedge_behind_gives_the_bearing_of_its_nearest_thing_or_else_its_middle() {
    let inputs = [(Quantity::NearestBearing(wedge(BEHIND)), 1.0, 0.0)];
    let seen = [(23, Range::Distance(2.0)), (1, Range::Distance(1.0)), (2, Range::TooClose)];
    assert_eq!(rows(&inputs, &seen, None), [[Sector::middle_rad(1) + 0.1]]);
    assert_eq!(rows(&inputs, &[], None), [[-PI]]);
}

#[test]
fn with_no_goal_it_is_far_ahead() {
    let inputs = [
        (Quantity::GoalBearing, -180.0 / PI, 0.0),
        (Quantity::GoalDistance, 10.0, 0.0),
        (Quantity::Constant, 1.0, 7.0),
    ];
    assert_eq!(rows(&inputs, &[], Some(Point::new(0.0, 2.0))), [[-90.0, 20.0, 7.0]]);
    assert_eq!(rows(&inputs, &[], None), [[0.0, 100.0, 7.0]]);
}

#[test]
fn each_known_sector_within_the_scaled_range_is_a_row_with_the_other_inputs() {
    // The range of the direction is ±0.25 rad, which holds the middles of sectors 11 and 12.
    let inputs = [
        (Quantity::Range, 100.0, 0.0),
        (Quantity::Constant, 1.0, 7.0),
        (Quantity::Direction, -400.0, 0.0),
    ];
    let [right, left] = [11, 12].map(Sector::middle_rad);
    let seen = [(11, Range::Distance(0.5)), (12, Range::Distance(1.0))];
    let expected = [[50.0, 7.0, -400.0 * (right + 0.1)], [100.0, 7.0, -400.0 * left]];
    assert_eq!(rows(&inputs, &seen, None), expected);
    assert_eq!(rows(&inputs, &[(11, Range::Unknown)], None), expected[1..]);
}

/// What a robot that stays where it is asks for at `time_ms`, if the rules always give `answers`.
fn command(bindings: &Bindings, answers: &[&[f32]], time_ms: u32) -> Twist {
    let base = Base::new(0.5, Twist::new(2.0, 4.0), Twist::new(2.0, 8.0));
    let lidar = Sensor::Lidar(Lidar::new(360, TAU, 0.1, 9.0));
    let mut policy = Policy::new(&Robot::new(Footprint::Disc { radius_m: 0.2 }, base, lidar));
    let estimate = |&value: &f32| {
        let mut estimate = Estimate::default();
        estimate.value = value;
        estimate
    };
    let estimates: Vec<Estimate> = answers.concat().iter().map(estimate).collect();
    let fusion = Fusion::of_batch(bindings.controls(), &estimates, &vec![1; answers.len()]);
    let [_, command] = [0, time_ms].map(|time_ms| {
        let situation = Situation {
            pose: Pose::default(),
            goal: None,
            within_m: 0.0,
            time_ms,
            stalled_by: None,
        };
        policy.steer(bindings.controls(), &fusion, &situation)
    });
    command
}

#[test]
fn a_velocity_is_obeyed_within_the_limits_of_the_base() {
    let rates = bind(&[], &[(Effect::TurnRate, -0.5, 1.0), (Effect::ForwardSpeed, 0.5, 0.0)]);
    assert_eq!(command(&rates, &[&[4.0, 3.0]], 0), Twist::new(1.5, -1.0));
    assert_eq!(command(&rates, &[&[-40.0, -30.0]], 0), Twist::new(-2.0, 4.0));
    let wheels = bind(&[], &[(Effect::RightWheel, 1.0, 0.0), (Effect::LeftWheel, 1.0, 0.0)]);
    assert_eq!(command(&wheels, &[&[1.5, 1.0]], 0), Twist::new(1.25, 1.0));
    assert_eq!(command(&wheels, &[&[1.5, 1.0], &[1.0, 0.0]], 0), Twist::new(0.5, 3.0));
}

#[test]
fn a_robot_cruises_only_above_the_threshold_of_its_go_flag_and_turns_either_way() {
    let mut bindings = bind(&[], &[(Effect::TurnRate, 1.0, 0.0), (Effect::Go, 1.0, -0.5)]);
    bindings.set_cruise(0.25).unwrap();
    assert_eq!(command(&bindings, &[&[1.0, 0.5_f32.next_up()]], 0), Twist::new(0.5, 1.0));
    assert_eq!(command(&bindings, &[&[1.0, 0.5]], 0), Twist::new(0.0, 1.0));
}

#[test]
fn an_output_that_steers_and_is_no_number_is_no_answer() {
    let effects = [Effect::Nothing, Effect::Deviation, Effect::Speed, Effect::Pull, Effect::Go];
    let bindings = bind(&[], &effects.map(|effect| (effect, 1.0, 0.0)));
    let sound = [f32::NAN, 0.0, 0.5, 1.0, 1.0];
    for output in 1..effects.len() {
        for value in [f32::NAN, f32::INFINITY, f32::MIN] {
            let mut unsound = sound;
            unsound[output] = value;
            assert_eq!(command(&bindings, &[&unsound], 0), Twist::ZERO);
            assert_eq!(command(&bindings, &[&unsound, &sound], 0), Twist::new(1.0, 0.0));
        }
    }
}

#[test]
fn a_robot_that_is_stuck_backs_off_unless_it_is_told_not_to() {
    let mut bindings = bind(&[], &[(Effect::TurnRate, 1.0, 0.0)]);
    assert!(command(&bindings, &[&[1.0]], 2100).v < 0.0);
    bindings.never_back_off();
    assert_eq!(command(&bindings, &[&[1.0]], 2100), Twist::new(2.0, 1.0));
}

#[test]
fn every_kind_of_record_keeps_its_words_and_reads_back() {
    use Effect::*;
    use Quantity::*;
    let (left, behind) = (Nearest(wedge(LEFT)), NearestBearing(wedge(BEHIND)));
    let inputs = [Direction, Range, left, behind, GoalBearing, GoalDistance, Constant];
    let mut all = bind(
        &inputs.map(|quantity| (quantity, 1.0, 0.0)),
        &[(Nothing, 1.0, 0.0), (TurnRate, 2.0, -1.0), (Go, 1.0, 0.0)],
    );
    all.set_cruise(0.5).unwrap();
    all.never_back_off();
    let only = |effects: &[Effect]| {
        let outputs: Vec<_> = effects.iter().map(|&effect| (effect, 1.0, 0.0)).collect();
        bind(&[(Constant, 1.0, 0.0)], &outputs)
    };
    let details = [Direction, Range, Closing, Miss, MoverTime, Doubt, OwnSpeed];
    let mut cautious =
        bind(&details.map(|it| (it, 1.0, 0.0)), &[(Deviation, 1.0, 0.0), (Speed, 1.0, 0.0)]);
    cautious.be_cautious().unwrap();
    let inputs = "0 1 30d02 41603 4 5 6";
    for (bindings, words) in [
        (all, &*format!("100001 {inputs} 40 2000045 40000000 bf800000 48 2000080 3f000000 0 81")),
        (only(&[Deviation, Speed, Pull]), "40001 6 41 42 43"),
        (cautious, "90001 0 1 7 8 9 a b 41 142"),
        (only(&[ForwardSpeed]), "20001 6 44"),
        (only(&[LeftWheel, RightWheel]), "30001 6 46 47"),
    ] {
        let compiled = compile(&bindings);
        let image: Vec<u32> = bindings.image(&compiled.program()).collect();
        let records = image.strip_suffix(compiled.program().words()).unwrap();
        let records: Vec<String> = records.iter().map(|word| format!("{word:x}")).collect();
        assert_eq!(records.join(" "), words);
        assert_eq!(Bindings::reopen_image(&image).unwrap().0, bindings);
    }
}

#[test]
fn an_image_with_an_unknown_or_unsound_record_is_refused() {
    let bindings = bind(&[(Quantity::Constant, 1.0, 0.0)], &[(Effect::TurnRate, 2.0, 0.0)]);
    let image: Vec<u32> = bindings.image(&compile(&bindings).program()).collect();
    let heads = [0x4_0002, 0x3_0001, 0x5_0001, 0xffff_0001].map(|word| (0, word));
    let inputs = [12, 7, 0, 0x1_1802, 0x19_0002, 2, 0x106, 0x40, 0x82].map(|word| (1, word));
    let outputs = [0x200_0049, 0x200_0046, 0x100_0045, 0x200_0245].map(|word| (2, word));
    let numbers = [(3, 0), (3, f32::NAN.to_bits()), (4, f32::INFINITY.to_bits())];
    assert!(Bindings::check_image(&image).is_some());
    for (at, word) in [&heads[..], &inputs, &outputs, &numbers].concat() {
        let mut image = image.clone();
        image[at] = word;
        assert!(Bindings::check_image(&image).is_none(), "{word:x} at {at}");
    }
}
