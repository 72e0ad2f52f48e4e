//! The cuda back end. Points, centres and sums stay on the device, and a pass returns one count.
#![allow(unsafe_code)]

mod problem;
mod weights;

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use sidestep_device::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
use sidestep_device::driver::{CudaEvent, CudaModule, CudaStream, LaunchConfig, PushKernelArg};
use sidestep_device::{DeviceError, Gpu, Source, WARP_HEADERS, fetch, launch_config, twin_source};

use self::problem::{Model, ModelArg, Table, TableArg};
use self::weights::DeviceWeights;
use crate::Points;
use crate::engine::{BLOCK, Lloyd, UNLABELLED, Weights};

const SOURCE: Source = Source {
    name: "kmeans.cu",
    text: twin_source! { "cuda/kmeans.cu":
        unsigned { UNLABELLED, GROUP, THREADS, TENSOR_THREADS, WEIGHT_BLOCK = BLOCK }
        sizeof { Table = TableArg, Model = ModelArg, Tally = [u32; 2], Ambiguous = [f32; 2] }
    },
    headers: &[
        WARP_HEADERS,
        &[
            ("direct.cuh", include_str!("cuda/direct.cuh")),
            ("halves.cuh", include_str!("cuda/halves.cuh")),
            ("cluster_sums.cuh", include_str!("cuda/cluster_sums.cuh")),
            ("problem.cuh", include_str!("cuda/problem.cuh")),
            ("tensor.cuh", include_str!("cuda/tensor.cuh")),
        ],
    ],
};

/// The threads of a block that uses tensor cores, and of any other.
const TENSOR_THREADS: usize = 128;
const THREADS: usize = 256;
/// The centres that the direct search takes at once.
const GROUP: usize = 16;

/// How a point's nearest centre is found.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Search {
    /// By `direct.cuh`.
    Direct,
    /// By `tensor.cuh`, with `parts` of 32 columns in a slice, and `tiles` of 8 centres in a chunk.
    Tensor { parts: usize, tiles: usize, is_sliced: bool },
}

impl Search {
    fn choose(columns: usize, architecture: u32) -> Self {
        match columns {
            _ if architecture < 80 => Self::Direct,
            // In few dimensions neighbouring centres are too alike for half precision.
            ..8 => Self::Direct,
            8..=128 => Self::Tensor { parts: columns.div_ceil(32), tiles: 8, is_sliced: false },
            // Wide points are read again for each chunk, so theirs is larger.
            _ => Self::Tensor { parts: 2, tiles: 16, is_sliced: true },
        }
    }

    fn prelude(self) -> String {
        let Self::Tensor { parts, tiles, is_sliced } = self else { return String::new() };
        format!("#define PARTS {parts}\n#define TILES {tiles}\n#define IS_SLICED {is_sliced}")
    }

    /// The padded number of columns.
    fn width(self, columns: usize) -> usize {
        match self {
            Self::Direct => columns,
            Self::Tensor { parts, .. } => columns.next_multiple_of(32 * parts),
        }
    }

    /// How many centres it takes at once.
    fn group(self) -> usize {
        match self {
            Self::Direct => GROUP,
            Self::Tensor { tiles, .. } => 8 * tiles,
        }
    }
}

/// The kernels, and the points that they work on.
struct Device {
    stream: Arc<CudaStream>,
    module: Arc<CudaModule>,
    multiprocessors: u32,
    search: Search,
    table: Table,
}

impl Device {
    /// Launches a kernel of Lloyd's iteration. Each takes the table, and a prefix of the rest.
    fn launch(
        &self,
        name: &str,
        shape: LaunchConfig,
        model: &Model,
        points: &Range<u32>,
    ) -> Result<(), DeviceError> {
        let kernel = self.module.load_function(name)?;
        let mut call = self.stream.launch_builder(&kernel);
        call.arg(&self.table.arg).arg(&model.arg).arg(&points.start).arg(&points.end);
        // SAFETY: the driver reads only the arguments that the kernel has. The table and the model
        // sized their buffers by the counts that they hold, and `points` are rows of the table.
        unsafe { call.launch(shape) }?;
        Ok(())
    }

    fn mark(&self) -> Result<CudaEvent, DeviceError> {
        Ok(self.stream.record_event(Some(CU_EVENT_DEFAULT))?)
    }
}

struct Cuda {
    device: Rc<Device>,
    model: Option<Model>,
    has_rounded_points: bool,
    /// The event before the kernels that have not been waited for yet.
    began: Option<CudaEvent>,
    kernel_time: Duration,
}

type Halves = (Box<dyn Lloyd>, Box<dyn Weights>);

/// Compiles the kernels, and copies `points` to the device.
pub(crate) fn open(points: &Points) -> Result<Halves, DeviceError> {
    let gpu = Gpu::get()?;
    let (stream, search) = (gpu.stream()?, Search::choose(points.columns(), gpu.architecture));
    let (module, table) =
        (gpu.module(SOURCE, &search.prelude())?, Table::new(&stream, points, search)?);
    let device =
        Rc::new(Device { stream, module, multiprocessors: gpu.multiprocessors, search, table });
    let weights = DeviceWeights::new(device.clone())?;
    device.stream.synchronize()?;
    let kernel_time = Duration::ZERO;
    let cuda = Cuda { device, model: None, has_rounded_points: false, began: None, kernel_time };
    Ok((Box::new(cuda), Box::new(weights)))
}

impl Cuda {
    /// Starts the kernels' clock, unless it is running.
    fn work(&mut self) -> Result<(&Device, &mut Model), DeviceError> {
        if self.began.is_none() {
            self.began = Some(self.device.mark()?);
        }
        Ok((&self.device, self.model.as_mut().expect("a run has begun")))
    }

    fn round_centres(&mut self) -> Result<(), DeviceError> {
        let (device, model) = self.work()?;
        device.stream.memset_zeros(&mut model.extremes)?;
        device.launch("round_centres", launch_config(model.places, 32, 0), model, &(0..0))
    }
}

impl Lloyd for Cuda {
    fn terms_per_step(&self) -> u64 {
        let each =
            if self.device.search == Search::Direct { 2_000_000_000 } else { 20_000_000_000 };
        each * u64::from(self.device.multiprocessors)
    }

    fn begin(&mut self, centres: Vec<f64>) -> Result<(), DeviceError> {
        let Device { stream, table, search, .. } = &*self.device;
        self.model = Some(Model::new(stream, &table.arg, &centres, *search)?);
        if *search != Search::Direct && !std::mem::replace(&mut self.has_rounded_points, true) {
            let (device, model) = self.work()?;
            let quads =
                launch_config((device.table.arg.rows as usize).div_ceil(THREADS / 4), THREADS, 0);
            device.launch("round_points", quads, model, &(0..0))?;
        }
        self.round_centres()
    }

    fn assign(&mut self, points: Range<usize>) -> Result<u64, DeviceError> {
        let each_point = |threads| launch_config(points.len().div_ceil(threads), threads, 0);
        let (points, (device, model)) = (&(points.start as u32..points.end as u32), self.work()?);
        device.stream.memset_zeros(&mut model.tally)?;
        if device.search == Search::Direct {
            device.launch("assign", each_point(THREADS), model, points)?;
        } else {
            // Only the device knows the ambiguous count, so `settle` gets enough blocks to fill it.
            let filling = launch_config(16 * device.multiprocessors as usize, TENSOR_THREADS, 0);
            device.launch("screen", each_point(TENSOR_THREADS), model, points)?;
            device.launch("settle", filling, model, points)?;
            device.launch("update_sums", each_point(THREADS), model, points)?;
        }
        let (ended, tally) = (device.mark()?, fetch(&model.tally)?);
        let began = self.began.take().expect("the clock is running");
        self.kernel_time += Duration::from_secs_f32(1e-3 * began.elapsed_ms(&ended)?);
        Ok(tally[0].into())
    }

    fn update(&mut self) -> Result<(), DeviceError> {
        let (device, model) = self.work()?;
        let values = launch_config(model.centres.len().div_ceil(THREADS), THREADS, 0);
        device.launch("average", values, model, &(0..0))?;
        self.round_centres()
    }

    fn end(&mut self) -> Result<(Vec<f64>, Vec<u32>), DeviceError> {
        let Model { centres, labels, .. } = &self.model.take().expect("a run has begun");
        Ok((fetch(centres)?, fetch(labels)?))
    }

    fn kernel_time(&self) -> Option<Duration> {
        Some(self.kernel_time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn the_kernels_compile_for_jetsons_and_the_h100() {
        let [direct, narrow, wide] =
            [2, 32, 1024].map(|columns| Search::choose(columns, 90).prelude());
        SOURCE.check(&[&direct]).unwrap();
        SOURCE.check(&[&narrow, &wide]).unwrap();
    }
}
