//! The cpu back end: a rollout in each SIMD lane, and groups of those on threads.

use fearless_simd::prelude::*;
use rayon::prelude::*;
use sidestep_types::Point;

use crate::lanes::{LANES, Twists, widest};
use crate::rollout::{Outcome, Rollout, Steps};
use crate::rule_table::{Advice, RuleTable};
use crate::scene::Scene;
use crate::variant::Variant;

/// A thread takes at least this many rollouts, which outlast waking it.
const TASK: usize = 256;

/// All that rollouts need beside their variants.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub scene: &'a Scene,
    pub steps: Steps,
    pub rules: Option<&'a RuleTable>,
}

impl Job<'_> {
    pub fn run(self, variants: &[Variant], outcomes: &mut [Outcome]) {
        let task = |(variants, outcomes): (&[Variant], &mut [Outcome])| {
            for (variants, outcomes) in variants.chunks(LANES).zip(outcomes.chunks_mut(LANES)) {
                self.run_lanes(variants, outcomes, &mut []);
            }
        };
        if variants.len() <= TASK {
            return task((variants, outcomes));
        }
        variants.par_chunks(TASK).zip(outcomes.par_chunks_mut(TASK)).for_each(task);
    }

    /// The path of each of up to [`LANES`] `variants`, in the world's frame.
    pub fn trace(self, variants: &[Variant]) -> Vec<Vec<Point>> {
        let mut paths =
            vec![vec![self.scene.corner + self.scene.start.body.origin]; variants.len()];
        self.run_lanes(variants, &mut [], &mut paths);
        paths
    }

    fn run_lanes(self, variants: &[Variant], outcomes: &mut [Outcome], paths: &mut [Vec<Point>]) {
        widest!(simd => self.roll_out(simd, variants, outcomes, paths));
    }

    #[inline(always)]
    fn roll_out<S: Simd>(
        self,
        simd: S,
        variants: &[Variant],
        outcomes: &mut [Outcome],
        paths: &mut [Vec<Point>],
    ) {
        let variants = Variant::in_lanes(simd, variants);
        let mut rollout = Rollout::new(self.scene, variants.hops);
        let mut first: Option<Twists<S>> = None;
        for seconds in self.steps.seconds() {
            let advice = match self.rules {
                Some(rules) => rollout.advice(rules),
                None => Advice::none(simd),
            };
            let command = rollout.guarded(variants.steer(&rollout, &advice), seconds);
            let had_arrived = rollout.has_arrived;
            rollout.advance(command, seconds);
            first.get_or_insert(command);
            for (lane, path) in paths.iter_mut().enumerate() {
                if !had_arrived.test(lane) {
                    path.push(self.scene.corner + rollout.body.origin.get(lane));
                }
            }
            if rollout.has_arrived.all_true() {
                break;
            }
        }
        let (costs_m, first) =
            (rollout.cost_m(self.steps.horizon_s()), first.expect("there is a step"));
        for (lane, outcome) in outcomes.iter_mut().enumerate() {
            *outcome = Outcome { cost_m: costs_m[lane], command: [first.v[lane], first.w[lane]] };
        }
    }
}
