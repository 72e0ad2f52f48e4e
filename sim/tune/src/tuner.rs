//! The search, a generation at a time.
//!
//! All candidates of a generation drive the same few trials (common random numbers), which are
//! drawn anew for the next. That prevents overfitting, but costs cannot be compared across
//! generations. So the mean of the search is evaluated now and then on a larger, fixed set of
//! trials.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use sidestep_fuzzy::{Backend, DeviceError, RuleBase};
use sidestep_types::Robot;
use sidestep_world::Course;

use crate::batch::{Batch, Candidate, Flaws, Report, Trial};
use crate::cost::training_limit_s;
use crate::strategy::Strategy;
use crate::{Genome, Tally};

/// The initial step size, in units of a gene, for a population of at least this many. A smaller one
/// averages out less noise, so its steps are shorter.
const FIRST_STEP: f64 = 0.7;
const FULL_POPULATION: f64 = 96.0;
/// The mean is evaluated after this many generations, which is half as much work as one.
const EVALUATE_EVERY: usize = 5;
/// The penalty for each multiple of the first program's length. Outputs whose terms overlap compile
/// to more, and are slower on a board and harder to read.
const LENGTH_PENALTY: f64 = 0.02;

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

/// A search for better rules.
pub struct Tuner<'a> {
    batch: Batch<'a>,
    genome: Genome,
    plan: Plan,
    strategy: Strategy,
    rng: ChaCha8Rng,
    fixed_trials: Vec<Trial>,
    best: (RuleBase, Tally),
    /// The length of the program that it began with.
    first_words: usize,
    pub(crate) generations: usize,
    evaluated: usize,
    /// The control ticks of all drives so far.
    pub(crate) ticks: u64,
}

impl<'a> Tuner<'a> {
    /// A search over `courses`, of which there is at least one.
    pub fn new(
        robot: &'a Robot,
        courses: &'a [Course],
        genome: Genome,
        plan: Plan,
        backend: Backend,
    ) -> Result<Self, DeviceError> {
        let first_step = FIRST_STEP * (plan.population as f64 / FULL_POPULATION).sqrt().min(1.0);
        let first = Candidate::new(&genome.start);
        let mut tuner = Self {
            batch: Batch::new(robot, courses, backend)?,
            strategy: Strategy::new(genome.genes(), plan.population, first_step),
            rng: ChaCha8Rng::seed_from_u64(plan.seed),
            fixed_trials: Vec::new(),
            best: (genome.start.clone(), Tally::default()),
            first_words: first.program().words().len(),
            generations: 0,
            evaluated: 0,
            ticks: 0,
            genome,
            plan,
        };
        let Plan { population, drives, ref flaws, .. } = tuner.plan;
        tuner.fixed_trials = tuner.draw((population * drives / 2).min(courses.len() * flaws.len()));
        tuner.best.1 = tuner.drive(&[first], &tuner.fixed_trials.clone())?[0];
        Ok(tuner)
    }

    /// Trials that repeat no course under the same conditions, for as long as that can be avoided.
    fn draw(&mut self, count: usize) -> Vec<Trial> {
        let (flaws, courses) = (&self.plan.flaws, self.batch.courses);
        let order =
            rand::seq::index::sample(&mut self.rng, courses.len(), count.min(courses.len()));
        let trial = |index: usize| {
            let (round, place) = (index / order.len(), index % order.len());
            let course = order.index(place);
            let limit_s = training_limit_s(self.batch.robot, &courses[course]);
            Trial {
                course: course as u32,
                seed: self.rng.random(),
                limit_s,
                arming_tick: 0,
                flaws: flaws[(round + place) % flaws.len()],
            }
        };
        (0..count).map(trial).collect()
    }

    fn drive(
        &mut self,
        candidates: &[Candidate],
        trials: &[Trial],
    ) -> Result<Vec<Tally>, DeviceError> {
        let reports = self.batch.run(candidates, &self.genome.bindings, trials)?;
        let courses = || trials.iter().map(|trial| &self.batch.courses[trial.course as usize]);
        let tally = |reports: &[Report]| Tally::of(self.batch.robot, courses().zip(reports));
        let tallies: Vec<Tally> = reports.chunks(trials.len()).map(tally).collect();
        self.ticks += tallies.iter().map(|tally| tally.ticks).sum::<u64>();
        Ok(tallies)
    }

    /// Tries one generation.
    pub fn step(&mut self) -> Result<(), DeviceError> {
        let (points, trials) = (self.strategy.ask(&mut self.rng), self.draw(self.plan.drives));
        let (genome, fits) = (&self.genome, self.plan.fits);
        let viable = points.par_iter().enumerate().filter_map(|(index, genes)| {
            decode(genome, fits, genes).map(|(_, candidate)| (index, candidate))
        });
        let (places, candidates): (Vec<usize>, Vec<Candidate>) = viable.unzip();
        let tallies = self.drive(&candidates, &trials)?;
        let mut costs = vec![f64::INFINITY; points.len()];
        for ((index, candidate), tally) in places.into_iter().zip(&candidates).zip(tallies) {
            let words = candidate.program().words().len();
            costs[index] = tally.cost() + LENGTH_PENALTY * words as f64 / self.first_words as f64;
        }
        self.strategy.tell(&costs);
        self.generations += 1;
        if self.generations.is_multiple_of(EVALUATE_EVERY) { self.evaluate_mean() } else { Ok(()) }
    }

    /// Makes sure that [`Self::best`] has taken account of the last generation.
    pub fn evaluate_mean(&mut self) -> Result<(), DeviceError> {
        if std::mem::replace(&mut self.evaluated, self.generations) != self.generations
            && let Some((rules, candidate)) =
                decode(&self.genome, self.plan.fits, &self.strategy.mean)
        {
            let tally = self.drive(&[candidate], &self.fixed_trials.clone())?[0];
            if tally.cost() < self.best.1.cost() {
                self.best = (rules, tally);
            }
        }
        Ok(())
    }

    /// The rules that have done best on the fixed trials, and how they did.
    pub fn best(&self) -> &(RuleBase, Tally) {
        &self.best
    }
}

/// The rules of `genes` and their program, if they are sound and fit.
fn decode(
    genome: &Genome,
    fits: fn(&[u32]) -> bool,
    genes: &[f64],
) -> Option<(RuleBase, Candidate)> {
    let rules = genome.decode(genes)?;
    let candidate = Candidate::new(&rules);
    let image: Vec<u32> = genome.bindings.image(&candidate.program()).collect();
    fits(&image).then_some((rules, candidate))
}
