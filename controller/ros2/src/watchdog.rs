//! The process that stops a ROS 2 robot when its controller is killed or frozen. Many bases obey
//! their last command for ever.
//!
//! It joins the domain at once, since discovery can take seconds. It creates its publisher only
//! when it must stop the robot, so until then no node sees a second publisher.

use std::io;
use std::process::Stdio;
use std::time::{Duration, Instant};

use sidestep_linux::Watchdog;
use sidestep_protocol::Twist;

use crate::command_publisher::CommandPublisher;
use crate::dds::Participant;
use crate::{Network, RosError, Topic};

/// The subcommand of this program that calls [`run_watchdog`].
pub const WATCHDOG_COMMAND: &str = "ros2-watchdog";
const TIMEOUT: Duration = Duration::from_millis(300);
/// Long enough for a missed discovery announcement to be repeated.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(12);
const REPEAT_INTERVAL: Duration = Duration::from_millis(20);
/// How many stops are sent once a subscriber is known, since it may discover us a little later.
const REPEATS: u32 = 25;

/// The heartbeat codes for a robot that may be moving, by the type of its commands.
const PLAIN: u8 = 1;
const STAMPED: u8 = 2;

/// Call it just after joining the domain, so that both processes get the robot's next announcement.
pub(crate) fn start(network: Network, topic: &Topic) -> Result<Watchdog, RosError> {
    let arguments = [network.domain.to_string(), network.is_local.to_string(), topic.to_string()];
    Watchdog::start(WATCHDOG_COMMAND, &arguments, Stdio::null()).map_err(RosError::Watchdog)
}

/// The heartbeat code for this publisher's robot. `will_move` is set before a non-zero command.
pub(crate) fn heartbeat(publisher: &CommandPublisher, will_move: bool) -> u8 {
    match (publisher.may_be_moving || will_move, publisher.is_stamped) {
        (false, _) => Watchdog::AT_REST,
        (true, false) => PLAIN,
        (true, true) => STAMPED,
    }
}

/// Runs this process as the watchdog. Its arguments are the fields of `network`, and then `topic`.
pub fn run_watchdog(network: Network, topic: &Topic) -> io::Result<()> {
    let dds = Participant::join(network).map_err(io::Error::other)?;
    Watchdog::run(TIMEOUT, |code| stop(&dds, topic, code == STAMPED).map_err(io::Error::other))
}

fn stop(dds: &Participant, topic: &Topic, is_stamped: bool) -> Result<(), RosError> {
    let (mut publisher, start, mut repeats) =
        (CommandPublisher::open(dds, topic, is_stamped)?, Instant::now(), 0);
    while repeats < REPEATS && start.elapsed() < DISCOVERY_TIMEOUT {
        publisher.publish(Twist::ZERO);
        repeats += u32::from(dds.graph().wants_stamps(topic, Some(is_stamped)).is_ok());
        std::thread::sleep(REPEAT_INTERVAL);
    }
    Ok(())
}
