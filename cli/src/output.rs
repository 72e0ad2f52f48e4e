//! What a command puts out: one JSON object or text for a person, and [`files`].

pub mod files;

use std::io::{self, Write};

use anyhow::{Result, anyhow};
use serde_json::Value;
use sidestep_data::report::Report;

use crate::Aim;
use crate::flags::Common;

impl Common {
    /// Prints a command's result in the form that was asked for. Returns [`Aim::Met`], for a
    /// command that ends there.
    pub fn print(&self, json: &Value, text: &str) -> Result<Aim> {
        if self.json {
            writeln!(io::stdout(), "{json}")
        } else {
            writeln!(io::stdout(), "{}", text.trim_end())
        }?;
        Ok(Aim::Met)
    }

    /// Prints `report`, and then fails if one of its outputs did.
    pub fn report(&self, report: Report) -> Result<Aim> {
        self.print(&report.json, &report.text)?;
        report.failure.map_or(Ok(Aim::met_if(report.is_met)), |failure| Err(anyhow!(failure)))
    }
}
