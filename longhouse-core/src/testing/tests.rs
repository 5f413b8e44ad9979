//! The conformance suite against a small provider, sound and then with one flaw at a time.

use std::fs;
use std::sync::atomic::{AtomicU32, Ordering};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::scratch::Scratch;
use crate::{
    ArchiveSource, Checkpoint, Discovery, Event, EventKind, Evidence, KeptError, NativeId, Output, Part, Problem,
    Provider, ProviderId, Record, RecordSink, Renderer, Source, SourceError, Stamp, Unreadable,
};

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    None,
    MindsAnEmptyHome,
    FindsNothing,
    LeavesALockFile,
    EditsItsSource,
    ReadsDifferentlyEachTime,
    DisownsItsSource,
    EscapesTheExportFolder,
    IgnoresGrowth,
    ReportsAnUnchangedSessionGone,
    ForgetsState,
    ShowsOffsets,
    GuessesAtHalfALine,
    StopsAtCorruption,
    HidesCorruption,
    RevealsAnEventLate,
    PanicsOnAnEmptyFile,
}

struct Notes {
    file: Utf8PathBuf,
    flaw: Flaw,
    reads: AtomicU32,
}

impl ArchiveSource for Notes {
    fn discover(&self) -> Discovery {
        let mut found = Discovery::default();
        match (fs::metadata(&self.file), self.flaw) {
            (Err(error), Flaw::MindsAnEmptyHome) => found.problems.push(Problem::new(&self.file, error)),
            (Err(_), _) | (_, Flaw::FindsNothing) => {}
            (Ok(file), _) => found.sources.push(Source::new(self.file.clone(), Stamp::from(&file))),
        }
        found
    }

    fn source_for(&self, changed: &Utf8Path) -> Option<Utf8PathBuf> {
        (self.flaw != Flaw::DisownsItsSource).then(|| changed.into())
    }

    fn read(
        &self,
        path: &Utf8Path,
        from: Option<&Checkpoint>,
        sink: &mut dyn RecordSink,
    ) -> Result<Option<Checkpoint>, SourceError> {
        let mut bytes = fs::read(path)?;
        let mut part = Part::transcript(NativeId::new("monday"), "notes.jsonl");
        match self.flaw {
            Flaw::LeavesALockFile => fs::write(path.with_extension("lock"), "")?,
            Flaw::EditsItsSource => fs::write(path, bytes.to_ascii_lowercase())?,
            Flaw::ReadsDifferentlyEachTime => bytes.truncate(bytes.len() >> self.reads.fetch_add(1, Ordering::Relaxed)),
            Flaw::EscapesTheExportFolder => part = part.at("../notes.jsonl"),
            Flaw::IgnoresGrowth if from.is_some() => return Ok(from.cloned()),
            Flaw::ReportsAnUnchangedSessionGone if from.is_some() => sink.gone(&part.session),
            Flaw::PanicsOnAnEmptyFile => assert!(!bytes.is_empty()),
            _ => {}
        }
        sink.file(&part, &mut bytes.as_slice())?;
        Ok(Some(Checkpoint(Vec::new())))
    }
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    stopped: bool,
    #[serde(skip)]
    unsaved_count: u32,
}

#[derive(Deserialize)]
struct Note {
    text: String,
}

impl Renderer for Flaw {
    const VERSION: u32 = 1;
    type State = State;
    type Link = ();

    fn decode(&self, record: &Record, state: &mut State, out: &mut Output<()>) -> Result<(), Unreadable> {
        let note = record.json::<Note>();
        state.stopped |= *self == Self::StopsAtCorruption && note.is_err();
        state.unsaved_count += 1;
        let text = match (self, note) {
            _ if state.stopped => return Ok(()),
            (Self::HidesCorruption, Err(_)) => return Ok(()),
            (Self::GuessesAtHalfALine, Err(_)) => "a guess".into(),
            (Self::ForgetsState, _) => state.unsaved_count.to_string(),
            (_, note) => note?.text,
        };
        out.facts().is_session = true;
        let event = out.event(EventKind::Prompt, text);
        if *self == Self::ShowsOffsets {
            event.text = event.locator.offset().to_string();
        }
        Ok(())
    }

    fn arrange(&self, evidence: &Evidence<'_, Self>) -> Result<Vec<Event>, KeptError> {
        let mut events = Vec::new();
        for part in evidence.parts(evidence.session())? {
            events.extend(evidence.entries(&part)?.into_iter().flat_map(|entry| entry.events));
        }
        if *self == Self::RevealsAnEventLate && (1..3).contains(&events.len()) {
            events.remove(0);
        }
        Ok(events)
    }
}

fn check(flaw: Flaw) {
    let home = Scratch::empty().unwrap();
    fs::write(home.path().join("notes.jsonl"), "{\"text\":\"One\"}\n{\"text\":\"Two\"}\n{\"text\":\"Three\"}\n")
        .unwrap();
    super::conformance(home.path(), |environment| {
        let notes = Notes { file: environment.home().join("notes.jsonl"), flaw, reads: AtomicU32::new(0) };
        Provider::new(ProviderId::new("notes"), flaw).with_source(notes)
    });
}

#[test]
fn a_sound_provider_conforms() {
    check(Flaw::None);
}

#[test]
fn each_flaw_is_caught_and_named() {
    for (flaw, rule) in [
        (Flaw::MindsAnEmptyHome, "an empty home must have no source and no problem"),
        (Flaw::FindsNothing, "it finds no session"),
        (Flaw::LeavesALockFile, "notes.lock"),
        (Flaw::EditsItsSource, "reading must leave the folder as it was"),
        (Flaw::ReadsDifferentlyEachTime, "two reads must agree"),
        (Flaw::DisownsItsSource, "source_for must map"),
        (Flaw::EscapesTheExportFolder, "a part's path must be relative"),
        (Flaw::IgnoresGrowth, "from its checkpoint must lose nothing"),
        (Flaw::ReportsAnUnchangedSessionGone, "from its checkpoint must lose nothing"),
        (Flaw::ForgetsState, "1 line(s) at a time must equal decoding whole"),
        (Flaw::ShowsOffsets, "a BOM must change no event"),
        (Flaw::GuessesAtHalfALine, "a half-written last line must change no event"),
        (Flaw::StopsAtCorruption, "a corrupt line must cost only itself"),
        (Flaw::HidesCorruption, "a corrupt line must show as one gap"),
        (Flaw::RevealsAnEventLate, "a cursor must leave each live event once"),
        (Flaw::PanicsOnAnEmptyFile, "notes.jsonl emptied"),
    ] {
        let panic = std::panic::catch_unwind(|| check(flaw)).expect_err(rule);
        let message = panic.downcast_ref::<String>().unwrap();
        assert!(message.contains(rule), "expected {rule:?} in {message:?}");
    }
}
