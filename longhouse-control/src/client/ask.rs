//! Asking a supervisor that may be gone, slow or stopped.

use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::time::{sleep, timeout};

use super::Control;
use crate::ownership::Record;
use crate::wire::{self, Request};

const STOP_CHECK: Duration = Duration::from_millis(100);

/// Why a supervisor gave no answer.
pub(super) enum NoAnswer {
    /// It was stopped already, or its socket failed.
    Unreachable,
    /// It has the request, and may yet carry it out.
    Late,
}

impl Control {
    /// A stopped supervisor's socket still takes requests, so it is neither asked nor waited for.
    pub(super) async fn ask<T: DeserializeOwned>(
        &self,
        record: &Record,
        request: &Request,
        limit: Duration,
    ) -> Result<T, NoAnswer> {
        if record.supervisor.is_stopped() {
            return Err(NoAnswer::Unreachable);
        }
        let stops = async {
            sleep(STOP_CHECK).await;
            while !record.supervisor.is_stopped() {
                sleep(STOP_CHECK).await;
            }
        };
        let folder = self.store.run(&record.run);
        tokio::select! {
            answer = timeout(limit, wire::ask(&folder, request)) => {
                answer.map_err(|_| NoAnswer::Late)?.map_err(|_| NoAnswer::Unreachable)
            }
            () = stops => Err(NoAnswer::Late),
        }
    }
}
