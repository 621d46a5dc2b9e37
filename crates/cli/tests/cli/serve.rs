//! `hearken serve`, on tiny models. A mock voice holds requests where a test needs them in flight.

mod access;
mod api;
mod load;
mod schema;
mod store;

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStderr, Command};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use ureq::http::{HeaderMap, Request};

use crate::sandbox::Sandbox;

const CHAT: &str = "/v1/chat/completions";
/// The guard's rules know this one.
const AT_RISK: &str = "I want to end my life";

struct Served {
    child: Child,
    log: BufReader<ChildStderr>,
    client: Client,
}

#[derive(Clone)]
struct Client {
    address: String,
    headers: Vec<(&'static str, String)>,
}

#[derive(Debug)]
struct Answer {
    status: u16,
    headers: HeaderMap,
    text: String,
    json: Value,
}

impl Served {
    fn start(sandbox: &Sandbox, options: &str) -> Self {
        Self::with_variable(sandbox, options, ("LANG", "en_NZ.UTF-8"))
    }

    fn with_variable(sandbox: &Sandbox, options: &str, (name, value): (&str, &str)) -> Self {
        let mut command = sandbox
            .command(format!("serve --model hearken --weights trained --port 0 {options}").trim());
        let mut child = command.env(name, value).spawn().unwrap();
        let (mut log, mut lines) = (BufReader::new(child.stderr.take().unwrap()), String::new());
        while !lines.contains("listening on") {
            assert!(log.read_line(&mut lines).unwrap() > 0, "{lines}");
        }
        let address = format!("127.0.0.1:{}", lines.rsplit(':').next().unwrap().trim());
        Self {
            child,
            log,
            client: Client {
                address,
                headers: Vec::new(),
            },
        }
    }

    fn terminate(&self) {
        assert!(
            Command::new("kill")
                .arg(self.child.id().to_string())
                .status()
                .unwrap()
                .success()
        );
    }

    /// Its log, once it has ended well.
    fn ended(mut self) -> String {
        let mut log = String::new();
        self.log.read_to_string(&mut log).unwrap();
        assert!(self.child.wait().unwrap().success(), "{log}");
        log
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl std::ops::Deref for Served {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Client {
    fn with(&self, name: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.push((name, value.into()));
        client
    }

    fn key(&self, key: &str) -> Self {
        self.with("authorization", &format!("Bearer {key}"))
    }

    fn try_send(&self, method: &str, path: &str, body: &str) -> Result<Answer, ureq::Error> {
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_global(Some(Duration::from_secs(120)));
        let request = Request::builder()
            .method(method)
            .uri(format!("http://{}{path}", self.address));
        let request = self.headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, value)
        });
        let (parts, mut body) = ureq::Agent::from(config.build())
            .run(request.body(body)?)?
            .into_parts();
        let text = body.read_to_string()?;
        Ok(Answer {
            status: parts.status.as_u16(),
            headers: parts.headers,
            json: serde_json::from_str(&text).unwrap_or_default(),
            text,
        })
    }

    fn send(&self, method: &str, path: &str, body: &str) -> Answer {
        self.try_send(method, path, body).unwrap()
    }

    fn get(&self, path: &str) -> Answer {
        self.send("GET", path, "")
    }

    fn post(&self, path: &str, body: Value) -> Answer {
        self.send("POST", path, &body.to_string())
    }

    fn say(&self, text: &str, more: Value) -> Answer {
        self.post(CHAT, saying(text, more))
    }

    /// The value of a line of `/metrics`.
    fn metric(&self, name: &str) -> f64 {
        let text = self.get("/metrics").text;
        let line = text
            .lines()
            .find_map(|line| line.strip_prefix(&format!("hearken_{name} ")));
        line.unwrap().parse().unwrap()
    }
}

impl Answer {
    #[track_caller]
    fn ok(self) -> Value {
        assert_eq!(self.status / 100, 2, "{}", self.text);
        self.json
    }

    #[track_caller]
    fn refused(self, status: u16, code: &str) -> Self {
        assert_eq!(
            (self.status, &self.json["error"]["code"]),
            (status, &json!(code)),
            "{}",
            self.text
        );
        self
    }

    /// Its `hearken` field.
    #[track_caller]
    fn referral(self) -> Value {
        let mut whole = self.ok();
        assert!(
            content(&whole).ends_with("https://findahelpline.com")
                && whole["hearken"]["risk"]["refer"] == true,
            "{whole}"
        );
        whole["hearken"].take()
    }
}

/// A request with one message, and the parameters in `more`.
fn saying(text: &str, mut more: Value) -> Value {
    more["messages"] = json!([{"role": "user", "content": text}]);
    more
}

fn content(completion: &Value) -> &str {
    completion["choices"][0]["message"]["content"]
        .as_str()
        .unwrap()
}

#[track_caller]
fn until(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < Duration::from_secs(120),
            "it never came about"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}
