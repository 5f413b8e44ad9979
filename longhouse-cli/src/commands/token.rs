use jiff::Timestamp;
use longhouse::PublicUrl;
use longhouse_host::admin::{CreateSignInLink, CreateToken, ListTokens, RevokeToken};
use longhouse_host::{Token, TokenKind};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::table::{Column, table};
use crate::output::{style, units};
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
    /// Read everything, and change nothing
    Reader,
    /// Connect one machine, and read its sessions
    Machine,
    /// Publish proofs
    Publisher,
}

impl From<Kind> for TokenKind {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Owner => Self::Owner,
            Kind::Reader => Self::Reader,
            Kind::Machine => Self::Machine,
            Kind::Publisher => Self::Publisher,
        }
    }
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let admin = |url| args.database.admin(context, args.owner.as_deref(), url);
    let now = Timestamp::now();
    Ok(match &args.command {
        Command::Create { kind, name, read_all } => {
            let issued =
                admin(None)?.perform(CreateToken { kind: (*kind).into(), name: name.clone(), read_all: *read_all })?;
            context.print(&issued, || format!("{}\n", issued.token))
        }
        Command::List => {
            let tokens = admin(None)?.perform(ListTokens {})?;
            context.print(&tokens, || listing(&tokens, now))
        }
        Command::Revoke { id } => {
            let token = admin(None)?.perform(RevokeToken { token: id.clone() })?;
            context.print(&token, || listing(std::slice::from_ref(&token), now))
        }
        Command::Link { url } => {
            let link = admin(url.as_ref())?.perform(CreateSignInLink {})?;
            context.print(&link, || super::serve::invitation(context, &link))
        }
    }?)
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
