//! Titles that a transcript stores, and the task within a prompt that Claude Code has wrapped.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::markup::Element;
use super::wire::Line;
use super::{Out, TitleRank};

const MAX_WAITING_SUMMARIES: usize = 32;
const MAX_RECENT_RECORDS: usize = 128;

/// How the prompt begins that Claude Code writes when a plan is accepted with a cleared context.
const PLAN_OPENING: &str = "Implement the following plan:";

/// A `summary` record is about the conversation that ends at its leaf, which is often in another file.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Titles {
    /// Each summary whose leaf record has not been seen yet, after the uuid of that leaf.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    waiting: Vec<(String, String)>,
    /// Short digests of the latest uuids, in versions that write summaries.
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    recent: VecDeque<u16>,
    /// The uuid and parent of the prompt that begins the thread.
    first_prompt: Option<(String, Option<String>)>,
}

impl Titles {
    /// Notes a record that a summary may name as its leaf.
    pub(super) fn note_record(&mut self, line: &Line<'_>, out: &mut Out<'_>) {
        let Some(uuid) = line.uuid.text() else { return };
        for (_, summary) in self.waiting.extract_if(.., |(leaf, _)| leaf == uuid) {
            out.facts().offer_title(TitleRank::Generated as u8, &summary);
        }
        // Versions that write `entrypoint` write no summaries, so their uuids need not be remembered.
        if line.entrypoint.text().is_none() {
            if self.recent.len() == MAX_RECENT_RECORDS {
                self.recent.pop_front();
            }
            self.recent.push_back(digest(uuid));
        }
    }

    /// Decodes a record that holds a title.
    pub(super) fn decode_title(&mut self, line: &Line<'_>, out: &mut Out<'_>) {
        let facts = out.facts();
        if let Some(title) = line.custom_title.text() {
            facts.offer_title(TitleRank::Custom as u8, title);
        } else if let Some(title) = line.ai_title.text() {
            facts.offer_title(TitleRank::Generated as u8, title);
        } else if let Some(summary) = line.summary.text().filter(|summary| !is_failure(summary)) {
            let has_no_digests = facts.is_session && self.recent.is_empty();
            match line.leaf_uuid.text() {
                Some(leaf) if !has_no_digests && !self.recent.contains(&digest(leaf)) => {
                    if self.waiting.len() == MAX_WAITING_SUMMARIES {
                        self.waiting.remove(0);
                    }
                    self.waiting.push((leaf.into(), summary.into()));
                }
                _ => facts.offer_title(TitleRank::Generated as u8, summary),
            }
        }
    }

    /// Notes a prompt that has a record of its own.
    pub(super) fn note_prompt(&mut self, prompt: &str, line: &Line<'_>, out: &mut Out<'_>) {
        let uuid = line.uuid.text().unwrap_or_default();
        let parent = line.parent_uuid.text();
        let replaces_first = self.first_prompt.as_ref().is_some_and(|(first, first_parent)| {
            first != uuid && first_parent.as_deref() == parent && !is_plan(prompt) && !uuid.is_empty()
        });
        if replaces_first {
            out.facts().withdraw_task();
        }
        if replaces_first || self.first_prompt.is_none() {
            self.first_prompt = Some((uuid.into(), parent.map(str::to_owned)));
        }
        if let Some(task) = plan_name(prompt).or_else(|| lone_paste(prompt)) {
            out.facts().offer_task(task);
        }
    }
}

/// Whether Claude Code wrote this prompt to carry a plan into a cleared context.
pub(super) fn is_plan(prompt: &str) -> bool {
    prompt.starts_with(PLAN_OPENING)
}

/// The plan's first line that says more than that it is a plan.
fn plan_name(prompt: &str) -> Option<&str> {
    const LABELS: &[&str] = &["implementation plan", "plan", "context", "overview", "summary", "goal"];
    let is_label = |text: &str| LABELS.iter().any(|label| text.trim().eq_ignore_ascii_case(label));
    let lines = prompt.strip_prefix(PLAN_OPENING)?.lines().map(|line| line.trim().trim_start_matches('#').trim());
    let mut names = lines.map(|line| match line.split_once(':') {
        Some((label, name)) if is_label(label) => name.trim(),
        _ => line,
    });
    names.find(|name| !name.is_empty() && !is_label(name))
}

/// A long paste is wrapped in a tag. With nothing beside it, it is the task.
fn lone_paste(prompt: &str) -> Option<&str> {
    let paste = Element::leading(prompt)?;
    (paste.name == "pasted_content" && paste.after.is_empty()).then_some(paste.inner)
}

/// When the request for a summary fails, its error is stored as the summary.
fn is_failure(summary: &str) -> bool {
    ["API Error: ", "Invalid API key ·"].iter().any(|opening| summary.starts_with(opening))
}

fn digest(uuid: &str) -> u16 {
    uuid.bytes().fold(0, |digest: u16, byte| digest.wrapping_mul(31).wrapping_add(byte.into()))
}
