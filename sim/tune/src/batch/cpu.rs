//! The cpu back end of a batch. Each thread takes a few drives through their ticks together, so that
//! their rows fill the engine's vectors. A row that is the same as on the last tick is not asked again.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use sidestep_fuzzy::{Answers, Backend, DeviceError, Engine, Program};
use sidestep_steer::{Bindings, Escape, Fusion, Policy, Query, Situation};
use sidestep_types::{Details, Point, SECTORS, Sectors, Senses};
use sidestep_world::Outcome;

use crate::batch::drive::Drive;
use crate::batch::perception::Horizon;
use crate::batch::{Batch, Candidate, Meter, Report, Trial};

/// The most drives that a thread has under way.
const MAX_TOGETHER: usize = 8;
/// It takes no more than one part in this many of its share at once, or it might end up with all the long ones.
const MIN_PARTS: usize = 8;
/// A thread looks at the meter after this many ticks.
const TICKS_PER_COUNT: usize = 64;

/// One run of a batch.
pub(super) struct Run<'a> {
    pub batch: &'a Batch<'a>,
    pub backend: Backend,
    pub candidates: &'a [Candidate],
    pub programs: &'a [Program<'a>],
    pub bindings: &'a Bindings,
    pub trials: &'a [Trial],
    pub horizon: Horizon,
    pub meter: &'a Meter,
}

/// A drive under the onboard pilot.
struct Piloted {
    trial: usize,
    candidate: usize,
    drive: Drive,
    policy: Policy,
    escape: Box<Escape>,
    /// What the rules were asked about.
    seen: (Sectors, Details),
    /// What it knew when it asked the rules, and the age of its data, unless it has to wait.
    asked: Option<(Situation, u32)>,
    /// The rows that it has asked, in their places in the last query that was so long, and their answers.
    rows: Vec<f32>,
    answers: Answers,
    /// How many rows the last query had, and the places of those that await an answer.
    count: usize,
    open: Vec<usize>,
}

impl Run<'_> {
    /// The reports of all the trials, unless the meter ends the run. It uses the current `rayon` pool.
    pub fn reports(&self) -> Result<Option<Vec<Report>>, DeviceError> {
        let (threads, next) = (rayon::current_num_threads(), AtomicUsize::new(0));
        let together = (self.trials.len() / (MIN_PARTS * threads)).clamp(1, MAX_TOGETHER);
        let shares =
            (0..threads).into_par_iter().with_max_len(1).map(|_| self.work(&next, together));
        let mut ended = shares.collect::<Result<Vec<_>, _>>()?.concat();
        ended.sort_unstable_by_key(|&(trial, _)| trial);
        Ok((ended.len() == self.trials.len()).then(|| ended.into_iter().map(|it| it.1).collect()))
    }

    /// Takes trials by their `next` number, until there are none or the meter ends.
    fn work(
        &self,
        next: &AtomicUsize,
        together: usize,
    ) -> Result<Vec<(usize, Report)>, DeviceError> {
        let (mut under_way, mut ended) = (Vec::<Piloted>::new(), Vec::new());
        // For each candidate: its engine, and the rows that it has been asked for the next tick.
        let mut engines: BTreeMap<usize, (Engine, Vec<f32>)> = BTreeMap::new();
        let (mut answers, mut ticks) = (Answers::default(), 0);
        let mut trials = std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
            .take_while(|&it| it < self.trials.len())
            .fuse();
        while ticks > 0 || !self.meter.has_ended() {
            while under_way.len() < together
                && let Some(trial) = trials.next()
            {
                let mut piloted = self.start(trial);
                let (_, rows) = match engines.entry(piloted.candidate) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert((
                        self.candidates[piloted.candidate].engine(self.backend)?,
                        Vec::new(),
                    )),
                };
                match self.ask(&mut piloted, rows) {
                    Some(report) => ended.push((trial, report)),
                    None => under_way.push(piloted),
                }
            }
            let Some(oldest) = under_way.first() else { break };
            engines.retain(|&candidate, _| candidate >= oldest.candidate);
            ticks += under_way.len();
            let first_ended = ended.len();
            for group in under_way.chunk_by_mut(|a, b| a.candidate == b.candidate) {
                let (engine, rows) =
                    engines.get_mut(&group[0].candidate).expect("it was made above");
                engine.evaluate(rows, &mut answers)?;
                rows.clear();
                let mut answered = 0..;
                for piloted in group {
                    self.obey(piloted, &answers, &mut answered);
                    ended.extend(self.ask(piloted, rows).map(|report| (piloted.trial, report)));
                }
            }
            under_way.retain(|it| ended[first_ended..].iter().all(|&(trial, _)| trial != it.trial));
            if ticks >= TICKS_PER_COUNT {
                self.meter.count(std::mem::take(&mut ticks));
            }
        }
        self.meter.count(ticks);
        Ok(ended)
    }

    fn start(&self, trial: usize) -> Piloted {
        let (Batch { robot, courses, .. }, own) = (self.batch, &self.trials[trial]);
        let mut answers = Answers::default();
        answers.estimates.resize(SECTORS * self.bindings.outputs().len(), Default::default());
        answers.fired.resize(SECTORS, 0);
        Piloted {
            trial,
            candidate: trial / (self.trials.len() / self.candidates.len()),
            drive: Drive::new(robot, &courses[own.course as usize], own, self.horizon),
            policy: Policy::new(robot),
            escape: Box::new(Escape::new(robot)),
            seen: Default::default(),
            asked: None,
            rows: vec![f32::NAN; SECTORS * self.bindings.inputs().len()],
            answers,
            count: 0,
            open: Vec::new(),
        }
    }

    /// Begins a tick, and adds its new rows to `rows`. If the drive is over, it returns the report instead.
    fn ask(&self, piloted: &mut Piloted, rows: &mut Vec<f32>) -> Option<Report> {
        let Piloted { drive, policy, escape, count, open, .. } = piloted;
        let (robot, course) =
            (self.batch.robot, &self.batch.courses[self.trials[piloted.trial].course as usize]);
        let (report, situation) = (drive.report(), drive.situation(robot, course));
        let seems_there = |goal: Point| (goal - drive.pose.position()).norm() <= situation.within_m;
        if report.outcome != Outcome::Stopped || course.goal.is_some_and(seems_there) {
            return Some(report);
        }
        drive.sense(robot, course, true);
        piloted.asked = Some((situation, drive.sensor_age_ms(robot)?));
        piloted.seen = drive.sectors(robot);
        let (program, (sectors, details)) = (&self.programs[piloted.candidate], &piloted.seen);
        let senses = Senses { sectors, details, speed: drive.twist.v };
        policy.heed(escape.detour(situation.pose));
        *count = 0;
        Query::new(program, self.bindings, senses, policy.outlook(&situation)).each_row(|row| {
            let known = &mut piloted.rows[*count * row.len()..][..row.len()];
            let mut is_new = false;
            for (known, &value) in known.iter_mut().zip(row) {
                is_new |=
                    value.is_nan() | (std::mem::replace(known, value).to_bits() != value.to_bits());
            }
            if is_new {
                rows.extend(row.iter().copied());
                open.push(*count);
            }
            *count += 1;
        });
        None
    }

    /// Ends the tick. The answers to its open rows are at the next of these `places` in `all`.
    fn obey(&self, piloted: &mut Piloted, all: &Answers, places: &mut impl Iterator<Item = usize>) {
        let Piloted { drive, policy, escape, seen: (sectors, details), answers, count, .. } =
            piloted;
        let (robot, course) =
            (self.batch.robot, &self.batch.courses[self.trials[piloted.trial].course as usize]);
        let (controls, outputs) = (self.bindings.controls(), self.bindings.outputs().len());
        for (own, place) in piloted.open.drain(..).zip(places) {
            answers.estimates[own * outputs..][..outputs]
                .copy_from_slice(&all.estimates[place * outputs..][..outputs]);
            answers.fired[own] = all.fired[place];
        }
        if let Some((situation, age_ms)) = piloted.asked.take() {
            let fusion = Fusion::of_batch(
                controls,
                &answers.estimates[..*count * outputs],
                &answers.fired[..*count],
            );
            let wanted = policy.steer(controls, &fusion, &situation);
            let is_busy = drive.command_guarded(robot, wanted, (age_ms, escape.needs_time()));
            let senses = Senses { sectors, details, speed: drive.twist.v };
            escape.update((policy, controls), (senses, &situation), is_busy);
        }
        drive.advance(robot, course);
    }
}
