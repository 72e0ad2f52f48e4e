//! Turns Ctrl-C into a request for the result so far.

use std::cell::OnceCell;
use std::ops::ControlFlow;

use crate::process::Interrupts;

/// Until the first check there is no result to keep, and Ctrl-C ends the process as usual.
#[derive(Default)]
pub struct Interrupt(OnceCell<Box<dyn Fn() -> bool>>);

impl Interrupt {
    /// Breaks once Ctrl-C or SIGTERM has come.
    pub fn check(&self) -> ControlFlow<()> {
        let has_come = self.0.get_or_init(|| match Interrupts::Usual.catch() {
            Ok(has_come) => Box::new(has_come),
            Err(error) => {
                log::warn!("Ctrl-C cannot be caught, so it would lose the result: {error}");
                Box::new(|| false)
            }
        });
        if has_come() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
