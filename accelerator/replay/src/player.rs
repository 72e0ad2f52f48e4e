//! The real controller, fed from a log, with a real host at the end of a link.
//!
//! The robot is switched on at the first range. For each entry, advance the clock, run a
//! [`Player::tick`] for as long as one [is due](Player::is_tick_due), and then hand it the entry.

use sidestep_controller::{Controller, RuleMemory, SetupError};
use sidestep_data::Entry;
use sidestep_protocol::{
    Deframer, Goal, PilotKind, Reading, Refusal, Robot, Source, Stamp, ToRobot,
};

use super::track::{Clock, Track};
use super::{remount, shadow_setup, turn_in_round};

/// What was played, and what the host answered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PlayStats {
    /// The scans, or rounds of the lidars or sonars.
    pub scans: u64,
    /// The ticks, each of which sent a reading.
    pub ticks: u64,
    /// The readings that called for a command: those after the handshake, while the host steers.
    pub asked: u64,
    /// How many of those got one.
    pub commands: u64,
    /// How many of the commands came after the tick that they were for.
    pub late: u64,
    /// The ticks on which the controller was armed, and took the host's command.
    pub host_ticks: u64,
    /// How many of those the guard cut.
    pub guard_ticks: u64,
}

impl PlayStats {
    /// The readings whose command has not come.
    pub fn missing(&self) -> u64 {
        self.asked.saturating_sub(self.commands)
    }
}

/// A log's robot, as a host sees it: protocol bytes, and nothing else.
pub struct Player<'a> {
    robot: Robot,
    onboard: &'a [u32],
    boot: u32,
    goal: Goal,
    pub(crate) clock: Clock,
    track: Track,
    pub(crate) controller: Box<Controller>,
    /// The time of the next tick, once the robot is switched on.
    due_ms: Option<u64>,
    /// The sensors that have been heard in this round.
    round: [bool; Robot::MAX_MOUNTS],
    deframer: Deframer,
    /// The newest reading that has a command.
    answered: Stamp,
    pub(crate) stats: PlayStats,
}

impl<'a> Player<'a> {
    /// A player of a log of `robot`, whose controller holds the rules image `onboard`. `goal` is in
    /// the log's odometry frame, and `boot` must differ from that of the host's other robots.
    pub fn new(
        robot: &Robot,
        onboard: &'a [u32],
        goal: Goal,
        boot: u32,
    ) -> Result<Self, SetupError> {
        let setup = shadow_setup(robot, onboard, boot);
        let controller = Box::new(Controller::new(&setup, RuleMemory::new())?);
        Ok(Self {
            robot: robot.clone(),
            onboard,
            boot,
            goal,
            clock: Clock::default(),
            track: Track::default(),
            controller,
            due_ms: None,
            round: Default::default(),
            deframer: Deframer::new(),
            answered: Stamp::default(),
            stats: PlayStats::default(),
        })
    }

    /// Takes the entry that the clock has been advanced to. If a sonar has moved, the robot restarts.
    pub(crate) fn handle_entry(&mut self, entry: Entry) {
        let now_ms = self.clock.now_ms();
        if let Some((sensor, _)) = turn_in_round(&self.robot, &entry) {
            // A round begins when a sensor is heard again.
            if self.round[sensor] || self.stats.scans == 0 {
                self.round.fill(false);
                self.stats.scans += 1;
            }
            self.round[sensor] = true;
        }
        match entry {
            Entry::Odometry { pose, twist } => self.track.handle_odometry(now_ms, pose, twist),
            Entry::Command(command) => self.track.handle_command(now_ms, command),
            Entry::Scan { scan, beams, .. } => {
                self.prepare_for_range(now_ms);
                self.controller.handle_scan_of(beams.lidar, scan, [now_ms as u32; 2]);
            }
            Entry::Echo { ranger, mount, range, .. } => {
                if remount(&mut self.robot, ranger, mount) {
                    self.boot = self.boot.wrapping_add(1);
                    (self.due_ms, self.answered) = (None, Stamp::default());
                }
                self.prepare_for_range(now_ms);
                self.controller.handle_echo(ranger, range, now_ms as u32);
            }
        }
    }

    /// Boots the controller if this is its first range, and updates its odometry.
    fn prepare_for_range(&mut self, now_ms: u64) {
        if self.due_ms.is_none() {
            let mut setup = shadow_setup(&self.robot, self.onboard, self.boot);
            setup.start = self.track.at(now_ms).0;
            *self.controller = Controller::new(&setup, RuleMemory::new())
                .expect("it has started from this before");
            self.controller.set_goal(self.goal);
            self.due_ms = Some(now_ms);
        }
        self.place(now_ms);
    }

    fn place(&mut self, now_ms: u64) {
        let (pose, twist) = self.track.at(now_ms);
        self.controller.handle_odometry(pose, twist, now_ms as u32);
    }

    /// Whether a tick comes before the entry whose time was last given.
    pub fn is_tick_due(&self) -> bool {
        self.due_ms.is_some_and(|due_ms| due_ms < self.clock.now_ms())
    }

    /// Runs the next tick, unless the robot is not switched on yet.
    pub fn tick(&mut self) {
        let Some(now_ms) = self.due_ms else { return };
        self.place(now_ms);
        self.controller.tick(now_ms as u32);
        self.due_ms = Some(now_ms + u64::from(self.robot.tick_ms));
        let Reading { session, pilot, source, guarded, .. } = *self.controller.reading();
        self.stats.ticks += 1;
        self.stats.asked += u64::from(session != 0 && pilot == PilotKind::Host);
        self.stats.host_ticks += u64::from(source == Source::Host);
        self.stats.guard_ticks += u64::from(source == Source::Host && guarded);
    }

    /// Takes bytes that came from the host so long after the last tick.
    pub fn handle_bytes(&mut self, mut bytes: &[u8], after_ms: u32) {
        let newest = self.controller.reading().stamp;
        let now_ms = newest.time_ms.wrapping_add(after_ms.min(self.robot.tick_ms.into()));
        self.controller.handle_bytes(bytes, now_ms, |_| Err(Refusal::Storage));
        while let Some(frame) = self.deframer.next_frame(&mut bytes) {
            if let Ok(ToRobot::Command { reading, .. } | ToRobot::Proceed { reading }) =
                frame.and_then(|frame| frame.decode())
                && reading.is_after(Stamp { boot: self.boot, ..self.answered })
            {
                self.answered = reading;
                self.stats.commands += 1;
                self.stats.late += u64::from(reading != newest);
            }
        }
    }

    /// Whether the last reading calls for a command that has not come.
    pub fn is_waiting(&self) -> bool {
        self.controller.reading().pilot == PilotKind::Host
            && self.answered != self.controller.reading().stamp
    }
}
