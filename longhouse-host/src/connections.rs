//! Accepting connections, up to their limits.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::http::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use longhouse_agent::watch::raise_open_file_limit;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::sleep;

use crate::http::Peer;
use crate::{limits, lock};

/// Only a machine's token gets a success from a route under this.
const LINK_ROUTES: &str = "/api/link/";

/// What an open connection counts against.
struct Admission {
    permit: Mutex<OwnedSemaphorePermit>,
    links: Arc<Semaphore>,
}

impl Admission {
    /// A machine keeps its connections open, so a few hundred machines would otherwise keep everyone out.
    fn count_as_link(&self) {
        let mut permit = lock(&self.permit);
        if !Arc::ptr_eq(permit.semaphore(), &self.links)
            && let Ok(link) = self.links.clone().try_acquire_owned()
        {
            *permit = link;
        }
    }
}

pub(crate) async fn accept(listener: TcpListener, router: Router) -> ! {
    // Half of the descriptors are left for the stores and the watcher.
    let sockets = usize::try_from(raise_open_file_limit() / 2).unwrap_or(usize::MAX);
    let links = Arc::new(Semaphore::new(sockets.saturating_sub(limits::CONNECTIONS).min(limits::LINK_CONNECTIONS)));
    let permits = Arc::new(Semaphore::new(limits::CONNECTIONS));
    loop {
        let permit = permits.clone().acquire_owned().await.expect("the semaphore is never closed");
        let Ok((stream, peer)) = listener.accept().await else {
            // As when the process is out of descriptors, until a connection closes.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let admission = Arc::new(Admission { permit: Mutex::new(permit), links: links.clone() });
        tokio::spawn(serve(stream, Peer(peer.ip()), router.clone(), admission));
    }
}

/// How a connection ends is its client's business.
async fn serve(stream: TcpStream, peer: Peer, router: Router, admission: Arc<Admission>) {
    let _ = stream.set_nodelay(true);
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(peer);
        let is_link = request.uri().path().starts_with(LINK_ROUTES);
        let answer = router.call(request);
        let admission = admission.clone();
        async move {
            answer.await.inspect(|response| {
                if is_link && response.status().is_success() {
                    admission.count_as_link();
                }
            })
        }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(limits::HEADER_TIME).max_buf_size(limits::HEADER_BYTES);
    let _ = http.serve_connection(TokioIo::new(stream), service).with_upgrades().await;
}
