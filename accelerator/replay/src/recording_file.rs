//! The file of one recording: how it takes its name, and how it ends.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::Instant;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use nix::sys::statvfs::statvfs;
use serde_json::json;
use sidestep_data::report::Report;
use sidestep_formats::paths::may_hold;
use sidestep_formats::{Draft, OutputFile};
use sidestep_pilot::Rulebook;

use crate::recording::{Recorder, Setup, Tally, Writer};
use crate::synced_file::SyncedFile;

/// Takes each page of a pilot's journal.
pub type JournalSink = Box<dyn FnMut(&[u8])>;

/// A recording in real time leaves a tenth of its disk free, or this much if that is less.
const MAX_RESERVE_BYTES: u64 = 4 << 30;

/// Fails once the disk that holds `folder` is down to its reserve.
#[allow(clippy::useless_conversion, reason = "they have 32 bits on some systems")]
pub(crate) fn check_room(folder: &Path) -> io::Result<()> {
    let disk = statvfs(folder)?;
    let bytes = |blocks| u64::from(blocks) * u64::from(disk.fragment_size());
    let reserve = (bytes(disk.blocks()) / 10).min(MAX_RESERVE_BYTES);
    if bytes(disk.blocks_available()) < reserve {
        let mib = reserve.div_ceil(1 << 20);
        let cause = format!("the disk is nearly full, and its last {mib} MiB are left free");
        return Err(io::Error::new(ErrorKind::StorageFull, cause));
    }
    Ok(())
}

/// Records in real time, by a clock that starts at the wall's and is never set back.
pub fn in_real_time(mut recorder: Recorder) -> JournalSink {
    let (since_1970, start) = (Timestamp::now().as_duration().unsigned_abs(), Instant::now());
    Box::new(move |page| recorder.offer(since_1970 + start.elapsed(), page))
}

/// A recording that is being written.
pub struct RecordingFile {
    path: PathBuf,
    pub(crate) writer: Writer,
    /// The temporary file that is written while an older file has its name.
    draft: Option<Draft>,
    renaming: Option<JoinHandle<io::Result<()>>>,
}

impl RecordingFile {
    pub(crate) fn new(path: PathBuf, writer: Writer) -> Self {
        Self { path, writer, draft: None, renaming: None }
    }

    /// Starts the recording of a drive by `rulebook`. One that `spares_disk` stops before the disk
    /// is full, as that of a real drive must, since it may have no end.
    pub fn create(
        path: &Path,
        rulebook: &Rulebook,
        seed: u64,
        spares_disk: bool,
    ) -> Result<(Recorder, Self)> {
        let setup = Setup::new(rulebook, seed).into();
        let (name, replaces) = (path.display().to_string(), path.exists());
        ensure!(may_hold(path, "mcap"), "{name}: a recording's name ends in .mcap");
        let (file, draft) = OutputFile::create(path)?.into_parts();
        let folder = draft.as_ref().filter(|_| spares_disk).map(|draft| draft.folder().to_owned());
        let check = move || folder.as_deref().map_or(Ok(()), check_room);
        check().map_err(|error| anyhow::anyhow!("{name}: cannot be written: {error}"))?;
        let (recorder, writer) = Recorder::start(&name, setup, || SyncedFile::new(file), check)?;
        let mut file = Self { draft, ..Self::new(path.into(), writer) };
        if !replaces {
            file.keep();
        }
        Ok((recorder, file))
    }

    /// Has it replace an older file, now that there is a drive. That cannot wait for the end, since
    /// a recording must be of use however its process ends. It does not wait for the disk.
    pub fn keep(&mut self) {
        if let Some(draft) = self.draft.take() {
            self.renaming = Some(std::thread::spawn(|| draft.persist()));
        }
    }

    /// Waits for the rest to be written. Drop its recorder first.
    pub fn finish(self) -> Recorded {
        let mut tally = self.writer.finish();
        let renamed = self.renaming.map(|thread| thread.join().expect("renaming does not panic"));
        tally.error = tally.error.or(renamed.and_then(Result::err));
        Recorded { name: self.path.display().to_string(), tally }
    }
}

/// A recording that has ended.
pub struct Recorded {
    name: String,
    tally: Tally,
}

impl Recorded {
    /// Adds it to a drive's report.
    pub fn describe(&self, report: &mut Report) {
        let Self { name, tally: Tally { pages, dropped, error } } = self;
        report.text += &format!("  recording  {name}{}\n", self.loss());
        report.json["recording"] = json!({ "file": name, "pages": pages, "dropped": dropped });
        report.failure = error.as_ref().map(|error| format!("{name}: cannot be written: {error}"));
    }

    /// Logs how it went, and says what is wrong if it is not whole.
    pub(crate) fn log(&self) -> Option<String> {
        let (name, loss) = (&self.name, self.loss());
        let fault = match &self.tally.error {
            Some(error) => Some(format!("{name}: cannot be written: {error}{loss}")),
            None => (!loss.is_empty()).then(|| format!("{name} is written{loss}")),
        };
        match &fault {
            Some(fault) => log::error!("{fault}"),
            None => log::info!("{name} is written"),
        }
        fault
    }

    /// The end of a line about it, if it has lost anything.
    fn loss(&self) -> String {
        match self.tally {
            Tally { dropped: 0, .. } => String::new(),
            Tally { pages, dropped, .. } => {
                format!("; {dropped} of its {pages} pages were dropped")
            }
        }
    }
}
