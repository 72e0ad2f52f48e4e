//! Streams of records that each begin with their length, which is never trusted.

use std::collections::HashMap;
use std::io::{self, BufRead, Read};

use super::message::{Flow, Kind, Stop, Topic};

/// The longest record that is kept in memory. One that is not wanted may have any length.
pub(super) const RECORD_BYTES: u64 = 4 << 20;
/// The most topics of use to us that a bag may have, and the longest name of one.
pub(super) const MOST_TOPICS: usize = 4096;
pub(super) const NAME_BYTES: usize = 256;

pub(super) fn array<const N: usize>(source: &mut dyn BufRead) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    source.read_exact(&mut bytes).map(|()| bytes)
}

pub(super) fn is_at_end(source: &mut dyn BufRead) -> io::Result<bool> {
    Ok(source.fill_buf()?.is_empty())
}

/// Puts the next `length` bytes in `buffer`, which grows only as they really arrive.
pub(super) fn load(source: &mut dyn BufRead, length: u64, buffer: &mut Vec<u8>) -> Flow {
    if length > RECORD_BYTES {
        return Err(Stop::Broken(format!("it claims {length} bytes, and the limit is 4 MiB")));
    }
    buffer.clear();
    whole(source.take(length).read_to_end(buffer)? as u64, length)
}

pub(super) fn skip(source: &mut dyn BufRead, length: u64) -> Flow {
    whole(io::copy(&mut source.take(length), &mut io::sink())?, length)
}

fn whole(found: u64, length: u64) -> Flow {
    if found == length { Ok(()) } else { Err(io::Error::from(io::ErrorKind::UnexpectedEof).into()) }
}

/// Splits off a field that begins with its length in 32 bits.
pub(super) fn field<'a>(bytes: &mut &'a [u8]) -> Flow<&'a [u8]> {
    let length = u32::from_le_bytes(array(bytes)?) as usize;
    Ok(bytes.split_off(..length).ok_or("a field is longer than its record")?)
}

/// The contents of a chunk.
pub(super) fn unpacked<'a>(
    compression: &[u8],
    packed: impl BufRead + 'a,
) -> Flow<Box<dyn Read + 'a>> {
    Ok(match compression {
        b"" | b"none" => Box::new(packed),
        b"zstd" => Box::new(zstd::Decoder::with_buffer(packed)?),
        b"lz4" => Box::new(lz4_flex::frame::FrameDecoder::new(packed)),
        b"bz2" => Box::new(bzip2::bufread::BzDecoder::new(packed)),
        _ => return Err("its compression is none of zstd, lz4 and bz2".into()),
    })
}

/// A bag's topics of the kinds that we read, by the numbers that its messages know them by.
#[derive(Default)]
pub(super) struct Topics(HashMap<i64, Topic>);

impl Topics {
    pub fn add(&mut self, id: i64, name: &[u8], kind: Option<Kind>) -> Flow {
        let Some(kind) = kind else { return Ok(()) };
        if name.len() > NAME_BYTES || self.0.len() >= MOST_TOPICS && self.get(id).is_none() {
            return Err("the limits are 4096 topics, with names of 256 bytes".into());
        }
        let name = String::from_utf8_lossy(name).replace(char::is_control, " ");
        self.0.insert(id, Topic { name, kind });
        Ok(())
    }

    pub fn get(&self, id: i64) -> Option<&Topic> {
        self.0.get(&id)
    }
}
