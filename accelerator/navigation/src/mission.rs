//! Keeps a robot's goal where its mission needs it.
//!
//! A controller knows one goal, in its odometry frame. The host holds the waypoints in the world, and
//! moves that goal as the pose is corrected and as each is reached. A goal that it did not set itself
//! ends the mission, and a place becomes a mission of one waypoint.

mod run;
mod watchdog;

use sidestep_protocol::{Goal, Mission, MissionStatus, Reading, Waypoint};
use sidestep_types::{Robot, Twist};

use self::run::Run;
use crate::{Localiser, Target};

/// A manual velocity lasts this long. After this long with none, the robot has no goal.
const STEER_MS: u32 = 300;
const MANUAL_MS: u32 = 2000;

enum Task {
    None,
    Mission(Box<Run>),
    /// A person's last velocity, and when it came.
    Manual(Twist, u32),
}

/// One robot's missions. On each tick, [show](Self::handle_reading) it the reading, give it any new
/// order, and then [ask](Self::poll_aim) what to tell the robot.
pub struct Missions {
    robot: Robot,
    /// Whether a place that is given as a plain goal is held still in the world.
    adopts_goals: bool,
    task: Task,
    started: u32,
    /// The tag of the last mission that had one, and that mission's number.
    tagged: Option<(u32, u32)>,
    /// The robot's goal as far as is known, and the one that is on its way to replace that.
    given: Option<Goal>,
    pending: Option<Goal>,
    /// How many more goals the robot must take before it has one for the newest task.
    unsettled: u8,
}

impl Missions {
    /// With no task.
    pub fn new(robot: &Robot, adopts_goals: bool) -> Self {
        let (started, tagged, given, pending, unsettled) = Default::default();
        Self {
            robot: robot.clone(),
            adopts_goals,
            task: Task::None,
            started,
            tagged,
            given,
            pending,
            unsettled,
        }
    }

    /// Takes a reading, which `localiser` has had.
    pub fn handle_reading(&mut self, reading: &Reading, localiser: &Localiser) {
        let goal = Some(reading.goal);
        if std::mem::replace(&mut self.given, goal) == goal {
            return;
        }
        if self.pending.take() == goal {
            self.unsettled = self.unsettled.saturating_sub(1);
            return;
        }
        (self.task, self.unsettled) = (Task::None, 0);
        if let (Goal::Reach { point, within_m }, true) = (reading.goal, self.adopts_goals)
            && let Some(mut mission) = Mission::new(&[Waypoint { point, yaw: None }], within_m)
        {
            mission.is_by_odometry = true;
            self.start(mission, reading, localiser);
        }
    }

    /// Notes that movers are near the robot on this tick, so that it gives up later.
    pub fn note_movers(&mut self) {
        if let Task::Mission(run) = &mut self.task {
            run.watchdog.is_among_movers = true;
        }
    }

    /// Ends any task, since an order is about to give the robot another goal.
    pub fn stand_aside(&mut self) {
        (self.task, self.given, self.pending, self.unsettled) = (Task::None, None, None, 0);
    }

    /// Begins `mission`, or revises the one that has its tag.
    pub fn start(&mut self, mission: Mission, reading: &Reading, localiser: &Localiser) {
        match (self.tagged.filter(|&(tag, _)| mission.tag == Some(tag)), &mut self.task) {
            (Some((_, number)), Task::Mission(run)) if number == self.started => {
                run.revise(mission, reading, localiser)
            }
            (Some(_), _) => {}
            (None, _) => {
                self.started = self.started.wrapping_add(1);
                self.tagged = mission.tag.map(|tag| (tag, self.started)).or(self.tagged);
                let run = Run::new((mission, self.started), &self.robot, reading, localiser);
                self.begin(Task::Mission(run.into()));
            }
        }
    }

    /// Has the robot follow a person's velocity for a moment.
    pub fn steer(&mut self, twist: Twist, reading: &Reading) {
        self.begin(Task::Manual(twist, reading.stamp.time_ms));
    }

    fn begin(&mut self, task: Task) {
        (self.task, self.unsettled) = (task, 1 + u8::from(self.pending.is_some()));
    }

    /// Whether the robot has taken a goal for the newest task.
    pub fn is_settled(&self) -> bool {
        self.unsettled == 0
    }

    /// The goal that should replace the robot's, if any. A pilot that `needs_route` is led along one, where
    /// there is a map.
    pub fn poll_aim(
        &mut self,
        reading: &Reading,
        localiser: &mut Localiser,
        needs_route: bool,
    ) -> Option<Goal> {
        let wanted = match &mut self.task {
            Task::None => None,
            Task::Mission(run) => run.tick(reading, localiser, needs_route, self.pending.is_some()),
            Task::Manual(_, since_ms) => {
                let is_held = reading.stamp.time_ms.wrapping_sub(*since_ms) < MANUAL_MS;
                Some(if is_held && reading.state.is_armed() { Goal::Manual } else { Goal::None })
            }
        };
        if matches!(
            (&self.task, wanted, reading.goal),
            (Task::Manual(..), Some(Goal::None), Goal::None)
        ) {
            self.task = Task::None;
        }
        self.pending =
            self.pending.or(wanted.filter(|&goal| goal != reading.goal && goal.is_valid()));
        if self.pending.is_none() {
            self.unsettled = 0;
        }
        self.pending
    }

    /// The command for a robot that is driven by hand.
    pub fn manual(&self, reading: &Reading) -> Option<Twist> {
        (reading.goal == Goal::Manual).then_some(match self.task {
            Task::Manual(twist, since_ms)
                if reading.stamp.time_ms.wrapping_sub(since_ms) < STEER_MS =>
            {
                twist
            }
            _ => Twist::ZERO,
        })
    }

    /// The place in the world that a robot with a mission is driving to.
    pub fn target(&self) -> Option<Target> {
        if let Task::Mission(run) = &self.task { run.target } else { None }
    }

    /// How its mission stands, if it has one.
    pub fn status(&self) -> Option<MissionStatus> {
        if let Task::Mission(run) = &self.task { Some(run.status) } else { None }
    }
}
