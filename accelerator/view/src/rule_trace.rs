//! Asks the rules again what they were asked on a tick, to show how they came to their answer.

use std::sync::Arc;

use serde::Serialize;
use sidestep_formats::SteeringRules;
use sidestep_fuzzy::{Backend, Consequent, Estimate, RuleBase, Variable};
use sidestep_pilot::Method;
use sidestep_protocol::{PilotKind, rules_digest};
use sidestep_steer::{Fusion, Outlook, Query, QueryEngine};

use crate::{Moment, Stage, fine};

/// Only this many of the rules that fired for a row are shown, the strongest.
const MAX_FIRED: usize = 32;

/// Why a tick has no rule trace.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NoRuleTrace {
    /// The robot steers by rules of its own, which the host does not have.
    OwnRules,
    /// The pilot never asks the rules.
    Unused,
}

/// What the rules made of one tick.
#[derive(Serialize)]
pub(crate) struct RuleTrace {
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
    /// For each output whose terms are values, those that it weighs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    bars: Vec<Vec<Bar>>,
    /// What it adds to the turn.
    turn: f32,
}

/// A term's number, the ends of its value, and its lower and upper weight.
type Bar = (usize, [f64; 2], [f32; 2]);

pub(crate) struct RuleTracer {
    rules: Arc<SteeringRules>,
    digest: u32,
    method: Method,
    engine: QueryEngine,
}

/// `value` to four digits of the variable's range.
fn rounded(value: impl Into<f64>, variable: &Variable) -> f64 {
    let (min, max) = variable.range().into_inner();
    let scale = 10_f64.powi(4 - (max - min).log10().ceil() as i32);
    (value.into() * scale).round() / scale
}

impl RuleTracer {
    pub fn new(stage: &Stage) -> Self {
        let (rules, _) = stage.rules.parts();
        Self {
            rules: stage.rules.clone(),
            digest: rules_digest(stage.rules.image()),
            method: stage.method,
            engine: QueryEngine::new(rules, Backend::Cpu).expect("there is always a processor"),
        }
    }

    pub fn trace(&mut self, moment: &Moment) -> Result<RuleTrace, NoRuleTrace> {
        let (rules, bindings) = self.rules.parts();
        let is_onboard = moment.reading.pilot == PilotKind::Onboard;
        let outlook = match moment.outlook {
            Some(outlook) => outlook,
            None => self.plain_outlook(moment, is_onboard)?,
        };
        let mut query = Query::new(
            &self.rules.compiled().program(),
            bindings,
            moment.reading.senses(),
            outlook,
        );
        if self.method == Method::Nearest && !is_onboard {
            query.keep_nearest();
        }
        let fused = self.engine.answer(bindings.controls(), &query).expect("only a GPU can fail");
        let (inputs, answers) = self.engine.last_batch();

        let asked = inputs.chunks(rules.inputs().len());
        let answered = answers.estimates.chunks(rules.outputs().len()).zip(&answers.fired);
        let rows = asked.zip(answered).enumerate().map(|(index, (inputs, (estimates, &fired)))| {
            let bearing = query.bearing_rad(index).map(fine);
            Row { bearing, ..self.row(inputs, estimates, fired) }
        });
        Ok(RuleTrace {
            rows: rows.collect(),
            fused: [fused.turn, fused.speed, fused.pull].map(fine),
        })
    }

    /// How to show the rules the sectors of a tick for which the host did not, if they steer at all.
    fn plain_outlook(&self, moment: &Moment, is_onboard: bool) -> Result<Outlook, NoRuleTrace> {
        let is_left_to_robot = match self.method {
            _ if is_onboard => true,
            Method::Sectors | Method::Nearest => true,
            Method::Lookahead(_) => false,
            Method::LookaheadWithoutRules(_)
            | Method::DynamicWindow
            | Method::Calibration
            | Method::External => {
                return Err(NoRuleTrace::Unused);
            }
        };
        if is_left_to_robot && moment.reading.rules != self.digest {
            return Err(NoRuleTrace::OwnRules);
        }
        let own =
            moment.reading.goal.point().map(|goal| moment.reading.pose.frame().to_inner(goal));
        let goal = own.or(moment.goal.map(|goal| moment.pose.frame().to_inner(goal)));
        let goal = goal.map(|goal| moment.reading.detour.map_or(goal, |it| it.divert(goal)));
        Ok(Outlook { skew_rad: 0.0, goal })
    }

    fn row(&self, inputs: &[f32], estimates: &[Estimate], count: u32) -> Row {
        let (rules, bindings) = self.rules.parts();
        let row: Vec<f64> = inputs.iter().copied().map(f64::from).collect();
        let mut fired: Vec<_> = (rules.strengths(&row).into_iter().enumerate())
            .filter(|(_, strength)| *strength.end() > 0.0)
            .map(|(rule, it)| (rule, fine(*it.start() as f32), fine(*it.end() as f32)))
            .collect();
        fired.sort_by(|(.., one), (.., other)| other.total_cmp(one));
        fired.truncate(MAX_FIRED);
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
            bars: bars(rules, &row),
            turn: fine(Fusion::of_batch(bindings.controls(), estimates, &[count]).turn),
        }
    }
}

fn bars(rules: &RuleBase, row: &[f64]) -> Vec<Vec<Bar>> {
    if !rules.outputs().iter().any(|output| output.inference().defuzzifier.is_weighted()) {
        return Vec::new();
    }
    let of_output = |(mut all, output): (Vec<Consequent>, &Variable)| {
        all.sort_by(|one, other| other.weight.end().total_cmp(one.weight.end()));
        let bar = |Consequent { term, value, weight, .. }: Consequent| {
            let value = <[f64; 2]>::from(value.into_inner()).map(|end| rounded(end, output));
            (term, value, <[f64; 2]>::from(weight.into_inner()).map(|end| fine(end as f32)))
        };
        all.into_iter().take(MAX_FIRED).map(bar).collect()
    };
    rules.consequents(row).into_iter().zip(rules.outputs()).map(of_output).collect()
}
