//! Launches the three kernels. Each call copies its work to the device, and waits for the result.
#![allow(unsafe_code)]

use std::sync::Arc;

use sidestep_device::driver::{
    CudaFunction, CudaSlice, CudaStream, DeviceRepr, DriverError, PushKernelArg,
};
use sidestep_device::{DeviceError, Gpu, Source, WARP_HEADERS, launch_config, twin_source};

use crate::construct::{Modular, Window};
use crate::exact::{MAX_ORDER, Tree, Walk};
use crate::memetic::tabu::{BIAS, MAX_RISE, NAME_BITS, PLACE_BITS, SLOTS, Tabu};
use crate::memetic::{Member, cpu::BARRED};
use crate::rulers::Shape;

const WINDOWS: Source = Source {
    name: "windows.cu",
    text: twin_source! { "construct/windows.cu": unsigned { FIELD_BITS } },
    headers: &[],
};
const WALK: Source = Source {
    name: "walk.cu",
    text: twin_source! { "exact/walk.cu": unsigned { MAX_ORDER } sizeof { Tree, Walk } },
    headers: &[],
};
const TABU: Source = Source {
    name: "tabu.cu",
    text: twin_source! { "memetic/tabu.cu":
        unsigned { PLACE_BITS, NAME_BITS, BIAS, MAX_RISE, SLOTS, BARRED, TABLE_WIDTHS }
        sizeof { Tabu }
    },
    headers: &[WARP_HEADERS],
};

const WALK_THREADS: usize = 64;
/// The bits of each packed field in `windows.cu`, a warp's lanes, and `tabu.cu`'s table size.
const FIELD_BITS: u32 = 20;
const LANES: usize = 32;
const TABLE_WIDTHS: usize = 14;

// SAFETY: it is `repr(C)`, holds only integers, and has a twin in its kernel.
unsafe impl DeviceRepr for Tree {}
// SAFETY: likewise.
unsafe impl DeviceRepr for Walk {}
// SAFETY: likewise.
unsafe impl DeviceRepr for Tabu {}

pub(crate) struct Cuda {
    pub multiprocessors: usize,
    stream: Arc<CudaStream>,
    windows: CudaFunction,
    advance: CudaFunction,
    improve: CudaFunction,
}

impl Cuda {
    pub fn new() -> Result<Self, DeviceError> {
        let gpu = Gpu::get()?;
        Ok(Self {
            multiprocessors: gpu.multiprocessors as usize,
            stream: gpu.stream()?,
            windows: gpu.module(WINDOWS, "")?.load_function("windows")?,
            advance: gpu.module(WALK, "")?.load_function("advance")?,
            improve: gpu.module(TABU, "")?.load_function("improve")?,
        })
    }

    /// Copies `values` to the device, runs `launch` on them, and copies them back.
    fn round_trip<T: DeviceRepr>(
        &self,
        values: &mut [T],
        launch: impl FnOnce(&mut CudaSlice<T>) -> Result<(), DriverError>,
    ) -> Result<(), DeviceError> {
        if !values.is_empty() {
            let mut buffer = self.stream.clone_htod(values)?;
            launch(&mut buffer)?;
            self.stream.memcpy_dtoh(&buffer, values)?;
            self.stream.synchronize()?;
        }
        Ok(())
    }

    pub fn shortest_window(
        &self,
        ruler: &Modular,
        multipliers: &[u32],
        shape: Shape,
    ) -> Result<Option<Window>, DeviceError> {
        let grid =
            launch_config(multipliers.len(), ruler.marks.len(), 2 * size_of_val(&ruler.marks[..]));
        let (marks, multipliers) =
            (self.stream.clone_htod(&ruler.marks)?, self.stream.clone_htod(multipliers)?);
        let (rulers, gaps, mut shortest) =
            (shape.rulers as u32, shape.order as u32 - 1, [u64::MAX]);
        self.round_trip(&mut shortest, |shortest| {
            let mut call = self.stream.launch_builder(&self.windows);
            call.arg(&marks).arg(&ruler.modulus).arg(&multipliers).arg(&rulers).arg(&gaps);
            // SAFETY: the arguments match the kernel's. There is a block for each multiplier, a
            // thread and two shared words for each mark, and no fewer marks than a window has.
            unsafe { call.arg(shortest).launch(grid) }.map(drop)
        })?;
        let field = |index| (shortest[0] >> (index * FIELD_BITS)) as u32 % (1 << FIELD_BITS);
        Ok(Some(Window { length: field(2), multiplier: field(1), first: field(0) }))
    }

    pub fn advance(&self, tree: &Tree, walks: &mut [Walk], budget: u32) -> Result<(), DeviceError> {
        let count = walks.len() as u32;
        let grid = launch_config(walks.len().div_ceil(WALK_THREADS), WALK_THREADS, 0);
        self.round_trip(walks, |walks| {
            let mut call = self.stream.launch_builder(&self.advance);
            call.arg(tree).arg(walks).arg(&count).arg(&budget);
            // SAFETY: the arguments match the kernel's, which touches only `count` walks.
            unsafe { call.launch(grid) }.map(drop)
        })
    }

    pub fn improve(&self, tabu: &Tabu, members: &mut [Member]) -> Result<(), DeviceError> {
        let (marks, width) =
            (tabu.shape().marks(), (tabu.limit as usize + 1).next_multiple_of(4 * LANES));
        let grid =
            launch_config(members.len(), LANES, TABLE_WIDTHS * width + marks * size_of::<u32>());
        let mut words = Vec::with_capacity(members.len() * (1 + marks));
        for member in members.iter() {
            words.push(member.seed);
            words.extend(&member.marks);
        }
        self.round_trip(&mut words, |words| {
            let mut call = self.stream.launch_builder(&self.improve);
            // SAFETY: the arguments match the kernel's. There is a warp for each member, whose
            // marks are within the limit, and shared memory for the tables of that limit.
            unsafe { call.arg(tabu).arg(words).launch(grid) }.map(drop)
        })?;
        for (member, words) in members.iter_mut().zip(words.chunks(1 + marks)) {
            member.cost = words[0];
            member.marks.copy_from_slice(&words[1..]);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[ignore = "needs NVRTC"]
    fn the_kernels_compile_for_jetsons_and_the_h100() {
        for source in [super::WINDOWS, super::WALK, super::TABU] {
            source.check(&[""]).unwrap();
        }
    }
}
