//! The value that a program holds, and what it builds from several operations.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, Instant};

use longhouse_archive::LAST;
use longhouse_control::Acted;
use longhouse_core::control::Receipt;

use crate::{
    Backend, Environment, Error, ErrorKind, Follow, GetSession, LONGEST_WAIT, LastTurn, Local, Result, SendText,
    Status, Until, Wait, WaitForTurn,
};

/// Longhouse, on this machine or on a host. It has every method of [`Backend`], and is cheap to clone.
#[derive(Clone)]
pub struct Longhouse {
    backend: Arc<dyn Backend>,
}

impl Longhouse {
    /// This person's Longhouse on this machine, with every provider in the build.
    ///
    /// It honours their settings, their excluded folders and the actions that failed qualification. Each read first
    /// imports what is new. [`Local::open`] takes other providers.
    pub fn open(environment: Environment) -> Result<Self> {
        let providers = crate::registry(&environment);
        Ok(Self::new(Local::open(environment, providers)?))
    }

    /// The host at `url`, as `token` sees it. Plain HTTP is refused beyond this machine.
    #[cfg(feature = "remote")]
    pub fn connect(url: &str, token: &str) -> Result<Self> {
        Ok(Self::new(crate::Remote::new(url.parse()?, token, crate::PlainHttp::Refused)?))
    }

    /// Uses a back end that is already set up.
    pub fn new(backend: impl Backend + 'static) -> Self {
        Self { backend: Arc::new(backend) }
    }

    /// Waits until any of the conditions holds, with no `timeout` for ever. It is refused if the run ends first.
    ///
    /// Once a session is idle, the reply of its last turn can be read.
    pub fn wait_until(&self, id: impl ToString, until: &[Until], timeout: Option<Duration>) -> Result<Status> {
        let id = self.pinned(id)?;
        let began = Instant::now();
        loop {
            let left = timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(began.elapsed()));
            let timeout_ms = Some(left.min(LONGEST_WAIT).as_micros().div_ceil(1000) as u64);
            match self.wait(Wait { id: id.clone(), until: until.to_vec(), timeout_ms }) {
                Err(error) if error.kind == ErrorKind::TimedOut && left > LONGEST_WAIT => {}
                outcome => return outcome,
            }
        }
    }

    /// Sends a prompt, and waits for the end of its turn, which has the reply.
    ///
    /// If the session asks for a permission, this waits until someone has answered.
    pub fn send_and_wait(&self, id: impl ToString, text: impl Into<String>) -> Result<LastTurn> {
        let id = self.pinned(id)?;
        let receipt = self.send(SendText::new(&id, text))?;
        if receipt.state == Receipt::Unconfirmed {
            return Err(Error::timed_out("it was sent, and the provider has not confirmed it")
                .with_hint("it may have arrived; look at the session before you send it again"));
        }
        self.end_of_turn(id, &receipt)
    }

    /// Waits, with no limit, for the end of the turn that the send with this receipt starts.
    pub fn end_of_turn(&self, id: impl ToString, receipt: &Acted) -> Result<LastTurn> {
        let request =
            WaitForTurn { id: self.pinned(id)?, request_id: receipt.request_id.to_string(), timeout_ms: None };
        loop {
            match self.wait_for_turn(request.clone()) {
                Err(error) if error.kind == ErrorKind::TimedOut => {}
                outcome => return outcome,
            }
        }
    }

    /// An id that means the same session in later requests, as `last` need not.
    pub fn pinned(&self, id: impl ToString) -> Result<String> {
        let id = id.to_string();
        if id == LAST { Ok(self.session(GetSession::new(id))?.id.to_string()) } else { Ok(id) }
    }

    /// Follows a session: first its `last` live events (0 for all), and then each new one once, and each that is
    /// taken back.
    pub fn follow(&self, id: impl ToString, last: usize) -> Result<Follow> {
        Follow::new(self.backend.clone(), self.session(GetSession::new(id))?.id, last)
    }
}

impl Deref for Longhouse {
    type Target = dyn Backend;

    fn deref(&self) -> &Self::Target {
        &*self.backend
    }
}

impl fmt::Debug for Longhouse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Longhouse").finish_non_exhaustive()
    }
}
