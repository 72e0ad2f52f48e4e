//! The flag that names a daemon's key.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sidestep_daemon::jobs::Key;

/// A larger file is not a key, and may have no end.
const MAX_BYTES: u64 = 4096;

#[derive(clap::Args)]
pub struct KeyFlag {
    /// A file with the secret that a daemon and the clients of its jobs share
    #[arg(long, value_name = "FILE", env = "SIDESTEP_KEY_FILE")]
    key_file: Option<PathBuf>,
}

impl KeyFlag {
    pub fn load(&self) -> Result<Option<Key>> {
        let load = |path: &Path| read(path).with_context(|| path.display().to_string());
        self.key_file.as_deref().map(load).transpose()
    }
}

fn read(path: &Path) -> Result<Key> {
    let mut contents = Vec::new();
    File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut contents)?;
    ensure!(contents.len() as u64 <= MAX_BYTES, "a key has at most {MAX_BYTES} bytes");
    Key::new(&contents).with_context(|| {
        format!("a key needs {} bytes or more; `openssl rand -hex 32` makes one", Key::MIN_BYTES)
    })
}
