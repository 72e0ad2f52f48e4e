//! The kernels' arguments, as in `layer.cuh` and `elementwise.cu`. A `u64` is a device address.

use crate::engine::Output;
use crate::noise::Noise;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Pass {
    pub from: u64,
    pub parameters: u64,
    pub values: u64,
    pub samples: u64,
    pub runs: u64,
    pub rows: u32,
    pub output: Output,
    pub sign: f32,
    pub noise: Noise,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Step {
    pub visible: u64,
    pub hidden: u64,
    pub parameters: u64,
    pub velocities: u64,
    pub slices: u64,
    pub slice_count: u32,
    pub rows: u32,
    pub positive_rows: u32,
    pub moves_visible_bias: u32,
    pub scale: f32,
    pub learning: f32,
    pub momentum: f32,
    pub decay: f32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Gather {
    pub rows: u64,
    pub order: u64,
    pub batches: u64,
    pub count: u32,
    pub batch: u32,
}
