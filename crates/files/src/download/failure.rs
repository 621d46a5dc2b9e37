//! Why one try failed, and whether another may succeed.

use std::io::ErrorKind;

use super::url;
use crate::Error;

#[derive(Debug)]
pub(crate) enum Failure {
    /// The connection failed or broke.
    Network(String),
    /// The server answered with this status.
    Status(u16),
    /// The bytes are not the file's. If some are from an earlier try, those may be at fault.
    Corrupt { cause: String, resumed: bool },
    /// The address, or the server behind it, is of no use.
    Address(String),
    /// No secure connection could be made.
    Tls(String),
    /// The disk failed.
    Local(Error),
}

impl Failure {
    pub(super) fn may_pass(&self) -> bool {
        match self {
            Self::Network(_) => true,
            Self::Status(status) => matches!(status, 408 | 429 | 500..),
            Self::Corrupt { resumed, .. } => *resumed,
            Self::Address(_) | Self::Tls(_) | Self::Local(_) => false,
        }
    }

    pub(super) fn into_error(self, url: &str) -> Error {
        let url = url::for_display(url);
        let (cause, advice) = match self {
            Self::Local(error) => return error,
            Self::Status(status) => return Error::Status { url, status },
            Self::Network(cause) => (
                cause,
                "check your connection or proxy, then run the command again to resume",
            ),
            Self::Corrupt { cause, .. } => (cause, "it was discarded, so run the command again"),
            Self::Address(cause) => (cause, "check the address"),
            Self::Tls(cause) => (
                cause,
                "check the system's certificates and clock, or set SSL_CERT_FILE",
            ),
        };
        Error::Download { url, cause, advice }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Local(error)
    }
}

impl From<ureq::Error> for Failure {
    fn from(error: ureq::Error) -> Self {
        use ureq::Error::{BadUri, Http, Io, Rustls, Timeout, Tls};
        match error {
            Timeout(_) => Self::Network("the connection timed out".into()),
            Io(io) if io.get_ref().is_some_and(|e| e.is::<rustls::Error>()) => {
                Self::Tls(io.to_string())
            }
            Io(io) if io.kind() == ErrorKind::UnexpectedEof => {
                Self::Network("the connection was cut".into())
            }
            Io(io) => Self::Network(io.to_string()),
            Rustls(_) | Tls(_) => Self::Tls(error.to_string()),
            BadUri(_) | Http(_) => Self::Address(error.to_string()),
            _ => Self::Network(error.to_string()),
        }
    }
}
