//! Turns two encoder counters into distances and speeds.
//!
//! Call [`Encoders::update`] at a steady rate. The counters wrap at 16 bits, so neither may move
//! by more than 32,767 between calls.

use sidestep_types::{Drivetrain, Wheels};

/// The encoders of both wheels.
pub struct Encoders {
    drivetrain: Drivetrain,
    counts: Option<[u16; 2]>,
}

impl Encoders {
    /// The encoders of `drivetrain`.
    pub fn new(drivetrain: &Drivetrain) -> Self {
        Self { drivetrain: *drivetrain, counts: None }
    }

    /// Takes the counts at the left and right connectors, `seconds` after the last call. Gives the
    /// metres that each wheel has rolled since, and its speed. The first call gives zeros.
    pub fn update(&mut self, counts: [u16; 2], seconds: f32) -> (Wheels, Wheels) {
        let before = self.counts.replace(counts).unwrap_or(counts);
        let steps = [0, 1].map(|at| counts[at].wrapping_sub(before[at]).cast_signed().into());
        let rolled_m = rolled_m(&self.drivetrain, steps);
        (rolled_m, if seconds > 0.0 { speeds(rolled_m, seconds) } else { Wheels::ZERO })
    }
}

/// How far each wheel has rolled when the counts at the connectors have changed by `steps`.
pub(crate) fn rolled_m(drivetrain: &Drivetrain, steps: [i32; 2]) -> Wheels {
    let [left, right] = steps.map(|steps| steps as f32 / drivetrain.counts_a_metre);
    drivetrain.encoders.to_wheels(Wheels { left, right })
}

pub(crate) fn speeds(rolled_m: Wheels, seconds: f32) -> Wheels {
    Wheels::from_fn(|side| rolled_m.on(side) / seconds)
}

#[cfg(test)]
mod tests {
    use sidestep_types::Wiring;

    use super::*;

    fn wheels(left: f32, right: f32) -> Wheels {
        Wheels { left, right }
    }

    #[test]
    fn counts_are_measured_from_the_first_and_wrap_both_ways() {
        let mut encoders = Encoders::new(&Drivetrain::new(1000.0, 1.0));
        assert_eq!(encoders.update([65_500, 50], 0.5), (Wheels::ZERO, Wheels::ZERO));
        assert_eq!(encoders.update([64, 65_386], 0.5), (wheels(0.1, -0.2), wheels(0.2, -0.4)));
    }

    #[test]
    fn a_step_of_32767_is_forward_and_one_more_is_backward() {
        let mut encoders = Encoders::new(&Drivetrain::new(1000.0, 1.0));
        encoders.update([0, 0], 1.0);
        assert_eq!(encoders.update([32_767, 32_768], 1.0).0, wheels(32.767, -32.768));
    }

    #[test]
    fn the_wiring_is_undone_and_no_time_gives_no_speed() {
        let mut drivetrain = Drivetrain::new(1000.0, 1.0);
        drivetrain.encoders = Wiring { swapped: true, reversed: [true, false] };
        let mut encoders = Encoders::new(&drivetrain);
        encoders.update([0, 0], 0.0);
        assert_eq!(encoders.update([100, 200], 0.0), (wheels(-0.2, 0.1), Wheels::ZERO));
    }
}
