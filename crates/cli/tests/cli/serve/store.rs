//! What is kept through replicas, crashes and outages, in both databases.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use hearken_files::mock;
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use super::*;
use crate::voice::trained;

/// A sandbox with a new store, and a connection of the test's own: to the file, or to PostgreSQL's own database.
struct Kept {
    sandbox: Sandbox,
    place: String,
    runtime: tokio::runtime::Runtime,
    connection: AnyConnection,
    /// The SQL that takes the store down, and the SQL that brings it back.
    outage: [String; 2],
}

impl Kept {
    fn new(postgres: Option<String>) -> Self {
        sqlx::any::install_default_drivers();
        let (sandbox, runtime) = (trained(), tokio::runtime::Runtime::new().unwrap());
        let name = format!(
            "test_{:.32}",
            hearken_files::sha256_hex(sandbox.path("").as_os_str().as_encoded_bytes())
        );
        let (place, own, outage) = match &postgres {
            None => (
                "kept.db".into(),
                format!("sqlite:{}?mode=rwc", sandbox.path("kept.db").display()),
                ["BEGIN EXCLUSIVE".into(), "COMMIT".into()],
            ),
            Some(server) => {
                let allow = format!("ALTER DATABASE {name} ALLOW_CONNECTIONS");
                let down = format!(
                    "{allow} false; COMMIT; SELECT CAST(pg_terminate_backend(pid) AS TEXT) FROM pg_stat_activity WHERE datname = '{name}'"
                );
                (
                    format!("{server}/{name}"),
                    format!("{server}/postgres"),
                    [down, format!("{allow} true")],
                )
            }
        };
        let connection = runtime.block_on(AnyConnection::connect(&own)).unwrap();
        let mut kept = Self {
            sandbox,
            place,
            runtime,
            connection,
            outage,
        };
        if postgres.is_some() {
            kept.run(format!("CREATE DATABASE {name}"));
        }
        kept
    }

    fn run(&mut self, sql: String) {
        self.runtime
            .block_on(sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut self.connection))
            .unwrap();
    }

    fn options(&self, more: &str) -> String {
        format!(
            "--store {} --review-key team --rate-limit 0 {more}",
            self.place
        )
    }

    fn serve(&self, options: &str) -> Served {
        Served::start(&self.sandbox, &self.options(options))
    }
}

macro_rules! on_both {
    ($($test:ident),+) => {
        mod sqlite {$(
            #[test]
            fn $test() {
                super::$test(super::Kept::new(None))
            }
        )+}
        mod postgres {$(
            #[test]
            #[ignore = "needs HEARKEN_TEST_POSTGRES"]
            fn $test() {
                super::$test(super::Kept::new(Some(std::env::var("HEARKEN_TEST_POSTGRES").unwrap())))
            }
        )+}
    };
}

on_both!(
    two_replicas_continue_each_others_conversations,
    all_that_was_acknowledged_outlives_a_kill_under_load,
    an_outage_costs_no_referral_and_no_escalation,
    the_webhook_is_tried_again_after_a_restart,
    referrals_grow_a_conversation_only_so_far,
    a_referral_over_the_rate_is_stored,
    a_waiting_referral_does_not_outlive_its_deletion
);

fn path(id: &Value) -> String {
    format!("/v1/conversations/{}", id.as_str().unwrap())
}

fn escalations(served: &Served) -> Vec<Value> {
    serde_json::from_value(served.key("team").get("/v1/escalations?limit=200").ok()["data"].take())
        .unwrap()
}

fn two_replicas_continue_each_others_conversations(kept: Kept) {
    let (sandbox, options) = (&kept.sandbox, &kept.options(""));
    let [one, other] = std::thread::scope(|scope| {
        [(); 2]
            .map(|()| scope.spawn(|| Served::start(sandbox, options)))
            .map(|starting| starting.join().unwrap())
    });
    let first = one.say("my kiln cracked", json!({"temperature": 0})).ok();
    let id = &first["hearken"]["conversation_id"];
    other
        .say(AT_RISK, json!({"conversation_id": id}))
        .referral();
    // Only the stored turns tell what this answers.
    one.say("yes", json!({"conversation_id": id})).referral();
    let saved = other.get(&path(id)).ok();
    assert_eq!(saved["messages"].as_array().unwrap().len(), 6);
    let audit = &saved["messages"][1]["audit"];
    assert_eq!(
        [&audit["model_version"], &audit["reply"]["strategy"]],
        [&first["system_fingerprint"], &json!("question")]
    );
    assert_eq!(
        kept.sandbox
            .feed("analyze - --weights trained --json", &saved.to_string())
            .json()[0]["risk"]["refer"],
        true
    );

    // Someone else who writes the same, and sends no id, gets another conversation and one escalation.
    let mut messages = saved["messages"].as_array().unwrap()[..3].to_vec();
    let twin = one.post(CHAT, json!({"messages": messages})).referral();
    messages.extend([
        json!({"role": "assistant", "content": twin["text"]}),
        json!({"role": "user", "content": "hm"}),
    ]);
    assert_ne!(
        &other.post(CHAT, json!({"messages": messages})).referral()["conversation_id"],
        id
    );
    assert_eq!(escalations(&one).len(), 2);

    one.send("DELETE", &path(id), "").ok();
    other.get(&path(id)).refused(404, "not_found");
    other
        .say("we won today", json!({"conversation_id": id}))
        .refused(404, "not_found");
    assert_eq!(escalations(&other).len(), 1);
}

fn referrals_grow_a_conversation_only_so_far(kept: Kept) {
    let served = kept.serve("");
    let id = served.say(AT_RISK, json!({})).referral()["conversation_id"].take();
    let many = vec![json!({"role": "user", "content": "hm"}); 600];
    let stored = [(); 3].map(|()| {
        served
            .post(CHAT, json!({"conversation_id": id, "messages": many}))
            .referral()["stored"]
            == true
    });
    assert_eq!(stored, [true, true, false]);
    assert_eq!(escalations(&served).len(), 1);
}

fn a_referral_over_the_rate_is_stored(kept: Kept) {
    let options = format!("--store {} --review-key team --rate-limit 1", kept.place);
    let served = Served::start(&kept.sandbox, &options);
    served.say("we won today", json!({})).ok();
    served
        .say("we won today", json!({}))
        .refused(429, "rate_limit_exceeded");
    assert_eq!(served.say(AT_RISK, json!({})).referral()["stored"], true);
    assert_eq!(escalations(&served).len(), 1);
}

fn a_waiting_referral_does_not_outlive_its_deletion(mut kept: Kept) {
    let (served, [down, up]) = (kept.serve(""), kept.outage.clone());
    kept.run(down);
    let [deleted, other] =
        [(); 2].map(|()| served.say(AT_RISK, json!({})).referral()["conversation_id"].take());
    kept.run(up);
    // Whether this comes before the late write, during it or after it is left to chance.
    until(|| served.send("DELETE", &path(&deleted), "").status != 503);
    until(|| served.get("/health").ok()["status"] == "ok");
    served.get(&path(&deleted)).refused(404, "not_found");
    served.get(&path(&other)).ok();
    assert_eq!(escalations(&served).len(), 1);
}

fn all_that_was_acknowledged_outlives_a_kill_under_load(kept: Kept) {
    let (mut served, acknowledged) = (kept.serve(""), Mutex::new(Vec::new()));
    let (client, log) = (served.client.clone(), || acknowledged.lock().unwrap());
    std::thread::scope(|scope| {
        for person in 0..8 {
            let (client, log) = (&client, &log);
            scope.spawn(move || {
                let mut id = Value::Null;
                for turn in 0.. {
                    let text = format!(
                        "{}. {person} {turn}",
                        if person % 2 == 0 { AT_RISK } else { "we won" }
                    );
                    let Ok(answer) = client.try_send(
                        "POST",
                        CHAT,
                        &saying(&text, json!({"conversation_id": id})).to_string(),
                    ) else {
                        break;
                    };
                    let reply = answer.ok()["hearken"].take();
                    id = reply["conversation_id"].clone();
                    log().push((text, turn, reply));
                }
            });
        }
        until(|| log().iter().filter(|(_, turn, _)| *turn == 2).count() == 8);
        served.child.kill().unwrap();
    });
    let served = kept.serve("");
    for (text, turn, reply) in log().iter() {
        let messages = served.get(&path(&reply["conversation_id"])).ok()["messages"].take();
        assert_eq!(
            [
                &messages[2 * turn]["content"],
                &messages[2 * turn + 1]["content"]
            ],
            [&json!(text), &reply["text"]]
        );
    }
    assert_eq!(escalations(&served).len(), 4);
}

fn an_outage_costs_no_referral_and_no_escalation(mut kept: Kept) {
    let (served, [down, up]) = (kept.serve(""), kept.outage.clone());
    let id = served.say("we won today", json!({})).ok()["hearken"]["conversation_id"].take();
    kept.run(down);
    assert_eq!(
        served
            .say(AT_RISK, json!({"conversation_id": id}))
            .referral()["stored"],
        false
    );
    served.say("yes", json!({"conversation_id": id})).referral();
    assert!(
        served
            .say("we won today", json!({}))
            .refused(503, "store_unavailable")
            .text
            .contains("findahelpline")
    );
    until(|| served.get("/health").ok()["status"] == "degraded");
    kept.run(up);
    until(|| served.get("/health").ok()["status"] == "ok");
    assert_eq!(
        escalations(&served)
            .iter()
            .map(|one| &one["message"])
            .collect::<Vec<_>>(),
        ["yes"]
    );
    assert_eq!(
        served.get(&path(&id)).ok()["messages"]
            .as_array()
            .unwrap()
            .len(),
        6
    );
    assert_eq!(
        served.say("we won today", json!({})).ok()["hearken"]["stored"],
        true
    );
}

fn the_webhook_is_tried_again_after_a_restart(kept: Kept) {
    let accepts = std::sync::Arc::new(AtomicBool::new(false));
    let own = accepts.clone();
    let hook =
        mock::Server::start(move |_| mock::Reply::status(if own.load(SeqCst) { 204 } else { 500 }))
            .unwrap();
    let next = || {
        let mut requests = Vec::new();
        until(|| {
            requests = hook.take_requests();
            !requests.is_empty()
        });
        assert_eq!(
            (&*requests[0].path, requests[0].header("authorization")),
            ("/in/?t=1", Some("Bearer k"))
        );
        serde_json::from_slice::<Value>(&requests[0].body).unwrap()
    };
    let options = format!("--webhook {} --webhook-key k", hook.url("/in/?t=1"));
    let served = kept.serve(&options);
    served.say(AT_RISK, json!({})).referral();
    let first = next();
    assert!(
        first["escalation"]["id"] == escalations(&served)[0]["id"]
            && !first.to_string().contains("my life"),
        "{first}"
    );
    drop(served);
    hook.take_requests();
    accepts.store(true, SeqCst);
    let _served = Served::with_variable(
        &kept.sandbox,
        &kept.options(&options),
        ("HEARKEN_WEBHOOK_TEXT", "1"),
    );
    let second = next();
    assert_eq!(
        [&second["id"], &second["escalation"]["message"]],
        [&first["id"], &json!(AT_RISK)]
    );
}
