//! `hearken serve`: the HTTP API, the store and the web page. `docs/server.md` describes them.
//!
//! A request passes `access`, then a handler in `routes`, then the guard and the `queue` in
//! `inference`, and is kept by the `keeper` before it is answered.
//!
//! This crate is internal to Hearken. Its routes are the stable surface.

mod access;
mod app;
mod error;
mod inference;
mod keeper;
mod limits;
mod listen;
mod messages;
mod metrics;
mod queue;
mod routes;
mod schema;
mod settings;
mod store;
mod webhook;

use std::sync::Arc;

use anyhow::Result;
use hearken::{Engine, ReplyOptions};
pub use settings::Settings;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Serves until SIGTERM or Ctrl-C, and then finishes what it has begun. `load` is called once the
/// address and the store have proved usable. `options` are those of a request that sets none.
///
/// # Errors
/// The settings are unsafe or at odds, or the address, the store or the engine cannot be opened.
pub fn serve(
    settings: &Settings,
    options: ReplyOptions,
    load: impl FnOnce() -> Result<Engine>,
) -> Result<()> {
    // Other crates' events may quote what they were sent.
    let own = Targets::new().with_target(module_path!(), Level::INFO);
    let log = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false);
    tracing_subscriber::registry()
        .with(log.with_filter(own))
        .try_init()?;

    let address = settings.address()?;
    let access = access::Access::new(settings, address)?;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .build()?;
    let socket = listen::reserve(address)?;
    let keeper = runtime.block_on(keeper::Keeper::open(settings))?;
    let app = Arc::new(app::App::new(settings, access, keeper, load()?, options)?);
    let served = runtime.block_on(listen::serve(socket, app));
    // A second signal waits for nothing.
    runtime.shutdown_background();
    served
}

/// 128 random bits, in hexadecimal.
fn random_id() -> String {
    format!("{:032x}", rand::random::<u128>())
}

/// Seconds since 1970.
fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// Whether [`random_id`] could have made `text`. Nothing else is worth looking up.
fn is_id(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
