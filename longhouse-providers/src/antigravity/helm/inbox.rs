//! Messages that wait for a hook. They are in the supervisor's memory, and end with the run.

use std::collections::VecDeque;
use std::time::Duration;

use jiff::Timestamp;
use longhouse_control::{Error, Result};
use longhouse_core::control::ControlError;
use longhouse_core::{Environment, RequestId};

const MAX_MESSAGES: usize = 16;
const DEFAULT_LIFETIME: Duration = Duration::from_mins(10);
const LIFETIME_VARIABLE: &str = "LONGHOUSE_AGY_INBOX_SECONDS";

pub(super) struct Inbox {
    messages: VecDeque<Message>,
    lifetime: Duration,
    /// A `Stop` hook has asked for one more round. A message that came in any other would steer a turn.
    is_continuing: bool,
}

pub(super) struct Message {
    pub(super) request: RequestId,
    pub(super) text: String,
    /// By the wall clock, which goes on while the machine sleeps.
    sent_at: Timestamp,
}

impl Message {
    fn is_fresh(&self, lifetime: Duration, now: Timestamp) -> bool {
        now.duration_since(self.sent_at).unsigned_abs() < lifetime
    }
}

impl Inbox {
    pub(super) fn new(environment: &Environment) -> Result<Self> {
        let seconds = environment.variable(LIFETIME_VARIABLE).map(str::parse).transpose();
        let seconds = seconds.map_err(Error::of(format!("{LIFETIME_VARIABLE} must be a whole number of seconds")))?;
        let lifetime = seconds.map_or(DEFAULT_LIFETIME, Duration::from_secs);
        Ok(Self { messages: VecDeque::new(), lifetime, is_continuing: false })
    }

    pub(super) fn put(&mut self, request: RequestId, text: String, now: Timestamp) -> Result<(), ControlError> {
        if self.messages.len() >= MAX_MESSAGES {
            let reason = format!("{MAX_MESSAGES} messages are waiting already; they go in as Antigravity ends turns");
            return Err(ControlError::Rejected(reason));
        }
        self.messages.push_back(Message { request, text, sent_at: now });
        Ok(())
    }

    /// Call it at the end of a turn. Returns whether a message waits, and so Antigravity should go on.
    pub(super) fn request_continuation(&mut self, now: Timestamp) -> bool {
        self.is_continuing = self.messages.iter().any(|message| message.is_fresh(self.lifetime, now));
        self.is_continuing
    }

    pub(super) fn cancel_continuation(&mut self) {
        self.is_continuing = false;
    }

    /// Takes the oldest fresh message, if a `Stop` hook has asked for another round since the last one was taken.
    pub(super) fn claim(&mut self, now: Timestamp) -> Option<Message> {
        let oldest = self.messages.iter().position(|message| message.is_fresh(self.lifetime, now));
        if !self.is_continuing {
            return None;
        }
        self.is_continuing = false;
        self.messages.remove(oldest?)
    }

    /// Removes the messages that are too old, and names them.
    pub(super) fn expire(&mut self, now: Timestamp) -> Vec<RequestId> {
        let (fresh, old): (VecDeque<_>, _) =
            self.messages.drain(..).partition(|message| message.is_fresh(self.lifetime, now));
        self.messages = fresh;
        old.into_iter().map(|message| message.request).collect()
    }

    pub(super) fn clear(&mut self) {
        self.messages.clear();
    }

    pub(super) fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn holding(sent_at: &[i64]) -> Inbox {
        let mut inbox = Inbox::new(&Environment::new("/")).unwrap();
        for second in sent_at {
            inbox.put(RequestId::new(second.to_string()), second.to_string(), at(*second)).unwrap();
        }
        inbox
    }

    #[test]
    fn each_end_of_a_turn_lets_one_message_in() {
        let mut inbox = holding(&[0, 1]);
        assert!(inbox.claim(at(2)).is_none(), "no turn has ended");
        assert!(inbox.request_continuation(at(2)));
        assert_eq!([(); 2].map(|()| inbox.claim(at(2)).map(|message| message.text)), [Some("0".into()), None]);
    }

    #[test]
    fn a_message_that_expires_after_the_invitation_is_not_claimed() {
        let mut inbox = holding(&[0]);
        assert!(inbox.request_continuation(at(599)));
        assert!(inbox.claim(at(600)).is_none() && !inbox.request_continuation(at(600)));
        assert_eq!(inbox.expire(at(600)), [RequestId::new("0")]);
    }

    #[test]
    fn a_full_inbox_refuses() {
        let mut inbox = holding(&[0; MAX_MESSAGES]);
        assert!(matches!(inbox.put(RequestId::new("r"), "more".into(), at(0)), Err(ControlError::Rejected(_))));
    }
}
