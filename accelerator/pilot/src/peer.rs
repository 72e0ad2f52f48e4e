//! What a pilot knows of a robot that has answered the handshake.

use sidestep_fuzzy::DeviceError;
use sidestep_navigation::Localiser;
use sidestep_protocol::{Goal, Order, Reading, Robot, Sensor, State, rules_digest};
use sidestep_steer::Outlook;

use crate::orders::Orders;
use crate::{HostSettings, Localising, Memory, OrderError};

/// How long after the handshake a sensor may take to give its first data.
const SPIN_UP_MS: u16 = 4000;

/// How a robot's rules compare with the host's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum HeldRules {
    /// It has ours, or has had its chance to take them.
    Settled,
    /// It has others, and ours are to be uploaded now.
    ToReplace,
    /// It steers by others, which it was told to keep.
    Kept,
}

pub(crate) struct Peer {
    pub boot: u32,
    pub memory: Memory,
    /// How the last tick's sectors were turned into the rules' inputs, if the rules steered.
    pub outlook: Option<Outlook>,
    /// Whether it is left to steer by rules that it was told to keep.
    pub may_use_kept_rules: bool,
    /// The ID of the last order that the host began to carry out itself.
    pub begun: Option<u32>,
    /// The digest of our rules for it, once it has had the chance to take them.
    digest: Option<u32>,
    /// For how many more readings an order to move may wait for the sensor to spin up.
    spin_up_ticks: u16,
}

impl Peer {
    pub fn new(boot: u32, robot: &Robot, settings: &HostSettings) -> Self {
        Self {
            boot,
            memory: Memory::new(robot, settings.localising.as_ref()),
            outlook: None,
            may_use_kept_rules: !settings.overrides_kept_rules,
            begun: None,
            digest: None,
            spin_up_ticks: SPIN_UP_MS / robot.tick_ms,
        }
    }

    /// Compares the rules that `reading` reports with the `image` of ours.
    pub fn compare_rules(&mut self, reading: &Reading, image: &[u32]) -> HeldRules {
        let is_first = self.digest.is_none();
        let differs = reading.rules != *self.digest.get_or_insert_with(|| rules_digest(image));
        if differs && reading.rules_are_kept && self.may_use_kept_rules {
            HeldRules::Kept
        } else if differs && is_first {
            HeldRules::ToReplace
        } else {
            HeldRules::Settled
        }
    }

    /// Counts one tick, and says whether an order to move may be sent yet.
    pub fn handle_reading(&mut self, reading: &Reading) -> bool {
        if reading.state != State::Driving
            || matches!(reading.goal, Goal::Face { .. } | Goal::Manual)
        {
            self.memory.policy.rest();
            self.memory.escape.rest();
        }
        self.spin_up_ticks = self.spin_up_ticks.saturating_sub(1);
        reading.sensor_age_ms.is_some() || self.spin_up_ticks == 0
    }

    /// Takes the scans that have come, and `reading`, to find where the robot is.
    pub fn localise(
        &mut self,
        reading: &Reading,
        localising: Option<&Localising>,
    ) -> Result<(), DeviceError> {
        let Memory { robot, scans, fresh_scans, localiser, .. } = &mut self.memory;
        fresh_scans.clear();
        fresh_scans.extend(std::iter::from_fn(|| scans.poll()));
        // With no scans and no time, the pose is the odometry's.
        localiser.handle_odometry(reading.pose, localising.map_or(0, |_| reading.stamp.time_ms));
        let (Some(localising), Sensor::Lidar(lidar)) = (localising, &robot.sensor) else {
            return Ok(());
        };
        for scan in &*fresh_scans {
            let mut sweep = scan.sweep(lidar);
            if localiser.handle_sweep(&sweep, scan.head.taken_ms[1], true)
                && let Some(survey) = &localising.survey
                && localiser.location().error_m.is_some()
            {
                sweep.bodies = sweep.bodies.map(|body| localiser.pose(body));
                survey.lock().expect("no survey panics").add(&sweep, &robot.footprint);
            }
        }
        localiser.search(if localising.searches_at_once {
            usize::MAX
        } else {
            Localiser::TICK_BUDGET
        })
    }

    /// Carries out the first of `orders` if it is the host's to, and returns the goal that should replace
    /// the robot's, if any.
    pub fn pursue(
        &mut self,
        reading: &Reading,
        orders: &mut Orders,
        needs_route: bool,
    ) -> Option<Goal> {
        let Memory { localiser, missions, slot, .. } = &mut self.memory;
        let current = orders.current();
        if let Some((_, Order::Goal(_))) = current {
            missions.stand_aside();
            return None;
        }
        missions.handle_reading(reading, localiser);
        if slot.as_ref().is_some_and(|it| it.navigator.has_company()) {
            missions.note_movers();
        }
        let is_ours =
            matches!(current, Some((_, Order::Mission(_) | Order::Locate(_) | Order::Steer(_))));
        match current.filter(|&(id, _)| is_ours && self.begun.replace(id) != Some(id)) {
            Some((_, Order::Mission(mission))) => missions.start(mission, reading, localiser),
            Some((_, Order::Locate(pose))) => localiser.locate(pose),
            Some((_, Order::Steer(twist))) if reading.state.is_armed() => {
                missions.steer(twist, reading)
            }
            Some(_) => {
                orders.finish(Err(OrderError::Disarmed));
                return missions.poll_aim(reading, localiser, needs_route);
            }
            None => {}
        }
        let aim = missions.poll_aim(reading, localiser, needs_route);
        if is_ours && missions.is_settled() {
            orders.finish(Ok(()));
        }
        aim
    }

    /// Whether to ask for scans on this tick, given that they are wanted.
    pub fn is_scan_request_due(&mut self) -> bool {
        matches!(self.memory.robot.sensor, Sensor::Lidar(_)) && self.memory.scans.is_request_due()
    }
}
