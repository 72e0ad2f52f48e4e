//! The flags that say who steers.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum, value_parser};
use sidestep_formats::{SteeringRules, check_fit};
use sidestep_fuzzy::Backend;
use sidestep_navigation::Work;
use sidestep_pilot::{Effort, ExternalPlanner, Method, Planner, Rulebook};
use sidestep_protocol::PilotKind;

use crate::caller::LentPlanner;
use crate::flags::Common;

/// About what one step of one rollout takes on a core, and the ticks of a short drive.
const STEP_TIME: Duration = Duration::from_nanos(100);
const TICKS_PER_DRIVE: u32 = 100;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum PilotChoice {
    /// The host steers, and the controller bridges late commands
    Host,
    /// The controller steers, and needs no host once it is armed
    Onboard,
    /// The host keeps a map, and steers by the best of many rollouts of the rules
    Lookahead,
    /// A baseline: the host asks the rules about the nearest obstacle only
    Nearest,
    /// A baseline: the dynamic window approach, on the same map as lookahead
    DynamicWindow,
    /// A baseline: lookahead that never asks the rules
    LookaheadNoRules,
    /// Half a minute of starts, stops and turns, to record for `sidestep calibrate`
    Calibration,
}

impl PilotChoice {
    /// As it is typed.
    pub fn name(self) -> String {
        self.to_possible_value().expect("none is skipped").get_name().into()
    }

    pub fn has_rollouts(self) -> bool {
        matches!(self, Self::Lookahead | Self::LookaheadNoRules)
    }

    /// The pilot as the robot knows it, if it can steer by `rules`.
    pub fn checked(self, rules: &SteeringRules) -> Result<PilotKind> {
        match (self, check_fit(rules.image())) {
            (Self::Onboard, Ok(())) => Ok(PilotKind::Onboard),
            (Self::Onboard, Err(refusal)) => {
                bail!("{refusal}. For now, the onboard pilot cannot use them")
            }
            _ => Ok(PilotKind::Host),
        }
    }
}

/// The back end for this many rollouts and steps on each tick.
pub fn rollouts_backend(common: &Common, rollouts: u32, steps: u32) -> Backend {
    common.backend(STEP_TIME * rollouts * steps * TICKS_PER_DRIVE)
}

/// The clock that a drive runs by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Time {
    Virtual,
    Real,
}

#[derive(Args, Clone, Copy)]
pub struct PilotFlags {
    /// Who steers
    #[arg(long, default_value = "host", ignore_case = true)]
    pub pilot: PilotChoice,
    #[command(flatten)]
    pub effort: EffortFlags,
}

#[derive(Args, Clone, Copy, Default, PartialEq)]
pub struct EffortFlags {
    /// The rollouts on each tick of lookahead [default: 256 in virtual time, and else as many as
    /// fit]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = value_parser!(u32).range(1..=Work::MAX.rollouts as i64))]
    rollouts: Option<u32>,
    /// The steps of each [default: 20]
    #[arg(long, value_name = "N")]
    #[arg(value_parser = value_parser!(u32).range(1..=i64::from(Work::MAX.steps)))]
    steps: Option<u32>,
}

impl EffortFlags {
    /// These, with `others` for any that was not given.
    pub fn or(self, others: Self) -> Self {
        Self { rollouts: self.rollouts.or(others.rollouts), steps: self.steps.or(others.steps) }
    }

    /// As they are typed, without their dashes.
    pub fn settings(self) -> impl Iterator<Item = String> {
        let given = [("rollouts", self.rollouts), ("steps", self.steps)].into_iter();
        given.filter_map(|(name, count)| Some(format!("{name}={}", count?)))
    }
}

impl PilotFlags {
    fn method(&self, time: Time) -> Method {
        let usual = (time == Time::Virtual).then_some(Work::USUAL.rollouts);
        let effort = Effort {
            rollouts: self.effort.rollouts.map(|count| count as usize).or(usual),
            steps: self.effort.steps.unwrap_or(Work::USUAL.steps),
        };
        match self.pilot {
            PilotChoice::Host | PilotChoice::Onboard => Method::Sectors,
            PilotChoice::Lookahead => Method::Lookahead(effort),
            PilotChoice::Nearest => Method::Nearest,
            PilotChoice::DynamicWindow => Method::DynamicWindow,
            PilotChoice::LookaheadNoRules => Method::LookaheadWithoutRules(effort),
            PilotChoice::Calibration => Method::Calibration,
        }
    }

    fn effort(&self, time: Time) -> Option<Effort> {
        match self.method(time) {
            Method::Lookahead(effort) | Method::LookaheadWithoutRules(effort) => Some(effort),
            _ => None,
        }
    }

    /// The rollouts on each tick in virtual time, for a pilot that has any.
    pub fn fixed_rollouts(&self) -> Option<usize> {
        self.effort(Time::Virtual)?.rollouts
    }

    /// Where the host's work runs.
    pub fn backend(&self, common: &Common, time: Time) -> Backend {
        let Some(Effort { rollouts, steps }) = self.effort(time) else {
            return common.steering_backend();
        };
        rollouts_backend(common, rollouts.unwrap_or(Work::MAX.rollouts) as u32, steps)
    }

    /// What steers in simulation: the planner that is `lent`, if any, and otherwise `rulebook`.
    pub fn planner(
        &self,
        rulebook: Rulebook,
        lent: Option<&LentPlanner>,
    ) -> Result<Box<dyn Planner>> {
        let Some((_, planner)) = lent else {
            return Ok(Box::new(rulebook));
        };
        ensure!(self.pilot == PilotChoice::Host, "give a planner or --pilot, and not both");
        Ok(Box::new(ExternalPlanner::new(planner.clone())))
    }

    /// What steers by `rules`.
    pub fn rulebook(&self, rules: &SteeringRules, common: &Common, time: Time) -> Result<Rulebook> {
        ensure!(
            self.effort(time).is_some() || self.effort == EffortFlags::default(),
            "--rollouts and --steps are for --pilot lookahead"
        );
        Ok(Rulebook::with_method(rules, self.backend(common, time), self.method(time))?)
    }
}
