//! The thread in a store.

use longhouse_core::{EventKind, LinkBasis, MemoryStore};
use serde_json::{Value, json};

use super::compose::*;

fn thread(store: &Store) -> Vec<String> {
    shown(&Home::new().store(STORE, store).session().events)
}

fn summary(text: &str) -> Value {
    json!({"role": "user", "content": text, "providerOptions": {"cursor": {"isSummary": true}}})
}

#[test]
fn equal_messages_share_a_blob_and_are_each_shown() {
    let store = Store::of(&[user("a"), reply("Done."), user("b"), reply("Done.")]);
    assert_eq!(thread(&store), ["Prompt: a", "Reply: Done.", "Prompt: b", "Reply: Done."]);
}

#[test]
fn a_rewound_branch_stays_where_it_left_the_thread_however_often_it_was_imported() {
    let start = [user("a"), reply("Done."), user("b"), reply("Done.")];
    let (home, mut kept) = (Home::new(), MemoryStore::default());
    let mut store = Store::new();
    for ending in [&[][..], &[user("wrong")], &[user("wrong"), reply("oops")], &[user("right"), reply("good")]] {
        let list = store.list(&[&start, ending].concat());
        home.store(STORE, store.root(list)).read(STORE, &mut kept).unwrap();
    }
    let whole = home.session();
    assert_eq!(shown(&whole.events)[4..], ["(Prompt: wrong)", "(Reply: oops)", "Prompt: right", "Reply: good"]);
    assert_eq!(kept.render(&home.provider()), [whole]);
}

#[test]
fn compactions_keep_what_they_replaced_on_the_thread() {
    let mut store = Store::new();
    let [first, second] = ["one", "two"].map(|text| store.put(summary(text).to_string()));
    let archive = [store.list(&[user("a"), reply("A")]), field(4, first)].concat();
    let older = store.put(archive);
    let archive = [store.list(&[summary("one"), user("b")]), field(4, second)].concat();
    let newer = store.put(archive);
    let messages = store.list(&[summary("two"), user("c")]);
    let expected = ["Prompt: a", "Reply: A", "Compaction: one", "Prompt: b", "Compaction: two", "Prompt: c"];
    for archives in [
        [field(13, older), field(13, newer)].concat(),
        [field(11, older), field(13, newer)].concat(),
        [field(11, newer), field(13, older), field(13, newer)].concat(),
    ] {
        let session = Home::new().store(STORE, store.root([&messages[..], &archives].concat())).session();
        assert_eq!(shown(&session.events), expected);
        assert_eq!(session.summary.title.as_deref(), Some("a"));
    }
}

#[test]
fn a_prompt_is_only_what_was_typed() {
    let store = Store::of(&[
        json!({"role": "system", "content": "Be brief."}),
        said("user", "<user_info>dev</user_info>"),
        said("user", "<attached_files>x</attached_files>\n<user_query>say </user_query> twice</user_query>"),
        said("user", "<system_notification>job ended</system_notification>"),
        said("user", "what does <rules> mean?"),
        json!({"role": "user", "content": [{"type": "image", "image": "aGk="}, {"type": "text", "text": "and this?"}]}),
    ]);
    let events = Home::new().store(STORE, &store).session().events;
    let searchable: Vec<_> = events.iter().filter(|event| event.searchable).cloned().collect();
    assert_eq!(
        shown(&searchable),
        [
            "Prompt: say </user_query> twice",
            "Context: <attached_files>x</attached_files>",
            "Context: <system_notification>job ended</system_notification>",
            "Prompt: what does <rules> mean?",
            "Prompt: and this?",
        ]
    );
    assert_eq!(shown(&events).last().unwrap(), "Context: [image]");
}

#[test]
fn turns_add_shell_commands_and_unmask_simulated_prompts() {
    let mut store = Store::new();
    let messages = store.list(&[user("typed"), user("nudge")]);
    let typed = store.turn("", &[field(1, "typed")], &[]);
    let shell = [field(1, store.put(field(1, "ls"))), field(2, store.put(field(1, "cart.py")))].concat();
    let shell = field(8, store.put(field(2, shell)));
    let nudge = store.turn("", &[field(1, "nudge"), number(5, 1)], &[]);
    store.root([messages, typed, shell, nudge].concat());
    assert_eq!(thread(&store), ["Prompt: typed", "Command: ls\ncart.py", "Context: nudge"]);
}

#[test]
fn a_pending_question_is_shown_once() {
    let question = call("q", "AskQuestion", json!({"title": "Which?"}));
    let mut store = Store::new();
    for messages in [&[user("a")][..], &[user("a"), question.clone()]] {
        let list = store.list(messages);
        store.root([list, field(4, question.to_string())].concat());
        assert_eq!(thread(&store), ["Prompt: a", "ToolCall: title: Which?"]);
    }
}

#[test]
fn only_an_edit_that_succeeded_changes_a_file() {
    let patch = "*** Begin Patch\n*** Update File: a.rs\n*** Move to: b.rs\n*** End Patch";
    let store = Store::of(&[
        user("edit"),
        call("1\nx", "ApplyPatch", json!(patch)),
        result("1\nx", "ApplyPatch", json!("ok"), "success"),
        call("2", "Write", json!({"path": "c.rs"})),
        result("2", "Write", json!("no"), "rejected"),
        call("3", "ReadFile", json!({"path": "d.rs"})),
    ]);
    let events = Home::new().store(STORE, &store).session().events;
    let files: Vec<_> = events.iter().flat_map(|event| &event.files).map(|file| (&*file.path, file.changed)).collect();
    assert_eq!(files, [("a.rs", true), ("b.rs", true), ("d.rs", false)]);
    assert_eq!(events.iter().filter(|event| event.is_error).map(|event| &event.text).collect::<Vec<_>>(), ["no"]);
}

#[test]
fn an_image_in_a_result_is_not_text() {
    let image = "iVBOR+/w".repeat(100);
    let store = Store::of(&[
        result("1", "Read", json!([{"type": "text", "text": "logo"}, {"type": "image", "data": image}]), "success"),
        result("2", "Read", json!({"data": image, "width": 3}), "success"),
    ]);
    assert_eq!(thread(&store), ["ToolResult: logo\n[image]", "ToolResult: data: [image]\nwidth: 3"]);
}

#[test]
fn the_metadata_file_wins_on_folder_and_title() {
    let mut store = Store::new();
    let list = store.list(&[user("a")]);
    store.root([list, field(9, [0xff; 32]), field(9, "file:///home/dev/caf%C3%A9%20bar")].concat());
    store.meta["name"] = "Stored".into();
    let home = Home::new();
    let described = |home: &Home| {
        let summary = home.session().summary;
        [summary.cwd.unwrap(), summary.title.unwrap()]
    };
    assert_eq!(described(home.store(STORE, &store)), ["/home/dev/café bar", "Stored"]);
    assert_eq!(described(home.write(META, r#"{"cwd":"/srv","title":"Named","createdAtMs":"?"}"#)), ["/srv", "Named"]);
}

#[test]
fn a_result_names_its_subagent_only_for_a_task() {
    for (tool, basis) in [("Subagent", Some(LinkBasis::Recorded)), ("Shell", None)] {
        let home = Home::new();
        home.store(STORE, &Store::of(&[user("go"), result("1", tool, json!("Found.\n\nAgent ID: kid"), "success")]));
        home.store(".cursor/chats/0a1b/kid/store.db", &Store::of(&[user("look")]));
        assert_eq!(home.sessions()[1].summary.link_basis, basis);
    }
}

#[test]
fn a_readable_store_hides_the_transcript() {
    let home = Home::new();
    home.store(STORE, &Store::of(&[user("a"), reply("from the store")]));
    home.transcript(TRANSCRIPT, &[line(user("a")), line(reply("from the transcript"))]);
    let events = home.session().events;
    assert_eq!(events.iter().find(|event| event.kind == EventKind::Reply).unwrap().text, "from the store");
    assert_eq!(events.len(), 2);
}
