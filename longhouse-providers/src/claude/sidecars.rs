//! The files that complete a transcript.

use longhouse_core::{LinkBasis, Parent, Record, Relation, Unreadable};
use serde::Deserialize;

use super::content::MessageContent;
use super::link::Link;
use super::loose::Text;
use super::{Out, TitleRank, layout};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct AgentMeta<'a> {
    description: Text<'a>,
    parent_agent_id: Text<'a>,
    tool_use_id: Text<'a>,
}

/// A nested subagent lies in the root session's folder like any other. Only this names its parent.
pub(super) fn agent_meta(record: &Record<'_>, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let meta: AgentMeta = record.json()?;
    let facts = out.facts();
    facts.offer_title(TitleRank::Generated as u8, meta.description.text().unwrap_or_default());
    if let (Some(root), Some(parent)) = (layout::root_of(&record.part.session), meta.parent_agent_id.text()) {
        facts.parent = Some(Parent::new(layout::agent_id(root, parent), Relation::Subagent, LinkBasis::Recorded));
    }
    let [call, parent_agent] = [meta.tool_use_id, meta.parent_agent_id].map(|id| id.text().map(str::to_owned));
    out.link(Link::Origin { call, parent_agent });
    Ok(())
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Title<'a> {
    custom_title: Text<'a>,
}

pub(super) fn title(record: &Record<'_>, out: &mut Out<'_>) -> Result<(), Unreadable> {
    let title: Title = record.json()?;
    out.facts().offer_title(TitleRank::TitleFile as u8, title.custom_title.text().unwrap_or_default());
    Ok(())
}

/// Output that was a list of blocks is saved as JSON, and any other as it is.
pub(super) fn persisted_output(record: &Record<'_>, out: &mut Out<'_>) {
    let blocks = if record.part.name.ends_with(".json") { record.json::<MessageContent>().ok() } else { None };
    let text = match blocks.map(MessageContent::into_text) {
        Some((text, unknown)) if unknown.is_empty() => text,
        _ => String::from_utf8_lossy(record.bytes).into_owned(),
    };
    out.tool_result(None, text, false);
}
