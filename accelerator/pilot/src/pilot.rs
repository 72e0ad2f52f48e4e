//! The handshake, and the answer to each reading.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::num::NonZeroU32;

use sidestep_fuzzy::DeviceError;
use sidestep_protocol::log::Record;
use sidestep_protocol::{
    Channel, Deframer, Footprint, FrameError, Location, MissionStatus, Order, PilotKind, Reading,
    Robot, Sensor, State, ToHost, ToRobot, Twist, Upload, encode, scans,
};

use crate::journal::PAGE_BYTES;
use crate::orders::Orders;
use crate::peer::{HeldRules, Peer};
use crate::{
    Entry, HostSettings, Localising, Mismatch, OrderError, Plan, Planner, Telemetry, TickBudget,
    Ticket,
};

/// The most bytes that wait for a link that has stalled. Frames that do not fit are dropped.
const OUTBOX_BYTES: usize = 2048;

/// What a pilot made of one reading.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tick {
    /// The reading.
    pub reading: Reading,
    /// Whether a command answers it.
    pub is_commanded: bool,
    /// The velocity in that, unless it is left to the robot's own rules.
    pub command: Option<Twist>,
    /// The robot's outline.
    pub footprint: Footprint,
    /// Whether some order had still to be carried out when the reading was taken.
    pub orders_waiting: bool,
    /// How many rollouts chose the command.
    pub rollouts: usize,
    /// Whether no rule fired on the host, for a robot that is driving. It is false if the reading
    /// reports the same of the onboard rules, so that no tick is counted twice.
    pub is_unfired: bool,
    /// Where the robot is in the world.
    pub location: Location,
    /// How its mission stands, if it has one.
    pub mission: Option<MissionStatus>,
}

/// Something that a person may want to know.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// The handshake is done: for the first time, or after the robot restarted.
    Connected {
        /// Its boot ID.
        boot: u32,
        /// Its description.
        robot: Box<Robot>,
    },
    /// The robot's state has changed to this.
    State(State),
    /// Its mission has begun, gone on to another waypoint, or changed its state.
    Mission(MissionStatus),
    /// The handshake is refused. The robot will be sent nothing but stops.
    Refused(Mismatch),
    /// A line of the robot's log.
    Log(Record),
    /// The robot held other rules than ours, and this is how replacing them went.
    Uploaded(Result<(), OrderError>),
    /// An order has been carried out, or has failed.
    Done(Ticket, Result<(), OrderError>),
}

/// The host's side of one robot's link.
pub struct Pilot {
    session: u32,
    settings: HostSettings,
    deframer: Deframer,
    peer: Option<Peer>,
    latest: Option<Reading>,
    unanswered: bool,
    orders: Orders,
    upload: Option<Ticket>,
    outbox: Vec<u8>,
    events: VecDeque<Event>,
    mismatch: Option<Mismatch>,
    bad_frames: u64,
    /// The journal's current page, if one is kept.
    journal: Option<Vec<u8>>,
    is_watched: bool,
}

impl Pilot {
    /// A pilot whose `session` must differ from that of the robot's last host.
    pub fn new(session: NonZeroU32, settings: HostSettings) -> Self {
        Self {
            session: session.get(),
            settings,
            deframer: Deframer::new(),
            peer: None,
            latest: None,
            unanswered: false,
            orders: Orders::default(),
            upload: None,
            outbox: Vec::with_capacity(OUTBOX_BYTES),
            events: VecDeque::new(),
            mismatch: None,
            bad_frames: 0,
            journal: None,
            is_watched: false,
        }
    }

    /// Like [`Self::new`], but it keeps a journal, and for that asks a lidar for its whole scans.
    /// Call [`Self::drain_journal`] after any other call.
    pub fn with_journal(session: NonZeroU32, settings: HostSettings) -> Self {
        let HostSettings { ref rules, overrides_kept_rules, baud, ref localising } = settings;
        let mut journal = Some(Vec::with_capacity(PAGE_BYTES));
        Entry::Began { session, rules: rules.to_vec(), overrides_kept_rules, baud }
            .write_to(&mut journal);
        if let Some(Localising { map, searches_at_once, .. }) = localising {
            let map = map.as_ref().map(|map| Cow::Borrowed(map.cells()));
            Entry::Localises { map, searches_at_once: *searches_at_once }.write_to(&mut journal);
        }
        Self { journal, ..Self::new(session, settings) }
    }

    /// Passes the journal's [entries](Entry) since the last call to `keep`, if there are any.
    pub fn drain_journal(&mut self, keep: impl FnOnce(&[u8])) {
        if let Some(page) = self.journal.as_mut().filter(|page| !page.is_empty()) {
            keep(page);
            page.clear();
        }
    }

    /// Has it ask a lidar for whole scans, and keep them for [`Self::telemetry`].
    pub fn watch(&mut self) {
        self.is_watched = true;
    }

    /// The telemetry of the `tick` that `planner` has just answered. Tracing rollouts takes time,
    /// so send the answer first.
    pub fn telemetry(
        &mut self,
        tick: Tick,
        planner: &mut impl Planner,
    ) -> Result<Option<Telemetry>, DeviceError> {
        let Some(Peer { memory, outlook, .. }) = &mut self.peer else { return Ok(None) };
        let returns = match (memory.scans.newest.take(), &memory.robot.sensor) {
            (Some(scan), Sensor::Lidar(lidar)) => scan.returns(lidar),
            _ => Vec::new(),
        };
        let mut paths = if tick.rollouts > 0 { planner.paths(memory)? } else { Vec::new() };
        let (world, odometry) = (tick.location.pose.frame(), tick.reading.pose.frame());
        paths
            .iter_mut()
            .flatten()
            .for_each(|point| *point = odometry.to_outer(world.to_inner(*point)));
        let (robot, outlook) = (memory.robot.clone(), outlook.take());
        Ok(Some(Telemetry { tick, robot, outlook, returns, paths }))
    }

    /// Takes bytes from the robot, in pieces of any size.
    pub fn handle_bytes(&mut self, mut bytes: &[u8]) {
        Entry::Received(bytes).write_to(&mut self.journal);
        while let Some(frame) = self.deframer.next_frame(&mut bytes) {
            if let Ok(frame) = frame
                && frame.is_on(Channel::Log)
                && let Ok(record) = frame.decode()
            {
                self.events.push_back(Event::Log(record));
                continue;
            }
            if let Ok((head, beams)) = frame.and_then(scans::unpack) {
                if let Some(peer) = &mut self.peer {
                    peer.memory.scans.handle_chunk(head, beams);
                }
                continue;
            }
            match frame.and_then(|frame| frame.decode()) {
                Ok(ToHost::Welcome { boot, robot }) => self.handle_welcome(boot, robot),
                Ok(ToHost::Reading(reading)) => self.handle_reading(reading),
                Err(FrameError::Version(version)) => self.refuse(Mismatch::Version(version)),
                _ => self.bad_frames += 1,
            }
        }
    }

    fn refuse(&mut self, mismatch: Mismatch) {
        if self.mismatch.replace(mismatch) != Some(mismatch) {
            self.events.push_back(Event::Refused(mismatch));
        }
        self.orders.abandon(mismatch.into());
    }

    fn handle_welcome(&mut self, boot: u32, robot: Robot) {
        if self.peer.as_ref().is_some_and(|peer| peer.boot == boot) {
            return;
        }
        self.forget_peer();
        self.mismatch = None;
        self.peer = Some(Peer::new(boot, &robot, &self.settings));
        let checked = self.settings.check(&robot);
        self.events.push_back(Event::Connected { boot, robot: Box::new(robot) });
        if let Err(mismatch) = checked {
            self.refuse(mismatch);
        }
    }

    fn forget_peer(&mut self) {
        if self.peer.take().is_some() {
            self.orders.abandon(OrderError::Restarted);
        }
    }

    fn handle_reading(&mut self, reading: Reading) {
        // A reading that does not carry our session may be from a robot that restarted with the
        // same boot ID, so its number says nothing.
        let is_old = |latest: Reading| {
            latest.stamp.boot == reading.stamp.boot && !reading.stamp.is_after(latest.stamp)
        };
        if reading.session == self.session && self.latest.is_some_and(is_old) {
            return;
        }
        if reading.session != self.session
            && self.latest.is_some_and(|latest| latest.session == self.session)
        {
            self.forget_peer();
        }
        if self.latest.map(|latest| latest.state) != Some(reading.state) {
            self.events.push_back(Event::State(reading.state));
        }
        (self.latest, self.unanswered) = (Some(reading), true);
    }

    /// Answers the newest reading, if it is new. Older ones that came with it get no answer.
    pub fn answer(&mut self, planner: &mut impl Planner) -> Result<Option<Tick>, DeviceError> {
        let Some(reading) = self.latest.filter(|_| std::mem::take(&mut self.unanswered)) else {
            return Ok(None);
        };
        let waiting = self.outbox.len();
        let tick = self.respond(reading, planner)?;
        let grant = TickBudget {
            has_map: self.peer.as_ref().is_some_and(|peer| peer.memory.slot.is_some()),
            rollouts: tick.map_or(0, |tick| tick.rollouts),
        };
        Entry::Answered { grant, frames: &self.outbox[waiting..] }.write_to(&mut self.journal);
        Ok(tick)
    }

    fn respond(
        &mut self,
        reading: Reading,
        planner: &mut impl Planner,
    ) -> Result<Option<Tick>, DeviceError> {
        let knows_us =
            |peer: &&mut Peer| peer.boot == reading.stamp.boot && reading.session == self.session;
        let Some(peer) = self.peer.as_mut().filter(knows_us) else {
            self.send(&ToRobot::Hello { session: self.session });
            return Ok(None);
        };
        let is_accepted = self.mismatch.is_none();
        let image = planner.rules_for(&peer.memory.robot).unwrap_or(&self.settings.rules);
        let rules = peer.compare_rules(&reading, image);
        if is_accepted && rules == HeldRules::ToReplace {
            self.upload = Some(self.orders.upload(image));
        }
        let may_move = peer.handle_reading(&reading);
        let localising = self.settings.localising.as_ref().filter(|_| is_accepted);
        peer.localise(&reading, localising)?;
        if peer.memory.localiser.poll_slip() && reading.state.is_armed() {
            self.orders.push(Order::StopSlipping);
        }

        // A disarmed robot gets commands too, so that its first armed tick already has one.
        let steers = is_accepted && reading.pilot == PilotKind::Host;
        let maps = steers && planner.keeps_a_map();
        let needs_scans = steers && planner.needs_scans();
        let before = peer.memory.missions.status();
        reading.ack.inspect(|&ack| self.orders.acknowledge(ack));
        let aim = peer.pursue(&reading, &mut self.orders, !maps);
        let (location, mission) = (peer.memory.localiser.location(), peer.memory.missions.status());
        let stage = |it: MissionStatus| (it.number, it.state, it.index);
        self.events.extend(
            mission.filter(|&now| before.map(stage) != Some(stage(now))).map(Event::Mission),
        );

        let plans = maps || steers && rules != HeldRules::Kept;
        let plan = plans.then(|| planner.plan(&mut peer.memory, &reading)).transpose()?;
        let plan = peer.memory.missions.manual(&reading).map(Plan::from).or(plan);
        let steers = steers || plan.is_some();
        peer.outlook = plan.and_then(|plan| plan.outlook);
        let footprint = peer.memory.robot.footprint;

        // A request for scans goes first if the planner needs them, and otherwise last.
        peer.memory.scans.are_watched = self.is_watched;
        let is_shown =
            is_accepted && (localising.is_some() || self.is_watched || self.journal.is_some());
        let asks_for_scans = (needs_scans || is_shown) && peer.is_scan_request_due();
        if asks_for_scans && needs_scans {
            self.request_scans();
        }
        let orders_waiting = self.repeat_order(&reading, may_move);
        if let Some(new) = aim {
            self.send(&ToRobot::Aim {
                session: self.session,
                reading: reading.stamp,
                old: reading.goal,
                new,
            });
        }
        if steers {
            self.send(&match plan {
                Some(Plan { twist, .. }) => ToRobot::Command { reading: reading.stamp, twist },
                // The tick is left to the robot's own rules.
                None => ToRobot::Proceed { reading: reading.stamp },
            });
        }
        if asks_for_scans && !needs_scans {
            self.request_scans();
        }
        Ok(Some(Tick {
            reading,
            is_commanded: steers,
            command: plan.map(|plan| plan.twist),
            footprint,
            orders_waiting,
            rollouts: plan.map_or(0, |plan| plan.rollouts),
            is_unfired: plan.is_some_and(|plan| plan.is_unfired)
                && reading.state == State::Driving
                && !reading.unfired,
            location,
            mission,
        }))
    }

    fn request_scans(&mut self) {
        let baud = self.settings.baud.unwrap_or(u32::MAX);
        self.send(&ToRobot::Scans { session: self.session, baud });
    }

    /// Sends the oldest order that waits, if it is for the robot, and says whether there is one.
    fn repeat_order(&mut self, reading: &Reading, may_move: bool) -> bool {
        let Some((id, order)) = self.orders.current() else { return false };
        let is_due = match order {
            Order::Arm | Order::Spin(_) => may_move,
            Order::Mission(_) | Order::Locate(_) | Order::Steer(_) => false,
            _ => true,
        };
        if is_due {
            self.send(&ToRobot::Order { session: self.session, id, reading: reading.stamp, order });
        }
        true
    }

    /// Queues an order. A stop goes out at once, ahead of all others, and overrules any arming.
    pub fn order(&mut self, order: Order) -> Ticket {
        let (is_stop, waiting) = (order == Order::Stop, self.outbox.len());
        if let (Order::Upload(Upload::Commit { keep: true, .. }), Some(peer)) =
            (&order, &mut self.peer)
        {
            peer.may_use_kept_rules = true;
        }
        let ticket = self.orders.push(order.clone());
        if let Some(mismatch) = self.mismatch {
            self.orders.abandon(mismatch.into());
        }
        if is_stop && let Some((id, order)) = self.orders.current() {
            let reading = self.latest.map(|latest| latest.stamp).unwrap_or_default();
            self.send(&ToRobot::Order { session: self.session, id, reading, order });
        }
        Entry::Ordered { order, frames: &self.outbox[waiting..] }.write_to(&mut self.journal);
        ticket
    }

    /// Stops repeating an order that nobody waits for any more.
    pub fn cancel(&mut self, ticket: Ticket) {
        self.orders.cancel(ticket);
        Entry::Cancelled(ticket).write_to(&mut self.journal);
    }

    fn send(&mut self, message: &ToRobot) {
        let frame = encode(message);
        if self.outbox.len() + frame.len() <= OUTBOX_BYTES {
            self.outbox.extend_from_slice(&frame);
        }
    }

    /// The bytes that wait to go to the robot.
    pub fn outgoing(&self) -> &[u8] {
        &self.outbox
    }

    /// Notes that the first `count` of the outgoing bytes have gone.
    pub fn handle_sent(&mut self, count: usize) {
        self.outbox.drain(..count);
        if count > 0 {
            Entry::Sent { left: self.outbox.len() }.write_to(&mut self.journal);
        }
    }

    /// The next event. Call it until it gives `None`, after any other call.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front().or_else(|| {
            let (ticket, result) = self.orders.poll_result()?;
            Some(if self.upload == Some(ticket) {
                Event::Uploaded(result)
            } else {
                Event::Done(ticket, result)
            })
        })
    }

    /// The newest reading.
    pub fn latest(&self) -> Option<&Reading> {
        self.latest.as_ref()
    }

    /// How many frames were damaged or unknown.
    pub fn bad_frames(&self) -> u64 {
        self.bad_frames
    }
}
