//! What sets Kilo apart from OpenCode, whose tests cover the reader that they share.

use std::fs;

use longhouse_core::{Content, Part, RecordSink, Row, SourceError};
use longhouse_providers::kilo::provider;
use longhouse_providers::{opencode, registry};
use rusqlite::Connection;

use crate::fixtures::own_root;
use crate::scratch::{Scratch, assert_pears_were_put_up};

const DATABASE: &str = ".local/share/kilo/kilo.db";

fn recorded_home() -> Scratch {
    let home = Scratch::new();
    home.put(DATABASE, fs::read(own_root().join("kilo/acp-and-server/home").join(DATABASE)).unwrap());
    home
}

/// All that a source offers and warns of, as text.
#[derive(Default)]
struct Offers {
    rows: String,
    warnings: Vec<String>,
}

impl RecordSink for Offers {
    fn file(&mut self, part: &Part, _: &mut dyn Content) -> Result<(), SourceError> {
        panic!("{} was offered as a file", part.name)
    }

    fn rows(&mut self, _: &Part, rows: &[Row]) -> Result<(), SourceError> {
        self.rows += str::from_utf8(&longhouse_core::RowLog::default().changes(rows)).unwrap();
        Ok(())
    }

    fn warn(&mut self, message: &str) {
        self.warnings.push(message.to_owned());
    }
}

#[test]
fn its_database_is_its_own_wherever_it_lies() {
    let home = recorded_home();
    assert_pears_were_put_up(home.read(provider).last().unwrap());
    assert!(home.read(opencode::provider).is_empty());

    let moved = home.path().join("moved.sqlite");
    fs::rename(home.path().join(DATABASE), &moved).unwrap();
    assert_eq!(registry(&home.environment()).parse(&moved).unwrap()[0].summary.provider.as_str(), "kilo");
    let named = provider(&home.environment().with("KILO_DB", moved.as_str()));
    assert_eq!(longhouse_core::testing::read_all(&named).len(), 4);
}

#[test]
fn credentials_are_not_read_and_the_agents_board_is_no_cause_for_a_warning() {
    let home = recorded_home();
    let path = home.path().join(DATABASE);
    let additions = "
        INSERT INTO account (id, email, url, access_token, refresh_token, time_created, time_updated)
            VALUES ('a', 'e', 'u', 'made-up-secret', 'made-up-secret', 1, 1);
        INSERT INTO credential (id, label, value, time_created, time_updated) VALUES ('c', 'l', 'made-up-secret', 1, 1);
        INSERT INTO session_share SELECT id, id, 'made-up-secret', 'u', 1, 1 FROM session;
        INSERT INTO kilo_board_message (id, board_root_session_id, seq, time_created, sender_session_id, recipient,
                                        type, body, source_message_id, source_call_id)
            SELECT 'b', root_session_id, 1, 1, root_session_id, 'ALL', 'INFO', 'Hello', 'm', 'c' FROM kilo_board";
    Connection::open(&path).unwrap().execute_batch(additions).unwrap();

    let mut offers = Offers::default();
    provider(&home.environment()).source().unwrap().read(&path, None, &mut offers).unwrap();
    assert!(offers.rows.contains("Put pears up to 5.") && !offers.rows.contains("made-up-secret"));
    assert_eq!(offers.warnings, [""; 0]);
}
