//! Reads the bytes that a terminal sends as keys, in the legacy, kitty and xterm encodings.

const ESC: u8 = 0x1b;
const PASTE_END: &[u8] = b"\x1b[201~";
const MAX_SEQUENCE_BYTES: usize = 4096;

/// A key that a person pressed. A terminal's own replies, focus reports and mouse moves are not keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Key {
    /// A typed character.
    Char(char),
    /// A character of a bracketed paste.
    Pasted(char),
    /// Control and a character, in lower case.
    Ctrl(char),
    /// Enter, alone.
    Enter,
    /// Backspace, alone.
    Backspace,
    /// Escape.
    Escape,
    /// The up or down arrow.
    UpOrDown,
    /// Any other key or click.
    Other,
}

#[derive(Debug, Default)]
pub(crate) struct KeyDecoder {
    /// The start of a sequence whose end has not come.
    pending: Vec<u8>,
    pasting: bool,
}

impl KeyDecoder {
    /// The keys that end in `bytes`, each with the offset at which it begins.
    pub(crate) fn feed(&mut self, bytes: &[u8]) -> Vec<(usize, Key)> {
        let carried = self.pending.len();
        let input = [&std::mem::take(&mut self.pending), bytes].concat();
        let mut keys = Vec::new();
        let mut at = 0;
        while at < input.len() {
            match self.next(&input[at..]) {
                Some((length, key)) => {
                    keys.extend(key.map(|key| (at.saturating_sub(carried), key)));
                    at += length;
                }
                None if input.len() - at > MAX_SEQUENCE_BYTES => return [keys, vec![(0, Key::Other)]].concat(),
                None => break,
            }
        }
        self.pending = input[at..].to_vec();
        keys
    }

    /// The length and meaning of the first sequence, or `None` if it is not whole.
    fn next(&mut self, input: &[u8]) -> Option<(usize, Option<Key>)> {
        if self.pasting {
            self.pasting = !input.starts_with(PASTE_END);
            return match self.pasting {
                false => Some((PASTE_END.len(), None)),
                true if PASTE_END.starts_with(input) => None,
                true => character(input).map(|(length, c)| (length, Some(Key::Pasted(c)))),
            };
        }
        match input {
            // Alt and a key looks like the start of a sequence, but a real one comes in one piece.
            [ESC, b'[' | b'O' | b']' | b'P' | b'_'] => Some((2, Some(Key::Other))),
            [ESC, b'[', body @ ..] => {
                let end = body.iter().position(|byte| (0x40..=0x7e).contains(byte))?;
                let parameters = String::from_utf8_lossy(&body[..end]);
                self.pasting = (&*parameters, body[end]) == ("200", b'~');
                Some((end + 3, if self.pasting { None } else { csi(&parameters, body[end]) }))
            }
            [ESC, b'O', last, ..] => {
                Some((3, Some(if matches!(last, b'A' | b'B') { Key::UpOrDown } else { Key::Other })))
            }
            [ESC, b']' | b'P' | b'_', body @ ..] => {
                let ends = |at: &usize| body[*at] == 0x07 || body[..=*at].ends_with(b"\x1b\\");
                (0..body.len()).find(ends).map(|end| (end + 3, None))
            }
            [ESC] | [ESC, ESC, ..] => Some((1, Some(Key::Escape))),
            [ESC, rest @ ..] => character(rest).map(|(length, _)| (length + 1, Some(Key::Other))),
            _ => character(input).map(|(length, c)| (length, Some(plain(c)))),
        }
    }
}

fn character(input: &[u8]) -> Option<(usize, char)> {
    let length = (input.first()?.leading_ones() as usize).clamp(1, 4);
    let decoded = str::from_utf8(input.get(..length)?).ok().and_then(|text| text.chars().next());
    Some(decoded.map_or((1, char::REPLACEMENT_CHARACTER), |c| (length, c)))
}

fn plain(c: char) -> Key {
    match c {
        '\r' => Key::Enter,
        '\x7f' | '\x08' => Key::Backspace,
        '\x1b' => Key::Escape,
        '\0'..='\x1f' => Key::Ctrl(char::from(c as u8 + 0x40).to_ascii_lowercase()),
        _ => Key::Char(c),
    }
}

fn csi(parameters: &str, last: u8) -> Option<Key> {
    let field = |index: usize, part: usize| parameters.split(';').nth(index)?.split(':').nth(part)?.parse::<u32>().ok();
    let released = field(1, 1) == Some(3);
    match last {
        _ if released || parameters.starts_with(['?', '>']) => None,
        b'M' if parameters.starts_with('<') => parameters.starts_with("<0;").then_some(Key::Other),
        b'I' | b'O' | b'R' | b'm' | b'n' | b't' | b'y' => None,
        b'A' | b'B' => Some(Key::UpOrDown),
        b'u' => Some(modified(field(0, 1).or(field(0, 0)), field(1, 0))),
        b'~' if field(0, 0) == Some(27) => Some(modified(field(2, 0), field(1, 0))),
        _ => Some(Key::Other),
    }
}

fn modified(code: Option<u32>, modifiers: Option<u32>) -> Key {
    const SHIFT: u32 = 1;
    const CTRL: u32 = 4;
    const LOCKS: u32 = 64 | 128;
    // kitty gives keys that type nothing a code in the private use area.
    let Some(c) = code.filter(|code| !(0xe000..0xf900).contains(code)).and_then(char::from_u32) else {
        return Key::Other;
    };
    match modifiers.unwrap_or(1).saturating_sub(1) & !LOCKS {
        0 => plain(c),
        SHIFT if !c.is_control() => Key::Char(c),
        CTRL if !c.is_control() => Key::Ctrl(c.to_ascii_lowercase()),
        _ => Key::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::Key::*;
    use super::*;

    fn keys(pieces: &[&[u8]]) -> Vec<Key> {
        let mut decoder = KeyDecoder::default();
        pieces.iter().flat_map(|piece| decoder.feed(piece)).map(|(_, key)| key).collect()
    }

    #[test]
    fn each_encoding_gives_the_same_key() {
        assert_eq!(keys(&[b"\x1c\x1b[92;5u\x1b[27;5;92~\x1b[92;69u"]), [Ctrl('\\'); 4]);
        assert_eq!(keys(&[b"\x1b", b"\x1b[27u", b"\r\x1b[13;2u\x1b\r"]), [Escape, Escape, Enter, Other, Other]);
    }

    #[test]
    fn what_the_terminal_says_by_itself_is_no_key() {
        let replies = b"\x1b[?62;4c\x1b[?1u\x1b[I\x1b[4;1R\x1bP>|kitty\x1b\\\x1b]11;rgb:0/0/0\x07\x1b[<35;2;2Mx";
        assert_eq!(keys(&[replies]), [Char('x')]);
    }

    #[test]
    fn a_paste_and_a_character_may_come_in_pieces() {
        let pieces: [&[u8]; 4] = [b"\x1b[20", b"0~\r\xc3", b"\xa9\x1b[2", b"01~\r"];
        assert_eq!(keys(&pieces), [Pasted('\r'), Pasted('é'), Enter]);
    }
}
