//! What a person can type into a search.

use longhouse_archive::{Filter, Query, RecallOptions};

use super::mutate::{self, ODD_TEXTS};
use super::{archive_of, fuzz};
use crate::seeded::{Pick, any_size};
use crate::transcript::Transcript;
use crate::world::World;

const PHRASES: &[&str] = &[
    "the pool leak",
    "poolSize db_pool2",
    "src/main.rs",
    "修复连接池泄漏 in 连接Pool",
    "Straße İstanbul ﬃ café",
    "\"run it\" now*",
];

#[test]
fn queries() {
    fuzz("queries::queries", 300, || {
        let world = World::new().with_fixture("claude/tools");
        let odd = ODD_TEXTS.iter().zip(PHRASES.iter().cycle());
        odd.fold(Transcript::new("odd"), |so_far, (odd, phrase)| so_far.prompt(&format!("{odd}{phrase}{odd}")))
            .save(&world);
        let archive = archive_of(&world);
        assert!(!archive.search(&Query::new("连接池"), &Filter::default()).unwrap().is_empty());
        move |rng| {
            let _lives_as_long = &world;
            let [typed, text] = [(); 2].map(|()| {
                let mut text = (0..=any_size(rng, 3)).map(|_| *PHRASES.pick(rng)).collect::<Vec<_>>().join(" ");
                (0..any_size(rng, 4)).for_each(|_| mutate::text(rng, &mut text));
                text
            });
            let query = Query::new(&typed);
            for text in [&typed, &text] {
                let found = query.highlights(text);
                assert!(found.iter().all(|range| text.get(range.clone()).is_some()), "{typed:?} in {text:?}");
                assert!(found.is_sorted_by(|a, b| a.end <= b.start), "{typed:?} in {text:?}");
                assert!(!query.snippet(text).contains('\n'), "{typed:?} in {text:?}");
            }
            archive.search(&query, &Filter::default()).unwrap();
            archive.recall(&typed, &Filter::default(), &RecallOptions::default()).unwrap();
        }
    });
}
