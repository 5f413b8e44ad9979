use std::io::{self, IsTerminal};
use std::net::{SocketAddr, ToSocketAddrs};

use anstyle::{Ansi256Color, Color, Style};
use longhouse::PublicUrl;
use longhouse_host::{Host, HostOptions, Reach, SignInLink};
use serde_json::json;

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::style::{self, paint};
use crate::output::{self, units};
use crate::storage::StorageArgs;

/// A camera needs dark on light, whatever the terminal's theme.
const QR: Style = Color::Ansi256(Ansi256Color(16)).on_default().bg_color(Some(Color::Ansi256(Ansi256Color(231))));

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Where to listen, for plain HTTP; port 0 takes a free one
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    /// Another address at which browsers reach it, as through a TLS proxy; links use the first
    #[arg(long = "url", value_name = "URL")]
    urls: Vec<PublicUrl>,
    #[command(flatten)]
    storage: StorageArgs,
}

fn address(text: &str) -> io::Result<SocketAddr> {
    text.to_socket_addrs()?.next().ok_or_else(|| io::Error::other("the name has no address"))
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let mut options = HostOptions::default();
    options.listen = args.listen;
    options.urls = args.urls.clone();
    options.notice = context.notice.map(String::from);
    options.storage = args.storage.storage(context);
    let host = Host::bind(context.machine.clone(), options)?;
    if !host.address().ip().is_loopback() {
        output::warn(
            "HTTP is not encrypted; beyond this machine, use it only on a private network or behind a TLS proxy",
        );
    }
    let link = host.sign_in_link()?;
    if context.json {
        output::json(&json!({ "url": host.url(), "listen": host.address(), "sign_in": link }))?;
    } else {
        output::print(&format!("Longhouse is at {}\n\n{}", host.url(), invitation(context, &link)))?;
    }
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    crate::heap::keep_small();
    Ok(host.run()?)
}

pub(super) fn invitation(context: &Context, link: &SignInLink) -> String {
    let code = link.qr_text().filter(|_| io::stdout().is_terminal()).unwrap_or_default();
    let code: String = code.lines().map(|line| format!("  {}\n", paint(QR, line))).collect();
    // That command would not reach the demo's own host.
    let another = if context.notice.is_none() { "; `longhouse token link` makes another" } else { "" };
    let lack = match link.reach.filter(|_| context.notice.is_none()) {
        Some(Reach::Loopback) => "A phone cannot reach this address.",
        Some(Reach::Plain) => "Without TLS, a phone gets no notifications.",
        _ => "",
    };
    let remedy =
        if lack.is_empty() { "" } else { " Put a TLS proxy in front, and give its address to `serve --url`.\n" };
    format!(
        "Sign in with this link. It works once, until {}{another}.\n\n  {}\n\n{code}{lack}{remedy}",
        units::local(link.expires_at, "%H:%M"),
        paint(style::ACCENT, &link.url),
    )
}
