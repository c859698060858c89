//! Carries out one listener's commands: its store tasks one at a time, its completions beside them,
//! and its runs in workers.

use std::sync::Arc;
use std::time::Instant;

use tokio::task::JoinSet;

use super::runner::Runner;
use super::scheduler::{Reply, Run, Scheduler, Task};
use super::{Instance, in_time};
use crate::{Result, clock};

pub(super) async fn run(runner: Arc<Runner>) {
    let (instance, slot) = (&runner.instance, &runner.slot);
    let mut writers = JoinSet::new();
    let mut reply = None;
    while !slot.is_finished() || reply.is_some() {
        let (runs, completions, task, can_release) = slot.with(|scheduler, now| {
            if let Some(reply) = reply.take() {
                scheduler.replied(reply, now);
            }
            let (runs, completions) = (startable(scheduler, now), scheduler.next_completions(now));
            (runs, completions, scheduler.next_task(now), scheduler.can_release())
        });
        spawn_workers(&runner, runs);
        if let Some(ids) = completions {
            while writers.try_join_next().is_some() {}
            writers.spawn(complete(runner.clone(), ids));
        }
        if can_release {
            instance.hub.check_members();
        }
        let Some(task) = task else {
            slot.sleep().await;
            continue;
        };
        let result = in_time(perform(instance, &slot.listener, task)).await;
        reply = Some(or_complain(result, &slot.listener, instance).unwrap_or(Reply::Failed));
    }
}

/// Goes from one write straight to the next, since the pump may be in a long read.
async fn complete(runner: Arc<Runner>, first: Vec<i64>) {
    let (instance, slot) = (&runner.instance, &runner.slot);
    let mut next = Some(first);
    while let Some(ids) = next.take() {
        let result = in_time(instance.store.complete(&ids, instance.completion())).await;
        let succeeded = or_complain(result, &slot.listener, instance).is_some();
        let can_release = slot.with(|scheduler, now| {
            scheduler.completions_written(succeeded, now);
            next = scheduler.next_completions(now);
            scheduler.can_release()
        });
        if can_release {
            instance.hub.check_members();
        }
    }
}

fn or_complain<T>(result: Result<T>, listener: &str, instance: &Instance) -> Option<T> {
    if let Err(error) = &result
        && instance.outage.may_speak().is_some()
    {
        tracing::warn!(listener, %error, "delivery waits for the database");
    }
    result.ok()
}

async fn perform(instance: &Instance, listener: &str, task: Task) -> Result<Reply> {
    let Instance { store, clock, .. } = instance;
    Ok(match task {
        Task::Record(outcomes) => {
            store.record(listener, &outcomes, clock.now()).await?;
            Reply::Recorded
        }
        Task::Promote { lanes, limit } => {
            let promoted = store.promote(listener, lanes, clock.now(), limit).await?;
            let due_in = promoted.next_due.map(|due| clock::until(clock.now(), due));
            Reply::Promoted { lanes: promoted.lanes, due_in }
        }
        Task::Sweep { after, limit } => {
            Reply::Swept(store.sweep(listener, after.as_deref(), limit).await?)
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
    let mut next = Some(first);
    while let Some(run) = next.take() {
        let outcome = runner.run(&run).await;
        let (more, can_release) = runner.slot.with(|scheduler, now| {
            scheduler.finished(run, outcome, now);
            next = scheduler.next_run(now);
            (startable(scheduler, now), scheduler.can_release())
        });
        spawn_workers(&runner, more);
        if can_release {
            runner.instance.hub.check_members();
        }
        tokio::task::coop::consume_budget().await;
    }
}
