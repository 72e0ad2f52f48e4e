//! Splits a row into cells, and reads ranges, lists and times from them.

use std::io::Read;

use jiff::civil::{DateTime, Time};
use jiff::{SignedDuration, Timestamp};
use sidestep_formats::text::decode;

use crate::logs::flow::Flow;
use crate::logs::text::MAX_TIME;
use crate::logs::text::lines::Lines;
use crate::table::cells::{has_thousands, parse};

/// Reads the next row, unless the table has ended. NumPy breaks a quoted list into many lines.
pub(super) fn next_row(lines: &mut Lines<impl Read>) -> Flow<bool> {
    let Some(line) = lines.read()? else { return Ok(false) };
    let is_odd = |text: &[u8]| text.iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
    let mut is_open = line.contains(&b'[') && is_odd(line);
    while is_open {
        let length = lines.last().len();
        is_open = lines.extend()? && !is_odd(&lines.last()[length..]);
    }
    Ok(true)
}

/// A row's cells, or none if all of them are blank. Quotes and brackets keep a cell together.
pub(super) fn split(row: &[u8], separator: u8) -> Vec<String> {
    let text = |cell: &[u8]| decode(cell).trim().to_owned();
    let mut cells: Vec<String> = match b"\"[(".iter().any(|mark| row.contains(mark)) {
        true => split_nested(row, separator)
            .map(|it| text(it).trim_matches('"').trim().into())
            .collect(),
        false => row.split(|&byte| byte == separator).map(text).collect(),
    };
    if separator == b' ' || cells.iter().all(String::is_empty) {
        cells.retain(|cell| !cell.is_empty());
    }
    cells
}

fn split_nested(row: &[u8], separator: u8) -> impl Iterator<Item = &[u8]> {
    let count = |brackets: &[u8]| row.iter().filter(|byte| brackets.contains(byte)).count();
    let (has_pairs, mut is_quoted, mut depth) = (count(b"[(") == count(b"])"), false, 0_usize);
    row.split(move |&byte| {
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'[' | b'(' if has_pairs && !is_quoted => depth += 1,
            b']' | b')' if !is_quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        byte == separator && !is_quoted && depth == 0
    })
}

/// A number, or one of the common spellings of NaN and infinity.
pub(super) fn range(cell: &str, separator: u8) -> Option<f32> {
    let spelt = || match cell {
        "None" | "null" | "NA" | ".nan" => Some(f32::NAN),
        ".inf" => Some(f32::INFINITY),
        "-.inf" => Some(f32::NEG_INFINITY),
        _ => None,
    };
    parse(cell, separator).or_else(spelt)
}

/// The items of a cell like `[1.0, 2.0]`, `array('f', [1.0, 2.0])` or `1.0 2.0`, if complete.
pub(super) fn list(cell: &str) -> Option<impl Iterator<Item = &str>> {
    let items = match cell.rsplit_once(['[', '(', '{']) {
        Some((_, rest)) => rest.split_once([']', ')', '}'])?.0,
        None => cell,
    };
    let items = items.split([',', ';', '|', ' ', '\t']).map(|item| item.trim_matches('\''));
    Some(items.filter(|item| !item.is_empty()))
}

/// How many ranges a cell holds as a list. Fewer than three could be one oddly formatted number.
pub(super) fn list_length(cell: &str) -> Option<usize> {
    let is_item = |item: &str| item == "..." || range(item, b',').is_some();
    let count = list(cell)?.try_fold(0, |count, item| is_item(item).then_some(count + 1))?;
    (count >= 3 || count > 0 && cell.contains('[')).then_some(count)
}

/// A number, or else a date or a time of day in seconds.
pub(super) fn time(cell: &str) -> Option<f64> {
    let number = cell.replace(',', ".").parse().ok().filter(|time: &f64| time.abs() < MAX_TIME);
    number.or_else(|| clock_time(cell).map(|time| time.as_secs_f64()))
}

/// An ISO 8601 date and time, or else a time of day, optionally after a date in any format.
pub(super) fn clock_time(cell: &str) -> Option<SignedDuration> {
    let (before, _) = cell.split_once(':')?;
    let of_day = &cell[before.trim_end_matches(|letter: char| letter.is_ascii_digit()).len()..];
    let zoned = cell.parse().map(Timestamp::as_duration);
    let dated =
        zoned.or_else(|_| cell.parse().map(|it: DateTime| it.duration_since(DateTime::ZERO)));
    dated.ok().or_else(|| {
        let formats = ["%I:%M:%S%.f %p", "%H:%M:%S%.f"];
        let time = formats.into_iter().find_map(|format| Time::strptime(format, of_day).ok())?;
        Some(time.duration_since(Time::midnight()))
    })
}

/// Whether a cell is meant as a number, even if its thousands separator makes it ambiguous.
pub(super) fn is_numeric(cell: &str, separator: u8) -> bool {
    range(cell, separator).is_some() || has_thousands(cell)
}
