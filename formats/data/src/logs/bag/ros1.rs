//! Reads ROS 1 bags of version 2.0 sequentially, without their index.

use std::io::{BufRead, BufReader, Read};

use sidestep_ros_messages::Encoding;

use super::importer::{Importer, kind_of};
use super::records::{decompressed, field, is_at_end, load, skip};
use crate::logs::flow::{Flow, Stop};
use crate::logs::format::ROS1_MAGIC;
use crate::mcap::array;

const MESSAGE: u8 = 0x02;
const BAG_HEADER: u8 = 0x03;
const INDEX: u8 = 0x04;
const CHUNK: u8 = 0x05;
const CONNECTION: u8 = 0x07;
/// A time and an offset.
const INDEX_ENTRY_BYTES: u64 = 12;

/// The `name=value` fields of a record's header, or of a connection's.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn get(&self, name: &str) -> Flow<&'a [u8]> {
        let mut rest = self.0;
        while !rest.is_empty() {
            if let Some([b'=', value @ ..]) = field(&mut rest)?.strip_prefix(name.as_bytes()) {
                return Ok(value);
            }
        }
        Err(Stop::Damaged(format!("it has no `{name}`")))
    }

    fn array<const N: usize>(&self, name: &str) -> Flow<[u8; N]> {
        let value = self.get(name)?.try_into();
        value.map_err(|_| Stop::Damaged(format!("its `{name}` is not {N} bytes long")))
    }
}

struct Walk<'a> {
    importer: &'a mut Importer,
    header: Vec<u8>,
    data: Vec<u8>,
    /// Where the messages end. It is 0 in a bag that was never closed.
    index_offset: u64,
}

pub(super) fn walk(mut source: impl BufRead, importer: &mut Importer) -> Flow {
    let mut offset = ROS1_MAGIC.len() as u64;
    skip(&mut source, offset)?;
    let mut walk = Walk { importer, header: Vec::new(), data: Vec::new(), index_offset: 0 };
    while offset != walk.index_offset {
        let length = walk.record(&mut source, Some(offset));
        offset += length.map_err(|stop| stop.at(format_args!("the record at byte {offset}")))?;
    }
    Ok(())
}

impl Walk<'_> {
    /// Reads one record, and returns its length. One in a chunk has no `offset`.
    fn record(&mut self, source: &mut dyn BufRead, offset: Option<u64>) -> Flow<u64> {
        let header_length = u32::from_le_bytes(array(source)?).into();
        load(source, header_length, &mut self.header)?;
        let (header, stated) = (Fields(&self.header), u32::from_le_bytes(array(source)?));
        let length = match header.array("op")? {
            // Bags from 2010 overstate the length of their index records.
            [INDEX] => INDEX_ENTRY_BYTES * u64::from(u32::from_le_bytes(header.array("count")?)),
            _ => stated.into(),
        };
        let (mut body, mut chunk) = (source.take(length), None);
        match header.array("op")? {
            [BAG_HEADER] => self.index_offset = u64::from_le_bytes(header.array("index_pos")?),
            // A chunk that was never closed has a length of 0. If it is not compressed, its records
            // follow as top-level records.
            [CHUNK] if length > 0 => {
                let compression = header.get("compression")?.to_vec();
                chunk = offset.map(|offset| (offset, self.chunk(&compression, &mut body)));
            }
            [CONNECTION] => {
                load(&mut body, length, &mut self.data)?;
                let id = u32::from_le_bytes(header.array("conn")?);
                if let Some(kind) = kind_of(Fields(&self.data).get("type")?) {
                    self.importer.add_channel(
                        id.into(),
                        header.get("topic")?,
                        kind,
                        Encoding::Ros1,
                    )?;
                }
            }
            [MESSAGE] => {
                let id = u32::from_le_bytes(header.array("conn")?);
                if let Some(channel) = self.importer.wanted(id.into()) {
                    load(&mut body, length, &mut self.data)?;
                    // Seconds come first, and then nanoseconds.
                    let time = u64::from_le_bytes(header.array("time")?);
                    let time_ns = (time & 0xffff_ffff) * 1_000_000_000 + (time >> 32);
                    self.importer.take(channel, time_ns, &self.data)?;
                }
            }
            _ => {}
        }
        let rest = body.limit();
        skip(&mut body, rest)?;
        chunk.map_or(Ok(()), |(offset, ended)| self.importer.end_chunk(offset, ended))?;
        Ok(4 + header_length + 4 + length)
    }

    fn chunk(&mut self, compression: &[u8], body: &mut dyn BufRead) -> Flow {
        let mut records = BufReader::new(decompressed(compression, body)?);
        while !is_at_end(&mut records)? {
            self.record(&mut records, None)?;
        }
        Ok(())
    }
}
