//! Lays out a world's folders and environment.

use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::Duration;
use std::{env, fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::Environment;

use super::{McpServerEntry, Permissions, World, WorldError, WorldSetup, cannot};
use crate::Profile;
use crate::model::Model;

/// The variable that marks a process as a world's. Its value is that world's home.
pub(super) const MARK: &str = "LONGHOUSE_WORLD";

/// The folder in which `lab/install-clis` puts the pinned CLIs, under `$PROVIDER_CLIS`. For tests.
pub fn pinned_clis() -> Utf8PathBuf {
    let prefix = env::var_os("PROVIDER_CLIS").map_or_else(|| env::temp_dir().join("provider-clis"), Into::into);
    Utf8Path::new(&prefix.to_string_lossy()).join("node_modules/.bin")
}

/// The choices for a [`World`].
#[must_use]
pub struct WorldBuilder {
    profile: Box<dyn Profile>,
    clis: Utf8PathBuf,
    permissions: Permissions,
    timeout: Duration,
    mcp_servers: Vec<McpServerEntry>,
    programs: Vec<Utf8PathBuf>,
    variables: Vec<(String, String)>,
    person: Option<Environment>,
}

impl WorldBuilder {
    pub(super) fn new(profile: Box<dyn Profile>, clis: Utf8PathBuf) -> Self {
        Self {
            profile,
            clis,
            permissions: Permissions::Allowed,
            timeout: Duration::from_secs(120),
            mcp_servers: Vec::new(),
            programs: Vec::new(),
            variables: Vec::new(),
            person: None,
        }
    }

    /// Whether the CLI asks before shell commands. By default it does not.
    pub fn permissions(self, permissions: Permissions) -> Self {
        Self { permissions, ..self }
    }

    /// How long a command or a wait may take. Two minutes by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Puts a stdio MCP server in the CLI's settings, with its tools allowed.
    pub fn mcp_server(mut self, name: impl Into<String>, program: impl Into<Utf8PathBuf>, arguments: &[&str]) -> Self {
        let arguments = arguments.iter().map(|&argument| argument.to_owned()).collect();
        self.mcp_servers.push(McpServerEntry { name: name.into(), program: program.into(), arguments });
        self
    }

    /// Puts one more program on the world's `PATH`, such as `longhouse` itself.
    pub fn with_program(mut self, path: impl Into<Utf8PathBuf>) -> Self {
        self.programs.push(path.into());
        self
    }

    /// Sets one more variable.
    pub fn variable(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Has the CLI use this person's login and model, and the network. See [`Profile::account`].
    pub(crate) fn own_account(self, person: Environment) -> Self {
        Self { person: Some(person), ..self }
    }

    /// Makes the folders and starts the model. The CLI is not run.
    ///
    /// `git` is taken from this process's `PATH`, as is the CLI's interpreter unless it lies beside the CLI.
    pub fn build(self) -> Result<World, WorldError> {
        let name = self.profile.program();
        let program = executable_in(&self.clis, name).ok_or_else(|| not_installed(name, self.clis.as_str()))?;
        let git = on_own_path("git").ok_or_else(|| not_installed("git", "PATH"))?;
        let interpreter = self.profile.interpreter();
        let interpreter = interpreter.and_then(|name| executable_in(&self.clis, name).or_else(|| on_own_path(name)));

        // The name is short because sockets are made below it, and their paths end at about 100 bytes.
        let root = tempfile::Builder::new().prefix("lh-").permissions(fs::Permissions::from_mode(0o700)).tempdir();
        let root = root.map_err(cannot("make a temporary folder"))?;
        // CLIs key their trust by the real path.
        let top = root.path().canonicalize().and_then(|top| Utf8PathBuf::try_from(top).map_err(io::Error::other));
        let top = top.map_err(cannot("resolve the temporary folder"))?;
        let (home, workspace) = (top.join("home"), top.join("home/shop"));

        let model = Model::start(self.profile.dialect(self.permissions), self.timeout);
        let model = model.map_err(cannot("start the scripted model"))?;
        let setup = WorldSetup {
            program: &program,
            workspace: &workspace,
            temporary: &top.join("tmp"),
            model_url: &model.url(),
            permissions: self.permissions,
            mcp_servers: &self.mcp_servers,
        };
        let (config, proxy) = match self.profile.account().zip(self.person.as_ref()) {
            Some((account, person)) => (account(&setup, person).with_network_of(person), None),
            None => (self.profile.config(&setup), Some(setup.model_url)),
        };
        let programs = self.programs.iter().chain([&git]).chain(&interpreter);
        lay_out(&top, &config.files, programs).map_err(cannot(format!("fill {top}")))?;

        let mut variables = base_variables(&top, program.parent().unwrap_or(&self.clis), proxy);
        variables.extend(config.variables.into_iter().chain(self.variables));
        let profile = self.profile;
        let timeout = self.timeout;
        let permissions = self.permissions;
        let world = World { profile, program, home, workspace, variables, permissions, timeout, model, root };
        for arguments in ["init --quiet --initial-branch=main", "add .", "commit --quiet --message=Begin"] {
            let mut command = world.command(&git);
            command.args(arguments.split(' '));
            let finished = world.run(command)?;
            if !finished.status.success() {
                return Err(cannot(format!("run `git {arguments}`"))(io::Error::other(finished.stderr)));
            }
        }
        Ok(world)
    }
}

fn lay_out<'a>(
    top: &Utf8Path,
    settings: &[(Utf8PathBuf, Vec<u8>)],
    programs: impl Iterator<Item = &'a Utf8PathBuf>,
) -> io::Result<()> {
    for folder in ["bin", "tmp", "run", "home/shop"] {
        fs::create_dir_all(top.join(folder))?;
    }
    fs::set_permissions(top.join("run"), fs::Permissions::from_mode(0o700))?;
    fs::write(top.join("home/.gitconfig"), "[user]\nname = dev\nemail = dev@example.com\n")?;
    fs::write(top.join("home/shop/prices.txt"), "basil 3\nfennel 4\n")?;
    for (path, content) in settings {
        let path = top.join("home").join(path);
        fs::create_dir_all(path.parent().unwrap_or(top))?;
        fs::write(path, content)?;
    }
    for program in programs {
        let link = top.join("bin").join(program.file_name().unwrap_or_default());
        if !link.is_symlink() {
            symlink(camino::absolute_utf8(program)?, link)?;
        }
    }
    Ok(())
}

fn base_variables(top: &Utf8Path, clis: &Utf8Path, proxy: Option<&str>) -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    let mut set = |name: &str, value: &str| variables.insert(name.to_owned(), value.to_owned());
    set("HOME", top.join("home").as_str());
    set(MARK, top.join("home").as_str());
    set("TMPDIR", top.join("tmp").as_str());
    set("XDG_RUNTIME_DIR", top.join("run").as_str());
    set("PATH", &format!("{top}/bin:{clis}:/usr/bin:/bin"));
    set("SHELL", if Utf8Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" });
    set("USER", "dev");
    set("LANG", "C.UTF-8");
    set("TERM", "xterm-256color");
    set("GIT_CONFIG_NOSYSTEM", "1");
    let proxies = proxy.map(|url| [("http_proxy", url), ("https_proxy", url), ("no_proxy", "127.0.0.1,localhost")]);
    for (name, value) in proxies.into_iter().flatten() {
        set(name, value);
        set(&name.to_ascii_uppercase(), value);
    }
    variables
}

fn executable_in(folder: &Utf8Path, name: &str) -> Option<Utf8PathBuf> {
    let path = camino::absolute_utf8(folder.join(name)).ok()?;
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0).then_some(path)
}

fn on_own_path(name: &str) -> Option<Utf8PathBuf> {
    env::var("PATH").ok()?.split(':').find_map(|folder| executable_in(folder.into(), name))
}

fn not_installed(program: &str, place: &str) -> WorldError {
    WorldError::NotInstalled { program: program.to_owned(), place: place.to_owned() }
}
