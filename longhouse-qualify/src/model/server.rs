//! Accepts connections, and plays a script to each on a thread of its own.

use std::io::{self, BufReader, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};

use super::http::{HttpRequest, open_event_stream, send_json};
use super::script::{Step, plan};
use super::state::Shared;
use super::wire::{self, Api, Block, Reply};
use super::{Outcome, Request};

pub(super) struct Server {
    address: SocketAddr,
    stopping: Arc<AtomicBool>,
    acceptor: Option<JoinHandle<()>>,
}

impl Server {
    pub(super) fn start(shared: Arc<Shared>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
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
        if let (Ok(_waker), Some(acceptor)) = (TcpStream::connect(self.address), self.acceptor.take()) {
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
            // An error here is a client that went away, which costs nobody else anything.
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
    if http.path().ends_with("/count_tokens") {
        return send_json(client, 200, &json!({"input_tokens": http.body.len() / 4}));
    }
    let Some(api) = wire::api_at(http.path()).filter(|_| http.method == "POST") else {
        return refuse(client, 404, "the scripted model has no such route");
    };
    match serde_json::from_slice(&http.body) {
        Ok(body) => answer(client, shared, api, http, body),
        Err(error) => refuse(client, 400, &format!("the body is not JSON: {error}")),
    }
}

fn refuse(client: &TcpStream, status: u16, message: &str) -> io::Result<()> {
    send_json(client, status, &wire::error(status, message))
}

fn answer(client: &TcpStream, shared: &Shared, api: &dyn Api, http: HttpRequest, body: Value) -> io::Result<()> {
    let mut request = Request {
        number: 0,
        own: false,
        headers: http.headers,
        messages: api.messages(&body).into(),
        tools: wire::tool_names(&body),
        body: Arc::new(body),
        outcome: Outcome::Open,
    };
    let own_answer = shared.dialect.own_answer(&request);
    request.own = own_answer.is_some();
    let steps = shared.change(|state| {
        request.number = state.requests.len();
        state.requests.push(request.clone());
        own_answer.map_or_else(|| plan(&state.scripts, &request.messages), |text| vec![Step::Say(text)])
    });
    let settle = |outcome| shared.change(|state| state.settle(request.number, outcome));
    thread::scope(|scope| {
        // A held response writes nothing, so only reading shows that its client has gone.
        scope.spawn(|| {
            let _ = io::copy(&mut { client }, &mut io::sink());
            settle(Outcome::Dropped);
        });
        let played = play(client, shared, api, &request, steps);
        let _ = client.shutdown(Shutdown::Both);
        played
    })
}

/// Each outcome is noted before its last bytes are sent: a client may hang up as soon as it has them.
fn play(mut client: &TcpStream, shared: &Shared, api: &dyn Api, request: &Request, steps: Vec<Step>) -> io::Result<()> {
    let settle = |outcome| shared.change(|state| state.settle(request.number, outcome));
    let streams = request.body["stream"] == true && !matches!(steps.last(), Some(Step::Fail(_)));
    let mut reply = Reply::new(request, matches!(steps.last(), Some(Step::Use(_))));
    if streams {
        open_event_stream(client)?;
        client.write_all(api.opening(&reply).as_bytes())?;
    }
    for step in steps {
        let block = match step {
            Step::Say(text) => Block::Text(text),
            Step::Use(intent) => Block::Call(shared.dialect.call(intent, request)),
            Step::Hold(hold) if shared.pass(hold, request.number) => continue,
            Step::Hold(_) => return Ok(()),
            Step::Fail(status) => {
                settle(Outcome::Failed(status));
                return refuse(client, status, "scripted failure");
            }
        };
        if streams {
            client.write_all(api.block(&reply, reply.blocks.len(), &block).as_bytes())?;
        }
        reply.blocks.push(block);
    }
    settle(Outcome::Complete);
    if streams { client.write_all(api.closing(&reply).as_bytes()) } else { send_json(client, 200, &api.whole(&reply)) }
}
