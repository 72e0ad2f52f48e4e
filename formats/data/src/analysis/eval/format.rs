//! Turns the chosen columns of answers into the bytes of CSV, of JSON or of a NumPy array.

use anyhow::{Result, anyhow};
use rayon::prelude::*;
use sidestep_formats::error::{listed, shortened};
use sidestep_formats::text::same_name;
use sidestep_fuzzy::{Answers, Estimate, RuleBase, Variable};

/// Threads share the work in pieces of this many rows.
const ROWS_A_PIECE: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    Csv,
    /// Each row is a list, with a comma before it.
    Json,
    Npy,
}

pub(super) struct Format {
    pub style: Style,
    pub names: Vec<String>,
    /// Each column's place among all of them: three for each output, and then `fired`.
    columns: Vec<usize>,
    outputs: usize,
}

impl Format {
    /// With no `wanted` columns, it has them all.
    pub fn new(style: Style, rules: &RuleBase, wanted: &[String]) -> Result<Self> {
        let ends = |of: &Variable| ["", "_left", "_right"].map(|end| format!("{}{end}", of.name()));
        let all: Vec<String> =
            rules.outputs().iter().flat_map(ends).chain(["fired".into()]).collect();
        let place = |name: &String| {
            let exact = all.iter().position(|it| it == name);
            exact.or_else(|| all.iter().position(|it| same_name(it, name.trim()))).ok_or_else(
                || {
                    let all = listed(all.iter().map(String::as_str));
                    anyhow!("--columns: the answers have no `{}`, but {all}", shortened(name))
                },
            )
        };
        let columns: Vec<usize> = match wanted {
            [] => (0..all.len()).collect(),
            wanted => wanted.iter().map(place).collect::<Result<_>>()?,
        };
        let names = columns.iter().map(|&column| all[column].clone()).collect();
        Ok(Self { style, names, columns, outputs: rules.outputs().len() })
    }

    /// Puts the bytes of `answers` in `pieces`, whose memory it reuses.
    pub fn rows(&self, answers: &Answers, pieces: &mut Vec<Vec<u8>>) {
        pieces.resize(answers.fired.len().div_ceil(ROWS_A_PIECE), Vec::new());
        let estimates = answers.estimates.par_chunks(ROWS_A_PIECE * self.outputs);
        (pieces, estimates, answers.fired.par_chunks(ROWS_A_PIECE)).into_par_iter().for_each(
            |(bytes, estimates, fired)| match self.style {
                Style::Npy => self.array(bytes, estimates, fired),
                Style::Csv => self.text(bytes, estimates, fired, ("", b'\n', "NaN")),
                Style::Json => self.text(bytes, estimates, fired, (",[", b']', "null")),
            },
        );
    }

    fn array(&self, bytes: &mut Vec<u8>, estimates: &[Estimate], fired: &[u32]) {
        bytes.resize(size_of::<f32>() * self.columns.len() * fired.len(), 0);
        for (at, &column) in self.columns.iter().enumerate() {
            let cells = bytes.as_chunks_mut().0.chunks_exact_mut(self.columns.len());
            for ((cells, row), &fired) in cells.zip(estimates.chunks_exact(self.outputs)).zip(fired)
            {
                cells[at] = number(row, column).unwrap_or(fired as f32).to_le_bytes();
            }
        }
    }

    /// Each number is the shortest that identifies its `f32`.
    fn text(
        &self,
        bytes: &mut Vec<u8>,
        estimates: &[Estimate],
        fired: &[u32],
        (before, after, not_a_number): (&str, u8, &str),
    ) {
        let (mut digits, mut count) = (zmij::Buffer::new(), itoa::Buffer::new());
        bytes.clear();
        for (row, &fired) in estimates.chunks_exact(self.outputs).zip(fired) {
            bytes.extend(before.as_bytes());
            for &column in &self.columns {
                let cell = match number(row, column) {
                    Some(number) if number.is_finite() => digits.format_finite(number),
                    Some(_) => not_a_number,
                    None => count.format(fired),
                };
                bytes.extend(cell.as_bytes());
                bytes.push(b',');
            }
            bytes.pop();
            bytes.push(after);
        }
    }
}

/// The number in a `column` of one row's estimates. The last column has none.
#[inline]
fn number(row: &[Estimate], column: usize) -> Option<f32> {
    row.get(column / 3).map(|it| [it.value, it.left, it.right][column % 3])
}
