//! MCAP files of ROS messages, read from front to back with no index.
//!
//! The `mcap` crate holds each record whole, at the size that its header claims. This passes over
//! a camera's frames, or a length that is damaged, without allocating.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};

use flate2::CrcReader;

use super::message::{Flow, Kind, Sink};
use super::records::{Topics, array, is_at_end, load, skip, unpacked};
use super::ros::{Decoder, Encoding, kind_of};

pub(super) const MAGIC: &[u8] = b"\x89MCAP0\r\n";

const FOOTER: u8 = 0x02;
const SCHEMA: u8 = 0x03;
const CHANNEL: u8 = 0x04;
const MESSAGE: u8 = 0x05;
const CHUNK: u8 = 0x06;
/// An opcode and a length.
const RECORD_HEAD_BYTES: u64 = 9;

struct Walk<'a> {
    sink: &'a mut dyn Sink,
    schemas: HashMap<u16, (Kind, Encoding)>,
    topics: Topics,
    encodings: HashMap<u16, Encoding>,
    decoder: Decoder,
    buffer: Vec<u8>,
}

pub(super) fn walk(mut source: impl BufRead, sink: &mut dyn Sink) -> Flow {
    if is_at_end(&mut source)? {
        return Err("it is empty".into());
    }
    let mut offset = MAGIC.len() as u64;
    skip(&mut source, offset)?;
    let mut walk = Walk {
        sink,
        schemas: HashMap::new(),
        topics: Topics::default(),
        encodings: HashMap::new(),
        decoder: Decoder::default(),
        buffer: Vec::new(),
    };
    loop {
        match walk.record(&mut source, false) {
            Ok((FOOTER, _)) => return Ok(()),
            Ok((_, length)) => offset += RECORD_HEAD_BYTES + length,
            Err(stop) => return Err(stop.at(format_args!("the record at byte {offset}"))),
        }
    }
}

impl Walk<'_> {
    /// Reads one record, and returns its opcode and length.
    fn record(&mut self, source: &mut dyn BufRead, is_in_chunk: bool) -> Flow<(u8, u64)> {
        let ([opcode], length) = (array(source)?, u64::from_le_bytes(array(source)?));
        let mut body = source.take(length);
        match opcode {
            // Where power fails, a file system may leave zeros.
            0 => return Err("it has no valid opcode".into()),
            SCHEMA => self.schema(&mut body)?,
            CHANNEL => self.channel(&mut body)?,
            MESSAGE => self.message(&mut body, length)?,
            CHUNK if !is_in_chunk => self.chunk(&mut body)?,
            _ => {}
        }
        let rest = body.limit();
        skip(&mut body, rest).map(|()| (opcode, length))
    }

    fn text(&mut self, body: &mut dyn BufRead) -> Flow<&[u8]> {
        let length = u32::from_le_bytes(array(body)?);
        load(body, length.into(), &mut self.buffer).map(|()| &self.buffer[..])
    }

    fn schema(&mut self, body: &mut dyn BufRead) -> Flow {
        let id = u16::from_le_bytes(array(body)?);
        let kind = kind_of(self.text(body)?);
        let encoding = match self.text(body)? {
            b"ros1msg" => Some(Encoding::Ros1),
            b"ros2msg" | b"ros2idl" | b"omgidl" | b"unknown" | b"" => Some(Encoding::Cdr),
            _ => None,
        };
        self.schemas.extend(kind.zip(encoding).map(|schema| (id, schema)));
        Ok(())
    }

    fn channel(&mut self, body: &mut dyn BufRead) -> Flow {
        let (id, schema) = (u16::from_le_bytes(array(body)?), u16::from_le_bytes(array(body)?));
        let Some(&(kind, encoding)) = self.schemas.get(&schema) else { return Ok(()) };
        self.text(body)?;
        self.encodings.insert(id, encoding);
        self.topics.add(id.into(), &self.buffer, Some(kind))
    }

    fn message(&mut self, body: &mut dyn BufRead, length: u64) -> Flow {
        let id = u16::from_le_bytes(array(body)?);
        let (_sequence, logged_ns, _published_ns) =
            (array::<4>(body)?, u64::from_le_bytes(array(body)?), array::<8>(body)?);
        let Some(topic) = self.topics.get(id.into()).filter(|topic| self.sink.wants(topic)) else {
            return Ok(());
        };
        load(body, length - (2 + 4 + 8 + 8), &mut self.buffer)?;
        self.decoder.deliver(topic, logged_ns, self.encodings[&id], &self.buffer, self.sink)
    }

    fn chunk(&mut self, body: &mut dyn BufRead) -> Flow {
        let (_times, size) = (array::<16>(body)?, u64::from_le_bytes(array(body)?));
        let crc = u32::from_le_bytes(array(body)?);
        let compression = self.text(body)?.to_vec();
        let packed_size = u64::from_le_bytes(array(body)?);
        let contents = unpacked(&compression, body.take(packed_size))?;
        let mut records = BufReader::new(CrcReader::new(contents.take(size)));
        while !is_at_end(&mut records)? {
            self.record(&mut records, true)?;
        }
        let found = records.get_ref().crc();
        if found.amount() == size as u32 && crc != 0 && crc != found.sum() {
            return Err("the chunk fails its checksum, so its messages may be wrong".into());
        }
        Ok(())
    }
}
