//! Accepts connections, and plays a script to each on a thread of its own.

use std::io::{self, BufReader};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};

use serde_json::Value;

use super::http::{HttpRequest, send_json};
use super::playback::Playback;
use super::script::{Plan, plan};
use super::state::{Shared, Source};
use super::wire::{self, Route};
use super::{Request, RequestOutcome, Script};

pub(super) struct Server {
    address: SocketAddr,
    stopping: Arc<AtomicBool>,
    acceptor: Option<JoinHandle<()>>,
}

impl Server {
    pub(super) fn start(port: u16, shared: Arc<Shared>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let address = listener.local_addr()?;
        let stopping = Arc::new(AtomicBool::new(false));
        let acceptor = thread::Builder::new().name("scripted model".into()).spawn({
            let stopping = Arc::clone(&stopping);
            move || accept(&listener, &shared, &stopping)
        })?;
        Ok(Self { address, stopping, acceptor: Some(acceptor) })
    }

    pub(super) fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopping.store(true, Ordering::SeqCst);
        // Only a connection wakes `accept`.
        if let Ok(_connection) = TcpStream::connect(self.address)
            && let Some(acceptor) = self.acceptor.take()
        {
            let _ = acceptor.join();
        }
    }
}

fn accept(listener: &TcpListener, shared: &Shared, stopping: &AtomicBool) {
    thread::scope(|scope| {
        let mut clients: Vec<Weak<TcpStream>> = Vec::new();
        for client in listener.incoming().take_while(|_| !stopping.load(Ordering::SeqCst)).flatten() {
            let client = Arc::new(client);
            clients.retain(|client| client.strong_count() > 0);
            clients.push(Arc::downgrade(&client));
            // An error ends only this connection. It usually means that the client went away.
            scope.spawn(move || serve(&client, shared).ok());
        }
        for client in clients.iter().filter_map(Weak::upgrade) {
            let _ = client.shutdown(Shutdown::Both);
        }
    });
}

fn serve(client: &TcpStream, shared: &Shared) -> io::Result<()> {
    client.set_nodelay(true)?;
    let http = match HttpRequest::read(&mut BufReader::new(client)) {
        Ok(http) => http,
        Err(error) => return refuse(client, 400, &error.to_string()),
    };
    if let Some(host) = http.proxied_host() {
        shared.change(|state| state.refused_hosts.insert(host.to_owned()));
        return refuse(client, 403, "only the scripted model can be reached from here");
    }
    if let Some(count) = wire::token_count(http.path(), &http.body) {
        return send_json(client, 200, &count);
    }
    let body = serde_json::from_slice(&http.body);
    let route = Route::of(http.path(), body.as_ref().unwrap_or(&Value::Null));
    let Some(route) = route.filter(|_| http.method == "POST") else {
        return refuse(client, 404, "the scripted model has no such route");
    };
    match body {
        Ok(body) => answer(client, shared, &route, http, body),
        Err(error) => refuse(client, 400, &format!("the body is not JSON: {error}")),
    }
}

fn refuse(client: &TcpStream, status: u16, message: &str) -> io::Result<()> {
    send_json(client, status, &wire::error(status, message))
}

fn answer(client: &TcpStream, shared: &Shared, route: &Route, http: HttpRequest, body: Value) -> io::Result<()> {
    let mut request = Request {
        number: 0,
        own: false,
        headers: http.headers,
        messages: route.api.messages(&body).into(),
        tools: wire::tool_names(&body),
        body: Arc::new(body),
        outcome: RequestOutcome::Open,
    };
    let plan = match plan_for(&request, shared) {
        Ok(plan) => plan,
        Err(error) => return refuse(client, 400, &error.to_string()),
    };
    request.own = plan.own_kind.is_some();
    shared.change(|state| {
        request.number = state.requests.len();
        state.requests.push(request.clone());
    });
    thread::scope(|scope| {
        // A held response writes nothing, so only reading shows that its client has gone.
        scope.spawn(|| {
            let mut reader = client;
            let _ = io::copy(&mut reader, &mut io::sink());
            shared.change(|state| state.set_outcome(request.number, RequestOutcome::Dropped));
        });
        let played = Playback::new(client, shared, route, &request, &plan).run();
        let _ = client.shutdown(Shutdown::Both);
        played
    })
}

fn plan_for(request: &Request, shared: &Shared) -> io::Result<Plan> {
    let dialect = match &shared.source {
        Source::Dialect(dialect) => dialect,
        Source::Files(files) => return files.plan(request),
    };
    if let Some(answer) = dialect.own_answer(request) {
        return Ok(Plan::own("own", &Script::new().say(answer)));
    }
    Ok(shared.read(|state| plan(&state.scripts, &request.messages)))
}
