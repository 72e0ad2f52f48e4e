//! Turns the chosen columns of answers into the bytes of CSV, of JSON or of a NumPy array.

use anyhow::{Result, anyhow};
use rayon::prelude::*;
use sidestep_formats::error::{listed, shortened};
use sidestep_formats::text::same_name;
use sidestep_fuzzy::{Answers, Estimate, RuleBase, Variable};

/// Threads share the work in pieces of this many rows. An array's are quick to make, and larger ones are
/// written faster.
const ROWS_A_TEXT: usize = 1 << 12;
const ROWS_AN_ARRAY: usize = 1 << 16;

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
        let rows = if self.style == Style::Npy { ROWS_AN_ARRAY } else { ROWS_A_TEXT };
        pieces.resize(answers.fired.len().div_ceil(rows), Vec::new());
        let estimates = answers.estimates.par_chunks(rows * self.outputs);
        (pieces, estimates, answers.fired.par_chunks(rows)).into_par_iter().for_each(
            |(piece, estimates, fired)| {
                // Left in place, its length would share a cache line with those that other threads change.
                let mut bytes = std::mem::take(piece);
                match self.style {
                    Style::Npy => self.array(&mut bytes, estimates, fired),
                    Style::Csv => self.text(&mut bytes, estimates, fired, ("", b'\n', "NaN")),
                    Style::Json => self.text(&mut bytes, estimates, fired, (",[", b']', "null")),
                }
                *piece = bytes;
            },
        );
    }

    fn array(&self, bytes: &mut Vec<u8>, estimates: &[Estimate], fired: &[u32]) {
        bytes.resize(size_of::<f32>() * self.columns.len() * fired.len(), 0);
        for (at, &column) in self.columns.iter().enumerate() {
            let cells = bytes
                .as_chunks_mut()
                .0
                .chunks_exact_mut(self.columns.len())
                .map(|row| &mut row[at]);
            let rows = estimates.chunks_exact(self.outputs).map(|row| &row[column / 3]);
            // The choice is made once for a column, and not for each cell.
            match column % 3 {
                _ if column == 3 * self.outputs => put(cells, fired.iter().map(|&it| it as f32)),
                0 => put(cells, rows.map(|it| it.value)),
                1 => put(cells, rows.map(|it| it.left)),
                _ => put(cells, rows.map(|it| it.right)),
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

fn put<'a>(cells: impl Iterator<Item = &'a mut [u8; 4]>, numbers: impl Iterator<Item = f32>) {
    cells.zip(numbers).for_each(|(cell, number)| *cell = number.to_le_bytes());
}

/// The number in a `column` of one row's estimates. The last column has none.
#[inline]
fn number(row: &[Estimate], column: usize) -> Option<f32> {
    row.get(column / 3).map(|it| [it.value, it.left, it.right][column % 3])
}
