//! Tables of numbers as people and spreadsheets save them, read a row at a time.
//!
//! The first lines settle the layout: the separator, and whether a header names the columns.
//! Titles above the header, blank rows, `#` comments and columns that are not wanted are skipped.

use std::borrow::Cow;
use std::io::{self, Chain, Cursor, Read};
use std::path::{Path, PathBuf};

use csv::{ByteRecord, Reader, ReaderBuilder, Trim};

use crate::error::{Result, listed, shortened};
use crate::text::{decode, same_name};
use crate::{FormatError, files};

/// In order of preference.
const SEPARATORS: [u8; 5] = *b";\t,| ";
/// The header or the first row must be among this many lines, and start within this many bytes.
const OPENING_LINES: usize = 50;
const OPENING_BYTES: u64 = 256 << 10;
/// No row may be longer.
const ROW_BYTES: u64 = 1 << 20;

/// Which cell of a row holds each wanted column.
struct Layout {
    separator: u8,
    columns: Vec<usize>,
    cells: usize,
    /// The index of the first line of data.
    first_line: usize,
}

type Source = io::Take<LineEnds<Chain<Cursor<Vec<u8>>, Box<dyn Read>>>>;

/// The wanted columns of a table.
pub struct Table {
    path: PathBuf,
    names: Vec<String>,
    layout: Layout,
    reader: Reader<Source>,
    record: ByteRecord,
}

/// Turns CR and CRLF into LF, so that lines are counted alike whichever a file has.
struct LineEnds<R> {
    inner: R,
    after_cr: bool,
}

impl<R: Read> Read for LineEnds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (length, mut kept) = (self.inner.read(buffer)?, 0);
            for index in 0..length {
                let byte = buffer[index];
                if !(std::mem::replace(&mut self.after_cr, byte == b'\r') && byte == b'\n') {
                    buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += 1;
                }
            }
            if kept > 0 || length == 0 {
                return Ok(kept);
            }
        }
    }
}

fn reader<R: Read>(separator: u8, source: R) -> Reader<R> {
    ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(source)
}

/// A record's cells, without the empty ones at its end or, between spaces, anywhere.
fn cells(record: &ByteRecord, separator: u8) -> Vec<Cow<'_, str>> {
    let mut cells: Vec<_> =
        record.iter().filter(|cell| separator != b' ' || !cell.is_empty()).map(decode).collect();
    while cells.pop_if(|cell| cell.trim().is_empty()).is_some() {}
    cells
}

fn number(cell: &str, separator: u8) -> Option<f32> {
    let cell = cell.trim().trim_matches('"');
    let parsed = cell.parse().ok().or_else(|| {
        // `1,250` has a decimal comma where semicolons separate. Elsewhere it may mean thousands.
        let may_group = |(whole, rest): (&str, &str)| {
            rest.len() == 3 && !whole.trim_start_matches(['-', '−']).starts_with('0')
        };
        let is_ambiguous = separator != b';' && cell.split_once(',').is_some_and(may_group);
        cell.replace(',', ".").replace('−', "-").parse().ok().filter(|_| !is_ambiguous)
    });
    parsed.filter(|number: &f32| !number.is_nan())
}

/// A header's cell without its decoration: `# Range (m)` gives `Range`.
fn label(cell: &str) -> &str {
    let cell = cell.trim().trim_start_matches('#').trim().trim_matches('"');
    cell.split_once(['(', '['])
        .filter(|_| cell.ends_with([')', ']']))
        .map_or(cell, |(name, _)| name.trim())
}

impl Layout {
    fn find(path: &Path, opening: &[u8], names: &[&str]) -> Result<Option<Self>> {
        let mut suspect = None;
        let mut headless = None;
        for (index, line) in opening.split(|&byte| byte == b'\n').enumerate().take(OPENING_LINES) {
            let fault = |cause: String| FormatError::new(path, cause).on_line(index + 1);
            for separator in SEPARATORS {
                let Some(Ok(record)) = reader(separator, line).byte_records().next() else {
                    continue;
                };
                let cells = cells(&record, separator);
                let is = |cell: &str, name: &str| {
                    same_name(cell, name) || same_name(&label(cell).replace(' ', "_"), name)
                };
                let places = |name: &&str| {
                    (0..cells.len()).filter(|&at| is(&cells[at], name)).collect::<Vec<usize>>()
                };
                let places: Vec<_> = names.iter().map(places).collect();
                if places.iter().all(|places| !places.is_empty()) {
                    if let Some(twice) = places.iter().position(|places| places.len() > 1) {
                        return Err(fault(format!("two columns are named `{}`", names[twice])));
                    }
                    // With one column, any separator fits, and a comma is the one to watch for.
                    let separator = if cells.len() == 1 { b',' } else { separator };
                    return Ok(Some(Self {
                        separator,
                        columns: places.concat(),
                        cells: cells.len(),
                        first_line: index + 1,
                    }));
                }
                if line.starts_with(b"#")
                    || line.starts_with(b"sep=")
                    || headless.is_some()
                    || cells.is_empty()
                {
                    continue;
                }
                let numbers = cells.iter().filter(|cell| number(cell, separator).is_some()).count();
                let lone_comma = cells.len() == 1 && cells[0].contains(',');
                if numbers == cells.len() && numbers == names.len() && !lone_comma {
                    let separator = if numbers == 1 { b',' } else { separator };
                    let layout = Self {
                        separator,
                        columns: (0..numbers).collect(),
                        cells: numbers,
                        first_line: index,
                    };
                    // A line above that could have been a header or a row is not taken for a title.
                    headless = Some(
                        suspect
                            .take()
                            .filter(|&(line, _)| line < index)
                            .map_or(Ok(layout), |(_, error)| Err(error)),
                    );
                } else if suspect.is_none()
                    && !lone_comma
                    && separator != b' '
                    && (cells.len() > 1 || numbers > 0)
                    || suspect.is_none()
                        && separator == b' '
                        && (numbers == cells.len() || cells.len() == names.len())
                {
                    let (wanted, found) =
                        (listed(names.iter().copied()), listed(cells.iter().map(|cell| &**cell)));
                    let cause = format!(
                        "expected a header with {wanted}, or {} numbers, but found {found}",
                        names.len()
                    );
                    suspect = Some((index, fault(cause)));
                }
            }
        }
        headless.or(suspect.map(|(_, error)| Err(error))).transpose()
    }
}

impl Table {
    /// Opens a table whose header has these `names`, or that has just these columns and no header.
    pub fn open(path: &Path, names: &[&str]) -> Result<Self> {
        let mut source: Box<dyn Read> = Box::new(files::open_text(path)?);
        let mut raw = Vec::new();
        source
            .by_ref()
            .take(OPENING_BYTES)
            .read_to_end(&mut raw)
            .map_err(|error| files::unreadable(path, &error))?;
        let opening =
            files::read_all(path, LineEnds { inner: raw.as_slice(), after_cr: false }, 1)?;
        let missing = || {
            FormatError::new(
                path,
                format!(
                    "it has no header with {}, and no rows of numbers",
                    listed(names.iter().copied())
                ),
            )
        };
        let layout = Layout::find(path, &opening, names)?.ok_or_else(missing)?;

        let mut source = LineEnds { inner: Cursor::new(raw).chain(source), after_cr: false };
        let preamble: usize = opening
            .split_inclusive(|&byte| byte == b'\n')
            .take(layout.first_line)
            .map(<[u8]>::len)
            .sum();
        io::copy(&mut source.by_ref().take(preamble as u64), &mut io::sink())
            .map_err(|error| files::unreadable(path, &error))?;
        Ok(Self {
            path: path.into(),
            names: names.iter().map(|&name| name.into()).collect(),
            reader: reader(layout.separator, source.take(ROW_BYTES)),
            layout,
            record: ByteRecord::new(),
        })
    }

    /// Appends the next row's wanted values to `values`. Returns false at the end of the table.
    pub fn read_row(&mut self, values: &mut Vec<f32>) -> Result<bool> {
        let Layout { separator, ref columns, cells: most, first_line } = self.layout;
        loop {
            self.reader.get_mut().set_limit(ROW_BYTES);
            let read = self.reader.read_byte_record(&mut self.record);
            let more = read.map_err(|error| {
                FormatError::new(&self.path, format!("cannot be read: {error}"))
            })?;
            // The reader has passed the record's line end, unless the file ended first.
            let line = first_line + self.reader.position().line() as usize
                - usize::from(!self.reader.is_done());
            let fault = |cause: String| FormatError::new(&self.path, cause).on_line(line);
            if self.reader.get_ref().limit() == 0 {
                return Err(fault(
                    "a row is longer than the limit of 1 MiB; is a quote left open?".into(),
                ));
            }
            let cells = cells(&self.record, separator);
            if !more {
                return Ok(false);
            } else if cells.first().is_none_or(|first| {
                first.starts_with('#') && columns.contains(&0) || first.starts_with("# ")
            }) {
                continue;
            } else if cells.len() > most {
                return Err(fault(format!(
                    "this row has {} cells, but the table has {most} columns",
                    cells.len()
                )));
            }
            for (&column, name) in columns.iter().zip(&self.names) {
                let cell = cells.get(column).map_or("", |cell| &**cell);
                values.push(number(cell, separator).ok_or_else(|| {
                    let found = if cell.is_empty() {
                        "nothing".into()
                    } else {
                        format!("`{}`", shortened(cell))
                    };
                    fault(format!("`{name}` needs a plain number, but has {found}"))
                })?);
            }
            return Ok(true);
        }
    }
}

/// `text` as a CSV cell that a spreadsheet will neither split nor take for a formula.
pub fn csv_cell(text: &str) -> String {
    let text = if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
        format!("'{text}")
    } else {
        text.into()
    };
    if text.contains([',', '"', '\n', '\r']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text
    }
}
