//! What a connected machine tells its owner.

use jiff::Timestamp;
use serde_json::json;

use super::hub::Hub;
use crate::control::notifications::{TO_FILE, told};
use crate::transcript::Transcript;
use crate::watch::Watching;
use crate::world::{text, wait_until};

#[test]
fn a_notification_links_to_the_session_on_the_host() {
    let hub = Hub::on_sqlite();
    let laptop = hub.enrolled("laptop");
    let session = Transcript::new("dear").prompt("Count the quinces").save(&laptop);
    let _watching = Watching::start(&laptop, &format!("tripwires.session_usd = 2\n{TO_FILE}"));
    wait_until("the link is up", || !hub.found("quinces").is_empty());

    let usage = json!({ "input_tokens": 1_000_000, "output_tokens": 0 });
    session.spending(&Timestamp::now().to_string(), "claude-opus-4-5", usage).save(&laptop);

    let id = text(&hub.json(&["sessions"])[0]["id"]);
    assert_eq!(told(laptop.home(), 1)[0]["link"], format!("{}/sessions/{id}", hub.url));
}
