//! What a rule base would ask for, of a robot that does not obey it.

use sidestep_fuzzy::{Answers, Backend, Compiled, DeviceError, Engine};
use sidestep_pilot::SteeringRules;
use sidestep_protocol::{Point, Pose, Robot, Sectors, Twist};
use sidestep_steer::{Bindings, Effect, Fusion, Policy, Query, Situation};

/// One rule base's answer to one scan.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Advice {
    /// The fused turn away from obstacles, if the rules give one.
    pub deviation_rad: Option<f32>,
    /// The command that the host pilot would send.
    pub command: Twist,
    /// Whether that is to stop because the rules gave no answer.
    pub is_unfired: bool,
}

/// The host pilot's policy, by one rule base.
pub struct Adviser {
    compiled: Compiled,
    bindings: Bindings,
    engine: Engine,
    policy: Policy,
    rows: Vec<f32>,
    answers: Answers,
}

impl Adviser {
    /// Makes `rules` ready on `backend`, for `robot`.
    pub fn new(
        rules: &SteeringRules,
        robot: &Robot,
        backend: Backend,
    ) -> Result<Self, DeviceError> {
        let (rules, bindings) = rules.parts();
        Ok(Self {
            compiled: rules.compile(),
            bindings: bindings.clone(),
            engine: Engine::new(rules, backend)?,
            policy: Policy::new(robot),
            rows: Vec::new(),
            answers: Answers::default(),
        })
    }

    /// `goal` is in the robot's frame.
    pub(super) fn advise(&mut self, sectors: &Sectors, goal: Point) -> Result<Advice, DeviceError> {
        // No time passes for the policy, or it would take a robot that was parked to be stuck.
        let situation = Situation { pose: Pose::default(), goal: Some(goal), time_ms: 0 };
        let (program, controls) = (self.compiled.program(), self.bindings.controls());
        let query = Query::new(&program, &self.bindings, sectors, self.policy.outlook(&situation));
        self.rows.clear();
        query.each_row(|row| self.rows.extend_from_slice(row));
        self.engine.evaluate(&self.rows, &mut self.answers)?;
        let fusion = Fusion::of_batch(controls, &self.answers.estimates, &self.answers.fired);
        let deviates =
            self.bindings.outputs().iter().any(|(effect, _)| *effect == Effect::Deviation);
        Ok(Advice {
            deviation_rad: deviates.then_some(fusion.turn),
            command: self.policy.steer(controls, &fusion, &situation),
            is_unfired: fusion.answered == 0,
        })
    }
}
