//! What stays the same through a drive or a log.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use sidestep_fuzzy::{Conclusion, Rule, RuleBase, Term, Variable};
use sidestep_pilot::SteeringRules;
use sidestep_protocol::{Point, Pose, Robot, Sensor};
use sidestep_steer::reach_m;

use crate::fine;

/// An output's terms are drawn through this many samples.
const SAMPLES: u32 = 241;
/// With more terms than this in an input, rules are listed and not laid out as a table.
const MOST_IN_A_TABLE: usize = 12;

/// Where the moments come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// The simulator, which knows the truth.
    Simulation,
    /// A robot at the other end of a link.
    Link,
    /// A log, whose robot does not obey the rules.
    Log,
}

/// A round thing.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Disc {
    /// Its centre.
    pub centre: Point,
    /// Its radius.
    pub radius_m: f32,
}

/// A map's cells.
#[derive(Clone, Debug, Serialize)]
pub struct Cells {
    /// The outer corner of the first. Rows run along this pose's x axis.
    pub origin: Pose,
    /// The side of one.
    pub cell_m: f32,
    /// How many are in a row.
    pub width: usize,
    /// The lengths of stretches that are free and solid by turns, from the bottom row up.
    pub stretches: Vec<usize>,
}

/// What is known to be there. With nothing, the page draws what has been sensed.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Ground {
    /// Round obstacles.
    pub discs: Vec<Disc>,
    /// Solid polygons, and with two corners, walls.
    pub polygons: Vec<Vec<Point>>,
    /// A map.
    pub cells: Option<Cells>,
}

/// A robot, its rules and its ground.
#[derive(Clone)]
pub struct Stage {
    /// The name of the world, the port or the log.
    pub title: String,
    /// Where its moments come from.
    pub origin: Origin,
    /// The robot.
    pub robot: Robot,
    /// The rules whose firing is shown.
    pub rules: Arc<SteeringRules>,
    /// What puts rules into words.
    pub phrase: fn(&RuleBase) -> Vec<String>,
    /// Whether they are asked only about the nearest obstacle.
    pub asks_nearest: bool,
    /// What the robot drives among.
    pub ground: Ground,
}

impl Stage {
    pub(crate) fn to_json(&self) -> Value {
        let ((rules, bindings), footprint) = (self.rules.parts(), self.robot.footprint);
        let words = (self.phrase)(rules);
        json!({
            "title": self.title,
            "origin": self.origin,
            "ground": self.ground,
            "robot": {
                "name": self.robot.name.as_str(),
                "corners": footprint.corners(),
                "radius": footprint.turning_radius(),
                "has_lidar": matches!(self.robot.sensor, Sensor::Lidar(_)),
            },
            "reach": reach_m(&rules.compile().program(), bindings),
            "advises": bindings.controls().are_advice(),
            "inputs": rules.inputs().iter().map(names).collect::<Value>(),
            "outputs": rules.outputs().iter().map(output).collect::<Value>(),
            "rules": rules.rules().iter().zip(words).map(rule).collect::<Value>(),
            "table": table(rules),
        })
    }
}

fn names(variable: &Variable) -> Value {
    let terms: Value = variable.terms().iter().map(|term| term.name.as_str()).collect();
    json!({ "name": variable.name(), "terms": terms })
}

fn output(output: &Variable) -> Value {
    let ((min, max), inference) = (output.range().into_inner(), output.inference());
    let curves = |term: &Term| -> Value {
        let at = |sample: u32| min + (max - min) * f64::from(sample) / f64::from(SAMPLES - 1);
        let grades = |x: f64| [term.lower.grade(x).min(term.upper.grade(x)), term.upper.grade(x)];
        json!((0..SAMPLES).map(|it| grades(at(it)).map(|it| fine(it as f32))).collect::<Vec<_>>())
    };
    let has_shapes = !inference.defuzzifier.is_weighted();
    let mut json = names(output);
    json["range"] = json!([min, max]);
    json["implication"] = format!("{:?}", inference.implication).into();
    json["aggregation"] = format!("{:?}", inference.aggregation).into();
    json["curves"] =
        has_shapes.then(|| output.terms().iter().map(curves).collect::<Value>()).into();
    json
}

fn rule((rule, words): (&Rule, String)) -> Value {
    let conclusion = |then: &Conclusion| {
        let hedges: Value = then.hedges.iter().map(|hedge| format!("{hedge:?}")).collect();
        let Conclusion { output, term, is_complement, .. } = then;
        json!({ "output": output, "term": term, "not": is_complement, "hedges": hedges })
    };
    json!({ "words": words, "then": rule.conclusions.iter().map(conclusion).collect::<Value>() })
}

/// For each term of the second input and each of the first, the rules that have just those two
/// conditions. There is no table unless every rule has a place in it.
fn table(rules: &RuleBase) -> Option<Vec<Vec<Vec<usize>>>> {
    let [columns, rows] = rules.inputs() else { return None };
    let [columns, rows] = [columns, rows].map(|input| input.terms().len());
    (columns.max(rows) <= MOST_IN_A_TABLE).then_some(())?;
    let mut table = vec![vec![Vec::new(); columns]; rows];
    for (index, rule) in rules.rules().iter().enumerate() {
        let [conditions, _] = rule.as_plain()?;
        let ([(0, column), (1, row)] | [(1, row), (0, column)]) = conditions[..] else {
            return None;
        };
        table[row][column].push(index);
    }
    Some(table)
}
