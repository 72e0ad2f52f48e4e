//! Many rollouts at once, on any back end.

use sidestep_fuzzy::{Backend, DeviceError, RuleBase};
use sidestep_steer::{Bindings, Gauge};
use sidestep_types::{Point, SECTORS, Sector, Twist};

use crate::cpu::Cpu;
use crate::rollout::{Outcome, SectorQuery, Steps};
use crate::scene::Scene;
use crate::variant::Variant;

/// The maximum number of a tick's rollouts that are traced for display.
const MAX_PATHS: usize = 16;

enum Runner {
    Cpu(Box<Cpu>),
    #[cfg(feature = "cuda")]
    /// The CPU traces the few rollouts that are displayed, since the GPU keeps no paths.
    Cuda(Box<crate::cuda::Cuda>, Box<Cpu>),
}

/// A rule base that is ready to be rolled out on one back end.
pub struct Rollouts {
    runner: Runner,
    pub(crate) variants: Vec<Variant>,
    outcomes: Vec<Outcome>,
    steps: Steps,
}

impl Rollouts {
    /// Whether rules with these bindings can be rolled out. A rollout senses a sector at a time,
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
        Self::with_sectors(rules, bindings, backend, SECTORS)
    }

    /// Rollouts that never evaluate the rules, for measuring what the rules add.
    pub fn without_rules(
        rules: &RuleBase,
        bindings: &Bindings,
        backend: Backend,
    ) -> Result<Self, DeviceError> {
        Self::with_sectors(rules, bindings, backend, 0)
    }

    fn with_sectors(
        rules: &RuleBase,
        bindings: &Bindings,
        backend: Backend,
        sectors: usize,
    ) -> Result<Self, DeviceError> {
        let compiled = rules.compile();
        let gauges = Gauge::of_sectors(&compiled.program(), bindings);
        let gauges @ [direction, range] = gauges
            .filter(|_| Self::can_use(bindings))
            .expect("the caller has checked the bindings");
        let bearings = (0..sectors).map(Sector::middle_rad).filter(|&at| direction.covers(at));
        let sectors =
            bearings.map(|bearing_rad| (bearing_rad, Point::toward(bearing_rad))).collect();
        let (bindings, [_, reach_m]) = (bindings.clone(), range.span());
        let query = SectorQuery { bindings, gauges, sectors, reach_m };
        let runner = match backend {
            #[cfg(feature = "cuda")]
            Backend::Cuda => {
                let tracer = Cpu::new(rules, query.clone(), Backend::Cpu)?;
                let cuda = crate::cuda::Cuda::new(&compiled.program(), query)?;
                Runner::Cuda(Box::new(cuda), Box::new(tracer))
            }
            _ => Runner::Cpu(Box::new(Cpu::new(rules, query, backend)?)),
        };
        Ok(Self { runner, variants: Vec::new(), outcomes: Vec::new(), steps: Steps::default() })
    }

    /// The cost of each of the last tick's rollouts, in metres of open ground.
    pub fn costs_m(&self) -> impl ExactSizeIterator<Item = f32> {
        self.outcomes.iter().map(|outcome| outcome.cost_m)
    }

    /// Rolls out `self.variants`, at least one. Returns the first cheapest, and its command.
    pub(crate) fn best(
        &mut self,
        scene: &Scene,
        steps: Steps,
    ) -> Result<(Variant, Twist), DeviceError> {
        self.steps = steps;
        self.outcomes.resize(self.variants.len(), Outcome::default());
        match &mut self.runner {
            Runner::Cpu(cpu) => cpu.run(scene, steps, &self.variants, &mut self.outcomes)?,
            #[cfg(feature = "cuda")]
            Runner::Cuda(cuda, _) => cuda.run(scene, steps, &self.variants, &mut self.outcomes)?,
        }
        let (variant, Outcome { command: [v, w], .. }) = (self.variants.iter().zip(&self.outcomes))
            .reduce(|best, next| if next.1.cost_m < best.1.cost_m { next } else { best })
            .expect("there is a variant");
        Ok((*variant, Twist::new(*v, *w)))
    }

    /// The paths of the best of the last rollouts through `scene`, and of the first few others.
    /// Those are a fair sample, since all but the first eight are drawn at random.
    pub(crate) fn paths(&mut self, scene: &Scene) -> Result<Vec<Vec<Point>>, DeviceError> {
        let cost_m = |index: &usize| self.outcomes[*index].cost_m;
        let all = 0..self.variants.len();
        let best = all.clone().min_by(|one, other| cost_m(one).total_cmp(&cost_m(other)));
        let drawn = best.into_iter().chain(all.filter(|&index| Some(index) != best));
        let variants: Vec<_> = drawn.take(MAX_PATHS).map(|index| self.variants[index]).collect();
        match &mut self.runner {
            Runner::Cpu(cpu) => cpu.trace(scene, self.steps, &variants),
            #[cfg(feature = "cuda")]
            Runner::Cuda(_, tracer) => tracer.trace(scene, self.steps, &variants),
        }
    }
}
