//! Stanford's PLY, as text or binary. Only vertex positions and face indices are read.

mod header;

use std::path::Path;

use sidestep_formats::error::{Result, listed, shortened};
use sidestep_formats::text::Text;
use sidestep_formats::{FormatError, files};

use self::header::{Element, Header, Property};
use super::builder::MeshBuilder;
use super::{LIMIT_MIB, Parsed, number};
use crate::points::{Element as Kind, Endian};

/// The names in use for a face's list of vertex indices.
const CORNERS: [&str; 2] = ["vertex_indices", "vertex_index"];

pub(super) fn read(path: &Path, file: &[u8]) -> Result<MeshBuilder> {
    let as_text = || Text::from_reader(path, files::as_text(file), LIMIT_MIB);
    // A UTF-16 header fails to parse here, and can only belong to a text file.
    if let Ok(header @ Header { endian: Some(endian), .. }) = &Header::read(path, file) {
        return read_elements(
            path,
            header,
            Bytes { path, file, endian: *endian, at: header.bytes },
        );
    }
    let text = as_text()?;
    let header = Header::read(path, text.text.as_bytes())?;
    let rest = &text.text[header.bytes..];
    read_elements(path, &header, Words { file: &text, rest, last: rest })
}

/// The numbers after the header.
trait Body {
    fn next(&mut self, kind: Kind) -> Parsed<f64>;

    /// An upper bound on how many more rows of `properties` the file can hold.
    fn room(&self, properties: &[Property]) -> usize;

    /// Whether data is left.
    fn has_more(&self) -> bool;

    /// An error at the last number read.
    fn fault(&self, cause: String) -> FormatError;
}

struct Words<'a> {
    file: &'a Text,
    rest: &'a str,
    last: &'a str,
}

impl Body for Words<'_> {
    fn next(&mut self, _: Kind) -> Parsed<f64> {
        let rest = self.rest.trim_ascii_start();
        let length = rest.bytes().position(|byte| byte.is_ascii_whitespace());
        (self.last, self.rest) = rest.split_at(length.unwrap_or(rest.len()));
        if self.last.is_empty() { Err("the file ends".into()) } else { number(Some(self.last)) }
    }

    fn room(&self, properties: &[Property]) -> usize {
        (self.rest.len() + 1) / (2 * properties.len())
    }

    fn has_more(&self) -> bool {
        super::lines(self.rest).next().is_some_and(|line| line != "\u{1a}")
    }

    fn fault(&self, cause: String) -> FormatError {
        self.file.error_on(self.last, cause)
    }
}

struct Bytes<'a> {
    path: &'a Path,
    file: &'a [u8],
    endian: Endian,
    at: usize,
}

impl Body for Bytes<'_> {
    fn next(&mut self, kind: Kind) -> Parsed<f64> {
        let bytes = self.file.get(self.at..self.at + kind.bytes()).ok_or("the file ends")?;
        self.at += bytes.len();
        Ok(kind.value(self.endian, bytes))
    }

    fn room(&self, properties: &[Property]) -> usize {
        let least = properties.iter().map(|it| it.length.unwrap_or(it.kind).bytes());
        (self.file.len() - self.at) / least.sum::<usize>()
    }

    fn has_more(&self) -> bool {
        !self.file[self.at..].trim_ascii().is_empty()
    }

    fn fault(&self, cause: String) -> FormatError {
        FormatError::new(self.path, format!("at byte {}, {cause}", self.at))
    }
}

fn read_elements(path: &Path, header: &Header, mut body: impl Body) -> Result<MeshBuilder> {
    let vertices = header.elements.iter().find(|element| element.name == "vertex");
    let (vertices, mut mesh) =
        (vertices.map_or(0, |element| element.count), MeshBuilder::default());
    for element in header.elements.iter().filter(|element| !element.properties.is_empty()) {
        let Element { count, properties, line, .. } = element;
        let name = shortened(&element.name);
        let refuse = |cause: String| FormatError::new(path, cause).on_line(*line);
        let room = body.room(properties);
        if *count > room {
            let cause = format!("this promises {count} of `{name}`, but there is room for {room}");
            return Err(refuse(cause));
        }
        let has = |axis: &str| properties.iter().any(|it| it.name == axis && it.length.is_none());
        if name == "vertex" && !(has("x") && has("y")) {
            return Err(refuse("a vertex needs the properties `x` and `y`".into()));
        }
        let is_corners = |it: &Property| CORNERS.contains(&&*it.name) && it.length.is_some();
        if name == "face" && *count > 0 && !properties.iter().any(is_corners) {
            let (list, found) = (CORNERS[0], listed(properties.iter().map(|it| &*it.name)));
            return Err(refuse(format!("a face needs the list `{list}`, but has only {found}")));
        }
        let mut corners = Vec::new();
        for row in 1..=*count {
            read_row(&mut body, properties, &mut corners)
                .and_then(|vertex| match name.as_str() {
                    "vertex" => mesh.add_vertex(vertex),
                    "face" => mesh.add_face(&corners, vertices),
                    _ => Ok(()),
                })
                .map_err(|cause| body.fault(format!("in `{name}` {row} of {count}: {cause}")))?;
        }
    }
    if body.has_more() {
        return Err(body.fault("more follows than the header promises".into()));
    }
    Ok(mesh)
}

/// Returns a row's position and puts its vertex indices in `corners`, where it has them.
fn read_row(
    body: &mut impl Body,
    properties: &[Property],
    corners: &mut Vec<f64>,
) -> Parsed<[f64; 3]> {
    let mut place = [0.0; 3];
    corners.clear();
    for Property { name, kind, length } in properties {
        let count = length.map_or(Ok(1.0), |length| body.next(length))?;
        if count < 0.0 || count.fract() != 0.0 {
            return Err(format!("a list cannot have the length {count}"));
        }
        for _ in 0..count as u64 {
            let value = body.next(*kind)?;
            match name.as_str() {
                "x" => place[0] = value,
                "y" => place[1] = value,
                "z" => place[2] = value,
                name if CORNERS.contains(&name) => corners.push(value),
                _ => {}
            }
        }
    }
    Ok(place)
}
