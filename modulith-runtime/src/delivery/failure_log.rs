use super::PAUSED;
use super::listener_state::ListenerState;
use crate::Metadata;
use crate::fault::Verdict;
use crate::store::{Failure, Retry, Row};
use crate::telemetry::LogLimiter;

/// Logs what goes wrong in one listener's runs.
#[derive(Default)]
pub(super) struct FailureLog {
    failures: LogLimiter,
    abandonments: LogLimiter,
}

impl FailureLog {
    /// A run could not begin. After a pause, or without an `error`, that was meant.
    pub fn waits(&self, state: &ListenerState, error: &str) {
        if ["", PAUSED].contains(&error) {
            return;
        }
        state.incidents.runs.open(error);
        if self.failures.allow().is_some() {
            tracing::warn!(listener = &*state.listener, error, "delivery waits");
        }
    }

    pub fn succeeded(&self, state: &ListenerState, row: &Row) {
        state.incidents.runs.close();
        if row.attempts > 0 && self.failures.close() {
            tracing::info!(listener = &*state.listener, "a retry has succeeded");
        }
    }

    pub fn failed(&self, listener: &str, row: &Row, verdict: Verdict, failure: &Failure) {
        // A parser's message quotes the payload.
        let error = match verdict {
            Verdict::Unreadable | Verdict::Malformed => {
                "the event cannot be read; the reason is kept with it"
            }
            _ => &failure.reason,
        };
        let (event_id, attempt) = (tracing::field::display(row.event_id), failure.attempts);
        // Only for a line that is written, since it parses the metadata.
        let correlation_id = || {
            let metadata = Metadata::read(row.metadata.as_deref()).unwrap_or_default();
            tracing::field::display(metadata.correlation_id().unwrap_or(row.event_id))
        };
        if let Verdict::RetryAfter(delay) = verdict {
            tracing::debug!(listener, event_id, ?delay, "put off");
        } else if failure.retry != Retry::Never {
            if let Some(not_logged) = self.failures.allow() {
                tracing::warn!(
                    listener,
                    event_id,
                    correlation_id = correlation_id(),
                    event_type = row.event_type,
                    attempt,
                    error,
                    not_logged,
                    "failed; it will be retried"
                );
            }
        } else if let Some(not_logged) = self.abandonments.allow() {
            tracing::error!(
                listener,
                event_id,
                correlation_id = correlation_id(),
                event_type = row.event_type,
                attempt,
                error,
                not_logged,
                "abandoned; it needs an operator"
            );
        }
    }
}
