//! Compares rule bases and levels of noise over many worlds. `docs/reference/comparing.md` describes
//! what it measures and writes.

mod folder;
mod measures;
mod plan;
mod plots;
mod report;
mod run;
mod study;

use anyhow::{Result, ensure};
use sidestep_data::report::Report;
use sidestep_formats::SteeringRules;
use sidestep_formats::paths::make_folder;
use sidestep_fuzzy::Backend;
use sidestep_pilot::Planner;
use sidestep_world::SEEDS_PER_RUN;

use self::folder::Folder;
pub use self::plan::{Plan, Variant};
use self::run::{Run, Smoothness};
use self::study::Study;
use super::Options;
use crate::runner::DriveFiles;

impl Plan<'_> {
    /// Makes all the runs. `planner` gives what steers by some rules, on `backend`.
    pub fn run<P: Planner>(
        &self,
        planner: impl Fn(&SteeringRules) -> Result<P> + Sync,
        backend: Backend,
        options: &Options,
    ) -> Result<Report> {
        let runs = self.variants.len() as u64 * self.runs_each() as u64;
        ensure!(runs <= SEEDS_PER_RUN, "that makes {runs} runs, and the limit is {SEEDS_PER_RUN}");
        self.trace_dir.map(make_folder).transpose()?;
        let folder = self.out.map(Folder::create).transpose()?;
        let runs = self.variants.iter().map(|variant| {
            let drive =
                |planner: &mut P, index| self.drive(variant, index, planner, folder.as_ref());
            options.run_all(self.runs_each(), || planner(&variant.rules), drive)
        });
        let study = Study::new(self, runs.collect::<Result<_>>()?);
        if self.repeats > 1 && study.repeats_are_alike() {
            log::warn!(
                "every repeat was the same drive: they differ with --noise or --conditions rough"
            );
        }
        folder.map_or(Ok(()), |folder| folder.write(&study))?;
        Ok(Report::new(report::json(&study, backend), report::text(&study, backend)))
    }

    fn drive(
        &self,
        variant: &Variant,
        index: usize,
        planner: &mut impl Planner,
        folder: Option<&Folder>,
    ) -> Result<Run> {
        let (course, name) = (self.course(index), self.name(variant, index));
        let trace = self.trace_dir.map(|folder| folder.join(format!("{name}.csv")));
        let picture = folder.map(|out| out.picture(&name));
        let mut files = DriveFiles::new(trace.as_deref(), picture.as_deref())?.of_benchmark(name);
        let mut smoothness = Smoothness::default();
        let summary = variant.drive.run(course, self.seed(index), planner, |sample| {
            files.add(sample);
            smoothness.add(sample.time_s, sample.twist);
        })?;
        files.finish(course, variant.drive.robot.footprint, &summary)?;
        let score = course.judging.path_length_m.map(|length_m| summary.score(length_m));
        let (turning_rad_per_m, jerk_m_s3) =
            (smoothness.turning_rad_per_m(), smoothness.jerk_m_s3());
        Ok(Run { summary, score, turning_rad_per_m, jerk_m_s3 })
    }
}
