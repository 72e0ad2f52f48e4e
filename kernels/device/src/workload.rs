//! Long work in short steps, so that one driver can show its progress and end it early.

use std::ops::ControlFlow;

use crate::DeviceError;

/// How far some work has come.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Progress {
    /// How much is done, in the work's own unit.
    pub done: u64,
    /// The most that there can be to do, if that is known.
    pub total: Option<u64>,
    /// The figure that it tries to lower, once it has one.
    pub figure: Option<f64>,
}

/// Work that is done a step at a time, and fails with `E`.
pub trait Workload<E = DeviceError> {
    /// What it gives.
    type Output;

    /// Does a part that usually takes well under a second. It breaks when none is left.
    fn step(&mut self) -> Result<ControlFlow<(), Progress>, E>;

    /// The result so far, which says if it is not final.
    fn finish(self) -> Result<Self::Output, E>;

    /// Steps until it is done, or until `watch` breaks.
    fn run(mut self, mut watch: impl FnMut(Progress) -> ControlFlow<()>) -> Result<Self::Output, E>
    where
        Self: Sized,
    {
        while let ControlFlow::Continue(progress) = self.step()?
            && watch(progress).is_continue()
        {}
        self.finish()
    }
}
