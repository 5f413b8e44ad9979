//! The forms that secrets commonly take. None goes by randomness alone, so hashes and ids survive.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

/// Tokens whose issuers gave them a recognisable start.
const TOKENS: &[&str] = &[
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{16,}",
    r"sk-[A-Za-z0-9_]{20,}[\w-]*",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    r"(?:whsec|gsk|hf|npm|r8|sbp|shpat|shpss|lin_api|ntn|do[opr]_v1)_[A-Za-z0-9]{30,}",
    r"(?:xai|pplx)-[A-Za-z0-9]{30,}",
    r"gh[pousr]_[A-Za-z0-9]{20,}",
    r"github_pat_\w{20,}",
    r"(?:glpat|glrt|gldt|GOCSPX|dckr_pat|tskey)[-_][\w-]{20,}",
    r"pypi-Ag[\w-]{30,}",
    r"(?:xox[abeprs]|xapp)-[0-9][A-Za-z0-9-]{10,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"AIza[\w-]{30,}",
    r"(?:ya29|hvs)\.[\w-]{20,}",
    r"SG\.[\w-]{16,}\.[\w-]{16,}",
    r"AGE-SECRET-KEY-1[A-Z0-9]{20,}",
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
];
const KEY_BEGINS: &str = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----";
const KEY_ENDS: &str = r"-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----";
/// How the name of a secret variable ends.
const VARIABLE: &str = r"(?:_KEY|APIKEY|SECRET|TOKEN|PASSWORD|PASSWD|PASSPHRASE|_PASS|_PWD|_PAT|_AUTH|_SALT|_DSN|CREDENTIALS?)(?:_(?:BASE|BASE64|B64|PROD|LIVE|DEV|TEST|OLD|NEW|V?[0-9]+))?";
/// How the name of a secret setting, field or flag ends, in any case.
const SETTING: &str = r"(?i:password|passwd|passphrase|secret|token|(?:api|access|account|private|secret|signing|client)[_-]?key(?:-data)?)";
/// A quote may be escaped, as in JSON within JSON.
const QUOTED: &str = r#"(?:"(?:[^"\\\n]|\\.)+"|'[^'\n]+'|\\"[^"\n]+")"#;

pub(super) struct Rule {
    pattern: Regex,
    /// Tells a secret from code of the same shape.
    is_secret: fn(&str) -> bool,
}

impl Rule {
    pub(super) fn secrets<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let found = super::secrets_of(&self.pattern, text).map(|found| within_quotes(text, found));
        found.filter(|found| !found.is_empty() && (self.is_secret)(&text[found.clone()]))
    }
}

pub(super) static BUILT_IN: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let rule = |pattern: &str, is_secret| {
        let pattern = RegexBuilder::new(pattern).unicode(false).build().expect("the built-in patterns are valid");
        Rule { pattern, is_secret }
    };
    let always: fn(&str) -> bool = |_| true;
    // A line of a file, perhaps numbered by the tool that read it, or in a diff.
    let line = r"(?m)^[ \t]*(?:[0-9]+(?:\t|→|: ?))?[-+#]? ?";
    vec![
        rule(&format!(r"(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-F]{{2}})(?<secret>{})", TOKENS.join("|")), always),
        rule(r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?<secret>[\w/-]{20,})", always),
        rule(&format!(r"{KEY_BEGINS}(?s:.*?){KEY_ENDS}"), has_base64),
        // Output that was cut can hold only the start of a key, or only its end.
        rule(&format!(r#"{KEY_BEGINS}(?:[\w+/=\s\\:,"'#|]|→|-[^-])+"#), has_base64),
        rule(&format!(r"(?:[A-Za-z0-9+/=]{{16,}}(?:\s|\\n)+)+[A-Za-z0-9+/=]*(?:\s|\\n)*{KEY_ENDS}"), always),
        rule(r#"://[^\s/:@"']*:(?<secret>[^\s/"']+|[^\s/"'@0-9][^\s"'@]*)@"#, is_no_reference),
        rule(r#"curl [^\n]*?(?:-u|--user) ["']?[^\s:]*:(?<secret>[^\s"']+)"#, is_no_reference),
        rule(r#"(?i:authorization)\\?["']?[:=] ?\\?["']?(?i:bearer|basic|token) (?<secret>[\w.~+/=|:-]{6,})"#, always),
        rule(r"Bearer (?<secret>[\w.~+/=-]{16,})", is_literal),
        rule(r#"Cookie: (?<secret>[\w.-]+=[^\n"']+)"#, always),
        rule(&format!(r#"{VARIABLE}=(?<secret>{QUOTED}|[^\s=]\S*)"#), is_no_reference),
        rule(&format!(r#"{line}[A-Z0-9_]*{VARIABLE}=(?<secret>[^\s"'=][^\n]*)"#), is_no_reference),
        rule(&format!(r#"{line}[\w.]*{SETTING}=(?<secret>[^\s=(]*[^\s,(])$"#), is_no_reference),
        rule(
            &format!(r#"(?:{SETTING}|{VARIABLE})\\?["']?[ \t]*(?:[:=]|:=|=>)[ \t]*(?<secret>{QUOTED})"#),
            is_no_reference,
        ),
        rule(
            &format!(r#"(?:(?:{SETTING}|{VARIABLE})[ \t]*[:=][ \t]*|--[\w-]*{SETTING} )(?<secret>[^\s"'`,;&]+)"#),
            is_literal,
        ),
        rule(r"(?m)(?:(?i:password|passphrase)|SECRET|TOKEN|_KEY): (?<secret>[a-z][a-z-]{7,})$", always),
        rule(r#"[?&](?:sig|X-Amz-Signature|X-Goog-Signature)=(?<secret>[\w%+/=-]{16,})"#, always),
    ]
});

fn within_quotes(text: &str, found: Range<usize>) -> Range<usize> {
    let value = &text[found.clone()];
    let encloses = |quote: &&str| value.strip_prefix(quote).is_some_and(|rest| rest.ends_with(quote));
    let width = ["\\\"", "\"", "'"].into_iter().find(encloses).map_or(0, str::len);
    found.start + width..found.end - width
}

fn has_base64(text: &str) -> bool {
    text.split(|character: char| !character.is_ascii_alphanumeric() && !"+/".contains(character))
        .any(|run| run.len() >= 16)
}

/// Not `$NAME`, `${NAME}`, `$(command)` or `{{ name }}`, which only say where a secret is kept.
fn is_no_reference(value: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|character| character.is_ascii_uppercase() || character == '_');
    let first_word = value.split([' ', '"', '\'']).next().unwrap_or_default();
    !(["${", "$(", "{{"].iter().any(|start| value.starts_with(start))
        || first_word.strip_prefix('$').is_some_and(is_name))
}

/// An unquoted value that is not a type, a variable or a call.
fn is_literal(value: &str) -> bool {
    let value = value.trim_end_matches(['.', ')', '}', '?', '!', ':']);
    let is_code = value.contains(['(', '[', '<', '{']) || value.contains("::") || value.starts_with([':', '=']);
    let is_name = value.chars().all(|character| character.is_alphabetic() || "_.-".contains(character));
    let is_long_and_unbroken = value.len() >= 24 && !value.contains(['_', '.']);
    value.len() >= 6 && !is_code && (!is_name || is_long_and_unbroken) && is_no_reference(value)
}
