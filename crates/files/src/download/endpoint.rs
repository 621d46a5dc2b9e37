//! A server's JSON API.

use std::time::Duration;

use super::{Client, Failure, header, url};
use crate::Error;

const TRIES: u32 = 3;
/// The wait before the first retry. It doubles, unless the server asks for more.
const PAUSE: Duration = Duration::from_millis(400);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const MAX_BYTES: u64 = 4 << 20;

/// Calls the routes below one address, with a time limit and a few retries. It follows no redirect,
/// so what is sent goes nowhere else.
#[derive(Clone)]
pub struct Endpoint {
    client: Client,
    address: String,
    limit: Duration,
}

impl Endpoint {
    /// Each request has `limit` to finish, and carries `token` as a bearer.
    pub fn new(base: &str, token: Option<&str>, limit: Duration) -> Result<Self, Error> {
        url::parse(base).map_err(|failure| failed(base, failure))?;
        let mut client = Client::new(limit);
        token.iter().for_each(|token| client.authorize(base, token));
        Ok(Self {
            client,
            address: base.into(),
            limit,
        })
    }

    /// Whether the server is on this machine.
    pub fn is_local(&self) -> bool {
        url::parse(&self.address).is_ok_and(|uri| url::is_loopback(&uri))
    }

    /// The body of the answer at `route`: to a POST if there is `json` to send, and else to a GET.
    pub fn call(&self, route: &str, json: Option<&[u8]>) -> Result<Vec<u8>, Error> {
        let (url, mut tries) = (self.url(route), 0);
        loop {
            let mut pause = PAUSE * 2_u32.pow(tries);
            let answer = self
                .client
                .call(&url, json, self.limit)
                .and_then(|mut response| {
                    if response.status().is_success() {
                        return Ok(response
                            .body_mut()
                            .with_config()
                            .limit(MAX_BYTES)
                            .read_to_vec()?);
                    }
                    let asked =
                        header(&response, "retry-after").and_then(|seconds| seconds.parse().ok());
                    pause = asked
                        .map_or(pause, Duration::from_secs)
                        .clamp(pause, LONGEST_PAUSE);
                    Err(Failure::Status(response.status().as_u16()))
                });
            tries += 1;
            match answer {
                Err(failure) if failure.may_pass() && tries < TRIES => std::thread::sleep(pause),
                answer => return answer.map_err(|failure| failed(&url, failure)),
            }
        }
    }

    /// Posts `json` to the address itself, once.
    pub fn post(&self, json: &[u8]) -> Result<(), Error> {
        let failure = match self.client.call(&self.address, Some(json), self.limit) {
            Ok(response) if response.status().is_success() => return Ok(()),
            Ok(response) => Failure::Status(response.status().as_u16()),
            Err(failure) => failure,
        };
        Err(failed(&self.address, failure))
    }

    fn url(&self, route: &str) -> String {
        format!("{}/{route}", self.address.trim_end_matches('/'))
    }

    /// The error for an answer at `route` that is not what the API promises.
    pub fn unusable(&self, route: &str, cause: &str) -> Error {
        failed(&self.url(route), Failure::Address(cause.into()))
    }
}

fn failed(url: &str, failure: Failure) -> Error {
    let cause = match failure {
        Failure::Local(error) => return error,
        Failure::Status(status @ (401 | 403)) => {
            format!("the server answered {status}; check the key")
        }
        Failure::Status(status) => format!("the server answered {status}"),
        Failure::Network(cause)
        | Failure::Address(cause)
        | Failure::Tls(cause)
        | Failure::Corrupt { cause, .. } => cause,
    };
    Error::Api {
        url: url::for_display(url),
        cause,
    }
}
