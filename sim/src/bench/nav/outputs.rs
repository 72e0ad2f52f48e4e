//! A benchmark's tables and plots, for its folder or for its report.

use std::path::{Path, PathBuf};

use anyhow::Result;
use sidestep_data::report::{Report, widened};
use sidestep_data::{Cell, Plot, ResultTable};
use sidestep_formats::OutputFile;
use sidestep_formats::paths::{make_folder, remove_stale};

use super::measures::MEASURES;
use super::plan::{Plan, Variant};
use super::plots;
use super::run::Run;
use super::study::{Finding, Study};
use crate::stats::Estimate;

const FAILURES: &str = "failures";
const PLOTS: &str = "plots";
const RUN_COLUMNS: &str = "run,world,rules,noise_m,pilot,repeat,seed,outcome,moving_towards,score,time_s,\
    path_m,route_m,min_clearance_m,turning_rad_per_m,jerk_m_s3,top_speed,host_ticks,onboard_ticks,\
    guarded_ticks,unfired_ticks,picture,command";
const DECIMALS: usize = 6;

/// Makes the folder, so that a bad path is found before the work is done.
pub fn prepare(folder: &Path) -> Result<()> {
    [FAILURES, PLOTS].iter().try_for_each(|inner| make_folder(&folder.join(inner)))?;
    Ok(OutputFile::check(&table_path(folder, "runs"))?)
}

/// Where in the folder a run is drawn if it fails.
pub fn picture(name: &str) -> String {
    format!("{FAILURES}/{name}.svg")
}

/// Writes them to the plan's folder if it has one, and attaches them to `report` if it keeps them.
pub fn finish(study: &Study, report: &mut Report) -> Result<()> {
    let plan = study.plan;
    if plan.out.is_none() && !plan.keeps_results {
        return Ok(());
    }
    let runs = study.each_run().map(|(variant, index, run)| run_row(plan, variant, index, run));
    add_table(plan, ("runs", RUN_COLUMNS), runs, report)?;
    for (name, compared, findings) in [
        ("summary", "rules,noise_m,pilot", &study.levels),
        (
            "differences",
            "rules,noise_m,pilot,baseline_rules,baseline_noise_m,baseline_pilot",
            &study.differences,
        ),
    ] {
        let header = format!("{compared},measure,worlds,mean,low,high");
        add_table(plan, (name, &header), findings.iter().flat_map(finding_rows), report)?;
    }
    MEASURES.iter().try_for_each(|measure| {
        add_plot(plan, measure.name, plots::levels(study, measure), report)?;
        let name = format!("{}-difference", measure.name);
        add_plot(plan, &name, plots::differences(study, measure), report)
    })
}

fn table_path(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.csv"))
}

fn add_table(
    plan: &Plan,
    (name, header): (&str, &str),
    rows: impl Iterator<Item = Vec<Cell>>,
    report: &mut Report,
) -> Result<()> {
    let path = plan.out.map(|folder| table_path(folder, name));
    let mut table = ResultTable::new(header, path.as_deref(), plan.keeps_results)?;
    rows.for_each(|row| table.add(|| row));
    report.attach_table(name, table.finish()?);
    Ok(())
}

fn add_plot(plan: &Plan, name: &str, plot: Option<Plot>, report: &mut Report) -> Result<()> {
    let svg = plot.map(|plot| plot.to_svg());
    if let Some(path) = plan.out.map(|folder| folder.join(format!("{PLOTS}/{name}.svg"))) {
        svg.as_ref().map_or_else(|| remove_stale(&path), |svg| OutputFile::save(&path, svg))?;
    }
    if let Some(svg) = svg.filter(|_| plan.keeps_results) {
        report.attach_document(name, svg);
    }
    Ok(())
}

fn run_row(plan: &Plan, variant: &Variant, index: usize, run: &Run) -> Vec<Cell> {
    let (name, course) = (plan.name(variant, index), plan.course(index));
    let mut cells = vec![Cell::text(name.clone()), Cell::text(course.id.clone())];
    cells.extend(identity(variant));
    cells.extend([plan.repeat(index) as u64, plan.seed(index)].map(Cell::Whole));
    cells.extend([Cell::text(run.outcome.to_string()), Cell::Flag(run.moving_towards)]);
    let numbers = [
        run.score,
        Some(run.time_s),
        Some(run.path_m),
        course.judging.path_length_m,
        Some(run.min_clearance_m),
        run.turning_rad_per_m,
        run.jerk_m_s3,
        Some(run.top_speed),
    ];
    cells.extend(numbers.map(|number| Cell::fixed(number, DECIMALS)));
    let ticks = [run.host_ticks, run.onboard_ticks, run.guarded_ticks, run.unfired_ticks];
    cells.extend(ticks.map(|count| Cell::Whole(count.into())));
    let is_drawn = plan.out.is_some() && !run.has_reached();
    cells.push(Cell::text(if is_drawn { picture(&name) } else { String::new() }));
    cells.push(Cell::text(plan.command(variant, index)));
    cells
}

/// A row for each measure, which begins with what is compared.
fn finding_rows<'a>(finding: &'a Finding) -> impl Iterator<Item = Vec<Cell>> + 'a {
    finding.each().map(|(measure, Estimate { mean, interval, clusters })| {
        let sides = [finding.variant].into_iter().chain(finding.baseline);
        let mut cells: Vec<Cell> = sides.flat_map(identity).collect();
        cells.extend([Cell::text(measure.name), Cell::Whole(clusters as u64)]);
        let numbers = [Some(mean), interval.map(|[low, _]| low), interval.map(|[_, high]| high)];
        cells.extend(numbers.map(|number| Cell::Fixed(number, DECIMALS)));
        cells
    })
}

/// The cells `rules`, `noise_m` and `pilot`.
fn identity(variant: &Variant) -> [Cell; 3] {
    let noise_m = Cell::Exact(widened(variant.noise_m()));
    [Cell::text(variant.label.clone()), noise_m, Cell::text(variant.pilot.clone())]
}
