//! A daemon's recordings: a file for each connection of a robot.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use sidestep_formats::OutputFile;
use sidestep_formats::paths::make_folder;
use sidestep_pilot::Rulebook;

use crate::recording::{Recorder, Setup};
use crate::recording_file::{JournalSink, RecordingFile, check_room, in_real_time};
use crate::synced_file::SyncedFile;

/// The daemon sets aside enough open files for this many.
const MAX_AT_ONCE: usize = 100;
/// A status lists the latest of the recordings that have failed.
const MAX_FAULTS: usize = 8;

/// The folder, and the recordings under way. Until [`Self::finish`], nothing here waits for the disk.
pub struct RecordingFolder {
    folder: PathBuf,
    setup: Arc<Setup>,
    files: RefCell<Vec<RecordingFile>>,
    faults: RefCell<VecDeque<String>>,
}

impl RecordingFolder {
    /// For a daemon that steers by `rulebook`.
    pub fn create(folder: &Path, rulebook: &Rulebook, seed: u64) -> Result<Rc<Self>> {
        let setup = Setup::new(rulebook, seed).into();
        make_folder(folder)?;
        // A trial finds a folder that cannot be written now, and not when a robot comes.
        OutputFile::check(&folder.join("robot.mcap"))?;
        let (files, faults) = Default::default();
        Ok(Self { folder: folder.into(), setup, files, faults }.into())
    }

    /// Starts the recording of a robot that has just connected.
    pub fn start(&self, robot: u32) -> Option<JournalSink> {
        let started = self.try_start(robot).map_err(|cause| {
            let fault = format!("robot {robot} is not recorded: {cause}");
            log::error!("{fault}");
            self.add_fault(fault);
        });
        started.ok().map(in_real_time)
    }

    fn try_start(&self, robot: u32) -> Result<Recorder> {
        let mut files = self.files.borrow_mut();
        ensure!(files.len() < MAX_AT_ONCE, "{MAX_AT_ONCE} recordings are under way");
        let now = Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ");
        let path = self.folder.join(format!("{now}-robot{robot}.mcap"));
        let (name, target, folder) =
            (path.display().to_string(), path.clone(), self.folder.clone());
        let check = move || check_room(&folder);
        let check_first = check.clone();
        let open = move || check_first().and_then(|()| SyncedFile::new(File::create_new(target)?));
        let (recorder, writer) = Recorder::start(&name, self.setup.clone(), open, check)?;
        log::info!("robot {robot}: recording to {name}");
        files.push(RecordingFile::new(path, writer));
        Ok(recorder)
    }

    fn add_fault(&self, fault: String) {
        let mut faults = self.faults.borrow_mut();
        faults.truncate(MAX_FAULTS - 1);
        faults.push_front(fault);
    }

    /// What has not been recorded, the latest first.
    pub fn faults(&self) -> Vec<String> {
        self.faults.borrow().iter().cloned().collect()
    }

    /// Logs how the recordings went that have ended.
    pub fn report(&self) {
        let mut files = self.files.borrow_mut();
        let ended = files.extract_if(.., |file| file.writer.is_finished());
        ended.filter_map(|file| file.finish().log()).for_each(|fault| self.add_fault(fault));
    }

    /// Waits for the others, all at once, so that a stalled disk is waited for only once. It fails
    /// if anything has not been recorded.
    pub fn finish(&self) -> Result<()> {
        let finish = |file: RecordingFile| std::thread::spawn(|| file.finish().log());
        let threads: Vec<_> = self.files.take().into_iter().map(finish).collect();
        let faults = threads.into_iter().filter_map(|it| it.join().expect("it does not panic"));
        faults.for_each(|fault| self.add_fault(fault));
        let faults = self.faults();
        ensure!(faults.is_empty(), "not everything was recorded: {}", faults.join("; "));
        Ok(())
    }
}
