//! The results of a benchmark: its runs, each variant's estimates, and the paired differences.

use super::measures::{MEASURES, Measure};
use super::plan::{Plan, Variant};
use super::run::Run;
use crate::stats::Estimate;

/// The estimates for one variant, or for how it differs from a baseline.
pub struct Finding<'a> {
    pub variant: &'a Variant,
    pub baseline: Option<&'a Variant>,
    /// One for each measure, if some run counted for it.
    pub estimates: [Option<Estimate>; MEASURES.len()],
}

impl Finding<'_> {
    /// Each measure for which some run counted.
    pub fn each(&self) -> impl Iterator<Item = (&'static Measure, Estimate)> {
        MEASURES.iter().zip(self.estimates).filter_map(|(measure, one)| Some((measure, one?)))
    }

    pub fn get(&self, measure: &Measure) -> Option<Estimate> {
        self.each().find(|(other, _)| other.name == measure.name).map(|(_, estimate)| estimate)
    }
}

pub struct Study<'a> {
    pub plan: &'a Plan<'a>,
    /// The runs of each variant in turn.
    pub runs: Vec<Run>,
    /// One for each variant.
    pub levels: Vec<Finding<'a>>,
    pub differences: Vec<Finding<'a>>,
}

impl<'a> Study<'a> {
    /// `all` has the runs of each of the plan's variants in turn.
    pub fn new(plan: &'a Plan, all: Vec<Run>) -> Self {
        let (worlds, runs) = (plan.courses.len(), Vec::from_iter(all.chunks(plan.runs_each())));
        let levels = plan.variants.iter().zip(&runs).map(|(variant, runs)| Finding {
            variant,
            baseline: None,
            estimates: MEASURES.map(|measure| measure.estimate(runs, worlds)),
        });
        let differences = plan.comparisons().map(|[own, other]| Finding {
            variant: &plan.variants[own],
            baseline: Some(&plan.variants[other]),
            estimates: MEASURES.map(|measure| measure.difference(runs[own], runs[other], worlds)),
        });
        let (levels, differences) = (levels.collect(), differences.collect());
        Self { plan, runs: all, levels, differences }
    }

    /// The runs of each variant.
    pub fn by_variant(&self) -> impl Iterator<Item = &[Run]> {
        self.runs.chunks(self.plan.runs_each())
    }

    /// Every run, with its variant and its number there.
    pub fn each_run(&self) -> impl Iterator<Item = (&Variant, usize, &Run)> {
        self.plan.variants.iter().zip(self.by_variant()).flat_map(|(variant, runs)| {
            runs.iter().enumerate().map(move |(index, run)| (variant, index, run))
        })
    }

    /// Whether the seeds made no difference to any run.
    pub fn repeats_are_alike(&self) -> bool {
        let worlds = self.plan.courses.len();
        self.by_variant().all(|runs| runs.chunks(worlds).all(|repeat| *repeat == runs[..worlds]))
    }
}
