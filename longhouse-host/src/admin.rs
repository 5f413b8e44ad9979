//! The operations on a host's own records: its tokens and its machines.
//!
//! [`OwnerRecords`] performs them on the store, whether or not a host is running, and `longhouse::Remote` asks a host.

use std::sync::Arc;

use jiff::Timestamp;
use longhouse::{Error, Operation, Perform, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{HostStore, IssuedToken, LinkedMachine, OwnerId, SignInLink, Token, TokenKind};

/// Asks for the tokens, without their secrets.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListTokens {}

/// Makes an owner, reader, machine or publisher token, which lasts until it is revoked.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CreateToken {
    /// What it may do.
    pub kind: TokenKind,
    /// Says whose it is.
    pub name: Option<String>,
    /// Lets a machine's token read the owner's other machines too.
    #[serde(default)]
    pub read_all: bool,
}

/// Revokes a token and its unused sign-in links.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RevokeToken {
    /// Its id.
    pub token: String,
}

/// Makes a link that signs one browser in.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CreateSignInLink {}

/// Asks for the owner's machines.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListMachines {}

macro_rules! operations {
    ($($request:ident -> $response:ty = $method:ident $path:literal, $summary:literal;)*) => {
        /// Whatever performs all the operations of this module.
        pub trait Admin: $(Perform<$request> +)* {}

        impl<T: $(Perform<$request> +)*> Admin for T {}

        $(impl Operation for $request {
            type Response = $response;
            const METHOD: &'static str = stringify!($method);
            const PATH: &'static str = $path;
            const SUMMARY: &'static str = $summary;
        })*
    };
}

operations! {
    ListTokens -> Vec<Token> = GET "/api/tokens", "Lists the tokens, without their secrets.";
    CreateToken -> IssuedToken = POST "/api/tokens", "Makes an owner, reader, machine or publisher token.";
    RevokeToken -> Token = DELETE "/api/tokens/{token}", "Revokes a token by its id.";
    CreateSignInLink -> SignInLink = POST "/api/signin-links", "Makes a link for another browser.";
    ListMachines -> Vec<LinkedMachine> = GET "/api/machines", "Lists the machines, with their lag.";
}

/// One owner's records in a host's store.
#[derive(Debug)]
pub struct OwnerRecords {
    /// The store.
    pub store: Arc<HostStore>,
    /// The owner.
    pub owner: OwnerId,
    /// The address that sign-in links lead to; by default, where a host was last started.
    pub url: Option<String>,
}

impl Perform<ListTokens> for OwnerRecords {
    fn perform(&self, _: ListTokens) -> Result<Vec<Token>> {
        Ok(self.store.tokens(self.owner)?)
    }
}

impl Perform<CreateToken> for OwnerRecords {
    fn perform(&self, request: CreateToken) -> Result<IssuedToken> {
        let (name, now) = (request.name.as_deref(), Timestamp::now());
        Ok(match (request.kind, request.read_all) {
            (kind, false) => self.store.create_token(self.owner, kind, name, now)?,
            (TokenKind::Machine, true) => self.store.create_read_all_token(self.owner, name, now)?,
            (_, true) => return Err(Error::invalid("only a machine's token can be made to read all")),
        })
    }
}

impl Perform<RevokeToken> for OwnerRecords {
    fn perform(&self, request: RevokeToken) -> Result<Token> {
        Ok(self.store.revoke(self.owner, &request.token, Timestamp::now())?)
    }
}

impl Perform<CreateSignInLink> for OwnerRecords {
    fn perform(&self, _: CreateSignInLink) -> Result<SignInLink> {
        let unknown =
            || Error::failed("no host has been started here").with_hint("run `longhouse serve`, or give --url");
        let url = self.url.clone().or(self.store.last_url()?).ok_or_else(unknown)?;
        Ok(self.store.sign_in_link(self.owner, &url, Timestamp::now())?)
    }
}

/// The store knows only the linked machines. A running host adds its own.
impl Perform<ListMachines> for OwnerRecords {
    fn perform(&self, _: ListMachines) -> Result<Vec<LinkedMachine>> {
        Ok(self.store.machines(self.owner, Timestamp::now())?)
    }
}
