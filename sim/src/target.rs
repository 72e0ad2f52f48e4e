//! The target that runs a simulated robot's controller: this process, or the firmware in an emulator.

use std::sync::Arc;

use anyhow::Result;
use sidestep_controller::{Board, Controller, Keep, RuleMemory, Setup, Store};
use sidestep_data::report::Report;
use sidestep_protocol::{Goal, Pose, Reading, Refusal, Robot, Wheels};

use crate::{Fault, RangeData};

/// What a board is told when it boots.
#[derive(Clone, Copy, Debug)]
pub struct Start<'a> {
    /// The robot, unless the board has kept a description of its own.
    pub robot: &'a Robot,
    /// Where its odometry begins.
    pub pose: Pose,
    /// Its first goal.
    pub goal: Goal,
    /// Its boot ID.
    pub boot: u32,
    /// Whether it keeps its guard, as firmware always does.
    pub is_guarded: bool,
}

/// All that reaches a board for one tick.
#[derive(Clone, Copy, Debug)]
pub struct Inputs<'a> {
    /// The controller's clock.
    pub time_ms: u32,
    /// How far each wheel has rolled since the last tick.
    pub travelled_m: Wheels,
    /// How fast each rolls.
    pub speeds: Wheels,
    /// The gyro's mean rate since the last tick, if there is a gyro.
    pub gyro_rate: Option<f32>,
    /// What the other sensors have found.
    pub range_data: RangeData<'a>,
    /// What has broken.
    pub fault: Option<Fault>,
    /// The host's bytes, and when they arrived.
    pub received: &'a [(u32, &'a [u8])],
}

/// All that a board does on one tick.
#[derive(Clone, Debug, Default)]
pub struct Outputs {
    /// The speeds for the motors.
    pub wheels: Wheels,
    /// The controller's reading, if it ran.
    pub reading: Option<Reading>,
    /// The bytes for the host.
    pub sent: Vec<u8>,
    /// Whether the board has reset itself, and must be booted.
    pub has_reset: bool,
}

/// Runs a controller.
pub trait Target {
    /// Starts the controller, and returns the description that it runs with.
    fn boot(&mut self, start: Start) -> Result<Robot>;
    /// Runs it for one tick.
    fn tick(&mut self, inputs: Inputs) -> Result<Outputs>;

    /// Adds its peak use of resources to a drive's report, if it measures that.
    fn describe(&self, _report: &mut Report) {}
}

/// A controller in this process. What it is told to keep lasts as long as the board does.
pub struct InProcess {
    rules: Arc<[u32]>,
    store: Store<[Vec<u32>; 2]>,
    controller: Option<Controller>,
}

impl InProcess {
    /// A board that was flashed with the rules image `rules`.
    pub fn new(rules: Arc<[u32]>) -> Self {
        let store = Store([(); 2].map(|()| vec![0; Store::SLOT_WORDS]));
        Self { rules, store, controller: None }
    }
}

impl Target for InProcess {
    fn boot(&mut self, Start { robot, pose, goal, boot, is_guarded }: Start) -> Result<Robot> {
        let mut setup = Setup::new(robot.clone(), &self.rules, boot);
        setup.start = pose;
        setup.has_room = self.controller.as_ref().is_none_or(Controller::must_restart);
        setup.restore(&self.store);
        let controller = self.controller.insert(Controller::new(&setup, RuleMemory::new())?);
        controller.set_goal(goal);
        if !is_guarded {
            controller.remove_guard();
        }
        Ok(setup.robot)
    }

    fn tick(&mut self, inputs: Inputs) -> Result<Outputs> {
        let controller = self.controller.as_mut().expect("a simulation boots its target first");
        let mut tick = Tick { inputs, store: &mut self.store, outputs: Outputs::default() };
        controller.run(&mut tick);
        let (reading, has_reset) = (Some(*controller.reading()), controller.must_restart());
        Ok(Outputs { reading, has_reset, ..tick.outputs })
    }
}

/// The simulated board during one tick.
struct Tick<'a> {
    inputs: Inputs<'a>,
    store: &'a mut Store<[Vec<u32>; 2]>,
    outputs: Outputs,
}

impl Board for Tick<'_> {
    fn sense(&mut self, controller: &mut Controller) -> u32 {
        let Inputs { time_ms, travelled_m, speeds, gyro_rate, range_data, fault, .. } = self.inputs;
        gyro_rate.inspect(|&rate| controller.handle_gyro(rate, time_ms));
        controller.handle_wheels(travelled_m, speeds, time_ms);
        controller.handle_emergency_stop(fault == Some(Fault::EmergencyStop));
        for (lidar, scan, taken_ms) in range_data.each_scan() {
            controller.handle_scan_of(lidar, scan, taken_ms);
        }
        for &(ranger, range) in range_data.echoes {
            controller.handle_echo(ranger, range, time_ms);
        }
        time_ms
    }

    fn receive(&mut self, mut take: impl FnMut(&mut Self, &[u8], u32)) {
        self.inputs.received.iter().for_each(|&(arrival_ms, bytes)| take(self, bytes, arrival_ms));
    }

    fn keep(&mut self, item: Keep) -> Result<(), Refusal> {
        self.store.keep(item)
    }

    fn drive(&mut self, wheels: Wheels, _: u32) {
        self.outputs.wheels = wheels;
    }

    fn send(&mut self, frame: &[u8]) {
        self.outputs.sent.extend_from_slice(frame);
    }
}
