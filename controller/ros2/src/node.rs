//! The thread that carries messages between DDS, the bridge and the host.

use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use sidestep_linux::Watchdog;
use sidestep_protocol::{Order, Twist};
use sidestep_ros_messages::{Diagnostics, Kind, Report, TfTopic, write};

use crate::bridge::{Bridge, TopicRole};
use crate::command_publisher::CommandPublisher;
use crate::dds::{Participant, Qos, Writer};
use crate::graph::{COMMANDS, Graph};
use crate::subscription::Subscription;
use crate::watchdog::{self, heartbeat};
use crate::{Duty, Network, RosError, Topic, Topics};

/// How often the topics and the host are polled, and how often the ROS graph is checked.
const POLL: Duration = Duration::from_millis(2);
const GRAPH_INTERVAL: Duration = Duration::from_millis(200);
/// Discovery takes a moment, so nothing is reported missing until this long has passed.
const WARN_AFTER: Duration = Duration::from_secs(5);
/// Nor until it has been missing for this long, since each step of a start waits for the last.
const MIN_MISSING: Duration = Duration::from_secs(2);

type Thread = JoinHandle<Result<(), RosError>>;

/// A controller that runs for a ROS 2 robot. Dropping it stops the robot, and waits for that.
///
/// The program must implement the subcommand [`WATCHDOG_COMMAND`](crate::WATCHDOG_COMMAND).
pub struct Node(Option<(Sender<()>, Thread)>);

impl Node {
    /// Joins the domain, and starts to look for the robot. Neither `host` nor `give`, which takes an order
    /// for the host and says whether there was room, may block.
    pub fn start(
        network: Network,
        topics: Topics,
        duty: Duty,
        host: impl Read + Write + Send + 'static,
        give: impl Fn(Order) -> bool + Send + 'static,
    ) -> Result<Self, RosError> {
        if !network.is_local {
            log::info!("looking in domain {} on every network of this machine", network.domain);
        }
        let (event_loop, (keep_on, is_over)) = (EventLoop::new(network, topics, duty)?, channel());
        Ok(Self(Some((keep_on, std::thread::spawn(move || event_loop.run(host, give, &is_over))))))
    }

    /// Whether it has failed. [`Self::finish`] then says why.
    pub fn has_failed(&self) -> bool {
        self.0.as_ref().is_none_or(|(_, thread)| thread.is_finished())
    }

    /// Stops the robot, and leaves the domain.
    pub fn finish(mut self) -> Result<(), RosError> {
        let ended = self.join().expect("only this and a drop end it");
        ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    fn join(&mut self) -> Option<std::thread::Result<Result<(), RosError>>> {
        let (keep_on, thread) = self.0.take()?;
        drop(keep_on);
        Some(thread.join())
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.join();
    }
}

struct EventLoop {
    publisher: Option<CommandPublisher>,
    /// There are neither of these in shadow mode.
    watchdog: Option<Watchdog>,
    diagnostics: Option<Writer>,
    subscriptions: Vec<(TopicRole, Subscription)>,
    dds: Participant,
    bridge: Bridge,
    network: Network,
    topics: Topics,
    duty: Duty,
    /// Whether the robot has ever had all that a drive needs.
    was_ready: bool,
    /// What is missing, and since when, unless a warning has said so.
    missing: (String, Option<Duration>),
    has_other_publisher: bool,
}

/// Sensors often publish best-effort, which a reliable subscriber would not match.
fn subscriptions(topics: &Topics, duty: &Duty) -> Vec<(TopicRole, Subscription)> {
    use Qos::{BestEffort, Latched, Reliable};
    let mut subscriptions = Vec::new();
    let mut add = |role, topic: &Topic, kinds, how| {
        subscriptions.push((role, Subscription::new(topic, kinds, how)))
    };
    for (index, topic) in topics.ranges.iter().enumerate() {
        add(TopicRole::Ranges(index), topic, &Kind::RANGES[..], BestEffort);
    }
    add(TopicRole::Odometry, &topics.odometry, &[Kind::Odometry], BestEffort);
    if let Some(topic) = &topics.gyro {
        add(TopicRole::Gyro, topic, &[Kind::Imu], BestEffort);
    }
    for topic in topics.all_transforms() {
        let tf = TfTopic::named(&topic.to_string());
        let qos = if tf.is_static() { Latched } else { BestEffort };
        add(TopicRole::Transforms(tf), &topic, &[Kind::Transforms], qos);
    }
    match &duty.input {
        Some(input) => add(TopicRole::Extra, input, &COMMANDS, BestEffort),
        None => {
            add(TopicRole::Extra, &topics.goals, &[Kind::Goal], Reliable);
            add(TopicRole::Extra, &topics.routes, &[Kind::Route], Reliable);
        }
    }
    if duty.has_map {
        add(TopicRole::Extra, &topics.initial_pose, &[Kind::InitialPose], Reliable);
    }
    // A simulator sends the time with what it sensed then, so a tick should see both or neither.
    add(TopicRole::Extra, &topics.clock, &[Kind::Clock], BestEffort);
    subscriptions.reverse();
    subscriptions
}

/// Stops the robot after an error or a panic, while the DDS participant still exists.
impl Drop for EventLoop {
    fn drop(&mut self) {
        self.stop();
    }
}

impl EventLoop {
    fn new(network: Network, topics: Topics, duty: Duty) -> Result<Self, RosError> {
        let start_watchdog = || watchdog::start(network, &topics.commands);
        let dds = Participant::join(network)?;
        let open_diagnostics = || dds.writer(&topics.diagnostics, Kind::Diagnostics, Qos::Reliable);
        Ok(Self {
            publisher: None,
            subscriptions: subscriptions(&topics, &duty),
            watchdog: (!duty.is_shadow).then(start_watchdog).transpose()?,
            diagnostics: (!duty.is_shadow).then(open_diagnostics).transpose()?,
            dds,
            bridge: Bridge::new(duty.clone(), topics.ranges.clone(), rand::random()),
            network,
            topics,
            duty,
            was_ready: false,
            missing: Default::default(),
            has_other_publisher: false,
        })
    }

    fn run(
        mut self,
        host: impl Read + Write,
        give: impl Fn(Order) -> bool,
        is_over: &Receiver<()>,
    ) -> Result<(), RosError> {
        self.serve(host, give, is_over)?;
        if self.stop() { Ok(()) } else { Err(RosError::MissedStop) }
    }

    /// Publishes the final stop, and returns whether the robot is known to be stopping. If not, the
    /// watchdog tries once more.
    fn stop(&mut self) -> bool {
        let Some((mut publisher, mut watchdog)) = self.publisher.take().zip(self.watchdog.take())
        else {
            return true;
        };
        publisher.stop();
        watchdog.feed(heartbeat(&publisher, false)).unwrap_or(());
        !publisher.may_be_moving
    }

    fn serve(
        &mut self,
        mut host: impl Read + Write,
        give: impl Fn(Order) -> bool,
        is_over: &Receiver<()>,
    ) -> Result<(), RosError> {
        let (start, mut next_look, mut buffer) = (Instant::now(), Duration::ZERO, [0; 4096]);
        while is_over.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
            if start.elapsed() >= next_look {
                self.check_graph(start.elapsed())?;
                next_look = start.elapsed() + GRAPH_INTERVAL;
            }
            let bridge = &mut self.bridge;
            bridge.handle_time(start.elapsed());
            for (role, subscription) in &mut self.subscriptions {
                subscription.read(|message| bridge.handle_message(*role, message));
            }
            if let Ok(length) = host.read(&mut buffer) {
                bridge.handle_bytes(&buffer[..length]);
            }
            let can_stop = self.publisher.as_ref().is_some_and(|it| it.is_acknowledged);
            let lacks_gyro =
                |(role, it): &(_, Subscription)| *role == TopicRole::Gyro && !it.has_messages;
            if !(self.duty.is_shadow || can_stop)
                || self.duty.needs_gyro && self.subscriptions.iter().any(lacks_gyro)
            {
                continue;
            }
            let command = bridge.poll_command()?;
            if let (Some(publisher), Some(watchdog)) = (&mut self.publisher, &mut self.watchdog) {
                let (stamp, frame) = bridge.header();
                publisher.stamp = stamp;
                frame.clone_into(&mut publisher.frame);
                let will_move = command.is_some_and(|twist| twist != Twist::ZERO);
                watchdog.feed(heartbeat(publisher, will_move)).map_err(RosError::Watchdog)?;
                command.into_iter().for_each(|twist| publisher.publish(twist));
            }
            bridge.poll_orders(&give);
            // As on a UART, bytes that the host does not accept are lost.
            host.write_all(&bridge.poll_transmit()).unwrap_or(());
            bridge.poll_diagnostics().iter().for_each(|report| self.report(report));
        }
        Ok(())
    }

    fn report(&self, report: &Report) {
        if let Some(writer) = &self.diagnostics {
            writer.write(write::diagnostics(self.bridge.header().0, &self.duty.robot.name, report));
        }
    }

    /// Checks the ROS graph, opens any topics that are now possible, and reports what is missing.
    fn check_graph(&mut self, waited: Duration) -> Result<(), RosError> {
        let graph = self.dds.graph();
        for (_, subscription) in &mut self.subscriptions {
            subscription.open(&self.dds, &graph)?;
        }
        self.bridge
            .handle_clock_publisher(graph.published(&self.topics.clock, &[Kind::Clock]).is_some());
        // A robot's listener for twists may be found a little after its others.
        if let Some(topic) = graph.car_like(&self.topics.commands, self.duty.input.as_ref())
            && (Some(topic) == self.duty.input.as_ref() || !self.was_ready && waited >= WARN_AFTER)
        {
            return Err(RosError::CarLike(topic.to_string()));
        }
        let unheard = self.find_subscriber(&graph)?;
        if self.bridge.is_ready() && !std::mem::replace(&mut self.was_ready, true) {
            self.mention_absent_gyro(&graph);
        }
        let missing = if self.was_ready { unheard } else { self.explain_wait(&graph, unheard) };
        if !self.was_ready && self.duty.timeout.is_some_and(|timeout| waited >= timeout) {
            let slow = || "the robot's topics, or its /clock, are too slow to start a drive".into();
            return Err(RosError::Absent(missing.unwrap_or_else(slow)));
        }
        let missing = missing.unwrap_or_default();
        if missing != self.missing.0 {
            self.missing = (missing, Some(waited));
        }
        let (missing, since) = &mut self.missing;
        if !missing.is_empty() && (self.was_ready || waited >= WARN_AFTER) {
            if since.take_if(|since| self.was_ready || waited >= *since + MIN_MISSING).is_some() {
                log::warn!("{missing}");
            }
            if !self.was_ready && since.is_none() {
                self.report(&Diagnostics::waiting(&self.missing.0));
            }
        }
        Ok(())
    }

    fn mention_absent_gyro(&self, graph: &Graph) {
        let is_absent = |topic: &&Topic| graph.published(topic, &[Kind::Imu]).is_none();
        if let Some(topic) = self.topics.gyro.as_ref().filter(is_absent) {
            let (absence, odometry) =
                (graph.explain_silence(topic, &[Kind::Imu]), &self.topics.odometry);
            log::info!("{absence}, so the heading is that of {odometry}, as the scans correct it");
        }
    }

    /// Opens the command publisher once its type is known. Returns why commands would be lost.
    fn find_subscriber(&mut self, graph: &Graph) -> Result<Option<String>, RosError> {
        if self.duty.is_shadow {
            return Ok(None);
        }
        let topic = &self.topics.commands;
        if graph.published(topic, &COMMANDS).is_some()
            && !std::mem::replace(&mut self.has_other_publisher, true)
        {
            log::warn!("something else publishes on {topic} too, and its commands pass no guard");
        }
        let chosen = self.publisher.as_ref().map(|it| it.is_stamped).or(self.topics.is_stamped);
        Ok(match (&mut self.publisher, graph.wants_stamps(topic, chosen)) {
            (_, Err(reason)) => Some(reason),
            (Some(publisher), Ok(_)) => {
                publisher.poll_acks();
                let reason = "has not acknowledged a stop; if it is running, start Sidestep again";
                (!publisher.is_acknowledged).then(|| format!("a listener on {topic} {reason}"))
            }
            (None, Ok(is_stamped)) => {
                log::info!("commands go to {topic}, as {}", Kind::Command { is_stamped }.name().1);
                self.publisher = Some(CommandPublisher::open(&self.dds, topic, is_stamped)?);
                Some(format!("a listener on {topic} has only just been found"))
            }
        })
    }

    fn explain_wait(&self, graph: &Graph, unheard: Option<String>) -> Option<String> {
        if graph.is_empty() {
            let Network { domain, is_local } = self.network;
            let place = match is_local {
                true => "on loopback; to look on this machine's networks, add --subnet",
                false => "on this machine's networks",
            };
            return Some(format!("there is no ROS 2 node in domain {domain} {place}"));
        }
        let is_needed = |role: &TopicRole| match role {
            TopicRole::Ranges(_) | TopicRole::Odometry => true,
            role => *role == TopicRole::Gyro && self.duty.needs_gyro,
        };
        let needed = self.subscriptions.iter().rev().filter(|(role, _)| is_needed(role));
        let silent = needed.filter_map(|(_, subscription)| subscription.explain_silence(graph));
        let reasons: Vec<_> = silent.chain(unheard).collect();
        if reasons.is_empty() { self.bridge.explain_wait() } else { Some(reasons.join("; ")) }
    }
}
