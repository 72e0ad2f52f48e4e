//! A pilot and a simulated robot, joined by hand so that either can restart or stall.

use std::num::NonZeroU32;
use std::path::Path;
use std::sync::LazyLock;

use sidestep_formats::{SteeringRules, default_rules, read_robot};
use sidestep_fuzzy::Backend;
use sidestep_pilot::{Event, HostSettings, Mismatch, OrderError, Pilot, Rulebook};
use sidestep_protocol::*;
use sidestep_sim::{Conditions, InProcess, Simulation};
use sidestep_world::{Course, default_scene};

static ROBOT: LazyLock<Robot> = LazyLock::new(|| read_robot(Path::new("burger")).unwrap());
static COURSE: LazyLock<Course> =
    LazyLock::new(|| default_scene().into_course(ROBOT.footprint, false, 0).unwrap());

fn rules(samples: usize) -> SteeringRules {
    SteeringRules::new(default_rules().with_samples(samples).unwrap()).unwrap()
}

fn boot(conditions: Conditions, seed: u64) -> Simulation<'static> {
    let board = Box::leak(Box::new(InProcess::new(rules(256).image().clone())));
    Simulation::new(&COURSE, &ROBOT, board, conditions, seed, seed as u32).unwrap()
}

fn pilot(session: u32, image: &[u32]) -> Pilot {
    Pilot::new(NonZeroU32::new(session).unwrap(), HostSettings::new(image.into()))
}

fn without_commands(mut bytes: &[u8]) -> Vec<u8> {
    let mut deframer = Deframer::new();
    std::iter::from_fn(|| Some(deframer.next_frame(&mut bytes)?.unwrap().decode().unwrap()))
        .filter(|message| !matches!(message, ToRobot::Command { .. }))
        .flat_map(|message| encode(&message))
        .collect()
}

struct Pair {
    robot: Simulation<'static>,
    pilot: Pilot,
    events: Vec<Event>,
    /// While this is set, what the pilot sends is held here.
    stalled: Option<Vec<u8>>,
    /// Whether its commands are lost, and all else that it sends is not.
    loses_commands: bool,
}

impl Pair {
    fn new(conditions: Conditions, image: &[u32]) -> Self {
        let mut pair = Self {
            robot: boot(conditions, 0),
            pilot: pilot(1, image),
            events: Vec::new(),
            stalled: None,
            loses_commands: false,
        };
        pair.pilot.order(Order::Arm);
        pair
    }

    fn driving() -> Self {
        let mut pair = Self::new(Conditions::CLEAN, rules(256).image());
        assert!(pair.run(20).twist.v > 0.1);
        pair
    }

    fn run(&mut self, ticks: usize) -> Reading {
        let mut rulebook = Rulebook::new(&rules(256), Backend::Cpu).unwrap();
        let readings = (0..ticks).map(|_| {
            let reading = self.robot.step().unwrap().reading;
            while let Some((time_us, bytes)) = self.robot.receive(self.robot.now_us()) {
                self.pilot.handle_bytes(&bytes);
                self.pilot.answer(&mut rulebook).unwrap();
                match &mut self.stalled {
                    Some(held) => held.extend(self.pilot.outgoing()),
                    None if self.loses_commands => {
                        self.robot.send(&without_commands(self.pilot.outgoing()), time_us)
                    }
                    None => self.robot.send(self.pilot.outgoing(), time_us),
                }
                self.pilot.handle_sent(self.pilot.outgoing().len());
                self.events.extend(std::iter::from_fn(|| self.pilot.poll_event()));
            }
            reading
        });
        readings.fold(Reading::default(), |_, reading| reading)
    }

    fn stays_stopped_until_armed(&mut self, cause: StopCause) {
        let reading = self.run(40);
        assert_eq!((reading.state, reading.twist), (State::Stopped(cause), Twist::ZERO));
        let ticket = self.pilot.order(Order::Arm);
        assert!(self.run(20).twist.v > 0.1);
        assert!(self.events.contains(&Event::Done(ticket, Ok(()))));
    }
}

#[test]
fn the_handshake_carries_the_robot_even_after_half_a_frame() {
    let mut pair = Pair::new(Conditions::CLEAN, rules(256).image());
    pair.pilot.handle_bytes(b"boot log \x05\x01");
    pair.robot.send(b"AT\r\n", 0);
    assert_eq!(pair.run(6).state, State::Driving);
    assert!(pair.events.contains(&Event::Connected { boot: 0, robot: Box::new(ROBOT.clone()) }));
}

#[test]
fn after_the_host_restarts_the_robot_stays_still_until_armed() {
    let mut pair = Pair::driving();
    pair.pilot = pilot(2, rules(256).image());
    pair.stays_stopped_until_armed(StopCause::NewHost);
}

#[test]
fn after_the_robot_restarts_it_stays_still_until_armed() {
    // With the same seed, the controller even draws the same boot ID.
    for seed in [0, 1] {
        let mut pair = Pair::driving();
        let ticket = pair.pilot.order(Order::Arm);
        pair.robot = boot(Conditions::CLEAN, seed);
        pair.stays_stopped_until_armed(StopCause::Boot);
        assert!(pair.events.contains(&Event::Done(ticket, Err(OrderError::Restarted))));
    }
}

#[test]
fn commands_that_arrive_in_a_burst_after_a_stall_move_nothing() {
    let mut pair = Pair::driving();
    pair.stalled = Some(Vec::new());
    pair.run(20);
    pair.robot.send(&pair.stalled.take().unwrap(), pair.robot.now_us());
    pair.stays_stopped_until_armed(StopCause::HostSilent);
}

#[test]
fn a_stop_overrules_an_arming_that_has_not_been_carried_out() {
    let mut pair = Pair::driving();
    let (arm, stop) = (pair.pilot.order(Order::Arm), pair.pilot.order(Order::Stop));
    pair.stays_stopped_until_armed(StopCause::Ordered);
    assert!(pair.events.contains(&Event::Done(arm, Err(OrderError::Overruled))));
    assert!(pair.events.contains(&Event::Done(stop, Ok(()))));
}

#[test]
fn other_rules_are_uploaded_over_a_lossy_link_before_the_robot_is_armed() {
    let image = rules(300).image().clone();
    let mut pair = Pair::new(Conditions { lost_frames: 0.2, ..Conditions::ROUGH }, &image);
    let armed = (0..400).map(|_| pair.run(1)).find(|reading| reading.state == State::Driving);
    assert_eq!(armed.unwrap().rules, rules_digest(&image));
    assert!(pair.events.contains(&Event::Uploaded(Ok(()))));
}

#[test]
fn rules_that_are_too_large_stay_on_the_host() {
    let mut pair = Pair::new(Conditions::CLEAN, &[0; 5000]);
    let reading = pair.run(10);
    assert_eq!((reading.state, reading.rules), (State::Driving, rules_digest(rules(256).image())));
    assert!(pair.events.contains(&Event::Uploaded(Err(Refusal::TooLarge.into()))));
}

#[test]
fn the_handshake_outlasts_a_board_that_takes_three_seconds_to_boot() {
    let mut pair = Pair::new(Conditions::CLEAN, rules(256).image());
    for boot in 1..=3 {
        pair.robot.reset(boot);
        assert_eq!(pair.run(20), Reading::default());
    }
    assert_eq!(pair.run(8).state, State::Driving);
}

#[test]
fn an_adapter_that_holds_bytes_for_16_ms_costs_no_command() {
    let mut pair =
        Pair::new(Conditions { link_delay_ms: 16, ..Conditions::CLEAN }, rules(256).image());
    pair.run(10);
    assert!((0..100).all(|_| pair.run(1).source == Source::Host));
}

#[test]
fn hellos_and_orders_without_commands_do_not_keep_a_robot_going() {
    let mut pair = Pair::driving();
    pair.loses_commands = true;
    let states = [(); 8].map(|()| {
        let ticket = pair.pilot.order(Order::Goal(Goal::Wander));
        pair.robot.send(&encode(&ToRobot::Hello { session: 1 }), pair.robot.now_us());
        (pair.run(1).state, ticket)
    });
    assert!(pair.events.contains(&Event::Done(states[0].1, Ok(()))));
    assert_eq!((states[4].0, states[7].0), (State::Driving, State::Stopped(StopCause::HostSilent)));
}

#[test]
fn commands_and_an_arming_from_before_a_reboot_move_nothing() {
    let mut pair = Pair::driving();
    pair.stalled = Some(Vec::new());
    pair.pilot.order(Order::Arm);
    pair.run(3);
    let old = pair.stalled.take().unwrap();
    // The new boot's counter and clock pass through the very values that those frames name.
    pair.robot = boot(Conditions::CLEAN, 1);
    for _ in 0..40 {
        pair.robot.send(&old, pair.robot.now_us());
        let reading = pair.run(1);
        assert_eq!((reading.state, reading.twist), (State::Stopped(StopCause::Boot), Twist::ZERO));
    }
    pair.pilot.order(Order::Arm);
    pair.run(4);
    pair.loses_commands = true;
    pair.run(2);
    pair.robot.send(&old, pair.robot.now_us());
    assert_eq!(pair.run(2).source, Source::Onboard);
}

#[test]
fn another_version_is_refused_by_saying_what_to_reflash() {
    // A hello for session 9 in version 0, as docs/protocol.md lays it out.
    let mut pilot = pilot(1, &[]);
    let ticket = pilot.order(Order::Arm);
    pilot.handle_bytes(&[0, 1, 1, 1, 6, 9, 0xb8, 0x67, 0x98, 0x58, 0]);
    let mismatch = Mismatch::Version(0);
    assert_eq!(pilot.poll_event(), Some(Event::Refused(mismatch)));
    assert_eq!(pilot.poll_event(), Some(Event::Done(ticket, Err(mismatch.into()))));
    assert!(mismatch.to_string().contains("protocol 0 and this host 2: reflash the robot with"));
    assert!(Mismatch::Version(3).to_string().contains("update this host, or reflash"));
}

#[test]
fn a_link_that_cannot_carry_the_readings_is_refused_by_saying_what_would_fit() {
    for (baud, state) in [(69_120, State::Driving), (57_600, State::Stopped(StopCause::Boot))] {
        let mut pair = Pair::new(Conditions::CLEAN, &[]);
        let terms =
            HostSettings { baud: Some(baud), ..HostSettings::new(rules(256).image().clone()) };
        pair.pilot = Pilot::new(NonZeroU32::MIN, terms);
        pair.pilot.order(Order::Arm);
        assert_eq!(pair.run(10).state, state);
        let advice = "the link has 57600: 115200 baud would fit, and so would a `tick_ms` of 60";
        let advises = |event: &Event| match event {
            Event::Refused(why) => why.to_string().ends_with(advice),
            _ => false,
        };
        assert_eq!(pair.events.iter().any(advises), state != State::Driving);
    }
}

#[test]
fn kept_rules_steer_under_any_host_that_does_not_override_them_and_still_need_that_host() {
    let (mut pair, kept) = (Pair::driving(), rules(300).image().clone());
    pair.pilot.order(Order::Stop);
    pair.run(20);
    Upload::steps(&kept, true).for_each(|step| _ = pair.pilot.order(Order::Upload(step)));
    pair.run(60);
    for (session, overrides_kept_rules, source, image) in [
        (2, false, Source::Onboard, &kept),
        (3, true, Source::Host, rules(256).image()),
        (4, false, Source::Onboard, &kept),
    ] {
        pair.robot.reset(session);
        let terms =
            HostSettings { overrides_kept_rules, ..HostSettings::new(rules(256).image().clone()) };
        pair.pilot = Pilot::new(NonZeroU32::new(session).unwrap(), terms);
        pair.pilot.order(Order::Arm);
        let reading = pair.run(90);
        assert_eq!(
            (reading.state, reading.source, reading.rules),
            (State::Driving, source, rules_digest(image))
        );
    }
    pair.stalled = Some(Vec::new());
    assert_eq!(pair.run(8).state, State::Stopped(StopCause::HostSilent));
}
