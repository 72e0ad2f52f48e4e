//! What the host uploads, kept in a file.
//!
//! The file is one slot of a [`Store`], in little-endian words. Renaming makes a change atomic, so
//! it needs no second slot, and corruption can never silently restore an older record.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use sidestep_controller::{Keep, Store};
use tempfile::NamedTempFile;

use crate::ControlError;

const FILE_BYTES: usize = Store::SLOT_WORDS * size_of::<u32>();
/// Version 1 had less room for the robot.
const FILE_BYTES_1: usize = 6676;

type Memory = Store<[Vec<u32>; 2]>;

/// The store's file in the user's data folder, if there is such a folder.
pub fn default_store() -> Option<PathBuf> {
    Some(dirs::data_dir()?.join("sidestep").join("controller.store"))
}

pub(crate) struct FileStore {
    path: PathBuf,
    /// Its first slot is what the file holds, and its second is blank.
    memory: Memory,
}

fn blank() -> Vec<u32> {
    vec![0; Store::SLOT_WORDS]
}

impl FileStore {
    /// Reads the file at `path`. With no file there, the store is empty.
    pub fn open(path: &Path) -> Result<Self, ControlError> {
        let unreadable = |error| ControlError::UnreadableStore(path.into(), error);
        // A symbolic link is kept, and its target is replaced.
        let target = path.canonicalize().or_else(|_| std::path::absolute(path));
        let mut store =
            Self { path: target.map_err(unreadable)?, memory: Store([blank(), blank()]) };
        let mut bytes = Vec::new();
        let read = |file: File| file.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes);
        match File::open(path).and_then(read) {
            Ok(FILE_BYTES | FILE_BYTES_1) => {
                bytes.resize(FILE_BYTES, 0);
                let words = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes);
                store.memory.0[0] = words.collect();
            }
            Ok(_) => {}
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(store),
            Err(error) => return Err(unreadable(error)),
        }
        if store.is_empty() { Err(ControlError::CorruptStore(path.into())) } else { Ok(store) }
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    fn is_empty(&self) -> bool {
        self.memory.robot().is_none() && self.memory.rules().is_none()
    }

    /// Stores `item`, and returns once it would survive a power loss. A failure changes nothing.
    pub fn keep(&mut self, item: Keep) -> io::Result<()> {
        let mut draft = self.memory.clone();
        draft.keep(item).map_err(io::Error::other)?;
        let changed = draft.0.into_iter().zip(&self.memory.0).find(|(new, old)| new != *old);
        let (record, _) = changed.expect("keeping writes a new generation to one slot");

        fs::create_dir_all(self.folder())?;
        let folder = File::open(self.folder())?;
        self.replace(&record)?;
        // A rename is durable only once its folder has been synced.
        folder.sync_all().inspect_err(|_| self.roll_back().unwrap_or(()))?;
        self.memory.0[0] = record;
        Ok(())
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn replace(&self, record: &[u32]) -> io::Result<()> {
        let bytes: Vec<u8> = record.iter().flat_map(|word| word.to_le_bytes()).collect();
        let mut draft = NamedTempFile::with_prefix_in(".sidestep-", self.folder())?;
        draft.write_all(&bytes)?;
        draft.as_file().sync_all()?;
        draft.persist(&self.path)?;
        Ok(())
    }

    fn roll_back(&self) -> io::Result<()> {
        if self.is_empty() { fs::remove_file(&self.path) } else { self.replace(&self.memory.0[0]) }
    }
}

#[cfg(test)]
mod tests {
    use sidestep_formats::read_robot;
    use sidestep_protocol::Robot;

    use super::*;

    fn preset(name: &str) -> Robot {
        read_robot(Path::new(name)).unwrap()
    }

    #[test]
    fn the_last_of_several_changes_is_read_back() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/store");
        let mut store = FileStore::open(&path).unwrap();
        for robot in ["rover", "burger", "burger", "jackal"].map(preset) {
            store.keep(Keep::Robot(&robot)).unwrap();
            assert_eq!(FileStore::open(&path).unwrap().memory().robot(), Some(robot));
        }
        assert!(fs::read(&path).unwrap().starts_with(b"SSK2"));
    }

    #[test]
    fn a_version_1_file_opens_whole_and_keeps_its_rules_through_a_change() {
        let folder = tempfile::tempdir().unwrap();
        let (path, rover) = (folder.path().join("store"), preset("rover"));
        let mut bytes = include_bytes!("../../tests/fixtures/store-v1.bin").to_vec();
        bytes.resize(6676, 0);
        fs::write(&path, bytes).unwrap();
        let mut store = FileStore::open(&path).unwrap();
        assert!(store.memory().robot().is_some_and(|robot| robot != rover));
        let rules = store.memory().rules().unwrap().to_vec();
        store.keep(Keep::Robot(&rover)).unwrap();
        let store = FileStore::open(&path).unwrap();
        assert_eq!((store.memory().robot(), store.memory().rules()), (Some(rover), Some(&*rules)));
    }

    #[test]
    fn a_file_that_is_damaged_short_long_or_empty_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store");
        let mut store = FileStore::open(&path).unwrap();
        for robot in ["rover", "burger"].map(preset) {
            store.keep(Keep::Robot(&robot)).unwrap();
        }
        let sound = fs::read(&path).unwrap();
        let mut damaged = sound.clone();
        damaged[20] ^= 1;
        for bytes in [&damaged[..], &sound[..FILE_BYTES - 1], &[&sound[..], &[0]].concat(), &[]] {
            fs::write(&path, bytes).unwrap();
            assert!(matches!(FileStore::open(&path), Err(ControlError::CorruptStore(_))));
        }
    }

    #[test]
    fn a_failure_changes_nothing_and_leaves_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store");
        let mut store = FileStore::open(&path).unwrap();
        fs::create_dir(&path).unwrap();
        store.keep(Keep::Robot(&preset("rover"))).unwrap_err();
        assert!(store.is_empty());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
