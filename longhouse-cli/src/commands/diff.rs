use anstyle::Style;
use longhouse::GetDiff;
use longhouse_agent::markup::{DiffLine, diff_lines};
use longhouse_archive::FileDiff;
use longhouse_core::EditAction;

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::style::{self, paint};
use crate::output::table::{Column, table};
use crate::output::text::{fit, harmless};
use crate::output::{self, units};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// The session: an id or its start, a title that you gave, or `last`
    id: String,
    /// Give each file's counts of lines, and no patch
    #[arg(long)]
    stat: bool,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let diff = context.longhouse.diff(GetDiff::new(&args.id))?.diff;
    if context.json {
        output::json(&diff.files)?;
    } else if diff.files.is_empty() {
        output::note("no recorded edit of this session leaves a change");
    } else if args.stat {
        output::page(&counts(&diff.files))?;
    } else {
        output::page(&diff.files.iter().map(patch).collect::<String>())?;
    }
    if diff.shell_commands > 0 {
        output::note(&format!("{} may have changed more", units::several(diff.shell_commands, "shell command")));
    }
    if diff.abandoned_edits > 0 {
        let edits = units::several(diff.abandoned_edits, "edit");
        output::note(&format!("this leaves out {edits} of rewound turns, which `show --branches` has"));
    }
    Ok(())
}

fn counts(files: &[FileDiff]) -> String {
    let row = |file: &FileDiff| {
        let path = match remarks(file) {
            Some(remarks) => format!("{} ({remarks})", file.path),
            None => file.path.clone(),
        };
        [format!("+{}", file.added), format!("-{}", file.removed), path]
    };
    let mut rows: Vec<_> = files.iter().map(row).collect();
    let total = |count: fn(&FileDiff) -> usize| files.iter().map(count).sum::<usize>();
    let all = format!("in {}", units::several(files.len(), "file"));
    rows.push([format!("+{}", total(|file| file.added)), format!("-{}", total(|file| file.removed)), all]);
    let columns = [
        Column::number("ADDED", style::ADDED),
        Column::number("REMOVED", style::REMOVED),
        Column::text("FILE", style::PLAIN),
    ];
    table(columns, &rows)
}

fn remarks(file: &FileDiff) -> Option<String> {
    let remarks = [
        (file.action == EditAction::Created).then(|| "new".to_owned()),
        (file.action == EditAction::Deleted).then(|| "deleted".to_owned()),
        file.moved_from.as_ref().map(|former| format!("moved from {former}")),
        file.partial.then(|| "not all recorded".to_owned()),
    ];
    let remarks: Vec<_> = remarks.into_iter().flatten().collect();
    (!remarks.is_empty()).then(|| remarks.join(", "))
}

/// What a patch cannot say goes on a line before it, which `patch` and `git apply` pass over.
fn patch(file: &FileDiff) -> String {
    let remarks = remarks(file).filter(|_| file.partial || file.diff.is_empty());
    let comment = remarks.map(|remarks| paint(style::FAINT, fit(&format!("# {}: {remarks}", file.path), 1_000)) + "\n");
    let diff = harmless(&file.diff);
    comment.into_iter().chain(diff_lines(&diff).map(|(kind, line)| paint(style_of(kind), line) + "\n")).collect()
}

pub(super) fn style_of(line: DiffLine) -> Style {
    match line {
        DiffLine::FileHeader => style::STRONG,
        DiffLine::Added => style::ADDED,
        DiffLine::Removed => style::REMOVED,
        DiffLine::HunkHeader => style::ACCENT,
        _ => style::PLAIN,
    }
}
