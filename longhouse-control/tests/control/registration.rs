//! Drivers that a registry carries, and a program that forgets `run_helper`.

use std::process::ExitCode;

use camino::Utf8PathBuf;
use longhouse_control::console::{Console, TurnCommand, TurnContext, TurnOutcome, TurnRequest, TurnUpdate};
use longhouse_control::{Driver, LaunchOptions, Program, Result, WithDriver};
use longhouse_core::control::{Action, Capability, Level, Mode, Support};
use longhouse_core::{Environment, NativeId, Provider, ProviderId};
use serde_json::Value;

use crate::stand_in::{self, NoRecords};
use crate::world::{self, World, refusal, state};

/// Makes this program one whose `main` never calls `run_helper`.
pub(crate) const SKIP_RUN_HELPER: &str = "SKIP_RUN_HELPER";
const GREETER: &str = "greeter";

crate::trials![
    a_driver_made_from_a_setting_runs_turns_and_has_no_launcher,
    a_driver_stays_on_its_machine_and_its_capability_does_not,
    a_program_that_forgets_run_helper_is_told_so,
];

/// A provider whose every turn replies with `greeting`.
pub(crate) fn console_only(greeting: &str) -> Provider {
    Provider::new(ProviderId::new(GREETER), NoRecords).with_driver(Greeter { greeting: greeting.to_owned() })
}

struct Greeter {
    greeting: String,
}

impl Capability for Greeter {
    fn support(&self, _: Mode, action: Action) -> Support {
        match action {
            Action::Console => Console::support(self),
            _ => Support::No { reason: "it runs only Console turns" },
        }
    }
}

impl Driver for Greeter {
    fn provider(&self) -> ProviderId {
        ProviderId::new(GREETER)
    }

    fn console(&self) -> Option<&dyn Console> {
        Some(self)
    }
}

impl Console for Greeter {
    fn support(&self) -> Support {
        Support::Yes { mechanism: "echo", level: Level::Unproven }
    }

    fn invocation(&self, _: &TurnContext<'_>) -> Result<TurnCommand> {
        let line = serde_json::json!({"reply": self.greeting}).to_string();
        Ok(TurnCommand::new(Program::new("/bin/echo").args([line])))
    }

    fn read(&self, line: &Value) -> Vec<TurnUpdate> {
        vec![
            TurnUpdate::Session(NativeId::new("only")),
            TurnUpdate::Completed(line["reply"].as_str().map(String::from)),
        ]
    }
}

/// It launches whatever its arguments are, and so does the same when it is started as a helper.
pub(crate) async fn main_without_run_helper() -> ExitCode {
    let home = Utf8PathBuf::from(std::env::var("HOME").unwrap());
    // The launch does not pass `SKIP_RUN_HELPER` on, so that a failure of this test starts no endless chain.
    match world::control(&home).launch(world::launch(&home)).await {
        Ok(_) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn turn(world: &World) -> TurnRequest {
    TurnRequest::new(ProviderId::new(GREETER), &world.home, "a secret prompt").environment([("HOME", &world.home)])
}

async fn a_driver_made_from_a_setting_runs_turns_and_has_no_launcher(world: &World) {
    let result = world.control.turn(turn(world)).await.unwrap().result().await.unwrap();
    assert_eq!((result.outcome, result.reply.as_deref()), (TurnOutcome::Completed, Some("Hello")));
    assert_eq!(refusal(world.start(LaunchOptions::new(ProviderId::new(GREETER), &world.home)).await), "unsupported");

    let registry = stand_in::registry(&Environment::new(&world.home));
    let launchers: Vec<_> = registry.iter().map(|provider| provider.driver().unwrap().launcher()).collect();
    assert_eq!(launchers, [Some(stand_in::ROLE.to_owned()), None]);

    let status = world.control.list().await.remove(0);
    let folder = state(&world.home).join(format!("turns/{}", status.run_id));
    let log = std::fs::read_to_string(folder.join("log")).unwrap();
    let steps = ["monitor started", "session bound", "turn ended outcome=Completed"];
    assert!(steps.iter().all(|step| log.contains(step)) && !log.contains("secret"), "{log}");
    world.forget(&[&status]).unwrap();
    assert!(!folder.exists());
}

async fn a_driver_stays_on_its_machine_and_its_capability_does_not(_: &World) {
    let elsewhere = console_only("Hello").without_machine();
    assert!(elsewhere.driver().is_none());
    assert_eq!(elsewhere.capability().support(Mode::Console, Action::Console).level(), Level::Unproven);
}

async fn a_program_that_forgets_run_helper_is_told_so(world: &World) {
    let variables = [("HOME", world.home.as_str()), (SKIP_RUN_HELPER, "1")];
    let launch = world.start(world.launch().environment(variables)).await.unwrap_err();
    let turn = world.control.turn(turn(world).environment(variables)).await.err().unwrap();
    for error in [launch, turn] {
        assert!(error.to_string().ends_with("its `main` must call `run_helper` before anything else"), "{error}");
    }
    assert_eq!(state(&world.home).join("runs").read_dir().unwrap().count(), 1, "no helper started another");
}
