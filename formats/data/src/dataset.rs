//! Training data, which may be larger than memory, and its labels.
//!
//! Training reads rows in a new random order in each epoch, which text and compressed files do not
//! allow. So a file is read once, and rows that exceed memory spill to a temporary file as `f32`s.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sidestep_formats::FormatError;
use sidestep_formats::error::Result;
use sidestep_rbm::dbn::{Matrix, Rows};

use crate::points::PointReader;
use crate::read_points;

/// A file is read about this many values at a time.
const BLOCK_VALUES: usize = 1 << 20;
const MAX_COLUMNS: usize = 1 << 24;
/// Beyond this, an `f32` cannot tell whole numbers apart.
const MAX_LABEL: f32 = ((1 << 24) - 1) as f32;

/// The rows of a file. Only those in memory can be serialised.
#[derive(Serialize, Deserialize)]
pub struct Dataset {
    axes: Vec<usize>,
    held: Matrix,
    /// The temporary file and its row count, if the rows have spilled to disk.
    #[serde(skip)]
    spilt: Option<(File, usize)>,
}

impl Dataset {
    /// Reads any file that [`read_points`] does, and keeps at most `max_bytes` in memory.
    pub fn open(path: &Path, max_bytes: usize) -> Result<Self> {
        let mut reader = PointReader::open(path, None, false)?;
        let check_width = |columns: usize| {
            let cause = format!("its rows have {columns} values, and the limit is {MAX_COLUMNS}");
            if columns <= MAX_COLUMNS { Ok(()) } else { Err(FormatError::new(path, cause)) }
        };
        let stated = reader.axes().map(Vec::from);
        check_width(stated.iter().flatten().fold(1, |all, &axis| all.saturating_mul(axis)))?;
        let mut block = reader.read(BLOCK_VALUES)?;
        check_width(block.columns)?;
        let mut dataset = Self::from(Matrix { columns: block.columns, values: Vec::new() });
        dataset.axes = stated.unwrap_or(dataset.axes);
        while !block.values.is_empty() {
            dataset.add(&block.values, max_bytes).map_err(|cause| FormatError::new(path, cause))?;
            block = reader.read(BLOCK_VALUES)?;
        }
        Ok(dataset)
    }

    /// The lengths of a row's axes. A table's rows have one.
    pub fn axes(&self) -> &[usize] {
        &self.axes
    }

    /// Whether the rows are in a temporary file.
    pub fn is_on_disk(&self) -> bool {
        self.spilt.is_some()
    }

    fn add(&mut self, values: &[f32], max_bytes: usize) -> std::result::Result<(), String> {
        let held = &mut self.held.values;
        if self.spilt.is_none() && size_of_val(&held[..]) + size_of_val(values) <= max_bytes {
            held.try_reserve(values.len()).map_err(|_| "it does not fit in memory")?;
            held.extend_from_slice(values);
            return Ok(());
        }
        let held = std::mem::take(held);
        self.spill(&held).and_then(|()| self.spill(values)).map_err(|error| {
            let folder = spill_folder();
            format!(
                "its rows cannot be kept in {}: {error}. TMPDIR can name another folder",
                folder.display()
            )
        })
    }

    fn spill(&mut self, values: &[f32]) -> io::Result<()> {
        let (file, count) = match &mut self.spilt {
            Some(spilt) => spilt,
            none => none.insert((tempfile::tempfile_in(spill_folder())?, 0)),
        };
        *count += values.len() / self.held.columns;
        values.chunks(BLOCK_VALUES).try_for_each(|block| file.write_all(&to_bytes(block)))
    }
}

/// `/tmp` is often in memory itself, and `/var/tmp` is not.
fn spill_folder() -> PathBuf {
    let on_disk = Path::new("/var/tmp");
    let is_better = std::env::var_os("TMPDIR").is_none() && on_disk.is_dir();
    if is_better { on_disk.into() } else { std::env::temp_dir() }
}

pub(crate) fn to_bytes(values: &[f32]) -> Vec<u8> {
    values.iter().map(|value| value.to_le_bytes()).collect::<Vec<_>>().into_flattened()
}

pub(crate) fn from_bytes(bytes: &[u8]) -> impl Iterator<Item = f32> {
    bytes.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value))
}

impl From<Matrix> for Dataset {
    fn from(held: Matrix) -> Self {
        Self { axes: vec![held.columns], held, spilt: None }
    }
}

impl Rows for Dataset {
    fn count(&self) -> usize {
        self.spilt.as_ref().map_or(self.held.count(), |&(_, count)| count)
    }

    fn columns(&self) -> usize {
        self.held.columns
    }

    fn read(&self, indices: &[u32]) -> io::Result<Vec<f32>> {
        let Some(mut file) = self.spilt.as_ref().map(|(file, _)| file) else {
            return self.held.read(indices);
        };
        let (row_bytes, mut bytes) = (self.columns() * size_of::<f32>(), Vec::new());
        let mut values = Vec::with_capacity(indices.len() * self.columns());
        for run in indices.chunk_by(|&row, &next| next.checked_sub(row) == Some(1)) {
            bytes.resize(run.len() * row_bytes, 0);
            file.seek(SeekFrom::Start(u64::from(run[0]) * row_bytes as u64))?;
            file.read_exact(&mut bytes)?;
            values.extend(from_bytes(&bytes));
        }
        Ok(values)
    }
}

/// Reads a whole number for each row, from any file that [`read_points`] takes.
pub fn read_labels(path: &Path) -> Result<Vec<i32>> {
    let points = read_points(path, None)?;
    if points.columns != 1 {
        let cause = format!("expected one label in each row, but it has {}", points.columns);
        return Err(FormatError::new(path, cause));
    }
    let label = |(&value, row): (&f32, u64)| {
        let is_label = value.fract() == 0.0 && value.abs() <= MAX_LABEL;
        is_label.then_some(value as i32).ok_or_else(|| {
            let cause =
                format!("row {row} is {value}, but a label is a whole number within ±{MAX_LABEL}");
            FormatError::new(path, cause)
        })
    };
    points.values.iter().zip(1..).map(label).collect()
}
