//! Tables with a row for each scan, and a column for each beam or sonar.
//!
//! If a header has names that differ only by a number, such as `r0` and `r1`, those are the ranges.
//! Otherwise every column of numbers is, but for the time.

use std::io::Read;

use super::lines::Lines;
use super::message::{Flow, Kind, LATEST, Message, Sink, Stop, Topic};
use crate::error::shortened;
use crate::table::cells::{OPENING_LINES, SEPARATORS, cells, is_comment, number, reader};
use crate::text::decode;

/// What a column of times may be called, and how many of its units make a second.
const TIMES: [(&[&str], f64); 3] = [
    (&["t", "time", "timestamp", "stamp", "seconds", "t_s", "time_s", "timestamp_s"], 1.0),
    (&["t_ms", "time_ms", "timestamp_ms", "millis"], 1e3),
    (&["t_ns", "time_ns", "timestamp_ns", "%time"], 1e9),
];
/// The UCI wall-following table has 24 sonars at 9 Hz, and ends each row in one of these.
const UCI_CLASSES: [&str; 4] =
    ["Move-Forward", "Slight-Right-Turn", "Sharp-Right-Turn", "Slight-Left-Turn"];
const UCI_SONARS: usize = 24;
const UCI_PERIOD_S: f64 = 1.0 / 9.0;

struct Layout {
    separator: u8,
    /// The most cells that a row may have.
    width: usize,
    ranges: Vec<usize>,
    /// The column of times, and its units in a second.
    time: Option<(usize, f64)>,
    is_uci: bool,
}

/// `period_s` is the time from one row to the next, unless the table says.
pub(super) fn walk(text: impl Read, period_s: f64, sink: &mut dyn Sink) -> Flow {
    let topic = Topic { name: "ranges".into(), kind: Kind::Scan };
    let (mut lines, mut metres) = (Lines::new(text), Vec::new());
    let layout = Layout::find(&mut lines)?;
    let period_s = if layout.is_uci { UCI_PERIOD_S } else { period_s };
    let mut rows = 0_u64;
    loop {
        let cells = split(lines.last(), layout.separator);
        if !cells.is_empty() && !is_comment(lines.last()) {
            match layout.read(&cells, &mut metres) {
                Ok(time_s) => {
                    let row = Message::Row { metres: &metres, is_uci: layout.is_uci };
                    sink.take(&topic, time_s.unwrap_or(rows as f64 * period_s), row)?;
                }
                Err(cause) => lines.reject(&topic, cause, sink)?,
            }
            rows += 1;
        }
        if lines.read()?.is_none() {
            return Ok(());
        }
    }
}

/// A line's cells, or none if all of them are blank.
fn split(line: &[u8], separator: u8) -> Vec<String> {
    let text = |cell: &[u8]| decode(cell).trim().to_owned();
    // A CSV reader takes long to set up, and only quotes need one.
    let mut cells: Vec<String> = if line.contains(&b'"') {
        let record = reader(separator, line).byte_records().next().and_then(Result::ok);
        cells(&record.unwrap_or_default(), separator).map(text).collect()
    } else {
        line.split(|&byte| byte == separator).map(text).collect()
    };
    if separator == b' ' || cells.iter().all(String::is_empty) {
        cells.retain(|cell| !cell.is_empty());
    }
    cells
}

fn range(cell: &str, separator: u8) -> Option<f32> {
    if cell.eq_ignore_ascii_case("nan") { Some(f32::NAN) } else { number(cell, separator) }
}

/// A column's name in lower case, with any unit as its last word.
fn plain(name: &str) -> String {
    let words = name.split([' ', '_', '(', ')', '[', ']', '#']).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}

impl Layout {
    /// Reads up to the first row, which is the first line that is mostly numbers.
    fn find(lines: &mut Lines<impl Read>) -> Flow<Self> {
        let mut above = Vec::new();
        for _ in 0..OPENING_LINES {
            let Some(line) = lines.read()? else { break };
            let found =
                SEPARATORS.into_iter().filter(|_| !is_comment(line)).find_map(|separator| {
                    let row = split(line, separator);
                    let numbers =
                        row.iter().filter(|cell| range(cell, separator).is_some()).count();
                    let filled = row.iter().filter(|cell| !cell.is_empty()).count();
                    (numbers >= 2 && 2 * numbers > filled).then_some((separator, row))
                });
            if let Some((separator, row)) = found {
                let below = Some(lines.peek()?).filter(|line| !is_comment(line));
                let below = split(below.unwrap_or_default(), separator);
                return Self::new(separator, &split(&above, separator), &row, &below);
            } else if line.iter().any(u8::is_ascii_alphanumeric) {
                // NumPy writes its header as a comment.
                above = line.strip_prefix(b"#").unwrap_or(line).into();
            }
        }
        Err("it is not an MCAP file, a ROS bag or a CARMEN log, and none of its first 50 lines is a \
             row of two or more ranges"
            .into())
    }

    /// The line `below` the first row tells a column of labels from a range that is damaged there.
    fn new(separator: u8, above: &[String], row: &[String], below: &[String]) -> Flow<Self> {
        let filled = |cells: &[String]| cells.iter().rposition(|cell| !cell.is_empty());
        let is_header = above.len() == row.len() || filled(above) == filled(row);
        let names: Vec<String> =
            above.iter().filter(|_| is_header).map(|name| plain(name)).collect();
        let time = names.iter().enumerate().find_map(|(column, name)| {
            let (_, units) = TIMES.iter().find(|(known, _)| known.contains(&name.as_str()))?;
            Some((column, *units))
        });
        let ranges = numbered(&names).unwrap_or_else(|| {
            let is_range = |&column: &usize| {
                let is_named = names.get(column).is_some_and(|name| !name.is_empty());
                let cell = row[column].as_str();
                let is_gap = cell.is_empty() && (is_named || filled(row) > Some(column));
                let is_number = |cell: &str| range(cell, separator).is_some();
                is_number(cell) || is_gap || below.get(column).is_some_and(|cell| is_number(cell))
            };
            // Words between two ranges are a fault. To leave them out would turn the other beams.
            let columns = || (0..row.len()).filter(|&at| time.is_none_or(|(time, _)| time != at));
            let span = columns().find(is_range).zip(columns().rfind(is_range));
            columns()
                .filter(|at| span.is_some_and(|(first, last)| (first..=last).contains(at)))
                .collect()
        });
        if let Some(name) = ranges
            .iter()
            .filter_map(|&column| names.get(column))
            .find(|name| ["_mm", "_cm", "_in"].iter().any(|unit| name.ends_with(unit)))
        {
            return Err(Stop::Broken(format!("`{}` must be in metres", shortened(name))));
        }
        let has_class = row.iter().any(|cell| UCI_CLASSES.contains(&cell.as_str()));
        let is_uci = has_class && ranges.len() == UCI_SONARS;
        Ok(Self { separator, width: row.len().max(names.len()), ranges, time, is_uci })
    }

    /// Puts a row's ranges in `metres`, and returns its time. A blank cell is an unknown range.
    fn read(&self, cells: &[String], metres: &mut Vec<f32>) -> Result<Option<f64>, String> {
        let misfit = || format!("it has {} cells, but the table has {}", cells.len(), self.width);
        if cells.iter().skip(self.width).any(|cell| !cell.is_empty()) {
            return Err(misfit());
        }
        let cell = |column: usize| cells.get(column).map(String::as_str).ok_or_else(misfit);
        let not =
            |what: &str, cell: &str| format!("expected {what}, but found `{}`", shortened(cell));
        metres.clear();
        for &column in &self.ranges {
            metres.push(match cell(column)? {
                "" => f32::NAN,
                cell => {
                    range(cell, self.separator).ok_or_else(|| not("a range in metres", cell))?
                }
            });
        }
        let Some((column, units)) = self.time else { return Ok(None) };
        let cell = cell(column)?;
        let time = cell.replace(',', ".").parse().ok().filter(|time: &f64| time.abs() < LATEST);
        Ok(Some(time.ok_or_else(|| not("a time as a plain number", cell))? / units))
    }
}

/// The columns of the largest family of names that differ only by a number, in its order.
fn numbered(names: &[String]) -> Option<Vec<usize>> {
    // Numbers with signs or fractions, as in `deg_-22.5`, are bearings, and are left in their order.
    let is_signed = |pair: &[u8]| b"-.".contains(&pair[0]) && pair[1].is_ascii_digit();
    let has_bearings = names.iter().any(|name| name.as_bytes().windows(2).any(is_signed));
    let mut families = indexmap::IndexMap::<String, Vec<usize>>::new();
    for (column, name) in names.iter().enumerate() {
        let stem =
            name.replace(|letter: char| letter.is_ascii_digit() || "+-.".contains(letter), "");
        if name.contains(|letter: char| letter.is_ascii_digit()) {
            families.entry(stem).or_default().push(column);
        }
    }
    let mut columns = families.into_values().rev().max_by_key(Vec::len)?;
    if !has_bearings {
        columns.sort_by_key(|&column| (names[column].len(), &names[column]));
    }
    (columns.len() >= 2).then_some(columns)
}
