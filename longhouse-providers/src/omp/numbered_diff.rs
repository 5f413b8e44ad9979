//! The diff that the UI shows, which has a number on each line and no hunk headers.

/// A line of the UI's diff, such as `+ 12 text` in pi and `+12|text` in omp.
#[derive(Clone, Copy)]
struct NumberedLine<'a> {
    sign: char,
    /// In the new file for an added line, and otherwise in the old.
    number: i64,
    text: &'a str,
}

impl<'a> NumberedLine<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let sign = line.chars().next().filter(|sign| matches!(sign, '+' | '-' | ' '))?;
        let rest = line[1..].trim_start_matches(' ');
        let (digits, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
        let text = if rest.is_empty() { rest } else { rest.strip_prefix([' ', '|'])? };
        Some(Self { sign, number: digits.parse::<u32>().ok()?.into(), text })
    }
}

/// Consecutive lines, and the number of the first in each file.
struct Hunk<'a> {
    old_start: i64,
    new_start: i64,
    lines: Vec<NumberedLine<'a>>,
}

/// The UI's diff as a unified one. `None` if it has no numbered change.
pub(super) fn to_unified(diff: &str) -> Option<String> {
    let mut hunks: Vec<Hunk> = Vec::new();
    // The next line's number in each file. What is left out between hunks advances both alike.
    let mut old = 1;
    let mut new = 1;
    for line in diff.lines().filter_map(NumberedLine::parse) {
        let skipped = match line.sign {
            '+' => line.number - new,
            ' ' if line.number == new && !hunks.is_empty() && line.number < old => 0,
            _ => line.number - old,
        };
        old += skipped;
        new += skipped;
        match hunks.last_mut() {
            Some(hunk) if skipped == 0 => hunk.lines.push(line),
            _ => hunks.push(Hunk { old_start: old, new_start: new, lines: vec![line] }),
        }
        old += i64::from(line.sign != '+');
        new += i64::from(line.sign != '-');
    }
    let mut text = String::new();
    for Hunk { old_start, new_start, lines } in hunks {
        if lines.iter().all(|line| line.sign == ' ') {
            continue;
        }
        let range = |start: i64, other_side| {
            let length = lines.iter().filter(|line| line.sign != other_side).count();
            format!("{},{length}", (start - i64::from(length == 0)).max(0))
        };
        text += &format!("@@ -{} +{} @@\n", range(old_start, '+'), range(new_start, '-'));
        text.extend(lines.iter().map(|line| format!("{}{}\n", line.sign, line.text)));
    }
    (!text.is_empty()).then_some(text)
}
