//! Who is calling, and what they may reach.

use std::sync::Arc;
use std::time::Instant;

use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, COOKIE, HOST, ORIGIN};
use axum::http::request::Parts;
use jiff::Timestamp;
use longhouse::{Backend, CATCH_UP_HEADER, Cancellation, ErrorCode, GetStatus, Local, Status};
use longhouse_core::control::RunState;
use serde_json::{Map, Value};

use super::{Access, ApiError, Peer, Result};
use crate::app::App;
use crate::caller::Caller;
use crate::limits::{Permit, REQUESTS_AT_ONCE};
use crate::store::View;
use crate::{OwnerId, Token, TokenKind};

/// A request that its route admits.
pub(crate) struct Call {
    pub(crate) app: Arc<App>,
    pub(crate) request: Parts,
    /// The values in the route's path, by name.
    pub(super) path: Map<String, Value>,
    /// It is set if the client goes before it is answered.
    pub(crate) cancellation: Cancellation,
    token: Option<Token>,
    _permit: Option<Permit>,
}

/// Browsers send a cookie to every port of a name, so two hosts on one machine need two cookies.
pub(crate) fn cookie_name(app: &App) -> String {
    format!("longhouse_{}", app.addresses.listening.port())
}

impl Call {
    /// It blocks.
    pub(super) fn admit(
        app: Arc<App>,
        request: Parts,
        path: Map<String, Value>,
        access: Access,
        cancellation: Cancellation,
    ) -> Result<Self> {
        let mut call = Self { app, request, path, cancellation, token: None, _permit: None };
        let Some(kinds) = access.kinds() else { return Ok(call) };
        if kinds == [TokenKind::Publisher] && !call.has_publisher()? {
            return Err(ApiError::not_found("this host takes no proofs; `longhouse token create --kind publisher`"));
        }
        let token = call.authenticate()?;
        if !kinds.contains(&token.kind) {
            let taken = kinds.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ");
            let message = format!("this does not take a token of the kind {}; use one of the kind {taken}", token.kind);
            return Err(ApiError::forbidden(ErrorCode::WrongTokenKind, message));
        }
        if matches!(access, Access::Local(_)) && token.owner != OwnerId::LOCAL {
            let message = "this route is about the host's own machine, which is another owner's";
            return Err(ApiError::forbidden(ErrorCode::NotHostOwner, message));
        }
        if matches!(access, Access::Local(_)) && token.is_confined {
            let message = "this route is about the host's own machine; a machine's token needs `--read-all` for it";
            return Err(ApiError::forbidden(ErrorCode::OtherMachine, message));
        }
        if !call.request.method.is_safe() && !call.app.changes.admits(token.id.clone(), Instant::now()) {
            return Err(ApiError::too_many("this token has made too many changes; try again in a second"));
        }
        let too_many = || ApiError::too_many(format!("a token may have {REQUESTS_AT_ONCE} requests under way"));
        call._permit = Some(call.app.requests.acquire(&token.id).ok_or_else(too_many)?);
        // A store that cannot be written to must not keep anyone from reading.
        let _ = call.app.store.note_use(&token, Timestamp::now());
        call.token = Some(token);
        call.require_its_run()?;
        call.require_its_session()?;
        Ok(call)
    }

    /// A session's token dies with its run, and a resume does not bring it back.
    fn require_its_run(&self) -> Result<()> {
        let Token { id, owner, session: Some(session), run: Some(run), .. } = self.token()? else { return Ok(()) };
        let is_alive = match self.backend()?.status(GetStatus::new(session)) {
            Err(error) if error.code == ErrorCode::NoSession => false,
            // A machine that is silent has ended nothing.
            status => {
                let Status { state, .. } = status?;
                state.run != RunState::Ended && state.run_id.is_none_or(|latest| latest == *run)
            }
        };
        if is_alive {
            return Ok(());
        }
        self.app.store.revoke(*owner, id, Timestamp::now())?;
        Err(self.reject(ErrorCode::TokenInvalid, "the run of this session's token has ended"))
    }

    /// A session's token reaches only its own session, by its whole id.
    fn require_its_session(&self) -> Result<()> {
        match (&self.token()?.session, self.path.get("id")) {
            (Some(own), Some(named)) if named != own.as_str() => {
                Err(ApiError::forbidden(ErrorCode::OtherSession, format!("this token is for the session {own}")))
            }
            _ => Ok(()),
        }
    }

    fn has_publisher(&self) -> Result<bool> {
        let is_publisher = |token: &Token| token.kind == TokenKind::Publisher && token.is_valid(Timestamp::now());
        Ok(self.app.store.tokens(OwnerId::LOCAL)?.iter().any(is_publisher))
    }

    fn authenticate(&self) -> Result<Token> {
        let secret = match self.header(AUTHORIZATION.as_str()) {
            Some(value) => value.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).unzip().1,
            None => self.cookie()?,
        };
        let Some(secret) = secret else {
            let message = "send `Authorization: Bearer TOKEN`, or open a link from `longhouse token link`";
            return Err(ApiError::new(StatusCode::UNAUTHORIZED, ErrorCode::TokenMissing, message));
        };
        let token = self.app.store.authenticate(secret.trim(), Timestamp::now())?;
        token.ok_or_else(|| self.reject(ErrorCode::TokenInvalid, "the token is unknown, revoked or lapsed"))
    }

    /// `SameSite` does not tell ports apart, so the browser must also say that our own page is asking.
    fn cookie(&self) -> Result<Option<&str>> {
        let secret = self.cookies(&cookie_name(&self.app)).first().copied();
        let is_ours = match self.header("sec-fetch-site") {
            Some(site) => matches!(site, "same-origin" | "none"),
            None => self.request.method.is_safe() || self.header(ORIGIN.as_str()).is_some(),
        };
        if secret.is_some() && !is_ours {
            return Err(ApiError::forbidden(ErrorCode::ForeignOrigin, "the cookie is for the host's own page"));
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
    pub(crate) fn reject(&self, code: ErrorCode, message: &str) -> ApiError {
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

    pub(crate) fn caller(&self) -> Result<Caller> {
        Ok(Caller { app: self.app.clone(), view: self.view()? })
    }

    /// Performs operations within the caller's view, with the latest settings. Each request has its own, so none
    /// holds up another. A read stops once its client has gone, and a change never stops halfway.
    pub(crate) fn backend(&self) -> Result<Local> {
        let caller = self.caller()?;
        let mut backend = Local::new(self.app.archives.machine_of(caller.view.clone()));
        if self.request.method.is_safe() {
            backend = backend.cancelled_by(self.cancellation.clone());
        }
        Ok(backend.catching_up(self.header(CATCH_UP_HEADER) == Some("true")).within_host(Arc::new(caller)))
    }
}
