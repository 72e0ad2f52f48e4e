//! The ROS graph: other nodes' publishers and subscribers, and diagnoses of silent topics.

use sidestep_ros_messages::Kind;

use crate::Topic;

pub(crate) const COMMANDS: [Kind; 2] =
    [Kind::Command { is_stamped: false }, Kind::Command { is_stamped: true }];
/// The maximum number of alternative topics that an error lists.
const MAX_NAMED: usize = 8;

pub(crate) struct Endpoint {
    pub topic: Topic,
    /// Its message type, unless that is one that we do not use.
    pub kind: Option<Kind>,
    /// Whether that type is one of `ackermann_msgs`.
    pub is_ackermann: bool,
}

#[derive(Default)]
pub(crate) struct Graph {
    pub readers: Vec<Endpoint>,
    pub writers: Vec<Endpoint>,
}

/// Those of `kinds` that some endpoint has on `topic`.
fn kinds_on(endpoints: &[Endpoint], topic: &Topic, kinds: &[Kind]) -> Vec<Kind> {
    let is_there = |&kind: &Kind| {
        endpoints.iter().any(|other| other.topic == *topic && other.kind == Some(kind))
    };
    kinds.iter().copied().filter(is_there).collect()
}

/// A suffix for an error message, which lists other topics that have one of `kinds`.
fn others(endpoints: &[Endpoint], kinds: &[Kind]) -> String {
    let fits = |other: &&Endpoint| other.kind.is_some_and(|kind| kinds.contains(&kind));
    let mut topics: Vec<_> = endpoints.iter().filter(fits).map(|it| it.topic.to_string()).collect();
    topics.sort();
    topics.dedup();
    topics.truncate(MAX_NAMED);
    if topics.is_empty() { String::new() } else { format!(" (but there is {})", topics.join(", ")) }
}

fn names(kinds: &[Kind]) -> String {
    kinds.iter().map(|kind| kind.name().1).collect::<Vec<_>>().join(" or ")
}

impl Graph {
    pub fn is_empty(&self) -> bool {
        self.readers.is_empty() && self.writers.is_empty()
    }

    /// The first of `kinds` that somebody publishes on `topic`.
    pub fn published(&self, topic: &Topic, kinds: &[Kind]) -> Option<Kind> {
        kinds_on(&self.writers, topic, kinds).first().copied()
    }

    /// The topic that shows the robot to be car-like: that of its `commands` or of the `input`, or
    /// any other if nobody listens for a twist at all.
    pub fn car_like(&self, commands: &Topic, input: Option<&Topic>) -> Option<&Topic> {
        let takes_twists =
            self.readers.iter().any(|it| it.kind.is_some_and(|it| COMMANDS.contains(&it)));
        let readers = self.readers.iter().filter(|it| it.topic == *commands || !takes_twists);
        let writers = self.writers.iter().filter(|it| Some(&it.topic) == input);
        readers.chain(writers).find(|it| it.is_ackermann).map(|it| &it.topic)
    }

    /// Why no message of `kinds` comes on `topic`.
    pub fn explain_silence(&self, topic: &Topic, kinds: &[Kind]) -> String {
        if self.published(topic, kinds).is_some() {
            format!("{topic} has a publisher, but is silent")
        } else {
            format!("nobody publishes {} on {topic}{}", names(kinds), others(&self.writers, kinds))
        }
    }

    /// Whether commands on `topic` must be stamped, or why no subscriber would receive them. The
    /// user may have `chosen` already.
    pub fn wants_stamps(&self, topic: &Topic, chosen: Option<bool>) -> Result<bool, String> {
        let heard = kinds_on(&self.readers, topic, &COMMANDS);
        match (heard.as_slice(), chosen) {
            ([], _) => {
                Err(format!("nobody listens on {topic}{}", others(&self.readers, &COMMANDS)))
            }
            ([kind], None) => Ok(*kind == Kind::Command { is_stamped: true }),
            (_, None) => Err(format!("{topic} has listeners of both types: choose with --twist")),
            (_, Some(is_stamped)) if heard.contains(&Kind::Command { is_stamped }) => {
                Ok(is_stamped)
            }
            (_, Some(is_stamped)) => Err(format!(
                "nobody listens for {} on {topic}: the robot wants {}",
                names(&[Kind::Command { is_stamped }]),
                names(&heard)
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn topic(name: &str) -> Topic {
        Topic::new("", name).unwrap()
    }

    fn endpoints(all: &[(&str, Kind)]) -> Vec<Endpoint> {
        all.iter()
            .map(|&(name, kind)| Endpoint {
                topic: topic(name),
                kind: Some(kind),
                is_ackermann: false,
            })
            .collect()
    }

    #[test]
    fn commands_take_the_type_of_their_listener_and_it_is_said_when_none_would_hear() {
        let [plain, stamped] = COMMANDS;
        let wants = |readers: &[(&str, Kind)], chosen| {
            let graph = Graph { readers: endpoints(readers), writers: Vec::new() };
            graph.wants_stamps(&topic("cmd_vel"), chosen)
        };
        assert_eq!(wants(&[("cmd_vel", plain), ("cmd_vel", plain)], None), Ok(false));
        assert_eq!(wants(&[("cmd_vel", stamped), ("other", plain)], None), Ok(true));
        let both = [("cmd_vel", stamped), ("cmd_vel", plain)];
        assert_eq!(wants(&both, Some(false)), Ok(false));
        assert!(wants(&both, None).unwrap_err().contains("--twist"));
        assert_eq!(
            wants(&[("cmd_vel", stamped)], Some(false)).unwrap_err(),
            "nobody listens for Twist on /cmd_vel: the robot wants TwistStamped"
        );
        assert_eq!(
            wants(&[("tb/cmd_vel", plain)], None).unwrap_err(),
            "nobody listens on /cmd_vel (but there is /tb/cmd_vel)"
        );
    }

    #[test]
    fn a_robot_is_car_like_if_it_takes_only_ackermann_commands() {
        let ackermann = |name| Endpoint { topic: topic(name), kind: None, is_ackermann: true };
        let (commands, input) = (topic("cmd_vel"), topic("in"));
        let mut graph = Graph { readers: vec![ackermann("drive")], writers: vec![ackermann("in")] };
        assert_eq!(graph.car_like(&commands, None), Some(&topic("drive")));
        graph.readers.extend(endpoints(&[("cmd_vel", COMMANDS[0])]));
        assert_eq!(graph.car_like(&commands, None), None);
        assert_eq!(graph.car_like(&commands, Some(&input)), Some(&input));
    }

    #[test]
    fn a_silent_topic_is_told_from_one_with_no_publisher() {
        let writers = endpoints(&[("scan", Kind::Odometry), ("front", Kind::Scan)]);
        let graph = Graph { readers: Vec::new(), writers };
        let explain = |name| graph.explain_silence(&topic(name), &[Kind::Scan, Kind::Echo]);
        assert_eq!(explain("front"), "/front has a publisher, but is silent");
        assert_eq!(
            explain("scan"),
            "nobody publishes LaserScan or Range on /scan (but there is /front)"
        );
    }
}
