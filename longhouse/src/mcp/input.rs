//! Standard input, with an answer to each line that is not JSON.
//!
//! `rmcp` drops such a line in silence, and its sender would wait for ever.

use std::io::{self, Write};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

const PARSE_ERROR: i32 = -32700;
const BUFFER_BYTES: usize = 64 << 10;

/// The lines that are JSON. It needs a tokio runtime.
pub(super) fn json_lines() -> DuplexStream {
    let (writer, reader) = tokio::io::duplex(BUFFER_BYTES);
    tokio::spawn(forward(writer));
    reader
}

async fn forward(mut server: DuplexStream) -> io::Result<()> {
    let mut lines = BufReader::new(tokio::io::stdin()).split(b'\n');
    while let Some(line) = lines.next_segment().await? {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        match serde_json::from_slice::<Value>(line) {
            Ok(_) => server.write_all(&[line, b"\n"].concat()).await?,
            Err(_) if line.is_empty() => {}
            Err(error) => {
                let error = json!({ "code": PARSE_ERROR, "message": format!("Parse error: {error}") });
                let answer = json!({ "jsonrpc": "2.0", "id": null, "error": error });
                // One write, like each of the server's own, so that the two cannot interleave.
                io::stdout().write_all(format!("{answer}\n").as_bytes())?;
            }
        }
    }
    Ok(())
}
