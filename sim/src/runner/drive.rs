//! One drive, from switching on to its outcome.

use std::borrow::Cow;
use std::num::NonZeroU32;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use sidestep_data::Cancellation;
use sidestep_pilot::{HostSettings, Localising, PendingOrder, Pilot, Planner, Telemetry};
use sidestep_protocol::{Mission, Order, PilotKind, Pose, Robot, Waypoint};
use sidestep_world::{Course, GOAL_TOLERANCE_SHARE, Judging};

use crate::runner::claims::Claims;
use crate::runner::pending_orders::PendingOrders;
use crate::{Conditions, InProcess, Outcome, Sample, Simulation, Summary, Target};

/// A drive that has stopped goes on until the robot has rested for longer than this.
const REST_MS: u64 = 1000;
/// A robot that cannot be armed is given this long.
const ARMING_TIMEOUT_MS: u64 = 10_000;
/// With the link cut, a robot is given this long after its goal or time limit to come to rest.
const MAX_SETTLING_US: u64 = 20_000_000;

/// A boot ID whose varint is as long as a real board's random one.
const BOOT: u32 = u32::MAX;

/// Takes each page of a pilot's journal, and its time since the robot was switched on.
pub type JournalSink<'a> = &'a mut dyn FnMut(Duration, &[u8]);

/// Observes a drive from both ends of its link. Unless it gives orders, it changes nothing.
pub trait Observer {
    /// Takes the truth at a tick, and the drive ends there if it breaks.
    fn handle_sample(&mut self, sample: &Sample) -> ControlFlow<()>;

    /// Takes what the host made of a reading, and when that arrived.
    fn handle_telemetry(&mut self, telemetry: Telemetry, arrival: Duration);

    /// Its next order.
    fn poll_pending_order(&mut self) -> Option<PendingOrder>;
}

/// Optional observers of a drive.
#[derive(Default)]
pub struct Observers<'a> {
    /// Records the pilot's journal, which does not change the drive.
    pub journal_sink: Option<JournalSink<'a>>,
    /// Shows the drive, and may give orders.
    pub observer: Option<&'a mut dyn Observer>,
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
    /// How the host corrects the pose, if it does.
    pub localising: Option<Localising>,
    /// Where the host is told that the robot starts, if it is told.
    pub at: Option<Pose>,
    /// What the host is told to do, in place of the robot's having the course's goal.
    pub mission: Option<Mission>,
    /// Abandons it.
    pub cancellation: Cancellation,
}

impl Drive {
    /// A drive whose host stays, and localises the robot with no map.
    pub fn new(
        robot: Robot,
        onboard: Arc<[u32]>,
        pilot: PilotKind,
        conditions: Conditions,
    ) -> Self {
        let ((cut_link_at_s, at, mission, cancellation), localising) =
            (Default::default(), Some(Localising::default()));
        Self {
            robot,
            onboard,
            pilot,
            conditions,
            cut_link_at_s,
            localising,
            at,
            mission,
            cancellation,
        }
    }

    /// The mission for `course`, if it needs one. A goal on a map does, since the robot's odometry says
    /// nothing of where that is.
    fn mission(&self, course: &Course) -> Option<Mission> {
        let has_map = self.localising.as_ref().is_some_and(|it| it.map.is_some());
        let point = course.goal.filter(|_| has_map || self.at.is_some());
        let within_m = GOAL_TOLERANCE_SHARE * course.judging.goal_radius_m;
        self.mission
            .clone()
            .or_else(|| Mission::new(&[Waypoint { point: point?, yaw: None }], within_m))
    }

    /// Arms the robot and drives `course`, showing each tick to `watch`.
    pub fn run(
        &self,
        course: &Course,
        seed: u64,
        planner: &mut impl Planner,
        watch: impl FnMut(&Sample),
    ) -> Result<Summary> {
        let board = &mut InProcess::new(self.onboard.clone());
        self.run_on(board, course, seed, planner, Observers::default(), watch)
    }

    /// Like [`Self::run`], with the controller on `board`.
    pub fn run_on(
        &self,
        board: &mut dyn Target,
        course: &Course,
        seed: u64,
        planner: &mut impl Planner,
        Observers { mut journal_sink, mut observer }: Observers,
        mut watch: impl FnMut(&Sample),
    ) -> Result<Summary> {
        let (mission, mut course) = (self.mission(course), Cow::Borrowed(course));
        if mission.is_some() {
            course.to_mut().judging.is_mission = true;
        }
        let mut simulation =
            Simulation::new(&course, &self.robot, board, self.conditions, seed, BOOT)?;
        planner.begin_drive(seed);
        if !planner.keeps_a_map() {
            simulation.separate_scan_stream(seed);
        }
        let new_pilot = if journal_sink.is_some() { Pilot::with_journal } else { Pilot::new };
        let settings = HostSettings {
            localising: self.localising.clone(),
            ..HostSettings::new(self.onboard.clone())
        };
        let mut pilot = new_pilot(NonZeroU32::MIN, settings);
        if observer.is_some() {
            pilot.watch();
        }
        if self.pilot != PilotKind::default() {
            pilot.order(Order::Pilot(self.pilot));
        }
        let place = self.at.map(|pose| Order::Locate(Some(pose)));
        for order in place.into_iter().chain(mission.map(Order::Mission)).chain([Order::Arm]) {
            pilot.order(order);
        }

        let Judging { is_open_ended, timeout_s, .. } = course.judging;
        let (mut ended_us, mut unfired_on_host, mut pending_orders) =
            (None, 0, PendingOrders::default());
        let mut claims = Claims::new(course.judging);
        loop {
            self.cancellation.check()?;
            let sample = simulation.step()?;
            claims.handle_sample(&sample);
            watch(&sample);
            let has_left = observer.as_mut().is_some_and(|it| it.handle_sample(&sample).is_break());
            while let Some(pending) = observer.as_mut().and_then(|it| it.poll_pending_order()) {
                pending_orders.give(pending, &mut pilot, simulation.now_us());
            }
            while let Some((arrival_us, bytes)) = simulation.receive(simulation.now_us()) {
                pilot.handle_bytes(&bytes);
                let tick = pilot.answer(planner)?;
                unfired_on_host += u32::from(tick.is_some_and(|tick| tick.is_unfired));
                if self.cut_link_at_s.is_none_or(|cut_s| 1e-6 * (arrival_us as f64) < cut_s) {
                    tick.inspect(|tick| {
                        claims.handle_tick(tick, &mut simulation.rig.judge.summary)
                    });
                    simulation.send(pilot.outgoing(), arrival_us);
                }
                pilot.handle_sent(pilot.outgoing().len());
                std::iter::from_fn(|| pilot.poll_event())
                    .for_each(|event| pending_orders.settle(event));
                let arrival = Duration::from_micros(arrival_us);
                if let (Some(observer), Some(tick)) = (&mut observer, tick)
                    && let Some(telemetry) = pilot.telemetry(tick, planner)?
                {
                    observer.handle_telemetry(telemetry, arrival);
                }
                if let Some(keep) = &mut journal_sink {
                    pilot.drain_journal(|page| keep(arrival, page));
                }
            }
            pending_orders.give_up(&mut pilot, simulation.now_us());
            let timeout_ms = if simulation.rig.judge.armed_s.is_some() {
                REST_MS + u64::from(self.robot.tick_ms)
            } else {
                ARMING_TIMEOUT_MS
            };
            let is_over = match simulation.summary().verdict() {
                Some(Outcome::Reached) if is_open_ended => simulation.summary().time_s >= timeout_s,
                Some(Outcome::Reached | Outcome::Timeout) if self.cut_link_at_s.is_some() => {
                    simulation.now_us()
                        > *ended_us.get_or_insert(simulation.now_us()) + MAX_SETTLING_US
                }
                verdict => verdict.is_some(),
            };
            let mut summary = simulation.summary();
            let may_go_on = is_open_ended
                || self.cut_link_at_s.is_none()
                    && summary.state.is_armed()
                    && claims.is_under_way();
            if is_over
                || has_left
                || !may_go_on && (simulation.resting_ms() > timeout_ms || claims.is_done())
            {
                summary.outcome = claims.outcome(summary.outcome);
                summary.unfired_ticks += unfired_on_host;
                return Ok(summary);
            }
        }
    }
}
