use std::time::{Duration, SystemTime};

use uuid::Uuid;

use super::Status;
use crate::store::{Scope, Selection};
use crate::{Staleness, clock};

/// Selects rows. Begin with a kind of row; each method narrows it.
///
/// ```
/// # use modulith_runtime::operations::Filter;
/// # use std::time::Duration;
/// let filter = Filter::failing().listener("billing.charge").min_age(Duration::from_secs(60));
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Filter {
    selection: Selection,
    min_age: Option<Duration>,
    finished_for: Option<Duration>,
    stale: bool,
    pub(super) orphaned: bool,
    pub(super) at_most: Option<u64>,
}

impl Filter {
    /// Every row.
    pub fn all() -> Self {
        Self {
            selection: Selection::default(),
            min_age: None,
            finished_for: None,
            stale: false,
            orphaned: false,
            at_most: None,
        }
    }

    /// Rows that are neither completed nor discarded.
    pub fn incomplete() -> Self {
        Self::all().within(Scope::Incomplete)
    }

    /// Rows that wait for a retry or are abandoned.
    pub fn failing() -> Self {
        Self::all().statuses(&[Status::Failed, Status::Abandoned])
    }

    /// Rows that wait for an operator.
    pub fn abandoned() -> Self {
        Self::all().status(Status::Abandoned)
    }

    /// Rows that were handled, archived ones too.
    pub fn completed() -> Self {
        Self::all().status(Status::Completed)
    }

    /// Rows that are completed or discarded.
    pub fn finished() -> Self {
        Self::all().within(Scope::Finished)
    }

    /// Rows that have kept their status for longer than [`Staleness`] allows.
    pub fn stale() -> Self {
        Self { stale: true, ..Self::incomplete() }
    }

    /// Incomplete rows of listeners that no live instance knows. While no instance is alive, the
    /// one that started last counts.
    pub fn orphaned() -> Self {
        Self { orphaned: true, ..Self::incomplete() }
    }

    /// The rows with these ids.
    pub fn ids(ids: impl IntoIterator<Item = i64>) -> Self {
        Self::all().among(ids)
    }

    /// Only rows with this status.
    pub fn status(self, status: Status) -> Self {
        self.statuses(&[status])
    }

    /// Only rows of this listener. A topic's is `topic:` and its name, and a subscription's
    /// is `subscription:` and its name.
    pub fn listener(self, id: impl Into<String>) -> Self {
        self.listeners(vec![id.into()])
    }

    /// Only rows of this type.
    pub fn event_type(self, name: impl Into<String>) -> Self {
        self.event_types(vec![name.into()])
    }

    /// Only the rows of one event.
    pub fn event_id(mut self, id: Uuid) -> Self {
        let differs = *self.selection.event_id.get_or_insert(id) != id;
        if differs { self.among([]) } else { self }
    }

    /// Only rows with this ordering key.
    pub fn key(mut self, key: impl Into<String>) -> Self {
        let key = key.into();
        let differs = *self.selection.key.get_or_insert_with(|| key.clone()) != key;
        if differs { self.among([]) } else { self }
    }

    /// Only rows whose whole last error matches `pattern`, in any case of ASCII letters. `*` stands
    /// for any text, as in `"*connection refused*"`.
    pub fn error(mut self, pattern: impl Into<String>) -> Self {
        self.selection.errors.push(pattern.into());
        self
    }

    /// Only rows whose event has this entry of metadata.
    pub fn metadata(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.selection.metadata.push((name.into(), value.into()));
        self
    }

    /// Only rows with this id or a lower one. It keeps rows that come later out of a change.
    pub fn up_to(mut self, id: i64) -> Self {
        self.selection.until_id = lower(self.selection.until_id, id);
        self
    }

    /// Only rows published at least this long ago.
    pub fn min_age(self, age: Duration) -> Self {
        Self { min_age: self.min_age.max(Some(age)), ..self }
    }

    /// Only rows published at `time` or later.
    pub fn published_since(mut self, time: SystemTime) -> Self {
        self.selection.published_from = self.selection.published_from.max(Some(time));
        self
    }

    /// Only rows published at `time` or earlier.
    pub fn published_until(mut self, time: SystemTime) -> Self {
        self.selection.published_until = lower(self.selection.published_until, time);
        self
    }

    /// For a change that someone has agreed to: it is refused if more than `rows` are selected by
    /// then, and it never takes more.
    pub fn at_most(self, rows: u64) -> Self {
        Self { at_most: lower(self.at_most, rows), ..self }
    }

    /// Only rows completed or discarded at least this long ago.
    pub fn finished_for(self, age: Duration) -> Self {
        Self { finished_for: self.finished_for.max(Some(age)), ..self }
    }

    /// Only rows with one of these statuses.
    pub fn statuses(mut self, statuses: &[Status]) -> Self {
        let kept = narrow(&mut self.selection.statuses, statuses.to_vec());
        let is_incomplete = kept.iter().all(|status| Status::INCOMPLETE.contains(status));
        // The scope says nothing new, but it lets the store use its index of incomplete rows.
        if is_incomplete { self.within(Scope::Incomplete) } else { self }
    }

    /// Only rows with one of these ids.
    pub fn among(mut self, ids: impl IntoIterator<Item = i64>) -> Self {
        narrow(&mut self.selection.ids, ids.into_iter().collect());
        self
    }

    pub(super) fn listeners(mut self, ids: Vec<String>) -> Self {
        narrow(&mut self.selection.listeners, ids);
        self
    }

    pub(super) fn event_types(mut self, names: Vec<String>) -> Self {
        narrow(&mut self.selection.event_types, names);
        self
    }

    pub(super) fn new_to(mut self, listeners: Vec<String>) -> Self {
        self.selection.new_to.extend(listeners);
        self
    }

    pub(super) fn within(mut self, scope: Scope) -> Self {
        if ![Scope::All, scope].contains(&self.selection.scope) {
            self.selection.ids = Some(Vec::new());
        }
        self.selection.scope = scope;
        self
    }

    pub(super) fn resolve(self, now: SystemTime, limits: Staleness) -> Selection {
        let ago = |span| clock::before(now, span);
        let stale = [
            (Status::Published, limits.published),
            (Status::Processing, limits.processing),
            (Status::Resubmitted, limits.resubmitted),
        ];
        let stale = stale.into_iter().filter_map(|(status, limit)| Some((status, ago(limit?))));
        Selection {
            published_until: self
                .min_age
                .map(ago)
                .into_iter()
                .chain(self.selection.published_until)
                .min(),
            finished_until: self.finished_for.map(ago),
            stale: self.stale.then(|| stale.collect()),
            ..self.selection
        }
    }
}

fn lower<T: Ord>(bound: Option<T>, to: T) -> Option<T> {
    bound.into_iter().chain([to]).min()
}

/// Intersects the allowed values with `to`.
fn narrow<T: PartialEq>(allowed: &mut Option<Vec<T>>, mut to: Vec<T>) -> &[T] {
    to.retain(|value| allowed.as_ref().is_none_or(|allowed| allowed.contains(value)));
    allowed.insert(to)
}
