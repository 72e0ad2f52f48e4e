//! Whole turns, from the bytes of a simulated lidar to scans.

use std::f32::consts::PI;

use sidestep_drivers::{SerialLidar, UnsupportedLidar, ld06, rplidar};
use sidestep_types::LidarModel::{Ld06, RplidarA1};
use sidestep_types::Range::{Clear, Distance, NoReturn, TooClose, Unknown};
use sidestep_types::{Lidar, LidarModel, Range};

/// The clock wraps during the first whole turn.
const START_MS: u32 = u32::MAX - 99;

fn lidar(model: LidarModel, beams: u16, fov_deg: f32) -> Lidar {
    let mut lidar = Lidar::new(beams, fov_deg.to_radians(), 0.15, 8.0);
    lidar.model = Some(model);
    lidar
}

fn driver(lidar: &Lidar) -> SerialLidar<720> {
    let mut driver = SerialLidar::new();
    driver.configure(lidar).unwrap();
    driver
}

/// A sample's time since the start, its angle and its distance.
type Sample = (u32, u16, u16);

/// Three turns at 10 Hz, from straight ahead. The two whole ones begin at 50 ms and 150 ms.
fn spin(step_cdeg: usize, distance_mm: impl Fn(u16) -> u16) -> Vec<Sample> {
    let sample = |turned: u32| {
        let angle_cdeg = (turned % 36_000) as u16;
        (turned / 360, angle_cdeg, distance_mm(angle_cdeg))
    };
    (0..3 * 36_000).step_by(step_cdeg).map(sample).collect()
}

struct Seen {
    fan_rad: (f32, f32),
    ranges: Vec<Range>,
    times_ms: [u32; 2],
}

fn run(lidar: &Lidar, samples: &[Sample]) -> Vec<Seen> {
    let mut driver = driver(lidar);
    let mut seen = Vec::new();
    let mut send = |bytes: &[u8], time_ms: u32| {
        for &byte in bytes {
            seen.extend(driver.handle_byte(byte, START_MS.wrapping_add(time_ms)).map(|turn| {
                Seen {
                    fan_rad: (turn.scan.first_rad, turn.scan.step_rad),
                    ranges: turn.scan.ranges.to_vec(),
                    times_ms: [turn.first_ms, turn.last_ms].map(|ms| ms.wrapping_sub(START_MS)),
                }
            }));
        }
    };
    if lidar.model == Some(Ld06) {
        for points in samples.as_chunks::<{ ld06::POINTS }>().0 {
            let [(_, start_cdeg, _), .., (time_ms, end_cdeg, _)] = *points;
            let points = points.map(|(.., distance_mm)| (distance_mm, 200));
            send(&ld06::packet(3600, start_cdeg, end_cdeg, points, 0), time_ms);
        }
    } else {
        send(rplidar::DESCRIPTOR, 0);
        for &(time_ms, angle_cdeg, distance_mm) in samples {
            send(&rplidar::sample(angle_cdeg == 0, 15, angle_cdeg, distance_mm), time_ms);
        }
    }
    seen
}

fn bins_with(seen: &Seen, range: Range) -> Vec<usize> {
    (0..seen.ranges.len()).filter(|&bin| seen.ranges[bin] == range).collect()
}

#[test]
fn a_lidar_needs_a_model_and_room_for_its_beams() {
    let check = SerialLidar::<720>::check;
    assert_eq!(check(&lidar(Ld06, 720, 360.0)), Ok(()));
    let too_many = UnsupportedLidar::TooManyBeams { found: 721, max: 720 };
    assert_eq!(check(&lidar(Ld06, 721, 360.0)), Err(too_many));
    assert_eq!(check(&Lidar::new(8, PI, 0.0, 1.0)), Err(UnsupportedLidar::NoModel));
}

#[test]
fn each_model_has_its_rate_and_only_an_rplidar_is_spoken_to() {
    for (model, baud, request) in [(Ld06, 230_400, None), (RplidarA1, 115_200, Some(rplidar::STOP))]
    {
        let mut driver = driver(&lidar(model, 360, 360.0));
        assert_eq!((driver.baud(), driver.poll_transmit(0)), (baud, request));
    }
    let mut inert = SerialLidar::<8>::new();
    assert_eq!(inert.poll_transmit(0), None);
    assert_eq!(inert.handle_byte(0x54, 0), None);
}

#[test]
fn an_rplidar_is_started_again_after_two_seconds_without_a_sample() {
    let mut driver = driver(&lidar(RplidarA1, 360, 360.0));
    let t = |ms| START_MS.wrapping_add(ms);
    let (stop, scan) = (Some(&[0xA5, 0x25][..]), Some(&[0xA5, 0x20][..]));
    let sent = [0, 4, 5, 2004, 2005, 2010].map(|ms| driver.poll_transmit(t(ms)));
    assert_eq!(sent, [stop, None, scan, None, stop, scan]);
    for byte in (0..20).flat_map(|n| rplidar::sample(false, 15, n * 100, 500)) {
        driver.handle_byte(byte, t(3000));
    }
    assert_eq!([2999, 4999, 5000].map(|ms| driver.poll_transmit(t(ms))), [None, None, stop]);
}

#[test]
fn a_post_on_the_right_is_seen_there_and_only_in_whole_turns() {
    for model in [Ld06, RplidarA1] {
        let samples = spin(100, |angle| if angle == 9000 { 500 } else { 2000 });
        let turns = run(&lidar(model, 360, 360.0), &samples);
        assert_eq!(turns.len(), 2);
        for turn in turns {
            assert_eq!(bins_with(&turn, Distance(0.5)), [270]);
            assert_eq!(bins_with(&turn, Distance(2.0)).len(), 359);
            assert!((turn.fan_rad.0 + 270.0 * turn.fan_rad.1 + 0.5 * PI).abs() < 1e-4);
        }
    }
}

#[test]
fn a_narrow_view_has_beams_on_both_edges_and_is_timed_by_them() {
    for model in [Ld06, RplidarA1] {
        for (beams, fov_deg, edges, times_ms) in
            [(91, 90.0, vec![0, 90], [87, 112]), (360, 360.0, vec![135, 225], [50, 150])]
        {
            let samples = spin(100, |angle| if [31_500, 4500].contains(&angle) { 500 } else { 0 });
            let turn = &run(&lidar(model, beams, fov_deg), &samples)[0];
            assert_eq!((turn.ranges.len(), bins_with(turn, Distance(0.5))), (beams.into(), edges));
            for (found_ms, taken_ms) in turn.times_ms.into_iter().zip(times_ms) {
                // A sample waits for the rest of its packet, and then for the next.
                assert!((taken_ms..taken_ms + 8).contains(&found_ms), "{found_ms}, {taken_ms}");
            }
        }
    }
}

#[test]
fn distances_are_kept_from_the_least_range_to_the_greatest() {
    let distances_mm = [149, 150, 8000, 8001, 0];
    let samples = spin(100, |angle| distances_mm[usize::from(angle / 100 % 5)]);
    let turn = &run(&lidar(Ld06, 360, 360.0), &samples)[0];
    assert_eq!(turn.ranges[..5], [TooClose, Distance(0.15), Distance(8.0), Clear, NoReturn]);
}

#[test]
fn a_bin_takes_the_nearest_of_its_samples_and_forgets_it_in_the_next_turn() {
    let mut samples = spin(100, |_| 0);
    // The first whole turn's last bin, then the bin straight ahead, which spans 10°.
    for (at, distance_mm) in [(534, 900), (355, 700), (360, 600), (364, 800), (700, 3000)] {
        samples[at].2 = distance_mm;
    }
    let turns = run(&lidar(Ld06, 36, 360.0), &samples);
    assert_eq!(turns[0].ranges[17..20], [NoReturn, Distance(0.6), NoReturn]);
    assert_eq!(turns[0].ranges[35], Distance(0.9));
    assert_eq!(bins_with(&turns[1], NoReturn).len(), 35);
}

#[test]
fn samples_up_to_two_and_a_half_degrees_apart_fill_the_bins_between_with_the_nearer() {
    let lidar = lidar(RplidarA1, 720, 360.0);
    let turn = &run(&lidar, &spin(250, |angle| if angle == 0 { 500 } else { 2000 }))[0];
    assert_eq!(bins_with(turn, Distance(0.5)), Vec::from_iter(356..=364));
    assert_eq!(bins_with(turn, Unknown), []);
    // These straddle the seam, so there are bins to fill on both sides of it.
    assert!(run(&lidar, &spin(175, |_| 2000)).iter().all(|turn| !turn.ranges.contains(&Unknown)));
    let turn = &run(&lidar, &spin(275, |_| 2000))[0];
    assert_eq!(bins_with(turn, Distance(2.0)).len(), 131);
}

#[test]
fn a_turn_without_any_distance_is_open_unless_many_returns_vanished_at_once() {
    for (returns, expected) in [(0, NoReturn), (89, NoReturn), (90, Unknown)] {
        let mut samples = spin(100, |_| 0);
        samples[300..300 + returns].iter_mut().for_each(|sample| sample.2 = 2000);
        assert_eq!(run(&lidar(Ld06, 360, 360.0), &samples)[1].ranges, [expected; 360]);
    }
}

#[test]
fn a_lost_packet_leaves_its_bins_unknown() {
    let mut samples = spin(100, |_| 2000);
    samples.drain(360..372);
    let turn = &run(&lidar(Ld06, 360, 360.0), &samples)[0];
    assert_eq!(bins_with(turn, Unknown), Vec::from_iter(180..192));
}

#[test]
fn a_turn_may_pause_for_two_periods_but_no_longer() {
    for (pause_ms, turns) in [(200, 2), (201, 1)] {
        let mut samples = spin(100, |_| 2000);
        let pause_ms = pause_ms - (samples[400].0 - samples[399].0);
        samples[400..].iter_mut().for_each(|sample| sample.0 += pause_ms);
        assert_eq!(run(&lidar(RplidarA1, 360, 360.0), &samples).len(), turns);
    }
}

#[test]
fn an_rplidars_angles_may_fall_back_across_the_seam() {
    // As on a real A1, samples with no return are 7° ahead of the others.
    let mut samples = spin(100, |angle| if (17_600..17_900).contains(&angle) { 400 } else { 0 });
    for (_, angle_cdeg, _) in samples.iter_mut().filter(|sample| sample.2 == 0) {
        *angle_cdeg = (*angle_cdeg + 700) % 36_000;
    }
    let turns = run(&lidar(RplidarA1, 360, 360.0), &samples);
    assert_eq!(turns.len(), 2);
    for turn in turns {
        assert_eq!(bins_with(&turn, Distance(0.4)), [356, 357, 358]);
        assert!((98..=100).contains(&(turn.times_ms[1] - turn.times_ms[0])));
    }
}
