//! The file of a report.

use std::path::{Path, PathBuf};

use sidestep_data::report::Report;
use sidestep_formats::OutputFile;
use sidestep_formats::error::Result;

use crate::{Bookmark, ReportFrames, Stage};

/// The report that is being collected.
pub struct ReportFile {
    path: PathBuf,
    /// What it has so far.
    pub frames: ReportFrames,
}

impl ReportFile {
    /// Finds a bad path before the work is done.
    pub fn new(path: &Path) -> Result<Self> {
        OutputFile::check(path)?;
        Ok(Self { path: path.into(), frames: ReportFrames::default() })
    }

    /// Writes the page under the first line of `report`, and adds it to that.
    pub fn write(self, stage: &Stage, bookmarks: &[Bookmark], report: &mut Report) -> Result<()> {
        OutputFile::save(&self.path, self.frames.into_html(stage, report.headline(), bookmarks))?;
        report.add("report", self.path.display());
        Ok(())
    }
}
