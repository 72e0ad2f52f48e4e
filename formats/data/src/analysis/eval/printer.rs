//! Writes answers as they come, to a stream or a file.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, bail};
use serde_json::json;
use sidestep_formats::{OutputFile, files};
use sidestep_fuzzy::{Backend, RuleBase};

use super::format::{Format, Style};
use crate::csv_cell;
use crate::points::npy;

/// Which answers go where.
pub struct Destination<'a, W> {
    /// The names of the columns, or none for all.
    pub columns: &'a [String],
    /// A `.csv` or a `.npy` file. With none, they go to the stream.
    pub file: Option<&'a Path>,
    /// Standard output, for one.
    pub stream: W,
    /// Whether the stream gets JSON: the answers, or else a summary of the file.
    pub is_json: bool,
}

impl<W> Destination<'_, W> {
    pub(super) fn format(&self, rules: &RuleBase) -> Result<Format> {
        let style = match self.file.map(|path| (path, files::name_parts(path).1)) {
            None if self.is_json => Style::Json,
            None => Style::Csv,
            Some((_, extension)) if extension == "npy" => Style::Npy,
            Some((_, extension)) if ["csv", "txt", ""].contains(&extension.as_str()) => Style::Csv,
            Some((path, _)) => bail!("{}: answers are written as .csv or .npy", path.display()),
        };
        self.file.map(OutputFile::check).transpose()?;
        Format::new(style, rules, self.columns)
    }
}

pub(super) struct Printer<'a, W> {
    to: Destination<'a, W>,
    file: Option<OutputFile>,
    format: &'a Format,
    backend: Backend,
    rows: usize,
}

impl<'a, W: Write> Printer<'a, W> {
    /// Writes the header.
    pub fn start(to: Destination<'a, W>, format: &'a Format, backend: Backend) -> Result<Self> {
        let file = to.file.map(OutputFile::create).transpose()?;
        let (mut printer, names) = (Self { to, file, format, backend, rows: 0 }, &format.names);
        printer.write(&match format.style {
            Style::Csv => {
                (Vec::from_iter(names.iter().map(|it| csv_cell(it))).join(",") + "\n").into()
            }
            Style::Json => {
                format!(r#"{{"backend":"{backend}","columns":{},"rows":["#, json!(names)).into()
            }
            Style::Npy => printer.array_header(),
        })?;
        printer.to.stream.flush()?;
        Ok(printer)
    }

    fn array_header(&self) -> Vec<u8> {
        npy::header(self.rows, self.format.names.len(), size_of::<f32>())
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        match &mut self.file {
            Some(file) => Ok(file.write_bytes(bytes)?),
            None => Ok(self.to.stream.write_all(bytes)?),
        }
    }

    /// Writes what [`Format::rows`] made of this many rows.
    pub fn print(&mut self, pieces: &[impl AsRef<[u8]>], rows: usize) -> Result<()> {
        if let Some(file) = &mut self.file {
            file.reserve(pieces.iter().map(|it| it.as_ref().len()).sum());
        }
        for (index, bytes) in pieces.iter().enumerate() {
            let has_comma = self.format.style == Style::Json && self.rows + index == 0;
            self.write(&bytes.as_ref()[usize::from(has_comma)..])?;
        }
        self.rows += rows;
        Ok(self.to.stream.flush()?)
    }

    /// Ends the stream. A file replaces any earlier one only if it `is_whole`.
    pub fn finish(mut self, is_whole: bool) -> Result<()> {
        if self.format.style == Style::Json {
            self.write(b"]}\n")?;
        }
        let header = self.array_header();
        if let (Some(mut file), true) = (self.file, is_whole) {
            if self.format.style == Style::Npy {
                file.rewrite_start(&header)?;
            }
            file.finish()?;
            if self.to.is_json {
                let (backend, out) =
                    (self.backend.to_string(), self.to.file.map(Path::to_string_lossy));
                let summary = json!({ "backend": backend, "columns": self.format.names, "count": self.rows, "out": out });
                writeln!(self.to.stream, "{summary}")?;
            }
        }
        Ok(self.to.stream.flush()?)
    }
}
