//! Fault injection: a drive under the host pilot in which things keep going wrong.
//!
//! Throughout, the link loses, damages, repeats and reorders frames, and the controller's clock
//! wraps. On top of that comes a series of mishaps. After each, the host arms the robot again.

use std::num::NonZeroU32;

use anyhow::Result;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sidestep_fuzzy::DeviceError;
use sidestep_pilot::{HostSettings, Memory, Pilot, Plan, Planner};
use sidestep_protocol::{Order, Reading, State, Twist};
use sidestep_world::Course;

use crate::runner::safety_monitor::{Breach, SafetyMonitor};
use crate::runner::{Attack, Drive, Hostile};
use crate::{Conditions, InProcess, Simulation, Summary};

const MISHAPS_PER_DRIVE: u32 = 6;
/// The worst share of frames that each of the link's faults touches.
const MAX_FAULT_SHARE: f32 = 0.08;
/// A robot that has rested this long is not going to be armed again.
const REARM_TIMEOUT_MS: u64 = 10_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mishap {
    /// Nothing reaches the host.
    UplinkOut,
    /// Nothing reaches the robot.
    DownlinkOut,
    /// The host's bytes are held up, and then all arrive together.
    Stall,
    HostRestart,
    RobotRestart,
    /// The host commands full speed at obstacles.
    Ram,
    /// The host commands NaN.
    Nonsense,
}

const MISHAPS: [Mishap; 7] = {
    use Mishap::*;
    [UplinkOut, DownlinkOut, Stall, HostRestart, RobotRestart, Ram, Nonsense]
};

/// How a drive with faults went.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trial {
    /// Its figures.
    pub summary: Summary,
    /// The first breach of the safety contract.
    pub breach: Option<Breach>,
    /// How many mishaps it met.
    pub mishaps: u32,
    /// How often the robot was told to arm.
    pub armings: u32,
}

/// The host's planner, unless the present mishap replaces its commands.
struct Unreliable<'a, S> {
    sound: &'a mut S,
    hostile: Hostile,
    mishap: Option<Mishap>,
}

impl<S: Planner> Planner for Unreliable<'_, S> {
    fn plan(&mut self, memory: &mut Memory, reading: &Reading) -> Result<Plan, DeviceError> {
        match self.mishap {
            Some(Mishap::Ram) => self.hostile.plan(memory, reading),
            Some(Mishap::Nonsense) => Ok(Twist::new(f32::NAN, f32::INFINITY).into()),
            _ => self.sound.plan(memory, reading),
        }
    }

    fn keeps_a_map(&self) -> bool {
        self.sound.keeps_a_map()
    }
}

impl Drive {
    /// Drives `course` under the host pilot, with faults that `seed` chooses.
    pub fn run_with_faults(
        &self,
        course: &Course,
        seed: u64,
        planner: &mut impl Planner,
    ) -> Result<Trial> {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut share = || rng.random_range(0.0..MAX_FAULT_SHARE);
        let conditions = Conditions {
            lost_frames: self.conditions.lost_frames.max(share()),
            damaged_frames: share(),
            repeated_frames: share(),
            late_frames: share(),
            clock_start_ms: rng.random_range(0..8000_u32).wrapping_neg(),
            ..self.conditions
        };
        let (board, settings) =
            (&mut InProcess::new(self.onboard.clone()), HostSettings::new(self.onboard.clone()));
        let mut simulation =
            Simulation::new(course, &self.robot, board, conditions, seed, rng.random())?;
        let mut pilot = Pilot::new(rng.random::<NonZeroU32>(), settings.clone());
        let mut host =
            Unreliable { sound: planner, hostile: Hostile::new(Attack::Ram, seed), mishap: None };
        let (mut monitor, mut held) = (SafetyMonitor::new(&self.robot), Vec::new());
        let mut trial = Trial { summary: Summary::default(), breach: None, mishaps: 0, armings: 0 };
        let mut change_us = rng.random_range(500_000..3_000_000);

        while simulation.summary().verdict().is_none() && simulation.resting_ms() < REARM_TIMEOUT_MS
        {
            if simulation.now_us() >= change_us {
                change_us += rng.random_range(100_000..2_000_000);
                let is_due = host.mishap.is_none() && trial.mishaps < MISHAPS_PER_DRIVE;
                host.mishap = is_due.then(|| MISHAPS[rng.random_range(0..MISHAPS.len())]);
                trial.mishaps += u32::from(is_due);
                if host.mishap == Some(Mishap::HostRestart) {
                    pilot = Pilot::new(rng.random(), settings.clone());
                } else if host.mishap == Some(Mishap::RobotRestart) {
                    simulation.reset(rng.random());
                    monitor.note_reboot();
                }
            }
            let sample = simulation.step()?;
            trial.breach = trial.breach.or(monitor.judge(&sample, &simulation.delivered).err());

            while let Some((arrival_us, bytes)) = simulation.receive(simulation.now_us()) {
                if host.mishap != Some(Mishap::UplinkOut) {
                    pilot.handle_bytes(&bytes);
                }
                if let Some(tick) = pilot.answer(&mut host)? {
                    if let Some(twist) = tick.command {
                        monitor.note_command(tick.reading.stamp, twist);
                    }
                    if matches!(tick.reading.state, State::Stopped(_)) && !tick.orders_waiting {
                        pilot.order(Order::Arm);
                        trial.armings += 1;
                    }
                }
                if host.mishap != Some(Mishap::DownlinkOut) {
                    held.extend_from_slice(pilot.outgoing());
                }
                if host.mishap != Some(Mishap::Stall) {
                    simulation.send(&std::mem::take(&mut held), arrival_us);
                }
                pilot.handle_sent(pilot.outgoing().len());
                while pilot.poll_event().is_some() {}
            }
        }
        Ok(Trial { summary: simulation.summary(), ..trial })
    }
}
