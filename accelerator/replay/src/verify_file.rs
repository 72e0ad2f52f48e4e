//! Repeats the recording in a file, and reports any difference.

use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;
use sidestep_data::report::{Report, rounded};
use sidestep_formats::{RulesFile, SteeringRules, open_input};
use sidestep_fuzzy::Backend;
use sidestep_pilot::Rulebook;
use sidestep_protocol::Robot;

use crate::recording::{
    Difference, OnboardTicks, RecordedRules, Recording, Setup, Verdict, verify,
};

/// The robot of the file at `path`, if that is one of our recordings.
pub fn recorded_robot(path: &Path) -> Option<Robot> {
    let file = open_input(path.is_file().then_some(path)?).ok()?;
    Recording::open(BufReader::new(file)).ok()?.0.robot()
}

/// Repeats the recording at `path`, by its own rules and back end unless others are given.
pub fn verify_file(
    path: &Path,
    rules: Option<SteeringRules>,
    backend: Option<Backend>,
) -> Result<Report> {
    let name = || path.display().to_string();
    let (mut recording, setup) =
        Recording::open(BufReader::new(open_input(path)?)).with_context(name)?;
    let backend = backend.map_or_else(|| recorded_backend(&setup), Ok);
    let backend = backend.with_context(name)?;
    let rulebook = match rules {
        Some(rules) => Rulebook::with_method(&rules, backend, setup.method)?,
        None => recorded_rulebook(&setup, backend).with_context(name)?,
    };
    if setup.sidestep != env!("CARGO_PKG_VERSION") {
        let version = setup.sidestep.escape_debug();
        log::warn!(
            "{} was recorded by Sidestep {version}, which may have steered otherwise",
            name()
        );
    }
    let verdict = verify(&mut recording, &setup, rulebook).with_context(name)?;
    let mut report = describe(&verdict);
    report.add("backend", backend);
    Ok(report)
}

fn recorded_backend(setup: &Setup) -> Result<Backend> {
    [Backend::Reference, Backend::Cpu, Backend::Cuda]
        .into_iter()
        .find(|backend| backend.to_string() == setup.backend)
        .with_context(|| format!("its setup has the unknown back end {:?}", setup.backend))
}

fn recorded_rulebook(setup: &Setup, backend: Backend) -> Result<Rulebook> {
    let (first, others) = setup.rules.split_first().context("its setup has no rules")?;
    let mut rulebook = Rulebook::with_method(&steering_rules(first)?, backend, setup.method)?;
    for recorded in others {
        let rules = steering_rules(recorded)?;
        rulebook.add(recorded.robot.as_deref().unwrap_or_default(), &rules)?;
    }
    Ok(rulebook)
}

fn steering_rules(recorded: &RecordedRules) -> Result<SteeringRules> {
    let rules = RulesFile::parse(Path::new("rules.toml"), recorded.toml.as_bytes())?.rules;
    let bindings = recorded.bindings_for(&rules).context("its rules do not fit their image")?;
    Ok(SteeringRules::with_bindings(rules, bindings))
}

fn describe(verdict: &Verdict) -> Report {
    let Verdict {
        answers,
        onboard_ticks: OnboardTicks { steered, checked, followed },
        mismatches,
        dropped,
        is_truncated,
        ..
    } = *verdict;
    let duration_s = verdict.duration.as_secs_f64();
    let mut text = match &verdict.first {
        None if dropped > 0 => format!(
            "Not verified: no command differs in the first {duration_s:.1} s, but the rest cannot \
             be checked.\n"
        ),
        None if answers == 0 => "Not verified: it holds no answer of the host.\n".into(),
        None => format!("No command differs in {duration_s:.1} s.\n"),
        Some(Difference { time, tick, is_onboard, recorded, repeated }) => format!(
            "Mismatches: {mismatches} in {duration_s:.1} s. The first is the {}'s, at {:.2} s, on \
             tick {tick}.\n  \
             recorded   {recorded}\n  repeated   {repeated}\n",
            author(*is_onboard),
            time.as_secs_f64(),
        ),
    };
    text += &format!(
        "  checked    {answers} answers of the host, and {checked} of {steered} ticks steered on \
         board\n"
    );
    if checked > followed {
        let loose = checked - followed;
        text += &format!(
            "  loosely    {loose} of those ticks, since the onboard pilot's memory was not known\n"
        );
    }
    if dropped > 0 {
        text += &format!(
            "  gap        {dropped} pages were dropped, so only what came before them was checked\n"
        );
    }
    if is_truncated {
        text += "  cut short  the file has lost its end\n";
    }
    let first = verdict.first.as_ref().map(|first| {
        json!({
            "time_s": rounded(first.time.as_secs_f64()),
            "tick": first.tick,
            "by": author(first.is_onboard),
            "recorded": first.recorded,
            "repeated": first.repeated,
        })
    });
    let json = json!({
        "verified": verdict.is_verified(),
        "mismatches": mismatches,
        "first_mismatch": first,
        "answers": answers,
        "onboard_ticks": steered,
        "onboard_checked": checked,
        "onboard_followed": followed,
        "verified_s": rounded(duration_s),
        "dropped": dropped,
        "truncated": is_truncated,
    });
    Report::new(json, text).met_if(verdict.is_verified())
}

fn author(is_onboard: bool) -> &'static str {
    if is_onboard { "robot" } else { "host" }
}
