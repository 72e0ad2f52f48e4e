//! ROS 2 bags in SQLite, read in the order in which their messages were written.

use std::fmt::Write;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use sidestep_ros_messages::Encoding;
use tempfile::NamedTempFile;

use super::importer::{Importer, kind_of};
use super::records::MAX_RECORD_BYTES;
use crate::logs::flow::{Flow, Stop};
use crate::mcap::array;

impl From<rusqlite::Error> for Stop {
    fn from(error: rusqlite::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

impl From<rusqlite::types::FromSqlError> for Stop {
    fn from(error: rusqlite::types::FromSqlError) -> Self {
        Self::Damaged(format!("a column is not as a ROS 2 bag has it: {error}"))
    }
}

/// `source` gives the decompressed bytes of the file at `path`.
pub(super) fn walk(path: &Path, mut source: impl BufRead, importer: &mut Importer) -> Flow {
    let header: [u8; 18] = array(&mut source)?;
    let page_bytes = match u16::from_be_bytes([header[16], header[17]]) {
        0 | 1 => 1 << 16,
        bytes => u64::from(bytes),
    };
    let is_plain = array(&mut BufReader::new(File::open(path)?))? == header;
    if is_plain && path.metadata()?.len().is_multiple_of(page_bytes) {
        return read(&open(path)?, importer);
    }
    let mut copy = NamedTempFile::new()?;
    let copied = io::copy(&mut header.chain(source), &mut copy);
    // SQLite would pad a truncated page with zeros, which would be read as ranges.
    let length = copy.as_file().metadata()?.len();
    copy.as_file().set_len(length - length % page_bytes)?;
    read(&open(copy.path())?, importer)?;
    Ok(copied.map(drop)?)
}

fn open(path: &Path) -> Flow<Connection> {
    let path = std::path::absolute(path)?;
    let mut uri = String::from("file:");
    for byte in path.as_os_str().as_encoded_bytes() {
        write!(uri, "%{byte:02x}").expect("a string has room");
    }
    // After a crash, the newest messages are in a write-ahead log. Otherwise SQLite is told not to
    // look for one, since it would leave files beside the bag, or fail in a read-only folder.
    let mut ahead = path.into_os_string();
    ahead.push("-wal");
    if !Path::new(&ahead).exists() {
        uri += "?immutable=1";
    }
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let bag = Connection::open_with_flags(uri, flags)?;
    // A view could be a query that never ends.
    bag.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    // Without this, SQLite refuses the whole of a file that is shorter than its header says.
    bag.set_db_config(DbConfig::SQLITE_DBCONFIG_WRITABLE_SCHEMA, true)?;
    Ok(bag)
}

fn read(bag: &Connection, importer: &mut Importer) -> Flow {
    topics(bag, importer).map_err(|stop| stop.at("its table of topics"))?;
    let mut count = 0;
    messages(bag, &mut count, importer)
        .map_err(|stop| stop.at(format_args!("after message {count}")))
}

fn topics(bag: &Connection, importer: &mut Importer) -> Flow {
    let mut query = bag.prepare("SELECT id, name, type FROM topics")?;
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        if let Some(kind) = kind_of(row.get_ref(2)?.as_bytes()?) {
            importer.add_channel(row.get(0)?, row.get_ref(1)?.as_bytes()?, kind, Encoding::Cdr)?;
        }
    }
    Ok(())
}

fn messages(bag: &Connection, count: &mut u64, importer: &mut Importer) -> Flow {
    // `length` does not load a blob, so one that is too long stays in the file.
    let mut query = bag.prepare(
        "SELECT topic_id, timestamp, iif(length(data) <= ?, data, NULL) FROM messages ORDER BY rowid",
    )?;
    let mut rows = query.query([MAX_RECORD_BYTES.cast_signed()])?;
    while let Some(row) = rows.next()? {
        if let Some(channel) = importer.wanted(row.get(0)?) {
            let bytes = row.get_ref(2)?.as_blob_or_null()?;
            let bytes = bytes.ok_or("the next is missing, or longer than the limit of 4 MiB")?;
            let time_ns = row.get::<_, i64>(1)?.max(0).cast_unsigned();
            importer.take(channel, time_ns, bytes)?;
        }
        *count += 1;
    }
    Ok(())
}
