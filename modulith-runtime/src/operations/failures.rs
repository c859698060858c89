//! What is failing, and what that holds up.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::Serialize;

use super::{Filter, Operations, Publication, Status, json};
use crate::Result;
use crate::store::SUMMARY_CHARS;

/// How many rows are read to find the groups, shared among the listeners that have any.
const GROUPED_ROWS: usize = 1000;
/// How many of their reads run at once. Each may take one of the application's connections.
const SIDE_BY_SIDE: usize = 2;
const LISTED_KEYS: usize = 100;
const PARKED_CAP: u64 = 1000;
/// After these words a number names the kind of error, and not the case.
const BEFORE_CODES: [&str; 5] = ["code", "errno", "error", "http", "status"];

/// The failed and abandoned rows of one listener whose errors differ only in numbers and ids.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FailureGroup {
    /// Whose rows they are.
    pub listener: String,
    /// What their errors have in common. As a [`Filter::error`] it may select other groups' rows too.
    pub pattern: String,
    /// The rows that were counted.
    pub ids: Vec<i64>,
    /// How many wait for a retry.
    pub failed: u64,
    /// How many wait for an operator.
    pub abandoned: u64,
    /// Whether the listener has too many failures to read, so that these are only the newest.
    pub partial: bool,
    /// When the oldest of those counted was published.
    #[serde(serialize_with = "json::date")]
    pub since: SystemTime,
    /// One of them, in brief.
    pub example: Publication,
}

/// A key that a failed or abandoned row holds up.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BlockedKey {
    /// That row, in brief.
    pub head: Publication,
    /// How many rows are parked behind it. Counting stops at 1,000.
    pub behind: u64,
}

impl Operations {
    /// The newest 1,000 or so failed and abandoned rows, grouped by error; the largest group first.
    pub async fn failures(&self) -> Result<Vec<FailureGroup>> {
        let waiting = self.waiting(GROUPED_ROWS as u64 + 1).await?;
        let parts = waiting.iter().flat_map(|it| {
            [
                (&it.listener, Status::Failed, it.failed),
                (&it.listener, Status::Abandoned, it.abandoned),
            ]
        });
        let parts = Vec::from_iter(parts.filter(|(.., count)| *count > 0));
        let limit = (GROUPED_ROWS / parts.len().max(1)).max(10);
        let mut summaries = Vec::new();
        for few in parts.chunks(SIDE_BY_SIDE) {
            let mut reads = Vec::new();
            for &(listener, status, _) in few {
                let selection =
                    self.select(Filter::all().listener(listener).status(status)).await?;
                reads.push(async move { self.summaries(&selection, limit).await });
            }
            summaries.extend(futures_util::future::try_join_all(reads).await?);
        }
        let mut groups = BTreeMap::new();
        for (&(listener, status, _), rows) in parts.iter().zip(summaries) {
            let partial = parts.iter().any(|it| it.0 == listener && it.2 > limit as u64);
            for row in rows {
                let pattern = pattern(row.last_error.as_deref().unwrap_or_default());
                let group = groups.entry((listener, pattern.clone())).or_insert_with(|| {
                    let (listener, since, example) =
                        (listener.clone(), row.publication_date, row.clone());
                    FailureGroup {
                        listener,
                        pattern,
                        ids: Vec::new(),
                        failed: 0,
                        abandoned: 0,
                        partial,
                        since,
                        example,
                    }
                });
                group.ids.push(row.id);
                group.since = group.since.min(row.publication_date);
                group.failed += u64::from(status == Status::Failed);
                group.abandoned += u64::from(status == Status::Abandoned);
            }
        }
        let mut groups = Vec::from_iter(groups.into_values());
        groups.sort_by_key(|group| Reverse(group.failed + group.abandoned));
        Ok(groups)
    }

    /// Some 100 blocked keys, shared among the listeners that have any; the longest queue first.
    pub async fn blocked_keys(&self) -> Result<Vec<BlockedKey>> {
        let mut waiting = self.waiting(1).await?;
        waiting.retain(|it| it.blocking > 0);
        let mut behind = BTreeMap::new();
        for it in &waiting {
            let limit = LISTED_KEYS.div_ceil(waiting.len());
            behind.extend(self.store.blocking(&it.listener, limit, PARKED_CAP).await?);
        }
        let heads = self.select(Filter::incomplete().among(behind.keys().copied())).await?;
        let heads = self.summaries(&heads, behind.len()).await?.into_iter();
        let mut keys =
            Vec::from_iter(heads.map(|head| BlockedKey { behind: behind[&head.id], head }));
        keys.sort_by_key(|key| (Reverse(key.behind), key.head.id));
        Ok(keys)
    }
}

/// `error` with `*` in place of each word that has a digit, and of an end that was cut off.
fn pattern(error: &str) -> String {
    let is_in_word = |it: char| it.is_alphanumeric() || "-_".contains(it);
    let is_cut = error.chars().count() >= SUMMARY_CHARS;
    let (mut pattern, mut previous) = (String::new(), "");
    for piece in error.split_inclusive(|it| !is_in_word(it)) {
        let word = piece.trim_end_matches(|it| !is_in_word(it));
        let is_code =
            word.len() <= 5 && BEFORE_CODES.iter().any(|it| it.eq_ignore_ascii_case(previous));
        let varies = word.contains(|it: char| it.is_ascii_digit()) && !is_code;
        pattern.extend([if varies { "*" } else { word }, &piece[word.len()..]]);
        previous = if word.is_empty() { previous } else { word };
    }
    if is_cut {
        // Where the cut falls depends on the lengths of the numbers before it.
        pattern.truncate(pattern.floor_char_boundary(SUMMARY_CHARS / 2));
        pattern.push('*');
    }
    pattern
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_ids_vary_and_codes_do_not() {
        for (error, expected) in [
            ("order 17 of customer-9: not found", "order * of *: not found"),
            ("no 0198c1de-7b3a-7ccc-b1f0-aaaabbbbcccc here", "no * here"),
            ("HTTP 503 from 10.0.0.7:443", "HTTP 503 from *.*.*.*:*"),
            ("refused (os error 111), status: 502", "refused (os error 111), status: 502"),
            ("größer als 5€", "größer als *€"),
            ("", ""),
        ] {
            assert_eq!(pattern(error), expected);
        }
    }

    #[test]
    fn long_errors_agree_wherever_they_were_cut() {
        let cut = |n| {
            format!("row {n}: {}", "é and so on ".repeat(50))
                .chars()
                .take(SUMMARY_CHARS)
                .collect::<String>()
        };
        assert_eq!(pattern(&cut(1)), pattern(&cut(123_456)));
        assert!(pattern(&cut(1)).ends_with('*'));
    }
}
