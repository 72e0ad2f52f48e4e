//! The thread that carries messages between DDS, the bridge and the host.

use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use sidestep_linux::Watchdog;
use sidestep_protocol::Twist;
use sidestep_ros_messages::{Kind, TfTopic};

use crate::bridge::{Bridge, Feed};
use crate::bus::{Bus, Delivery};
use crate::graph::{COMMANDS, Graph};
use crate::inlet::Inlet;
use crate::outlet::Outlet;
use crate::watchdog::{self, heartbeat};
use crate::{Duty, Network, RosError, Topic, Topics};

/// How often the topics and the host are polled, and how often the ROS graph is checked.
const POLL: Duration = Duration::from_millis(2);
const LOOK_EVERY: Duration = Duration::from_millis(200);
/// Discovery takes a moment, so nothing is reported missing until this long has passed.
const COMPLAIN_AFTER: Duration = Duration::from_secs(5);

type Thread = JoinHandle<Result<(), RosError>>;

/// A controller that runs for a ROS 2 robot. Dropping it stops the robot, and waits for that.
///
/// The program must implement the subcommand [`WATCHDOG_COMMAND`](crate::WATCHDOG_COMMAND).
pub struct Node(Option<(Sender<()>, Thread)>);

impl Node {
    /// Joins the domain, and starts to look for the robot. `host` must not block.
    pub fn start(
        network: Network,
        topics: Topics,
        duty: Duty,
        host: impl Read + Write + Send + 'static,
    ) -> Result<Self, RosError> {
        if !network.is_local {
            log::info!("looking in domain {} on every network of this machine", network.domain);
        }
        let (relay, (keep_on, is_over)) = (Relay::new(network, topics, duty)?, channel());
        Ok(Self(Some((keep_on, std::thread::spawn(move || relay.run(host, &is_over))))))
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

struct Relay {
    outlet: Option<Outlet>,
    /// There is none in shadow mode.
    watchdog: Option<Watchdog>,
    inlets: Vec<(Feed, Inlet)>,
    bus: Bus,
    bridge: Bridge,
    network: Network,
    topics: Topics,
    duty: Duty,
    /// Whether the robot has ever had all that a drive needs.
    was_ready: bool,
    /// The last warning about what is missing.
    complaint: String,
    has_rival: bool,
}

/// Sensors often publish best-effort, which a reliable subscriber would not match.
fn inlets(topics: &Topics, duty: &Duty) -> Vec<(Feed, Inlet)> {
    use Delivery::{BestEffort, Latched, Reliable};
    let sensor = |(index, topic)| {
        (
            Feed::Ranges(index),
            Inlet::new(topic, &[Kind::Scan, Kind::MultiEchoScan, Kind::Echo], BestEffort),
        )
    };
    let mut inlets: Vec<_> = topics.ranges.iter().enumerate().map(sensor).collect();
    let mut add =
        |feed, topic: &Topic, kinds, how| inlets.push((feed, Inlet::new(topic, kinds, how)));
    add(Feed::Odometry, &topics.odometry, &[Kind::Odometry], BestEffort);
    for topic in topics.all_transforms() {
        let tf = TfTopic::named(&topic.to_string());
        add(
            Feed::Transforms(tf),
            &topic,
            &[Kind::Transforms],
            if tf.is_static() { Latched } else { BestEffort },
        );
    }
    match &duty.input {
        Some(input) => add(Feed::Extra, input, &COMMANDS, BestEffort),
        None => add(Feed::Extra, &topics.goals, &[Kind::Goal], Reliable),
    }
    // A simulator sends the time with what it sensed then, so a tick should see both or neither.
    add(Feed::Extra, &topics.clock, &[Kind::Clock], BestEffort);
    inlets.reverse();
    inlets
}

/// Stops the robot after an error or a panic, while the DDS participant still exists.
impl Drop for Relay {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Relay {
    fn new(network: Network, topics: Topics, duty: Duty) -> Result<Self, RosError> {
        let start_watchdog = || watchdog::start(network, &topics.commands);
        Ok(Self {
            outlet: None,
            inlets: inlets(&topics, &duty),
            bus: Bus::join(network)?,
            watchdog: (!duty.is_shadow).then(start_watchdog).transpose()?,
            bridge: Bridge::new(duty.clone(), topics.ranges.clone(), rand::random()),
            network,
            topics,
            duty,
            was_ready: false,
            complaint: String::new(),
            has_rival: false,
        })
    }

    fn run(mut self, host: impl Read + Write, is_over: &Receiver<()>) -> Result<(), RosError> {
        self.serve(host, is_over)?;
        if self.stop() { Ok(()) } else { Err(RosError::MissedStop) }
    }

    /// Publishes the final stop, and returns whether the robot is known to be stopping. If not, the
    /// watchdog tries once more.
    fn stop(&mut self) -> bool {
        let Some((mut outlet, mut watchdog)) = self.outlet.take().zip(self.watchdog.take()) else {
            return true;
        };
        outlet.stop();
        watchdog.feed(heartbeat(&outlet, false)).unwrap_or(());
        !outlet.may_be_moving
    }

    fn serve(
        &mut self,
        mut host: impl Read + Write,
        is_over: &Receiver<()>,
    ) -> Result<(), RosError> {
        let (start, mut next_look, mut buffer) = (Instant::now(), Duration::ZERO, [0; 4096]);
        while is_over.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
            if start.elapsed() >= next_look {
                self.look_around(start.elapsed())?;
                next_look = start.elapsed() + LOOK_EVERY;
            }
            let bridge = &mut self.bridge;
            bridge.handle_time(start.elapsed());
            for (feed, inlet) in &mut self.inlets {
                inlet.read(|message| bridge.handle_message(*feed, message));
            }
            if let Ok(length) = host.read(&mut buffer) {
                bridge.handle_bytes(&buffer[..length]);
            }
            if !self.duty.is_shadow && !self.outlet.as_ref().is_some_and(|it| it.is_heard) {
                continue;
            }
            let command = bridge.poll_command()?;
            if let (Some(outlet), Some(watchdog)) = (&mut self.outlet, &mut self.watchdog) {
                let (stamp, frame) = bridge.header();
                outlet.stamp = stamp;
                frame.clone_into(&mut outlet.frame);
                let will_move = command.is_some_and(|twist| twist != Twist::ZERO);
                watchdog.feed(heartbeat(outlet, will_move)).map_err(RosError::Watchdog)?;
                command.into_iter().for_each(|twist| outlet.publish(twist));
            }
            // As on a UART, bytes that the host does not accept are lost.
            host.write_all(&bridge.poll_transmit()).unwrap_or(());
        }
        Ok(())
    }

    /// Checks the ROS graph, opens any topics that are now possible, and reports what is missing.
    fn look_around(&mut self, waited: Duration) -> Result<(), RosError> {
        let graph = self.bus.graph();
        for (_, inlet) in &mut self.inlets {
            inlet.open(&self.bus, &graph)?;
        }
        self.bridge
            .handle_clock_publisher(graph.published(&self.topics.clock, &[Kind::Clock]).is_some());
        let unheard = self.find_listener(&graph)?;
        self.was_ready |= self.bridge.is_ready();
        let complaint = if self.was_ready {
            unheard.unwrap_or_default()
        } else if waited >= COMPLAIN_AFTER {
            self.explain_wait(&graph, unheard)
        } else {
            return Ok(());
        };
        if !self.was_ready && self.duty.timeout.is_some_and(|timeout| waited >= timeout) {
            return Err(RosError::Absent(complaint));
        }
        if complaint != self.complaint && !complaint.is_empty() {
            log::warn!("{complaint}");
        }
        self.complaint = complaint;
        Ok(())
    }

    /// Opens the command publisher once its type is known. Returns why commands would be lost.
    fn find_listener(&mut self, graph: &Graph) -> Result<Option<String>, RosError> {
        if self.duty.is_shadow {
            return Ok(None);
        }
        let topic = &self.topics.commands;
        if graph.published(topic, &COMMANDS).is_some()
            && !std::mem::replace(&mut self.has_rival, true)
        {
            log::warn!("something else publishes on {topic} too, and its commands pass no guard");
        }
        let chosen = self.outlet.as_ref().map(|it| it.is_stamped).or(self.topics.is_stamped);
        Ok(match (&mut self.outlet, graph.wants_stamps(topic, chosen)) {
            (_, Err(reason)) => Some(reason),
            (Some(outlet), Ok(_)) => {
                outlet.check_heard();
                let reason = "has not acknowledged a stop; if it is running, start Sidestep again";
                (!outlet.is_heard).then(|| format!("a listener on {topic} {reason}"))
            }
            (None, Ok(is_stamped)) => {
                log::info!("commands go to {topic}, as {}", Kind::Command { is_stamped }.name().1);
                self.outlet = Some(Outlet::open(&self.bus, topic, is_stamped)?);
                Some(format!("a listener on {topic} has only just been found"))
            }
        })
    }

    fn explain_wait(&self, graph: &Graph, unheard: Option<String>) -> String {
        if graph.is_empty() {
            let Network { domain, is_local } = self.network;
            let place = match is_local {
                true => "on loopback; to look on this machine's networks, add --subnet",
                false => "on this machine's networks",
            };
            return format!("there is no ROS 2 node in domain {domain} {place}");
        }
        let is_needed = |feed: &Feed| matches!(feed, Feed::Ranges(_) | Feed::Odometry);
        let needed = self.inlets.iter().rev().filter(|(feed, _)| is_needed(feed));
        let silent = needed.filter_map(|(_, inlet)| inlet.explain_silence(graph));
        let reasons: Vec<_> = silent.chain(unheard).collect();
        if reasons.is_empty() { self.bridge.explain_wait() } else { reasons.join("; ") }
    }
}
