//! The rules on the host: one engine, which any number of pilots share.

use std::sync::Arc;

use sidestep_fuzzy::{Answers, Backend, Compiled, DeviceError, Engine, RuleBase, Variable};
use sidestep_protocol::{Reading, Twist};
use sidestep_steer::{Bindings, BindingsError, Fusion, Policy, Query, Situation};

/// Answers readings.
pub trait Steering {
    /// The velocity to ask of the robot that sent `reading`, and whose memory is `policy`.
    fn steer(&mut self, policy: &mut Policy, reading: &Reading) -> Result<Twist, DeviceError>;
}

/// A rule base that is fit to steer.
#[derive(Clone, Debug)]
pub struct SteeringRules {
    rules: RuleBase,
    compiled: Compiled,
    bindings: Bindings,
    image: Arc<[u32]>,
}

impl SteeringRules {
    /// Binds the variables of `rules` by their names.
    pub fn new(rules: RuleBase) -> Result<Self, BindingsError> {
        let [inputs, outputs] = [rules.inputs(), rules.outputs()]
            .map(|all| all.iter().map(Variable::name).collect::<Vec<_>>());
        let (bindings, compiled) = (Bindings::by_name(&inputs, &outputs)?, rules.compile());
        let is_bound = |index: usize| {
            [Some(bindings.deviation), bindings.speed, bindings.pull].contains(&Some(index as u8))
        };
        for (_, name) in outputs.iter().enumerate().filter(|&(index, _)| !is_bound(index)) {
            log::warn!(
                "the output `{name}` does not steer: only `deviation`, `speed` and `pull` do"
            );
        }
        let image = bindings.image(&compiled.program()).collect();
        Ok(Self { rules, compiled, bindings, image })
    }

    /// The form in which a controller holds them.
    pub fn image(&self) -> &Arc<[u32]> {
        &self.image
    }
}

/// Steers by evaluating the rules for all of a reading's sectors in one batch.
pub struct Rulebook {
    rules: SteeringRules,
    engine: Engine,
    answers: Answers,
}

impl Rulebook {
    /// Makes `rules` ready on `backend`.
    pub fn new(rules: &SteeringRules, backend: Backend) -> Result<Self, DeviceError> {
        Ok(Self {
            engine: Engine::new(&rules.rules, backend)?,
            rules: rules.clone(),
            answers: Answers::default(),
        })
    }

    /// The rules that it steers by.
    pub fn rules(&self) -> &SteeringRules {
        &self.rules
    }

    /// Where it evaluates them.
    pub fn backend(&self) -> Backend {
        self.engine.backend()
    }
}

impl Steering for Rulebook {
    fn steer(&mut self, policy: &mut Policy, reading: &Reading) -> Result<Twist, DeviceError> {
        let (program, bindings) = (self.rules.compiled.program(), &self.rules.bindings);
        let query = Query::new(&program, bindings, &reading.sectors, policy.skew_rad());
        self.engine.evaluate(query.rows().as_flattened(), &mut self.answers)?;
        let mut fusion = Fusion::EMPTY;
        for (estimates, &fired) in
            self.answers.estimates.chunks(program.output_count()).zip(&self.answers.fired)
        {
            fusion.add(bindings, estimates, fired);
        }
        let situation = Situation {
            pose: reading.pose,
            goal: reading.goal.point(),
            time_ms: reading.stamp.time_ms,
        };
        Ok(policy.steer(&fusion, &situation))
    }
}
