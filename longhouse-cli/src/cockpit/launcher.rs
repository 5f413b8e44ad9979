//! The form that starts a session.

use camino::{Utf8Path, Utf8PathBuf};
use crossterm::event::{Event, KeyCode};
use longhouse::{Error, Launch, Machine, Provider, Result, Session};
use longhouse_core::ProviderId;
use longhouse_core::control::{Action, Level, Mode};

use super::editor::Editor;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Provider,
    Folder,
    Machine,
    Title,
    Prompt,
}

impl Field {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Provider => "provider",
            Self::Folder => "folder",
            Self::Machine => "machine",
            Self::Title => "title",
            Self::Prompt => "prompt",
        }
    }

    /// What an empty one means.
    pub(super) fn placeholder(self) -> &'static str {
        if self == Self::Machine { "the host's own" } else { "none" }
    }
}

pub(super) struct Launcher {
    /// Each with how well its launch has been shown to work.
    pub(super) providers: Vec<(ProviderId, Level)>,
    pub(super) provider: usize,
    /// The provider's editor stays empty.
    pub(super) fields: Vec<(Field, Editor)>,
    pub(super) focus: usize,
    /// `None` for a host, whose folders are not this machine's.
    home: Option<Utf8PathBuf>,
}

impl Launcher {
    /// It starts with the provider and the folder of the session that is chosen.
    pub(super) fn new(machine: &Machine, is_remote: bool, like: Option<&Session>) -> Self {
        let providers = launchable(machine, is_remote);
        let provider = providers.iter().position(|(id, _)| like.is_some_and(|like| like.summary.provider == *id));
        let here = || camino::absolute_utf8(".").map(String::from).unwrap_or_default();
        let folder = like.and_then(|like| like.summary.cwd.clone()).unwrap_or_else(here);
        let fields = [Field::Provider, Field::Folder, Field::Machine, Field::Title, Field::Prompt];
        let fields = fields.into_iter().filter(|field| is_remote || *field != Field::Machine);
        Self {
            providers,
            provider: provider.unwrap_or(0),
            fields: fields.map(|it| (it, Editor::line(if it == Field::Folder { &folder } else { "" }))).collect(),
            focus: 0,
            home: (!is_remote).then(|| machine.environment().home().to_owned()),
        }
    }

    pub(super) fn edit(&mut self, event: &Event) {
        let (fields, providers) = (self.fields.len(), self.providers.len().max(1));
        let (field, editor) = &mut self.fields[self.focus];
        match event.as_key_event().map(|key| key.code) {
            Some(KeyCode::Tab | KeyCode::Down) => self.focus = (self.focus + 1) % fields,
            Some(KeyCode::BackTab | KeyCode::Up) => self.focus = (self.focus + fields - 1) % fields,
            _ if *field != Field::Provider => editor.edit(event),
            Some(KeyCode::Right | KeyCode::Char(' ')) => self.provider = (self.provider + 1) % providers,
            Some(KeyCode::Left) => self.provider = (self.provider + providers - 1) % providers,
            _ => {}
        }
    }

    pub(super) fn value(&self, wanted: Field) -> Option<String> {
        let (_, editor) = self.fields.iter().find(|(field, _)| *field == wanted)?;
        Some(editor.text().trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub(super) fn request(&self) -> Result<Launch> {
        let (provider, _) =
            self.providers.get(self.provider).ok_or_else(|| Error::invalid("no provider can run detached"))?;
        let typed = Utf8PathBuf::from(self.value(Field::Folder).ok_or_else(|| Error::invalid("give a folder"))?);
        let folder = match &self.home {
            Some(home) => camino::absolute_utf8(below_home(&typed, home))?,
            None => typed,
        };
        let (machine, title) = (self.value(Field::Machine), self.value(Field::Title));
        Ok(Launch { machine, title, ..Launch::new(provider.as_str(), folder) })
    }
}

/// The providers that can run detached, each with how well that has been shown to work.
pub(super) fn launchable(machine: &Machine, is_remote: bool) -> Vec<(ProviderId, Level)> {
    let level = |provider: &Provider| provider.capability().support(Mode::Helm, Action::DetachedLaunch).level();
    let mut usable: Vec<_> = machine.registry().iter().filter(|it| level(it) != Level::Unsupported).collect();
    if !is_remote && usable.iter().any(|provider| provider.program().is_some()) {
        usable.retain(|provider| provider.program().is_some());
    }
    usable.into_iter().map(|provider| (provider.id().clone(), level(provider))).collect()
}

fn below_home(path: &Utf8Path, home: &Utf8Path) -> Utf8PathBuf {
    path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| home.join(rest))
}
