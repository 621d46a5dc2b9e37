//! The generated schema against real answers.

use super::*;
use crate::voice::trained;

/// The schemas that `schema` is made of, for a value that is not null.
fn parts<'a>(root: &'a Value, schema: &'a Value) -> Vec<&'a Value> {
    if let Some(path) = schema["$ref"].as_str() {
        return parts(root, root.pointer(&path[1..]).unwrap());
    }
    match schema["allOf"].as_array().or(schema["oneOf"].as_array()) {
        Some(all) => all.iter().flat_map(|one| parts(root, one)).collect(),
        None => vec![schema],
    }
}

/// Each value has a type that is declared for it, and each object just the declared keys.
fn check(root: &Value, schema: &Value, value: &Value, path: &str) {
    let parts = parts(root, schema);
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    assert!(
        parts
            .iter()
            .any(|part| part["type"].to_string().contains(kind)),
        "{path} is {kind}"
    );
    for item in value.as_array().into_iter().flatten() {
        check(root, &parts[0]["items"], item, path);
    }
    if let Some(object) = value.as_object() {
        let declared: serde_json::Map<_, _> = parts
            .iter()
            .filter_map(|part| part["properties"].as_object().cloned())
            .flatten()
            .collect();
        assert_eq!(
            declared.keys().collect::<std::collections::BTreeSet<_>>(),
            object.keys().collect(),
            "{path}"
        );
        object
            .iter()
            .for_each(|(key, value)| check(root, &declared[key], value, &format!("{path}.{key}")));
    }
}

#[test]
fn answers_have_the_form_that_is_published() {
    let sandbox = trained();
    let served = Served::start(&sandbox, "--store kept.db --review-key team");
    let root = served.get("/openapi.json").ok();
    let call = |method: &str, route: &str, id: &Value, body: Value| {
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        let answer = served.key("team").send(
            &method.to_uppercase(),
            &route.replace("{id}", id.as_str().unwrap_or_default()),
            &body,
        );
        let responses = &root["paths"][route][method]["responses"];
        let response = responses
            .get(answer.status.to_string())
            .unwrap_or(&responses["default"]);
        check(
            &root,
            &response["content"]["application/json"]["schema"],
            &answer.json,
            route,
        );
        answer.json
    };
    let none = Value::Null;
    let id = call("post", "/v1/conversations", &none, Value::Null)["id"].take();
    for text in ["my kiln cracked", "we won today", AT_RISK] {
        call(
            "post",
            CHAT,
            &none,
            saying(
                text,
                json!({"conversation_id": id, "n": 3, "country": "US"}),
            ),
        );
        call(
            "post",
            "/v1/suggest",
            &none,
            json!({"transcript": format!("A: my kiln\nB: what\nA: {text}"), "draft": "well done"}),
        );
        call("post", "/v1/analyze", &none, saying(text, json!({})));
    }
    call("post", CHAT, &none, json!({}));
    for route in [
        "/health",
        "/v1/about",
        "/v1/helplines",
        "/v1/models",
        "/v1/referrals",
        "/v1/conversations/{id}",
    ] {
        call("get", route, &id, Value::Null);
    }
    let escalation = call("get", "/v1/escalations", &none, Value::Null)["data"][0]["id"].take();
    call(
        "patch",
        "/v1/escalations/{id}",
        &escalation,
        json!({"status": "closed", "note": "Rang."}),
    );
    assert_eq!(
        call("delete", "/v1/conversations/{id}", &id, Value::Null)["deleted"],
        true
    );
}
