use jiff::Timestamp;
use longhouse_host::client::Client;
use longhouse_host::{HostStore, OwnerId, PublicUrl, Token, TokenKind};
use serde_json::json;

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::table::{Column, table};
use crate::output::{self, style, units};
use crate::storage::DatabaseArgs;

const COLUMNS: [Column; 5] = [
    Column::text("ID", style::ID),
    Column::text("KIND", style::STRONG),
    Column::text("MADE", style::FAINT),
    Column::text("STATE", style::PLAIN),
    Column::text("NAME", style::PLAIN),
];

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
    /// Whose tokens, on a host with several owners
    #[arg(long, global = true, value_name = "NAME")]
    owner: Option<String>,
    #[command(flatten)]
    database: DatabaseArgs,
}

#[derive(clap::Subcommand, Debug)]
enum Command {
    /// Make a token, and print it once
    Create {
        /// What it may do
        #[arg(long, value_enum)]
        kind: Kind,
        /// Whose it is
        #[arg(long)]
        name: Option<String>,
        /// Let a machine's token read your other machines too, as resuming their sessions there takes
        #[arg(long)]
        read_all: bool,
    },
    /// List the tokens, those of signed-in browsers too
    List,
    /// Revoke a token and its unused sign-in links; a running host refuses them from then on
    Revoke {
        /// Its id, from `token list`
        id: String,
    },
    /// Make a link that signs one browser in
    Link {
        /// The host's address [default: where it was last started]
        #[arg(long)]
        url: Option<PublicUrl>,
    },
}

#[derive(clap::ValueEnum, Clone, Copy, Debug)]
enum Kind {
    /// Everything but publishing proofs
    Owner,
    /// Connect one machine, and read its sessions
    Machine,
    /// Publish proofs
    Publisher,
}

impl From<Kind> for TokenKind {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Owner => Self::Owner,
            Kind::Machine => Self::Machine,
            Kind::Publisher => Self::Publisher,
        }
    }
}

/// Where the tokens are.
enum Keeper<'a> {
    Here(HostStore, OwnerId),
    Host(&'a Client),
}

impl<'a> Keeper<'a> {
    fn new(context: &'a Context, Args { owner, database, .. }: &Args) -> Outcome<Self> {
        if let (Some(host), None, false) = (&context.host, owner, database.is_given()) {
            return Ok(Self::Host(host));
        }
        let store = database.host_store(context)?;
        context.require_no_host("--owner")?;
        let owner =
            owner.as_deref().map(|name| store.owner(name)).transpose()?.map_or(OwnerId::LOCAL, |owner| owner.id);
        Ok(Self::Here(store, owner))
    }
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let (keeper, now) = (Keeper::new(context, args)?, Timestamp::now());
    match &args.command {
        Command::Create { kind, name, read_all } => {
            let kind = TokenKind::from(*kind);
            if *read_all && kind != TokenKind::Machine {
                return Err(Failure::bad_usage("--read-all goes with --kind machine"));
            }
            let issued = match keeper {
                Keeper::Here(store, owner) if *read_all => store.create_read_all_token(owner, name.as_deref(), now)?,
                Keeper::Host(host) if *read_all => {
                    host.post("/api/tokens", &json!({ "kind": kind, "name": name, "read_all": true }))?
                }
                Keeper::Here(store, owner) => store.create_token(owner, kind, name.as_deref(), now)?,
                Keeper::Host(host) => host.post("/api/tokens", &json!({ "kind": kind, "name": name }))?,
            };
            print(context, &issued, format!("{}\n", issued.token))
        }
        Command::List => {
            let tokens = match keeper {
                Keeper::Here(store, owner) => store.tokens(owner)?,
                Keeper::Host(host) => host.get("/api/tokens", &[])?,
            };
            print(context, &tokens, listing(&tokens, now))
        }
        Command::Revoke { id } => {
            let token = match keeper {
                Keeper::Here(store, owner) => store.revoke(owner, id, now)?,
                Keeper::Host(host) => host.delete(&Client::token_path(id))?,
            };
            print(context, &token, listing(std::slice::from_ref(&token), now))
        }
        Command::Link { url } => {
            let unknown =
                || Failure::failed("no host has been started here").hint("run `longhouse serve`, or give --url");
            let link = match (keeper, url.as_ref().map(PublicUrl::to_string)) {
                (Keeper::Here(store, owner), url) => {
                    store.sign_in_link(owner, &url.or(store.last_url()?).ok_or_else(unknown)?, now)?
                }
                (Keeper::Host(host), None) => host.post("/api/signin-links", &json!({}))?,
                (Keeper::Host(_), Some(_)) => return context.require_no_host("--url"),
            };
            print(context, &link, super::serve::invitation(context, &link))
        }
    }
}

fn print(context: &Context, value: &impl serde::Serialize, text: String) -> Outcome {
    Ok(if context.json { output::json(value) } else { output::print(&text) }?)
}

fn listing(tokens: &[Token], now: Timestamp) -> String {
    let row = |token: &Token| {
        let state = match token.expires_at {
            _ if token.revoked_at.is_some() => "revoked".to_owned(),
            _ if !token.is_valid(now) => "lapsed".to_owned(),
            Some(end) => units::local(end, "valid until %Y-%m-%d"),
            None => "valid".to_owned(),
        };
        let name = token.name.clone().or(token.session.as_ref().map(|session| format!("session {session}")));
        let kind =
            if token.read_all == Some(true) { format!("{}, reads all", token.kind) } else { token.kind.to_string() };
        [token.id.clone(), kind, units::age(Some(token.created_at)), state, name.unwrap_or_default()]
    };
    table(COLUMNS, &tokens.iter().map(row).collect::<Vec<_>>())
}
