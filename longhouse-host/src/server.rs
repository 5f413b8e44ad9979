//! Starting the host: its socket, its watcher and its upkeep.

use std::net::{self, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use longhouse::{Machine, Uplink};
use longhouse_agent::log_problems;
use longhouse_agent::notification::LinkedHost;
use longhouse_agent::watch::{News, WatchError, Watcher};
use longhouse_archive::Archive;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::time::sleep;

use crate::app::App;
use crate::connections::accept;
use crate::{Error, HostOptions, OwnerId, SignInLink, http, push, routes};

/// The first answers wait this long for the archive to catch up. A first import goes on behind them.
const CATCH_UP: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_secs(2);
const FILE_CHECK: Duration = Duration::from_millis(250);
const SWEEP: Duration = Duration::from_secs(300);
const EMBED: Duration = Duration::from_secs(60);
const IDLE_ARCHIVE_LIFETIME: Duration = Duration::from_secs(20);

/// A Runtime Host that has its address, and does not answer until it is [run](Self::run).
pub struct Host {
    listener: net::TcpListener,
    app: Arc<App>,
    /// Held open to notice that its file is replaced. `None` if it has no file.
    archive: Option<Archive>,
}

impl Host {
    /// Takes the address, and opens the host's store.
    pub fn bind(machine: Machine, options: HostOptions) -> Result<Self, Error> {
        let address = options.listen;
        let listener = net::TcpListener::bind(address).map_err(|source| Error::Listen { address, source })?;
        listener.set_nonblocking(true)?;
        let app = App::new(machine, HostOptions { listen: listener.local_addr()?, ..options })?;
        let archive = Some(app.archives.open(OwnerId::LOCAL)?).filter(|_| !app.archives.is_shared);
        app.store.note_url(&app.addresses.preferred())?;
        if !app.archives.is_shared {
            // Without it, notifications only lack their link.
            let _ = LinkedHost::Own.announce(&app.machine, Some(app.addresses.preferred()));
        }
        Ok(Self { listener, app: Arc::new(app), archive })
    }

    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.app.addresses.listening
    }

    /// The address for a browser.
    pub fn url(&self) -> String {
        self.app.addresses.preferred()
    }

    /// Makes a link that signs one browser in.
    pub fn sign_in_link(&self) -> Result<SignInLink, Error> {
        self.app.store.sign_in_link(OwnerId::LOCAL, &self.url(), Timestamp::now())
    }

    /// Keeps the archive current and answers requests, on a runtime of its own, until the process ends.
    ///
    /// Ending it at any moment loses nothing. Trouble that the host outlives is logged through `tracing`.
    /// It fails if its archive or its store is deleted or replaced, as when a backup is restored.
    pub fn run(self) -> Result<(), Error> {
        let Self { listener, app, archive } = self;
        let (replaced, replacement) = oneshot::channel();
        if let Some(archive) = archive {
            let app = app.clone();
            thread::Builder::new()
                .name("files".into())
                .spawn(move || replaced.send(await_replacement(&app, archive)))?;
        }
        let watched = app.clone();
        thread::Builder::new()
            .name("watch".into())
            .spawn(move || if watched.archives.is_shared { sweep(&watched) } else { watch(&watched) })?;
        let embedded = app.clone();
        thread::Builder::new().name("embed".into()).spawn(move || embed_for_guests(&embedded))?;
        let notifying = app.clone();
        thread::Builder::new().name("push".into()).spawn(move || push::notify_owners(&notifying))?;
        // Requests do their work on blocking threads, so one thread is enough for the sockets.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let failure = runtime.block_on(async {
            let began = Instant::now();
            while !app.caught_up.load(Ordering::Relaxed) && began.elapsed() < CATCH_UP {
                sleep(Duration::from_millis(5)).await;
            }
            tokio::spawn(close_idle_archives(app.clone()));
            tokio::spawn(app.orders.clone().poll());
            tokio::select! {
                never = accept(TcpListener::from_std(listener)?, http::router(app, routes::all(), routes::page)) => never,
                Ok(error) = replacement => Err(error),
            }
        });
        // A request may be waiting for a session.
        runtime.shutdown_background();
        failure
    }
}

fn await_replacement(app: &App, archive: Archive) -> Error {
    loop {
        if let Err(error) = archive.require_in_place().map_err(Error::from).and_then(|()| app.store.require_in_place())
        {
            return error;
        }
        thread::sleep(FILE_CHECK);
    }
}

/// Where `longhouse watch` has the archive, it does the work, and we take over if it stops.
fn watch(app: &App) {
    let mut last_error = None;
    loop {
        let machine = app.archives.machine();
        match Watcher::new(machine.clone(), machine.config().watch.clone()) {
            Ok(watcher) => {
                let news = watcher.handle().subscribe();
                Uplink::start(machine, &watcher.handle());
                thread::spawn(|| watcher.run());
                for news in news {
                    // The host is ending for the same reason.
                    if matches!(news, News::Stopped(_)) {
                        return;
                    }
                    take_in(app, news);
                }
            }
            Err(WatchError::AlreadyRunning { .. }) => app.caught_up.store(true, Ordering::Relaxed),
            Err(error) if last_error == Some(error.to_string()) => {}
            Err(error) => {
                tracing::warn!("{error}; trying again");
                last_error = Some(error.to_string());
            }
        }
        thread::sleep(RETRY);
    }
}

fn sweep(app: &App) {
    let sweep_all =
        || app.store.owners()?.iter().try_for_each(|owner| Ok::<_, Error>(app.archives.open(owner.id)?.sweep()?));
    loop {
        thread::sleep(SWEEP);
        if let Err(error) = sweep_all() {
            tracing::warn!("replaced evidence stays in the bucket for now: {error}");
        }
    }
}

/// Keeps the vectors current in the archives that no watcher has.
fn embed_for_guests(app: &App) {
    let embed_all = || -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        let machine = app.archives.machine();
        let owners = app.store.owners()?;
        let mut guests = owners.iter().filter(|owner| app.archives.is_shared || owner.id != OwnerId::LOCAL);
        guests.try_for_each(|owner| machine.model().keep_current(&app.archives.open(owner.id)?, || true))
    };
    let mut last_trouble = None;
    loop {
        let trouble = app.machine.model().is_on().then(embed_all).and_then(Result::err).map(|error| error.to_string());
        if let Some(trouble) = trouble.as_ref().filter(|_| trouble != last_trouble) {
            tracing::warn!("new text is not embedded: {trouble}");
        }
        last_trouble = trouble;
        thread::sleep(EMBED);
    }
}

fn take_in(app: &App, news: News) {
    if let News::Started(report) | News::Changed(report) = news {
        app.caught_up.store(true, Ordering::Relaxed);
        app.feeds.nudge(OwnerId::LOCAL);
        log_problems(&report.problems);
    }
}

async fn close_idle_archives(app: Arc<App>) {
    loop {
        sleep(IDLE_ARCHIVE_LIFETIME).await;
        app.archives.close_idle();
        app.intake.archives.close_idle();
    }
}
