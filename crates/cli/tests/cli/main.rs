//! The `hearken` command as a user runs it, on a tiny backbone that needs no download.

mod analyze;
mod chat;
mod emp_rft;
mod green;
mod lab;
mod llama_cpp;
mod rate;
mod reply;
mod sandbox;
mod serve;
mod train;
mod voice;
