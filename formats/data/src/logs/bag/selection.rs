//! Selects which of a bag's topics to read, and the role of each. All must belong to one robot.

use sidestep_formats::error::{listed, shortened};
use sidestep_ros_messages::{Kind, TfTopic, namespace, natural_order};
use sidestep_types::{Robot, Sonars};

use super::topic::Topic;
use crate::LogOptions;

/// What decides which topics are read.
#[derive(Clone, Default)]
pub(in crate::logs) struct Wanted {
    /// The topics that the user has chosen.
    named: Vec<String>,
    /// How many lidars a robot with several sensors has, and whether it has any other kind.
    sensors: Option<(usize, bool)>,
}

impl Wanted {
    pub fn new(robot: &Robot, options: &LogOptions) -> Self {
        let sensors = (robot.lidars().count(), robot.rangers().next().is_some());
        let sensors = (!robot.other_sensors.is_empty()).then_some(sensors);
        Self { named: options.topics.clone(), sensors }
    }

    /// Whether this topic will be selected, and with it no range topic but those that are as certain.
    pub fn is_certain(&self, name: &str, kind: Kind) -> bool {
        let takes_usual = self.named.is_empty() && self.sensors.is_none();
        self.named.iter().any(|named| is_same(named, name))
            || takes_usual && kind == Kind::Scan && is_same("scan", name)
    }
}

/// What a topic is read for.
#[derive(Clone, Copy)]
pub(super) enum Role {
    /// Holds the index of the topic's first source among the bag's sources.
    Ranges(usize),
    Odometry,
    Commands,
    Transforms(TfTopic),
}

pub(super) struct Selection {
    /// One for each of the bag's topics.
    pub roles: Vec<Option<Role>>,
    /// The index of each range topic.
    pub ranges: Vec<usize>,
    pub odometry: Option<usize>,
    /// The error to report if there are several odometry topics and tf has no odometry.
    pub odometry_error: Option<String>,
    pub commands: Option<String>,
}

fn is_same(one: &str, other: &str) -> bool {
    one.trim_start_matches('/') == other.trim_start_matches('/')
}

/// A topic that has messages, and its index.
type Candidate<'a> = (usize, &'a Topic);

fn names(topics: &[Candidate]) -> String {
    listed(topics.iter().map(|(_, topic)| topic.name.as_str()))
}

fn of_kind<'a>(topics: &[Candidate<'a>], is_wanted: impl Fn(Kind) -> bool) -> Vec<Candidate<'a>> {
    topics.iter().copied().filter(|(_, topic)| is_wanted(topic.kind)).collect()
}

/// How many enclosing namespaces the two topics share.
fn affinity(one: &Topic, other: &Topic) -> usize {
    namespace::enclosing(&one.name).filter(|outer| namespace::holds(outer, &other.name)).count()
}

struct Selector<'a> {
    /// Sorted by name.
    all: Vec<Candidate<'a>>,
    /// The topics that the user named, in the order given.
    asked: Vec<Candidate<'a>>,
}

impl Selection {
    pub fn new(topics: &[Topic], wanted: &Wanted) -> Result<Self, String> {
        let selector = Selector::new(topics, &wanted.named)?;
        let ranges = selector.ranges(wanted)?;
        let (mut roles, mut sources) = (vec![None; topics.len()], 0);
        for &(index, topic) in &ranges {
            roles[index] = Some(Role::Ranges(sources));
            sources += topic.sources.len();
        }
        // The limit is doubled to allow for cliff sensors, which only tf can identify later.
        if sources > 2 * Sonars::MAX {
            return Err(format!("choose up to {} with --topic: {}", Sonars::MAX, names(&ranges)));
        }
        let odometry = selector.one(&ranges, |kind| kind == Kind::Odometry, "odom", "");
        let odometry_error =
            odometry.as_ref().err().map(|all| format!("choose its odometry with --topic: {all}"));
        let odometry = odometry.unwrap_or_default();
        // A robot may publish its measured velocity as a twist too.
        let is_command = |kind| matches!(kind, Kind::Command { .. });
        let commands = selector.one(&ranges, is_command, "cmd_vel", "cmd").unwrap_or_default();
        let commands = commands.map(|(_, topic)| topic.name.clone());
        let twists = of_kind(&selector.all, is_command);
        if commands.is_none() && !twists.is_empty() {
            log::warn!("to use the log's commands, choose with --topic: {}", names(&twists));
        }
        for (index, _) in twists.iter().filter(|(_, topic)| Some(&topic.name) == commands.as_ref())
        {
            roles[*index] = Some(Role::Commands);
        }
        let own: Vec<_> = ranges.iter().copied().chain(odometry).collect();
        for (index, topic) in selector.transforms(&own) {
            roles[index] = Some(Role::Transforms(TfTopic::named(&topic.name)));
        }
        let odometry =
            odometry.map(|(index, _)| index).inspect(|&it| roles[it] = Some(Role::Odometry));
        let ranges = ranges.iter().map(|&(index, _)| index).collect();
        Ok(Self { roles, ranges, odometry, odometry_error, commands })
    }

    /// Whether the odometry, or else tf, has usable stamps for estimating velocity.
    pub fn odometry_has_stamps(&self, topics: &[Topic]) -> bool {
        let is_source = |role: &Option<Role>| match role {
            Some(Role::Transforms(tf)) => self.odometry.is_none() && !tf.is_static(),
            _ => matches!(role, Some(Role::Odometry)),
        };
        topics
            .iter()
            .zip(&self.roles)
            .any(|(topic, role)| is_source(role) && topic.timing.has_stamps())
    }
}

impl<'a> Selector<'a> {
    fn new(topics: &'a [Topic], named: &[String]) -> Result<Self, String> {
        if topics.iter().all(|topic| topic.sources.is_empty()) {
            let ranges = topics.iter().filter(|topic| topic.has_ranges());
            return Err(match ranges.filter_map(|topic| topic.first_error.as_ref()).next() {
                Some(fault) => format!("none of its scans can be read; the first is {fault}"),
                None => "it has no scans: no LaserScan, MultiEchoLaserScan or Range".into(),
            });
        }
        let is_usable = |topic: &Topic| {
            if topic.has_ranges() { !topic.sources.is_empty() } else { topic.has_messages }
        };
        let mut all: Vec<_> = topics.iter().enumerate().filter(|(_, it)| is_usable(it)).collect();
        all.sort_by_cached_key(|(_, topic)| (!topic.has_ranges(), natural_order(&topic.name)));
        let mut choices = all.clone();
        choices.retain(|(_, topic)| topic.kind != Kind::Transforms);
        let find = |name: &String| {
            choices.iter().copied().find(|(_, topic)| is_same(&topic.name, name)).ok_or_else(|| {
                let (name, choices) = (shortened(name), names(&choices));
                format!("it has no topic `{name}` that can be used, but has {choices}")
            })
        };
        Ok(Self { asked: named.iter().map(find).collect::<Result<_, _>>()?, all })
    }

    /// The range topics that the user named, or else those of the robot's kinds of sensor.
    fn ranges(&self, wanted: &Wanted) -> Result<Vec<Candidate<'a>>, String> {
        let asked: Vec<_> = self.asked.iter().copied().filter(|(_, it)| it.has_ranges()).collect();
        if let Some(at) =
            (0..asked.len()).find(|&at| asked[..at].iter().any(|it| it.0 == asked[at].0))
        {
            return Err(format!("--topic names {} twice", names(&asked[at..=at])));
        } else if !asked.is_empty() {
            return Ok(asked);
        }
        let (lidars, has_rangers) = wanted.sensors.unwrap_or((1, false));
        let (mut found, mut rangers) =
            (self.lidars(lidars)?, of_kind(&self.all, |kind| kind == Kind::Echo));
        let robot = self.robot_of(found.first().or(rangers.first()).expect("one has a source").1);
        let is_foreign = |(_, topic): &Candidate<'a>| self.robot_of(topic) != robot;
        if found.is_empty() && rangers.iter().any(is_foreign) {
            return Err(format!("choose one robot's sonars with --topic: {}", names(&rangers)));
        }
        rangers.retain(|ranger| (has_rangers || found.is_empty()) && !is_foreign(ranger));
        found.append(&mut rangers);
        Ok(found)
    }

    /// The scan topics of a robot with this many lidars.
    fn lidars(&self, count: usize) -> Result<Vec<Candidate<'a>>, String> {
        let mut found = of_kind(&self.all, |kind| kind == Kind::Scan);
        if found.is_empty() {
            found = of_kind(&self.all, |kind| kind == Kind::MultiEchoScan);
        }
        match (count, found.iter().find(|(_, topic)| is_same(&topic.name, "scan"))) {
            (0, _) if self.all.iter().any(|(_, it)| it.kind == Kind::Echo) => Ok(Vec::new()),
            _ if found.len() <= count.max(1) => Ok(found),
            (0 | 1, Some(&usual)) => Ok(vec![usual]),
            _ => Err(format!("choose among its lidars with --topic: {}", names(&found))),
        }
    }

    /// The innermost namespace of `sensor` that has odometry, commands or tf of its own.
    fn robot_of(&self, sensor: &'a Topic) -> Option<&'a str> {
        let others = || self.all.iter().filter(|(_, topic)| !topic.has_ranges());
        namespace::enclosing(&sensor.name)
            .find(|&outer| others().any(|(_, it)| namespace::of(&it.name) == outer))
    }

    /// The topic of a wanted kind that belongs with `ranges`: the one the user named, or else in
    /// the nearest namespace the `usual` one, or the only one with `hint` in its name. The error
    /// lists the ambiguous candidates.
    fn one(
        &self,
        ranges: &[Candidate],
        is_wanted: impl Fn(Kind) -> bool + Copy,
        usual: &str,
        hint: &str,
    ) -> Result<Option<Candidate<'a>>, String> {
        if let Some(&asked) = of_kind(&self.asked, is_wanted).first() {
            return Ok(Some(asked));
        }
        let (sensor, mut found) = (ranges[0].1, of_kind(&self.all, is_wanted));
        // A topic nearer to another sensor of the same name belongs to another robot.
        let is_foreign = |topic: &Topic| {
            self.all.iter().any(|(_, other)| {
                namespace::bare(&other.name) == namespace::bare(&sensor.name)
                    && affinity(topic, other) > affinity(topic, sensor)
            })
        };
        found.retain(|(_, topic)| topic.name.contains(hint) && !is_foreign(topic));
        found.dedup_by_key(|(_, topic)| &topic.name);
        let nearest = found.iter().map(|(_, topic)| affinity(topic, sensor)).max();
        found.retain(|(_, topic)| Some(affinity(topic, sensor)) == nearest);
        let is_usual = |topic: &Topic| {
            namespace::bare(&topic.name) == usual
                && namespace::holds(namespace::of(&topic.name), &sensor.name)
        };
        match found.iter().find(|(_, topic)| is_usual(topic) || found.len() == 1) {
            None if !found.is_empty() => Err(names(&found)),
            topic => Ok(topic.copied()),
        }
    }

    /// The tf topics in the namespaces of the robot's `own` topics. A robot with no namespace also
    /// takes those of another namespace, if all tf topics are in it and no other robot is.
    fn transforms(&self, own: &[Candidate]) -> Vec<Candidate<'a>> {
        let mut found = of_kind(&self.all, |kind| kind == Kind::Transforms);
        let holds = |tf: &Topic, topics: &[Candidate]| {
            topics.iter().any(|(_, topic)| namespace::holds(namespace::of(&tf.name), &topic.name))
        };
        let robots =
            of_kind(&self.all, |kind| !matches!(kind, Kind::Transforms | Kind::Command { .. }));
        let is_spare = |tf: &Topic| {
            namespace::of(&tf.name) == namespace::of(&found[0].1.name) && !holds(tf, &robots)
        };
        let has_namespace = own.iter().all(|(_, topic)| !namespace::of(&topic.name).is_empty());
        if has_namespace || !found.iter().all(|(_, tf)| is_spare(tf)) {
            found.retain(|(_, tf)| holds(tf, own));
        }
        found
    }
}
