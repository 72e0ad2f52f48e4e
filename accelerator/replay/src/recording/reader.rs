//! Streams a recording's setup and journal, and skips its other topics.

use std::io::{self, ErrorKind, Read};
use std::time::Duration;

use mcap::McapError;
use mcap::records::op;
use mcap::sans_io::linear_reader::{LinearReadEvent, LinearReader, LinearReaderOptions};
use sidestep_pilot::Entry;
use sidestep_protocol::{Deframer, Robot, ToHost};

use crate::recording::ros::fields::Fields;
use crate::recording::{JOURNAL_TOPIC, SETUP_TOPIC, Setup};

/// The longest record is the setup, which holds rule bases of up to 16 MiB and their images.
const MAX_RECORD: usize = 128 << 20;
/// The most that is read at once, so that memory follows the bytes that are there, and no claim.
const READ_BYTES: usize = 1 << 16;
/// A record's kind and its length.
const RECORD_HEAD: usize = 9;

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
    records: LinearReader,
    /// The body of the last record, where that started, and where the next does.
    record: Vec<u8>,
    span: (u64, u64),
    /// The channels of the setup and of the journal.
    channels: [Option<u16>; 2],
    is_truncated: bool,
}

/// Which of our topics a message is on, as an index into [`Recording::channels`].
const SETUP: usize = 0;
const JOURNAL: usize = 1;

impl<R: Read> Recording<R> {
    /// Reads up to the end of the setup. `file` should be buffered.
    pub fn open(file: R) -> Result<(Self, Setup), ReadError> {
        let options = LinearReaderOptions::default()
            .with_emit_chunks(true)
            .with_record_length_limit(MAX_RECORD);
        let mut recording = Self {
            file,
            records: LinearReader::new_with_options(options),
            record: Vec::new(),
            span: (0, mcap::MAGIC.len() as u64),
            channels: [None; 2],
            is_truncated: false,
        };
        if !recording.seek(SETUP)? {
            return Err(if recording.is_truncated { ReadError::Empty } else { ReadError::Foreign });
        }
        let json = message(&recording.record).and_then(|(_, mut fields)| fields.string());
        let setup = json.ok_or("the setup is cut short".into()).and_then(Setup::parse);
        let setup = setup.map_err(|cause| recording.damaged(cause))?;
        Ok((recording, setup))
    }

    /// The next page of the journal, or `None` at the end of the file or of its intact part.
    pub fn next_page(&mut self) -> Result<Option<Page<'_>>, ReadError> {
        if !self.seek(JOURNAL)? {
            return Ok(None);
        }
        let page = message(&self.record).and_then(|(time, mut fields)| {
            Some(Page { time, dropped: fields.u64()?, entries: fields.bytes()? })
        });
        page.map(Some).ok_or_else(|| self.damaged("a page of the journal is cut short"))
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

    /// Reads the next record, and gives its kind.
    fn next_record(&mut self) -> Result<Option<u8>, ReadError> {
        self.span.0 = self.span.1;
        loop {
            match self.records.next_event() {
                Some(Ok(LinearReadEvent::ReadRequest(wanted))) => {
                    match self.file.read(self.records.insert(wanted.min(READ_BYTES))) {
                        Ok(count) => self.records.notify_read(count),
                        Err(error) if error.kind() == ErrorKind::Interrupted => {}
                        // This is how a compressed file says that it was cut.
                        Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                            self.records.notify_read(0)
                        }
                        Err(error) => return Err(error.into()),
                    }
                }
                Some(Ok(LinearReadEvent::Record { opcode, data })) => {
                    data.clone_into(&mut self.record);
                    self.span.1 += (RECORD_HEAD + data.len()) as u64;
                    return Ok(Some(opcode));
                }
                Some(Err(McapError::UnexpectedEof)) => {
                    self.is_truncated = true;
                    return Ok(None);
                }
                Some(Err(McapError::BadMagic)) if self.channels[SETUP].is_none() => {
                    return Err(ReadError::Foreign);
                }
                Some(Err(error)) => return Err(self.damaged(error)),
                None => return Ok(None),
            }
        }
    }
}

/// The topic in what follows a channel's number: its schema's number, and then a string.
fn topic_of(channel: &[u8]) -> Option<&[u8]> {
    let (length, rest) = channel.get(2..)?.split_first_chunk()?;
    rest.get(..u32::from_le_bytes(*length) as usize)
}

/// The time and the fields of a message, which has a channel, a number, two times and its data.
fn message(record: &[u8]) -> Option<(Duration, Fields<'_>)> {
    let (time_ns, rest) = record.get(6..)?.split_first_chunk()?;
    Some((Duration::from_nanos(u64::from_le_bytes(*time_ns)), Fields::of(rest.get(8..)?)?))
}
