//! Transforms each sensor's readings into the odometry frame, and tracks their age.

use sidestep_protocol::{Details, Pose, Range, Robot, Scan, Sectors, StopCause};
use sidestep_steer::{Mask, Memory, Sectoring, Sweep};

use crate::freeze::{FreezeWatch, ScanChange};
use crate::odometry::{Odometry, apart_ms};

#[derive(Default)]
struct LidarState {
    mask: Mask,
    freeze: FreezeWatch,
    is_frozen: bool,
}

#[derive(Default)]
pub(crate) struct Sensors {
    sectoring: Sectoring,
    /// By the sensor's index.
    lidars: [LidarState; Robot::MAX_SENSORS],
    /// When each mount last gave data, in the order of the sensors.
    heard_ms: [Option<u32>; Robot::MAX_MOUNTS],
    /// Until the robot is first told to move, its lidars learn where they see its own posts.
    pub has_moved: bool,
}

/// Where the mounts of the sensor with this index begin, among all of the robot's.
fn first_mount(robot: &Robot, index: usize) -> usize {
    robot.sensors().take(index).map(|sensor| sensor.mounts().len()).sum()
}

impl Sensors {
    pub fn new(robot: &Robot) -> Self {
        let mut sensors = Self::default();
        robot.lidars().for_each(|(index, lidar)| sensors.lidars[index].mask = Mask::of(lidar));
        sensors
    }

    /// Takes a scan of the robot's lidar of this `number`. Returns its sweep, if it is a new one.
    pub fn absorb_scan<'a>(
        &mut self,
        (robot, number): (&Robot, usize),
        (scan, taken_ms): (Scan<'a>, [u32; 2]),
        odometry: &Odometry,
        memory: &mut Memory,
    ) -> Option<Sweep<'a>> {
        let (index, lidar) = robot.lidars().nth(number)?;
        let says_nothing = scan.ranges.iter().all(|&range| range == Range::Unknown);
        if says_nothing || !(scan.first_rad + scan.step_rad).is_finite() {
            return None;
        }
        let (state, footprint, body) = (&mut self.lidars[index], &robot.footprint, odometry.pose());
        let mut sweep = Sweep::of_own_scan(lidar, taken_ms.map(|it| odometry.pose_at(it)), scan);
        if !self.has_moved && state.mask.learn(&sweep, footprint) {
            memory.forget_own_posts(index, footprint, body);
        }
        sweep.mask = state.mask;
        let change = state.freeze.judge(&sweep, footprint);
        state.is_frozen = change == ScanChange::Frozen;
        if state.is_frozen {
            return None;
        }
        // An unchanged scan counts again, since it takes several to forget a mark.
        self.sectoring.absorb_scan(
            footprint,
            (index, &sweep, taken_ms[1]),
            memory,
            body.position(),
        );
        self.heard_ms[first_mount(robot, index)] = Some(taken_ms[0]);
        (change == ScanChange::New).then_some(sweep)
    }

    /// Takes a reading of the robot's ranger of this `number`.
    pub fn absorb_echo(
        &mut self,
        (robot, number): (&Robot, usize),
        (range, time_ms): (Range, u32),
        odometry: &Odometry,
        memory: &mut Memory,
    ) {
        let Some(ranger) = robot.rangers().nth(number).filter(|_| range != Range::Unknown) else {
            return;
        };
        let (echo, position) = ((range, odometry.pose_at(time_ms)), odometry.pose().position());
        self.sectoring.absorb_echo(&robot.footprint, (number, ranger), echo, memory, position);
        self.heard_ms[first_mount(robot, ranger.index) + ranger.member] = Some(time_ms);
    }

    /// Whether the first lidar's last scan only repeated one from somewhere else.
    pub fn is_main_frozen(&self) -> bool {
        self.lidars[0].is_frozen
    }

    /// The sectors around a robot at `body`, whose data has this age unless it has timed out.
    pub fn sectors(
        &self,
        robot: &Robot,
        (body, age_ms): (Pose, Option<u16>),
        memory: &Memory,
    ) -> (Sectors, Details) {
        self.sectoring.sectors(robot, (body, 1e-3 * f32::from(age_ms.unwrap_or(u16::MAX))), memory)
    }

    /// The age of the oldest data, or else the index of a sensor that has timed out, and how.
    pub fn age_ms(&mut self, robot: &Robot, now_ms: u32) -> Result<u16, (usize, StopCause)> {
        let (mut oldest, mut all_heard) = (Ok(0), self.heard_ms.iter_mut());
        for (index, sensor) in robot.sensors().enumerate() {
            let is_frozen = self.lidars[index].is_frozen;
            let cause = if is_frozen { StopCause::SensorFrozen } else { StopCause::SensorStale };
            for heard in all_heard.by_ref().take(sensor.mounts().len()) {
                // Stale times are forgotten, so that the clock's wrapping cannot make them fresh again.
                heard.take_if(|heard_ms| {
                    apart_ms(*heard_ms, now_ms) > robot.timeout_ms(index).into()
                });
                let age = heard.map(|it| apart_ms(it, now_ms) as u16).ok_or((index, cause));
                oldest = oldest.and_then(|oldest: u16| Ok(oldest.max(age?)));
            }
        }
        oldest
    }
}
