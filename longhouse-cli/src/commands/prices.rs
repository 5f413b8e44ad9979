use std::fs::File;
use std::io::Read;
use std::time::Duration;

use longhouse_archive::{PriceSource, Prices};
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::{self, text};

const CATALOGUE: &str = "https://models.dev/api.json";
const MAX_CATALOGUE_BYTES: u64 = 64 << 20;
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Print the shipped table, as the start of one of your own
    #[arg(long, conflicts_with = "update")]
    table: bool,
    /// Load the current prices from models.dev
    #[arg(long)]
    update: bool,
    /// Load them from this copy of models.dev's api.json instead
    #[arg(long, value_name = "URL|FILE", requires = "update")]
    from: Option<String>,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    if args.table {
        return Ok(output::print(Prices::shipped_json())?);
    }
    let mut machine = context.machine.clone();
    if args.update {
        context.require_no_host("`prices --update`")?;
        let (origin, catalogue) = load(args.from.as_deref().unwrap_or(CATALOGUE))?;
        machine.update_prices(&catalogue, &origin).map_err(Failure::failed)?;
        machine = machine.reloaded().map_err(Failure::failed)?;
    }
    let sources = match &context.host {
        Some(host) => host.get("/api/prices", &[])?,
        None => machine.pricing().prices.sources(),
    };
    if let Some(error) = machine.pricing().prices.update_error().filter(|_| context.host.is_none()) {
        output::warn(&format!("{error}; `longhouse prices --update` makes it again"));
    }
    if context.json {
        return Ok(output::json(&sources)?);
    }
    let mut lines: Vec<_> = sources
        .iter()
        .map(|PriceSource { as_of, source, .. }| format!("Prices as of {as_of}, from {source}\n"))
        .collect();
    if !args.update {
        lines.extend(sources.iter().filter_map(|source| Some(format!("\n{}\n", source.notice.as_ref()?))));
        lines.dedup();
    }
    Ok(output::print(&text::harmless(&lines.concat()))?)
}

/// The name under which to show where a catalogue came from, and its bytes.
fn load(from: &str) -> Outcome<(String, Vec<u8>)> {
    let (origin, reader) = if from.contains("://") {
        let url = from.parse::<Uri>().ok().filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
        let url = url.ok_or_else(|| Failure::bad_usage("--from takes an http or https URL, or the path of a file"))?;
        // The name is shown to every reader of a host, so it has no password and no query.
        let place = url.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
        let origin = format!("{}://{place}{}", url.scheme_str().unwrap_or_default(), url.path());
        (origin, download(url))
    } else {
        let file = File::open(from).map(|file| Box::new(file) as Box<dyn Read>);
        (from.to_owned(), file.map_err(|error| error.to_string()))
    };
    let failure = |cause: String| {
        Failure::failed(format!("cannot load prices from {origin}: {cause}"))
            .hint(format!("the prices stay as they were; `--from` takes a copy of {CATALOGUE}"))
    };
    let mut bytes = Vec::new();
    let read = reader.map_err(failure)?.take(MAX_CATALOGUE_BYTES + 1).read_to_end(&mut bytes);
    if read.map_err(|error| failure(error.to_string()))? as u64 > MAX_CATALOGUE_BYTES {
        return Err(failure(format!("it is larger than {} MiB", MAX_CATALOGUE_BYTES >> 20)));
    }
    Ok((origin, bytes))
}

fn download(url: Uri) -> Result<Box<dyn Read>, String> {
    let is_secure = url.scheme_str() == Some("https");
    let config = ureq::Agent::config_builder()
        .timeout_global(Some(DOWNLOAD_TIMEOUT))
        .https_only(is_secure)
        .proxy(ureq::Proxy::try_from_env().filter(|_| is_secure))
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
    let response = config.build().new_agent().get(url).call().map_err(|error| error.to_string())?;
    Ok(Box::new(response.into_body().into_reader()))
}
