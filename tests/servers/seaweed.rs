//! A SeaweedFS server on loopback, in a temporary folder, with throwaway keys.

#![allow(dead_code, reason = "each test binary uses a part of it")]

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use longhouse_store::Bucket;
use serde_json::json;
use tempfile::TempDir;

pub(crate) const BUCKET: &str = "evidence";
pub(crate) const READER: (&str, &str) = ("reader", "reader-secret");
pub(crate) const WRITER: (&str, &str) = ("writer", "writer-secret");

const TIMEOUT: Duration = Duration::from_secs(120);
/// Each has an HTTP port and a gRPC port.
const PARTS: [&str; 4] = ["s3", "master", "volume", "filer"];

pub(crate) struct Seaweed {
    pub(crate) endpoint: String,
    ports: [u16; 8],
    server: Child,
    writer: Bucket,
    folder: TempDir,
}

impl Seaweed {
    pub(crate) fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let identity = |(key, secret), actions: &[&str]| json!({"name": key, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": actions});
        let identities = [identity(READER, &["Read"]), identity(WRITER, &["Admin", "Read", "Write", "List"])];
        fs::write(folder.path().join("s3.json"), json!({"identities": identities}).to_string()).unwrap();

        let listeners = [(); 8].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = listeners.map(|listener| listener.local_addr().unwrap().port());
        let flags = PARTS.map(|part| [format!("-{part}.port"), format!("-{part}.port.grpc")]);
        let prefix = env::var_os("TEST_SERVERS").map_or_else(|| env::temp_dir().join("test-servers"), PathBuf::from);
        let log = fs::File::create(folder.path().join("log")).unwrap();
        let server = Command::new(prefix.join("seaweedfs/bin/weed"))
            .args(["server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"])
            .args(["-master.volumeSizeLimitMB=64", "-volume.max=32", "-filer.localSocket=filer.sock"])
            .args([
                "-s3",
                "-s3.ip.bind=127.0.0.1",
                "-s3.port.iceberg=0",
                "-s3.config=s3.json",
                "-s3.localSocket=s3.sock",
            ])
            .args(flags.iter().flatten().zip(ports).map(|(flag, port)| format!("{flag}={port}")))
            .current_dir(&folder)
            .env_clear()
            .env("HOME", folder.path())
            .env("TMPDIR", folder.path())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .expect("SeaweedFS should be installed: run lab/install-servers");

        let endpoint = format!("http://127.0.0.1:{}", ports[0]);
        let settings = [
            ("ENDPOINT", &*endpoint),
            ("BUCKET", BUCKET),
            ("ACCESS_KEY_ID", WRITER.0),
            ("SECRET_ACCESS_KEY", WRITER.1),
        ];
        let writer = Bucket::new("", |name| settings.iter().find(|(known, _)| *known == name).map(|(_, value)| *value));
        let mut seaweed = Self { writer: writer.unwrap(), endpoint, ports, server, folder };
        // The first write makes a volume. After that, the master takes none until it has warmed up, for 15 s.
        seaweed.wait_until_writable();
        seaweed.wait_until_writable();
        seaweed
    }

    /// An administrator's first upload makes the bucket. An empty object would need no volume.
    fn wait_until_writable(&mut self) {
        let deadline = Instant::now() + TIMEOUT;
        while let Err(error) = self.writer.put("ready", b"ready".to_vec(), deadline) {
            let is_hopeful = Instant::now() < deadline && self.server.try_wait().unwrap().is_none();
            assert!(is_hopeful, "{error}\n{}", fs::read_to_string(self.folder.path().join("log")).unwrap());
            thread::sleep(Duration::from_millis(100));
        }
    }

    pub(crate) fn put(&self, key: &str, bytes: &[u8]) {
        self.writer.put(key, bytes.to_vec(), Instant::now() + TIMEOUT).unwrap();
    }

    pub(crate) fn delete(&self, key: &str) {
        self.writer.delete(key, Instant::now() + TIMEOUT).unwrap();
    }

    pub(crate) fn stop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

impl Drop for Seaweed {
    fn drop(&mut self) {
        self.stop();
        // No flag moves these out of /tmp.
        for (part, ports) in PARTS.iter().zip(self.ports.chunks(2)) {
            let _ = fs::remove_file(format!("/tmp/seaweedfs-{part}-grpc-{}.sock", ports[1]));
        }
    }
}
