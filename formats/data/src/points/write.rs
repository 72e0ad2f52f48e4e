//! Writes points in the format that a file's name asks for.

use std::fmt::{Debug, Display};
use std::path::Path;

use sidestep_formats::error::Result;
use sidestep_formats::{FormatError, OutputFile, files};

use super::{Points, npy};

/// Writes `.csv` (with a header), `.npy`, or Rodinia's text (`.txt`) or binary (`.bin`).
/// Every value reads back exactly.
pub fn write_points(path: &Path, points: &Points) -> Result<()> {
    write(path, points, |_, value| value, f32::to_le_bytes)
}

/// Like [`write_points`], for offsets from `origin`. Unless that is 0 they are written as `f64`,
/// which Rodinia's binary format has to round.
pub fn write_shifted_points(path: &Path, points: &Points, origin: &[f64]) -> Result<()> {
    let place = |column: usize, offset| origin[column] + f64::from(offset);
    if origin.iter().all(|&along| along == 0.0) {
        write_points(path, points)
    } else if files::name_parts(path).1 == "bin" {
        write(path, points, |column, offset| place(column, offset) as f32, f32::to_le_bytes)
    } else {
        write(path, points, place, f64::to_le_bytes)
    }
}

/// `number` maps a column index and a value to the number that is written.
fn write<T: Debug + Display, const N: usize>(
    path: &Path,
    points: &Points,
    number: impl Fn(usize, f32) -> T,
    to_bytes: impl Fn(T) -> [u8; N],
) -> Result<()> {
    let (rows, columns, extension) = (points.rows(), points.columns, files::name_parts(path).1);
    let header = match extension.as_str() {
        "csv" => {
            let names: Vec<String> = (0..columns).map(|column| format!("x{column}")).collect();
            (names.join(",") + "\n").into()
        }
        "npy" => npy::header(rows, columns, N),
        "txt" | "" => Vec::new(),
        "bin" => [rodinia_count(path, rows)?, rodinia_count(path, columns)?].concat(),
        _ => return Err(FormatError::new(path, "points are written as .csv, .npy, .txt or .bin")),
    };
    let mut file = OutputFile::create(path)?;
    file.write_bytes(&header)?;
    for (row, id) in points.values.chunks(columns.max(1)).zip(1_u64..) {
        let mut row = row.iter().enumerate().map(|(at, &value)| (at, number(at, value)));
        match extension.as_str() {
            // With a point in every number, no column can pass for IDs.
            "csv" => row.try_for_each(|(column, value)| {
                let end = if column + 1 == columns { '\n' } else { ',' };
                file.write(format_args!("{value:?}{end}"))
            })?,
            "npy" | "bin" => row.try_for_each(|(_, value)| file.write_bytes(&to_bytes(value)))?,
            _ => {
                file.write(format_args!("{id}"))?;
                row.try_for_each(|(_, value)| file.write(format_args!(" {value}")))?;
                file.write_bytes(b"\n")?;
            }
        }
    }
    file.finish()
}

fn rodinia_count(path: &Path, count: usize) -> Result<[u8; 4]> {
    let refusal =
        |_| FormatError::new(path, format!("this format cannot count to {count}: use .npy"));
    i32::try_from(count).map(i32::to_le_bytes).map_err(refusal)
}
