//! The hub's cache against servers on loopback that redirect as the hub does.

use std::fs;
use std::time::Duration;

use hearken_files::hub::{Hub, MODEL_FILES};
use hearken_files::mock::{Reply, Server};
use hearken_files::{Downloader, sha256_hex};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const WEIGHTS: &[u8] = b"pretend weights";

struct Case {
    hub: Hub,
    origin: Server,
    cdn: Server,
    cache: tempfile::TempDir,
}

/// A hub that has `acme/tiny`, once called `tiny`, and whose CDN sends `served` as its weights.
fn case(served: &'static [u8]) -> Case {
    let cdn = Server::start(move |r| Reply::file(r, served).cut_after(10)).unwrap();
    let signed = cdn.url("/signed?key=1");
    let origin = Server::start(move |request| {
        let redirect = |to: &str| Reply::status(307).header("location", to);
        match request.path.split('/').skip(1).collect::<Vec<_>>()[..] {
            ["tiny", ..] => redirect(&format!("/acme{}", request.path)),
            ["acme", "tiny", "resolve", _, "model.safetensors"] => redirect(&signed)
                .header("x-repo-commit", COMMIT)
                .header("x-linked-etag", &format!("\"{}\"", sha256_hex(WEIGHTS)))
                .header("x-linked-size", "15"),
            ["acme", "bare", "resolve", _, "model.safetensors"] => Reply::status(404),
            ["acme", "tiny" | "bare", "resolve", _, file] => redirect(&format!("/small/{file}"))
                .header("x-repo-commit", COMMIT)
                .header("x-linked-etag", &format!("W/\"tag-{file}\"")),
            ["acme", "odd", ..] => Reply::file(request, b"{}").header("x-repo-commit", "../up"),
            ["small", file] => Reply::file(request, file.as_bytes()),
            _ => Reply::status(401),
        }
    })
    .unwrap();
    let cache = tempfile::tempdir().unwrap();
    let downloader = Downloader::with_timing(Duration::from_secs(10), Duration::ZERO);
    Case {
        hub: Hub::new(&origin.url("/"), cache.path(), downloader),
        origin,
        cdn,
        cache,
    }
}

#[test]
fn downloads_into_the_usual_layout_and_then_asks_nothing() {
    let case = case(WEIGHTS);
    let folder = case.hub.model_folder("acme/tiny").unwrap();
    let root = case.cache.path().join("models--acme--tiny");
    assert_eq!(folder, root.join("snapshots").join(COMMIT));
    assert_eq!(fs::read_to_string(root.join("refs/main")).unwrap(), COMMIT);
    let contents = MODEL_FILES.map(|file| fs::read(folder.join(file)).unwrap());
    assert_eq!(contents, [b"config.json", &b"tokenizer.json"[..], WEIGHTS]);
    if cfg!(unix) {
        let link = fs::read_link(folder.join("model.safetensors")).unwrap();
        assert_eq!(
            link.to_str().unwrap(),
            format!("../../blobs/{}", sha256_hex(WEIGHTS))
        );
        assert!(root.join("blobs/tag-config.json").is_file());
        assert_eq!(fs::read_dir(root.join("blobs")).unwrap().count(), 3);
    }

    case.origin.take_requests();
    assert_eq!(case.hub.model_folder("acme/tiny").unwrap(), folder);
    let offline = case.hub.offline(true);
    assert_eq!(offline.model_folder("acme/tiny").unwrap(), folder);
    assert_eq!(case.origin.take_requests().len(), 0);
}

#[test]
fn downloads_only_what_is_missing() {
    let case = case(WEIGHTS);
    let tokenizer = case
        .hub
        .model_folder("tiny")
        .unwrap()
        .join("tokenizer.json");
    fs::remove_file(tokenizer.canonicalize().unwrap()).unwrap();
    case.origin.take_requests();
    case.hub.model_folder("tiny").unwrap();
    assert_eq!(fs::read(tokenizer).unwrap(), b"tokenizer.json");
    let mut requests = case.origin.take_requests();
    requests.retain(|request| request.method == "GET");
    assert_eq!(requests.len(), 3);
    assert!(requests.iter().all(|r| r.path.ends_with("tokenizer.json")));
}

#[test]
fn the_token_goes_to_the_endpoint_alone() {
    let case = case(WEIGHTS);
    let hub = case.hub.with_token("sesame");
    hub.model_folder("acme/tiny").unwrap();
    for request in case.origin.take_requests() {
        assert_eq!(request.header("authorization"), Some("Bearer sesame"));
    }
    let requests = case.cdn.take_requests();
    let seen = requests
        .iter()
        .map(|r| (r.header("authorization"), r.header("range")));
    assert_eq!(
        Vec::from_iter(seen),
        [(None, None), (None, Some("bytes=10-"))]
    );
}

#[test]
fn weights_with_the_wrong_hash_are_never_cached() {
    let case = case(b"damaged weights");
    let message = case.hub.model_folder("acme/tiny").unwrap_err().to_string();
    assert!(
        message.contains("model.safetensors: its SHA-256"),
        "{message}"
    );
    assert!(case.hub.offline(true).model_folder("acme/tiny").is_err());
}

#[test]
fn unusable_models_are_explained_before_any_download() {
    let case = case(WEIGHTS);
    for (name, cause) in [
        ("acme/typo", "answered 401; check the folder or hub name"),
        (
            "acme/bare",
            "model.safetensors answered 404; choose a model",
        ),
        ("acme/odd", "lacks a model hub's commit"),
        ("../absent", "no such folder, and not a hub name"),
        ("a/b/c", "no such folder, and not a hub name"),
        ("", "no such folder, and not a hub name"),
    ] {
        let message = case.hub.model_folder(name).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(fs::read_dir(case.cache.path()).unwrap().count(), 0);

    case.origin.take_requests();
    let error = case.hub.offline(true).model_folder("tiny").unwrap_err();
    assert!(error.to_string().contains("unset HF_HUB_OFFLINE"));
    assert_eq!(case.origin.take_requests().len(), 0);
}

#[test]
fn a_local_folder_is_used_as_it_is() {
    let case = case(WEIGHTS);
    let folder = case.cache.path();
    let name = folder.to_str().unwrap();
    fs::write(folder.join("config.json"), "{}").unwrap();
    let message = case.hub.model_folder(name).unwrap_err().to_string();
    assert!(message.ends_with("the folder lacks tokenizer.json, model.safetensors"));
    for file in MODEL_FILES {
        fs::write(folder.join(file), "{}").unwrap();
    }
    assert_eq!(case.hub.model_folder(name).unwrap(), folder);
    assert_eq!(case.origin.take_requests().len(), 0);
}

#[test]
fn a_shipped_backbone_stays_at_its_commit_while_the_hub_has_it() {
    let pinned = "aadd2ab0ae0c8268c7c9693540e9904811f36177";
    for (has_it, expected) in [(true, pinned), (false, COMMIT)] {
        let origin = Server::start(move |request| {
            let is_old = request.path.contains(pinned);
            if is_old && !has_it {
                return Reply::status(404);
            }
            Reply::file(request, b"{}")
                .header("x-repo-commit", if is_old { pinned } else { COMMIT })
                .header("x-linked-etag", "tag")
        })
        .unwrap();
        let cache = tempfile::tempdir().unwrap();
        let downloader = Downloader::with_timing(Duration::from_secs(10), Duration::ZERO);
        let hub = Hub::new(&origin.url("/"), cache.path(), downloader);
        for hub in [hub.clone(), hub.offline(true)] {
            assert!(
                hub.model_folder("facebook/bart-base")
                    .unwrap()
                    .ends_with(expected)
            );
        }
    }
}
