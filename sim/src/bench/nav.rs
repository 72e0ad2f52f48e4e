//! Compares pilots, rule bases and levels of noise over many worlds. `docs/reference/comparing.md` describes
//! what it measures and writes.

mod measures;
mod outputs;
mod plan;
mod plots;
mod report;
mod run;
mod shard;
mod study;

use anyhow::{Result, ensure};
use sidestep_data::report::Report;
use sidestep_formats::paths::make_folder;
use sidestep_fuzzy::Backend;
use sidestep_pilot::Planner;
use sidestep_world::SEEDS_PER_RUN;

pub use self::plan::{Plan, Variant};
pub use self::run::Run;
use self::run::Smoothness;
pub use self::shard::Shard;
use self::study::Study;
use super::Options;
use crate::runner::DriveFiles;

impl Plan<'_> {
    /// Makes the runs of `shard`, in order. `planner` gives what steers a variant.
    pub fn run<P: Planner>(
        &self,
        shard: Shard,
        planner: impl Fn(&Variant) -> Result<P> + Sync,
        options: &Options,
    ) -> Result<Vec<Run>> {
        let (each, mut runs) = (self.runs_each(), Vec::new());
        let count = self.variants.len() as u64 * each as u64;
        ensure!(
            count <= SEEDS_PER_RUN,
            "that makes {count} runs, and the limit is {SEEDS_PER_RUN}"
        );
        self.trace_dir.map(make_folder).transpose()?;
        self.out.map(outputs::prepare).transpose()?;
        for (number, variant) in self.variants.iter().enumerate() {
            let own = Vec::from_iter((0..each).filter(|index| shard.has(number * each + index)));
            let drive = |planner: &mut P, at: usize| self.drive(variant, own[at], planner);
            runs.extend(options.run_all(own.len(), || planner(variant), drive)?);
        }
        Ok(runs)
    }

    /// Reports on all the `runs`, which were steered on `backend`.
    pub fn report(&self, runs: Vec<Run>, backend: Backend) -> Result<Report> {
        let (made, planned) = (runs.len(), self.variants.len() * self.runs_each());
        ensure!(made == planned, "there are {made} runs, and the benchmark has {planned}");
        self.out.map(outputs::prepare).transpose()?;
        let study = Study::new(self, runs);
        if self.repeats > 1 && study.repeats_are_alike() {
            log::warn!(
                "every repeat was the same drive: they differ with --noise or --conditions rough"
            );
        }
        let mut report = Report::new(report::json(&study, backend), report::text(&study, backend));
        outputs::finish(&study, &mut report)?;
        Ok(report)
    }

    fn drive(&self, variant: &Variant, index: usize, planner: &mut impl Planner) -> Result<Run> {
        let (course, name) = (self.course(index), self.name(variant, index));
        let trace = self.trace_dir.map(|folder| folder.join(format!("{name}.csv")));
        let picture = self.out.map(|folder| folder.join(outputs::picture(&name)));
        let mut files = DriveFiles::new(trace.as_deref(), picture.as_deref())?.of_benchmark(name);
        let mut smoothness = Smoothness::default();
        let summary = variant.drive.run(course, self.seed(index), planner, |sample| {
            files.add(sample);
            smoothness.add(sample.time_s, sample.twist);
        })?;
        files.finish(course, variant.drive.robot.footprint, &summary)?;
        Ok(Run::new(course, &summary, &smoothness))
    }
}
