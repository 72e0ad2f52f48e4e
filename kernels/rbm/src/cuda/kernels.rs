//! A layer's kernels, compiled for its shape when they are first needed, and their launches.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::ptr::{from_ref, null_mut};
use std::sync::Arc;

use sidestep_device::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN as MAX_SHARED;
use sidestep_device::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES as SHARED_LIMIT;
use sidestep_device::driver::sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION as EARLY_START;
use sidestep_device::driver::{CudaFunction, CudaSlice, CudaStream, result, sys};
use sidestep_device::{Gpu, Source, address, twin_source};

use super::arguments::{Gather, Pass, Step};
use super::tiling::{Chip, Sum, Tiling, Work};
use crate::engine::{Output, Result};
use crate::{Noise, Shape, Units};

const HEADERS: &[&[(&str, &str)]] = &[&[
    ("layer.cuh", LAYER),
    ("noise.cuh", include_str!("noise.cuh")),
    ("product.cuh", include_str!("product.cuh")),
]];
const LAYER: &str = twin_source! { "layer.cuh":
    enum Output: unsigned {
        SUM = Output::Sum, ACTIVATION = Output::Activation, MEAN = Output::Mean
    }
    sizeof { Noise, Pass, Step }
};
const PRODUCTS: Source =
    Source { name: "products.cu", text: include_str!("products.cu"), headers: HEADERS };
const ELEMENTWISE: Source = Source {
    name: "elementwise.cu",
    text: twin_source! { "elementwise.cu": unsigned { THREADS } sizeof { Gather } },
    headers: HEADERS,
};

/// The threads of a block of `elementwise.cu`.
const THREADS: usize = 256;

fn prelude(shape: &Shape) -> String {
    let Shape { height, width, channels, filter_height, filter_width, filters, units } = shape;
    format!(
        "constexpr unsigned HEIGHT = {height}, WIDTH = {width}, CHANNELS = {channels}, \
         FILTER_HEIGHT = {filter_height}, FILTER_WIDTH = {filter_width}, FILTERS = {filters};\n\
         constexpr bool IS_BINARY = {};\n",
        *units == Units::Binary
    )
}

/// A device buffer that grows as needed, and then loses its contents.
#[derive(Default)]
pub(super) struct Scratch(Option<CudaSlice<f32>>);

impl Scratch {
    /// The address of at least `values` values.
    pub fn reserve(&mut self, stream: &Arc<CudaStream>, values: usize) -> Result<u64> {
        let memory = match self.0.take().filter(|memory| memory.len() >= values) {
            Some(memory) => memory,
            None => stream.alloc_zeros(values)?,
        };
        Ok(address(self.0.insert(memory)))
    }
}

/// The kernels trust their arguments. So each launch is unsafe: every address that the caller sets
/// must be of a buffer on `stream`, which is large enough for the rows that it names.
pub(super) struct Kernels {
    shape: Shape,
    stream: Arc<CudaStream>,
    gpu: &'static Gpu,
    chip: Chip,
    gather: CudaFunction,
    fold: CudaFunction,
    ascend: CudaFunction,
    /// By the power of two that the rows were rounded up to.
    products: HashMap<(Sum, usize), (CudaFunction, Tiling)>,
    /// What a product leaves for `fold` or `ascend`.
    partial_sums: Scratch,
}

impl Kernels {
    pub fn new(gpu: &'static Gpu, stream: Arc<CudaStream>, shape: Shape) -> Result<Self> {
        let elementwise = gpu.module(ELEMENTWISE, &prelude(&shape))?;
        let shared_bytes = stream.context().attribute(MAX_SHARED)? as usize;
        Ok(Self {
            shape,
            stream,
            gpu,
            chip: Chip { multiprocessors: gpu.multiprocessors as usize, shared_bytes },
            gather: elementwise.load_function("gather")?,
            fold: elementwise.load_function("fold")?,
            ascend: elementwise.load_function("ascend")?,
            products: HashMap::new(),
            partial_sums: Scratch::default(),
        })
    }

    pub unsafe fn gather(&mut self, job: Gather) -> Result<()> {
        let blocks = (job.count as usize * self.shape.visible()).div_ceil(THREADS);
        // SAFETY: the caller vouches for the addresses.
        unsafe { self.launch(&self.gather, [blocks, 1], THREADS, 0, &job) }
    }

    /// Each of these is tiled as for a `batch` of rows, so a short batch compiles nothing new.
    pub unsafe fn up(&mut self, batch: usize, pass: Pass) -> Result<()> {
        let key = self.compile(Sum::Up, batch)?;
        // SAFETY: the caller vouches for the addresses.
        unsafe { self.multiply(key, pass.rows, &pass) }
    }

    pub unsafe fn down(&mut self, batch: usize, mut pass: Pass) -> Result<()> {
        let (key, shape, rows) = (self.compile(Sum::Down, batch)?, self.shape, pass.rows as usize);
        if !shape.is_dense() {
            let sums = rows * shape.height * shape.hidden_width() * shape.run();
            pass.runs = self.partial_sums.reserve(&self.stream, sums)?;
        }
        // SAFETY: the runs have room, and the caller vouches for the rest.
        unsafe {
            self.multiply(key, pass.rows, &pass)?;
            if !shape.is_dense() {
                let blocks = (rows * shape.visible()).div_ceil(THREADS);
                self.launch(&self.fold, [blocks, 1], THREADS, 0, &pass)?;
            }
        }
        Ok(())
    }

    pub unsafe fn ascend(&mut self, batch: usize, mut step: Step) -> Result<()> {
        let key = self.compile(Sum::Gradient, batch)?;
        let parameters = self.shape.weights() + self.shape.filters + self.shape.channels;
        let slices = self.products[&key].1.slices;
        if slices > 1 {
            step.slices = self.partial_sums.reserve(&self.stream, slices * parameters)?;
            step.slice_count = slices as u32;
        }
        // SAFETY: the slices have room, and the caller vouches for the rest.
        unsafe {
            self.multiply(key, step.rows, &step)?;
            if slices > 1 {
                self.launch(&self.ascend, [parameters.div_ceil(32), 1], THREADS, 0, &step)?;
            }
        }
        Ok(())
    }

    /// The key of a product that suits `rows` rows, compiled if necessary.
    fn compile(&mut self, sum: Sum, rows: usize) -> Result<(Sum, usize)> {
        let key = (sum, rows.next_power_of_two());
        if !self.products.contains_key(&key) {
            let tiling = Tiling::choose(&Work::new(sum, &self.shape, key.1), self.chip);
            let module =
                self.gpu.module(PRODUCTS, &(prelude(&self.shape) + &tiling.prelude(sum)))?;
            let function = module.load_function("product")?;
            function.set_attribute(SHARED_LIMIT, tiling.shared_bytes(sum) as i32)?;
            self.products.insert(key, (function, tiling));
        }
        Ok(key)
    }

    unsafe fn multiply<T>(&self, key: (Sum, usize), rows: u32, argument: &T) -> Result<()> {
        let ((function, tiling), sum) = (&self.products[&key], key.0);
        let grid = tiling.grid(&Work::new(sum, &self.shape, rows as usize));
        // SAFETY: these are the sizes that it was compiled for, and the caller vouches for the
        // argument.
        unsafe { self.launch(function, grid, tiling.threads(), tiling.shared_bytes(sum), argument) }
    }

    /// On Hopper and later this is a programmatic dependent launch: the kernel may start before the
    /// last has ended, and waits in `await_previous_kernel`. cudarc's launch cannot ask for that.
    unsafe fn launch<T>(
        &self,
        function: &CudaFunction,
        grid: [usize; 2],
        threads: usize,
        shared_bytes: usize,
        argument: &T,
    ) -> Result<()> {
        let (function, stream) = (function.cu_function(), self.stream.cu_stream());
        let [across, down, threads, shared_bytes] =
            [grid[0], grid[1], threads, shared_bytes].map(|it| it as u32);
        let mut arguments = [from_ref(argument).cast_mut().cast()];
        self.stream.context().bind_to_thread()?;
        if self.gpu.architecture < 90 {
            let (grid, block) = ((across, down, 1), (threads, 1, 1));
            // SAFETY: each kernel takes one argument, of this type, which the driver only reads.
            return Ok(unsafe {
                result::launch_kernel(function, grid, block, shared_bytes, stream, &mut arguments)
            }?);
        }
        let value = sys::CUlaunchAttributeValue { programmaticStreamSerializationAllowed: 1 };
        let mut early_start = sys::CUlaunchAttribute { id: EARLY_START, pad: [0; 4], value };
        let config = sys::CUlaunchConfig {
            gridDimX: across,
            gridDimY: down,
            gridDimZ: 1,
            blockDimX: threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: shared_bytes,
            hStream: stream,
            attrs: &mut early_start,
            numAttrs: 1,
        };
        // SAFETY: likewise. Every driver for such a GPU has this call.
        Ok(unsafe { sys::cuLaunchKernelEx(&config, function, arguments.as_mut_ptr(), null_mut()) }
            .result()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn the_kernels_compile_for_jetsons_and_the_h100() {
        let shape = Shape::convolutional([12, 12, 3], [5, 5], 8).with_units(Units::Gaussian);
        ELEMENTWISE.check(&[&prelude(&shape)]).unwrap();
        for sum in [Sum::Up, Sum::Down, Sum::Gradient] {
            let chip = Chip { multiprocessors: 8, shared_bytes: 48 << 10 };
            let tiling = Tiling::choose(&Work::new(sum, &shape, 1), chip);
            PRODUCTS.check(&[&(prelude(&shape) + &tiling.prelude(sum))]).unwrap();
        }
    }
}
