use modulith_runtime::Result;
use modulith_runtime::operations::{Filter, Operations, Status};
use serde::Deserialize;
use uuid::Uuid;

/// Which rows a request is about. A misspelt field is refused, since it would select more.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Selection {
    ids: Option<Vec<i64>>,
    listener: Option<String>,
    /// A status, `incomplete`, or `failing` for failed and abandoned.
    status: Option<String>,
    event_type: Option<String>,
    key: Option<String>,
    event_id: Option<Uuid>,
    /// An event id if some row has that one, and else a key.
    search: Option<String>,
    error: Option<String>,
    up_to: Option<i64>,
}

impl Selection {
    pub fn is_everything(&self) -> bool {
        *self == Self { up_to: self.up_to, ..Self::default() }
    }

    /// Narrows `filter` to the selected rows.
    pub async fn narrow(self, filter: Filter, operations: &Operations) -> Result<Filter> {
        let Self { ids, listener, status, event_type, mut key, mut event_id, search, error, up_to } =
            self;
        if let Some(search) = search {
            match search.trim().parse() {
                Ok(id) if operations.count(&Filter::all().event_id(id)).await? > 0 => {
                    event_id = event_id.or(Some(id));
                }
                _ => key = key.or(Some(search)),
            }
        }
        let filter = match status.as_deref() {
            None => filter,
            Some("incomplete") => filter.statuses(Status::INCOMPLETE),
            Some("failing") => filter.statuses(&[Status::Failed, Status::Abandoned]),
            Some(status) => filter.status(status.parse()?),
        };
        let filter = ids.into_iter().fold(filter, Filter::among);
        let filter = listener.into_iter().fold(filter, Filter::listener);
        let filter = event_type.into_iter().fold(filter, Filter::event_type);
        let filter = key.into_iter().fold(filter, Filter::key);
        let filter = event_id.into_iter().fold(filter, Filter::event_id);
        let filter = error.into_iter().fold(filter, Filter::error);
        Ok(up_to.into_iter().fold(filter, Filter::up_to))
    }
}
