//! Streams a recording's setup and journal, and skips its other topics.

use std::io::{self, ErrorKind, Read};
use std::time::Duration;

use mcap::McapError;
use mcap::records::op;
use sidestep_data::mcap::{MAGIC, RECORD_HEADER_BYTES, array, load, message_header, record_header};
use sidestep_pilot::{BadEntry, Entry};
use sidestep_protocol::{Deframer, Robot, ToHost};
use sidestep_ros_messages::{Cdr, CdrReader, Encoding};

use crate::recording::format_1::Migration;
use crate::recording::{JOURNAL_TOPIC, SETUP_TOPIC, Setup};

/// The longest record is the setup, which holds rule bases of up to 16 MiB and their images.
const MAX_RECORD_BYTES: u64 = 128 << 20;

/// Why a recording cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The file is not a recording.
    #[error("it is not a recording as `sidestep drive --record` or `serve --record` wrote it")]
    Foreign,
    /// The file ends before its setup does.
    #[error("it ends before its setup does, so it holds nothing to repeat")]
    Empty,
    /// A record is invalid.
    #[error("byte {at}: {cause}")]
    Damaged {
        /// The record's byte offset.
        at: u64,
        /// What is wrong with it.
        cause: String,
    },
    /// An I/O error.
    #[error("cannot be read: {0}")]
    Io(#[from] io::Error),
}

/// A batch of consecutive journal entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Page<'a> {
    /// When the host had handled them: since 1970, or since a simulated robot booted.
    pub time: Duration,
    /// How many pages were dropped just before this one.
    pub dropped: u64,
    /// The [entries](sidestep_pilot::Entry::all_of).
    pub entries: &'a [u8],
}

/// A recording that is being read.
pub struct Recording<R> {
    file: R,
    /// The last record's opcode and body, and the offsets of its start and its end.
    opcode: Option<u8>,
    record: Vec<u8>,
    span: (u64, u64),
    /// The channels of the setup and of the journal.
    channels: [Option<u16>; 2],
    /// There is one for a file of an older format.
    migration: Option<Box<Migration>>,
    is_truncated: bool,
    is_finished: bool,
}

/// Which of our topics a message is on, as an index into [`Recording::channels`].
const SETUP: usize = 0;
const JOURNAL: usize = 1;

impl<R: Read> Recording<R> {
    /// Reads up to the end of the setup. `file` should be buffered.
    pub fn open(file: R) -> Result<(Self, Setup), ReadError> {
        let (opcode, record, channels, migration, is_truncated, is_finished) = Default::default();
        let span = (0, MAGIC.len() as u64);
        let mut recording =
            Self { file, opcode, record, span, channels, migration, is_truncated, is_finished };
        if !recording.seek(SETUP)? {
            return Err(if recording.is_truncated { ReadError::Empty } else { ReadError::Foreign });
        }
        let json = message(&recording.record)
            .and_then(|(_, mut cdr)| cdr.bytes().ok()?.strip_suffix(&[0]));
        let setup = json.ok_or("the setup is cut short".into()).and_then(Setup::parse);
        let setup = setup.map_err(|cause| recording.damaged(cause))?;
        recording.migration = (setup.format == 1).then(Box::default);
        Ok((recording, setup))
    }

    /// The next page of the journal, or `None` at the end of the file or of its intact part.
    pub fn next_page(&mut self) -> Result<Option<Page<'_>>, ReadError> {
        if !self.seek(JOURNAL)? {
            return Ok(None);
        }
        let page = message(&self.record).and_then(|(time, mut cdr)| {
            let dropped = u64::from_le_bytes(cdr.number().ok()?);
            Some(Page { time, dropped, entries: cdr.bytes().ok()? })
        });
        let mut page = page.ok_or_else(|| self.damaged("a page of the journal is cut short"))?;
        if let Some(migration) = &mut self.migration {
            let damaged =
                |bad: BadEntry| ReadError::Damaged { at: self.span.0, cause: bad.to_string() };
            page.entries = migration.upgrade(page.entries).map_err(damaged)?;
        }
        Ok(Some(page))
    }

    /// The robot from the first welcome message, if the file can be read that far.
    pub fn robot(mut self) -> Option<Robot> {
        let mut deframer = Deframer::new();
        loop {
            for entry in Entry::all_of(self.next_page().ok()??.entries) {
                let Ok(Entry::Received(mut bytes)) = entry else { continue };
                while let Some(frame) = deframer.next_frame(&mut bytes) {
                    if let Ok(ToHost::Welcome { robot, .. }) =
                        frame.and_then(|frame| frame.decode())
                    {
                        return Some(robot);
                    }
                }
            }
        }
    }

    /// Whether reading has reached the end of the file without finding its footer.
    pub fn is_truncated(&self) -> bool {
        self.is_truncated
    }

    /// An error in the last record that was read.
    pub(crate) fn damaged(&self, cause: impl ToString) -> ReadError {
        ReadError::Damaged { at: self.span.0, cause: cause.to_string() }
    }

    /// Advances to the next message on one of our topics, and returns whether there was one.
    fn seek(&mut self, topic: usize) -> Result<bool, ReadError> {
        while let Some(kind) = self.next_record()? {
            let Some((channel, rest)) = self.record.split_first_chunk() else { continue };
            let channel = Some(u16::from_le_bytes(*channel));
            match kind {
                op::MESSAGE if channel == self.channels[topic] => return Ok(true),
                op::MESSAGE | op::CHUNK if topic == SETUP => return Err(ReadError::Foreign),
                op::CHANNEL => {
                    for (ours, name) in self.channels.iter_mut().zip([SETUP_TOPIC, JOURNAL_TOPIC]) {
                        if topic_of(rest) == Some(name.as_bytes()) {
                            *ours = channel;
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(false)
    }

    /// Reads the next record, and returns its opcode.
    fn next_record(&mut self) -> Result<Option<u8>, ReadError> {
        self.span.0 = self.span.1;
        if !self.is_finished {
            match self.read_record() {
                Err(ReadError::Io(error)) if error.kind() == ErrorKind::UnexpectedEof => {
                    (self.is_truncated, self.is_finished) = (true, true)
                }
                other => other?,
            }
        }
        Ok(self.opcode.filter(|_| !self.is_finished))
    }

    /// Also checks the magic before the first record, and after the footer.
    fn read_record(&mut self) -> Result<(), ReadError> {
        if matches!(self.opcode, None | Some(op::FOOTER)) && array(&mut self.file)? != *MAGIC {
            let is_ours = self.channels[SETUP].is_some();
            return Err(if is_ours {
                self.damaged(McapError::BadMagic)
            } else {
                ReadError::Foreign
            });
        } else if self.opcode == Some(op::FOOTER) {
            self.is_finished = true;
            return Ok(());
        }
        let (opcode, len) = record_header(&mut self.file)?;
        if len > MAX_RECORD_BYTES {
            return Err(self.damaged(McapError::RecordTooLarge { opcode, len }));
        }
        load(&mut self.file, len, &mut self.record)?;
        if matches!(opcode, op::DATA_END | op::FOOTER) {
            mcap::parse_record(opcode, &self.record).map_err(|error| self.damaged(error))?;
        }
        (self.opcode, self.span.1) = (Some(opcode), self.span.1 + RECORD_HEADER_BYTES + len);
        Ok(())
    }
}

/// The topic in a channel record, after its ID: a schema's ID, and then a string.
fn topic_of(channel: &[u8]) -> Option<&[u8]> {
    let (length, rest) = channel.get(2..)?.split_first_chunk()?;
    rest.get(..u32::from_le_bytes(*length) as usize)
}

/// A message record's time and its fields, if they are encoded as [`Cdr`] writes them.
fn message(mut record: &[u8]) -> Option<(Duration, CdrReader<'_>)> {
    let (_, time_ns) = message_header(&mut record).ok()?;
    let cdr = CdrReader::new(Encoding::Cdr, record).ok().filter(|_| record.starts_with(&Cdr::HEAD));
    Some((Duration::from_nanos(time_ns), cdr?))
}
