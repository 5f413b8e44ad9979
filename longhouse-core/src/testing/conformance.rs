//! The rules that every provider keeps, whatever its format.

use camino::{Utf8Component, Utf8Path};

use super::scratch::{Offers, Scratch};
use super::{Checked, decoding, ensure, following};
use crate::{ArchiveSource, Environment, Provider};

/// Holds a provider to the rules that the archive relies on, using copies of a fixture's home folder.
///
/// - Reading changes nothing in the folder, and gives the same twice.
/// - [`ArchiveSource::source_for`] maps each source to itself.
/// - A read from a checkpoint loses nothing, also after a `.jsonl` source has grown.
/// - An empty home has no source and no problem.
/// - A part's path is relative, and cannot lead out of the folder that it is exported to.
/// - Decoding a part in pieces, with the bookmark stored in between, equals decoding it whole.
/// - A BOM, CRLF, blank lines and a half-written last line change no event.
/// - A corrupt line costs only itself, and in a transcript it shows as a gap.
/// - Following a session through a [`Cursor`](crate::Cursor) while its parts grow gives each live event once.
/// - A truncated or garbled file causes no panic.
///
/// # Panics
/// If a rule is broken, with a message that names the rule and the file. Also if the provider
/// finds no session in `home`, since then nothing would be tested.
#[track_caller]
pub fn conformance(home: &Utf8Path, provider: impl Fn(&Environment) -> Provider) {
    let suite = Suite { fixture: home, provider: &provider };
    let rules =
        [Suite::empty_home, Suite::reading, Suite::checkpoints, Suite::decoding, Suite::following, Suite::damage];
    if let Err(fault) = rules.iter().try_for_each(|rule| rule(&suite)) {
        panic!("the provider does not conform on {home}: {fault}");
    }
}

struct Suite<'a> {
    fixture: &'a Utf8Path,
    provider: &'a dyn Fn(&Environment) -> Provider,
}

impl Suite<'_> {
    fn provider_in(&self, home: &Scratch) -> Provider {
        (self.provider)(&Environment::new(home.path()))
    }

    fn copy(&self) -> Result<(Scratch, Provider), String> {
        let home = Scratch::copy_of(self.fixture)?;
        let provider = self.provider_in(&home);
        Ok((home, provider))
    }

    fn empty_home(&self) -> Checked {
        let home = Scratch::empty()?;
        let found = source_of(&self.provider_in(&home))?.discover();
        ensure(found.sources.is_empty() && found.problems.is_empty(), || {
            format!("an empty home must have no source and no problem, but has {found:?}")
        })
    }

    fn reading(&self) -> Checked {
        let home = Scratch::copy_of(self.fixture)?;
        let before = home.contents()?;
        let provider = self.provider_in(&home);
        let source = source_of(&provider)?;
        let first = Offers::of_all(source)?;
        let second = Offers::of_all(source)?;
        for found in source.discover().sources {
            let mapped = source.source_for(&found.path);
            ensure(mapped.as_ref() == Some(&found.path), || {
                format!("source_for must map {} to itself, but gives {mapped:?}", found.path)
            })?;
            let _ = source.read_loose(&found.path, &mut Offers::default());
        }

        if let Some(path) = before.first_difference(&home.contents()?) {
            return Err(format!("reading must leave the folder as it was, but changed {path}"));
        }
        if let Some(part) = first.first_not_in(&second).or_else(|| second.first_not_in(&first)) {
            return Err(format!("two reads must agree, but differ in {} of {}", part.name, part.session));
        }
        let sessions = first.store.render(&provider);
        ensure(!sessions.is_empty(), || "it finds no session there".into())?;
        ensure(sessions == second.store.render(&provider), || "two renders of the same bytes must agree".into())?;
        safe_paths(&first)
    }

    fn checkpoints(&self) -> Checked {
        let (home, provider) = self.copy()?;
        let source = source_of(&provider)?;
        for found in source.discover().sources {
            let path = &found.path;
            let mut whole = Offers::default();
            let Some(checkpoint) = whole.read(source, path, None)? else { continue };
            let mut resumed = whole.clone();
            resumed.read(source, path, Some(&checkpoint))?;
            nothing_lost(&whole, &resumed, path)?;

            if path.extension() == Some("jsonl") {
                let mut grown = Offers::default();
                let checkpoint = home.with_edit(path, first_half_of_lines, || grown.read(source, path, None))??;
                grown.read(source, path, checkpoint.as_ref())?;
                nothing_lost(&whole, &grown, path)?;
            }
        }
        Ok(())
    }

    fn decoding(&self) -> Checked {
        let (_home, provider) = self.copy()?;
        Offers::of_all(source_of(&provider)?)?.store.held().try_for_each(|(part, bytes)| {
            decoding::check(&provider, part, bytes).map_err(|fault| format!("{fault}, in {}", part.path))
        })
    }

    fn following(&self) -> Checked {
        let (_home, provider) = self.copy()?;
        following::check(&provider, &Offers::of_all(source_of(&provider)?)?.store)
    }

    fn damage(&self) -> Checked {
        let (home, provider) = self.copy()?;
        let source = source_of(&provider)?;
        for path in home.contents()?.files() {
            for (harm, edit) in DAMAGE {
                let read = || {
                    std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                        read_despite_damage(&provider, source, path)
                    }))
                };
                let offers = home.with_edit(path, edit, read)?;
                safe_paths(&offers.map_err(|_| format!("damage must not cause a panic, but did with {path} {harm}"))?)?;
            }
        }
        Ok(())
    }
}

type Corruption = fn(&[u8]) -> Vec<u8>;

const DAMAGE: [(&str, Corruption); 5] = [
    ("emptied", |_| Vec::new()),
    ("cut in half", |bytes| bytes[..bytes.len() / 2].to_vec()),
    ("without its first half", |bytes| bytes[bytes.len() / 2..].to_vec()),
    ("replaced by noise", |bytes| noise(bytes).take(4096).collect()),
    ("with scattered bytes changed", |bytes| {
        let changed = bytes.iter().zip(noise(bytes)).enumerate();
        changed.map(|(at, (byte, noise))| if at % 997 == 996 { noise } else { *byte }).collect()
    }),
];

/// Bytes that look random, but are the same on every run.
fn noise(seed: &[u8]) -> impl Iterator<Item = u8> {
    std::iter::successors(Some(blake3::hash(seed)), |hash| Some(blake3::hash(hash.as_bytes())))
        .flat_map(<[u8; 32]>::from)
}

fn first_half_of_lines(bytes: &[u8]) -> Vec<u8> {
    let lines = decoding::lines(bytes);
    lines[..lines.len().div_ceil(2)].concat()
}

/// Reads and renders all that can be. With a damaged file, errors are in order.
fn read_despite_damage(provider: &Provider, source: &dyn ArchiveSource, damaged: &Utf8Path) -> Offers {
    let mut offers = Offers::default();
    let mut loose = Offers::default();
    for found in source.discover().sources {
        let _ = source.read(&found.path, None, &mut offers);
    }
    let _ = source.read_loose(damaged, &mut loose);
    offers.store.render(provider);
    loose.store.render(provider);
    offers
}

fn source_of(provider: &Provider) -> Result<&dyn ArchiveSource, String> {
    provider.source().ok_or_else(|| "it has no source".into())
}

fn nothing_lost(whole: &Offers, resumed: &Offers, path: &Utf8Path) -> Checked {
    match whole.first_not_in(resumed).map(|part| &part.session).or(resumed.gone.first()) {
        Some(session) => {
            Err(format!("a read of {path} from its checkpoint must lose nothing, but lost some of {session}"))
        }
        None => Ok(()),
    }
}

fn safe_paths(offers: &Offers) -> Checked {
    offers.store.held().try_for_each(|(part, _)| {
        let plain = part.path.components().all(|component| matches!(component, Utf8Component::Normal(_)));
        ensure(plain && part.path.file_name().is_some() && !part.path.as_str().contains('\0'), || {
            format!("a part's path must be relative and stay in its folder, but one is {:?}", part.path)
        })
    })
}
