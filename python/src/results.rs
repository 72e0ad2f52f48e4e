//! What a command returns, as Python's objects.

use numpy::IntoPyArray;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use sidestep::Returned;
use sidestep_data::report::{Attachment, Report};
use sidestep_data::{Column, Columns};

use crate::files::Source;

/// The bytes of a shard, or else a report's `summary`, `text`, `tables`, `documents` and any `rules`.
pub fn to_python(py: Python, returned: Returned) -> PyResult<Bound<PyAny>> {
    let (Report { json, text, failure, attachments, .. }, rules) = match returned {
        Returned::Report(report) => (report, None),
        Returned::Tuned(report, rules) => (report, Some(Source(rules))),
        Returned::Shard(bytes) => return Ok(PyBytes::new(py, &bytes).into_any()),
    };
    if let Some(failure) = failure {
        return Err(PyOSError::new_err(failure));
    }
    let (tables, documents) = (PyDict::new(py), PyDict::new(py));
    for (name, attachment) in attachments {
        match attachment {
            Attachment::Table(columns) => tables.set_item(name, table(py, columns)?)?,
            Attachment::Document(text) => documents.set_item(name, text)?,
        }
    }
    (pythonize::pythonize(py, &json)?, text, tables, documents, rules).into_bound_py_any(py)
}

/// An array for each column.
fn table(py: Python, columns: Columns) -> PyResult<Bound<PyDict>> {
    let table = PyDict::new(py);
    for (name, column) in columns {
        let array = match column {
            Column::Numbers(all) => all.into_pyarray(py).into_any(),
            Column::Flags(all) => all.into_pyarray(py).into_any(),
            // A difference of unsigned counts would wrap, so only the largest seeds stay so.
            Column::Wholes(all) => match all.iter().map(|&it| it.try_into()).collect() {
                Ok::<Vec<i64>, _>(signed) => signed.into_pyarray(py).into_any(),
                Err(_) => all.into_pyarray(py).into_any(),
            },
            Column::Texts(all) => py.import("numpy")?.call_method1("array", (all, "object"))?,
        };
        table.set_item(name, array)?;
    }
    Ok(table)
}
