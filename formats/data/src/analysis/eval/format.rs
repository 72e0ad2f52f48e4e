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

    /// The size of a row of an array.
    pub fn row_bytes(&self) -> usize {
        size_of::<f32>() * self.columns.len()
    }

    /// Puts the bytes of `answers` in `pieces`, whose memory it reuses.
    pub fn rows(&self, answers: &Answers, pieces: &mut Vec<Vec<u8>>) {
        let rows = if self.style == Style::Npy { ROWS_AN_ARRAY } else { ROWS_A_TEXT };
        let estimates = answers.estimates.par_chunks(rows * self.outputs);
        fill(pieces, estimates.zip(answers.fired.par_chunks(rows)), |bytes, (estimates, fired)| {
            if self.style == Style::Npy {
                return self.array(bytes, estimates, fired);
            }
            let mut array = Vec::new();
            self.array(&mut array, estimates, fired);
            self.text(bytes, &array);
        });
    }

    /// Likewise for a text, from what an array of the same columns has.
    pub fn rows_of_array(&self, array: &[u8], pieces: &mut Vec<Vec<u8>>) {
        let parts = array.par_chunks(ROWS_A_TEXT * self.row_bytes());
        fill(pieces, parts, |bytes, part| self.text(bytes, part));
    }

    fn array(&self, bytes: &mut Vec<u8>, estimates: &[Estimate], fired: &[u32]) {
        bytes.resize(self.row_bytes() * fired.len(), 0);
        if self.columns.iter().copied().eq(0..=3 * self.outputs) {
            let rows = bytes.as_chunks_mut().0.chunks_exact_mut(self.columns.len());
            for ((cells, row), &fired) in rows.zip(estimates.chunks_exact(self.outputs)).zip(fired)
            {
                put_row(cells, row, fired);
            }
            return;
        }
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
    fn text(&self, bytes: &mut Vec<u8>, array: &[u8]) {
        let (before, after, not_a_number) =
            if self.style == Style::Json { (",[", b']', "null") } else { ("", b'\n', "NaN") };
        let (mut digits, mut count) = (zmij::Buffer::new(), itoa::Buffer::new());
        bytes.clear();
        for row in array.as_chunks().0.chunks_exact(self.columns.len()) {
            bytes.extend(before.as_bytes());
            for (&number, &column) in row.iter().zip(&self.columns) {
                let cell = match f32::from_le_bytes(number) {
                    fired if column == 3 * self.outputs => count.format(fired as u32),
                    number if number.is_finite() => digits.format_finite(number),
                    _ => not_a_number,
                };
                bytes.extend(cell.as_bytes());
                bytes.push(b',');
            }
            bytes.pop();
            bytes.push(after);
        }
    }
}

/// Fills a row that has every column, which is quicker than a pass for each.
fn put_row(cells: &mut [[u8; 4]], estimates: &[Estimate], fired: u32) {
    let (triples, last) = cells.as_chunks_mut();
    for (triple, it) in triples.iter_mut().zip(estimates) {
        *triple = [it.value.to_le_bytes(), it.left.to_le_bytes(), it.right.to_le_bytes()];
    }
    last[0] = (fired as f32).to_le_bytes();
}

fn put<'a>(cells: impl Iterator<Item = &'a mut [u8; 4]>, numbers: impl Iterator<Item = f32>) {
    cells.zip(numbers).for_each(|(cell, number)| *cell = number.to_le_bytes());
}

/// Has the pool `make` a piece of each of `parts`.
fn fill<T>(
    pieces: &mut Vec<Vec<u8>>,
    parts: impl IndexedParallelIterator<Item = T>,
    make: impl Fn(&mut Vec<u8>, T) + Sync,
) {
    pieces.resize(parts.len(), Vec::new());
    pieces.par_iter_mut().zip(parts).for_each(|(piece, part)| {
        // Left in place, its length would share a cache line with those that other threads change.
        let mut bytes = std::mem::take(piece);
        make(&mut bytes, part);
        *piece = bytes;
    });
}
