//! A result in both of its forms, JSON and text, and the formatting of its numbers.

use serde_json::Value;

use crate::Columns;

/// A part of a result that is kept in memory, for a program that has called the work.
pub enum Attachment {
    /// A table.
    Table(Columns),
    /// The text of a picture or of a web page.
    Document(String),
}

/// The result of a drive, a benchmark or other work.
pub struct Report {
    /// For a program.
    pub json: Value,
    /// For a person.
    pub text: String,
    /// Whether the work achieved its aim.
    pub is_met: bool,
    /// An output that failed, which is an error once the rest has been shown.
    pub failure: Option<String>,
    /// Those that were asked for, by name.
    pub attachments: Vec<(String, Attachment)>,
}

impl Report {
    /// A result that has met its aim.
    pub fn new(json: Value, text: String) -> Self {
        Self { json, text, is_met: true, failure: None, attachments: Vec::new() }
    }

    /// Says whether it has.
    pub fn met_if(self, is_met: bool) -> Self {
        Self { is_met, ..self }
    }

    /// The first line, which says how it ended.
    pub fn headline(&self) -> &str {
        self.text.lines().next().unwrap_or_default()
    }

    /// Attaches a table, if it was kept.
    pub fn attach_table(&mut self, name: &str, columns: Option<Columns>) {
        self.attachments.extend(columns.map(|columns| (name.into(), Attachment::Table(columns))));
    }

    /// Attaches a picture or a web page.
    pub fn attach_document(&mut self, name: &str, text: String) {
        self.attachments.push((name.into(), Attachment::Document(text)));
    }

    /// Adds a field, and a line for it.
    pub fn add(&mut self, name: &str, value: impl ToString) {
        self.text += &format!("  {name:<10} {}\n", value.to_string());
        self.json[name] = value.to_string().into();
    }
}

/// `value` to four decimals, so that JSON does not show the noise of widening an `f32`.
pub fn rounded(value: impl Into<f64>) -> f64 {
    (value.into() * 1e4).round() / 1e4
}

/// `value` to three significant digits.
pub fn significant(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}

/// Rows with the same fields, in columns under the fields' names.
pub fn table(rows: &[serde_json::Map<String, Value>]) -> String {
    let cell = |value: &Value| match value {
        Value::String(text) => text.clone(),
        Value::Null => "-".into(),
        other => other.to_string(),
    };
    let names = rows.first().map(|row| row.keys().cloned().collect());
    let cells = rows.iter().map(|row| row.values().map(cell).collect());
    let lines: Vec<Vec<String>> = names.into_iter().chain(cells).collect();
    let width = |column: usize| lines.iter().map(|line| line[column].len()).max().unwrap_or(0);
    let aligned = lines.iter().map(|line| {
        let cells = line.iter().enumerate().map(|(at, cell)| format!("{cell:>0$}", width(at)));
        cells.collect::<Vec<_>>().join("  ")
    });
    aligned.collect::<Vec<_>>().join("\n")
}

/// A count and its noun, such as "1 epoch" or "2 epochs".
pub fn counted(count: impl ToString, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// `part` of `whole`, in words.
pub fn share(part: usize, whole: usize) -> String {
    format!("{part} of {whole} ({:.1}%)", 100.0 * part as f64 / whole as f64)
}

/// The `f64` that is written with the same digits as `value`.
pub fn widened(value: f32) -> f64 {
    value.to_string().parse().expect("a printed float parses")
}

/// `value` to four significant digits.
pub fn brief(value: f64) -> String {
    let rounded: f64 = format!("{value:.3e}").parse().expect("a printed float parses");
    if rounded == 0.0 || rounded.abs() >= 1e-4 {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}
