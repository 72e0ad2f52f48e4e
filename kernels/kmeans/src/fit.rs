//! A fit from its first centre to its last run, in bounded steps.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use sidestep_device::{Backend, DeviceError, Progress, Workload};

use crate::cpu::Cpu;
use crate::engine::{BLOCK, Lloyd, Weights};
use crate::reference::Reference;
use crate::seeding::{HostWeights, next_centre};
use crate::{FitError, Points, Settings, Start};

/// How one run went.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// Its k.
    pub clusters: usize,
    /// The sum of the squared distances from each point to its centre.
    pub inertia: f64,
    /// Its passes over the points. The pass that finds it converged counts, but not one that only
    /// labels the points after the limit.
    pub iterations: u32,
    /// Whether it met the tolerance.
    pub is_converged: bool,
}

/// What a fit found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clusters {
    /// Every run, in order.
    pub runs: Vec<Run>,
    /// The first of those with the lowest inertia, to which the centres and the labels belong.
    pub best: Run,
    /// One row after another.
    pub centres: Vec<f64>,
    /// The number of each point's centre.
    pub labels: Vec<u32>,
    /// Whether every run was made.
    pub is_complete: bool,
    /// How many passes over the points there were in all.
    pub passes: u64,
    /// How long those took.
    pub pass_time: Duration,
    /// How much of that was spent in kernels, on a GPU.
    pub kernel_time: Option<Duration>,
}

impl Clusters {
    /// How many points each centre has.
    pub fn sizes(&self) -> Vec<u64> {
        let mut sizes = vec![0; self.best.clusters];
        self.labels.iter().for_each(|&label| sizes[label as usize] += 1);
        sizes
    }
}

enum Stage {
    /// These points have been chosen as centres so far.
    Seeding(Vec<usize>),
    /// Pass number `pass` has reached the point `next`, and has changed `moved` labels.
    Passing { pass: u32, next: usize, moved: u64 },
}

/// A fit that is under way. Its progress is in passes, and its figure is the share of the points
/// that the last one moved. It gives nothing if it is ended before its first pass is over.
pub struct Fit<'a> {
    points: &'a Points<'a>,
    settings: Settings,
    /// The k of each run.
    plan: Vec<usize>,
    lloyd: Box<dyn Lloyd + 'a>,
    weights: Box<dyn Weights + 'a>,
    rng: ChaCha8Rng,
    stage: Stage,
    runs: Vec<Run>,
    best: Option<(Run, Vec<f64>, Vec<u32>)>,
    progress: Progress,
    pass_time: Duration,
}

impl<'a> Fit<'a> {
    /// Checks `settings`, and prepares `points` on `backend`.
    pub fn new(
        points: &'a Points,
        settings: &Settings,
        backend: Backend,
    ) -> Result<Self, FitError> {
        let plan = settings.plan(points)?;
        let on_host = Box::new(HostWeights::new(points));
        let (lloyd, weights): (Box<dyn Lloyd>, Box<dyn Weights>) = match backend {
            Backend::Reference => (Box::new(Reference::new(points)), on_host),
            Backend::Cpu => (Box::new(Cpu::new(points)), on_host),
            #[cfg(feature = "cuda")]
            Backend::Cuda => crate::cuda::open(points)?,
            _ => return Err(DeviceError::NotBuilt.into()),
        };
        Ok(Self {
            points,
            settings: settings.clone(),
            plan,
            lloyd,
            weights,
            rng: ChaCha8Rng::seed_from_u64(settings.seed),
            stage: Stage::Seeding(Vec::new()),
            runs: Vec::new(),
            best: None,
            progress: Progress::default(),
            pass_time: Duration::ZERO,
        })
    }

    /// Chooses a centre or all of them, and begins the run once it has enough.
    fn seed(&mut self, mut chosen: Vec<usize>, clusters: usize) -> Result<Stage, DeviceError> {
        match self.settings.start {
            Start::First => {
                let first = self.runs.len() % self.settings.runs as usize * clusters;
                chosen.extend((first..first + clusters).map(|at| at % self.points.len()));
            }
            Start::Spread => {
                let weights = self.weights.as_mut();
                chosen.push(next_centre(&chosen, self.points, clusters, weights, &mut self.rng)?);
            }
        }
        if chosen.len() < clusters {
            return Ok(Stage::Seeding(chosen));
        }
        let centres = self.points.widened(&chosen);
        self.timed(|lloyd| lloyd.begin(centres))?;
        Ok(Stage::Passing { pass: 1, next: 0, moved: 0 })
    }

    /// Does a part of a pass. After the last, it ends the run or moves the centres.
    fn pass(&mut self, pass: u32, next: usize, moved: u64) -> Result<Stage, DeviceError> {
        let terms = (BLOCK * self.points.columns()) as u64 * self.plan[self.runs.len()] as u64;
        let blocks = (self.lloyd.terms_per_step() / terms).max(1) as usize;
        let end = self.points.len().min(blocks.saturating_mul(BLOCK).saturating_add(next));
        let moved = moved + self.timed(|lloyd| lloyd.assign(next..end))?;
        if end < self.points.len() {
            return Ok(Stage::Passing { pass, next: end, moved });
        }
        let share = moved as f64 / self.points.len() as f64;
        self.progress = Progress { done: self.progress.done + 1, total: None, figure: Some(share) };
        let is_converged = pass > 1 && share <= self.settings.tolerance;
        if is_converged || pass > self.settings.most_iterations {
            self.end_run(pass.min(self.settings.most_iterations), is_converged)?;
            return Ok(Stage::Seeding(Vec::new()));
        }
        self.timed(|lloyd| lloyd.update())?;
        Ok(Stage::Passing { pass: pass.saturating_add(1), next: 0, moved: 0 })
    }

    fn timed<T>(&mut self, work: impl FnOnce(&mut dyn Lloyd) -> T) -> T {
        let (began, result) = (Instant::now(), work(self.lloyd.as_mut()));
        self.pass_time += began.elapsed();
        result
    }

    fn end_run(&mut self, iterations: u32, is_converged: bool) -> Result<(), DeviceError> {
        let (centres, labels) = self.lloyd.end()?;
        let (clusters, inertia) =
            (self.plan[self.runs.len()], self.points.inertia(&centres, &labels));
        let run = Run { clusters, inertia, iterations, is_converged };
        self.runs.push(run);
        if self.best.as_ref().is_none_or(|(best, ..)| inertia < best.inertia * (1.0 - 1e-12)) {
            self.best = Some((run, centres, labels));
        }
        Ok(())
    }
}

impl Workload for Fit<'_> {
    type Output = Option<Clusters>;

    fn step(&mut self) -> Result<ControlFlow<(), Progress>, DeviceError> {
        let Some(&clusters) = self.plan.get(self.runs.len()) else {
            return Ok(ControlFlow::Break(()));
        };
        self.stage = match std::mem::replace(&mut self.stage, Stage::Seeding(Vec::new())) {
            Stage::Seeding(chosen) => self.seed(chosen, clusters)?,
            Stage::Passing { pass, next, moved } => self.pass(pass, next, moved)?,
        };
        Ok(ControlFlow::Continue(self.progress))
    }

    fn finish(mut self) -> Result<Option<Clusters>, DeviceError> {
        let is_complete = self.runs.len() == self.plan.len();
        if let Stage::Passing { pass: pass @ 2.., .. } = self.stage {
            self.end_run(pass - 1, false)?;
        }
        Ok(self.best.map(|(best, centres, labels)| Clusters {
            runs: self.runs,
            best,
            centres,
            labels,
            is_complete,
            passes: self.progress.done,
            pass_time: self.pass_time,
            kernel_time: self.lloyd.kernel_time(),
        }))
    }
}
