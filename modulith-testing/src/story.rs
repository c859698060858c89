//! What a failed assertion shows.

use std::fmt::{self, Write};
use std::time::Duration;

use modulith_core::clock;
use modulith_runtime::Database;
use modulith_runtime::operations::{Filter, Publication, Status};

use super::TestApp;

const MOST_LINES: usize = 30;
const JSON_CHARS: usize = 200;

pub(super) struct Story {
    text: String,
    pub has_failures: bool,
}

impl fmt::Display for Story {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl<DB: Database> TestApp<DB> {
    pub(super) async fn story(&self) -> Story {
        let published = self.journal().await.into_iter().map(|entry| {
            let json = self.json(&entry);
            let cut = if json.chars().count() > JSON_CHARS { "…" } else { "" };
            format!("{} {json:.JSON_CHARS$}{cut}", entry.event_type)
        });
        let incomplete = self.operations().list(&Filter::incomplete(), None, 10_000).await;
        let (failed, waiting): (Vec<_>, Vec<_>) = (incomplete.expect("the test's database failed"))
            .into_iter()
            .partition(|row| matches!(row.status, Status::Failed | Status::Abandoned));
        let mut text = section("Published", published.collect());
        let dropped = self.dropped_events();
        if !dropped.is_empty() {
            text += &section("Dropped with a transaction that was not committed", dropped);
        }
        for (heading, rows) in [("Failed", &failed), ("Waiting", &waiting)] {
            if !rows.is_empty() {
                text += &section(heading, rows.iter().map(|row| self.fate(row)).collect());
            }
        }
        Story { text, has_failures: !failed.is_empty() }
    }

    fn fate(&self, row: &Publication) -> String {
        let due_in = row.next_attempt_date.map(|due| clock::until(self.now(), due));
        let state = match due_in.filter(|span| !span.is_zero()) {
            _ if row.status == Status::Abandoned => "abandoned".into(),
            _ if row.parked => "behind an earlier event of its key".into(),
            Some(span) => {
                let span = Duration::from_millis(span.as_micros().div_ceil(1000) as u64);
                format!("due once the clock has advanced by {}", humantime::format_duration(span))
            }
            None => "due or running".into(),
        };
        let error = row.last_error.as_ref().map_or_else(String::new, |error| format!(": {error}"));
        format!("{} on {}, {state}{error}", row.listener_id, row.event_type)
    }
}

/// The last of `lines`, under a heading.
fn section(heading: &str, lines: Vec<String>) -> String {
    let mut text = format!("\n{heading}:{}\n", if lines.is_empty() { " nothing" } else { "" });
    let skipped = lines.len().saturating_sub(MOST_LINES);
    if skipped > 0 {
        _ = writeln!(text, "  ({skipped} earlier ones)");
    }
    lines[skipped..].iter().for_each(|line| _ = writeln!(text, "  {line}"));
    text
}
