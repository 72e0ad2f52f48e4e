//! `sidestep rbm repair`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::json;
use sidestep_data::report::{rounded, share};
use sidestep_device::Backend;
use sidestep_formats::OutputFile;
use sidestep_rbm::dbn::sensors::{Code, Fault, Monitor};

use super::open_model;
use super::scans::Scans;
use crate::Aim;
use crate::commands::replay::LogFlags;
use crate::flags::Common;
use crate::output::files::{Output, check_outputs};

/// A person is shown only so many faults.
const MAX_LISTED: usize = 30;
/// Flags on one sensor that are no more scans apart than this are told as one fault.
const MAX_GAP_SCANS: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// What `rbm train --scans` wrote
    model: PathBuf,
    /// A log of the same robot, in any format that `replay` takes
    log: PathBuf,
    /// Write the ranges, with those of faulty sensors filled in
    #[arg(long, value_name = "FILE.csv")]
    out: Option<Output>,
    #[command(flatten)]
    flags: LogFlags,
}

/// An interval in which a sensor was flagged.
#[derive(Serialize)]
struct FaultInterval {
    sensor: usize,
    kind: &'static str,
    from_s: f64,
    to_s: f64,
    /// How many were filled in.
    scans: usize,
    #[serde(skip)]
    last_scan: usize,
}

pub fn run(args: &Args, common: &Common) -> Result<Aim> {
    check_outputs([&args.out])?;
    // A scan depends on the verdicts on the last one, which leaves a GPU nothing to do.
    let is_on_cpu = common.chosen_backend().is_none_or(|backend| backend == Backend::Cpu);
    ensure!(is_on_cpu, "`rbm repair` has only the cpu back end");
    let (model, mut scans) = (open_model(&args.model)?, Scans::read(&args.log, &args.flags)?);
    Code::of(&model, &scans.ranges).with_context(|| args.model.display().to_string())?;
    let (mut monitor, mut intervals) = (Monitor::new(&model)?, Vec::new());
    let rows = scans.ranges.values.chunks_mut(scans.ranges.columns).zip(&scans.times_s);
    for (index, (scan, &time_s)) in rows.enumerate() {
        for (sensor, verdict) in monitor.handle_scan(scan).into_iter().enumerate() {
            if let Some(fault) = verdict.fault {
                scan[sensor] = (1e3 * verdict.estimate_m).round() / 1e3;
                note(&mut intervals, sensor, fault, index, rounded(time_s));
            }
        }
    }
    args.out.as_deref().map(|out| write(out, &scans)).transpose()?;

    let filled: usize = intervals.iter().map(|interval| interval.scans).sum();
    let json = json!({
        "scans": scans.times_s.len(),
        "sensors": scans.ranges.columns,
        "filled": filled,
        "faults": intervals,
        "backend": Backend::Cpu.to_string(),
    });
    common.print(&json, &text(&intervals, filled, &scans))
}

fn note(intervals: &mut Vec<FaultInterval>, sensor: usize, fault: Fault, scan: usize, time_s: f64) {
    let kind = fault.name();
    match intervals.iter_mut().rfind(|interval| interval.sensor == sensor) {
        Some(interval) if interval.kind == kind && scan - interval.last_scan <= MAX_GAP_SCANS => {
            (interval.to_s, interval.scans, interval.last_scan) =
                (time_s, interval.scans + 1, scan);
        }
        _ => intervals.push(FaultInterval {
            sensor,
            kind,
            from_s: time_s,
            to_s: time_s,
            scans: 1,
            last_scan: scan,
        }),
    }
}

fn text(intervals: &[FaultInterval], filled: usize, Scans { times_s, ranges }: &Scans) -> String {
    if intervals.is_empty() {
        return format!("No fault in {} scans of {} sensors.", times_s.len(), ranges.columns);
    }
    let mut text = format!("{} readings are faulty.\n", share(filled, ranges.values.len()));
    for FaultInterval { sensor, kind, from_s, to_s, .. } in intervals.iter().take(MAX_LISTED) {
        text += &format!("  r{sensor:<3} {kind:<6} from {from_s:.1} s to {to_s:.1} s\n");
    }
    if let more @ 1.. = intervals.len().saturating_sub(MAX_LISTED) {
        text += &format!("  and {more} more, which --json lists");
    }
    text
}

/// Writes a table that `replay` reads.
fn write(path: &Path, Scans { times_s, ranges }: &Scans) -> Result<()> {
    let mut file = OutputFile::create(path)?;
    let names: String = (0..ranges.columns).map(|sensor| format!(",r{sensor}")).collect();
    file.write(format_args!("t{names}\n"))?;
    for (time_s, scan) in times_s.iter().zip(ranges.values.chunks(ranges.columns)) {
        file.write(format_args!("{}", rounded(*time_s)))?;
        scan.iter().try_for_each(|metres| file.write(format_args!(",{metres}")))?;
        file.write_bytes(b"\n")?;
    }
    Ok(file.finish()?)
}
