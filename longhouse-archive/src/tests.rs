//! Finding a session's row by its id, and forgetting its runs, on a provider with one file for each session.

use std::fs;
use std::sync::{Arc, Mutex};

use camino::{Utf8Path, Utf8PathBuf};
use jiff::Timestamp;
use longhouse_core::control::Mode;
use longhouse_core::{
    ArchiveSource, Checkpoint, Discovery, EventKind, LinkBasis, NativeId, Output, Parent, Part, Provider, ProviderId,
    Record, RecordSink, Registry, Relation, Renderer, Source, SourceError, Stamp, Unreadable,
};
use serde_json::Value;
use tempfile::TempDir;

use crate::store::Description;
use crate::{Archive, Error, Filter, Follower, Note, Session, Tripwires};

/// Each line is a prompt, as a JSON string. The session `a.b` is a subagent of `a`.
struct Prompts;

impl Renderer for Prompts {
    const VERSION: u32 = 1;
    type State = ();
    type Link = ();

    fn decode(&self, record: &Record, _: &mut (), out: &mut Output<()>) -> Result<(), Unreadable> {
        out.event(EventKind::Prompt, record.json::<String>()?);
        out.facts().is_session = true;
        if let Some((parent, _)) = record.part.session.as_str().split_once('.') {
            out.facts().parent = Some(Parent::new(NativeId::new(parent), Relation::Subagent, LinkBasis::Recorded));
        }
        Ok(())
    }
}

struct Folder(Utf8PathBuf);

impl ArchiveSource for Folder {
    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        for entry in self.0.read_dir_utf8().unwrap().flatten() {
            found.sources.push(Source::new(entry.path().into(), Stamp::from(&entry.metadata().unwrap())));
        }
        found
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        Some(changed.into())
    }

    fn read(
        &self,
        path: &Utf8Path,
        _: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        let name = path.file_name().unwrap();
        sink.file(&Part::transcript(NativeId::new(name), name), &mut fs::File::open(path)?)?;
        Ok(None)
    }
}

struct Home {
    path: Utf8PathBuf,
    _folder: TempDir,
}

impl Home {
    fn with(sessions: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let home = Self { path: folder.path().to_owned().try_into().unwrap(), _folder: folder };
        fs::create_dir(home.path.join("sessions")).unwrap();
        for session in sessions {
            home.write(session, &format!("\"about {session}\"\n"));
        }
        home
    }

    fn write(&self, session: &str, content: &str) {
        fs::write(self.path.join("sessions").join(session), content).unwrap();
    }

    fn archive(&self) -> Archive {
        let mut registry = Registry::default();
        registry
            .add(Provider::new(ProviderId::new("prompts"), Prompts).with_source(Folder(self.path.join("sessions"))));
        let mut archive = Archive::open(&self.path.join("archive"), registry).unwrap();
        archive.sync().unwrap();
        archive
    }
}

fn texts(archive: &Archive, session: &Session) -> Vec<String> {
    archive.events(session).unwrap().into_iter().map(|event| event.text).collect()
}

fn close(archive: &mut Archive, session: &Session) -> Result<(), Error> {
    archive.annotate(session, |_| Ok((vec![Note::Closed(Timestamp::UNIX_EPOCH)], ())))
}

/// Gives a session the mode that a journal would.
fn as_helm(archive: &Archive, id: &str) -> Session {
    let Session { id, mut summary, .. } = archive.session(id).unwrap();
    summary.managed_as = Some(Mode::Helm);
    let key = archive.require(&id).unwrap().key;
    archive.catalog.describe(key, &Description { summary, listed: true, opened_at: None, quota: Vec::new() }).unwrap();
    archive.load(key).unwrap()
}

#[test]
fn a_session_that_went_through_json_names_its_own_row() {
    let home = Home::with(&["one", "two", "two.child"]);
    let mut archive = home.archive();
    let original = archive.session("two").unwrap();
    let mut copy: Session = serde_json::from_str(&serde_json::to_string(&original).unwrap()).unwrap();
    assert_eq!(copy, original);
    copy.summary.native_id = NativeId::new("one");

    assert_eq!(texts(&archive, &copy), ["about two"]);
    assert_eq!(archive.children(&copy).unwrap(), [archive.session("two.child").unwrap()]);
    assert_eq!(archive.short_id(&copy).unwrap().len(), 8);
    assert!(archive.may_ship(&copy).unwrap());
    assert_eq!(archive.with_originals(&copy, |kept| kept.parts(&NativeId::new("two")).unwrap().len()).unwrap(), 1);
    let out = home.path.join("out");
    assert_eq!(archive.export_raw(&copy, &out).unwrap(), [out.join("two"), out.join("two.child")]);
    close(&mut archive, &copy).unwrap();
    assert_eq!(archive.notes(&copy).unwrap().len(), 1);
    assert_eq!(archive.rename(&copy, "Renamed").unwrap().id, original.id);
    assert_eq!(archive.session("two").unwrap().summary.title.as_deref(), Some("Renamed"));
}

#[test]
fn a_session_of_another_archive_reads_as_empty_and_cannot_be_changed() {
    // Each archive has one session, so the two have the same row number and native id.
    let homes = [Home::with(&["one"]), Home::with(&["one"])];
    let mut archive = homes[0].archive();
    let foreign = homes[1].archive().session("one").unwrap();
    let own = archive.session("one").unwrap();
    close(&mut archive, &own).unwrap();

    assert!(texts(&archive, &foreign).is_empty());
    assert!(archive.notes(&foreign).unwrap().is_empty());
    assert!(archive.children(&foreign).unwrap().is_empty());
    assert!(!archive.may_ship(&foreign).unwrap());
    assert_eq!(archive.revision(&foreign).unwrap(), None);
    assert_eq!(archive.short_id(&foreign).unwrap().len(), 8);
    for refused in [
        archive.rename(&foreign, "Renamed").map(drop),
        archive.hide(&foreign).map(drop),
        archive.export_raw(&foreign, &homes[0].path.join("out")).map(drop),
        archive.plan_clock_repair(&foreign).map(drop),
        close(&mut archive, &foreign),
        archive.forget(std::slice::from_ref(&foreign)).map(drop),
    ] {
        assert!(matches!(refused, Err(Error::NotFound(_))), "{refused:?}");
    }
    assert_eq!(archive.session("one").unwrap(), own);
}

#[test]
fn a_revision_changes_with_the_events_and_a_follower_gets_only_the_new_ones() {
    let home = Home::with(&["one"]);
    let mut archive = home.archive();
    let session = archive.session("one").unwrap();
    let mut follower = Follower::new(session.clone());
    assert_eq!(follower.poll(&archive).unwrap().len(), 1);
    let before = archive.revision(&session).unwrap().unwrap();
    archive.sync().unwrap();
    assert_eq!(archive.revision(&session).unwrap(), Some(before));

    home.write("one", "\"about one\"\n\"more\"\n");
    archive.sync().unwrap();
    assert_ne!(archive.revision(&session).unwrap(), Some(before));
    assert_eq!(follower.poll(&archive).unwrap(), archive.events(&session).unwrap()[1..]);
}

#[test]
fn without_an_eraser_a_family_with_runs_is_not_forgotten() {
    let home = Home::with(&["one", "one.child", "two"]);
    let mut archive = home.archive();
    let child = as_helm(&archive, "one.child");
    let refused = archive.forget(&[archive.session("one").unwrap()]).unwrap_err();
    assert!(matches!(&refused, Error::HasRuns(id) if *id == child.id), "{refused:?}");
    assert!(matches!(archive.erase_owner(), Err(Error::HasRuns(_))));
    assert_eq!(texts(&archive, &child), ["about one.child"]);
    assert_eq!(archive.forget(&[archive.session("two").unwrap()]).unwrap().sessions.len(), 1);
}

#[test]
fn the_eraser_gets_the_whole_family_and_its_failure_removes_nothing() {
    let home = Home::with(&["one", "one.child"]);
    let mut archive = home.archive().with_run_eraser(|_| Err(std::fmt::Error.into()));
    let family = [as_helm(&archive, "one"), archive.session("one.child").unwrap()];
    let failed = archive.forget(&family[..1]).unwrap_err();
    assert_eq!(failed.to_string(), std::fmt::Error.to_string());
    assert!(matches!(failed, Error::RunsNotErased(cause) if cause.is::<std::fmt::Error>()));
    assert_eq!(archive.would_forget(&family[..1]).unwrap(), family);

    let erased = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&erased);
    let mut archive = archive.with_run_eraser(move |sessions| {
        log.lock().unwrap().extend_from_slice(sessions);
        Ok(())
    });
    archive.forget(&family[..1]).unwrap();
    assert_eq!(*erased.lock().unwrap(), family);
    assert!(matches!(archive.session("one"), Err(Error::NotFound(_))));
}

#[test]
fn a_gap_is_reported_once_and_is_not_an_unread_source() {
    let home = Home::with(&["one"]);
    let mut archive = home.archive();
    home.write("one", "\"about one\"\n{damaged\n");
    assert_eq!(archive.sync().unwrap().problems.len(), 1);
    assert_eq!(archive.sync().unwrap().known_problems, []);
    let limits = Tripwires { day_usd: Some(1.0), session_usd: None };
    assert_eq!(archive.check_tripwires(&limits, &Filter::default(), &jiff::tz::TimeZone::UTC).unwrap(), []);
}

#[test]
fn a_sessions_schema_requires_exactly_the_fields_that_are_written() {
    let written = serde_json::to_value(Home::with(&["one"]).archive().session("one").unwrap()).unwrap();
    let generator = schemars::generate::SchemaSettings::default().for_serialize().into_generator();
    let schema = generator.into_root_schema_for::<Session>().to_value();
    let names = |object: &Value| object.as_object().unwrap().keys().cloned().collect::<std::collections::BTreeSet<_>>();
    assert_eq!(names(&schema["properties"]), names(&written));
    assert_eq!(schema["required"].as_array().unwrap().len(), names(&written).len());
}
