//! Finds a log's files, and tells from their first bytes how to read them.

use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use super::message::{Sink, Stop};
use super::{carmen, mcap, ros1, sqlite, table};
use crate::error::Result;
use crate::{FormatError, files};

/// A text log is told from a table by this many bytes.
const OPENING_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Mcap,
    Sqlite,
    Ros1,
    Carmen,
    Table,
}

pub(super) struct Container {
    files: Vec<(PathBuf, Format)>,
    /// From one row to the next, in a table that has no times.
    period_s: f64,
}

impl Container {
    pub fn open(path: &Path, period_s: f64) -> Result<Self> {
        let is_stream = |found: std::fs::Metadata| !(found.is_file() || found.is_dir());
        if path == "-" || path.metadata().is_ok_and(is_stream) {
            return Err(FormatError::new(path, "a log is read twice, so it cannot be a pipe"));
        }
        let paths = if path.is_dir() { parts(path)? } else { vec![path.into()] };
        let files = paths.into_iter().map(|path| Format::of(&path).map(|format| (path, format)));
        Ok(Self { files: files.collect::<Result<_>>()?, period_s })
    }

    /// Whether it is a bag, in which any topic may begin at any time.
    pub fn has_topics(&self) -> bool {
        self.files.iter().any(|(_, format)| !matches!(format, Format::Carmen | Format::Table))
    }

    /// Hands `sink` the intact part of each file. Returns where any of them broke off.
    pub fn walk(&self, sink: &mut dyn Sink) -> Result<Vec<FormatError>> {
        let mut breaks = Vec::new();
        for (path, format) in &self.files {
            let bytes = || files::open(path).map(BufReader::new);
            let walked = match format {
                Format::Mcap => mcap::walk(bytes()?, sink),
                Format::Sqlite => sqlite::walk(path, bytes()?, sink),
                Format::Ros1 => ros1::walk(bytes()?, sink),
                Format::Carmen => carmen::walk(files::open_text(path)?, sink),
                Format::Table => table::walk(files::open_text(path)?, self.period_s, sink),
            };
            match walked {
                Ok(()) => {}
                Err(Stop::Enough) => break,
                Err(Stop::Broken(cause)) => breaks.push(FormatError::new(path, cause)),
            }
        }
        Ok(breaks)
    }
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        let mut opening = Vec::new();
        let read = files::open_text(path)?.take(OPENING_BYTES).read_to_end(&mut opening);
        // What goes wrong further in is for the walk to find, and to say where.
        if let (Err(error), true) = (read, opening.is_empty()) {
            return Err(files::unreadable(path, &error));
        }
        let magics =
            [(mcap::MAGIC, Self::Mcap), (sqlite::MAGIC, Self::Sqlite), (ros1::MAGIC, Self::Ros1)];
        let agrees = |magic: &[u8]| magic.iter().zip(&opening).all(|(one, other)| one == other);
        // A bag's last part may be empty, if the power failed just as it was begun.
        Ok(match magics.into_iter().find(|(magic, _)| agrees(magic)) {
            Some((_, format)) => format,
            None if carmen::is_in(&opening) => Self::Carmen,
            None if opening.starts_with(b"rosbag2_bagfile_information") => {
                return Err(FormatError::new(path, "this only describes a bag: name its folder"));
            }
            None => Self::Table,
        })
    }
}

/// The files of a ROS 2 bag, in order. `metadata.yaml` is not asked, since a crash leaves none.
fn parts(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = folder
        .read_dir()
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>());
    let mut paths = listed.map_err(|error| files::unreadable(folder, &error))?;
    let stem = |path: &Path| {
        let (stem, extension) = files::name_parts(path);
        ["mcap", "db3"].contains(&extension.as_str()).then_some(stem)
    };
    paths.retain(|path| path.is_file() && stem(path).is_some());
    // Parts are numbered with no leading zeros.
    paths.sort_by_cached_key(|path| stem(path).map(|stem| (stem.len(), stem)));
    // Playing a compressed bag leaves an unpacked copy beside each part.
    paths.dedup_by_key(|path| stem(path));
    let bag = |path: &Path| {
        stem(path).map(|stem| stem.trim_end_matches(|end: char| end.is_ascii_digit()).to_owned())
    };
    match paths.first() {
        None => Err(FormatError::new(folder, "this folder has no .mcap or .db3 file")),
        Some(first) if paths.iter().any(|path| bag(path) != bag(first)) => {
            Err(FormatError::new(folder, "this folder holds several bags: name one file"))
        }
        Some(_) => Ok(paths),
    }
}
