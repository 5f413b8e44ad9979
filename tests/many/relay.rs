//! A link on loopback that a test can hold up and cut.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use crate::world::wait_until;

#[derive(Default)]
struct State {
    /// Bytes that hold this, and all that follow them on their connection, wait.
    trap: Option<String>,
    /// How many more bytes pass before all wait.
    allowance: Option<usize>,
    is_holding: bool,
    streams: Vec<TcpStream>,
}

pub(super) struct Relay {
    pub(super) url: String,
    shared: Arc<(Mutex<State>, Condvar)>,
}

impl Relay {
    pub(super) fn to(host: &str) -> Self {
        let (listener, shared) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<(Mutex<State>, Condvar)>::default());
        let relay = Self { url: format!("http://{}", listener.local_addr().unwrap()), shared: shared.clone() };
        let host = host.strip_prefix("http://").unwrap().to_owned();
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let Ok(far) = TcpStream::connect(&host) else { continue };
                for (from, to) in [(&near, &far), (&far, &near)] {
                    shared.0.lock().unwrap().streams.push(from.try_clone().unwrap());
                    let (from, to, shared) = (from.try_clone().unwrap(), to.try_clone().unwrap(), shared.clone());
                    thread::spawn(move || pass(from, to, &shared));
                }
            }
        });
        relay
    }

    pub(super) fn hold_at(&self, text: &str) {
        self.shared.0.lock().unwrap().trap = Some(text.into());
    }

    pub(super) fn hold_after(&self, bytes: usize) {
        self.shared.0.lock().unwrap().allowance = Some(bytes);
    }

    pub(super) fn wait_until_holding(&self) {
        wait_until("the relay holds something up", || self.shared.0.lock().unwrap().is_holding);
    }

    /// Lets what was held go on.
    pub(super) fn release(&self) {
        let mut state = self.shared.0.lock().unwrap();
        (state.trap, state.allowance, state.is_holding) = (None, None, false);
        self.shared.1.notify_all();
    }

    /// Loses what was held, with every connection. New ones pass.
    pub(super) fn cut(&self) {
        for stream in self.shared.0.lock().unwrap().streams.drain(..) {
            let _ = stream.shutdown(Shutdown::Both);
        }
        self.release();
    }
}

fn pass(mut from: TcpStream, mut to: TcpStream, (state, released): &(Mutex<State>, Condvar)) {
    let mut buffer = [0; 16 << 10];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        let (bytes, mut state) = (&buffer[..length], state.lock().unwrap());
        state.allowance = state.allowance.map(|left| left.saturating_sub(length));
        if state.allowance == Some(0)
            || state.trap.as_ref().is_some_and(|trap| String::from_utf8_lossy(bytes).contains(trap))
        {
            state.is_holding = true;
            state = released.wait_while(state, |state| state.is_holding).unwrap();
        }
        drop(state);
        if to.write_all(bytes).is_err() {
            break;
        }
    }
    let _ = to.shutdown(Shutdown::Both);
}
