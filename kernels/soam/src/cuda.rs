//! The cuda back end. The net stays on the device for a whole stretch, including its update.
#![allow(unsafe_code)]

use std::sync::Arc;
use std::time::Duration;

use sidestep_device::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
use sidestep_device::driver::{
    CudaEvent, CudaFunction, CudaSlice, CudaStream, DeviceRepr, PushKernelArg, ValidAsZeroBits,
};
use sidestep_device::{DeviceError, Gpu, Source, address, launch_config, twin_source};

use crate::Shape;
use crate::engine::{Effort, Engine, Stretch, TIMED_EVERY};
use crate::net::{HABITUATED, MAX_NEIGHBOURS, MIN_FIRING, State, Unit};
use crate::repair::WIDEST_NOTCH;
use crate::rules::*;
use crate::signals::{Face, Signals};

const SOURCE: Source = Source {
    name: "soam.cu",
    text: twin_source! { "cuda/soam.cu":
        float {
            MIN_FIRING, WINNER_HABITUATION, NEIGHBOUR_HABITUATION, HABITUATED, WINNER_PULL,
            STABLE_PULL, NEIGHBOUR_PULL, REFINING, RECOVERING, WIDEST_NOTCH
        }
        unsigned { MAX_EDGE_AGE, MAX_NEIGHBOURS, FIND_WARPS }
        enum State: unsigned char {
            UNSETTLED = State::Unsettled, CONNECTED = State::Connected, SINGULAR = State::Singular,
            HALF_DISK = State::HalfDisk, DISK = State::Disk
        }
        sizeof {
            Unit, Face, Tally, Signals = SignalsArg, Stretch = StretchArg,
            Win = [u32; WORDS_PER_WIN]
        }
    },
    headers: &[&[
        ("repair.cuh", include_str!("cuda/repair.cuh")),
        ("net.cuh", include_str!("cuda/net.cuh")),
        ("rules.cuh", include_str!("cuda/rules.cuh")),
        ("signals.cuh", include_str!("cuda/signals.cuh")),
        ("state.cuh", include_str!("cuda/state.cuh")),
    ]],
};
const KERNELS: [&str; 7] = ["sample", "find", "plan", "join", "split", "adapt", "restate"];

/// The threads of a block, and how many of them `find` gives to each signal.
const THREADS: usize = 128;
const FIND_WARPS: u32 = 4;
const WORDS_PER_WIN: usize = 8;

/// These three have the layouts of their namesakes in the kernels.
#[derive(Clone, Copy)]
#[repr(C)]
struct SignalsArg {
    points: u64,
    faces: u64,
    key: u64,
    point_count: u32,
    face_count: u32,
}

#[repr(C)]
struct StretchArg {
    signals: SignalsArg,
    buffers: [u64; 7],
    first: u64,
    shape: [u32; 3],
    coarsest: f32,
    finest: f32,
    width: u32,
    room: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Tally {
    units: u32,
    unsuited: u32,
    wins: u32,
    splits: u32,
}

// SAFETY: it is plain numbers, laid out as in C.
unsafe impl DeviceRepr for StretchArg {}
// SAFETY: likewise.
unsafe impl DeviceRepr for Tally {}
// SAFETY: likewise.
unsafe impl DeviceRepr for Face {}
// SAFETY: likewise, but for the state, to which the kernels give only values that it can have.
unsafe impl DeviceRepr for Unit {}
// SAFETY: zero is a state.
unsafe impl ValidAsZeroBits for Unit {}

/// The memory for a net of up to `room` units, and a round of as many signals.
struct Buffers {
    units: CudaSlice<Unit>,
    /// `places`, `wins`, `firsts`, `claims` and `splitters`, which only the kernels read.
    scratch: [CudaSlice<u32>; 5],
}

impl Buffers {
    fn new(stream: &Arc<CudaStream>, room: usize) -> Result<Self, DeviceError> {
        let [a, b, c, d, e] =
            [4, WORDS_PER_WIN, 1, 1, 1].map(|words| stream.alloc_zeros(words * room));
        Ok(Self { units: stream.alloc_zeros(room)?, scratch: [a?, b?, c?, d?, e?] })
    }
}

/// A buffer cannot be empty.
fn upload<T: DeviceRepr>(
    stream: &Arc<CudaStream>,
    values: &[T],
) -> Result<Option<CudaSlice<T>>, DeviceError> {
    Ok((!values.is_empty()).then(|| stream.clone_htod(values)).transpose()?)
}

pub(crate) struct Cuda {
    stream: Arc<CudaStream>,
    kernels: Vec<CudaFunction>,
    signals: SignalsArg,
    /// What `signals` points to.
    _input: (Option<CudaSlice<f32>>, Option<CudaSlice<Face>>),
    buffers: Buffers,
}

impl Cuda {
    /// Compiles the kernels, and copies the input to the device.
    pub fn open(signals: &Signals) -> Result<Self, DeviceError> {
        let gpu = Gpu::get()?;
        let (stream, module) = (gpu.stream()?, gpu.module(SOURCE, "")?);
        let kernels = KERNELS.iter().map(|name| module.load_function(name));
        let points = upload(&stream, signals.points.as_flattened())?;
        let faces = upload(&stream, &signals.faces)?;
        stream.synchronize()?;
        Ok(Self {
            kernels: kernels.collect::<Result<_, _>>()?,
            signals: SignalsArg {
                points: points.as_ref().map_or(0, address),
                faces: faces.as_ref().map_or(0, address),
                key: signals.key,
                point_count: signals.points.len() as u32,
                face_count: signals.faces.len() as u32,
            },
            _input: (points, faces),
            buffers: Buffers::new(&stream, 1)?,
            stream,
        })
    }

    /// Launches a round. If it is timed, returns the events before its first three kernels.
    fn launch(&self, arg: &StretchArg, round: u32) -> Result<Vec<CudaEvent>, DeviceError> {
        let (signals, units, mut marks) = (arg.width, arg.room, Vec::new());
        let threads =
            [signals.max(units), FIND_WARPS * signals, signals, signals, signals, units, units];
        for (kernel, threads) in self.kernels.iter().zip(threads) {
            if round.is_multiple_of(TIMED_EVERY) && marks.len() < 3 {
                marks.push(self.stream.record_event(Some(CU_EVENT_DEFAULT))?);
            }
            let config = launch_config((threads as usize).div_ceil(THREADS), THREADS, 0);
            let mut call = self.stream.launch_builder(kernel);
            call.arg(arg).arg(&round);
            // SAFETY: the buffers hold at least `room` units and `width` signals, there is a tally
            // for this round, and every alias is one of the faces.
            unsafe { call.launch(config) }?;
        }
        Ok(marks)
    }
}

impl Engine for Cuda {
    fn run(&mut self, units: &mut Vec<Unit>, stretch: &Stretch) -> Result<Effort, DeviceError> {
        let &Stretch { rules, first, rounds, width, room, .. } = stretch;
        let (stream, needed) = (&self.stream, room.max(width as usize));
        if self.buffers.units.len() < needed {
            self.buffers = Buffers::new(stream, needed)?;
        }
        stream.memcpy_htod(&units[..], &mut self.buffers.units.slice_mut(..units.len()))?;
        let mut tallies = vec![Tally::default(); 1 + rounds as usize];
        // Every stretch has a first round, even if the net looks finished.
        tallies[0] = Tally { units: units.len() as u32, unsuited: 1, ..Tally::default() };
        let on_device = stream.clone_htod(&tallies)?;
        let [a, b, c, d, e] = self.buffers.scratch.each_ref().map(address);
        let arg = StretchArg {
            signals: self.signals,
            buffers: [address(&self.buffers.units), a, b, c, d, e, address(&on_device)],
            first,
            shape: [rules.shape.is_curve(), rules.shape.is_open(), rules.shape == Shape::Network]
                .map(u32::from),
            coarsest: rules.coarsest,
            finest: rules.finest,
            width,
            room: room as u32,
        };
        let marks = (1..=rounds).map(|round| self.launch(&arg, round));
        let marks: Vec<Vec<CudaEvent>> = marks.collect::<Result<_, _>>()?;
        stream.memcpy_dtoh(&on_device, &mut tallies)?;
        stream.synchronize()?;

        let (mut effort, mut count) = (Effort::default(), 0);
        for (tally, marks) in tallies[1..].iter().take_while(|tally| tally.units > 0).zip(marks) {
            effort.rounds += 1;
            effort.signals += u64::from(width);
            effort.discarded += u64::from(width - tally.wins);
            count = tally.units as usize;
            if let [began, drawn, found] = &marks[..] {
                let time = |ms: f32| Duration::from_secs_f32(1e-3 * ms) * TIMED_EVERY;
                effort.sampling += time(began.elapsed_ms(drawn)?);
                effort.finding += time(drawn.elapsed_ms(found)?);
            }
        }
        units.resize(count, units[0]);
        stream.memcpy_dtoh(&self.buffers.units.slice(..count), &mut units[..])?;
        stream.synchronize()?;
        Ok(effort)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[ignore = "needs NVRTC"]
    fn the_kernels_compile_for_jetsons_and_the_h100() {
        super::SOURCE.check(&[""]).unwrap();
    }
}
