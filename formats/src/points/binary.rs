//! Arrays of binary numbers, and the formats that put only counts before them.

use std::fmt::Display;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use super::Points;
use super::element::{Element, Endian};
use crate::error::Result;
use crate::{FormatError, files};

/// Numbers are read this many at a time.
const BATCH: usize = 1 << 15;

/// A binary file that is being read.
pub(super) struct Source<'a> {
    path: &'a Path,
    reader: BufReader<Box<dyn Read>>,
    batch: Vec<u8>,
}

impl<'a> Source<'a> {
    pub fn new(path: &'a Path, bytes: impl Read + 'static) -> Self {
        Self { path, reader: BufReader::new(Box::new(bytes)), batch: Vec::new() }
    }

    pub fn fault(&self, cause: impl Display) -> FormatError {
        FormatError::new(self.path, cause)
    }

    /// The next `length` bytes, or those that are left.
    pub fn up_to(&mut self, length: usize) -> Result<&mut [u8]> {
        self.batch.clear();
        let read = self.reader.by_ref().take(length as u64).read_to_end(&mut self.batch);
        read.map_err(|error| files::unreadable(self.path, &error))?;
        Ok(&mut self.batch)
    }

    /// The next part of a header.
    pub fn field<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        match self.reader.read_exact(&mut bytes) {
            Ok(()) => Ok(bytes),
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                Err(self.fault("it ends within a header"))
            }
            Err(error) => Err(files::unreadable(self.path, &error)),
        }
    }

    /// The rest of the file, as an array whose first axis counts the points.
    pub fn array(mut self, shape: &[u64], element: Element, endian: Endian) -> Result<Points> {
        let axes: Vec<String> = shape.iter().map(u64::to_string).collect();
        let claim = format!("its header says {} numbers", axes.join(" × "));
        let product = |axes: &[u64]| {
            axes.iter().try_fold(1_usize, |all, &axis| all.checked_mul(axis.try_into().ok()?))
        };
        let (Some(count), Some(columns)) = (product(shape), shape.get(1..).and_then(product))
        else {
            return Err(self.fault(format!("{claim}, which no file holds")));
        };
        let mut values = Vec::new();
        if !self.append(count, element, endian, &mut values)? {
            return Err(self.fault(format!("{claim}, but it ends after {}", values.len())));
        }
        if !self.is_at_end()? {
            return Err(self.fault(format!("{claim}, but more follows them")));
        }
        Ok(Points { columns, values })
    }

    /// Appends `count` numbers to `values`. Returns false if the file ends first.
    fn append(
        &mut self,
        count: usize,
        element: Element,
        endian: Endian,
        values: &mut Vec<f32>,
    ) -> Result<bool> {
        for done in (0..count).step_by(BATCH) {
            let batch = BATCH.min(count - done);
            values.try_reserve(batch).map_err(|_| self.fault("it does not fit in memory"))?;
            let bytes = self.up_to(batch * element.bytes())?;
            element.decode(endian, bytes, values);
            if bytes.len() < batch * element.bytes() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn is_at_end(&mut self) -> Result<bool> {
        let ahead = self.reader.fill_buf().map_err(|error| files::unreadable(self.path, &error))?;
        Ok(ahead.is_empty())
    }
}

pub(super) fn read_rodinia(mut source: Source) -> Result<Points> {
    let shape = [source.field()?, source.field()?].map(|count| u32::from_le_bytes(count).into());
    source.array(&shape, Element::F32, Endian::Little).map_err(taken_for("Rodinia's binary format"))
}

pub(super) fn read_idx(mut source: Source) -> Result<Points> {
    let (element, axes) = match source.field()? {
        [0, 0, 0x08, axes @ 1..=255] => (Element::U8, axes),
        [0, 0, 0x09, axes @ 1..=255] => (Element::I8, axes),
        [0, 0, 0x0b, axes @ 1..=255] => (Element::I16, axes),
        [0, 0, 0x0c, axes @ 1..=255] => (Element::I32, axes),
        [0, 0, 0x0d, axes @ 1..=255] => (Element::F32, axes),
        [0, 0, 0x0e, axes @ 1..=255] => (Element::F64, axes),
        other => return Err(source.fault(format!("no IDX file begins with {other:02x?}"))),
    };
    let shape = (0..axes).map(|_| Ok(u32::from_be_bytes(source.field()?).into()));
    let shape: Vec<u64> = shape.collect::<Result<_>>()?;
    source.array(&shape, element, Endian::Big).map_err(taken_for("IDX"))
}

pub(super) fn read_fvecs(mut source: Source) -> Result<Points> {
    let mut points = Points { columns: 0, values: Vec::new() };
    let mut row = 0_u64;
    while !source.is_at_end()? {
        row += 1;
        let length = u32::from_le_bytes(source.field()?) as usize;
        if row == 1 {
            points.columns = length;
        }
        let cause = if length == 0 {
            format!("row {row} has no numbers")
        } else if length != points.columns {
            format!("row {row} has {length} numbers, but the first has {}", points.columns)
        } else if !source.append(length, Element::F32, Endian::Little, &mut points.values)? {
            format!("it ends within row {row}, which should have {length} numbers")
        } else {
            continue;
        };
        return Err(taken_for(".fvecs")(source.fault(cause)));
    }
    Ok(points)
}

/// These formats have no signature to speak of, so a fault may mean that the file has another.
fn taken_for(format: &str) -> impl Fn(FormatError) -> FormatError {
    move |error| FormatError { cause: format!("read as {format}, {}", error.cause), ..error }
}
