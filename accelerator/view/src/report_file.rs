//! The file of a report.

use std::path::{Path, PathBuf};

use sidestep_data::report::Report;
use sidestep_formats::OutputFile;
use sidestep_formats::error::Result;

use crate::{Bookmark, ReportFrames, Stage};

/// The report that is being collected.
pub struct ReportFile {
    path: Option<PathBuf>,
    is_kept: bool,
    /// What it has so far.
    pub frames: ReportFrames,
}

impl ReportFile {
    /// One for `path`, or that `is_kept` in memory, or both, or else none. It finds a bad path before the
    /// work is done.
    pub fn if_wanted(path: Option<&Path>, is_kept: bool) -> Result<Option<Self>> {
        path.map(OutputFile::check).transpose()?;
        let new = || Self { path: path.map(Into::into), is_kept, frames: ReportFrames::default() };
        Ok((is_kept || path.is_some()).then(new))
    }

    /// Writes the page under the first line of `report`, and adds it to that.
    pub fn write(self, stage: &Stage, bookmarks: &[Bookmark], report: &mut Report) -> Result<()> {
        let page = self.frames.into_html(stage, report.headline(), bookmarks);
        if let Some(path) = self.path {
            OutputFile::save(&path, &page)?;
            report.add("report", path.display());
        }
        if self.is_kept {
            report.attach_document("report", page);
        }
        Ok(())
    }
}
