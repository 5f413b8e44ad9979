//! OpenCode 2: what its recordings do not show, and what happens to an upgraded database later.

use longhouse_core::{EventKind, Transcript};

use super::home::{Home, texts};

const AFTER_THE_UPGRADE: [&str; 6] =
    ["Put basil up to 6.", "Done.", "(Sell the fennel.)", "(Sold.)", "Keep the fennel.", "Kept."];

/// The session of `v2-upgraded` that OpenCode 2 went on with.
fn continued(sessions: Vec<Transcript>) -> Transcript {
    sessions.into_iter().find(|session| session.events[0].text == "Put basil up to 6.").unwrap()
}

fn talk(mut session: Transcript) -> Vec<String> {
    session.events.retain(|event| matches!(event.kind, EventKind::Prompt | EventKind::Reply));
    texts(&session)
}

#[test]
fn no_recorded_database_is_warned_of() {
    for case in ["plain", "secret-tables", "api-v2", "v2-tools", "v2-typed", "v2-upgraded"] {
        let home = Home::from_fixture(case);
        let mut importer = home.importer();
        importer.sync().unwrap();
        assert_eq!(importer.warnings, [""; 0], "{case}");
    }
}

#[test]
fn an_archive_from_before_the_upgrade_ends_equal_to_a_new_one() {
    let home = Home::from_fixture("v2-upgraded");
    let upgraded = std::fs::read(home.database()).unwrap();
    home.sql("DROP TABLE session_part; DROP TABLE session_message; DROP TABLE session_inbox; DROP TABLE session_v2");
    let mut importer = home.importer();
    importer.sync().unwrap();
    assert_eq!(talk(continued(importer.sessions()))[2..], ["Sell the fennel.", "Sold."]);
    home.write("opencode.db", upgraded);
    importer.sync().unwrap();
    assert_eq!(talk(continued(importer.sessions())), AFTER_THE_UPGRADE);
    assert_eq!(importer.sessions(), home.sessions());
}

#[test]
fn losing_either_set_of_tables_neither_doubles_nor_abandons_a_turn() {
    for loss in [
        "DELETE FROM session_message; DELETE FROM session_v2",
        "DROP TABLE part; DROP TABLE message; DROP TABLE session",
    ] {
        let home = Home::from_fixture("v2-upgraded");
        let mut importer = home.importer();
        importer.sync().unwrap();
        let usage = continued(importer.sessions()).summary.usage;
        home.sql(&format!("PRAGMA foreign_keys = OFF; {loss}"));
        importer.sync().unwrap();
        assert_eq!(talk(continued(importer.sessions())), AFTER_THE_UPGRADE, "{loss}");
        assert_eq!(continued(importer.sessions()).summary.usage, usage, "{loss}");
    }
}

#[test]
fn what_1_adds_after_the_upgrade_is_live() {
    let home = Home::from_fixture("v2-upgraded");
    home.sql(
        r#"INSERT INTO message SELECT 'later', session_id, 4e12, 0, '{"role":"user"}' FROM part WHERE data LIKE '%Sold.%';
           INSERT INTO part SELECT 'later', id, session_id, 0, 0, '{"type":"text","text":"Back again."}'
           FROM message WHERE id = 'later'"#,
    );
    assert_eq!(talk(continued(home.sessions())), [&AFTER_THE_UPGRADE[..], &["Back again."]].concat());
}

#[test]
fn content_that_lies_in_session_part_reads_the_same() {
    let home = Home::from_fixture("v2-tools");
    let inline = texts(&home.session());
    home.sql(
        "INSERT INTO session_part SELECT m.id, session_id, item.key, item.value ->> 'type', NULL, 0, 0, item.value
         FROM session_message m, json_each(m.data, '$.content') item ORDER BY item.key DESC;
         UPDATE session_message SET data = json_replace(data, '$.content', json('[]'))",
    );
    assert_eq!(texts(&home.session()), inline);
}

#[test]
fn a_prompt_that_leaves_the_inbox_is_shown_once() {
    let home = Home::from_fixture("v2-typed");
    let mut importer = home.importer();
    importer.sync().unwrap();
    let waiting = texts(&importer.sessions()[0]);
    assert_eq!(waiting.last().unwrap(), "Reorder on Monday.");
    home.sql(
        "INSERT INTO session_message SELECT id, session_id, type, enqueued_seq + 1, time_created, time_created, payload
         FROM session_inbox; DELETE FROM session_inbox",
    );
    importer.sync().unwrap();
    assert_eq!(texts(&importer.sessions()[0]), waiting);
}

#[test]
fn a_snapshots_paths_are_taken_from_the_repositorys_root() {
    let home = Home::from_fixture("v2-tools");
    home.sql(
        r#"UPDATE session_v2 SET path = 'web/app';
           UPDATE session_message SET data = '{"snapshot":{"files":["web/app/a","web/b","c"]}}' WHERE type = 'assistant'"#,
    );
    assert_eq!(texts(&home.session())[1..4], ["a", "../b", "../../c"]);
}

#[test]
fn a_turn_that_fails_before_its_first_step_says_why() {
    let home = Home::from_fixture("v2-interruptions");
    let failures = |home: &Home| home.session().events.into_iter().filter(|event| event.is_error).count();
    assert_eq!(failures(&home), 1);
    home.sql("DELETE FROM session_message WHERE type = 'assistant'");
    assert_eq!(failures(&home), 1);
}
