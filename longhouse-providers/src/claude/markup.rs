//! The tags that Claude Code wraps its own text in. They resemble XML, but nothing in them is escaped.

/// `<name …>inner</name>` at the start of a text, and what follows it.
#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    pub(super) name: &'a str,
    pub(super) inner: &'a str,
    pub(super) after: &'a str,
}

impl<'a> Element<'a> {
    /// The element that `text` begins with, after any white space.
    pub(super) fn leading(text: &'a str) -> Option<Self> {
        let name = opening_tag(text)?;
        let (_, body) = text.split_once('>')?;
        let open = format!("<{name}");
        let close = format!("</{name}>");
        let mut end = body.find(&close)?;
        // The content may quote the closing tag, so a further one that nothing opens is the real one.
        while let Some(distance) = body[end + close.len()..].find(&close) {
            let next = end + close.len() + distance;
            if body[end..next].contains(&open) {
                break;
            }
            end = next;
        }
        Some(Self { name, inner: body[..end].trim(), after: body[end + close.len()..].trim_start() })
    }

    /// The elements that follow one another from the start of `text`.
    pub(super) fn consecutive(text: &'a str) -> impl Iterator<Item = Self> {
        std::iter::successors(Self::leading(text), |element| Self::leading(element.after))
    }
}

/// The name of the tag that `text` begins with, after any white space.
pub(super) fn opening_tag(text: &str) -> Option<&str> {
    let (name, _) = text.trim_start().strip_prefix('<')?.split_once(['>', ' ', '\n'])?;
    Some(name)
}
