//! Cursor's program, which is installed as both `cursor-agent` and `agent`.

use camino::{Utf8Path, Utf8PathBuf};
use longhouse_core::{Environment, Installation, Problem};

use crate::common::installation::OnPath;
use crate::common::process;

pub(super) struct Program {
    /// `$CURSOR_AGENT_PATH`.
    named: Option<Utf8PathBuf>,
    /// The installers' folders, and then `PATH`.
    folders: Vec<Utf8PathBuf>,
    on_path: OnPath,
}

impl Program {
    pub(super) fn new(environment: &Environment) -> Self {
        let in_home = [".local/bin", ".cursor/bin"].map(|folder| environment.home().join(folder));
        let search_path = environment.variable("PATH").unwrap_or_default().split(':');
        let others = ["/usr/local/bin", "/opt/homebrew/bin"].into_iter().chain(search_path).map(Utf8PathBuf::from);
        Self {
            named: environment.variable("CURSOR_AGENT_PATH").map(Utf8PathBuf::from),
            folders: in_home.into_iter().chain(others).collect(),
            on_path: OnPath::new("cursor-agent", environment),
        }
    }

    fn called(&self, name: &str) -> impl Iterator<Item = Utf8PathBuf> {
        self.folders.iter().map(move |folder| folder.join(name)).filter(|path| process::is_program(path))
    }
}

impl Installation for Program {
    fn program(&self) -> Option<Utf8PathBuf> {
        // Other tools are called `agent` too.
        let is_cursor = |path: &Utf8PathBuf| self.version(path).is_ok_and(|version| is_dated_build(&version));
        let named = self.named.clone().filter(|path| process::is_program(path));
        named.or_else(|| self.called("cursor-agent").next()).or_else(|| self.called("agent").find(is_cursor))
    }

    fn version(&self, program: &Utf8Path) -> Result<String, Problem> {
        self.on_path.version(program)
    }
}

/// As in `2026.10.22-27dcf5f`.
fn is_dated_build(version: &str) -> bool {
    version.split_once('-').is_some_and(|(date, build)| {
        date.split('.').map(str::len).eq([4, 2, 2])
            && date.bytes().all(|byte| byte == b'.' || byte.is_ascii_digit())
            && !build.is_empty()
            && build.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
    })
}
