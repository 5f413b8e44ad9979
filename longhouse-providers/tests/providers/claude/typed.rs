//! Every word that a person typed is a prompt, once, and nothing else is.

use super::*;

const REFUSAL: &str =
    "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n";

fn typed(records: &[Value]) -> Vec<String> {
    let is_typed = |line: &String| line.contains("Prompt: ") || line.contains("Command: ");
    shown(&session(records).events).into_iter().filter(is_typed).collect()
}

fn meaning(text: &str) -> Vec<String> {
    shown(&session(&[user("a", "", text)]).events)
}

fn queue(operation: &str) -> Value {
    json!({"type": "queue-operation", "operation": operation})
}

fn enqueue(content: impl Into<Value>) -> Value {
    with(queue("enqueue"), json!({"content": content.into()}))
}

fn attached(uuid: &str, prompt: &str) -> Value {
    with(record("attachment", uuid, "a"), json!({"attachment": {"type": "queued_command", "prompt": prompt}}))
}

/// What was typed after a first prompt and these records.
fn after_start(records: &[Value]) -> Vec<String> {
    typed(&[&[user("a", "", "start")][..], records].concat()).split_off(1)
}

#[test]
fn input_that_joined_a_turn_needs_no_record_but_the_queues() {
    let blocks = json!([{"type": "text", "text": "two"}]);
    let records =
        [enqueue("one"), enqueue(blocks), enqueue("/model"), queue("remove"), queue("remove"), queue("remove")];
    assert_eq!(after_start(&records), ["Prompt: one", "Prompt: two", "Command: /model"]);
    let named = with(queue("remove"), json!({"content": "two"}));
    assert_eq!(after_start(&[enqueue("one"), enqueue("two"), named]), ["Prompt: two"]);
}

#[test]
fn queued_input_that_a_record_repeats_shows_once() {
    let absorbed = with(queue("remove"), json!({"content": "one", "reason": "absorbed_mid_turn"}));
    for records in [
        [enqueue("one"), queue("remove"), attached("b", "one")],
        [enqueue("one"), attached("b", "one"), queue("remove")],
        [enqueue("one"), absorbed, attached("b", "one")],
        [enqueue("one"), queue("remove"), user("b", "a", "one")],
        [enqueue("one"), queue("dequeue"), user("b", "a", "one")],
    ] {
        assert_eq!(after_start(&records), ["Prompt: one"], "{records:?}");
    }
}

#[test]
fn the_same_words_typed_again_show_again() {
    let records = [enqueue("more"), queue("remove"), assistant("b", "a", "ok"), user("c", "b", "more")];
    assert_eq!(after_start(&records), ["Prompt: more", "Prompt: more"]);
}

#[test]
fn a_removal_is_not_taken_for_input_that_left_the_queue_another_way() {
    let notification = enqueue("<task-notification><status>completed</status></task-notification>");
    let started = enqueue(r#"{"task_id":"b1","description":"make"}"#);
    let records = [
        enqueue("unsent"),
        queue("popAll"),
        enqueue("[Pasted text #1]"),
        queue("dequeue"),
        user("b", "a", "the paste"),
        notification,
        queue("remove"),
        started,
        enqueue("sent"),
        queue("remove"),
    ];
    assert_eq!(after_start(&records), ["Prompt: the paste", "Prompt: sent"]);
}

#[test]
fn queued_input_is_abandoned_with_its_turn() {
    let records = [user("b", "a", "one"), enqueue("also"), queue("remove"), user("c", "a", "two")];
    assert_eq!(after_start(&records), ["(Prompt: one)", "(Prompt: also)", "Prompt: two"]);
}

#[test]
fn text_beside_a_result_is_a_prompt_unless_the_harness_wrote_it() {
    let beside = |block: Value| typed(&[user("a", "", json!([result("t", "ok")[0], block]))]);
    let text = |text: &str| beside(json!({"type": "text", "text": text}));
    assert_eq!(text("And the barn?"), ["Prompt: And the barn?"]);
    for injected in ["Tool loaded.", "<system-reminder>x</system-reminder>", "[Request interrupted by user]"] {
        assert!(text(injected).is_empty(), "{injected}");
    }
    assert!(beside(json!({"type": "image"})).is_empty());
}

#[test]
fn words_given_with_a_refusal_are_a_prompt() {
    let refused = |words: &str| typed(&[user("a", "", failure("t", &format!("{REFUSAL}{words}")))]);
    assert_eq!(
        refused("Use the ladder.\n\nNote: The user's next message may correct this."),
        ["Prompt: Use the ladder."]
    );
    assert!(refused("").is_empty());
    assert!(refused("The user wants to clarify these questions.\n- \"Which?\"").is_empty());
    assert!(typed(&[user("a", "", result("t", format!("{REFUSAL}in a file that was read")))]).is_empty());
}

#[test]
fn an_answer_is_a_prompt_as_far_as_it_was_typed() {
    let answered = |answer: &str, several: bool, notes: Option<&str>| {
        let question =
            json!({"question": "Q", "multiSelect": several, "options": [{"label": "Oak"}, {"label": "Ash"}]});
        let outcome =
            json!({"questions": [question], "answers": {"Q": answer}, "annotations": {"Q": {"notes": notes}}});
        typed(&[with(user("a", "", result("t", "answered")), json!({"toolUseResult": outcome}))])
    };
    assert!(answered("Oak", false, None).is_empty());
    assert!(answered("Oak, Ash", true, None).is_empty());
    assert_eq!(answered("Oak, if it is dry", false, None), ["Prompt: Oak, if it is dry"]);
    assert_eq!(answered("Ash, and some elm", true, None), ["Prompt: and some elm"]);
    assert_eq!(answered("Oak", false, Some("Planed.")), ["Prompt: Planed."]);
}

#[test]
fn words_are_separated_from_injected_text_in_one_block() {
    let wrapped = "<system-reminder>a</system-reminder>\n<ide_opened_file>b</ide_opened_file> Dig\n<system-reminder>c</system-reminder>";
    assert_eq!(meaning(wrapped), ["Context: a", "Context: b", "Context: c", "Prompt: Dig"]);
    assert_eq!(
        meaning("[Request interrupted by user]\n\nDig"),
        ["Notice: [Request interrupted by user]", "Prompt: Dig"]
    );
    let after_command = "<command-name>/cost</command-name><local-command-stdout>1</local-command-stdout>\nDig";
    assert_eq!(meaning(after_command), ["Command: /cost", "Notice: 1", "Prompt: Dig"]);
}

#[test]
fn injected_text_may_quote_its_own_closing_tag() {
    let quoting = "<system-reminder>It ends at </system-reminder> only.</system-reminder>";
    assert_eq!(meaning(quoting), ["Context: It ends at </system-reminder> only."]);
}

#[test]
fn a_notification_reads_as_its_summary_and_result() {
    let notification = "<task-notification>\n<task-id>a1</task-id>\n<summary>Agent \"Count\" finished</summary>\n\
                        <result>Nine.</result>\n</task-notification>\nFull transcript available at: /tmp/a1";
    assert_eq!(meaning(notification), ["Context: Agent \"Count\" finished\nNine."]);
}

#[test]
fn a_hooks_refusal_is_no_prompt() {
    assert_eq!(meaning("Operation stopped by hook: busy"), ["Notice: Operation stopped by hook: busy"]);
}
