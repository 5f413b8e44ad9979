//! The patches that OpenAI's models write, from `*** Begin Patch` to `*** End Patch`.

use longhouse_core::{Edit, EditAction};

/// The line that opens a patch.
pub const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";

/// Returns what each patch in `text` would do to each of its files. Whether it was applied is for the
/// caller to find out. Text around the patches, such as a shell's here-document, is ignored.
pub fn edits(text: &str) -> Vec<Edit> {
    let mut edits = Vec::new();
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        let Some((action, path)) = file_header(line) else { continue };
        let moved_to = lines.peek().and_then(|line| line.strip_prefix("*** Move to: "));
        let mut diff = String::from("@@\n");
        while let Some(line) = lines.next_if(|line| file_header(line).is_none() && !line.starts_with(END)) {
            // A model often leaves the space off an empty line of context.
            if !line.starts_with("*** ") {
                diff.push_str(if line.is_empty() { " " } else { line });
                diff.push('\n');
            }
        }
        let edit = match action {
            EditAction::Created => {
                let content = diff.split_inclusive('\n').filter_map(|line| line.strip_prefix('+'));
                Edit::created(path, &content.collect::<String>())
            }
            EditAction::Deleted => Edit::deleted(path, None),
            _ => Edit::from_diff(path, &diff),
        };
        edits.push(match moved_to {
            Some(path) => edit.moved_to(path.trim()),
            None => edit,
        });
    }
    edits
}

fn file_header(line: &str) -> Option<(EditAction, &str)> {
    let (verb, path) = line.strip_prefix("*** ")?.split_once(" File: ")?;
    let action = match verb {
        "Add" => EditAction::Created,
        "Update" => EditAction::Modified,
        "Delete" => EditAction::Deleted,
        _ => return None,
    };
    Some((action, path.trim()))
}
