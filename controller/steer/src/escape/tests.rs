extern crate std;

use std::vec::Vec;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_types::{Detail, Details, Range, Sector, Sectors};

use super::*;
use crate::escape_map::{BORDER, SIDE};
use crate::testing::{DISC, ORIGIN, random_point, robot, switches};

/// A robot that stands at the origin, with its goal 5 m ahead.
struct Bench {
    escape: Escape,
    policy: Policy,
    controls: Controls,
    situation: Situation,
    /// How far off its sectors find things.
    gap_m: f32,
}

impl Bench {
    fn new() -> Self {
        let (robot, goal) = (robot(DISC), Some(Point::new(5.0, 0.0)));
        let situation = Situation {
            pose: ORIGIN,
            goal,
            within_m: 0.3,
            time_ms: u32::MAX - 120,
            stalled_by: None,
        };
        Self {
            escape: Escape::new(&robot),
            policy: Policy::new(&robot),
            controls: Controls::default(),
            situation,
            gap_m: 1.0,
        }
    }

    /// The detour after `ticks` in which the sectors within `arc_rad` have something with this `detail`.
    fn see(
        &mut self,
        arc_rad: [f32; 2],
        detail: Detail,
        ticks: u32,
        is_busy: bool,
    ) -> Option<Detour> {
        let sectors: Sectors = core::array::from_fn(|index| {
            let bearing_rad = Sector::middle_rad(index);
            let is_hit = (arc_rad[0]..arc_rad[1]).contains(&bearing_rad);
            Sector {
                range: if is_hit { Range::Distance(self.gap_m) } else { Range::Clear },
                bearing_rad,
            }
        });
        let details: Details = [detail; _];
        for _ in 0..ticks {
            self.situation.time_ms = self.situation.time_ms.wrapping_add(50);
            let seen =
                (Senses { sectors: &sectors, details: &details, speed: 0.0 }, &self.situation);
            self.escape.update((&mut self.policy, &self.controls), seen, is_busy);
        }
        self.escape.detour(self.situation.pose)
    }

    fn see_fixed(&mut self, arc_rad: [f32; 2], ticks: u32) -> Option<Detour> {
        self.see(arc_rad, Detail::default(), ticks, false)
    }
}

const AHEAD: [f32; 2] = [-0.5, 0.5];
const NOTHING: [f32; 2] = [0.0; 2];

#[test]
fn a_detour_goes_round_the_nearer_end_of_a_wall() {
    let bearing = |arc_rad| Bench::new().see_fixed(arc_rad, 30).unwrap().bearing_rad().unwrap();
    let [left, right] = [[-1.5, 0.5], [-0.5, 1.5]].map(bearing);
    assert!((0.4..1.4).contains(&left) && (-1.4..-0.4).contains(&right), "{left} {right}");
}

#[test]
fn what_moves_causes_no_detour_and_what_has_gone_causes_none_after_two_ticks() {
    let mut bench = Bench::new();
    assert_eq!(bench.see(AHEAD, Detail::new(Point::new(0.0, 1.0), 0.0), 30, false), None);
    assert!(bench.see_fixed(AHEAD, 30).is_some());
    assert_eq!(bench.see_fixed(NOTHING, 2), None);
}

#[test]
fn a_detour_lasts_until_the_robot_faces_its_goal() {
    let mut bench = Bench::new();
    assert!(bench.see_fixed(AHEAD, 30).is_some());
    bench.situation.pose.yaw = 2.5;
    let bearing_rad = bench.see_fixed(NOTHING, 9).unwrap().bearing_rad().unwrap();
    assert!((bearing_rad + 2.5).abs() < Detour::STEP_RAD, "{bearing_rad}");
    for yaw in [0.4, 2.5] {
        bench.situation.pose.yaw = yaw;
        assert_eq!(bench.see_fixed(NOTHING, 1), None);
    }
}

#[test]
fn only_a_robot_that_can_feel_a_touch_goes_without_detours_for_a_spell_after_one() {
    for can_feel in [false, true] {
        let (mut bench, mut robot) = (Bench::new(), robot(DISC));
        robot.other_sensors.extend(can_feel.then(|| Sensor::Bumpers(switches(&[0.3]))));
        bench.escape.reset(&robot);
        assert!(bench.see_fixed(AHEAD, 30).is_some());
        bench.gap_m = 0.005;
        bench.see_fixed(AHEAD, 1);
        bench.gap_m = 1.0;
        let spell_ticks = SPELL_TIMEOUTS * bench.policy.timeout_ms / 50;
        assert_eq!(bench.see_fixed(AHEAD, spell_ticks - 1).is_none(), can_feel);
        assert!(bench.see_fixed(AHEAD, 30).is_some());
    }
}

#[test]
fn there_is_no_detour_with_no_goal_or_for_rules_that_never_back_off_or_set_the_turn() {
    let changes: [fn(&mut Bench); 3] = [
        |bench| bench.situation.goal = None,
        |bench| bench.controls.backs_off = false,
        |bench| bench.controls.turning = Turning::Rate,
    ];
    for change in changes {
        let mut bench = Bench::new();
        assert!(bench.see_fixed(AHEAD, 30).is_some());
        change(&mut bench);
        assert_eq!(bench.see_fixed(AHEAD, 1), None);
    }
}

#[test]
fn busy_ticks_put_the_work_off_but_not_for_ever() {
    let mut bench = Bench::new();
    assert_eq!(bench.see(AHEAD, Detail::default(), MAX_BUSY_TICKS.into(), true), None);
    assert!(bench.escape.needs_time());
    assert!(bench.see(AHEAD, Detail::default(), 100, true).is_some());
}

#[test]
fn a_goal_at_any_distance_gets_a_detour_and_a_pose_may_leap() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for distance_m in [3.0, 50.0, 1e4, 1e7] {
        let mut bench = Bench::new();
        bench.situation.goal = Some(Point::new(distance_m, 0.0));
        assert!(bench.see_fixed(AHEAD, 60).and_then(Detour::bearing_rad).is_some(), "{distance_m}");
        for power in 0..38 {
            let Point { x, y } = random_point(&mut rng, libm::powf(10.0, power as f32));
            bench.situation.pose = Pose::new(x, y, 1.0);
            bench.see_fixed(AHEAD, 3);
        }
    }
}

/// A map of cells of 1 m, with up to `walls` straight walls and its middle at the origin.
fn random_map(rng: &mut ChaCha8Rng, walls: u32) -> EscapeMap {
    let mut map = EscapeMap::BLANK;
    map.reset(1.0, Point::default());
    for _ in 0..walls {
        let (from, along) = (random_point(rng, 40.0), Point::toward(rng.random_range(-3.2..3.2)));
        (0..50).for_each(|step| map.set(map.spot(from + along * (0.5 * step as f32)), true));
    }
    map
}

#[test]
fn scrolling_leaves_marks_where_they_are_in_the_world() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for _ in 0..30 {
        let (before, place) = (random_map(&mut rng, 20), random_point(&mut rng, 70.0));
        let mut after = before.clone();
        assert_eq!(after.follow(place), place.x.abs().max(place.y.abs()) > 28.0);
        assert!(!after.follow(place));
        for _ in 0..300 {
            let place = random_point(&mut rng, 45.0);
            let is_kept = [after.spot(place).x, after.spot(place).y]
                .iter()
                .all(|at| (2.0..94.0).contains(at));
            assert!(
                !is_kept || after.toll_at(after.spot(place)) == before.toll_at(before.spot(place))
            );
        }
    }
}

/// Whether straight steps through cells that are not blocked join `start` to `goal`.
fn are_joined(map: &EscapeMap, start: usize, goal: usize) -> bool {
    let (mut is_reached, mut open) = (std::vec![false; SIDE * SIDE], std::vec![start]);
    while let Some(cell) = open.pop() {
        for next in [cell - 1, cell + 1, cell - SIDE, cell + SIDE] {
            let is_inside =
                [next % SIDE, next / SIDE].iter().all(|at| (BORDER..SIDE - BORDER).contains(at));
            if is_inside
                && map.toll(next) < BLOCKED
                && !core::mem::replace(&mut is_reached[next], true)
            {
                open.push(next);
            }
        }
    }
    is_reached[goal]
}

#[test]
fn a_search_finds_a_route_that_is_not_blocked_wherever_a_flood_fill_does() {
    let (mut rng, mut search, mut failures) = (ChaCha8Rng::seed_from_u64(3), Search::BLANK, 0);
    for walls in 0..100 {
        let map = random_map(&mut rng, walls);
        let [here, goal] = [(); 2].map(|()| map.spot(random_point(&mut rng, 35.0)));
        let start = cell_at(here).unwrap();
        search.begin((start, here), goal, 0.0);
        let end = (0..200).map(|_| search.advance(&map)).find(|&it| it != Progress::Searching);
        let Progress::Found(end) = end.expect("it ends within 200 ticks") else {
            assert!(!are_joined(&map, start, cell_at(goal).unwrap()), "{walls} walls");
            failures += 1;
            continue;
        };
        let route = Vec::from_iter(core::iter::successors(Some(end), |&cell| search.before(cell)));
        assert!((middle(end) - goal).norm() < 2.2 && route.last() == Some(&start));
        // The map's edge stands for any way round outside it.
        let is_on_edge = |cell: usize| {
            [cell % SIDE, cell / SIDE].iter().any(|&at| at == BORDER || at == SIDE - BORDER - 1)
        };
        assert!(
            route[..route.len() - 1]
                .iter()
                .all(|&cell| is_on_edge(cell) || map.toll(cell) < BLOCKED)
        );
    }
    assert!((5..60).contains(&failures), "{failures}");
}
