//! The cuda back end of environments.

use std::sync::Arc;

use sidestep_device::driver::sys::{self, CUevent_flags, CUstream};
use sidestep_device::driver::{CudaEvent, CudaSlice, CudaStream, result};
use sidestep_device::{DeviceError, Gpu, address};
use sidestep_steer::Bindings;
use sidestep_types::Robot;

use super::arena::{Arena, EPISODE_WORDS, Entry, Exchange};
use super::fleet::{Fleet, Worlds};
use super::stages::{self, Stage};
use crate::batch::environments::FIRST_RANGE;
use crate::batch::{Flaws, Rows, Setting, Trial};

/// The actions, the observations and the results of a step, on the first GPU.
pub struct DeviceRows {
    buffers: [(u64, usize); 3],
    stream: usize,
}

impl DeviceRows {
    /// Each buffer is an address and a count of `f32`s. The step is ordered after the work that
    /// `stream` has so far, and before its later work. The host does not wait for it.
    ///
    /// # Safety
    /// The buffers and the stream must be of the first device's primary context, and must last until
    /// that stream has done the step.
    pub unsafe fn new(buffers: [(u64, usize); 3], stream: usize) -> Self {
        Self { buffers, stream }
    }

    pub(crate) fn sizes(&self) -> [usize; 3] {
        self.buffers.map(|(_, count)| count)
    }
}

pub(crate) struct Stepper {
    stream: Arc<CudaStream>,
    event: CudaEvent,
    stages: Vec<Stage>,
    arena: Arena,
    has_begun: bool,
    seeds: CudaSlice<u32>,
    /// The device's copy of rows that are on the host, once there have been any.
    copies: Option<[CudaSlice<f32>; 3]>,
    /// The rest of what `arena` points at.
    _buffers: (Worlds, Fleet, CudaSlice<Flaws>, CudaSlice<f32>, [CudaSlice<u32>; 2]),
}

impl Stepper {
    pub fn new(setting: &Setting, count: usize) -> Result<Self, DeviceError> {
        let (gpu, Setting { robot, courses, .. }) = (Gpu::get()?, setting);
        let (stream, max_ranges_m) = (gpu.stream()?, setting.max_ranges_m());
        let worlds = Worlds::new(&stream, courses, false)?;
        let blank = Trial { course: 0, seed: 0, limit_s: 0.0, arming_tick: 0, flaws: Flaws::NONE };
        let mut fleet =
            Fleet::new(&stream, (robot, setting.horizon()), &worlds, count, &vec![blank; count])?;
        let list =
            Vec::from_iter((0..count as u32).map(|place| Entry { number: place, state: place }));
        stream.memcpy_htod(&list, &mut fleet.live)?;
        let (flaws, limits) =
            (stream.clone_htod(&setting.flaws)?, stream.clone_htod(&max_ranges_m)?);
        let (episodes, latest) = (
            stream.alloc_zeros(EPISODE_WORDS * count)?,
            stream.alloc_zeros(Robot::MAX_MOUNTS * count)?,
        );
        let exchange = Exchange {
            episodes: address(&episodes),
            latest: address(&latest),
            flaws: address(&flaws),
            max_ranges_m: address(&limits),
            course_count: courses.len() as u32,
            flaw_count: flaws.len() as u32,
            width: (FIRST_RANGE + max_ranges_m.len()) as u32,
            is_guarded: setting.is_guarded.into(),
            has_sectors: setting.has_sectors.into(),
            ..Exchange::default()
        };
        Ok(Self {
            event: stream.context().new_event(Some(CUevent_flags::CU_EVENT_DISABLE_TIMING))?,
            stages: stages::of_step(setting, worlds.have_people())?,
            arena: Arena { exchange, ..fleet.arena(robot, &worlds, &Bindings::default()) },
            has_begun: false,
            seeds: stream.alloc_zeros(count)?,
            copies: None,
            _buffers: (worlds, fleet, flaws, limits, [episodes, latest]),
            stream,
        })
    }

    /// `seeds` and `rows` have the sizes that `Environments::step` checks.
    pub fn step(&mut self, seeds: Option<&[u32]>, rows: Rows) -> Result<(), DeviceError> {
        self.has_begun |= seeds.is_some();
        assert!(self.has_begun, "the first step has no seeds");
        let stream = self.stream.clone();
        stream.context().bind_to_thread()?;
        seeds.map(|seeds| stream.memcpy_htod(seeds, &mut self.seeds)).transpose()?;
        self.arena.exchange.seeds = seeds.map_or(0, |_| address(&self.seeds));
        match rows {
            Rows::Host(actions, observations, results) => {
                let room = |count: usize| stream.alloc_zeros::<f32>(count);
                let mut copies = match self.copies.take() {
                    Some(copies) => copies,
                    None => [room(actions.len())?, room(observations.len())?, room(results.len())?],
                };
                stream.memcpy_htod(actions, &mut copies[0])?;
                // SAFETY: the copies have the sizes of the rows, and are on this stream.
                unsafe { self.launch(copies.each_ref().map(address)) }?;
                stream.memcpy_dtoh(&copies[1], observations)?;
                stream.memcpy_dtoh(&copies[2], results)?;
                self.copies = Some(copies);
                Ok(stream.synchronize()?)
            }
            Rows::Device(rows) => {
                let (own, theirs) = (stream.cu_stream(), rows.stream as CUstream);
                // SAFETY: whoever made `rows` has vouched for its buffers and its stream.
                unsafe {
                    self.order(theirs, own)?;
                    self.launch(rows.buffers.map(|(start, _)| start))?;
                    self.order(own, theirs)
                }
            }
        }
    }

    /// Has `later` wait for the work that `earlier` has so far.
    ///
    /// # Safety
    /// Both must be streams of this context.
    unsafe fn order(&self, earlier: CUstream, later: CUstream) -> Result<(), DeviceError> {
        let (event, flags) =
            (self.event.cu_event(), sys::CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT);
        // SAFETY: the event is alive, and the caller vouches for the streams.
        unsafe {
            result::event::record(event, earlier)?;
            Ok(result::stream::wait_event(later, event, flags)?)
        }
    }

    /// # Safety
    /// These must be the addresses of whole rows, which last until the kernels have ended.
    unsafe fn launch(&mut self, rows: [u64; 3]) -> Result<(), DeviceError> {
        let exchange = &mut self.arena.exchange;
        [exchange.actions, exchange.observations, exchange.results] = rows;
        // SAFETY: the arena's other buffers are this one's own, and have room for each place.
        let launch =
            |stage: &Stage| unsafe { stage.launch(&self.stream, &self.arena, 0..self.seeds.len()) };
        self.stages.iter().try_for_each(launch)
    }
}
