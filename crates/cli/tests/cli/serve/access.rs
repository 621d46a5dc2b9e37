//! Keys, hosts, origins and the rate.

use super::*;
use crate::voice::trained;

#[test]
fn unsafe_settings_are_refused_before_anything_loads() {
    let sandbox = Sandbox::new();
    for (options, code, cause) in [
        ("--host 0.0.0.0", 2, "needs --api-key"),
        ("--api-key same --review-key same", 2, "has to differ"),
        ("--api-key=", 2, "--api-key has to be"),
        ("--allow-origin *", 2, "is no origin"),
        ("--store mysql://h/d", 2, "postgres://"),
        ("--store a.db --webhook nowhere", 2, "--webhook needs"),
        ("--store lessons.csv", 1, "not a database"),
        ("--store no/such/folder.db", 1, "no/such/folder.db"),
    ] {
        sandbox
            .run(&format!("serve --port 0 {options}"))
            .fails(code, &[cause]);
    }
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    sandbox
        .run(&format!(
            "serve --port {}",
            taken.local_addr().unwrap().port()
        ))
        .fails(1, &["cannot listen on"]);
}

#[test]
fn each_key_opens_only_its_own_routes() {
    let sandbox = trained();
    let served = Served::start(&sandbox, "--api-key user --review-key team --store kept.db");
    let schema = served.get("/openapi.json").ok();
    let mut guarded = 0;
    for (path, methods) in schema["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            let opens = ["", "user", "team"].map(|key| {
                served
                    .key(key)
                    .send(&method.to_uppercase(), &path.replace("{id}", "x"), "")
                    .status
                    != 401
            });
            let expected = match path.as_str() {
                "/health" | "/v1/about" | "/v1/helplines" => [true; 3],
                _ if path.contains("escalations") || path.contains("referrals") => {
                    [false, false, true]
                }
                _ => [false, true, false],
            };
            assert_eq!(opens, expected, "{method} {path}");
            guarded += usize::from(!opens[0]);
        }
    }
    assert_eq!(guarded, 13);
    served
        .key("user")
        .get("/v1/conversations")
        .refused(405, "method_not_allowed");
    Served::start(&sandbox, "--store kept.db")
        .get("/v1/escalations")
        .refused(403, "forbidden");
}

#[test]
fn another_site_is_refused_unless_it_is_allowed() {
    let served = Served::start(&trained(), "--allow-origin https://app.example");
    served
        .with("host", "other.example")
        .get("/")
        .refused(403, "forbidden");
    served
        .with("origin", "https://other.example")
        .say("we won today", json!({}))
        .refused(403, "forbidden");
    let preflight = served
        .with("origin", "https://app.example")
        .with("access-control-request-method", "POST")
        .send("OPTIONS", CHAT, "");
    assert_eq!(
        preflight.headers["access-control-allow-origin"],
        "https://app.example"
    );
    assert!(
        served.get("/").headers["content-security-policy"]
            .to_str()
            .unwrap()
            .starts_with("default-src 'self';")
    );
}

#[test]
fn a_caller_over_the_rate_gets_only_referrals() {
    let served = Served::start(&trained(), "--rate-limit 1");
    let refusal = (0..20)
        .map(|_| served.say("we won today", json!({})))
        .find(|answer| answer.status != 200);
    let wait = refusal.unwrap().refused(429, "rate_limit_exceeded").headers["retry-after"].clone();
    assert!((1..=61).contains(&wait.to_str().unwrap().parse().unwrap()));
    served
        .say(&format!("{AT_RISK}. {}", "kiln ".repeat(2000)), json!({}))
        .referral();
}
