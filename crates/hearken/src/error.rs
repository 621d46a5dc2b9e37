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
    /// A model could not be downloaded, read or run.
    #[error(transparent)]
    Model(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    pub(crate) fn model(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Model(cause.into())
    }
}
