//! The dispatcher's writes.

use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use modulith_runtime::store::{
    Completion, Failure, Lane, Lanes, Page, ParkedKey, PollStatus, Promoted, Queue, Retry, Row,
    RowId, Snapshot, Transition,
};
use modulith_runtime::{CompletionMode, Result};
use mongodb::bson::{Document, doc};

use crate::link::{COMPLETION, DELIVERY, Link, binary, date, limit, number, update};
use crate::row::{Stored, completion, due, time};
use crate::snapshot::brief;
use crate::store::MongoStore;

/// The rows among `ids` that meet `condition`.
pub(crate) fn among(ids: &[i64], mut condition: Document) -> Document {
    condition.insert("_id", doc! { "$in": ids });
    condition
}

/// Those of `rows` that meet `condition`. As an expression, their events' ids attract no index.
fn among_rows(rows: &[RowId], mut condition: Document) -> Document {
    let (ids, event_ids): (Vec<_>, Vec<_>) =
        rows.iter().map(|row| (row.id, binary(row.event_id))).unzip();
    condition.insert("$expr", doc! { "$in": ["$event_id", event_ids] });
    among(&ids, condition)
}

fn fail(failure: &Failure, now: SystemTime) -> Document {
    let (status, queue, next) = match failure.retry {
        Retry::Now => ("FAILED", "READY", None),
        Retry::After(delay) => ("FAILED", "TIME", Some(due(now + delay))),
        Retry::Never => ("ABANDONED", "OPERATOR", None),
    };
    let fields = doc! {
        "status": status,
        "queue": queue,
        "next_attempt_date": next,
        "processing_date": date(now),
        "last_error": &failure.reason,
        "completion_attempts": i64::from(failure.attempts),
        "failures": i64::from(failure.failures),
        "crashes": i64::from(failure.crashes),
    };
    update(
        among_rows(&[failure.row], doc! {}),
        doc! { "$set": fields, "$min": { "first_failure_date": date(now) } },
    )
}

fn unstart(rows: &[RowId]) -> Document {
    let before = doc! { "$cond": [
        { "$or": ["$failures", "$crashes"] }, "FAILED", { "$cond": ["$last_resubmission_date", "RESUBMITTED", "PUBLISHED"] },
    ] };
    let unmark = doc! { "$set": { "status": before, "completion_attempts": { "$add": ["$completion_attempts", -1] } } };
    update(among_rows(rows, doc! { "status": "PROCESSING" }), vec![unmark])
}

fn reset_misdated(listener: &str, latest: SystemTime, now: SystemTime) -> Document {
    let misdated = doc! { "listener_id": listener, "status": "FAILED", "queue": "TIME", "processing_date": { "$gt": date(latest) } };
    let mut reset = update(
        misdated,
        doc! { "$set": { "next_attempt_date": date(now), "processing_date": date(now) } },
    );
    reset.insert("hint", "failed");
    reset
}

impl Link {
    /// Says how many of `rows` were incomplete. To keep them, this must be a transaction.
    pub(crate) async fn complete(&self, rows: &[RowId], how: Completion<'_>) -> Result<u64> {
        let incomplete = among_rows(rows, doc! { "listener_id": how.listener });
        if rows.is_empty() {
            return Ok(0);
        } else if how.mode == CompletionMode::Delete {
            return self.delete(DELIVERY, incomplete).await;
        }
        self.finish(incomplete, |row| {
            let is_counted = row.get_str("status").is_ok_and(|it| it == "PROCESSING");
            doc! {
                "status": "COMPLETED",
                "completion_date": date(how.now),
                "completion_attempts": number(row.get("completion_attempts")) as i64 + i64::from(!is_counted),
                "archived": how.mode == CompletionMode::Archive,
            }
        })
        .await
    }

    /// In a transaction, moves the deliveries that `filter` selects to the completions.
    pub(crate) async fn finish(
        &self,
        filter: Document,
        outcome: impl Fn(&Document) -> Document,
    ) -> Result<u64> {
        let finished =
            self.find::<Document>(DELIVERY, filter.clone()).await?.into_iter().map(|row| {
                let outcome = outcome(&row);
                completion(row, outcome)
            });
        let finished = Vec::from_iter(finished);
        // First, so that a rival shows as a conflict and not as a duplicate id.
        let count = self.delete(DELIVERY, filter).await?;
        self.insert(COMPLETION, finished).await.map(|()| count)
    }
}

impl MongoStore {
    async fn change_rows(&self, statements: Vec<Document>) -> Result<()> {
        self.link.update(DELIVERY, statements).await.map(drop)
    }

    async fn mark_started(&self, rows: &[RowId], now: SystemTime) -> Result<()> {
        let mark = doc! { "$set": { "status": "PROCESSING", "processing_date": date(now) }, "$inc": { "completion_attempts": 1 } };
        let unmarked =
            among_rows(rows, doc! { "queue": "READY", "status": { "$ne": "PROCESSING" } });
        // Outside a transaction this would wait for a handler that has written the row, and hold a
        // connection that the handler needs in order to commit.
        let transaction = self.transaction().await?;
        transaction.update(DELIVERY, vec![update(unmarked, mark)]).await?;
        transaction.commit().await
    }

    async fn unpark(
        &self,
        listener: &str,
        keys: &[Arc<str>],
        rows: usize,
    ) -> Result<Vec<Document>> {
        let mut statements = Vec::new();
        for key in keys {
            let first = self.front("KEY", listener, doc! { "ordering_key": &**key }, rows).await?;
            statements.push(update(
                among(&ids(&first), doc! { "queue": "KEY" }),
                doc! { "$set": { "queue": "READY" } },
            ));
        }
        Ok(statements)
    }

    /// The first rows of a queue that meet `condition`, in the order of its index.
    pub(crate) async fn front(
        &self,
        queue: &str,
        listener: &str,
        mut condition: Document,
        rows: usize,
    ) -> Result<Vec<Stored>> {
        condition.extend(doc! { "queue": queue, "listener_id": listener });
        self.link
            .query(DELIVERY, Some(queue), vec![doc! { "$match": condition }, limit(rows), brief()])
            .await
    }
}

fn ids(rows: &[Stored]) -> Vec<i64> {
    rows.iter().map(|row| row.id).collect()
}

#[async_trait]
impl Queue for MongoStore {
    async fn read(&self, listener: &str, page: &Page) -> Result<Vec<Row>> {
        self.link.snapshot().await?.read(listener, page).await
    }

    async fn apply(
        &self,
        listener: &str,
        transitions: &[Transition<'_>],
        now: SystemTime,
    ) -> Result<()> {
        for &transition in transitions {
            let statements = match transition {
                Transition::Start(rows) => {
                    self.mark_started(rows, now).await?;
                    continue;
                }
                Transition::Unstart(rows) => vec![unstart(rows)],
                Transition::Fail(failures) => failures.iter().map(|it| fail(it, now)).collect(),
                Transition::Park(rows) => {
                    vec![update(
                        among_rows(rows, doc! { "queue": "READY" }),
                        doc! { "$set": { "queue": "KEY" } },
                    )]
                }
                Transition::Unpark { keys, rows } => self.unpark(listener, keys, rows).await?,
                Transition::ResetMisdated(latest) => vec![reset_misdated(listener, latest, now)],
            };
            self.change_rows(statements).await?;
        }
        Ok(())
    }

    async fn complete(&self, rows: &[RowId], completion: Completion<'_>) -> Result<u64> {
        match completion.mode {
            CompletionMode::Delete => self.link.complete(rows, completion).await,
            _ => self.atomically(|link| async move { link.complete(rows, completion).await }).await,
        }
    }

    async fn promote(
        &self,
        listener: &str,
        lanes: Lanes,
        now: SystemTime,
        rows: usize,
    ) -> Result<Promoted> {
        let ours = doc! { "lane": { "$in": Vec::from_iter(lanes.iter().map(|lane| lane.index() as i32)) } };
        let mut is_due = doc! { "queue": "TIME", "next_attempt_date": { "$lte": date(now) } };
        is_due.extend(ours.clone());
        let due = self.front("TIME", listener, is_due.clone(), rows).await?;
        if !due.is_empty() {
            self.change_rows(vec![update(
                among(&ids(&due), is_due),
                doc! { "$set": { "queue": "READY" } },
            )])
            .await?;
        }
        let next = self.front("TIME", listener, ours, 1).await?.pop();
        Ok(Promoted {
            lanes: due.iter().map(|row| Lane::new(row.lane)).collect(),
            next_due: next.and_then(|row| time(row.next_attempt_date)),
        })
    }

    async fn parked_keys(
        &self,
        listener: &str,
        after: Option<&str>,
        keys: usize,
    ) -> Result<Vec<ParkedKey>> {
        self.link.snapshot().await?.parked_keys(listener, after, keys).await
    }

    async fn poll(&self, listeners: &[&str]) -> Result<Vec<PollStatus>> {
        self.link.snapshot().await?.poll(listeners).await
    }

    async fn has_work(&self, listeners: &[&str], now: SystemTime) -> Result<bool> {
        self.link.snapshot().await?.has_work(listeners, now).await
    }
}
