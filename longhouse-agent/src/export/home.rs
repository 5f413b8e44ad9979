//! Writes a home folder as `~`, so that a document does not carry its owner's user name in every path.

use super::Export;
use crate::text::harmless;

/// The folders in which each user's home lies.
const HOME_PARENTS: [&str; 5] = ["/home/", "/Users/", "/var/home/", "/usr/home/", "C:\\Users\\"];
const ROOT_HOME: &str = "/root";

impl Export {
    /// The session and then each of its subagents, with `~` for the home folder in all that a document shows.
    pub(super) fn shortened_sessions(&self) -> Vec<Self> {
        // The session may be from another machine, whose home only its folder tells.
        let theirs = self.session.summary.cwd.as_deref().and_then(home_around);
        let mut homes: Vec<&str> = self.home.as_deref().into_iter().chain(theirs).collect();
        homes.sort_by_key(|home| std::cmp::Reverse(home.len()));
        let mut sessions = Vec::new();
        self.shorten_into(&homes, &mut sessions);
        sessions
    }

    fn shorten_into(&self, homes: &[&str], sessions: &mut Vec<Self>) {
        let mut session = self.session.clone();
        let mut events = self.events.clone();
        let of_session = [&mut session.summary.title, &mut session.summary.cwd, &mut session.project];
        let of_events = events.iter_mut().flat_map(|event| {
            let paths = event.files.iter_mut().map(|file| &mut file.path);
            paths.chain(&mut event.command).chain([&mut event.text])
        });
        for text in of_session.into_iter().flatten().chain(of_events) {
            // A colour code before a path would pass for a part of it.
            *text = homes.iter().fold(harmless(text), |text, home| shortened(&text, home));
        }
        sessions.push(Self { session, events, masked: self.masked, subagents: Vec::new(), home: None });
        self.subagents.iter().for_each(|subagent| subagent.shorten_into(homes, sessions));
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
