//! A table with a row for each point: x, y, perhaps z, and anything after that.

use std::io::Read;
use std::path::Path;

use super::draft::Draft;
use crate::error::Result;
use crate::files;
use crate::points::text::{rows_of_numbers, split};
use crate::table::cells::{self, is_comment, quoted};
use crate::text::decode;

pub(super) fn read(path: &Path, bytes: impl Read + 'static) -> Result<Draft> {
    let (mut rows, separator) = rows_of_numbers(path, files::as_text(bytes))?;
    let (mut draft, mut width) = (Draft::default(), None);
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
        let mut vertex = [0.0; 3];
        for (along, cell) in vertex.iter_mut().zip(cells.into_iter().map(decode)) {
            let fault = || rows.fault(format!("expected a number, but found {}", quoted(&cell)));
            *along = cells::parse(&cell, separator).ok_or_else(fault)?;
        }
        draft.add_vertex(vertex).map_err(|cause| rows.fault(cause))?;
    }
    Ok(draft)
}
