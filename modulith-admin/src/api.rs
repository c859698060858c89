//! The JSON API. Each route is one call of the operations.

use std::time::Duration;

use axum::extract::rejection::{JsonRejection, PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use modulith_runtime::operations::{Filter, Operations};
use modulith_runtime::{Error, RejectionKind};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Permission;
use crate::failure::Failure;
use crate::selection::Selection;

const PAGE_ROWS: usize = 50;
const SIBLINGS: usize = 200;

type Answer = Result<Json<Value>, Failure>;
type Params<T> = Result<Query<T>, QueryRejection>;
type Body<T> = Result<Json<T>, JsonRejection>;

pub(crate) fn routes() -> Router<Operations> {
    Router::new()
        .route("/report", get(report))
        .route("/activity", get(activity))
        .route("/failures", get(async |State(it): State<Operations>| answer(it.failures().await?)))
        .route(
            "/blocked-keys",
            get(async |State(it): State<Operations>| answer(it.blocked_keys().await?)),
        )
        .route("/rows", get(rows))
        .route("/rows/{id}", get(row))
        .route("/resubmit", post(resubmit))
        .route("/discard", post(discard))
        .route("/pause", post(async |State(it), body| set_paused(it, body, true).await))
        .route("/resume", post(async |State(it), body| set_paused(it, body, false).await))
}

fn answer(value: impl Serialize) -> Answer {
    Ok(Json(json!(value)))
}

async fn report(
    State(operations): State<Operations>,
    Extension(may): Extension<Permission>,
) -> Answer {
    let mut report = json!(operations.report().await?);
    report["may_write"] = (may == Permission::Write).into();
    Ok(Json(report))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Chart {
    listener: Option<String>,
    minutes: Option<u32>,
}

async fn activity(State(operations): State<Operations>, chart: Params<Chart>) -> Answer {
    let Query(Chart { listener, minutes }) = chart?;
    let span = Duration::from_secs(60) * minutes.unwrap_or(60);
    answer(operations.activity(listener.as_deref(), span).await?)
}

async fn rows(State(operations): State<Operations>, selection: Params<Selection>) -> Answer {
    let filter = selection?.0.narrow(Filter::all(), &operations).await?;
    answer(operations.browse(&filter, PAGE_ROWS).await?)
}

async fn row(State(operations): State<Operations>, id: Result<Path<i64>, PathRejection>) -> Answer {
    let Path(id) = id?;
    let gone = || {
        Failure::new(
            StatusCode::NOT_FOUND,
            format!("there is no row {id}; it may have been purged"),
        )
    };
    let row = operations.get(id).await?.ok_or_else(gone)?;
    let mut siblings =
        operations.browse(&Filter::all().event_id(row.event_id), SIBLINGS).await?.rows;
    siblings.retain(|sibling| sibling.id != id);
    answer(json!({ "row": row, "siblings": siblings }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Change {
    rows: Selection,
    reason: Option<String>,
    /// Refuses a change of more rows than were agreed to.
    at_most: Option<u64>,
    /// Only count, and say which `up_to` keeps the change to the rows that were counted.
    #[serde(default)]
    dry_run: bool,
}

async fn resubmit(State(operations): State<Operations>, change: Body<Change>) -> Answer {
    let Json(Change { rows, at_most, dry_run, .. }) = change?;
    let filter = rows.narrow(Filter::failing(), &operations).await?;
    if dry_run {
        return count(&operations, filter).await;
    }
    let filter = at_most.into_iter().fold(filter, Filter::at_most);
    carry_out("resubmit", async move { operations.resubmit(&filter).await }).await
}

async fn discard(State(operations): State<Operations>, change: Body<Change>) -> Answer {
    let Json(Change { rows, reason, at_most, dry_run }) = change?;
    if rows.is_everything() {
        return Err(Error::refused(RejectionKind::Argument, "say which rows to discard").into());
    }
    let filter = rows.narrow(Filter::incomplete(), &operations).await?;
    if dry_run {
        return count(&operations, filter).await;
    }
    let reason = reason.filter(|reason| !reason.trim().is_empty());
    let reason = reason.ok_or_else(|| {
        Error::refused(RejectionKind::Argument, "give a `reason`; the rows keep it")
    })?;
    let filter = at_most.into_iter().fold(filter, Filter::at_most);
    carry_out("discard", async move { operations.discard(&filter, &reason).await }).await
}

async fn count(operations: &Operations, filter: Filter) -> Answer {
    let up_to = operations.last_id().await?;
    answer(json!({ "rows": operations.count(&filter.up_to(up_to)).await?, "up_to": up_to }))
}

/// In a task of its own, so that a closed tab does not leave a change half done.
async fn carry_out(
    action: &'static str,
    change: impl Future<Output = Result<u64, Error>> + Send + 'static,
) -> Answer {
    let logged = async move {
        change.await.inspect(|rows| tracing::info!(action, rows, "done in the dashboard"))
    };
    let rows = tokio::spawn(logged).await.map_err(|_| Error::Stopped)??;
    answer(json!({ "rows": rows }))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listeners {
    listeners: Vec<String>,
}

async fn set_paused(operations: Operations, body: Body<Listeners>, paused: bool) -> Answer {
    let Json(Listeners { listeners }) = body?;
    match paused {
        true => operations.pause(&listeners).await?,
        false => operations.resume(&listeners).await?,
    }
    tracing::info!(?listeners, paused, "set in the dashboard");
    answer(json!({ "listeners": listeners.len() }))
}
