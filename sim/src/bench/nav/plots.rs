//! Lays out a benchmark's findings as plots.

use sidestep_data::{Mark, Plot, Series};

use super::measures::Measure;
use super::study::{Finding, Study};

/// Each pilot's and rule base's `measure`, over the noise if that is swept, unless no run counted.
pub fn levels(study: &Study, measure: &Measure) -> Option<Plot> {
    plot(study, measure, study.levels.iter().collect(), None)
}

/// Likewise, how each differs from the first, where only its pilot or only its rule base does.
pub fn differences(study: &Study, measure: &Measure) -> Option<Plot> {
    let is_of_first = |finding: &&Finding| {
        finding.baseline.is_some_and(|other| {
            study.plan.series(other).1 == 0 && other.noise_index == finding.variant.noise_index
        })
    };
    let baseline = study.plan.series(&study.plan.variants[0]).0;
    plot(study, measure, study.differences.iter().filter(is_of_first).collect(), Some(baseline))
}

fn plot(
    study: &Study,
    measure: &Measure,
    findings: Vec<&Finding>,
    baseline: Option<String>,
) -> Option<Plot> {
    let mark = |finding: &&Finding| {
        let (estimate, scale) = (finding.get(measure)?, measure.scale());
        Some(Mark {
            at: 100.0 * f64::from(finding.variant.noise_m()),
            value: scale * estimate.mean,
            interval: estimate.interval.map(|ends| ends.map(|end| scale * end)),
        })
    };
    let series = |findings: &[&Finding]| {
        let mut marks: Vec<Mark> = findings.iter().filter_map(mark).collect();
        marks.sort_by(|a, b| a.at.total_cmp(&b.at));
        let (name, style) = study.plan.series(findings[0].variant);
        Series { name, style, marks }
    };
    let number = |finding: &Finding| study.plan.series(finding.variant).1;
    let series: Vec<Series> =
        findings.chunk_by(|a, b| number(a) == number(b)).map(series).collect();
    let quantity = match if baseline.is_some() { measure.difference_unit() } else { measure.unit } {
        "" => measure.title.into(),
        unit => format!("{} ({unit})", measure.title),
    };
    let setting = study.plan.is_sweep().then(|| "Range noise σ (cm)".into());
    let has_marks = series.iter().any(|series| !series.marks.is_empty());
    has_marks.then_some(Plot { quantity, setting, baseline, series })
}
