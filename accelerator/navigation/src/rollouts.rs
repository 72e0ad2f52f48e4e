//! Many rollouts at once, on any back end.

use sidestep_fuzzy::{Backend, DeviceError, RuleBase};
use sidestep_steer::Bindings;
use sidestep_types::{Point, Twist};

use crate::cpu::Job;
use crate::lanes::LANES;
use crate::rollout::{Outcome, Steps};
use crate::rule_table::RuleTable;
use crate::sampler::Sampler;
use crate::scene::Scene;
use crate::variant::Variant;

/// A rule base that is ready to be rolled out on one back end.
pub struct Rollouts {
    rules: Option<RuleTable>,
    #[cfg(feature = "cuda")]
    cuda: Option<Box<crate::cuda::Cuda>>,
    pub(crate) variants: Vec<Variant>,
    outcomes: Vec<Outcome>,
    steps: Steps,
    best: usize,
}

impl Rollouts {
    /// Whether rules with these bindings can be rolled out. A rollout senses an obstacle at a time,
    /// and its variants weigh a deviation and a share of top speed against the route to the goal.
    pub fn can_use(bindings: &Bindings) -> bool {
        bindings.sees_only_a_sector() && bindings.controls().are_advice()
    }

    /// Prepares `rules` on `backend`. `bindings` must match them. The `reference` back end is the
    /// `cpu` one with the reference's inference.
    ///
    /// # Panics
    /// Unless it [can use](Self::can_use) those bindings.
    pub fn new(
        rules: &RuleBase,
        bindings: &Bindings,
        backend: Backend,
    ) -> Result<Self, DeviceError> {
        assert!(Self::can_use(bindings), "the caller has checked the bindings");
        // The GPU would give the same table, but would first have to compile for it.
        let inference = if backend == Backend::Cuda { Backend::Cpu } else { backend };
        Self::with_table(Some(RuleTable::new(rules, bindings, inference)?), backend)
    }

    /// Rollouts that ask no rules, for measuring what the rules add.
    pub fn without_rules(backend: Backend) -> Result<Self, DeviceError> {
        Self::with_table(None, backend)
    }

    fn with_table(rules: Option<RuleTable>, backend: Backend) -> Result<Self, DeviceError> {
        let is_cuda = backend == Backend::Cuda;
        #[cfg(not(feature = "cuda"))]
        if is_cuda {
            return Err(DeviceError::NotBuilt);
        }
        Ok(Self {
            #[cfg(feature = "cuda")]
            cuda: is_cuda
                .then(|| crate::cuda::Cuda::new(rules.as_ref()).map(Box::new))
                .transpose()?,
            rules,
            variants: Vec::new(),
            outcomes: Vec::new(),
            steps: Steps::default(),
            best: 0,
        })
    }

    /// The cost of each of the last tick's rollouts, in metres of open ground.
    pub fn costs_m(&self) -> impl ExactSizeIterator<Item = f32> {
        self.outcomes.iter().map(|outcome| outcome.cost_m)
    }

    /// Rolls out `self.variants`, at least one, and returns the command of the one that `sampler` chooses.
    pub(crate) fn best(
        &mut self,
        scene: &Scene,
        steps: Steps,
        sampler: &mut Sampler,
    ) -> Result<Twist, DeviceError> {
        self.steps = steps;
        self.outcomes.resize(self.variants.len(), Outcome::default());
        self.run(scene)?;
        self.best = sampler.choose(&scene.model, &self.variants, &self.outcomes);
        let [v, w] = self.outcomes[self.best].command;
        Ok(Twist::new(v, w))
    }

    fn run(&mut self, scene: &Scene) -> Result<(), DeviceError> {
        #[cfg(feature = "cuda")]
        if let Some(cuda) = &mut self.cuda {
            return cuda.run(scene, self.steps, &self.variants, &mut self.outcomes);
        }
        let job = Job { scene, steps: self.steps, rules: self.rules.as_ref() };
        job.run(&self.variants, &mut self.outcomes);
        Ok(())
    }

    /// The paths of the best of the last rollouts through `scene`, and of a sample of the others. The
    /// processor traces them, since the GPU keeps no paths.
    pub(crate) fn paths(&self, scene: &Scene) -> Vec<Vec<Point>> {
        let others = (0..self.variants.len()).rev().filter(|&index| index != self.best);
        let drawn = [self.best].into_iter().chain(others).take(LANES);
        let variants = Vec::from_iter(drawn.map(|index| self.variants[index]));
        Job { scene, steps: self.steps, rules: self.rules.as_ref() }.trace(&variants)
    }
}
