use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};

use crate::control::{Capability, Unsupported};
use crate::render::AnyRenderer;
use crate::rows::Version;
use crate::source::Joined;
use crate::{
    AgentSource, ArchiveSource, Billing, Bookmark, ByteRun, Event, Framing, Installation, Kept, KeptError, MemoryStore,
    NativeId, Part, ProviderId, Record, Renderer, Response, Restorer, SourceError, Summary, Transcript,
};

/// Everything that Longhouse knows about one coding-agent CLI.
#[derive(Clone)]
pub struct Provider {
    id: ProviderId,
    renderer: Arc<dyn AnyRenderer>,
    source: Option<Arc<dyn ArchiveSource>>,
    roots: Option<Roots>,
    capability: Arc<dyn Capability>,
    installation: Option<Arc<dyn Installation>>,
    agents: Option<Arc<dyn AgentSource>>,
    restorer: Option<Arc<dyn Restorer>>,
    clock_repair: bool,
    unproven_reader: bool,
    billing: Option<Billing>,
    extensions: BTreeMap<TypeId, Arc<dyn Any + Send + Sync>>,
}

/// The folder in which a provider keeps its sessions now, and how any other such folder is read.
#[derive(Clone)]
struct Roots {
    own: Utf8PathBuf,
    source_at: Arc<SourceAt>,
}

type SourceAt = dyn Fn(&Utf8Path) -> Box<dyn ArchiveSource> + Send + Sync;

impl Provider {
    /// A provider that can render kept evidence, and so far nothing else.
    pub fn new(id: ProviderId, renderer: impl Renderer) -> Self {
        Self {
            id,
            renderer: Arc::new(renderer),
            source: None,
            roots: None,
            capability: Arc::new(Unsupported),
            installation: None,
            agents: None,
            restorer: None,
            clock_repair: false,
            unproven_reader: false,
            billing: None,
            extensions: BTreeMap::new(),
        }
    }

    /// Says where its evidence is found.
    #[must_use]
    pub fn with_source(self, source: impl ArchiveSource + 'static) -> Self {
        Self { source: Some(Arc::new(source)), ..self }
    }

    /// Adds a second place where its evidence is found. A path goes to `extra` if that has a source for it.
    #[must_use]
    pub fn with_extra_source(self, extra: impl ArchiveSource + 'static) -> Self {
        match self.source.clone() {
            Some(main) => self.with_source(Joined { main, extra }),
            None => self.with_source(extra),
        }
    }

    /// Says that its CLI keeps its sessions under the folder `own`, and how to read another folder like
    /// it, such as a second profile's.
    #[must_use]
    pub fn with_roots<S: ArchiveSource + 'static>(
        self,
        own: Utf8PathBuf,
        source_at: impl Fn(&Utf8Path) -> S + Send + Sync + 'static,
    ) -> Self {
        let source_at: Arc<SourceAt> = Arc::new(move |root| Box::new(source_at(root)));
        Self { roots: Some(Roots { own, source_at }), ..self }
    }

    /// Says how its sessions can be controlled.
    #[must_use]
    pub fn with_capability(self, capability: impl Capability + 'static) -> Self {
        Self { capability: Arc::new(capability), ..self }
    }

    /// Says how its CLI is found.
    #[must_use]
    pub fn with_installation(self, installation: impl Installation + 'static) -> Self {
        Self { installation: Some(Arc::new(installation)), ..self }
    }

    /// Says how its agents are listed.
    #[must_use]
    pub fn with_agents(self, agents: impl AgentSource + 'static) -> Self {
        Self { agents: Some(Arc::new(agents)), ..self }
    }

    /// Says how its sessions are put back and resumed.
    #[must_use]
    pub fn with_restorer(self, restorer: impl Restorer + 'static) -> Self {
        Self { restorer: Some(Arc::new(restorer)), ..self }
    }

    /// Says that its sessions' times come from files other than its transcripts, and so may need repair.
    #[must_use]
    pub fn with_clock_repair(self) -> Self {
        Self { clock_repair: true, ..self }
    }

    /// Says that its reader has never been run beside the program whose files it reads.
    #[must_use]
    pub fn with_unproven_reader(self) -> Self {
        Self { unproven_reader: true, ..self }
    }

    /// Says how it is paid for, where there is only one way. A record that shows otherwise wins.
    #[must_use]
    pub fn with_billing(self, billing: Billing) -> Self {
        Self { billing: Some(billing), ..self }
    }

    /// Attaches a value that another crate defines, such as a driver, in place of any earlier one of its type.
    #[must_use]
    pub fn with_extension<T: Any + Send + Sync>(mut self, extension: T) -> Self {
        self.extensions.insert(TypeId::of::<T>(), Arc::new(extension));
        self
    }

    /// The value of this type that was [attached](Self::with_extension).
    pub fn extension<T: Any + Send + Sync>(&self) -> Option<&T> {
        self.extensions.get(&TypeId::of::<T>())?.downcast_ref()
    }

    /// The same provider with nothing that reaches this machine's files or programs, and with no
    /// extensions. It keeps its capability, which describes its sessions on any machine.
    #[must_use]
    pub fn without_machine(self) -> Self {
        Self {
            source: None,
            roots: None,
            installation: None,
            agents: None,
            restorer: None,
            extensions: BTreeMap::new(),
            ..self
        }
    }

    /// Whether an archive lets its sessions' clocks be repaired.
    pub fn has_clock_repair(&self) -> bool {
        self.clock_repair
    }

    /// Whether its reader is [unproven](Self::with_unproven_reader).
    pub fn has_unproven_reader(&self) -> bool {
        self.unproven_reader
    }

    /// Its name.
    pub fn id(&self) -> &ProviderId {
        &self.id
    }

    /// Where its evidence is found.
    pub fn source(&self) -> Option<&dyn ArchiveSource> {
        self.source.as_deref()
    }

    /// The folder under which its CLI keeps its sessions, if it can have [others](Self::with_roots).
    pub fn root(&self) -> Option<&Utf8Path> {
        self.roots.as_ref().map(|roots| roots.own.as_path())
    }

    /// Where its evidence is found under another such folder.
    pub fn source_at(&self, root: &Utf8Path) -> Option<Box<dyn ArchiveSource>> {
        self.roots.as_ref().map(|roots| (roots.source_at)(root))
    }

    /// How its sessions can be controlled.
    pub fn capability(&self) -> &dyn Capability {
        &*self.capability
    }

    /// How its CLI is found.
    pub fn installation(&self) -> Option<&dyn Installation> {
        self.installation.as_deref()
    }

    /// Looks for its CLI, and returns the program's absolute path.
    pub fn program(&self) -> Option<Utf8PathBuf> {
        self.installation()?.program()
    }

    /// How its agents are listed.
    pub fn agents(&self) -> Option<&dyn AgentSource> {
        self.agents.as_deref()
    }

    /// How its sessions are put back and resumed.
    pub fn restorer(&self) -> Option<&dyn Restorer> {
        self.restorer.as_deref()
    }

    /// Its [`Renderer::VERSION`].
    pub fn render_version(&self) -> u32 {
        self.renderer.version()
    }

    /// Decodes one run of a part, going on from `bookmark`, and returns the responses in it.
    /// `each` gets the events in source order, before the session as a whole has been considered.
    pub fn decode(
        &self,
        run: ByteRun<'_>,
        bookmark: &mut Bookmark,
        mut each: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Vec<Response> {
        let mut responses = self.renderer.decode_run(run, bookmark, &mut each);
        for response in responses.iter_mut().filter(|response| response.billed_usd.is_none()) {
            response.billing = response.billing.or(self.billing);
        }
        responses
    }

    /// Whole records of a part, without the credentials that the [renderer](Renderer::row_without_credentials) finds.
    pub fn without_credentials(&self, part: &Part, bytes: Vec<u8>) -> Vec<u8> {
        if part.framing != Framing::Rows {
            return bytes;
        }
        let mut safe = Vec::with_capacity(bytes.len());
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            let replacement = Version::parse(line).and_then(|version| {
                self.renderer.row_without_credentials(&Record { part, key: Some(&version.key), bytes: version.bytes() })
            });
            match replacement {
                Some(row) => safe.extend(row.line().iter().chain(b"\n")),
                None => safe.extend(line),
            }
        }
        safe
    }

    /// Decodes all of a session's own parts again, and summarises them. The summary has no token usage.
    pub fn summary(&self, session: &NativeId, kept: &dyn Kept) -> Result<Summary, KeptError> {
        let mut facts = Vec::new();
        for part in kept.parts(session)? {
            let mut generations = BTreeMap::<_, Bookmark>::new();
            kept.read(&part, &mut |run| {
                self.decode(run, generations.entry(run.generation).or_default(), |_| ControlFlow::Continue(()));
            })?;
            facts.extend(generations.into_values().map(|bookmark| (part.role, bookmark.facts().clone())));
        }
        Ok(Summary::merge(self.id.clone(), session.clone(), &facts))
    }

    /// All of a session's events, abandoned ones included.
    pub fn timeline(&self, session: &NativeId, kept: &dyn Kept) -> Result<Vec<Event>, KeptError> {
        self.renderer.timeline(session, kept)
    }

    /// See [`Renderer::holds_plain_text`].
    pub fn holds_plain_text(&self, part: &Part) -> bool {
        self.renderer.holds_plain_text(part)
    }

    /// Asks [`Renderer::appends_locally`] of the window that `kept` gives of a part. Its records from the offset
    /// `new_from` on are the new ones.
    pub fn appends_locally(&self, part: &Part, kept: &dyn Kept, new_from: u64) -> Result<bool, KeptError> {
        self.renderer.appends_locally(part, kept, new_from)
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider").field("id", &self.id).finish_non_exhaustive()
    }
}

/// The providers that a program works with. Any crate can add one.
#[derive(Clone, Debug, Default)]
pub struct Registry {
    providers: Vec<Provider>,
    families: Vec<Provider>,
}

impl Registry {
    /// Adds a provider, in place of any with the same id.
    pub fn add(&mut self, provider: Provider) {
        match self.providers.iter_mut().find(|existing| existing.id == provider.id) {
            Some(existing) => *existing = provider,
            None => self.providers.push(provider),
        }
    }

    /// Adds a provider that renders the evidence of every id that starts with its own and a `-`, unless that
    /// id has a provider. It is for providers that settings define, whose sessions outlive the setting.
    pub fn add_family(&mut self, family: Provider) {
        self.families.push(family);
    }

    /// The provider with this id, or else that of its [family](Self::add_family).
    pub fn get(&self, id: &ProviderId) -> Option<&Provider> {
        let has_member =
            |family: &&Provider| id.as_str().strip_prefix(family.id.as_str()).is_some_and(|name| name.starts_with('-'));
        self.iter().find(|provider| provider.id == *id).or_else(|| self.families.iter().find(has_member))
    }

    /// A registry in which each provider has been through `change`. The families stay as they are.
    #[must_use]
    pub fn map(&self, change: impl FnMut(Provider) -> Provider) -> Self {
        Self { providers: self.iter().cloned().map(change).collect(), families: self.families.clone() }
    }

    /// Every provider, in the order added.
    pub fn iter(&self) -> impl Iterator<Item = &Provider> {
        self.providers.iter()
    }

    /// Renders one file without an archive, recognising it by its content.
    pub fn parse(&self, path: &Utf8Path) -> Result<Vec<Transcript>, SourceError> {
        for provider in self.iter() {
            let mut store = MemoryStore::default();
            if let Some(source) = provider.source()
                && source.read_loose(path, &mut store)?
            {
                return Ok(store.render(provider));
            }
        }
        let names: Vec<_> = self.iter().map(|provider| provider.id.as_str()).collect();
        Err(SourceError::Invalid(format!("is not a session of a known provider ({})", names.join(", "))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::control::{Action, Level, Mode, Support};
    use crate::{Output, Record, Unreadable};

    struct Blank;

    impl Renderer for Blank {
        const VERSION: u32 = 1;
        type State = ();
        type Link = ();

        fn decode(&self, _: &Record<'_>, _: &mut (), _: &mut Output<'_, ()>) -> Result<(), Unreadable> {
            Ok(())
        }
    }

    impl Capability for Blank {
        fn support(&self, _: Mode, _: Action) -> Support {
            Support::Yes { mechanism: "a test", level: Level::Unproven }
        }
    }

    fn provider() -> Provider {
        Provider::new(ProviderId::new("blank"), Blank)
    }

    #[test]
    fn an_extension_is_found_by_its_type_and_replaces_only_its_own() {
        let provider = provider().with_extension(1_u8).with_extension("text").with_extension(2_u8);
        assert_eq!(provider.extension::<u8>(), Some(&2));
        assert_eq!(provider.extension::<&str>(), Some(&"text"));
        assert_eq!(provider.extension::<u16>(), None);
    }

    #[test]
    fn without_its_machine_a_provider_loses_its_extensions_and_keeps_its_capability() {
        let provider = provider().with_capability(Blank).with_extension(1_u8).without_machine();
        assert_eq!(provider.extension::<u8>(), None);
        assert_eq!(provider.capability().support(Mode::Helm, Action::Send).level(), Level::Unproven);
    }
}
