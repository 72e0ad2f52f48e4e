//! The folder of a benchmark's tables, plots and pictures.

use std::path::{Path, PathBuf};

use anyhow::Result;
use sidestep_data::{Plot, csv_cell};
use sidestep_formats::OutputFile;
use sidestep_formats::paths::{make_folder, remove_stale};

use super::measures::MEASURES;
use super::plan::Variant;
use super::plots;
use super::run::Run;
use super::study::{Finding, Study};
use crate::Summary;
use crate::stats::Estimate;

const RUNS: &str = "runs.csv";
const FAILURES: &str = "failures";
const PLOTS: &str = "plots";

pub struct Folder(PathBuf);

impl Folder {
    /// Makes the folder, so that a bad path is found before the work is done.
    pub fn create(path: &Path) -> Result<Self> {
        [FAILURES, PLOTS].iter().try_for_each(|inner| make_folder(&path.join(inner)))?;
        OutputFile::check(&path.join(RUNS))?;
        Ok(Self(path.into()))
    }

    /// Where a run is drawn if it fails.
    pub fn picture(&self, name: &str) -> PathBuf {
        self.0.join(picture(name))
    }

    pub fn write(&self, study: &Study) -> Result<()> {
        self.write_runs(study)?;
        self.write_findings("summary.csv", "rules,noise_m", &study.levels)?;
        let compared = "rules,noise_m,baseline_rules,baseline_noise_m";
        self.write_findings("differences.csv", compared, &study.differences)?;
        MEASURES.iter().try_for_each(|measure| {
            self.write_plot(measure.name, plots::levels(study, measure))?;
            let name = format!("{}-difference", measure.name);
            self.write_plot(&name, plots::differences(study, measure))
        })
    }

    fn write_runs(&self, study: &Study) -> Result<()> {
        let (plan, mut file) = (study.plan, OutputFile::create(&self.0.join(RUNS))?);
        file.write(format_args!(
            "run,world,rules,noise_m,repeat,seed,outcome,moving_towards,score,time_s,path_m,\
             route_m,min_clearance_m,turning_rad_per_m,jerk_m_s3,top_speed,host_ticks,\
             onboard_ticks,guarded_ticks,unfired_ticks,picture,command\n"
        ))?;
        for (variant, index, run) in study.each_run() {
            let Run { summary, score, turning_rad_per_m, jerk_m_s3 } = *run;
            let Summary { time_s, path_m, min_clearance_m, top_speed, .. } = summary;
            let (name, course) = (plan.name(variant, index), plan.course(index));
            let mut cells = vec![
                csv_cell(&name),
                csv_cell(&course.id),
                identity(variant),
                plan.repeat(index).to_string(),
                plan.seed(index).to_string(),
                summary.outcome.to_string(),
                u8::from(summary.moving_towards).to_string(),
            ];
            cells.extend(
                [score, Some(time_s), Some(path_m), course.judging.path_length_m].map(number),
            );
            cells.extend(
                [Some(min_clearance_m), turning_rad_per_m, jerk_m_s3, Some(top_speed)].map(number),
            );
            let ticks = [
                summary.host_ticks,
                summary.onboard_ticks,
                summary.guarded_ticks,
                summary.unfired_ticks,
            ];
            cells.extend(ticks.map(|count| count.to_string()));
            cells.push(if run.has_reached() { String::new() } else { csv_cell(&picture(&name)) });
            cells.push(csv_cell(&plan.command(variant, index)));
            file.write(format_args!("{}\n", cells.join(",")))?;
        }
        Ok(file.finish()?)
    }

    /// A row for each finding and measure, which begins with the columns `compared`.
    fn write_findings(&self, name: &str, compared: &str, findings: &[Finding]) -> Result<()> {
        let mut file = OutputFile::create(&self.0.join(name))?;
        file.write(format_args!("{compared},measure,worlds,mean,low,high\n"))?;
        for finding in findings {
            let sides: Vec<String> =
                [finding.variant].into_iter().chain(finding.baseline).map(identity).collect();
            for (measure, Estimate { mean, interval, clusters }) in finding.each() {
                let numbers =
                    [Some(mean), interval.map(|[low, _]| low), interval.map(|[_, high]| high)];
                let (sides, numbers) = (sides.join(","), numbers.map(number).join(","));
                file.write(format_args!("{sides},{},{clusters},{numbers}\n", measure.name))?;
            }
        }
        Ok(file.finish()?)
    }

    fn write_plot(&self, name: &str, plot: Option<Plot>) -> Result<()> {
        let path = self.0.join(format!("{PLOTS}/{name}.svg"));
        let Some(plot) = plot else { return Ok(remove_stale(&path)?) };
        Ok(OutputFile::save(&path, plot.to_svg())?)
    }
}

fn picture(name: &str) -> String {
    format!("{FAILURES}/{name}.svg")
}

/// The cells `rules` and `noise_m`.
fn identity(variant: &Variant) -> String {
    format!("{},{}", csv_cell(&variant.label), variant.noise_m())
}

fn number(value: Option<impl Into<f64>>) -> String {
    value.map_or(String::new(), |value| format!("{:.6}", value.into()))
}
