//! Reads MCAP files of ROS messages sequentially, without their index.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};

use flate2::CrcReader;
use sidestep_ros_messages::{Encoding, Kind};

use super::importer::{Importer, kind_of};
use super::records::{decompressed, is_at_end, load, skip};
use crate::logs::flow::Flow;
use crate::mcap::{MAGIC, RECORD_HEADER_BYTES, array, message_header, record_header};

const FOOTER: u8 = 0x02;
const SCHEMA: u8 = 0x03;
const CHANNEL: u8 = 0x04;
const MESSAGE: u8 = 0x05;
const CHUNK: u8 = 0x06;

/// A chunk up to this size has its CRC checked before it is parsed. Recorders write 1 to 4 MiB.
const MAX_CHECKED_BYTES: u64 = 8 << 20;

struct Walk<'a> {
    importer: &'a mut Importer,
    schemas: HashMap<u16, (Kind, Encoding)>,
    buffer: Vec<u8>,
}

pub(super) fn walk(mut source: impl BufRead, importer: &mut Importer) -> Flow {
    if is_at_end(&mut source)? {
        return Err("it is empty".into());
    }
    let mut offset = MAGIC.len() as u64;
    skip(&mut source, offset)?;
    let mut walk = Walk { importer, schemas: HashMap::new(), buffer: Vec::new() };
    loop {
        match walk.record(&mut source, Some(offset)) {
            Ok((FOOTER, _)) => return Ok(()),
            Ok((_, length)) => offset += RECORD_HEADER_BYTES + length,
            Err(stop) => return Err(stop.at(format_args!("the record at byte {offset}"))),
        }
    }
}

impl Walk<'_> {
    /// Reads one record, and returns its opcode and length. One in a chunk has no `offset`.
    fn record(&mut self, source: &mut dyn BufRead, offset: Option<u64>) -> Flow<(u8, u64)> {
        let (opcode, length) = record_header(source)?;
        let mut body = source.take(length);
        match opcode {
            // After a power failure, a file system may leave zeros.
            0 => return Err("it has no valid opcode".into()),
            SCHEMA => self.schema(&mut body)?,
            CHANNEL => self.channel(&mut body)?,
            MESSAGE => self.message(&mut body, length)?,
            _ => {}
        }
        let chunk =
            offset.filter(|_| opcode == CHUNK).map(|offset| (offset, self.chunk(&mut body)));
        let rest = body.limit();
        skip(&mut body, rest)?;
        chunk.map_or(Ok(()), |(offset, ended)| self.importer.end_chunk(offset, ended))?;
        Ok((opcode, length))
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
        self.importer.add_channel(id.into(), &self.buffer, kind, encoding)
    }

    fn message(&mut self, body: &mut dyn BufRead, length: u64) -> Flow {
        let (id, logged_ns) = message_header(body)?;
        let Some(channel) = self.importer.wanted(id.into()) else { return Ok(()) };
        load(body, length - (2 + 4 + 8 + 8), &mut self.buffer)?;
        self.importer.take(channel, logged_ns, &self.buffer)
    }

    fn chunk(&mut self, body: &mut dyn BufRead) -> Flow {
        let (_times, size) = (array::<16>(body)?, u64::from_le_bytes(array(body)?));
        let crc = u32::from_le_bytes(array(body)?);
        let compression = self.text(body)?.to_vec();
        let compressed_size = u64::from_le_bytes(array(body)?);
        let contents = decompressed(&compression, body.take(compressed_size))?;
        let (mut contents, mut held) = (CrcReader::new(contents.take(size)), Vec::new());
        let has_failed = |contents: &CrcReader<_>| {
            contents.crc().amount() == size as u32 && crc != 0 && crc != contents.crc().sum()
        };
        // The records before a truncation are still read.
        let decompressed = contents
            .by_ref()
            .take(if crc == 0 { 0 } else { MAX_CHECKED_BYTES })
            .read_to_end(&mut held);
        if has_failed(&contents) {
            return Err("it fails its checksum, so it is left out".into());
        }
        let rest =
            BufReader::new(contents.by_ref().take(if decompressed.is_ok() { size } else { 0 }));
        let mut records = held.as_slice().chain(rest);
        while !is_at_end(&mut records)? {
            self.record(&mut records, None)?;
        }
        decompressed?;
        if has_failed(&contents) {
            Err("it fails its checksum, so its messages may be wrong".into())
        } else {
            Ok(())
        }
    }
}
