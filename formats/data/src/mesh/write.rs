//! Writes a mesh as text, in the format that a file's name asks for.

use std::path::Path;

use sidestep_formats::error::Result;
use sidestep_formats::{FormatError, OutputFile, files};
use sidestep_soam::Mesh;

enum Format {
    Ply,
    Obj,
    Off,
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        match files::name_parts(path).1.as_str() {
            "ply" => Ok(Self::Ply),
            "obj" => Ok(Self::Obj),
            "off" => Ok(Self::Off),
            _ => Err(FormatError::new(path, "a mesh is written as .ply, .obj or .off")),
        }
    }
}

/// Like [`OutputFile::check`], but the extension must also name a mesh format.
pub fn check_mesh_path(path: &Path) -> Result<()> {
    Format::of(path).and_then(|_| OutputFile::check(path))
}

/// Writes a `.ply`, `.obj` or `.off`. Lines are PLY's `edge`, OBJ's `l`, and in OFF faces with two
/// corners.
pub fn write_mesh(path: &Path, mesh: &Mesh) -> Result<()> {
    let (format, mut file) = (Format::of(path)?, OutputFile::create(path)?);
    let Mesh { vertices, origin, faces, lines } = mesh;
    let is_offset = *origin != [0.0; 3];
    let (vertex, face, line, first) = match format {
        Format::Ply => {
            file.write(format_args!("{}", ply_header(mesh, is_offset)))?;
            ("", "3 ", "", 0)
        }
        Format::Obj => ("v ", "f ", "l ", 1),
        Format::Off => {
            file.write(format_args!("OFF\n{} {} 0\n", vertices.len(), faces.len() + lines.len()))?;
            ("", "3 ", "2 ", 0)
        }
    };
    for &offsets @ [x, y, z] in vertices {
        if is_offset {
            let [x, y, z] = [0, 1, 2].map(|axis| origin[axis] + f64::from(offsets[axis]));
            file.write(format_args!("{vertex}{x} {y} {z}\n"))?;
        } else {
            file.write(format_args!("{vertex}{x} {y} {z}\n"))?;
        }
    }
    for [a, b, c] in faces {
        file.write(format_args!("{face}{} {} {}\n", a + first, b + first, c + first))?;
    }
    for [a, b] in lines {
        file.write(format_args!("{line}{} {}\n", a + first, b + first))?;
    }
    file.finish()
}

fn ply_header(Mesh { vertices, faces, lines, .. }: &Mesh, is_offset: bool) -> String {
    let kind = if is_offset { "double" } else { "float" };
    let axes = ["x", "y", "z"].map(|axis| format!("property {kind} {axis}\n")).concat();
    let mut header = format!("ply\nformat ascii 1.0\nelement vertex {}\n{axes}", vertices.len());
    if !faces.is_empty() {
        header +=
            &format!("element face {}\nproperty list uchar int vertex_indices\n", faces.len());
    }
    if !lines.is_empty() {
        header +=
            &format!("element edge {}\nproperty int vertex1\nproperty int vertex2\n", lines.len());
    }
    header + "end_header\n"
}
