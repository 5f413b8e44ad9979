//! Agent definitions: Markdown files with YAML front matter, at any depth under an `agents` folder.

use std::fs::File;
use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Agent, AgentOrigin, AgentSource, Agents, Discovery, Problem, SourceError};
use serde::Deserialize;

use crate::common::files::walk;

/// As Claude Code 2.1.358 lists them.
const BUILT_IN: [&str; 5] = ["claude", "Explore", "general-purpose", "Plan", "statusline-setup"];

const MAX_DEPTH: usize = 8;
const MAX_FRONT_MATTER_BYTES: u64 = 256 << 10;

pub(super) struct Definitions {
    pub(super) root: Utf8PathBuf,
    pub(super) home: Utf8PathBuf,
}

impl Definitions {
    /// `folder` and those above it, nearest first, as far as the repository's top and short of the home folder.
    fn projects<'a>(&self, folder: &'a Utf8Path) -> impl Iterator<Item = &'a Utf8Path> {
        let above = |folder: &&'a Utf8Path| folder.parent().filter(|_| !folder.join(".git").exists());
        std::iter::successors(Some(folder), above).take_while(|folder| **folder != self.home)
    }
}

impl AgentSource for Definitions {
    /// Of several with one name, the first wins: the nearest project's, then the user's, then the built-in one.
    fn agents(&self, folder: &Utf8Path) -> Agents {
        let mut found = Agents::default();
        let projects = self.projects(folder).map(|project| (project.join(".claude/agents"), AgentOrigin::Project));
        for (folder, origin) in projects.chain([(self.root.join("agents"), AgentOrigin::User)]) {
            let mut files = Discovery::default();
            walk(&folder, MAX_DEPTH, &|path| path.extension() == Some("md"), &mut files);
            files.sources.sort_by(|a, b| a.path.cmp(&b.path));
            found.problems.extend(files.problems);
            for file in files.sources {
                match read(&file.path, origin) {
                    Ok(agent) => found.agents.extend(agent),
                    Err(error) => found.problems.push(Problem::new(file.path, error)),
                }
            }
        }
        found.agents.extend(BUILT_IN.map(|name| Agent::new(name, AgentOrigin::Builtin)));
        let mut names = std::collections::HashSet::new();
        found.agents.retain(|agent| names.insert(agent.name.clone()));
        found
    }
}

#[derive(Default, Deserialize)]
struct FrontMatter {
    name: Option<String>,
    description: Option<String>,
    model: Option<String>,
}

/// `None` for a file with no front matter, such as a README.
fn read(path: &Utf8Path, origin: AgentOrigin) -> Result<Option<Agent>, SourceError> {
    let invalid = |fault: &str| SourceError::Invalid(format!("defines no agent: its front matter {fault}"));
    let mut start = Vec::new();
    File::open(path)?.take(MAX_FRONT_MATTER_BYTES).read_to_end(&mut start)?;
    let text = String::from_utf8_lossy(&start);
    let lines: Vec<&str> = text.trim_start_matches('\u{feff}').lines().map(str::trim_end).collect();
    let ["---", rest @ ..] = &lines[..] else { return Ok(None) };
    let end = rest.iter().position(|line| *line == "---");
    let end =
        end.ok_or_else(|| invalid(&format!("has no closing `---` within {} KiB", MAX_FRONT_MATTER_BYTES >> 10)))?;

    let fields = parse(&lines[..=end]).map_err(|error| invalid(&format!("is not valid YAML: {error}")))?;
    let required = |value: Option<String>, key: &str| {
        let value = value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        value.ok_or_else(|| invalid(&format!("needs a `{key}`")))
    };
    let mut agent = Agent::new(required(fields.name, "name")?, origin);
    agent.description = Some(required(fields.description, "description")?);
    agent.model = fields.model;
    agent.path = Some(path.to_owned());
    Ok(Some(agent))
}

/// Claude Code accepts much that YAML does not: a colon or a bracket in an unquoted value, tabs for
/// indentation, a repeated key. So where the whole is not YAML, each field is read on its own.
fn parse(lines: &[&str]) -> Result<FrontMatter, String> {
    let error = match parse_yaml(&lines.join("\n")) {
        Ok(fields) => return Ok(fields),
        Err(error) => error,
    };
    let fields = FrontMatter {
        name: field(lines, "name", |fields| fields.name),
        description: field(lines, "description", |fields| fields.description),
        model: field(lines, "model", |fields| fields.model),
    };
    // A name that opens a list or a quotation is broken YAML, not plain text.
    let is_a_name = |name: &String| !name.starts_with(['[', '{', '"', '\'']);
    if fields.name.as_ref().is_some_and(is_a_name) { Ok(fields) } else { Err(error) }
}

fn parse_yaml(text: &str) -> Result<FrontMatter, String> {
    serde_saphyr::from_str::<Option<FrontMatter>>(text)
        .map(Option::unwrap_or_default)
        .map_err(|error| error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned())
}

/// The last value of `key`: as YAML if it is that, and otherwise as it stands.
fn field(lines: &[&str], key: &str, pick: fn(FrontMatter) -> Option<String>) -> Option<String> {
    let mut starts = lines.iter().enumerate().rev();
    let (start, value) =
        starts.find_map(|(at, line)| Some((at, line.strip_prefix(key)?.trim_start().strip_prefix(':')?)))?;
    let continued = lines[start + 1..].iter().take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
    let value: Vec<&str> = std::iter::once(value).chain(continued.copied()).map(str::trim).collect();
    match parse_yaml(&format!("{key}: {}", value.join("\n  "))) {
        Ok(fields) => pick(fields),
        Err(_) => Some(value.join(" ").trim().to_owned()),
    }
}
