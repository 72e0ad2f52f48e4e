//! The robots that have connected, and the stops latched for them. It does no I/O.
//!
//! A stop must survive a lost link, a restart of the robot and a restart of the daemon. So it is
//! persisted under *keys*, each a file name: the robot's boot ID, its name with its address, and
//! for a stop of every robot the daemon's port. A robot with any of its keys in the store is not
//! armed when it connects.

use std::collections::{HashSet, VecDeque};

/// The maximum number of robots remembered. Beyond it, the oldest is forgotten.
const MAX_ROBOTS: usize = 4096;
/// File names have up to 255 bytes.
const MAX_KEY_CHARS: usize = 240;

/// One boot of a robot.
pub(crate) struct Known {
    pub boot: u32,
    /// The number that it last had.
    pub id: u32,
    /// The key that its next boot will inherit, if its address is stable.
    place_key: Option<String>,
    /// Whether a stop is latched for it.
    pub must_stop: bool,
    pub presence: Presence,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Presence {
    Connected,
    Away,
    /// It was driving with no need of a host when its link was lost.
    Runaway,
}

impl Known {
    fn boot_key(&self) -> String {
        format!("boot-{:08x}", self.boot)
    }

    fn keys(&self) -> impl Iterator<Item = String> {
        [self.boot_key()].into_iter().chain(self.place_key.clone())
    }
}

pub(crate) struct Roster {
    /// The newest first.
    robots: VecDeque<Known>,
    /// The keys in the store.
    stopped: HashSet<String>,
    daemon_key: String,
}

/// Names that differ only in non-alphanumeric characters share a key, and so share their stops.
fn key(words: &str) -> String {
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '-' };
    words.chars().map(plain).take(MAX_KEY_CHARS).collect()
}

impl Roster {
    /// The roster of the daemon that listens on `port`, and has found `keys` in the store.
    pub fn new(port: u16, keys: Vec<String>) -> Self {
        let daemon_key = format!("daemon-{port}");
        Self { robots: VecDeque::new(), stopped: keys.into_iter().collect(), daemon_key }
    }

    pub fn get(&self, boot: u32) -> Option<&Known> {
        self.robots.iter().find(|robot| robot.boot == boot)
    }

    /// The boot that last had this number.
    pub fn boot_of(&self, id: u32) -> Option<u32> {
        self.robots.iter().find(|robot| robot.id == id).map(|robot| robot.boot)
    }

    /// Adds a new boot, and returns whether a persisted stop applies to it.
    pub fn add(&mut self, id: u32, boot: u32, name: &str, place: Option<&str>) -> bool {
        let place_key = place.map(|place| key(&format!("robot {name} on {place}")));
        // Assume a restart of an absent robot with the same key, preferably an unstopped one.
        let is_absent_twin = |robot: &&mut Known| {
            place.is_some() && robot.place_key == place_key && robot.presence != Presence::Connected
        };
        let twins = self.robots.iter_mut().filter(is_absent_twin);
        if let Some(earlier) = twins.min_by_key(|robot| robot.must_stop) {
            (earlier.place_key, earlier.presence) = (None, Presence::Away);
        }
        let robot = Known { boot, id, place_key, must_stop: false, presence: Presence::Connected };
        let is_held = self.stopped.contains(&self.daemon_key)
            || robot.keys().any(|key| self.stopped.contains(&key));
        self.robots.truncate(MAX_ROBOTS - 1);
        self.robots.push_front(robot);
        is_held
    }

    /// Notes that a boot has come back or has gone, under the number `id`.
    pub fn set_presence(&mut self, id: u32, boot: u32, presence: Presence) {
        if let Some(robot) = self.robots.iter_mut().find(|robot| robot.boot == boot) {
            (robot.id, robot.presence) = (id, presence);
        }
    }

    /// The numbers of the robots that may be driving out of reach.
    pub fn runaways(&self) -> impl Iterator<Item = u32> {
        let robots = self.robots.iter().rev();
        robots.filter(|robot| robot.presence == Presence::Runaway).map(|robot| robot.id)
    }

    /// Records a stop of the robots with these `boots`, or of all, and returns the keys to persist.
    pub fn stop(&mut self, boots: &[u32], is_for_all: bool) -> Vec<String> {
        let mut keys: Vec<_> = is_for_all.then(|| self.daemon_key.clone()).into_iter().collect();
        for robot in &mut self.robots {
            if boots.contains(&robot.boot) {
                keys.extend(robot.keys());
            } else if is_for_all {
                keys.extend(robot.place_key.clone());
            } else {
                continue;
            }
            robot.must_stop = true;
        }
        keys.sort();
        keys.dedup();
        self.stopped.extend(keys.iter().cloned());
        keys
    }

    /// Records that a robot has been armed, and returns the keys to remove from the store. Its
    /// address's key stays while another robot with that key is stopped.
    pub fn arm(&mut self, boot: u32) -> Vec<String> {
        let Some(robot) = self.robots.iter_mut().find(|robot| robot.boot == boot) else {
            return Vec::new();
        };
        robot.must_stop = false;
        let mut keys: Vec<_> = robot.keys().chain([self.daemon_key.clone()]).collect();
        for other in self.robots.iter().filter(|robot| robot.must_stop) {
            keys.retain(|key| other.place_key.as_ref() != Some(key));
        }
        keys.retain(|key| self.stopped.remove(key));
        keys
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PORT: Option<&str> = Some("/dev/ttyUSB0");

    /// Connects a robot whose number is its boot ID, and says whether it is held.
    fn add(roster: &mut Roster, boot: u32, name: &str, place: Option<&str>) -> bool {
        let is_held = roster.add(boot, boot, name, place);
        roster.stop(if is_held { std::slice::from_ref(&boot) } else { &[] }, false);
        is_held
    }

    fn restarted(roster: &Roster, port: u16) -> Roster {
        Roster::new(port, roster.stopped.iter().cloned().collect())
    }

    #[test]
    fn a_stop_of_one_robot_holds_through_a_restart_of_either_end_and_for_no_other() {
        let roster = &mut Roster::new(1, Vec::new());
        assert!(!add(roster, 1, "rover", PORT));
        roster.stop(&[1], false);
        let is_held = |boot, place| add(&mut restarted(roster, 2), boot, "rover", place);
        assert!(is_held(1, None) && is_held(4, PORT) && !is_held(4, Some("/dev/ttyUSB1")));

        roster.set_presence(1, 1, Presence::Away);
        assert!(add(roster, 2, "rover", PORT) && !add(roster, 3, "burger", PORT));
        assert_eq!(roster.arm(2).len(), 2);
        assert!(!add(&mut restarted(roster, 1), 4, "rover", PORT));
    }

    #[test]
    fn a_stop_of_all_holds_for_robots_that_are_away_or_yet_to_come() {
        let roster = &mut Roster::new(1, Vec::new());
        add(roster, 1, "rover", PORT);
        add(roster, 2, "burger", None);
        roster.set_presence(1, 1, Presence::Away);
        roster.stop(&[2], true);
        assert!(roster.get(1).unwrap().must_stop && add(roster, 3, "jackal", None));
        assert!(add(&mut restarted(roster, 1), 4, "jackal", None));

        roster.arm(2);
        let next = &mut restarted(roster, 1);
        assert!(add(next, 4, "rover", PORT) && !add(next, 2, "burger", None));
    }

    #[test]
    fn arming_one_twin_leaves_the_other_stopped_wherever_that_is() {
        for presence in [Presence::Connected, Presence::Away] {
            let roster = &mut Roster::new(1, Vec::new());
            [1, 2].into_iter().for_each(|boot| _ = add(roster, boot, "rover", Some("socket")));
            roster.stop(&[1, 2], true);
            roster.set_presence(2, 2, presence);
            roster.arm(1);
            assert!(add(&mut restarted(roster, 1), 3, "rover", Some("socket")));
            assert!(add(roster, 3, "rover", Some("socket")));
        }
    }
}
