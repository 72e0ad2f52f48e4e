//! Each stage by itself, on scans of discs that are cast here. `sidestep-sim` has whole drives.

use std::f32::consts::TAU;
use std::path::Path;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_fuzzy::Backend;
use sidestep_steer::{Bindings, Sweep, body};
use sidestep_types::{Point, Pose, Range, Robot, SECTORS, Scan, Sector, Sectors, Twist};

use crate::cost_to_go::CostToGo;
use crate::costmap::Costmap;
use crate::latency::{LatencyEstimator, Start};
use crate::map::Map;
use crate::model::Model;
use crate::scan_view::ScanView;
use crate::scene::Scene;
use crate::{Navigator, Report, Rollouts, Search, Target, Work};

const BEAMS: usize = 900;
pub(crate) const REACH_M: f32 = 8.0;
pub(crate) const DISC_M: f32 = 0.25;
const UNSEEN: Sectors = [Sector { range: Range::Unknown, bearing_rad: 0.0 }; SECTORS];

pub(crate) fn jackal() -> Robot {
    sidestep_formats::read_robot(Path::new("jackal")).unwrap()
}

fn sweep(body: Pose, ranges: &[Range]) -> Sweep<'_> {
    let scan = Scan { first_rad: -0.5 * TAU, step_rad: TAU / BEAMS as f32, ranges };
    let (mount, mask) = Default::default();
    Sweep { bodies: [body; 2], mount, scan, min_range_m: 0.1, max_range_m: 30.0, mask }
}

fn view(sensor: Point, discs: &[Point], noise_m: f32, time_ms: u32) -> ScanView {
    view_of(sensor, discs, DISC_M, noise_m, time_ms)
}

/// What an all-round lidar at `sensor` sees of `discs`, with up to `noise_m` of range error.
pub(crate) fn view_of(
    sensor: Point,
    discs: &[Point],
    radius_m: f32,
    noise_m: f32,
    time_ms: u32,
) -> ScanView {
    let rng = &mut ChaCha8Rng::seed_from_u64(time_ms.into());
    let range = |beam: usize| {
        let along = Point::toward(TAU * (beam as f32 / BEAMS as f32 - 0.5));
        let hits_m = discs.iter().map(|&disc| {
            along.dot(disc - sensor)
                - (radius_m.powi(2) - along.cross(disc - sensor).powi(2)).sqrt()
        });
        let error_m = rng.random_range(-noise_m..=noise_m);
        hits_m
            .filter(|&hit_m| hit_m > 0.0)
            .reduce(f32::min)
            .map_or(Range::Clear, |hit_m| Range::Distance(hit_m + error_m))
    };
    let ranges: Vec<Range> = (0..BEAMS).map(range).collect();
    let body = Pose::new(sensor.x, sensor.y, 0.0);
    ScanView::of_sweep(&sweep(body, &ranges), 1, time_ms, jackal().footprint, REACH_M)
}

fn absorb(map: &mut Map, view: &ScanView) {
    map.absorb(view, view.hits.iter().copied(), REACH_M);
}

pub(crate) fn marks_on(map: &Map, disc: Point) -> usize {
    map.marks_near(disc, 1.0).filter(|&mark| (mark - disc).norm() < 2.0 * DISC_M).count()
}

pub(crate) fn report(sequence: u32) -> Report<'static> {
    Report {
        sequence,
        time_ms: sequence.wrapping_mul(50),
        pose: Pose::default(),
        twist: Twist::ZERO,
        applied: Twist::ZERO,
        is_obeying: true,
        pivot_m: 0.0,
        is_driving: true,
        goal: None,
        sensor_age_s: 0.0,
        sectors: &UNSEEN,
        cut: None,
    }
}

#[test]
fn the_map_forgets_what_has_gone_and_keeps_what_is_hidden() {
    let (sensor, [gone, hidden, screen]) =
        (Point::default(), [(0.0, 2.0), (3.0, 0.0), (1.0, 0.0)].map(|(x, y)| Point::new(x, y)));
    let mut map = Map::new(0.05, sensor);
    (0..10).for_each(|tick| absorb(&mut map, &view(sensor, &[gone, hidden], 0.05, tick)));
    let before = marks_on(&map, hidden);
    assert!(marks_on(&map, gone) > 5 && before > 5);
    (10..13).for_each(|tick| absorb(&mut map, &view(sensor, &[hidden, screen], 0.05, tick)));
    assert_eq!([marks_on(&map, gone), marks_on(&map, hidden)], [0, before]);
}

/// The scene of a robot at the origin that has seen `discs`, and whose goal is at (4, 0).
fn scene(discs: &[Point]) -> Scene {
    let (model, here) = (Model::new(&jackal()), Point::default());
    let (mut map, goal) =
        (Map::new(model.cell_m, here), Target { point: Point::new(4.0, 0.0), within_m: 0.3 });
    absorb(&mut map, &view(here, discs, 0.0, 0));
    let (mut costmap, mut field, mut scene) =
        (Costmap::new(&model, &map), CostToGo::new(), Scene::new(model));
    costmap.refresh(&mut map, &[]);
    field.begin(&costmap, here, goal.point, goal.within_m);
    assert_eq!((0..100).find_map(|_| field.advance(&costmap)), Some(true));
    let start = Start { body: Pose::default().frame(), twist: Twist::ZERO, ahead_s: 0.0 };
    scene.set((&map, &costmap, field.routes()), start, goal, std::iter::empty());
    scene
}

#[test]
fn the_field_leads_through_a_gap_only_if_the_robot_fits() {
    let ahead = |gap_m: f32| {
        let fence = (0..6).map(|post| 0.5 * gap_m + DISC_M * (1.0 + 1.5 * post as f32));
        let scene = scene(
            &fence.flat_map(|y| [Point::new(2.0, y), Point::new(2.0, -y)]).collect::<Vec<_>>(),
        );
        let (cost_m, aim) = scene.route(scene.start.body.origin, 8);
        (cost_m, scene.start.body.to_inner(aim).bearing().abs())
    };
    let [open, wide, snug, narrow] = [9.0, 1.0, 0.8, 0.4].map(ahead);
    assert!((open.0 - 4.0).abs() < 0.15 && open.1 < 0.1, "{open:?}");
    assert!(open.0 < wide.0 && wide.0 < 5.5 && wide.1 < 0.1, "{wide:?}");
    assert!(wide.0 < snug.0 && snug.1 < 0.1, "{snug:?}");
    assert!(narrow.0 > snug.0.max(7.0) && narrow.1 > 0.6, "{narrow:?}");
}

#[test]
fn gaps_are_finer_than_a_cell_whichever_way_the_robot_faces() {
    let disc = Point::new(1.0, 0.0);
    let scene = scene(&[disc]);
    for step in 0..100 {
        let body = Pose::new(0.3 + 0.001 * step as f32, 0.0, 0.37 * step as f32).frame();
        let exact_m = scene.model.footprint.gap(body.to_inner(disc)) - DISC_M;
        let gap_m =
            scene.gap_m(sidestep_types::Frame { origin: body.origin - scene.corner, ..body }, 1.0);
        assert!((gap_m - exact_m).abs() < 0.5 * scene.model.cell_m, "{gap_m} {exact_m}");
    }
}

#[test]
fn the_lag_is_measured_and_the_start_is_where_the_robot_will_be() {
    let model = Model::new(&jackal());
    for lag in 1..=5 {
        let (mut latency, mut now) = (LatencyEstimator::default(), report(u32::MAX - 20));
        let (mut sent, mut motors, mut starts) = (vec![Twist::ZERO; lag], Twist::ZERO, Vec::new());
        for tick in 0..60 {
            // Its motors act a tick late.
            let (twist, mean) = body::follow(&model.base, now.twist, motors, model.tick_s);
            (now.pose, now.twist, motors) =
                (now.pose.then(mean.arc(model.tick_s)), twist, now.applied);
            now.applied = body::next_command(&model.base, motors, sent[tick], model.tick_s);
            now.sequence = now.sequence.wrapping_add(1);
            latency.observe(&model, &now);
            starts.push(latency.start(&model, &now).body.origin);
            sent.push(Twist::new(1.0, (0.3 * tick as f32).sin()));
            latency.note_sent(now.sequence, sent[tick + lag]);
            if tick > 30 {
                assert_eq!(latency.lag(), lag);
                assert!((starts[tick - lag - 1] - now.pose.position()).norm() < 1e-4);
            }
        }
    }
}

#[test]
fn wild_numbers_from_a_robot_cause_no_panic() {
    let (rules, rng) = (sidestep_formats::default_rules(), &mut ChaCha8Rng::seed_from_u64(1));
    let bindings =
        Bindings::by_name(&["direction", "range"], &["deviation", "speed", "pull"]).unwrap();
    let mut rollouts = Rollouts::new(&rules, &bindings, Backend::Cpu).unwrap();
    let (mut navigator, mut planned) = (Navigator::new(&jackal(), None), 0);
    for sequence in 0..400 {
        // Most numbers are sane, so that the wild ones get past the search.
        let scales = [f32::MAX, 1e9, 1e3, 0.0, 1e-40];
        let mut number =
            || rng.random_range(-1.0..1.0) * scales.get(rng.random_range(0..60)).unwrap_or(&2.0);
        let ranges: Vec<Range> = (0..BEAMS / 9).map(|_| Range::Distance(number().abs())).collect();
        let sectors = [(); SECTORS]
            .map(|()| Sector { range: Range::Distance(number().abs()), bearing_rad: number() });
        let [pose, scanned_at] = [(); 2].map(|()| Pose::new(number(), number(), number()));
        let [twist, applied] = [(); 2].map(|()| Twist::new(number(), number()));
        let goal = (sequence / 50 % 2 == 0).then(|| Target {
            point: Point::new(if sequence < 50 { number() } else { 3.0 }, 0.0),
            within_m: 0.5,
        });
        let report = Report { pose, twist, applied, goal, sectors: &sectors, ..report(sequence) };
        let mut sweep = sweep(scanned_at, &ranges);
        sweep.scan.step_rad = number();
        if sequence % 100 < 70 {
            navigator.handle_scan(&sweep, 255, report.time_ms.wrapping_add(number() as u32));
        }
        let work = Work { rollouts: sequence as usize % 5, steps: sequence % 7 };
        let search = if sequence % 3 == 0 {
            Search::DynamicWindow
        } else {
            Search::Rollouts(&mut rollouts, work)
        };
        navigator.steer(&report, search).unwrap();
        planned += navigator.rollouts();
    }
    assert!(planned > 100, "{planned}");
}
