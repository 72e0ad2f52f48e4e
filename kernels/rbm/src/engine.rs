//! What a back end does for a layer.

use sidestep_device::DeviceError;

use crate::{Rates, Settings, State};

pub(crate) type Result<T> = std::result::Result<T, DeviceError>;

/// Which value of a unit is computed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum Output {
    /// The weighted sum of the other side.
    #[default]
    Sum,
    /// That, plus its bias.
    Activation,
    /// That, through the sigmoid if the unit is binary.
    Mean,
}

/// [`Layer`](crate::Layer) describes each of these. It passes only whole rows, at least one, and no
/// more than fit a batch.
pub(crate) trait Engine: Send {
    fn load(&mut self, rows: Vec<f32>) -> Result<()>;

    fn train(&mut self, order: &[u32], settings: &Settings) -> Result<()>;

    fn up(&mut self, visible: &[f32], output: Output) -> Result<Vec<f32>>;

    fn down(&mut self, hidden: &[f32], output: Output) -> Result<Vec<f32>>;

    fn descend(&mut self, visible: &[f32], deltas: &[f32], rates: &Rates) -> Result<()>;

    fn state(&mut self) -> Result<State>;
}
