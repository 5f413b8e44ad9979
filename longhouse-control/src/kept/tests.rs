use super::*;

const OPTIONS: Options = Options(&[
    KeptOption::level(&["--mode", "-m"], &["plan", "ask"], &["edit"]).replaced_by(&["--yolo"]),
    KeptOption::list(&["--deny", "--no"]).accumulating(),
    KeptOption::list(&["--tools"]),
    KeptOption::value(&["--add"]).accumulating().granting().path(),
    KeptOption::switch(&["--calm"]).helm_only(),
    KeptOption::working_folder(&["--cd"]),
]);

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(String::from).collect()
}

/// The whole arguments of the last of these runs.
fn last_of(runs: &[(Mode, &str)]) -> String {
    let mut kept = KeptSettings::default();
    let mut whole = Vec::new();
    for &(mode, line) in runs {
        whole = kept.args_for(OPTIONS, mode, &[], &words(line), "/shop".into());
        kept.keep(OPTIONS, mode, &words(line), "/shop".into());
    }
    whole.join(" ")
}

#[test]
fn a_launch_leaves_its_options_in_any_spelling_and_never_its_prompt() {
    let launch = "--model m --no a b -mplan --add ../x --cd sub --tools=c hello --calm -- --deny prompt";
    let kept = "--deny=a --deny=b --mode=plan --add=/shop/sub/../x --tools=c --calm";
    assert_eq!(last_of(&[(Mode::Helm, launch), (Mode::Helm, ""), (Mode::Helm, "")]), kept);
}

#[test]
fn a_resume_replaces_only_the_option_that_it_names_and_adds_to_a_list_of_denials() {
    let runs = [(Mode::Helm, "--deny a --tools b c -m plan"), (Mode::Helm, "--deny d --tools e"), (Mode::Helm, "")];
    assert_eq!(last_of(&runs[..2]), "--deny=a --mode=plan --deny d --tools e");
    assert_eq!(last_of(&runs), "--deny=a --mode=plan --deny=d --tools=e");
}

#[test]
fn checks_that_are_switched_off_are_never_kept() {
    assert_eq!(last_of(&[(Mode::Helm, "-m plan"), (Mode::Helm, "--yolo")]), "--yolo");
    assert_eq!(last_of(&[(Mode::Helm, "--yolo -m bypass"), (Mode::Helm, "")]), "");
}

#[test]
fn a_console_turn_leaves_its_restrictions_and_none_of_its_grants() {
    let runs = [(Mode::Helm, "-m ask --tools a --calm"), (Mode::Console, "-m edit --tools b --add x --deny c")];
    assert_eq!(last_of(&runs), "-m edit --tools b --add x --deny c");
    assert_eq!(last_of(&[runs[0], runs[1], (Mode::Console, "")]), "--mode=ask --tools=a --deny=c");
    assert_eq!(last_of(&[runs[0], (Mode::Console, "-m plan"), (Mode::Helm, "")]), "--mode=plan --tools=a --calm");
}
