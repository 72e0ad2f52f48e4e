//! Long work in short steps, so that one driver can show its progress and end it early.

use std::ops::ControlFlow;

use crate::DeviceError;

/// The progress of a workload.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Progress {
    /// How much is done, in the work's own unit.
    pub done: u64,
    /// The maximum amount of work, if that is known.
    pub total: Option<u64>,
    /// The objective that it minimises, once it has a value.
    pub figure: Option<f64>,
}

/// Work that is done a step at a time, and fails with `E`.
pub trait Workload<E = DeviceError> {
    /// Its result.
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
