//! Rules as a table: one input's terms down the side, another's along the top, and a grid of
//! conclusions for each output. The cells at one place in all of the grids make one rule.

use indexmap::IndexMap;
use serde::Deserialize;
use sidestep_fuzzy::Rule;
use toml::Spanned;

use super::lines;
use super::names::Names;
use crate::error::Result;
use crate::text::Text;

/// A cell that concludes nothing.
const EMPTY: &str = "-";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    rows: Spanned<String>,
    columns: Spanned<String>,
    then: IndexMap<Spanned<String>, Spanned<String>>,
}

type Pair = (usize, usize);

impl Table {
    pub fn rules(&self, text: &Text, [inputs, outputs]: &[Names; 2]) -> Result<Vec<Rule>> {
        let find = |names: &Names, name: &Spanned<String>| {
            names.variable(name.get_ref()).map_err(|cause| text.error_in(name, cause))
        };
        let (side, top) = (find(inputs, &self.rows)?, find(inputs, &self.columns)?);
        if side == top {
            return Err(
                text.error_in(&self.columns, "a table's rows and columns must be different inputs")
            );
        }
        let mut cells: IndexMap<[Pair; 2], Vec<Pair>> = IndexMap::new();
        for (name, grid) in &self.then {
            let output = find(outputs, name)?;
            let mut columns: Option<Vec<Pair>> = None;
            for line in lines(text, grid) {
                let words: Vec<&str> = line
                    .text
                    .split([' ', '\t', '|', ',', ';'])
                    .filter(|word| !word.is_empty())
                    .collect();
                let mut read = || -> std::result::Result<(), String> {
                    let Some(columns) = &columns else {
                        columns = Some(
                            words
                                .iter()
                                .map(|word| inputs.term(top, word))
                                .collect::<std::result::Result<_, _>>()?,
                        );
                        return Ok(());
                    };
                    let Some((row, words)) = words.split_first() else { return Ok(()) };
                    let row = inputs.term(side, row)?;
                    if words.len() != columns.len() {
                        let (found, expected) = (words.len(), columns.len());
                        return Err(format!(
                            "this row has {found} cells for {expected} columns; write `{EMPTY}` for an empty one"
                        ));
                    }
                    for (&column, &word) in
                        columns.iter().zip(words).filter(|&(_, &word)| word != EMPTY)
                    {
                        let conclusions = cells.entry([row, column]).or_default();
                        if conclusions.iter().any(|&(other, _)| other == output) {
                            return Err("a row or a column appears twice in this grid".into());
                        }
                        conclusions.push(outputs.term(output, word)?);
                    }
                    Ok(())
                };
                read().map_err(|cause| text.error_at(line.offset, cause))?;
            }
        }
        Ok(cells
            .into_iter()
            .map(|(conditions, conclusions)| Rule::new(conditions, conclusions))
            .collect())
    }
}
