//! Fetching the model, and what happens when its files are not as they should be.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use super::{VAGUE_QUESTION, embed, model_folder, recalled, write_history};
use crate::mcp::Client;
use crate::world::{Ran, World};

/// A hub that answers each path with `file`. Returns its URL, and each request's first line.
fn hub(file: impl Fn(&str) -> Vec<u8> + Send + 'static) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, (sender, requests)) = (format!("http://{}", listener.local_addr().unwrap()), mpsc::channel());
    thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let body = file(head[0].split(' ').nth(1).unwrap().splitn(6, '/').last().unwrap());
            let _ = sender.send(head[0].clone());
            write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len()).unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    (url, requests)
}

fn embed_from(world: &World, hub: &str) -> Ran {
    world.command(&["embed"]).env("HF_ENDPOINT", hub).output().unwrap().into()
}

#[test]
fn a_file_that_is_missing_or_has_another_hash_is_refused_and_nothing_is_kept() {
    let world = World::new();
    write_history(&world);
    world.write("copy/tokenizer.json", "{}");
    for (ran, cause) in [
        (world.attempt(&["embed", "--model", "nowhere"]), "cannot read nowhere/tokenizer.json"),
        (world.attempt(&["embed", "--model", "copy"]), "copy/tokenizer.json is not the file of"),
        (embed_from(&world, &hub(|_| b"{}".to_vec()).0), "SHA-256"),
    ] {
        assert!(ran.code == Some(1) && ran.stderr.contains(cause) && ran.stderr.contains("--model FOLDER"), "{ran:?}");
    }
    assert!(!world.data_folder().join("model").exists());
    let found = world.run(&["recall", "--json", "session cookie"]);
    assert!(found.stderr.is_empty() && found.stdout.contains("lasts a day"), "{found:?}");
}

#[test]
fn a_model_that_has_lost_a_file_is_reported_and_recall_goes_on_without_it() {
    let world = World::new();
    write_history(&world);
    fs::create_dir_all(world.data_folder().join("model")).unwrap();

    let ran = world.run(&["recall", "session cookie"]);
    assert!(ran.stdout.contains("lasts a day") && ran.stderr.contains("model_quantized.onnx"), "{ran:?}");
    assert!(world.attempt(&["doctor"]).stdout.contains("`longhouse embed`"));
    let data = Client::start(&world).call("recall", serde_json::json!({ "query": "session cookie" }));
    assert!(data["passages"][0].is_object() && data["warning"].is_string(), "{data}");
}

#[test]
#[ignore = "needs the embedding model"]
fn it_is_fetched_once_and_an_altered_file_again() {
    let world = World::new();
    write_history(&world);
    let (hub, requests) = hub(|path| fs::read(model_folder().join(path)).unwrap());
    for fetched in [2, 0] {
        assert_eq!(embed_from(&world, &hub).code, Some(0));
        assert_eq!(requests.try_iter().filter(|line| line.starts_with("GET /Xenova/")).count(), fetched);
    }

    let weights = world.data_folder().join("model/model_quantized.onnx");
    let mut bytes = fs::read(&weights).unwrap();
    bytes[10_000_000] ^= 1;
    fs::write(&weights, bytes).unwrap();
    assert!(world.run(&["recall", "session cookie"]).stderr.contains("SHA-256"));
    assert_eq!(recalled(&world, &["session cookie"]), ["login"]);

    assert_eq!(embed(&world)["pieces"], 0);
    assert_eq!(recalled(&world, &[VAGUE_QUESTION]), ["login"]);
}
