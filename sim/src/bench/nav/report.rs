//! What a benchmark prints: JSON, or text for a person.

use serde_json::{Map, Value, json};
use sidestep_data::report::{rounded, share};
use sidestep_fuzzy::Backend;

use super::measures::{COLLISION, MEASURES, Measure, SCORE, SUCCESS, TIME};
use super::plan::{Plan, Variant};
use super::run::Run;
use super::study::{Finding, Study};
use crate::Outcome;
use crate::runner::summary::unfired_note;
use crate::stats::Estimate;

/// The commands of this many failures are in the JSON. `runs.csv` has them all.
const MAX_COMMANDS: usize = 100;
/// The text names this many failures of each kind.
const MAX_EXAMPLES: usize = 3;

const FAILURES: [(Outcome, &str); 5] = [
    (Outcome::Collided, "collided"),
    (Outcome::Timeout, "timed out"),
    (Outcome::Stopped, "stopped"),
    (Outcome::Unreachable, "unreachable"),
    (Outcome::Lost, "lost"),
];

fn total(runs: &[Run], part: impl Fn(&Run) -> u32) -> usize {
    runs.iter().map(|run| part(run) as usize).sum()
}

fn count(runs: &[Run], outcome: Outcome) -> usize {
    total(runs, |run| (run.outcome == outcome).into())
}

fn names<'a>(study: &'a Study, outcome: Outcome) -> impl Iterator<Item = String> + 'a {
    let runs = study.each_run().filter(move |(.., run)| run.outcome == outcome);
    runs.map(|(variant, index, _)| study.plan.name(variant, index))
}

fn commands<'a>(study: &'a Study) -> impl Iterator<Item = String> + 'a {
    let failures = study.each_run().filter(|(.., run)| !run.has_reached());
    failures.map(|(variant, index, _)| study.plan.command(variant, index))
}

pub fn json(study: &Study, backend: Backend) -> Value {
    let worlds = study.plan.courses.len();
    let head = json!({
        "backend": backend.to_string(),
        "worlds": worlds,
        "repeats": study.plan.repeats,
    });
    let mut json = with_figures(head, &study.runs, worlds);
    for (outcome, _) in FAILURES {
        json["failures"][outcome.to_string()] = names(study, outcome).collect();
    }
    json["commands"] = commands(study).take(MAX_COMMANDS).collect();
    let variants = study.plan.variants.iter().zip(study.by_variant());
    json["variants"] =
        variants.map(|(variant, runs)| with_figures(identity(variant), runs, worlds)).collect();
    let difference = |finding: &Finding| {
        let mut json = identity(finding.variant);
        json["baseline"] = finding.baseline.map(identity).into();
        json["measures"] = measures(finding.estimates.into_iter());
        json
    };
    json["differences"] = study.differences.iter().map(difference).collect();
    json
}

fn identity(variant: &Variant) -> Value {
    json!({ "pilot": variant.pilot, "rules": variant.label, "noise_m": rounded(variant.noise_m()) })
}

/// The object `json`, with the counts and the estimates of `runs`.
fn with_figures(mut json: Value, runs: &[Run], worlds: usize) -> Value {
    json["episodes"] = runs.len().into();
    for outcome in [Outcome::Reached].into_iter().chain(FAILURES.map(|(outcome, _)| outcome)) {
        json[outcome.to_string()] = count(runs, outcome).into();
    }
    json["false_arrivals"] = total(runs, |run| run.is_false_arrival.into()).into();
    json["collided_moving_towards"] = total(runs, |run| run.moving_towards.into()).into();
    let mean = |measure: Measure| measure.estimate(runs, worlds).map(|one| rounded(one.mean));
    json["score"] = mean(SCORE).into();
    json["mean_time_s"] = mean(TIME).into();
    json["host_ticks"] = total(runs, |run| run.host_ticks).into();
    json["onboard_ticks"] = total(runs, |run| run.onboard_ticks).into();
    json["unfired_ticks"] = total(runs, |run| run.unfired_ticks).into();
    json["measures"] = measures(MEASURES.iter().map(|measure| measure.estimate(runs, worlds)));
    json
}

/// An object of `estimates`, which has one for each measure.
fn measures(estimates: impl Iterator<Item = Option<Estimate>>) -> Value {
    let object = |Estimate { mean, interval, clusters }| {
        let [low, high] = [0, 1].map(|end| interval.map(|ends| rounded(ends[end])));
        json!({ "mean": rounded(mean), "low": low, "high": high, "worlds": clusters })
    };
    let names = MEASURES.iter().map(|measure| measure.name.to_owned());
    names.zip(estimates.map(|estimate| estimate.map(object).into())).collect::<Map<_, _>>().into()
}

pub fn text(study: &Study, backend: Backend) -> String {
    let (plan, runs) = (study.plan, &study.runs);
    let mut text = format!("Reached {}.\n", share(count(runs, Outcome::Reached), runs.len()));
    for (outcome, title) in FAILURES {
        text += &format!("  {title:<16} {}", count(runs, outcome));
        let examples: Vec<String> = names(study, outcome).take(MAX_EXAMPLES).collect();
        if !examples.is_empty() {
            if outcome == Outcome::Collided {
                let towards = total(runs, |run| run.moving_towards.into());
                text += &format!(" ({towards} while moving towards what it touched)");
            }
            text += &format!(", such as {}", examples.join(", "));
        }
        text += "\n";
    }
    let (host, onboard) = (total(runs, |run| run.host_ticks), total(runs, |run| run.onboard_ticks));
    let unfired = unfired_note(total(runs, |run| run.unfired_ticks));
    text += &format!(
        "  {:<16} {host} steered by the host on {backend}, {onboard} on board{unfired}\n",
        "ticks"
    );

    text += &format!("\nMeans, with 95% intervals over {} worlds:\n", plan.courses.len());
    if let [only] = &study.levels[..] {
        for (measure, estimate) in only.each() {
            let line = format!(
                "  {:<16} {}",
                measure.title.to_lowercase(),
                cell(measure, estimate, false)
            );
            text += &format!("{}\n", format!("{line} {}", measure.unit).trim_end());
        }
    } else {
        text += &table(plan, &study.levels);
        text += "\nPaired differences:\n";
        text += &table(plan, &study.differences);
    }
    if runs.iter().any(|run| run.score.is_some()) {
        text += "A score is out of 0.5, and in 2D: not a Gazebo score.\n";
    }
    if let Some(command) = commands(study).next() {
        text += &format!("\nTo repeat the first failure:\n  {command}\n");
    }
    if let Some(folder) = &plan.out {
        text += &format!("\nTables, plots and pictures of failures are in {}\n", folder.display());
    }
    text
}

fn cell(measure: &Measure, estimate: Estimate, is_signed: bool) -> String {
    let number = |value: f64| {
        let (value, decimals) = (value * measure.scale(), measure.decimals);
        if is_signed { format!("{value:+.decimals$}") } else { format!("{value:.decimals$}") }
    };
    let interval =
        estimate.interval.map(|[low, high]| format!(" [{}, {}]", number(low), number(high)));
    number(estimate.mean) + &interval.unwrap_or_default()
}

fn title(plan: &Plan, &Finding { variant, baseline, .. }: &Finding) -> String {
    let (mut rules, mut noise) = (plan.series(variant).0, variant.noise_m().to_string());
    match baseline {
        Some(other) if other.noise_index == variant.noise_index => {
            rules += &format!(" − {}", plan.series(other).0)
        }
        Some(other) => noise += &format!(" − {}", other.noise_m()),
        None => {}
    }
    if plan.is_sweep() { format!("{rules} at {noise} m") } else { rules }
}

/// A row for each finding, with the measures that fit a terminal.
fn table(plan: &Plan, findings: &[Finding]) -> String {
    const SHOWN: [Measure; 4] = [SUCCESS, COLLISION, SCORE, TIME];
    let titles = SHOWN.map(|measure| format!("{} {}", measure.title.to_lowercase(), measure.unit));
    let mut rows = vec![[String::new()].into_iter().chain(titles).collect::<Vec<_>>()];
    for finding in findings {
        let is_signed = finding.baseline.is_some();
        let cells = SHOWN.iter().map(|measure| {
            finding.get(measure).map_or("-".into(), |one| cell(measure, one, is_signed))
        });
        rows.push([title(plan, finding)].into_iter().chain(cells).collect());
    }
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<usize> = (0..=SHOWN.len()).filter_map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("  {cell:<width$}"));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
