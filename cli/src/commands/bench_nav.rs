//! `sidestep bench nav`. `docs/reference/comparing.md` describes what it measures and writes.

mod again;
mod folder;
mod measures;
mod plan;
mod plots;
mod report;
mod smoothness;
mod study;

use std::path::PathBuf;

use anyhow::Result;
use clap::value_parser;

use self::folder::Folder;
use self::plan::{Plan, Variant};
use self::smoothness::Smoothness;
use self::study::{Run, Study};
use super::episodes::{Traces, Worlds, run_all};
use crate::Aim;
use crate::flags::{Common, RobotFlags, seconds};
use crate::pilots::{PilotFlags, Time};
use crate::record::Recorder;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    worlds: Worlds,
    #[command(flatten)]
    robot: RobotFlags,
    /// A rule base, as for `drive`, or `default`. Give more to compare each with the first
    #[arg(long, value_name = "NAME|FILE")]
    rules: Vec<PathBuf>,
    /// What their variables mean: one bind file for all, or one for each [default: by-name]
    #[arg(long, value_name = "FILE", requires = "rules")]
    bind: Vec<PathBuf>,
    #[command(flatten)]
    steering: PilotFlags,
    /// How often each world is driven, with other noise each time
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = value_parser!(u16).range(1..))]
    repeats: u16,
    /// The time allowed for each drive [default: the world's own]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<f32>,
    /// Write tables, plots and a picture of each failure to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    traces: Traces,
}

impl Args {
    /// The bind file of the rule base with this index.
    fn bind(&self, index: usize) -> Option<&PathBuf> {
        self.bind.get(index).or(self.bind.first())
    }
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    let (plan, backend) =
        (Plan::new(args, common.seed)?, args.steering.backend(common, Time::Virtual));
    args.traces.prepare()?;
    let folder = args.out.as_deref().map(Folder::create).transpose()?;
    let runs = plan.variants.iter().map(|variant| drive(&plan, variant, common, folder.as_ref()));
    let study = Study::new(&plan, runs.collect::<Result<_>>()?);
    if args.repeats > 1 && study.repeats_are_alike() {
        log::warn!(
            "every repeat was the same drive: they differ with --noise or --conditions rough"
        );
    }
    folder.map_or(Ok(()), |folder| folder.write(&study))?;
    common.print(&report::json(&study, backend), &report::text(&study, backend))?;
    Ok(Aim::Met)
}

/// All the runs of one variant, in the plan's order.
fn drive(
    plan: &Plan,
    variant: &Variant,
    common: &Common,
    folder: Option<&Folder>,
) -> Result<Vec<Run>> {
    let steering = || plan.args.steering.rulebook(&variant.rules, common, Time::Virtual);
    run_all(plan.runs_each(), steering, |steering, index| {
        let (course, name) = (plan.course(index), plan.name(variant, index));
        let (trace, picture) = (plan.args.traces.path(&name), folder.map(|out| out.picture(&name)));
        let mut recorder = Recorder::new(trace.as_deref(), picture.as_deref())?.of_benchmark(name);
        let mut smoothness = Smoothness::default();
        let summary = variant.drive.run(course, plan.seed(index), steering, |sample| {
            recorder.add(sample);
            smoothness.add(sample.time_s, sample.twist);
        })?;
        recorder.finish(course, variant.drive.robot.footprint, &summary)?;
        Ok(Run {
            summary,
            score: course.judging.path_length_m.map(|length_m| summary.score(length_m)),
            turning_rad_per_m: smoothness.turning_rad_per_m(),
            jerk_m_s3: smoothness.jerk_m_s3(),
        })
    })
}
