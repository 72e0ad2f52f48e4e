//! `--record`: the file of a drive, and the folder of a daemon.

use std::cell::RefCell;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::json;
use sidestep_daemon::Keeper;
use sidestep_formats::{OutputFile, rules_to_toml};
use sidestep_pilot::Rulebook;
use sidestep_recording::{Recorder, Setup, Tally, Writer};

use crate::flags::Common;
use crate::output::files::{make_folder, may_hold};
use crate::record::Report;

/// With the daemon's 900 connections, this many files stay within the usual limit of 1,024.
const MOST_AT_ONCE: usize = 100;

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
}

impl Tape {
    /// Replaces the file at once, since a recording must be of use however its process ends.
    pub fn create(path: &Path, setup: Arc<Setup>) -> Result<(Recorder, Self)> {
        let name = path.display().to_string();
        ensure!(may_hold(path, "mcap"), "{name}: a recording's name ends in .mcap");
        let file = File::create(path).with_context(|| format!("{name}: cannot be written"))?;
        let (recorder, writer) = Recorder::start(&name, setup, || Ok(file))?;
        Ok((recorder, Self { path: path.into(), writer }))
    }

    /// Waits for the rest to be written. Drop its recorder first.
    pub fn finish(self) -> Recorded {
        Recorded { name: self.path.display().to_string(), tally: self.writer.finish() }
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

    fn log(&self) {
        let (name, loss) = (&self.name, self.loss());
        match &self.tally.error {
            Some(error) => log::error!("{name}: cannot be written: {error}{loss}"),
            None if loss.is_empty() => log::info!("{name} is written"),
            None => log::warn!("{name} is written{loss}"),
        }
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
}

impl Archive {
    pub fn create(folder: &Path, setup: Arc<Setup>) -> Result<Rc<Self>> {
        make_folder(folder)?;
        // A trial finds a folder that cannot be written now, and not when a robot comes.
        OutputFile::check(&folder.join("robot.mcap"))?;
        Ok(Self { folder: folder.into(), setup, tapes: RefCell::default() }.into())
    }

    /// Starts the recording of a robot that has just connected.
    pub fn start(&self, robot: u32) -> Option<Keeper> {
        let mut tapes = self.tapes.borrow_mut();
        if tapes.len() >= MOST_AT_ONCE {
            log::warn!("robot {robot} is not recorded: {MOST_AT_ONCE} recordings are under way");
            return None;
        }
        let now = Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ");
        let path = self.folder.join(format!("{now}-robot{robot}.mcap"));
        let (name, target) = (path.display().to_string(), path.clone());
        let (recorder, writer) =
            Recorder::start(&name, self.setup.clone(), || File::create_new(target))
                .inspect_err(|error| log::warn!("robot {robot} is not recorded: {error}"))
                .ok()?;
        log::info!("robot {robot}: recording to {name}");
        tapes.push(Tape { path, writer });
        Some(keeper(recorder))
    }

    /// Logs how the recordings went that have ended.
    pub fn report(&self) {
        let mut tapes = self.tapes.borrow_mut();
        tapes.extract_if(.., |tape| tape.writer.is_finished()).for_each(|tape| tape.finish().log());
    }

    /// Waits for the others, all at once, so that a stalled disk is waited for only once.
    pub fn finish(&self) {
        std::thread::scope(|scope| {
            for tape in self.tapes.take() {
                scope.spawn(|| tape.finish().log());
            }
        });
    }
}
