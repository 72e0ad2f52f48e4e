//! The robots that have connected, and the stops that hold for them. It does no I/O.
//!
//! A stop must outlast a lost link, a restart of the robot and a restart of the daemon. So it is
//! filed under *keys*, each a name for a file: the robot's boot ID, its name with the place where it
//! connects, and for a stop of every robot the daemon's address. A robot that has any of the keys
//! on file is not armed when it connects.

use std::collections::{HashSet, VecDeque};

/// The most robots to remember. Past that, the earliest is forgotten.
const MAX_ROBOTS: usize = 4096;
/// File names have up to 255 bytes.
const MAX_KEY_CHARS: usize = 240;

/// One boot of a robot.
pub(crate) struct Known {
    pub boot: u32,
    /// The key that its next boot will have too, if it connects at a place that lasts.
    place_key: Option<String>,
    /// Whether the last word for it was stop.
    pub must_stop: bool,
    /// Its number, if it was driving with no need of a host when its link was lost.
    pub runaway: Option<u32>,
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
    /// Every key that has been on file during this run. Arming takes none out, since twins share
    /// theirs, and the one that is still stopped may be away.
    stopped: HashSet<String>,
    daemon_key: String,
}

/// Words that differ only in other characters share a key, and so share their stops.
fn key(words: &str) -> String {
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '-' };
    words.chars().map(plain).take(MAX_KEY_CHARS).collect()
}

impl Roster {
    /// That of the daemon at `address`, which has found `keys` on file.
    pub fn new(address: &str, keys: Vec<String>) -> Self {
        let daemon_key = key(&format!("daemon {address}"));
        Self { robots: VecDeque::new(), stopped: keys.into_iter().collect(), daemon_key }
    }

    pub fn get(&self, boot: u32) -> Option<&Known> {
        self.robots.iter().find(|robot| robot.boot == boot)
    }

    /// Adds a boot that is new, and says whether a stop on file holds for it.
    pub fn add(&mut self, boot: u32, name: &str, place: Option<&str>) -> bool {
        let place_key = place.map(|place| key(&format!("robot {name} on {place}")));
        // A robot that has restarted is at rest.
        let mut twins = self.robots.iter_mut().filter(|it| it.place_key == place_key);
        place.and_then(|_| twins.find_map(|earlier| earlier.runaway.take()));
        let robot = Known { boot, place_key, must_stop: false, runaway: None };
        let is_held = self.stopped.contains(&self.daemon_key)
            || robot.keys().any(|key| self.stopped.contains(&key));
        self.robots.truncate(MAX_ROBOTS - 1);
        self.robots.push_front(robot);
        is_held
    }

    pub fn set_runaway(&mut self, boot: u32, runaway: Option<u32>) {
        let robot = self.robots.iter_mut().find(|robot| robot.boot == boot);
        robot.into_iter().for_each(|robot| robot.runaway = runaway);
    }

    /// The numbers of the robots that may be driving out of reach.
    pub fn runaways(&self) -> impl Iterator<Item = u32> {
        self.robots.iter().rev().filter_map(|robot| robot.runaway)
    }

    /// Notes a stop of the robots with these `boots`, or of all, and returns the keys to file.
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

    /// Notes that a robot has been armed, and returns the keys to take off the file. Its place's
    /// stays there while a twin among the `connected` boots is stopped.
    pub fn arm(&mut self, boot: u32, connected: &[u32]) -> Vec<String> {
        let Some(robot) = self.robots.iter_mut().find(|robot| robot.boot == boot) else {
            return Vec::new();
        };
        robot.must_stop = false;
        let mut keys: Vec<_> = robot.keys().chain([self.daemon_key.clone()]).collect();
        for other in connected.iter().filter_map(|&boot| self.get(boot)).filter(|it| it.must_stop) {
            keys.retain(|key| other.place_key.as_ref() != Some(key));
        }
        keys.retain(|key| self.stopped.contains(key));
        keys
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PORT: Option<&str> = Some("/dev/ttyUSB0");

    #[test]
    fn a_stop_of_one_robot_holds_through_a_restart_of_either_end_and_for_no_other() {
        let mut roster = Roster::new("a", Vec::new());
        assert!(!roster.add(1, "rover", PORT));
        let filed = roster.stop(&[1], false);
        assert!(roster.add(2, "rover", PORT) && !roster.add(3, "burger", PORT));
        let is_held = |boot, place| Roster::new("b", filed.clone()).add(boot, "rover", place);
        assert!(is_held(1, None) && is_held(4, PORT) && !is_held(4, Some("/dev/ttyUSB1")));
        assert_eq!(roster.arm(1, &[1]), filed);
    }

    #[test]
    fn a_stop_of_all_holds_for_robots_that_are_away_or_yet_to_come() {
        let mut roster = Roster::new("a", Vec::new());
        roster.add(1, "rover", PORT);
        roster.add(2, "burger", None);
        let mut filed = roster.stop(&[2], true);
        assert!(roster.get(1).unwrap().must_stop && roster.add(3, "jackal", None));
        assert!(Roster::new("a", filed.clone()).add(3, "jackal", None));

        let released = roster.arm(2, &[2]);
        filed.retain(|key| !released.contains(key));
        let mut next = Roster::new("a", filed);
        assert!(next.add(4, "rover", PORT) && !next.add(2, "burger", None));
    }

    #[test]
    fn arming_one_twin_leaves_the_other_stopped() {
        let mut roster = Roster::new("a", Vec::new());
        [1, 2].into_iter().for_each(|boot| _ = roster.add(boot, "rover", Some("socket")));
        let mut filed = roster.stop(&[1, 2], true);
        let released = roster.arm(1, &[1, 2]);
        filed.retain(|key| !released.contains(key));
        assert!(roster.add(3, "rover", Some("socket")));
        assert!(Roster::new("a", filed).add(3, "rover", Some("socket")));
    }
}
