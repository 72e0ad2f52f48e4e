//! Rules as a table: the terms of one input or of several down the side, another's along the top, and a
//! grid of conclusions for each output. The cells at one place in all of the grids make one rule.

use indexmap::IndexMap;
use serde::Deserialize;
use sidestep_fuzzy::{Conclusion, Condition, Rule, TNorm};
use toml::Spanned;

use super::{Line, lines};
use crate::error::Result;
use crate::rules::Checked;
use crate::rules::names::{Names, Side};
use crate::text::Text;

/// A cell that concludes nothing, or a row's label for an input that it does not ask about.
pub(super) const EMPTY: &str = "-";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    rows: Spanned<Rows>,
    columns: Spanned<String>,
    then: IndexMap<Spanned<String>, Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`rows` is the name of an input, or a list of those")]
enum Rows {
    One(String),
    Several(Vec<String>),
}

/// A cell's term of each input down the side, and of the one along the top.
type Cell = (Vec<Option<usize>>, usize);

/// A table that is being read.
struct Cells<'a, 'file> {
    names: &'a Names,
    sides: Vec<usize>,
    /// By the terms of its row and column, each cell's place in the file and its conclusions.
    conclusions: IndexMap<Cell, (&'file str, Vec<Conclusion>)>,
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
        let sides = match self.rows.get_ref() {
            Rows::One(name) => std::slice::from_ref(name),
            Rows::Several(all) => all,
        };
        let sides: Checked<Vec<usize>> =
            sides.iter().map(|it| names.variable(Side::Input, it)).collect();
        let sides = sides.map_err(|cause| text.error_in(&self.rows, cause))?;
        if sides.is_empty() || (1..sides.len()).any(|at| sides[..at].contains(&sides[at])) {
            return Err(text.error_in(&self.rows, "rows need at least one input, and none twice"));
        }
        let top = find(Side::Input, &self.columns)?;
        if sides.contains(&top) {
            return Err(text.error_in(&self.columns, "rows and columns must be different inputs"));
        }
        let mut cells = Cells { names, sides, conclusions: IndexMap::new() };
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
        let rule = |((row, column), (place, conclusions)): (Cell, _)| {
            let asked = cells.sides.iter().zip(row).filter_map(|(&side, term)| Some((side, term?)));
            let parts = asked
                .chain([(top, column)])
                .map(|(input, term)| Condition::Input(input, term))
                .collect();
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
        if words.clone().next().is_none() {
            return Ok(());
        }
        let label = |(&side, word)| match word {
            EMPTY if self.sides.len() > 1 => Ok(None),
            _ => self.names.term(Side::Input, side, word).map(Some),
        };
        let row: Vec<_> = self.sides.iter().zip(&mut words).map(label).collect::<Checked<_>>()?;
        let (found, expected) = (words.clone().count(), columns.len());
        if found != expected {
            return Err(format!("{found} cells for {expected} columns; an empty one is `{EMPTY}`"));
        }
        for (&column, word) in columns.iter().zip(words).filter(|&(_, word)| word != EMPTY) {
            let (_, conclusions) =
                self.conclusions.entry((row.clone(), column)).or_insert((line.place, vec![]));
            if conclusions.iter().any(|other| other.output == output) {
                return Err("a row or a column appears twice in this grid".into());
            }
            conclusions.push(Conclusion::new(output, self.names.term(Side::Output, output, word)?));
        }
        Ok(())
    }
}
