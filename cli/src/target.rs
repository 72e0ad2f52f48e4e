//! What runs a simulated robot's controller: this process, or with `--firmware` the real image.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::json;
use sidestep_data::report::Report;
use sidestep_sim::{Conditions, Fault, Firmware, InProcess, Peaks, Target};

#[derive(clap::Args)]
pub struct TargetFlag {
    /// Run the controller as this firmware image, in QEMU
    #[arg(long, value_name = "ELF")]
    firmware: Option<PathBuf>,
}

pub enum ChosenTarget {
    Local(Box<InProcess>),
    Emulated(Box<Firmware>),
}

impl TargetFlag {
    /// Starts the board. One in this process holds the rules image `onboard`.
    pub fn start(&self, onboard: Arc<[u32]>, conditions: &Conditions) -> Result<ChosenTarget> {
        if let Some(image) = &self.firmware {
            return Ok(ChosenTarget::Emulated(Firmware::start(image)?.into()));
        }
        ensure!(
            !matches!(conditions.fault, Some((Fault::Hang | Fault::Panic, _))),
            "only firmware can be made to hang or panic: give --firmware"
        );
        Ok(ChosenTarget::Local(InProcess::new(onboard).into()))
    }
}

impl ChosenTarget {
    pub fn get(&mut self) -> &mut dyn Target {
        match self {
            Self::Local(board) => &mut **board,
            Self::Emulated(firmware) => &mut **firmware,
        }
    }

    /// Adds what firmware has needed to a drive's report.
    pub fn describe(&self, report: &mut Report) {
        if let Self::Emulated(firmware) = self {
            let Peaks { instructions, stack_bytes } = firmware.peaks();
            report.json["firmware"] =
                json!({ "instructions": instructions, "stack_bytes": stack_bytes });
            report.text += &format!(
                "  firmware   at most {instructions} instructions a tick, and {stack_bytes} bytes \
                 of stack\n"
            );
        }
    }
}
