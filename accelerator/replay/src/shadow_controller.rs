//! The real controller in shadow mode: it gets the log's ranges and commands, and drives nothing.

use sidestep_controller::{Controller, RuleMemory, SetupError};
use sidestep_protocol::{
    Cut, Goal, Order, Pose, Range, Reading, Refusal, Robot, Scan, Source, State, StopCause,
    ToRobot, Twist, encode,
};

use super::track::Track;
use super::{distance, remount, shadow_setup};
use crate::track::Clock;
use crate::worker::{Chunk, Event, Sensed};

const SESSION: u32 = 1;

/// What the controller made of one of the log's commands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Verdict {
    pub asked: Twist,
    /// What would have gone to the motors, within the robot's limits of speed and acceleration.
    pub allowed: Twist,
    /// Why the guard cut it, if it did.
    pub cut: Option<Cut>,
    /// Why the controller would have stopped the robot, if it would. It is armed again at once.
    pub stop: Option<StopCause>,
}

pub(super) struct ShadowController {
    controller: Box<Controller>,
    robot: Robot,
    onboard: Vec<u32>,
    /// Whether the controller is given the log's commands, so that its guard checks them.
    checks_commands: bool,
    clock: Clock,
    track: Track,
    /// Each ranger's last echo, and its time.
    echoes: [Option<(Range, u32)>; Robot::MAX_MOUNTS],
    tick_ms: u64,
    ticked_ms: Option<u64>,
    /// Where the controller was last put.
    placed: Pose,
    /// Where it was when the log's odometry began, in its own frame and in the log's.
    anchor: Option<[Pose; 2]>,
    orders: u32,
    /// The log's latest command.
    command: Option<Twist>,
    /// The deepest cut since the last step, or else the latest verdict, with the first stop.
    verdict: Option<Verdict>,
}

/// A controller that has had its handshake, and whose goal is to wander.
fn boot(
    robot: &Robot,
    onboard: &[u32],
    start: Pose,
    now_ms: u32,
) -> Result<Box<Controller>, SetupError> {
    let mut setup = shadow_setup(robot, onboard, 1);
    setup.start = start;
    // There is no link to be late on, and a tick may be drawn out to meet a scan.
    let link = &mut setup.robot.link;
    link.max_reading_age_ms = link.max_reading_age_ms.max(2 * robot.tick_ms);
    let mut controller = Box::new(Controller::new(&setup, RuleMemory::new())?);
    controller.set_goal(Goal::Wander);
    let hello = encode(&ToRobot::Hello { session: SESSION });
    controller.handle_bytes(&hello, now_ms, |_| Err(Refusal::Storage));
    Ok(controller)
}

impl ShadowController {
    pub fn new(robot: &Robot, onboard: &[u32], checks_commands: bool) -> Result<Self, SetupError> {
        Ok(Self {
            controller: boot(robot, onboard, Pose::default(), 0)?,
            robot: robot.clone(),
            onboard: onboard.into(),
            checks_commands,
            clock: Clock::default(),
            track: Track::default(),
            echoes: Default::default(),
            tick_ms: robot.tick_ms.into(),
            ticked_ms: None,
            placed: Pose::default(),
            anchor: None,
            orders: 0,
            command: None,
            verdict: None,
        })
    }

    /// Plays the events, and adds to `sensed` for each step among them.
    pub fn run(&mut self, Chunk { events, ranges, sensed, .. }: &mut Chunk) {
        let mut rest = &ranges[..];
        for &(time_s, ref event) in &*events {
            // A step may end a round of the sonars after later entries, so it does not advance the clock.
            if !matches!(event, Event::Step { .. }) {
                self.clock.advance(time_s);
                self.catch_up();
            }
            let now_ms = self.clock.now_ms();
            match *event {
                Event::Odometry(pose, twist) => self.track.handle_odometry(now_ms, pose, twist),
                Event::Command(twist) => {
                    self.track.handle_command(now_ms, twist);
                    self.command = Some(twist);
                }
                Event::Scan { lidar, first_rad, step_rad, beams } => {
                    let ranges;
                    (ranges, rest) = rest.split_at(beams);
                    self.place(now_ms);
                    let scan = Scan { first_rad, step_rad, ranges };
                    self.controller.handle_scan_of(lidar, scan, [now_ms as u32; 2]);
                }
                Event::Echo { ranger, mount, range } => {
                    self.handle_echo(ranger, mount, range, now_ms)
                }
                Event::Step { .. } => {
                    self.tick(now_ms);
                    let ((pose, twist), verdict) = (self.track.at(now_ms), self.verdict.take());
                    let command = verdict.map(|verdict| verdict.asked).or(self.command);
                    let reading = *self.controller.reading();
                    sensed.push(Sensed { pose, twist, reading, command, verdict });
                }
            }
        }
    }

    fn handle_echo(&mut self, ranger: usize, mount: Pose, range: Range, now_ms: u64) {
        self.place(now_ms);
        self.echoes[ranger] = Some((range, now_ms as u32));
        let mut rangers = ranger..ranger + 1;
        if remount(&mut self.robot, ranger, mount) {
            let booted = boot(&self.robot, &self.onboard, self.placed, now_ms as u32);
            (self.controller, self.ticked_ms) = (booted.expect("the robot is valid"), None);
            self.place(now_ms);
            // The others have not fallen silent.
            rangers = 0..self.echoes.len();
        }
        for (ranger, (range, taken_ms)) in rangers.filter_map(|it| Some((it, self.echoes[it]?))) {
            self.controller.handle_echo(ranger, range, taken_ms);
        }
    }

    /// Runs the ticks that are due, but for one within half a tick of now: a scan brings its own.
    /// Between scans, only a command gives the controller anything to do.
    fn catch_up(&mut self) {
        while let Some(due_ms) = self.ticked_ms.map(|ticked_ms| ticked_ms + self.tick_ms)
            && self.checks_commands
            && self.command.is_some()
            && due_ms + self.tick_ms / 2 <= self.clock.now_ms()
        {
            self.tick(due_ms);
        }
    }

    fn tick(&mut self, now_ms: u64) {
        let command = self.command.filter(|_| self.checks_commands);
        self.place(now_ms);
        // An order to arm must name a reading, so the first command needs a tick before its own.
        if self.ticked_ms.is_none() && command.is_some() {
            self.controller.tick(now_ms as u32);
        }
        let Reading { stamp: reading, state, .. } = *self.controller.reading();
        if let Some(twist) = command {
            if !state.is_armed() {
                self.orders += 1;
                let (session, id) = (SESSION, self.orders);
                self.send(&ToRobot::Order { session, id, reading, order: Order::Arm }, now_ms);
            }
            self.send(&ToRobot::Command { reading, twist }, now_ms);
        }
        self.controller.tick(now_ms as u32);
        self.ticked_ms = Some(now_ms);
        if let Some(asked) = command {
            self.judge(asked);
        }
    }

    fn judge(&mut self, asked: Twist) {
        let Reading { applied, cut, source, state, .. } = *self.controller.reading();
        let stop = match state {
            State::Stopped(cause) if cause != StopCause::Boot => Some(cause),
            _ => None,
        };
        let new =
            Verdict { asked, allowed: applied, cut: cut.filter(|_| source == Source::Host), stop };
        let depth =
            |it: Verdict| it.cut.map(|_| distance(it.asked, it.allowed, self.robot.base.top));
        let old = self.verdict.unwrap_or(new);
        let deeper = if depth(old) > depth(new) { old } else { new };
        self.verdict = Some(Verdict { stop: old.stop.or(stop), ..deeper });
    }

    fn send(&mut self, message: &ToRobot, now_ms: u64) {
        self.controller.handle_bytes(&encode(message), now_ms as u32, |_| Err(Refusal::Storage));
    }

    /// Puts the controller where the log has the robot. The first odometry says where that has been
    /// all along, so it does not move the controller, whose guard would lose what it remembers.
    fn place(&mut self, now_ms: u64) {
        let (pose, twist) = self.track.at(now_ms);
        self.placed = if self.track.has_odometry {
            let [own, logged] = *self.anchor.get_or_insert([self.placed, pose]);
            let since = logged.frame().to_inner(pose.position());
            own.then(Pose::new(since.x, since.y, pose.yaw - logged.yaw))
        } else {
            pose
        };
        self.controller.handle_odometry(self.placed, twist, now_ms as u32);
    }
}
