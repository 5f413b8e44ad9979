//! A small compressed file cannot make a large job.

use camino::Utf8PathBuf;

use crate::world::{World, files_under, list, text};

/// An empty home, and the path and the bytes of a fixture's transcript.
fn transcript_of(case: &str) -> (World, Utf8PathBuf, Vec<u8>) {
    let world = World::new().with_fixture(case);
    let is_transcript = |path: &Utf8PathBuf| path.as_str().contains("/sessions/") && path.extension() == Some("jsonl");
    let (path, bytes) = files_under(world.home()).into_iter().find(|(path, _)| is_transcript(path)).unwrap();
    (World::new(), path, bytes)
}

/// `start`, and then `filler` for this many mebibytes. Frames that follow each other are one stream.
fn zstd_of(start: &[u8], filler: &[u8], mebibytes: usize) -> Vec<u8> {
    let frame = zstd::encode_all(&filler.repeat((1 << 20) / filler.len())[..], 1).unwrap();
    [zstd::encode_all(start, 1).unwrap(), frame.repeat(mebibytes)].concat()
}

fn gzip_of(world: &World, bytes: &[u8]) -> Vec<u8> {
    world.write("plain", bytes);
    world.program("gzip").args(["-c", "plain"]).env("PATH", "/usr/bin:/bin").output().unwrap().stdout
}

#[track_caller]
fn assert_refused(world: &World, limit: &str) {
    let mut report = world.json(&["sync"]);
    let problems = list(report["problems"].take());
    assert!(problems.len() == 1 && text(&problems[0]["message"]).contains(limit), "{problems:?}");
    assert_eq!(report["new_bytes"], 0);
}

#[test]
fn a_billion_blank_bytes_or_bad_lines_are_refused_until_the_file_is_real() {
    let (world, path, bytes) = transcript_of("codex/plain");
    let path = format!("{path}.zst");
    for (start, filler, limit) in [
        (&bytes[..], &b"\n"[..], "more than 1000000 lines"),
        (b"", b"\r\n", "more than 1000000 lines"),
        (&bytes, b"x\n", "more than 1000000 lines"),
        (&bytes, b" ", "more than 256 MiB"),
    ] {
        world.write(&path, zstd_of(start, filler, 1000));
        assert_refused(&world, limit);
    }
    let parsed = world.attempt(&["parse", world.path(&path).as_str()]);
    assert!(parsed.code == Some(1) && parsed.stderr.contains("more than 256 MiB"), "{parsed:?}");

    // Far past the ratio, and small.
    world.write(&path, zstd_of(&bytes, &[&[b' '; 1023][..], b"\n"].concat(), 4));
    assert_eq!(world.json(&["sync"])["new_bytes"], bytes.len() + (4 << 20));
    assert_eq!(world.sessions().len(), 1);
}

#[test]
fn gzip_has_the_same_limits() {
    let (world, path, bytes) = transcript_of("omp/plain");
    let path = format!("{path}.gz").replace("/sessions/", "/archive/sessions/");
    let real = gzip_of(&world, &bytes);
    world.write(&path, [real.clone(), gzip_of(&world, &[b'\n'; 1 << 20]).repeat(100)].concat());
    assert_refused(&world, "more than 1000000 lines");
    world.write(&path, real);
    assert_eq!(world.sessions().len(), 1);
}

/// Time that grew with the square of their number would be hours.
#[test]
fn a_rollouts_header_is_found_after_many_blank_lines() {
    let (world, path, bytes) = transcript_of("codex/plain");
    world.write(path, [vec![b'\n'; 500_000], bytes].concat());
    assert_eq!(world.sessions()[0]["title"], "What is in cart.py?");
}
