//! Rule bases from files, texts and dictionaries, and back.

use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use sidestep_formats::{Conversion, FormatError, RulesFile, rules_to_toml};
use sidestep_fuzzy::RuleBase;

use crate::errors::{invalid, unread, warn};

/// A rule base that has been read, for `Rules` or a subclass to be made of.
#[pyclass(frozen, module = "sidestep._native")]
pub struct Source(pub RuleBase);

/// The name of a file in `format`, which may be none.
pub fn named(format: Option<&str>) -> PathBuf {
    Path::new("<text>")
        .with_extension(format.unwrap_or_default().trim_start_matches('.').replace('/', "_"))
}

impl Source {
    fn warned(py: Python, RulesFile { rules, warnings }: RulesFile) -> PyResult<Self> {
        warnings.iter().try_for_each(|warning| warn(py, warning))?;
        Ok(Self(rules))
    }
}

#[pymethods]
impl Source {
    #[staticmethod]
    fn file(py: Python, path: PathBuf) -> PyResult<Self> {
        Self::warned(py, py.detach(|| RulesFile::read(&path)).map_err(unread)?)
    }

    #[staticmethod]
    fn text(py: Python, text: &str, format: Option<&str>) -> PyResult<Self> {
        Self::warned(py, RulesFile::parse(&named(format), text.as_bytes()).map_err(invalid)?)
    }

    /// Of a dictionary with the keys of our TOML.
    #[staticmethod]
    fn table(table: &Bound<PyAny>) -> PyResult<Self> {
        let text = pythonize::depythonize::<toml::Table>(table).map_err(invalid)?.to_string();
        // The caller has never seen this text, so its lines are quoted and not numbered.
        let quote = |FormatError { line, cause, .. }| match line
            .and_then(|it: usize| text.lines().nth(it - 1))
        {
            Some(line) => invalid(format!("{cause}, in: {}", line.trim())),
            None => invalid(cause),
        };
        Self::warned(
            table.py(),
            RulesFile::parse(&named(Some("toml")), text.as_bytes()).map_err(quote)?,
        )
    }
}

pub fn to_table<'py>(py: Python<'py>, rules: &RuleBase) -> PyResult<Bound<'py, PyAny>> {
    let table: toml::Table = rules_to_toml(rules, "").parse().map_err(invalid)?;
    Ok(pythonize::pythonize(py, &table)?)
}

/// The text of `rules` in the format of `path`. Unless it is forced, that must give the same answers.
pub fn to_text(py: Python, rules: &RuleBase, path: &Path, force: bool) -> PyResult<String> {
    let conversion = py.detach(|| Conversion::new(rules, path, "")).map_err(invalid)?;
    if !force {
        let refusal = |error| {
            invalid(format!("{error}\nforce=True writes it anyway, and TOML holds everything"))
        };
        conversion.check_exact(path).map_err(refusal)?;
    }
    conversion.cautions(path).iter().try_for_each(|caution| warn(py, caution))?;
    Ok(conversion.text)
}
