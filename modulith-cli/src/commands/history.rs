//! The commands that are about stored events, and not about their rows.

use std::fmt::Write;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::{HumanCount, ProgressBar};
use modulith::operations::{Filter, Operations, Status, Trace};
use serde_json::json;

use super::change::{reporting_to, with_progress};
use super::look::{ERROR_CHARS, KEY_CHARS, cut, status_of};
use crate::Verdict;
use crate::output::{self, Output, line, relative, span};

const LOOK: Duration = Duration::from_millis(500);
/// Deeper events are not indented further.
const DEEPEST: usize = 20;

pub struct Rebuild {
    pub listener: String,
    pub force: bool,
    pub waits: bool,
    pub asks: bool,
}

impl Rebuild {
    pub async fn run(self, operations: Operations, out: &Output) -> Result<Verdict> {
        let listener = operations.listener(&self.listener).await?.id;
        let question =
            format!("Rebuild {}? It will handle every stored event again.", line(&listener));
        if self.asks && !output::confirm(&question)? {
            output::note("Nothing was changed.");
            return Ok(Verdict::Negative);
        }
        let bar = ProgressBar::no_length();
        let told = bar.clone();
        let adding = operations.clone().on_progress(move |rows| {
            told.set_message(format!("Adding rows: {}", HumanCount(rows)))
        });
        let rebuild = async {
            if self.force {
                adding.force_rebuild(&listener).await
            } else {
                adding.rebuild(&listener).await
            }
        };
        let rows = with_progress(bar, "Waiting for older transactions", rebuild).await?;

        let bar = ProgressBar::new(rows);
        let obstacle = match self.waits {
            true => {
                with_progress(bar.clone(), "Delivering", follow(&operations, &listener, bar))
                    .await?
            }
            false => None,
        };
        let is_done = self.waits && obstacle.is_none();
        out.result(json!({ "rows": rows, "delivered": is_done }), || {
            format!("{} {}.", if is_done { "Delivered" } else { "Added" }, output::rows(rows))
        })?;
        let Some(obstacle) = obstacle else { return Ok(Verdict::Fine) };
        output::note(format_args!(
            "Not all have run, since {obstacle}. The rest keep waiting; see `modulith status`."
        ));
        Ok(Verdict::Negative)
    }
}

/// Waits until the rows that `listener` has now are finished, or says why they will not be soon.
async fn follow(
    operations: &Operations,
    listener: &str,
    bar: ProgressBar,
) -> modulith::Result<Option<&'static str>> {
    let rows = Filter::incomplete().listener(listener).up_to(operations.last_id().await?);
    loop {
        let began = std::time::Instant::now();
        let (left, state) = (operations.count(&rows).await?, operations.listener(listener).await?);
        bar.set_position(bar.length().unwrap_or(0).saturating_sub(left));
        let first = operations.list(&rows, None, 1).await?.pop();
        match first {
            None => return Ok(None),
            _ if state.delivered_by.is_empty() => {
                return Ok(Some("no instance delivers the listener"));
            }
            _ if state.paused => return Ok(Some("the listener is paused")),
            Some(row) if row.status == Status::Abandoned => return Ok(Some("a row was abandoned")),
            Some(row)
                if row.status == Status::Published
                    && row.next_attempt_date.is_some_and(|due| due.elapsed().is_err()) =>
            {
                return Ok(Some("an event is delayed"));
            }
            Some(_) => tokio::time::sleep(LOOK.max(10 * began.elapsed())).await,
        }
    }
}

pub async fn purge_events(
    operations: Operations,
    age: Duration,
    yes: bool,
    out: &Output,
) -> Result<Verdict> {
    let question = format!(
        "Delete the events without rows that are {} old? No rebuild will have them.",
        span(age)
    );
    if !yes && !output::confirm(&question)? {
        output::note("Nothing was changed.");
        return Ok(Verdict::Negative);
    }
    let bar = ProgressBar::no_length();
    let purged =
        with_progress(bar.clone(), "Purge", reporting_to(bar, operations).purge_events(age))
            .await?;
    out.result(json!({ "events": purged }), || format!("Purged events: {}.", HumanCount(purged)))
        .map(|()| Verdict::Fine)
}

pub async fn trace(operations: Operations, id: &str, out: &Output) -> Result<Verdict> {
    let event_id = match id.trim().parse() {
        Ok(row) => {
            operations
                .get(row)
                .await?
                .with_context(|| format!("there is no row {row}; it may have been purged"))?
                .event_id
        }
        Err(_) => id
            .trim()
            .parse()
            .ok()
            .context("give an event's id, which is a UUID, or a row's, which is a number")?,
    };
    let trace = operations.trace(event_id).await?;
    ensure!(!trace.events.is_empty(), "there is no event {event_id}; it may have been purged");
    out.result(&trace, || tree(&trace))?;
    if trace.partial {
        output::note("The chain is longer; these are its first events.");
    }
    Ok(Verdict::Fine)
}

fn tree(trace: &Trace) -> String {
    let mut text = String::new();
    for event in &trace.events {
        let indent = "    ".repeat(event.depth.min(DEEPEST));
        let key = event
            .ordering_key
            .as_deref()
            .map_or_default(|key| format!(" ({})", cut(Some(key), KEY_CHARS)));
        let heading = line(format!("{}{key}", event.event_type));
        _ = writeln!(
            text,
            "{indent}{heading}  {}  {}",
            event.event_id,
            relative(event.publication_date)
        );
        for row in &event.rows {
            let error = row.last_error.as_deref().filter(|_| row.status != Status::Completed);
            let error =
                error.map_or_default(|error| format!(": {}", cut(Some(error), ERROR_CHARS)));
            let fate =
                line(format!("{}, row {}, {}{error}", row.listener_id, row.id, status_of(row)));
            _ = writeln!(text, "{indent}  -> {fate}");
        }
    }
    text
}
