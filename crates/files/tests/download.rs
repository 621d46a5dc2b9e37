//! The downloader against a server on loopback.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use hearken_files::mock::{Reply, Request, Server};
use hearken_files::{Downloader, Expected, sha256_hex};

const BODY: &[u8] = b"0123456789abcdefghij";

struct Case {
    server: Server,
    dir: tempfile::TempDir,
}

impl Case {
    /// `answer` also gets the number of earlier requests.
    fn new(answer: impl Fn(usize, &Request) -> Reply + Send + Sync + 'static) -> Self {
        let count = AtomicUsize::new(0);
        let server = Server::start(move |r| answer(count.fetch_add(1, Ordering::SeqCst), r));
        Self {
            server: server.unwrap(),
            dir: tempfile::tempdir().unwrap(),
        }
    }

    fn get(&self, expected: &Expected) -> Result<Vec<u8>, String> {
        let path = self.dir.path().join("file");
        let result = Downloader::with_timing(Duration::from_secs(1), Duration::ZERO).download(
            &self.server.url("/file"),
            &path,
            expected,
        );
        assert_eq!(path.exists(), result.is_ok());
        result.map_err(|error| error.to_string())?;
        Ok(fs::read(path).unwrap())
    }

    fn ranges(&self) -> Vec<String> {
        let range = |r: &Request| r.header("range").unwrap_or("all").to_owned();
        self.server.take_requests().iter().map(range).collect()
    }

    fn files(&self) -> usize {
        fs::read_dir(self.dir.path()).unwrap().count()
    }
}

fn known() -> Expected {
    Expected {
        size: Some(20),
        sha256: Some(sha256_hex(BODY)),
    }
}

#[test]
fn resumes_for_as_long_as_each_try_brings_something() {
    let case = Case::new(|_, r| Reply::file(r, BODY).cut_after(3));
    assert_eq!(case.get(&Expected::default()).unwrap(), BODY);
    let ranges = case.ranges();
    assert_eq!(ranges[..3], ["all", "bytes=3-", "bytes=6-"]);
    assert_eq!(ranges.len(), 7);
    assert!(cfg!(not(unix)) || case.files() == 1);
}

#[test]
fn gives_up_with_advice_and_a_later_call_resumes() {
    let case = Case::new(|n, r| match n {
        0 => Reply::file(r, BODY).cut_after(8),
        1..4 => Reply::file(r, BODY).cut_after(0),
        _ => Reply::file(r, BODY),
    });
    assert_eq!(
        case.get(&known()).unwrap_err(),
        format!(
            "cannot download {}: the connection was cut; \
             check your connection or proxy, then run the command again to resume",
            case.server.url("/file")
        )
    );
    assert_eq!(case.ranges().len(), 4);
    assert_eq!(case.get(&known()).unwrap(), BODY);
    assert_eq!(case.ranges(), ["bytes=8-"]);
}

#[test]
fn starts_over_if_the_file_changed_or_the_server_ignores_ranges() {
    let changed = Case::new(|n, r| match n {
        0 => Reply::file(r, b"an older version").cut_after(8),
        _ => Reply::file(r, BODY),
    });
    assert_eq!(changed.get(&Expected::default()).unwrap(), BODY);
    for (expected, second) in [(known(), "bytes=8-"), (Expected::default(), "all")] {
        let plain = Case::new(|n, _| Reply::whole(BODY).cut_after(8 + 99 * n));
        assert_eq!(plain.get(&expected).unwrap(), BODY);
        assert_eq!(plain.ranges(), ["all", second]);
    }
}

#[test]
fn a_leftover_part_is_used_only_if_it_is_right() {
    let parts: [(&[u8], usize); 4] = [(BODY, 1), (b"bad", 2), (&[0; 20], 2), (&[0; 30], 2)];
    for (part, requests) in parts {
        let case = Case::new(|_, r| Reply::file(r, BODY));
        fs::write(case.dir.path().join("file.incomplete"), part).unwrap();
        assert_eq!(case.get(&known()).unwrap(), BODY);
        assert_eq!(case.ranges().len(), requests);
    }
}

#[test]
fn wrong_content_is_discarded() {
    let bodies: [(&[u8], &str); 3] = [
        (&[0; 20], "its SHA-256 is de47c9b2"),
        (&[0; 5], "it has 5 of 20 bytes"),
        (&[0; 25], "it is longer than 20 bytes"),
    ];
    for (body, cause) in bodies {
        let case = Case::new(move |_, r| Reply::file(r, body));
        let message = case.get(&known()).unwrap_err();
        assert!(message.contains(cause), "{message}");
        assert!(cfg!(not(unix)) || case.files() == 0);
    }
}

#[test]
fn only_passing_statuses_are_retried() {
    for (status, requests) in [(404, 1), (403, 1), (429, 4), (503, 4)] {
        let case = Case::new(move |_, _| Reply::status(status));
        let message = case.get(&known()).unwrap_err();
        assert!(message.contains(&format!("answered {status}")), "{message}");
        assert_eq!(case.ranges().len(), requests);
    }
}

#[test]
fn a_stall_is_cut_short_but_a_slow_transfer_is_not() {
    let case = Case::new(|n, r| match n {
        0 => Reply::file(r, BODY).stall_after(5),
        _ => Reply::file(r, BODY).drip(Duration::from_millis(100)),
    });
    assert_eq!(case.get(&known()).unwrap(), BODY);
    assert_eq!(case.ranges(), ["all", "bytes=5-"]);
}

#[test]
fn simultaneous_downloads_share_one_transfer() {
    let case = Case::new(|_, r| Reply::file(r, BODY).drip(Duration::from_millis(10)));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(case.get(&known()).unwrap(), BODY));
        }
    });
    assert_eq!(case.ranges(), ["all"]);
}

#[test]
fn redirect_loops_and_bad_addresses_are_errors() {
    let case = Case::new(|_, _| Reply::status(302).header("location", "/file"));
    assert!(
        case.get(&known())
            .unwrap_err()
            .contains("too many redirects")
    );
    for url in ["", "/no/scheme", "not an address"] {
        let result = Downloader::default().download(url, &case.dir.path().join("f"), &known());
        assert!(result.unwrap_err().to_string().contains("not a valid http"));
    }
}
