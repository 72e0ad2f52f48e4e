//! One robot's task: bytes in, a pilot's answer, bytes out.

use std::cell::RefCell;
use std::collections::HashMap;
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::rc::Rc;
use std::task::Poll;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use sidestep_linux::is_pseudo_terminal;
use sidestep_pilot::{Event, HostSettings, OrderError, Pilot, Tick, Ticket};
use sidestep_protocol::log::{Level, Record};
use sidestep_protocol::operator::{RobotStatus, text};
use sidestep_protocol::{Order, PilotKind, Robot, StopCause};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::sync::{Notify, oneshot};

use crate::fleet::{Fleet, Keeper, NewRobot, Watcher};
use crate::roster::Presence;

/// The maximum read for one robot before the others get their turn.
const READ_BYTES: usize = 4096;
/// Opening a port reboots many boards, which then take up to three seconds.
const SILENCE_WARNING: Duration = Duration::from_secs(4);
/// The idle timeout of a socket, which gives no error if its peer has vanished.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
/// A stop that has not been acknowledged within this gets a warning.
const STOP_OVERDUE: Duration = Duration::from_millis(500);
const MAX_LATENCY_NS: u64 = 10_000_000_000;

type Answer = Result<(), OrderError>;

/// A link's transport.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Kind {
    Port,
    /// A port that has had this robot on it before.
    ReopenedPort(Identity),
    Socket,
    /// An in-memory pipe to a controller in this process, which reports its own errors.
    Local,
}

/// What tells one robot from another.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Identity {
    pub boot: u32,
    pub name: String,
}

/// One connection to one robot.
pub(crate) struct Link {
    kind: Kind,
    state: RefCell<State>,
    /// Wakes the task when an order has been queued for sending.
    wake: Notify,
}

struct State {
    pilot: Pilot,
    journal_sink: Option<Keeper>,
    subscriber: Option<Watcher>,
    boot: Option<u32>,
    /// Its robots' address, if that is stable across a restart of either end.
    place: Option<String>,
    /// Whether its robot drives on when the host falls silent, under any pilot.
    carries_on: bool,
    status: RobotStatus,
    waiters: HashMap<Ticket, Vec<oneshot::Sender<Answer>>>,
    /// The operators' stop that has not been acknowledged, and when it was first given.
    pending_stop: Option<(Ticket, Instant)>,
    /// Whether an operator has stopped it since one last tried to arm it.
    was_last_told_to_stop: bool,
    heard: Instant,
    was_silent: bool,
    /// The arrival time of the oldest reading whose command has not been fully written.
    unsent_since: Option<Instant>,
    latency_ns: Histogram<u32>,
    /// The number of rollouts last logged.
    logged_rollouts: usize,
}

impl Link {
    /// Adds a link to the fleet. It will serve the bytes `opening` first.
    pub fn join(fleet: &Fleet, id: u32, address: &str, kind: Kind, opening: &[u8]) -> Rc<Self> {
        let terms = HostSettings {
            rules: fleet.rulebook.borrow().rules().image().clone(),
            overrides_kept_rules: fleet.settings.overrides_kept_rules,
            baud: (!matches!(kind, Kind::Socket | Kind::Local)).then_some(fleet.settings.baud),
            localising: fleet.settings.localising.clone(),
        };
        let journal_sink = (fleet.hooks.borrow_mut().find_journal_sink)(id);
        let subscriber = (fleet.hooks.borrow_mut().find_subscriber)(kind == Kind::Local);
        let new_pilot = if journal_sink.is_some() { Pilot::with_journal } else { Pilot::new };
        let mut pilot = new_pilot(rand::random(), terms);
        if subscriber.is_some() {
            pilot.watch();
        }
        pilot.handle_bytes(opening);
        let mut status = RobotStatus::default();
        (status.id, status.link) = (id, text(address));
        let latency_ns =
            Histogram::new_with_bounds(100, MAX_LATENCY_NS, 2).expect("the bounds are valid");
        let state = State {
            pilot,
            journal_sink,
            subscriber,
            boot: None,
            place: stable_address(fleet, address, &kind),
            carries_on: false,
            status,
            waiters: HashMap::new(),
            pending_stop: None,
            was_last_told_to_stop: false,
            heard: Instant::now(),
            was_silent: false,
            unsent_since: None,
            latency_ns,
            logged_rollouts: 0,
        };
        let link = Rc::new(Self { kind, state: state.into(), wake: Notify::new() });
        fleet.links.borrow_mut().insert(id, link.clone());
        link
    }

    /// Serves the robot until its stream fails, and then leaves the fleet.
    pub async fn serve(&self, fleet: &Fleet, stream: impl AsyncRead + AsyncWrite) {
        let Err(error) = self.exchange(fleet, stream).await;
        if self.kind != Kind::Local {
            log::warn!("robot {}: the link is lost: {error}", self.id());
        }
        fleet.links.borrow_mut().remove(&self.id());
        let state = &mut *self.state.borrow_mut();
        let is_back = |boot| fleet.links.borrow().values().any(|link| link.boot() == Some(boot));
        if let Some(boot) = state.boot.filter(|&boot| !is_back(boot)) {
            let is_runaway = self.kind != Kind::Local && state.drives_alone();
            let presence = if is_runaway { Presence::Runaway } else { Presence::Away };
            fleet.roster.borrow_mut().set_presence(state.status.id, boot, presence);
        }
        state.waiters.clear();
        state.drain_journal();
        (state.journal_sink, state.subscriber) = (None, None);
    }

    async fn exchange(
        &self,
        fleet: &Fleet,
        stream: impl AsyncRead + AsyncWrite,
    ) -> io::Result<std::convert::Infallible> {
        let (mut reader, mut writer) = tokio::io::split(stream);
        let mut buffer = [0; READ_BYTES];
        let mut watchdog = tokio::time::interval(SILENCE_WARNING / 4);

        loop {
            let has_output = !self.state.borrow().pilot.outgoing().is_empty();
            let write = poll_fn(|context| {
                Pin::new(&mut writer).poll_write(context, self.state.borrow().pilot.outgoing())
            });
            tokio::select! {
                biased;
                written = write, if has_output => self.state.borrow_mut().sent(written?),
                _ = watchdog.tick() => self.check_silence(fleet)?,
                () = self.wake.notified() => {}
                length = reader.read(&mut buffer) => match length? {
                    0 => return Err(ErrorKind::UnexpectedEof.into()),
                    length => {
                        let tick = self.state.borrow_mut().received(fleet, &buffer[..length]);
                        // Send the answer before yielding to other robots.
                        if let Some(written) = try_now(&mut writer, &self.state).await {
                            self.state.borrow_mut().sent(written?);
                        }
                        if let Some(tick) = tick {
                            self.state.borrow_mut().show(fleet, tick);
                        }
                        tokio::task::yield_now().await;
                    }
                },
            }
            self.state.borrow_mut().report(fleet, &self.kind);
            self.state.borrow_mut().drain_journal();
        }
    }

    /// Warns once of each silence, and closes a dead socket.
    fn check_silence(&self, fleet: &Fleet) -> io::Result<()> {
        let silence = self.state.borrow().heard.elapsed();
        if self.kind == Kind::Socket && (silence > IDLE_TIMEOUT || self.is_replaced(fleet)) {
            return Err(ErrorKind::TimedOut.into());
        }
        let is_silent = silence > SILENCE_WARNING && self.kind != Kind::Local;
        if !std::mem::replace(&mut self.state.borrow_mut().was_silent, is_silent) && is_silent {
            log::warn!(
                "robot {} is silent: check its power, its cable and the baud rate",
                self.id()
            );
        }
        Ok(())
    }

    /// Whether it has a robot that would outlive the daemon. One in this process ends too.
    pub fn must_confirm_last_stop(&self) -> bool {
        self.kind != Kind::Local && self.state.borrow().pilot.latest().is_some()
    }

    /// Whether a stop should have been acknowledged by now.
    pub fn is_stop_overdue(&self) -> bool {
        self.state.borrow().pending_stop.is_some_and(|(_, since)| since.elapsed() > STOP_OVERDUE)
    }

    pub fn was_last_told_to_stop(&self) -> bool {
        self.state.borrow().was_last_told_to_stop
    }

    /// Its robot's number.
    pub fn id(&self) -> u32 {
        self.state.borrow().status.id
    }

    /// The boot ID of its robot, once that has answered the handshake.
    pub fn boot(&self) -> Option<u32> {
        self.state.borrow().boot
    }

    /// Its robot's identity, once that has answered the handshake.
    pub fn identity(&self) -> Option<Identity> {
        Some(Identity { boot: self.boot()?, name: self.state.borrow().status.name.as_str().into() })
    }

    /// Whether its robot has gone silent here, and has reconnected on another link.
    fn is_replaced(&self, fleet: &Fleet) -> bool {
        let is_successor = |link: &Rc<Self>| {
            link.id() > self.id() && link.boot().is_some() && link.boot() == self.boot()
        };
        self.state.borrow().heard.elapsed() > SILENCE_WARNING / 4
            && fleet.links.borrow().values().any(is_successor)
    }

    /// Queues an order. The receiver gets its result, or is dropped if the link is lost.
    pub fn order(&self, order: Order) -> (Ticket, oneshot::Receiver<Answer>) {
        let (sender, receiver) = oneshot::channel();
        let state = &mut *self.state.borrow_mut();
        let (is_stop, mut waiters, mut since) =
            (order == Order::Stop, vec![sender], Instant::now());
        if is_stop || order == Order::Arm {
            state.was_last_told_to_stop = is_stop;
        }
        // Anyone may send stops, so each replaces the last, or they could queue up without bound.
        if let Some((earlier, first_given)) = state.pending_stop.take_if(|_| is_stop) {
            state.pilot.cancel(earlier);
            waiters.extend(state.waiters.remove(&earlier).into_iter().flatten());
            waiters.retain(|waiter| !waiter.is_closed());
            since = first_given;
        }
        let ticket = state.pilot.order(order);
        state.pending_stop = is_stop.then_some((ticket, since)).or(state.pending_stop);
        state.waiters.insert(ticket, waiters);
        self.wake.notify_one();
        (ticket, receiver)
    }

    /// Withdraws an unanswered order, so that it cannot take effect later, unless it is a stop.
    pub fn give_up(&self, ticket: Ticket) {
        let state = &mut *self.state.borrow_mut();
        let is_stop = state.pending_stop.is_some_and(|(stop, _)| stop == ticket);
        if !is_stop && state.waiters.remove(&ticket).is_some() {
            state.pilot.cancel(ticket);
        }
    }

    pub fn status(&self) -> RobotStatus {
        let state = self.state.borrow();
        let latency_us = |quantile: f64| state.latency_ns.value_at_quantile(quantile) as f32 * 1e-3;
        let mut status = state.status.clone();
        (status.reading, status.bad_frames) =
            (state.pilot.latest().copied(), state.pilot.bad_frames());
        status.silent_ms = state.heard.elapsed().as_millis().try_into().unwrap_or(u32::MAX);
        if !state.latency_ns.is_empty() {
            (status.latency_us_p50, status.latency_us_p99) = (latency_us(0.5), latency_us(0.99));
        }
        status
    }
}

fn stable_address(fleet: &Fleet, address: &str, kind: &Kind) -> Option<String> {
    match kind {
        Kind::Socket => {
            Some(format!("{} {}", address.rsplit_once(':')?.0, fleet.settings.listen?.port()))
        }
        Kind::Local => Some(address.into()),
        _ if is_pseudo_terminal(address) => None,
        _ => Some(std::path::absolute(address).ok()?.display().to_string()),
    }
}

/// Writes what the stream will take without waiting.
async fn try_now(
    writer: &mut (impl AsyncWrite + Unpin),
    state: &RefCell<State>,
) -> Option<io::Result<usize>> {
    poll_fn(|context| {
        let state = state.borrow();
        let outgoing = Some(state.pilot.outgoing()).filter(|bytes| !bytes.is_empty());
        match outgoing.map(|bytes| Pin::new(&mut *writer).poll_write(context, bytes)) {
            Some(Poll::Ready(written)) => Poll::Ready(Some(written)),
            _ => Poll::Ready(None),
        }
    })
    .await
}

impl State {
    fn received(&mut self, fleet: &Fleet, bytes: &[u8]) -> Option<Tick> {
        let arrival = Instant::now();
        self.pilot.handle_bytes(bytes);
        let tick = fleet.unless_failed(self.pilot.answer(&mut *fleet.rulebook.borrow_mut()))?;
        (self.heard, self.status.location, self.status.mission) =
            (arrival, Some(tick.location), tick.mission);
        if tick.is_commanded {
            self.status.commands += 1;
            self.unsent_since.get_or_insert(arrival);
        }
        self.log_rollouts(&tick);
        (fleet.hooks.borrow_mut().watch)(&tick);
        Some(tick)
    }

    /// Publishes a tick. Call it before another robot's tick replaces this one's rollouts.
    fn show(&mut self, fleet: &Fleet, tick: Tick) {
        let Some(subscriber) = &mut self.subscriber else { return };
        let took = self.heard.elapsed();
        let telemetry = self.pilot.telemetry(tick, &mut *fleet.rulebook.borrow_mut());
        if let Some(telemetry) = fleet.unless_failed(telemetry) {
            subscriber(self.status.id, telemetry, took);
        }
    }

    /// Logs every tick's count for debugging, and otherwise one that has changed fourfold.
    fn log_rollouts(&mut self, &Tick { rollouts, reading, .. }: &Tick) {
        if rollouts == 0 {
            return;
        }
        let has_changed =
            rollouts.max(self.logged_rollouts) >= 4 * rollouts.min(self.logged_rollouts);
        if has_changed {
            self.logged_rollouts = rollouts;
        }
        let level = if has_changed { log::Level::Info } else { log::Level::Debug };
        let (id, tick) = (self.status.id, reading.stamp.sequence);
        log::log!(level, "robot {id}: {rollouts} rollouts on tick {tick}");
    }

    fn sent(&mut self, count: usize) {
        self.pilot.handle_sent(count);
        if let Some(since) = self.unsent_since.take_if(|_| self.pilot.outgoing().is_empty()) {
            self.latency_ns.saturating_record(since.elapsed().as_nanos() as u64);
        }
    }

    fn drain_journal(&mut self) {
        self.pilot.drain_journal(|page| self.journal_sink.iter_mut().for_each(|keep| keep(page)));
    }

    /// Whether its robot's last reading had it driving with no need of a host.
    fn drives_alone(&self) -> bool {
        self.pilot.latest().is_some_and(|reading| {
            reading.state == sidestep_protocol::State::Driving
                && (self.carries_on || reading.pilot == PilotKind::Onboard)
        })
    }

    fn greet(&mut self, fleet: &Fleet, kind: &Kind, boot: u32, robot: &Robot) {
        let mut former_boot = self.boot.replace(boot);
        (self.status.location, self.status.mission) = (None, None);
        (self.status.name, self.carries_on) = (text(&printable(&robot.name)), robot.link.carry_on);
        // Device names are assigned in plug-in order, so an order must not follow the name.
        if let (Kind::ReopenedPort(former), None) = (kind, former_boot) {
            former_boot = Some(former.boot);
            let is_known = fleet.roster.borrow().get(boot).is_some();
            if former.name != self.status.name.as_str() || former.boot != boot && is_known {
                let port = &self.status.link;
                log::warn!("{port} now leads to another robot, which is being stopped");
                self.status.id = fleet.renumber(self.status.id);
                self.pilot.order(Order::Stop);
            }
        }
        let stopped = sidestep_protocol::State::Stopped(StopCause::Ordered);
        let new_robot = NewRobot {
            id: self.status.id,
            boot,
            name: &robot.name,
            place: self.place.as_deref(),
            former_boot,
            link_is_stopped: self.was_last_told_to_stop,
            reports_stopped: self.pilot.latest().is_some_and(|it| it.state == stopped),
        };
        let RobotStatus { id, name, link, .. } = &self.status;
        log::info!("robot {id}: `{name}` is connected on {link}");
        for order in fleet.greet(&new_robot) {
            self.pilot.order(order);
        }
    }

    /// Logs the pilot's events, and sends results to their waiters.
    fn report(&mut self, fleet: &Fleet, kind: &Kind) {
        while let Some(event) = self.pilot.poll_event() {
            let id = self.status.id;
            match event {
                Event::Connected { boot, robot } => self.greet(fleet, kind, boot, &robot),
                Event::State(state) => log::info!("robot {id}: {state}"),
                Event::Mission(mission) => log::info!("robot {id}: {mission}"),
                Event::Refused(mismatch) => log::error!("robot {id} is refused: {mismatch}"),
                Event::Log(record) => forward_log(id, &record),
                Event::Uploaded(Ok(())) => {
                    log::info!("robot {id}: its onboard rules now match the host's")
                }
                Event::Uploaded(Err(error)) => {
                    log::warn!("robot {id} keeps its own onboard rules: {error}")
                }
                Event::Done(ticket, result) => {
                    self.pending_stop.take_if(|(stop, _)| *stop == ticket);
                    let waiters = self.waiters.remove(&ticket).unwrap_or_default();
                    if let (Err(error), []) = (result, &waiters[..]) {
                        log::warn!("robot {id}: an order failed: {error}");
                    }
                    waiters.into_iter().for_each(|waiter| waiter.send(result).unwrap_or(()));
                }
            }
        }
    }
}

/// A robot's text, with terminal control characters removed.
fn printable(words: &str) -> String {
    words.replace(char::is_control, " ")
}

/// Copies a line of a robot's log to ours.
fn forward_log(id: u32, &Record { level, dropped, ref text, .. }: &Record) {
    if dropped > 0 {
        log::warn!("robot {id} dropped {dropped} lines of its log");
    }
    let level = match level {
        Level::Error => log::Level::Error,
        Level::Warning => log::Level::Warn,
        _ => log::Level::Info,
    };
    log::log!(level, "robot {id} says: {}", printable(text));
}
