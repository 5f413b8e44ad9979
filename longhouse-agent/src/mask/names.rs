//! What a name says of the value beside it.

/// How sure a name makes it that its value is a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Certainty {
    /// As `key` or `datadog`: only a value that looks random is one.
    Possible,
    /// As `token` or `pass`, which code also uses for other things: a bare word is not one.
    Likely,
    /// As `password` or `api_key`: any value that is not code is one.
    Certain,
}

/// Every name that suggests a secret holds one of these, or the name of a vendor.
pub(super) const STEMS: &str = "pass pw secret token key auth cred salt pepper dsn cookie bearer jwt mnemonic \
    seed _pat _pin sessid sessionid";

/// Services whose tokens have no form of their own.
pub(super) const VENDORS: &str = "\
    adafruit adobe airtable algolia alibaba artifactory asana atlassian beamer bintray bitbucket bittrex cloudflare \
    codecov cohere coinbase confluence confluent contentful contribsys datadog discord droneci dropbox etsy facebook \
    fastly finicity finnhub flickr freshbooks gitter gocardless heroku hubspot intercom jfrog jira kraken kucoin \
    launchdarkly linkedin looker mailchimp mailgun mapbox mattermost meraki messagebird netlify newrelic nytimes okta \
    plaid privateai rapidapi sendbird sentry snyk sonar sourcegraph squarespace sumo sumologic telegram travis twitch \
    twitter typeform yandex zendesk";

/// Words that can follow the significant one without changing what is named.
const QUALIFIERS: &str = "b base confirm confirmation data dev hex live local new old plain plaintext prod production \
    raw stage staging str string test v val value";
/// A name that ends in one of these is about a secret, and does not hold it.
const METADATA_ENDINGS: &str = "address at branch class commit count dir digest endpoint env etag file fingerprint folder host id \
    ids image label len length method name names path prefix ref rev sha type uri url usage uuid var version";
const PASSWORDS: &str = "password passwd passphrase passcode requirepass masterauth sshpass storepass keypass rootpw \
    bindpw dbpass dbpwd secret apikey secretkey accesskey privatekey authtoken accesstoken apitoken mnemonic";
/// Words before `key` or `token` that make it one that grants access.
const ACCESS_PREFIXES: &str = "access account admin aes api app application auth bearer bot cipher client consumer crypto \
    decryption deploy encrypt encryption hmac jwt licence license master oauth personal preshared priv private refresh \
    role secret security service shared sign signing subscription webhook";
/// Words before `key` or `token` that make it no secret.
const NON_SECRET_PREFIXES: &str = "bos cache cancel cancellation continuation dedup dedupe eos foreign group host hot idempotency \
    index lookup map max num object pad page partition primary pub public publishable range routing row sep shard sort \
    storage unique unk";

/// Whether `word` is one of the words of `list`.
pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed.eq_ignore_ascii_case(word))
}

/// The words of a name in snake, kebab, dotted or camel case. Digits are left out.
pub(super) fn words(name: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for run in name.split(|character: char| !character.is_ascii_alphabetic()).filter(|run| !run.is_empty()) {
        let (bytes, mut start) = (run.as_bytes(), 0);
        for at in 1..bytes.len() {
            let ends_acronym = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            if bytes[at].is_ascii_uppercase() && (bytes[at - 1].is_ascii_lowercase() || ends_acronym) {
                words.push(&run[start..at]);
                start = at;
            }
        }
        words.push(&run[start..]);
    }
    words
}

/// Whether a name is written as environment variables are.
pub(super) fn is_upper_case(name: &str) -> bool {
    name.bytes().any(|byte| byte.is_ascii_uppercase()) && !name.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// `None` if the name says nothing of a secret.
pub(super) fn certainty(name: &str) -> Option<Certainty> {
    let lower: Vec<_> = words(name).into_iter().map(str::to_ascii_lowercase).collect();
    let end = lower.iter().rposition(|word| !is_among(word, QUALIFIERS))?;
    let (last, before) = (lower[end].as_str(), end.checked_sub(1).map_or("", |at| lower[at].as_str()));
    let is_variable = is_upper_case(name) && !before.is_empty();
    let suggests_a_secret =
        |word: &String| is_among(word, "password passwd secret token apikey") || is_among(word, VENDORS);
    Some(match last {
        "key" | "token" if is_among(before, NON_SECRET_PREFIXES) => return None,
        "pwd" if matches!(name, "PWD" | "OLDPWD") => return None,
        "key" | "token" if is_among(before, ACCESS_PREFIXES) || is_among(before, VENDORS) => Certainty::Certain,
        "phrase" if is_among(before, "pass seed secret recovery") => Certainty::Certain,
        _ if PASSWORDS.split_ascii_whitespace().any(|ending| last.ends_with(ending)) => Certainty::Certain,
        "pass" | "pwd" | "pw" if is_among(before, "admin db ftp mail mysql redis root smtp user") => Certainty::Certain,
        "pwd" => Certainty::Certain,
        "token" if is_upper_case(name) => Certainty::Certain,
        "pass" | "pw" if is_variable => Certainty::Certain,
        "key" | "auth" | "pat" | "pin" | "salt" | "pepper" | "dsn" if is_variable => Certainty::Likely,
        "auth" if name.starts_with('_') => Certainty::Likely,
        "token" | "pass" | "pw" | "credential" | "credentials" | "creds" => Certainty::Likely,
        _ if is_among(
            last,
            "key keys auth authorization bearer jwt pat salt pepper cookie secrets passwords sessionid",
        ) || ["token", "sessid"].iter().any(|ending| last.ends_with(ending))
            || !is_among(last, METADATA_ENDINGS) && lower.iter().any(suggests_a_secret) =>
        {
            Certainty::Possible
        }
        _ => return None,
    })
}
