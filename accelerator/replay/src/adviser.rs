//! What a rule base would ask for, of a robot that does not obey it.
//!
//! One scan's rows fill only a part of the SIMD lanes, and are not worth a trip to a GPU. But the
//! next scan's rows depend on this one's answer, which may change the side on which the policy
//! passes obstacles. So the scans ahead are evaluated as if that side stayed, and again if it does
//! not.

use std::collections::VecDeque;

use sidestep_formats::SteeringRules;
use sidestep_fuzzy::{Answers, Backend, Compiled, DeviceError, Engine};
use sidestep_protocol::{Point, Pose, Robot, Sectors, Twist};
use sidestep_steer::{Bindings, Effect, Fusion, Outlook, Policy, Query, Situation};

use super::memo::Memo;

/// The processor's batch ends with the scan that brings it to so many new rows. A longer one
/// would fill its lanes better, but wastes more whenever the side changes.
const CPU_ROWS: usize = 64;

/// The sectors of a scan, and the goal in the robot's frame.
pub(super) type Scene<'a> = (&'a Sectors, Point);

/// One rule base's answer to one scan.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Advice {
    /// The fused turn away from obstacles, if the rules give one.
    pub deviation_rad: Option<f32>,
    /// The command that the host pilot would send.
    pub command: Twist,
    /// Whether that is to stop because the rules gave no answer.
    pub is_unfired: bool,
    pub outlook: Outlook,
}

/// The host pilot's policy, by one rule base.
pub(crate) struct Adviser {
    compiled: Compiled,
    bindings: Bindings,
    memo: Memo,
    policy: Policy,
    /// A batch takes scans until it has this many new rows.
    batch_rows: usize,
}

impl Adviser {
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
            memo: Memo::new(Engine::new(rules, backend)?, inputs, outputs),
            policy: Policy::new(robot),
            batch_rows: match backend {
                Backend::Cpu => CPU_ROWS,
                Backend::Cuda => usize::MAX,
                _ => 0,
            },
        })
    }

    /// The answer to each of a run of scans.
    pub(super) fn advise(&mut self, scenes: &[Scene]) -> Result<Vec<Advice>, DeviceError> {
        let deviates =
            self.bindings.outputs().iter().any(|(effect, _)| *effect == Effect::Deviation);
        // For each side, the answers that are known from this scan on.
        let mut known: [VecDeque<Fusion>; 2] = Default::default();
        let mut advice = Vec::with_capacity(scenes.len());
        for (index, &(_, goal)) in scenes.iter().enumerate() {
            let situation = situation(goal);
            let outlook = self.policy.outlook(&situation);
            let side = usize::from(outlook.skew_rad > 0.0);
            if known[side].is_empty() {
                self.evaluate(&scenes[index..], &mut known[side])?;
            }
            let fusion = known.each_mut().map(VecDeque::pop_front)[side];
            let fusion = fusion.expect("a batch has at least one scan");
            advice.push(Advice {
                deviation_rad: deviates.then_some(fusion.turn),
                command: self.policy.steer(self.bindings.controls(), &fusion, &situation),
                is_unfired: fusion.answered == 0,
                outlook,
            });
        }
        Ok(advice)
    }

    /// Adds to `fusions` the answers to the first few `scenes`, as the policy would show them now.
    fn evaluate(
        &mut self,
        scenes: &[Scene],
        fusions: &mut VecDeque<Fusion>,
    ) -> Result<(), DeviceError> {
        let program = self.compiled.program();
        let (outputs, mut ends) = (program.output_count(), Vec::new());
        self.memo.clear();
        for &(sectors, goal) in scenes {
            let outlook = self.policy.outlook(&situation(goal));
            Query::new(&program, &self.bindings, sectors, outlook)
                .each_row(|row| self.memo.add(row));
            let (rows, new_rows) = self.memo.counts();
            ends.push(rows);
            if new_rows >= self.batch_rows {
                break;
            }
        }
        let (Answers { estimates, fired, .. }, mut start) = (self.memo.evaluate()?, 0);
        fusions.extend(ends.into_iter().map(|end| {
            let start = std::mem::replace(&mut start, end);
            let estimates = &estimates[start * outputs..end * outputs];
            Fusion::of_batch(self.bindings.controls(), estimates, &fired[start..end])
        }));
        Ok(())
    }
}

/// No time passes for the policy, or it would take a robot that was parked to be stuck. So its side
/// is all that it remembers.
fn situation(goal: Point) -> Situation {
    Situation { pose: Pose::default(), goal: Some(goal), time_ms: 0 }
}
