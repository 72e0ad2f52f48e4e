//! The drivers that use pins, on mock pins that the test controls.

use std::cell::Cell;
use std::convert::Infallible;
use std::ops::Range as Span;

use embedded_hal::{digital, pwm};
use sidestep_drivers::{HBridge, Quadrature, SonarRing, UnsupportedSonars};
use sidestep_types::{Pose, Range, Sonars};

struct Pin<'a>(&'a Cell<bool>);

impl digital::ErrorType for Pin<'_> {
    type Error = Infallible;
}

impl digital::InputPin for Pin<'_> {
    fn is_high(&mut self) -> Result<bool, Infallible> {
        Ok(self.0.get())
    }

    fn is_low(&mut self) -> Result<bool, Infallible> {
        Ok(!self.0.get())
    }
}

impl digital::OutputPin for Pin<'_> {
    fn set_high(&mut self) -> Result<(), Infallible> {
        self.0.set(true);
        Ok(())
    }

    fn set_low(&mut self) -> Result<(), Infallible> {
        self.0.set(false);
        Ok(())
    }
}

struct Pwm<F>(F);

impl<F> pwm::ErrorType for Pwm<F> {
    type Error = Infallible;
}

impl<F: FnMut(u16)> pwm::SetDutyCycle for Pwm<F> {
    fn max_duty_cycle(&self) -> u16 {
        1000
    }

    fn set_duty_cycle(&mut self, duty: u16) -> Result<(), Infallible> {
        self.0(duty);
        Ok(())
    }
}

#[test]
fn a_bridge_starts_braked_and_follows_the_truth_table() {
    let (on_time, in1, in2) = (Cell::new(7), Cell::new(false), Cell::new(false));
    let mut bridge = HBridge::new(Pwm(|duty| on_time.set(duty)), Pin(&in1), Pin(&in2));
    let pins = || (in1.get(), in2.get(), on_time.get());
    let brake = (true, true, 0);
    assert_eq!(pins(), brake);
    for (duty, expected) in [
        (0.25, (true, false, 250)),
        (-0.5, (false, true, 500)),
        (0.0, brake),
        (1.5, (true, false, 1000)),
        (f32::NAN, brake),
        (f32::NEG_INFINITY, (false, true, 1000)),
        (-0.0, brake),
    ] {
        bridge.drive(duty);
        assert_eq!(pins(), expected, "{duty}");
    }
}

#[test]
fn a_bridge_is_braked_while_its_duty_changes_direction() {
    let [in1, in2, was_braked] = [false; 3].map(Cell::new);
    let pwm = Pwm(|_| was_braked.set(in1.get() && in2.get()));
    let mut bridge = HBridge::new(pwm, Pin(&in1), Pin(&in2));
    for (duty, expected) in [(0.1, true), (0.2, false), (-1.0, true), (-0.5, false), (1.0, true)] {
        bridge.drive(duty);
        assert_eq!(was_braked.get(), expected, "{duty}");
    }
}

#[test]
fn quadrature_counts_each_edge_both_ways_but_not_a_double_step() {
    let (a, b) = (Cell::new(true), Cell::new(false));
    let mut encoder = Quadrature::new(Pin(&a), Pin(&b));
    let mut counts = |levels: [u8; 4]| {
        levels.map(|ab| {
            a.set(ab & 0b10 != 0);
            b.set(ab & 0b01 != 0);
            encoder.poll()
        })
    };
    assert_eq!(counts([0b00, 0b01, 0b11, 0b10]), [65_535, 65_534, 65_533, 65_532]);
    assert_eq!(counts([0b11, 0b01, 0b00, 0b10]), [65_533, 65_534, 65_535, 0]);
    assert_eq!(counts([0b10, 0b01, 0b00, 0b11]), [0, 0, 1, 1]);
}

type Ring<'a> = SonarRing<Pin<'a>, Pin<'a>, 4>;

fn sonars(count: usize, period_ms: u16) -> Sonars {
    let mut sonars = Sonars::new(0.5, 0.05, 4.0);
    sonars.mounts.resize(count, Pose::default()).unwrap();
    sonars.period_ms = period_ms;
    sonars
}

/// When an echo line is high, in microseconds since its sonar's trigger went high.
type Echo = Span<u32>;

fn echo_from(distance_m: f32) -> Echo {
    // The data sheet's rule of 58 µs a centimetre, with one more digit.
    500..500 + (distance_m * 5831.0) as u32
}

#[derive(Default)]
struct Log {
    readings: Vec<(usize, Range)>,
    /// Each trigger pulse's sonar, start and length.
    pings: Vec<(usize, u32, u32)>,
}

/// Polls at each of `times_us`, on a clock that wraps during the first echo.
fn listen(echoes: &[Echo], period_ms: u16, times_us: impl Iterator<Item = u32>) -> Log {
    let wires: [(Cell<bool>, Cell<bool>); 4] = Default::default();
    let pins = wires.each_ref().map(|(trigger, echo)| (Pin(trigger), Pin(echo)));
    let mut ring = Ring::new(pins, &sonars(echoes.len(), period_ms)).unwrap();
    let (mut log, mut fired_us) = (Log::default(), [None; 4]);
    for now_us in times_us {
        for (sonar, echo) in echoes.iter().enumerate() {
            wires[sonar].1.set(echo.contains(&fired_us[sonar].map_or(0, |at| now_us - at)));
        }
        let before = wires.each_ref().map(|(trigger, _)| trigger.get());
        log.readings.extend(ring.poll(now_us.wrapping_sub(600)));
        for (sonar, (trigger, _)) in wires.iter().enumerate() {
            match (before[sonar], trigger.get(), fired_us[sonar]) {
                (false, true, _) => fired_us[sonar] = Some(now_us),
                (true, false, Some(at_us)) => log.pings.push((sonar, at_us, now_us - at_us)),
                _ => {}
            }
        }
    }
    log
}

fn reading(echo: Echo, times_us: impl Iterator<Item = u32>) -> Range {
    let [(0, range)] = listen(&[echo], 60, times_us).readings[..] else {
        panic!("not one reading")
    };
    range
}

fn is_near(range: Range, distance_m: f32) -> bool {
    matches!(range, Range::Distance(found_m) if (found_m - distance_m).abs() < 0.004)
}

#[test]
fn sonars_need_pins_and_time() {
    let short = |found_ms, min_ms| Err(UnsupportedSonars::PeriodTooShort { found_ms, min_ms });
    let count = |found| Err(UnsupportedSonars::Count { found, max: 4 });
    for (found, period_ms, expected) in [
        (1, 60, Ok(())),
        (1, 59, short(59, 60)),
        (4, 106, Ok(())),
        (4, 105, short(105, 106)),
        (5, 1000, count(5)),
        (0, 1000, count(0)),
    ] {
        assert_eq!(Ring::check(&sonars(found, period_ms)), expected);
    }
}

#[test]
fn sonars_fire_in_turn_for_over_10_us_and_once_a_period() {
    let pings = listen(&[echo_from(1.0), 500..38_500, 0..0], 90, 0..100_000).pings;
    assert_eq!(pings, [(0, 0, 11), (1, 30_000, 11), (2, 60_000, 11), (0, 90_000, 11)]);
}

#[test]
fn an_unplugged_or_stuck_sonar_is_unknown_and_does_not_hold_up_the_others() {
    let echoes = [0..0, 0..u32::MAX, 500..38_500, echo_from(1.0)];
    let readings = listen(&echoes, 106, (0..212_000).step_by(20)).readings;
    assert_eq!(readings.len(), 8);
    for round in readings.chunks(4) {
        assert_eq!(round[..3], [(0, Range::Unknown), (1, Range::Unknown), (2, Range::NoReturn)]);
        assert!(round[3].0 == 3 && is_near(round[3].1, 1.0));
    }
}

#[test]
fn an_echo_is_a_distance_from_the_least_range_to_the_greatest() {
    let range = |distance_m| reading(echo_from(distance_m), 0..60_000);
    assert_eq!([range(0.049), range(4.001)], [Range::TooClose, Range::NoReturn]);
    assert!(is_near(range(0.051), 0.051) && is_near(range(3.999), 3.999));
}

#[test]
fn the_echo_line_may_take_3_ms_to_rise_but_no_longer() {
    assert!(is_near(reading(3000..8831, 0..60_000), 1.0));
    assert_eq!(reading(3001..8832, 0..60_000), Range::Unknown);
}

#[test]
fn an_edge_that_falls_in_a_long_gap_between_polls_is_not_trusted() {
    let with_gap = |until_us: u32, gap_us: u32| {
        reading(500..6331, (0..=until_us - gap_us).chain(until_us..60_000))
    };
    for edge_us in [500, 6331] {
        assert!(is_near(with_gap(edge_us, 300), 1.0));
        assert_eq!(with_gap(edge_us, 301), Range::Unknown);
    }
    assert!(is_near(with_gap(5000, 2000), 1.0));
    assert_eq!(with_gap(40_000, 39_000), Range::Unknown);
}
