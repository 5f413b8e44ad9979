//! Arguments that are secret only to one program, such as `-p` to `mysql`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::text::quoted;
use super::values::is_placeholder;
use super::{pattern, secrets_of};

/// Further arguments of the same command, which may go on in the next line.
const ARGUMENTS: &str = r"(?:[^\n;|&]|\\\n)*?";
const WORD: &str = r#"(?:"[^"\n]+"|'[^'\n]+'|\\"[^"\n]+"|[^\s"'`\\-][^\s"'`\\]*)"#;

/// Each program, and what comes just before its secret.
const FLAGS: &[(&str, &str)] = &[
    (r"mysql\w*|mariadb[\w-]*|7za?|unrar", " -p"),
    (r"(?:docker|podman|buildah|skopeo|nerdctl|oras|registry|az|oc|cf) login|mongo\w*|twine upload", " -p[ =]"),
    (r"redis-cli|valkey-cli", " -a "),
    (r"sqlcmd|bcp|mosquitto_[ps]ub|zip|unzip|ipmitool", " -P "),
    (r"ldap(?:search|add|modify|delete|whoami|passwd)|add-generic-password", " -w "),
    (r"ssh-keygen", " -[NP] "),
    (r"openssl (?:enc|aes[\w-]*)", " -[kK] "),
    (r"gh secret set", " (?:--body|-b)[ =]"),
    (r"create secret", r" --from-literal[ =][\w.-]+="),
    (r"put-parameter|keyvault secret set", " --value[ =]"),
    (r"nuget push", " -k "),
    (r"smbclient", r" -U ?[^\s%]+%"),
    (r"htpasswd -\w*b\w*", r" [^\s-]\S* [^\s-]\S* "),
    (r"rabbitmqctl", r" (?:add_user|change_password) \S+ "),
];

static FORMS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let flags: Vec<_> = FLAGS.iter().map(|(program, flag)| format!(r"(?:{program})\b{ARGUMENTS}{flag}")).collect();
    let forms = [
        format!(r"(?:\b|\\n)(?:{}|sshpass -p ?|vault login |cargo login )(?<secret>{WORD})", flags.join("|")),
        r#" -pass(?:in|out|word)? ["']?pass:(?<secret>[^\s"'\\]+)"#.into(),
        format!(r#"curl\b{ARGUMENTS} (?:-[a-zA-Z]*[uU]|--(?:proxy-)?user)[ =]?\\?["']?[^\s:]*:(?<secret>[^\s"'\\]+)"#),
        format!(r#"curl\b{ARGUMENTS} (?:-b|--cookie)[ =]\\?["']?[\w.-]+=(?<secret>[^\s"'\\;]+(?:; ?[^\s"'\\;]+)*)"#),
        format!(r#"\bhttps? {ARGUMENTS}(?:-a|--auth) ["']?[^\s:]+:(?<secret>[^\s"'\\]+)"#),
        // A secret that is piped to a program.
        format!(
            r"(?:echo|printf)(?: -n| '%s')? (?<secret>{WORD}) *\|{ARGUMENTS}(?:--password-stdin|--with-token|sudo -S|chpasswd|secret (?:set|put|create))"
        ),
    ];
    forms.iter().map(|form| pattern(form)).collect()
});

pub(super) fn find(text: &str, secrets: &mut Vec<Range<usize>>) {
    let found = FORMS.iter().flat_map(|form| secrets_of(form, text));
    let values = found.map(|word| quoted(text, word.start).unwrap_or(word));
    secrets.extend(values.filter(|value| !is_placeholder(&text[value.clone()])));
}
