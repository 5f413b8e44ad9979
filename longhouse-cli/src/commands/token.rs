use jiff::Timestamp;
use longhouse_host::{HostStore, PublicUrl, Token, TokenKind};

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::table::{Column, table};
use crate::output::{self, style, units};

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
    #[arg(long, global = true, value_name = "NAME", default_value = "local")]
    owner: String,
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
    },
    /// List the tokens, those of signed-in browsers too
    List,
    /// Revoke a token; a running host refuses it from then on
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
    /// Read the archive, diagnostics and evidence
    Machine,
    /// Publish proofs
    Publisher,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let (store, now) = (HostStore::open(&context.machine.data_folder())?, Timestamp::now());
    let owner = store.owner(&args.owner)?.id;
    match &args.command {
        Command::Create { kind, name } => {
            let kind = match kind {
                Kind::Owner => TokenKind::Owner,
                Kind::Machine => TokenKind::Machine,
                Kind::Publisher => TokenKind::Publisher,
            };
            let issued = store.create_token(owner, kind, name.as_deref(), now)?;
            print(context, &issued, format!("{}\n", issued.token))
        }
        Command::List => {
            let tokens = store.tokens(owner)?;
            print(context, &tokens, listing(&tokens, now))
        }
        Command::Revoke { id } => {
            let token = store.revoke(owner, id, now)?;
            print(context, &token, listing(std::slice::from_ref(&token), now))
        }
        Command::Link { url } => {
            let unknown =
                || Failure::failed("no host has been started here").hint("run `longhouse serve`, or give --url");
            let url = url.as_ref().map(PublicUrl::to_string).or(store.last_url()?).ok_or_else(unknown)?;
            let link = store.sign_in_link(owner, &url, now)?;
            print(context, &link, super::serve::invitation(&link))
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
        [token.id.clone(), token.kind.to_string(), units::age(Some(token.created_at)), state, name.unwrap_or_default()]
    };
    table(COLUMNS, &tokens.iter().map(row).collect::<Vec<_>>())
}
