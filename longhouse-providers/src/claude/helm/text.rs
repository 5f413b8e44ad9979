//! How a text goes into Claude Code's input box, and how it is known when it comes out.

use crate::common::typed;
pub(super) use crate::common::typed::guard;

/// What is left of a text however Claude Code trims, spaces and wraps it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Fingerprint(typed::Fingerprint);

impl Fingerprint {
    pub(super) fn of(text: &str) -> Self {
        // As of 2.1.358 it wraps a paste of several lines in these, each on a line of its own.
        let is_wrapper =
            |line: &str| line.starts_with("<pasted_content id=") || line.starts_with("</pasted_content id=");
        Self(typed::Fingerprint::of(&text.lines().filter(|line| !is_wrapper(line)).collect::<String>()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paste_is_known_inside_its_wrapper() {
        let wrapped = "\n\n<pasted_content id=\"51cb\">\none\ntwo \n</pasted_content id=\"51cb\">\n";
        assert_eq!(Fingerprint::of(wrapped), Fingerprint::of("one\ntwo"));
        assert_ne!(Fingerprint::of(wrapped), Fingerprint::of("one"));
    }
}
