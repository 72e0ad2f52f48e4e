//! A robot's slot in the look-ahead planner: its navigator, and its share of the host's time.

use std::sync::{Arc, Weak};
use std::time::Duration;

use sidestep_navigation::{Localiser, Missions, Navigator, Report, Target, Work};
use sidestep_protocol::{Goal, Reading, Robot, Sensor, Source, State, Twist};

use crate::WholeScan;

/// The most robots that have a navigator at once, which bounds the memory and the time.
pub(crate) const MAX_PLANNER_SLOTS: usize = 16;
/// All slots together may take this share of the shortest tick among their robots.
const MAX_TICK_SHARE: f32 = 0.4;
/// This many are run however long they take.
const MIN_ROLLOUTS: usize = 8;
/// The limits on the factor by which the number of rollouts changes in one tick.
const SCALE_LIMITS: [f32; 2] = [0.25, 1.25];

pub(crate) struct PlannerSlot {
    pub navigator: Navigator,
    /// The localiser's epoch that the navigator's map is of.
    epoch: u32,
    /// How many rollouts should fit its next tick.
    pub rollouts: usize,
    /// Its robot's period. [`PlannerSlots`] refers to it weakly, so dropping it frees the slot.
    _tick: Arc<Duration>,
}

impl PlannerSlot {
    /// Maps the `scans` where `localiser` puts them. If the pose has jumped, the map begins again.
    pub fn handle_scans(&mut self, robot: &Robot, scans: &[WholeScan], localiser: &Localiser) {
        if self.epoch != localiser.epoch() {
            let known = localiser.map().filter(|_| localiser.location().error_m.is_some());
            (self.navigator, self.epoch) =
                (Navigator::new(robot, known.cloned()), localiser.epoch());
        }
        let Sensor::Lidar(lidar) = &robot.sensor else { return };
        for scan in scans {
            let mut sweep = scan.sweep(lidar);
            sweep.bodies = sweep.bodies.map(|body| localiser.pose(body));
            self.navigator.handle_scan(&sweep, scan.head.stride.into(), scan.head.taken_ms[1]);
        }
    }

    /// Scales the number of rollouts so that the next tick fits `budget`.
    pub fn rescale(&mut self, took: Duration, budget: Duration) {
        let change = budget.div_duration_f32(took).clamp(SCALE_LIMITS[0], SCALE_LIMITS[1]);
        let rollouts = (self.rollouts as f32 * change) as usize;
        self.rollouts = rollouts.clamp(MIN_ROLLOUTS, Work::MAX.rollouts);
    }
}

/// The ticks of the robots that have a planner slot.
#[derive(Default)]
pub(crate) struct PlannerSlots(Vec<Weak<Duration>>);

impl PlannerSlots {
    /// A planner slot for `robot`, if one is free. Dropping it frees it again.
    pub fn take(&mut self, robot: &Robot) -> Option<Box<PlannerSlot>> {
        self.0.retain(|tick| tick.strong_count() > 0);
        (self.0.len() < MAX_PLANNER_SLOTS).then(|| {
            let tick = Arc::new(Duration::from_millis(robot.tick_ms.into()));
            self.0.push(Arc::downgrade(&tick));
            let (navigator, rollouts) = (Navigator::new(robot, None), Work::USUAL.rollouts);
            Box::new(PlannerSlot { navigator, epoch: 0, rollouts, _tick: tick })
        })
    }

    /// The time that each may take on a tick, so that all are answered well within theirs.
    pub fn budget(&self) -> Duration {
        let ticks = self.0.iter().filter_map(Weak::upgrade);
        let shortest = ticks.clone().min().map_or(Duration::ZERO, |tick| *tick);
        shortest.mul_f32(MAX_TICK_SHARE / ticks.count().max(1) as f32)
    }
}

/// What a navigator needs of `reading`, in the world's frame.
pub(crate) fn report<'a>(
    reading: &'a Reading,
    localiser: &Localiser,
    missions: &Missions,
) -> Report<'a> {
    let pose = localiser.pose(reading.pose);
    let placed = |point| pose.frame().to_outer(reading.pose.frame().to_inner(point));
    Report {
        sequence: reading.stamp.sequence,
        time_ms: reading.stamp.time_ms,
        pose,
        twist: Twist::new(reading.twist.v, localiser.turn_gain() * reading.twist.w),
        pivot_m: localiser.pivot_m(),
        applied: reading.applied,
        is_obeying: reading.source == Source::Host && !reading.guarded,
        cut: reading.cut,
        is_driving: reading.state == State::Driving
            && !matches!(reading.goal, Goal::Face { .. } | Goal::Manual),
        goal: match reading.goal {
            Goal::Reach { point, within_m } => {
                missions.target().or(Some(Target { point: placed(point), within_m }))
            }
            _ => None,
        },
        sensor_age_s: 1e-3 * f32::from(reading.sensor_age_ms.unwrap_or(0)),
        sectors: &reading.sectors,
    }
}

#[cfg(test)]
mod tests {
    use sidestep_protocol::{Base, Footprint, Lidar};

    use super::*;

    fn robot(tick_ms: u16) -> Robot {
        let base = Base::new(0.4, Twist::new(1.0, 2.0), Twist::new(2.0, 8.0));
        let lidar = Sensor::Lidar(Lidar::new(360, 4.0, 0.1, 8.0));
        let mut robot = Robot::new(Footprint::Disc { radius_m: 0.2 }, base, lidar);
        robot.tick_ms = tick_ms;
        robot
    }

    #[test]
    fn robots_share_the_shortest_tick_and_one_that_leaves_frees_its_planner_slot() {
        let mut slots = PlannerSlots::default();
        let mut taken = vec![slots.take(&robot(100)), slots.take(&robot(50))];
        assert_eq!(slots.budget().as_secs_f32().mul_add(1e3, 0.5) as u32, 10);
        taken.pop();
        assert_eq!(slots.budget().as_secs_f32().mul_add(1e3, 0.5) as u32, 40);
        taken.extend((0..MAX_PLANNER_SLOTS).map(|_| slots.take(&robot(100))));
        assert_eq!(taken.iter().flatten().count(), MAX_PLANNER_SLOTS);
        taken.remove(0);
        assert!(slots.take(&robot(100)).is_some());
    }

    #[test]
    fn the_count_settles_at_what_fits_the_budget_on_a_slow_machine_and_a_fast_one() {
        let mut slot = PlannerSlots::default().take(&robot(50)).unwrap();
        let (fixed, budget) = (Duration::from_millis(2), Duration::from_millis(20));
        for (each_ns, fits) in [(1000, 18_000), (100_000, 180), (10, 65_536), (9_000_000, 8)] {
            for _ in 0..60 {
                slot.rescale(fixed + Duration::from_nanos(each_ns) * slot.rollouts as u32, budget);
            }
            assert!(slot.rollouts.abs_diff(fits) <= fits / 50, "{}", slot.rollouts);
        }
    }
}
