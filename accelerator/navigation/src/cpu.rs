//! The cpu back end: rollouts run in lockstep, so that each step's inference is one SIMD batch.

use rayon::prelude::*;
use sidestep_fuzzy::{Answers, Backend, DeviceError, Engine, RuleBase};
use sidestep_steer::Fusion;
use sidestep_types::Point;

use crate::rollout::{Outcome, Rollout, SectorQuery, Steps};
use crate::scene::Scene;
use crate::variant::Variant;

/// The rollouts in a batch. Their rows are too few for the engine to use other threads.
const GROUP: usize = 64;

pub(crate) struct Cpu {
    query: SectorQuery,
    /// The answers for each sector when it is clear, which never change.
    clear: Answers,
    /// One for each thread.
    workers: Vec<Worker>,
}

struct Worker {
    engine: Engine,
    rollouts: Vec<Rollout>,
    /// For each rollout, a bit for each sector that is not clear.
    sensed: Vec<u32>,
    rows: Vec<[f32; 2]>,
    answers: Answers,
}

impl Cpu {
    pub fn new(
        rules: &RuleBase,
        query: SectorQuery,
        backend: Backend,
    ) -> Result<Self, DeviceError> {
        let worker = |_| {
            let (rollouts, sensed, rows, answers) = Default::default();
            Ok(Worker { engine: Engine::new(rules, backend)?, rollouts, sensed, rows, answers })
        };
        let mut workers: Vec<Worker> =
            (0..rayon::current_num_threads()).map(worker).collect::<Result<_, DeviceError>>()?;
        let row = |&(bearing_rad, _): &_| query.row(bearing_rad, query.reach_m);
        let (rows, mut clear): (Vec<f32>, _) =
            (query.sectors.iter().flat_map(row).collect(), Answers::default());
        workers[0].engine.evaluate(&rows, &mut clear)?;
        Ok(Self { query, clear, workers })
    }

    pub fn run(
        &mut self,
        scene: &Scene,
        steps: Steps,
        variants: &[Variant],
        outcomes: &mut [Outcome],
    ) -> Result<(), DeviceError> {
        let Self { query, clear, workers } = self;
        let share = variants.len().div_ceil(workers.len()).max(GROUP);
        let work = |worker: &mut Worker, variants: &[Variant], outcomes: &mut [Outcome]| {
            let mut groups = variants.chunks(GROUP).zip(outcomes.chunks_mut(GROUP));
            groups.try_for_each(|group| worker.run((query, clear), scene, steps, group, |_, _| {}))
        };
        if variants.len() <= share {
            return work(&mut workers[0], variants, outcomes);
        }
        (workers.par_iter_mut().zip(variants.par_chunks(share)).zip(outcomes.par_chunks_mut(share)))
            .try_for_each(|((worker, variants), outcomes)| work(worker, variants, outcomes))
    }

    /// The path of each of a few `variants`, in the odometry frame.
    pub fn trace(
        &mut self,
        scene: &Scene,
        steps: Steps,
        variants: &[Variant],
    ) -> Result<Vec<Vec<Point>>, DeviceError> {
        let mut paths = vec![vec![scene.corner + scene.start.body.origin]; variants.len()];
        let group = (variants, &mut vec![Outcome::default(); variants.len()][..]);
        let visit = |index: usize, place: Point| paths[index].push(scene.corner + place);
        self.workers[0].run((&self.query, &self.clear), scene, steps, group, visit)?;
        Ok(paths)
    }
}

impl Worker {
    fn run(
        &mut self,
        (query, clear): (&SectorQuery, &Answers),
        scene: &Scene,
        steps: Steps,
        (variants, outcomes): (&[Variant], &mut [Outcome]),
        mut visit: impl FnMut(usize, Point),
    ) -> Result<(), DeviceError> {
        self.rollouts.clear();
        self.rollouts.extend(variants.iter().map(|variant| Rollout::new(scene, variant.hops())));
        let controls = query.bindings.controls();
        let outputs = clear.estimates.len() / clear.fired.len().max(1);
        for (step, seconds) in steps.seconds().enumerate() {
            self.ask(query, scene)?;
            let mut asked = 0..;
            for (index, rollout) in self.rollouts.iter_mut().enumerate() {
                if rollout.has_arrived {
                    continue;
                }
                let mut fusion = Fusion::empty(controls);
                for sector in 0..query.sectors.len() {
                    let row =
                        (self.sensed[index] >> sector & 1 == 1).then(|| asked.next()).flatten();
                    let (answers, row) = row.map_or((clear, sector), |row| (&self.answers, row));
                    fusion.add(controls, &answers.estimates[row * outputs..], answers.fired[row]);
                }
                let wanted = variants[index].steer(scene, rollout, &fusion);
                let command = rollout.guarded(scene, wanted, seconds);
                rollout.advance(scene, command, seconds, variants[index].hops());
                visit(index, rollout.body.origin);
                if step == 0 {
                    outcomes[index].command = [command.v, command.w];
                }
            }
        }
        for (outcome, rollout) in outcomes.iter_mut().zip(&self.rollouts) {
            outcome.cost_m = rollout.cost_m(scene, steps.horizon_s());
        }
        Ok(())
    }

    /// Evaluates the rules for every sector that is not clear, in every unfinished rollout.
    fn ask(&mut self, query: &SectorQuery, scene: &Scene) -> Result<(), DeviceError> {
        self.rows.clear();
        self.sensed.clear();
        for rollout in &self.rollouts {
            let mut sensed = 0;
            let sectors = if rollout.has_arrived { &[] } else { &query.sectors[..] };
            for (sector, &(bearing_rad, middle)) in sectors.iter().enumerate() {
                if let Some(gap_m) = rollout.sense(scene, middle, query.reach_m) {
                    self.rows.push(query.row(bearing_rad, gap_m));
                    sensed |= 1 << sector;
                }
            }
            self.sensed.push(sensed);
        }
        self.engine.evaluate(self.rows.as_flattened(), &mut self.answers)
    }
}
