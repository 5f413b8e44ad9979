//! Bad input costs only itself.

use longhouse_core::{GapReason, MemoryStore, SourceError};
use proptest::prelude::*;
use serde_json::json;

use super::compose::*;

#[test]
fn a_database_that_cannot_be_read_says_why() {
    let home = Home::new();
    let cause = |home: &Home| match home.read(STORE, &mut MemoryStore::default()) {
        Err(SourceError::Invalid(cause)) => cause,
        other => panic!("{other:?}"),
    };
    assert!(cause(home.write(STORE, "")).contains("it is empty, or from a newer Cursor"));
    let newer = "CREATE TABLE meta (key, value); CREATE TABLE blobs (digest, sealed)";
    assert!(cause(home.sql(STORE, newer)).contains("from a newer Cursor"));
    assert_eq!(cause(home.write(STORE, [7; 4096])), "is not a SQLite database");
}

#[test]
fn a_cycle_a_missing_blob_and_a_blob_that_is_no_message_are_gaps() {
    let mut store = Store::new();
    let (root, binary) = ([1; 32], store.put([0xff, 0xfe]));
    let (first, last) = (store.list(&[user("a")]), store.list(&[reply("z")]));
    let strays = [field(1, root), field(1, [2; 32]), field(1, binary)].concat();
    store.blobs.push((root, [first, strays, last, field(13, root), field(8, root)].concat()));
    store.meta["latestRootBlobId"] = hex::encode(root).into();
    assert_eq!(
        shown(&Home::new().store(STORE, &store).session().events),
        ["Gap: Malformed", "Prompt: a", "Gap: Malformed", "Gap: BrokenLink", "Gap: Malformed", "Reply: z"]
    );
}

#[test]
fn a_lost_root_gives_way_to_the_transcript_or_else_an_older_root() {
    let cut_short = &b"\x0a\x20cut"[..];
    for blob in [Some(cut_short), None] {
        let mut store = Store::of(&[user("a")]);
        let list = store.list(&[user("a"), reply("older")]);
        store.root(list).meta["latestRootBlobId"] = hex::encode([1; 32]).into();
        store.blobs.extend(blob.map(|blob| ([1; 32], blob.to_vec())));
        let home = Home::new();
        assert_eq!(
            shown(&home.store(STORE, &store).session().events),
            ["Gap: BrokenLink", "Prompt: a", "Reply: older"]
        );
        home.transcript(TRANSCRIPT, &[line(user("a")), line(reply("copy"))]);
        assert_eq!(shown(&home.session().events), ["Gap: BrokenLink", "Prompt: a", "Reply: copy"]);
    }
}

#[test]
fn unknown_things_are_gaps_and_bookkeeping_is_not() {
    let mut store = Store::new();
    let list = store.list(&[said("oracle", "?"), json!({"role": "assistant", "content": [{"type": "scent"}]})]);
    store.root([list, number(10, 1), field(22, "cli"), number(77, 1), field(40, "x"), number(77, 2)].concat());
    let session = Home::new().store(STORE, &store).session();
    assert_eq!(gaps(&session), [GapReason::UnknownKind; 3]);
    assert!(session.events[2].text.ends_with("(fields 40, 77)"));
}

#[test]
fn half_a_character_in_a_blob_is_replaced() {
    let mut store = Store::new();
    let escape = store.put(r#"{"role":"tool","content":[{"type":"tool-result","result":"cut \ud83d"}]}"#);
    let bytes = store.put(&b"{\"role\":\"assistant\",\"content\":\"cut \xf0\x9f\"}"[..]);
    store.root([field(1, escape), field(1, bytes)].concat());
    let events = Home::new().store(STORE, &store).session().events;
    assert_eq!(shown(&events), ["ToolResult: cut \u{fffd}", "Reply: cut \u{fffd}"]);
}

#[test]
fn metadata_is_read_in_any_form_and_its_key_is_never_shown() {
    let store = Store::of(&[user("a")]);
    let json = store.meta.to_string();
    for (value, expected) in [
        (format!("'{}'", hex::encode(&json)), &["Prompt: a"][..]),
        (format!("'{json}'"), &["Prompt: a"]),
        (format!("CAST('{json}' AS BLOB)"), &["Prompt: a"]),
        (format!("'\"{SECRET}\"'"), &["Gap: Malformed", "Prompt: a"]),
        (format!("'{}'", &json[..json.len() - 1]), &["Gap: Malformed", "Prompt: a"]),
        ("NULL".into(), &["Gap: Malformed", "Prompt: a"]),
    ] {
        let session =
            Home::new().store(STORE, &store).sql(STORE, &format!("UPDATE meta SET value = {value}")).session();
        assert_eq!(shown(&session.events), expected, "{value}");
        let everything = format!("{session:?}");
        assert!(!everything.contains(SECRET) && !everything.contains(&hex::encode(SECRET)), "{everything}");
    }
}

#[test]
fn a_damaged_metadata_file_is_a_gap() {
    let session = Home::new().store(STORE, &Store::of(&[user("a")])).write(META, "{\"title\":").session();
    assert_eq!(shown(&session.events), ["Gap: Malformed", "Prompt: a"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, failure_persistence: None, ..ProptestConfig::default() })]

    /// Blobs refer to each other at random, in every field that is followed, at the top or one level down.
    #[test]
    fn no_graph_loses_a_message(
        nodes in prop::collection::vec(
            prop::collection::vec((prop::sample::select(&[1, 1, 1, 2, 4, 8, 11, 13][..]), 0..10u8, 0..4u64), 0..8),
            6,
        ),
    ) {
        let reference = |&(number, target, within): &(u64, u8, u64)| match within {
            1 | 2 => field(within, field(number, [target; 32])),
            _ => field(number, [target; 32]),
        };
        let mut store = Store::new();
        store.blobs.extend((0..).zip(&nodes).map(|(id, node)| ([id; 32], node.iter().flat_map(reference).collect())));
        store.blobs.extend([(6, user("six")), (7, reply("seven"))].map(|(id, said)| ([id; 32], said.to_string().into())));
        store.meta["latestRootBlobId"] = hex::encode([0; 32]).into();
        let events = Home::new().store(STORE, &store).session().events;
        prop_assert!(["six", "seven"].iter().all(|text| events.iter().any(|event| event.text == *text)));
    }
}
