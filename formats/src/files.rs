//! Opens files that may be compressed, and writes files atomically.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::error::Result;
use crate::{FormatError, claims};

const COMPRESSED: [&str; 3] = ["gz", "bz2", "zst"];
/// Making room for less would only fragment a file.
#[cfg(target_os = "linux")]
const MIN_RESERVED_BYTES: usize = 1 << 20;

/// The decompressed bytes of a file, or of standard input for `-`.
pub fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    claims::input(path)?;
    let open = || -> io::Result<Box<dyn Read + Send>> {
        let raw: Box<dyn Read + Send> =
            if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut raw = BufReader::new(raw);
        Ok(match raw.fill_buf()? {
            [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(raw)),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => {
                Box::new(bzip2::bufread::MultiBzDecoder::new(raw))
            }
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::with_buffer(raw)?),
            _ => Box::new(raw),
        })
    };
    open().map_err(|error| unreadable(path, &error))
}

/// Like [`open`], but as UTF-8 with no byte-order mark, also if the file is UTF-16.
pub fn open_text(path: &Path) -> Result<impl Read + Send + use<>> {
    Ok(as_text(open(path)?))
}

/// Like [`open_text`], for a file that is already open.
pub fn as_text<R: Read>(bytes: R) -> impl Read + use<R> {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// Wraps an I/O error from reading `path`.
pub fn unreadable(path: &Path, error: &io::Error) -> FormatError {
    FormatError::new(path, format!("cannot be read: {error}"))
}

/// Reads `reader` to its end, and fails if it has more than `limit_mib`.
pub fn read_all(path: &Path, reader: impl Read, limit_mib: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader
        .take((limit_mib << 20) + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(path, &error))?;
    if bytes.len() as u64 > limit_mib << 20 {
        let cause = format!("it is larger than the limit of {limit_mib} MiB");
        return Err(FormatError::new(path, cause));
    }
    Ok(bytes)
}

/// A file name's stem and lower-case extension, ignoring any compression suffix.
pub fn name_parts(path: &Path) -> (String, String) {
    let split = |path: &Path| {
        let part = |part: Option<&std::ffi::OsStr>| {
            part.unwrap_or_default().to_string_lossy().into_owned()
        };
        (part(path.file_stem()), part(path.extension()).to_lowercase())
    };
    let (stem, extension) = split(path);
    if COMPRESSED.contains(&extension.as_str()) {
        split(Path::new(&stem))
    } else {
        (stem, extension)
    }
}

/// A temporary file, and the target that it will replace. Dropping it deletes it.
pub struct Draft {
    name: TempPath,
    target: PathBuf,
}

impl Draft {
    /// The folder that holds both.
    pub fn folder(&self) -> &Path {
        self.target.parent().unwrap_or(&self.target)
    }

    /// Renames it over its target.
    pub fn persist(self) -> io::Result<()> {
        self.name.persist(self.target).map_err(|error| error.error)
    }
}

/// A file that is being written. Any existing file is untouched until [`Self::finish`].
pub struct OutputFile {
    path: PathBuf,
    writer: BufWriter<File>,
    /// A device or a pipe has none, and is written directly.
    draft: Option<Draft>,
}

impl OutputFile {
    /// Starts a file, so that a bad path is found before the work is done.
    pub fn create(path: &Path) -> Result<Self> {
        if path
            .extension()
            .is_some_and(|end| COMPRESSED.iter().any(|other| end.eq_ignore_ascii_case(other)))
        {
            return Err(FormatError::new(path, "outputs are not compressed: choose another name"));
        }
        claims::check_replaceable(path)?;
        let start = || -> io::Result<(File, Option<Draft>)> {
            let existing = path.metadata().ok();
            if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
                return Ok((File::create(path)?, None));
            }
            // A symbolic link is kept, and its target is replaced.
            let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
            let folder = target.parent().unwrap_or(&target);
            folder.metadata()?;
            let draft = tempfile::Builder::new()
                .prefix(".sidestep-")
                .make_in(folder, |draft| File::create_new(draft))?;
            let (file, name) = draft.into_parts();
            // A private file stays private. Some file systems have no permissions to set.
            existing.map(|existing| file.set_permissions(existing.permissions()));
            Ok((file, Some(Draft { name, target })))
        };
        let (file, draft) = start().map_err(|error| unwritable(path, &error))?;
        Ok(Self { path: path.into(), writer: BufWriter::new(file), draft })
    }

    /// Checks that `path` is writable, and leaves no temporary file for an interruption to strand.
    pub fn check(path: &Path) -> Result<()> {
        // Opening and closing a named pipe would end its reader.
        let is_stream = path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
        if is_stream { Ok(()) } else { Self::create(path).map(drop) }
    }

    /// Writes a whole file at once.
    pub fn save(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
        let mut file = Self::create(path)?;
        file.write_bytes(contents.as_ref())?;
        file.finish()
    }

    /// Adds text.
    pub fn write(&mut self, text: std::fmt::Arguments) -> Result<()> {
        self.writer.write_fmt(text).map_err(|error| unwritable(&self.path, &error))
    }

    /// Adds bytes.
    pub fn write_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.writer.write_all(bytes).map_err(|error| unwritable(&self.path, &error))
    }

    /// Says that so many `bytes` are about to be added. Linux writes quicker where it has made room at once.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn reserve(&mut self, bytes: usize) {
        #[cfg(target_os = "linux")]
        if let (MIN_RESERVED_BYTES.., Some(_)) = (bytes, &self.draft)
            && let Ok(end) = self.writer.stream_position()
        {
            // It is only a hint, and a full disk fails the write as well.
            let keep_size = rustix::fs::FallocateFlags::KEEP_SIZE;
            rustix::fs::fallocate(self.writer.get_ref(), keep_size, end, bytes as u64)
                .unwrap_or(());
        }
    }

    /// Writes `bytes` over the first ones, as for a header that could not be known until the end. Only
    /// [`Self::finish`] may follow.
    pub fn rewrite_start(&mut self, bytes: &[u8]) -> Result<()> {
        self.writer.rewind().map_err(|error| unwritable(&self.path, &error))?;
        self.write_bytes(bytes)
    }

    /// Flushes the file, and renames it into place.
    pub fn finish(mut self) -> Result<()> {
        self.writer.flush().map_err(|error| unwritable(&self.path, &error))?;
        let Some(draft) = self.draft else { return Ok(()) };
        // Otherwise a loss of power could leave neither the old contents nor the new.
        let synced = if draft.target.exists() { self.writer.get_ref().sync_data() } else { Ok(()) };
        synced.and_then(|()| draft.persist()).map_err(|error| unwritable(&self.path, &error))
    }

    /// For a file that must be visible before it is complete. Call it before writing anything.
    pub fn into_parts(self) -> (File, Option<Draft>) {
        (self.writer.into_parts().0, self.draft)
    }
}

fn unwritable(path: &Path, error: &io::Error) -> FormatError {
    FormatError::new(path, format!("cannot be written: {error}"))
}
