//! `--report` and `--view`: the flags, and where a drive's moments go.

mod linked;
mod simulated;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use sidestep_formats::{OutputFile, SteeringRules, rules_in_words, unit_names};
use sidestep_pilot::{Method, PendingOrder};
use sidestep_protocol::Robot;
use sidestep_view::{Bookmark, Ground, Live, Origin, ReportFrames, Stage};

pub use self::linked::Gallery;
pub use self::simulated::Onlooker;
use crate::record::Report;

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
    /// Starts the page if it is wanted. Its orders go to `send`.
    pub fn start(
        &self,
        send: impl Fn(PendingOrder) + Send + Sync + 'static,
    ) -> Result<Option<Live>> {
        let port = self.view_port.unwrap_or(0);
        let live = self.view.then(|| Live::start(port, send)).transpose();
        live.with_context(|| format!("cannot serve the page on port {port}"))
    }
}

/// Prints where the page is. That is no line of the log, which `RUST_LOG` could silence.
pub fn announce(live: &Live, hint: &str) {
    writeln!(std::io::stderr(), "Open {}\n{hint}", live.address()).unwrap_or(());
}

/// A stage with no ground, whose host steers by the sectors.
pub fn stage(title: &str, origin: Origin, robot: &Robot, rules: Arc<SteeringRules>) -> Stage {
    Stage {
        title: title.into(),
        origin,
        robot: robot.clone(),
        units: unit_names(rules.parts().1),
        rules,
        phrase: rules_in_words,
        method: Method::Sectors,
        ground: Ground::default(),
    }
}

/// A file's name without its folders, which are no business of whoever is sent a report.
pub fn title(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}

/// The report that is being collected.
pub struct ReportFile {
    path: PathBuf,
    pub report_frames: ReportFrames,
}

impl ReportFile {
    /// Finds a bad path before the work is done.
    pub fn new(path: &Path) -> Result<Self> {
        OutputFile::check(path)?;
        Ok(Self { path: path.into(), report_frames: ReportFrames::default() })
    }

    /// Writes the page under the first line of `report`, and adds it to that.
    pub fn write(self, stage: &Stage, bookmarks: &[Bookmark], report: &mut Report) -> Result<()> {
        OutputFile::save(
            &self.path,
            self.report_frames.into_html(stage, report.headline(), bookmarks),
        )?;
        report.add("report", self.path.display());
        Ok(())
    }
}
