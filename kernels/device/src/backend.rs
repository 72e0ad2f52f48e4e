//! The back ends, and why one may be unable to run.

use std::fmt;
use std::time::Duration;

/// Where a workload runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// Plain `f64` code, which defines the right answer.
    Reference,
    /// The widest SIMD that this processor has, on several threads for large batches.
    Cpu,
    /// The first CUDA device.
    Cuda,
}

impl Backend {
    /// Opening a GPU and compiling a kernel take most of a second, which less work cannot repay.
    const GPU_START_UP: Duration = Duration::from_secs(1);

    /// The quicker back end for work that would take `on_cpu` on the processor.
    #[doc(hidden)]
    pub fn for_work(on_cpu: Duration) -> Self {
        if on_cpu > Self::GPU_START_UP && cuda_works() { Self::Cuda } else { Self::Cpu }
    }
}

#[cfg(feature = "cuda")]
fn cuda_works() -> bool {
    crate::Gpu::get().is_ok() && crate::Nvrtc::get().is_ok()
}

#[cfg(not(feature = "cuda"))]
fn cuda_works() -> bool {
    false
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Reference => "reference",
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
        })
    }
}

/// Why work cannot run on the GPU.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DeviceError {
    /// The `cuda` feature is off.
    #[error("this build has no CUDA support: turn on the `cuda` feature")]
    NotBuilt,
    /// The driver's library is missing.
    #[error(
        "no NVIDIA driver was found (libcuda.so is missing): install it, or use the cpu back end"
    )]
    NoDriver,
    /// The driver found no usable device.
    #[error(
        "the NVIDIA driver found no usable GPU ({0}): check `nvidia-smi` and CUDA_VISIBLE_DEVICES"
    )]
    NoDevice(String),
    /// The run-time compiler is missing.
    #[error(
        "NVRTC, which compiles the kernels, was not found ({0}): install the CUDA toolkit or \
         `pip install nvidia-cuda-nvrtc-cu12`, and set SIDESTEP_NVRTC to the path of libnvrtc.so"
    )]
    NoCompiler(String),
    /// A kernel did not compile.
    #[error("NVRTC could not compile {kernel} for sm_{architecture}: {log}")]
    #[non_exhaustive]
    Compile {
        /// The kernel's file.
        kernel: &'static str,
        /// The compute capability, such as 90.
        architecture: u32,
        /// The compiler's log.
        log: String,
    },
    /// The work cannot be done with data that stays on the GPU.
    #[error("this cannot be done with data that stays on the GPU: {0}")]
    NotResident(&'static str),
    /// A call to the driver failed.
    #[error("the GPU failed: {0}")]
    Driver(String),
}
