//! Wavefront's OBJ. Only its `v` and `f` lines matter.

use sidestep_formats::error::Result;
use sidestep_formats::text::Text;

use super::builder::MeshBuilder;
use super::{Parsed, lines, number, vertex};

pub(super) fn read(file: &Text) -> Result<MeshBuilder> {
    let (mut mesh, mut lines) = (MeshBuilder::default(), lines(&file.text));
    while let Some(line) = lines.next() {
        let mut words: Vec<&str> = line.split_whitespace().collect();
        while let Some(last) = words.last().and_then(|last| last.strip_suffix('\\')) {
            words.pop();
            words.extend(
                last.split_whitespace().chain(lines.next().unwrap_or("").split_whitespace()),
            );
        }
        add(&mut mesh, &words).map_err(file.fault_on(line))?;
    }
    Ok(mesh)
}

fn add(mesh: &mut MeshBuilder, words: &[&str]) -> Parsed<()> {
    match words {
        ["v" | "V", rest @ ..] => mesh.add_vertex(vertex(&mut rest.iter().copied())?),
        ["f" | "F", rest @ ..] => {
            // A corner is `v/vt/vn`. It counts from 1, or back from the latest vertex.
            let index =
                |count: f64| count + if count < 0.0 { mesh.vertices() as f64 } else { -1.0 };
            let corners = rest.iter().map(|corner| number(corner.split('/').next()).map(index));
            mesh.add_face(&corners.collect::<Parsed<Vec<_>>>()?, mesh.vertices())
        }
        _ => Ok(()),
    }
}
