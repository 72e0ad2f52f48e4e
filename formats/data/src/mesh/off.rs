//! Geomview's OFF, with a line for each vertex and face. Colours and normals are skipped.

use sidestep_formats::error::Result;
use sidestep_formats::text::Text;

use super::builder::MeshBuilder;
use super::{Parsed, lines, number, vertex};
use crate::table::cells::quoted;

/// What follows the keyword, if `line` begins with one. ModelNet's files have the counts there.
pub(super) fn counts_after(line: &str) -> Option<&str> {
    let rest = line.trim_start_matches(['S', 'T', 'C', 'N', 's', 't', 'c', 'n']);
    let (keyword, rest) = rest.split_at_checked(3)?;
    (keyword.eq_ignore_ascii_case("off") && !rest.starts_with(char::is_alphabetic)).then_some(rest)
}

pub(super) fn read(file: &Text) -> Result<MeshBuilder> {
    let mut lines = lines(&file.text);
    let first = lines.next().unwrap_or(&file.text);
    let counts = counts_after(first).unwrap_or(first);
    let counts = if counts.is_empty() { lines.next().unwrap_or(first) } else { counts };
    let mut numbers = counts.split_whitespace().map(|word| word.parse::<usize>().ok());
    let Some((vertices, faces)) = numbers.next().flatten().zip(numbers.next().flatten()) else {
        let cause =
            format!("expected the counts of points and faces, but found {}", quoted(counts));
        return Err(file.error_on(counts, cause));
    };
    let mut next = |kind: &str, index: usize, count: usize| {
        let cause = || format!("this promises {count} {kind}, but the file ends after {index}");
        lines.next().ok_or_else(|| file.error_on(counts, cause()))
    };
    let mut mesh = MeshBuilder::default();
    for index in 0..vertices {
        let line = next("points", index, vertices)?;
        let added = vertex(&mut line.split_whitespace()).and_then(|it| mesh.add_vertex(it));
        added.map_err(file.fault_on(line))?;
    }
    for index in 0..faces {
        let line = next("faces", index, faces)?;
        corners(line).and_then(|it| mesh.add_face(&it, vertices)).map_err(file.fault_on(line))?;
    }
    match lines.next() {
        Some(line) => Err(file.error_on(line, "there is more here than the counts promise")),
        None => Ok(mesh),
    }
}

fn corners(line: &str) -> Parsed<Vec<f64>> {
    let mut words = line.split_whitespace();
    let count = words.next().and_then(|word| word.parse::<usize>().ok());
    (0..count.ok_or("a face begins with its count of corners")?)
        .map(|_| number(words.next()))
        .collect()
}
