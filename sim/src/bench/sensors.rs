//! Puts faults in a log's sensors, and measures how well they are found and filled in.

use std::ops::ControlFlow;

use anyhow::Result;
use serde_json::{Value, json};
use sidestep_data::report::{Report, rounded};
use sidestep_rbm::dbn::sensors::{self, Detection, Fault, Outcome, Trial};
use sidestep_rbm::dbn::{Matrix, Rows, Settings, Training};

use super::Options;

/// The model learns from this share of the log, and is tried on the rest.
const SEEN_PERCENT: usize = 70;

/// `seen` has a row of ranges for each scan of sound sensors.
pub fn sensors(mut seen: Matrix, options: &Options) -> Result<Report> {
    let (columns, learnt) = (seen.columns, seen.count() * SEEN_PERCENT / 100);
    let unseen = Matrix { columns, values: seen.values.split_off(learnt * columns) };
    let settings = Settings { seed: options.seed, ..Settings::default() }.usual_for(learnt);
    let model = sensors::model(&seen, &[sensors::USUAL_DESIGN], settings)?;
    let backend = options.backend(Training::cpu_time(&model, learnt));
    let model = sensors::learn(model, &seen, backend, |_| ControlFlow::Continue(()))?.model;
    let trial = Trial::new(&model, &seen, &unseen)?;
    let [by_model, by_median] = trial.false_flags()?;
    let mut json = json!({
        "sensors": columns,
        "learnt_scans": learnt,
        "tried_scans": unseen.count(),
        "false_flags": { "rbm": by_model, "median": by_median },
        "backend": backend.to_string(),
    });
    let mut text = format!(
        "Learnt from {learnt} scans on {backend}, and tried on {} more.\n\
         Of their {} sound readings, the RBM flags {by_model} and the median filter {by_median}.\n\
         Each of the {columns} sensors then fails in turn, for {} scans.\n\n\
         {:8}{:<28}Mean error of the fill-in, in metres\n\
         {:8}{:<14}{:<14}{:<8}{:<18}median of neighbours\n",
        unseen.count(),
        unseen.values.len(),
        Trial::FAULT_SCANS,
        "",
        "Found, and scans taken",
        "Fault",
        "RBM",
        "median",
        "RBM",
        "median over time",
    );
    for fault in Fault::ALL {
        let outcome = trial.run(fault, options.seed)?;
        json["faults"][fault.name()] = outcome_json(&outcome);
        text += &format!(
            "{:8}{:<14}{:<14}{:<8.3}{:<18.3}{:.3}\n",
            fault.name(),
            in_words(outcome.model),
            in_words(outcome.median),
            outcome.model_error_m,
            outcome.time_error_m,
            outcome.neighbours_error_m,
        );
    }
    Ok(Report::new(json, text))
}

fn in_words(Detection { found, delay_scans }: Detection) -> String {
    delay_scans.map_or("0".into(), |delay| format!("{found} in {delay}"))
}

fn outcome_json(outcome: &Outcome) -> Value {
    let Outcome { model, median, .. } = outcome;
    json!({
        "found": { "rbm": model.found, "median": median.found },
        "delay_scans": { "rbm": model.delay_scans, "median": median.delay_scans },
        "error_m": {
            "rbm": rounded(outcome.model_error_m),
            "median_over_time": rounded(outcome.time_error_m),
            "median_of_neighbours": rounded(outcome.neighbours_error_m),
        },
    })
}
