//! `--view`: the flags of the live page.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use sidestep_pilot::PendingOrder;
use sidestep_view::Live;

/// The hint for a page that shows real robots.
pub const REAL_HINT: &str = "Whoever has that address can move the robot.";

#[derive(clap::Args)]
pub struct ViewFlags {
    /// Show it live on a web page, which can also set goals, arm and stop
    #[arg(long)]
    pub view: bool,
    /// The page's port on 127.0.0.1 [default: a free one]
    #[arg(long, value_name = "PORT", requires = "view")]
    view_port: Option<u16>,
}

impl ViewFlags {
    /// Starts the page if it is wanted, and prints its address and `hint`. Its orders go to `send`.
    pub fn start(
        &self,
        send: impl Fn(PendingOrder) + Send + Sync + 'static,
        hint: &str,
    ) -> Result<Option<Live>> {
        if !self.view {
            return Ok(None);
        }
        let port = self.view_port.unwrap_or(0);
        let live = Live::start(port, send)
            .with_context(|| format!("cannot serve the page on port {port}"))?;
        // It is no line of the log, which `RUST_LOG` could silence.
        writeln!(std::io::stderr(), "Open {}\n{hint}", live.address()).unwrap_or(());
        Ok(Some(live))
    }
}

/// A file's name without its folders, which are no business of whoever is sent a report.
pub fn title(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}
