//! The weights of k-means++, on the device.
#![allow(unsafe_code)]

use std::ops::Range;
use std::rc::Rc;

use sidestep_device::driver::{CudaSlice, PushKernelArg};
use sidestep_device::{DeviceError, fetch, launch_config};

use super::Device;
use crate::engine::{BLOCK, Weights};

/// Whether a launch stores the weights that it computes, and whether it ignores the old ones.
#[derive(Clone, Copy)]
enum Keep {
    No,
    Yes,
    Only,
}

pub(super) struct DeviceWeights {
    device: Rc<Device>,
    weights: CudaSlice<f64>,
}

impl DeviceWeights {
    pub fn new(device: Rc<Device>) -> Result<Self, DeviceError> {
        Ok(Self { weights: device.stream.alloc_zeros(device.table.arg.rows as usize)?, device })
    }

    /// For each candidate, the total of each block.
    fn weigh(&mut self, candidates: &[f64], keep: Keep) -> Result<Vec<f64>, DeviceError> {
        let Device { stream, module, table, .. } = &*self.device;
        let (count, keep) = (candidates.len() as u32 / table.arg.columns, keep as u32);
        let blocks = self.weights.len().div_ceil(BLOCK);
        let (kernel, candidates) = (module.load_function("weigh")?, stream.clone_htod(candidates)?);
        let mut totals = stream.alloc_zeros::<f64>(count as usize * blocks)?;
        let mut call = stream.launch_builder(&kernel);
        call.arg(&table.arg).arg(&candidates).arg(&count).arg(&keep);
        call.arg(&mut self.weights).arg(&mut totals);
        // SAFETY: the arguments match the kernel's, and the buffers are sized by the same counts.
        unsafe { call.launch(launch_config(blocks, 4 * BLOCK, 0)) }?;
        fetch(&totals)
    }
}

impl Weights for DeviceWeights {
    fn add_centre(&mut self, centre: &[f64], only: bool) -> Result<Vec<f64>, DeviceError> {
        self.weigh(centre, if only { Keep::Only } else { Keep::Yes })
    }

    fn totals_with(&mut self, candidates: &[f64]) -> Result<Vec<f64>, DeviceError> {
        let (totals, blocks) =
            (self.weigh(candidates, Keep::No)?, self.weights.len().div_ceil(BLOCK));
        Ok(totals.chunks(blocks).map(|totals| totals.iter().sum()).collect())
    }

    fn of(&mut self, points: Range<usize>) -> Result<Vec<f64>, DeviceError> {
        fetch(&self.weights.slice(points))
    }
}
