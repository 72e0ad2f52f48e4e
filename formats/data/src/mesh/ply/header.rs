//! The text that a PLY file begins with.

use std::path::Path;

use sidestep_formats::FormatError;
use sidestep_formats::error::Result;
use sidestep_formats::text::decode;

use crate::mesh::Parsed;
use crate::points::{Element as Kind, Endian};
use crate::table::cells::quoted;

const MAX_LINES: usize = 10_000;

pub(super) struct Header {
    /// The byte order, or `None` for text.
    pub endian: Option<Endian>,
    pub elements: Vec<Element>,
    /// The header's length.
    pub lines: usize,
    pub bytes: usize,
}

pub(super) struct Element {
    pub name: String,
    pub count: usize,
    pub properties: Vec<Property>,
    pub line: usize,
}

pub(super) struct Property {
    pub name: String,
    pub kind: Kind,
    /// For a list, the type of its length prefix.
    pub length: Option<Kind>,
}

impl Header {
    pub fn read(path: &Path, file: &[u8]) -> Result<Self> {
        let mut header = Self { endian: None, elements: Vec::new(), lines: 0, bytes: 0 };
        // Binary data may begin with any byte, so the last line ends exactly as the one before did.
        let mut line_end: &[u8] = b"";
        while header.lines < MAX_LINES {
            let rest = &file[header.bytes..];
            let length = rest.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(rest.len());
            let (line, after) = (decode(&rest[..length]).to_lowercase(), &rest[length..]);
            let words: Vec<&str> = line.split_whitespace().collect();
            let is_last = words == ["end_header"];
            if !is_last || !after.starts_with(line_end) {
                line_end = after.get(..1 + usize::from(after.starts_with(b"\r\n"))).unwrap_or(b"");
            }
            (header.lines, header.bytes) =
                (header.lines + 1, header.bytes + length + line_end.len());
            if is_last {
                return Ok(header);
            } else if after.is_empty() {
                break;
            }
            header
                .add(&words)
                .map_err(|cause| FormatError::new(path, cause).on_line(header.lines))?;
        }
        Err(FormatError::new(path, format!("no `end_header` is in its first {MAX_LINES} lines")))
    }

    fn add(&mut self, words: &[&str]) -> Parsed<()> {
        match *words {
            ["format", "ascii", ..] => self.endian = None,
            ["format", "binary_little_endian", ..] => self.endian = Some(Endian::Little),
            ["format", "binary_big_endian", ..] => self.endian = Some(Endian::Big),
            ["element", name, count] => self.elements.push(Element {
                name: name.into(),
                count: count.parse().map_err(|_| format!("{} is no count", quoted(count)))?,
                properties: Vec::new(),
                line: self.lines,
            }),
            ["property", "list", length, of, name] => self.add_property(name, of, Some(length))?,
            ["property", of, name] => self.add_property(name, of, None)?,
            ["format" | "element" | "property", ..] => {
                return Err(format!("{} is not PLY", quoted(&words.join(" "))));
            }
            // Comments, and scanners' own metadata.
            _ => {}
        }
        Ok(())
    }

    fn add_property(&mut self, name: &str, of: &str, length: Option<&str>) -> Parsed<()> {
        let property =
            Property { name: name.into(), kind: kind(of)?, length: length.map(kind).transpose()? };
        self.elements
            .last_mut()
            .ok_or("a property comes before any element")?
            .properties
            .push(property);
        Ok(())
    }
}

fn kind(name: &str) -> Parsed<Kind> {
    Ok(match name {
        "char" | "int8" => Kind::I8,
        "uchar" | "uint8" => Kind::U8,
        "short" | "int16" => Kind::I16,
        "ushort" | "uint16" => Kind::U16,
        "int" | "int32" => Kind::I32,
        "uint" | "uint32" => Kind::U32,
        "int64" => Kind::I64,
        "uint64" => Kind::U64,
        "float" | "float32" => Kind::F32,
        "double" | "float64" => Kind::F64,
        _ => return Err(format!("{} is no type of PLY's", quoted(name))),
    })
}
