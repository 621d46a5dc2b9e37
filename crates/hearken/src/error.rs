//! Why the engine could not load or reply.

/// A failure. Its message is one line, and never holds the text of a conversation.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option is outside its range.
    #[error("{0}")]
    InvalidOption(String),
    /// A conversation has no text to reply to.
    #[error("there is no text to reply to")]
    EmptyConversation,
    /// [Another voice](crate::EngineBuilder::voice) gave no usable answer. It may the next time.
    #[error(transparent)]
    Voice(Box<dyn std::error::Error + Send + Sync>),
    /// A model could not be downloaded, read or run.
    #[error(transparent)]
    Model(Box<dyn std::error::Error + Send + Sync>),
}

impl From<crate::UnknownName> for Error {
    fn from(cause: crate::UnknownName) -> Self {
        Self::InvalidOption(cause.to_string())
    }
}

impl Error {
    pub(crate) fn model(cause: hearken_nn::Error) -> Self {
        match cause {
            hearken_nn::Error::Files(hearken_files::Error::Api { .. }) => Self::Voice(cause.into()),
            _ => Self::Model(cause.into()),
        }
    }
}
