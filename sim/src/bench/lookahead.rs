//! Times whole ticks of the look-ahead pilot, once its rollouts agree on each back end.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;
use sidestep_data::report::{Report, rounded};
use sidestep_formats::SteeringRules;
use sidestep_fuzzy::{Backend, DeviceError};
use sidestep_pilot::{Effort, Memory, Method, Plan, Planner, Rulebook};
use sidestep_protocol::{PilotKind, Reading, Robot};
use sidestep_world::{Course, episode_seed, generate_thicket};

use crate::runner::Drive;
use crate::{Conditions, Outcome};

/// The reference is slow, so it checks at most this many rollouts.
const REFERENCE_ROLLOUTS: usize = 64;
/// Its rounding differs, which can tip a rollout onto another path. So only this share of the
/// costs must be within this of its own.
const AGREEING_SHARE: f64 = 0.75;
const TOLERANCE_M: f32 = 0.01;
/// A drive that is checked needs only to last until its first rollouts.
const CHECKED_TICKS: f32 = 5.0;

/// Notes how long each tick with rollouts takes, and what those of the first cost.
struct Stopwatch {
    rulebook: Rulebook,
    times: Vec<Duration>,
    first_costs_m: Vec<f32>,
}

impl Stopwatch {
    fn new(rules: &SteeringRules, backend: Backend, rollouts: usize, steps: u32) -> Result<Self> {
        let method = Method::Lookahead(Effort { rollouts: Some(rollouts), steps });
        let rulebook = Rulebook::with_method(rules, backend, method)?;
        Ok(Self { rulebook, times: Vec::new(), first_costs_m: Vec::new() })
    }
}

impl Planner for Stopwatch {
    fn plan(&mut self, memory: &mut Memory, reading: &Reading) -> Result<Plan, DeviceError> {
        let began = Instant::now();
        let plan = self.rulebook.plan(memory, reading)?;
        if plan.rollouts > 0 {
            self.times.push(began.elapsed());
            if self.first_costs_m.is_empty() {
                self.first_costs_m = self.rulebook.costs_m().collect();
            }
        }
        Ok(plan)
    }

    fn keeps_a_map(&self) -> bool {
        self.rulebook.keeps_a_map()
    }
}

/// Checks the first tick of `course` on `backend` against other back ends, and says how.
fn check(
    [all, steps]: [u32; 2],
    (drive, rules): (&Drive, &SteeringRules),
    mut course: Course,
    backend: Backend,
) -> Result<String> {
    course.judging.timeout_s = CHECKED_TICKS * drive.robot.tick_s();
    let costs_m = |backend: Backend, rollouts: usize| -> Result<Vec<f32>> {
        let mut stopwatch = Stopwatch::new(rules, backend, rollouts, steps)?;
        drive.run(&course, 0, &mut stopwatch, |_| {})?;
        Ok(stopwatch.first_costs_m)
    };
    let all = all as usize;
    let few = all.min(REFERENCE_ROLLOUTS);
    let on_cpu = costs_m(Backend::Cpu, if backend == Backend::Cuda { all } else { few })?;
    let exact = costs_m(Backend::Reference, few)?;
    let is_close = |&(exact, got): &(&f32, &f32)| (exact - got).abs() <= TOLERANCE_M;
    let agreeing = exact.iter().zip(&on_cpu).filter(is_close).count();
    ensure!(
        agreeing as f64 >= AGREEING_SHARE * few as f64,
        "only {agreeing} of {few} rollouts cost what they do with the reference's inference"
    );
    let text = format!("{agreeing} of {few} costs are within {TOLERANCE_M} m of the reference's");
    if backend != Backend::Cuda {
        return Ok(text);
    }
    ensure!(costs_m(backend, all)? == on_cpu, "the GPU's rollouts differ from the processor's");
    Ok(format!("{text}, and all {all} equal the processor's"))
}

/// Times at least `ticks` ticks in generated thickets, each with these rollouts and steps.
pub fn lookahead(
    (robot, rules): (Robot, SteeringRules),
    size @ [rollouts, steps]: [u32; 2],
    ticks: u32,
    (backend, seed): (Backend, u64),
) -> Result<Report> {
    let (onboard, pilot) = (rules.onboard_image(), PilotKind::Host);
    let drive = Drive::new(robot, onboard, pilot, Conditions::CLEAN);
    let course = |index: usize| {
        let (seed, footprint) = (episode_seed(seed, index), drive.robot.footprint);
        generate_thicket(seed, footprint.turning_radius()).into_course(footprint, false, seed)
    };
    let mut stopwatch = Stopwatch::new(&rules, backend, rollouts as usize, steps)?;
    let checked = check(size, (&drive, &rules), course(0)?, backend)?;

    let (mut drives, mut reached) = (0, 0);
    while stopwatch.times.len() < ticks as usize {
        let summary = drive.run(&course(drives)?, seed, &mut stopwatch, |_| {})?;
        ensure!(!stopwatch.times.is_empty(), "the robot could not be armed, so nothing was timed");
        (drives, reached) =
            (drives + 1, reached + usize::from(summary.outcome == Outcome::Reached));
    }
    let mut times = stopwatch.times;
    times.sort();
    let [p50, p99, max] = [0.5, 0.99, 1.0].map(|share| {
        1e3 * times[(share * (times.len() - 1) as f64).round() as usize].as_secs_f64()
    });
    let json = json!({
        "backend": backend.to_string(),
        "rollouts": rollouts,
        "steps": steps,
        "ticks": times.len(),
        "episodes": drives,
        "reached": reached,
        "tick_ms_p50": rounded(p50),
        "tick_ms_p99": rounded(p99),
        "tick_ms_max": rounded(max),
    });
    let text = format!(
        "{rollouts} rollouts of {steps} steps on {backend}, with the map and the search:\n  \
         a tick     {p50:.2} ms at the median, {p99:.2} ms at p99, {max:.2} ms at most\n  \
         timed      {} ticks of {drives} drives, of which {reached} reached the goal\n  \
         checked    {checked}\n",
        times.len()
    );
    Ok(Report::new(json, text))
}
