//! The search, a generation at a time.
//!
//! A generation is split into heats. The candidates of a heat drive the same few trials (common random
//! numbers), and each is ranked by how it did against the heat's median. Each heat has trials of its own,
//! so that a generation meets many worlds.

use std::collections::VecDeque;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::ThreadPool;
use rayon::prelude::*;
use sidestep_fuzzy::{DeviceError, RuleBase};

use crate::batch::{Batch, Candidate, Flaws, Meter, Report, Trial};
use crate::curriculum::Curriculum;
use crate::strategy::Strategy;
use crate::{Genome, Tally};

/// The first step size, in units of a gene, for a generation of at least this many drives. A smaller one
/// averages out less noise, so its steps are shorter.
const FIRST_STEP: f64 = 0.6;
const FULL_GENERATION: f64 = 4096.0;
/// The candidates of a heat.
const HEAT: usize = 16;
/// The penalty for each multiple of the first program's length. Outputs whose terms overlap compile
/// to more, and are slower on a board and harder to read.
const LENGTH_PENALTY: f64 = 0.02;
/// A generation's last few drives take several times as long as most, and would leave a GPU idle. So
/// this many generations are under way at once, if each has at least this many drives.
const OVERLAP: usize = 3;
const MIN_OVERLAPPED_DRIVES: usize = 2048;

/// The size of a search. With the same plan, it repeats exactly on the cpu and cuda back ends.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The rule bases in a generation. It is even.
    pub population: usize,
    /// The drives of each.
    pub drives: usize,
    /// The conditions, which the drives take in turn. There is at least one.
    pub flaws: Vec<Flaws>,
    /// The seed of every random choice.
    pub seed: u64,
    /// Whether a controller can hold the rules with this image. Only such rules are tried.
    pub fits: fn(&[u32]) -> bool,
}

/// How far a search has come.
#[derive(Clone, Debug)]
pub struct Standing {
    /// The generations that have ended.
    pub generations: usize,
    /// The control ticks of their drives.
    pub ticks: u64,
    /// The drives of the last of them.
    pub last: Tally,
    /// The result so far.
    pub rules: RuleBase,
}

/// The length of a candidate's program, and its drives.
#[derive(Clone)]
struct Tried {
    words: usize,
    reports: Vec<Report>,
}

/// A search for better rules, on the courses of a batch, of which there is at least one.
pub struct Tuner<'a> {
    batch: &'a Batch<'a>,
    genome: &'a Genome,
    plan: Plan,
    /// The length of the program that it begins with, and whether that is plain.
    first_words: usize,
    is_plain: bool,
}

impl<'a> Tuner<'a> {
    /// One that has not begun.
    pub fn new(batch: &'a Batch<'a>, genome: &'a Genome, plan: Plan) -> Self {
        let first = Candidate::new(&genome.start);
        Self {
            batch,
            genome,
            plan,
            first_words: first.program().words().len(),
            is_plain: first.program().is_plain(),
        }
    }

    /// Runs so many `generations` on the threads of `pool`, or fewer if `meter` ends it. Stopping early
    /// gives just what asking for fewer would have. Each generation's standing goes to `watch`.
    pub fn run(
        &self,
        generations: usize,
        (pool, meter): (&ThreadPool, &Meter),
        mut watch: impl FnMut(&Standing),
    ) -> Result<Standing, DeviceError> {
        let Plan { population, drives, seed, .. } = self.plan;
        let overlap = if population * drives >= MIN_OVERLAPPED_DRIVES { OVERLAP } else { 1 };
        let first_step =
            FIRST_STEP * ((population * drives) as f64 / FULL_GENERATION).min(1.0).sqrt().sqrt();
        let mut strategy = Strategy::new(self.genome.genes(), population, first_step);
        let (mut curriculum, rng) =
            (Curriculum::new(self.batch), &mut ChaCha8Rng::seed_from_u64(seed));
        let mut standing = Standing {
            generations: 0,
            ticks: 0,
            last: Tally::default(),
            rules: self.genome.start.clone(),
        };
        std::thread::scope(|scope| {
            let mut under_way = VecDeque::new();
            loop {
                while under_way.len() < overlap.min(generations - standing.generations) {
                    let samples = strategy.ask(rng);
                    let trials =
                        curriculum.draw(population.div_ceil(HEAT) * drives, &self.plan.flaws, rng);
                    under_way.push_back(scope.spawn(move || {
                        let tried = self.try_out(&samples.points, &trials, (pool, meter));
                        (samples, trials, tried)
                    }));
                }
                let Some(oldest) = under_way.pop_front() else { return Ok(standing) };
                let (samples, trials, tried) =
                    oldest.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                let Some(tried) = tried? else { return Ok(standing) };
                let heats = || tried.chunks(HEAT).zip(trials.chunks(drives));
                strategy.tell(
                    &samples,
                    &Vec::from_iter(heats().flat_map(|heat| self.relative_costs(heat))),
                );
                curriculum.learn(heats().flat_map(|(heat, trials)| {
                    let reports =
                        move |at: usize| heat.iter().flatten().map(|it| it.reports[at]).collect();
                    trials.iter().enumerate().map(move |(at, &trial)| (trial, reports(at)))
                }));
                standing.last = self.tally(heats().flat_map(|(heat, trials)| {
                    heat.iter().flatten().flat_map(move |it| trials.iter().zip(&it.reports))
                }));
                (standing.generations, standing.ticks) =
                    (standing.generations + 1, standing.ticks + standing.last.ticks);
                if let Some((rules, _)) = self.decode(&strategy.average) {
                    standing.rules = rules;
                }
                watch(&standing);
            }
        })
    }

    /// Has each of `points` that is viable drive its heat's share of `trials`, unless `meter` ends that.
    fn try_out(
        &self,
        points: &[Vec<f64>],
        trials: &[Trial],
        (pool, meter): (&ThreadPool, &Meter),
    ) -> Result<Option<Vec<Option<Tried>>>, DeviceError> {
        let (viable, drives) = (
            |(index, genes): (usize, &Vec<f64>)| Some((index, self.decode(genes)?.1)),
            self.plan.drives,
        );
        let (places, candidates): (Vec<usize>, Vec<Candidate>) =
            pool.install(|| points.par_iter().enumerate().filter_map(viable).unzip());
        let all = Vec::from_iter(
            places.iter().flat_map(|index| &trials[index / HEAT * drives..][..drives]).copied(),
        );
        let reports =
            self.batch.share_out(&candidates, &self.genome.bindings, &all, (Some(pool), meter))?;
        Ok(reports.map(|reports| {
            let mut tried = vec![None; points.len()];
            for ((index, candidate), own) in
                places.into_iter().zip(candidates).zip(reports.chunks(drives))
            {
                tried[index] =
                    Some(Tried { words: candidate.program().words().len(), reports: own.into() });
            }
            tried
        }))
    }

    fn tally<'b>(&self, drives: impl Iterator<Item = (&'b Trial, &'b Report)>) -> Tally {
        let Batch { robot, courses, .. } = self.batch;
        Tally::of(robot, drives.map(|(trial, report)| (&courses[trial.course as usize], report)))
    }

    /// The cost of each candidate of a heat, less their median. That of one which is not viable is infinite.
    fn relative_costs(&self, (heat, trials): (&[Option<Tried>], &[Trial])) -> Vec<f64> {
        let cost = |Tried { words, reports }: &Tried| {
            self.tally(trials.iter().zip(reports)).cost()
                + LENGTH_PENALTY * *words as f64 / self.first_words as f64
        };
        let mut sorted = Vec::from_iter(heat.iter().flatten().map(cost));
        sorted.sort_by(f64::total_cmp);
        let median = || sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2]);
        heat.iter()
            .map(|tried| tried.as_ref().map_or(f64::INFINITY, |it| cost(it) - median()))
            .collect()
    }

    /// The rules of `genes` and their program, if they are sound, fit, and are as plain as the first.
    fn decode(&self, genes: &[f64]) -> Option<(RuleBase, Candidate)> {
        let rules = self.genome.decode(genes)?;
        let candidate = Candidate::new(&rules);
        let image: Vec<u32> = self.genome.bindings.image(&candidate.program()).collect();
        ((self.plan.fits)(&image) && (candidate.program().is_plain() || !self.is_plain))
            .then_some((rules, candidate))
    }
}
