//! Waits for a robot's mission to end.

use std::fmt;
use std::time::Duration;

use sidestep_protocol::MissionState;

use crate::{Client, ClientError};

const POLL: Duration = Duration::from_millis(50);
/// A robot that has sent nothing for this long is not going on.
const SILENT_MS: u32 = 5000;

/// Why a wait for a mission ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// The robot is at the last waypoint.
    Reached,
    /// It has given up on a waypoint.
    Unreachable,
    /// Its pose is not good enough to claim a waypoint.
    Lost,
    /// Another order has replaced the mission, or there was none.
    Replaced,
    /// The robot is disarmed, silent or gone. One that is armed again goes on with its mission.
    Stopped,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Reached => "reached",
            Self::Unreachable => "unreachable",
            Self::Lost => "lost",
            Self::Replaced => "replaced",
            Self::Stopped => "stopped",
        })
    }
}

impl Client {
    /// Waits for the mission that the robot with this number has now. With no number, that is the first robot.
    ///
    /// # Errors
    /// If the daemon does not answer.
    pub fn wait(&mut self, robot: Option<u32>) -> Result<Ending, ClientError> {
        Ok(self.wait_while(robot, || true)?.expect("it waits to the end"))
    }

    /// Like [`Self::wait`], but it gives `None` once `is_wanted` is false. The mission goes on.
    ///
    /// # Errors
    /// If the daemon does not answer.
    pub fn wait_while(
        &mut self,
        mut robot: Option<u32>,
        mut is_wanted: impl FnMut() -> bool,
    ) -> Result<Option<Ending>, ClientError> {
        let mut number = None;
        while is_wanted() {
            let mut robots = self.status()?.robots.into_iter();
            let Some(status) = robots.find(|it| *robot.get_or_insert(it.id) == it.id) else {
                return Ok(Some(Ending::Stopped));
            };
            let mission = status.mission.filter(|it| *number.get_or_insert(it.number) == it.number);
            let is_armed = status.reading.is_some_and(|reading| reading.state.is_armed());
            return Ok(Some(match mission.map(|mission| mission.state) {
                Some(MissionState::Reached) => Ending::Reached,
                Some(MissionState::Unreachable) => Ending::Unreachable,
                Some(MissionState::Lost) => Ending::Lost,
                _ if !is_armed || status.silent_ms > SILENT_MS => Ending::Stopped,
                None => Ending::Replaced,
                Some(_) => {
                    std::thread::sleep(POLL);
                    continue;
                }
            }));
        }
        Ok(None)
    }
}
