//! Plane geometry for [`LANES`] rollouts at once, with one in each lane of a vector.
//!
//! No product is fused with a sum, so every instruction set gets the same bits, and so does
//! `lanes.cuh`. A function that takes vectors must be inlined into the code that chose the set.

use std::f32::consts::{FRAC_PI_2, PI};
use std::ops::{Add, Mul, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16};
use sidestep_types::{Footprint, Frame, Point, Twist};

pub(crate) const LANES: usize = 16;
/// The series of an arc hold for up to twice this turn.
pub(crate) const MAX_HALF_TURN_RAD: f32 = 1.2;
/// Keeps a divisor from being 0.
pub(crate) const TINY: f32 = 1e-12;

pub(crate) type Floats<S> = f32x16<S>;
pub(crate) type Ints<S> = i32x16<S>;
pub(crate) type Mask<S> = mask32x16<S>;

/// Evaluates an expression with the widest vectors that the processor has, whose token it names.
macro_rules! widest {
    ($simd:ident => $work:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $work)
    };
}
pub(crate) use widest;

/// The entry of `table` at each index. Its length is a power of two, and indices wrap.
#[inline(always)]
pub(crate) fn gather<S: Simd, const N: usize>(table: &[u32; N], indices: Ints<S>) -> Ints<S> {
    let (wrapped, mut words) = (indices.to_array(), [0; LANES]);
    for lane in 0..LANES {
        words[lane] = table[wrapped[lane] as usize % N].cast_signed();
    }
    Ints::load_array(indices.simd, words)
}

/// The index of the bin that holds `x`, out of `bins` of unit width.
#[inline(always)]
pub(crate) fn bin<S: Simd>(x: Floats<S>, bins: usize) -> Ints<S> {
    x.max(0.0).min((bins - 1) as f32).to_int()
}

/// `x`, within `limit` either way.
#[inline(always)]
pub(crate) fn within<S: Simd>(x: Floats<S>, limit: Floats<S>) -> Floats<S> {
    x.max(-limit).min(limit)
}

#[derive(Clone, Copy)]
pub(crate) struct Points<S: Simd> {
    pub x: Floats<S>,
    pub y: Floats<S>,
}

impl<S: Simd> Points<S> {
    #[inline(always)]
    pub fn splat(simd: S, point: Point) -> Self {
        Self { x: Floats::splat(simd, point.x), y: Floats::splat(simd, point.y) }
    }

    #[inline(always)]
    pub fn get(self, lane: usize) -> Point {
        Point::new(self.x[lane], self.y[lane])
    }

    /// These where `mask` holds, and otherwise `other`.
    #[inline(always)]
    pub fn or(self, mask: Mask<S>, other: Self) -> Self {
        Self { x: mask.select(self.x, other.x), y: mask.select(self.y, other.y) }
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> Floats<S> {
        self.x * other.x + self.y * other.y
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Floats<S> {
        self.x * other.y - self.y * other.x
    }

    #[inline(always)]
    pub fn norm(self) -> Floats<S> {
        self.dot(self).sqrt()
    }

    #[inline(always)]
    pub fn rotated(self, turn: Self) -> Self {
        Self { x: self.x * turn.x - self.y * turn.y, y: self.x * turn.y + self.y * turn.x }
    }

    /// These, in the axes of a frame with this `heading`.
    #[inline(always)]
    pub fn unrotated(self, heading: Self) -> Self {
        Self { x: heading.dot(self), y: heading.cross(self) }
    }

    /// The bearing, to within a milliradian.
    #[inline(always)]
    pub fn bearing(self) -> Floats<S> {
        let (x, y) = (self.x.abs(), self.y.abs());
        let slope = x.min(y) / (x.max(y) + TINY);
        let square = slope * slope;
        let octant = ((square * 0.0793 - 0.2887) * square + 0.9954) * slope;
        let quadrant = y.simd_gt(x).select(-octant + FRAC_PI_2, octant);
        let half = self.x.simd_lt(0.0).select(-quadrant + PI, quadrant);
        self.y.simd_lt(0.0).select(-half, half)
    }

    /// The gap from `footprint` to each. Inside it, that is 0 or less.
    #[inline(always)]
    pub fn gap_m(self, footprint: &Footprint) -> Floats<S> {
        let outline = match *footprint {
            Footprint::Disc { radius_m } => return self.norm() - radius_m,
            Footprint::Rectangle { front_m, rear_m, width_m } => {
                let along = (self.x - 0.5 * (front_m - rear_m)).abs() - 0.5 * (front_m + rear_m);
                let across = self.y.abs() - 0.5 * width_m;
                let outside = Self { x: along.max(0.0), y: across.max(0.0) };
                return outside.norm() + along.max(across).min(0.0);
            }
            Footprint::Polygon(ref outline) => outline.corners(),
            _ => return self.norm() - footprint.turning_radius(),
        };
        let simd = self.x.simd;
        let (mut from, mut is_inside) = (outline[outline.len() - 1], Mask::splat(simd, true));
        let mut least = Floats::splat(simd, f32::INFINITY);
        for &to in outline {
            let (side, offset) = (Self::splat(simd, to - from), self - Self::splat(simd, from));
            let away = offset - side * (offset.dot(side) / side.dot(side)).max(0.0).min(1.0);
            least = least.min(away.dot(away));
            (from, is_inside) = (to, is_inside & side.cross(offset).simd_ge(0.0));
        }
        is_inside.select(-least.sqrt(), least.sqrt())
    }
}

impl<S: Simd> Add for Points<S> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y }
    }
}

impl<S: Simd> Sub for Points<S> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y }
    }
}

impl<S: Simd> Mul<Floats<S>> for Points<S> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, scale: Floats<S>) -> Self {
        Self { x: self.x * scale, y: self.y * scale }
    }
}

impl<S: Simd> Mul<f32> for Points<S> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, scale: f32) -> Self {
        Self { x: self.x * scale, y: self.y * scale }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Frames<S: Simd> {
    pub origin: Points<S>,
    pub heading: Points<S>,
}

impl<S: Simd> Frames<S> {
    #[inline(always)]
    pub fn splat(simd: S, frame: Frame) -> Self {
        Self {
            origin: Points::splat(simd, frame.origin),
            heading: Points::splat(simd, frame.heading),
        }
    }

    /// The place of a point that is at `inner` in each frame.
    #[inline(always)]
    pub fn to_outer(self, inner: Point) -> Points<S> {
        self.origin + Points::splat(self.origin.x.simd, inner).rotated(self.heading)
    }

    #[inline(always)]
    pub fn to_inner(self, outer: Points<S>) -> Points<S> {
        (outer - self.origin).unrotated(self.heading)
    }

    #[inline(always)]
    pub fn then(self, inner: Self) -> Self {
        Self {
            origin: self.origin + inner.origin.rotated(self.heading),
            heading: inner.heading.rotated(self.heading),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Twists<S: Simd> {
    pub v: Floats<S>,
    pub w: Floats<S>,
}

impl<S: Simd> Twists<S> {
    #[inline(always)]
    pub fn splat(simd: S, twist: Twist) -> Self {
        Self { v: Floats::splat(simd, twist.v), w: Floats::splat(simd, twist.w) }
    }

    #[inline(always)]
    pub fn get(self, lane: usize) -> Twist {
        Twist::new(self.v[lane], self.w[lane])
    }

    /// These where `mask` holds, and otherwise `other`.
    #[inline(always)]
    pub fn or(self, mask: Mask<S>, other: Self) -> Self {
        Self { v: mask.select(self.v, other.v), w: mask.select(self.w, other.w) }
    }

    /// Where each leads in `seconds`.
    #[inline(always)]
    pub fn arc(self, seconds: Floats<S>) -> Frames<S> {
        let half = (self.w * seconds * 0.5).max(-MAX_HALF_TURN_RAD).min(MAX_HALF_TURN_RAD);
        let square = half * half;
        let shrink = ((square * (-1.0 / 5040.0) + 1.0 / 120.0) * square - 1.0 / 6.0) * square + 1.0;
        let cos = ((square * (-1.0 / 720.0) + 1.0 / 24.0) * square - 0.5) * square + 1.0;
        let chord = Points { x: cos, y: half * shrink };
        Frames { origin: chord * (self.v * seconds * shrink), heading: chord.rotated(chord) }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;
    use sidestep_types::Outline;

    use super::*;

    #[test]
    fn bearings_gaps_and_arcs_are_those_of_single_points() {
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        let mut point = || Point::new(rng.random_range(-1.0..1.0), rng.random_range(-1.0..1.0));
        let footprints = [
            Footprint::Disc { radius_m: 0.3 },
            Footprint::Rectangle { front_m: 0.5, rear_m: 0.2, width_m: 0.6 },
            Footprint::Polygon(Outline::around(&[(); 6].map(|()| point())).unwrap()),
        ];
        for footprint in footprints.iter().cycle().take(3000) {
            let place = point();
            let twist = Twist::new(place.x, 2.0 * place.y);
            let (bearing, gap_m, origin, heading) = widest!(simd => {
                let places = Points::splat(simd, place);
                let arc = Twists::splat(simd, twist).arc(Floats::splat(simd, 1.0));
                let gaps_m = places.gap_m(footprint);
                (places.bearing()[0], gaps_m[0], arc.origin.get(0), arc.heading.get(0))
            });
            let arc = twist.arc(1.0).frame();
            assert!((bearing - place.bearing()).abs() < 1e-3, "{place:?}");
            assert!((gap_m - footprint.gap(place)).abs() < 1e-6, "{place:?} {footprint:?}");
            assert!((origin - arc.origin).norm() + (heading - arc.heading).norm() < 2e-4);
        }
    }
}
