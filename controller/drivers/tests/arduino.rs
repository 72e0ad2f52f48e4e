//! Commands to and replies from a `ros_arduino_bridge` board.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_drivers::ArduinoBridge;
use sidestep_types::{Drivetrain, Wheels, Wiring};

/// At 1 m/s it makes 100 counts a loop.
fn drivetrain() -> Drivetrain {
    Drivetrain::new(3000.0, 1.0)
}

fn wheels(left: f32, right: f32) -> Wheels {
    Wheels { left, right }
}

/// Hands over `bytes`, on a clock that wraps after 20 ms.
fn hear(bridge: &mut ArduinoBridge, bytes: impl AsRef<[u8]>, ms: u32) -> Vec<(Wheels, Wheels)> {
    let now_ms = ms.wrapping_sub(20);
    bytes.as_ref().iter().filter_map(|&byte| bridge.handle_byte(byte, now_ms)).collect()
}

fn counting_from(line: &str) -> ArduinoBridge {
    let mut bridge = ArduinoBridge::new(&drivetrain());
    assert_eq!(hear(&mut bridge, line, 0), []);
    bridge
}

#[test]
fn motors_and_encoders_each_follow_their_own_wiring() {
    let mut drivetrain = drivetrain();
    drivetrain.motors = Wiring { swapped: true, reversed: [true, false] };
    drivetrain.encoders = Wiring { swapped: false, reversed: [false, true] };
    let mut bridge = ArduinoBridge::new(&drivetrain);
    assert_eq!(bridge.speed_command(wheels(0.1, 0.2)), "m 20 -10\r");
    hear(&mut bridge, "OK\r\n0 0\r\n", 0);
    let expected = (wheels(0.1, -0.2), wheels(0.4, -0.8));
    assert_eq!(hear(&mut bridge, "OK\r\n300 600\r\n", 250), [expected]);
}

#[test]
fn slow_speeds_are_right_on_average_and_a_stop_is_exact() {
    let mut bridge = ArduinoBridge::new(&drivetrain());
    let mut totals = [0, 0];
    for _ in 0..101 {
        let command = bridge.speed_command(wheels(0.003, -0.0125));
        for (total, word) in totals.iter_mut().zip(command.split_whitespace().skip(1)) {
            *total += word.parse::<i32>().unwrap();
        }
    }
    assert_eq!(totals, [30, -126]);
    assert_eq!(bridge.speed_command(wheels(0.0, -0.0)), "m 0 0\r");
    assert_eq!(bridge.speed_command(wheels(0.004, -0.004)), "m 0 0\r");
}

#[test]
fn wild_speeds_stay_within_the_boards_16_bits_and_leave_nothing_behind() {
    let mut bridge = ArduinoBridge::new(&drivetrain());
    assert_eq!(bridge.speed_command(wheels(-400.0, f32::MIN)), "m -32768 -32768\r");
    assert_eq!(bridge.speed_command(wheels(0.102, f32::NAN)), "m 10 0\r");
    assert_eq!(bridge.speed_command(wheels(f32::INFINITY, 400.0)), "m 0 32767\r");
}

#[test]
fn counts_wrap_at_32_bits() {
    let mut bridge = counting_from("-2147483648 -2147483648\r\n");
    let heard = hear(&mut bridge, "2147483348 -2147483348\r\n", 100);
    assert_eq!(heard, [(wheels(-0.1, 0.1), wheels(-1.0, 1.0))]);
}

#[test]
fn other_lines_are_skipped() {
    let mut bridge = counting_from("0 0\r\n");
    let too_long = "00000000001 00000000001\rx\n";
    for line in
        ["Invalid Command\r\n", "1\r\n", " 1\r\n", "1 2\n", "1 2 3\r\n", "1 2OK\r\n", too_long]
    {
        assert_eq!(hear(&mut bridge, line, 50), [], "{line}");
    }
    assert_eq!(hear(&mut bridge, "300 0\r\n", 100), [(wheels(0.1, 0.0), wheels(1.0, 0.0))]);
}

#[test]
fn garbage_costs_no_distance() {
    let mut rng = ChaCha8Rng::seed_from_u64(4);
    let mut bridge = counting_from("0 0\r\n");
    for tick in 1..5000 {
        let garbage: Vec<u8> = (0..rng.random_range(0..60)).map(|_| rng.random()).collect();
        assert_eq!(hear(&mut bridge, garbage, tick * 100), []);
        let heard = hear(&mut bridge, format!("\r\n{} 0\r\n", tick * 300), tick * 100);
        assert_eq!(heard, [(wheels(0.1, 0.0), wheels(1.0, 0.0))]);
    }
}

#[test]
fn a_jump_or_a_long_silence_gives_a_new_baseline() {
    for (count, ms, readings) in [(599, 50, 1), (601, 50, 0), (30, 500, 1), (30, 501, 0)] {
        let mut bridge = counting_from(&format!("0 {count}\r\n"));
        assert_eq!(hear(&mut bridge, "0 0\r\n", ms).len(), readings, "{count} in {ms} ms");
        assert_eq!(hear(&mut bridge, "0 30\r\n", ms + 50)[0].0, wheels(0.0, 0.01));
    }
}

#[test]
fn replies_that_come_in_a_bunch_keep_the_last_speed() {
    for (apart_ms, speed) in [(0, 1.0), (4, 1.0), (5, 2.0)] {
        let mut bridge = counting_from("0 0\r\n");
        hear(&mut bridge, "300 0\r\n", 100);
        let heard = hear(&mut bridge, "330 0\r\n", 100 + apart_ms);
        assert_eq!(heard, [(wheels(0.01, 0.0), wheels(speed, 0.0))]);
    }
}
