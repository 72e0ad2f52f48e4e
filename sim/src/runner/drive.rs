//! One drive, from switching on to its outcome.

use std::num::NonZeroU32;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use sidestep_pilot::{Insight, PendingOrder, Pilot, Planner, Terms};
use sidestep_protocol::{Order, PilotKind, Robot};
use sidestep_world::{Course, Judging};

use crate::runner::pending_orders::PendingOrders;
use crate::{Conditions, InProcess, Outcome, Sample, Simulation, Summary, Target};

/// A drive that has stopped goes on until the robot has rested for longer than this.
const REST_MS: u64 = 1000;
/// A robot that cannot be armed is given this long.
const ARMING_MS: u64 = 10_000;
/// With the link cut, a robot is given this long after its goal or time limit to come to rest.
const SETTLING_US: u64 = 20_000_000;

/// As long on the wire as a board's would be.
const BOOT: u32 = u32::MAX;

/// Takes each page of a pilot's journal, and its time since the robot was switched on.
pub type Keeper<'a> = &'a mut dyn FnMut(Duration, &[u8]);

/// Sees a drive from both ends of its link. Unless it gives orders, it changes nothing.
pub trait Spectator {
    /// Takes the truth at a tick, and the drive ends there if it breaks.
    fn handle_sample(&mut self, sample: &Sample) -> ControlFlow<()>;

    /// Takes what the host made of a reading, and when that arrived.
    fn handle_insight(&mut self, insight: Insight, arrival: Duration);

    /// Its next order.
    fn poll_pending_order(&mut self) -> Option<PendingOrder>;
}

/// Who follows a drive.
#[derive(Default)]
pub struct Audience<'a> {
    /// Who keeps its journal, which changes nothing in it.
    pub keeper: Option<Keeper<'a>>,
    /// Who sees it.
    pub spectator: Option<&'a mut dyn Spectator>,
}

/// Everything about a drive but its course and who answers for the host.
#[derive(Clone, Debug)]
pub struct Drive {
    /// The robot.
    pub robot: Robot,
    /// The rules image that its controller holds.
    pub onboard: Arc<[u32]>,
    /// Who steers.
    pub pilot: PilotKind,
    /// Its faults.
    pub conditions: Conditions,
    /// When the host falls silent, if it does.
    pub cut_link_at_s: Option<f64>,
}

impl Drive {
    /// Arms the robot and drives `course`, showing each tick to `watch`.
    pub fn run(
        &self,
        course: &Course,
        seed: u64,
        planner: &mut impl Planner,
        watch: impl FnMut(&Sample),
    ) -> Result<Summary> {
        let board = &mut InProcess::new(self.onboard.clone());
        self.run_on(board, course, seed, planner, Audience::default(), watch)
    }

    /// Like [`Self::run`], with the controller on `board`.
    pub fn run_on(
        &self,
        board: &mut dyn Target,
        course: &Course,
        seed: u64,
        planner: &mut impl Planner,
        Audience { mut keeper, mut spectator }: Audience,
        mut watch: impl FnMut(&Sample),
    ) -> Result<Summary> {
        let mut simulation =
            Simulation::new(course, &self.robot, board, self.conditions, seed, BOOT)?;
        if !planner.keeps_a_map() && (keeper.is_some() || spectator.is_some()) {
            simulation.set_scans_apart(seed);
        }
        let new_pilot = if keeper.is_some() { Pilot::with_journal } else { Pilot::new };
        let mut pilot = new_pilot(NonZeroU32::MIN, Terms::new(self.onboard.clone()));
        if spectator.is_some() {
            pilot.watch();
        }
        if self.pilot != PilotKind::default() {
            pilot.order(Order::Pilot(self.pilot));
        }
        pilot.order(Order::Arm);

        let Judging { is_open_ended, timeout_s, .. } = course.judging;
        let (mut ended_us, mut unfired_on_host, mut pending_orders) =
            (None, 0, PendingOrders::default());
        loop {
            let sample = simulation.step()?;
            watch(&sample);
            let has_left =
                spectator.as_mut().is_some_and(|it| it.handle_sample(&sample).is_break());
            while let Some(pending) = spectator.as_mut().and_then(|it| it.poll_pending_order()) {
                pending_orders.give(pending, &mut pilot, simulation.now_us());
            }
            while let Some((arrival_us, bytes)) = simulation.receive(simulation.now_us()) {
                pilot.handle_bytes(&bytes);
                let tick = pilot.answer(planner)?;
                unfired_on_host += u32::from(tick.is_some_and(|tick| tick.is_unfired));
                if self.cut_link_at_s.is_none_or(|cut_s| 1e-6 * (arrival_us as f64) < cut_s) {
                    simulation.send(pilot.outgoing(), arrival_us);
                }
                pilot.handle_sent(pilot.outgoing().len());
                std::iter::from_fn(|| pilot.poll_event())
                    .for_each(|event| pending_orders.settle(event));
                let arrival = Duration::from_micros(arrival_us);
                if let (Some(spectator), Some(tick)) = (&mut spectator, tick)
                    && let Some(insight) = pilot.insight(tick, planner)?
                {
                    spectator.handle_insight(insight, arrival);
                }
                if let Some(keep) = &mut keeper {
                    pilot.turn_page(|page| keep(arrival, page));
                }
            }
            pending_orders.give_up(&mut pilot, simulation.now_us());
            let timeout_ms = if simulation.rig.judge.armed_s.is_some() {
                REST_MS + u64::from(self.robot.tick_ms)
            } else {
                ARMING_MS
            };
            let is_over = match simulation.summary().verdict() {
                Some(Outcome::Reached) if is_open_ended => simulation.summary().time_s >= timeout_s,
                Some(Outcome::Reached | Outcome::Timeout) if self.cut_link_at_s.is_some() => {
                    simulation.now_us() > *ended_us.get_or_insert(simulation.now_us()) + SETTLING_US
                }
                verdict => verdict.is_some(),
            };
            if is_over || has_left || !is_open_ended && simulation.resting_ms() > timeout_ms {
                let mut summary = simulation.summary();
                summary.unfired_ticks += unfired_on_host;
                return Ok(summary);
            }
        }
    }
}
