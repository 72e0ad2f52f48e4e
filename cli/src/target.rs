//! What runs a simulated robot's controller: this process, or with `--firmware` the real image.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use sidestep_sim::{Conditions, Fault, Firmware, InProcess, Target};

#[derive(clap::Args)]
pub struct TargetFlag {
    /// Run the controller as this firmware image, in QEMU
    #[arg(long, value_name = "ELF")]
    firmware: Option<PathBuf>,
}

impl TargetFlag {
    /// Starts the board. One in this process holds the rules image `onboard`.
    pub fn start(&self, onboard: Arc<[u32]>, conditions: &Conditions) -> Result<Box<dyn Target>> {
        if let Some(image) = &self.firmware {
            return Ok(Box::new(Firmware::start(image)?));
        }
        ensure!(
            !matches!(conditions.fault, Some((Fault::Hang | Fault::Panic, _))),
            "only firmware can be made to hang or panic: give --firmware"
        );
        Ok(Box::new(InProcess::new(onboard)))
    }
}
