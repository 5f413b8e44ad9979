use longhouse_core::{GapReason, Relation};
use serde_json::{Value, json};

use super::{
    Home, header, id, jsonl, output_tokens, read, reply, report, rollout_path, thread, time, token_count, turn, user,
};

/// Writes a paginated file of `thread`, with a prompt at each ordinal after its header's.
/// `base` is a rollout and the ordinal at which it is cut.
fn paginated(
    home: &Home,
    (thread, rollout): (u32, u32),
    base: Option<(u32, u64)>,
    mut fields: Value,
    prompts: &[&str],
) {
    fields["timestamp"] = time(rollout).into();
    if let Some((rollout, end)) = base {
        fields["history_base"] = json!({"thread_id": id(rollout), "end_ordinal_exclusive": end});
    }
    let mut lines = vec![header(thread, fields)];
    lines.extend(prompts.iter().copied().map(user));
    lines.iter_mut().zip(base.map_or(0, |(_, end)| end)..).for_each(|(line, ordinal)| line["ordinal"] = ordinal.into());
    let suffix = if thread == rollout { String::new() } else { format!("_{}", id(rollout)) };
    home.write(&rollout_path(thread).replace(".jsonl", &format!("{suffix}.jsonl")), jsonl(&lines));
}

fn forked_from(parent: u32) -> Value {
    json!({"forked_from_id": id(parent)})
}

fn rollback(turns: u64) -> Value {
    report(json!({"type": "thread_rolled_back", "num_turns": turns}))
}

#[test]
fn the_live_thread_is_the_chain_behind_the_newest_file() {
    let home = Home::new();
    paginated(&home, (1, 1), None, json!({}), &["a", "b", "c"]);
    paginated(&home, (1, 2), Some((1, 3)), json!({}), &["d", "e"]);
    paginated(&home, (1, 3), Some((2, 5)), json!({}), &["f"]);
    assert_eq!(thread(&home.session(1)), ["a", "b", "-c", "d", "-e", "f"]);
    paginated(&home, (1, 4), Some((1, 2)), json!({}), &["g"]);
    assert_eq!(thread(&home.session(1)), ["a", "-b", "-c", "-d", "-e", "-f", "g"]);
    paginated(&home, (1, 5), None, json!({}), &["h"]);
    assert_eq!(thread(&home.session(1)), ["-a", "-b", "-c", "-d", "-e", "-f", "-g", "h"]);
}

#[test]
fn a_fork_finds_its_base_among_its_ancestors_reverts() {
    let home = Home::new();
    paginated(&home, (1, 1), None, json!({}), &["a", "b"]);
    paginated(&home, (1, 2), Some((1, 2)), json!({}), &["c", "d"]);
    paginated(&home, (3, 3), Some((2, 5)), forked_from(1), &["e"]);
    paginated(&home, (4, 4), Some((2, 4)), forked_from(3), &["f"]);
    paginated(&home, (1, 5), None, json!({}), &["the parent starts again"]);
    assert_eq!(thread(&home.session(3)), ["^a", "^c", "^d", "e"]);
    assert_eq!(thread(&home.session(4)), ["^a", "^c", "f"]);
}

#[test]
fn a_missing_or_circular_base_is_a_marked_break() {
    let home = Home::new();
    paginated(&home, (1, 1), Some((9, 4)), forked_from(9), &["a"]);
    paginated(&home, (2, 2), Some((3, 1)), forked_from(3), &["b"]);
    paginated(&home, (3, 3), Some((2, 1)), forked_from(2), &["c"]);
    for (number, prompt) in [(1, "a"), (2, "b")] {
        let events = home.session(number).events;
        assert_eq!(events[0].reason, Some(GapReason::BrokenLink));
        assert_eq!((events.len(), events[1].text.as_str(), events[1].live), (2, prompt, true));
    }
}

#[test]
fn a_rollback_counts_only_prompts_that_are_still_live() {
    let lines = [user("a"), user("b"), reply("B"), user("c"), rollback(1), rollback(1), user("d")];
    let notice = "Rolled back 1 turn";
    assert_eq!(thread(&read(jsonl(&lines))), ["a", "-b", "-B", "-c", &format!("-{notice}"), notice, "d"]);
    assert_eq!(thread(&read(jsonl(&[user("a"), rollback(9)]))), ["-a", "Rolled back 9 turns"]);
}

#[test]
fn a_legacy_subagent_shows_and_spends_nothing_of_its_parents() {
    let home = Home::new();
    let mut fields = forked_from(1);
    fields["source"] = json!({"subagent": {"thread_spawn": {"parent_thread_id": id(1)}}});
    let copy = [header(5, fields), header(1, json!({})), turn(2), user("Parent's."), token_count(10, 10)];
    let own = [turn(6), user("Task."), token_count(10, 10), token_count(13, 3)];
    home.write(&rollout_path(5), jsonl(&copy) + &jsonl(&own));
    let session = home.session(5);
    assert_eq!((thread(&session), output_tokens(&session)), (vec!["Task.".to_owned()], 3));
    assert_eq!(session.summary.relation, Some(Relation::Subagent));
}

#[test]
fn without_turn_ids_a_forks_copy_ends_at_the_first_pause() {
    let home = Home::new();
    let mut own = [user("Mine."), token_count(13, 3)];
    own.iter_mut().for_each(|line| line["timestamp"] = time(4).into());
    home.write(&rollout_path(5), jsonl(&[header(5, forked_from(1)), token_count(10, 10)]) + &jsonl(&own));
    assert_eq!(output_tokens(&home.session(5)), 3);
}
