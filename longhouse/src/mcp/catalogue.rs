//! The tool list. It goes into every request of the agent, so it is written by hand and kept under 5 KB.

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};

pub(super) fn tools() -> Vec<Tool> {
    let text = |description: &str| json!({ "type": "string", "description": description });
    let number = |description: &str| json!({ "type": "integer", "description": description });
    let filters = [
        ("project", text("Project name or absolute folder")),
        ("provider", text("Only this CLI's sessions")),
        ("days_back", json!({ "type": "integer" })),
    ];
    let events = [
        ("session_id", json!({ "type": "string" })),
        (
            "roles",
            json!({
                "type": "array",
                "items": { "type": "string" },
                "description": "Event kinds, such as prompt, reply, tool_call, tool_result, file_change",
            }),
        ),
        ("max_content_chars", number("Per event; default 1500")),
    ];
    let string = json!({ "type": "string" });
    let message = [("text", text("At most 4000 characters")), ("client_request_id", text("Makes a retry safe"))];
    let sends = ToolAnnotations::new().destructive(false);
    vec![
        tool(
            "search_sessions",
            "Find past coding-agent sessions that hold every word of a query. With no query, list the latest.",
            &[],
            [("query", text("Words, \"a phrase\", or prefix*")), ("limit", number("Default 10, at most 50"))]
                .iter()
                .chain(&filters),
        ),
        tool(
            "recall",
            "Ask past coding-agent sessions a question in plain words, such as how an error was fixed. Returns the \
             best passages with their neighbouring turns. Rare words match best.",
            &["query"],
            [
                ("query", json!({ "type": "string" })),
                ("context_turns", number("On each side; default 1, at most 5")),
                ("limit", number("Default 5, at most 10")),
            ]
            .iter()
            .chain(&filters),
        ),
        tool(
            "get_session_detail",
            "Read a session's events in order, a page at a time.",
            &["session_id"],
            events.iter().chain(&[
                ("cursor", text("From the last page")),
                ("locator", text("Start just before this search or recall hit")),
                ("max_events", number("Default 50, at most 100")),
                (
                    "branch",
                    json!({ "type": "string", "enum": ["live", "all"], "description": "all adds rewound turns" }),
                ),
            ]),
        ),
        tool(
            "tail",
            "Read a session's last events, or with a cursor those that came since.",
            &["session_id"],
            events
                .iter()
                .chain(&[("cursor", text("From the last reply")), ("limit", number("Default 30, at most 100"))]),
        ),
        tool(
            "get_session_overview",
            "A session in brief: task, outcome, files and commits. Try it before get_session_detail.",
            &["session_id"],
            [("session_id", string.clone())].iter(),
        ),
        tool(
            "blame",
            "Find the sessions and prompts behind a file's lines, or behind a commit.",
            &[],
            [
                ("path", string.clone()),
                ("line", json!({ "type": "integer" })),
                ("end_line", json!({ "type": "integer" })),
                ("commit", text("Alone, or as the revision of path")),
            ]
            .iter(),
        ),
        tool(
            "peers",
            "List other agents running in this repository.",
            &[],
            [("repo", string.clone()), ("active_only", json!({ "type": "boolean" }))].iter(),
        ),
        tool(
            "send",
            "Message a peer. A reply comes after your turn ends.",
            &["session_id", "text"],
            [("session_id", string.clone())].iter().chain(&message),
        )
        .with_annotations(sends.clone()),
        tool("reply", "Answer a peer's message.", &["input_id", "text"], [("input_id", string)].iter().chain(&message))
            .with_annotations(sends),
        tool(
            "inbox",
            "Read your latest messages, or those after a cursor.",
            &[],
            [
                ("direction", json!({ "type": "string", "enum": ["inbound", "outbound", "all"] })),
                ("after_cursor", json!({ "type": "integer" })),
                ("limit", json!({ "type": "integer" })),
            ]
            .iter(),
        ),
    ]
}

fn tool<'a>(
    name: &'static str,
    description: &'static str,
    required: &[&str],
    properties: impl Iterator<Item = &'a (&'a str, Value)>,
) -> Tool {
    let properties: Value = properties.cloned().collect();
    let schema = [("type", json!("object")), ("properties", properties), ("required", json!(required))];
    let schema: JsonObject = schema.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    Tool::new(name, description, schema).with_annotations(ToolAnnotations::new().read_only(true).open_world(false))
}
