//! `sidestep._native`, on which the Python package in `python/sidestep` is built. `_native.pyi` has
//! its types. It only converts arguments, results and errors.

mod batches;
mod client;
mod engines;
mod environments;
mod errors;
mod files;
mod observation;
mod pool;
mod resident;
mod results;
mod rules;
mod work;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

/// Runs the `sidestep` command, which `script` starts, and ends the process.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>, script: PathBuf) {
    py.detach(|| std::process::exit(sidestep::main(arguments, Some(script)).into()))
}

#[pymodule(name = "_native")]
fn native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<rules::Rules>()?;
    module.add_class::<files::Source>()?;
    module.add_class::<client::Client>()?;
    module.add_class::<environments::Environments>()?;
    module.add_class::<work::Work>()?;
    module.add_function(wrap_pyfunction!(work::flags, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(pool::set_threads, module)?)
}
