//! The library's errors as the exceptions of `streamgrid.errors`.

use std::fmt::Display;

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use streamgrid::{Error, Problem};

pyo3::import_exception!(streamgrid.errors, InputError);
pyo3::import_exception!(streamgrid.errors, FaultError);
pyo3::import_exception!(streamgrid.errors, TimeUp);

pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Input(error) => {
            let file = error.file().map(|file| file.as_os_str().to_owned());
            InputError::new_err((message, file, error.place().to_owned(), error.cause().to_owned()))
        }
        // With a number, Python picks the subclass, such as `FileNotFoundError`.
        Error::Io { path, source } => match source.raw_os_error() {
            Some(number) => {
                let reason = source.to_string().replace(&format!(" (os error {number})"), "");
                PyOSError::new_err((number, reason, path.into_os_string()))
            }
            None => PyOSError::new_err(message),
        },
        _ => FaultError::new_err(message),
    }
}

pub fn refusal(cause: impl Display) -> PyErr {
    InputError::new_err(cause.to_string())
}

pub fn problem(name: &str) -> PyResult<Problem> {
    name.parse().map_err(|error| exception(Error::Input(error)))
}

/// Refuses a number that is no place in a list of `count` things. The library would panic on it.
pub fn place(number: i64, count: usize, thing: &str) -> PyResult<usize> {
    usize::try_from(number)
        .ok()
        .filter(|&place| place < count)
        .ok_or_else(|| refusal(format_args!("there is no {thing} {number}: the instance has {count}, numbered from 0")))
}
