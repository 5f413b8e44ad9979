use std::thread;

use camino::Utf8PathBuf;
use longhouse::Uplink;
use longhouse_agent::log_problems;
use longhouse_agent::watch::{Manager, News, Service, ServiceError, WatchError, Watcher};
use serde_json::json;

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output::{self, units};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Run it as a user service, now and at each login (unproven: tested with a stand-in for systemd only)
    #[arg(long, conflicts_with = "uninstall")]
    install: bool,
    /// Stop that service and remove it
    #[arg(long)]
    uninstall: bool,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    if args.install || args.uninstall {
        return manage(context, args.install);
    }
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    crate::heap::keep_small();
    let machine = &context.machine;
    let watcher = Watcher::new(machine.clone(), machine.config().watch.clone()).map_err(|error| match error {
        WatchError::Archive(error) => error.into(),
        refusal => Failure::refused(refusal).hint("one is enough; `longhouse watch --uninstall` stops the service"),
    })?;
    let news = watcher.handle().subscribe();
    Uplink::start(machine.clone(), &watcher.handle());
    let watching = thread::spawn(|| watcher.run());
    for news in news {
        if let News::Stopped(cause) = news {
            // Its archive has to be closed, which takes the old log away from a restored file.
            let _ = watching.join();
            return Err(
                Failure::failed(cause).hint("run the command again; it reads what your agents have written meanwhile")
            );
        }
        print(context, &news)?;
    }
    Err(Failure::failed("the watcher has stopped"))
}

/// Without `--json`, changes are not printed: a service's log would only grow.
fn print(context: &Context, news: &News) -> Outcome {
    let (event, report) = match news {
        News::Started(report) => ("started", report),
        News::Changed(report) => ("changed", report),
        _ => return Ok(()),
    };
    log_problems(&report.problems);
    if context.json {
        output::json(&json!({ "event": event, "report": report }))?;
    } else if matches!(news, News::Started(_)) {
        output::note(&format!("up to date with {}; watching for more", units::several(report.sources, "source")));
    }
    Ok(())
}

fn manage(context: &Context, install: bool) -> Outcome {
    let program = std::env::current_exe().ok().and_then(|path| Utf8PathBuf::try_from(path).ok());
    let program = program.ok_or_else(|| Failure::failed("this program's own path is unknown, or is not UTF-8"))?;
    let service = Service::new(Manager::NATIVE, &program, context.machine.environment());
    let done = if install { service.install().map(|()| true) } else { service.uninstall() };
    let changed = done.map_err(|error| match error {
        ServiceError::Manager { .. } if install => {
            Failure::failed(error).hint("where there is no service manager, run `longhouse sync` from cron")
        }
        _ => Failure::failed(error),
    })?;
    let file = service.file();
    Ok(match (context.json, install, changed) {
        (true, ..) => output::json(&json!({ "file": file, "installed": install, "changed": changed })),
        (_, true, _) => output::print(&format!("Installed {file} and started it.\n")),
        (_, false, true) => output::print(&format!("Stopped the service and removed {file}.\n")),
        (_, false, false) => output::print("No service is installed.\n"),
    }?)
}
