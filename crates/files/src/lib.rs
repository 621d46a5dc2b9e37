//! Atomic writes, downloads and the model hub's cache.
