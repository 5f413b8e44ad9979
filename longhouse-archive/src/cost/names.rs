//! The many spellings of one model: a cloud's, a router's, a CLI's, and those with a date.

/// Some CLIs put the reasoning effort or the size of the context in a name. Neither changes a token's price.
const SETTINGS: [&str; 10] =
    ["-none", "-minimal", "-low", "-medium", "-extra-high", "-high", "-xhigh", "-thinking", "-1m", "-maas"];
/// What follows a colon at a router, and only chooses who serves the model or how.
const ROUTES: [&str; 7] = ["nitro", "floor", "exacto", "online", "thinking", "beta", "cloud"];

/// What a name says of the price, besides the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Variant {
    Plain,
    Fast,
    Flex,
    /// A router gives it away.
    Free,
}

/// The key of a name in a table. It is the same for `Claude 4.5 Opus` and `claude-opus-4-5`.
pub(super) fn key(name: &str) -> String {
    let name = name.trim().as_bytes();
    let mut key = Vec::new();
    let is_digit = |place: usize| name.get(place).is_some_and(u8::is_ascii_digit);
    for (place, byte) in name.iter().map(u8::to_ascii_lowercase).enumerate() {
        match byte {
            b'(' | b')' => {}
            b'.' | b' ' => key.push(b'-'),
            // Fireworks writes 4.6 as 4p6.
            b'p' if place > 0 && is_digit(place - 1) && is_digit(place + 1) => key.push(b'-'),
            _ => key.push(byte),
        }
    }
    let key = String::from_utf8(key).expect("only ASCII was changed");
    key.strip_prefix("claude-").map(family_first).unwrap_or(key)
}

/// Anthropic has put the version both before and after the family, and has written 4 as 4-0.
fn family_first(name: &str) -> String {
    let is_version = |word: &&str| word.len() == 1 && word.bytes().all(|byte| byte.is_ascii_digit());
    let mut words: Vec<&str> = name.split('-').collect();
    let version_words = words.iter().copied().take_while(is_version).count();
    if version_words < words.len() {
        words[..=version_words].rotate_right(1);
    }
    if words.get(1).is_some_and(is_version) && words.get(2) == Some(&"0") {
        words.remove(2);
    }
    format!("claude-{}", words.join("-"))
}

/// The keys under which a model may be listed, the most exact first. None names another version.
pub(super) fn spellings(model: &str) -> Vec<(String, Variant)> {
    let whole = model.trim().to_ascii_lowercase();
    let unrouted = whole.rsplit_once('/').map_or(&*whole, |(_, name)| name);
    let mut found = vec![(key(&whole), Variant::Plain), (key(unrouted), Variant::Plain)];

    let name = unrouted.strip_suffix("[1m]").unwrap_or(unrouted);
    let name = name.strip_prefix("databricks-").unwrap_or(name);
    let (name, variant, mut is_bedrock) = match name.split_once(':') {
        Some((name, "free")) => (name, Variant::Free, false),
        Some((name, route)) if ROUTES.contains(&route) => (name, Variant::Plain, false),
        // Bedrock's revision, and perhaps a size of context: `:0` or `:0:200k`.
        Some((name, rest)) if matches!(rest.split(':').next(), Some("0" | "1")) => (name, Variant::Plain, true),
        _ => (name, Variant::Plain, false),
    };
    // Vertex ends a name with `@` and a date, or with a pointer.
    let name = ["@default", "@latest"].iter().find_map(|pointer| name.strip_suffix(pointer)).unwrap_or(name);
    let name = name.replace('@', "-");

    // Bedrock starts one with a region and a vendor: `us.anthropic.`.
    let mut name = &*name;
    loop {
        push_shortened(&key(name), variant, is_bedrock, &mut found);
        match name.split_once('.') {
            Some((prefix, rest)) if !prefix.contains(|c: char| c.is_ascii_digit()) => (name, is_bedrock) = (rest, true),
            _ => break,
        }
    }
    // Kimi's own plan leaves the family out, as in `k3` and `k3-256k`.
    if name.strip_prefix('k').is_some_and(|version| version.starts_with(|c: char| c.is_ascii_digit())) {
        push_shortened(&key(&format!("kimi-{}", name.trim_end_matches("-256k"))), variant, false, &mut found);
    }
    found.dedup();
    found
}

/// Adds a key, and then what is left of it as each ending that names no other model is taken off.
fn push_shortened(mut name: &str, mut variant: Variant, is_bedrock: bool, found: &mut Vec<(String, Variant)>) {
    // For other vendors, these are parts of the names of models.
    let own_endings: &[&str] = match name {
        _ if name.starts_with("claude-") => &["-v1", "-v2", "-max", "-latest"],
        _ if name.starts_with("grok-") => &["-build"],
        _ if is_bedrock && name.starts_with("gpt-oss-") => &["-v1", "-1"],
        _ if is_bedrock => &["-v1"],
        _ => &[],
    };
    let variants =
        [("-fast", Variant::Fast), ("-priority", Variant::Fast), ("-flex", Variant::Flex), ("-free", Variant::Free)];
    loop {
        found.push((name.to_owned(), variant));
        let without_setting = SETTINGS.iter().chain(own_endings).find_map(|ending| name.strip_suffix(ending));
        let named = variants.iter().find_map(|(ending, named)| Some((name.strip_suffix(ending)?, *named)));
        match (without_setting.or_else(|| without_date(name)), named) {
            (Some(shorter), _) => name = shorter,
            (None, Some(named)) if variant == Variant::Plain => (name, variant) = named,
            _ => return,
        }
    }
}

/// A shorter date, such as `-0731`, is left: vendors use one to tell versions apart.
fn without_date(name: &str) -> Option<&str> {
    ["-20######", "-20##-##-##"].iter().find_map(|form| {
        let (rest, ending) = name.split_at_checked(name.len().checked_sub(form.len())?)?;
        let fits = |(byte, wanted): (u8, u8)| if wanted == b'#' { byte.is_ascii_digit() } else { byte == wanted };
        ending.bytes().zip(form.bytes()).all(fits).then_some(rest)
    })
}
