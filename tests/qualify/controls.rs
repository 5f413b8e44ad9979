//! With the writer of background work disabled, each background profile must notice.

use super::{Person, missed};

fn passes_and_proves_nothing(provider: &str) {
    let person = Person::with_pinned(provider);

    let report = person.json(0, &["qualify", provider, "--negative-control"]);

    assert_eq!([&report["verdict"], &report["receipt"]["fault"]], ["pass", "background_writer_disabled"]);
    assert!(!missed(&report).is_empty());
    assert_eq!(person.json(0, &["proofs", "list"])["total"], 0);
    person.assert_cleared_away();
}

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn claude() {
    passes_and_proves_nothing("claude");
}

#[test]
#[ignore = "needs the pinned CLI: lab/install-clis"]
fn omp() {
    passes_and_proves_nothing("omp");
}

#[test]
fn a_cli_that_never_starts_makes_it_inconclusive() {
    let person = Person::new();
    person.install("claude", r#"[ "$1" = --version ] && echo 2.1.358"#);
    assert_eq!(person.json(1, &["qualify", "claude", "--negative-control"])["verdict"], "inconclusive");
}
