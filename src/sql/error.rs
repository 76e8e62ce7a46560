//! What is wrong with a SQL text, and where.

use std::fmt::{self, Display};
use std::path::Path;

use crate::error::InputError;
use crate::model::ids::StreamId;
use crate::model::logical::Origin;

/// What the binder needs and the streams lack. An import can supply it, and bind again.
#[derive(Clone, Debug, PartialEq)]
pub enum Missing {
    /// A stream of this name, for the table at this place in the script.
    Stream { name: String, table: usize },
    /// A column of a stream whose schema lives in a registry.
    Column { stream: StreamId, name: String },
}

#[derive(Clone, Debug, PartialEq)]
pub struct SqlError {
    pub origin: Origin,
    pub cause: String,
    pub missing: Option<Missing>,
}

impl SqlError {
    pub fn new(origin: Origin, cause: impl Display) -> Self {
        Self { origin, cause: cause.to_string(), missing: None }
    }

    pub fn unsupported(origin: Origin, construct: impl Display) -> Self {
        Self::new(origin, format_args!("{} is not supported", shortened(&construct.to_string())))
    }

    /// As an error in the file that it lies in.
    pub fn in_its_file(&self) -> InputError {
        let Origin { file, line, column } = &self.origin;
        let error = InputError::new(format_args!("line {line}, column {column}"), &self.cause);
        file.iter().fold(error, |error, file| error.in_file(Path::new(&**file)))
    }
}

pub fn shortened(text: &str) -> String {
    text.char_indices().nth(80).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

impl Display for SqlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.origin, self.cause)
    }
}
