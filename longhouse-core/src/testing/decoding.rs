//! The conformance rules for decoding one part.

use std::ops::ControlFlow;

use serde::de::IgnoredAny;

use super::{Checked, ensure};
use crate::{Bookmark, ByteRun, Event, EventKind, Facts, Framing, Locator, Part, Provider, Response, Role};

const CORRUPT_LINE: &[u8] = b"{\"torn\":\"\xff\n";

pub(super) fn check(provider: &Provider, part: &Part, bytes: &[u8]) -> Checked {
    let under_test = PartUnderTest { provider, part, lines: lines(bytes) };
    match part.framing {
        Framing::Whole => Ok(()),
        Framing::Rows => under_test.splits(),
        Framing::Lines => {
            under_test.splits().and_then(|()| under_test.line_endings()).and_then(|()| under_test.corruption())
        }
    }
}

pub(super) fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

struct PartUnderTest<'a> {
    provider: &'a Provider,
    part: &'a Part,
    lines: Vec<&'a [u8]>,
}

impl PartUnderTest<'_> {
    /// One line at a time stops at every place where an import can. The other sizes vary what is carried over.
    fn splits(&self) -> Checked {
        let whole = self.decode([self.lines.concat()])?;
        for size in [1, 2, 3, self.lines.len() / 2 + 1] {
            let pieces = self.decode(self.lines.chunks(size).map(<[_]>::concat))?;
            let difference = difference(&whole.0, &pieces.0)
                .or_else(|| difference(&whole.1, &pieces.1))
                .or_else(|| difference(&[&whole.2], &[&pieces.2]));
            if let Some(difference) = difference {
                return Err(format!("decoding {size} line(s) at a time must equal decoding whole, but {difference}"));
            }
        }
        Ok(())
    }

    fn line_endings(&self) -> Checked {
        let lines = self.whole_lines();
        let ended_by =
            |ending: &[u8]| lines.iter().flat_map(|line| [line.trim_ascii(), ending]).collect::<Vec<_>>().concat();
        let plain = ended_by(b"\n");
        // Only in JSON can half a line be told from a short one.
        let last_object = lines.iter().rfind(|line| line.starts_with(b"{") && is_json(line));
        let half = last_object.map(|line| &line[..line.len() / 2]).unwrap_or_default();
        let expected = self.events(plain.clone())?;
        for (change, bytes) in [
            ("a BOM", [b"\xEF\xBB\xBF", &plain[..]].concat()),
            ("CRLF", ended_by(b"\r\n")),
            ("blank lines", [b"\n", &ended_by(b"\n\n \n")[..]].concat()),
            ("a half-written last line", [&plain, half].concat()),
        ] {
            if let Some(difference) = difference(&expected, &self.events(bytes)?) {
                return Err(format!("{change} must change no event, but {difference}"));
            }
        }
        Ok(())
    }

    fn corruption(&self) -> Checked {
        let lines = self.whole_lines();
        let gaps_apart = |events: Vec<Event>| events.into_iter().partition(|event| event.kind == EventKind::Gap);
        let (gaps, expected): (Vec<_>, Vec<_>) = gaps_apart(self.events(lines.concat())?);
        let corrupted: Vec<_> = lines.iter().flat_map(|line| [CORRUPT_LINE, line]).collect();
        let (more_gaps, found) = gaps_apart(self.events(corrupted.concat())?);
        if let Some(difference) = difference(&expected, &found) {
            return Err(format!("a corrupt line must cost only itself, but {difference}"));
        }
        let added = more_gaps.len().saturating_sub(gaps.len());
        ensure(self.part.role != Role::Transcript || added == lines.len(), || {
            format!("a corrupt line must show as one gap, but {} of them gave {added}", lines.len())
        })
    }

    fn whole_lines(&self) -> Vec<&[u8]> {
        self.lines.iter().copied().filter(|line| line.ends_with(b"\n")).collect()
    }

    /// The events without their places, which move when bytes are added.
    fn events(&self, bytes: Vec<u8>) -> Result<Vec<Event>, String> {
        let (events, ..) = self.decode([bytes])?;
        Ok(events.into_iter().map(|event| Event { locator: Locator::start_of(self.part, 0), ..event }).collect())
    }

    fn decode(&self, runs: impl IntoIterator<Item = Vec<u8>>) -> Result<(Vec<Event>, Vec<Response>, Facts), String> {
        let mut events = Vec::new();
        let mut responses = Vec::new();
        let mut bookmark = Bookmark::default();
        let mut offset = 0;
        for bytes in runs {
            bookmark = serde_json::to_string(&bookmark)
                .and_then(|stored| serde_json::from_str(&stored))
                .map_err(|error| format!("a bookmark must survive JSON, but: {error}"))?;
            responses.extend(self.provider.decode(
                ByteRun::new(self.part, 0, offset, &bytes),
                &mut bookmark,
                |event| {
                    events.push(event);
                    ControlFlow::Continue(())
                },
            ));
            offset += bytes.len() as u64;
        }
        Ok((events, responses, bookmark.facts().clone()))
    }
}

fn is_json(line: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(line).is_ok()
}

fn difference<T: PartialEq + std::fmt::Debug>(expected: &[T], found: &[T]) -> Option<String> {
    let at = (0..expected.len().max(found.len())).find(|at| expected.get(*at) != found.get(*at))?;
    let show = |item: Option<&T>| item.map_or("nothing".into(), |item| format!("{:.600}", format!("{item:?}")));
    Some(format!("{} became {}", show(expected.get(at)), show(found.get(at))))
}
