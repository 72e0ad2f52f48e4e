//! Arranges rules as a table, for a file or for the page.

use indexmap::IndexSet;
use sidestep_fuzzy::{Condition, Rule, RuleBase, TNorm};

/// With more inputs down its side, a table is harder to read than sentences.
const MAX_SIDES: usize = 4;

/// A table with the terms of one input along its top, and those of one or more down its side.
pub struct Layout {
    /// The inputs down the side.
    pub sides: Vec<usize>,
    /// The input along the top.
    pub top: usize,
    /// Each row's term of each of the sides, if it asks about that.
    pub rows: Vec<Vec<Option<usize>>>,
    /// The row and the column of each rule.
    pub places: Vec<[usize; 2]>,
}

/// Each input that `rule` asks about and its term, if it only joins several of those by `and`.
fn pairs(rule: &Rule, and: TNorm) -> Option<Vec<(usize, usize)>> {
    let pair = |part: &Condition| match *part {
        Condition::Input(input, term) => Some((input, term)),
        _ => None,
    };
    match &rule.condition {
        Condition::All(norm, parts) if *norm == and && parts.len() > 1 => {
            parts.iter().map(pair).collect()
        }
        _ => None,
    }
}

impl Layout {
    /// That of `rules`, if each ends with the same input, and all name the others in one order.
    pub fn of(rules: &RuleBase, and: TNorm) -> Option<Self> {
        let mut all: Vec<_> =
            rules.rules().iter().map(|rule| pairs(rule, and)).collect::<Option<_>>()?;
        let (&(top, _), mut sides) = (all[0].last()?, IndexSet::new());
        let columns = all.iter_mut().map(|own| Some(own.pop().filter(|it| it.0 == top)?.1));
        let columns: Vec<usize> = columns.collect::<Option<_>>()?;
        sides.extend(all.iter().flatten().map(|&(input, _)| input));
        (sides.len() <= MAX_SIDES && !sides.contains(&top)).then_some(())?;
        // A single side has a row for each of its terms, and several have those that the rules use.
        let mut rows = IndexSet::new();
        if sides.len() == 1 {
            rows.extend((0..rules.inputs()[sides[0]].terms().len()).map(|term| vec![Some(term)]));
        }
        let mut places = Vec::new();
        for (own, column) in all.iter().zip(columns) {
            own.iter()
                .map(|it| sides.get_index_of(&it.0))
                .is_sorted_by(|a, b| a < b)
                .then_some(())?;
            let term_of = |side: &usize| own.iter().find(|it| it.0 == *side).map(|it| it.1);
            places.push([rows.insert_full(sides.iter().map(term_of).collect()).0, column]);
        }
        Some(Self { sides: Vec::from_iter(sides), top, rows: Vec::from_iter(rows), places })
    }
}
