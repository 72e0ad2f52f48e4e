//! An external merge sort of messages, so that memory use does not grow with their number.
//!
//! Each full buffer is sorted and written to a temporary file as a run. Reading merges the runs,
//! and opens only those whose keys overlap. The sort is stable.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use sidestep_ros_messages::Encoding;

use super::records::is_at_end;
use crate::logs::flow::Flow;
use crate::mcap::array;

const RUN_BYTES: usize = 1 << 20;
const BUFFER_BYTES: usize = 64 << 10;
/// The maximum size of the temporary file. An hour of one lidar is about 1 GiB.
const MAX_BYTES: u64 = 64 << 30;

/// The metadata stored with a message.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Meta {
    /// The sort key.
    pub key: i64,
    pub time_ns: i64,
    pub topic: usize,
    pub encoding: Encoding,
}

impl Meta {
    fn write(self, message: &[u8], to: &mut Vec<u8>) {
        to.extend_from_slice(&self.key.to_le_bytes());
        to.extend_from_slice(&self.time_ns.to_le_bytes());
        to.extend_from_slice(&(self.topic as u32).to_le_bytes());
        to.push((self.encoding == Encoding::Ros1).into());
        to.extend_from_slice(&(message.len() as u32).to_le_bytes());
        to.extend_from_slice(message);
    }

    /// Reads the metadata, and leaves its message for [`read_message`].
    fn read(run: &mut dyn BufRead) -> io::Result<Self> {
        Ok(Self {
            key: i64::from_le_bytes(array(run)?),
            time_ns: i64::from_le_bytes(array(run)?),
            topic: u32::from_le_bytes(array(run)?) as usize,
            encoding: if array(run)? == [1] { Encoding::Ros1 } else { Encoding::Cdr },
        })
    }
}

fn read_message(run: &mut dyn BufRead, message: &mut Vec<u8>) -> io::Result<()> {
    message.resize(u32::from_le_bytes(array(run)?) as usize, 0);
    run.read_exact(message)
}

/// The error message for a failure of the temporary file.
pub(super) fn failure(cause: impl std::fmt::Display) -> String {
    let folder = std::env::temp_dir();
    format!("it cannot be sorted in {}: {cause}. TMPDIR names another folder", folder.display())
}

#[derive(Default)]
pub(super) struct Sorter {
    buffer: Vec<u8>,
    /// The key and the byte range of each message in the buffer.
    index: Vec<(i64, Range<usize>)>,
    file: Option<File>,
    /// The first key and the byte range of each run in the file.
    runs: Vec<(i64, Range<u64>)>,
}

impl Sorter {
    pub fn push(&mut self, head: Meta, message: &[u8]) -> io::Result<()> {
        let start = self.buffer.len();
        head.write(message, &mut self.buffer);
        self.index.push((head.key, start..self.buffer.len()));
        if self.buffer.len() < RUN_BYTES {
            return Ok(());
        }
        let start = self.runs.last().map_or(0, |(_, place)| place.end);
        if start > MAX_BYTES {
            return Err(io::Error::other("its messages exceed the limit of 64 GiB"));
        }
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        let mut writer = BufWriter::with_capacity(BUFFER_BYTES, file);
        let first = self.write_run(&mut writer)?;
        self.file = Some(writer.into_inner()?);
        self.runs.push((first, start..start + self.buffer.len() as u64));
        self.buffer.clear();
        self.index.clear();
        Ok(())
    }

    /// Writes the buffer as a run, and returns its first key.
    fn write_run(&self, run: &mut impl Write) -> io::Result<i64> {
        let mut index = self.index.clone();
        index.sort_by_key(|&(key, _)| key);
        index.iter().try_for_each(|(_, place)| run.write_all(&self.buffer[place.clone()]))?;
        Ok(index.first().map_or(0, |&(key, _)| key))
    }

    /// Calls `visit` with every message, in key order.
    pub fn read(&self, mut visit: impl FnMut(Meta, &[u8]) -> Flow) -> Flow {
        let mut last_run = Vec::with_capacity(self.buffer.len());
        let first = self.write_run(&mut last_run)?;
        let firsts =
            self.runs.iter().map(|&(key, _)| key).chain((!last_run.is_empty()).then_some(first));
        let mut next: BinaryHeap<_> = firsts.zip(0..).map(Reverse).collect();
        let (mut open, mut message) = (BTreeMap::new(), Vec::new());
        while let Some(Reverse((_, number))) = next.pop() {
            let (head, mut run) = match open.remove(&number) {
                Some(opened) => opened,
                None => {
                    let mut run = self.open(number).unwrap_or_else(|| Box::new(&last_run[..]));
                    (Meta::read(&mut run)?, run)
                }
            };
            read_message(&mut run, &mut message)?;
            visit(head, &message)?;
            if !is_at_end(&mut run)? {
                let head = Meta::read(&mut run)?;
                next.push(Reverse((head.key, number)));
                open.insert(number, (head, run));
            }
        }
        Ok(())
    }

    /// The run with this number, if it is in the file.
    fn open(&self, number: usize) -> Option<Box<dyn BufRead + '_>> {
        let Range { start, end } = self.runs.get(number)?.1;
        let section = Section { file: self.file.as_ref()?, offset: start };
        Some(Box::new(BufReader::with_capacity(BUFFER_BYTES, section.take(end - start))))
    }
}

/// A reader with its own offset into a shared file.
struct Section<'a> {
    file: &'a File,
    offset: u64,
}

impl Read for Section<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.seek(SeekFrom::Start(self.offset))?;
        self.file.read(buffer).inspect(|&length| self.offset += length as u64)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn messages_come_back_whole_as_a_stable_sort_would_leave_them() {
        let mut random = ChaCha8Rng::seed_from_u64(6);
        for (count, disorder) in [(0, 1), (50, 10), (4000, 1), (4000, 20), (4000, 9000)] {
            let (mut sorter, mut expected, mut found) = (Sorter::default(), Vec::new(), Vec::new());
            for topic in 0..count {
                let key = topic as i64 / 3 - random.random_range(0..disorder);
                let encoding = if random.random() { Encoding::Ros1 } else { Encoding::Cdr };
                let head = Meta { key, time_ns: random.random(), topic, encoding };
                let message = vec![random.random(); random.random_range(0..2000)];
                sorter.push(head, &message).unwrap();
                expected.push((head, message));
            }
            assert_eq!(sorter.runs.len() > 2, count == 4000);
            expected.sort_by_key(|(head, _)| head.key);
            let read = sorter.read(|head, message| {
                found.push((head, message.to_vec()));
                Ok(())
            });
            assert!(read.is_ok() && found == expected, "{count}, {disorder}");
        }
    }
}
