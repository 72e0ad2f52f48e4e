//! The part of a log that a command looks at.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};

#[derive(clap::Args)]
pub struct Window {
    /// Begin this long after the log's first scan
    #[arg(long, value_name = "SECONDS", value_parser = time)]
    from: Option<f64>,
    /// End this long after the log's first scan
    #[arg(long, value_name = "SECONDS", value_parser = time)]
    to: Option<f64>,
}

fn time(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&seconds| seconds >= 0.0).ok_or("expected seconds, from 0 up")
}

impl Window {
    pub fn times_s(&self) -> Result<RangeInclusive<f64>> {
        let times_s = self.from.unwrap_or(f64::NEG_INFINITY)..=self.to.unwrap_or(f64::INFINITY);
        ensure!(!times_s.is_empty(), "--from is later than --to");
        Ok(times_s)
    }
}
