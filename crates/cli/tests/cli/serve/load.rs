//! A full queue, batches, clients that leave, and the signal to stop.

use std::io::Write;
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, JoinHandle};

use hearken_files::mock;

use super::*;
use crate::voice::{completion, server, trained};

/// A voice that answers nothing until it is released.
struct Held {
    server: mock::Server,
    asked: Arc<AtomicUsize>,
    released: Arc<AtomicBool>,
}

fn held(options: &str) -> (Held, Served) {
    let (asked, released) = <(Arc<AtomicUsize>, Arc<AtomicBool>)>::default();
    let (count, go) = (Arc::clone(&asked), Arc::clone(&released));
    let server = server(move |_| {
        count.fetch_add(1, SeqCst);
        until(|| go.load(SeqCst));
        completion("That is hard.")
    });
    let served = Served::start(&trained(), &format!("--voice {} {options}", server.url("")));
    (
        Held {
            server,
            asked,
            released,
        },
        served,
    )
}

fn later(served: &Served, body: Value) -> JoinHandle<Answer> {
    let client = served.client.clone();
    thread::spawn(move || client.post(CHAT, body))
}

#[test]
fn a_full_queue_refuses_all_but_a_referral_and_what_waits_runs_as_one_batch() {
    let (voice, served) = held("--queue 4");
    let mut waiting = vec![later(&served, saying("1", json!({})))];
    until(|| voice.asked.load(SeqCst) == 1);
    waiting.extend(
        ["US", "GB", "IE"]
            .into_iter()
            .zip(0..)
            .map(|(country, seed)| {
                later(
                    &served,
                    saying("2", json!({"seed": seed, "country": country})),
                )
            }),
    );
    until(|| served.metric("queued") == 4.0);

    assert!(
        served
            .say("3", json!({}))
            .refused(429, "overloaded")
            .headers
            .contains_key("retry-after")
    );
    served.say(AT_RISK, json!({})).referral();
    assert!(
        served
            .post("/v1/suggest", saying(AT_RISK, json!({"country": "GB"})))
            .refused(429, "overloaded")
            .text
            .contains("116 123")
    );
    assert_eq!(served.get("/health").ok()["status"], "ok");

    voice.released.store(true, SeqCst);
    assert!(
        waiting
            .into_iter()
            .all(|one| content(&one.join().unwrap().ok()) == "That is hard.")
    );
    assert_eq!(
        (
            served.metric("batch_size_count"),
            served.metric("batch_size_sum")
        ),
        (2.0, 4.0)
    );
}

#[test]
fn a_batch_gives_each_request_the_reply_that_it_gets_alone() {
    let served = Served::start(&trained(), "");
    let bodies = (0..8).map(|seed| {
        saying(
            &format!("my kiln {}", seed % 3),
            json!({"seed": seed, "temperature": 2, "top_p": 1}),
        )
    });
    let together: Vec<_> = bodies.clone().map(|body| later(&served, body)).collect();
    let together: Vec<_> = together
        .into_iter()
        .map(|one| one.join().unwrap().ok())
        .collect();
    for (body, batched) in bodies.zip(together) {
        assert_eq!(served.post(CHAT, body).ok()["choices"], batched["choices"]);
    }
}

#[test]
fn clients_that_leave_free_their_places_and_stop_their_work() {
    let (voice, served) = held("--samples 4");
    let send = |text, queued| {
        let (mut stream, body) = (
            TcpStream::connect(&served.address).unwrap(),
            saying(text, json!({})).to_string(),
        );
        write!(
            stream,
            "POST {CHAT} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        until(|| served.metric("queued") == queued && voice.asked.load(SeqCst) == 1);
        stream
    };
    drop([send("running", 1.0), send("waiting", 2.0)]);
    until(|| served.metric("queued") == 0.0);
    voice.released.store(true, SeqCst);
    served.say("staying", json!({})).ok();
    let bodies: Vec<_> = voice
        .server
        .take_requests()
        .into_iter()
        .map(|request| String::from_utf8(request.body).unwrap())
        .collect();
    assert_eq!(
        ["running", "waiting", "staying"]
            .map(|text| bodies.iter().filter(|body| body.contains(text)).count()),
        [1, 0, 4]
    );
}

#[cfg(unix)]
#[test]
fn sigterm_lets_requests_finish_and_takes_no_more() {
    let (voice, served) = held("--samples 1");
    let waiting = ["1", "2"].map(|text| later(&served, saying(text, json!({}))));
    until(|| served.metric("queued") == 2.0);
    served.terminate();
    until(|| TcpStream::connect(&served.address).is_err());
    voice.released.store(true, SeqCst);
    assert_eq!(waiting.map(|one| one.join().unwrap().status), [200; 2]);
    served.ended();
}

#[test]
fn a_voice_that_is_down_is_a_bad_gateway() {
    let voice = server(|_| mock::Reply::status(400));
    let served = Served::start(&trained(), &format!("--voice {}", voice.url("")));
    served.say("1", json!({})).refused(502, "voice_unavailable");
    served.say(AT_RISK, json!({})).referral();
}
