//! Prints answers as they come, as CSV or as one JSON object.

use std::io::{self, Write};

use rayon::prelude::*;
use serde_json::json;
use sidestep_fuzzy::{Answers, Backend, Estimate, RuleBase, Variable};

use crate::csv_cell;

/// Formatting takes longer than evaluation, so threads share it in chunks of this size.
const ROWS_A_PIECE: usize = 2048;

pub struct Printer<W> {
    out: W,
    style: Style,
    outputs: usize,
    /// The text of each piece of a batch. It is kept to reuse its allocation.
    pieces: Vec<String>,
    has_rows: bool,
}

/// The punctuation around the numbers.
#[derive(Clone, Copy)]
struct Style {
    between_rows: &'static str,
    before_row: &'static str,
    after_row: &'static str,
    not_a_number: &'static str,
    end: &'static str,
}

const CSV: Style =
    Style { between_rows: "", before_row: "", after_row: "\n", not_a_number: "NaN", end: "" };
const JSON: Style =
    Style { between_rows: ",", before_row: "[", after_row: "]", not_a_number: "null", end: "]}\n" };

impl<W: Write> Printer<W> {
    /// Prints the header.
    pub fn start(
        mut out: W,
        rules: &RuleBase,
        backend: Backend,
        is_json: bool,
    ) -> io::Result<Self> {
        let ends = |of: &Variable| ["", "_left", "_right"].map(|end| format!("{}{end}", of.name()));
        let columns: Vec<String> =
            rules.outputs().iter().flat_map(ends).chain(["fired".into()]).collect();
        let style = if is_json {
            write!(out, r#"{{"backend":"{backend}","columns":{},"rows":["#, json!(columns))?;
            JSON
        } else {
            let cells: Vec<String> = columns.iter().map(|name| csv_cell(name)).collect();
            writeln!(out, "{}", cells.join(","))?;
            CSV
        };
        Ok(Self { out, style, outputs: rules.outputs().len(), pieces: Vec::new(), has_rows: false })
    }

    pub fn print(&mut self, answers: &Answers) -> io::Result<()> {
        let Self { style, outputs, .. } = *self;
        self.pieces.resize(answers.fired.len().div_ceil(ROWS_A_PIECE), String::new());
        let estimates = answers.estimates.par_chunks(ROWS_A_PIECE * outputs);
        let pieces = (&mut self.pieces, estimates, answers.fired.par_chunks(ROWS_A_PIECE));
        pieces.into_par_iter().for_each(|(text, estimates, fired)| {
            text.clear();
            for (estimates, &fired) in estimates.chunks(outputs).zip(fired) {
                style.add_row(text, estimates, fired);
            }
        });
        for text in &self.pieces {
            let start = if self.has_rows { 0 } else { style.between_rows.len() };
            self.out.write_all(&text.as_bytes()[start..])?;
            self.has_rows = true;
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.out.write_all(self.style.end.as_bytes())?;
        self.out.flush()
    }
}

impl Style {
    /// Each number is the shortest that identifies its `f32`.
    fn add_row(self, text: &mut String, estimates: &[Estimate], fired: u32) {
        let mut digits = zmij::Buffer::new();
        text.extend([self.between_rows, self.before_row]);
        for number in estimates.iter().flat_map(|it| [it.value, it.left, it.right]) {
            *text += if number.is_finite() { digits.format(number) } else { self.not_a_number };
            text.push(',');
        }
        text.extend([itoa::Buffer::new().format(fired), self.after_row]);
    }
}
