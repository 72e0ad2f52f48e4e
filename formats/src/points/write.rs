//! Writes points in the format that a file's name asks for.

use std::path::Path;

use super::{Points, npy};
use crate::error::Result;
use crate::{FormatError, OutputFile, files};

/// Writes `.csv` (with a header), `.npy`, or Rodinia's text (`.txt`) or binary (`.bin`).
/// Every value reads back exactly.
pub fn write_points(path: &Path, points: &Points) -> Result<()> {
    let write = match files::name_parts(path).1.as_str() {
        "csv" => csv,
        "npy" => numpy,
        "txt" | "" => rodinia_text,
        "bin" => rodinia_binary,
        _ => return Err(FormatError::new(path, "points are written as .csv, .npy, .txt or .bin")),
    };
    let mut file = OutputFile::create(path)?;
    write(path, &mut file, points)?;
    file.finish()
}

fn csv(_: &Path, file: &mut OutputFile, points: &Points) -> Result<()> {
    let names: Vec<String> = (0..points.columns).map(|column| format!("x{column}")).collect();
    file.write(format_args!("{}\n", names.join(",")))?;
    for row in rows(points) {
        // With a point in every number, no column can pass for IDs.
        for (value, column) in row.iter().zip(1..) {
            let end = if column == row.len() { '\n' } else { ',' };
            file.write(format_args!("{value:?}{end}"))?;
        }
    }
    Ok(())
}

fn rodinia_text(_: &Path, file: &mut OutputFile, points: &Points) -> Result<()> {
    for (row, id) in rows(points).zip(1_u64..) {
        file.write(format_args!("{id}"))?;
        row.iter().try_for_each(|value| file.write(format_args!(" {value}")))?;
        file.write_bytes(b"\n")?;
    }
    Ok(())
}

fn numpy(_: &Path, file: &mut OutputFile, points: &Points) -> Result<()> {
    file.write_bytes(&npy::header(points.rows(), points.columns))?;
    floats(file, points)
}

fn rodinia_binary(path: &Path, file: &mut OutputFile, points: &Points) -> Result<()> {
    for count in [points.rows(), points.columns] {
        let count = i32::try_from(count).map_err(|_| {
            FormatError::new(path, format!("this format cannot count to {count}: use .npy"))
        })?;
        file.write_bytes(&count.to_le_bytes())?;
    }
    floats(file, points)
}

fn floats(file: &mut OutputFile, points: &Points) -> Result<()> {
    points.values.iter().try_for_each(|value| file.write_bytes(&value.to_le_bytes()))
}

fn rows(points: &Points) -> impl Iterator<Item = &[f32]> {
    points.values.chunks(points.columns.max(1))
}
