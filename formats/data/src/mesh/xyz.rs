//! A table with a row for each point: x, y and perhaps z, by their names or else first.

use std::io::Read;
use std::path::Path;

use sidestep_formats::error::Result;
use sidestep_formats::files;
use sidestep_formats::text::decode;

use super::builder::MeshBuilder;
use crate::points::text::{rows_of_numbers, split};
use crate::table::cells::{self, is_comment, quoted};

pub(super) fn read(path: &Path, bytes: impl Read + 'static) -> Result<MeshBuilder> {
    let (mut rows, separator, header) = rows_of_numbers(path, files::as_text(bytes))?;
    let (mut mesh, mut width, mut axes) = (MeshBuilder::default(), None, None);
    while rows.advance()? {
        let cells = split(&rows.record, separator);
        // Leica's PTS counts the points of each scan on a line before them.
        if cells.len() < 2 && width.is_none() || cells.first().is_none_or(|it| is_comment(it)) {
            continue;
        }
        let (found, first) = (cells.len(), *width.get_or_insert(cells.len()));
        if found != first {
            return Err(
                rows.fault(format!("this row has {found} cells, but the first has {first}"))
            );
        }
        let axes = *axes.get_or_insert_with(|| {
            named_axes(&header, separator, first).unwrap_or([0, 1, 2].map(Some))
        });
        let mut vertex = [0.0; 3];
        for (along, column) in vertex.iter_mut().zip(axes) {
            let Some(cell) = column.and_then(|column| cells.get(column)) else { continue };
            let cell = decode(cell);
            let fault = || rows.fault(format!("expected a number, but found {}", quoted(&cell)));
            *along = cells::parse(&cell, separator).ok_or_else(fault)?;
        }
        mesh.add_vertex(vertex).map_err(|cause| rows.fault(cause))?;
    }
    Ok(mesh)
}

/// The column of each axis, if `header` names x and y, as in `//X,Y,Z` or `id;x (m);y (m)`.
fn named_axes(header: &str, separator: u8, width: usize) -> Option<[Option<usize>; 3]> {
    let header = header.trim_start_matches(['#', '/', '%']).to_lowercase();
    let names: Vec<&str> = match separator {
        b' ' => header.split_whitespace().filter(|word| !word.starts_with(['(', '['])).collect(),
        _ => header.split(char::from(separator)).collect(),
    };
    let is_named = |name: &str, axis| {
        name.trim_matches([' ', '"']).split(|c: char| !c.is_alphanumeric()).next() == Some(axis)
    };
    let columns = ["x", "y", "z"].map(|axis| names.iter().position(|name| is_named(name, axis)));
    // Between spaces, a title could have those words too.
    let is_header = separator != b' ' || names.len() == width;
    (is_header && columns[0].is_some() && columns[1].is_some()).then_some(columns)
}
