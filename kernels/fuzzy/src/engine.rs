//! Batches of rows, on any back end.

use std::convert::Infallible;

#[cfg(feature = "cuda")]
use crate::cuda::{Cuda, Resident};
use crate::holds::Holds;
use crate::simd::Cpu;
use crate::sink::{Layout, Sink, Spare};
use crate::{Backend, Compiled, DeviceError, Estimate, Program, Rows, RuleBase, Simd};

/// The answers to a batch. Reuse one, and evaluation stops allocating.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Answers {
    /// Every output of the first row, then of the second, and so on.
    pub estimates: Vec<Estimate>,
    /// How many rules fired for each row.
    pub fired: Vec<u32>,
}

impl Answers {
    pub(crate) fn resize(&mut self, rows: usize, outputs: usize) {
        self.fired.resize(rows, 0);
        self.estimates.resize(rows * outputs, Estimate::default());
    }
}

/// A rule base that is ready to run on one back end.
pub struct Engine {
    compiled: Compiled,
    runner: Runner,
    holds: Holds,
    layout: Layout,
}

// Turning on `cuda` must not take these away from a crate that relies on them.
const _: () = {
    const fn is_shareable<T: Send + Sync>() {}
    is_shareable::<Engine>();
};

enum Runner {
    Reference(RuleBase),
    Cpu(Cpu),
    #[cfg(feature = "cuda")]
    Cuda(Box<Cuda>),
}

impl Engine {
    /// Compiles `rules`, and on the GPU also loads the kernel, so that no robot waits for it.
    ///
    /// # Errors
    /// If `backend` cannot run here. It never falls back to another.
    pub fn new(rules: &RuleBase, backend: Backend) -> Result<Self, DeviceError> {
        match backend {
            Backend::Reference => {
                Self::with_runner(rules, |rules, _| Ok(Runner::Reference(rules.clone())))
            }
            Backend::Cpu => Ok(Self::with_simd(rules, Simd::best())),
            #[cfg(feature = "cuda")]
            Backend::Cuda => Self::on_gpu(rules, 0),
            _ => Err(DeviceError::NotBuilt),
        }
    }

    /// The cuda back end, on the device that CUDA gives this number.
    ///
    /// # Errors
    /// If there is no such device, or no NVRTC.
    #[cfg(feature = "cuda")]
    pub fn on_gpu(rules: &RuleBase, ordinal: usize) -> Result<Self, DeviceError> {
        Self::with_runner(rules, |_, program| {
            Ok(Runner::Cuda(Box::new(Cuda::new(program, ordinal)?)))
        })
    }

    /// The cpu back end, held to one instruction set.
    #[doc(hidden)]
    pub fn with_simd(rules: &RuleBase, simd: Simd) -> Self {
        let Ok(engine) = Self::with_runner::<Infallible>(rules, |_, program| {
            Ok(Runner::Cpu(Cpu::new(program, simd)))
        });
        engine
    }

    fn with_runner<E>(
        rules: &RuleBase,
        make: impl FnOnce(&RuleBase, &Program) -> Result<Runner, E>,
    ) -> Result<Self, E> {
        let (holds, rules) = Holds::new(rules);
        let (inputs, outputs, compiled) =
            (rules.inputs().len(), rules.outputs().len(), rules.compile());
        let (runner, layout) =
            (make(&rules, &compiled.program())?, Layout { inputs, outputs, propagates_nan: false });
        Ok(Self { compiled, runner, holds, layout })
    }

    /// Has a row with NaN for an input get NaN for every answer, and leave any held answer as it was.
    /// Otherwise such an input has no grade in any term, and the rules that do not name it still fire.
    #[must_use]
    pub fn propagating_nan(mut self) -> Self {
        self.layout.propagates_nan = true;
        self
    }

    /// What it runs.
    pub fn program(&self) -> Program<'_> {
        self.compiled.program()
    }

    /// Where it runs.
    pub fn backend(&self) -> Backend {
        match self.runner {
            Runner::Reference(_) => Backend::Reference,
            Runner::Cpu(_) => Backend::Cpu,
            #[cfg(feature = "cuda")]
            Runner::Cuda(_) => Backend::Cuda,
        }
    }

    /// Evaluates `rows`, which holds every input of the first row, then of the second, and so on.
    ///
    /// Large batches on the cpu back end use the current `rayon` pool.
    ///
    /// # Errors
    /// If the GPU fails.
    ///
    /// # Panics
    /// If `rows` ends in the middle of a row.
    pub fn evaluate(&mut self, rows: &[f32], answers: &mut Answers) -> Result<(), DeviceError> {
        answers.resize(self.count(Rows::Single(rows)), self.layout.outputs);
        self.run(Rows::Single(rows), Sink::Whole(&mut answers.estimates, &mut answers.fired))?;
        self.holds.apply(self.layout, rows, &mut answers.estimates);
        Ok(())
    }

    /// Like [`Self::evaluate`], but it writes only each output's value, which moves far less data.
    ///
    /// # Errors
    /// If the GPU fails.
    ///
    /// # Panics
    /// If `rows` ends in the middle of a row, or `values` has not one place for each output of each row.
    pub fn evaluate_values(&mut self, rows: Rows, values: &mut [f32]) -> Result<(), DeviceError> {
        self.evaluate_part(rows, values.len(), Sink::Values(values))
    }

    /// Like [`Self::evaluate_values`], for the left and the right end of each output's interval.
    ///
    /// # Errors
    /// If the GPU fails.
    ///
    /// # Panics
    /// As that does.
    pub fn evaluate_intervals(
        &mut self,
        rows: Rows,
        ends: &mut [[f32; 2]],
    ) -> Result<(), DeviceError> {
        self.evaluate_part(rows, ends.len(), Sink::Intervals(ends))
    }

    fn evaluate_part(&mut self, rows: Rows, room: usize, sink: Sink) -> Result<(), DeviceError> {
        assert_eq!(
            room,
            self.count(rows) * self.layout.outputs,
            "each output of each row has a place"
        );
        if self.holds.is_empty() {
            return self.run(rows, sink);
        }
        let mut answers = Answers::default();
        self.evaluate(rows.single(&mut Vec::new()), &mut answers)?;
        sink.take(&answers.estimates, &answers.fired);
        Ok(())
    }

    /// Queues the evaluation of rows that are on this engine's GPU. It waits only if `batch` says so.
    ///
    /// The first batch of 262,144 rows or more compiles a kernel for this rule base alone, if it is small
    /// and plain. That takes a few seconds, unless an earlier run has cached it.
    ///
    /// # Errors
    /// If the back end is not cuda, an output holds its last answer, or the GPU fails.
    ///
    /// # Safety
    /// `batch` must be as its fields say, on this engine's device and in that device's primary context.
    /// Its memory must stay allocated, and be used by nothing else, until its stream has run the work.
    #[cfg(feature = "cuda")]
    #[allow(unsafe_code)]
    pub unsafe fn evaluate_resident(&mut self, batch: Resident) -> Result<(), DeviceError> {
        let Runner::Cuda(cuda) = &mut self.runner else {
            return Err(DeviceError::NotResident("the engine is not on the cuda back end"));
        };
        if !self.holds.is_empty() {
            return Err(DeviceError::NotResident("an output holds its last answer"));
        }
        // SAFETY: the caller has the same duties.
        unsafe { cuda.evaluate_resident(&self.compiled.program(), self.layout, batch) }
    }

    fn run(&mut self, rows: Rows, sink: Sink) -> Result<(), DeviceError> {
        let (program, layout) = (&self.compiled.program(), self.layout);
        match &mut self.runner {
            Runner::Reference(rules) => {
                sink.fill((rows, layout), &mut Spare::default(), |rows, estimates, fired| {
                    evaluate_reference(rules, rows, estimates, fired)
                })
            }
            Runner::Cpu(cpu) => cpu.evaluate(program, layout, rows, sink),
            #[cfg(feature = "cuda")]
            Runner::Cuda(cuda) => cuda.evaluate(program, layout, rows, sink)?,
        }
        Ok(())
    }

    /// Moves `rows` to where the back end computes, so that a benchmark can time it without copies.
    ///
    /// # Errors
    /// If the GPU fails, or has no room.
    ///
    /// # Panics
    /// If `rows` ends in the middle of a row.
    #[doc(hidden)]
    pub fn stage<'a>(&'a mut self, rows: &'a [f32]) -> Result<Staged<'a>, DeviceError> {
        let mut answers = Answers::default();
        answers.resize(self.count(Rows::Single(rows)), self.layout.outputs);
        #[cfg(feature = "cuda")]
        if let Runner::Cuda(cuda) = &mut self.runner {
            cuda.stage(&self.compiled.program(), self.layout, rows)?;
        }
        Ok(Staged { engine: self, rows, answers })
    }

    fn count(&self, rows: Rows) -> usize {
        assert!(
            rows.len().is_multiple_of(self.layout.inputs),
            "a row holds a value for each input"
        );
        rows.len() / self.layout.inputs
    }
}

/// A batch that stays in the back end's own memory.
#[doc(hidden)]
pub struct Staged<'a> {
    engine: &'a mut Engine,
    rows: &'a [f32],
    answers: Answers,
}

impl Staged<'_> {
    /// Evaluates the batch, and waits until that is done.
    ///
    /// # Errors
    /// If the GPU fails.
    pub fn run(&mut self) -> Result<(), DeviceError> {
        #[cfg(feature = "cuda")]
        if let Runner::Cuda(cuda) = &mut self.engine.runner {
            return cuda.run_staged(self.engine.layout, self.answers.fired.len());
        }
        self.engine.evaluate(self.rows, &mut self.answers)
    }

    /// The answers of the last [`Self::run`].
    ///
    /// # Errors
    /// If the GPU fails.
    pub fn answers(&mut self) -> Result<&Answers, DeviceError> {
        #[cfg(feature = "cuda")]
        if let Runner::Cuda(cuda) = &self.engine.runner {
            cuda.fetch_staged(&mut self.answers)?;
            self.engine.holds.apply(self.engine.layout, self.rows, &mut self.answers.estimates);
        }
        Ok(&self.answers)
    }
}

fn evaluate_reference(
    rules: &RuleBase,
    rows: &[f32],
    estimates: &mut [Estimate],
    fired: &mut [u32],
) {
    // A value is widened by way of its shortest decimal. An input of 0.3 then lies exactly on a
    // corner at 0.3, as it does in `f32`, instead of a little to one side of it.
    let widen = |x: &f32| x.to_string().parse::<f64>().expect("a printed float parses");
    let answers = estimates.chunks_mut(rules.outputs().len()).zip(fired);
    for (row, (estimates, fired)) in rows.chunks(rules.inputs().len()).zip(answers) {
        let exact;
        (exact, *fired) = rules.evaluate(&row.iter().map(widen).collect::<Vec<f64>>());
        for (estimate, Estimate { value, left, right }) in estimates.iter_mut().zip(exact) {
            *estimate = Estimate { value: value as f32, left: left as f32, right: right as f32 };
        }
    }
}
