//! ROS 1 bags of version 2.0, read from front to back with no index.

use std::io::{BufRead, BufReader, Read};

use super::message::{Flow, Sink, Stop};
use super::records::{Topics, array, field, is_at_end, load, skip, unpacked};
use super::ros::{Decoder, Encoding, kind_of};

pub(super) const MAGIC: &[u8] = b"#ROSBAG V";
const VERSION: [u8; 4] = *b"2.0\n";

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
        Err(Stop::Broken(format!("it has no `{name}`")))
    }

    fn array<const N: usize>(&self, name: &str) -> Flow<[u8; N]> {
        let value = self.get(name)?.try_into();
        value.map_err(|_| Stop::Broken(format!("its `{name}` is not {N} bytes long")))
    }
}

struct Walk<'a> {
    sink: &'a mut dyn Sink,
    topics: Topics,
    decoder: Decoder,
    header: Vec<u8>,
    data: Vec<u8>,
    /// Where the messages end. It is 0 in a bag that was never closed.
    index_offset: u64,
}

pub(super) fn walk(mut source: impl BufRead, sink: &mut dyn Sink) -> Flow {
    skip(&mut source, MAGIC.len() as u64)?;
    if array(&mut source)? != VERSION {
        return Err("only bags of version 2.0 are read: run `rosbag fix` on it".into());
    }
    let (topics, decoder) = (Topics::default(), Decoder::default());
    let mut walk =
        Walk { sink, topics, decoder, header: Vec::new(), data: Vec::new(), index_offset: 0 };
    let mut offset = (MAGIC.len() + VERSION.len()) as u64;
    while offset != walk.index_offset {
        let length = walk.record(&mut source, false);
        offset += length.map_err(|stop| stop.at(format_args!("the record at byte {offset}")))?;
    }
    Ok(())
}

impl Walk<'_> {
    /// Reads one record, and returns its length.
    fn record(&mut self, source: &mut dyn BufRead, is_in_chunk: bool) -> Flow<u64> {
        let header_length = u32::from_le_bytes(array(source)?).into();
        load(source, header_length, &mut self.header)?;
        let (header, stated) = (Fields(&self.header), u32::from_le_bytes(array(source)?));
        let length = match header.array("op")? {
            // Bags from 2010 state more than their indices hold.
            [INDEX] => INDEX_ENTRY_BYTES * u64::from(u32::from_le_bytes(header.array("count")?)),
            _ => stated.into(),
        };
        let mut body = source.take(length);
        match header.array("op")? {
            [BAG_HEADER] => self.index_offset = u64::from_le_bytes(header.array("index_pos")?),
            // A chunk that was never closed has a length of 0. If it is not compressed, its
            // records follow as if they stood by themselves.
            [CHUNK] if !is_in_chunk && length > 0 => {
                let mut records = BufReader::new(unpacked(header.get("compression")?, &mut body)?);
                while !is_at_end(&mut records)? {
                    self.record(&mut records, true)?;
                }
            }
            [CONNECTION] => {
                load(&mut body, length, &mut self.data)?;
                let id = u32::from_le_bytes(header.array("conn")?);
                let kind = kind_of(Fields(&self.data).get("type")?);
                self.topics.add(id.into(), header.get("topic")?, kind)?;
            }
            [MESSAGE] => {
                let topic = self.topics.get(u32::from_le_bytes(header.array("conn")?).into());
                if let Some(topic) = topic.filter(|topic| self.sink.wants(topic)) {
                    load(&mut body, length, &mut self.data)?;
                    // Seconds come first, and then nanoseconds.
                    let time = u64::from_le_bytes(header.array("time")?);
                    let time_ns = (time & 0xffff_ffff) * 1_000_000_000 + (time >> 32);
                    self.decoder.deliver(topic, time_ns, Encoding::Ros1, &self.data, self.sink)?;
                }
            }
            _ => {}
        }
        let rest = body.limit();
        skip(&mut body, rest).map(|()| 4 + header_length + 4 + length)
    }
}
