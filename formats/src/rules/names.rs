//! Looks up variables and terms by name, in any letter case.

use std::collections::HashMap;

use sidestep_fuzzy::Variable;

use crate::error::{listed, shortened};

/// The inputs, or the outputs, of a rule base.
pub(super) struct Names<'a> {
    kind: &'static str,
    variables: &'a [Variable],
    by_name: HashMap<String, usize>,
    terms: Vec<HashMap<String, usize>>,
}

fn index<'a>(names: impl Iterator<Item = &'a str>) -> HashMap<String, usize> {
    names.map(str::to_lowercase).zip(0..).collect()
}

fn term_names(variable: &Variable) -> impl Iterator<Item = &str> {
    variable.terms().iter().map(|term| term.name.as_str())
}

impl<'a> Names<'a> {
    pub fn new(kind: &'static str, variables: &'a [Variable]) -> Self {
        let terms = variables.iter().map(|variable| index(term_names(variable))).collect();
        Self { kind, variables, by_name: index(variables.iter().map(Variable::name)), terms }
    }

    pub fn variable(&self, name: &str) -> Result<usize, String> {
        self.by_name.get(&name.to_lowercase()).copied().ok_or_else(|| {
            let known = listed(self.variables.iter().map(Variable::name));
            format!("there is no {0} `{1}`; the {0}s are {known}", self.kind, shortened(name))
        })
    }

    /// The pair of indices by which a rule names a term of `variable`.
    pub fn term(&self, variable: usize, name: &str) -> Result<(usize, usize), String> {
        self.terms[variable].get(&name.to_lowercase()).map(|&term| (variable, term)).ok_or_else(
            || {
                let (owner, known) = (
                    self.variables[variable].name(),
                    listed(term_names(&self.variables[variable])),
                );
                format!("`{owner}` has no term `{}`; its terms are {known}", shortened(name))
            },
        )
    }
}
