//! The watcher as a user service, which starts at login and again after a failure.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::process::{Command, Stdio};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::Environment;

use crate::Mask;

/// A file without these words is not ours to replace or remove.
const SIGNATURE: &str = "Written by longhouse watch";
const UNIT: &str = "longhouse.service";
const LABEL: &str = "longhouse.watch";
/// A service has none of the shell's variables. Those with these endings can say where storage is.
const CARRIED: [&str; 4] = ["_HOME", "_DIR", "_DB", "_PROFILE"];

/// A program that runs a user's services.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Manager {
    /// Linux's.
    Systemd,
    /// That of macOS.
    Launchd,
}

impl Manager {
    /// This system's.
    pub const NATIVE: Self = if cfg!(target_os = "macos") { Self::Launchd } else { Self::Systemd };
}

/// Why a service could not be installed or removed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServiceError {
    /// Its file could not be used.
    #[error("cannot use {0}: {1}")]
    Io(Utf8PathBuf, #[source] io::Error),
    /// Somebody else wrote its file.
    #[error("{0} was not written by Longhouse, so it is left as it is")]
    Foreign(Utf8PathBuf),
    /// The manager is absent, or refused.
    #[error("`{command}` failed: {reason}")]
    Manager {
        /// What was run.
        command: String,
        /// What it said.
        reason: String,
    },
}

/// The user service that runs `longhouse watch`, or `longhouse serve`.
///
/// Installing and removing it are unproven: only a stand-in for `systemctl` has exercised them.
#[derive(Clone, Debug)]
pub struct Service {
    manager: Manager,
    file: Utf8PathBuf,
    definition: String,
}

impl Service {
    /// The service that runs `program watch` and sees the storage that `environment` sees.
    pub fn new(manager: Manager, program: &Utf8Path, environment: &Environment) -> Self {
        Self::running(manager, program, "watch", environment)
    }

    /// The same service, running `program serve`, which also gives the web page on loopback.
    pub fn with_page(manager: Manager, program: &Utf8Path, environment: &Environment) -> Self {
        Self::running(manager, program, "serve", environment)
    }

    fn running(manager: Manager, program: &Utf8Path, command: &str, environment: &Environment) -> Self {
        let variables = carried(environment);
        let definition = match manager {
            Manager::Systemd => unit(program, command, &variables),
            Manager::Launchd => {
                property_list(program, command, &variables, &environment.home().join("Library/Logs/longhouse.log"))
            }
        };
        Self { manager, file: Self::file_for(manager, environment), definition }
    }

    /// The file that defines it.
    pub fn file(&self) -> &Utf8Path {
        &self.file
    }

    /// Writes its file and starts it, in place of an earlier one. If that fails, the file is as it was.
    pub fn install(&self) -> Result<(), ServiceError> {
        let earlier = self.installed()?;
        self.write(&self.definition)?;
        let started = match self.manager {
            Manager::Systemd => systemctl(&["daemon-reload"])
                .and_then(|()| systemctl(&["enable", UNIT]))
                .and_then(|()| systemctl(&["restart", UNIT])),
            Manager::Launchd => {
                // This fails if none was loaded.
                let _ = run("launchctl", &["unload", self.file.as_str()]);
                // `load` exits with 0 even when it has failed, so we ask for the job.
                run("launchctl", &["load", "-w", self.file.as_str()]).and_then(|()| run("launchctl", &["list", LABEL]))
            }
        };
        if started.is_err() {
            earlier.map_or_else(|| self.remove(), |earlier| self.write(&earlier))?;
        }
        started
    }

    /// Stops it and removes its file. Returns whether there was one.
    pub fn uninstall(&self) -> Result<bool, ServiceError> {
        if self.installed()?.is_none() {
            return Ok(false);
        }
        match self.manager {
            Manager::Systemd => {
                systemctl(&["disable", "--now", UNIT])?;
                self.remove()?;
                systemctl(&["daemon-reload"])?;
            }
            Manager::Launchd => {
                run("launchctl", &["unload", self.file.as_str()])?;
                self.remove()?;
            }
        }
        Ok(true)
    }

    pub(crate) fn definition(&self) -> &str {
        &self.definition
    }

    /// The service that this text in this file defines.
    pub(crate) fn defined_by(file: Utf8PathBuf, definition: String) -> Self {
        Self { manager: Manager::NATIVE, file, definition }
    }

    /// Whether another definition runs the same program with the same arguments, whatever its variables.
    pub(crate) fn has_command_of(&self, other: &str) -> bool {
        let is_command = |line: &&str| line.starts_with("ExecStart=") || line.contains("<key>ProgramArguments</key>");
        self.definition.lines().find(is_command) == other.lines().find(is_command)
    }

    /// Whether the service that is installed now gives the web page.
    pub(crate) fn is_page_installed(manager: Manager, environment: &Environment) -> bool {
        let text = fs::read_to_string(Self::file_for(manager, environment)).unwrap_or_default();
        text.contains("\" serve") || text.contains("<string>serve</string>")
    }

    pub(crate) fn file_for(manager: Manager, environment: &Environment) -> Utf8PathBuf {
        match manager {
            Manager::Systemd => environment.folder("XDG_CONFIG_HOME", ".config").join("systemd/user").join(UNIT),
            Manager::Launchd => environment.home().join(format!("Library/LaunchAgents/{LABEL}.plist")),
        }
    }

    /// The text of its file, if there is one.
    pub(crate) fn installed(&self) -> Result<Option<String>, ServiceError> {
        match fs::read_to_string(&self.file) {
            Ok(text) if text.contains(SIGNATURE) => Ok(Some(text)),
            Ok(_) => Err(ServiceError::Foreign(self.file.clone())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(ServiceError::Io(self.file.clone(), error)),
        }
    }

    fn write(&self, text: &str) -> Result<(), ServiceError> {
        let draft = self.file.with_extension("new");
        let write = || {
            self.file.parent().map_or(Ok(()), fs::create_dir_all)?;
            File::options()
                .write(true)
                .create(true)
                .truncate(true)
                .mode(0o600)
                .open(&draft)?
                .write_all(text.as_bytes())?;
            fs::rename(&draft, &self.file)
        };
        write().map_err(|error| ServiceError::Io(self.file.clone(), error))
    }

    fn remove(&self) -> Result<(), ServiceError> {
        fs::remove_file(&self.file).map_err(|error| ServiceError::Io(self.file.clone(), error))
    }
}

fn carried(environment: &Environment) -> Vec<(&str, &str)> {
    let mask = Mask::default();
    let is_carried = |(name, value): &(&str, &str)| {
        let is_place = *name == "PATH" || *name != "XDG_RUNTIME_DIR" && CARRIED.iter().any(|end| name.ends_with(end));
        is_place && !value.contains("://") && !value.contains(char::is_control) && mask.text(value) == *value
    };
    let mut variables: Vec<_> = environment.variables().filter(is_carried).collect();
    variables.sort_unstable();
    variables
}

fn unit(program: &Utf8Path, command: &str, variables: &[(&str, &str)]) -> String {
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%").replace('\n', "\\n"))
    };
    let variables: String =
        variables.iter().map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}")))).collect();
    format!(
        "# {SIGNATURE}\n[Unit]\nDescription=Keeps the Longhouse archive current\n\n\
         [Service]\nExecStart={} {command}\n{variables}Restart=on-failure\nRestartSec=10\nNice=5\n\n\
         [Install]\nWantedBy=default.target\n",
        quoted(program.as_str()),
    )
}

fn property_list(program: &Utf8Path, command: &str, variables: &[(&str, &str)], log: &Utf8Path) -> String {
    let text = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let variable =
        |(name, value): &(&str, &str)| format!("    <key>{}</key><string>{}</string>\n", text(name), text(value));
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!-- {SIGNATURE} -->
<plist version="1.0"><dict>
  <key>Label</key><string>{LABEL}</string>
  <key>ProgramArguments</key><array><string>{}</string><string>{command}</string></array>
  <key>EnvironmentVariables</key><dict>
{}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>StandardErrorPath</key><string>{}</string>
</dict></plist>
"#,
        text(program.as_str()),
        variables.iter().map(variable).collect::<String>(),
        text(log.as_str()),
    )
}

fn systemctl(arguments: &[&str]) -> Result<(), ServiceError> {
    run("systemctl", &[&["--user"], arguments].concat())
}

fn run(program: &str, arguments: &[&str]) -> Result<(), ServiceError> {
    let reason = match Command::new(program).args(arguments).stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => format!("{} ({})", String::from_utf8_lossy(&output.stderr).trim(), output.status),
        Err(error) => error.to_string(),
    };
    Err(ServiceError::Manager { command: format!("{program} {}", arguments.join(" ")), reason })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_are_carried_and_quoted_and_secrets_are_not() {
        let environment = Environment::new("/home/dev")
            .with("LONGHOUSE_HOME", "/a \"b\" & 100%")
            .with("SHOP_DB", "postgres://db/shop")
            .with("SHOP_API_KEY", "hunter2");
        let definition = |manager| Service::new(manager, "/my bin/longhouse".into(), &environment).definition;
        let (unit, list) = (definition(Manager::Systemd), definition(Manager::Launchd));
        assert!(
            unit.contains(
                "ExecStart=\"/my bin/longhouse\" watch\nEnvironment=\"LONGHOUSE_HOME=/a \\\"b\\\" & 100%%\"\n"
            )
        );
        assert!(list.contains("<key>LONGHOUSE_HOME</key><string>/a \"b\" &amp; 100%</string>"));
        assert!(!unit.contains("SHOP") && !list.contains("SHOP"));
    }
}
