//! The units that a bind file may name.

/// The name of each unit of one kind, and its size in SI.
pub(super) type Units = &'static [(&'static str, f64)];

const DEGREE: f64 = std::f64::consts::PI / 180.0;

pub(super) const NONE: Units = &[];
pub(super) const SHARE: Units = &[("%", 0.01)];
pub(super) const DISTANCE: Units = &[("m", 1.0), ("cm", 0.01), ("mm", 0.001), ("in", 0.0254)];
pub(super) const ANGLE: Units = &[("rad", 1.0), ("deg", DEGREE)];
pub(super) const SPEED: Units = &[("m/s", 1.0), ("cm/s", 0.01), ("mm/s", 0.001)];
pub(super) const TURN_RATE: Units = &[("rad/s", 1.0), ("deg/s", DEGREE)];
