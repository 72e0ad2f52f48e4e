//! Checks the batches of drives that tuning runs against the simulator, and times them.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;
use sidestep_data::report::{Report, rounded, share};
use sidestep_formats::SteeringRules;
use sidestep_fuzzy::Backend;
use sidestep_pilot::Rulebook;
use sidestep_tune::batch::{Batch, Candidate, Flaws, Trial};
use sidestep_world::{Course, episode_seed};

use super::Options;
use crate::runner::Drive;
use crate::{Conditions, Sample};

/// Two clocks that agree differ by less than this, which is half a step of the physics.
const SAME_TIME_S: f32 = 0.005;

/// `drive` is under the onboard pilot. The drives that are timed take the courses in turn.
pub fn batch(
    (mut drive, rules): (Drive, SteeringRules),
    courses: &[Course],
    drives: Option<u32>,
    options: &Options,
) -> Result<Report> {
    let (backend, seed) = (options.backend(Duration::MAX), options.seed);
    let Conditions { range_noise_m, dropped_ranges, drift, brakes, fault, is_real, .. } =
        std::mem::replace(&mut drive.conditions, Conditions::CLEAN);
    ensure!(fault.is_none(), "a batch has no failsafe, so it takes no --fault");
    // A batch has no host.
    drive.localising = None;
    let trial = |index: usize, flaws, arming_tick| {
        let (course, seed) = (index % courses.len(), episode_seed(seed, index) as u32);
        let limit_s = courses[course].judging.timeout_s;
        Trial { course: course as u32, seed, limit_s, arming_tick, flaws }
    };
    let (rule_base, bindings) = rules.parts();
    let (candidates, batch) =
        ([Candidate::new(rule_base)], Batch::new(&drive.robot, courses, backend)?);

    // The handshake decides when a simulated robot is armed, and so the phase of its sensors.
    let simulate = |rulebook: &mut Rulebook, index: usize| {
        let (mut arming_tick, mut is_armed) = (0, false);
        let summary =
            drive.run(&courses[index], seed, rulebook, |Sample { reading, .. }| {
                is_armed |= reading.state.is_armed();
                arming_tick += u32::from(!is_armed);
            })?;
        Ok((summary, trial(index, Flaws::NONE, arming_tick)))
    };
    let simulated =
        options.run_all(courses.len(), || Ok(Rulebook::new(&rules, Backend::Cpu)?), simulate)?;
    let (summaries, trials): (Vec<_>, Vec<_>) = simulated.into_iter().unzip();
    let clean = batch.run(&candidates, bindings, &trials)?;
    let alike = clean.iter().zip(&summaries).filter(|(one, other)| one.outcome == other.outcome);
    let same_outcome = alike.clone().count();
    let same_time =
        alike.filter(|(one, other)| (one.time_s - other.time_s).abs() < SAME_TIME_S).count();

    let count = drives.unwrap_or(if backend == Backend::Cuda { 1 << 21 } else { 512 }) as usize;
    let flaws = Flaws { range_noise_m, dropped_ranges, drift, brakes, is_real };
    let timed: Vec<Trial> = (0..count).map(|index| trial(index, flaws, 0)).collect();
    let start = Instant::now();
    let reports = batch.run(&candidates, bindings, &timed)?;
    let seconds = start.elapsed().as_secs_f64();
    let steps: u64 = reports.iter().map(|report| u64::from(report.ticks)).sum();

    let json = json!({
        "backend": backend.to_string(),
        "worlds": courses.len(),
        "same_outcome": same_outcome,
        "same_time": same_time,
        "drives": timed.len(),
        "steps": steps,
        "seconds": rounded(seconds),
        "steps_per_s": (steps as f64 / seconds).round(),
    });
    let text = format!(
        "{:.3} M steps a second on {backend}: {} drives and {steps} steps in {seconds:.2} s.\n\
         Against the simulator under the onboard pilot, in clean drives:\n  \
         same outcome  {}\n  same time     {}\n",
        1e-6 * steps as f64 / seconds,
        timed.len(),
        share(same_outcome, courses.len()),
        share(same_time, courses.len()),
    );
    Ok(Report::new(json, text))
}
