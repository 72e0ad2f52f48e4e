//! The cuda back end: the buffers of a batch, and the list of the drives that are live.
#![allow(unsafe_code)]

mod arena;
mod fleet;
mod kernels;
mod sensors;
mod stages;
mod stepper;

use std::sync::Arc;

use sidestep_device::driver::{CudaSlice, CudaStream};
use sidestep_device::{DeviceError, Gpu, address, fetch};
use sidestep_fuzzy::Program;
use sidestep_fuzzy::twin::{Room, Sections, prelude};
use sidestep_steer::twin::Feed;
use sidestep_steer::{Bindings, Gauge, Mapping};
use sidestep_types::{Robot, SECTORS, Sector};
use sidestep_world::Course;

use self::arena::{Arena, ESCAPE_BYTES, Entry, FlatFeed, SECTOR_BYTES};
use self::fleet::{Fleet, Worlds};
use self::stages::{Stage, Stages};
pub use self::stepper::DeviceRows;
pub(crate) use self::stepper::Stepper;
use crate::batch::perception::Horizon;
use crate::batch::{Meter, Report, Trial};

/// The size of an input or output row.
const ROW_BYTES: usize = 16;
/// The most device memory to take for scratch that does not fit in shared memory.
const SPILL_BYTES: usize = 256 << 20;
/// How many drives are live at once, for each multiprocessor.
const DRIVES_PER_MULTIPROCESSOR: usize = 1024;
/// After this many ticks, drives that have ended make way for others.
const TICKS_PER_ROUND: usize = 16;

/// Each run has a stream and buffers of its own, so that several can share the GPU.
pub(crate) struct Cuda {
    gpu: &'static Gpu,
    worlds: Worlds,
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
        Ok(Self { gpu, worlds: Worlds::new(&gpu.stream()?, courses, true)? })
    }

    /// There is at least one trial for each program.
    pub fn run(
        &self,
        robot: &Robot,
        horizon: Horizon,
        (programs, bindings): (&[Program], &Bindings),
        trials: &[Trial],
        meter: &Meter,
    ) -> Result<Option<Vec<Report>>, DeviceError> {
        let stream = &self.gpu.stream()?;
        let places =
            trials.len().min(DRIVES_PER_MULTIPROCESSOR * self.gpu.multiprocessors as usize);
        let (first_sector, width) = covered_sectors(programs, bindings);
        let (room, sifts) = (Room::new(programs, SPILL_BYTES), bindings.has_fixed_clear_rows());
        let takes_detours = Mapping::of(robot).takes_detours(bindings.controls());
        let setting = (robot, self.worlds.have_people());
        let stages = Stages::new(setting, prelude(programs), (sifts, takes_detours), width, room)?;

        let mut fleet = Fleet::new(stream, (robot, horizon), &self.worlds, places, trials)?;
        let (_words, sections) = upload(stream, programs)?;
        let feeds: Vec<FlatFeed> = bindings.inputs().iter().map(Feed::new).map(FlatFeed).collect();
        let feeds = stream.clone_htod(&feeds)?;
        let sectors = (!sifts).then(|| stream.alloc_zeros::<u8>(SECTOR_BYTES * SECTORS * places));
        let sectors = sectors.transpose()?;
        let escape_stores =
            takes_detours.then(|| stream.alloc_zeros::<u8>(ESCAPE_BYTES * places)).transpose()?;
        let rows =
            || stream.alloc_zeros::<u8>(ROW_BYTES * (1 + width * (places + 2 * programs.len())));
        let (questions, open, answers) = (rows()?, rows()?, rows()?);
        let (open_count, spill) =
            (stream.alloc_zeros::<u32>(1)?, stream.alloc_zeros::<f32>(room.spill_floats.max(1))?);
        let arena = Arena {
            programs: address(&sections),
            questions: address(&questions),
            open: address(&open),
            open_count: address(&open_count),
            answers: address(&answers),
            spill: address(&spill),
            sectors: sectors.as_ref().map_or(0, address),
            escape_stores: escape_stores.as_ref().map_or(0, address),
            feeds: address(&feeds),
            first_sector: first_sector as u32,
            width: width as u32,
            program_count: programs.len() as u32,
            trials_per_program: (trials.len() / programs.len()) as u32,
            spill_floats: room.block_floats as u32,
            ..fleet.arena(robot, &self.worlds, bindings)
        };
        // SAFETY: `arena` points at the buffers above, which are sized for it. They are freed on
        // the same stream, and so only after its kernels have ended.
        if !unsafe { drive(stream, &arena, &stages, &mut fleet, meter) }? {
            return Ok(None);
        }
        Ok(Some(fetch(&fleet.reports)?.iter().map(Report::from).collect()))
    }
}

/// The words of all `programs`, and where each one's sections are.
fn upload(
    stream: &Arc<CudaStream>,
    programs: &[Program],
) -> Result<(CudaSlice<u32>, CudaSlice<Sections>), DeviceError> {
    let (mut words, mut offsets) = (Vec::new(), Vec::new());
    for program in programs {
        offsets.push(size_of_val(&words[..]) as u64);
        words.extend_from_slice(program.words());
        words.resize(words.len().next_multiple_of(4), 0);
    }
    let words = stream.clone_htod(&words)?;
    let place =
        |(program, offset): (&Program, u64)| Sections::new(program, address(&words) + offset);
    let sections: Vec<Sections> = programs.iter().zip(offsets).map(place).collect();
    Ok((words, stream.clone_htod(&sections)?))
}

/// Takes the drives of `fleet` from their starts to their ends, and returns whether it was let finish.
/// The list stays in the order of the batch, so that neighbours share their rules.
///
/// # Safety
/// `arena` must point at `fleet`. Its other buffers must be sized for as many places as that has, and
/// must outlast its kernels.
unsafe fn drive(
    stream: &Arc<CudaStream>,
    arena: &Arena,
    stages: &Stages,
    Fleet { live, has_ended, reports, .. }: &mut Fleet,
    meter: &Meter,
) -> Result<bool, DeviceError> {
    // SAFETY: the caller vouches for `arena`, and the list never has more places than `live`.
    let launch = |stage: &Stage, places| unsafe { stage.launch(stream, arena, places) };
    for stage in &stages.prepare {
        launch(stage, 0..2 * arena.program_count as usize)?;
    }
    let (mut waiting, mut list) = (0..reports.len() as u32, Vec::new());
    let mut free: Vec<u32> = (0..live.len() as u32).collect();
    loop {
        let under_way = list.len();
        list.extend(
            free.drain(..).zip(&mut waiting).map(|(state, number)| Entry { number, state }),
        );
        if list.is_empty() {
            return Ok(true);
        }
        stream.memcpy_htod(&list, live)?;
        stream.memset_zeros(has_ended)?;
        if under_way < list.len() {
            launch(&stages.start, under_way..list.len())?;
        }
        for stage in std::iter::repeat_n(&stages.tick, TICKS_PER_ROUND).flatten() {
            launch(stage, 0..list.len())?;
        }
        // A copy to pageable memory would hold up other streams' launches while it waited.
        stream.synchronize()?;
        let mut ended = fetch(&has_ended.slice(..list.len()))?.into_iter();
        meter.count(TICKS_PER_ROUND * list.len());
        if meter.has_ended() {
            return Ok(false);
        }
        free.extend(list.extract_if(.., |_| ended.next() != Some(0)).map(|entry| entry.state));
    }
}
