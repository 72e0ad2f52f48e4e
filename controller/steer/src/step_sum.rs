//! Adds short steps to a position by Kahan's compensated summation.
//!
//! At 9 km from the origin an `f32` moves in millimetres, so a plain sum loses a tenth of each step
//! of a slow robot, and all of its sideways motion.

use sidestep_types::{Point, Pose};

/// The accumulated rounding error, which is added to the next step.
#[derive(Clone, Copy, Debug, Default)]
pub struct StepSum {
    remainder: Point,
}

impl StepSum {
    /// Within this distance of the origin along an axis, a step loses under 8 µm. The sum is plain
    /// there, and so has the same bits as that of a batch of drives.
    pub const MAX_PLAIN_M: f32 = 256.0;

    /// `from + step`, where `from` is the last result.
    pub fn add(&mut self, from: Point, step: Point) -> Point {
        let along = |from: f32, step: f32, remainder: &mut f32| {
            let step = step + *remainder;
            let to = from + step;
            *remainder = if to.abs() < Self::MAX_PLAIN_M { 0.0 } else { step - (to - from) };
            to
        };
        let Point { x, y } = &mut self.remainder;
        Point::new(along(from.x, step.x, x), along(from.y, step.y, y))
    }

    /// `from.then(step)`, where `from` is the last result.
    pub fn then(&mut self, from: Pose, step: Pose) -> Pose {
        let turned = Pose::new(0.0, 0.0, from.yaw).then(step);
        let Point { x, y } = self.add(from.position(), turned.position());
        Pose::new(x, y, turned.yaw)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_shorter_than_the_rounding_add_up_far_from_the_origin() {
        let (mut sum, start) = (StepSum::default(), Point::new(9000.0, -5000.0));
        let end = (0..10_000).fold(start, |at, _| sum.add(at, Point::new(0.0022, 0.0001)));
        assert!((end - start - Point::new(22.0, 1.0)).norm() < 1e-3, "{end:?}");
    }

    #[test]
    fn near_the_origin_it_is_the_plain_sum() {
        let (mut sum, step) = (StepSum::default(), Pose::new(0.0022, 0.0001, 0.003));
        let mut pose = Pose::new(120.0, -3.0, 1.0);
        for _ in 0..1000 {
            let plain = pose.then(step);
            pose = sum.then(pose, step);
            assert_eq!(pose, plain);
        }
    }
}
