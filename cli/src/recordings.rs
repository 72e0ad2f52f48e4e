//! `--record`: the file of a drive, and the folder of a daemon.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Instant;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use nix::sys::statvfs::statvfs;
use serde_json::json;
use sidestep_daemon::Keeper;
use sidestep_formats::{Draft, OutputFile, rules_to_toml};
use sidestep_pilot::Rulebook;
use sidestep_replay::recording::{Recorder, Setup, Tally, Writer};

use crate::flags::Common;
use crate::output::files::{make_folder, may_hold};
use crate::record::Report;

/// The daemon sets aside enough open files for this many.
const MAX_AT_ONCE: usize = 100;
/// A recording in real time leaves a tenth of its disk free, or this much if that is less.
const MAX_RESERVE_BYTES: u64 = 4 << 30;
/// A status lists the latest of the recordings that have failed.
const MAX_FAULTS: usize = 8;

/// Fails once the disk that holds `folder` is down to its reserve.
#[allow(clippy::useless_conversion, reason = "they have 32 bits on some systems")]
fn check_room(folder: &Path) -> io::Result<()> {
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

pub fn setup(rulebook: &Rulebook, common: &Common) -> Arc<Setup> {
    Setup::new(rulebook, common.seed, |rules| rules_to_toml(rules, "")).into()
}

/// Records in real time, by a clock that starts at the wall's and is never set back.
pub fn keeper(mut recorder: Recorder) -> Keeper {
    let (since_1970, start) = (Timestamp::now().as_duration().unsigned_abs(), Instant::now());
    Box::new(move |page| recorder.offer(since_1970 + start.elapsed(), page))
}

/// A recording that is being written.
pub struct Tape {
    path: PathBuf,
    writer: Writer,
    /// What it is written to while an older file has its name.
    draft: Option<Draft>,
    renaming: Option<JoinHandle<io::Result<()>>>,
}

impl Tape {
    /// That of a simulated drive.
    pub fn simulated(path: &Path, setup: Arc<Setup>) -> Result<(Recorder, Self)> {
        Self::create(path, setup, false)
    }

    /// That of a real drive, which may have no end, and so must not fill the disk.
    pub fn real(path: &Path, setup: Arc<Setup>) -> Result<(Recorder, Self)> {
        Self::create(path, setup, true)
    }

    fn create(path: &Path, setup: Arc<Setup>, spares_disk: bool) -> Result<(Recorder, Self)> {
        let (name, replaces) = (path.display().to_string(), path.exists());
        ensure!(may_hold(path, "mcap"), "{name}: a recording's name ends in .mcap");
        let (file, draft) = OutputFile::create(path)?.into_parts();
        let folder = draft.as_ref().filter(|_| spares_disk).map(|draft| draft.folder().to_owned());
        let check = move || folder.as_deref().map_or(Ok(()), check_room);
        check().map_err(|error| anyhow::anyhow!("{name}: cannot be written: {error}"))?;
        let (recorder, writer) = Recorder::start(&name, setup, || Ok(file), check)?;
        let mut tape = Self { path: path.into(), writer, draft, renaming: None };
        if !replaces {
            tape.keep();
        }
        Ok((recorder, tape))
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
    fn log(&self) -> Option<String> {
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

/// A daemon's recordings. Until [`Self::finish`], nothing here waits for the disk.
pub struct Archive {
    folder: PathBuf,
    setup: Arc<Setup>,
    tapes: RefCell<Vec<Tape>>,
    faults: RefCell<VecDeque<String>>,
}

impl Archive {
    pub fn create(folder: &Path, setup: Arc<Setup>) -> Result<Rc<Self>> {
        make_folder(folder)?;
        // A trial finds a folder that cannot be written now, and not when a robot comes.
        OutputFile::check(&folder.join("robot.mcap"))?;
        let (tapes, faults) = Default::default();
        Ok(Self { folder: folder.into(), setup, tapes, faults }.into())
    }

    /// Starts the recording of a robot that has just connected.
    pub fn start(&self, robot: u32) -> Option<Keeper> {
        let started = self.try_start(robot).map_err(|cause| {
            let fault = format!("robot {robot} is not recorded: {cause}");
            log::error!("{fault}");
            self.add_fault(fault);
        });
        started.ok().map(keeper)
    }

    fn try_start(&self, robot: u32) -> Result<Recorder> {
        let mut tapes = self.tapes.borrow_mut();
        ensure!(tapes.len() < MAX_AT_ONCE, "{MAX_AT_ONCE} recordings are under way");
        let now = Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ");
        let path = self.folder.join(format!("{now}-robot{robot}.mcap"));
        let (name, target, folder) =
            (path.display().to_string(), path.clone(), self.folder.clone());
        let check = move || check_room(&folder);
        let check_first = check.clone();
        let open = move || check_first().and_then(|()| File::create_new(target));
        let (recorder, writer) = Recorder::start(&name, self.setup.clone(), open, check)?;
        log::info!("robot {robot}: recording to {name}");
        tapes.push(Tape { path, writer, draft: None, renaming: None });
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
        let mut tapes = self.tapes.borrow_mut();
        let ended = tapes.extract_if(.., |tape| tape.writer.is_finished());
        ended.filter_map(|tape| tape.finish().log()).for_each(|fault| self.add_fault(fault));
    }

    /// Waits for the others, all at once, so that a stalled disk is waited for only once. It fails
    /// if anything has not been recorded.
    pub fn finish(&self) -> Result<()> {
        let finish = |tape: Tape| std::thread::spawn(|| tape.finish().log());
        let threads: Vec<_> = self.tapes.take().into_iter().map(finish).collect();
        let faults = threads.into_iter().filter_map(|it| it.join().expect("it does not panic"));
        faults.for_each(|fault| self.add_fault(fault));
        let faults = self.faults();
        ensure!(faults.is_empty(), "not everything was recorded: {}", faults.join("; "));
        Ok(())
    }
}
