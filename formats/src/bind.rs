//! Bind files, which say what a rule base's variables mean. `docs/reference/binding.md` describes
//! the format.

mod unit;

use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use sidestep_fuzzy::{RuleBase, Variable};
use sidestep_steer::{Bindings, Effect, Quantity, Scale, Wedge};
use sidestep_types::SECTORS;
use toml::Spanned;

use self::unit::Units;
pub use self::unit::unit_names;
use crate::error::{Result, listed, shortened};
use crate::text::{Text, same_name};

const LIMIT_MIB: u64 = 1;

const QUANTITIES: [(&str, (Quantity, Units)); 12] = [
    ("direction", (Quantity::Direction, unit::ANGLE)),
    ("range", (Quantity::Range, unit::DISTANCE)),
    ("nearest", (Quantity::Nearest(Wedge::ALL), unit::DISTANCE)),
    ("nearest_bearing", (Quantity::NearestBearing(Wedge::ALL), unit::ANGLE)),
    ("goal_bearing", (Quantity::GoalBearing, unit::ANGLE)),
    ("goal_distance", (Quantity::GoalDistance, unit::DISTANCE)),
    ("constant", (Quantity::Constant, unit::NONE)),
    ("closing", (Quantity::Closing, unit::SPEED)),
    ("miss", (Quantity::Miss, unit::DISTANCE)),
    ("mover_time", (Quantity::MoverTime, unit::TIME)),
    ("doubt", (Quantity::Doubt, unit::DISTANCE)),
    ("own_speed", (Quantity::OwnSpeed, unit::SPEED)),
];

const EFFECTS: [(&str, (Effect, Units)); 8] = [
    ("deviation", (Effect::Deviation, unit::ANGLE)),
    ("speed", (Effect::Speed, unit::SHARE)),
    ("pull", (Effect::Pull, unit::SHARE)),
    ("forward_speed", (Effect::ForwardSpeed, unit::SPEED)),
    ("turn_rate", (Effect::TurnRate, unit::TURN_RATE)),
    ("left_wheel", (Effect::LeftWheel, unit::SPEED)),
    ("right_wheel", (Effect::RightWheel, unit::SPEED)),
    ("go", (Effect::Go, unit::NONE)),
];

type Entries<T> = IndexMap<Spanned<String>, T>;
type Entry<'a, T> = (&'a Spanned<String>, &'a T);
/// A value, or the cause of an error in the current entry.
type Parsed<T> = std::result::Result<T, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<IgnoredAny>,
    cruise: Option<Spanned<f32>>,
    back_off: Option<bool>,
    inputs: Entries<InputSpec>,
    outputs: Entries<OutputSpec>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"a table such as { from = "nearest" }"#)]
struct InputSpec {
    from: String,
    arc_deg: Option<Vec<f64>>,
    unit: Option<String>,
    scale: Option<f64>,
    offset: Option<f64>,
    value: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"a table such as { to = "turn_rate" }"#)]
struct OutputSpec {
    to: String,
    unit: Option<String>,
    scale: Option<f64>,
    offset: Option<f64>,
    above: Option<f64>,
    below: Option<f64>,
    #[serde(default)]
    cautious: bool,
}

/// Looks up `name`, the value of `key`, in `known`.
fn look_up<T: Copy>(key: &str, name: &str, known: &[(&str, T)]) -> Parsed<T> {
    let found = known.iter().find(|(known, _)| same_name(known, name.trim()));
    found.map(|&(_, value)| value).ok_or_else(|| match known {
        [] => format!("it takes no `{key}`"),
        _ => {
            let known = listed(known.iter().map(|&(name, _)| name));
            format!("`{key}` is `{}`, but must be one of {known}", shortened(name))
        }
    })
}

/// The size in SI of the unit with this name.
fn unit_size(name: Option<&str>, units: Units) -> Parsed<f64> {
    name.map_or(Ok(1.0), |name| look_up("unit", name, units))
}

fn scale(factor: f64, offset: f64) -> Scale {
    Scale { factor: factor as f32, offset: offset as f32 }
}

/// Every sector that the arc overlaps.
fn wedge(arc_deg: &[f64]) -> Parsed<Wedge> {
    let is_sound = |from: f64, to: f64| from < to && to - from <= 360.0 && from.abs() <= 360.0;
    let (from, to) = match *arc_deg {
        [from, to] if is_sound(from, to) => (from, to),
        _ => {
            return Err(
                "`arc_deg` is a bearing and then a greater one, at most 360 apart, such as \
                        [-30, 30] ahead or [150, 210] behind"
                    .into(),
            );
        }
    };
    let (sectors, place) = (SECTORS as f64, |deg: f64| (deg + 180.0) * SECTORS as f64 / 360.0);
    let (first, end) = (place(from).floor(), place(to).ceil());
    let wedge =
        Wedge::new(first.rem_euclid(sectors) as u8, (end - first).clamp(1.0, sectors) as u8);
    Ok(wedge.expect("both are within their limits"))
}

impl InputSpec {
    fn build(&self) -> Parsed<(Quantity, Scale)> {
        let (quantity, units) = look_up("from", &self.from, &QUANTITIES)?;
        let quantity = match (quantity, &self.arc_deg) {
            (_, None) => quantity,
            (Quantity::Nearest(_), Some(arc_deg)) => Quantity::Nearest(wedge(arc_deg)?),
            (Quantity::NearestBearing(_), Some(arc)) => Quantity::NearestBearing(wedge(arc)?),
            _ => return Err("only `nearest` and `nearest_bearing` take `arc_deg`".into()),
        };
        let factor = self.scale.unwrap_or(1.0) / unit_size(self.unit.as_deref(), units)?;
        match (quantity, self.value, self.scale.or(self.offset)) {
            (Quantity::Constant, Some(value), None) => Ok((quantity, scale(1.0, value))),
            (Quantity::Constant, ..) => Err("a constant takes a `value`, and nothing else".into()),
            (_, Some(_), _) => Err("only a constant takes a `value`".into()),
            _ => Ok((quantity, scale(factor, self.offset.unwrap_or(0.0)))),
        }
    }
}

impl OutputSpec {
    fn build(&self) -> Parsed<(Effect, Scale)> {
        let (effect, units) = look_up("to", &self.to, &EFFECTS)?;
        let size = unit_size(self.unit.as_deref(), units)?;
        match (effect, self.above, self.below, self.scale.or(self.offset)) {
            (Effect::Go, Some(above), None, None) => Ok((effect, scale(1.0, -above))),
            (Effect::Go, None, Some(below), None) => Ok((effect, scale(-1.0, below))),
            (Effect::Go, ..) => {
                Err("`go` takes either `above` or `below`, and nothing else".into())
            }
            (_, None, None, _) => {
                let (factor, offset) = (self.scale.unwrap_or(1.0), self.offset.unwrap_or(0.0));
                Ok((effect, scale(size * factor, size * offset)))
            }
            _ => Err("only `go` takes `above` or `below`".into()),
        }
    }
}

/// Matches each of `variables`, which are of this `kind`, to its name and entry in the file.
fn arrange<'a, T>(
    text: &Text,
    kind: &str,
    variables: &[Variable],
    entries: &'a Entries<T>,
) -> Result<Vec<Option<Entry<'a, T>>>> {
    let names = || variables.iter().map(Variable::name);
    let mut arranged = vec![None; variables.len()];
    for (name, entry) in entries {
        let given = name.get_ref();
        let index = names().position(|name| name == given);
        let Some(index) = index.or_else(|| names().position(|name| same_name(name, given))) else {
            let (given, known) = (shortened(given), listed(names()));
            let cause = format!("the rules have no {kind} `{given}`; their {kind}s are {known}");
            return Err(text.error_in(name, cause));
        };
        if arranged[index].replace((name, entry)).is_some() {
            return Err(text.error_in(name, format!("`{}` is bound twice", shortened(given))));
        }
    }
    Ok(arranged)
}

/// Reads a file's bindings for `rules`, and checks that they are complete and fit the rules.
pub fn read_bindings(path: &Path, rules: &RuleBase) -> Result<Bindings> {
    let text = Text::read(path, LIMIT_MIB)?;
    let file: File = text.toml()?;
    let fault = |name: &Spanned<String>, cause: &dyn std::fmt::Display| {
        text.error_in(name, format!("`{}`: {cause}", shortened(name.get_ref())))
    };

    let mut bindings = Bindings::default();
    let inputs = arrange(&text, "input", rules.inputs(), &file.inputs)?;
    for (input, entry) in rules.inputs().iter().zip(inputs) {
        let unfed = || format!("nothing feeds the input `{}`", shortened(input.name()));
        let (name, spec) = entry.ok_or_else(|| text.error(unfed()))?;
        let (quantity, scale) = spec.build().map_err(|cause| fault(name, &cause))?;
        bindings.feed(quantity, scale).map_err(|cause| fault(name, &cause))?;
    }
    for entry in arrange(&text, "output", rules.outputs(), &file.outputs)? {
        let Some((name, spec)) = entry else {
            bindings.drive(Effect::Nothing, Scale::SAME).map_err(|cause| text.error(cause))?;
            continue;
        };
        let (effect, scale) = spec.build().map_err(|cause| fault(name, &cause))?;
        bindings.drive(effect, scale).map_err(|cause| fault(name, &cause))?;
        if spec.cautious {
            bindings.be_cautious().map_err(|cause| fault(name, &cause))?;
        }
    }
    if let Some(cruise) = &file.cruise {
        bindings.set_cruise(*cruise.get_ref()).map_err(|cause| text.error_in(cruise, cause))?;
    }
    if file.back_off == Some(false) {
        bindings.never_back_off();
    }
    bindings.check().map_err(|cause| text.error(cause))?;
    Ok(bindings)
}
