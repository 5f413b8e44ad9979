use std::time::Duration;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse::{AuditProofs, ListProofs, PublicUrl};
use longhouse_proof::{Bundle, Digest, EvidenceTransfer, Listed, MAX_LISTED, ProofStore};
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::table::{Column, table};
use crate::output::text::name_of;
use crate::output::{self, style, units};

const ROUTE: &str = "/api/internal/provider-capability-proofs";
/// A host may take 90 seconds to check references.
const PUBLISH_TIMEOUT: Duration = Duration::from_secs(120);

const COLUMNS: [Column; 7] = [
    Column::text("ID", style::ID),
    Column::text("MADE", style::FAINT),
    Column::text("PROVIDER", style::ACCENT),
    Column::text("VERSION", style::PLAIN),
    Column::text("EVIDENCE", style::PLAIN),
    Column::text("OUTCOME", style::STRONG),
    Column::text("CHECK", style::PLAIN),
];

#[derive(clap::Subcommand, Debug)]
pub(crate) enum Command {
    /// List the newest proofs, and check their evidence
    List {
        /// At most this many; 0 gives the most that can be listed, 512
        #[arg(long, default_value_t = 50)]
        limit: usize,
    },
    /// Write one piece of evidence to standard output, after checking it
    Evidence {
        /// Its SHA-256, from the manifests in `proofs list --json`
        sha256: Digest,
    },
    /// Hash every proof and all the evidence again; exit 1 unless all is intact
    Audit,
    /// Send the newest proof of each check to a host; a publisher's token is read from standard input
    Publish(PublishArgs),
}

#[derive(clap::Args, Debug)]
pub(crate) struct PublishArgs {
    /// The host's address
    #[arg(required_unless_present = "stage", conflicts_with = "stage")]
    url: Option<PublicUrl>,
    /// Only this provider's
    #[arg(long)]
    provider: Option<String>,
    /// Send no evidence, because it is in the host's S3 store
    #[arg(long)]
    by_reference: bool,
    /// Send nothing, and write the evidence into a folder, to be copied to that store as it is
    #[arg(long, value_name = "FOLDER")]
    stage: Option<Utf8PathBuf>,
}

pub(crate) fn run(context: &Context, command: &Command) -> Outcome {
    match command {
        Command::List { limit } => list(context, if *limit == 0 { MAX_LISTED } else { *limit }),
        Command::Evidence { sha256 } => {
            let bytes = context.longhouse.proof_evidence(*sha256)?;
            Ok(io::Write::write_all(&mut io::stdout(), &bytes)?)
        }
        Command::Audit => audit(context),
        Command::Publish(args) => publish(context, &context.local("`proofs publish`")?.proof_store()?, args),
    }
}

fn list(context: &Context, limit: usize) -> Outcome {
    let listing = context.longhouse.proofs(ListProofs { limit: Some(limit) })?;
    if context.json {
        return Ok(output::json(&listing)?);
    }
    if listing.total == 0 {
        output::note("there are no proofs; `longhouse qualify` makes them");
        return Ok(());
    }
    output::print(&table(COLUMNS, &listing.proofs.iter().map(row).collect::<Vec<_>>()))?;
    if listing.truncated {
        output::note(&format!("these are {} of {}", listing.proofs.len(), listing.total));
    }
    Ok(())
}

fn row(listed: &Listed) -> [String; 7] {
    let id = listed.proof_id.chars().take(12).collect();
    let faults = listed.reasons.iter().map(name_of).collect::<Vec<_>>().join(", ");
    let Some(attempt) = listed.proof.as_ref().map(|proof| proof.attempt()) else {
        return [id, String::new(), String::new(), String::new(), faults, String::new(), String::new()];
    };
    [
        id,
        units::age(Some(attempt.generated_at)),
        attempt.subject.provider.to_string(),
        attempt.subject.provider_version.clone().unwrap_or_default(),
        if faults.is_empty() { name_of(&attempt.evidence_class) } else { faults },
        name_of(&attempt.claim.outcome),
        format!("{}/{}", attempt.claim.scenario, attempt.claim.assertion),
    ]
}

fn audit(context: &Context) -> Outcome {
    let audit = context.longhouse.audit_proofs(AuditProofs {})?;
    if context.json {
        output::json(&audit)?;
    } else {
        let findings: String = audit.findings.iter().map(|finding| format!("{}\n", json!(finding))).collect();
        let (proofs, blobs) = (units::several(audit.proofs, "proof"), units::several(audit.blobs, "blob"));
        let found = units::several(audit.findings.len(), "finding");
        output::print(&format!("{}{proofs} and {blobs}: {found}\n", output::text::harmless(&findings)))?;
    }
    match audit.unchecked_because {
        _ if !audit.findings.is_empty() => Err(Failure::failed("the proofs are damaged")),
        Some(why) => {
            Err(Failure::failed(format!("{} not checked: {why}", units::several(audit.unchecked.len(), "blob"))))
        }
        None => Ok(()),
    }
}

fn publish(context: &Context, store: &ProofStore, args: &PublishArgs) -> Outcome {
    let only =
        args.provider.as_deref().map(|name| longhouse::provider_named(name, context.machine.registry())).transpose()?;
    let bundles = store.newest_local(only.as_ref()).map_err(Failure::failed)?;
    if bundles.is_empty() {
        return Err(Failure::failed("no proof was made on this machine").hint("`longhouse qualify` makes them"));
    }
    if let Some(folder) = &args.stage {
        return stage(&bundles, folder).map_err(|error| Failure::failed(format!("{folder}: {error}")));
    }
    let host = args.url.as_ref().expect("clap requires it without --stage");
    host.require_privacy(context.plain_http)?;
    let (url, mut token) = (format!("{host}{ROUTE}"), String::new());
    io::stdin().read_line(&mut token).map_err(Failure::failed)?;
    if token.trim().is_empty() {
        let hint = "on the host, `longhouse token create --kind publisher` makes one";
        return Err(Failure::bad_usage("there is no token on standard input").hint(hint));
    }
    let transfer = if args.by_reference { EvidenceTransfer::Reference } else { EvidenceTransfer::Inline };
    for bundle in &bundles {
        post(&url, token.trim(), &bundle.to_json(transfer).map_err(Failure::failed)?)?;
    }
    let ids: Vec<_> = bundles.iter().flat_map(Bundle::proofs).map(|proof| proof.id()).collect();
    if context.json {
        return Ok(output::json(&json!({ "proof_ids": ids }))?);
    }
    Ok(output::print(&format!("Published {}.\n", units::several(ids.len(), "proof")))?)
}

fn stage(bundles: &[Bundle], folder: &Utf8Path) -> io::Result<()> {
    for (digest, bytes) in bundles.iter().flat_map(Bundle::blobs) {
        let path = folder.join(digest.object_key());
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, bytes)?;
    }
    Ok(())
}

fn post(url: &str, token: &str, body: &str) -> Outcome {
    let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0);
    let client = ureq::Agent::from(config.timeout_global(Some(PUBLISH_TIMEOUT)).build());
    let request = client.post(url).header("authorization", format!("Bearer {token}")).content_type("application/json");
    let mut response = request.send(body).map_err(|error| Failure::failed(format!("cannot reach {url}: {error}")))?;
    let status = response.status();
    if status.is_success() {
        return Ok(());
    }
    let said: Value = serde_json::from_reader(response.body_mut().as_reader()).unwrap_or_default();
    let [code, message] = ["code", "message"].map(|field| said["error"][field].as_str().unwrap_or_default());
    let message = format!("the host answered {} {code}: {message}", status.as_u16());
    let failure = if status.is_client_error() { Failure::refused(message) } else { Failure::failed(message) };
    Err(if status == 404 { failure.hint("a host takes proofs only once it has a publisher's token") } else { failure })
}
