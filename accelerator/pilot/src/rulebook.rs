//! The rules on the host, and the ways to steer by them. Any number of pilots share one rulebook.

use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use sidestep_formats::SteeringRules;
use sidestep_fuzzy::{Backend, DeviceError};
use sidestep_navigation::{Rollouts, Search, Work};
use sidestep_protocol::{Point, Reading, Robot};
use sidestep_steer::{Query, QueryEngine, Situation, stalled_by};

use crate::planner_slot::{MAX_PLANNER_SLOTS, PlannerSlots, report};
use crate::{Memory, Plan, Planner};

/// How a rulebook steers. Recordings hold the names of its variants and of their fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// By the rules' answers for all of a reading's sectors, fused.
    Sectors,
    /// By their answer for the nearest obstacle alone. It is a baseline.
    Nearest,
    /// By a map, and rollouts of the fuzzy policy.
    Lookahead(Effort),
    /// Likewise, but the rules are never asked. It is a baseline.
    LookaheadWithoutRules(Effort),
    /// By that map, and the dynamic window approach. It is a baseline.
    DynamicWindow,
    /// By a fixed series of moves, for a robot's calibration.
    Calibration,
    /// By an [`ExternalPlanner`](crate::ExternalPlanner), in the rulebook's place.
    External,
}

/// Why rules cannot be made ready.
#[derive(Debug, thiserror::Error)]
pub enum RulebookError {
    /// The method cannot steer by them.
    #[error(
        "look-ahead needs rules that take `direction` and `range`, and at most `mover_time`, `miss` and \
         `doubt` besides, and whose outputs drive no turn rate, forward speed or wheel; these can steer \
         as --pilot host or onboard"
    )]
    Unfit,
    /// The back end cannot run.
    #[error(transparent)]
    Device(#[from] DeviceError),
}

/// The size of the look-ahead search on each tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effort {
    /// How many rollouts there are. With none given, there are as many as fit the tick by the
    /// clock.
    pub rollouts: Option<usize>,
    /// How many steps each has.
    pub steps: u32,
}

/// The planning resources of one tick. They depend on the clock and on the other robots, so a
/// journal records them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TickBudget {
    /// Whether the robot had a map.
    pub has_map: bool,
    /// How many rollouts it had.
    pub rollouts: usize,
}

/// One rule base, ready to steer.
struct LoadedRules {
    /// The name of the robots that it is for, unless it is for all others.
    robot: Option<String>,
    rules: SteeringRules,
    engine: QueryEngine,
    rollouts: Option<(Rollouts, Effort)>,
}

/// Steers robots by one method, and by rules that may depend on the robot's name.
pub struct Rulebook {
    method: Method,
    backend: Backend,
    /// The first is for any robot that has none of its own.
    rule_sets: Vec<LoadedRules>,
    slots: PlannerSlots,
    /// Overrides the clock and the free slots, when a recording is repeated.
    budget: Option<TickBudget>,
}

impl Rulebook {
    /// Makes `rules` ready on `backend`, to steer by [`Method::Sectors`].
    pub fn new(rules: &SteeringRules, backend: Backend) -> Result<Self, RulebookError> {
        Self::with_method(rules, backend, Method::Sectors)
    }

    /// Makes `rules` ready on `backend`, to steer by `method`.
    pub fn with_method(
        rules: &SteeringRules,
        backend: Backend,
        method: Method,
    ) -> Result<Self, RulebookError> {
        let rule_sets = vec![LoadedRules::new(None, rules, backend, method)?];
        Ok(Self { method, backend, rule_sets, slots: PlannerSlots::default(), budget: None })
    }

    /// Makes other `rules` ready, for the robots with this name.
    pub fn add(&mut self, robot: &str, rules: &SteeringRules) -> Result<(), RulebookError> {
        let loaded = LoadedRules::new(Some(robot.into()), rules, self.backend, self.method)?;
        self.rule_sets.push(loaded);
        Ok(())
    }

    /// The rules for a robot that has none of its own.
    pub fn rules(&self) -> &SteeringRules {
        &self.rule_sets[0].rules
    }

    /// All of its rules, each with the name of the robots that it is for. The first is for any
    /// other.
    pub fn all_rules(&self) -> impl Iterator<Item = (Option<&str>, &SteeringRules)> {
        self.rule_sets.iter().map(|rule_set| (rule_set.robot.as_deref(), &rule_set.rules))
    }

    /// How it steers.
    pub fn method(&self) -> Method {
        self.method
    }

    /// Gives the next ticks the budget of a recorded one, so that it can be repeated.
    pub fn force_budget(&mut self, budget: TickBudget) {
        self.budget = Some(budget);
    }

    /// Where it evaluates them.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// What each of the last rollouts of [those rules](Self::rules) cost.
    pub fn costs_m(&self) -> impl Iterator<Item = f32> {
        self.rule_sets[0].rollouts.iter().flat_map(|(rollouts, _)| rollouts.costs_m())
    }

    fn own_rules(&self, robot: &Robot) -> Option<usize> {
        self.rule_sets.iter().position(|rule_set| rule_set.robot.as_deref() == Some(&robot.name))
    }

    /// Finds the robot a planner slot if it needs one, and says so once if there is none.
    fn assign_slot(&mut self, memory: &mut Memory) {
        let may_have_one = self.budget.is_none_or(|budget| budget.has_map);
        if self.keeps_a_map() && may_have_one && memory.slot.is_none() {
            memory.slot = self.slots.take(&memory.robot);
            if memory.slot.is_none() && !std::mem::replace(&mut memory.was_refused_slot, true) {
                log::warn!(
                    "{MAX_PLANNER_SLOTS} robots have a map already, so the next steers by its sectors"
                );
            }
        }
    }
}

impl Planner for Rulebook {
    fn plan(&mut self, memory: &mut Memory, reading: &Reading) -> Result<Plan, DeviceError> {
        if self.method == Method::Calibration {
            return Ok(memory.calibration.steer(&memory.robot, reading).into());
        }
        self.assign_slot(memory);
        let (began, rule_set) = (Instant::now(), self.own_rules(&memory.robot).unwrap_or(0));
        let rule_set = &mut self.rule_sets[rule_set];
        let Some(slot) = &mut memory.slot else {
            return rule_set.react(memory, reading, self.method == Method::Nearest);
        };
        slot.handle_scans(&memory.robot, &memory.fresh_scans, &memory.localiser);
        let report = &report(reading, &memory.localiser, &memory.missions);
        let Some((rollouts, effort)) = &mut rule_set.rollouts else {
            return slot.navigator.steer(report, Search::DynamicWindow).map(Plan::from);
        };
        let fixed = self.budget.map(|budget| budget.rollouts).or(effort.rollouts);
        let work = Work { rollouts: fixed.unwrap_or(slot.rollouts), steps: effort.steps };
        let command = slot.navigator.steer(report, Search::Rollouts(rollouts, work))?;
        let rollouts = slot.navigator.rollouts();
        if fixed.is_none() && rollouts > 0 {
            slot.rescale(began.elapsed(), self.slots.budget());
        }
        Ok(Plan { rollouts, ..command.into() })
    }

    fn rules_for(&self, robot: &Robot) -> Option<&Arc<[u32]>> {
        self.own_rules(robot).map(|rule_set| self.rule_sets[rule_set].rules.image())
    }

    fn keeps_a_map(&self) -> bool {
        !matches!(self.method, Method::Sectors | Method::Nearest | Method::Calibration)
    }

    fn paths(&mut self, memory: &Memory) -> Result<Vec<Vec<Point>>, DeviceError> {
        let rule_set = self.own_rules(&memory.robot).unwrap_or(0);
        match (&memory.slot, &mut self.rule_sets[rule_set].rollouts) {
            (Some(slot), Some((rollouts, _))) => Ok(slot.navigator.paths(rollouts)),
            _ => Ok(Vec::new()),
        }
    }
}

impl LoadedRules {
    fn new(
        robot: Option<String>,
        rules: &SteeringRules,
        backend: Backend,
        method: Method,
    ) -> Result<Self, RulebookError> {
        let (rule_base, bindings) = rules.parts();
        let rollouts = match method {
            Method::Lookahead(_) | Method::LookaheadWithoutRules(_)
                if !Rollouts::can_use(bindings) =>
            {
                return Err(RulebookError::Unfit);
            }
            Method::Lookahead(effort) => {
                Some((Rollouts::new(rule_base, bindings, backend)?, effort))
            }
            Method::LookaheadWithoutRules(effort) => {
                Some((Rollouts::without_rules(backend)?, effort))
            }
            Method::Sectors
            | Method::Nearest
            | Method::DynamicWindow
            | Method::Calibration
            | Method::External => None,
        };
        let engine = QueryEngine::new(rule_base, backend)?;
        Ok(Self { robot, rules: rules.clone(), engine, rollouts })
    }

    /// Steers by all of the reading's sectors, or else by the `nearest` alone and with no detours.
    fn react(
        &mut self,
        memory: &mut Memory,
        reading: &Reading,
        nearest: bool,
    ) -> Result<Plan, DeviceError> {
        let (program, bindings) = (self.rules.compiled().program(), self.rules.parts().1);
        let situation = Situation {
            within_m: reading.goal.within_m(),
            pose: reading.pose,
            goal: reading.goal.point(),
            time_ms: reading.stamp.time_ms,
            stalled_by: stalled_by(memory.robot.base.top.v, reading.applied, reading.cut),
        };
        memory.policy.heed(memory.escape.detour(reading.pose));
        let outlook = memory.policy.outlook(&situation);
        let mut query = Query::new(&program, bindings, reading.senses(), outlook);
        if nearest {
            query.keep_nearest();
        }
        let controls = bindings.controls();
        let fusion = self.engine.answer(controls, &query)?;
        let twist = memory.policy.steer(controls, &fusion, &situation);
        if !nearest {
            let seen = (reading.senses(), &situation);
            memory.escape.update((&mut memory.policy, controls), seen, false);
        }
        Ok(Plan { twist, rollouts: 0, is_unfired: fusion.answered == 0, outlook: Some(outlook) })
    }
}
