//! Conversations, and the readers of every format.
