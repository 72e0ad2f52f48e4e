//! Many rollouts at once, on any back end.

use sidestep_fuzzy::{Backend, DeviceError, RuleBase};
use sidestep_steer::{Bindings, Gauge};
use sidestep_types::{Point, SECTORS, Sector, Twist};

use crate::cpu::Cpu;
use crate::scene::Scene;
use crate::variant::Variant;

/// The maximum number of a tick's rollouts that are traced for display.
const MAX_PATHS: usize = 16;

/// The size of one tick's look-ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Work {
    /// How many variants of the policy are tried. It is clamped from 1 to [`Self::MAX`].
    pub rollouts: usize,
    /// The steps of each rollout, clamped likewise. No step is shorter than a tick.
    pub steps: u32,
}

impl Work {
    /// What one core does in a millisecond or two, and is enough to drive well.
    pub const USUAL: Self = Self { rollouts: 32, steps: 20 };
    /// The limits, which bound the memory.
    pub const MAX: Self = Self { rollouts: 1 << 16, steps: 200 };
}

/// The steps of a rollout. The first is one tick, since its command is the one that is sent.
#[derive(Clone, Copy, Default)]
pub(crate) struct Steps {
    pub count: u32,
    pub first_s: f32,
    pub later_s: f32,
}

impl Steps {
    pub fn new(scene: &Scene, count: u32) -> Self {
        let (count, first_s) = (count.clamp(1, Work::MAX.steps), scene.model.tick_s);
        Self { count, first_s, later_s: first_s.max(scene.model.horizon_s / count as f32) }
    }

    pub fn seconds(self) -> impl Iterator<Item = f32> {
        (0..self.count).map(move |step| if step == 0 { self.first_s } else { self.later_s })
    }

    pub fn horizon_s(self) -> f32 {
        self.first_s + self.later_s * self.count.saturating_sub(1) as f32
    }
}

/// One rollout's result. The layout matches the kernel's `Outcome`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub(crate) struct Outcome {
    pub cost_m: f32,
    /// The speed and turn rate of its first command.
    pub command: [f32; 2],
}

/// How the rules are queried on each step.
#[derive(Clone)]
pub(crate) struct Questions {
    pub bindings: Bindings,
    /// The inputs for a bearing and a gap.
    gauges: [Gauge; 2],
    /// The central bearing of each sector that the rules cover, and its unit vector.
    pub sectors: Vec<(f32, Point)>,
    /// The largest gap that they distinguish from a clear sector.
    pub reach_m: f32,
}

impl Questions {
    /// The inputs for something at this bearing and gap.
    #[inline]
    pub fn row(&self, bearing_rad: f32, gap_m: f32) -> [f32; 2] {
        let ([direction, range], mut row) = (&self.gauges, [0.0; 2]);
        direction.show(bearing_rad, &mut row);
        range.show(gap_m, &mut row);
        row
    }
}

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
        Self::asking(rules, bindings, backend, SECTORS)
    }

    /// Rollouts that never evaluate the rules, for measuring what the rules add.
    pub fn without_rules(
        rules: &RuleBase,
        bindings: &Bindings,
        backend: Backend,
    ) -> Result<Self, DeviceError> {
        Self::asking(rules, bindings, backend, 0)
    }

    fn asking(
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
        let questions = Questions { bindings, gauges, sectors, reach_m };
        let runner = match backend {
            #[cfg(feature = "cuda")]
            Backend::Cuda => {
                let tracer = Cpu::new(rules, questions.clone(), Backend::Cpu)?;
                let cuda = crate::cuda::Cuda::new(&compiled.program(), questions)?;
                Runner::Cuda(Box::new(cuda), Box::new(tracer))
            }
            _ => Runner::Cpu(Box::new(Cpu::new(rules, questions, backend)?)),
        };
        Ok(Self { runner, variants: Vec::new(), outcomes: Vec::new(), steps: Steps::default() })
    }

    /// The cost of each of the last tick's rollouts, in metres of open ground.
    pub fn costs_m(&self) -> impl ExactSizeIterator<Item = f32> {
        self.outcomes.iter().map(|outcome| outcome.cost_m)
    }

    /// Rolls out `self.variants`, of which there is at least one. Returns the first of the
    /// cheapest, and its command.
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
