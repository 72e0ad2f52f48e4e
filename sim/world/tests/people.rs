//! People on tracks, recorded crowds, and those who are simulated.

use std::fmt::Write;

use sidestep_types::{Footprint, Point, Pose, Twist};
use sidestep_world::*;

use crate::files::saved;
use crate::tasks::{JACKAL, two_rooms};

const TICK_MS: u16 = 50;

fn read(name: &str, text: &str) -> Result<Scene, String> {
    let scenes = read_scenes(&saved(name, text).0);
    scenes.map(|mut scenes| scenes.remove(0)).map_err(|error| error.to_string())
}

/// Everybody at the end of each tick of `span_s`, among whom a robot is where `pose` says.
fn watch(people: &People, span_s: u64, pose: impl Fn(f32) -> Pose) -> Vec<Vec<Person>> {
    let mut crowd = Crowd::new(people, pose(0.0).position());
    let tick = |now_ms: u64| {
        crowd.advance(people, (&JACKAL, pose(1e-3 * now_ms as f32)), now_ms, TICK_MS);
        crowd.people(1e-3 * (now_ms + u64::from(TICK_MS)) as f64).collect()
    };
    (0..1000 * span_s).step_by(TICK_MS.into()).map(tick).collect()
}

fn gap_m(pose: Pose, person: &Person) -> f32 {
    JACKAL.gap(pose.frame().to_inner(person.body.centre)) - person.body.radius_m
}

#[test]
fn a_track_begins_when_the_robot_is_armed_and_exists_only_between_its_times() {
    let text = "[[movers]]\ntrack = [[1, 0, 0], [3, 2, 0], [4, 2, 3]]";
    let people = &read("w.toml", text).unwrap().world.people;
    let mut crowd = Crowd::new(people, Point::default());
    let mut at = |time_ms: u64| {
        crowd.advance(people, (&JACKAL, Pose::default()), 7000 + time_ms, TICK_MS);
        Vec::from_iter(crowd.people(7.0 + 1e-3 * time_ms as f64).map(|it| it.body))
    };
    let expected = [(0, None), (999, None), (1000, Some((0.0, 0.0))), (2500, Some((1.5, 0.0)))];
    let later = [(3000, Some((2.0, 0.0))), (4000, Some((2.0, 3.0))), (4001, None)];
    for (time_ms, place) in expected.into_iter().chain(later) {
        let body = place.map(|(x, y)| Circle::new(Point::new(x, y), 0.25));
        assert_eq!(at(time_ms), Vec::from_iter(body), "{time_ms} ms");
    }
}

#[test]
fn a_bad_track_or_recording_is_refused_with_its_place_and_cause() {
    let mover = |keys: &str| ("w.toml", format!("[[movers]]\n{keys}"));
    let crowd = |rows: &str| ("w.txt", format!("0 1 0 0\n10 1 0.4 0\n{rows}"));
    for ((name, text), cause) in [
        (
            mover("track = [[0, 0, 0],\n[0, 1, 1]]"),
            "line 3: a track's times must rise, but 0 follows 0",
        ),
        (mover("track = [[0, 0, 0]]"), "a track needs at least 2 points"),
        (mover("track = [[0, 0], [1, 1]]"), "expected [t, x, y]"),
        (mover("speed = 1\ntrack = [[0, 0, 0], [1, 1, 1]]"), "has no `path` or `speed`"),
        (mover("radius_m = 1"), "needs `path` or `track`"),
        (crowd("10 1 3 3"), "person 1 is in frame 10 twice"),
        (crowd("20.5 1 3 3"), "row 3: the frame 20.5"),
        (crowd("20 1 nan 3"), "row 3: NaN is not a number within"),
        (crowd("20 1 far 3"), "line 3"),
        (crowd("999999 1 3 3"), "more than 10000 s after the first"),
    ] {
        let error = read(name, &text).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn rays_meet_two_swinging_legs_within_the_body_that_contact_is_judged_by() {
    let text = "movers = [{ track = [[0, 2, -1], [2, 2, 1]] },\n\
        { radius_m = 0.1, track = [[0, -3, 0], [2, -3, 3]] }]";
    let world = read("w.toml", text).unwrap().world;
    let ticks = watch(&world.people, 2, |_| Pose::default());
    for Person { body, legs, .. } in ticks.iter().flatten() {
        let reach_m = |leg: &Circle| (leg.centre - body.centre).norm() + leg.radius_m;
        assert!(legs.iter().all(|leg| reach_m(leg) <= body.radius_m));
    }
    let steps_m = || ticks.iter().map(|it| it[0].legs[0].centre.y - it[0].legs[1].centre.y);
    assert!(steps_m().any(|it| it > 0.3) && steps_m().any(|it| it < -0.3));

    let (mut crowd, mut fan) =
        (Crowd::new(&world.people, Point::default()), Fan::new(-0.5, 0.002, 500, 9.0));
    crowd.advance(&world.people, (&JACKAL, Pose::default()), 0, 2000);
    let hits = fan.cast_among((&world, &crowd), Pose::default(), 1.05);
    let runs = hits.chunk_by(|a, b| (*a == Hit::NONE) == (*b == Hit::NONE));
    let widths_m = runs.filter(|run| run[0] != Hit::NONE).map(|run| 0.004 * run.len() as f32);
    assert_eq!(widths_m.inspect(|it| assert!((it - 0.12).abs() < 0.015, "{it}")).count(), 2);

    let near = Pose::new(1.53, 0.0, 0.0);
    assert!(crowd.clearance(JACKAL, Pose { x: 1.51, ..near }, 1.0, 1.0) > 0.0);
    assert_eq!(crowd.clearance(JACKAL, near, 1.0, 1.0), 0.0);
    let is_run_into = |v| world.is_run_into(&crowd, JACKAL, (near, Twist::new(v, 0.0)), 1.0);
    assert_eq!([0.1, 0.0, -0.1].map(is_run_into), [true, false, false]);
}

/// Two minutes of a pavement, 12 m by 4, on which every tenth person only stands for a while.
fn pavement(separator: &str) -> String {
    let mut text = String::new();
    for (person, step) in (0..60).flat_map(|person| (0..25).map(move |step| (person, step))) {
        let walked_m = if person % 10 == 0 { 6.0 } else { 0.5 * step as f32 };
        let x = if person % 2 == 0 { walked_m } else { 12.0 - walked_m };
        let row =
            [(50 * person + 10 * step) as f32, person as f32, x, (person * 7 % 9) as f32 / 2.0];
        writeln!(text, "{}", row.map(|it| format!("{it:?}")).join(separator)).unwrap();
    }
    text
}

#[test]
fn a_crossing_begins_clear_of_people_meets_some_and_sees_none_appear_or_vanish() {
    let scene = read("w.txt", &pavement("\t")).unwrap();
    let exported = format!("\u{feff}frame,person,x,y\r\n{}", pavement(",").replace('\n', "\r\n"));
    assert!(read("w.csv", &exported).unwrap() == scene);
    let pairing = Pairing { clearance_m: 0.4, shortest_m: 6.0, longest_m: 40.0 };
    let crossings = scene.pairs(JACKAL, pairing, 24, 5).unwrap();
    let mut quadrants = [0; 4];
    for crossing in crossings {
        let course = crossing.clone().into_course(JACKAL, false, 9).unwrap();
        assert!(course.world == crossing.world, "its time is kept");
        let (start, along) = (course.start, course.goal.unwrap() - course.start.position());
        assert_eq!(course.judging.path_length_m, Some(along.norm()));
        quadrants[usize::from(along.x > 0.0) + 2 * usize::from(along.y > 0.0)] += 1;
        let blind = |time_s: f32| start.then(Pose::new(time_s.min(along.norm()), 0.0, 0.0));
        let ticks = watch(&course.world.people, 20, blind);
        assert!(ticks[..60].iter().flatten().all(|person| gap_m(start, person) > 0.45));
        let poses = (1..).map(|tick| blind(0.05 * tick as f32));
        assert!(poses.zip(&ticks).any(|(pose, all)| all.iter().any(|it| gap_m(pose, it) < 0.2)));
        for [one, other] in ticks.array_windows().flat_map(|[a, b]| [[a, b], [b, a]]) {
            let mut new = one.iter().filter(|it| other.iter().all(|known| known.id != it.id));
            assert!(new.all(|it| gap_m(start, it) > 5.0));
        }
    }
    assert!(quadrants.iter().all(|&count| count > 1), "{quadrants:?}");
    let deserted = read("w.txt", "0 1 0 0\n10 1 0 0\n").unwrap().into_course(JACKAL, false, 0);
    assert_eq!(deserted, Err(CourseError::NoMeeting(6.0, 40.0)));
}

fn peopled(mut scene: Scene, ends: [(f32, f32); 2], company: Company, seed: u64) -> Course {
    let [start, goal] = ends.map(|(x, y)| Point::new(x, y));
    (scene.start, scene.goal) = (Some(Pose::new(start.x, start.y, 0.0)), Some(goal));
    let mut course = scene.into_course(JACKAL, false, 0).unwrap();
    course.add_people(JACKAL, company, seed).unwrap();
    course
}

const DOORWAY: [(f32, f32); 2] = [(1.0, 3.0), (11.0, 3.0)];
const SIX: Company = Company { count: 6, are_heedless: false };

#[test]
fn people_keep_off_walls_and_each_other_and_never_jam_a_door_for_good() {
    for seed in 0..4 {
        let course = peopled(two_rooms(20), DOORWAY, SIX, seed);
        assert!(course == peopled(two_rooms(20), DOORWAY, SIX, seed));
        let ticks = watch(&course.world.people, 120, |_| course.start);
        let (mut passages, speck) = ([0; 2], Footprint::Disc { radius_m: 0.0 });
        for (tick, [before, after]) in ticks.array_windows().enumerate() {
            for (index, (was, now)) in before.iter().zip(after).enumerate() {
                let (from, to) = (was.body.centre, now.body.centre);
                assert!((to - from).norm() <= 0.05 * 1.601);
                assert!(course.world.clearance(speck, Pose::new(to.x, to.y, 0.0), 0.0, 0.3) > 0.15);
                assert!(after[..index].iter().all(|it| (it.body.centre - to).norm() > 0.35));
                passages[2 * tick / ticks.len()] += u32::from((from.x < 6.0) != (to.x < 6.0));
            }
        }
        assert!(passages.iter().all(|&count| count >= 15), "{passages:?}");
    }
}

#[test]
fn people_who_make_way_never_walk_into_a_still_robot_and_the_heedless_do() {
    for (x, y) in [(6.0, 0.5), (5.0, 1.2), (8.0, 1.8)] {
        let is_hit = |are_heedless, seed| {
            let course = peopled(two_rooms(20), DOORWAY, Company { are_heedless, ..SIX }, seed);
            let pose = Pose::new(x, y, 0.4);
            let ticks = watch(&course.world.people, 60, |_| pose);
            let began_clear = |index: usize| gap_m(pose, &ticks[0][index]) > 0.0;
            (0..6).any(|it| began_clear(it) && ticks.iter().any(|all| gap_m(pose, &all[it]) <= 0.0))
        };
        assert!(!(0..3).any(|seed| is_hit(false, seed)) && (0..3).any(|seed| is_hit(true, seed)));
    }
}

#[test]
fn people_make_way_for_a_blind_robot_but_not_always_in_time() {
    let collisions = |are_heedless, speed: f32| {
        let is_hit = |&seed: &u64| {
            let company = Company { count: 10, are_heedless };
            let course = peopled(Scene::default(), [(0.0, 0.0), (20.0, 0.0)], company, seed);
            let blind = |time_s: f32| Pose::new(speed * time_s, 0.0, 0.0);
            let ticks = watch(&course.world.people, (20.0 / speed) as u64, blind);
            let poses = (1..).map(|tick| blind(0.05 * tick as f32));
            poses.zip(&ticks).any(|(pose, all)| all.iter().any(|it| gap_m(pose, it) <= 0.0))
        };
        (0..12).filter(is_hit).count()
    };
    let counts = [collisions(false, 0.5), collisions(false, 2.0), collisions(true, 0.5)];
    assert!(counts[0] + 4 <= counts[2] && counts[1] >= 6, "{counts:?}");
}
