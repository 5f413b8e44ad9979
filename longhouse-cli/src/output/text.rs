//! Untrusted text on its way to a terminal.

pub(crate) use longhouse_agent::harmless;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const MAX_PATH_WIDTH: usize = 4096;

/// Harmless, on one line, and at most `width` columns wide.
pub(crate) fn fit(text: &str, width: usize) -> String {
    within(text, width, |start| start.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Like [`fit`], for a path or a project's name. Its last part says most, so the folders before that are cut first.
pub(crate) fn fit_path(path: &str, width: usize) -> String {
    let whole = fit(path, MAX_PATH_WIDTH);
    match whole.rsplit_once('/') {
        Some((folders, last)) if whole.width() > width => match width.saturating_sub(last.width() + 1) {
            0 => fit(last, width),
            room => format!("{}/{last}", fit(folders, room)),
        },
        _ => fit(&whole, width),
    }
}

/// Like [`fit`], for `project:branch`. Neither takes more than half from the other.
pub(crate) fn fit_place(place: &str, width: usize) -> String {
    let Some((project, branch)) = place.rsplit_once(':') else { return fit_path(place, width) };
    let room = width.saturating_sub(1);
    let project = fit_path(project, room.saturating_sub(branch.width()).max(room / 2));
    format!("{project}:{}", fit_path(branch, room.saturating_sub(project.width())))
}

/// One line of code or output: harmless, at most `width` columns wide, and with its spacing kept.
pub(crate) fn cut_line(line: &str, width: usize) -> String {
    within(line, width, |start| start.trim_end().replace('\t', "    "))
}

fn within(text: &str, width: usize, tidy: impl Fn(&str) -> String) -> String {
    let start = &text[..text.floor_char_boundary(width.saturating_mul(64))];
    let mut line = tidy(&harmless(start));
    if line.width() > width || start.len() < text.len() {
        let mut used = 0;
        let overflow = line.char_indices().find(|(_, character)| {
            used += character.width().unwrap_or(0);
            used >= width
        });
        line.truncate(overflow.map_or(line.len(), |(at, _)| at));
        line.push('…');
    }
    line
}

/// The word that JSON has for a variant of an enum.
pub(crate) fn name_of(variant: &impl serde::Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|name| name.as_str().map(str::to_owned)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_a_terminal_obeys_is_left() {
        let hostile = "a\x1b[2Jb\x1b]0;title\x07c\u{9b}d\re\u{202e}f\x1b]52;never closed\ng\th";
        assert_eq!(harmless(hostile), "abcdef\ng\th");
    }

    #[test]
    fn a_project_keeps_its_own_name_longest() {
        let name = |width| fit_path("worktrees/garden-planner", width);
        let wanted =
            ["worktrees/garden-planner", "work…/garden-planner", "…/garden-planner", "garden-planner", "garden-pl…"];
        assert_eq!([24, 20, 16, 15, 10].map(name), wanted);
        assert_eq!(fit_place("worktrees/garden-planner:main", 24), "wor…/garden-planner:main");
        assert_eq!(fit_place("north/shop:feature/sales-tax", 18), "no…/shop:sales-tax");
    }

    #[test]
    fn wide_characters_are_counted_by_column() {
        assert_eq!(fit("连接池\n泄漏", 7), "连接池…");
        assert_eq!(fit("连接池", 6), "连接池");
    }
}
