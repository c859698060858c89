//! What needs attention, and how to mend it.

use std::time::Duration;

use serde::Serialize;

use super::{Backlog, ListenerReport};
use crate::Staleness;

/// Whether events are being delivered, and if not, why.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Health {
    /// The verdict.
    pub status: HealthStatus,
    /// The gravest first.
    pub problems: Vec<Problem>,
}

/// The verdict of a [`Health`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum HealthStatus {
    /// Nothing needs attention.
    Up,
    /// Some rows need an operator, wait too long or cannot be delivered. A restart would not help.
    Degraded,
    /// This instance has stopped, or cannot work on its database.
    Down,
}

/// One thing that needs attention.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// What is wrong.
    pub kind: ProblemKind,
    /// The listener, if it concerns one.
    pub listener: Option<String>,
    /// The cause and the fix, for people. It quotes no event and no handler's error.
    pub message: String,
}

/// The kinds of [`Problem`], the gravest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ProblemKind {
    /// This instance was shut down.
    Stopped,
    /// The database fails, does not answer, or is set up so that delivery cannot work.
    Database,
    /// In this instance, a step of delivery fails and is tried again.
    Stalled,
    /// Rows wait for an operator.
    Abandoned,
    /// Rows wait for a listener that no instance has.
    Orphaned,
    /// Rows are due, and no instance that delivers them is running.
    Unattended,
    /// A row has been due for longer than [`Staleness::published`].
    Behind,
    /// A row that is older than that is still failing.
    Failing,
    /// A listener waits while a rebuild or a replay adds its rows.
    Rebuilding,
    /// An operator has paused a listener.
    Paused,
}

impl Health {
    pub(crate) fn down(kind: ProblemKind, message: String) -> Self {
        Self {
            status: HealthStatus::Down,
            problems: vec![Problem { kind, listener: None, message }],
        }
    }

    pub(super) fn of(
        own: Vec<Problem>,
        listeners: &[ListenerReport],
        staleness: Staleness,
    ) -> Self {
        let limit = staleness.published.unwrap_or(Duration::MAX);
        let stored = listeners.iter().flat_map(|it| problems(it, limit));
        let mut problems = Vec::from_iter(own.into_iter().chain(stored));
        problems.sort_by_key(|problem| problem.kind);
        let status = match problems.first().map(|problem| problem.kind) {
            None => HealthStatus::Up,
            Some(ProblemKind::Database) => HealthStatus::Down,
            Some(_) => HealthStatus::Degraded,
        };
        Self { status, problems }
    }
}

fn problems(
    ListenerReport { listener, backlog }: &ListenerReport,
    limit: Duration,
) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut add = |kind, message: String| {
        problems.push(Problem { kind, listener: Some(listener.id.clone()), message });
    };
    if backlog.abandoned > 0 {
        let rows = rows(backlog.abandoned);
        add(
            ProblemKind::Abandoned,
            format!("{rows} abandoned; mend the cause and resubmit, or discard"),
        );
    }
    if listener.orphaned {
        let fix = "start a worker that has it; if it was renamed, reassign its rows or pin its `id`; \
                   if it was removed, retire it and discard them";
        add(ProblemKind::Orphaned, format!("rows wait, and no instance has this listener; {fix}"));
    } else if listener.paused {
        add(ProblemKind::Paused, "paused; its rows wait until it is resumed".into());
    } else if listener.delivered_by.is_empty() && !backlog.lag.is_zero() {
        add(
            ProblemKind::Unattended,
            "rows are due, and no instance delivers them; start a worker that has this listener"
                .into(),
        );
    } else if backlog.lag > limit {
        let fix = "look for a handler that hangs or fails, or raise its `concurrency`";
        add(ProblemKind::Behind, format!("{} behind; {fix}", roughly(backlog.lag)));
    } else if backlog.failed > 0 && backlog.abandoned == 0 && backlog.oldest > limit {
        let (rows, age) = (rows(backlog.failed), roughly(backlog.oldest));
        add(ProblemKind::Failing, format!("{rows} failing, the oldest for {age}; read the errors"));
    }
    if listener.rebuilding {
        let why = "its rows wait while past events are added to them; if that lasts, look for an old transaction";
        add(ProblemKind::Rebuilding, why.into());
    }
    problems
}

fn rows(count: u64) -> String {
    match count {
        1 => "1 row is".into(),
        Backlog::CAP => format!("at least {count} rows are"),
        _ => format!("{count} rows are"),
    }
}

fn roughly(span: Duration) -> humantime::FormattedDuration {
    let unit = if span.as_secs() < 60 { 1 } else { 60 };
    humantime::format_duration(Duration::from_secs(span.as_secs() / unit * unit))
}
