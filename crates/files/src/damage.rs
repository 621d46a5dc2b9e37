//! A seeded property test for any reader of files.

use std::fmt::Display;
use std::path::Path;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// What the formats' syntax is made of, and what trips parsers up.
const PIECES: &[&[u8]] = &[
    b"",
    b"\"",
    b",",
    b"\t",
    b"\n",
    b"\r",
    b"{",
    b"]",
    b"null",
    b"-1",
    b"1e999",
    b"99999999999999999999",
    b"\0",
    b"\xff",
    b"\xef\xbb\xbf",
    "é😢".as_bytes(),
];

/// Writes `cases` damaged copies of `valid` to `path`, and has `read` read each. It may succeed, or
/// fail with a message that names the file or its folder. It may not panic.
pub fn is_survived<T, E: Display>(
    path: &Path,
    valid: &[u8],
    cases: u32,
    read: impl Fn() -> Result<T, E>,
) {
    let attempt = |bytes: &[u8]| {
        crate::atomic::make_parent(path)
            .and_then(|_| std::fs::write(path, bytes))
            .expect("the test's folder is writable");
        read().map_err(|error| format!("{error:#}"))
    };
    let name = path
        .parent()
        .and_then(Path::file_name)
        .expect("it is in a folder")
        .to_string_lossy();
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(13),
        failure_persistence: None,
        ..Config::default()
    };
    let edits = vec(
        (
            any::<Index>(),
            select(&[0, 1, 7, usize::MAX][..]),
            select(PIECES),
        ),
        1..4,
    );
    let outcome = TestRunner::new(config).run(&edits, |edits| {
        let mut bytes = valid.to_vec();
        for (place, removed, piece) in edits {
            let start = place.index(bytes.len() + 1);
            bytes.splice(
                start..bytes.len().min(start.saturating_add(removed)),
                piece.iter().copied(),
            );
        }
        if let Err(message) = attempt(&bytes) {
            prop_assert!(
                message.contains(&*name) && !message.contains('\n'),
                "{message}"
            );
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    attempt(valid).unwrap_or_else(|message| panic!("the undamaged file is refused: {message}"));
}
