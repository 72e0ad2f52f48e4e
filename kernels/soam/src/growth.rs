//! A whole reconstruction: stretches of rounds, the convergence test, and restarts.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sidestep_device::{Backend, DeviceError, Progress, Workload};

use crate::cpu::{Cpu, Finder, Index, Scan};
use crate::engine::{Effort, Engine, Stretch};
use crate::net::{State, Unit, drop_idle};
use crate::repair::notch;
use crate::rules::Rules;
use crate::signals::{SIZE, Signals};
use crate::tidy::tidy;
use crate::{Census, Form, GrowthError, Mesh, Settings, Topology, topology};

/// The threshold starts at this unless it is given, and may fall to this share of its start.
const DEFAULT_SPACING: f32 = 40.0;
const DEFAULT_CURVE_SPACING: f32 = 5.0;
const FINEST_SHARE: f32 = 0.01;
/// It stays above a cloud's gaps, or each point would get a unit and no edge would form.
const FINEST_IN_GAPS: f32 = 1.5;
const MIN_SPACING: f32 = SIZE / 2048.0;
/// A stretch has about this many signals for each unit, or twice that.
const ROUNDS: u32 = 32;
/// The sequential forms are slow for each signal, and must still report progress often.
const MAX_SINGLE_SIGNALS: u32 = 1 << 16;
const MAX_UNITS: usize = 1 << 18;
/// An attempt's default budget of signals is the larger of these.
const MIN_BUDGET: u64 = 5_000_000;
const BUDGET_PER_UNIT: u64 = 4_000;
/// The fresh signals on which a finished net is tested, and the maximum that may ask for a change.
const TRIALS: u64 = 4096;
const MAX_TRIAL_CHANGES: usize = 40;
/// About how long the processor takes for each unit that it grows.
const TIME_PER_UNIT: Duration = Duration::from_micros(300);

/// Why a reconstruction ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// The net is a manifold of the shape that was asked for, and covers the input.
    Converged(Topology),
    /// Every attempt used up its signals.
    Spent,
    /// The net reached the maximum number of units.
    TooLarge,
    /// It was stopped.
    Interrupted,
}

/// The finished net, or else the attempt that came nearest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// Its units and faces, or lines, in the input's coordinates.
    pub mesh: Mesh,
    /// The states of those units.
    pub census: Census,
    /// The vertices whose states do not suit the shape.
    pub faults: Vec<u32>,
    /// Whether it is finished.
    pub ending: Ending,
    /// How many attempts were begun.
    pub attempts: u32,
    /// The work of them all.
    pub effort: Effort,
}

/// A reconstruction under way. Its progress counts signals, and its figure is the share of the
/// units whose neighbourhoods are still wrong.
pub struct Growth {
    settings: Settings,
    signals: Signals,
    rules: Rules,
    backend: Backend,
    may_move_to_gpu: bool,
    engine: Box<dyn Engine>,
    units: Vec<Unit>,
    /// The best net of the attempts that failed.
    best: Option<Vec<Unit>>,
    attempts: u32,
    /// How many signals had been drawn when this attempt began.
    attempt_began: u64,
    effort: Effort,
    ending: Ending,
}

impl Growth {
    /// With no `backend` it starts on the processor, and moves to a GPU if the net grows large.
    pub fn new(
        input: Mesh,
        settings: Settings,
        backend: Option<Backend>,
    ) -> Result<Self, GrowthError> {
        let signals = Signals::new(input, settings.seed)?;
        let usual = if settings.shape.is_curve() { DEFAULT_CURVE_SPACING } else { DEFAULT_SPACING };
        let coarsest = settings.spacing.map_or(usual, |spacing| spacing / signals.scale);
        if !(MIN_SPACING..=SIZE).contains(&coarsest) {
            let [least, most] = [MIN_SPACING, SIZE].map(|length| length * signals.scale);
            return Err(GrowthError::Spacing { least, most });
        }
        if settings.attempts == 0 || settings.signals == Some(0) {
            return Err(GrowthError::Budget);
        }
        if backend == Some(Backend::Cuda) && settings.form != Form::MultiSignal {
            return Err(GrowthError::SequentialOnCuda);
        }
        let finest = (FINEST_IN_GAPS * signals.gap()).clamp(FINEST_SHARE * coarsest, coarsest);
        let may_move_to_gpu = backend.is_none() && settings.form == Form::MultiSignal;
        let backend = backend.unwrap_or(Backend::Cpu);
        let mut growth = Self {
            settings,
            rules: Rules { shape: settings.shape, coarsest, finest },
            engine: engine(settings.form, backend, &signals)?,
            signals,
            backend,
            may_move_to_gpu,
            units: Vec::new(),
            best: None,
            attempts: 0,
            attempt_began: 0,
            effort: Effort::default(),
            ending: Ending::Interrupted,
        };
        growth.begin_attempt();
        Ok(growth)
    }

    /// Keeps the net, and grows it further in another form or on another back end.
    pub fn go_on_as(&mut self, form: Form, backend: Backend) -> Result<(), DeviceError> {
        self.engine = engine(form, backend, &self.signals)?;
        (self.settings.form, self.backend, self.may_move_to_gpu) = (form, backend, false);
        Ok(())
    }

    /// How many units the net has.
    pub fn units(&self) -> usize {
        self.units.len()
    }

    /// The attempt that it is on, from 1.
    pub fn attempt(&self) -> u32 {
        self.attempts
    }

    /// The work so far.
    pub fn effort(&self) -> Effort {
        self.effort
    }

    fn begin_attempt(&mut self) {
        (self.attempts, self.attempt_began) = (self.attempts + 1, self.effort.signals);
        let places = (0..3).map(|at| self.signals.draw(self.effort.signals + at));
        self.units = places.map(|place| Unit::new(place, self.rules.coarsest)).collect();
        self.effort.signals += 3;
    }

    fn unsuited_share(&self, units: &[Unit]) -> f64 {
        let unsuited = units.iter().filter(|unit| !unit.state.suits(self.rules.shape));
        unsuited.count() as f64 / units.len() as f64
    }

    fn keep_the_best(&mut self) {
        let nets = self.best.take().into_iter().chain([std::mem::take(&mut self.units)]);
        self.best = nets.min_by(|a, b| self.unsuited_share(a).total_cmp(&self.unsuited_share(b)));
    }

    fn budget(&self) -> u64 {
        self.settings.signals.unwrap_or(MIN_BUDGET.max(BUDGET_PER_UNIT * self.units.len() as u64))
    }

    fn run_stretch(&mut self) -> Result<u64, DeviceError> {
        let above_units = (self.units.len() as u32 + 1).next_power_of_two();
        let (rounds, width) = match self.settings.form {
            Form::MultiSignal => (ROUNDS, above_units),
            _ => ((ROUNDS * above_units).min(MAX_SINGLE_SIGNALS), 1),
        };
        let (signals, rules, first) = (&self.signals, self.rules, self.effort.signals);
        let room = (2 * above_units as usize).min(MAX_UNITS);
        let stretch = Stretch { signals, rules, first, rounds, width, room };
        let effort = self.engine.run(&mut self.units, &stretch)?;
        self.effort += effort;
        Ok(effort.signals)
    }

    fn is_finished(&mut self) -> bool {
        // Where rims are allowed, a notch is part of a hole that is still closing.
        let is_done =
            |unit: &Unit| unit.state.suits(self.rules.shape) && notch(&self.units, unit).is_none();
        self.units.iter().all(is_done) && self.covers_the_input()
    }

    /// A young net can be a manifold by chance, before it has reached all of the input.
    fn covers_the_input(&mut self) -> bool {
        let (index, first) = (Index::new(&self.units), self.effort.signals);
        self.effort.signals += TRIALS;
        let signals = (first..first + TRIALS).map(|number| self.signals.draw(number));
        let wins = signals.map(|it| self.rules.plan(&self.units, it, index.nearest(it)));
        wins.filter(|win| win.joins || win.splits).count() <= MAX_TRIAL_CHANGES
    }

    fn drop_idle_units(&mut self, signals: u64) {
        let before = self.units.len();
        drop_idle(&mut self.units, signals);
        if self.units.len() < before {
            for index in 0..self.units.len() {
                self.units[index].state =
                    State::of(&self.units[index], &self.units, self.rules.shape);
            }
        }
    }

    /// Runs a stretch, and says if that was the last.
    fn advance(&mut self) -> Result<Option<Ending>, DeviceError> {
        let signals = self.run_stretch()?;
        let is_finished = self.is_finished();
        if is_finished && self.rules.shape.is_curve() && self.rules.shape.is_open() {
            tidy(&mut self.units, &self.signals, self.rules.shape, self.rules.coarsest);
        }
        // A surface with only one side has no genus, and will not change any more.
        if is_finished && let Some(found) = topology::read(&self.units, self.rules.shape).1 {
            return Ok(Some(Ending::Converged(found)));
        }
        self.drop_idle_units(signals);
        if self.units.len() == MAX_UNITS {
            return Ok(Some(Ending::TooLarge));
        }
        if is_finished || self.effort.signals - self.attempt_began >= self.budget() {
            if self.attempts == self.settings.attempts {
                return Ok(Some(Ending::Spent));
            }
            self.keep_the_best();
            self.begin_attempt();
        }
        Ok(None)
    }
}

#[cfg_attr(not(feature = "cuda"), expect(unused_variables))]
fn engine(form: Form, backend: Backend, signals: &Signals) -> Result<Box<dyn Engine>, DeviceError> {
    let is_reference = backend == Backend::Reference;
    Ok(match (form, backend) {
        #[cfg(feature = "cuda")]
        (_, Backend::Cuda) => Box::new(crate::cuda::Cuda::open(signals)?),
        #[cfg(not(feature = "cuda"))]
        (_, Backend::Cuda) => return Err(DeviceError::NotBuilt),
        (Form::Sequential, _) | (Form::MultiSignal, Backend::Reference) => {
            Cpu::<Scan>::new(is_reference)
        }
        _ => Cpu::<Index>::new(is_reference),
    })
}

impl Workload for Growth {
    type Output = (Outcome, Backend);

    fn step(&mut self) -> Result<ControlFlow<(), Progress>, DeviceError> {
        let on_cpu = TIME_PER_UNIT * self.units.len() as u32;
        if self.may_move_to_gpu && Backend::for_work(on_cpu) == Backend::Cuda {
            self.go_on_as(Form::MultiSignal, Backend::Cuda)?;
        }
        let (began, ending) = (Instant::now(), self.advance()?);
        self.effort.total += began.elapsed();
        if let Some(ending) = ending {
            self.ending = ending;
            return Ok(ControlFlow::Break(()));
        }
        let figure = Some(self.unsuited_share(&self.units));
        Ok(ControlFlow::Continue(Progress { done: self.effort.signals, total: None, figure }))
    }

    fn finish(mut self) -> Result<Self::Output, DeviceError> {
        if !matches!(self.ending, Ending::Converged(_)) {
            self.keep_the_best();
            self.units = self.best.take().expect("one was kept");
        }
        let Self { signals, units, rules, ending, attempts, effort, backend, .. } = self;
        let mesh = signals.unscaled(topology::read(&units, rules.shape).0);
        let faults = (0..).zip(&units).filter(|(_, unit)| !unit.state.suits(rules.shape));
        let (census, faults) = (Census::of(&units), faults.map(|(index, _)| index).collect());
        Ok((Outcome { mesh, census, faults, ending, attempts, effort }, backend))
    }
}
