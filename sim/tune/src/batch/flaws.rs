//! What is wrong with a robot's sensor, odometry and brakes. `flaws.cuh` is its twin.
//!
//! Random numbers are counter-based hashes, so that threads can draw them in any order.

use sidestep_types::Twist;
use sidestep_world::{Noise, hash};

/// The mean and the standard deviation of the sum of eight random bytes.
const EIGHT_BYTES: (f32, f32) = (1020.0, 209.02);

/// The faults of one drive.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Flaws {
    /// The standard deviation of the noise on each range.
    pub range_noise_m: f32,
    /// The share of ranges that come back unknown.
    pub dropped_ranges: f32,
    /// The share by which odometry misjudges distance, and turn. The seed picks each one's sign.
    pub drift: f32,
    /// The share of its stated braking that the base really has.
    pub brakes: f32,
    /// Whether it has the [faults of real robots](sidestep_world::Realism).
    pub is_real: bool,
}

impl Flaws {
    /// None.
    pub const NONE: Self =
        Self { range_noise_m: 0.0, dropped_ranges: 0.0, drift: 0.0, brakes: 1.0, is_real: false };
    /// A cheap sensor and worn wheels.
    pub const ROUGH: Self =
        Self { range_noise_m: 0.03, dropped_ranges: 0.05, drift: 0.02, ..Self::NONE };
    /// A base that slips within its bounds, and ranges as real sensors give them.
    pub const REAL: Self = Self { range_noise_m: 0.01, drift: 0.01, is_real: true, ..Self::NONE };

    /// What odometry multiplies the true distance and turn by.
    pub(crate) fn odometry_gain(&self, seed: u32) -> Twist {
        let scale = |bit: u32| if hash(!seed, 0) & bit == 0 { -self.drift } else { self.drift };
        Twist::new(1.0 + scale(1), 1.0 + scale(2))
    }
}

/// The range noise of the drive with this seed. The sum of eight random bytes (Irwin–Hall)
/// approximates a Gaussian.
pub(crate) struct HashedNoise(pub Flaws, pub u32);

impl Noise for HashedNoise {
    #[inline(always)]
    fn errors_m(&mut self, shot: u64, first: u32, errors_m: &mut [f32]) {
        let Self(Flaws { range_noise_m, dropped_ranges, .. }, seed) = *self;
        if range_noise_m == 0.0 && dropped_ranges == 0.0 {
            return errors_m.fill(0.0);
        }
        let (key, mut index) = (hash(seed, shot as u32), 3 * first);
        for error_m in errors_m {
            let draw = |draw: u32| hash(key, index.wrapping_add(draw));
            let pairs = |word: u32| (word & 0x00ff_00ff).wrapping_add(word >> 8 & 0x00ff_00ff);
            let halves = pairs(draw(1)).wrapping_add(pairs(draw(2)));
            let sum = halves.wrapping_add(halves >> 16) & 0xffff;
            let noise_m = (sum as f32 - EIGHT_BYTES.0) * (range_noise_m / EIGHT_BYTES.1);
            let is_kept = draw(0) as f32 >= dropped_ranges * u32::MAX as f32;
            (*error_m, index) = (if is_kept { noise_m } else { f32::NAN }, index.wrapping_add(3));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_noise_and_the_dropped_share_are_as_stated() {
        let flaws = Flaws { range_noise_m: 0.03, dropped_ranges: 0.05, ..Flaws::NONE };
        let mut errors = vec![0.0; 100_000];
        for (shot, errors) in (0..).zip(errors.chunks_mut(1000)) {
            HashedNoise(flaws, 7).errors_m(shot, 0, errors);
        }
        errors.retain(|it| !it.is_nan());
        let mean = |of: fn(&f32) -> f32| errors.iter().map(of).sum::<f32>() / errors.len() as f32;
        assert!((94_700..95_300).contains(&errors.len()));
        assert!(mean(|error| *error).abs() < 3e-4);
        assert!((mean(|error| error * error).sqrt() - 0.03).abs() < 3e-4);
    }
}
