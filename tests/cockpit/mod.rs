//! The cockpit, through a pseudo-terminal.

mod host;
mod real_clis;
mod requests;
mod terminal;
mod views;

use jiff::Timestamp;
use longhouse::{Ask, Environment, ListQuestions, Longhouse};
use serde_json::{Value, json};

use crate::terminal::Terminal;
use crate::transcript::Transcript;
use crate::world::{World, text};

const LIVE: [&str; 2] = ["wall", "--live"];
const ESCAPE: &str = "\x1b";
/// The keys below a question appear once it counts as seen.
const ANSWERABLE: &str = "1-9 pick";

/// A session of one turn, which has just ended.
fn recent(world: &World, id: &str, prompt: &str, reply: &str) -> Transcript {
    let now = || Value::from(Timestamp::now().to_string());
    let asked = Transcript::new(id).prompt(prompt).amend("timestamp", now());
    asked.amend("gitBranch", format!("fix/{id}").into()).reply(reply).amend("timestamp", now()).save(world)
}

/// Makes a session one that Longhouse once launched, for which a message can be written.
fn mark_as_launched(world: &World, native_id: &str) {
    let session = world.json(&["show", native_id])["session"].take();
    let at = &session["started_at"];
    let started =
        json!({"at": at, "type": "started", "provider": "claude", "native_id": native_id, "cwd": session["cwd"]});
    let ready = json!({"at": at, "type": "ready", "mode": "helm"});
    let journal = world.data_folder().join(format!("control/journals/claude/{}.jsonl", text(&session["id"])));
    world.write(journal, format!("{started}\n{ready}\n"));
    world.run(&["sync"]);
}

fn open(world: &World, rows: u16, columns: u16) -> Terminal {
    let terminal = Terminal::start(&world.command(&LIVE), rows, columns);
    terminal.wait_for("waiting, ");
    terminal
}

fn library(world: &World) -> Longhouse {
    Longhouse::open(Environment::new(world.home())).unwrap()
}

/// Puts a durable question, and returns its wait's id.
fn ask(world: &World, session: &str, prompt: &str, options: &[&str]) -> String {
    let options = options.iter().map(ToString::to_string).collect();
    let question = Ask { id: session.into(), prompt: prompt.into(), options, ..Ask::default() };
    library(world).ask(question).unwrap().wait.id
}

/// The answer to each of a session's durable questions, oldest first.
fn answers(world: &World, session: &str) -> Vec<Option<String>> {
    let questions = library(world).questions(ListQuestions::new(session)).unwrap();
    questions.into_iter().map(|question| question.answer).collect()
}

/// Waits until the row that is marked as chosen holds `text`.
#[track_caller]
fn wait_until_chosen(terminal: &Terminal, text: &str) -> String {
    terminal.wait_until(|screen| is_chosen(screen, text))
}

fn is_chosen(screen: &str, text: &str) -> bool {
    let marked = screen.lines().filter(|line| line.starts_with('▌'));
    marked.filter_map(|line| line.split('│').next()).any(|row| row.contains(text))
}

/// Waits until the screen holds all of these.
#[track_caller]
fn wait_for_all(terminal: &Terminal, texts: &[&str]) -> String {
    terminal.wait_until(|screen| texts.iter().all(|text| screen.contains(text)))
}
