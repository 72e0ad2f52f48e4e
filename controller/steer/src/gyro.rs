//! Takes the bias out of a gyro's turn rate.

/// At rest, a rate above this in rad/s is no bias: someone is turning the robot.
pub(crate) const MAX_BIAS: f32 = 0.1;
/// The bias is the mean of about this many of the latest samples at rest.
pub(crate) const BIAS_SAMPLES: f32 = 200.0;

/// A gyro's bias, as learnt while the wheels were still.
#[derive(Clone, Copy, Debug, Default)]
pub struct GyroBias {
    rate: f32,
    samples: f32,
}

impl GyroBias {
    /// The true turn rate, for a gyro that reads `rate`.
    pub fn correct(&mut self, rate: f32, is_at_rest: bool) -> f32 {
        if is_at_rest && rate.abs() < MAX_BIAS {
            self.samples = BIAS_SAMPLES.min(self.samples + 1.0);
            self.rate += (rate - self.rate) / self.samples;
            return 0.0;
        }
        rate - self.rate
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_close;

    #[test]
    fn the_bias_is_the_mean_at_rest_and_a_push_is_no_bias() {
        let mut bias = GyroBias::default();
        assert_eq!([0.01, 0.03].map(|rate| bias.correct(rate, true)), [0.0; 2]);
        assert_close(bias.correct(0.05, false), 0.03);
        assert_close(bias.correct(-0.11, true), -0.13);
        // It follows a bias that changes as the gyro warms up.
        (0..2000).for_each(|_| _ = bias.correct(-0.04, true));
        assert_close(bias.correct(0.0, false), 0.04);
    }
}
