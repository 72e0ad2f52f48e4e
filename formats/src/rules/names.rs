//! Looks up variables and terms by name, and makes names unique.

use std::collections::{HashMap, HashSet};

use super::Checked;
use crate::error::{listed, shortened};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Input,
    Output,
}

/// Maps names to indices. An exact match is preferred to a case-insensitive one.
pub(super) struct Index {
    names: Vec<String>,
    exact: HashMap<String, usize>,
    folded: HashMap<String, usize>,
}

impl Index {
    pub fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let names: Vec<String> = names.map(Into::into).collect();
        // In reverse, so that the first of a repeated name stays.
        let places = || names.iter().enumerate().rev();
        let exact = places().map(|(at, name)| (name.clone(), at)).collect();
        let folded = places().map(|(at, name)| (name.to_lowercase(), at)).collect();
        Self { names, exact, folded }
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.exact.get(name).or_else(|| self.folded.get(&name.to_lowercase())).copied()
    }

    fn listed(&self) -> String {
        match self.names.is_empty() {
            true => "none".into(),
            false => listed(self.names.iter().map(String::as_str)),
        }
    }
}

/// Every name of a rule base, as its file spells them. Each array is by [`Side`].
pub(super) struct Names {
    pub variables: [Index; 2],
    pub terms: [Vec<Index>; 2],
}

impl Names {
    pub fn variable(&self, side: Side, name: &str) -> Checked<usize> {
        self.variables[side as usize].find(name).ok_or_else(|| self.no_variable(side, name))
    }

    pub fn term(&self, side: Side, variable: usize, name: &str) -> Checked<usize> {
        let found = self.terms[side as usize][variable].find(name);
        found.ok_or_else(|| self.no_term(side, variable, name))
    }

    pub fn no_variable(&self, side: Side, name: &str) -> String {
        let (kind, known) = (["input", "output"][side as usize], &self.variables[side as usize]);
        format!("there is no {kind} `{}`; the {kind}s are {}", shortened(name), known.listed())
    }

    pub fn no_term(&self, side: Side, variable: usize, name: &str) -> String {
        let owner = shortened(&self.variables[side as usize].names[variable]);
        let known = self.terms[side as usize][variable].listed();
        format!("`{owner}` has no term `{}`; its terms are {known}", shortened(name))
    }
}

/// `names`, with `_2`, `_3` and so on added to those that repeat in any letter case.
pub(super) fn made_distinct(names: Vec<String>) -> Vec<String> {
    let mut taken: HashSet<String> = names.iter().map(|name| name.to_lowercase()).collect();
    let mut counts: HashMap<String, usize> = HashMap::new();
    let distinct = |name: String| {
        let count = counts.entry(name.to_lowercase()).or_default();
        loop {
            *count += 1;
            if *count == 1 {
                return name;
            }
            let numbered = format!("{name}_{count}");
            if taken.insert(numbered.to_lowercase()) {
                return numbered;
            }
        }
    };
    names.into_iter().map(distinct).collect()
}
