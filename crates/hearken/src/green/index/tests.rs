//! The reply library.

use std::collections::HashSet;

use hearken_dialogue::{Emotion, Strategy};

use super::library;

#[test]
fn the_library_is_large_whole_and_varied() {
    let rows = library().unwrap();
    assert!(rows.len() >= 1200);
    for row in &rows {
        assert!(row.seeker.is_some() && row.stressor.is_some(), "{row:?}");
        assert!(
            row.feeling.as_deref().unwrap().parse::<Emotion>().is_ok(),
            "{row:?}"
        );
        assert!(
            row.strategy
                .is_some_and(|strategy| strategy != Strategy::SelfDisclosure),
            "{row:?}"
        );
        assert!(row.reply.split(' ').count() <= 40, "{row:?}");
    }
    assert_eq!(
        rows.iter()
            .map(|row| &row.reply)
            .collect::<HashSet<_>>()
            .len(),
        rows.len()
    );
    let openings: HashSet<Vec<_>> = rows
        .iter()
        .map(|row| row.reply.split(' ').take(3).collect())
        .collect();
    assert!(openings.len() > rows.len() * 3 / 4, "{}", openings.len());
}
