//! Searches your sessions: `cargo run --example search -- pool leak`.
use longhouse::{Environment, Longhouse, Search};

fn main() -> longhouse::Result<()> {
    let words = std::env::args().skip(1).collect::<Vec<_>>().join(" ");
    let hits = Longhouse::open(Environment::from_process()?)?.search(Search::new(words))?;
    hits.iter().for_each(|found| println!("{} {:?}", found.hit.session.id, found.hit.snippet));
    Ok(())
}
