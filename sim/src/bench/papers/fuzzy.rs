//! Ngo et al.'s grid of sizes as a table and a plot, and where the GPU overtakes.

mod grid;

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use sidestep_baselines::{EmptyCall, Firing, RULES, SAMPLES, System};
use sidestep_data::report::{Report, significant};
use sidestep_data::{LogPanel, LogPlot};
use sidestep_formats::{OutputFile, default_rules};
use sidestep_fuzzy::Backend;

use self::grid::{Cell, Timing, race};
use crate::bench::fuzzy::Settings;
use crate::bench::fuzzy::workload::Workload;
use crate::bench::times::Times;

/// Each case's name in JSON, and for a person.
const CASES: [(Firing, &str, &str); 2] =
    [(Firing::Sparse, "sparse", "up to 4 fire"), (Firing::Full, "full", "all fire")];

/// Likewise for each of [`times`].
const COLUMNS: [(&str, &str); 6] = [
    ("paper_cpu_us", "paper CPU"),
    ("cpu_call_us", "CPU call"),
    ("cpu_batch_us", "CPU batch"),
    ("paper_cuda_us", "paper GPU"),
    ("cuda_call_us", "GPU call"),
    ("cuda_batch_us", "GPU batch"),
];

fn times(cell: &Cell) -> Vec<f64> {
    let timings = [Some(cell.cpu), cell.cuda].into_iter().flatten();
    timings.flat_map(|Timing { paper, call, batch }| [paper, call, batch]).collect()
}

/// Times the grid, or one column of it with these `samples`, and plots it at `path`.
pub fn fuzzy(samples: Option<usize>, path: &Path, settings: &Settings) -> Result<Report> {
    let (backend, each) = (settings.backend(), settings.each);
    ensure!(backend != Backend::Reference, "--paper times the cpu and cuda back ends");
    let probe = default_rules().with_samples(samples.unwrap_or(SAMPLES[0])).context("--samples")?;
    let device = |backend| settings.engine(&probe, backend).map(|(_, device)| device);
    let gpu = (backend == Backend::Cuda).then(|| device(backend)).transpose()?;
    let cpu = device(Backend::Cpu)?;
    OutputFile::check(path)?;

    let cells = measure(samples, gpu.is_some(), settings)?;
    let floor = gpu.as_ref().map(|_| empty_call_us(each)).transpose()?;
    OutputFile::save(path, plot(&cells).to_svg())?;

    let json = json!({
        "backend": backend.to_string(),
        "cpu": cpu,
        "gpu": gpu,
        "empty_call_us": floor.map(significant),
        "cells": cells.iter().map(cell_json).collect::<Vec<Value>>(),
        "picture": path.display().to_string(),
    });
    let mut text = format!(
        "Microseconds for each evaluation. The paper's CPU pipeline has one thread.\nCPU: {cpu}\n"
    );
    match gpu.zip(floor) {
        Some((gpu, floor)) => writeln!(
            text,
            "GPU: {gpu}, where an empty call takes {floor:.1} µs.\nThe last column has the rows \
             from which a call to it, with copies, beats the CPU."
        )?,
        None => writeln!(text, "GPU: not used")?,
    }
    for (case, (.., title)) in cells.chunks(cells.len() / CASES.len()).zip(CASES) {
        write!(text, "\nOf the rules, {title}:\n{}{}", table(case), overtaking(case))?;
    }
    write!(text, "\nPlotted in {}", path.display())?;
    Ok(Report::new(json, text))
}

/// By case, by rules and by samples.
fn measure(samples: Option<usize>, has_gpu: bool, settings: &Settings) -> Result<Vec<Cell>> {
    let samples = samples.as_ref().map_or(&SAMPLES[..], std::slice::from_ref);
    let (&Settings { each, ref options, .. }, mut cells) = (settings, Vec::new());
    for (firing, rules) in CASES.into_iter().flat_map(|case| RULES.map(|rules| (case.0, rules))) {
        for system in samples.iter().map(|&samples| System { rules, samples, firing }) {
            let base = system.rule_base();
            let (mut workload, (mut engine, _)) =
                (Workload::random(&base, options.seed), settings.engine(&base, Backend::Cpu)?);
            let cpu = Timing::of(system, &mut engine, &mut workload, each)?;
            let mut cell = Cell { system, cpu, cuda: None, cuda_wins_from_rows: None };
            if has_gpu {
                let (mut cuda, _) = settings.engine(&base, Backend::Cuda)?;
                cell.cuda = Some(Timing::of(system, &mut cuda, &mut workload, each)?);
                cell.cuda_wins_from_rows = race(&mut engine, &mut cuda, &mut workload)?;
            }
            cells.push(cell);
            (options.progress)(cells.len(), CASES.len() * RULES.len() * samples.len());
        }
    }
    Ok(cells)
}

fn empty_call_us(each: Duration) -> Result<f64> {
    let mut call = EmptyCall::new()?;
    Ok(Times::of(each, |_| call.run())?.median_us())
}

fn cell_json(cell: &Cell) -> Value {
    let System { rules, samples, firing } = cell.system;
    let case = CASES.iter().find(|case| case.0 == firing).map(|case| case.1);
    let mut json = json!({ "firing": case, "rules": rules, "samples": samples });
    let mut times = times(cell).into_iter();
    for (field, _) in COLUMNS {
        json[field] = json!(times.next().map(significant));
    }
    json["cuda_wins_from_rows"] = json!(cell.cuda_wins_from_rows);
    json
}

fn table(cells: &[Cell]) -> String {
    let titles = COLUMNS.iter().take(times(&cells[0]).len()).map(|column| column.1);
    let last = cells[0].cuda.map(|_| "GPU wins at");
    let header = ["rules", "samples"].into_iter().chain(titles).chain(last).map(String::from);
    let rows = cells.iter().map(|cell| {
        let sizes = [cell.system.rules, cell.system.samples].map(|count| count.to_string());
        let from = cell.cuda_wins_from_rows.map_or("never".into(), |rows| rows.to_string());
        let times = times(cell).into_iter().map(|time| significant(time).to_string());
        sizes.into_iter().chain(times).chain(cell.cuda.map(|_| from)).collect::<Vec<String>>()
    });
    let line =
        |row: Vec<String>| row.iter().map(|cell| format!("{cell:>12}")).collect::<String>() + "\n";
    [header.collect()].into_iter().chain(rows).map(line).collect()
}

/// Says from which size each GPU pipeline wins every single call.
fn overtaking(cells: &[Cell]) -> String {
    let size = |cell: &Cell| cell.system.rules * cell.system.samples;
    let sentence = |whose: &str, time: fn(Timing) -> f64| {
        let loses = |cell: &&Cell| cell.cuda.is_none_or(|cuda| time(cuda) >= time(cell.cpu));
        let last_loss = cells.iter().filter(loses).map(size).max().unwrap_or(0);
        match cells.iter().map(size).filter(|&size| size > last_loss).min() {
            Some(size) => {
                format!("{whose} GPU wins each single call from {size} rules × samples.\n")
            }
            None => format!("{whose} GPU does not overtake in single calls.\n"),
        }
    };
    let both =
        |_| sentence("The paper's", |timing| timing.paper) + &sentence("Our", |timing| timing.call);
    cells[0].cuda.map(both).unwrap_or_default()
}

fn plot(cells: &[Cell]) -> LogPlot {
    let names = COLUMNS.iter().take(times(&cells[0]).len()).map(|column| column.1.into());
    let panel = |title: &str, cells: &[Cell]| LogPanel {
        title: format!("{} rules, {title}", cells[0].system.rules),
        points: cells.iter().map(|cell| (cell.system.samples as f64, times(cell))).collect(),
    };
    let row = |(case, (.., title)): (&[Cell], (Firing, &str, &str))| {
        case.chunks(case.len() / RULES.len()).map(|cells| panel(title, cells)).collect()
    };
    LogPlot {
        setting: "Samples".into(),
        quantity: "µs for each evaluation".into(),
        names: names.collect(),
        rows: cells.chunks(cells.len() / CASES.len()).zip(CASES).map(row).collect(),
    }
}
