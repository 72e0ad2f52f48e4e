//! Compiled kernels, kept on disk between runs.
//!
//! The cache only saves time: a missing, damaged or unwritable entry means one more compile.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crc::{CRC_64_XZ, Crc};

use crate::{DeviceError, Nvrtc, Source};

const CRC: Crc<u64> = Crc::<u64>::new(&CRC_64_XZ);

/// The machine code of `source`, from the user's cache folder if it is there.
pub(crate) fn machine_code(
    source: Source,
    prelude: &str,
    architecture: u32,
) -> Result<Vec<u8>, DeviceError> {
    let nvrtc = Nvrtc::get()?;
    let key = format!("{} {:?} {source:?} {prelude}", nvrtc.version(), Nvrtc::OPTIONS);
    let name = format!("{}-sm{architecture}-{:016x}", source.name, CRC.checksum(key.as_bytes()));
    let entry: Option<PathBuf> = dirs::cache_dir().map(|root| root.join("sidestep").join(name));
    if let Some(code) = entry.as_deref().and_then(load) {
        return Ok(code);
    }
    let code = nvrtc.compile(source, prelude, architecture)?;
    if let Some(Err(error)) = entry.map(|entry| store(&entry, &code)) {
        log::debug!("{} was not cached: {error}", source.name);
    }
    Ok(code)
}

fn load(entry: &Path) -> Option<Vec<u8>> {
    let bytes = std::fs::read(entry).ok()?;
    let (checksum, code) = bytes.split_first_chunk()?;
    (u64::from_le_bytes(*checksum) == CRC.checksum(code) && !code.is_empty()).then(|| code.to_vec())
}

fn store(entry: &Path, code: &[u8]) -> io::Result<()> {
    let folder = entry.parent().expect("an entry lies in a folder");
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&CRC.checksum(code).to_le_bytes())?;
    file.write_all(code)?;
    file.persist(entry)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_loads_only_while_it_is_whole() {
        let folder = tempfile::tempdir().unwrap();
        let entry = folder.path().join("new/kernel");
        assert_eq!(load(&entry), None);
        store(&entry, b"machine code").unwrap();
        assert_eq!(load(&entry).unwrap(), b"machine code");

        let bytes = std::fs::read(&entry).unwrap();
        std::fs::write(&entry, &bytes[..bytes.len() - 1]).unwrap();
        assert_eq!(load(&entry), None);
    }
}
