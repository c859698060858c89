//! Carries out one listener's commands: its store tasks one at a time, its completions beside them,
//! and its runs in workers.

use std::sync::Arc;
use std::time::Instant;

use tokio::task::JoinSet;

use super::Instance;
use super::runner::Runner;
use crate::fault::Verdict;
use crate::scheduler::{Outcome, Reply, Run, Scheduler, Task};
use crate::store::RowId;
use crate::telemetry::Incident;
use crate::{Error, Result, clock};

pub(super) async fn run(runner: Arc<Runner>) {
    let mut writers = JoinSet::new();
    while runner.instance.panicked("reading rows", fetch_loop(&runner, &mut writers)).await {
        runner.state.with(|scheduler, now| scheduler.replied(Reply::Failed, now));
    }
}

async fn fetch_loop(runner: &Arc<Runner>, writers: &mut JoinSet<()>) {
    let (instance, state) = (&runner.instance, &runner.state);
    let mut reply = None;
    while !state.is_finished() || reply.is_some() {
        let (crashed, runs, completions, task, can_release) = state.with(|scheduler, now| {
            let crashed = reply.take().map_or_default(|reply| scheduler.replied(reply, now));
            let (runs, completions) = (startable(scheduler, now), scheduler.next_completions(now));
            (crashed, runs, completions, scheduler.next_task(now), scheduler.can_release())
        });
        spawn_workers(runner, runs);
        if let Some(rows) = completions {
            while writers.try_join_next().is_some() {}
            writers.spawn(keep_completing(runner.clone(), rows));
        }
        if can_release {
            instance.notifier.check_members();
        }
        for (row, failure) in crashed {
            runner.report(&row, Verdict::Retry, &failure);
        }
        let Some(task) = task else {
            state.sleep().await;
            continue;
        };
        let result = instance.with_timeout(perform(runner, task)).await;
        reply = Some(noted(runner, &state.incidents.tasks, result).unwrap_or(Reply::Failed));
    }
}

/// Goes from one write straight to the next, since the fetch loop may be in a long read.
async fn keep_completing(runner: Arc<Runner>, first: Vec<RowId>) {
    let (instance, state) = (&runner.instance, &runner.state);
    let mut next = Some(first);
    while let Some(rows) = next.take() {
        let mut succeeded = false;
        let write = async {
            let result = complete(instance, &state.listener, rows).await;
            succeeded = noted(&runner, &state.incidents.completions, result).is_some();
        };
        instance.panicked("completing rows", write).await;
        let can_release = state.with(|scheduler, now| {
            scheduler.completions_written(succeeded, now);
            next = scheduler.next_completions(now);
            scheduler.can_release()
        });
        if can_release {
            instance.notifier.check_members();
        }
    }
}

/// A row that stayed incomplete unnoticed would be read and run again without end.
async fn complete(instance: &Instance, listener: &str, mut rows: Vec<RowId>) -> Result<()> {
    while !rows.is_empty() {
        let write = instance.store.complete(&rows, instance.completion(listener));
        if instance.with_timeout(write).await? >= rows.len() as u64 {
            break;
        }
        let left = instance.still_incomplete(listener, &rows).await?;
        if left.len() == rows.len() {
            let cause = "the database leaves them unchanged; look for row-level security, a \
                         trigger or a rule on modulith's tables";
            return Err(Error::Schema(cause.into()));
        }
        rows = left;
    }
    Ok(())
}

fn noted<T>(runner: &Runner, incident: &Incident, result: Result<T>) -> Option<T> {
    incident.note(&result);
    if let Err(error) = &result
        && runner.instance.outage.allow().is_some()
    {
        let listener = &*runner.state.listener;
        tracing::warn!(listener, %error, "delivery waits for the database");
    }
    result.ok()
}

async fn perform(Runner { instance, state, .. }: &Runner, task: Task) -> Result<Reply> {
    let (Instance { store, clock, .. }, listener) = (&**instance, &*state.listener);
    Ok(match task {
        Task::Record(outcomes) => {
            let now = clock.now();
            store.apply(listener, &outcomes.transitions(), now).await?;
            state.note_failure_date(now);
            Reply::Recorded
        }
        Task::Promote { lanes, limit } => {
            let promoted = store.promote(listener, lanes, clock.reached(), limit).await?;
            let due_in = promoted.next_due.map(|due| clock::until(clock.reached(), due));
            Reply::Promoted { lanes: promoted.lanes, due_in }
        }
        Task::Sweep { after, limit } => {
            Reply::Swept(store.parked_keys(listener, after.as_deref(), limit).await?)
        }
        Task::Read(page) => Reply::Rows(store.read(listener, &page).await?),
    })
}

fn startable(scheduler: &mut Scheduler, now: Instant) -> Vec<Run> {
    std::iter::from_fn(|| scheduler.next_run(now)).collect()
}

fn spawn_workers(runner: &Arc<Runner>, runs: Vec<Run>) {
    for run in runs {
        tokio::spawn(work(runner.clone(), run));
    }
}

/// Goes from one run straight to the next, so that a busy key costs no hop between tasks.
async fn work(runner: Arc<Runner>, first: Run) {
    let (mut next, mut used) = (Some(first), runner.pacer.head_start());
    while let Some(run) = next.take() {
        // The scheduler must hear of every run's end, or its key would wait for ever.
        let mut outcome = Outcome::Interrupted;
        let paced = async { outcome = runner.pacer.run(&mut used, runner.run_rows(&run)).await };
        runner.instance.panicked("a run", paced).await;
        let (more, can_release) = runner.state.with(|scheduler, now| {
            scheduler.finished(run, outcome, now);
            next = scheduler.next_run(now);
            (startable(scheduler, now), scheduler.can_release())
        });
        spawn_workers(&runner, more);
        if can_release {
            runner.instance.notifier.check_members();
        }
        tokio::task::coop::consume_budget().await;
    }
}
