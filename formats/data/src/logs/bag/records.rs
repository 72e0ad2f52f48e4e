//! Reads length-prefixed records. A length is never trusted for allocation.

use std::io::{self, BufRead, Read};

use crate::logs::flow::{Flow, Stop};
use crate::mcap::{self, array};

/// The maximum size of a record that is loaded. A skipped record may have any size.
pub(super) const MAX_RECORD_BYTES: u64 = 4 << 20;

pub(super) fn is_at_end(source: &mut dyn BufRead) -> io::Result<bool> {
    Ok(source.fill_buf()?.is_empty())
}

/// Like [`mcap::load`], up to [`MAX_RECORD_BYTES`].
pub(super) fn load(source: &mut dyn BufRead, length: u64, buffer: &mut Vec<u8>) -> Flow {
    if length > MAX_RECORD_BYTES {
        return Err(Stop::Damaged(format!("it claims {length} bytes, and the limit is 4 MiB")));
    }
    Ok(mcap::load(source, length, buffer)?)
}

pub(super) fn skip(source: &mut dyn BufRead, mut length: u64) -> io::Result<()> {
    while length > 0 && !is_at_end(source)? {
        let count = length.min(source.fill_buf()?.len() as u64);
        source.consume(count as usize);
        length -= count;
    }
    if length == 0 { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

/// Splits off a field with a 32-bit length prefix.
pub(super) fn field<'a>(bytes: &mut &'a [u8]) -> Flow<&'a [u8]> {
    let length = u32::from_le_bytes(array(bytes)?) as usize;
    Ok(bytes.split_off(..length).ok_or("a field is longer than its record")?)
}

/// Decompresses a chunk.
pub(super) fn decompressed<'a>(
    compression: &[u8],
    compressed: impl BufRead + 'a,
) -> Flow<Box<dyn Read + 'a>> {
    Ok(match compression {
        b"" | b"none" => Box::new(compressed),
        b"zstd" => Box::new(zstd::Decoder::with_buffer(compressed)?),
        b"lz4" => Box::new(lz4_flex::frame::FrameDecoder::new(compressed)),
        b"bz2" => Box::new(bzip2::bufread::BzDecoder::new(compressed)),
        _ => return Err("its compression is none of zstd, lz4 and bz2".into()),
    })
}
