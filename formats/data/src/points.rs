//! Points in any number of dimensions, from the files that clustering and learning tools use.
//!
//! Memory is allocated as data arrives, never from a size in a header.

mod binary;
mod element;
pub(crate) mod npy;
mod origin;
pub(crate) mod text;
mod write;

use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use sidestep_formats::error::Result;
use sidestep_formats::{FormatError, files};

use self::binary::Source;
#[cfg(feature = "workloads")]
pub(crate) use self::element::{Element, Endian};
use self::text::FirstColumn;
pub use self::write::{write_points, write_shifted_points};

/// How many bytes are examined to detect the format.
const SNIFF_BYTES: u64 = 64;

/// A row of coordinates for each point.
#[derive(Clone, Debug, PartialEq)]
pub struct Points {
    /// How many coordinates a point has.
    pub columns: usize,
    /// The rows, one after another.
    pub values: Vec<f32>,
}

impl Points {
    /// How many points there are.
    pub fn rows(&self) -> usize {
        self.values.len().checked_div(self.columns).unwrap_or(0)
    }
}

/// How a file holds its points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PointFormat {
    /// Text in which every column is a coordinate.
    Table,
    /// Text in which each line begins with an ID, which is dropped.
    RodiniaText,
    /// The counts of rows and of columns as `i32`, and then `f32`s, all little-endian.
    RodiniaBinary,
    /// A NumPy array. Its first axis counts the points.
    Npy,
    /// For each point, its length as an `i32` and then `f32`s, all little-endian.
    Fvecs,
    /// The format of MNIST. Its first axis counts the points.
    Idx,
}

/// Reads at least one point, all finite. With no `format`, it is detected from contents and name.
///
/// The first column of a text is then taken for IDs if it is mostly words, if it counts up by one
/// over three rows or more, or if spaces separate and it is always `1`, as in Rodinia's `kdd_cup`.
/// Any other column that is mostly words is left out.
pub fn read_points(path: &Path, format: Option<PointFormat>) -> Result<Points> {
    PointReader::open(path, format, false)?.read(usize::MAX)
}

/// Like [`read_points`], but returns offsets and their origin. The origin is 0, except in columns
/// so far from zero that an `f32` would lose precision.
pub fn read_shifted_points(path: &Path, format: Option<PointFormat>) -> Result<(Points, Vec<f64>)> {
    let mut reader = PointReader::open(path, format, true)?;
    let (points, mut origin) = (reader.read(usize::MAX)?, reader.body.origin());
    origin.resize(points.columns, 0.0);
    Ok((points, origin))
}

/// What follows a file's header.
trait Body {
    /// Reads whole rows until it has `enough` values. At the end of the file it returns none.
    fn read(&mut self, enough: usize) -> Result<Points>;

    /// Like [`Self::read`], into memory that the caller keeps. Returns the number of columns.
    fn append_to(&mut self, enough: usize, values: &mut Vec<f32>) -> Result<usize> {
        let points = self.read(enough)?;
        values.extend(points.values);
        Ok(points.columns)
    }

    /// The lengths of a point's axes, if a header gives them.
    #[cfg_attr(not(feature = "workloads"), allow(dead_code, reason = "only data sets ask"))]
    fn axes(&self) -> Option<&[usize]> {
        None
    }

    /// The offset subtracted from each column so far. It is empty if there is none.
    fn origin(&self) -> Vec<f64> {
        Vec::new()
    }
}

/// Reads a file a block of points at a time.
pub(crate) struct PointReader {
    path: PathBuf,
    body: Box<dyn Body>,
    rows_read: usize,
}

impl PointReader {
    pub fn open(path: &Path, format: Option<PointFormat>, may_shift: bool) -> Result<Self> {
        Self::from_reader(path, files::open(path)?, format, may_shift)
    }

    pub fn from_reader(
        path: &Path,
        mut rest: impl Read + 'static,
        format: Option<PointFormat>,
        may_shift: bool,
    ) -> Result<Self> {
        let prefix = files::read_all(path, rest.by_ref().take(SNIFF_BYTES), 1)?;
        let format = format.or_else(|| binary_format(path, &prefix));
        let bytes = Cursor::new(prefix).chain(rest);
        let text = |bytes, first| text::open(path, files::as_text(bytes), first, may_shift);
        let source = |bytes| Source::new(path, bytes, may_shift);
        let body: Box<dyn Body> = match format {
            None => Box::new(text(bytes, FirstColumn::Unknown)?),
            Some(PointFormat::Table) => Box::new(text(bytes, FirstColumn::Values)?),
            Some(PointFormat::RodiniaText) => Box::new(text(bytes, FirstColumn::Ids)?),
            Some(PointFormat::RodiniaBinary) => Box::new(binary::rodinia(source(bytes))?),
            Some(PointFormat::Npy) => npy::open(source(bytes))?,
            Some(PointFormat::Fvecs) => Box::new(binary::Fvecs::new(source(bytes))),
            Some(PointFormat::Idx) => Box::new(binary::idx(source(bytes))?),
        };
        Ok(Self { path: path.into(), body, rows_read: 0 })
    }

    #[cfg(feature = "workloads")]
    pub fn axes(&self) -> Option<&[usize]> {
        self.body.axes()
    }

    /// Like [`Self::read`], but a value may be infinite or NaN, and there may be no rows. It appends them to
    /// `values`, and returns the number of columns.
    pub fn append_any(&mut self, enough: usize, values: &mut Vec<f32>) -> Result<usize> {
        self.body.append_to(enough, values)
    }

    /// Reads whole rows until it has `enough` values. At the end of the file it returns none. The
    /// first block decides whether a text has IDs.
    pub fn read(&mut self, enough: usize) -> Result<Points> {
        let points = self.body.read(enough)?;
        if points.values.is_empty() && self.rows_read == 0 {
            return Err(FormatError::new(&self.path, "it has no points"));
        }
        if let Some(at) = points.values.iter().position(|value| !value.is_finite()) {
            let (row, column) = (self.rows_read + at / points.columns + 1, at % points.columns + 1);
            let found = if points.values[at].is_nan() { "NaN" } else { "infinite as an f32" };
            let cause = format!("row {row}, column {column} is {found}");
            return Err(FormatError::new(&self.path, cause));
        }
        self.rows_read += points.rows();
        Ok(points)
    }
}

/// Detects a binary format from a file's first bytes. Returns `None` for text.
fn binary_format(path: &Path, prefix: &[u8]) -> Option<PointFormat> {
    match *prefix {
        _ if prefix.starts_with(npy::MAGIC) => Some(PointFormat::Npy),
        _ if files::name_parts(path).1 == "fvecs" => Some(PointFormat::Fvecs),
        [0, 0, 0x08 | 0x09 | 0x0b..=0x0e, 1..=8, ..] => Some(PointFormat::Idx),
        // A count of 65,279 or 65,534 starts like a UTF-16 byte-order mark, but NULs follow it.
        [0xff, 0xfe, a, b, ..] | [0xfe, 0xff, a, b, ..] if (a, b) != (0, 0) => None,
        _ if !prefix.contains(&0) => None,
        // As a float, a count of columns would be subnormal, which no coordinate is in practice.
        [_, _, _, _, a, b, c, d, ..] if !f32::from_le_bytes([a, b, c, d]).is_subnormal() => {
            Some(PointFormat::Fvecs)
        }
        _ => Some(PointFormat::RodiniaBinary),
    }
}
