//! CUDA devices, each opened once for the whole process.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use cudarc::driver::{
    CudaContext, CudaModule, CudaSlice, CudaStream, DevicePtr, DeviceRepr, DriverError,
    LaunchConfig, PinnedHostSlice, sys,
};
use cudarc::nvrtc::Ptx;

use crate::{DeviceError, Source, cache};

#[doc(hidden)]
impl From<DriverError> for DeviceError {
    fn from(error: DriverError) -> Self {
        Self::Driver(format!("{:?}", error.0))
    }
}

/// An open GPU.
///
/// cudarc's tracking of buffers across streams is off, because it costs two events a buffer on
/// every launch. Use each buffer only on the stream that allocated it.
pub struct Gpu {
    context: Arc<CudaContext>,
    /// The model, such as `NVIDIA H100`.
    pub name: String,
    /// The compute capability, such as 90 for 9.0.
    pub architecture: u32,
    /// How many multiprocessors it has.
    pub multiprocessors: u32,
    /// The shared memory that a block may have, if its kernel asks for more than the default.
    pub max_shared_bytes: usize,
}

impl Gpu {
    /// The first device.
    pub fn get() -> Result<&'static Self, DeviceError> {
        Self::nth(0)
    }

    /// The device that CUDA gives this number. It is opened on the first call.
    pub fn nth(ordinal: usize) -> Result<&'static Self, DeviceError> {
        static GPUS: [OnceLock<Result<Gpu, DeviceError>>; 64] = [const { OnceLock::new() }; _];
        let gpu =
            GPUS.get(ordinal).ok_or_else(|| DeviceError::NoDevice(format!("device {ordinal}")))?;
        gpu.get_or_init(|| Self::open(ordinal)).as_ref().map_err(Clone::clone)
    }

    fn open(ordinal: usize) -> Result<Self, DeviceError> {
        // SAFETY: this only tries to load the driver, whose initialisers have no preconditions.
        // Any other call into cudarc would panic without it.
        if !unsafe { sys::is_culib_present() } {
            return Err(DeviceError::NoDriver);
        }
        let context = CudaContext::new(ordinal)
            .map_err(|error| DeviceError::NoDevice(format!("{:?}", error.0)))?;
        // SAFETY: no buffer exists yet, and each will stay on one stream.
        unsafe { context.disable_event_tracking() };
        let (major, minor) = context.compute_capability()?;
        let count = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
        let shared = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
        Ok(Self {
            name: context.name()?,
            architecture: (10 * major + minor) as u32,
            multiprocessors: context.attribute(count)? as u32,
            max_shared_bytes: context.attribute(shared)? as usize,
            context,
        })
    }

    /// The kernels of `source`, compiled for this device after a `prelude` of macros.
    pub fn module(&self, source: Source, prelude: &str) -> Result<Arc<CudaModule>, DeviceError> {
        let code = cache::machine_code(source, prelude, self.architecture)?;
        Ok(self.context.load_module(Ptx::from_binary(code))?)
    }

    /// A new high-priority stream.
    pub fn urgent_stream(&self) -> Result<Arc<CudaStream>, DeviceError> {
        // Lower numbers have higher priority, and the driver clamps them to the device's range.
        Ok(self.context.new_stream_with_priority(-100)?)
    }

    /// A new ordinary stream, for batches.
    pub fn stream(&self) -> Result<Arc<CudaStream>, DeviceError> {
        Ok(self.context.new_stream()?)
    }

    /// `words` zeros in mapped (zero-copy) host memory.
    pub fn mapped(&self, words: usize) -> Result<Mapped, DeviceError> {
        let mut address = 0;
        // SAFETY: the memory is zeroed before it is read, and the pointer given to the driver is
        // the start of that allocation.
        let (host, start) = unsafe {
            let flags = sys::CU_MEMHOSTALLOC_DEVICEMAP;
            let mut host = self.context.alloc_pinned_with_flags::<u32>(words, flags)?;
            let start = host.as_mut_ptr()?;
            start.write_bytes(0, words);
            sys::cuMemHostGetDevicePointer_v2(&mut address, start.cast(), 0).result()?;
            (host, start)
        };
        Ok(Mapped { host, start, address })
    }
}

/// The pointer to `buffer` that a kernel can be given inside a struct.
pub fn address<T>(buffer: &CudaSlice<T>) -> u64 {
    buffer.device_ptr(buffer.stream()).0
}

/// Copies `values` to the host, and waits for them.
pub fn fetch<T: DeviceRepr>(values: &impl DevicePtr<T>) -> Result<Vec<T>, DeviceError> {
    let copy = values.stream().clone_dtoh(values)?;
    values.stream().synchronize()?;
    Ok(copy)
}

/// A one-dimensional launch.
pub fn launch_config(blocks: usize, threads: usize, shared_bytes: usize) -> LaunchConfig {
    let [blocks, threads, shared_mem_bytes] = [blocks, threads, shared_bytes].map(|it| it as u32);
    LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (threads, 1, 1), shared_mem_bytes }
}

/// Pinned, mapped host memory that a kernel accesses with no copy. It suits a few small values.
pub struct Mapped {
    host: PinnedHostSlice<u32>,
    start: *mut u32,
    address: u64,
}

// SAFETY: `start` points into `host`, which is owned and can move between threads.
unsafe impl Send for Mapped {}
// SAFETY: only methods that take `&mut self` touch the memory.
unsafe impl Sync for Mapped {}

impl Mapped {
    /// The sentinel for an unwritten result. It is neither a count nor a NaN that a GPU makes.
    const BLANK: u32 = u32::MAX;
    /// How long to spin on the results before synchronising the stream.
    const SPIN_TIMEOUT: Duration = Duration::from_millis(1);

    /// The pointer to give a kernel. Do not call [`Self::words`] until that kernel is done with it.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Calls `launch`, and waits until its kernel has written every word of `results`.
    ///
    /// Spinning on them has lower latency than synchronising, which is the fallback and reports
    /// faults.
    pub fn collect(
        &mut self,
        stream: &CudaStream,
        results: &[Range<usize>],
        launch: impl FnOnce() -> Result<(), DeviceError>,
    ) -> Result<(), DeviceError> {
        results.iter().for_each(|part| self.words()[part.clone()].fill(Self::BLANK));
        launch()?;
        let (start, mut words) = (Instant::now(), results.iter().cloned().flatten());
        // SAFETY: the words are within `host`, or filling them would have panicked. They are read
        // as volatile, since the device writes them.
        let is_blank = |word| unsafe { self.start.add(word).read_volatile() } == Self::BLANK;
        while let Some(word) = words.find(|&word| is_blank(word)) {
            while is_blank(word) {
                if start.elapsed() > Self::SPIN_TIMEOUT {
                    return Ok(stream.synchronize()?);
                }
                std::hint::spin_loop();
            }
        }
        std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
        Ok(())
    }

    /// The memory as the host sees it.
    pub fn words(&mut self) -> &mut [u32] {
        // SAFETY: it is the whole of `host`, which was zeroed. Whoever launches a kernel on it
        // promises to wait for that. cudarc's own accessor would make a driver call each time.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.host.len()) }
    }
}
