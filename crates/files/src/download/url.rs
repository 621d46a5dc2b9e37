//! Parsing, joining and comparing addresses.

use std::net::IpAddr;

use ureq::http::Uri;

use super::Failure;

pub(super) fn parse(url: &str) -> Result<Uri, Failure> {
    let uri = url.parse::<Uri>().ok();
    uri.filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")))
        .ok_or_else(|| Failure::Address("not a valid http:// or https:// address".into()))
}

/// Where a `Location` header leads from `from`. It may not lead from HTTPS to HTTP.
pub(super) fn redirect(from: &Uri, location: &str) -> Result<Uri, Failure> {
    let scheme = from.scheme_str().unwrap_or_default();
    let host = from.authority().map_or("", |authority| authority.as_str());
    let first = location.split(['/', '?']).next().unwrap_or_default();
    let to = parse(&if first.contains(':') {
        location.to_owned()
    } else if location.starts_with("//") {
        format!("{scheme}:{location}")
    } else if location.starts_with('/') {
        format!("{scheme}://{host}{location}")
    } else if location.starts_with('?') {
        format!("{scheme}://{host}{}{location}", from.path())
    } else {
        let (folder, _) = from.path().rsplit_once('/').unwrap_or_default();
        format!("{scheme}://{host}{folder}/{location}")
    })?;
    if scheme == "https" && to.scheme_str() != Some("https") {
        return Err(Failure::Address("it redirects from HTTPS to HTTP".into()));
    }
    Ok(to)
}

pub(super) fn same_origin(a: &Uri, b: &Uri) -> bool {
    let origin = |uri: &Uri| {
        let secure = uri.scheme_str() == Some("https");
        let port = uri.port_u16().unwrap_or(if secure { 443 } else { 80 });
        (secure, uri.host().map(str::to_ascii_lowercase), port)
    };
    origin(a) == origin(b)
}

/// Whether the address is this machine's, which a proxy could not reach.
pub(super) fn is_loopback(uri: &Uri) -> bool {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// The address on one line, without a user name or password.
pub(super) fn for_display(url: &str) -> String {
    let uri = url.parse::<Uri>().ok();
    let login = uri.as_ref().and_then(|uri| {
        let (login, _) = uri.authority()?.as_str().rsplit_once('@')?;
        Some(format!("{login}@"))
    });
    url.replacen(&login.unwrap_or_default(), "", 1)
        .replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redirects_resolve_against_the_request() {
        let from = parse("https://a.test/x/y?q=1").unwrap();
        for (location, to) in [
            ("https://b.test/z", "https://b.test/z"),
            ("//b.test/z", "https://b.test/z"),
            ("/z?u=http://c", "https://a.test/z?u=http://c"),
            ("z", "https://a.test/x/z"),
            ("?q=2", "https://a.test/x/y?q=2"),
        ] {
            assert_eq!(redirect(&from, location).unwrap(), to);
        }
        assert!(redirect(&from, "http://a.test/z").is_err());
        assert!(redirect(&from, "ftp://a.test/z").is_err());
    }

    #[test]
    fn an_origin_is_scheme_host_and_port() {
        let same = |url| same_origin(&parse("https://a.test").unwrap(), &parse(url).unwrap());
        assert!(same("https://A.test:443/x"));
        assert!(!same("http://a.test:443/x"));
        assert!(!same("https://a.test:8443/x"));
        assert!(!same("https://cdn.a.test/x"));
    }

    #[test]
    fn messages_hold_no_password() {
        assert_eq!(for_display("https://me:pw@a.test/x"), "https://a.test/x");
        assert_eq!(for_display("https://a.test/x@y"), "https://a.test/x@y");
    }
}
