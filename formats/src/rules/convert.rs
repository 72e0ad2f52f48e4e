//! Converts a rule base to the format that a path names, and checks that its outputs are unchanged.
//!
//! A writer refuses a feature that its format cannot approximate. Otherwise it writes the nearest
//! equivalent and reports the loss. The text is then read back, and both rule bases are evaluated
//! on the same rows, which shows whether a loss matters and that none went unreported.

use std::path::Path;

use sidestep_fuzzy::{Estimate, RuleBase, Variable};

use super::{Format, RulesFile, fis, fll, probes, rules_to_toml};
use crate::error::{Result, shortened};
use crate::{FormatError, files};

/// Outputs are equal if they differ by less than this fraction of their magnitude or range.
const TOLERANCE: f64 = 1e-5;
/// Inputs are also probed outside their range by this fraction of it, to reveal clamping.
const OVERSHOOT: f64 = 0.2;
/// The maximum of rows times rules times samples, which keeps a comparison well under a second.
const MAX_WORK: usize = 1 << 23;
const ROWS: std::ops::RangeInclusive<usize> = 96..=1000;
/// The maximum number of losses that an error lists.
const MAX_LOSSES: usize = 12;

/// The text of `rules` in the format of `path`, under `comment`, unless that changes its answers.
///
/// A path with no extension gets TOML. What is lost with no effect on the answers is logged.
pub fn rules_to_text(rules: &RuleBase, path: &Path, comment: &str) -> Result<String> {
    let conversion = Conversion::new(rules, path, comment)?;
    conversion.check_exact(path)?;
    for loss in &conversion.losses {
        log::warn!("{} cannot hold {loss}, but no answer was seen to move", path.display());
    }
    conversion.warnings.iter().for_each(|warning| log::warn!("{warning}"));
    Ok(conversion.text)
}

/// Whether [`rules_to_text`] would succeed.
pub fn check_writable(rules: &RuleBase, path: &Path) -> Result<()> {
    Conversion::new(rules, path, "")?.check_exact(path)
}

/// A rule base converted to another format, as closely as that allows.
#[derive(Clone, Debug, PartialEq)]
pub struct Conversion {
    /// The whole file.
    pub text: String,
    /// What the format cannot hold, each as a noun phrase.
    pub losses: Vec<String>,
    /// The warnings from reading the text back.
    pub warnings: Vec<FormatError>,
    /// The number of rows compared. It is 0 if the text read back identical.
    pub rows: usize,
    /// The outputs that changed.
    pub shifts: Vec<Shift>,
}

/// How much one output changed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shift {
    /// Its name.
    pub output: String,
    /// The maximum change with all inputs in range.
    pub within: f64,
    /// The maximum change with an input out of range.
    pub beyond: f64,
    /// The number of rows for which only one of the two gives NaN.
    pub unanswered: usize,
}

impl Conversion {
    /// Fails only if the format cannot approximate some part of `rules`.
    pub fn new(rules: &RuleBase, path: &Path, comment: &str) -> Result<Self> {
        let ((_, extension), mut losses) = (files::name_parts(path), Vec::new());
        let intervals = rules.inputs().iter().filter(|input| input.spread().is_some());
        if matches!(Format::named(&extension), Some(Format::Fis | Format::Fll)) {
            losses.extend(
                intervals.map(|input| format!("the spread of `{}`", shortened(input.name()))),
            );
        }
        let text = match Format::named(&extension) {
            Some(Format::Toml) => Ok(rules_to_toml(rules, comment)),
            None if extension.is_empty() => Ok(rules_to_toml(rules, comment)),
            Some(Format::Fis) => fis::write(rules, path, &mut losses),
            Some(Format::Fll) => fll::write(rules, path, comment, &mut losses),
            _ => return Err(FormatError::new(path, "rules are written as .toml, .fis or .fll")),
        };
        let text = text.map_err(|what| {
            let cause = format!(".{extension} cannot hold {what}; .toml holds everything");
            FormatError::new(path, cause)
        })?;
        let back = RulesFile::parse(path, text.as_bytes()).map_err(|error| {
            FormatError::new(path, format!("it would not read back: {}", error.cause))
        })?;
        // A default of NaN is not equal to itself, but it prints the same.
        let is_same = back.rules == *rules || format!("{:?}", back.rules) == format!("{rules:?}");
        let (rows, shifts) = if is_same { (0, vec![]) } else { compare(rules, &back.rules) };
        Ok(Self { text, losses, warnings: back.warnings, rows, shifts })
    }

    /// What to warn of when it is written to `path`.
    pub fn cautions(&self, path: &Path) -> Vec<String> {
        let losses =
            self.losses.iter().map(|loss| format!("{} does not hold {loss}", path.display()));
        let warnings = self.warnings.iter().map(ToString::to_string);
        losses.chain(warnings).chain(self.shifts.iter().map(ToString::to_string)).collect()
    }

    /// Fails if any output changed, and says why and by how much.
    pub fn check_exact(&self, path: &Path) -> Result<()> {
        let Some(shift) = self.shifts.first() else { return Ok(()) };
        let mut cause = format!("the answers would change: {shift}");
        for loss in self.losses.iter().take(MAX_LOSSES) {
            cause += &format!("\n  it cannot hold {loss}");
        }
        Err(FormatError::new(path, cause))
    }
}

impl std::fmt::Display for Shift {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut parts = Vec::new();
        if self.within > 0.0 {
            parts.push(format!("moves by up to {:.2e}", self.within));
        }
        if self.beyond > self.within {
            parts.push(format!("moves by up to {:.2e} outside the inputs' ranges", self.beyond));
        }
        if self.unanswered > 0 {
            parts.push(format!("is NaN in only one of the two for {} rows", self.unanswered));
        }
        write!(f, "`{}` {}", shortened(&self.output), parts.join(", and "))
    }
}

/// Returns the number of rows compared, and the outputs that changed.
fn compare(before: &RuleBase, after: &RuleBase) -> (usize, Vec<Shift>) {
    let sampled = before.outputs().iter().filter(|at| !at.inference().defuzzifier.is_weighted());
    let work =
        before.rules().len() * sampled.map(|at| at.inference().samples).sum::<usize>().max(8);
    let mut rows = probes(before, (MAX_WORK / work).clamp(*ROWS.start(), *ROWS.end()));
    let within = rows.len() * 3 / 4;
    for (index, row) in rows.iter_mut().enumerate().skip(within) {
        let at = index / 2 % row.len();
        let (min, max) = before.inputs()[at].range().into_inner();
        let beyond = OVERSHOOT * (max - min);
        row[at] = if index % 2 == 0 { max + beyond } else { min - beyond };
    }

    let mut shifts = vec![Shift::default(); before.outputs().len()];
    for (index, (old, new)) in answers(before, &rows).zip(answers(after, &rows)).enumerate() {
        for (at, shift) in shifts.iter_mut().enumerate() {
            shift.add(&before.outputs()[at], old[at], new[at], index < within);
        }
    }
    let named = |(shift, output): (Shift, &Variable)| {
        (shift != Shift::default()).then(|| Shift { output: output.name().into(), ..shift })
    };
    (rows.len(), shifts.into_iter().zip(before.outputs()).filter_map(named).collect())
}

/// Evaluates `rows` in order, keeping the last value of outputs that have `hold` set.
fn answers(rules: &RuleBase, rows: &[Vec<f64>]) -> impl Iterator<Item = Vec<Estimate<f64>>> {
    let marked = rules.clone().with_inference(|inference| {
        if inference.holds {
            inference.default = Some(f64::NAN);
        }
    });
    let marked = marked.expect("NaN is a valid default");
    let mut last: Option<Vec<Estimate<f64>>> = None;
    rows.iter().map(move |row| {
        let (mut now, _) = marked.evaluate(row);
        let before = last.take().unwrap_or_else(|| rules.evaluate(row).0);
        for ((now, before), output) in now.iter_mut().zip(before).zip(rules.outputs()) {
            if output.inference().holds && now.value.is_nan() {
                *now = before;
            }
        }
        last.insert(now).clone()
    })
}

impl Shift {
    fn add(&mut self, output: &Variable, old: Estimate<f64>, new: Estimate<f64>, is_within: bool) {
        let distance = (old.left - new.left).abs().max((old.right - new.right).abs());
        let scale = (output.range().end() - output.range().start()).max(old.value.abs());
        // Out of range, a NaN that becomes a number is not a loss.
        if old.value.is_nan() != new.value.is_nan() && (is_within || new.value.is_nan()) {
            self.unanswered += 1;
        } else if distance > TOLERANCE * scale {
            let most = if is_within { &mut self.within } else { &mut self.beyond };
            *most = most.max(distance);
        }
    }
}
