//! Who may call a route.

use crate::TokenKind;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Access {
    Open,
    /// Any owner's tokens of these kinds.
    Tokens(&'static [TokenKind]),
    /// Only those of the person who runs the host, because the route is about its machine.
    Local(&'static [TokenKind]),
}

impl Access {
    pub(crate) const OWNER: Self = Self::Tokens(&[TokenKind::Owner]);
    /// The owner, and the owner's machines and readers, each within its view. Such a route changes nothing.
    pub(crate) const READERS: Self = Self::Tokens(&[TokenKind::Owner, TokenKind::Machine, TokenKind::Reader]);
    pub(crate) const LOCAL_OWNER: Self = Self::Local(&[TokenKind::Owner]);
    pub(crate) const LOCAL_READERS: Self = Self::Local(&[TokenKind::Owner, TokenKind::Machine, TokenKind::Reader]);

    /// `None` if it needs no token.
    pub(super) fn kinds(self) -> Option<&'static [TokenKind]> {
        match self {
            Self::Open => None,
            Self::Tokens(kinds) | Self::Local(kinds) => Some(kinds),
        }
    }
}
