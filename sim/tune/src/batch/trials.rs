//! Runs each of a set of rule bases on each of a set of trials.

use rayon::ThreadPool;
use sidestep_fuzzy::{Backend, Compiled, DeviceError, Engine, Program, RuleBase};
use sidestep_steer::{Bindings, Mapping, reach_m};
use sidestep_types::{Pose, Robot};
use sidestep_world::{Course, Outcome};

use crate::batch::cpu::Run;
use crate::batch::perception::Horizon;
use crate::batch::{Flaws, Meter};

/// One drive, but for its rules.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Trial {
    /// The index of its course.
    pub course: u32,
    /// The seed of its noise.
    pub seed: u32,
    /// The time allowed.
    pub limit_s: f32,
    /// The tick on which the robot is armed. Until then it only senses.
    pub arming_tick: u32,
    /// Its faults.
    pub flaws: Flaws,
}

/// How a drive went.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Report {
    /// How it ended. It has stopped if its odometry wrongly put it at the goal.
    pub outcome: Outcome,
    /// The control ticks that it took.
    pub ticks: u32,
    /// The time on the course's clock.
    pub time_s: f32,
    /// The nearest that it came to the goal. With no goal, that is infinite.
    pub nearest_m: f32,
    /// The net distance travelled, in straight segments of eight turning radii, so that neither
    /// oscillating nor circling counts.
    pub headway_m: f32,
    /// The sum over the ticks of the change in turn rate that was asked of the base, in rad/s.
    pub swerving: f32,
    /// Where it ended.
    pub pose: Pose,
}

impl Report {
    pub(crate) fn at(pose: Pose) -> Self {
        let (outcome, nearest_m) = (Outcome::Stopped, f32::INFINITY);
        Self { outcome, ticks: 0, time_s: 0.0, nearest_m, headway_m: 0.0, swerving: 0.0, pose }
    }
}

/// A rule base and its compiled program, for any number of batches.
pub struct Candidate {
    rules: RuleBase,
    compiled: Compiled,
}

impl Candidate {
    /// Compiles `rules`.
    pub fn new(rules: &RuleBase) -> Self {
        // An engine's last answer may have been for another sector.
        let rules = rules.clone().with_inference(|inference| inference.holds = false);
        let rules = rules.expect("they are no less valid");
        Self { compiled: rules.compile(), rules }
    }

    pub(super) fn engine(&self, backend: Backend) -> Result<Engine, DeviceError> {
        Engine::new(&self.rules, backend)
    }

    /// What a controller or a GPU runs.
    pub fn program(&self) -> Program<'_> {
        self.compiled.program()
    }
}

/// One robot and its courses, ready on one back end. It can run on several threads at once.
pub struct Batch<'a> {
    pub(crate) robot: &'a Robot,
    pub(crate) courses: &'a [Course],
    backend: Backend,
    has_dark: bool,
    #[cfg(feature = "cuda")]
    cuda: Option<crate::batch::cuda::Cuda>,
}

impl<'a> Batch<'a> {
    /// Makes `courses` ready for a valid `robot`.
    pub fn new(
        robot: &'a Robot,
        courses: &'a [Course],
        backend: Backend,
    ) -> Result<Self, DeviceError> {
        Ok(Self {
            robot,
            backend,
            has_dark: Horizon::has_dark(courses),
            #[cfg(feature = "cuda")]
            cuda: (backend == Backend::Cuda)
                .then(|| crate::batch::cuda::Cuda::new(courses))
                .transpose()?,
            courses,
        })
    }

    /// Drives all of `trials` by the first of `candidates`, then by the second, and so on. `bindings`
    /// fit each of those. The cpu back end uses the current `rayon` pool.
    ///
    /// # Panics
    /// If a trial names no course.
    pub fn run(
        &self,
        candidates: &[Candidate],
        bindings: &Bindings,
        trials: &[Trial],
    ) -> Result<Vec<Report>, DeviceError> {
        let all = trials.repeat(candidates.len());
        Ok(self
            .share_out(candidates, bindings, &all, (None, &Meter::default()))?
            .unwrap_or_default())
    }

    /// Likewise, but each candidate drives only its own equal share of `trials`, in order. There are no
    /// reports if `meter` ends it. The cpu back end uses `pool`, if there is one.
    pub fn share_out(
        &self,
        candidates: &[Candidate],
        bindings: &Bindings,
        trials: &[Trial],
        (pool, meter): (Option<&ThreadPool>, &Meter),
    ) -> Result<Option<Vec<Report>>, DeviceError> {
        assert!(trials.iter().all(|trial| (trial.course as usize) < self.courses.len()));
        if trials.is_empty() {
            return Ok((!meter.has_ended()).then(Vec::new));
        }
        assert!(trials.len().is_multiple_of(candidates.len()));
        let programs: Vec<Program> = candidates.iter().map(Candidate::program).collect();
        let mapped_m = Mapping::of(self.robot).horizon_m(bindings.controls());
        let horizon = Horizon {
            rules_m: programs
                .iter()
                .map(|program| reach_m(program, bindings))
                .fold(mapped_m, f32::max),
            noise_m: trials.iter().map(|trial| trial.flaws.range_noise_m).fold(0.0, f32::max),
            has_dark: self.has_dark,
        };
        #[cfg(feature = "cuda")]
        if let Some(cuda) = &self.cuda {
            return cuda.run(self.robot, horizon, (&programs, bindings), trials, meter);
        }
        let (backend, programs) = (self.backend, &programs);
        let run =
            Run { batch: self, backend, candidates, programs, bindings, trials, horizon, meter };
        pool.map_or_else(|| run.reports(), |pool| pool.install(|| run.reports()))
    }
}
