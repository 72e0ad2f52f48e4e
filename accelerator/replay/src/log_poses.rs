//! Corrects a log's poses by the scans of its first lidar.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Arc;

use sidestep_data::Entry;
use sidestep_fuzzy::DeviceError;
use sidestep_navigation::{KnownMap, Localiser, Survey};
use sidestep_protocol::{Location, Pose, Robot, Twist};
use sidestep_steer::Sweep;

use crate::track::Clock;

/// How many poses by odometry are kept, and how far past the last one is extrapolated.
const HISTORY: usize = 256;
const MAX_AHEAD_S: f64 = 0.5;

/// A scan, and where it was taken.
#[derive(Clone, Copy)]
pub(crate) struct Fix {
    /// The time of its last beam, and the pose then by odometry.
    pub time_s: f64,
    pub odometry: Pose,
    pub location: Location,
    /// Whether it was matched, and whether that fixed the pose in every direction.
    pub is_matched: bool,
    pub is_fixed: bool,
}

pub(crate) struct LogPoses {
    robot: Robot,
    map: Option<Arc<KnownMap>>,
    localiser: Localiser,
    pub survey: Option<Survey>,
    /// Only the scans of these times are surveyed, or looked for on the map.
    pub window_s: RangeInclusive<f64>,
    clock: Clock,
    /// The newest first.
    history: VecDeque<(f64, Pose, Twist)>,
    /// Until the log has odometry, the robot is taken to repeat its last step: its guessed pose, and that step.
    guess: (Pose, Pose),
    /// The last scan.
    pub fix: Option<Fix>,
}

impl LogPoses {
    pub fn new(robot: &Robot, map: Option<Arc<KnownMap>>) -> Self {
        let localiser = Localiser::new(robot, map.clone());
        let (survey, clock, history, guess, fix) = Default::default();
        Self {
            robot: robot.clone(),
            map,
            localiser,
            survey,
            window_s: f64::MIN..=f64::MAX,
            clock,
            history,
            guess,
            fix,
        }
    }

    fn odometry_at(&self, time_s: f64) -> Option<Pose> {
        let index = self.history.iter().position(|&(then_s, ..)| then_s <= time_s);
        let index = index.unwrap_or(self.history.len().checked_sub(1)?);
        let (then_s, pose, twist) = self.history[index];
        let Some(&(next_s, next, _)) = self.history.get(index.wrapping_sub(1)) else {
            return Some(pose.then(twist.arc((time_s - then_s).clamp(0.0, MAX_AHEAD_S) as f32)));
        };
        let (Pose { x, y, yaw }, share) =
            (Pose::between(pose, next), ((time_s - then_s) / (next_s - then_s)) as f32);
        let share = if share > 0.0 { share.min(1.0) } else { 0.0 };
        Some(pose.then(Pose::new(share * x, share * y, share * yaw)))
    }

    /// Takes the log's next entry, and returns its fix if it is a scan of the first lidar.
    pub fn handle_entry(&mut self, time_s: f64, entry: Entry) -> Result<Option<Fix>, DeviceError> {
        self.clock.advance(time_s);
        let (beams, taken_s) = match entry {
            Entry::Odometry { pose, twist } => {
                if self.history.is_empty() {
                    self.localiser = Localiser::new(&self.robot, self.map.clone());
                }
                self.history.truncate(HISTORY - 1);
                self.history.push_front((time_s, pose, twist));
                return Ok(None);
            }
            Entry::Scan { beams, taken_s, .. } if beams.lidar == 0 => (beams, taken_s),
            _ => return Ok(None),
        };
        let (has_odometry, now_ms) = (!self.history.is_empty(), self.clock.now_ms() as u32);
        self.guess.0 = self.guess.0.then(self.guess.1);
        let bodies = taken_s.map(|time_s| self.odometry_at(time_s).unwrap_or(self.guess.0));
        let (_, lidar) = self.robot.lidars().next().expect("it is the log's robot");
        let mount = Pose::new(beams.origin.x, beams.origin.y, 0.0);
        let mut sweep = Sweep { mount, ..Sweep::of_lidar(lidar, bodies, beams.scan) };
        let is_matched = self.localiser.handle_sweep(&sweep, now_ms, has_odometry);
        self.localiser.handle_odometry(bodies[1], now_ms);
        let before = self.fix.map(|fix| fix.location.pose);
        let (pose, epoch) = (self.localiser.location().pose, self.localiser.epoch());
        let is_wanted = self.window_s.contains(&time_s);
        if is_wanted {
            self.localiser.search(usize::MAX)?;
        }
        let location = self.localiser.location();
        if !has_odometry && epoch == self.localiser.epoch() {
            let is_known = is_matched && self.localiser.is_fixed();
            self.guess.1 = before
                .filter(|_| is_known)
                .map_or_else(Pose::default, |it| Pose::between(it, pose));
        }
        if let Some(survey) =
            self.survey.as_mut().filter(|_| is_wanted && is_matched && location.error_m.is_some())
        {
            sweep.bodies = bodies.map(|body| self.localiser.pose(body));
            survey.add(&sweep, &self.robot.footprint);
        }
        let is_fixed = is_matched && self.localiser.is_fixed();
        self.fix =
            Some(Fix { time_s: taken_s[1], odometry: bodies[1], location, is_matched, is_fixed });
        Ok(self.fix)
    }
}
