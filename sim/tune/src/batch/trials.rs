//! Runs each of a set of rule bases on each of a set of trials.

use rayon::prelude::*;
use sidestep_fuzzy::{Backend, Compiled, DeviceError, Program, RuleBase};
use sidestep_steer::{Bindings, QueryEngine, reach_m};
use sidestep_types::{Pose, Robot};
use sidestep_world::{Course, Outcome, Surface};

use crate::batch::Flaws;
use crate::batch::drive::Driver;
use crate::batch::perception::Horizon;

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

    /// What a controller or a GPU runs.
    pub fn program(&self) -> Program<'_> {
        self.compiled.program()
    }
}

/// One robot and its courses, ready on one back end.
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
            has_dark: courses
                .iter()
                .any(|it| it.world.has_surface(|it| matches!(it, Surface::Dark(_)))),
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
        &mut self,
        candidates: &[Candidate],
        bindings: &Bindings,
        trials: &[Trial],
    ) -> Result<Vec<Report>, DeviceError> {
        assert!(trials.iter().all(|trial| (trial.course as usize) < self.courses.len()));
        let programs: Vec<Program> = candidates.iter().map(Candidate::program).collect();
        let horizon = Horizon {
            rules_m: programs.iter().map(|program| reach_m(program, bindings)).fold(0.0, f32::max),
            noise_m: trials.iter().map(|trial| trial.flaws.range_noise_m).fold(0.0, f32::max),
            loses_beams: self.has_dark || trials.iter().any(|trial| trial.flaws.is_real),
        };
        #[cfg(feature = "cuda")]
        if let Some(cuda) = &mut self.cuda {
            return cuda.run(self.robot, horizon, &programs, bindings, trials);
        }
        let (robot, courses, backend) = (self.robot, self.courses, self.backend);
        let drive = |index: usize| {
            let (which, trial) = (index / trials.len(), &trials[index % trials.len()]);
            let (program, engine) =
                (candidates[which].program(), QueryEngine::new(&candidates[which].rules, backend)?);
            Driver { robot, bindings, horizon, program, engine }
                .drive(&courses[trial.course as usize], trial)
        };
        (0..candidates.len() * trials.len()).into_par_iter().with_max_len(1).map(drive).collect()
    }
}
