//! The options of `hearken serve`.

use std::net::{SocketAddr, ToSocketAddrs};

use anyhow::Result;

/// An error that is the caller's.
pub(crate) fn wrong(cause: impl Into<String>) -> anyhow::Error {
    hearken::Error::InvalidOption(cause.into()).into()
}

/// Where to listen, who may call, and what to keep.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Settings {
    /// The address to listen on. Any but loopback needs --api-key
    #[arg(long, env = "HEARKEN_HOST", default_value = "127.0.0.1")]
    pub(crate) host: String,
    /// The port, or 0 for any that is free
    #[arg(long, env = "HEARKEN_PORT", default_value_t = 8080)]
    pub(crate) port: u16,
    /// Callers have to send this as a bearer token [default: none]
    #[arg(
        long,
        env = "HEARKEN_API_KEY",
        value_name = "K",
        hide_env_values = true
    )]
    pub(crate) api_key: Option<String>,
    /// Opens the review queue to those who send this [default: it is closed]
    #[arg(
        long,
        env = "HEARKEN_REVIEW_KEY",
        value_name = "K",
        hide_env_values = true
    )]
    pub(crate) review_key: Option<String>,
    /// Accept these names in the Host header, as behind a proxy [default: loopback's, and any on another address]
    #[arg(
        long,
        env = "HEARKEN_ALLOW_HOST",
        value_name = "NAME,...",
        value_delimiter = ',',
        requires = "api_key"
    )]
    pub(crate) allow_host: Vec<String>,
    /// Let pages from these origins call it, such as https://app.example [default: only its own]
    #[arg(
        long,
        env = "HEARKEN_ALLOW_ORIGIN",
        value_name = "ORIGIN,...",
        value_delimiter = ','
    )]
    pub(crate) allow_origin: Vec<String>,
    /// Requests a minute from one address, or 0 for no limit
    #[arg(
        long,
        env = "HEARKEN_RATE_LIMIT",
        value_name = "N",
        default_value_t = 600
    )]
    pub(crate) rate_limit: u32,
    /// Requests that may wait or run at once
    #[arg(long, env = "HEARKEN_QUEUE", value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u16).range(1..=256))]
    pub(crate) queue: u16,
    /// Keep conversations and escalations in this SQLite file, or at a postgres:// address [default: keep nothing]
    #[arg(
        long,
        env = "HEARKEN_STORE",
        value_name = "FILE|URL",
        hide_env_values = true
    )]
    pub(crate) store: Option<String>,
    /// Delete a conversation this long after its last message, unless it awaits review [default: never]
    #[arg(long, env = "HEARKEN_RETENTION_DAYS", value_name = "N", requires = "store", value_parser = clap::value_parser!(u16).range(1..))]
    pub(crate) retention_days: Option<u16>,
    /// Announce each escalation to this address [default: to nobody]
    #[arg(
        long,
        env = "HEARKEN_WEBHOOK",
        value_name = "URL",
        requires = "store",
        hide_env_values = true
    )]
    pub(crate) webhook: Option<String>,
    /// Send it this bearer token [default: none]
    #[arg(
        long,
        env = "HEARKEN_WEBHOOK_KEY",
        value_name = "K",
        requires = "webhook",
        hide_env_values = true
    )]
    pub(crate) webhook_key: Option<String>,
    /// Send it the message that raised the alarm, too
    #[arg(long, env = "HEARKEN_WEBHOOK_TEXT", requires = "webhook", value_parser = clap::builder::BoolishValueParser::new())]
    pub(crate) webhook_text: bool,
}

impl Settings {
    /// IPv4's, if a name has several.
    pub(crate) fn address(&self) -> Result<SocketAddr> {
        let found = (self.host.trim_matches(['[', ']']), self.port).to_socket_addrs();
        let first = found.into_iter().flatten().min_by_key(SocketAddr::is_ipv6);
        first.ok_or_else(|| {
            wrong(format!(
                "--host {:?} is no address, and no known name",
                self.host
            ))
        })
    }
}
