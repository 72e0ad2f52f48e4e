//! Stops that persist across restarts: an empty file for each [key](crate::roster), in a folder
//! that all of a user's daemons share. Empty files need no lock, and fit on a full disk.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, channel};

use nix::unistd::{AccessFlags, access};
use tokio::sync::oneshot;

/// What to do with some keys.
pub(crate) enum Change {
    Add(Vec<String>),
    Remove(Vec<String>),
}

/// Makes changes in their order, on a thread of its own.
pub(crate) struct StopStore(Sender<(Change, oneshot::Sender<Result<(), String>>)>);

impl StopStore {
    /// Opens the folder, and returns the keys that it holds.
    pub fn open(folder: PathBuf) -> io::Result<(Self, Vec<String>)> {
        fs::create_dir_all(&folder)?;
        access(&folder, AccessFlags::W_OK)?;
        let names =
            fs::read_dir(&folder)?.map(|entry| Ok(entry?.file_name().display().to_string()));
        let keys = names.collect::<io::Result<_>>()?;
        let (sender, changes) = channel();
        let store = Self(sender);
        std::thread::Builder::new().name("stops".into()).spawn(move || {
            for (change, done) in changes {
                let explain = |error| format!("{} cannot be written: {error}", folder.display());
                done.send(apply(&folder, &change).map_err(explain)).unwrap_or(());
            }
        })?;
        Ok((store, keys))
    }

    /// Starts a change. The receiver gets the result once it is on the disk.
    pub fn change(&self, change: Change) -> oneshot::Receiver<Result<(), String>> {
        let (done, result) = oneshot::channel();
        self.0.send((change, done)).unwrap_or(());
        result
    }
}

fn apply(folder: &Path, change: &Change) -> io::Result<()> {
    match change {
        Change::Add(keys) => {
            fs::create_dir_all(folder)?;
            keys.iter().try_for_each(|key| File::create(folder.join(key)).map(drop))?;
        }
        Change::Remove(keys) => {
            keys.iter().try_for_each(|key| match fs::remove_file(folder.join(key)) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                removed => removed,
            })?;
        }
    }
    File::open(folder)?.sync_all()
}
