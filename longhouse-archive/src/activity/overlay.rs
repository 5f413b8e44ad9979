//! Joins successive edits of one file into one, without the file itself.

use std::fmt::Write;

use longhouse_core::{Edit, EditAction};

use super::without_white_space;

/// A hunk that starts beyond this line is not joined, since each line before it takes memory.
const MAX_LINES: usize = 200_000;

/// A file's lines before and after some edits, as far as their hunks show them.
#[derive(Clone, Default)]
pub(super) struct Overlay {
    lines: Vec<Line>,
    /// Whether the file is known to have no further lines.
    is_whole: bool,
}

#[derive(Clone)]
struct Line {
    /// `None` if no hunk has shown it.
    text: Option<String>,
    is_before: bool,
    is_after: bool,
}

impl Overlay {
    /// The file after a further edit. `None` if the edit does not fit, as when something else changed the file.
    pub(super) fn with(&self, edit: &Edit) -> Option<Self> {
        let mut overlay = self.clone();
        if edit.added.is_none() || edit.removed.is_none() {
            return None;
        }
        if edit.action == EditAction::Created {
            if overlay.lines.iter().any(|line| line.is_after) {
                return None;
            }
            overlay.is_whole = true;
        }
        let lines: Vec<&str> = edit.diff.lines().filter(|line| !line.starts_with('\\')).collect();
        for hunk in lines.chunk_by(|_, next| !next.starts_with("@@")) {
            let (header, body) = hunk.split_first()?;
            let is_placed = edit.located || edit.action == EditAction::Created;
            let start = if is_placed { lines_before(header, '+')? } else { overlay.only_place_of(body)? };
            overlay.apply(start, body)?;
        }
        Some(overlay)
    }

    /// How many lines precede the one place at which a hunk without line numbers fits.
    fn only_place_of(&self, body: &[&str]) -> Option<usize> {
        let old = body.iter().filter(|line| !line.starts_with('+'));
        let wanted: Vec<_> = old.map(|line| Some(line.get(1..).unwrap_or_default())).collect();
        let present: Vec<_> = self.lines.iter().filter(|line| line.is_after).map(|line| line.text.as_deref()).collect();
        let mut places = present.windows(wanted.len().max(1)).enumerate().filter(|(_, lines)| *lines == wanted);
        let (place, _) = places.next()?;
        places.next().is_none().then_some(place)
    }

    fn apply(&mut self, start: usize, body: &[&str]) -> Option<()> {
        let mut position = 0;
        for _ in 0..start {
            position = self.next_present(position)? + 1;
        }
        for line in body {
            let text = line.get(1..).unwrap_or_default();
            if line.starts_with('+') {
                self.lines.insert(position, Line { text: Some(text.to_owned()), is_before: false, is_after: true });
            } else {
                position = self.next_present(position)?;
                let known = &mut self.lines[position];
                let known_text = known.text.get_or_insert_with(|| text.to_owned());
                // A provider may record a tab as spaces.
                if without_white_space(known_text) != without_white_space(text) {
                    return None;
                }
                known.is_after = !line.starts_with('-');
            }
            position += 1;
        }
        Some(())
    }

    /// The position of the first line from `position` on that the file has now.
    fn next_present(&mut self, position: usize) -> Option<usize> {
        if let Some(offset) = self.lines[position..].iter().position(|line| line.is_after) {
            return Some(position + offset);
        }
        if self.is_whole || self.lines.len() >= MAX_LINES {
            return None;
        }
        self.lines.push(Line { text: None, is_before: true, is_after: true });
        Some(self.lines.len() - 1)
    }

    /// All its edits as one.
    pub(super) fn to_edit(&self, path: &str) -> Edit {
        let mut diff = String::new();
        let (mut old_offset, mut new_offset) = (0, 0);
        for region in self.lines.chunk_by(|a, b| a.text.is_some() == b.text.is_some()) {
            let text = |is_wanted: fn(&Line) -> bool| -> String {
                let texts = region.iter().filter(|line| is_wanted(line)).filter_map(|line| line.text.as_deref());
                texts.flat_map(|text| [text, "\n"]).collect()
            };
            for line in Edit::between(path, &text(|line| line.is_before), &text(|line| line.is_after)).diff.lines() {
                let _ = match range(line, '-').zip(range(line, '+')) {
                    Some(((old, old_length), (new, new_length))) => {
                        writeln!(diff, "@@ -{},{old_length} +{},{new_length} @@", old + old_offset, new + new_offset)
                    }
                    None => writeln!(diff, "{line}"),
                };
            }
            old_offset += region.iter().filter(|line| line.is_before).count();
            new_offset += region.iter().filter(|line| line.is_after).count();
        }
        Edit::from_diff(path, &diff)
    }
}

/// The start and the length of one side of a hunk's header.
fn range(header: &str, sign: char) -> Option<(usize, usize)> {
    let range = header.strip_prefix("@@ ")?.split(' ').find_map(|word| word.strip_prefix(sign))?;
    let (start, length) = range.split_once(',').unwrap_or((range, "1"));
    Some((start.parse().ok()?, length.parse().ok()?))
}

fn lines_before(header: &str, sign: char) -> Option<usize> {
    // An empty range names the line before it.
    range(header, sign).map(|(start, length)| start.saturating_sub(usize::from(length > 0)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn patched(text: &str, edit: &Edit) -> Option<Edit> {
        Some(Overlay::default().with(&Edit::created("a", text))?.with(edit)?.to_edit("a"))
    }

    #[test]
    fn an_edit_that_contradicts_what_is_known_does_not_fit() {
        assert_eq!(patched("x\n", &Edit::between("a", "y\n", "z\n")), None);
        assert_eq!(patched("x\nx\n", &Edit::replacing("a", [("x", "z")])), None);
        assert_eq!(patched("x\ny\n", &Edit::replacing("a", [("y", "z")])).unwrap().diff, "@@ -0,0 +1,2 @@\n+x\n+z");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_joined_edit_turns_the_first_text_into_the_last(steps in prop::collection::vec((0..60usize, 0..3usize, 0..3usize), 1..8)) {
            let mut lines: Vec<String> = (0..80).map(|number| format!("{number}\n")).collect();
            let first = lines.concat();
            let mut overlay = Overlay::default();
            for (step, (start, removed, added)) in steps.into_iter().enumerate() {
                let before = lines.concat();
                lines.splice(start..start + removed, (0..added).map(|number| format!("new {step} {number}\n")));
                overlay = overlay.with(&Edit::between("a", &before, &lines.concat())).unwrap();
            }
            prop_assert_eq!(patched(&first, &overlay.to_edit("a")).unwrap().diff, Edit::created("a", &lines.concat()).diff);
        }
    }
}
