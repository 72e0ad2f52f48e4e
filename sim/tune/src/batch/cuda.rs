//! The cuda back end: the buffers of a batch, and the list of the drives that are live.
#![allow(unsafe_code)]

mod arena;
mod sensors;
mod stages;

use std::sync::Arc;

use sidestep_device::driver::{CudaModule, CudaSlice, CudaStream};
use sidestep_device::{DeviceError, Gpu, address};
use sidestep_fuzzy::Program;
use sidestep_fuzzy::twin::{PRELUDES, Room, Sections, prelude};
use sidestep_steer::twin::{Chassis, Feed, SectorInputs};
use sidestep_steer::{Bindings, Gauge};
use sidestep_types::{Robot, SECTORS, Sector};
use sidestep_world::twin::Atlas;
use sidestep_world::{Course, physics_steps};

use self::arena::{
    Arena, DRIVE_BYTES, Entry, FlatCourse, FlatFeed, FlatReport, LAYER_BYTES, SECTOR_BYTES,
};
use self::sensors::DeviceSensors;
use self::stages::{SOURCE, Stages};
use crate::batch::perception::Horizon;
use crate::batch::{Report, Trial};

/// The size of an input or output row.
const ROW_BYTES: usize = 16;
/// The most device memory to take for scratch that does not fit in shared memory.
const SPILL_BYTES: usize = 256 << 20;
/// How many drives are live at once, for each multiprocessor.
const DRIVES_PER_MULTIPROCESSOR: usize = 1024;
/// After this many ticks, drives that have ended make way for others.
const TICKS_PER_ROUND: usize = 16;

pub(crate) struct Cuda {
    stream: Arc<CudaStream>,
    module: Arc<CudaModule>,
    /// Whether that runs only plain programs. It is replaced when others first come.
    is_plain: bool,
    max_live: usize,
    atlas: CudaSlice<u32>,
    courses: CudaSlice<FlatCourse>,
    /// The drives' states. They are kept from run to run, since they are large.
    drives: CudaSlice<u8>,
}

/// The first sector that any of `programs` covers, and how many from there. Rules that are
/// evaluated once a tick count as covering one.
fn covered_sectors(programs: &[Program], bindings: &Bindings) -> (usize, usize) {
    // Rounding can put a bearing a little outside its sector.
    let half_rad = 0.501 * Sector::WIDTH_RAD;
    let is_covered = |&sector: &usize| {
        let middle = Sector::middle_rad(sector);
        let gauges = programs.iter().filter_map(|program| Gauge::of_sectors(program, bindings));
        let mut spans = gauges.map(|[direction, _]| direction.span());
        spans.any(|[lowest, highest]| middle + half_rad >= lowest && middle - half_rad <= highest)
    };
    let [first, last] = [(0..SECTORS).find(is_covered), (0..SECTORS).rfind(is_covered)]
        .map(Option::unwrap_or_default);
    (first, last + 1 - first)
}

impl Cuda {
    pub fn new(courses: &[Course]) -> Result<Self, DeviceError> {
        let gpu = Gpu::get()?;
        let stream = gpu.stream()?;
        let (mut words, layouts) = Atlas::of(courses.iter().map(|course| &course.world));
        // A buffer cannot be empty, as it would be for empty worlds.
        words.push(0);
        let courses: Vec<FlatCourse> = courses.iter().zip(layouts).map(FlatCourse::new).collect();
        Ok(Self {
            module: gpu.module(SOURCE, PRELUDES[0])?,
            is_plain: true,
            max_live: DRIVES_PER_MULTIPROCESSOR * gpu.multiprocessors as usize,
            atlas: stream.clone_htod(&words)?,
            courses: stream.clone_htod(&courses)?,
            drives: stream.alloc_zeros(DRIVE_BYTES)?,
            stream,
        })
    }

    pub fn run(
        &mut self,
        robot: &Robot,
        horizon: Horizon,
        programs: &[Program],
        bindings: &Bindings,
        trials: &[Trial],
    ) -> Result<Vec<Report>, DeviceError> {
        let (total, stream) = (programs.len() * trials.len(), &self.stream);
        let places = total.min(self.max_live);
        if total == 0 {
            return Ok(Vec::new());
        }
        let sensor_count = robot.sensors().count();
        let state_bytes = places * (DRIVE_BYTES + sensor_count * LAYER_BYTES);
        if self.drives.len() < state_bytes {
            self.drives = stream.alloc_zeros(state_bytes)?;
        }
        let (_words, sections) = self.upload(programs)?;
        let (first_sector, width) = covered_sectors(programs, bindings);
        let room = Room::new(programs, SPILL_BYTES);
        if self.is_plain && prelude(programs) != PRELUDES[0] {
            (self.module, self.is_plain) = (Gpu::get()?.module(SOURCE, PRELUDES[1])?, false);
        }

        let (sensors, sifts) =
            (DeviceSensors::new(stream, robot, horizon)?, bindings.sees_only_a_sector());
        let stages = Stages::new(&self.module, robot, sifts, width, room)?;
        let feeds: Vec<FlatFeed> = bindings.inputs().iter().map(Feed::new).map(FlatFeed).collect();
        let feeds = stream.clone_htod(&feeds)?;
        let sectors = (!sifts).then(|| stream.alloc_zeros::<u8>(SECTOR_BYTES * SECTORS * places));
        let sectors = sectors.transpose()?;

        let ranges = stream.alloc_zeros::<f32>(sensors.max_ranges * places)?;
        let rows =
            || stream.alloc_zeros::<u8>(ROW_BYTES * (1 + width * (places + 2 * programs.len())));
        let (questions, open, answers) = (rows()?, rows()?, rows()?);
        let (open_count, spill) =
            (stream.alloc_zeros::<u32>(1)?, stream.alloc_zeros::<f32>(room.spill_floats.max(1))?);
        let (trials, reports) =
            (stream.clone_htod(trials)?, stream.alloc_zeros::<FlatReport>(total)?);
        let (mut live, mut has_ended) = (stream.alloc_zeros(places)?, stream.alloc_zeros(places)?);
        let (steps, step_s) = physics_steps(robot.tick_ms);
        let arena = Arena {
            sensors: sensors.flat,
            atlas: address(&self.atlas),
            courses: address(&self.courses),
            trials: address(&trials),
            programs: address(&sections),
            drives: address(&self.drives),
            layers: address(&self.drives) + (places * DRIVE_BYTES) as u64,
            reports: address(&reports),
            live: address(&live),
            has_ended: address(&has_ended),
            ranges: address(&ranges),
            questions: address(&questions),
            open: address(&open),
            open_count: address(&open_count),
            answers: address(&answers),
            spill: address(&spill),
            sectors: sectors.as_ref().map_or(0, address),
            feeds: address(&feeds),
            chassis: Chassis::new(robot),
            sector_inputs: SectorInputs::new(bindings),
            controls: *bindings.controls(),
            sensor_count: sensor_count as u32,
            max_ranges: sensors.max_ranges as u32,
            first_sector: first_sector as u32,
            width: width as u32,
            program_count: programs.len() as u32,
            trial_count: trials.len() as u32,
            spill_floats: room.block_floats as u32,
            tick_ms: robot.tick_ms.into(),
            steps: steps.into(),
            step_s,
        };
        // SAFETY: `arena` points at the buffers above, which are sized for it. They are freed on
        // the same stream, and so only after its kernels have ended.
        unsafe { self.drive(&arena, &stages, total, &mut live, &mut has_ended) }?;
        Ok(stream.clone_dtoh(&reports)?.iter().map(Report::from).collect())
    }

    /// The words of all `programs`, and where each one's sections are.
    fn upload(
        &self,
        programs: &[Program],
    ) -> Result<(CudaSlice<u32>, CudaSlice<Sections>), DeviceError> {
        let (mut words, mut offsets) = (Vec::new(), Vec::new());
        for program in programs {
            offsets.push(size_of_val(&words[..]) as u64);
            words.extend_from_slice(program.words());
            words.resize(words.len().next_multiple_of(4), 0);
        }
        let words = self.stream.clone_htod(&words)?;
        let place =
            |(program, offset): (&Program, u64)| Sections::new(program, address(&words) + offset);
        let sections: Vec<Sections> = programs.iter().zip(offsets).map(place).collect();
        Ok((words, self.stream.clone_htod(&sections)?))
    }

    /// Takes `total` drives from their starts to their ends. The list stays in the order of the
    /// batch, so that neighbours share their rules.
    ///
    /// # Safety
    /// `arena` must point at `live` and `has_ended`. Its other buffers must be sized for as many
    /// places as those have, and for `total` reports, and must outlast its kernels.
    unsafe fn drive(
        &self,
        arena: &Arena,
        stages: &Stages,
        total: usize,
        live: &mut CudaSlice<Entry>,
        has_ended: &mut CudaSlice<u32>,
    ) -> Result<(), DeviceError> {
        // SAFETY: the caller vouches for `arena`, and the list never has more places than `live`.
        let launch =
            |stage: &stages::Stage, places| unsafe { stage.launch(&self.stream, arena, places) };
        for stage in &stages.prepare {
            launch(stage, 0..2 * arena.program_count as usize)?;
        }
        let (mut waiting, mut list) = (0..total as u32, Vec::new());
        let mut free: Vec<u32> = (0..live.len() as u32).collect();
        loop {
            let under_way = list.len();
            list.extend(
                free.drain(..).zip(&mut waiting).map(|(state, number)| Entry { number, state }),
            );
            if list.is_empty() {
                return Ok(());
            }
            self.stream.memcpy_htod(&list, live)?;
            self.stream.memset_zeros(has_ended)?;
            if under_way < list.len() {
                launch(&stages.start, under_way..list.len())?;
            }
            for stage in std::iter::repeat_n(&stages.tick, TICKS_PER_ROUND).flatten() {
                launch(stage, 0..list.len())?;
            }
            let mut ended = self.stream.clone_dtoh(&has_ended.slice(..list.len()))?.into_iter();
            free.extend(list.extract_if(.., |_| ended.next() != Some(0)).map(|entry| entry.state));
        }
    }
}
