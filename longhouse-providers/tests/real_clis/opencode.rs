//! A resumed OpenCode session has the profile that it was launched with.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use longhouse_control::{Control, Driver, LaunchOptions, Until};
use longhouse_core::MachineId;
use longhouse_core::control::Command;
use longhouse_providers::opencode::{OpenCodeDriver, OpenCodeProfile};
use longhouse_providers::registry;
use longhouse_qualify::model::Script;
use longhouse_qualify::{World, pinned_clis};

pub(crate) fn a_resume_keeps_its_profile() {
    let world = World::builder(OpenCodeProfile, pinned_clis()).build().unwrap();
    let home = world.home();
    fs::write(home.join("work.json"), "{}").unwrap();
    let profile = BTreeMap::from([
        ("OPENCODE_PERMISSION", r#"{"webfetch":"deny"}"#.to_owned()),
        ("OPENCODE_CONFIG", home.join("work.json").into_string()),
        ("OPENCODE_CONFIG_DIR", home.join(".config/opencode").into_string()),
        ("OPENCODE_DB", home.join("work.db").into_string()),
    ]);
    let mut variables = world.variables().clone();
    for &name in OpenCodeDriver.profile_variables() {
        variables.insert(name.to_owned(), profile[name].clone());
    }
    world.model().on("List the variables", Script::new().shell("env > variables.txt").say("Listed."));

    let control = Control::new(home.join("state"), MachineId::new("machine"), &registry(&world.environment())).unwrap();
    let launch = LaunchOptions::new(OpenCodeDriver.provider(), world.workspace());
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let first = control.launch(launch.clone().environment(variables)).await.unwrap();
        let session = first.ready().await.unwrap().session;
        control.act(&session.id, Command::Terminate, None).await.unwrap();

        let resume = launch.resuming(session.native_id).environment(world.variables());
        control.launch(resume).await.unwrap().ready().await.unwrap();
        control.act(&session.id, Command::Send("List the variables.".into()), None).await.unwrap();
        control.wait(&session.id, &[Until::Idle], Some(Duration::from_secs(120))).await.unwrap();
    });

    let listed = fs::read_to_string(world.workspace().join("variables.txt")).unwrap();
    for (name, value) in profile {
        assert!(listed.lines().any(|line| line == format!("{name}={value}")), "{name} was not kept:\n{listed}");
    }
}
