//! What can go wrong in loading or running a model.

/// A failure, described in one line.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A file could not be fetched or written.
    #[error(transparent)]
    Files(#[from] hearken_files::Error),
    /// A file or an input is not what the model needs.
    #[error("{0}")]
    Invalid(String),
    /// A tensor operation failed.
    #[error("{}", .0.to_string().lines().next().unwrap_or_default())]
    Tensor(candle_core::Error),
}

impl Error {
    pub(crate) fn in_file(file: impl std::fmt::Display, cause: impl std::fmt::Display) -> Self {
        Self::Invalid(format!("{file}: {cause}"))
    }
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        Self::Tensor(error)
    }
}

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;
