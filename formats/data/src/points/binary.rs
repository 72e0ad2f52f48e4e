//! Binary arrays, and the formats whose headers hold only their shape.

use std::fmt::Display;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use sidestep_formats::error::Result;
use sidestep_formats::{FormatError, files};

use super::element::{Element, Endian};
use super::{Body, Points, origin};

/// Numbers are read this many at a time.
const BATCH: usize = 1 << 15;

/// A binary file that is being read.
pub(super) struct Source {
    path: PathBuf,
    /// The assumed format, if it has no real magic number. Errors name it, as it may be wrong.
    assumed: Option<&'static str>,
    reader: BufReader<Box<dyn Read>>,
    batch: Vec<u8>,
    may_shift: bool,
}

impl Source {
    pub fn new(path: &Path, bytes: impl Read + 'static, may_shift: bool) -> Self {
        let reader = BufReader::new(Box::new(bytes) as Box<dyn Read>);
        Self { path: path.into(), assumed: None, reader, batch: Vec::new(), may_shift }
    }

    pub fn fault(&self, cause: impl Display) -> FormatError {
        match self.assumed {
            Some(format) => FormatError::new(&self.path, format!("read as {format}, {cause}")),
            None => FormatError::new(&self.path, cause),
        }
    }

    /// The next `length` bytes, or those that are left.
    pub fn up_to(&mut self, length: usize) -> Result<&mut [u8]> {
        self.batch.clear();
        let read = self.reader.by_ref().take(length as u64).read_to_end(&mut self.batch);
        read.map_err(|error| files::unreadable(&self.path, &error))?;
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
            Err(error) => Err(files::unreadable(&self.path, &error)),
        }
    }

    /// Appends `count` numbers to `values`, as `decode` makes them of a batch of bytes. Returns
    /// false if the file ends first.
    fn append(
        &mut self,
        count: usize,
        element: Element,
        values: &mut Vec<f32>,
        mut decode: impl FnMut(&mut [u8], &mut Vec<f32>),
    ) -> Result<bool> {
        for done in (0..count).step_by(BATCH) {
            let batch = BATCH.min(count - done);
            values.try_reserve(batch).map_err(|_| self.fault("it does not fit in memory"))?;
            let bytes = self.up_to(batch * element.bytes())?;
            decode(bytes, values);
            if bytes.len() < batch * element.bytes() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn is_at_end(&mut self) -> Result<bool> {
        let ahead =
            self.reader.fill_buf().map_err(|error| files::unreadable(&self.path, &error))?;
        Ok(ahead.is_empty())
    }
}

/// The rest of a file, as an array whose first axis counts the points.
pub(super) struct Array {
    source: Source,
    element: Element,
    endian: Endian,
    /// The header's shape, for error messages.
    claim: String,
    axes: Vec<usize>,
    columns: usize,
    count: usize,
    done: usize,
    origin: Vec<f64>,
}

impl Array {
    pub fn new(source: Source, shape: &[u64], element: Element, endian: Endian) -> Result<Self> {
        let lengths: Vec<String> = shape.iter().map(u64::to_string).collect();
        let claim = format!("its header says {} numbers", lengths.join(" × "));
        let product = |axes: &[u64]| {
            axes.iter().try_fold(1_usize, |all, &axis| all.checked_mul(axis.try_into().ok()?))
        };
        let (Some(count), Some(columns)) = (product(shape), shape.get(1..).and_then(product))
        else {
            return Err(source.fault(format!("{claim}, which no file holds")));
        };
        let axes = shape[1..].iter().map(|&axis| axis as usize).collect();
        Ok(Self {
            source,
            element,
            endian,
            claim,
            axes,
            columns,
            count,
            done: 0,
            origin: Vec::new(),
        })
    }

    /// Reads all of a column-major array, in stored order.
    pub fn read_columns(&mut self) -> Result<Points> {
        let (mut values, mut origin) = (Vec::new(), Vec::new());
        while self.done < self.count {
            self.append(self.count / self.columns, 1, &mut values)?;
            origin.append(&mut self.origin);
        }
        if !origin.is_empty() {
            self.origin = origin;
        }
        Ok(Points { columns: self.columns, values })
    }

    /// Appends `count` numbers, which are whole rows of `width`. The first batch sets the origin.
    fn append(&mut self, count: usize, width: usize, values: &mut Vec<f32>) -> Result<()> {
        let Self { ref mut source, ref mut origin, ref claim, element, endian, .. } = *self;
        let shifts = source.may_shift && element.is_wide() && width <= BATCH;
        let decode = |bytes: &mut [u8], values: &mut Vec<f32>| {
            let numbers =
                || bytes.chunks_exact(element.bytes()).map(|it| element.value(endian, it));
            if shifts && origin.is_empty() {
                let sample = |column| numbers().skip(column).step_by(width).collect();
                origin.extend((0..width).map(|column| origin::choose(sample(column))));
            }
            if origin.iter().all(|&along| along == 0.0) {
                return element.decode(endian, bytes, values);
            }
            let origins = origin.iter().cycle().skip(values.len() % width);
            values.extend(numbers().zip(origins).map(|(number, origin)| (number - origin) as f32));
        };
        let before = values.len();
        let is_whole = source.append(count, element, values, decode)?;
        self.done += values.len() - before;
        if !is_whole {
            return Err(source.fault(format!("{claim}, but it ends after {}", self.done)));
        }
        if self.done == self.count && !source.is_at_end()? {
            return Err(source.fault(format!("{claim}, but more follows them")));
        }
        Ok(())
    }
}

impl Body for Array {
    fn read(&mut self, enough: usize) -> Result<Points> {
        let mut values = Vec::new();
        Ok(Points { columns: self.append_to(enough, &mut values)?, values })
    }

    fn append_to(&mut self, enough: usize, values: &mut Vec<f32>) -> Result<usize> {
        let whole_rows = enough.checked_next_multiple_of(self.columns).unwrap_or(usize::MAX);
        self.append(whole_rows.min(self.count - self.done), self.columns, values)?;
        Ok(self.columns)
    }

    fn axes(&self) -> Option<&[usize]> {
        Some(&self.axes)
    }

    fn origin(&self) -> Vec<f64> {
        self.origin.clone()
    }
}

pub(super) fn rodinia(mut source: Source) -> Result<Array> {
    let shape = [source.field()?, source.field()?].map(|count| u32::from_le_bytes(count).into());
    source.assumed = Some("Rodinia's binary format");
    Array::new(source, &shape, Element::F32, Endian::Little)
}

pub(super) fn idx(mut source: Source) -> Result<Array> {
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
    source.assumed = Some("IDX");
    Array::new(source, &shape, element, Endian::Big)
}

/// Rows that each begin with their length.
pub(super) struct Fvecs {
    source: Source,
    columns: usize,
    rows_read: u64,
}

impl Fvecs {
    pub fn new(source: Source) -> Self {
        Self { source: Source { assumed: Some(".fvecs"), ..source }, columns: 0, rows_read: 0 }
    }
}

impl Body for Fvecs {
    fn read(&mut self, enough: usize) -> Result<Points> {
        let (Self { source, columns, rows_read: row }, mut values) = (self, Vec::new());
        let decode = |bytes: &mut [u8], to: &mut _| Element::F32.decode(Endian::Little, bytes, to);
        while values.len() < enough && !source.is_at_end()? {
            *row += 1;
            let length = u32::from_le_bytes(source.field()?) as usize;
            if *row == 1 {
                *columns = length;
            }
            let cause = if length == 0 {
                format!("row {row} has no numbers")
            } else if length != *columns {
                format!("row {row} has {length} numbers, but the first has {columns}")
            } else if !source.append(length, Element::F32, &mut values, decode)? {
                format!("it ends within row {row}, which should have {length} numbers")
            } else {
                continue;
            };
            return Err(source.fault(cause));
        }
        Ok(Points { columns: *columns, values })
    }
}
