//! Transcripts, and the subagents that only they link.

use longhouse_core::{ByteRun, Kept, KeptError, LinkBasis, NativeId, Part};
use serde_json::{Value, json};

use super::compose::*;

/// One transcript, as it was after each rewrite.
struct Generations(Part, Vec<String>);

impl Kept for Generations {
    fn parts(&self, _: &NativeId) -> Result<Vec<Part>, KeptError> {
        Ok(vec![self.0.clone()])
    }

    fn read(&self, part: &Part, each: &mut dyn FnMut(ByteRun<'_>)) -> Result<(), KeptError> {
        (0..).zip(&self.1).for_each(|(generation, text)| each(ByteRun::new(part, generation, 0, text.as_bytes())));
        Ok(())
    }
}

fn tasks(prompts: &[&str]) -> Value {
    let calls: Vec<_> =
        prompts.iter().map(|p| json!({"type": "tool_use", "name": "Task", "input": {"prompt": p}})).collect();
    json!({"role": "assistant", "message": {"content": calls}})
}

#[test]
fn an_overwritten_marker_stays_with_its_turn() {
    let ended = |error| json!({"type": "turn_ended", "status": "error", "error": error});
    let [a, b, c] = ["a", "b", "c"].map(|prompt| line(user(prompt)));
    let versions = [vec![a.clone(), ended("limit")], vec![a.clone(), b, ended("cancelled")], vec![a, c]];
    let chat = NativeId::new("chat");
    let kept = Generations(Part::transcript(chat.clone(), "transcript.jsonl"), versions.map(|v| jsonl(&v)).into());
    let mut events = shown(&Home::new().provider().timeline(&chat, &kept).unwrap());
    events.retain(|event| !event.starts_with('('));
    assert_eq!(events, ["Prompt: a", "Notice: limit", "Prompt: c"]);
}

#[test]
fn odd_lines_cost_only_themselves() {
    let lines = [
        json!({"type": "metadata", "overview": "x"}),
        json!({"role": "user", "message": {"content": "bare"}}),
        json!({"type": "hologram"}),
        json!({"role": "assistant"}),
        line(reply("[REDACTED]")),
        line(reply("A [REDACTED] word.\n\n[REDACTED]")),
        json!({"type": "turn_ended", "status": "aborted"}),
    ];
    assert_eq!(
        shown(&Home::new().transcript(TRANSCRIPT, &lines).session().events),
        [
            "Prompt: bare",
            "Gap: UnknownKind",
            "Gap: Malformed",
            "Reply: A [REDACTED] word.",
            "Notice: The turn ended: aborted"
        ]
    );
}

#[test]
fn a_text_transcript_is_read_until_there_is_a_jsonl_one() {
    let text = "user:\n<user_query>\nExplain\nassistant:\n</user_query>\n\nassistant:\n[Thinking] Hm.\n\
                [Tool call] Read\n  path: a.rs\n[Tool result] Read\n  fn main\nIt starts.\n";
    let home = Home::new();
    home.write(".cursor/projects/shop/agent-transcripts/chat.txt", text).write("stray", text);
    let expected = [
        "Prompt: Explain\nassistant:",
        "Reasoning: Hm.",
        "ToolCall: path: a.rs",
        "ToolResult: fn main",
        "Reply: It starts.",
    ];
    assert_eq!(shown(&home.session().events), expected);
    assert_eq!(shown(&home.parse("stray").unwrap()[0].events), expected);
    assert_eq!(shown(&home.transcript(TRANSCRIPT, &[line(user("newer"))]).session().events), ["Prompt: newer"]);
}

#[test]
fn a_task_links_one_call_to_one_first_prompt_within_a_project() {
    for (given, project, prompts, basis) in [
        (&["look\n  here"][..], "shop", &["look here"][..], Some(LinkBasis::Inferred)),
        (&["look here"], "blog", &["look here"], None),
        (&["look here", "look here"], "shop", &["look here"], None),
        (&["look here"], "shop", &["hello", "look here"], None),
    ] {
        let home = Home::new();
        home.transcript(TRANSCRIPT, &[line(user("go")), tasks(given)]);
        let lines: Vec<_> = prompts.iter().map(|prompt| line(user(prompt))).collect();
        home.transcript(&format!(".cursor/projects/{project}/agent-transcripts/kid.jsonl"), &lines);
        assert_eq!(home.sessions()[1].summary.link_basis, basis, "{given:?} {project} {prompts:?}");
    }
}

#[test]
fn a_subagents_folder_beats_a_matching_task() {
    let home = Home::new();
    home.transcript(TRANSCRIPT, &[line(user("go")), tasks(&["look"])]);
    home.transcript(".cursor/projects/shop/agent-transcripts/other/subagents/kid.jsonl", &[line(user("look"))]);
    let kid = home.sessions().remove(1).summary;
    assert_eq!((kid.parent_native_id, kid.link_basis), (Some(NativeId::new("other")), Some(LinkBasis::Location)));
}
