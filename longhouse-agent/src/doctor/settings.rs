//! The mistakes in settings that do not show when they are read.

use super::Finding;
use crate::Machine;
use crate::build::PROGRAM;
use crate::machine::config_file;

const TOPIC: &str = "settings";

pub(super) fn examine(machine: &Machine) -> Vec<Finding> {
    let (environment, config) = (machine.environment(), machine.config());
    let file = config_file(environment);
    let mut findings = vec![match machine.mask() {
        Err(error) => Finding::failure(TOPIC, error, "correct the pattern; until then nothing is exported or notified"),
        Ok(_) if file.exists() => Finding::ok(TOPIC, file),
        Ok(_) => Finding::ok(TOPIC, format!("the defaults; there is no {file}")),
    }];
    for folder in config.exclude.iter().map(|folder| folder.absolute(environment.home())) {
        if !folder.exists() {
            let way_out = "check its spelling: sessions in any other folder are imported";
            findings.push(Finding::warning(TOPIC, format!("the excluded folder {folder} does not exist"), way_out));
        }
    }
    for program in config.notify.programs().filter(|program| machine.find_on_path(program).is_none()) {
        let message = format!("notifications need `{program}`, which is not found");
        findings.push(Finding::warning(TOPIC, message, "install it or change `[notify]`; then try `longhouse notify`"));
    }
    if machine.find_on_path(PROGRAM).is_none() {
        let folder =
            machine.program().and_then(|program| program.parent()).map_or("its folder", |folder| folder.as_str());
        let message = "`longhouse` is not on the PATH, so the commands that it prints will not run as they are";
        findings.push(Finding::note("program", message, format!("add {folder} to the PATH")));
    }
    findings
}
