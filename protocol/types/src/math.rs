//! Functions that give the same bits on every target, a GPU included. Those of `libm` are also slow
//! on a Cortex-M4: it does not use the FPU for a square root, and needs `f64` for a sine.

use core::f32::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, PI, SQRT_2};

/// The correctly rounded square root.
#[cfg(any(unix, windows))]
#[inline(always)]
pub fn sqrt(x: f32) -> f32 {
    // Unlike that of `libm`, this one can be vectorised.
    extern crate std;
    x.sqrt()
}

/// The correctly rounded square root.
#[cfg(not(any(unix, windows, all(target_arch = "arm", target_abi = "eabihf"))))]
#[inline]
pub fn sqrt(x: f32) -> f32 {
    libm::sqrtf(x)
}

/// The correctly rounded square root.
#[cfg(all(not(any(unix, windows)), target_arch = "arm", target_abi = "eabihf"))]
#[inline]
#[expect(unsafe_code, reason = "`core` has no stable way to the instruction")]
pub fn sqrt(x: f32) -> f32 {
    let mut bits = x.to_bits();
    // SAFETY: a hard-float target has the instructions, and they change only these registers.
    // Rust takes a float register as an operand only if the FPU also does `f64`.
    unsafe {
        core::arch::asm!(
            "vmov s0, {0}", "vsqrt.f32 s0, s0", "vmov {0}, s0",
            inout(reg) bits, out("s0") _, options(pure, nomem, nostack, preserves_flags),
        );
    }
    f32::from_bits(bits)
}

/// Truncates `x`, and clamps it from 0 to `max`, which is under 2^23. NaN gives 0.
#[inline(always)]
pub fn truncated(x: f32, max: u32) -> u32 {
    // A board has no vectors, and its cast is one instruction.
    if cfg!(not(any(unix, windows))) {
        return (x as u32).min(max);
    }
    // A saturating cast is not vectorised. Adding 2^23 rounds to an integer, in the low bits.
    const SHIFT: f32 = 8_388_608.0;
    let x = if x > 0.0 { x } else { 0.0 };
    let x = if x < max as f32 { x } else { max as f32 };
    let rounded = x + SHIFT;
    rounded.to_bits().wrapping_sub(SHIFT.to_bits()).wrapping_sub(u32::from(rounded - SHIFT > x))
}

/// The sine and cosine of an angle within -π to π, each to within 1e-7.
#[inline]
pub(crate) fn sin_cos(angle: f32) -> (f32, f32) {
    /// The rounding error of `FRAC_PI_2`.
    const EXCESS: f32 = 4.371_139e-8;
    // Most angles are small turns, which need no reduction.
    let (quarters, x) = if angle.abs() < 0.75 {
        (0, angle + 0.0)
    } else {
        let quarters = (angle * FRAC_2_PI + 2.5) as i32 - 2;
        (quarters, (angle - quarters as f32 * FRAC_PI_2) + quarters as f32 * EXCESS)
    };
    // Taylor's series, for |x| of at most π/4.
    let square = x * x;
    let series = |terms: [f32; 4]| terms.into_iter().fold(0.0, |sum, term| (sum + term) * square);
    let sin = x + x * series([1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0]);
    let cos = 1.0 + series([1.0 / 40_320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5]);
    match quarters & 3 {
        0 => (sin, cos),
        1 => (cos, -sin),
        2 => (-sin, -cos),
        _ => (-cos, sin),
    }
}

/// The bearing of (`x`, `y`), to within 4e-7. That of the origin is 0.
pub(crate) fn arc_tangent(y: f32, x: f32) -> f32 {
    let is_steep = y.abs() > x.abs();
    let (near, far) = if is_steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    // Past π/8 the angle is measured from π/4, so that Taylor's series is short.
    let is_wide = near > (SQRT_2 - 1.0) * far;
    let (rise, run) = if is_wide { (near - far, near + far) } else { (near, far) };
    let slope = if run == 0.0 { 0.0 } else { rise / run };
    let terms = [-1.0 / 15.0, 1.0 / 13.0, -1.0 / 11.0, 1.0 / 9.0, -1.0 / 7.0, 0.2, -1.0 / 3.0];
    let series = terms.into_iter().fold(0.0, |sum, term: f32| (sum + term) * (slope * slope));
    let octant = slope + slope * series + if is_wide { FRAC_PI_4 } else { 0.0 };
    let quadrant = if is_steep { FRAC_PI_2 - octant } else { octant };
    (if x < 0.0 { PI - quadrant } else { quadrant }).copysign(y)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncation_is_that_of_a_cast() {
        let halves = (-10..300).map(|it| 0.5 * it as f32);
        let near = halves.flat_map(|x| [x.next_down(), x, x.next_up()]);
        for x in near.chain([f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e20]) {
            assert_eq!(truncated(x, 129), (x as u32).min(129), "{x}");
        }
    }

    #[test]
    fn the_arc_tangent_is_close_all_the_way_round() {
        for step in -314_159..=314_159 {
            let (y, x) = sin_cos(step as f32 * 1e-5);
            let error = f64::from(arc_tangent(y, x)) - libm::atan2(y.into(), x.into());
            assert!(error.abs() < 4e-7, "{error} at {step}");
        }
        assert_eq!(arc_tangent(0.0, 0.0), 0.0);
    }

    #[test]
    fn the_sine_and_cosine_are_close_all_the_way_round() {
        for step in -314_159..=314_159 {
            let angle = step as f32 * 1e-5;
            let ((sin, cos), exact) = (sin_cos(angle), libm::sincos(angle.into()));
            let error = (f64::from(sin) - exact.0).abs().max((f64::from(cos) - exact.1).abs());
            assert!(error < 1e-7, "{error} at {angle}");
        }
        assert_eq!(sin_cos(0.0), (0.0, 1.0));
        assert!(sin_cos(f32::NAN).0.is_nan());
    }
}
