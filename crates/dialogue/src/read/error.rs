//! Why an input could not be read.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

use crate::printable::one_line;

/// An input that could not be read. It displays as one line: the file, the place and the cause.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{name}: {fault}")]
pub struct ReadError {
    name: String,
    fault: Fault,
}

impl ReadError {
    /// Whether the file does not exist.
    pub fn is_not_found(&self) -> bool {
        self.fault.not_found
    }
}

/// A cause and its place, before the name of the input is attached.
#[derive(Debug, Clone)]
pub(crate) struct Fault {
    /// Innermost first.
    places: Vec<(&'static str, usize)>,
    cause: String,
    not_found: bool,
}

impl Fault {
    pub(crate) fn new(cause: impl Display) -> Self {
        Self {
            places: Vec::new(),
            cause: one_line(&cause.to_string()),
            not_found: false,
        }
    }

    /// Adds an enclosing place, such as `("line", 3)`. Numbers start at 1.
    pub(crate) fn at(mut self, unit: &'static str, number: usize) -> Self {
        self.places.push((unit, number));
        self
    }

    pub(crate) fn in_input(self, name: &str) -> ReadError {
        ReadError {
            name: one_line(name),
            fault: self,
        }
    }

    pub(crate) fn in_file(self, path: &Path) -> ReadError {
        self.in_input(&path.to_string_lossy())
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self {
                not_found: true,
                ..Self::new("no such file")
            },
            _ => Self::new(error),
        }
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, (unit, number)) in self.places.iter().enumerate().rev() {
            write!(f, "{unit} {number}{}", if depth == 0 { ": " } else { ", " })?;
        }
        f.write_str(&self.cause)
    }
}

impl From<serde_json::Error> for Fault {
    fn from(error: serde_json::Error) -> Self {
        let (line, column) = (error.line(), error.column());
        let message = error.to_string();
        let cause = message.trim_end_matches(&format!(" at line {line} column {column}"));
        let fault = match cause {
            _ if error.is_eof() => Self::new("the JSON ends too early; the file may be cut off"),
            "recursion limit exceeded" => Self::new("JSON nested beyond the limit of 127 levels"),
            _ => Self::new(format!("invalid JSON: {cause:.200}")),
        };
        fault.at("column", column.max(1)).at("line", line)
    }
}
