//! The points and a run's state on the device, as `problem.cuh` has them.
#![allow(unsafe_code)]

use std::sync::Arc;

use sidestep_device::driver::{CudaSlice, CudaStream, DeviceRepr};
use sidestep_device::{DeviceError, address};

use super::Search;
use crate::Points;
use crate::cluster_sums::{FixedPoint, scale_for};
use crate::engine::UNLABELLED;

/// The table of sums has as many copies as make about this many sums, up to the maximum.
const SUMS: usize = 1 << 17;
const MAX_COPIES: usize = 32;
/// A half holds up to just under 2¹⁶.
const HALF_BITS: i32 = 15;

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct TableArg {
    buffers: [u64; 6],
    pub rows: u32,
    pub columns: u32,
    width: u32,
    fraction: f32,
    half_scale: f32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct ModelArg {
    buffers: [u64; 9],
    pub clusters: u32,
    copies: u32,
}

// SAFETY: both are `repr(C)`, and hold only numbers.
unsafe impl DeviceRepr for TableArg {}
// SAFETY: likewise.
unsafe impl DeviceRepr for ModelArg {}

/// The points, which stay on the device through all runs.
pub(super) struct Table {
    pub arg: TableArg,
    _buffers: [CudaSlice<f32>; 6],
}

impl Table {
    pub fn new(
        stream: &Arc<CudaStream>,
        points: &Points,
        search: Search,
    ) -> Result<Self, DeviceError> {
        let (units, width) = (FixedPoint::new(points), search.width(points.columns()));
        let offsets: Vec<f32> = points.statistics.iter().map(|column| column.mean).collect();
        let spans = points.statistics.iter().map(|column| column.greatest - column.least);
        let screened = if search == Search::Direct { 1 } else { points.len() };
        let buffers = [
            stream.clone_htod(points.values())?,
            stream.clone_htod(&units.scales)?,
            stream.clone_htod(&offsets)?,
            stream.alloc_zeros(screened * width.div_ceil(2))?,
            stream.alloc_zeros(screened * 2)?,
            stream.alloc_zeros(screened * 2)?,
        ];
        let arg = TableArg {
            buffers: buffers.each_ref().map(address),
            rows: points.len() as u32,
            columns: points.columns() as u32,
            width: width as u32,
            fraction: units.fraction,
            half_scale: scale_for(spans.fold(0.0, f32::max), HALF_BITS),
        };
        Ok(Self { arg, _buffers: buffers })
    }
}

/// One run.
pub(super) struct Model {
    pub arg: ModelArg,
    /// The number of clusters, padded to whole groups.
    pub places: usize,
    pub centres: CudaSlice<f64>,
    pub extremes: CudaSlice<u32>,
    pub labels: CudaSlice<u32>,
    pub tally: CudaSlice<u32>,
    _words: [CudaSlice<u32>; 3],
    _cluster_sums: [CudaSlice<u64>; 2],
}

impl Model {
    pub fn new(
        stream: &Arc<CudaStream>,
        table: &TableArg,
        centres: &[f64],
        search: Search,
    ) -> Result<Self, DeviceError> {
        let [rows, columns, width] = [table.rows, table.columns, table.width].map(|it| it as usize);
        let clusters = centres.len() / columns;
        let places = clusters.next_multiple_of(search.group());
        let copies = (SUMS / centres.len()).clamp(1, MAX_COPIES);
        let (words, sums) =
            (|count| stream.alloc_zeros::<u32>(count), copies * clusters * (columns + 1));
        let (centres, mut labels) = (stream.clone_htod(centres)?, words(rows)?);
        let [rounded, norms, found] = [words(places * width)?, words(places)?, words(rows)?];
        let (extremes, tally) = (words(2)?, words(2)?);
        let [wholes, fractions] = [stream.alloc_zeros(sums)?, stream.alloc_zeros(sums)?];
        fill(&mut labels, UNLABELLED)?;
        let [a, b, c, d, e] = [&rounded, &norms, &extremes, &labels, &found].map(address);
        let [f, g] = [&wholes, &fractions].map(address);
        let buffers = [address(&centres), a, b, c, d, e, f, g, address(&tally)];
        Ok(Self {
            arg: ModelArg { buffers, clusters: clusters as u32, copies: copies as u32 },
            places,
            centres,
            extremes,
            labels,
            tally,
            _words: [rounded, norms, found],
            _cluster_sums: [wholes, fractions],
        })
    }
}

fn fill(words: &mut CudaSlice<u32>, word: u32) -> Result<(), DeviceError> {
    let (start, stream) = (address(words), words.stream().cu_stream());
    // SAFETY: the range is the whole of `words`, on the stream that allocated it.
    let status =
        unsafe { sidestep_device::driver::sys::cuMemsetD32Async(start, word, words.len(), stream) };
    Ok(status.result()?)
}
