//! Building a rules image on the board.

use sidestep_fuzzy::Program;
use sidestep_steer::BindingsError;

/// What a rule base's inputs and outputs mean to a robot.
///
/// Rules whose variables have other names are bound by a file, and reach a controller from
/// `sidestep upload --bind`.
#[derive(Clone, Debug, PartialEq)]
pub struct Bindings(sidestep_steer::Bindings);

impl Bindings {
    /// Binds the inputs `direction`, `range`, `closing`, `miss`, `mover_time`, `doubt` and `own_speed`, and
    /// the outputs `deviation`, `speed` and `pull`, by their names in any letter case. Other outputs are ignored.
    ///
    /// # Errors
    /// If an input has another name, `direction`, `range` or `deviation` is missing, or there are over 8 outputs.
    pub fn by_name(inputs: &[&str], outputs: &[&str]) -> Result<Self, BindingsError> {
        sidestep_steer::Bindings::by_name(inputs, outputs).map(Self)
    }

    /// The *image* of steering rules, as a controller stores them: these bindings, then `program`.
    pub fn image<'a>(&'a self, program: &Program<'a>) -> impl Iterator<Item = u32> + use<'a> {
        self.0.image(program)
    }
}
