//! Rules as a table: one input's terms down the side, another's along the top, and a grid of
//! conclusions for each output. The cells at one place in all of the grids make one rule.

use indexmap::IndexMap;
use serde::Deserialize;
use sidestep_fuzzy::{Conclusion, Condition, Rule, TNorm};
use toml::Spanned;

use super::{Line, lines};
use crate::error::Result;
use crate::rules::Checked;
use crate::rules::names::{Names, Side};
use crate::text::Text;

/// A cell that concludes nothing.
pub(super) const EMPTY: &str = "-";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    rows: Spanned<String>,
    columns: Spanned<String>,
    then: IndexMap<Spanned<String>, Spanned<String>>,
}

/// A table that is being read.
struct Cells<'a, 'file> {
    names: &'a Names,
    side: usize,
    /// By the terms of its row and column, each cell's place in the file and its conclusions.
    conclusions: IndexMap<[usize; 2], (&'file str, Vec<Conclusion>)>,
}

impl Table {
    pub fn rules<'a>(
        &self,
        text: &'a Text,
        names: &Names,
        and: TNorm,
    ) -> Result<Vec<(&'a str, Rule)>> {
        let find = |side, name: &Spanned<String>| {
            names.variable(side, name.get_ref()).map_err(|cause| text.error_in(name, cause))
        };
        let (side, top) = (find(Side::Input, &self.rows)?, find(Side::Input, &self.columns)?);
        if side == top {
            return Err(text.error_in(&self.columns, "rows and columns must be different inputs"));
        }
        let mut cells = Cells { names, side, conclusions: IndexMap::new() };
        for (name, grid) in &self.then {
            let (output, mut lines) = (find(Side::Output, name)?, lines(text, grid));
            let header = lines.next().ok_or_else(|| text.error_in(grid, "this grid is empty"))?;
            let columns: Checked<Vec<usize>> =
                words(header.text).map(|word| names.term(Side::Input, top, word)).collect();
            let columns = columns.map_err(text.fault_on(header.place))?;
            for line in lines {
                cells.add_row(output, &columns, &line).map_err(text.fault_on(line.place))?;
            }
        }
        let rule = |([row, column], (place, conclusions)): ([usize; 2], _)| {
            let parts = vec![Condition::Input(side, row), Condition::Input(top, column)];
            (place, Rule::when(Condition::All(and, parts), conclusions))
        };
        Ok(cells.conclusions.into_iter().map(rule).collect())
    }
}

fn words(line: &str) -> impl Iterator<Item = &str> + Clone {
    let line = line.split('#').next().unwrap_or_default().trim_end();
    line.split([' ', '\t', '|', ',', ';']).filter(|word| !word.is_empty())
}

impl<'file> Cells<'_, 'file> {
    fn add_row(&mut self, output: usize, columns: &[usize], line: &Line<'_, 'file>) -> Checked<()> {
        let mut words = words(line.text);
        let Some(row) = words.next() else { return Ok(()) };
        let row = self.names.term(Side::Input, self.side, row)?;
        let (found, expected) = (words.clone().count(), columns.len());
        if found != expected {
            return Err(format!("{found} cells for {expected} columns; an empty one is `{EMPTY}`"));
        }
        for (&column, word) in columns.iter().zip(words).filter(|&(_, word)| word != EMPTY) {
            let (_, conclusions) =
                self.conclusions.entry([row, column]).or_insert((line.place, vec![]));
            if conclusions.iter().any(|other| other.output == output) {
                return Err("a row or a column appears twice in this grid".into());
            }
            conclusions.push(Conclusion::new(output, self.names.term(Side::Output, output, word)?));
        }
        Ok(())
    }
}
