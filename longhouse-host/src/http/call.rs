//! Who is calling, and what they may reach.

use std::sync::Arc;
use std::time::Instant;

use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, COOKIE, HOST, ORIGIN};
use axum::http::request::Parts;
use jiff::Timestamp;
use longhouse_agent::service::{OTHER_MACHINE, Status};
use longhouse_agent::{Machine, Service, service};
use longhouse_archive::{Archive, Session};
use longhouse_core::control::RunState;
use tokio::runtime::Handle;

use super::{Access, ApiError, Peer, Result};
use crate::app::App;
use crate::limits::{REQUESTS_AT_ONCE, Seat};
use crate::store::View;
use crate::{OwnerId, Token, TokenKind};

/// A request that its route admits.
pub(crate) struct Call {
    pub(crate) app: Arc<App>,
    pub(crate) request: Parts,
    /// The values in the route's path, in order.
    path: Vec<String>,
    token: Option<Token>,
    _seat: Option<Seat>,
}

/// Browsers send a cookie to every port of a name, so two hosts on one machine need two cookies.
pub(crate) fn cookie_name(app: &App) -> String {
    format!("longhouse_{}", app.addresses.listening.port())
}

impl Call {
    /// It blocks.
    pub(super) fn admit(app: Arc<App>, request: Parts, path: Vec<String>, access: Access) -> Result<Self> {
        let mut call = Self { app, request, path, token: None, _seat: None };
        let Some(kinds) = access.kinds() else { return Ok(call) };
        if kinds == [TokenKind::Publisher] && !call.app.proofs.has_publisher(&call.app.store)? {
            return Err(ApiError::not_found("this host takes no proofs; `longhouse token create --kind publisher`"));
        }
        let token = call.authenticate()?;
        if !kinds.contains(&token.kind) {
            let taken = kinds.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ");
            let message = format!("this does not take a token of the kind {}; use one of the kind {taken}", token.kind);
            return Err(ApiError::new(StatusCode::FORBIDDEN, "wrong_token_kind", message));
        }
        if matches!(access, Access::Local(_)) && token.owner != OwnerId::LOCAL {
            let message = "this route is about the host's own machine, which is another owner's";
            return Err(ApiError::new(StatusCode::FORBIDDEN, "not_host_owner", message));
        }
        if matches!(access, Access::Local(_)) && token.is_confined {
            let message = "this route is about the host's own machine; a machine's token needs `--read-all` for it";
            return Err(ApiError::new(StatusCode::FORBIDDEN, OTHER_MACHINE, message));
        }
        if !call.request.method.is_safe() && !call.app.changes.admits(token.id.clone(), Instant::now()) {
            return Err(ApiError::too_many("this token has made too many changes; try again in a second"));
        }
        let crowded = || ApiError::too_many(format!("a token may have {REQUESTS_AT_ONCE} requests under way"));
        call._seat = Some(call.app.requests.take(&token.id).ok_or_else(crowded)?);
        call.token = Some(token);
        call.require_its_run()?;
        Ok(call)
    }

    /// A session's token dies with its run, and a resume does not bring it back.
    fn require_its_run(&self) -> Result<()> {
        let Token { id, owner, session: Some(session), run: Some(run), .. } = self.token()? else { return Ok(()) };
        let is_alive = self.service(async |service| match service.status(session.as_str()).await {
            Err(service::Error::Archive(longhouse_archive::Error::NotFound(_))) => Ok(false),
            // A machine that is silent has ended nothing.
            status => status.map(|Status { state, .. }| {
                state.run != RunState::Ended && state.run_id.is_none_or(|latest| latest == *run)
            }),
        })?;
        if is_alive {
            return Ok(());
        }
        self.app.store.revoke(*owner, id, Timestamp::now())?;
        Err(self.rebuff("token_invalid", "the run of this session's token has ended"))
    }

    pub(crate) fn authenticate(&self) -> Result<Token> {
        let secret = match self.header(AUTHORIZATION.as_str()) {
            Some(value) => value.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).unzip().1,
            None => self.cookie()?,
        };
        let Some(secret) = secret else {
            let message = "send `Authorization: Bearer TOKEN`, or open a link from `longhouse token link`";
            return Err(ApiError::new(StatusCode::UNAUTHORIZED, "token_missing", message));
        };
        let token = self.app.store.authenticate(secret.trim(), Timestamp::now())?;
        token.ok_or_else(|| self.rebuff("token_invalid", "the token is unknown, revoked or lapsed"))
    }

    /// `SameSite` does not tell ports apart, so the browser must also say that our own page is asking.
    fn cookie(&self) -> Result<Option<&str>> {
        let secret = self.cookies(&cookie_name(&self.app)).first().copied();
        let is_ours = match self.header("sec-fetch-site") {
            Some(site) => matches!(site, "same-origin" | "none"),
            None => self.request.method.is_safe() || self.header(ORIGIN.as_str()).is_some(),
        };
        if secret.is_some() && !is_ours {
            return Err(ApiError::new(
                StatusCode::FORBIDDEN,
                "foreign_origin",
                "the cookie is for the host's own page",
            ));
        }
        Ok(secret)
    }

    /// Every value that came under a name, whoever's page is asking.
    pub(crate) fn cookies(&self, name: &str) -> Vec<&str> {
        let headers = self.request.headers.get_all(COOKIE).iter().filter_map(|value| value.to_str().ok());
        let pairs = headers.flat_map(|header| header.split(';')).filter_map(|pair| pair.trim().split_once('='));
        pairs.filter(|(found, _)| *found == name).map(|(_, value)| value).collect()
    }

    /// The answer to a wrong secret. A right one is never held up, so guessing locks nobody out.
    pub(crate) fn rebuff(&self, code: &str, message: &str) -> ApiError {
        match self.request.extensions.get::<Peer>() {
            Some(peer) if !self.app.failures.admits(peer.0, Instant::now()) => {
                ApiError::too_many("too many wrong tokens have come from this address")
            }
            _ => ApiError::new(StatusCode::UNAUTHORIZED, code, message),
        }
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.request.headers.get(name).map(|value| value.to_str().unwrap_or_default())
    }

    pub(crate) fn host(&self) -> &str {
        self.header(HOST.as_str()).unwrap_or_default()
    }

    pub(crate) fn token(&self) -> Result<&Token> {
        self.token.as_ref().ok_or_else(|| ApiError::failed("this route is open, and has no token"))
    }

    pub(crate) fn owner(&self) -> Result<OwnerId> {
        Ok(self.token()?.owner)
    }

    /// What the caller may read. Its machine, service and archives reach no further.
    pub(crate) fn view(&self) -> Result<View> {
        Ok(self.app.store.view(self.token()?)?)
    }

    /// The caller's view of the host's machine, with its latest settings.
    pub(crate) fn machine(&self) -> Result<Machine> {
        Ok(self.app.archives.machine_of(self.view()?))
    }

    /// Waits for some work of the caller's service layer. Each request has its own, so none holds up another.
    pub(crate) fn service<T>(&self, work: impl AsyncFnOnce(&Service) -> service::Result<T>) -> Result<T> {
        let service =
            Service::new(self.machine()?)?.with_states(self.app.store.states(self.owner()?, Timestamp::now())?);
        Ok(Handle::current().block_on(work(&service))?)
    }

    /// Like [`service`](Self::service), for seeing and stopping runs. If the archive fails, `work` is
    /// done again without it, and is given that failure.
    pub(crate) fn service_despite_damage<T>(
        &self,
        work: impl AsyncFn(&Service, Option<&service::Error>) -> service::Result<T>,
    ) -> Result<T> {
        let (machine, states) = (self.machine()?, self.app.store.states(self.owner()?, Timestamp::now())?);
        let has_runs = self.owner()? == OwnerId::LOCAL && !self.app.archives.is_shared;
        let run = |service: Service, failure| Handle::current().block_on(work(&service, failure));
        match Service::new(machine.clone()).and_then(|service| run(service.with_states(states), None)) {
            Err(failure) if has_runs && failure.is_storage_failure() => {
                let service = Service::without_archive(machine)?;
                Ok(Handle::current().block_on(work(&service, Some(&failure)))?)
            }
            outcome => Ok(outcome?),
        }
    }

    /// The session in the path. A session's token reaches only its own, by its whole id.
    pub(crate) fn permitted_id(&self) -> Result<&str> {
        match &self.token()?.session {
            Some(own) if own.as_str() != self.id() => Err(ApiError::new(
                StatusCode::FORBIDDEN,
                "other_session",
                format!("this token is for the session {own}"),
            )),
            _ => Ok(self.id()),
        }
    }

    /// The first value in the path.
    pub(crate) fn id(&self) -> &str {
        self.path.first().map_or("", String::as_str)
    }

    /// The caller's archive, for as long as `work` takes. Nothing slow but the archive belongs in it.
    pub(crate) fn archive<T>(&self, work: impl FnOnce(&mut Archive) -> Result<T>) -> Result<T> {
        self.app.archives.lend(self.view()?, work)
    }

    /// The caller's archive, opened for work that is slow, so that the shared ones are left to readers.
    pub(crate) fn own_archive(&self) -> Result<Archive> {
        Ok(self.app.archives.open(self.view()?)?)
    }

    /// The session that the path names, even if it was launched a moment ago and is not imported yet.
    pub(crate) fn any_session(&self) -> Result<Session> {
        match self.archive(|archive| Ok(archive.session(self.id())))? {
            Err(longhouse_archive::Error::NotFound(_)) => {
                self.service(async |service| service.session(self.id()).await)
            }
            found => Ok(found?),
        }
    }

    /// The archive, and the session that the path names.
    pub(crate) fn session<T>(&self, work: impl FnOnce(&mut Archive, Session) -> Result<T>) -> Result<T> {
        self.archive(|archive| {
            let session = archive.session(self.id())?;
            work(archive, session)
        })
    }
}
