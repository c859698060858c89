//! The commands that only read.

use std::time::SystemTime;

use anyhow::{Context, Result};
use indicatif::HumanCount;
use modulith::operations::{
    Backlog, Filter, HealthStatus, InstanceReport, ListenerReport, Operations, Publication, Report,
};
use modulith_admin::selection::Selection;
use serde_json::json;

use crate::Verdict;
use crate::output::{self, Output, line, relative, span, table, terminal_safe};

const PAGE_ROWS: usize = 500;
pub(super) const KEY_CHARS: usize = 40;
pub(super) const ERROR_CHARS: usize = 120;

pub async fn status(operations: Operations, out: &Output) -> Result<Verdict> {
    let report = operations.report().await?;
    out.result(&report, || describe(&report))?;
    Ok(if report.health.status == HealthStatus::Up { Verdict::Fine } else { Verdict::Negative })
}

fn describe(Report { health, listeners, instances, .. }: &Report) -> String {
    let headings =
        ["LISTENER", "#INCOMPLETE", "#RETRYING", "#ABANDONED", "#BLOCKED KEYS", "#OLDEST", "STATE"];
    let listeners = match listeners[..] {
        [] => "No application with a listener has started on this database yet.".into(),
        _ => table(headings, listeners.iter().map(listener_cells)),
    };
    let instances = match instances[..] {
        [] => "No instance is running.".into(),
        _ => {
            table(["INSTANCE", "STARTED", "#LANES", "STATE"], instances.iter().map(instance_cells))
        }
    };
    let problems = (health.problems.iter()).map(|it| {
        format!("\n  {}: {}", line(it.listener.as_deref().unwrap_or_default()), line(&it.message))
    });
    let verdict = match health.problems.len() {
        0 => "Nothing needs attention.".into(),
        _ => format!("Needs attention:{}", String::from_iter(problems)),
    };
    [listeners, instances, verdict].join("\n\n")
}

fn listener_cells(ListenerReport { listener, backlog, .. }: &ListenerReport) -> [String; 7] {
    let capped =
        |count| format!("{}{}", HumanCount(count), if count == Backlog::CAP { "+" } else { "" });
    let state = match listener {
        it if it.orphaned => "orphaned",
        it if it.paused => "paused",
        it if it.rebuilding => "rebuilding",
        it if it.delivered_by.is_empty() => "no instance",
        _ => "running",
    };
    [
        listener.id.clone(),
        format!("{}{}", if backlog.estimated { "~" } else { "" }, HumanCount(backlog.incomplete)),
        capped(backlog.failed),
        capped(backlog.abandoned),
        capped(backlog.blocked_keys),
        if backlog.oldest.is_zero() { "-".into() } else { span(backlog.oldest) },
        state.into(),
    ]
}

fn instance_cells(instance: &InstanceReport) -> [String; 4] {
    let state = match instance {
        it if !it.alive => "silent",
        it if it.leaving => "stopping",
        it if it.delivers => "running",
        _ => "only publishes",
    };
    let lanes = instance.lanes.values().map(Vec::len).sum::<usize>();
    [instance.name.clone(), relative(instance.started), lanes.to_string(), state.into()]
}

pub async fn list(
    operations: Operations,
    rows: Selection,
    limit: usize,
    out: &Output,
) -> Result<Verdict> {
    let filter = rows.narrow(Filter::all(), &operations).await?;
    let (mut found, mut next) = (Vec::new(), Some(i64::MAX));
    while let Some(up_to) = next.filter(|_| found.len() < limit) {
        let page = operations
            .browse(&filter.clone().up_to(up_to), PAGE_ROWS.min(limit - found.len()))
            .await?;
        next = page.next;
        if out.json {
            // A page has its rows only in brief.
            let ids = Filter::ids(page.rows.iter().map(|row| row.id));
            found.extend(operations.list(&ids, None, PAGE_ROWS).await?.into_iter().rev());
        } else {
            found.extend(page.rows);
        }
    }
    out.result(&found, || {
        if found.is_empty() { "No row matches.".into() } else { row_table(&found) }
    })?;
    if let Some(next) = next {
        output::note(format_args!("There may be older rows: raise --limit, or add --up-to {next}"));
    }
    Ok(Verdict::Fine)
}

fn row_table(rows: &[Publication]) -> String {
    let cells = |row: &Publication| {
        [
            row.id.to_string(),
            status_of(row),
            row.listener_id.clone(),
            row.event_type.clone(),
            cut(row.ordering_key.as_deref(), KEY_CHARS),
            relative(row.publication_date),
            row.completion_attempts.to_string(),
            cut(row.last_error.as_deref(), ERROR_CHARS),
        ]
    };
    table(
        ["#ID", "STATUS", "LISTENER", "TYPE", "KEY", "PUBLISHED", "#TRIES", "LAST ERROR"],
        rows.iter().map(cells),
    )
}

pub(super) fn cut(text: Option<&str>, length: usize) -> String {
    let text = text.unwrap_or("-");
    format!("{text:.length$}{}", if text.chars().count() > length { "…" } else { "" })
}

pub(super) fn status_of(row: &Publication) -> String {
    format!("{}{}", row.status, if row.parked { " (parked)" } else { "" })
}

pub async fn show(operations: Operations, id: i64, out: &Output) -> Result<Verdict> {
    let row = operations
        .get(id)
        .await?
        .with_context(|| format!("there is no row {id}; it may have been purged"))?;
    let mut siblings =
        operations.list(&Filter::all().event_id(row.event_id), None, PAGE_ROWS).await?;
    siblings.retain(|sibling| sibling.id != id);
    out.result(json!({ "row": row, "siblings": siblings }), || details(&row, &siblings))?;
    Ok(Verdict::Fine)
}

fn details(row: &Publication, siblings: &[Publication]) -> String {
    let dated = |time: SystemTime| {
        format!("{} ({})", humantime::format_rfc3339_seconds(time), relative(time))
    };
    let facts = [
        ("Row", Some(row.id.to_string())),
        ("Status", Some(status_of(row))),
        ("Listener", Some(row.listener_id.clone())),
        ("Type", Some(row.event_type.clone())),
        ("Event id", Some(row.event_id.to_string())),
        ("Key", row.ordering_key.clone()),
        ("Attempts", Some(row.completion_attempts.to_string())),
        ("Published", Some(dated(row.publication_date))),
        ("Resubmitted", row.last_resubmission_date.map(dated)),
        (
            "Next attempt",
            row.next_attempt_date.filter(|_| row.completion_date.is_none()).map(dated),
        ),
        ("Finished", row.completion_date.map(dated)),
    ];
    let facts =
        facts.into_iter().filter_map(|(name, value)| Some(format!("{name:<14}{}\n", line(value?))));
    let metadata =
        Vec::from_iter(row.metadata.iter().map(|(name, value)| line(format!("{name}: {value}"))));
    let sections = [
        ("Metadata", Some(metadata.join("\n"))),
        ("Payload", Some(terminal_safe(&row.serialized_event))),
        ("Last error", row.last_error.as_deref().map(terminal_safe)),
        ("Other rows of this event", (!siblings.is_empty()).then(|| row_table(siblings))),
    ];
    let sections = sections.into_iter().filter_map(|(heading, text)| {
        Some(format!(
            "\n{heading}:\n  {}\n",
            text.filter(|it| !it.is_empty())?.replace('\n', "\n  ")
        ))
    });
    facts.chain(sections).collect()
}
