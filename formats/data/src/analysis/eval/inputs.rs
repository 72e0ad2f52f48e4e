//! The rows to evaluate, from a table or a NumPy array.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use sidestep_formats::error::{Result, listed};
use sidestep_formats::{FormatError, files};
use sidestep_fuzzy::{RuleBase, Variable};

use crate::Table;
use crate::points::{PointFormat, PointReader, npy};
use crate::report::counted;

enum Source {
    Table(Table),
    Array(PointReader),
}

pub(super) struct Inputs {
    path: PathBuf,
    names: Vec<String>,
    source: Source,
    /// The rows with a missing input.
    gaps: usize,
}

impl Inputs {
    pub fn open(path: &Path, rules: &RuleBase) -> Result<Self> {
        let names: Vec<&str> = rules.inputs().iter().map(Variable::name).collect();
        let mut bytes = BufReader::new(files::open(path)?);
        let first = bytes.fill_buf().map_err(|error| files::unreadable(path, &error))?;
        let source = match first {
            _ if first.starts_with(npy::MAGIC) => {
                Source::Array(PointReader::from_reader(path, bytes, Some(PointFormat::Npy), false)?)
            }
            // The decoder waits for three bytes, which a pipe's first line may not have. So it is used only
            // where there may be a byte-order mark.
            [0..0x80, ..] => Source::Table(Table::from_reader(path, bytes, &names)?),
            _ => Source::Table(Table::from_reader(path, files::as_text(bytes), &names)?),
        };
        Ok(Self {
            path: path.into(),
            names: names.into_iter().map(Into::into).collect(),
            source,
            gaps: 0,
        })
    }

    /// Appends the next rows, which are about `enough` values of an array, and says whether there may be
    /// more. It keeps a table's rows before a bad one.
    pub fn read(&mut self, rows: &mut Vec<f32>, enough: usize) -> Result<bool> {
        let (start, inputs) = (rows.len(), self.names.len());
        let more = match &mut self.source {
            Source::Table(table) => table.read_rows(rows),
            Source::Array(array) => {
                let columns =
                    array.append_any(enough, rows).inspect_err(|_| rows.truncate(start))?;
                if columns != inputs {
                    rows.truncate(start);
                    let (found, names) =
                        (counted(columns, "column"), listed(self.names.iter().map(String::as_str)));
                    return Err(FormatError::new(
                        &self.path,
                        format!("it has {found}, but needs one for each input: {names}"),
                    ));
                }
                Ok(rows.len() > start)
            }
        };
        let has_gap =
            |values: &&[f32]| values.iter().fold(false, |any, value| any | value.is_nan());
        if has_gap(&&rows[start..]) {
            self.gaps += rows[start..].chunks(inputs).filter(has_gap).count();
        }
        more
    }

    /// Logs how many rows had no answer.
    pub fn warn_of_gaps(&self) {
        let path = self.path.display();
        if self.gaps > 0 {
            let rows = counted(self.gaps, "row");
            log::warn!("{path}: an input is missing in {rows}, for which the answer is NaN");
        }
        if let Source::Table(table) = &self.source
            && let count @ 1.. = table.empty_rows()
        {
            let rows = counted(count, "row");
            log::warn!(
                "{path}: no answer is printed for {rows} of empty cells; write `nan` to get one"
            );
        }
    }
}
