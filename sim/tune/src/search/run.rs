//! The phases of a search, which run on threads of their own while the caller shows their progress.

use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::{ThreadPool, ThreadPoolBuilder};
use sidestep_device::{Backend, Progress};
use sidestep_fuzzy::RuleBase;
use sidestep_world::{Course, Outcome};

use super::effort::Pace;
use super::validation::Validation;
use super::{Found, Generation, Search, tasks};
use crate::batch::{Batch, Flaws, Meter, Report};
use crate::{Genome, Plan, Standing, Tuner};

/// Progress is counted in this many parts of the time or of the generations, and shown this often.
const STEPS: u64 = 1000;
const SHOW_PERIOD: Duration = Duration::from_millis(200);
/// The share of the time for validating the first rules. As much is kept for the last.
const VALIDATION_SHARE: f64 = 0.08;
/// Rules that collide more than the first did give way to earlier ones, up to this many in all. Each is from
/// one part in this many of the generations further back.
const MAX_FINALISTS: usize = 6;
const FINALIST_PARTS: usize = 16;
/// Once a drive in training has collided, the time of this many more validations is kept for them.
const SPARE_VALIDATIONS: f64 = 0.5;
/// A processor validates this many worlds a thread at a time, so that such rules are given up early.
const WORLDS_A_THREAD: usize = 8;

/// What the phases tell the caller's thread.
enum News {
    Phase(&'static str),
    Sized(usize, usize),
    Generation(usize, Generation),
}

struct Prepared {
    pace: Option<Pace>,
    /// How many worlds it chose to generate.
    generated: Option<usize>,
    /// For training, and for validation.
    courses: [Vec<Course>; 2],
}

pub(super) struct Run<'a> {
    pub search: &'a Search,
    pub genome: Genome,
    pub fits: fn(&[u32]) -> bool,
    pub backend: Backend,
    pub began: Instant,
    /// Ends the generations, but no validation that has begun.
    pub meter: Meter,
    pub is_interrupted: AtomicBool,
}

impl Run<'_> {
    /// Runs until the time is up, or `watch` breaks.
    pub fn watched(
        &self,
        watch: &mut dyn FnMut(Progress, &str) -> ControlFlow<()>,
    ) -> Result<Found> {
        let pool = &ThreadPoolBuilder::new().num_threads(rayon::current_num_threads()).build()?;
        let ((sender, news), effort) = (channel(), &self.search.effort);
        std::thread::scope(|scope| {
            let phases = scope.spawn(move || self.phases(pool, &sender));
            let (mut note, mut figure, mut generations) = (String::new(), None, 0);
            loop {
                match news.recv_timeout(SHOW_PERIOD) {
                    Ok(News::Phase(phase)) => note = phase.into(),
                    Ok(News::Sized(population, drives)) => log::info!(
                        "tuning on {}: {population} rule bases × {drives} drives in each generation",
                        self.backend
                    ),
                    Ok(News::Generation(count, it)) => {
                        (note, figure, generations) = (it.note, Some(it.cost), count);
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
                let share = match effort.generations {
                    Some(all) => generations as f64 / f64::from(all.max(1)),
                    None => self.began.elapsed().div_duration_f64(effort.duration()),
                };
                let done = (share.min(1.0) * STEPS as f64) as u64;
                if watch(Progress { done, total: Some(STEPS), figure }, &note).is_break() {
                    self.is_interrupted.store(true, Relaxed);
                    self.meter.end_at(Instant::now());
                }
            }
            phases.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn phases(&self, pool: &ThreadPool, sender: &Sender<News>) -> Result<Found> {
        let (Search { robot, tasks, effort, seed, conditions, .. }, genome) =
            (self.search, &self.genome);
        let (flaws, conditions) = (conditions.flaws(), conditions.conditions());
        let tell = |news| _ = sender.send(news);

        tell(News::Phase("preparing the worlds and the simulator"));
        let Prepared { pace, generated, courses: [training, held_out] } =
            pool.install(|| self.prepare(&flaws))?;

        tell(News::Phase("driving by the first rules"));
        let (batch, tasks) = (Batch::new(robot, &held_out, self.backend)?, tasks.count());
        let validation = Validation { batch, tasks, conditions, bindings: &genome.bindings };
        let validating = Instant::now();
        let (before, worlds) = pool.install(|| self.validate_first(&validation, pace))?;
        let (validation_time, searching) = (validating.elapsed(), Instant::now());
        let deadline = self.began + effort.duration() - validation_time;

        let pace = pace.map(|it| Pace { drive_s: validation.training_drive_s(&before), ..it });
        let [population, drives] = effort.size(pace, deadline.saturating_duration_since(searching));
        tell(News::Sized(population, drives));
        tell(News::Phase("generation 1"));
        let batch = Batch::new(robot, &training, self.backend)?;
        let plan = Plan { population, drives, flaws, seed: *seed, fits: self.fits };
        let generations = effort.generations.map_or(usize::MAX, |it| it as usize);
        let (mut history, mut results) = (Vec::new(), vec![genome.start.clone()]);
        let end =
            Tuner::new(&batch, genome, plan).run(generations, (pool, &self.meter), |standing| {
                // The first generation is always allowed its time.
                if effort.generations.is_none() {
                    let spare = if standing.last.collided > 0 { SPARE_VALIDATIONS } else { 0.0 };
                    self.meter.end_at(deadline - validation_time.mul_f64(spare));
                }
                results.push(standing.rules.clone());
                let (seconds, cost) = (self.began.elapsed().as_secs_f64(), standing.last.cost());
                let generation = Generation { seconds, cost, note: describe(standing) };
                history.push(generation.clone());
                tell(News::Generation(standing.generations, generation));
            })?;
        let steps_per_s = end.ticks as f64 / searching.elapsed().as_secs_f64();

        tell(News::Phase("driving by the tuned rules"));
        let (refused, rules, after) =
            pool.install(|| self.validate_last(&validation, &results, (&before, worlds)))?;
        Ok(Found {
            rules: rules.clone(),
            refused,
            size: [end.generations, population, drives],
            worlds: [training.len() / tasks, worlds],
            tallies: [before, after].map(|reports| validation.tallies(&reports)),
            generated,
            steps_per_s,
            history,
        })
    }

    /// Makes the worlds, and measures the pace in a few of them if anything follows from it.
    fn prepare(&self, flaws: &[Flaws]) -> Result<Prepared> {
        let Search { robot, worlds, tasks, effort, seed, .. } = self.search;
        let load = |generated: usize| tasks::load(worlds, *tasks, robot, generated, *seed);
        let is_open = worlds.scenes.is_none() && worlds.count.is_none();
        let (mut courses, mut pace) = ([Vec::new(), Vec::new()], None);
        if !is_open || effort.needs_pace() {
            courses = load(tasks::FEW)?;
        }
        if effort.needs_pace() {
            let batch = Batch::new(robot, &courses[0], self.backend)?;
            pace = Some(Pace::measure(&batch, &self.genome, flaws, effort.duration())?);
        }
        let [population, drives] = effort.size(pace, effort.duration());
        let generated = is_open.then(|| tasks::enough_for(population * drives));
        if let Some(count) = generated {
            courses = load(count)?;
        }
        Ok(Prepared { pace, generated, courses })
    }

    /// Drives by the first rules in as many worlds as there is time for, and returns how many that is.
    fn validate_first(
        &self,
        validation: &Validation,
        pace: Option<Pace>,
    ) -> Result<(Vec<Report>, usize)> {
        let effort = &self.search.effort;
        let wanted = validation.worlds().min(effort.held_out.map_or(usize::MAX, |it| it as usize));
        let allowed_s = match (effort.generations, effort.held_out) {
            (None, None) => VALIDATION_SHARE * effort.duration().as_secs_f64(),
            _ => f64::INFINITY,
        };
        let speed_up = pace.map_or(f64::INFINITY, |it| it.speed_up);
        let (began, mut reports, mut done) = (Instant::now(), Vec::new(), 0);
        loop {
            // These cannot overrun, even if every drive takes all of its time.
            let mut left_s = (allowed_s - began.elapsed().as_secs_f64()) * speed_up;
            let fitting = (done..wanted).take_while(|&world| {
                left_s -= validation.longest_s(world);
                left_s > 0.0 || world == 0
            });
            let end = done + fitting.count();
            if end == done || done > 0 && self.meter.has_ended() {
                return Ok((reports, done));
            }
            reports.extend(validation.drive(&self.genome.start, done..end)?);
            done = end;
        }
    }

    /// Drives by the last of `results`, in the `worlds` that gave the reports `before`. While rules collide more
    /// than those and there is time, it goes back to earlier ones. Returns how many it so refused, and the last
    /// rules with their reports.
    fn validate_last<'r>(
        &self,
        validation: &Validation,
        results: &'r [RuleBase],
        (before, worlds): (&[Report], usize),
    ) -> Result<(usize, &'r RuleBase, Vec<Report>)> {
        let (effort, stride) = (&self.search.effort, (results.len() / FINALIST_PARTS).max(1));
        let mut finalists =
            Vec::from_iter(results.iter().rev().step_by(stride).take(MAX_FINALISTS));
        finalists.retain(|&rules| *rules != self.genome.start);
        let collisions =
            |all: &[Report]| all.iter().filter(|it| it.outcome == Outcome::Collided).count();
        let has_time = || {
            !self.is_interrupted.load(Relaxed)
                && (effort.generations.is_some() || self.began.elapsed() < effort.duration())
        };
        let part = match self.backend {
            Backend::Cuda => worlds,
            _ => WORLDS_A_THREAD * rayon::current_num_threads(),
        };
        for (refused, &rules) in finalists.iter().enumerate() {
            let gives_way = |so_far: &[Report]| {
                collisions(so_far) > collisions(before)
                    && refused + 1 < finalists.len()
                    && has_time()
            };
            if let Some(after) = validation.drive_unless(rules, (worlds, part), gives_way)? {
                return Ok((refused, rules, after));
            }
        }
        Ok((0, &results[0], before.into()))
    }
}

fn describe(Standing { generations, last, .. }: &Standing) -> String {
    let reach = last.success().map(|share| format!(", and reach {:.1}% of goals", 100.0 * share));
    format!(
        "generation {generations}: its rules cost {:.3}{}",
        last.cost(),
        reach.unwrap_or_default()
    )
}
