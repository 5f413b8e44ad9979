//! Has cargo embed the web page again when a file is added to it.

fn main() {
    // A debug build reads the page from disk.
    let watched = if std::env::var("PROFILE").as_deref() == Ok("debug") { "build.rs" } else { "web" };
    println!("cargo::rerun-if-changed={watched}");
}
