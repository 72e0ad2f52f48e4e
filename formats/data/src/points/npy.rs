//! NumPy's `.npy` files.
//!
//! `npyz` would allocate whatever length a header claims, and overflows on a corrupt shape. So the
//! header's three fields are parsed here.

use sidestep_formats::error::{Result, shortened};

use super::binary::{Array, Source};
use super::element::{Element, Endian};
use super::{Body, Points};

pub(crate) const MAGIC: &[u8; 6] = b"\x93NUMPY";
/// NumPy's own limit.
const HEADER_BYTES: usize = 10_000;

pub(super) fn open(mut source: Source) -> Result<Box<dyn Body>> {
    if source.field()? != *MAGIC {
        return Err(source.fault("it does not begin as a .npy file does"));
    }
    let length = match source.field()? {
        [1, _] => u16::from_le_bytes(source.field()?).into(),
        [2 | 3, _] => u32::from_le_bytes(source.field()?) as usize,
        [version, _] => return Err(source.fault(format!(".npy version {version} is unknown"))),
    };
    if length > HEADER_BYTES {
        return Err(source.fault(format!("its header claims to be {length} bytes long")));
    }
    let header = String::from_utf8_lossy(source.up_to(length)?).replace('"', "'").replace(' ', "");
    let field = |start: &str, end: char| Some(header.split_once(start)?.1.split_once(end)?.0);

    let dtype = field("'descr':'", '\'');
    let Some((element, endian)) = dtype.and_then(element) else {
        let found = dtype.map_or("records".into(), |dtype| format!("`{}`", shortened(dtype)));
        let cause = format!("it should hold integers or floats of up to 64 bits, but has {found}");
        return Err(source.fault(cause));
    };
    let shape = field("'shape':(", ')').and_then(axes).filter(|shape| !shape.is_empty());
    let shape = shape.ok_or_else(|| source.fault("its header gives no shape with an axis"))?;
    let array = Array::new(source, &shape, element, endian)?;
    let is_fortran = header.contains("'fortran_order':True");
    Ok(if is_fortran { Box::new(FortranOrder(array)) } else { Box::new(array) })
}

/// A column-major array. No row is complete until nearly all of it has been read.
struct FortranOrder(Array);

impl Body for FortranOrder {
    fn read(&mut self, _: usize) -> Result<Points> {
        let stored = self.0.read_columns()?;
        let axes = self.axes().filter(|_| !stored.values.is_empty());
        Ok(axes.map(|axes| from_fortran_order(&stored, axes)).unwrap_or(stored))
    }

    fn axes(&self) -> Option<&[usize]> {
        self.0.axes()
    }

    fn origin(&self) -> Vec<f64> {
        let stored = self.0.origin();
        let axes = self.axes().filter(|_| !stored.is_empty());
        axes.map(|axes| stored_columns(axes).iter().map(|&at| stored[at]).collect())
            .unwrap_or(stored)
    }
}

/// The header of an array of little-endian floats of `bytes`, padded to 64 bytes as NumPy's are.
pub(crate) fn header(rows: usize, columns: usize, bytes: usize) -> Vec<u8> {
    const TEXT_BYTES: u16 = 118;
    let text =
        format!("{{'descr': '<f{bytes}', 'fortran_order': False, 'shape': ({rows}, {columns}), }}");
    let text = format!("{text:width$}\n", width = usize::from(TEXT_BYTES) - 1);
    [MAGIC, &[1, 0][..], &TEXT_BYTES.to_le_bytes(), text.as_bytes()].concat()
}

fn element(dtype: &str) -> Option<(Element, Endian)> {
    let element = match dtype.trim_start_matches(['<', '>', '|', '=']) {
        "u1" | "b1" => Element::U8,
        "i1" => Element::I8,
        "u2" => Element::U16,
        "i2" => Element::I16,
        "u4" => Element::U32,
        "i4" => Element::I32,
        "u8" => Element::U64,
        "i8" => Element::I64,
        "f2" => Element::F16,
        "f4" => Element::F32,
        "f8" => Element::F64,
        _ => return None,
    };
    Some((element, if dtype.starts_with('>') { Endian::Big } else { Endian::Little }))
}

fn axes(tuple: &str) -> Option<Vec<u64>> {
    // Python 2 wrote `3L`.
    tuple.split_terminator(',').map(|axis| axis.trim_end_matches('L').parse().ok()).collect()
}

/// For each column, its index in Fortran order, where the last axis varies slowest.
fn stored_columns(trailing_axes: &[usize]) -> Vec<usize> {
    let (mut places, mut stride) = (vec![0], 1);
    for &axis in trailing_axes {
        let along = |start: usize| (0..axis).map(move |index| start + index * stride);
        places = places.into_iter().flat_map(along).collect();
        stride *= axis;
    }
    places
}

/// Converts Fortran order to row-major order.
fn from_fortran_order(stored: &Points, trailing_axes: &[usize]) -> Points {
    let (rows, places) = (stored.rows(), stored_columns(trailing_axes));
    let mut values = Vec::with_capacity(stored.values.len());
    for row in 0..rows {
        values.extend(places.iter().map(|place| stored.values[place * rows + row]));
    }
    Points { columns: stored.columns, values }
}
