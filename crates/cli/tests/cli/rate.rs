//! `hearken rate`

use std::fs;

use serde_json::json;

use crate::sandbox::Sandbox;

const SHEET: &str = "rate sheet a.jsonl b.jsonl --contexts talks.jsonl --out";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let lines = |line: &dyn Fn(usize) -> serde_json::Value| {
        (0..10)
            .map(|id| format!("{}\n", line(id)))
            .collect::<String>()
    };
    sandbox.write(
        "a.jsonl",
        lines(&|id| json!({"id": id.to_string(), "reply": "warm", "reference": ""})),
    );
    sandbox.write("b.jsonl", lines(&|id| json!({"id": id, "text": "=1+1"})));
    sandbox.write(
        "talks.jsonl",
        lines(&|id| json!({"id": id, "messages": [{"role": "user", "content": "é"}]})),
    );
    sandbox
}

/// Writes a sheet, and fills it in as a rater who gives each row these blanks, by whether A came first.
fn rate(
    sandbox: &Sandbox,
    name: &str,
    options: &str,
    blanks: impl Fn(bool) -> &'static str,
) -> Vec<bool> {
    sandbox.run(&format!("{SHEET} {name}{options}")).succeeds();
    let sheet = fs::read_to_string(sandbox.path(name)).unwrap();
    let (headings, rows) = sheet.split_once('\n').unwrap();
    assert!(
        rows.lines()
            .all(|row| row.contains(",seeker: é,") && row.contains(",'=1+1,"))
    );
    let firsts: Vec<_> = rows.lines().map(|row| row.contains("é,warm")).collect();
    let filled = rows
        .lines()
        .zip(&firsts)
        .map(|(row, &first)| format!("\r\n{},{}", row.trim_end_matches(','), blanks(first)));
    sandbox.write(name, headings.to_owned() + &filled.collect::<String>());
    firsts
}

#[test]
fn votes_find_their_systems_in_either_order() {
    let sandbox = sandbox();
    // They prefer A's fluency, and the first reply's relevance.
    let rater = |first| {
        if first {
            "1,1,Tie,,,5,,,,2"
        } else {
            "2.0,1,tie,,,2.0,,,,5"
        }
    };
    let (one, other) = (
        rate(&sandbox, "one.csv", "", rater),
        rate(&sandbox, "other.csv", " --swap", rater),
    );
    assert!(
        one.iter().filter(|&&first| first).count() == 5
            && one.iter().zip(other).all(|(&one, other)| one != other)
    );
    let found = sandbox
        .run("rate tally one.csv other.csv --json")
        .json()
        .remove(0);
    let (choices, fluency) = (&found["choices"], &found["choices"]["fluency"]);
    assert_eq!(
        [
            &fluency["win"],
            &choices["relevance"]["win"],
            &choices["empathy"]["tie"]
        ],
        [100.0, 50.0, 100.0]
    );
    assert!(
        fluency["pairs_won"] == 10 && (fluency["p"].as_f64().unwrap() - 2.0 / 1024.0).abs() < 1e-9
    );
    assert_eq!(
        [&choices["relevance"]["p"], &choices["relevance"]["kappa"]],
        [1.0, -1.0]
    );
    assert_eq!(
        found["ratings"],
        json!({"empathy": {"a": 5.0, "b": 2.0, "kappa": 1.0}})
    );
    assert!(choices.get("overall").is_none());
}

#[test]
fn no_sheet_is_overwritten_and_no_bad_cell_is_counted() {
    let sandbox = sandbox();
    rate(&sandbox, "one.csv", "", |_| "1,,,,,6");
    sandbox
        .run(&format!("{SHEET} one.csv"))
        .fails(1, &["one.csv", "exists"]);
    sandbox
        .run("rate tally one.csv")
        .fails(1, &["one.csv: row 2", "empathy of reply 1"]);
    sandbox.run(&format!("{SHEET} blank.csv")).succeeds();
    sandbox.run("rate tally blank.csv").fails(1, &["filled in"]);
    sandbox
        .run("rate tally lessons.csv")
        .fails(1, &["lessons.csv", "not a sheet"]);
}
