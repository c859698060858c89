//! An operator's selection of rows, as SQL.

use modulith_core::Status;
use modulith_core::store::Selection;

use crate::statement::Value;
use crate::{Dialect, Statement, Tables};

/// A query for the selected rows, unless there can be none. It has one list of `columns` for deliveries
/// and one for completions. With a `direction`, it takes the first `$1` rows of each table.
pub(crate) fn selected<D: Dialect>(
    tables: &Tables,
    statement: &mut Statement,
    selection: &Selection,
    [of_deliveries, of_completions]: [&str; 2],
    direction: Option<&str>,
) -> Option<String> {
    let conditions =
        [of_row::<D>(statement, selection), of_event::<D>(tables, statement, selection)];
    let conditions = conditions.concat().join(" AND ");
    let part = |table, columns, also: &str, order: &[&str]| {
        let rest = direction.map_or_default(|direction| {
            format!("ORDER BY {} {direction} LIMIT $1", order.join(&format!(" {direction}, ")))
        });
        format!(
            "SELECT * FROM (SELECT {columns} FROM {table} AS own WHERE {conditions} AND {also} {rest}) AS part"
        )
    };
    let is_failed = |status: &Status| matches!(status, Status::Failed | Status::Abandoned);
    let failed = selection.statuses.as_ref().filter(|all| all.iter().all(is_failed));
    let (incomplete, finished) = selection.reach();
    let batches = finished.then(|| D::in_batches(tables, statement, selection)).flatten();
    let parts = [
        incomplete.then(|| {
            part(
                &tables.delivery,
                of_deliveries,
                &failed.map_or("TRUE".into(), |it| D::is_failed(it)),
                &["own.id"],
            )
        }),
        finished.then(|| part(&tables.completion, of_completions, "TRUE", &["own.id"])),
        batches.as_ref().map(|(view, narrowed)| {
            let also = narrowed.iter().fold("TRUE".into(), |all: String, it| all + " AND " + it);
            part(view, of_completions, &also, &["id_block", "own.id"])
        }),
    ];
    parts.into_iter().flatten().reduce(|first, second| format!("{first} UNION ALL {second}"))
}

fn one_of(statement: &mut Statement, column: &str, allowed: &[String]) -> String {
    let parameters = Vec::from_iter(allowed.iter().map(|text| statement.parameter(text.as_str())));
    if allowed.is_empty() {
        "FALSE".into()
    } else {
        format!("{column} IN ({})", parameters.join(", "))
    }
}

fn of_row<D: Dialect>(statement: &mut Statement, selection: &Selection) -> Vec<String> {
    let Selection { statuses, ids, positions, listeners, stale, .. } = selection;
    let mut conditions = vec!["TRUE".into()];
    for (column, numbers) in [("id", ids), ("event", positions)] {
        conditions.extend(numbers.as_deref().map(|it| D::among(column, &statement.parameter(it))));
    }
    let statuses = statuses.as_ref().map(|all| Vec::from_iter(all.iter().map(Status::to_string)));
    for (column, allowed) in [("status", &statuses), ("listener_id", listeners)] {
        conditions.extend(allowed.as_ref().map(|allowed| one_of(statement, column, allowed)));
    }
    for (comparison, value) in [
        ("id >=", selection.from_id.map(Value::from)),
        ("id <=", selection.until_id.map(Value::from)),
        ("publication_date >=", selection.published_from.map(Value::from)),
        ("publication_date <=", selection.published_until.map(Value::from)),
        ("completion_date <=", selection.finished_until.map(Value::from)),
    ] {
        conditions
            .extend(value.map(|value| format!("{comparison} {}", statement.parameter(value))));
    }
    for pattern in &selection.errors {
        let literal = pattern.replace('!', "!!").replace('%', "!%").replace('_', "!_");
        let pattern = statement.parameter(&*literal.replace('*', "%"));
        conditions.push(format!("lower(last_error) LIKE lower({pattern}) ESCAPE '!'"));
    }

    if let Some(limits) = stale {
        let mut any = String::from("FALSE");
        for &(status, cutoff) in limits {
            let since = match status {
                Status::Processing => "processing_date",
                Status::Resubmitted => "last_resubmission_date",
                _ => "coalesce(next_attempt_date, publication_date)",
            };
            any +=
                &format!(" OR status = '{status}' AND {since} <= {}", statement.parameter(cutoff));
        }
        conditions.push(format!("({any})"));
    }
    conditions
}

/// What an index serves leads to the rows. The rest is looked up for each row, by a subquery for a
/// value, which no planner turns into a scan of all events.
fn of_event<D: Dialect>(
    tables: &Tables,
    statement: &mut Statement,
    selection: &Selection,
) -> Vec<String> {
    let event = &tables.event;
    let indexed = indexed_events::<D>(tables, statement, selection);
    let mut conditions =
        Vec::from_iter(indexed.map(|events| format!("own.event IN (SELECT id FROM {events})")));
    let mut looked_up = Vec::from_iter(
        selection.event_types.as_ref().map(|it| one_of(statement, "event_type", it)),
    );
    for texts in selection.metadata_texts() {
        let [first, later] =
            texts.map(|it| format!("{}(metadata, {}) > 0", D::FIND, statement.parameter(&*it)));
        looked_up.push(format!("({first} OR {later})"));
    }
    conditions.extend(looked_up.iter().map(|it| {
        format!("(SELECT count(*) FROM {event} AS its WHERE its.id = own.event AND {it}) = 1")
    }));
    for listener in selection.new_to.iter().map(|id| statement.parameter(id.as_str())) {
        conditions.extend(rows_of::<D>(tables, "twin.id").map(|rows| {
            format!(
                "(SELECT count(*) FROM {event} AS its CROSS JOIN {event} AS twin WHERE its.id = own.event \
                 AND twin.event_id = its.event_id AND twin.event_type = its.event_type \
                 AND (SELECT count(*) FROM {rows} AND needs.listener_id = {listener}) > 0) = 0"
            )
        }));
    }
    conditions
}

/// What follows FROM, for the events that an index finds for `selection`.
pub(crate) fn indexed_events<D: Dialect>(
    tables: &Tables,
    statement: &mut Statement,
    selection: &Selection,
) -> Option<String> {
    let conditions = [
        selection.event_id.map(|id| format!("event_id = {}", statement.parameter(id))),
        selection.key.as_deref().map(|key| D::has_key(&statement.parameter(key))),
    ];
    let all = conditions.into_iter().flatten().reduce(|first, second| first + " AND " + &second)?;
    Some(format!("{} WHERE {all}", tables.event))
}

/// What follows FROM in each table of rows, for those of the event at `position`. They are named `needs`.
pub(crate) fn rows_of<D: Dialect>(
    tables: &Tables,
    position: &str,
) -> impl Iterator<Item = String> + use<D> {
    let plain = [&tables.delivery, &tables.completion]
        .map(|table| format!("{table} AS needs WHERE needs.event = {position}"));
    plain.into_iter().chain(D::batches_of(tables, position))
}
