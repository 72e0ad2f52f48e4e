//! Shadow mode for a rule base: the commands that it would give a robot that does not obey it.
//!
//! One scan's rows fill only some of the SIMD lanes, and are not worth a trip to a GPU. But the
//! next scan's rows depend on this one's answer, which may change the side on which the policy
//! passes obstacles. So the scans ahead are evaluated speculatively, as if that side stayed, and
//! again if it does not.

use std::collections::VecDeque;

use sidestep_formats::SteeringRules;
use sidestep_fuzzy::{Answers, Backend, Compiled, DeviceError, Engine};
use sidestep_protocol::{Point, Pose, Robot, Senses, Twist};
use sidestep_steer::{Bindings, Effect, Fusion, Outlook, Policy, Query, Situation};

use super::row_cache::RowCache;

/// On the processor, a batch takes scans until it has this many uncached rows. A longer one would
/// fill the lanes better, but wastes more whenever the side changes.
const CPU_ROWS: usize = 64;

/// What a scan showed, and the goal in the robot's frame.
pub(super) type Scene<'a> = (Senses<'a>, Point);

/// One rule base's answer to one scan.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Decision {
    /// The fused turn away from obstacles, if the rules give one.
    pub deviation_rad: Option<f32>,
    /// The command that the host pilot would send.
    pub command: Twist,
    /// Whether that is a stop because no rule fired.
    pub is_unfired: bool,
    pub outlook: Outlook,
}

/// The host pilot's policy, by one rule base.
pub(crate) struct ShadowPilot {
    compiled: Compiled,
    bindings: Bindings,
    cache: RowCache,
    policy: Policy,
    /// A batch takes scans until it has this many uncached rows.
    batch_rows: usize,
}

impl ShadowPilot {
    pub fn new(
        rules: &SteeringRules,
        robot: &Robot,
        backend: Backend,
    ) -> Result<Self, DeviceError> {
        let (compiled, (rules, bindings)) = (rules.compiled().clone(), rules.parts());
        let (inputs, outputs) = (rules.inputs().len(), rules.outputs().len());
        Ok(Self {
            compiled,
            bindings: bindings.clone(),
            cache: RowCache::new(Engine::new(rules, backend)?, inputs, outputs),
            policy: Policy::new(robot),
            batch_rows: match backend {
                Backend::Cpu => CPU_ROWS,
                Backend::Cuda => usize::MAX,
                _ => 0,
            },
        })
    }

    /// The answer to each of a run of scans.
    pub(super) fn decide(&mut self, scenes: &[Scene]) -> Result<Vec<Decision>, DeviceError> {
        let deviates =
            self.bindings.outputs().iter().any(|(effect, _)| *effect == Effect::Deviation);
        // For each side, the answers that are known from this scan on.
        let mut known: [VecDeque<Fusion>; 2] = Default::default();
        let mut decisions = Vec::with_capacity(scenes.len());
        for (index, &(_, goal)) in scenes.iter().enumerate() {
            let situation = situation(goal);
            let outlook = self.policy.outlook(&situation);
            let side = usize::from(outlook.skew_rad > 0.0);
            if known[side].is_empty() {
                self.evaluate(&scenes[index..], &mut known[side])?;
            }
            let fusion = known.each_mut().map(VecDeque::pop_front)[side];
            let fusion = fusion.expect("a batch has at least one scan");
            decisions.push(Decision {
                deviation_rad: deviates.then_some(fusion.turn),
                command: self.policy.steer(self.bindings.controls(), &fusion, &situation),
                is_unfired: fusion.answered == 0,
                outlook,
            });
        }
        Ok(decisions)
    }

    /// Adds to `fusions` the answers to the first few `scenes`, as the policy would show them now.
    fn evaluate(
        &mut self,
        scenes: &[Scene],
        fusions: &mut VecDeque<Fusion>,
    ) -> Result<(), DeviceError> {
        let program = self.compiled.program();
        let (outputs, mut ends) = (program.output_count(), Vec::new());
        self.cache.clear();
        for &(senses, goal) in scenes {
            let outlook = self.policy.outlook(&situation(goal));
            Query::new(&program, &self.bindings, senses, outlook)
                .each_row(|row| self.cache.add(row));
            let (rows, missed_rows) = self.cache.counts();
            ends.push(rows);
            if missed_rows >= self.batch_rows {
                break;
            }
        }
        let (Answers { estimates, fired, .. }, mut start) = (self.cache.evaluate()?, 0);
        fusions.extend(ends.into_iter().map(|end| {
            let start = std::mem::replace(&mut start, end);
            let estimates = &estimates[start * outputs..end * outputs];
            Fusion::of_batch(self.bindings.controls(), estimates, &fired[start..end])
        }));
        Ok(())
    }
}

/// The policy's clock stands still, or it would take a parked robot to be stuck. So its only state
/// is the side on which it passes obstacles.
fn situation(goal: Point) -> Situation {
    Situation {
        pose: Pose::default(),
        goal: Some(goal),
        within_m: f32::INFINITY,
        time_ms: 0,
        stalled_by: None,
    }
}
