//! Just enough HTTP/1.1: one request for each connection, and a body that ends when it closes.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read, Write};

use serde_json::Value;

const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_BODY_BYTES: u64 = 64 << 20;

pub(super) struct HttpRequest {
    pub(super) method: String,
    pub(super) target: String,
    pub(super) headers: BTreeMap<String, String>,
    pub(super) body: Vec<u8>,
}

impl HttpRequest {
    pub(super) fn read(client: &mut impl BufRead) -> io::Result<Self> {
        let mut head = Vec::new();
        let mut limited = client.take(MAX_HEAD_BYTES);
        while !head.ends_with(b"\r\n\r\n") {
            if limited.read_until(b'\n', &mut head)? == 0 {
                return Err(io::Error::other("the request's head is cut short, or over 64 KiB"));
            }
        }
        let mut fields = [httparse::EMPTY_HEADER; 128];
        let mut parsed = httparse::Request::new(&mut fields);
        parsed.parse(&head).map_err(io::Error::other)?;
        let text = |field: &httparse::Header| String::from_utf8_lossy(field.value).into_owned();
        let headers = parsed.headers.iter().map(|field| (field.name.to_ascii_lowercase(), text(field))).collect();
        let body = read_body(client, &headers)?;
        let method = parsed.method.unwrap_or_default().to_owned();
        let target = parsed.path.unwrap_or_default().to_owned();
        Ok(Self { method, target, headers, body })
    }

    /// The host that the client asks for, if it is using this port as its proxy.
    pub(super) fn proxied_host(&self) -> Option<&str> {
        if self.target.starts_with('/') {
            return None;
        }
        match self.target.split_once("://") {
            Some((_, rest)) => rest.split('/').next(),
            None => Some(&self.target),
        }
    }

    pub(super) fn path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }
}

fn read_body(client: &mut impl BufRead, headers: &BTreeMap<String, String>) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    if !headers.contains_key("transfer-encoding") {
        let length = headers.get("content-length").map_or(Ok(0), |length| length.parse()).map_err(io::Error::other)?;
        append(client, length, &mut body)?;
        return Ok(body);
    }
    loop {
        let mut line = Vec::new();
        client.take(MAX_HEAD_BYTES).read_until(b'\n', &mut line)?;
        let Ok(httparse::Status::Complete((_, length))) = httparse::parse_chunk_size(&line) else {
            return Err(io::Error::other("a chunk has no size"));
        };
        append(client, length, &mut body)?;
        client.read_exact(&mut [0; 2])?;
        if length == 0 {
            return Ok(body);
        }
    }
}

fn append(client: &mut impl Read, length: u64, body: &mut Vec<u8>) -> io::Result<()> {
    if length > MAX_BODY_BYTES - body.len() as u64 {
        return Err(io::Error::other("the request's body is over 64 MiB"));
    }
    let read = client.take(length).read_to_end(body)?;
    if read as u64 == length { Ok(()) } else { Err(io::Error::other("the request's body is cut short")) }
}

pub(super) fn send_json(mut client: impl Write, status: u16, body: &Value) -> io::Result<()> {
    let body = body.to_string();
    let fields = format!("content-type: application/json\r\ncontent-length: {}\r\nconnection: close", body.len());
    client.write_all(format!("HTTP/1.1 {status} Scripted\r\n{fields}\r\n\r\n{body}").as_bytes())
}

pub(super) fn open_event_stream(mut client: impl Write, request_id: &str) -> io::Result<()> {
    let fields = format!("content-type: text/event-stream\r\nrequest-id: {request_id}\r\nconnection: close");
    client.write_all(format!("HTTP/1.1 200 OK\r\n{fields}\r\n\r\n").as_bytes())
}
