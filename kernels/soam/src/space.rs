//! Vector arithmetic. `cuda/net.cuh` does the same operations in the same order.

use std::array::from_fn;

/// x, y and z.
pub type Place = [f32; 3];

#[inline(always)]
pub(crate) fn minus(a: Place, b: Place) -> Place {
    from_fn(|axis| a[axis] - b[axis])
}

#[inline(always)]
pub(crate) fn dot(a: Place, b: Place) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub(crate) fn cross(a: Place, b: Place) -> Place {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

#[inline(always)]
pub(crate) fn distance_squared(a: Place, b: Place) -> f32 {
    dot(minus(a, b), minus(a, b))
}

/// The place that is `share` of the way `from` one `to` another.
#[inline]
pub(crate) fn towards(from: Place, to: Place, share: f32) -> Place {
    from_fn(|axis| from[axis] + share * (to[axis] - from[axis]))
}
