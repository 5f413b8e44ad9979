//! Transcript text as HTML that is safe to put in a page.
//!
//! Whatever goes in, what comes out runs no script and loads nothing: HTML in the input is shown
//! as text, an image becomes a link, and a link must lead to the web or to a mail address.
//!
//! ```
//! let html = longhouse_agent::markup::Markup::default().markdown("**Hi** <script>");
//! assert_eq!(html, "<p><strong>Hi</strong> &lt;script&gt;</p>\n");
//! ```

mod diff_lines;
mod highlight;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

pub use self::diff_lines::{DiffLine, diff_lines};

/// The styles for what this module writes, light and dark. Put Markdown in an element of the class `prose`.
pub const STYLE: &str = include_str!("markup.css");

/// What is read as Markdown, beyond CommonMark.
pub(crate) const EXTENSIONS: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH).union(Options::ENABLE_TASKLISTS);

const MAX_HIGHLIGHTED_BYTES: usize = 256 << 10;

/// Renders the texts of one page.
///
/// Highlighting is slow, so each value colours its first 256 KB of code and leaves the rest plain.
#[derive(Debug, Default)]
pub struct Markup {
    highlighted_bytes: usize,
}

impl Markup {
    /// Renders Markdown, with tables, task lists and highlighted code. Line breaks are kept.
    pub fn markdown(&mut self, text: &str) -> String {
        let mut source = parser(text);
        let mut safe = Vec::new();
        // What closes each open link or image.
        let mut closers = Vec::new();
        while let Some(event) = source.next() {
            safe.push(match event {
                Event::Start(Tag::CodeBlock(kind)) => {
                    let lines = source.by_ref().map_while(|event| match event {
                        Event::Text(line) => Some(line.into_string()),
                        _ => None,
                    });
                    let language = match &kind {
                        CodeBlockKind::Fenced(info) => info.split([' ', ',']).next().unwrap_or_default(),
                        CodeBlockKind::Indented => "",
                    };
                    Event::Html(self.code(&lines.collect::<String>(), language).into())
                }
                Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) => {
                    let scheme = if link_type == LinkType::Email { "mailto:" } else { "" };
                    let address = format!("{scheme}{dest_url}");
                    let (opener, closer) = match (is_safe(&address), escape(&address)) {
                        (true, address) => (format!(r#"<a href="{address}" rel="noreferrer nofollow">"#), "</a>"),
                        (false, address) => (format!(r#"<span class="unlinked" title="{address}">"#), "</span>"),
                    };
                    closers.push(closer);
                    Event::InlineHtml(opener.into())
                }
                Event::End(TagEnd::Link | TagEnd::Image) => Event::InlineHtml(closers.pop().unwrap_or_default().into()),
                Event::Start(Tag::HtmlBlock) => Event::Html(r#"<p class="verbatim">"#.into()),
                Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
                Event::Html(html) | Event::InlineHtml(html) => Event::Text(html),
                Event::SoftBreak => Event::HardBreak,
                other => other,
            });
        }
        let mut html = String::new();
        pulldown_cmark::html::push_html(&mut html, safe.into_iter());
        html
    }

    /// Renders a block of code. `language` is a name or a file extension; an unknown one is not coloured.
    pub fn code(&mut self, text: &str, language: &str) -> String {
        if matches!(language, "diff" | "patch") {
            return diff(text);
        }
        let text = text.trim_end_matches('\n');
        if !language.is_empty()
            && self.highlighted_bytes + text.len() <= MAX_HIGHLIGHTED_BYTES
            && let Some(coloured) = highlight::spans(text, language)
        {
            self.highlighted_bytes += text.len();
            return format!("<pre><code>{coloured}</code></pre>\n");
        }
        format!("<pre><code>{}</code></pre>\n", escape(text))
    }
}

/// Renders what a person typed exactly, with its spacing and no Markdown.
pub fn verbatim(text: &str) -> String {
    format!("<p class=\"verbatim\">{}</p>\n", escape(text))
}

/// Renders a diff, with its added and removed lines marked.
pub fn diff(text: &str) -> String {
    let line = |(kind, line)| {
        let class = match kind {
            DiffLine::FileHeader | DiffLine::HunkHeader => "hunk",
            DiffLine::Added => "added",
            DiffLine::Removed => "removed",
            DiffLine::Kept => "kept",
        };
        format!("<span class=\"{class}\">{}\n</span>", escape(line))
    };
    format!("<pre class=\"diff\"><code>{}</code></pre>\n", diff_lines(text).map(line).collect::<String>())
}

/// Whether a tool's input or output reads best as a [`diff`].
pub fn is_diff(text: &str) -> bool {
    text.lines().take(12).any(|line| line.starts_with("@@") || line == "*** Begin Patch")
}

fn escape(text: &str) -> String {
    let Ok(escaped) = askama::filters::escape(text, askama::filters::Html);
    escaped.to_string()
}

pub(crate) fn parser(text: &str) -> Parser<'_> {
    Parser::new_ext(text, EXTENSIONS)
}

fn is_safe(address: &str) -> bool {
    let is_allowed = |scheme: &str| ["http", "https", "mailto"].iter().any(|known| scheme.eq_ignore_ascii_case(known));
    address.split_once(':').is_some_and(|(scheme, _)| is_allowed(scheme))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn html(markdown: &str) -> String {
        Markup::default().markdown(markdown)
    }

    #[test]
    fn hostile_text_makes_only_our_own_tags() {
        let ours = r#"^<(/?(p|pre|code|span|a|br /)|(p|pre|span) class="[a-z]+"( title="[^"<>]*")?|a href="https://[^"<>]*" rel="[a-z ]+")>"#;
        let ours = regex::Regex::new(ours).unwrap();
        for text in [
            "<script>alert(1)</script>\n\na <img src=x onerror=alert(1)> b",
            "[a](javascript:alert(1)) [b](JaVa&#x53;cript:x) <data:text/html,x> [c](//example.test) [d][e]\n\n[e]: vbscript:x",
            "![a](https://example.test/pixel.png) [b](<https://example.test/\" onclick=\"x> \"t\")",
            "```\"><script>\n</code></pre><script>\n```",
            "```html\n<script>alert(1)</script>\n```\n```diff\n+<script>\n```",
        ] {
            let html = html(text);
            assert!(html.match_indices('<').all(|(at, _)| ours.is_match(&html[at..])), "{html}");
        }
    }

    #[test]
    fn code_and_diffs_are_coloured() {
        assert!(html("```ts\nconst a = 'b' // c\n```").contains(r#"<span class="keyword">const</span>"#));
        assert!(html("```diff\n-a\n+b\n```").contains("<span class=\"added\">+b\n</span>"));
        assert_eq!(html("```nonesuch\nif a\n```"), "<pre><code>if a</code></pre>\n");
    }

    #[test]
    fn code_past_the_allowance_is_plain() {
        let mut markup = Markup { highlighted_bytes: MAX_HIGHLIGHTED_BYTES };
        assert_eq!(markup.code("fn a() {}", "rust"), "<pre><code>fn a() {}</code></pre>\n");
    }
}
