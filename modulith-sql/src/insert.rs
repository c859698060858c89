//! Inserts events and their rows with plain statements, where no function does.

use std::sync::Arc;

use async_trait::async_trait;
use modulith_core::Result;
use modulith_core::store::{InterestCache, Interests, NewEvent, NewRow};

use crate::transactions::{InTransaction, Session};
use crate::{Statement, Tables};

/// Inserts come in these sizes only, so that they do not crowd the connection's statement cache.
const SIZES: [usize; 6] = [64, 8, 4, 3, 2, 1];
/// With one largest event more, that fits MariaDB's default `max_allowed_packet` of 16 MiB.
const INSERT_BYTES: usize = 4 << 20;

const EVENT_COLUMNS: &str = "event_id, correlation_id, kind, event_type, ordering_key, serialized_event, \
                             metadata, publication_date, due_date";
const ROW_COLUMNS: &str = "event, event_id, publication_date, next_attempt_date, waits_for, listener_id, \
                           lane, ordering_key, decided";

/// A database whose ids come from a counter of each table.
#[async_trait]
pub(crate) trait AutoIncrement: InTransaction {
    /// Whether parameters must be numbered. SQLite prepares `?` much faster.
    const NUMBERS_PARAMETERS: bool;
    /// An expression for the distance between two ids of one insert.
    const ID_STEP: &str;

    /// The first of the `count` ids of an insert, from the one that the driver reports.
    fn first_id(reported: i64, count: usize) -> i64;

    /// Runs `query` for the interests, once `session` has inserted an event.
    async fn read_interests(
        &self,
        session: &mut dyn Session,
        query: Statement,
    ) -> Result<Option<String>>;
}

pub(crate) async fn insert<D: AutoIncrement>(
    dialect: &D,
    tables: &Tables,
    session: &mut dyn Session,
    events: &[NewEvent],
    cache: &InterestCache,
) -> Result<Arc<Interests>> {
    D::ensure_open(session).await?;
    let mut interests = cache.get();
    let parts = Vec::from_iter(by_size(events, INSERT_BYTES).into_iter().flat_map(in_fixed_sizes));
    for (index, part) in parts.into_iter().enumerate() {
        let first = D::first_id(session.insert(of_events::<D>(tables, part)).await?, part.len());
        if index == 0 {
            let query = format!(
                "SELECT value FROM {} WHERE name = 'interests' AND revision <> $1",
                tables.state
            );
            let query = Statement::new(query).bind(interests.revision);
            if let Some(json) = dialect.read_interests(session, query).await? {
                interests = cache.set(&json)?;
            }
        }
        let mut rows = Vec::new();
        for (place, event) in part.iter().enumerate() {
            rows.extend(interests.rows(event).map(|row| (place, event, row)));
        }
        for rows in in_fixed_sizes(&rows) {
            session.change(of_rows::<D>(tables, first, rows)).await?;
        }
    }
    Ok(interests)
}

fn of_events<D: AutoIncrement>(tables: &Tables, events: &[NewEvent]) -> Statement {
    let tuples = tuples::<D>("?, ?, ?, ?, ?, ?, ?, ?, ?", events.len());
    let sql = format!("INSERT INTO {} ({EVENT_COLUMNS}) VALUES {tuples}", tables.event);
    events.iter().fold(Statement::new(sql), Statement::bind_event)
}

/// Each of `rows` comes with its event, and with that one's place after the `first` of its insert.
fn of_rows<D: AutoIncrement>(
    tables: &Tables,
    first: i64,
    rows: &[(usize, &NewEvent, NewRow<'_>)],
) -> Statement {
    let tuple = format!(
        "CAST(? AS {0}) + CAST(? AS {0}) * {1}, ?, ?, ?, ?, ?, ?, ?, ?",
        D::INTEGER,
        D::ID_STEP
    );
    let sql = format!(
        "INSERT INTO {} ({ROW_COLUMNS}) VALUES {}",
        tables.delivery,
        tuples::<D>(&tuple, rows.len())
    );
    rows.iter().fold(Statement::new(sql), |statement, &(place, event, row)| {
        (statement.bind(first).bind(place).bind(event.event_id).bind(event.published_at))
            .bind(event.due)
            .bind(event.due.map(|_| "DELAY"))
            .bind(&**row.listener)
            .bind(row.lane.index())
            .bind(row.ordering_key)
            .bind(row.decided)
    })
}

/// `tuple` so many times, with a parameter for each `?`.
fn tuples<D: AutoIncrement>(tuple: &str, count: usize) -> String {
    let all = format!("({})", vec![tuple; count].join("), ("));
    if !D::NUMBERS_PARAMETERS {
        return all;
    }
    let numbered =
        |(number, rest)| if number == 0 { String::from(rest) } else { format!("${number}{rest}") };
    all.split('?').enumerate().map(numbered).collect()
}

fn in_fixed_sizes<T>(mut items: &[T]) -> Vec<&[T]> {
    let mut all = Vec::new();
    for size in SIZES {
        let parts = items.chunks_exact(size);
        items = parts.remainder();
        all.extend(parts);
    }
    all
}

/// Divides `events` into runs of at most about `bytes`, or of one event.
pub(crate) fn by_size(events: &[NewEvent], bytes: usize) -> Vec<&[NewEvent]> {
    let mut so_far = 0;
    let fits = move |last: &NewEvent, next: &NewEvent| {
        so_far += last.size();
        let fits = so_far + next.size() <= bytes;
        so_far *= usize::from(fits);
        fits
    };
    events.chunk_by(fits).collect()
}
