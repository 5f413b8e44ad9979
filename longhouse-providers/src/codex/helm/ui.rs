//! The terminal UI. It is only a client of the server, so its failure ends nothing.

use std::sync::OnceLock;

use camino::Utf8PathBuf;
use longhouse_control::{Program, Result};
use longhouse_core::control::End;

use super::arguments::Arguments;
use super::relay;
use super::session::Session;

/// How to start it.
pub(super) struct Ui {
    pub(super) program: Program,
    pub(super) args: Arguments,
    /// The server's socket, once it listens.
    pub(super) server: OnceLock<Utf8PathBuf>,
}

impl Session {
    /// Gives a later UI a socket of its own, since the run's folder may have been replaced meanwhile.
    pub(super) fn open_relay(&self) -> Result<()> {
        if let Some((session, server)) = self.this.upgrade().zip(self.ui.server.get()) {
            tokio::spawn(relay::serve(relay::listen(&self.run)?, server.clone(), session));
        }
        Ok(())
    }

    pub(super) fn start_ui(&self, args: Vec<String>) -> Result<()> {
        let remote = ["--remote".to_owned(), format!("unix://{}", relay::address(&self.run))];
        let terminal = self.run.spawn_terminal(&self.ui.program.clone().args(remote).args(args))?;
        let listener = self.this.clone();
        terminal.on_key(move |key| {
            if let Some(session) = listener.upgrade() {
                session.pressed(key);
            }
        });
        let session = self.this.clone();
        let process = terminal.process().clone();
        self.change(|state| {
            state.terminal = Some(terminal);
            state.ui_failure = None;
        });
        tokio::spawn(async move {
            let code = process.exited().await;
            if let Some(session) = session.upgrade() {
                session.ui_exited(code);
            }
        });
        Ok(())
    }

    /// Status 0 means that the person quit. A UI that fails before it shows a thread fails the launch.
    fn ui_exited(&self, code: i32) {
        if code == 0 || self.state().awaits_ui {
            return self.run.end(End::Exited { code });
        }
        self.change(|state| {
            state.terminal = None;
            state.ui_failure = Some(code);
            if let Some(plan) = &mut state.thread.plan {
                plan.mark_dialog_closed();
            }
        });
    }
}
