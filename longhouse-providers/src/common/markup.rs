//! The tags in which a harness wraps text, as in `<user_input mode="act">…</user_input>`.

/// The content of the element `tag` with which `text` begins, and what follows it.
pub fn leading<'a>(text: &'a str, tag: &str) -> Option<(&'a str, &'a str)> {
    let (content, rest) = after_opening(text.trim_start(), tag)?.split_once(&format!("</{tag}>"))?;
    Some((content, rest.trim_start()))
}

/// What lies between the first opening of `tag` and its last closing, since wrapped text can quote the tag.
pub fn inside<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let start = text.find(&format!("<{tag}"))?;
    Some(after_opening(&text[start..], tag)?.rsplit_once(&format!("</{tag}>"))?.0)
}

fn after_opening<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let attributes = text.strip_prefix('<')?.strip_prefix(tag).filter(|rest| rest.starts_with([' ', '>']))?;
    Some(attributes.split_once('>')?.1)
}
