//! A name that suggests a secret, and its value, in any syntax: settings, code, markup, tables, flags and prose.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::names::{self, Certainty, STEMS, VENDORS, is_among, is_upper_case};
use super::pattern;
use super::text::{indented_block, line_end, line_start, margin, quoted};
use super::values::{is_chosen_phrase, is_placeholder, is_secret_anywhere, is_secret_setting, is_secret_text};

const MAX_NAME_BYTES: usize = 100;
const MAX_ELEMENT_BYTES: usize = 8192;
/// Only this much of a word is judged, so that a line of many names costs no more than its length.
const MAX_EXAMINED_BYTES: usize = 256;
/// A line number and the marks of a diff or a comment, which can stand before any line of a file.
const NEXT_LINE: &str = r"(?:[\s,]|\\n)*(?:[0-9]+(?:\t|→|[:|-]))?[-+#]?\s*";

static STEM: LazyLock<Regex> = LazyLock::new(|| {
    let stems: Vec<_> = STEMS.split_whitespace().chain(VENDORS.split_whitespace()).collect();
    pattern(&format!("(?i){}", stems.join("|")))
});

/// What leads from a name to its value. Each group is a syntax.
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| {
    let (quote, closers) = (r#"\\?["']"#, r#"(?:\\?["'`\]]|\*\*){0,3}"#);
    let syntaxes = [
        // `name: X` and then `value: …`, as in Kubernetes, .NET, property lists and Terraform.
        format!(
            r"(?<field>(?:{quote})?(?: ?\{{)?{NEXT_LINE}(?:{quote})?(?i:(?:parameter)?value|default)(?:{quote})? *[:=] *)"
        ),
        r#"(?<element>(?:</(?:key|name)>\s*<(?:string|value)|(?: [\w:-]+="[^"]*")*)>\s*(?:<!\[CDATA\[)?)"#.into(),
        format!(r#"(?<typed>(?:\??: ?&?(?:'static )?[A-Za-z][\w.<>\[\]| ]*?| string|\[[0-9]*\]) ?= ?)(?:{quote})"#),
        format!(r"(?<fallback>{closers}\)? ?(?:[!=]==?|\|\||\?\?|or) ?)(?:{quote})"),
        format!(r"(?<assigned>{closers}[ \t]*(?::=|=>|\?=|:-|[:=]|：)(?:\*\*)?[ \t]*)"),
        format!(r"(?<argument>(?:{quote},\s*|\())"),
        format!(r"(?<cell>{closers} *\| *)"),
        format!(r"(?<spaced>{closers}[ \t]+(?:(?:is|was|to):? )?)"),
    ];
    pattern(&format!("^(?:{})", syntaxes.join("|")))
});

/// A name that suggests a secret, and the text around it.
struct SecretName<'a> {
    text: &'a str,
    place: Range<usize>,
    name: &'a str,
    certainty: Certainty,
}

pub(super) fn find(text: &str, secrets: &mut Vec<Range<usize>>) {
    let mut from = 0;
    while let Some(stem) = STEM.find_at(text.as_bytes(), from) {
        let place = name_around(text, stem.range());
        from = place.end;
        if let Some(secret) = SecretName::at(text, place).and_then(|named| named.secret()) {
            from = from.max(secret.end);
            secrets.push(secret);
        }
    }
}

fn name_around(text: &str, stem: Range<usize>) -> Range<usize> {
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let bytes = text.as_bytes();
    let start = stem.start - bytes[..stem.start].iter().rev().take_while(is_in_name).count();
    let is_after_escape = start < stem.start && text[..start].ends_with('\\') && b"nrt".contains(&bytes[start]);
    start + usize::from(is_after_escape)..stem.end + bytes[stem.end..].iter().take_while(is_in_name).count()
}

impl<'a> SecretName<'a> {
    fn at(text: &'a str, mut place: Range<usize>) -> Option<Self> {
        if place.len() > MAX_NAME_BYTES || text[..place.end].ends_with('.') {
            return None;
        }
        let mut certainty = names::certainty(&text[place.clone()]);
        // A label can have spaces, as `API key` has.
        if let Some(before) = text[..place.start].strip_suffix(' ')
            && is_among(&text[place.clone()], "key token phrase")
        {
            let start = before.trim_end_matches(|last: char| last.is_ascii_alphabetic()).len();
            match names::certainty(&text[start..place.end].to_ascii_lowercase()) {
                Some(Certainty::Certain) => {
                    place.start = start;
                    certainty = Some(Certainty::Certain);
                }
                None => certainty = None,
                Some(_) => {}
            }
        }
        Some(Self { text, name: &text[place.clone()], place, certainty: certainty? })
    }

    fn before(&self) -> &'a str {
        &self.text[..self.place.start]
    }

    fn secret(&self) -> Option<Range<usize>> {
        let rest = &self.text.as_bytes()[self.place.end..];
        let separator = SEPARATOR.captures(&rest[..rest.len().min(MAX_EXAMINED_BYTES)])?;
        let (syntax, found) =
            SEPARATOR.capture_names().flatten().find_map(|name| Some((name, separator.name(name)?)))?;
        let at = self.place.end + found.end();
        let separator = self.text.get(self.place.end..at)?;
        match syntax {
            // A verb, or a test's verdict.
            "spaced" if self.name.eq_ignore_ascii_case("pass") => None,
            "assigned" if self.name == "PASS" && separator.starts_with(':') => None,
            "field" => self.in_quotes(at).unwrap_or_else(|| self.rest_of_line(at, false)),
            "element" => self.element(at, separator),
            "typed" => self.in_quotes(at)?,
            "fallback" => self.in_quotes(at)?.filter(|value| self.is_secret_anywhere(value)),
            "assigned" => self.in_quotes(at).unwrap_or_else(|| self.assigned(at, separator)),
            "argument" => self.argument(at, separator),
            "cell" => self.cell(at),
            _ => self.spaced(at, separator),
        }
    }

    fn is_secret_anywhere(&self, value: &Range<usize>) -> bool {
        is_secret_anywhere(self.certainty, self.examined_part(value))
    }

    fn is_secret_setting(&self, value: &Range<usize>) -> bool {
        is_secret_setting(self.name, self.certainty, self.examined_part(value))
    }

    fn is_secret_text(&self, value: &Range<usize>) -> bool {
        is_secret_text(self.name, self.certainty, self.examined_part(value))
    }

    fn examined_part(&self, value: &Range<usize>) -> &'a str {
        &self.text[value.start..self.text.floor_char_boundary(value.end.min(value.start + MAX_EXAMINED_BYTES))]
    }

    /// `None` if no quote opens at `at`, and `Some(None)` if what is quoted is no secret.
    fn in_quotes(&self, at: usize) -> Option<Option<Range<usize>>> {
        let value = quoted(self.text, at)?;
        // In `print("password: " + x + "!")`, the quote ends a text.
        let is_between_texts = self.text[value.clone()].starts_with([' ', ')', ',', ';']);
        Some(Some(value).filter(|value| !is_between_texts && self.is_secret_text(value)))
    }

    /// The word at `at`, if it `is_secret`. It ends at white space, a quote or one of `ends`.
    fn word(&self, at: usize, ends: &str, is_secret: impl Fn(&Range<usize>) -> bool) -> Option<Range<usize>> {
        let within = |limit: usize| {
            let rest = &self.text[at..self.text.floor_char_boundary(limit)];
            let is_end = |(place, next): &(usize, char)| {
                let is_escape = *next == '\\' && rest[place + 1..].starts_with(['n', 'r', '"', '\\']);
                next.is_whitespace() || "\"'`".contains(*next) || ends.contains(*next) || is_escape
            };
            let word = &rest[..rest.char_indices().find(is_end).map_or(rest.len(), |(place, _)| place)];
            let closers: &[char] = if word.contains(['(', '[', '{']) { &[] } else { &[')', ']', '}'] };
            at..at + word.trim_end_matches(|last| ".,;:".contains(last) || closers.contains(&last)).len()
        };
        let start = within(at + MAX_EXAMINED_BYTES);
        (!start.is_empty() && is_secret(&start)).then(|| within(self.text.len()))
    }

    fn assigned(&self, at: usize, separator: &str) -> Option<Range<usize>> {
        let is_tight = separator == "=";
        let is_flag = self.name.starts_with('-') && self.name.len() > 1;
        let starts_line = line_start(self.text, self.place.start).map(|start| &self.text[start..self.place.start]);
        if separator.ends_with(":-") || self.before().ends_with("${") {
            let is_default = separator.ends_with(['-', '=']);
            return self.word(at, "}", |value| is_default && self.is_secret_setting(value));
        }
        if let Some(indent) = starts_line.and_then(margin).filter(|_| !is_flag || !is_tight) {
            let has_more_pairs =
                is_tight && self.examined_part(&(at..line_end(self.text, at))).contains([' ', ';', '&']);
            let whole = self.rest_of_line(at, indent > 0 && separator.contains('='));
            if !has_more_pairs
                || is_placeholder(self.text[at..line_end(self.text, at)].trim_end())
                || whole.as_ref().is_some_and(|value| !self.text[value.clone()].contains('='))
            {
                return whole;
            }
        }
        let before = self.before();
        match before.chars().next_back() {
            Some('?' | '&') if is_tight => self.word(at, "&#<>", |value| self.is_secret_setting(value)),
            Some(';') if is_tight => self.word(at, ";", |value| self.is_secret_setting(value)),
            _ if is_tight && is_upper_case(self.name) && self.certainty > Certainty::Possible => {
                self.word(at, "", |value| self.is_secret_text(value) && !self.text[at..].starts_with('='))
            }
            _ if is_tight && !before.trim_end().ends_with(['(', ',']) => {
                let goes_on_in_code = |value: &Range<usize>| self.text[value.end..].starts_with([',', ')']);
                self.word(at, self.ends_of_pairs(at), |value| {
                    self.is_secret_anywhere(value) || !goes_on_in_code(value) && self.is_secret_setting(value)
                })
            }
            _ => self.word(at, ",;", |value| {
                let ends_line = self.text[value.end..].is_empty() || self.text[value.end..].starts_with('\n');
                let is_setting = separator.ends_with(": ") && (ends_line || is_upper_case(self.name));
                self.is_secret_anywhere(value) || is_setting && value.len() >= 8 && self.is_secret_setting(value)
            }),
        }
    }

    /// `;` and `&` end a value only where another pair follows.
    fn ends_of_pairs(&self, at: usize) -> &'static str {
        let word = self.examined_part(&(at..self.text.len())).split_whitespace().next().unwrap_or_default();
        if word.split_once([';', '&']).is_some_and(|(_, rest)| rest.contains('=')) { ";&" } else { "" }
    }

    /// The value of a setting that has a line to itself. An indented assignment is more often code.
    fn rest_of_line(&self, at: usize, is_indented_assignment: bool) -> Option<Range<usize>> {
        let line = &self.text[at..line_end(self.text, at)];
        let value = [" #", " //"].iter().fold(line, |line, mark| line.split(mark).next().unwrap_or(line)).trim_end();
        let is_block = matches!(value, "|" | ">" | "|-" | ">-" | "|+" | ">+");
        if is_block || value.is_empty() {
            let block = indented_block(self.text, self.place.start)?;
            return match quoted(self.text, block.start) {
                _ if is_block => Some(block)
                    .filter(|block| !is_placeholder(&self.text[block.clone()]))
                    .filter(|block| self.certainty > Certainty::Possible || self.is_secret_anywhere(block)),
                Some(value) => Some(value).filter(|value| value.end + 2 >= block.end && self.is_secret_text(value)),
                None => Some(block).filter(|block| self.is_secret_anywhere(block)),
            };
        }
        let bare = value.trim_end_matches([',', ';', '{', '\\', ' ']);
        // The line can be the end of a quoted text.
        let bare = bare
            .split_once('"')
            .filter(|(_, rest)| !rest.starts_with(char::is_alphanumeric))
            .map_or(bare, |(start, _)| start);
        let bare = if bare.contains('(') { bare } else { bare.trim_end_matches([')', ':', '\\']) };
        let is_code = bare.len() < value.len() && !is_upper_case(self.name)
            || is_indented_assignment
                && !is_upper_case(self.name)
                && bare.contains(|it: char| it == '_' || it.is_uppercase());
        let value = at..at + bare.len();
        // In a `.env` file, every value is text.
        let is_variable = is_upper_case(self.name) && self.text[self.place.end..at] == *"=";
        let is_secret = match self.certainty {
            _ if is_code => self.is_secret_anywhere(&value),
            Certainty::Likely if is_variable => {
                is_secret_setting(self.name, Certainty::Certain, self.examined_part(&value))
            }
            // In YAML, a word is text.
            Certainty::Certain if self.text[self.place.end..at].trim_end() == ":" && is_chosen_phrase(bare) => true,
            _ => self.is_secret_setting(&value),
        };
        is_secret.then_some(value)
    }

    fn element(&self, at: usize, separator: &str) -> Option<Range<usize>> {
        let tag = self.before().trim_end_matches(|last: char| last.is_ascii_alphanumeric() || last == ':');
        if !tag.ends_with('<') && !separator.starts_with("</") {
            return None;
        }
        let rest = &self.text[at..self.text.floor_char_boundary(at + MAX_ELEMENT_BYTES)];
        let end = rest.find(if separator.ends_with('[') { "]]>" } else { "</" })?;
        if rest.starts_with('<') || rest[..end].trim_end().contains(['\n']) && rest[..end].contains(['<', '(', ';']) {
            return None;
        }
        Some(at..at + rest[..end].trim_end().len()).filter(|value| self.is_secret_text(value))
    }

    /// `set("password", "…")`, `["--password", "…"]` and `setPassword("…")`, but not a list of names.
    fn argument(&self, at: usize, separator: &str) -> Option<Range<usize>> {
        let value = self.in_quotes(at)??;
        let text = self.examined_part(&value);
        let is_certain = match separator {
            "(" => names::words(self.name).iter().any(|word| is_among(word, "set with")),
            _ if self.name.starts_with("--") => !text.starts_with('-'),
            _ => is_upper_case(self.name) && self.before().trim_end_matches(['"', '\'', '\\']).ends_with('('),
        };
        let is_certain = is_certain && self.certainty == Certainty::Certain && !is_upper_case(text);
        // `get_token("registry:8080")` names what it fetches.
        let is_lookup =
            separator == "(" && !is_among(self.name.rsplit('.').next().unwrap_or_default(), "password secret");
        let certainty = if is_lookup { Certainty::Possible } else { self.certainty };
        (is_certain || is_secret_anywhere(certainty, text)).then_some(value)
    }

    fn cell(&self, at: usize) -> Option<Range<usize>> {
        let start = line_start(self.text, self.place.start)?;
        let cell = self.examined_part(&(at..self.text.len())).split_once(['|', '\n'])?.0.trim_end();
        let value = quoted(self.text, at).unwrap_or(at..at + cell.len());
        let is_in_table = self.text[start..].trim_start().starts_with('|');
        // The cell beside a heading is another heading.
        let is_heading =
            || self.text[line_end(self.text, at)..].trim_start_matches(['\n', '|', ' ', ':']).starts_with("--");
        let is_word = !cell.contains(' ') && cell.len() >= 8;
        (is_in_table && (self.is_secret_anywhere(&value) || is_word && self.is_secret_setting(&value) && !is_heading()))
            .then_some(value)
    }

    /// `--password …`, `ENV TOKEN …`, `PASSWORD '…'` and `the password is …`.
    fn spaced(&self, at: usize, separator: &str) -> Option<Range<usize>> {
        let verb = self.before().strip_suffix(' ').and_then(|before| before.rsplit([' ', '\n', '#']).next());
        let is_set =
            verb.is_some_and(|verb| matches!(verb, "ENV" | "define" | "setenv" | "setx" | "set" | "-x" | "-gx"));
        let is_directive = is_among(self.name, "requirepass masterauth rootpw bindpw");
        let is_setting = (separator == " " || separator.trim().is_empty() && !self.name.starts_with('-'))
            && (self.name.starts_with('-') || is_directive || is_set && self.name.contains('_'));
        if self.text[at..].starts_with(['-', '=', '<', '>', '|', '(', '[', '{', '#']) {
            return None;
        }
        if let Some(value) = self.in_quotes(at) {
            let is_statement =
                self.name.to_ascii_lowercase().ends_with("password") && !self.text[at..].starts_with('`');
            return value.filter(|value| is_setting || is_statement || self.is_secret_anywhere(value));
        }
        self.word(at, "", |value| {
            let word = self.examined_part(value);
            if is_setting {
                let is_prose = is_among(word, "and argument flag for is must needs option or requires the to with")
                    || is_upper_case(word) && word.len() < 12;
                return self.is_secret_anywhere(value) || !is_prose && self.is_secret_setting(value);
            }
            // In a sentence, any word can follow a name.
            let is_mixed =
                word.bytes().any(|byte| byte.is_ascii_digit()) && !word.contains(['.', '/', '-', '_', '(', ':', ',']);
            let has_letters = word.bytes().filter(u8::is_ascii_alphabetic).count() >= 4;
            is_secret_anywhere(Certainty::Possible, word) && self.certainty > Certainty::Possible
                || self.certainty == Certainty::Certain && is_mixed && has_letters && self.is_secret_anywhere(value)
        })
    }
}
