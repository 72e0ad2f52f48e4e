//! The statistics and the worst events of a whole replay, in constant memory.

use sidestep_protocol::{CutCause, Pose, StopCause, Twist};

use super::{Decision, Proximity, Step, Verdict, distance};

/// How many moments of each kind are kept.
const MAX_MOMENTS: usize = 5;
/// Moments closer in time than this are one event.
const SAME_EVENT_S: f64 = 2.0;

/// What is kept of a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Moment {
    pub time_s: f64,
    pub pose: Pose,
    pub twist: Twist,
    pub proximity: Proximity,
    pub command: Option<Twist>,
    pub verdict: Option<Verdict>,
    /// What the first two rule bases ask for.
    pub decisions: [Option<Decision>; 2],
}

impl From<&Step<'_>> for Moment {
    fn from(step: &Step) -> Self {
        let Step { time_s, pose, twist, proximity, command, verdict, decisions, .. } = *step;
        let decisions = [0, 1].map(|index| decisions.get(index).copied());
        Self { time_s, pose, twist, proximity, command, verdict, decisions }
    }
}

/// The few worst events of one kind.
#[derive(Clone, Debug, Default)]
pub(crate) struct WorstEvents {
    /// How many steps were of that kind.
    pub count: u64,
    /// In rising order of score. A lower score is worse.
    kept: Vec<(f32, Moment)>,
}

impl WorstEvents {
    /// Each event's worst moment, the worst first.
    pub fn moments(&self) -> impl Iterator<Item = &Moment> {
        self.kept.iter().map(|(_, moment)| moment)
    }

    fn offer(&mut self, score: Option<f32>, step: &Step) {
        let Some(score) = score else { return };
        self.count += 1;
        let is_same_event = |moment: &Moment| (moment.time_s - step.time_s).abs() < SAME_EVENT_S;
        let place = self.kept.partition_point(|&(kept, _)| kept <= score);
        if place < MAX_MOMENTS && !self.moments().take(place).any(is_same_event) {
            self.kept.retain(|(_, moment)| !is_same_event(moment));
            self.kept.insert(place, (score, step.into()));
            self.kept.truncate(MAX_MOMENTS);
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Findings {
    /// The robot's top speed and turn rate, by which velocities are compared.
    top: Twist,
    knows_body: bool,
    pub scans: u64,
    /// How many had no beams.
    pub empty: u64,
    /// Their lidars' beams, and how many of those measured a range.
    pub beams: [u64; 2],
    /// How many had a return inside the footprint.
    pub with_inside: u64,
    /// How many had a command of the log's.
    pub commanded: u64,
    /// How many got no answer from the first rule base.
    pub unfired: u64,
    pub span_s: Option<(f64, f64)>,
    /// The step with the least range.
    pub nearest: Option<Moment>,
    /// The least gaps, or if the robot's body is not known, the least ranges.
    pub approaches: WorstEvents,
    pub collisions: WorstEvents,
    pub cuts: WorstEvents,
    /// How many of those had each of [`CutCause::NAMES`].
    pub cut_causes: [u64; CutCause::NAMES.len()],
    /// Each cause for which the controller would have stopped, when it first did, and in how many
    /// steps.
    pub stops: Vec<(StopCause, f64, u64)>,
    /// Where the first two rule bases differ most.
    pub disagreements: WorstEvents,
}

impl Findings {
    /// Each kind of event, with its title in a report.
    pub fn by_kind(&self) -> [(&'static str, &WorstEvents); 4] {
        [
            ("Closest approaches", &self.approaches),
            ("Shortest times to collision", &self.collisions),
            ("Deepest cuts by the guard", &self.cuts),
            ("Widest disagreements", &self.disagreements),
        ]
    }

    pub fn new(top: Twist, knows_body: bool) -> Self {
        Self { top, knows_body, ..Self::default() }
    }

    pub fn add(&mut self, step: &Step) {
        let Step { time_s, proximity, verdict, decisions, .. } = *step;
        self.scans += 1;
        self.empty += u64::from(step.is_empty);
        self.beams = [0, 1].map(|which| self.beams[which] + u64::from(step.beams[which]));
        self.with_inside += u64::from(proximity.has_inside);
        self.commanded += u64::from(step.command.is_some());
        self.unfired += u64::from(decisions.first().is_some_and(|decision| decision.is_unfired));
        let (first_s, last_s) = self.span_s.unwrap_or((time_s, time_s));
        self.span_s = Some((first_s.min(time_s), last_s.max(time_s)));

        let range_m = |of: Proximity| of.nearest.map_or(f32::INFINITY, |nearest| nearest.range_m);
        if range_m(proximity) < self.nearest.map_or(f32::INFINITY, |it| range_m(it.proximity)) {
            self.nearest = Some(step.into());
        }
        let nearest_m = proximity.nearest.map(|nearest| nearest.range_m);
        self.approaches.offer(if self.knows_body { proximity.gap_m } else { nearest_m }, step);
        self.collisions.offer(proximity.collision_s, step);
        let cut = verdict.filter(|verdict| verdict.cut.is_some());
        self.cuts.offer(cut.map(|cut| -distance(cut.asked, cut.allowed, self.top)), step);
        if let Some(cut) = verdict.and_then(|verdict| verdict.cut) {
            self.cut_causes[cut.cause.index()] += 1;
        }
        if let Some(cause) = verdict.and_then(|verdict| verdict.stop) {
            match self.stops.iter_mut().find(|(known, ..)| *known == cause) {
                Some((.., count)) => *count += 1,
                None => self.stops.push((cause, time_s, 1)),
            }
        }
        if let [ours, other, ..] = decisions {
            let difference = distance(ours.command, other.command, self.top);
            self.disagreements.offer((difference > 0.0).then_some(-difference), step);
        }
    }
}
