//! The commands that change rows.

use std::time::Duration;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use modulith::operations::{Filter, Operations};
use serde_json::json;

use crate::Verdict;
use crate::arguments::Change;
use crate::output::{self, Output, line};

pub enum Action {
    Resubmit,
    Discard(String),
    Replay(Option<String>),
    Purge,
}

/// How an action is spoken of.
struct Words {
    verb: &'static str,
    done: &'static str,
    /// The rows that it can take.
    takes: &'static str,
    /// If there is one, it asks first.
    warning: Option<&'static str>,
}

impl Action {
    fn kind(&self) -> (Filter, Words) {
        let (filter, verb, done, takes, warning) = match self {
            Self::Resubmit => {
                (Filter::failing(), "Resubmit", "Resubmitted", "failed or abandoned", None)
            }
            Self::Discard(_) => (
                Filter::incomplete(),
                "Discard",
                "Discarded",
                "incomplete",
                Some("They will never be delivered."),
            ),
            Self::Replay(_) => (
                Filter::completed(),
                "Replay",
                "Replayed",
                "completed",
                Some("Their events will be handled again."),
            ),
            Self::Purge => (
                Filter::finished(),
                "Purge",
                "Purged",
                "completed or discarded",
                Some("They will be deleted for good."),
            ),
        };
        (filter, Words { verb, done, takes, warning })
    }

    pub async fn run(
        self,
        operations: Operations,
        change: Change,
        out: &Output,
    ) -> Result<Verdict> {
        let (Change { rows, all, dry_run, yes }, (filter, words)) = (change, self.kind());
        let Words { verb, done, takes, warning } = words;
        ensure!(
            all || rows.up_to.is_some() || !rows.is_everything(),
            "give ids or a filter, or --all for every {takes} row"
        );
        let named = std::collections::BTreeSet::from_iter(rows.ids.iter().flatten()).len() as u64;
        // What arrives after the count was not agreed to.
        let mut filter = rows.narrow(filter, &operations).await?.up_to(operations.last_id().await?);
        if let Self::Replay(Some(listener)) = &self {
            filter = operations.suited_to(&filter, listener).await?;
        }
        let count =
            with_progress(ProgressBar::no_length(), "Counting", operations.count(&filter)).await?;
        if count < named {
            output::note(format_args!(
                "Only {count} of the {named} rows named exist, match and are {takes}."
            ));
        }
        let verdict = if count < named { Verdict::Negative } else { Verdict::Fine };
        if dry_run {
            let told = || format!("Would {} {}.", verb.to_lowercase(), output::rows(count));
            return out.result(json!({ "rows": count }), told).map(|()| verdict);
        }
        if let Some(warning) = warning.filter(|_| count > 0 && !yes)
            && !output::confirm(&format!("{verb} {}? {warning}", output::rows(count)))?
        {
            output::note("Nothing was changed.");
            return Ok(Verdict::Negative);
        }

        if warning.is_some() && !yes {
            filter = filter.at_most(count);
        }

        let bar = ProgressBar::new(count);
        let changed = match count {
            0 => 0,
            _ => {
                with_progress(bar.clone(), verb, self.apply(reporting_to(bar, operations), &filter))
                    .await?
            }
        };
        out.result(json!({ "rows": changed }), || format!("{done} {}.", output::rows(changed)))
            .map(|()| verdict)
    }

    async fn apply(&self, operations: Operations, filter: &Filter) -> modulith::Result<u64> {
        match self {
            Self::Resubmit => operations.resubmit(filter).await,
            Self::Discard(reason) => operations.discard(filter, reason).await,
            Self::Replay(None) => operations.replay(filter).await,
            Self::Replay(Some(listener)) => operations.replay_to(filter, listener).await,
            Self::Purge => operations.purge(filter).await,
        }
    }
}

pub async fn reassign(
    operations: Operations,
    from: &str,
    to: &str,
    out: &Output,
) -> Result<Verdict> {
    let waiting = Filter::incomplete().listener(from);
    let bar = ProgressBar::new(operations.count(&waiting).await?);
    let operations = reporting_to(bar.clone(), operations);
    let moved = with_progress(bar, "Reassign", operations.reassign(from, to)).await?;
    let left = operations.count(&waiting).await?;
    out.result(json!({ "rows": moved, "left": left }), || {
        format!("Reassigned {}.", output::rows(moved))
    })?;
    if left == 0 {
        return Ok(Verdict::Fine);
    }
    output::note(format_args!(
        "{} stayed, whose types `{}` does not handle, or whose events it has already.",
        output::rows(left),
        line(to)
    ));
    Ok(Verdict::Negative)
}

pub async fn retire(operations: Operations, listener: &str, out: &Output) -> Result<Verdict> {
    operations.retire(listener).await?;
    let left = operations.count(&Filter::incomplete().listener(listener)).await?;
    out.result(json!({ "listener": listener, "left": left }), || {
        format!("Retired {}.", line(listener))
    })?;
    if left > 0 {
        output::note(format_args!(
            "It still has {}; discard or reassign them.",
            output::rows(left)
        ));
    }
    Ok(Verdict::Fine)
}

pub(super) fn reporting_to(bar: ProgressBar, operations: Operations) -> Operations {
    operations.on_progress(move |changed| bar.set_position(changed))
}

/// Shows `bar` while `work` lasts, if standard error is a terminal.
pub(super) async fn with_progress<T>(
    bar: ProgressBar,
    what: &'static str,
    work: impl Future<Output = modulith::Result<T>>,
) -> Result<T> {
    bar.set_style(ProgressStyle::with_template(match bar.length() {
        Some(_) => "{msg} {bar:30} {human_pos} of {human_len}, {eta} left",
        None => "{msg} {spinner} {elapsed}",
    })?);
    bar.set_message(what);
    bar.enable_steady_tick(Duration::from_millis(120));
    let result = work.await;
    let done = bar.position();
    bar.finish_and_clear();
    if result.is_err() && done > 0 {
        output::note(format_args!(
            "It stopped after {}; run it again for the rest.",
            output::rows(done)
        ));
    }
    Ok(result?)
}
