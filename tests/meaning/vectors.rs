//! Keeping and using vectors, with a stand-in for the model that knows a few synonyms.

use std::cell::RefCell;
use std::ops::ControlFlow;

use longhouse::archive::{Archive, Embedder, Filter, RecallOptions, Screen, Searcher};
use longhouse::{Event, Machine, Session};

use crate::transcript::Transcript;
use crate::world::World;

/// Each is a dimension.
const SYNONYMS: [&[&str]; 4] =
    [&["car", "automobile", "sedan"], &["doctor", "physician"], &["broken", "faulty"], &["hunter2", "guess"]];

struct Thesaurus {
    name: &'static str,
    /// It is called with each text.
    on_text: Box<dyn Fn(&str)>,
    texts: RefCell<Vec<String>>,
}

impl Thesaurus {
    fn new() -> Self {
        Self { name: "thesaurus", on_text: Box::new(|_| {}), texts: RefCell::default() }
    }
}

impl Embedder for Thesaurus {
    fn name(&self) -> &str {
        self.name
    }

    fn embed(&self, text: &str) -> Result<Vec<f32>, Box<dyn std::error::Error + Send + Sync>> {
        (self.on_text)(text);
        self.texts.borrow_mut().push(text.to_owned());
        Ok(SYNONYMS.iter().map(|words| f32::from(words.iter().any(|word| text.contains(word)))).collect())
    }
}

fn archive_of(world: &World) -> Archive {
    let environment = world.environment();
    let mut archive = Machine::new(environment.clone(), longhouse::registry(&environment)).unwrap().archive().unwrap();
    archive.sync().unwrap();
    archive
}

/// The texts that went through the model.
fn embed(world: &World, model: &Thesaurus) -> Vec<String> {
    model.texts.take();
    archive_of(world).embed(model, |_| ControlFlow::Continue(())).unwrap();
    model.texts.take()
}

fn recall(searcher: Searcher<'_>, question: &str, filter: &Filter) -> Vec<String> {
    let (model, mut options) = (Thesaurus::new(), RecallOptions::default());
    options.context_turns = 0;
    let recalled = searcher.with_embedder(&model).recall(question, filter, &options).unwrap();
    recalled.passages.into_iter().map(|passage| passage.text).collect()
}

fn found(world: &World, question: &str) -> Vec<String> {
    recall(archive_of(world).searcher(), question, &Filter::default())
}

fn sessions_with_vectors(world: &World) -> i64 {
    world.database().query_row("SELECT count(*) FROM embeddings", [], |row| row.get(0)).unwrap()
}

#[test]
fn only_new_prose_goes_through_the_model_until_the_model_changes() {
    let (world, model) = (World::new(), Thesaurus::new());
    let session =
        Transcript::new("garage").prompt("The automobile will not start").tool("ls", "a long list of the files");
    let session = session.reply("Let me look under the bonnet.").reply("Yes.").save(&world);
    assert_eq!(embed(&world, &model), ["The automobile will not start"]);
    assert!(!archive_of(&world).needs_embedding(model.name).unwrap());

    session.prompt("Then drive me to the physician").prompt("The automobile will not start").save(&world);
    assert_eq!(embed(&world, &model), ["Then drive me to the physician"]);
    world.run(&["rebuild"]);
    assert_eq!(embed(&world, &model), [""; 0]);
    assert_eq!(found(&world, "doctor"), ["prompt: Then drive me to the physician"]);

    assert_eq!(embed(&world, &Thesaurus { name: "another", ..Thesaurus::new() }).len(), 2);
    assert_eq!(found(&world, "doctor"), [""; 0], "vectors of another model mean nothing");
}

#[test]
fn filters_hiding_and_forgetting_hold() {
    let world = World::new();
    Transcript::new("old").prompt("The automobile is too old").save(&world);
    Transcript::new("new").on("2026-04-01").prompt("Our sedan is brand new").save(&world);
    embed(&world, &Thesaurus::new());
    assert_eq!(found(&world, "car").len(), 2);

    let mut filter = Filter::default();
    filter.since = Some("2026-03-31T00:00:00Z".parse().unwrap());
    assert_eq!(recall(archive_of(&world).searcher(), "car", &filter), ["prompt: Our sedan is brand new"]);
    world.run(&["hide", "new"]);
    assert_eq!(found(&world, "car"), ["prompt: The automobile is too old"]);
    world.run(&["forget", "old", "--yes"]);
    assert_eq!((found(&world, "car").len(), sessions_with_vectors(&world)), (0, 1));
}

#[test]
fn the_archive_can_be_changed_while_the_model_runs_and_what_is_forgotten_then_gets_no_vectors() {
    let world = std::rc::Rc::new(World::new());
    Transcript::new("garage").prompt("The automobile will not start").save(&world);
    let forget = {
        let world = world.clone();
        move |_: &str| drop(world.run(&["forget", "garage", "--yes"]))
    };
    assert_eq!(embed(&world, &Thesaurus { on_text: Box::new(forget), ..Thesaurus::new() }).len(), 1);
    assert_eq!(sessions_with_vectors(&world), 0);
}

#[test]
fn the_outcome_comes_first_and_a_copy_is_not_repeated() {
    let world = World::new();
    for id in ["first", "copy"] {
        let session = Transcript::new(id).prompt("The automobile is faulty again");
        session.reply("It was the battery: the faulty sedan runs").save(&world);
    }
    embed(&world, &Thesaurus::new());
    assert_eq!(
        found(&world, "broken car"),
        ["reply: It was the battery: the faulty sedan runs", "prompt: The automobile is faulty again"]
    );
}

#[test]
fn a_session_that_is_about_the_question_comes_before_one_that_mentions_it() {
    let world = World::new();
    Transcript::new("garage").prompt("The automobile will not start").save(&world);
    let clinic = Transcript::new("clinic").on("2026-04-01").prompt("Book me in with the physician");
    clinic.prompt("And where do I park my sedan?").save(&world);
    embed(&world, &Thesaurus::new());
    assert_eq!(
        found(&world, "car"),
        ["prompt: The automobile will not start", "prompt: And where do I park my sedan?"]
    );
}

#[test]
fn what_a_screen_removes_is_not_found_by_its_meaning() {
    struct NoPasswords;
    impl Screen for NoPasswords {
        fn event(&self, event: &mut Event) -> bool {
            event.text = event.text.replace("hunter2", "[masked]");
            true
        }

        fn title(&self, _: &Session) -> Option<String> {
            None
        }
    }
    let world = World::new();
    Transcript::new("garage").prompt("The automobile unlocks with hunter2").save(&world);
    embed(&world, &Thesaurus::new());
    assert_eq!(found(&world, "guess").len(), 1);

    let archive = archive_of(&world);
    let screened = |question| recall(archive.screened(&NoPasswords), question, &Filter::default());
    assert_eq!(screened("guess"), [""; 0]);
    assert_eq!(screened("car"), ["prompt: The automobile unlocks with [masked]"]);
}
