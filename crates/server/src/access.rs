//! Who may call: the Host and Origin headers, and the two keys.

use std::net::{IpAddr, SocketAddr};

use anyhow::Result;
use axum::Extension;
use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Uri};
use axum::middleware::Next;
use axum::response::Response;
use hearken_files::sha256_hex;
use tower_http::cors::{AllowHeaders, AllowMethods, Any, CorsLayer};

use crate::Settings;
use crate::app::State;
use crate::error::Refusal;
use crate::limits::Peer;
use crate::settings::wrong;

pub(crate) struct Access {
    /// The keys' hashes, whose comparison takes no time that tells of a key.
    api_key: Option<String>,
    review_key: Option<String>,
    /// Beside loopback's. `None` allows any.
    hosts: Option<Vec<String>>,
    origins: Vec<HeaderValue>,
}

fn key(flag: &str, given: Option<&String>) -> Result<Option<String>> {
    if given.is_some_and(|key| key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic())) {
        return Err(wrong(format!(
            "{flag} has to be ASCII letters, digits or signs, without spaces"
        )));
    }
    Ok(given.map(|key| sha256_hex(key.as_bytes())))
}

fn host_name(authority: &str) -> Option<String> {
    let authority: Authority = authority
        .parse()
        .ok()
        .filter(|_| !authority.contains('@'))?;
    Some(
        authority
            .host()
            .trim_matches(['[', ']'])
            .to_ascii_lowercase(),
    )
}

fn origin(given: &str) -> Option<HeaderValue> {
    let uri: Uri = given.to_ascii_lowercase().parse().ok()?;
    let origin = format!("{}://{}", uri.scheme()?, uri.authority()?);
    origin.parse().ok().filter(|_| uri.path() == "/")
}

impl Access {
    pub(crate) fn new(settings: &Settings, address: SocketAddr) -> Result<Self> {
        let api_key = key("--api-key", settings.api_key.as_ref())?;
        let review_key = key("--review-key", settings.review_key.as_ref())?;
        let local = address.ip().is_loopback();
        if !local && api_key.is_none() {
            return Err(wrong(format!(
                "other machines can reach {}, so it needs --api-key",
                address.ip()
            )));
        }
        if api_key.is_some() && api_key == review_key {
            return Err(wrong(
                "--review-key has to differ from --api-key, or every user could read the review queue",
            ));
        }
        let hosts = settings.allow_host.iter().map(|name| {
            host_name(name).ok_or_else(|| wrong(format!("--allow-host {name:?} is no host name")))
        });
        let hosts = hosts.collect::<Result<Vec<_>>>()?;
        let origins = settings.allow_origin.iter().map(|given| {
            origin(given).ok_or_else(|| {
                wrong(format!(
                    "--allow-origin {given:?} is no origin, such as https://app.example"
                ))
            })
        });
        Ok(Self {
            api_key,
            review_key,
            hosts: (local || !hosts.is_empty()).then_some(hosts),
            origins: origins.collect::<Result<_>>()?,
        })
    }

    pub(crate) fn needs_key(&self) -> bool {
        self.api_key.is_some()
    }

    pub(crate) fn has_reviewers(&self) -> bool {
        self.review_key.is_some()
    }

    /// Lets the allowed origins read what they are answered.
    pub(crate) fn cors(&self) -> CorsLayer {
        CorsLayer::new()
            .allow_origin(self.origins.clone())
            .allow_methods(AllowMethods::mirror_request())
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers(Any)
    }

    /// Refuses a page of another site, and one that has pointed its own name at this machine.
    fn check(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let host = headers
            .get(HOST)
            .and_then(|host| host.to_str().ok())
            .unwrap_or_default();
        let is_among = |hosts: &Vec<String>| {
            host_name(host).is_some_and(|name| {
                name == "localhost"
                    || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
                    || hosts.contains(&name)
            })
        };
        if !self.hosts.as_ref().is_none_or(is_among) {
            return Err(Refusal::Forbidden(
                "This server does not go by that host name. See --allow-host.",
            ));
        }
        let is_allowed = |origin: &HeaderValue| {
            let own = |scheme| {
                origin
                    .as_bytes()
                    .eq_ignore_ascii_case(format!("{scheme}://{host}").as_bytes())
            };
            own("http") || own("https") || self.origins.contains(origin)
        };
        if !headers.get_all(ORIGIN).iter().all(is_allowed) {
            return Err(Refusal::Forbidden(
                "Pages from that origin may not call this server. See --allow-origin.",
            ));
        }
        Ok(())
    }
}

fn bears(request: &Request, key: &str) -> bool {
    let header = request
        .headers()
        .get(AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    header.is_some_and(|(scheme, token)| {
        scheme.eq_ignore_ascii_case("bearer") && sha256_hex(token.trim().as_bytes()) == key
    })
}

/// For every route.
pub(crate) async fn own_site(
    app: State,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    app.access.check(request.headers())?;
    Ok(next.run(request).await)
}

pub(crate) async fn api_key(app: State, request: Request, next: Next) -> Result<Response, Refusal> {
    if !app
        .access
        .api_key
        .as_ref()
        .is_none_or(|key| bears(&request, key))
    {
        return Err(Refusal::WrongKey("API"));
    }
    Ok(next.run(request).await)
}

/// Each try counts towards the rate, so that the key cannot be guessed quickly.
pub(crate) async fn review_key(
    app: State,
    Extension(peer): Extension<Peer>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    app.store()?;
    let closed = Refusal::Forbidden(
        "The review queue is closed, since the server was started without --review-key.",
    );
    let key = app.access.review_key.as_ref().ok_or(closed)?;
    app.review_rate.check(peer)?;
    if !bears(&request, key) {
        return Err(Refusal::WrongKey("review"));
    }
    Ok(next.run(request).await)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(hosts: Option<&[&str]>, host: &str, from: Option<&str>) -> bool {
        let access = Access {
            api_key: None,
            review_key: None,
            hosts: hosts.map(|hosts| hosts.iter().map(|&host| host.into()).collect()),
            origins: vec![origin("HTTPS://App.example/").unwrap()],
        };
        let headers = [(HOST, host)]
            .into_iter()
            .chain(from.map(|from| (ORIGIN, from)));
        access
            .check(
                &headers
                    .map(|(name, value)| (name, value.parse().unwrap()))
                    .collect(),
            )
            .is_ok()
    }

    #[test]
    fn on_loopback_only_its_own_names_pass() {
        for host in [
            "localhost",
            "LocalHost:80",
            "127.0.0.1:8080",
            "[::1]:1",
            "talk.example:443",
        ] {
            assert!(passes(Some(&["talk.example"]), host, None), "{host}");
        }
        for host in [
            "",
            "other.example",
            "localhost.example",
            "127.0.0.1.example",
            "x@localhost",
            "0.0.0.0",
        ] {
            assert!(!passes(Some(&["talk.example"]), host, None), "{host}");
        }
        assert!(passes(None, "other.example", None));
    }

    #[test]
    fn only_its_own_origin_and_the_allowed_ones_pass() {
        let from = |origin| passes(None, "localhost:8080", Some(origin));
        assert!(["http://localhost:8080", "https://app.example"].map(from) == [true; 2]);
        assert!(
            [
                "null",
                "http://localhost:8081",
                "http://app.example",
                "http://localhost:8080.example"
            ]
            .map(from)
                == [false; 4]
        );
        assert!(
            ["*", "app.example", "https://app.example/page"]
                .iter()
                .all(|given| origin(given).is_none())
        );
    }
}
