//! Looking through rows from the newest back, with a quick answer whatever the table holds.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::{Filter, Operations, Publication, check_page};
use crate::Result;
use crate::store::{Detail, Listing, Selection};

/// A filter that no index serves is tried on this many ids at a time.
const WINDOW: i64 = 50_000;
const TIMEOUT: Duration = Duration::from_millis(80);

/// The result of [`Operations::browse`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Page {
    /// Newest first, without metadata, and with the first 300 characters of payload and error.
    pub rows: Vec<Publication>,
    /// If there may be more: what to give to [`Filter::up_to`] for the next page.
    pub next: Option<i64>,
}

impl Operations {
    /// Up to `limit` rows in brief, newest first. It answers in about a tenth of a second, so a page
    /// may be short or empty and still have a `next`.
    pub async fn browse(&self, filter: &Filter, limit: usize) -> Result<Page> {
        check_page(limit)?;
        let (mut selection, began) = (self.select(filter.clone()).await?, Instant::now());
        let Selection { scope, ids, event_id, key, until_id, .. } = &selection;
        let is_indexed = ids.is_some() || event_id.is_some() || key.is_some();
        let mut in_scope = Selection { scope: *scope, until_id: *until_id, ..Selection::default() };
        let mut page = Page::default();
        // Each window begins at a row, so that gaps in the ids cost nothing.
        while let Some(top) = self.top_id(&in_scope).await? {
            if page.rows.len() == limit || began.elapsed() > TIMEOUT && selection.from_id.is_some()
            {
                page.next = Some(top);
                break;
            }
            let bottom = if is_indexed { 0 } else { top.saturating_sub(WINDOW) };
            (selection.from_id, selection.until_id) = (Some(bottom), Some(top));
            page.rows.extend(self.summaries(&selection, limit - page.rows.len()).await?);
            let reached = page.rows.last().filter(|_| page.rows.len() == limit);
            in_scope.until_id = Some(reached.map_or(bottom, |row| row.id) - 1);
        }
        Ok(page)
    }

    /// The highest id that a row has, or 0. See [`Filter::up_to`].
    pub async fn last_id(&self) -> Result<i64> {
        Ok(self.top_id(&Selection::default()).await?.unwrap_or(0))
    }

    pub(super) async fn top_id(&self, selection: &Selection) -> Result<Option<i64>> {
        Ok(self
            .store
            .list(selection, Listing::newest(1, Detail::Facts))
            .await?
            .pop()
            .map(|row| row.id))
    }

    pub(super) async fn summaries(
        &self,
        selection: &Selection,
        limit: usize,
    ) -> Result<Vec<Publication>> {
        self.store.list(selection, Listing::newest(limit, Detail::Summary)).await
    }
}
