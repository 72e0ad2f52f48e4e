//! A table of results, whose rows go to a CSV file, to columns in memory, or to both.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use sidestep_formats::OutputFile;
use sidestep_formats::error::Result;

use crate::csv_cell;

/// One value of a row, and how CSV shows it. The cells of a column are of one kind.
pub enum Cell {
    /// A number with this many decimals, or an empty cell. In memory it keeps all its digits.
    Fixed(Option<f64>, usize),
    /// A number with as few digits as it needs.
    Exact(f64),
    /// Likewise, but always with a point.
    Single(f32),
    /// A count.
    Whole(u64),
    /// 0 or 1.
    Flag(bool),
    /// A name.
    Text(Cow<'static, str>),
}

impl Cell {
    /// A cell of text.
    pub fn text(text: impl Into<Cow<'static, str>>) -> Self {
        Self::Text(text.into())
    }

    /// A number that may be missing.
    pub fn fixed(number: Option<impl Into<f64>>, decimals: usize) -> Self {
        Self::Fixed(number.map(Into::into), decimals)
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Fixed(None, _) => Ok(()),
            Self::Fixed(Some(number), decimals) => write!(f, "{number:.decimals$}"),
            Self::Exact(number) => write!(f, "{number}"),
            Self::Single(number) => f.write_str(zmij::Buffer::new().format(number)),
            Self::Whole(count) => write!(f, "{count}"),
            Self::Flag(is_set) => write!(f, "{}", u8::from(is_set)),
            Self::Text(ref text) => f.write_str(&csv_cell(text)),
        }
    }
}

/// The values of one column.
pub enum Column {
    /// Numbers, with NaN where one is missing.
    Numbers(Vec<f64>),
    /// Counts.
    Wholes(Vec<u64>),
    /// Flags.
    Flags(Vec<bool>),
    /// Names.
    Texts(Vec<Cow<'static, str>>),
}

/// Each column of a table, and its name.
pub type Columns = Vec<(String, Column)>;

impl Column {
    fn push(&mut self, cell: Cell) {
        match (&mut *self, cell) {
            (Self::Numbers(all), Cell::Fixed(one, _)) => all.push(one.unwrap_or(f64::NAN)),
            (Self::Numbers(all), Cell::Exact(one)) => all.push(one),
            (Self::Numbers(all), Cell::Single(one)) => all.push(one.into()),
            (Self::Wholes(all), Cell::Whole(one)) => all.push(one),
            (Self::Flags(all), Cell::Flag(one)) => all.push(one),
            (Self::Texts(all), Cell::Text(one)) => all.push(one),
            // A column is one of numbers until its first cell says otherwise.
            (Self::Numbers(all), first) if all.is_empty() => {
                *self = match first {
                    Cell::Whole(one) => Self::Wholes(vec![one]),
                    Cell::Flag(one) => Self::Flags(vec![one]),
                    Cell::Text(one) => Self::Texts(vec![one]),
                    _ => unreachable!("numbers have been taken"),
                }
            }
            _ => unreachable!("the cells of a column are of one kind"),
        }
    }
}

/// A table that is being made.
pub struct ResultTable {
    /// A file that has failed keeps its error until the table is finished.
    file: Result<Option<OutputFile>>,
    columns: Option<Columns>,
}

impl ResultTable {
    /// One whose `header` has names between commas. It goes to `path` if there is one, and to memory if it
    /// `is_kept`.
    pub fn new(header: &str, path: Option<&Path>, is_kept: bool) -> Result<Self> {
        let mut file = path.map(OutputFile::create).transpose()?;
        file.iter_mut().try_for_each(|file| file.write(format_args!("{header}\n")))?;
        let columns = header.split(',').map(|name| (name.into(), Column::Numbers(Vec::new())));
        Ok(Self { file: Ok(file), columns: is_kept.then(|| columns.collect()) })
    }

    /// Adds a row, which is made only if it goes anywhere.
    pub fn add(&mut self, row: impl FnOnce() -> Vec<Cell>) {
        if self.columns.is_none() && !matches!(self.file, Ok(Some(_))) {
            return;
        }
        let cells = row();
        if let Ok(Some(file)) = &mut self.file
            && let Err(error) = write_row(file, &cells)
        {
            self.file = Err(error);
        }
        let columns = self.columns.iter_mut().flatten();
        columns.zip(cells).for_each(|((_, column), cell)| column.push(cell));
    }

    /// Finishes the file, and returns the columns if they are kept.
    pub fn finish(self) -> Result<Option<Columns>> {
        self.file?.map_or(Ok(()), OutputFile::finish)?;
        Ok(self.columns)
    }
}

fn write_row(file: &mut OutputFile, cells: &[Cell]) -> Result<()> {
    cells.iter().enumerate().try_for_each(|(index, cell)| {
        file.write(format_args!("{cell}{}", if index + 1 < cells.len() { ',' } else { '\n' }))
    })
}
