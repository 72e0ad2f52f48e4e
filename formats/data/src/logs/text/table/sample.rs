//! Detects a range table's separator and header, and samples its first rows.

use std::io::Read;

use sidestep_ros_messages::words;

use super::Parsed;
use super::cells::{clock_time, is_numeric, list_length, next_row, range, split};
use crate::logs::Unit;
use crate::logs::flow::{Flow, Stop};
use crate::logs::text::lines::Lines;
use crate::table::cells::{SEPARATORS, SNIFF_LINES, is_comment};

/// The maximum numbers of rows and of cells that are sampled.
const MAX_ROWS: usize = 32;
const MAX_CELLS: usize = 100_000;
/// Enough for the ranges and the intensities of the highest-resolution lidar.
const MAX_COLUMNS: usize = 20_000;
/// The column names that `ros2 topic echo --csv` omits, for a header and for the two messages.
const HEADER: [&str; 3] = ["stamp.sec", "stamp.nanosec", "frame_id"];
const RANGE: [&str; 5] = ["radiation_type", "field_of_view", "min_range", "max_range", "range"];
const LASER_SCAN: [&str; 8] = [
    "angle_min",
    "angle_max",
    "angle_increment",
    "time_increment",
    "scan_time",
    "range_min",
    "range_max",
    REST,
];
/// The name of a column from which ranges run to the end of each row.
pub(super) const REST: &str = "ranges...";

pub(super) struct TableSample {
    pub separator: u8,
    /// The number of the line on which the first row ends.
    pub first_line: u64,
    /// The names of the columns, if there is a header.
    pub names: Vec<String>,
    /// Never empty.
    pub rows: Vec<Vec<String>>,
}

/// The number of cells, without trailing blanks.
pub(super) fn filled(cells: &[String]) -> usize {
    cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

/// Whether `cells` are mostly numbers.
fn is_row(cells: &[String], separator: u8) -> bool {
    let count = |cell: &String| match is_numeric(cell, separator) || clock_time(cell).is_some() {
        true => 1,
        // With the wrong separator, a whole row would pass for one list.
        false => {
            list_length(cell).filter(|_| cells.len() > 1 || cell.starts_with('[')).unwrap_or(0)
        }
    };
    let numbers: usize = cells.iter().map(count).sum();
    let others = cells.iter().filter(|cell| !cell.is_empty() && count(cell) == 0);
    numbers >= 2 && numbers > others.count()
}

/// The column names for `row`, from the two lines `above` it. The second line may hold units.
fn header(above: &[Vec<u8>; 2], row: &[String], separator: u8) -> Vec<String> {
    let [upper, lower] = above.each_ref().map(|line| split(line, separator));
    // A spreadsheet pads a title to the width of the table.
    let fits = |names: &[String]| {
        filled(names) == filled(row) || names.len() == row.len() && filled(names) > 1
    };
    let is_unit = |cell: &String| match &words(cell)[..] {
        [word] => Unit::of_length(word).or(Unit::of_time(word)).is_some(),
        _ => false,
    };
    if fits(&upper)
        && lower.len() <= upper.len()
        && 2 * lower.iter().filter(|it| is_unit(it)).count() >= filled(&lower)
    {
        let units = lower.iter().map(String::as_str).chain(std::iter::repeat(""));
        upper
            .iter()
            .zip(units)
            .map(|(name, unit)| format!("{name} {unit}").trim_end().into())
            .collect()
    } else if fits(&lower) {
        lower
    } else {
        Vec::new()
    }
}

/// Whether numbers are the names of columns, as in `-90,-45,0,45,90` or `time,0,1,2`.
fn is_scale(cells: &[String], separator: u8) -> bool {
    let numbers: Vec<f32> = cells.iter().filter_map(|cell| range(cell, separator)).collect();
    let [first, second, _, ..] = numbers[..] else { return false };
    let is_even = |&[one, next]: &[f32; 2]| {
        (next - one - (second - first)).abs() < 0.02 * (second - first).abs()
    };
    let counts = first == 0.0 && (numbers.len() >= 8 || range(&cells[0], separator).is_none());
    (counts || numbers.iter().any(|&number| number < 0.0)) && numbers.array_windows().all(is_even)
}

/// The column names for a row of a ROS 2 message, which begins with a stamp and a frame.
fn echoed_names(row: &[String]) -> Option<Vec<String>> {
    let [seconds, nanoseconds, frame, fields @ ..] = row else { return None };
    let is_whole = |cell: &str| cell.parse().is_ok_and(|number: f64| number.fract() == 0.0);
    let has_header = is_whole(seconds) && is_whole(nanoseconds) && range(frame, b',').is_none();
    let numbers: Vec<f32> = fields.iter().map_while(|cell| range(cell, b',')).collect();
    let names = match numbers[..] {
        [0.0 | 1.0, _, min, max, _] | [0.0 | 1.0, _, min, max, _, _] if min <= max => &RANGE[..],
        [first, last, step, _, _, _, _, ..] if (last - first) / step >= 1.0 && step.abs() < 1.6 => {
            &LASER_SCAN
        }
        _ => return None,
    };
    has_header.then(|| HEADER.iter().chain(names).map(|&name| name.into()).collect())
}

impl TableSample {
    pub fn read(text: impl Read) -> Parsed<Self> {
        let mut lines = Lines::new(text);
        let mut sample = match Self::find(&mut lines) {
            Ok(Some(sample)) => sample,
            Err(Stop::Damaged(cause)) => return Err(cause),
            _ => {
                return Err(
                    "it is not an MCAP file, a ROS bag or a CARMEN log, and none of its first 50 \
                            lines is a row of two or more numbers"
                        .into(),
                );
            }
        };
        if sample.rows[0].len().max(sample.names.len()) > MAX_COLUMNS {
            return Err(format!("it has more than the limit of {MAX_COLUMNS} columns"));
        }
        // A later error is left for the reader, which can report its location.
        let mut cells = 0;
        while sample.rows.len() < MAX_ROWS
            && cells < MAX_CELLS
            && next_row(&mut lines).unwrap_or(false)
        {
            let row = split(lines.last(), sample.separator);
            cells += row.len().max(1);
            if !row.is_empty() && !is_comment(lines.last()) {
                sample.rows.push(row);
            }
        }
        if sample.names.is_empty() {
            sample.names = sample.rows.iter().find_map(|row| echoed_names(row)).unwrap_or_default();
        }
        Ok(sample)
    }

    /// Reads up to the first row, which is the first line that is mostly numbers.
    fn find(lines: &mut Lines<impl Read>) -> Flow<Option<Self>> {
        let mut above = [Vec::new(), Vec::new()];
        for _ in 0..SNIFF_LINES {
            if !next_row(lines)? {
                break;
            }
            let (line, first_line) = (lines.last(), lines.number());
            let ways =
                SEPARATORS.into_iter().filter(|_| !is_comment(line)).filter_map(|separator| {
                    let row = split(line, separator);
                    let names = header(&above, &row, separator);
                    let is_header = names.is_empty() && is_scale(&row, separator);
                    is_row(&row, separator).then(|| {
                        (is_header, Self { separator, first_line, names, rows: vec![row] })
                    })
                });
            let best = ways.min_by_key(|(_, way)| (way.rows[0].len() < 2, way.names.is_empty()));
            if let Some((false, sample)) = best {
                return Ok(Some(sample));
            } else if line.iter().any(u8::is_ascii_alphanumeric) {
                // NumPy writes its header as a comment.
                above.swap(0, 1);
                above[1] = line.strip_prefix(b"#").unwrap_or(line).into();
            }
        }
        Ok(None)
    }

    /// The cells of a column, in the rows that have it.
    pub fn column(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().filter_map(move |row| Some(row.get(column)?.as_str()))
    }

    /// The name of a column, which may be empty.
    pub fn name(&self, column: usize) -> &str {
        self.names.get(column).map_or("", String::as_str)
    }
}
