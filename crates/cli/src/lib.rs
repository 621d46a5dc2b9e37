//! The hearken command.
