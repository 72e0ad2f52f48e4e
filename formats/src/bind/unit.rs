//! The units that a bind file may name.

use std::mem::discriminant;

use sidestep_steer::{Bindings, Effect, Quantity, Scale};

use super::{EFFECTS, QUANTITIES};

/// The name of each unit of one kind, and its size in SI.
pub(super) type Units = &'static [(&'static str, f64)];

const DEGREE: f64 = std::f64::consts::PI / 180.0;

pub(super) const NONE: Units = &[];
pub(super) const SHARE: Units = &[("%", 0.01)];
pub(super) const DISTANCE: Units = &[("m", 1.0), ("cm", 0.01), ("mm", 0.001), ("in", 0.0254)];
pub(super) const ANGLE: Units = &[("rad", 1.0), ("deg", DEGREE)];
pub(super) const SPEED: Units = &[("m/s", 1.0), ("cm/s", 0.01), ("mm/s", 0.001)];
pub(super) const TIME: Units = &[("s", 1.0), ("ms", 0.001)];
pub(super) const TURN_RATE: Units = &[("rad/s", 1.0), ("deg/s", DEGREE)];

/// The unit of each input and of each output. It is empty for a plain fraction, and for a variable
/// that has an offset or whose scale matches no named unit.
pub fn unit_names(bindings: &Bindings) -> [Vec<&'static str>; 2] {
    let name = |units: Units, size: f32, offset: f32| {
        let fits = |known: f64| offset == 0.0 && (f64::from(size.abs()) / known - 1.0).abs() < 1e-4;
        units.iter().find(|&&(_, known)| fits(known)).map_or("", |&(name, _)| name)
    };
    let input = |(quantity, scale): &(Quantity, Scale)| {
        name(units_of(&QUANTITIES, quantity), scale.factor.recip(), scale.offset)
    };
    let output = |(effect, scale): &(Effect, Scale)| {
        name(units_of(&EFFECTS, effect), scale.factor, scale.offset)
    };
    [bindings.inputs().iter().map(input).collect(), bindings.outputs().iter().map(output).collect()]
}

fn units_of<T>(table: &[(&str, (T, Units))], value: &T) -> Units {
    let found = table.iter().find(|(_, (known, _))| discriminant(known) == discriminant(value));
    found.map_or(NONE, |(_, (_, units))| units)
}
