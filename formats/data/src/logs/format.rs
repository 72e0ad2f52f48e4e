//! Detects a log's format from its first bytes.

use std::io::Read;
use std::path::Path;

use sidestep_formats::error::Result;
use sidestep_formats::{FormatError, files};

use super::text::carmen;

pub(super) const ROS1_MAGIC: &[u8] = b"#ROSBAG V2.0\n";
const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";
/// How many bytes are examined to tell a CARMEN log from a table.
const SNIFF_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    /// The folder of a bag.
    Folder,
    /// The `metadata.yaml` in a bag's folder.
    Metadata,
    Mcap,
    Sqlite,
    Ros1,
    Carmen,
    Table,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Ok(Self::Folder);
        } else if path == "-" || path.metadata().is_ok_and(|found| !found.is_file()) {
            return Err(FormatError::new(path, "a log is read twice, so it cannot be a pipe"));
        }
        let mut prefix = Vec::new();
        let read = files::open_text(path)?.take(SNIFF_BYTES).read_to_end(&mut prefix);
        // A later error is left for the reader, which can report its location.
        if let (Err(error), true) = (read, prefix.is_empty()) {
            return Err(files::unreadable(path, &error));
        }
        let magics = [
            (&crate::mcap::MAGIC[..], Self::Mcap),
            (SQLITE_MAGIC, Self::Sqlite),
            (ROS1_MAGIC, Self::Ros1),
        ];
        let agrees = |magic: &[u8]| magic.iter().zip(&prefix).all(|(one, other)| one == other);
        let is_old = |magic: &&[u8]| prefix.starts_with(magic);
        // A bag's last part may be empty, if the power failed just as it was begun.
        Ok(match magics.into_iter().find(|(magic, _)| agrees(magic)) {
            Some((_, format)) => format,
            None if [&b"#ROSBAG V"[..], b"#ROSRECORD V", b"#ROSLOG V"].iter().any(is_old) => {
                let version = prefix.splitn(2, |&byte| byte == b'V').last().unwrap_or_default();
                let version = version[..version.len().min(3)].escape_ascii();
                let cause = format!(
                    "it is a ROS bag of version {version}, and only version 2.0 is read: convert \
                     it with `rosbag fix`"
                );
                return Err(FormatError::new(path, cause));
            }
            None if prefix.starts_with(b"header:") => {
                let cause = "it is a topic in YAML: save it with `rostopic echo -p`, or with \
                             `ros2 topic echo --csv --full-length`";
                return Err(FormatError::new(path, cause));
            }
            None if carmen::is_in(&prefix) => Self::Carmen,
            None if prefix.starts_with(b"rosbag2_bagfile_information") => Self::Metadata,
            None => Self::Table,
        })
    }
}
