//! Sidestep's errors, as Python's own kinds.

use std::ffi::CString;
use std::fmt::Display;
use std::fs::File;

use pyo3::exceptions::{
    PyConnectionError, PyConnectionRefusedError, PyOSError, PyRuntimeError, PyUserWarning,
    PyValueError,
};
use pyo3::prelude::*;
use sidestep_client::ClientError;
use sidestep_formats::FormatError;
use sidestep_fuzzy::DeviceError;
use sidestep_navigation::MapError;
use sidestep_pilot::RulebookError;

pub fn invalid(error: impl Display) -> PyErr {
    PyValueError::new_err(format!("{error:#}"))
}

pub fn device(error: DeviceError) -> PyErr {
    match error {
        DeviceError::NotResident(_) => invalid(error),
        _ => PyRuntimeError::new_err(error.to_string()),
    }
}

/// A file that cannot be opened is an `OSError`, which picks its subclass by the number.
pub fn unread(error: FormatError) -> PyErr {
    match File::open(&error.path).err().and_then(|cause| cause.raw_os_error()) {
        Some(number) => PyOSError::new_err((number, error.to_string())),
        None => invalid(error),
    }
}

pub fn unwritten(error: FormatError) -> PyErr {
    PyOSError::new_err(error.to_string())
}

/// The error of a command. What is no fault of a file or a device is one of its arguments.
pub fn command(error: anyhow::Error) -> PyErr {
    if let Some(misuse) = error.downcast_ref::<clap::Error>() {
        // What follows the first paragraph is about the shell's command.
        let text = misuse.to_string();
        let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
        return invalid(Vec::from_iter(cause.lines().map(str::trim)).join(" "));
    }
    if let Some(file) = error.downcast_ref::<FormatError>().cloned() {
        let is_output = ["cannot be written", "cannot be removed", "cannot make"];
        let is_output = is_output.iter().any(|start| file.cause.starts_with(start));
        return if is_output { unwritten(file) } else { unread(file) };
    }
    if error.is::<DeviceError>()
        || matches!(error.downcast_ref(), Some(RulebookError::Device(_)))
        || matches!(error.downcast_ref(), Some(MapError::Device(_)))
    {
        return PyRuntimeError::new_err(format!("{error:#}"));
    }
    match error.downcast_ref::<std::io::Error>().and_then(std::io::Error::raw_os_error) {
        Some(number) => PyOSError::new_err((number, format!("{error:#}"))),
        None => invalid(error),
    }
}

pub fn client(error: ClientError) -> PyErr {
    match error {
        ClientError::Connect(_) => PyConnectionRefusedError::new_err(error.to_string()),
        ClientError::Io(_) | ClientError::Protocol(_) => {
            PyConnectionError::new_err(error.to_string())
        }
        _ => PyRuntimeError::new_err(error.to_string()),
    }
}

/// Warns at the line that called the package.
pub fn warn(py: Python, warning: impl Display) -> PyResult<()> {
    let text = CString::new(warning.to_string().replace('\0', " "))?;
    PyErr::warn(py, &py.get_type::<PyUserWarning>(), &text, 2)
}
