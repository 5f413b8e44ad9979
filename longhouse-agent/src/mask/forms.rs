//! Secrets that are known by their place: in a key file, an address, a header, a statement or a credential file.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::text::{LINE_PREFIX, indent, line_start, lines_after, quoted, without_prefix};
use super::values::{is_placeholder, looks_random};
use super::{pattern, secrets_of};

const KEY_BEGINS: &str = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----";
const KEY_ENDS: &str = r"-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----";

/// A pattern, and the test of whether a match is a secret.
type Rule = (Regex, fn(&str) -> bool);

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let rule = |form: &str, is_secret: fn(&str) -> bool| (pattern(form), is_secret);
    let not_placeholder: fn(&str) -> bool = |value| !is_placeholder(value);
    let line = format!(r"(?m)(?:^|\\n){LINE_PREFIX}");
    vec![
        rule(&format!(r"{KEY_BEGINS}(?s:.*?){KEY_ENDS}"), has_base64),
        // Output that was cut can hold only the start of a key, or only its end.
        rule(&format!(r#"{KEY_BEGINS}(?:[\w+/=\s\\:,"'#|]|→|-[^-])+"#), has_base64),
        rule(&format!(r"(?:[A-Za-z0-9+/=]{{16,}}(?:\s|\\n)+)+[A-Za-z0-9+/=]*(?:\s|\\n)*{KEY_ENDS}"), not_placeholder),
        rule(r"Private-Lines: [0-9]+\s+(?<secret>(?:[A-Za-z0-9+/=]+\n)+)", has_base64),
        // Addresses.
        rule(r#"://[^\s/:@"']*:(?<secret>[^\s/"']+|[^\s/"'@0-9][^\s"'@]*)@"#, not_placeholder),
        rule(r"://(?<secret>[\w.~%+=-]{16,})(?::[\w-]*)?@", looks_random),
        rule(r"\b\w+:(?<secret>[^\s:@]+)@(?:tcp|unix)\(", not_placeholder),
        rule(r"[?&](?:sig|(?i:[\w-]*signature)|code)=(?<secret>[\w%+/=.~-]{16,})", looks_random),
        // Headers.
        rule(
            r#"(?i:authorization)\\?["']?\]?(?: ?[:=]|,) ?\\?["']?(?i:bearer|basic|token|bot|api-?key|key|ssws|negotiate) (?<secret>[\w.~+/=|:%-]{6,})"#,
            not_placeholder,
        ),
        rule(r"(?:Bearer|bearer|Basic) (?<secret>[\w.~+/=%-]{16,})", looks_random),
        rule(r#"(?i:cookie)\\?["']?: ?\\?["']?(?<secret>[\w.-]+=[^\n"'\\]+)"#, |pairs| {
            pairs.split_once('=').is_some_and(|(_, value)| !is_placeholder(value))
        }),
        rule(r"(?:\b|_)(?i:session|sid)=(?<secret>[\w%+/=.-]{20,})", |value| looks_random(value) && !is_uuid(value)),
        // Statements and calls.
        rule(
            r#"(?i:identified (?:with \w+ )?(?:by|as)(?: password)?) +\\?["'](?<secret>[^"'\n]+?)\\?["']"#,
            not_placeholder,
        ),
        rule(r#"IDENTIFIED BY (?<secret>[^\s"';\\]+)"#, |word| {
            !["PASSWORD", "RANDOM"].contains(&word) && !is_placeholder(word)
        }),
        rule(r"(?i:set password for \S+ ?= ?(?:password\()?)'(?<secret>[^'\n]+)'", not_placeholder),
        rule(
            r#"(?:auth ?= ?|BasicAuth|Credentials?|\.login|\.basic_auth)\(["'][^"'\n]*["'], ?["'](?<secret>[^"'\n]+)["']"#,
            not_placeholder,
        ),
        // .netrc, .pgpass, and the hashes of .htpasswd and /etc/shadow.
        rule(
            r"(?:machine \S+\s+(?:login \S+\s+)?|default\s+login \S+\s+)password (?<secret>[^\s\\]+)",
            not_placeholder,
        ),
        rule(
            &format!(
                r"{line}(?:[\w.-]+|\*):(?:[0-9]{{4,5}}|\*):(?:[A-Za-z_][\w-]*|\*):(?:[A-Za-z_][\w.@-]*|\*):(?<secret>\S+)$"
            ),
            not_placeholder,
        ),
        rule(r"(?::\$(?:apr1|[156y])|\$2[aby]|\$argon2id?)\$(?<secret>[\w./$=,+-]{20,})", not_placeholder),
    ]
});

static KUBERNETES_SECRET: LazyLock<Regex> = LazyLock::new(|| pattern(r#"kind\\?"?: *\\?["']?Secret\b"#));
static DATA: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\b(?:data|stringData)(?::|\\?": ?\{)"#));
static JSON_PAIR: LazyLock<Regex> = LazyLock::new(|| pattern(r#"": ?\\?"(?<secret>[^"\\]+)"#));

pub(super) fn find(text: &str, secrets: &mut Vec<Range<usize>>) {
    for (form, is_secret) in RULES.iter() {
        secrets.extend(secrets_of(form, text).filter(|found| is_secret(&text[found.clone()])));
    }
    if KUBERNETES_SECRET.is_match(text.as_bytes()) {
        let mut start = 0;
        for document in text.split_inclusive("\n---") {
            if KUBERNETES_SECRET.is_match(document.as_bytes()) {
                secrets.extend(secret_data(document).into_iter().map(|found| start + found.start..start + found.end));
            }
            start += document.len();
        }
    }
}

/// Every value under `data` in a Kubernetes Secret, whatever its name.
fn secret_data(document: &str) -> Vec<Range<usize>> {
    let (mut values, mut from) = (Vec::new(), 0);
    while let Some(data) = DATA.find_at(document.as_bytes(), from) {
        from = data.end();
        if data.as_bytes().ends_with(b"{") {
            let object = document[from..].split('}').next().unwrap_or_default();
            values.extend(secrets_of(&JSON_PAIR, object).map(|found| from + found.start..from + found.end));
            from += object.len();
            continue;
        }
        let Some(start) = line_start(document, data.start()) else { continue };
        let data_indent = indent(without_prefix(&document[start..data.start()]));
        let mut entry_indent = None;
        for (at, line) in lines_after(document, from).take_while(|(_, line)| indent(line) > data_indent) {
            let is_entry = indent(line) <= *entry_indent.get_or_insert(indent(line));
            let value = if is_entry { line.split_once(':').map_or("", |(_, value)| value) } else { line }.trim_start();
            from = at + line.len();
            if !value.starts_with(['|', '>']) {
                values.push(quoted(document, from - value.len()).unwrap_or(from - value.len()..from));
            }
        }
    }
    values.retain(|value| !is_placeholder(&document[value.clone()]));
    values
}

fn is_uuid(value: &str) -> bool {
    value.len() == 36 && value.matches('-').count() == 4
}

fn has_base64(text: &str) -> bool {
    text.split(|character: char| !character.is_ascii_alphanumeric() && !"+/".contains(character))
        .any(|run| run.len() >= 16)
}
