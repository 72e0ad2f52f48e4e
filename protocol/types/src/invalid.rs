//! The error for a robot's setting that is out of range.

/// A setting that lies outside what Sidestep supports.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("`{setting}` is {found}, but must be from {min} to {max}")]
#[non_exhaustive]
pub struct InvalidRobot {
    /// The setting, as a robot file names it.
    pub setting: &'static str,
    /// Its value.
    pub found: f32,
    /// The minimum allowed.
    pub min: f32,
    /// The maximum allowed.
    pub max: f32,
}

pub(crate) fn within(
    setting: &'static str,
    found: f32,
    min: f32,
    max: f32,
) -> Result<(), InvalidRobot> {
    if (min..=max).contains(&found) {
        Ok(())
    } else {
        Err(InvalidRobot { setting, found, min, max })
    }
}
