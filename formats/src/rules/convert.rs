//! Writes a rule base in the format that a path names, and finds out whether its answers survive.
//!
//! A writer refuses what its format has nothing like. Where the format has something near, the
//! writer takes that and names the loss. The text is then read back, and both rule bases answer
//! the same rows, which shows whether a loss matters and that nothing was lost unnamed.

use std::path::Path;

use sidestep_fuzzy::{Estimate, RuleBase, Variable};

use super::{Format, RulesFile, fis, fll, probes, rules_to_toml};
use crate::error::{Result, shortened};
use crate::{FormatError, files};

/// Answers that differ by less than this share of their size, or of their range, are the same.
const TOLERANCE: f64 = 1e-5;
/// The share of its range by which an input is tried outside it, which shows up clamping.
const OVERSHOOT: f64 = 0.2;
/// Rows times rules times samples, which keeps a comparison to well under a second.
const MAX_WORK: usize = 1 << 23;
const ROWS: std::ops::RangeInclusive<usize> = 96..=1000;
/// A refusal names no more.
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

/// A rule base in another format, as nearly as that can hold it.
#[derive(Clone, Debug, PartialEq)]
pub struct Conversion {
    /// The whole file.
    pub text: String,
    /// What the format cannot hold, each as a noun phrase.
    pub losses: Vec<String>,
    /// What the text warns of when it is read.
    pub warnings: Vec<FormatError>,
    /// On how many rows the answers were compared. With none, it read back identical.
    pub rows: usize,
    /// The outputs whose answers moved.
    pub shifts: Vec<Shift>,
}

/// How far one output's answers moved.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shift {
    /// Its name.
    pub output: String,
    /// The most, with each input in its range.
    pub within: f64,
    /// The most, with an input outside its range.
    pub beyond: f64,
    /// The rows for which only one of the two has a number.
    pub unanswered: usize,
}

impl Conversion {
    /// Fails only if the format has nothing like some part of `rules`.
    pub fn new(rules: &RuleBase, path: &Path, comment: &str) -> Result<Self> {
        let ((_, extension), mut losses) = (files::name_parts(path), Vec::new());
        let text = match Format::named(&extension) {
            Some(Format::Toml) => Ok(rules_to_toml(rules, comment)),
            None if extension.is_empty() => Ok(rules_to_toml(rules, comment)),
            Some(Format::Fis) => fis::write(rules, path, &mut losses),
            Some(Format::Fll) => fll::write(rules, path, comment, &mut losses),
            _ => return Err(FormatError::new(path, "rules are written as .toml, .fis or .fll")),
        };
        let text = text.map_err(|what| {
            FormatError::new(
                path,
                format!(".{extension} cannot hold {what}; .toml holds everything"),
            )
        })?;
        let back = RulesFile::parse(path, text.as_bytes()).map_err(|error| {
            FormatError::new(path, format!("it would not read back: {}", error.cause))
        })?;
        // A default of NaN is not equal to itself, but it prints the same.
        let is_same = back.rules == *rules || format!("{:?}", back.rules) == format!("{rules:?}");
        let (rows, shifts) = if is_same { (0, vec![]) } else { compare(rules, &back.rules) };
        Ok(Self { text, losses, warnings: back.warnings, rows, shifts })
    }

    /// Fails if any answer moved, and says why and how far.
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

/// `comment` as lines that each begin with `mark`.
pub(super) fn commented(mark: &str, comment: &str) -> String {
    comment
        .lines()
        .map(|line| format!("{mark} {}\n", line.replace(char::is_control, " ")))
        .collect()
}

/// On how many rows the two were compared, and the outputs that moved.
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

/// The answers to `rows` in turn. An output that holds its last answer does so.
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
        // Outside the ranges, a row that had no answer has none to lose.
        if old.value.is_nan() != new.value.is_nan() && (is_within || new.value.is_nan()) {
            self.unanswered += 1;
        } else if distance > TOLERANCE * scale {
            let most = if is_within { &mut self.within } else { &mut self.beyond };
            *most = most.max(distance);
        }
    }
}
