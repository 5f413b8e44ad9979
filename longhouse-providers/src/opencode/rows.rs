//! The form in which rows are kept, whichever layout they came from.
//!
//! ```json
//! {"table":"part","columns":{"id":"prt_…","message_id":"msg_…",…},"data":{…},"owner":{"author":"user","created":1}}
//! ```

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Framing, NativeId, Part, RecordSink, Row, SourceError};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{full_output, tool, wire};

/// Starts the name of a part that came from a database. The file's name follows, so that a stale
/// copy of a database cannot roll back the rows of the live one.
pub(super) const DATABASE_PREFIX: &str = "sqlite/";

/// Ends the name of a part that holds OpenCode 2's rows. They are apart from those of 1.x, which
/// stay in the database when OpenCode 2 deletes its copy of a session.
pub(super) const V2_SUFFIX: &str = "/v2";

/// The text of the message that stands before a shell command which the person ran.
pub(super) const USER_SHELL_TEXT: &str = "The following tool was executed by the user";

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Table {
    Session,
    Message,
    Part,
    SessionMessage,
    SessionV2,
    /// The content of a `session_message` row, where OpenCode 2 stores it apart.
    SessionPart,
    /// Messages that wait for their turn.
    SessionInbox,
}

impl Table {
    pub(super) const ALL: [Self; 7] = [
        Self::Session,
        Self::SessionV2,
        Self::Message,
        Self::Part,
        Self::SessionMessage,
        Self::SessionPart,
        Self::SessionInbox,
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Session => "session",
            Self::Message => "message",
            Self::Part => "part",
            Self::SessionMessage => "session_message",
            Self::SessionV2 => "session_v2",
            Self::SessionPart => "session_part",
            Self::SessionInbox => "session_inbox",
        }
    }

    pub(super) fn lists_sessions(self) -> bool {
        matches!(self, Self::Session | Self::SessionV2)
    }

    pub(super) fn session_column(self) -> &'static str {
        if self.lists_sessions() { "id" } else { "session_id" }
    }

    /// The column that names the row of the log to which a row belongs.
    pub(super) fn id_column(self) -> &'static str {
        if self == Self::SessionPart { "message_id" } else { "id" }
    }

    /// The table under whose name its rows are logged. A message keeps its id when it leaves the inbox, so the
    /// two are versions of one row.
    pub(super) fn logged_as(self) -> Self {
        if matches!(self, Self::SessionInbox | Self::SessionPart) { Self::SessionMessage } else { self }
    }

    /// The key in the log of the row with this id.
    pub(super) fn key(self, id: &str) -> String {
        format!("{}/{id}", self.logged_as().name())
    }

    pub(super) fn data_column(self) -> &'static str {
        if self == Self::SessionInbox { "payload" } else { "data" }
    }
}

/// What a part must know of its message to be decoded alone. None of it ever changes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Owner {
    pub(super) author: Author,
    pub(super) created: i64,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Author {
    User,
    Assistant,
    /// The model, writing a compaction's summary.
    Summary,
    /// The person's shell command, which is stored as an assistant's tool call.
    Shell,
}

/// One row, as it is written. [`wire::StoredRow`] reads it back.
#[derive(Serialize)]
pub(super) struct TableRow {
    pub(super) table: Table,
    /// Every column but `data`. For an object from a file or an event, those that can be derived.
    columns: BTreeMap<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Box<RawValue>>,
    /// The original of `data`, wherever that is not it byte for byte.
    #[serde(skip_serializing_if = "Option::is_none")]
    exact: Option<Value>,
    /// The file that it was read from, under the data folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) file: Option<Utf8PathBuf>,
    /// It has left its table, and comes from the event log.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) removed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<Owner>,
    /// Its rows in `session_part`, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) parts: Vec<TableRow>,
    /// It is OpenCode 2's copy of a message that the tables of 1.x still hold.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) duplicate: bool,
    /// On a row of `session_v2`, when the sessions of 1.x were copied into that table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) migrated_at: Option<i64>,
    /// What a message's own steps cost, where its `cost` also holds that of its subagents.
    #[serde(skip_serializing_if = "Option::is_none")]
    own_cost: Option<f64>,
}

impl TableRow {
    pub(super) fn new(table: Table) -> Self {
        Self {
            table,
            columns: BTreeMap::new(),
            data: None,
            exact: None,
            file: None,
            removed: false,
            owner: None,
            parts: Vec::new(),
            duplicate: false,
            migrated_at: None,
            own_cost: None,
        }
    }

    /// A row from JSON that holds its own ids, as files, exports and events do.
    pub(super) fn from_object(table: Table, bytes: &[u8]) -> Self {
        let mut row = Self::new(table);
        row.set_data(bytes);
        let object: wire::ObjectColumns = row.parse().unwrap_or_default();
        let text = |raw: Option<&RawValue>| raw.and_then(|raw| serde_json::from_str::<Value>(raw.get()).ok());
        let columns = [
            ("id", text(object.id)),
            ("message_id", text(object.message)),
            ("parent_id", text(object.parent).filter(|_| table.lists_sessions())),
            ("directory", text(object.directory).or_else(|| text(object.location)?.get("directory").cloned())),
            ("fork_session_id", text(object.fork).and_then(|fork| fork.get("sessionID").cloned())),
            ("type", text(object.kind).filter(|_| table == Table::SessionMessage)),
            ("title", text(object.title)),
            ("revert", object.revert.map(|revert| revert.get().into())),
            ("time_created", wire::times(object.time).created.map(Value::from)),
        ];
        row.columns = columns.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect();
        row
    }

    pub(super) fn set(&mut self, column: &str, value: Value) {
        self.columns.insert(column.to_owned(), value);
    }

    pub(super) fn set_data(&mut self, bytes: &[u8]) {
        self.data = serde_json::from_str(String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}')).ok();
        // A line of the log cannot hold a line break.
        let verbatim = self.json().is_some_and(|json| json.as_bytes() == bytes && !json.contains('\n'));
        self.exact = (!verbatim).then(|| exact_text(bytes));
    }

    pub(super) fn id(&self) -> &str {
        self.text("id")
    }

    pub(super) fn key(&self) -> String {
        self.table.key(self.id())
    }

    /// The size of its data, and that of its parts.
    pub(super) fn data_bytes(&self) -> usize {
        self.json().map_or(0, str::len) + self.parts.iter().map(Self::data_bytes).sum::<usize>()
    }

    pub(super) fn text(&self, column: &str) -> &str {
        self.columns.get(column).and_then(Value::as_str).unwrap_or_default()
    }

    pub(super) fn number(&self, column: &str) -> i64 {
        self.columns.get(column).and_then(Value::as_i64).unwrap_or_default()
    }

    fn json(&self) -> Option<&str> {
        self.data.as_deref().map(RawValue::get)
    }

    fn parse<'a, T: Deserialize<'a>>(&'a self) -> Option<T> {
        serde_json::from_str(self.json()?).ok()
    }

    fn announces_user_shell(&self) -> bool {
        let is_announcement = |part: wire::PartData| part.synthetic && part.text.as_deref() == Some(USER_SHELL_TEXT);
        self.json().is_some_and(|json| json.contains(USER_SHELL_TEXT)) && self.parse().is_some_and(is_announcement)
    }

    /// The session first, then the conversation, so that the first prompt decoded is the first typed.
    fn sort_key(&self) -> (bool, i64, i64, String, String) {
        let created = self.owner.map_or_else(|| self.number("time_created"), |owner| owner.created);
        let message = self.text(if self.table == Table::Part { "message_id" } else { "id" });
        let seq = self.number(if self.table == Table::SessionInbox { "enqueued_seq" } else { "seq" });
        (!self.table.lists_sessions(), seq, created, message.to_owned(), self.key())
    }
}

/// Text as a JSON string, or as [`hex`] if it is not UTF-8.
pub(super) fn exact_text(bytes: &[u8]) -> Value {
    str::from_utf8(bytes).map_or_else(|_| hex(bytes), Value::from)
}

pub(super) fn hex(bytes: &[u8]) -> Value {
    json!({ "hex": bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>() })
}

/// The id of each part that stands before a shell command which the person ran, with its message's id.
pub(super) type Announcements = BTreeMap<String, String>;

pub(super) fn announcements<'a>(rows: impl IntoIterator<Item = &'a TableRow>) -> Announcements {
    let parts = rows.into_iter().filter(|row| row.table == Table::Part && row.announces_user_shell());
    parts.map(|part| (part.id().to_owned(), part.text("message_id").to_owned())).collect()
}

/// Rows of a session, in the form and the order in which they are offered.
pub(super) struct Offer {
    pub(super) part: Part,
    pub(super) rows: Vec<Row>,
    /// The files that they name.
    pub(super) full_outputs: BTreeSet<String>,
}

impl Offer {
    /// For the part `name`. Each row of `part` must come with its message, and `announcements` are all the session's.
    pub(super) fn new(mut rows: Vec<TableRow>, announcements: &Announcements, session: &NativeId, name: &str) -> Self {
        assign_owners(&mut rows, announcements);
        rows.sort_by_cached_key(TableRow::sort_key);
        let originals = rows.iter().filter(|row| !row.duplicate).flat_map(|row| row.parts.iter().chain([row]));
        let full_outputs = originals.filter_map(TableRow::json).flat_map(tool::full_outputs_in).collect();
        let rows = rows.into_iter().map(|row| Row::new(row.key(), &row)).collect();
        let file = session.as_str().replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
        let part =
            Part::transcript(session.clone(), name).at(format!("rows/{name}/{file}.jsonl")).framed(Framing::Rows);
        Self { part, rows, full_outputs }
    }
}

/// Offers a session's rows as the part `name`, and the full outputs under `root` that they name.
pub(super) fn offer(
    rows: Vec<TableRow>,
    session: &NativeId,
    name: &str,
    root: &Utf8Path,
    sink: &mut dyn RecordSink,
) -> Result<(), SourceError> {
    if rows.is_empty() {
        return Ok(());
    }
    let announcements = announcements(&rows);
    let Offer { part, rows, full_outputs } = Offer::new(rows, &announcements, session, name);
    sink.rows(&part, &rows)?;
    full_outputs.iter().try_for_each(|name| full_output::offer(session, name, root, sink))
}

fn assign_owners(rows: &mut [TableRow], announcements: &Announcements) {
    let shell_requests: HashSet<&str> = announcements.values().map(String::as_str).collect();
    let owner = |row: &TableRow| {
        let message: wire::Message = row.parse()?;
        let author = match message.role.as_deref()? {
            "user" => Author::User,
            "assistant" if message.is_summary() => Author::Summary,
            "assistant" if message.parent.is_some_and(|parent| shell_requests.contains(&*parent)) => Author::Shell,
            "assistant" => Author::Assistant,
            _ => return None,
        };
        Some((row.id().to_owned(), Owner { author, created: row.number("time_created") }))
    };
    let owners: HashMap<_, _> = rows.iter().filter(|row| row.table == Table::Message).filter_map(owner).collect();
    for part in rows.iter_mut().filter(|row| row.table == Table::Part) {
        part.owner = owners.get(part.text("message_id")).copied();
    }
}

/// Notes the cost of its own steps on each message whose cost includes a subagent's.
pub(super) fn separate_subagent_costs(rows: &mut [TableRow]) {
    #[derive(Deserialize)]
    struct Spending {
        #[serde(rename = "type")]
        kind: Option<String>,
        tool: Option<String>,
        #[serde(default)]
        cost: f64,
    }
    let parts = || rows.iter().filter(|row| row.table == Table::Part);
    let calls = parts().filter(|part| part.json().is_some_and(|json| json.contains("\"task\"")));
    let tasks = calls.filter(|part| part.parse::<Spending>().is_some_and(|call| call.tool.as_deref() == Some("task")));
    let mut own_costs: HashMap<String, f64> = tasks.map(|task| (task.text("message_id").to_owned(), 0.0)).collect();
    for part in parts() {
        if let Some(cost) = own_costs.get_mut(part.text("message_id")) {
            let step = part.parse::<Spending>().filter(|step| step.kind.as_deref() == Some("step-finish"));
            *cost += step.map_or(0.0, |step| step.cost);
        }
    }
    for message in rows.iter_mut().filter(|row| row.table == Table::Message) {
        let is_less = |own: &f64| message.parse::<Spending>().is_some_and(|stored| stored.cost > own + 1e-9);
        message.own_cost = own_costs.get(message.id()).copied().filter(is_less);
    }
}
