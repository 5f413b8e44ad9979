//! Telling a secret from the code, placeholder or prose that can stand in its place.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::names::{Certainty, certainty, is_among, is_upper_case, words};
use super::{MASKED, pattern};

/// Types, constants and keywords, in the languages and schemas that agents commonly write.
const KEYWORDS: &str = "any array async auto await bool boolean byte bytes char class def default dict disabled empty \
    enabled env false float fn func function if int integer lambda list match missing mut new nil no none not null \
    number object off ok on optional redacted required self set str string text this true typeof undefined unknown \
    unset uuid value varchar void yes";
/// Words that show a value of several words to be a sentence.
const COMMON_WORDS: &str = "a an and are as be by can cannot for from has if in is it must no not of on only or should \
    that the this to use used was when will with you your";
/// The last words of types' names.
const TYPE_ENDINGS: &str = "box bytes config field hash id info input manager option options provider ref schema \
    source store str string type value";
/// The first words of variables and of the objects that hold them.
const RECEIVERS: &str = "args body cfg conf config credentials creds ctx data env form input local opts options os \
    params payload process props req request secrets self settings state this user values var vars";

/// `$NAME`, `${NAME}`, `$(command)`, `{{ name }}`, `%NAME%`, `%s`, `<name>`, `***` and the like.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"^(?:\\?\$[{(]|\{\{|#\{|<%|%\(|\\?\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+(?:[A-Z][a-z]+)*|[0-9]|env:\w+)(?:$|[ "'\\/:,;)]|->)"#,
        r"|(?:%[A-Z_]+%|%[sv]|\{[\w.]*\}|<[\w .|/-]+>|(?:[*xX._?-]|…|•)+)$|!(?:Ref|Sub|GetAtt|secret|vault) )",
    ))
});

/// The start of a call, an index, a generic type, a path, a literal collection or a closure.
static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:this\.#|!*\$[a-z]+\.|![a-z]+[A-Z][a-z]+$|[&*!@$]*(?:[A-Za-z_]+|[a-z_]\w*|\w+(?:\??\.\w+)+)(?:!?[(\[]|<|::|->|\?\.|\.$)",
        r#"|[(\[{](?:$|[\s"'(\[{)\]}.]|[A-Za-z_]+[\s,:.)\]}])|&(?:'|\[|mut |str\b|[A-Za-z_][a-z_.]*$)|\|\w*\||[=:>]|\.\.)"#,
    ))
});

pub(super) fn is_placeholder(value: &str) -> bool {
    value.is_empty() || value.starts_with(MASKED) || PLACEHOLDER.is_match(value.as_bytes())
}

/// Whether it has a stretch that no one would choose as a name.
pub(super) fn looks_random(value: &str) -> bool {
    value.split(|character: char| !character.is_ascii_alphanumeric()).filter(|run| run.len() >= 8).any(|run| {
        let count = |class: fn(&u8) -> bool| run.bytes().filter(class).count();
        let (upper, lower) = (count(u8::is_ascii_uppercase), count(u8::is_ascii_lowercase));
        let digit_runs = run.split(|character: char| !character.is_ascii_digit()).filter(|it| !it.is_empty()).count();
        let vowels = count(|byte| b"aeiouAEIOU".contains(byte));
        let mixes_case = upper * 10 >= run.len() * 3 && lower * 5 >= run.len() && words(run).len() * 4 >= run.len();
        let has_few_vowels = run.len() >= 16 && vowels * 4 < run.len() && upper + lower > 0;
        (digit_runs >= 3 || run.len() >= 12 && (digit_runs >= 2 || mixes_case) || has_few_vowels) && !is_camel_case(run)
    })
}

/// Whether it is a name: one that ends as `apiKey` does, or a long one made mostly of capitalised words that have vowels.
fn is_camel_case(value: &str) -> bool {
    let is_word = |word: &&str| {
        word.len() >= 3 && word.contains(['a', 'e', 'i', 'o', 'u']) && !word[1..].contains(char::is_uppercase)
    };
    let words: Vec<_> = words(value).into_iter().filter(is_word).collect();
    let capitalised = words.iter().filter(|word| word.starts_with(char::is_uppercase)).count();
    let is_named_secret = ["Key", "Token", "Secret", "Password"].iter().any(|ending| value.ends_with(ending));
    is_named_secret
        || value.len() >= 20
            && capitalised >= 2
            && words.iter().map(|word| word.len()).sum::<usize>() * 5 >= value.len() * 4
}

/// Whether a value that is known to be text, such as one in quotes, is the secret that `name` promises.
pub(super) fn is_secret_text(name: &str, certainty: Certainty, value: &str) -> bool {
    match certainty {
        _ if is_placeholder(value) || value.trim().is_empty() => false,
        Certainty::Possible => is_random_token(value),
        Certainty::Likely if is_colour(value) => false,
        _ if is_naming_uri(value) => false,
        _ if is_variable_name(value) || is_sentence(value) || is_among(value, KEYWORDS) => false,
        Certainty::Likely => {
            is_upper_case(name) && value.len() >= 6 && !is_dotted_name(value) || is_unlike_a_word(value)
        }
        Certainty::Certain => true,
    }
}

/// Whether a value without quotes is a secret even if the text around it is code or prose.
pub(super) fn is_secret_anywhere(certainty: Certainty, value: &str) -> bool {
    match certainty {
        _ if is_placeholder(value) || is_expression(value) || is_variable(value) || is_naming_uri(value) => false,
        Certainty::Possible => is_random_token(value),
        Certainty::Likely => is_unlike_a_word(value) && value.bytes().any(|byte| byte.is_ascii_alphabetic()),
        Certainty::Certain => is_unlike_a_word(value),
    }
}

/// Whether a value without quotes is a secret where settings are written, so that plain words can be one.
pub(super) fn is_secret_setting(name: &str, certainty: Certainty, value: &str) -> bool {
    let first = value.split_whitespace().next().unwrap_or_default();
    if is_placeholder(value) || is_placeholder(first) || is_expression(first) || is_among(first, KEYWORDS) {
        return false;
    }
    if is_naming_uri(value) {
        return false;
    }
    if first.len() < value.len() {
        let is_code = value.contains([';', '=', '(', '|', '{', '?', '"', '`', '+', '<']) || is_variable(first);
        return is_secret_anywhere(certainty, first)
            || certainty == Certainty::Certain && !is_code && !is_sentence(value);
    }
    match certainty {
        Certainty::Certain if is_upper_case(name) => {
            !is_variable_name(value) && !has_receiver(value) && !is_path(value)
        }
        Certainty::Certain => {
            !is_variable(value) && !is_type(value) && !is_path(value) && !value.contains("://") && value.len() >= 3
        }
        _ => is_secret_anywhere(certainty, value),
    }
}

/// Whether a value that could be a variable is more likely words that someone chose, as `my_secret_password` is.
pub(super) fn is_chosen_phrase(value: &str) -> bool {
    let words = words(value);
    let is_phrase = words.len() >= 3 || words.len() == 2 && is_among(words[0], "my super");
    is_phrase
        && is_identifier(value)
        && !has_receiver(value)
        && !is_variable_name(value)
        && !is_among(words[words.len() - 1], TYPE_ENDINGS)
}

/// Whether it is a URI that only names something, as `urn:ietf:params:oauth:token-type:jwt` does. A URL is not one,
/// since knowing it can give access, and neither is a name with a part that cannot be guessed.
fn is_naming_uri(value: &str) -> bool {
    let Some((scheme, name)) = value.split_once(':') else { return false };
    let is_name =
        name.contains(':') && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":.,/_-".contains(&byte));
    let is_word_or_number = |part: &str| part.len() < 8 || !part.contains(|next: char| next.is_ascii_digit());
    is_among(scheme, "urn tag")
        && is_name
        && name.split(|next: char| !next.is_ascii_alphanumeric()).all(is_word_or_number)
        && !looks_random(name)
}

fn is_colour(value: &str) -> bool {
    value
        .strip_prefix('#')
        .is_some_and(|digits| digits.len() == 6 && digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn is_random_token(value: &str) -> bool {
    let is_token = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-+/=.:~%".contains(&byte));
    let is_uuid = value.len() == 36 && value.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    value.len() >= 14 && is_token && !value.contains("://") && !is_path(value) && (is_uuid || looks_random(value))
}

/// Whether it has digits, symbols or a randomness that words and names lack.
fn is_unlike_a_word(value: &str) -> bool {
    let inner = value.trim_end_matches(['!', '?', '*']);
    let has_digit = inner.bytes().any(|byte| byte.is_ascii_digit());
    let has_symbol = inner.contains(['!', '@', '#', '$', '%', '^', '&', '*', '+', '=']);
    let is_long_and_unbroken = value.len() >= 24 && value.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_plain =
        value.contains(char::is_whitespace) || value.contains("://") || value.contains("=%") || is_path(value);
    value.len() >= 6
        && !is_plain
        && (has_digit || has_symbol || is_long_and_unbroken && !is_camel_case(value) || looks_random(value))
}

fn is_expression(value: &str) -> bool {
    // `Tr(ub4dor)&3x` starts like a call, and does not go on like one.
    let is_odd =
        |pair: &[u8]| b")]}".contains(&pair[0]) && (pair[1].is_ascii_alphanumeric() || b"#@$%<".contains(&pair[1]));
    let is_password = value.bytes().any(|byte| byte.is_ascii_digit())
        && (value.contains(")&") || value.as_bytes().windows(2).any(is_odd));
    EXPRESSION.is_match(value.as_bytes()) && !is_password
}

fn is_identifier(value: &str) -> bool {
    !value.starts_with(|first: char| first.is_ascii_digit())
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte))
}

fn is_dotted_name(value: &str) -> bool {
    value.contains(['.', '_', ':', '-']) && !value.bytes().any(|byte| byte.is_ascii_digit()) && !looks_random(value)
}

/// As `DB_PASSWORD`, which says where a secret is kept.
fn is_variable_name(value: &str) -> bool {
    is_identifier(value) && is_upper_case(value) && value.contains('_') && !looks_random(value)
}

fn has_receiver(value: &str) -> bool {
    is_identifier(value) && value.split_once('.').is_some_and(|(first, _)| is_among(first, RECEIVERS))
}

/// As `self.password`, `newPassword` or `token2`: a variable that holds a secret, and is not one.
fn is_variable(value: &str) -> bool {
    let value = value.trim_start_matches(['&', '*', '@', '!']).trim_end_matches(['!', '?']);
    if !is_identifier(value) || looks_random(value) {
        return false;
    }
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    let is_lower_case = value.starts_with(|first: char| first.is_ascii_lowercase() || first == '_');
    let names_a_secret = words(value)
        .last()
        .is_some_and(|last| is_among(last, "password passwd pwd pw pass passphrase secret token key credentials hash"));
    is_variable_name(value)
        || has_receiver(value)
        || !has_digit && (value.contains('.') || is_among(value, RECEIVERS) || is_lower_case && names_a_secret)
        || is_lower_case && value.contains(['.', '_']) && certainty(value).is_some()
}

fn is_type(value: &str) -> bool {
    let (value, is_capitalised) = (value.trim_end_matches('?'), value.starts_with(char::is_uppercase));
    let words = words(value);
    let is_letters = value.bytes().all(|byte| byte.is_ascii_alphabetic());
    let names_itself = words.len() <= 2 && certainty(value).is_some();
    is_letters && is_capitalised && words.last().is_some_and(|last| is_among(last, TYPE_ENDINGS) || names_itself)
        || is_among(value, KEYWORDS)
}

fn is_path(value: &str) -> bool {
    let is_rooted = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start));
    is_rooted && (value.contains('.') && !value.contains(['+', '=']) || !looks_random(value))
}

fn is_sentence(value: &str) -> bool {
    let words: Vec<_> =
        value.split_whitespace().map(|word| word.trim_matches(|it: char| it.is_ascii_punctuation())).collect();
    let is_label = value.starts_with(char::is_uppercase) && words.iter().any(|word| certainty(word).is_some());
    words.len() > 1 && is_label || words.len() > 2 && words.iter().any(|word| is_among(word, COMMON_WORDS))
}
