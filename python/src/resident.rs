//! Tensors that stay on their GPU, by DLPack.
#![allow(unsafe_code)]

use std::sync::{Mutex, PoisonError};

use dlpark::ffi::DLDeviceType;
use dlpark::python::{ImportedDlpack, from_dlpack};
use pyo3::prelude::*;
use sidestep_fuzzy::{Backend, Resident, RuleBase};

use crate::engines::Engines;
use crate::errors::{device, invalid};

pub fn import(capsule: &Bound<PyAny>) -> PyResult<ImportedDlpack> {
    from_dlpack(capsule.as_borrowed(), None, None)
}

/// The device, the address and the length of a compact tensor of `f32`s on a GPU.
pub fn describe(tensor: &ImportedDlpack) -> PyResult<(usize, u64, usize)> {
    let view = tensor.validate().map_err(invalid)?;
    let is_usable = view.device().device_type == DLDeviceType::CUDA
        && view.dtype().is::<f32>()
        && view.is_compact().map_err(invalid)?;
    if !is_usable {
        return Err(invalid("a tensor must be of contiguous float32s, on a CUDA device"));
    }
    let address = view.data_ptr() as u64 + view.byte_offset();
    Ok((view.device().device_id as usize, address, view.num_elements()))
}

/// Queues the answers to the first capsule's rows on `stream`, into the second. The caller keeps both
/// tensors until that stream has run the work, as a framework's allocator does for its current stream.
/// With no stream, it waits for the answers.
pub fn evaluate(
    (rules, engines): (&RuleBase, &Mutex<Engines>),
    capsules: [&Bound<PyAny>; 2],
    has_intervals: bool,
    stream: Option<usize>,
) -> PyResult<()> {
    let tensors = [import(capsules[0])?, import(capsules[1])?];
    let [(ordinal, rows, numbers), (other, answers, room)] =
        [describe(&tensors[0])?, describe(&tensors[1])?];
    let (count, width) = (numbers / rules.inputs().len(), if has_intervals { 3 } else { 1 });
    if other != ordinal || room != count * rules.outputs().len() * width {
        return Err(invalid("the answers' tensor does not fit the rows'"));
    }
    let mut batch = Resident::new(rows, count, answers);
    (batch.has_intervals, batch.stream) = (has_intervals, stream.unwrap_or(0));
    batch.waits = stream.is_none();
    let queued = capsules[0].py().detach(|| {
        let mut engines = engines.lock().unwrap_or_else(PoisonError::into_inner);
        let engine = engines.get(rules, (Backend::Cuda, ordinal))?;
        // SAFETY: both tensors are on the engine's device and have just been found large enough. Every
        // framework uses the primary context, and the caller answers for the stream and their lifetimes.
        unsafe { engine.evaluate_resident(batch) }
    });
    queued.map_err(device)
}
