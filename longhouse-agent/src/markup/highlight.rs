//! Syntax colouring, in a handful of classes.

use std::sync::LazyLock;

use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::escape;

/// The grammars backtrack, and a minified line can keep them busy for minutes.
const MAX_LINE_BYTES: usize = 1000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The CSS class for each scope. The first entry that matches the innermost scope is used.
static CLASSES: LazyLock<Vec<(Scope, &str)>> = LazyLock::new(|| {
    let classes = [
        ("comment", "comment"),
        ("string", "string"),
        ("constant", "constant"),
        ("keyword.operator", ""),
        ("keyword", "keyword"),
        ("storage", "keyword"),
        ("entity.name", "name"),
        ("variable.function", "name"),
        ("support", "type"),
        ("entity.other", "type"),
    ];
    classes.into_iter().filter_map(|(scope, class)| Some((Scope::new(scope).ok()?, class))).collect()
});

/// The text, escaped and coloured. `None` if the language is unknown or its grammar gives up.
pub(super) fn spans(text: &str, language: &str) -> Option<String> {
    if text.lines().any(|line| line.len() > MAX_LINE_BYTES) {
        return None;
    }
    let language = if matches!(language, "shell" | "console") { "sh" } else { language };
    let mut parser = ParseState::new(SYNTAXES.find_syntax_by_token(language)?);
    let mut scopes = ScopeStack::new();
    let mut runs: Vec<(&str, String)> = Vec::new();
    for line in text.split_inclusive('\n') {
        let changes = parser.parse_line(line, &SYNTAXES).ok()?;
        for (piece, change) in ScopeRegionIterator::new(&changes, line) {
            scopes.apply(change).ok()?;
            match (class(&scopes), runs.last_mut()) {
                _ if piece.is_empty() => {}
                (class, Some((last, run))) if *last == class => run.push_str(piece),
                (class, _) => runs.push((class, piece.to_owned())),
            }
        }
    }
    let span = |(class, run): (&str, String)| match class {
        "" => escape(&run),
        _ => format!(r#"<span class="{class}">{}</span>"#, escape(&run)),
    };
    Some(runs.into_iter().map(span).collect())
}

fn class(scopes: &ScopeStack) -> &'static str {
    let of = |scope: &Scope| CLASSES.iter().find(|(known, _)| known.is_prefix_of(*scope));
    scopes.as_slice().iter().rev().find_map(of).map_or("", |(_, class)| class)
}
