//! The form in which words are compared: as people type them, whatever case, accents or width they were written with.

use unicode_normalization::char::decompose_compatible;

/// Appends `text` without case, accents, invisible characters or compatibility forms.
pub(crate) fn fold(text: &str, out: &mut String) {
    if text.is_ascii() {
        let start = out.len();
        out.push_str(text);
        return out[start..].make_ascii_lowercase();
    }
    for character in text.chars() {
        decompose_compatible(character, |plain| {
            // Going through upper case makes ß equal ss, and both lower-case sigmas one.
            for letter in plain.to_lowercase().flat_map(char::to_uppercase).flat_map(char::to_lowercase) {
                match typed_as(letter) {
                    Some(letters) => out.push_str(letters),
                    None if is_accent(letter) || is_invisible(letter) => {}
                    None if letter.is_ascii() && !letter.is_ascii_alphanumeric() => {}
                    None => out.push(letter),
                }
            }
        });
    }
}

/// A soft hyphen, a zero-width character or a mark of direction.
pub(crate) fn is_invisible(character: char) -> bool {
    matches!(character, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{feff}')
}

/// A mark that people leave out when they type. The vowel signs of Indic scripts are not among them.
fn is_accent(character: char) -> bool {
    match u32::from(character) {
        // Diacritics and variation selectors.
        0x300..=0x36F | 0x1AB0..=0x1AFF | 0x1DC0..=0x1DFF | 0x20D0..=0x20FF | 0xFE00..=0xFE0F | 0xFE20..=0xFE2F => true,
        // Hebrew's points and cantillation marks.
        0x591..=0x5C7 => true,
        // Arabic's vowel and recitation marks, and the stroke that stretches a word.
        0x610..=0x61A | 0x640 | 0x64B..=0x65F | 0x670 | 0x6D6..=0x6ED => true,
        _ => false,
    }
}

/// The plain letters for one with a stroke, or a ligature, that Unicode does not decompose.
fn typed_as(letter: char) -> Option<&'static str> {
    Some(match letter {
        'æ' => "ae",
        'ƀ' => "b",
        'đ' | 'ð' => "d",
        'ǥ' => "g",
        'ħ' => "h",
        'ɨ' => "i",
        'ł' | 'ƚ' => "l",
        'ŋ' => "n",
        'ø' => "o",
        'œ' => "oe",
        'ŧ' => "t",
        'þ' => "th",
        'ʉ' => "u",
        'ƶ' => "z",
        _ => return None,
    })
}
