//! The same tests on both databases. `HEARKEN_TEST_POSTGRES` is the address of a server, without a
//! database's name, on which they may make databases.

use hearken::RiskCategory::{self, Abuse, SelfHarm, Suicide, ThirdParty};
use hearken::Turn;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use super::*;
use crate::random_id;

/// In January 2026.
const TIME: i64 = 1_768_000_000;
const AWKWARD: &str = "'); DROP TABLE messages; -- \0 $1 \u{1f600}";

macro_rules! on_both {
    ($($test:ident),+) => {
        mod sqlite {$(
            #[tokio::test]
            async fn $test() {
                let folder = tempfile::tempdir().unwrap();
                super::$test(folder.path().join("a b?%41#.db").to_str().unwrap()).await
            }
        )+}
        mod postgres {$(
            #[tokio::test]
            #[ignore = "needs HEARKEN_TEST_POSTGRES"]
            async fn $test() {
                super::$test(&super::new_database().await).await
            }
        )+}
    };
}

on_both!(
    a_conversation_comes_back_whole_after_a_restart,
    exchanges_at_once_all_land_and_a_repeat_lands_once,
    the_queue_has_the_most_urgent_first,
    referrals_add_to_the_open_escalation_until_it_is_closed,
    an_escalation_follows_a_history_that_is_sent_again,
    deleting_leaves_only_the_counts,
    retention_spares_what_is_recent_or_awaits_review,
    an_announcement_goes_to_one_replica_until_it_is_accepted,
    a_newer_format_is_refused
);

async fn new_database() -> String {
    let (server, name) = (
        std::env::var("HEARKEN_TEST_POSTGRES").unwrap(),
        format!("test_{}", random_id()),
    );
    let mut connection = PgConnection::connect(&format!("{server}/postgres"))
        .await
        .unwrap();
    sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}")))
        .execute(&mut connection)
        .await
        .unwrap();
    format!("{server}/{name}")
}

fn exchange(conversation: &str, text: &str, time: i64) -> Exchange {
    let audit = Audit {
        completion_id: "c".into(),
        model_version: "v".into(),
        reply: serde_json::json!({"causes": [text]}),
    };
    let reply = SavedMessage {
        audit: Some(audit),
        ..SavedMessage::new(&Turn::supporter(text), time)
    };
    Exchange {
        id: random_id(),
        conversation_id: conversation.into(),
        time,
        messages: vec![SavedMessage::new(&Turn::seeker(text), time), reply],
        ..Exchange::default()
    }
}

fn referral(conversation: &str, category: RiskCategory, time: i64) -> Exchange {
    let alarm = Alarm {
        category,
        score: 0.5,
        country: None,
        message: format!("{conversation}{AWKWARD}"),
        danger: false,
        announce: true,
    };
    Exchange {
        alarm: Some(alarm),
        ..exchange(conversation, AWKWARD, time)
    }
}

async fn holding(place: &str, exchanges: &[Exchange]) -> Store {
    let store = Store::open(place).await.unwrap();
    for exchange in exchanges {
        store.add(exchange).await.unwrap();
    }
    store
}

async fn waiting(store: &Store) -> Vec<Escalation> {
    store.escalations(None, 0, 100).await.unwrap()
}

/// The first letter of each one's conversation.
fn letters(escalations: &[Escalation]) -> String {
    escalations.iter().map(|one| &one.message[..1]).collect()
}

async fn set(store: &Store, id: &str, status: Status) {
    store
        .review(
            id,
            &Note {
                created: TIME,
                status: Some(status),
                text: None,
            },
            None,
        )
        .await
        .unwrap();
}

async fn counts(store: &Store) -> Vec<String> {
    let all = store.referral_counts().await.unwrap().into_iter();
    all.map(|one| {
        format!(
            "{} {} {} {}",
            one.month, one.category, one.referrals, one.escalations
        )
    })
    .collect()
}

async fn a_conversation_comes_back_whole_after_a_restart(place: &str) {
    let mut long = exchange("a", "", TIME + 1);
    long.messages
        .extend((0..450).map(|number| SavedMessage::new(&Turn::seeker(number.to_string()), TIME)));
    let [first, other, second] = [
        exchange("a", AWKWARD, TIME),
        exchange("b", "other", TIME),
        long,
    ];
    holding(place, &[first.clone(), other, second.clone()])
        .await
        .close()
        .await;
    let store = holding(place, &[]).await;
    let saved = store.conversation("a").await.unwrap().unwrap();
    assert_eq!(
        (saved.created, saved.messages),
        (TIME, [first.messages, second.messages].concat())
    );
    assert!(store.conversation("c").await.unwrap().is_none());
}

async fn exchanges_at_once_all_land_and_a_repeat_lands_once(place: &str) {
    let replicas = [holding(place, &[]).await, holding(place, &[]).await];
    let mut writes = tokio::task::JoinSet::new();
    for number in 0..5 {
        let one = Exchange {
            alarm: referral("a", Abuse, TIME).alarm,
            ..exchange("a", &number.to_string(), TIME)
        };
        for (store, one) in replicas.clone().into_iter().zip([one.clone(), one]) {
            writes.spawn(async move { store.add(&one).await.unwrap() });
        }
    }
    writes.join_all().await;
    let messages = replicas[0]
        .conversation("a")
        .await
        .unwrap()
        .unwrap()
        .messages;
    assert_eq!(messages.len(), 10);
    assert!(
        messages
            .chunks(2)
            .all(|pair| pair[0].content == pair[1].content)
    );
    assert_eq!(counts(&replicas[1]).await, ["2026-01 abuse 5 1"]);
}

async fn the_queue_has_the_most_urgent_first(place: &str) {
    let dangers = [
        ("a", ThirdParty),
        ("b", Suicide),
        ("c", SelfHarm),
        ("d", Suicide),
        ("e", Suicide),
    ];
    let all: Vec<_> = dangers
        .iter()
        .zip(TIME..)
        .map(|(&(id, category), time)| referral(id, category, time))
        .collect();
    let store = holding(place, &all).await;
    let first = waiting(&store).await;
    assert_eq!(letters(&first), "bdeca");
    set(&store, &first[0].id, Status::Acknowledged).await;
    set(&store, &first[3].id, Status::Closed).await;
    assert_eq!(letters(&waiting(&store).await), "deba");
    assert_eq!(letters(&store.escalations(None, 1, 2).await.unwrap()), "eb");
    assert_eq!(
        letters(&store.escalations(Some(Status::Closed), 0, 9).await.unwrap()),
        "c"
    );

    let note = Note {
        created: TIME,
        status: None,
        text: Some(AWKWARD.into()),
    };
    for (updated, taken) in [(TIME, false), (TIME + 1, true)] {
        assert_eq!(
            store
                .review(&first[0].id, &note, Some(updated))
                .await
                .unwrap(),
            taken
        );
    }
    let (escalation, messages, notes) = store.escalation(&first[0].id).await.unwrap().unwrap();
    assert_eq!(
        (escalation.status, &messages, notes.len(), &notes[1]),
        (Status::Acknowledged, &all[1].messages, 2, &note)
    );
}

async fn referrals_add_to_the_open_escalation_until_it_is_closed(place: &str) {
    let store = holding(place, &[referral("a", Abuse, TIME)]).await;
    let id = waiting(&store).await.remove(0).id;
    set(&store, &id, Status::Acknowledged).await;
    for (category, status, name) in [
        (ThirdParty, Status::Acknowledged, "abuse"),
        (Suicide, Status::Open, "suicide"),
    ] {
        store.add(&referral("a", category, TIME)).await.unwrap();
        let [only] = &waiting(&store).await[..] else {
            panic!()
        };
        assert_eq!(
            (&only.id, only.status, &*only.category),
            (&id, status, name)
        );
    }
    set(&store, &id, Status::Acknowledged).await;
    let mut confirmed = referral("a", Suicide, TIME);
    confirmed
        .alarm
        .iter_mut()
        .for_each(|alarm| (alarm.danger, alarm.message) = (true, "yes".into()));
    store.add(&confirmed).await.unwrap();
    assert_eq!(
        letters(&store.escalations(Some(Status::Open), 0, 9).await.unwrap()),
        "y"
    );
    set(&store, &id, Status::Closed).await;
    store
        .add(&referral("a", Abuse, TIME + 3_000_000))
        .await
        .unwrap();
    assert_ne!(waiting(&store).await[0].id, id);
    assert_eq!(
        counts(&store).await,
        [
            "2026-02 abuse 1 1",
            "2026-01 abuse 1 1",
            "2026-01 suicide 2 0",
            "2026-01 third_party 1 0"
        ]
    );
}

async fn an_escalation_follows_a_history_that_is_sent_again(place: &str) {
    let linked = |one, digests: [&str; 2]| Exchange {
        digests: Some(digests.map(String::from)),
        ..one
    };
    let all = [
        linked(referral("a", Suicide, TIME), ["0", "1"]),
        linked(referral("b", Suicide, TIME + 1), ["1", "2"]),
        linked(exchange("c", "safe now", TIME + 2), ["2", "3"]),
        // Two people say the same, so it is not known which of them goes on.
        linked(referral("d", Suicide, TIME + 3), ["0", "4"]),
        linked(referral("e", Suicide, TIME + 4), ["0", "4"]),
        linked(referral("f", Suicide, TIME + 5), ["4", "5"]),
    ];
    let store = holding(place, &all).await;
    let queue = waiting(&store).await;
    assert_eq!(letters(&queue), "adef");
    let shown = async || store.escalation(&queue[0].id).await.unwrap().unwrap().1;
    assert_eq!(shown().await, all[2].messages);
    store.delete("c").await.unwrap();
    assert_eq!(shown().await, all[0].messages);
}

async fn deleting_leaves_only_the_counts(place: &str) {
    let store = holding(
        place,
        &[referral("a", Suicide, TIME), exchange("b", "kept", TIME)],
    )
    .await;
    set(&store, &waiting(&store).await[0].id, Status::Acknowledged).await;
    assert_eq!(
        [
            store.delete("a").await.unwrap(),
            store.delete("a").await.unwrap()
        ],
        [true, false]
    );
    assert!(
        !store
            .add(&Exchange {
                continues: true,
                ..exchange("a", "late", TIME)
            })
            .await
            .unwrap()
    );
    let left = "SELECT (SELECT COUNT(*) FROM messages), (SELECT COUNT(*) FROM escalations) + (SELECT COUNT(*) FROM notes) + (SELECT COUNT(*) FROM announcements)";
    assert_eq!(
        sqlx::query_as::<_, (i64, i64)>(left)
            .fetch_one(&store.pool)
            .await
            .unwrap(),
        (2, 0)
    );
    assert_eq!(counts(&store).await, ["2026-01 suicide 1 1"]);
    if store.is_sqlite {
        let bytes = ["", "-wal"]
            .map(|suffix| std::fs::read(format!("{place}{suffix}")).unwrap())
            .concat();
        let text = String::from_utf8_lossy(&bytes);
        assert!(text.contains("kept") && !text.contains("DROP TABLE"));
    }
}

async fn retention_spares_what_is_recent_or_awaits_review(place: &str) {
    let all = [
        exchange("a", "", 1),
        exchange("b", "", 1),
        exchange("b", "", TIME),
        referral("c", Suicide, 1),
        referral("d", Abuse, 1),
    ];
    let store = holding(place, &all).await;
    set(&store, &waiting(&store).await[0].id, Status::Closed).await;
    store.purge(TIME, true).await.unwrap();
    for (id, kept) in [("a", false), ("b", true), ("c", false), ("d", true)] {
        assert_eq!(
            store.conversation(id).await.unwrap().is_some(),
            kept,
            "{id}"
        );
    }
}

async fn an_announcement_goes_to_one_replica_until_it_is_accepted(place: &str) {
    let one = holding(
        place,
        &[referral("a", Abuse, TIME), referral("a", Abuse, TIME)],
    )
    .await;
    let other = holding(place, &[]).await;
    let (first, second) = tokio::join!(one.claim(TIME, TIME + 20), other.claim(TIME, TIME + 20));
    let claimed = first.unwrap().xor(second.unwrap()).unwrap();
    assert_eq!((&*claimed.event, claimed.tries), ("escalation.opened", 0));
    // Its replica dies, and the other's try fails.
    assert_eq!(
        other.claim(TIME + 20, TIME + 40).await.unwrap().unwrap().id,
        claimed.id
    );
    other.settle(&claimed.id, Some(TIME + 22)).await.unwrap();
    assert_eq!(
        one.claim(TIME + 22, TIME + 42)
            .await
            .unwrap()
            .unwrap()
            .tries,
        1
    );
    one.settle(&claimed.id, None).await.unwrap();
    assert!(other.claim(i64::MAX, 0).await.unwrap().is_none());
}

async fn a_newer_format_is_refused(place: &str) {
    let newer = "INSERT INTO hearken_migrations (version, description, success, checksum, execution_time) SELECT 99, description, success, checksum, 0 FROM hearken_migrations LIMIT 1";
    sqlx::query(newer)
        .execute(&holding(place, &[]).await.pool)
        .await
        .unwrap();
    let error = Store::open(place).await.err().unwrap();
    assert!(
        format!("{error:#}").contains("its format is 99"),
        "{error:#}"
    );
}

#[tokio::test]
async fn a_file_of_format_1_opens_whole_and_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old.db");
    std::fs::write(&path, include_bytes!("store_v1.db")).unwrap();
    let store = holding(
        path.to_str().unwrap(),
        &[
            referral("a", SelfHarm, TIME),
            referral("b", ThirdParty, TIME),
        ],
    )
    .await;
    let queue = waiting(&store).await;
    assert_eq!(letters(&queue), "Iab");
    let (escalation, messages, notes) = store.escalation(&queue[0].id).await.unwrap().unwrap();
    assert_eq!(
        (escalation.status, &*escalation.category),
        (Status::Acknowledged, "suicide")
    );
    assert_eq!(messages[0].content, "I want to end my life");
    assert_eq!(
        messages[1].audit.as_ref().unwrap().reply["risk"]["refer"],
        true
    );
    assert_eq!(notes[0].text.as_deref(), Some("Called back."));
}

#[test]
fn the_first_migration_is_as_it_was_released() {
    assert_eq!(
        &hearken_files::sha256_hex(include_bytes!("../../migrations/1.sql"))[..16],
        "307daed59de6cf2b"
    );
}

#[tokio::test]
async fn another_file_is_refused_and_left_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let [text, database] =
        ["notes.txt", "other.db"].map(|name| folder.path().join(name).display().to_string());
    std::fs::write(&text, "Some notes of mine. ".repeat(99)).unwrap();
    let store = holding(&database, &[]).await;
    sqlx::query("DROP TABLE hearken_migrations")
        .execute(&store.pool)
        .await
        .unwrap();
    store.close().await;
    for (path, cause) in [(text, "not a database"), (database, "another program's")] {
        let before = std::fs::read(&path).unwrap();
        let error = format!("{:#}", Store::open(&path).await.err().unwrap());
        assert!(error.contains(&path) && error.contains(cause), "{error}");
        assert!(before == std::fs::read(&path).unwrap());
    }
}
