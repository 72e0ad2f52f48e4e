//! Chooses where work runs and, with the `cuda` feature, opens the GPU and compiles kernels.
//!
//! Building needs no CUDA: the driver and NVRTC are loaded when they are first used. This crate
//! is internal, but for [`Backend`] and [`DeviceError`], which `sidestep-fuzzy` re-exports.

mod backend;
#[cfg(feature = "cuda")]
mod cache;
#[cfg(feature = "cuda")]
mod gpu;
#[cfg(feature = "cuda")]
mod nvrtc;
mod random;
mod twin;
mod workload;

pub use backend::{Backend, DeviceError};
pub use random::split_mix;
pub use twin::ConstText;
pub use workload::{Progress, Workload};
#[cfg(feature = "cuda")]
pub use {
    cudarc::driver,
    gpu::{Gpu, Mapped, address, fetch, launch_config},
    nvrtc::{Nvrtc, Source},
};

/// The name and text of the header for kernels whose block is one warp.
#[cfg(feature = "cuda")]
pub const WARP_HEADERS: &[(&str, &str)] = &[("warp.cuh", include_str!("warp.cuh"))];
