//! Web Push: the host tells browsers whose page is closed, through their own push services.
//!
//! `notifier` finds what is due to each owner, `outbox` queues it for each device, and `sender` encrypts, signs and
//! posts it. A push service sees neither a session's text nor its id.

mod message;
mod notifier;
mod outbox;
mod sender;
mod subscription;
mod vapid;

pub(crate) use self::message::Message;
pub(crate) use self::notifier::notify_owners;
pub(crate) use self::sender::{Delivery, PushState, send};
pub(crate) use self::subscription::Subscription;
pub(crate) use self::vapid::VapidKey;
