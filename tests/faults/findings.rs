//! What the harness found.

use std::fs;

use super::mishaps::read_only;
use crate::transcript::Transcript;
use crate::world::World;

#[test]
#[ignore = "needs setpriv"]
fn a_read_only_archive_or_backup_answers_and_says_why_it_takes_nothing_in() {
    let world = World::new();
    Transcript::new("old").prompt("kept").save(&world);
    world.run(&["backup", "copy"]);
    Transcript::new("new").prompt("added").save(&world);
    let check = || {
        let (listing, warns) = read_only(&world, &["sessions"]);
        assert!(listing.code == Some(0) && listing.stdout.contains("kept") && warns, "{listing:?}");
        assert_eq!(read_only(&world, &["verify"]).0.code, Some(0));
        assert_eq!(read_only(&world, &["rebuild"]).0.code, Some(1));
    };
    check();
    fs::remove_dir_all(world.data_folder()).unwrap();
    fs::rename(world.path("copy"), world.data_folder()).unwrap();
    check();
}
