//! Composes Claude Code transcripts, for tests that need particular text or sizes.

use serde_json::{Value, json};

use crate::world::World;

#[derive(Clone)]
pub(crate) struct Transcript {
    pub(crate) id: String,
    pub(crate) lines: Vec<String>,
    cwd: String,
    day: String,
}

impl Transcript {
    pub(crate) fn new(id: &str) -> Self {
        Self { id: id.into(), lines: Vec::new(), cwd: "/home/dev/shop".into(), day: "2026-03-01".into() }
    }

    /// Sets the date of the records that follow.
    pub(crate) fn on(self, day: &str) -> Self {
        Self { day: day.into(), ..self }
    }

    pub(crate) fn in_folder(self, cwd: &str) -> Self {
        Self { cwd: cwd.into(), ..self }
    }

    pub(crate) fn prompt(self, text: &str) -> Self {
        self.record("user", json!({ "role": "user", "content": text }))
    }

    /// A reply that spends 10 tokens of input and 5 of output.
    pub(crate) fn reply(self, text: &str) -> Self {
        self.response(json!({ "type": "text", "text": text }))
    }

    pub(crate) fn tool(self, command: &str, output: &str) -> Self {
        let call = format!("call-{}", self.lines.len());
        let result = json!({ "type": "tool_result", "tool_use_id": call, "content": output });
        self.response(json!({ "type": "tool_use", "id": call, "name": "Bash", "input": { "command": command } }))
            .record("user", json!({ "role": "user", "content": [result] }))
    }

    /// A reply of any model, with `usage` as the API writes it, at exactly this time.
    pub(crate) fn spending(self, at: &str, model: &str, usage: Value) -> Self {
        let (id, content) =
            (format!("msg-{}-{}", self.id, self.lines.len()), json!([{ "type": "text", "text": "ok" }]));
        let message = json!({ "id": id, "role": "assistant", "model": model, "content": content, "usage": usage });
        self.record("assistant", message).amend("timestamp", at.into())
    }

    /// A call of a tool such as `Read` or `Edit`, which succeeds.
    pub(crate) fn file_tool(self, tool: &str, path: &str) -> Self {
        self.call(tool, json!({ "file_path": path }))
    }

    /// A call of any tool, which succeeds.
    pub(crate) fn call(self, tool: &str, input: Value) -> Self {
        let call = format!("call-{}", self.lines.len());
        let result = json!({ "type": "tool_result", "tool_use_id": call, "content": "ok" });
        self.response(json!({ "type": "tool_use", "id": call, "name": tool, "input": input }))
            .record("user", json!({ "role": "user", "content": [result] }))
    }

    /// An edit that changes a file's content from `before`, or creates the file.
    pub(crate) fn edit(self, path: &str, before: Option<&str>, after: &str) -> Self {
        let (kind, before) = before.map_or(("create", ""), |before| ("update", before));
        let outcome =
            json!({ "type": kind, "filePath": path, "structuredPatch": [], "originalFile": before, "content": after });
        self.file_tool("Write", path).amend("toolUseResult", outcome)
    }

    /// A prompt that takes back the last `records`.
    pub(crate) fn rewind(self, records: usize, prompt: &str) -> Self {
        let parent = format!("{}-{}", self.id, self.lines.len() - records - 1);
        self.prompt(prompt).amend("parentUuid", parent.into())
    }

    /// Sets a field of the last record.
    pub(crate) fn amend(mut self, field: &str, value: Value) -> Self {
        let mut record: Value = serde_json::from_str(&self.lines.pop().unwrap()).unwrap();
        record[field] = value;
        self.lines.push(format!("{record}\n"));
        self
    }

    /// Saves it as a subagent of `parent`.
    pub(crate) fn save_under(self, parent: &str, world: &World) {
        let text = self.text().replace(&format!(r#""sessionId":"{}""#, self.id), &format!(r#""sessionId":"{parent}""#));
        world.write(format!(".claude/projects/-home-dev-shop/{parent}/subagents/agent-{}.jsonl", self.id), text);
    }

    fn response(self, block: Value) -> Self {
        let (id, usage) =
            (format!("msg-{}-{}", self.id, self.lines.len()), json!({ "input_tokens": 10, "output_tokens": 5 }));
        let message =
            json!({ "id": id, "role": "assistant", "model": "claude-sonnet-4-5", "content": [block], "usage": usage });
        self.record("assistant", message)
    }

    fn record(mut self, kind: &str, message: Value) -> Self {
        let number = self.lines.len();
        let record = json!({
            "type": kind,
            "uuid": format!("{}-{number}", self.id),
            "parentUuid": number.checked_sub(1).map(|parent| format!("{}-{parent}", self.id)),
            "sessionId": self.id,
            "cwd": self.cwd,
            "timestamp": format!("{}T10:{:02}:{:02}Z", self.day, number / 60 % 60, number % 60),
            "message": message,
        });
        self.lines.push(format!("{record}\n"));
        self
    }

    pub(crate) fn path(&self) -> String {
        format!(".claude/projects/-home-dev-shop/{}.jsonl", self.id)
    }

    pub(crate) fn text(&self) -> String {
        self.lines.concat()
    }

    pub(crate) fn save(self, world: &World) -> Self {
        world.write(self.path(), self.text());
        self
    }
}

/// About `bytes` of words that compress badly, the same for the same seed.
pub(crate) fn noise(seed: u64, bytes: usize) -> String {
    let states =
        std::iter::successors(Some(seed), |state| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1)));
    states.skip(1).take(bytes / 5).map(|state| format!("{:04x} ", state >> 48)).collect()
}
