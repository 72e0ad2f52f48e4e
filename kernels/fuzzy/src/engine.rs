//! Batches of rows, on any back end.

use crate::holds::Holds;
use crate::simd::Cpu;
use crate::{Backend, Compiled, DeviceError, Estimate, RuleBase, Simd};

/// The answers to a batch. Reuse one, and evaluation stops allocating.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Answers {
    /// Every output of the first row, then of the second, and so on.
    pub estimates: Vec<Estimate>,
    /// How many rules fired for each row.
    pub fired: Vec<u32>,
}

/// A rule base that is ready to run on one back end.
pub struct Engine {
    compiled: Compiled,
    runner: Runner,
    holds: Holds,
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
    Cuda(Box<crate::cuda::Cuda>),
}

impl Engine {
    /// Compiles `rules`, and on the GPU also loads the kernel, so that no robot waits for it.
    ///
    /// # Errors
    /// If `backend` cannot run here. It never falls back to another.
    pub fn new(rules: &RuleBase, backend: Backend) -> Result<Self, DeviceError> {
        let (holds, rules) = Holds::new(rules);
        let compiled = rules.compile();
        let runner = match backend {
            Backend::Reference => Runner::Reference(rules.into_owned()),
            Backend::Cpu => Runner::Cpu(Cpu::new(&compiled.program(), Simd::best())),
            #[cfg(feature = "cuda")]
            Backend::Cuda => Runner::Cuda(Box::new(crate::cuda::Cuda::new(&compiled.program())?)),
            _ => return Err(DeviceError::NotBuilt),
        };
        Ok(Self { compiled, runner, holds })
    }

    /// The cpu back end, held to one instruction set.
    #[doc(hidden)]
    pub fn with_simd(rules: &RuleBase, simd: Simd) -> Self {
        let (holds, rules) = Holds::new(rules);
        let compiled = rules.compile();
        Self { runner: Runner::Cpu(Cpu::new(&compiled.program(), simd)), compiled, holds }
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
        self.make_room(rows, answers);
        let Answers { estimates, fired } = answers;
        match &mut self.runner {
            Runner::Reference(rules) => evaluate_reference(rules, rows, estimates, fired),
            Runner::Cpu(cpu) => cpu.evaluate(&self.compiled.program(), rows, estimates, fired),
            #[cfg(feature = "cuda")]
            Runner::Cuda(cuda) => cuda.evaluate(rows, estimates, fired)?,
        }
        self.holds.apply(estimates);
        Ok(())
    }

    /// Moves `rows` to where the back end computes, so that a benchmark can time it without copies.
    ///
    /// On the GPU, a small rule base of plain rules and straight-sided outputs also gets a kernel
    /// of its own, which takes a few seconds to compile the first time.
    ///
    /// # Errors
    /// If the GPU fails, or has no room.
    ///
    /// # Panics
    /// If `rows` ends in the middle of a row.
    #[doc(hidden)]
    pub fn stage<'a>(&'a mut self, rows: &'a [f32]) -> Result<Staged<'a>, DeviceError> {
        let mut answers = Answers::default();
        self.make_room(rows, &mut answers);
        #[cfg(feature = "cuda")]
        if let Runner::Cuda(cuda) = &mut self.runner {
            cuda.batch.specialise(&self.compiled.program())?;
            cuda.batch.upload(rows)?;
        }
        Ok(Staged { engine: self, rows, answers })
    }

    fn make_room(&self, rows: &[f32], answers: &mut Answers) {
        let program = self.compiled.program();
        assert!(
            rows.len().is_multiple_of(program.input_count()),
            "a row holds a value for each input"
        );
        answers.fired.resize(rows.len() / program.input_count(), 0);
        answers.estimates.resize(answers.fired.len() * program.output_count(), Estimate::default());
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
            return cuda.batch.run(self.answers.fired.len());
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
            cuda.batch.download(&mut self.answers.estimates, &mut self.answers.fired)?;
            self.engine.holds.apply(&mut self.answers.estimates);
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
