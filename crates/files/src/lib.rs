//! Atomic writes, downloads and the model hub's cache.
//!
//! A file that this crate makes has its final name only once it is whole.

mod atomic;
mod cache;
#[cfg(feature = "mock")]
pub mod damage;
mod download;
mod error;
mod hash;
pub mod hub;
mod lock;
#[cfg(feature = "mock")]
pub mod mock;

pub use atomic::{PendingFile, write_atomic, write_private};
pub use cache::cache_dir;
pub use download::{Downloader, Endpoint, Expected};
pub use error::Error;
pub use hash::sha256_hex;
pub use lock::Lock;
