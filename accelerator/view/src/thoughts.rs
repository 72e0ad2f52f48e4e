//! Asks the rules again what they were asked on a tick, to show how they came to their answer.

use std::sync::Arc;

use serde::Serialize;
use sidestep_fuzzy::{Answers, Backend, Compiled, Engine, Estimate, Variable};
use sidestep_pilot::SteeringRules;
use sidestep_protocol::rules_digest;
use sidestep_steer::{Fusion, Outlook, Query};

use crate::{Moment, Stage, fine};

/// Only this many of the rules that fired for a row are shown, the strongest.
const MOST_FIRED: usize = 32;

/// What the rules made of one tick.
#[derive(Serialize)]
pub(crate) struct Thoughts {
    rows: Vec<Row>,
    /// The turn, the speed and the goal's pull of them all together.
    fused: [f32; 3],
}

/// What they made of one sector, or of all sectors if they take them at once.
#[derive(Serialize)]
struct Row {
    /// The sector's bearing.
    bearing: Option<f32>,
    inputs: Vec<f64>,
    /// Each rule's number, and its lower and upper strength.
    fired: Vec<(usize, f32, f32)>,
    /// The ends of each output's type-reduced interval.
    intervals: Vec<[f64; 2]>,
    /// What it adds to the turn.
    turn: f32,
}

pub(crate) struct Thinker {
    rules: Arc<SteeringRules>,
    digest: u32,
    asks_nearest: bool,
    compiled: Compiled,
    engine: Engine,
}

/// `value` to four digits of the variable's range.
fn rounded(value: f32, variable: &Variable) -> f64 {
    let (min, max) = variable.range().into_inner();
    let scale = 10_f64.powi(4 - (max - min).log10().ceil() as i32);
    (f64::from(value) * scale).round() / scale
}

impl Thinker {
    pub fn new(stage: &Stage) -> Self {
        let (rules, _) = stage.rules.parts();
        Self {
            rules: stage.rules.clone(),
            digest: rules_digest(stage.rules.image()),
            asks_nearest: stage.asks_nearest,
            compiled: rules.compile(),
            engine: Engine::new(rules, Backend::Cpu).expect("there is always a processor"),
        }
    }

    /// There are none if the robot steers by other rules.
    pub fn think(&mut self, moment: &Moment) -> Option<Thoughts> {
        let (rules, bindings) = self.rules.parts();
        let are_ours = moment.reading.rules == self.digest || moment.velocities.asked.is_some();
        let goal = moment.goal.map(|goal| moment.pose.frame().to_inner(goal));
        let outlook = moment.outlook.or(are_ours.then_some(Outlook { skew_rad: 0.0, goal }))?;
        let mut query =
            Query::new(&self.compiled.program(), bindings, &moment.reading.sectors, outlook);
        if self.asks_nearest {
            query.keep_nearest();
        }
        let (mut inputs, mut answers) = (Vec::new(), Answers::default());
        query.each_row(|row| inputs.extend_from_slice(row));
        self.engine.evaluate(&inputs, &mut answers).ok()?;

        let asked = inputs.chunks(rules.inputs().len());
        let answered = answers.estimates.chunks(rules.outputs().len()).zip(&answers.fired);
        let rows = asked.zip(answered).enumerate().map(|(index, (inputs, (estimates, &fired)))| {
            let bearing = query.sightings().map(|all| fine(all[index][0] - outlook.skew_rad));
            Row { bearing, ..self.row(inputs, estimates, fired) }
        });
        let fused = Fusion::of_batch(bindings.controls(), &answers.estimates, &answers.fired);
        Some(Thoughts {
            rows: rows.collect(),
            fused: [fused.turn, fused.speed, fused.pull].map(fine),
        })
    }

    fn row(&self, inputs: &[f32], estimates: &[Estimate], count: u32) -> Row {
        let (rules, bindings) = self.rules.parts();
        let strengths = rules.strengths(&inputs.iter().copied().map(f64::from).collect::<Vec<_>>());
        let mut fired: Vec<_> = (strengths.into_iter().enumerate())
            .filter(|(_, strength)| *strength.end() > 0.0)
            .map(|(rule, it)| (rule, fine(*it.start() as f32), fine(*it.end() as f32)))
            .collect();
        fired.sort_by(|(.., one), (.., other)| other.total_cmp(one));
        fired.truncate(MOST_FIRED);
        let interval =
            |(it, output): (&Estimate, _)| [it.left, it.right].map(|end| rounded(end, output));
        Row {
            bearing: None,
            inputs: inputs
                .iter()
                .zip(rules.inputs())
                .map(|(&it, input)| rounded(it, input))
                .collect(),
            fired,
            intervals: estimates.iter().zip(rules.outputs()).map(interval).collect(),
            turn: fine(Fusion::of_batch(bindings.controls(), estimates, &[count]).turn),
        }
    }
}
