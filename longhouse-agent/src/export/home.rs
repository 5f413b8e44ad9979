//! Writes a home folder as `~`, so that a document does not carry its owner's user name in every path.

use camino::Utf8Path;
use longhouse_archive::{Error, Session};
use longhouse_core::Event;

use super::ExportPart;
use crate::text::harmless;

/// The folders in which each user's home lies.
const HOME_PARENTS: [&str; 5] = ["/home/", "/Users/", "/var/home/", "/usr/home/", "C:\\Users\\"];
const ROOT_HOME: &str = "/root";

/// The home folders of one document, longest first and without a final slash.
pub(super) struct Homes(Vec<String>);

impl Homes {
    /// The document's `session` may be from another machine, whose home only its folder tells.
    pub(super) fn new(home: Option<&Utf8Path>, session: &Session) -> Self {
        let ours = home.map(|home| home.as_str().trim_end_matches('/')).filter(|home| !home.is_empty());
        let theirs = session.summary.cwd.as_deref().and_then(home_around);
        let mut homes: Vec<String> = ours.into_iter().chain(theirs).map(str::to_owned).collect();
        homes.sort_by_key(|home| std::cmp::Reverse(home.len()));
        Self(homes)
    }

    /// The part's session, with `~` in all that a document shows of it.
    pub(super) fn session(&self, part: &ExportPart<'_>) -> Session {
        let mut session = part.session.clone();
        let texts = [&mut session.summary.title, &mut session.summary.cwd, &mut session.project];
        texts.into_iter().flatten().for_each(|text| self.shorten(text));
        session
    }

    /// The part's events at these positions, with `~` in all that a document shows of them.
    pub(super) fn events(&self, part: &ExportPart<'_>, positions: &[usize]) -> Result<Vec<Event>, Error> {
        let mut events = positions.iter().map(|position| part.event(*position)).collect::<Result<Vec<_>, _>>()?;
        for event in &mut events {
            let paths = event.files.iter_mut().map(|file| &mut file.path);
            paths.chain(&mut event.command).chain([&mut event.text]).for_each(|text| self.shorten(text));
        }
        Ok(events)
    }

    fn shorten(&self, text: &mut String) {
        // A colour code before a path would pass for a part of it.
        *text = self.0.iter().fold(harmless(text), |text, home| shortened(&text, home));
    }
}

/// The home folder that holds `folder`, if it lies where homes usually do.
fn home_around(folder: &str) -> Option<&str> {
    if folder.strip_prefix(ROOT_HOME).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')) {
        return Some(ROOT_HOME);
    }
    let parent = HOME_PARENTS.iter().find(|parent| folder.starts_with(**parent))?;
    let user = folder[parent.len()..].split(['/', '\\']).next().filter(|user| !["", "Shared"].contains(user))?;
    Some(&folder[..parent.len() + user.len()])
}

/// `text` with `~` wherever `home` is a whole path, or the start of one.
fn shortened(text: &str, home: &str) -> String {
    let is_in_name = |character: char| character.is_alphanumeric() || matches!(character, '_' | '-');
    let mut short = String::with_capacity(text.len());
    let mut copied = 0;
    for (start, _) in text.match_indices(home) {
        let (before, after) = (&text[..start], &text[start + home.len()..]);
        let follows_escape = before.ends_with("\\n") || before.ends_with("\\t");
        // A dash before a path is a diff's mark, or a shell's `${NAME:-default}`.
        let continues_a_path = before.ends_with(|last: char| last.is_alphanumeric() || matches!(last, '_' | '.' | '~'));
        let is_longer_name = after.strip_prefix('.').unwrap_or(after).starts_with(is_in_name);
        if (follows_escape || !continues_a_path) && !is_longer_name {
            short.extend([&text[copied..start], "~"]);
            copied = start + home.len();
        }
    }
    short + &text[copied..]
}
