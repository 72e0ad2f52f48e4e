//! Meshes and point clouds: PLY, OBJ, OFF, and tables such as XYZ.
//!
//! Memory is allocated as data arrives, never from a size in a header.

mod builder;
mod obj;
mod off;
mod picture;
mod ply;
mod write;
mod xyz;

use std::io::{Cursor, Read};
use std::path::Path;

use sidestep_formats::error::Result;
use sidestep_formats::text::Text;
use sidestep_formats::{FormatError, files};
use sidestep_soam::Mesh;

pub use self::picture::MeshPicture;
pub use self::write::{check_mesh_path, write_mesh};
use crate::table::cells::{self, quoted};

const LIMIT_MIB: u64 = 2048;
/// How many bytes are examined to detect the format.
const SNIFF_BYTES: u64 = 64 << 10;

/// A value, or an error message to which the caller adds the location.
type Parsed<T> = std::result::Result<T, String>;

/// Reads at least one point, and any faces as triangles. The format is detected from the contents.
pub fn read_mesh(path: &Path) -> Result<Mesh> {
    let mut rest = files::open(path)?;
    let prefix = files::read_all(path, rest.by_ref().take(SNIFF_BYTES), 1)?;
    let text = files::read_all(path, files::as_text(&prefix[..]), 1)?;
    let text = String::from_utf8_lossy(&text).replace('\r', "\n");
    let mut keywords = lines(&text).filter_map(|line| line.split_whitespace().next()).peekable();
    let first = keywords.peek().copied().unwrap_or_default();
    let bytes = Cursor::new(prefix).chain(rest);
    let whole = |bytes| Text::from_reader(path, files::as_text(bytes), LIMIT_MIB);
    let mut mesh = if first.eq_ignore_ascii_case("ply") {
        ply::read(path, &files::read_all(path, bytes, LIMIT_MIB)?)
    } else if off::counts_after(first).is_some() {
        off::read(&whole(bytes)?)
    } else if keywords.any(|word| word.eq_ignore_ascii_case("v")) {
        obj::read(&whole(bytes)?)
    } else {
        match files::name_parts(path).1.as_str() {
            "ply" => Err(FormatError::new(path, "it does not begin with `ply`")),
            "off" => off::read(&whole(bytes)?),
            "obj" => obj::read(&whole(bytes)?),
            _ => xyz::read(path, bytes),
        }
    }?;
    if let missing @ 1.. = mesh.drop_missing() {
        let (path, all) = (path.display(), missing + mesh.vertices());
        log::warn!("{path}: {missing} of its {all} points are not finite, and are skipped");
    }
    mesh.finish().map_err(|cause| FormatError::new(path, cause))
}

/// The non-empty lines, with comments removed.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    let contents = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    contents.filter(|line| !line.is_empty())
}

/// The next three `words`, as a vertex.
fn vertex<'a>(words: &mut impl Iterator<Item = &'a str>) -> Parsed<[f64; 3]> {
    Ok([number(words.next())?, number(words.next())?, number(words.next())?])
}

/// These formats never group thousands, so a comma can only be a locale's decimal point.
fn number(word: Option<&str>) -> Parsed<f64> {
    let word = word.unwrap_or_default();
    cells::parse(word, b';').ok_or_else(|| format!("expected a number, but found {}", quoted(word)))
}
