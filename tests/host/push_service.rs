//! A push service on loopback, with the keys of the browsers behind it. `browser/push-service.js` checks signatures.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use web_push_native::p256::SecretKey;

use super::served::Caller;
use crate::world::{text, wait_until};

const AUTH: [u8; 16] = [9; 16];

/// What each device was sent, whatever the answer was.
type Received = Arc<Mutex<BTreeMap<String, Vec<Value>>>>;

/// It takes every push, but for the devices `gone`, `refusing`, `moved`, `hanging`, and at first `flaky`.
pub(crate) struct PushService {
    pub(crate) origin: String,
    received: Received,
}

impl PushService {
    pub(crate) fn start() -> Self {
        let (listener, received) = (TcpListener::bind("127.0.0.1:0").unwrap(), Received::default());
        let service = Self { origin: format!("http://{}", listener.local_addr().unwrap()), received: received.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().map(Result::unwrap) {
                let received = received.clone();
                thread::spawn(move || answer(&stream, &received));
            }
        });
        service
    }

    /// The settings with which a host may send to it.
    pub(crate) fn settings(&self) -> String {
        format!("push.origins = ['{}']\n", self.origin)
    }

    pub(crate) fn subscription(&self, device: &str) -> Value {
        let keys = json!({
            "p256dh": URL_SAFE_NO_PAD.encode(secret_key().public_key().to_sec1_bytes()),
            "auth": URL_SAFE_NO_PAD.encode(AUTH),
        });
        json!({ "endpoint": format!("{}/{device}", self.origin), "expirationTime": null, "keys": keys })
    }

    #[track_caller]
    pub(crate) fn subscribe(&self, caller: &Caller, device: &str) {
        let answer = caller.send("PUT", "/api/push/subscription", &self.subscription(device).to_string());
        assert_eq!(answer.json()["on"], true);
    }

    /// All that a device has been sent, once that is at least `count`.
    #[track_caller]
    pub(crate) fn pushes(&self, device: &str, count: usize) -> Vec<Value> {
        let so_far = || self.received.lock().unwrap().get(device).cloned().unwrap_or_default();
        wait_until(&format!("{device} has {count} pushes"), || so_far().len() >= count);
        so_far()
    }

    #[track_caller]
    pub(crate) fn titles(&self, device: &str, count: usize) -> Vec<String> {
        self.pushes(device, count).iter().map(|push| text(&push["title"])).collect()
    }
}

fn secret_key() -> SecretKey {
    SecretKey::from_slice(&[7; 32]).unwrap()
}

/// Fails if the host is ended in the middle of a push.
fn answer(mut stream: &TcpStream, received: &Received) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let device = head.first().and_then(|line| line.split([' ', '/']).nth(2)).ok_or(io::ErrorKind::UnexpectedEof)?;
    let plain = web_push_native::decrypt(body, &secret_key(), &AUTH.into()).unwrap_or_default();
    let count = {
        let mut received = received.lock().unwrap();
        let pushes = received.entry(device.into()).or_default();
        pushes.push(serde_json::from_slice(&plain).unwrap_or_default());
        pushes.len()
    };
    let (status, body) = match (device, count) {
        ("hanging", _) => return reader.read_to_end(&mut Vec::new()).map(drop),
        ("gone", _) => ("410 Gone", ""),
        ("refusing", _) => ("403 Forbidden", "bad\n\x1b[2Jsignature"),
        ("moved", _) => ("307 Temporary Redirect\r\nlocation: /elsewhere", ""),
        ("flaky", 1) => ("503 Service Unavailable", ""),
        _ => ("201 Created", ""),
    };
    write!(stream, "HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}
