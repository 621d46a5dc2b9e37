//! `hearken score`, `eval` and `data`

use hearken_files::mock::{Reply, Server};
use serde_json::{Value, json};

use crate::sandbox::{Outcome, Sandbox, finish};

#[test]
fn score_prints_the_figures_that_apply() {
    let row = json!({"id": "a", "reply": "Go on, please.", "reference": "Go on."});
    let scores = Sandbox::new()
        .feed("score - --json", &row.to_string())
        .json()
        .remove(0);
    // 3 of 5 tokens are in the reference, and all 3 of the reference are in the reply.
    let rouge = 100.0 * 2.44 * 0.6 / (1.0 + 1.44 * 0.6);
    assert!((scores["rouge_l"].as_f64().unwrap() - rouge).abs() < 1e-9);
    assert!(scores.get("accuracy").is_none() && scores.get("bertscore").is_none());
}

#[test]
fn data_check_tells_missing_from_wrong() {
    let sandbox = Sandbox::new();
    let esconv = |outcome: Outcome| {
        serde_json::from_str::<Value>(&outcome.out).unwrap()["sets"][0]["status"].clone()
    };
    assert_eq!(
        esconv(sandbox.run("data check --json --data sets").succeeds()),
        "missing"
    );
    std::fs::create_dir_all(sandbox.path("sets/esconv")).unwrap();
    sandbox.write("sets/esconv/ESConv.json", "[{");
    let outcome = sandbox.run("data check --json --data sets");
    outcome.fails(1, &["sets"]);
    assert_eq!(esconv(outcome), "unreadable");
}

#[test]
fn a_failed_fetch_leaves_no_file() {
    let (sandbox, mirror) = (
        Sandbox::new(),
        Server::start(|_| Reply::status(404)).unwrap(),
    );
    sandbox
        .run(&format!(
            "data fetch esconv --data sets --mirror {}",
            mirror.url("")
        ))
        .fails(1, &["esconv"]);
    assert!(!sandbox.path("sets/esconv/ESConv.json").exists());
}

#[test]
#[ignore = "needs HEARKEN_DATA"]
fn eval_writes_rows_that_score_the_same() {
    let sandbox = Sandbox::trained();
    for (task, has_strategies) in [("liu", true), ("green", true), ("ed", false)] {
        let mut command = sandbox.command(&format!(
            "eval {task} --split valid --limit 20 --weights trained --out rows.jsonl --json"
        ));
        let data = std::env::var_os("HEARKEN_DATA").unwrap();
        let mut scores = finish(command.env("HEARKEN_DATA", data), "")
            .json()
            .remove(0);
        assert_eq!(
            (&scores["n"], scores.get("accuracy").is_some()),
            (&json!(20), has_strategies)
        );
        let figures = scores.as_object_mut().unwrap();
        for key in ["ppl_given_strategy", "accuracy_top2", "accuracy_top3"] {
            assert_eq!(figures.remove(key).is_some(), has_strategies);
        }
        for key in ["sorry_to_hear", "sorry_at_good_news"] {
            assert_eq!(figures.remove(key).is_some(), !has_strategies);
        }
        assert!(figures.remove("ppl").is_some() && figures.remove("nats_per_word").is_some());
        assert_eq!(scores, sandbox.run("score rows.jsonl --json").json()[0]);
    }
}

#[test]
fn completions_know_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Sandbox::new()
            .run(&format!("completions {shell}"))
            .succeeds()
            .out;
        assert!(
            script.contains("suggest") && script.contains("review-key"),
            "{shell}"
        );
    }
}

#[test]
fn score_can_keep_just_the_later_turns() {
    let sandbox = Sandbox::new();
    let rows = [2, 4, 10]
        .map(|turn| format!(r#"{{"id": "hit:0_conv:1:{turn}", "reply": "a", "reference": "b"}}"#));
    sandbox
        .feed("score - --multi-turn --out later.jsonl", &rows.join("\n"))
        .succeeds();
    assert_eq!(sandbox.run("score later.jsonl --json").json()[0]["n"], 2);
}
